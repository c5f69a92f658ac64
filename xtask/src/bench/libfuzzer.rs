//! evocov and libFuzzer on the same functions, both scored by gcov.

use std::path::Path;

use evocov_model::Result;

use super::database::Project;
use super::fuzzer::{self, Fuzzer};
use super::gcov::Branches;
use super::generate::Run;
use super::table::{Table, add, median, number, spread};
use super::{Bench, cases, files};
use crate::stats::percent;

/// One tool's figures, with an entry for each seed.
#[derive(Default)]
struct Scores {
    taken: Vec<u64>,
    cpu_milliseconds: Vec<u64>,
}

impl Scores {
    fn push(&mut self, taken: u64, cpu_seconds: f64) {
        self.taken.push(taken);
        self.cpu_milliseconds.push((cpu_seconds * 1000.0) as u64);
    }

    fn cells(&self, branches: u64) -> [String; 3] {
        [
            spread(&self.taken),
            format!("{:.1}", percent(median(&self.taken), branches)),
            format!("{:.1}", median(&self.cpu_milliseconds) as f64 / 1000.0),
        ]
    }
}

#[derive(Default)]
struct Comparison {
    branches: u64,
    evocov: Scores,
    libfuzzer: Scores,
}

impl Comparison {
    fn run(bench: &Bench, harness: &Path) -> Result<Self> {
        let name = harness.file_name().unwrap_or_default();
        let case = files::absolute(&bench.workspace.root.join(cases::FOLDER).join(name))?;
        let project = Project::of_case(&case)?;
        let (branches, fuzzer) = (Branches::of(&project)?, Fuzzer::build(harness, &project)?);
        let mut result = Self { branches: branches.count(), ..Self::default() };
        for seed in bench.seeds() {
            let run = Run::new(bench, &project, &["--seed", &seed.to_string()])?;
            result
                .evocov
                .push(branches.taken_by_tests(run.emit(bench, &project)?.path())?, run.cpu_seconds);
            let campaign = fuzzer.fuzz(seed)?;
            result.libfuzzer.push(fuzzer.score(&campaign, &branches)?, campaign.cpu_seconds);
        }
        Ok(result)
    }

    fn add(&mut self, other: &Self) {
        self.branches += other.branches;
        for (total, more) in
            [(&mut self.evocov, &other.evocov), (&mut self.libfuzzer, &other.libfuzzer)]
        {
            add(&mut total.taken, &more.taken);
            add(&mut total.cpu_milliseconds, &more.cpu_milliseconds);
        }
    }

    fn cells(&self) -> impl Iterator<Item = String> {
        let tools = [&self.evocov, &self.libfuzzer].map(|score| score.cells(self.branches));
        [number(self.branches)].into_iter().chain(tools.into_iter().flatten())
    }
}

pub fn run(bench: &mut Bench) -> Result<()> {
    let title = format!(
        "Beside libFuzzer: gcov branches taken, median of {} seeds (range)",
        bench.options.seeds
    );
    let headings = ["case", "branches", "evocov", "%", "CPU s", "libFuzzer", "%", "CPU s"];
    let (mut table, mut total) = (Table::new(title, &headings), Comparison::default());
    for harness in cases::find(&bench.workspace.root.join(fuzzer::HARNESSES), &bench.options.names)?
    {
        let name = files::stem(&harness);
        match bench.attempt(&format!("libfuzzer {name}"), |bench| Comparison::run(bench, &harness))
        {
            Some(comparison) => {
                table.row(&name, comparison.cells());
                total.add(&comparison);
            }
            None => table.failed(&name),
        }
    }
    if total.branches > 0 {
        table.row("total", total.cells());
    }
    println!("{table}");
    Ok(())
}
