//! `evocov check`.

use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use evocov_build::{Purpose, Subject};
use evocov_harness::{Builder, host_toolchain, mismatches};
use evocov_model::case::{Test, UnitSuite};
use evocov_model::results::{self, CaseResult, SuiteRun, Timing, Verdict};
use evocov_model::{Problem, Result};
use evocov_project::Toolchain;
use evocov_report::Progress;
use evocov_suite::Store;

use crate::arguments::Common;
use crate::causes::{Trial, explain};
use crate::doubt::Doubt;
use crate::output_file::{require_replaceable, write_output};
use crate::sources::{Sources, Suites};
use crate::threads::each_bounded;
use crate::verdicts::Verdicts;
use crate::{Status, print, report};

#[derive(Args, Default)]
pub struct Check {
    /// Sources or folders of them [default: all]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// A compiler and its flags; may be repeated [default: those in evocov.toml, or the project's]
    #[arg(long, value_name = "COMPILER FLAGS")]
    pub cc: Vec<String>,
    /// Only this toolchain of evocov.toml; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "cc")]
    pub toolchain: Vec<String>,
    /// The command that runs each test program, such as an emulator
    #[arg(long, value_name = "CMD")]
    pub runner: Option<String>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write how long the calls of each test take, as CSV
    #[arg(long, value_name = "FILE")]
    pub times: Option<PathBuf>,
}

pub fn run(common: &Common, options: &Check) -> Result<Status> {
    [&options.junit, &options.times]
        .into_iter()
        .flatten()
        .try_for_each(|path| require_replaceable(path))?;
    // Even a run that cannot start writes its JUnit file, or Jenkins would read the last one's.
    let mut check = results::Check::default();
    if let Err(problem) = run_all(common, options, &mut check) {
        check.problems.push(problem);
    }
    if !check.runs.is_empty() {
        print(&evocov_report::check_summary(&check));
    }
    if let Some(path) = &options.junit {
        check.problems.extend(write_output(path, evocov_report::junit(&check).as_bytes()).err());
    }
    if let Some(path) = &options.times {
        check.problems.extend(write_output(path, &evocov_report::times_csv(&check.timings)).err());
    }
    let has_failures =
        check.runs.iter().flat_map(|run| &run.cases).any(|case| case.verdict.is_failure());
    Ok(report(&check.problems).max(if has_failures { Status::TestFailed } else { Status::Fine }))
}

fn run_all(common: &Common, options: &Check, check: &mut results::Check) -> Result<()> {
    let progress = Progress::new();
    let sources = Sources::load(common, &options.files, &progress)?;
    let (mut suites, problems) = sources.suites()?;
    suites.retain(|(_, suite)| !suite.tests.is_empty());
    check.problems = problems;
    let subject = sources.subject();
    let chosen = toolchains(&sources, &subject, options)?;
    let builders = each_bounded(&chosen, |it| builder(&sources, &subject, &suites, it));
    check.problems.extend(builders.iter().filter_map(|it| it.as_ref().err().cloned()));

    let jobs = builders.iter().flatten().flat_map(|it| suites.iter().map(move |suite| (it, suite)));
    let jobs = Vec::from_iter(jobs);
    progress.stage("Checking", jobs.len());
    let mut trials = Vec::new();
    for trial in each_bounded(&jobs, |(builder, (unit, suite))| {
        let trial = trial(builder, *unit, suite);
        progress.advance(&suite.unit);
        trial
    }) {
        match trial {
            Ok(trial) => trials.push(trial),
            Err(problem) => check.problems.push(problem),
        }
    }
    // One at a time, so that no other build or test disturbs them.
    for trial in trials.iter().filter(|_| options.times.is_some()) {
        check.timings.extend(rayon::scope(|_| timings(trial))?);
    }
    // With the project's own compiler alone, a failure can only be a change in the code.
    if !options.cc.is_empty() || !sources.config.toolchains.is_empty() {
        progress.stage("Comparing", 1);
        let reference = reference(&sources, &subject, &suites);
        check.problems.extend(reference.and_then(|it| explain(&mut trials, &it)).err());
    }
    let (doubt, store) = (Doubt::new(&sources.broken, &subject), Store::open(&sources.suite)?);
    let verdicts = Verdicts::new(&sources, &subject, &store);
    for Trial { unit, suite, mut run, .. } in trials {
        let doubtful = doubt.functions(subject.codes[unit]);
        for (case, test) in run.cases.iter_mut().zip(&suite.tests) {
            // The values came from a stub, and say nothing about this function.
            if let Some(reason) = doubtful.get(test.called()).filter(|_| case.verdict.is_failure())
            {
                (case.verdict, case.message) = (Verdict::NotBuilt, reason.clone());
                (case.mismatches, case.cause) = (Vec::new(), None);
            }
        }
        verdicts.iter().for_each(|it| it.keep_check(unit, &run));
        check.runs.push(run);
    }
    let mut cases = check.runs.iter().flat_map(|run| &run.cases);
    if check.problems.is_empty() && cases.all(|case| case.verdict == Verdict::Skipped) {
        let remedy = "remove a `skip` from the suite, or check with another toolchain";
        return Err(Problem::new(sources.suite.display(), "every test is skipped", remedy));
    }
    Ok(())
}

