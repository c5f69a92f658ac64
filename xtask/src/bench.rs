//! `cargo xtask bench`: coverage and cost on the small cases, then executions per CPU-second.

use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_model::{Problem, Result};

use crate::process;
use crate::stats::Stats;
use crate::workspace::Workspace;

const THROUGHPUT_CASE: &str = "scalars.c";
const THROUGHPUT_OPTIONS: &[&str] = &["--budget", "5000000", "--exhaust-budget", "--jobs", "1"];
const THROUGHPUT_RUNS: usize = 3;

pub fn run(workspace: &Workspace, names: &[String]) -> Result<()> {
    let folder = workspace.root.join("tests/cases");
    let cases = find_cases(&folder, names)?;
    let evocov = workspace.build_evocov()?;

    println!(
        "{:<18}{:>9}{:>8}{:>9}{:>7}{:>12}{:>14}",
        "case", "goals", "%", "mutants", "tests", "executions", "search CPU s"
    );
    let mut failures = Vec::new();
    for case in &cases {
        let name = case.file_stem().unwrap_or_default().to_string_lossy();
        match generate(&evocov, case, &[]) {
            Ok(stats) => {
                let Stats { tests, executions, search_cpu_seconds, .. } = stats;
                let (goals, percent) =
                    (format!("{}/{}", stats.covered, stats.goals), stats.percent());
                let mutants = format!("{}/{}", stats.mutants_killed, stats.mutants);
                println!(
                    "{name:<18}{goals:>9}{percent:>8.1}{mutants:>9}{tests:>7}{executions:>12}{search_cpu_seconds:>14.2}"
                );
            }
            Err(problem) => {
                println!("{name:<18}{:>9}", "failed");
                failures.push(format!("{name}: {}", problem.cause.trim_end()));
            }
        }
    }

    let rate = throughput(&evocov, &folder.join(THROUGHPUT_CASE))?;
    println!(
        "\n{THROUGHPUT_CASE}: {:.2} million executions per CPU-second, median of {THROUGHPUT_RUNS}",
        rate / 1e6
    );
    if failures.is_empty() {
        return Ok(());
    }
    let cause = format!("it failed on some cases\n{}", failures.join("\n"));
    Err(Problem::new(
        "evocov generate",
        cause,
        "correct what it reports, and run those cases again by name",
    ))
}

/// The absolute paths of the named cases; with no names, of all C files in `folder`.
fn find_cases(folder: &Path, names: &[String]) -> Result<Vec<PathBuf>> {
    if !names.is_empty() {
        let find = |name: &String| {
            let path = if name.contains('/') {
                name.into()
            } else {
                folder.join(name).with_extension("c")
            };
            path.canonicalize().map_err(|error| Problem::io("read", &path, &error))
        };
        return names.iter().map(find).collect();
    }
    let listing =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut cases: Vec<PathBuf> = listing.map_err(|error| Problem::io("list", folder, &error))?;
    cases.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    cases.sort();
    Ok(cases)
}

fn throughput(evocov: &Path, case: &Path) -> Result<f64> {
    let mut rates = Vec::new();
    for _ in 0..THROUGHPUT_RUNS {
        let stats = generate(evocov, case, THROUGHPUT_OPTIONS)?;
        rates.push(stats.executions as f64 / stats.search_cpu_seconds);
    }
    rates.sort_by(f64::total_cmp);
    Ok(rates[THROUGHPUT_RUNS / 2])
}

/// One search from nothing. It runs in a temporary folder, out of reach of the checkout's settings.
fn generate(evocov: &Path, source: &Path, options: &[&str]) -> Result<Stats> {
    let temp = tempfile::tempdir()
        .map_err(|error| Problem::io("write in", &std::env::temp_dir(), &error))?;
    let folder = temp.path();
    let (database, stats) = (folder.join("compile_commands.json"), folder.join("stats.json"));
    let source = source.to_string_lossy();
    let entries = serde_json::json!([{ "directory": ".", "file": source, "arguments": ["cc", "-c", source] }]);
    std::fs::write(&database, entries.to_string())
        .map_err(|error| Problem::io("write", &database, &error))?;

    let mut command = Command::new(evocov);
    command
        .current_dir(folder)
        .env("EVOCOV_CACHE", folder.join("cache"))
        .args(["generate", "-p"])
        .arg(folder)
        .arg("--suite")
        .arg(folder.join("suite"));
    process::output(command.arg("--stats").arg(&stats).args(options))?;
    Stats::read(&stats)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cases_are_found_by_name_or_all_together() {
        let temp = tempfile::tempdir().unwrap();
        let folder = temp.path().canonicalize().unwrap();
        for name in ["b.c", "a.c", "README.md"] {
            std::fs::write(folder.join(name), "").unwrap();
        }
        let both = [folder.join("a.c"), folder.join("b.c")];
        assert_eq!(find_cases(&folder, &[]).unwrap(), both);
        assert_eq!(find_cases(&folder, &["a".into(), "b.c".into()]).unwrap(), both);
        assert!(find_cases(&folder, &["z".into()]).unwrap_err().place.ends_with("z.c"));
    }
}
