//! Real projects: what their generated tests cover by gcov, and what it cost to generate them.

use evocov_model::Result;

use super::Bench;
use super::gcov::Branches;
use super::generate::Run;
use super::subjects::{self, Subject};
use super::table::{Table, number};
use crate::stats::percent;

#[derive(Default)]
struct Score {
    branches: u64,
    taken: u64,
    conditions: u64,
    conditions_shown: u64,
    mutants: u64,
    mutants_killed: u64,
    tests: u64,
    cpu_seconds: f64,
    peak_kib: u64,
    /// evocov's own goals without a test: infeasible, finding-only and open.
    misses: [u64; 3],
}

impl Score {
    fn add(&mut self, other: &Self) {
        self.branches += other.branches;
        self.taken += other.taken;
        self.conditions += other.conditions;
        self.conditions_shown += other.conditions_shown;
        self.mutants += other.mutants;
        self.mutants_killed += other.mutants_killed;
        self.tests += other.tests;
        self.cpu_seconds += other.cpu_seconds;
        self.peak_kib = self.peak_kib.max(other.peak_kib);
        self.misses.iter_mut().zip(other.misses).for_each(|(own, other)| *own += other);
    }

    fn cells(&self) -> impl Iterator<Item = String> {
        let figures = [
            number(self.branches),
            number(self.taken),
            format!("{:.1}", percent(self.taken, self.branches)),
            format!("{:.1}", percent(self.conditions_shown, self.conditions)),
            format!("{:.1}", percent(self.mutants_killed, self.mutants)),
            number(self.tests),
            format!("{:.1}", self.cpu_seconds),
            format!("{:.1}", self.cpu_seconds * 1000.0 / self.branches as f64),
            number(self.peak_kib.div_ceil(1024)),
        ];
        figures.into_iter().chain(self.misses.map(number))
    }
}

pub fn run(bench: &mut Bench) -> Result<()> {
    let headings = [
        "subject",
        "branches",
        "taken",
        "%",
        "MC/DC %",
        "mutants %",
        "tests",
        "CPU s",
        "CPU s per 1,000 branches",
        "peak MiB",
        "infeasible",
        "finding-only",
        "open",
    ];
    let mut table =
        Table::new("Corpus: gcov branches taken, and the cost of `generate`", &headings);
    let (mut total, mut percents) = (Score::default(), Vec::new());
    for subject in subjects::find(&bench.options.names)? {
        let name = &subject.name;
        match bench.attempt(&format!("corpus {name}"), |bench| measure(bench, &subject)) {
            Some((version, score)) => {
                table.row(&format!("{name} {version}"), score.cells());
                percents.push(100.0 * score.taken as f64 / score.branches as f64);
                total.add(&score);
            }
            None => table.failed(name),
        }
    }
    if percents.len() > 1 {
        table.row("total", total.cells());
        let mean = percents.iter().sum::<f64>() / percents.len() as f64;
        table.row("mean of the subjects", [String::new(), String::new(), format!("{mean:.1}")]);
    }
    println!("{table}");
    Ok(())
}

fn measure(bench: &Bench, subject: &Subject) -> Result<(String, Score)> {
    let project = subject.prepare(&bench.workspace.target.join(subjects::FOLDER))?;
    let branches = Branches::of(&project)?;
    let run = Run::new(bench, &project, &[])?;
    let (branch, mcdc) =
        (run.tally(bench, &project, "branch")?, run.tally(bench, &project, "mcdc")?);
    let score = Score {
        branches: branches.count(),
        taken: branches.taken_by_tests(run.emit(bench, &project)?.path())?,
        conditions: mcdc.goals,
        conditions_shown: mcdc.covered,
        mutants: run.stats.mutants,
        mutants_killed: run.stats.mutants_killed,
        misses: [branch.infeasible, branch.finding_only, branch.open],
        tests: run.stats.tests,
        cpu_seconds: run.cpu_seconds,
        peak_kib: run.peak_kib,
    };
    Ok((subjects::version(&project)?, score))
}
