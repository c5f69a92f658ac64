//! An ablation study: what is lost when one stage, operator or special case of the search is off.

use std::process::Command;

use evocov_model::Result;
use rayon::prelude::*;

use super::database::Project;
use super::generate::Run;
use super::table::{Table, number};
use super::{Bench, cases, files, subjects};
use crate::process;

/// A parser of C, data structures in C and a library of C++, all cheap enough to run many times.
const SUBJECTS: [&str; 3] = ["cjson", "libcork", "tinyxml2"];

/// A project that each variant of the search is tried on.
struct Column {
    heading: String,
    project: Project,
}

/// What one variant of the search achieved.
#[derive(Default)]
struct Score {
    /// The goals covered in each column.
    covered: Vec<u64>,
    mutants_killed: u64,
    tests: u64,
    executions: u64,
}

/// The subjects of the corpus among the names, which may also be folders with a database.
pub fn subject_names(names: &[String]) -> Vec<String> {
    if names.is_empty() {
        return SUBJECTS.map(String::from).into();
    }
    names.iter().filter(|name| !name.contains('/')).cloned().collect()
}

pub fn run(bench: &mut Bench) -> Result<()> {
    let columns = columns(bench)?;
    // The first run fills the cache of objects for the others.
    let all_on = measure(bench, &columns, &[])?;

    // Other seeds show how large a difference must be to mean something.
    let mut variants = Vec::new();
    for seed in bench.seeds().skip(1) {
        variants.push((format!("seed {seed}"), vec![format!("--seed={seed}")]));
    }
    for features in features(bench)? {
        let options = features.split(',').map(|name| format!("--without={name}")).collect();
        variants.push((format!("`{features}`"), options));
    }
    let scores = variants.par_iter().with_max_len(1).map(|(name, options)| {
        let score = measure(bench, &columns, options)?;
        eprintln!("bench: {name}: {}", score.changes_from(&all_on).join(" "));
        Ok(score)
    });
    let scores: Vec<Result<Score>> = scores.collect();

    let mut headings = vec!["without"];
    headings.extend(columns.iter().map(|column| column.heading.as_str()));
    headings.extend(["mutants killed", "tests", "executions"]);
    let mut table =
        Table::new("Ablation: goals covered, as a change from the first row", &headings);
    table.row("nothing", all_on.figures().into_iter().chain([all_on.executions]).map(number));
    for ((name, _), score) in variants.iter().zip(scores) {
        match bench.attempt(&format!("ablation {name}"), |_| score) {
            Some(score) => table.row(name, score.changes_from(&all_on)),
            None => table.failed(name),
        }
    }
    println!("{table}");
    Ok(())
}

fn columns(bench: &Bench) -> Result<Vec<Column>> {
    let all_cases = cases::find(&bench.workspace.root.join(cases::FOLDER), &[])?;
    let mut columns =
        vec![Column { heading: "cases".to_owned(), project: Project::of_cases(&all_cases)? }];
    for name in subject_names(&bench.options.names) {
        for subject in subjects::find(&[name])? {
            let project = subject.prepare(&bench.workspace.target.join(subjects::FOLDER))?;
            columns.push(Column { heading: subject.name, project });
        }
    }
    for folder in bench.options.names.iter().filter(|name| name.contains('/')) {
        let root = files::absolute(folder.as_ref())?;
        columns.push(Column { heading: files::stem(&root), project: Project::open(root)? });
    }
    Ok(columns)
}

/// Those that the user has named, or all that the program knows.
fn features(bench: &Bench) -> Result<Vec<String>> {
    if !bench.options.features.is_empty() {
        return Ok(bench.options.features.clone());
    }
    let listing = process::output(Command::new(&bench.evocov).arg("features"))?;
    let names = listing.lines().filter_map(|line| line.split_whitespace().next());
    Ok(names.map(String::from).collect())
}

fn measure(bench: &Bench, columns: &[Column], options: &[String]) -> Result<Score> {
    let options = Vec::from_iter(options.iter().map(String::as_str).chain(["--jobs=1"]));
    let mut score = Score::default();
    for column in columns {
        let stats = Run::new(bench, &column.project, &options)?.stats;
        score.covered.push(stats.covered);
        score.mutants_killed += stats.mutants_killed;
        score.tests += stats.tests;
        score.executions += stats.executions;
    }
    Ok(score)
}

impl Score {
    fn figures(&self) -> Vec<u64> {
        [&self.covered[..], &[self.mutants_killed, self.tests]].concat()
    }

    /// A cell for each figure.
    fn changes_from(&self, base: &Score) -> Vec<String> {
        let signed = |change: i64, unit: &str| match change {
            0 => "0".to_owned(),
            _ => format!("{change:+}{unit}"),
        };
        let pairs = self.figures().into_iter().zip(base.figures());
        let mut cells =
            Vec::from_iter(pairs.map(|(own, base)| signed(own as i64 - base as i64, "")));
        let growth = 100.0 * (self.executions as f64 / base.executions as f64 - 1.0);
        cells.push(signed(growth.round() as i64, "%"));
        cells
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_compared_by_difference_and_executions_by_ratio() {
        let base = Score { covered: vec![10, 20], mutants_killed: 5, tests: 8, executions: 200 };
        let other = Score { covered: vec![7, 20], mutants_killed: 6, tests: 8, executions: 150 };
        assert_eq!(other.changes_from(&base), ["-3", "0", "+1", "0", "-25%"]);
    }
}
