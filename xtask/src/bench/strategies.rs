//! Each strategy by itself: what it covers, how soon, and what no other one does.

use std::collections::BTreeSet;
use std::path::Path;

use evocov_model::{Problem, Result};

use super::database::Project;
use super::generate::Run;
use super::table::{Table, add, median, number, spread};
use super::{Bench, cases, files};
use crate::stats::{Stats, percent};

/// The first is the mix of the others.
const STRATEGIES: [&str; 6] = ["auto", "random", "lattice", "genetic", "swarm", "local"];
const AUTO: usize = 0;

/// A goal's words, and a number that tells apart goals with the same words.
type Goal = (String, usize);

/// One strategy on one case.
struct Trial {
    /// One for each seed.
    runs: Vec<Stats>,
    /// With every seed.
    missed: BTreeSet<Goal>,
}

/// One strategy on all cases. The lists have a sum for each seed.
#[derive(Default)]
struct Total {
    covered: Vec<u64>,
    complete_cases: Vec<u64>,
    executions: Vec<u64>,
    first_in_auto: Vec<u64>,
    alone: Vec<String>,
}

impl Trial {
    fn run(bench: &Bench, case: &Path, strategy: &str) -> Result<Self> {
        let (mut runs, mut misses) = (Vec::new(), Vec::new());
        for seed in bench.seeds() {
            let options = [
                "--strategy",
                strategy,
                "--seed",
                &seed.to_string(),
                "--no-mutants",
                "--no-solver",
                "--verbose",
            ];
            let Run { stats, summary, .. } = Run::new(bench, &Project::of_case(case)?, &options)?;
            let missed = uncovered(&summary);
            if stats.covered + missed.len() as u64 != stats.goals {
                return Err(Problem::new(
                    case.display(),
                    "the goals that --verbose lists are not as many as --stats leaves uncovered",
                    "make xtask and `generate --verbose` agree",
                ));
            }
            runs.push(stats);
            misses.push(missed);
        }
        Ok(Self { runs, missed: misses.into_iter().reduce(|a, b| &a & &b).unwrap_or_default() })
    }

    fn each(&self, figure: impl Fn(&Stats) -> u64) -> Vec<u64> {
        self.runs.iter().map(figure).collect()
    }
}

pub fn run(bench: &mut Bench) -> Result<()> {
    let seeds = format!("median of {} seeds", bench.options.seeds);
    let headings = [&["case", "goals"], &STRATEGIES[..]].concat();
    let mut coverage = Table::new(format!("Strategies: goals covered, {seeds} (range)"), &headings);
    let headings = [&["case"], &STRATEGIES[..]].concat();
    let mut effort =
        Table::new(format!("Strategies: executions to reach that coverage, {seeds}"), &headings);
    let mut totals = STRATEGIES.map(|_| Total::default());
    let mut all_goals = 0;

    for case in cases::chosen(bench)? {
        let name = files::stem(&case);
        let job = |bench: &mut Bench| {
            STRATEGIES.iter().map(|strategy| Trial::run(bench, &case, strategy)).collect()
        };
        let Some(trials): Option<Vec<Trial>> = bench.attempt(&format!("strategies {name}"), job)
        else {
            coverage.failed(&name);
            effort.failed(&name);
            continue;
        };
        let goals = trials[AUTO].runs[0].goals;
        all_goals += goals;
        let covered = trials.iter().map(|trial| spread(&trial.each(|stats| stats.covered)));
        coverage.row(&name, [number(goals)].into_iter().chain(covered));
        effort.row(
            &name,
            trials
                .iter()
                .map(|trial| number(median(&trial.each(|stats| stats.executions_to_cover)))),
        );

        let missed: Vec<_> = trials.iter().map(|trial| &trial.missed).collect();
        for (index, (total, trial)) in totals.iter_mut().zip(&trials).enumerate() {
            add(&mut total.covered, &trial.each(|stats| stats.covered));
            add(
                &mut total.complete_cases,
                &trial.each(|stats| (stats.covered == stats.goals).into()),
            );
            add(&mut total.executions, &trial.each(|stats| stats.executions_to_cover));
            let first = |stats: &Stats| stats.found_by.get(STRATEGIES[index]).copied().unwrap_or(0);
            add(&mut total.first_in_auto, &trials[AUTO].each(first));
            total.alone.extend(alone(index, &missed).into_iter().map(|(words, _)| words));
        }
    }

    println!("{coverage}\n{effort}\n{}", summary(&totals, all_goals, &seeds));
    println!("### Strategies: goals that no other single strategy covered with any seed\n");
    for (strategy, total) in STRATEGIES.iter().zip(&totals) {
        println!("- {strategy}{}", if total.alone.is_empty() { ": none" } else { "" });
        total.alone.iter().for_each(|goal| println!("  - `{goal}`"));
    }
    println!();
    Ok(())
}

