//! `evocov prune`.

use std::collections::BTreeSet;

use evocov_build::Subject;
use evocov_executor::Programs;
use evocov_harness::Verifier;
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::Code;
use evocov_model::ids::UnitId;
use evocov_model::results::{Verdict, WORST_CASE};
use evocov_report::Progress;
use evocov_search::unit::UnitUnderTest;
use evocov_suite::Store;
use evocov_testgen::prune::{self, Contribution};

use crate::console::{CommandStatus, print, report};
use crate::instrument::{Instrumenter, UnitPhase};
use crate::options::{Common, SearchOptions, Selection};
use crate::search_settings;
use crate::sources::{Job, ReadOptions, Sources, UnitSuites};

pub struct PruneOptions {
    pub selection: Selection,
    /// Say what would go, and change nothing.
    pub dry_run: bool,
}

pub fn run(common: &Common, options: &PruneOptions) -> Result<CommandStatus> {
    let progress = common.progress();
    let read = ReadOptions { recalls_criteria: true, ..ReadOptions::of(&options.selection.files) };
    let sources = Sources::load(common, read, &progress)?;
    let store = if options.dry_run || !sources.suite.exists() {
        Store::open(&sources.suite)?
    } else {
        Store::lock(&sources.suite)?
    };
    let (suites, mut problems) = sources.suites()?;
    // What the tests of a unit that cannot be read would cover is unknown.
    if !problems.is_empty() {
        return Ok(report(&problems));
    }
    let subject = sources.subject();
    let contributions = weigh(&sources, &subject, &suites, &options.selection, &progress)?;
    progress.finish();

    let redundant = prune::redundant(&contributions);
    let verb = if options.dry_run { "Would drop" } else { "Dropped" };
    for (unit, suite) in &suites {
        let own = redundant.iter().filter(|test| test.unit == *unit);
        let names = BTreeSet::from_iter(own.map(|test| &test.name));
        for test in suite.tests.iter().filter(|test| names.contains(&test.name)) {
            let kind = if test.scenario.is_public { "public" } else { "internal" };
            print(&format!("{}: test_{} ({kind}) adds nothing\n", suite.unit, test.name));
        }
        if !options.dry_run && !names.is_empty() {
            problems.extend(drop_tests(&sources, &subject, &store, *unit, &names).err());
        }
    }
    let total = suites.iter().map(|(_, suite)| suite.tests.len()).sum::<usize>();
    print(&format!("{verb} {} of {total} tests.\n", redundant.len()));
    Ok(report(&problems))
}

/// What each passing test covers and kills.
fn weigh(
    sources: &Sources,
    subject: &Subject,
    suites: &UnitSuites,
    selection: &Selection,
    progress: &Progress,
) -> Result<Vec<Contribution>> {
    let settings = search_settings::settings(sources, &SearchOptions::default())?;
    let (verifier, matches) =
        (Verifier::new(subject, sources.harness_settings())?, selection.matcher());
    let jobs = suites.iter().filter(|(_, suite)| !suite.tests.is_empty()).map(|(unit, _)| Job {
        unit: *unit,
        functions: Vec::from_iter(0..subject.codes[*unit].functions.len()),
    });
    let jobs = Vec::from_iter(jobs);
    let units = jobs.iter().map(|job| job.unit);
    let mut instrumenter = Instrumenter::new(sources, subject, units, settings.mutants);
    let phase = UnitPhase {
        task_kind: "weigh",
        progress_name: "Replaying",
        progress_total: jobs.len(),
        progress,
    };
    let weigh_unit = |programs: &Programs, job: &Job| {
        let (_, suite) = suites.iter().find(|(unit, _)| *unit == job.unit).expect("it has a job");
        let results = verifier.replay(job.unit, &Vec::from_iter(&suite.tests))?;
        let passing =
            suite.tests.iter().zip(results).filter(|(_, run)| run.verdict == Verdict::Passed);
        let target = programs.target(job.unit)?;
        let unit = UnitUnderTest::new(&subject.units[job.unit].name, &target, &settings);
        // Without probes, a function's branches would seem to need no test.
        let is_blind = !programs.omitted(job.unit)?.probes.is_empty();
        let is_kept = |test: &Test| {
            let is_selected = matches(test.called()) || matches(&test.function);
            is_blind || !is_selected || has_own_purpose(target.scope.code, test)
        };
        let passing = Vec::from_iter(passing.map(|(test, _)| test));
        let contributions = prune::contributions(&unit, &passing, is_kept);
        progress.advance(&suite.unit);
        contributions
    };
    let weighed = instrumenter.run_jobs(phase, &jobs, || Ok(()), weigh_unit)?;
    Ok(weighed.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Whether it is there for something other than goals and mutants.
fn has_own_purpose(code: &Code, test: &Test) -> bool {
    test.is_users(code)
        || !test.differences.is_empty()
        || [WORST_CASE, "grammar: "].iter().any(|start| test.covers.starts_with(start))
}

/// The file is read anew, so that a test stays on which the user has put a note meanwhile.
fn drop_tests(
    sources: &Sources,
    subject: &Subject,
    store: &Store,
    unit: UnitId,
    names: &BTreeSet<&String>,
) -> Result<()> {
    let stored = store.load(&subject.units[unit].name)?;
    let Some((stored, mut suite)) = stored.zip(sources.suite_of(subject, store, unit)?) else {
        return Ok(());
    };
    suite.tests.retain(|test| !names.contains(&test.name) || test.is_users(subject.codes[unit]));
    evocov_suite::settle(&subject.scope(unit), &mut suite);
    store.save(&stored, &suite)
}
