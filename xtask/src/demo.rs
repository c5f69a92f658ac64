//! `cargo xtask demo`: the main job on the example project, as a user would run it.

use std::process::Command;

use evocov_model::{Problem, Result};

use crate::process;
use crate::stats::Stats;
use crate::workspace::Workspace;

const EXAMPLE: &str = "door_control";

pub fn run(workspace: &Workspace) -> Result<()> {
    let evocov = workspace.build_evocov()?;
    let package = process::output(Command::new(evocov).arg("cmake-dir"))?;

    // With the last run's suite in place there would be no search to show.
    let build = workspace.target.join("demo");
    if build.exists() {
        std::fs::remove_dir_all(&build).map_err(|error| Problem::io("remove", &build, &error))?;
    }
    let source = workspace.root.join("examples").join(EXAMPLE);
    process::run(
        Command::new("cmake")
            .arg("-S")
            .arg(source)
            .arg("-B")
            .arg(&build)
            .arg(format!("-Devocov_DIR={package}")),
    )?;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    process::run(
        Command::new("cmake").arg("--build").arg(&build).args(["--parallel", &cores.to_string()]),
    )?;
    process::run(
        Command::new("ctest")
            .arg("--test-dir")
            .arg(&build)
            .args(["--no-tests=error", "--output-on-failure"]),
    )?;

    let work = build.join("evocov").join(EXAMPLE);
    let stats = Stats::read(&work.join("stats.json"))?;
    let Stats { goals, covered, tests, findings, .. } = stats;
    println!(
        "\nCoverage of examples/{EXAMPLE}: {covered} of {goals} goals ({:.1}%)",
        stats.percent()
    );
    println!("Passing tests: {tests}. Findings: {findings}.");
    println!("The tests are in {}", work.join("tests").display());
    Ok(())
}
