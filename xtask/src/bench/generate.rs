//! One `evocov generate` from nothing, and what it cost.

use std::path::Path;
use std::process::Command;

use evocov_model::{Problem, Result};
use serde::Deserialize;
use tempfile::TempDir;

use super::database::Project;
use super::{Bench, files};
use crate::process;
use crate::stats::Stats;

pub struct Run {
    pub stats: Stats,
    /// What it printed.
    pub summary: String,
    /// User and system time, with that of all its children.
    pub cpu_seconds: f64,
    /// The resident size of its largest process.
    pub peak_kib: u64,
    /// It ran here, out of reach of the checkout's settings.
    folder: TempDir,
}

#[derive(Deserialize)]
pub struct Tally {
    pub goals: u64,
    pub covered: u64,
    pub infeasible: u64,
    pub finding_only: u64,
    pub open: u64,
}

impl Run {
    /// With the user's options after the part's own.
    pub fn new(bench: &Bench, project: &Project, options: &[&str]) -> Result<Self> {
        let more = bench.options.generate_options.iter().map(String::as_str);
        Self::with_only(bench, project, &Vec::from_iter(options.iter().copied().chain(more)))
    }

    pub fn with_only(bench: &Bench, project: &Project, options: &[&str]) -> Result<Self> {
        let folder = files::temporary_folder()?;
        let here = folder.path();
        let mut command = Command::new("time");
        command.args(["--format=%U %S %M", "--output=cost"]).arg(&bench.evocov).arg("generate");
        let summary = process::output(
            within(&mut command, bench, project, here)
                .args(["--stats", "stats.json"])
                .args(options),
        )?;
        let (cpu_seconds, peak_kib) = cost(&files::read(&here.join("cost"))?).ok_or_else(|| {
            Problem::new("time", "it did not give three numbers", "put GNU time first on PATH")
        })?;
        let stats = Stats::read(&here.join("stats.json"))?;
        Ok(Self { stats, summary, cpu_seconds, peak_kib, folder })
    }

    /// What the suite achieves by a criterion, as `evocov report` counts it.
    pub fn tally(&self, bench: &Bench, project: &Project, criterion: &str) -> Result<Tally> {
        let (mut command, file) =
            (Command::new(&bench.evocov), self.folder.path().join("report.json"));
        command.args(["report", "--no-mutants", "--criterion", criterion, "--json"]).arg(&file);
        process::output(within(&mut command, bench, project, self.folder.path()))?;
        let tally =
            serde_json::from_str(&files::read(&file)?).and_then(|report: serde_json::Value| {
                Tally::deserialize(&report["totals"]["criteria"][criterion])
            });
        tally.map_err(|error| {
            Problem::new(file.display(), error, "make xtask and `report --json` agree")
        })
    }

    /// The tests' CMake project. It is put among the sources because gcov misreads a path whose
    /// `..` steps climb all the way to `/`.
    pub fn emit(&self, bench: &Bench, project: &Project) -> Result<TempDir> {
        let out = TempDir::with_prefix_in("emitted-", &project.root)
            .map_err(|error| Problem::io("write in", &project.root, &error))?;
        let mut command = Command::new(&bench.evocov);
        process::output(within(
            command.arg("emit").arg("--out").arg(out.path()),
            bench,
            project,
            self.folder.path(),
        ))?;
        Ok(out)
    }
}

fn within<'a>(
    command: &'a mut Command,
    bench: &Bench,
    project: &Project,
    folder: &Path,
) -> &'a mut Command {
    command.current_dir(folder).env("EVOCOV_CACHE", bench.cache.path());
    command.arg("-p").arg(&project.root).arg("--suite").arg(folder.join("suite"))
}

fn cost(text: &str) -> Option<(f64, u64)> {
    let [user, system, peak] = text.split_whitespace().collect::<Vec<_>>()[..] else { return None };
    Some((user.parse::<f64>().ok()? + system.parse::<f64>().ok()?, peak.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cost_is_user_and_system_time() {
        assert_eq!(cost("1.50 0.25 2048\n"), Some((1.75, 2048)));
        assert_eq!(cost("1.50 0.25"), None);
    }
}
