//! `evocov accept`.

mod differences;
mod fate;

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;

use evocov_build::Subject;
use evocov_executor::Programs;
use evocov_harness::Verifier;
use evocov_model::Result;
use evocov_model::case::{Test, UnitSuite};
use evocov_model::ids::UnitId;
use evocov_model::results::Verdict;
use evocov_report::Progress;
use evocov_suite::{FieldChanges, Store, carry_over, test_text};

use crate::console::{CommandStatus, print, report};
use crate::graph::{self, TaskLabel};
use crate::instrument::{Instrumenter, UnitPhase};
use crate::options::{Common, SearchOptions, Selection};
use crate::sources::{Job, ReadOptions, Sources, UnitSuites};
use crate::taint::Taint;
use crate::{recorder, search_settings, toolchains, upkeep};
use fate::Fate;

#[derive(Default)]
pub struct AcceptOptions {
    pub selection: Selection,
    /// Record what this toolchain of the settings gives, for it alone.
    pub toolchain: Option<String>,
    /// Take every change without asking.
    pub yes: bool,
    /// Also remove generated tests whose inputs now go wrong.
    pub remove_crashing: bool,
    /// The suite that people edit, if the one that is worked on is a build's copy of it.
    pub committed: Option<PathBuf>,
}

/// What would become of one test that fails.
struct TestChange {
    unit: UnitId,
    old: Test,
    fate: Fate,
}

pub fn run(common: &Common, options: &AcceptOptions) -> Result<CommandStatus> {
    let progress = common.progress();
    let sources = Sources::load(common, ReadOptions::of(&options.selection.files), &progress)?;
    let (mut suites, mut problems) = sources.suites()?;
    if suites.is_empty() {
        return Ok(report(&problems));
    }
    // Read again under the lock, or a run that ended meanwhile would be undone.
    let store = Store::lock(&sources.suite)?;
    let stored = suites.iter().filter_map(|(_, suite)| store.load(&suite.unit).transpose());
    let stored = stored.collect::<Result<Vec<_>>>()?;
    (suites, problems) = sources.suites()?;
    let (subject, matches) = (sources.subject(), options.selection.matcher());
    let picks = |test: &Test| matches(test.called()) || matches(&test.function);
    let mut revived = BTreeMap::new();
    if options.toolchain.is_none() {
        revived = revive(&sources, &subject, &mut suites)?;
    }
    let changes = match &options.toolchain {
        Some(name) => changes_under(name, &sources, &subject, &suites, &picks, &progress)?,
        None => changes(&sources, &subject, &suites, &picks, &progress)?,
    };
    progress.finish();

    let (mut asker, total, mut taken) =
        (Asker { standing_answer: options.yes.then_some(true) }, changes.len(), 0);
    let (taint, mut changed) = (Taint::new(&sources.broken, &subject), BTreeSet::new());
    for TestChange { unit, old, fate } in changes {
        let (_, suite) =
            suites.iter_mut().find(|(own, _)| *own == unit).expect("a change is to a suite");
        let heading = format!("{}: test_{}", suite.unit, old.name);
        if let Some(reason) = taint.functions(subject.codes[unit]).get(old.called()) {
            print(&format!("{heading} cannot be recorded: {reason}\n\n"));
            continue;
        }
        let file = || file_to_edit(options, &store, &suite.unit, &old);
        let new = match show_change(options, &heading, &old, fate, file)? {
            AcceptOffer::Nothing => continue,
            AcceptOffer::Removal => None,
            AcceptOffer::Replacement(new) => Some(*new),
        };
        if asker.agrees() {
            let at = suite
                .tests
                .iter()
                .position(|test| test.name == old.name)
                .expect("names are unique");
            suite.tests.splice(at..=at, new);
            taken += 1;
            changed.insert(unit);
        }
    }
    for (unit, suite) in &mut suites {
        let loaded = stored.iter().find(|stored| stored.unit == suite.unit);
        if let Some(loaded) = loaded
            && (changed.contains(unit) || revived.contains_key(unit))
        {
            tidy(&subject, *unit, suite);
            problems.extend(store.save(loaded, suite).err());
        }
    }
    for (unit, count) in revived {
        let name = &subject.units[unit].name;
        print(&format!("{name}: retired tests that still pass, and so stay: {count}\n"));
    }
    print(&match total {
        0 => "Nothing to accept: the selected tests pass.\n".to_owned(),
        _ => format!("Accepted {taken} of {total}.\n"),
    });
    Ok(report(&problems).max(CommandStatus::failed_if(taken < total)))
}

