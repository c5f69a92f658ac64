//! `evocov check`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use evocov_harness::{Builder, host_toolchain};
use evocov_link::{Purpose, Subject};
use evocov_model::Result;
use evocov_model::results::{self, SuiteRun, Verdict};
use evocov_project::Toolchain;
use evocov_report::Progress;
use evocov_suite::write_if_changed;

use crate::arguments::Common;
use crate::sources::{Sources, each_bounded};
use crate::{Status, print, report};

#[derive(Args)]
pub struct Check {
    /// Sources or folders of them [default: all]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// A compiler and its flags; may be repeated [default: those in evocov.toml, or the project's]
    #[arg(long, value_name = "COMPILER FLAGS")]
    pub cc: Vec<String>,
    /// The command that runs each test program, such as an emulator
    #[arg(long, value_name = "CMD")]
    pub runner: Option<String>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
}

pub fn run(common: &Common, options: &Check) -> Result<Status> {
    // Even a run that cannot start writes its JUnit file, or Jenkins would read the last one's.
    let mut check = results::Check::default();
    if let Err(problem) = run_all(common, options, &mut check) {
        check.problems.push(problem);
    }
    if !check.runs.is_empty() {
        print(&evocov_report::check_summary(&check));
    }
    if let Some(path) = &options.junit {
        check
            .problems
            .extend(write_if_changed(path, evocov_report::junit(&check).as_bytes()).err());
    }
    let has_failures =
        check.runs.iter().flat_map(|run| &run.cases).any(|case| case.verdict != Verdict::Passed);
    Ok(report(&check.problems).max(if has_failures { Status::TestFailed } else { Status::Fine }))
}

fn run_all(common: &Common, options: &Check, check: &mut results::Check) -> Result<()> {
    let progress = Progress::new();
    let sources = Sources::load(common, &options.files, &progress)?;
    let (mut suites, problems) = sources.suites()?;
    suites.retain(|(_, suite)| !suite.tests.is_empty());
    check.problems = problems;
    let subject = sources.subject();
    let purpose =
        Purpose::of(suites.iter().flat_map(|(_, suite)| &suite.tests).map(|test| &test.scenario));
    for toolchain in toolchains(&sources, &subject, options)? {
        let name = toolchain.name.clone();
        let builder = match toolchain.locate().and_then(|toolchain| {
            Builder::new(&subject, toolchain, sources.unity.as_deref(), &purpose)
        }) {
            Ok(builder) => builder,
            Err(problem) => {
                check.problems.push(problem);
                continue;
            }
        };
        progress.stage(&format!("Checking with {name}"), suites.len());
        let runs = each_bounded(&suites, |(unit, suite)| {
            let start = Instant::now();
            let cases = builder.run(*unit, &suite.tests.iter().collect::<Vec<_>>());
            progress.advance(&suite.unit);
            Ok(SuiteRun {
                toolchain: name.clone(),
                unit: suite.unit.clone(),
                seconds: start.elapsed().as_secs_f64(),
                cases: cases?,
            })
        });
        for run in runs {
            match run {
                Ok(run) => check.runs.push(run),
                Err(problem) => check.problems.push(problem),
            }
        }
    }
    Ok(())
}

fn toolchains(sources: &Sources, subject: &Subject, options: &Check) -> Result<Vec<Toolchain>> {
    let runner = options.runner.as_deref();
    if !options.cc.is_empty() {
        return options.cc.iter().map(|cc| Toolchain::parse(cc, runner)).collect();
    }
    let mut toolchains = match &sources.config.toolchains[..] {
        [] => vec![host_toolchain(subject)?],
        configured => configured.to_vec(),
    };
    if runner.is_some() {
        let words = Toolchain::parse("cc", runner)?.runner;
        toolchains.iter_mut().for_each(|toolchain| toolchain.runner.clone_from(&words));
    }
    Ok(toolchains)
}