fn summary(totals: &[Total], goals: u64, seeds: &str) -> Table {
    let headings = [
        "strategy",
        "covered",
        "%",
        "complete cases",
        "executions to reach it",
        "first in auto",
        "alone",
    ];
    let mut table =
        Table::new(format!("Strategies: all {goals} goals, {seeds} (range)"), &headings);
    for (index, total) in totals.iter().enumerate() {
        table.row(
            STRATEGIES[index],
            [
                spread(&total.covered),
                format!("{:.1}", percent(median(&total.covered), goals)),
                spread(&total.complete_cases),
                number(median(&total.executions)),
                if index == AUTO { String::new() } else { number(median(&total.first_in_auto)) },
                total.alone.len().to_string(),
            ],
        );
    }
    table
}

/// The goals that `generate --verbose` lists as having no test.
fn uncovered(summary: &str) -> BTreeSet<Goal> {
    let mut goals = BTreeSet::new();
    for (place, rest) in summary.lines().filter_map(|line| line.split_once(": ")) {
        if let Some(goal) = rest.strip_prefix("open in ").or(rest.strip_prefix("finding-only in "))
        {
            let words = format!("{}: {goal}", place.rsplit('/').next().unwrap_or(place));
            let earlier = goals.iter().filter(|(other, _)| *other == words).count();
            goals.insert((words, earlier));
        }
    }
    goals
}

/// What the strategy at `index` covered and every other single strategy missed.
fn alone(index: usize, missed: &[&BTreeSet<Goal>]) -> BTreeSet<Goal> {
    let others = (0..missed.len()).filter(|other| ![AUTO, index].contains(other));
    let by_all = others.map(|other| missed[other].clone()).reduce(|a, b| &a & &b);
    &by_all.unwrap_or_default() - missed[index]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn goals_without_a_test_are_read_from_the_summary() {
        let summary = "\
2 branches open, 1 reached only by a finding:
src/a.c:4: finding-only in f: n is true
src/a.c:4: open in f: n is true
    nearest miss: distance 3 at `n is true`
src/a.c:5: open in f: m ? 1 : 0 is false
src/a.c:6: survives in f: n++ left out";
        let expected = [
            ("a.c:4: f: n is true", 0),
            ("a.c:4: f: n is true", 1),
            ("a.c:5: f: m ? 1 : 0 is false", 0),
        ];
        assert_eq!(
            uncovered(summary),
            expected.map(|(words, repeat)| (words.to_owned(), repeat)).into()
        );
    }

    #[test]
    fn the_mix_takes_nothing_from_a_single_strategy() {
        let goals =
            |names: &str| names.chars().map(|character| (character.to_string(), 0)).collect();
        let missed: [BTreeSet<Goal>; 3] = ["z", "bcz", "acz"].map(goals);
        let found = [0, 1, 2].map(|index| alone(index, &missed.each_ref()));
        assert_eq!(found, ["c", "a", "b"].map(goals));
    }
}