fn trial<'a>(builder: &'a Builder<'a>, unit: usize, suite: &'a UnitSuite) -> Result<Trial<'a>> {
    let (start, toolchain) = (Instant::now(), builder.toolchain().name.clone());
    let mut cases = builder.run(unit, &Vec::from_iter(&suite.tests))?;
    let seconds = start.elapsed().as_secs_f64();
    let failed =
        Vec::from_iter((0..cases.len()).filter(|at| cases[*at].verdict == Verdict::Failed));
    let observed =
        builder.observe(unit, &Vec::from_iter(failed.iter().map(|at| &suite.tests[*at])))?;
    let mut actual = vec![None; cases.len()];
    for (at, observed) in failed.into_iter().zip(observed) {
        let (test, case) = (&suite.tests[at], &mut cases[at]);
        let accepted = test.difference(&toolchain).filter(|_| case.has_difference);
        let expected = accepted.map_or(test.expected.clone(), |it| it.applied_to(&test.expected));
        case.mismatches = observed.as_ref().map_or(Vec::new(), |it| mismatches(&expected, it));
        actual[at] = observed;
    }
    let run = SuiteRun { toolchain, unit: suite.unit.clone(), seconds, cases };
    Ok(Trial { builder, unit, suite, run, actual })
}

fn timings(Trial { builder, unit, suite, run, .. }: &Trial) -> Result<Vec<Timing>> {
    let cases = || suite.tests.iter().zip(&run.cases);
    let passing =
        Vec::from_iter(cases().filter(|it| it.1.verdict == Verdict::Passed).map(|it| it.0));
    let mut times = builder.time(*unit, &passing)?.into_iter();
    let timing = |(test, case): (&Test, &CaseResult)| {
        let time = (case.verdict == Verdict::Passed).then(|| times.next()).flatten().transpose();
        let time = time.map_err(|it| {
            let cause =
                format!("{} passes, but cannot be timed: {}\n{}", case.name, it.message, it.detail);
            Problem::new(
                &run.toolchain,
                cause,
                "it needs clock_gettime, or on bare metal the board's evocov_board_cycles",
            )
        })?;
        let (toolchain, unit) = (run.toolchain.clone(), run.unit.clone());
        Ok(Timing {
            toolchain,
            unit,
            function: test.called().to_owned(),
            test: case.name.clone(),
            covers: test.covers.clone(),
            time,
        })
    };
    cases().map(timing).collect()
}

/// A builder whose toolchain has been seen to work.
pub fn builder<'a>(
    sources: &'a Sources,
    subject: &'a Subject,
    suites: &Suites,
    toolchain: &Toolchain,
) -> Result<Builder<'a>> {
    let builder =
        Builder::new(subject, toolchain.locate()?, sources.harness_settings(), &purpose(suites))?;
    builder.try_out().map(|()| builder)
}

/// Builds with the compiler that verified the recordings.
pub fn reference<'a>(
    sources: &'a Sources,
    subject: &'a Subject,
    suites: &Suites,
) -> Result<Builder<'a>> {
    Builder::new(subject, host_toolchain(subject)?, sources.harness_settings(), &purpose(suites))
}

fn purpose(suites: &Suites) -> Purpose {
    Purpose::of(suites.iter().flat_map(|(_, suite)| &suite.tests).map(|test| &test.scenario))
}

fn toolchains(sources: &Sources, subject: &Subject, options: &Check) -> Result<Vec<Toolchain>> {
    let (config, runner) = (&sources.config, options.runner.as_deref());
    let given = options.cc.iter().map(|cc| Toolchain::parse(cc, None));
    let named = options.toolchain.iter().map(|name| config.toolchain(name));
    let mut toolchains = Vec::new();
    for toolchain in given.chain(named) {
        toolchains.extend(Some(toolchain?).filter(|it| !toolchains.contains(it)));
    }
    if toolchains.is_empty() {
        toolchains = match &config.toolchains[..] {
            [] => vec![host_toolchain(subject)?],
            configured => configured.to_vec(),
        };
    }
    if runner.is_some() {
        let words = Toolchain::parse("cc", runner)?.runner;
        toolchains.iter_mut().for_each(|toolchain| toolchain.runner.clone_from(&words));
    }
    Ok(toolchains)
}