/// What the user is asked to agree to.
enum AcceptOffer {
    Nothing,
    Removal,
    Replacement(Box<Test>),
}

/// Prints what would become of a test, or why it must stay as it is.
fn show_change(
    options: &AcceptOptions,
    heading: &str,
    old: &Test,
    fate: Fate,
    file_to_edit: impl Fn() -> Result<PathBuf>,
) -> Result<AcceptOffer> {
    let removal = if options.yes { "is removed" } else { "would be removed" };
    Ok(match fate {
        Fate::Crashing(reason) if !options.remove_crashing => {
            let file = file_to_edit()?;
            print(&format!(
                "{heading} stays, since its input now goes wrong ({reason})\n    {}\n  \
                     help: fix the code; or, if no caller may give this input any more, run \
                     `evocov accept --remove-crashing` or delete it in {}\n\n",
                old.scenario,
                file.display()
            ));
            AcceptOffer::Nothing
        }
        Fate::Crashing(reason) => {
            print(&format!(
                "{heading} {removal}: its input now goes wrong ({reason})\n    {}\n",
                old.scenario
            ));
            AcceptOffer::Removal
        }
        Fate::Stuck { reason, remedy } => {
            print(&format!(
                "{heading} cannot be recorded: {reason}\n  help: {remedy} in {}\n\n",
                file_to_edit()?.display()
            ));
            AcceptOffer::Nothing
        }
        Fate::Removed(reason) => {
            print(&format!("{heading} {removal}: {reason}\n    {}\n", old.scenario));
            AcceptOffer::Removal
        }
        Fate::Recorded(new) => {
            print(&format!(
                "{heading}\n{}",
                evocov_report::diff(&test_text(old), &test_text(&new))
            ));
            AcceptOffer::Replacement(new)
        }
    })
}

/// The committed file, unless only a build has added the test.
fn file_to_edit(
    options: &AcceptOptions,
    store: &Store,
    unit: &str,
    test: &Test,
) -> Result<PathBuf> {
    if let Some(folder) = &options.committed {
        let committed = Store::open(folder)?;
        let tests = committed.load(unit)?.map_or(Vec::new(), |suite| suite.tests);
        if tests.iter().any(|stored| stored.name == test.name) {
            return Ok(committed.path(unit));
        }
    }
    Ok(store.path(unit))
}

/// By unit, how many retired tests have been taken back into service.
fn revive(
    sources: &Sources,
    subject: &Subject,
    suites: &mut UnitSuites,
) -> Result<BTreeMap<UnitId, usize>> {
    let has_retired = |suite: &UnitSuite| suite.tests.iter().any(|test| test.retired.is_some());
    let mut counts = BTreeMap::new();
    if suites.iter().any(|(_, suite)| has_retired(suite)) {
        let verifier = Verifier::new(subject, sources.harness_settings())?;
        for (unit, suite) in suites.iter_mut().filter(|(_, suite)| has_retired(suite)) {
            let label = TaskLabel::new("retry retired", &suite.unit);
            let retry = || upkeep::revive(&verifier, *unit, &subject.scope(*unit), suite);
            counts.insert(*unit, graph::run_one(label, retry)?);
        }
    }
    counts.retain(|_, count| *count > 0);
    Ok(counts)
}

