//! The totals of `generate`, for scripts.

use std::collections::BTreeMap;

use evocov_model::results::{Generation, Strategy};
use serde::Serialize;

use crate::coverage::Totals;
use crate::criteria::GoalTally;
use crate::merge;

#[derive(Serialize)]
struct Stats {
    executions: u64,
    search_cpu_seconds: f64,
    solver_seconds: f64,
    time_limit_reached: bool,
    executions_to_cover: u64,
    found_by: BTreeMap<&'static str, u64>,
    chance_of_more: f64,
    functions: usize,
    functions_tested: usize,
    goals: usize,
    covered: usize,
    covered_publicly: usize,
    criteria: BTreeMap<&'static str, GoalTally>,
    mutants: usize,
    mutants_killed: usize,
    mutants_undecided: usize,
    tests: usize,
    public_tests: usize,
    new_tests: usize,
    findings: usize,
    unseen: usize,
}

/// One JSON object, whose figures agree with the summary's. `findings` includes contrived ones.
pub fn stats_json(generation: &Generation) -> String {
    let functions = merge::functions(generation);
    let totals = Totals::of(&functions);
    let stats = Stats {
        executions: generation.effort.executions,
        search_cpu_seconds: generation.effort.search_cpu_seconds,
        solver_seconds: generation.effort.solver_seconds,
        time_limit_reached: generation.effort.time_limit_reached,
        executions_to_cover: generation.effort.executions_to_cover,
        found_by: Strategy::ALL
            .iter()
            .map(|strategy| strategy.name())
            .zip(generation.effort.found_by)
            .chain([("solver", generation.effort.found_by_solver)])
            .collect(),
        chance_of_more: (generation.effort.chance_of_more() * 1000.0).round() / 1000.0,
        functions: totals.functions,
        functions_tested: totals.tested,
        goals: totals.branches,
        covered: totals.covered,
        covered_publicly: totals.covered_publicly,
        criteria: generation
            .criteria
            .chosen
            .iter()
            .map(|criterion| (criterion.name(), GoalTally::of(&functions, *criterion)))
            .collect(),
        mutants: totals.mutants,
        mutants_killed: totals.killed,
        mutants_undecided: totals.undecided,
        tests: generation.units.iter().map(|unit| unit.tests).sum(),
        public_tests: generation.units.iter().map(|unit| unit.public_tests).sum(),
        new_tests: generation.units.iter().map(|unit| unit.new_tests).sum(),
        findings: merge::findings(generation).len(),
        unseen: crate::unseen::of(generation, &functions)
            .iter()
            .map(|unseen| unseen.weight())
            .sum(),
    };
    serde_json::to_string_pretty(&stats).expect("numbers and booleans always serialise") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_total_is_there() {
        let text = stats_json(&crate::samples::generation());
        let expected = serde_json::json!({
            "executions": 5000, "search_cpu_seconds": 0.25, "time_limit_reached": true,
            "executions_to_cover": 700, "chance_of_more": 0.918,
            "found_by": { "random": 1, "lattice": 0, "genetic": 2, "swarm": 0, "local": 3, "solver": 4 },
            "solver_seconds": 0.5,
            "criteria": { "branch": {
                "goals": 5, "covered": 1, "covered_publicly": 1, "elsewhere": 0, "infeasible": 0, "justified": 0, "finding_only": 1, "open": 3,
            } },
            "functions": 3, "functions_tested": 2, "goals": 5, "covered": 1, "covered_publicly": 1,
            "mutants": 2, "mutants_killed": 1, "mutants_undecided": 0,
            "tests": 3, "public_tests": 2, "new_tests": 1, "findings": 2, "unseen": 0,
        });
        assert_eq!(serde_json::from_str::<serde_json::Value>(&text).unwrap(), expected);
    }
}
