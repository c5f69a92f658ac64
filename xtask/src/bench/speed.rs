//! Executions per CPU-second on one small function, search included.

use evocov_model::{Problem, Result};

use super::database::Project;
use super::fuzzer::{self, Fuzzer};
use super::generate::Run;
use super::table::{Table, median, spread};
use super::{Bench, cases};

const CASE: &str = "scalars.c";
const OPTIONS: &[&str] = &["--budget", "5000000", "--exhaust-budget", "--jobs", "1"];

pub fn run(bench: &mut Bench) -> Result<()> {
    if !bench.options.names.is_empty() {
        return Err(Problem::new(
            "bench speed",
            format_args!("it runs only {CASE}"),
            "give no names",
        ));
    }
    let root = &bench.workspace.root;
    let project = Project::of_case(&root.join(cases::FOLDER).join(CASE))?;
    let fuzzer = Fuzzer::build(&root.join(fuzzer::HARNESSES).join(CASE), &project)?;
    let rate = |executions: u64, seconds: f64| (executions as f64 / seconds) as u64;
    let (mut search, mut whole, mut libfuzzer) = (Vec::new(), Vec::new(), Vec::new());
    // The two take turns, so that a change in the machine's load falls on both.
    for seed in bench.seeds() {
        let run =
            Run::with_only(bench, &project, &[OPTIONS, &["--seed", &seed.to_string()]].concat())?;
        search.push(rate(run.stats.executions, run.stats.search_cpu_seconds));
        whole.push(rate(run.stats.executions, run.cpu_seconds));
        let campaign = fuzzer.fuzz(seed)?;
        libfuzzer.push(rate(campaign.executions, campaign.cpu_seconds));
    }

    let title = format!("Speed on {CASE}, median of {} seeds (range)", bench.options.seeds);
    let mut table = Table::new(title, &["tool", "executions per CPU-second", "times libFuzzer's"]);
    for (name, rates) in [
        ("evocov, search and executions", &search),
        ("evocov, all of `generate`", &whole),
        ("libFuzzer, `-use_value_profile=1`", &libfuzzer),
    ] {
        let ratio = median(rates) as f64 / median(&libfuzzer) as f64;
        table.row(name, [spread(rates), format!("{ratio:.2}")]);
    }
    println!("{table}");
    Ok(())
}