fn changes(
    sources: &Sources,
    subject: &Subject,
    suites: &UnitSuites,
    picks: &(impl Fn(&Test) -> bool + Sync),
    progress: &Progress,
) -> Result<Vec<TestChange>> {
    let verifier = Verifier::new(subject, sources.harness_settings())?;
    progress.stage("Replaying", suites.len());
    // Only a replay can tell which units must be instrumented, so it is a graph of its own.
    let replays = graph::map(suites, suite_label("replay"), |(unit, suite)| {
        let tests = Vec::from_iter(suite.tests.iter().filter(|test| picks(test)));
        let mut results = verifier.replay(*unit, &tests)?;
        verifier.fail_memory_errors(*unit, &tests, &mut results)?;
        progress.advance(&suite.unit);
        let results = tests.into_iter().zip(results);
        Ok(Vec::from_iter(results.filter(|(_, result)| result.verdict != Verdict::Passed)))
    });
    let (mut jobs, mut failing, mut removals) = (Vec::new(), BTreeMap::new(), Vec::new());
    for ((unit, suite), results) in suites.iter().zip(replays) {
        let mut tests = Vec::new();
        for (test, result) in results? {
            if result.verdict == Verdict::Retired {
                let fate = Fate::Removed(format!("it is retired ({})", result.message));
                removals.push(TestChange { unit: *unit, old: test.clone(), fate });
            } else {
                tests.push(test);
            }
        }
        if !tests.is_empty() {
            let functions = Vec::from_iter(0..subject.codes[*unit].functions.len());
            jobs.push(Job { unit: *unit, functions });
            failing.insert(*unit, (suite, tests));
        }
    }
    if jobs.is_empty() {
        return Ok(removals);
    }
    // No mutant is switched on here, but the objects that `generate` has left in the cache have them.
    let has_mutants = search_settings::has_mutants(&sources.config, &SearchOptions::default());
    let mut instrumenter =
        Instrumenter::new(sources, subject, failing.keys().copied(), has_mutants);
    let phase = UnitPhase {
        task_kind: "record",
        progress_name: "Recording",
        progress_total: jobs.len(),
        progress,
    };
    let record_unit = |programs: &Programs, Job { unit, .. }: &Job| {
        let ((suite, tests), target) = (&failing[unit], programs.target(*unit)?);
        let fields = FieldChanges::new(&target.scope, suite);
        let carried =
            Vec::from_iter(tests.iter().map(|test| carry_over(&target.scope, &fields, test)));
        let fitting = Vec::from_iter(carried.iter().flatten());
        let mut recorded = recorder::record(&target, &verifier, *unit, &fitting)?.into_iter();
        let change = |(old, carried): (&Test, &Option<Test>)| {
            let fate = match carried.as_ref().and_then(|carried| Some((carried, recorded.next()?)))
            {
                Some((carried, recorded)) => {
                    fate::of_carried(&target.scope, old, carried, recorded)
                }
                None => fate::of_uncallable(subject, *unit, old),
            };
            TestChange { unit: *unit, old: old.clone(), fate }
        };
        progress.advance(&suite.unit);
        Ok(Vec::from_iter(tests.iter().copied().zip(&carried).map(change)))
    };
    let changes = instrumenter.run_jobs(phase, &jobs, || Ok(()), record_unit)?;
    removals.extend(changes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten());
    Ok(removals)
}

fn changes_under(
    toolchain: &str,
    sources: &Sources,
    subject: &Subject,
    suites: &UnitSuites,
    picks: &(impl Fn(&Test) -> bool + Sync),
    progress: &Progress,
) -> Result<Vec<TestChange>> {
    let builder =
        toolchains::builder(sources, subject, suites, &sources.config.toolchain(toolchain)?)?;
    let reference = toolchains::reference(sources, subject, suites)?;
    progress.stage(&format!("Recording with {toolchain}"), suites.len());
    let changes = graph::map(suites, suite_label("record"), |(unit, suite)| {
        let tests = Vec::from_iter(suite.tests.iter().filter(|test| picks(test)));
        let fates = differences::fates(&builder, &reference, *unit, &tests);
        progress.advance(&suite.unit);
        let change = |(old, fate): (&Test, _)| TestChange { unit: *unit, old: old.clone(), fate };
        Ok(Vec::from_iter(fates?.into_iter().map(change)))
    });
    Ok(changes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn suite_label(kind: &'static str) -> impl Fn(&(UnitId, UnitSuite)) -> TaskLabel {
    move |(_, suite)| TaskLabel::new(kind, &suite.unit).sized(suite.tests.len())
}

/// Drops what the suite says of fields and functions that are gone.
fn tidy(subject: &Subject, unit: UnitId, suite: &mut UnitSuite) {
    let scope = subject.scope(unit);
    evocov_suite::settle(&scope, suite);
    let exists = |function: &str| scope.code.function(function).is_some();
    suite.searches.retain(|search| exists(&search.function));
    suite.findings.retain(|finding| {
        finding.reproducer.calls.last().is_some_and(|call| scope.callable(&call.function).is_some())
    });
}

struct Asker {
    /// The answer that holds for all the changes that are left, once there is one.
    standing_answer: Option<bool>,
}

impl Asker {
    fn agrees(&mut self) -> bool {
        loop {
            if let Some(answer) = self.standing_answer {
                print("\n");
                return answer;
            }
            print("Accept? [y]es, [n]o, [a]ll, [q]uit: ");
            let (mut line, _) = (String::new(), std::io::stdout().flush());
            if std::io::stdin().read_line(&mut line).unwrap_or(0) == 0 {
                print("there is no answer; --yes takes every change");
                self.standing_answer = Some(false);
            }
            match line.trim().to_lowercase().as_str() {
                "y" | "yes" => return true,
                "n" | "no" => return false,
                "a" | "all" => self.standing_answer = Some(true),
                "q" | "quit" => self.standing_answer = Some(false),
                _ => {}
            }
        }
    }
}
