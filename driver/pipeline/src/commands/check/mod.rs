//! `evocov check`: a task that sets up each toolchain, and after it one for each unit's tests.

mod causes;

use std::path::PathBuf;
use std::time::Instant;

use evocov_build::Subject;
use evocov_harness::{Builder, Verifier, host_toolchain, mismatches};
use evocov_model::case::{Expected, Test, UnitSuite};
use evocov_model::ids::UnitId;
use evocov_model::results::{self, CaseResult, SuiteRun, Timing, Verdict};
use evocov_model::{Problem, Result};
use evocov_project::Toolchain;
use evocov_report::Progress;
use evocov_suite::Store;

use crate::console::{CommandStatus, print, report};
use crate::graph::{self, Graph, Task, TaskLabel};
use crate::options::Common;
use crate::output_file::{require_replaceable, write_output};
use crate::sources::{ReadOptions, Sources, UnitSuites};
use crate::taint::Taint;
use crate::toolchains::{builder, reference};
use crate::verdicts::CachedVerdicts;
use causes::{ToolchainTrial, explain};

#[derive(Default)]
pub struct CheckOptions {
    pub files: Vec<PathBuf>,
    /// Compilers, each with its flags.
    pub cc: Vec<String>,
    /// Names of toolchains in the settings.
    pub toolchain: Vec<String>,
    /// The command that runs each test program, such as an emulator.
    pub runner: Option<String>,
    pub junit: Option<PathBuf>,
    /// Where to write how long each test takes.
    pub times: Option<PathBuf>,
    pub fail_on_retired: bool,
}

pub fn run(common: &Common, options: &CheckOptions) -> Result<CommandStatus> {
    for path in [&options.junit, &options.times].into_iter().flatten() {
        require_replaceable(path)?;
    }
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
    let verdicts = || check.runs.iter().flat_map(|run| &run.cases).map(|case| case.verdict);
    let has_barred_retirement =
        options.fail_on_retired && verdicts().any(|verdict| verdict == Verdict::Retired);
    if has_barred_retirement {
        print("A test is retired, which --fail-on-retired does not allow.\n");
    }
    let has_failures = has_barred_retirement || verdicts().any(Verdict::is_failure);
    Ok(report(&check.problems).max(CommandStatus::failed_if(has_failures)))
}

fn run_all(common: &Common, options: &CheckOptions, check: &mut results::Check) -> Result<()> {
    let progress = common.progress();
    let sources = Sources::load(common, ReadOptions::of(&options.files), &progress)?;
    let (mut suites, problems) = sources.suites_in_use()?;
    suites.retain(|(_, suite)| !suite.tests.is_empty());
    check.problems = problems;
    let subject = sources.subject();
    let chosen = toolchains(&sources, &subject, options)?;
    // With the project's own compiler alone, a failure can only be a change in the code.
    let is_own_build = options.cc.is_empty() && sources.config.toolchains.is_empty();
    let verifier = (is_own_build && options.runner.is_none())
        .then(|| Verifier::new(&subject, sources.harness_settings()))
        .transpose()?;
    let rows = run_matrix(&sources, &subject, &chosen, verifier.as_ref(), &suites, &progress);
    let (builders, outcomes): (Vec<_>, Vec<_>) =
        rows.into_iter().map(|row| (row.builder, row.outcomes)).unzip();
    check.problems.extend(builders.iter().filter_map(|builder| builder.as_ref().err().cloned()));
    let mut trials = Vec::new();
    for (builder, outcomes) in builders.iter().zip(outcomes) {
        let Ok(builder) = builder else { continue };
        for ((unit, suite), outcome) in suites.iter().zip(outcomes) {
            match outcome {
                Ok(SuiteOutcome { run, actual }) => {
                    trials.push(ToolchainTrial { builder, unit: *unit, suite, run, actual })
                }
                Err(problem) => check.problems.push(problem),
            }
        }
    }
    if options.times.is_some() {
        // They run one at a time, so that no other build or test disturbs them.
        for trial in &trials {
            let label = TaskLabel::new("time", trial.name());
            check.timings.extend(graph::run_one(label, || timings(trial))?);
        }
    }
    if !is_own_build {
        progress.stage("Comparing", 1);
        let reference = reference(&sources, &subject, &suites);
        check
            .problems
            .extend(reference.and_then(|reference| explain(&mut trials, &reference)).err());
    }
    let (taint, store) = (Taint::new(&sources.broken, &subject), Store::open(&sources.suite)?);
    let verdicts = CachedVerdicts::new(&sources, &subject, &store);
    for ToolchainTrial { unit, suite, mut run, .. } in trials {
        let tainted = taint.functions(subject.codes[unit]);
        for (case, test) in run.cases.iter_mut().zip(&suite.tests) {
            // The values came from a stub, and say nothing about this function.
            if case.verdict.is_failure()
                && let Some(reason) = tainted.get(test.called())
            {
                (case.verdict, case.message) = (Verdict::NotBuilt, reason.clone());
                (case.mismatches, case.cause) = (Vec::new(), None);
            }
        }
        if let Ok(verdicts) = &verdicts {
            verdicts.keep_check(unit, &run);
        }
        check.runs.push(run);
    }
    let mut cases = check.runs.iter().flat_map(|run| &run.cases);
    if check.problems.is_empty() && cases.all(|case| case.verdict == Verdict::Skipped) {
        let remedy = "remove a `skip` from the suite, or check with another toolchain";
        return Err(Problem::new(sources.suite.display(), "every test is skipped", remedy));
    }
    Ok(())
}

