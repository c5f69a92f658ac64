//! The thresholds that can fail a build.

use evocov_model::criteria::Criterion;
use evocov_model::results::{BranchStatus, FunctionResult, Generation};
use evocov_model::unseen::Extent;

use crate::criteria::{Attainment, GoalTally};
use crate::text::count;
use crate::{merge, unseen};

/// A line for each threshold that is not met.
pub fn failed_gates(
    generation: &Generation,
    least_percent: Option<f64>,
    on_findings: bool,
) -> String {
    let mut text = least_percent.map(|least| shortfalls(generation, least)).unwrap_or_default();
    let new = generation.units.iter().map(|unit| unit.new_findings).sum();
    if on_findings && new > 0 {
        text += &format!(
            "\n--fail-on-new-findings: {}; cure them, or run `evocov generate` without this option to keep them as known\n",
            count(new, "finding is new", "findings are new")
        );
    }
    text
}

fn shortfalls(generation: &Generation, least: f64) -> String {
    let (functions, mut text) = (merge::functions(&without_tainted(generation)), String::new());
    let unseen: usize =
        unseen::of(generation, &functions).iter().map(|unseen| unseen.weight()).sum();
    for criterion in &generation.criteria.chosen {
        let Attainment { met, feasible } = GoalTally::of(&functions, *criterion).score(*criterion);
        let goalless =
            functions.iter().filter(|function| lacks_goals(function, *criterion)).count();
        let all = feasible + unseen + goalless;
        if (met as f64) * 100.0 < least * all as f64 {
            let things = criterion.things();
            text += &format!("\n--fail-under: {met} of {all} {things} is less than {least}%\n");
            if unseen > 0 {
                text += &format!("    Unseen code counts as {unseen} of the {all}.\n");
            }
            if goalless > 0 {
                let functions = count(goalless, "function", "functions");
                text += &format!(
                    "    The {all} include {functions} with no test, or too large to count.\n"
                );
            }
        }
    }
    text
}

/// Whether a function falls short although no goal of the criterion shows it.
fn lacks_goals(function: &FunctionResult, criterion: Criterion) -> bool {
    let is_untested = !function.is_tested && !function.is_tested_elsewhere && !function.is_empty;
    let is_refused = function.refusals.iter().any(|(refused, _)| *refused == criterion);
    !function.is_justified && (is_refused || is_untested && function.goals(criterion).is_empty())
}

/// What is met in a unit that may not be the project's own is open again.
fn without_tainted(generation: &Generation) -> Generation {
    let mut generation = generation.clone();
    for unit in &mut generation.units {
        if generation.unseen.iter().any(|unseen| unseen.extent == Extent::Unit(unit.name.clone())) {
            for function in &mut unit.functions {
                for goal in
                    function.branches.iter_mut().chain(function.others.values_mut().flatten())
                {
                    goal.status = BranchStatus::Open(None);
                }
            }
        }
    }
    generation
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_untested_function_falls_short_unless_it_is_empty() {
        let untested = FunctionResult::default();
        assert!(lacks_goals(&untested, Criterion::Branch));
        assert!(!lacks_goals(&FunctionResult { is_empty: true, ..untested }, Criterion::Branch));
    }
}