/// What one toolchain has made of all the suites.
struct MatrixRow<'a> {
    builder: Result<Builder<'a>>,
    /// There is one for each suite.
    outcomes: Vec<Result<SuiteOutcome>>,
}

struct SuiteOutcome {
    run: SuiteRun,
    /// For each test that failed an assertion, what it gives instead.
    actual: Vec<Option<Expected>>,
}

/// Runs each suite under each toolchain, as soon as that toolchain is set up.
fn run_matrix<'a>(
    sources: &'a Sources,
    subject: &'a Subject,
    toolchains: &[Toolchain],
    verifier: Option<&Verifier>,
    suites: &UnitSuites,
    progress: &Progress,
) -> Vec<MatrixRow<'a>> {
    let (mut graph, mut rows) = (Graph::default(), Vec::new());
    for toolchain in toolchains {
        let set_up = move || builder(sources, subject, suites, toolchain);
        let builder = graph.add(TaskLabel::new("set up", &toolchain.name), [], set_up);
        let mut runs = Vec::new();
        for (unit, suite) in suites {
            let name = format!("{} with {}", suite.unit, toolchain.name);
            let label = TaskLabel::new("check", name).sized(suite.tests.len());
            let builder = builder.clone();
            runs.push(graph.add(label, [builder.id()], move || {
                let outcome = run_suite(builder.result()?, verifier, *unit, suite);
                progress.advance(&suite.unit);
                outcome
            }));
        }
        rows.push((builder, runs));
    }
    progress.stage("Checking", toolchains.len() * suites.len());
    graph.run();
    let rows = rows.into_iter().map(|(builder, runs)| MatrixRow {
        builder: builder.into_result(),
        outcomes: runs.into_iter().map(Task::into_result).collect(),
    });
    rows.collect()
}

fn run_suite(
    builder: &Builder,
    verifier: Option<&Verifier>,
    unit: UnitId,
    suite: &UnitSuite,
) -> Result<SuiteOutcome> {
    let (start, toolchain) = (Instant::now(), builder.toolchain().name.clone());
    let tests = Vec::from_iter(&suite.tests);
    let mut cases = builder.run(unit, &tests)?;
    if let Some(verifier) = verifier {
        verifier.fail_memory_errors(unit, &tests, &mut cases)?;
    }
    let seconds = start.elapsed().as_secs_f64();
    let failed =
        Vec::from_iter((0..cases.len()).filter(|at| cases[*at].verdict == Verdict::Failed));
    let observed =
        builder.observe(unit, &Vec::from_iter(failed.iter().map(|at| &suite.tests[*at])))?;
    let mut actual = vec![None; cases.len()];
    for (at, observed) in failed.into_iter().zip(observed) {
        let (test, case) = (&suite.tests[at], &mut cases[at]);
        let accepted = if case.has_difference { test.difference(&toolchain) } else { None };
        let expected = accepted
            .map_or(test.expected.clone(), |difference| difference.applied_to(&test.expected));
        case.mismatches =
            observed.as_ref().map_or(Vec::new(), |actual| mismatches(&expected, actual));
        actual[at] = observed;
    }
    let run = SuiteRun { toolchain, unit: suite.unit.clone(), seconds, cases };
    Ok(SuiteOutcome { run, actual })
}

fn timings(
    ToolchainTrial { builder, unit, suite, run, .. }: &ToolchainTrial,
) -> Result<Vec<Timing>> {
    let cases = || suite.tests.iter().zip(&run.cases);
    let passing = cases().filter(|(_, case)| case.verdict == Verdict::Passed);
    let passing = Vec::from_iter(passing.map(|(test, _)| test));
    let mut times = builder.time(*unit, &passing)?.into_iter();
    let timing = |(test, case): (&Test, &CaseResult)| {
        let time = if case.verdict == Verdict::Passed { times.next() } else { None };
        let time = time.transpose().map_err(|failure| {
            let cause = format!(
                "{} passes, but cannot be timed: {}\n{}",
                case.name, failure.message, failure.detail
            );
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

fn toolchains(
    sources: &Sources,
    subject: &Subject,
    options: &CheckOptions,
) -> Result<Vec<Toolchain>> {
    let (config, runner) = (&sources.config, options.runner.as_deref());
    let given = options.cc.iter().map(|cc| Toolchain::parse(cc, None));
    let named = options.toolchain.iter().map(|name| config.toolchain(name));
    let mut toolchains = Vec::new();
    for toolchain in given.chain(named) {
        let toolchain = toolchain?;
        if !toolchains.contains(&toolchain) {
            toolchains.push(toolchain);
        }
    }
    if toolchains.is_empty() {
        toolchains = match &config.toolchains[..] {
            [] => vec![host_toolchain(subject)?],
            configured => configured.to_vec(),
        };
    }
    if runner.is_some() {
        let words = Toolchain::parse("cc", runner)?.runner;
        for toolchain in &mut toolchains {
            toolchain.runner.clone_from(&words);
        }
    }
    Ok(toolchains)
}
