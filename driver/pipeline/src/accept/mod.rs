//! `evocov accept`.

pub mod fate;

use std::collections::BTreeSet;
use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use evocov_build::Subject;
use evocov_executor::Programs;
use evocov_harness::Verifier;
use evocov_model::Result;
use evocov_model::case::{Test, UnitSuite};
use evocov_model::results::Verdict;
use evocov_report::Progress;
use evocov_suite::{FieldChanges, Store, carry_over, test_text};

use crate::arguments::{Common, Selection};
use crate::doubt::Doubt;
use crate::sources::{Sources, Suites};
use crate::threads::each_bounded;
use crate::{Status, check, differences, print, recorder, report};
use fate::Fate;

#[derive(Args, Default)]
pub struct Accept {
    #[command(flatten)]
    pub selection: Selection,
    /// Record what this toolchain of evocov.toml gives, for it alone
    #[arg(long, value_name = "NAME")]
    pub toolchain: Option<String>,
    /// Take every change without asking
    #[arg(long, short)]
    pub yes: bool,
    /// Also remove generated tests whose inputs now crash, hang or have undefined behaviour
    #[arg(long)]
    pub remove_crashing: bool,
    /// The suite that people edit, if the one that is worked on is a build's copy of it.
    #[arg(skip)]
    pub committed: Option<PathBuf>,
}

/// What would become of one test that fails.
struct Change {
    unit: usize,
    old: Test,
    fate: Fate,
}

pub fn run(common: &Common, options: &Accept) -> Result<Status> {
    let progress = Progress::new();
    let sources = Sources::load(common, &options.selection.files, &progress)?;
    let (mut suites, mut problems) = sources.suites()?;
    if suites.is_empty() {
        return Ok(report(&problems));
    }
    // Read again under the lock, or a run that ended meanwhile would be undone.
    let store = Store::lock(&sources.suite)?;
    (suites, problems) = sources.suites()?;
    let loaded = suites.clone();
    let (subject, matches) = (sources.subject(), options.selection.matcher());
    let picks = |test: &Test| matches(test.called()) || matches(&test.function);
    let changes = match &options.toolchain {
        Some(name) => changes_under(name, &sources, &subject, &suites, &picks, &progress)?,
        None => changes(&sources, &subject, &suites, &picks, &progress)?,
    };
    progress.finish();

    let (mut asker, total, mut taken) = (Asker(options.yes.then_some(true)), changes.len(), 0);
    let doubt = Doubt::new(&sources.broken, &subject);
    for Change { unit, old, fate } in changes {
        let (_, suite) = suites.iter_mut().find(|it| it.0 == unit).expect("a change is to a suite");
        let heading = format!("{}: test_{}", suite.unit, old.name);
        if let Some(reason) = doubt.functions(subject.codes[unit]).get(old.called()) {
            print(&format!("{heading} cannot be recorded: {reason}\n\n"));
            continue;
        }
        let new = match fate {
            Fate::Crashing(reason) if !options.remove_crashing => {
                let file = file_to_edit(options, &store, &suite.unit, &old)?;
                print(&format!(
                    "{heading} stays, since its input now goes wrong ({reason})\n    {}\n  \
                     help: fix the code; or, if no caller may give this input any more, run \
                     `evocov accept --remove-crashing` or delete it in {}\n\n",
                    old.scenario,
                    file.display()
                ));
                continue;
            }
            Fate::Crashing(reason) => {
                print(&format!(
                    "{heading} would be removed: its input now goes wrong ({reason})\n    {}\n",
                    old.scenario
                ));
                None
            }
            Fate::Stuck { reason, remedy } => {
                print(&format!(
                    "{heading} cannot be recorded: {reason}\n  help: {remedy} in {}\n\n",
                    file_to_edit(options, &store, &suite.unit, &old)?.display()
                ));
                continue;
            }
            Fate::Removed(reason) => {
                print(&format!("{heading} would be removed: {reason}\n    {}\n", old.scenario));
                None
            }
            Fate::Recorded(new) => {
                print(&format!(
                    "{heading}\n{}",
                    evocov_report::diff(&test_text(&old), &test_text(&new))
                ));
                Some(*new)
            }
        };
        if asker.agrees() {
            let at =
                suite.tests.iter().position(|it| it.name == old.name).expect("names are unique");
            suite.tests.splice(at..=at, new);
            taken += 1;
        }
    }
    for ((unit, suite), (_, loaded)) in suites.iter_mut().zip(&loaded).filter(|_| taken > 0) {
        tidy(&subject, *unit, suite);
        problems.extend(store.save(loaded, suite).err());
    }
    print(&match total {
        0 => "Nothing to accept: the selected tests pass.\n".to_owned(),
        _ => format!("Accepted {taken} of {total}.\n"),
    });
    Ok(report(&problems).max(if taken < total { Status::TestFailed } else { Status::Fine }))
}

/// The committed file, unless only a build has added the test.
fn file_to_edit(options: &Accept, store: &Store, unit: &str, test: &Test) -> Result<PathBuf> {
    if let Some(folder) = &options.committed {
        let committed = Store::open(folder)?;
        let tests = committed.load(unit)?.map_or(Vec::new(), |suite| suite.tests);
        if tests.iter().any(|stored| stored.name == test.name) {
            return Ok(committed.path(unit));
        }
    }
    Ok(store.path(unit))
}

fn changes(
    sources: &Sources,
    subject: &Subject,
    suites: &Suites,
    picks: &(impl Fn(&Test) -> bool + Sync),
    progress: &Progress,
) -> Result<Vec<Change>> {
    let verifier = Verifier::new(subject, sources.harness_settings())?;
    progress.stage("Replaying", suites.len());
    let failing = each_bounded(suites, |(unit, suite)| {
        let tests = Vec::from_iter(suite.tests.iter().filter(|test| picks(test)));
        let results = verifier.replay(*unit, &tests);
        progress.advance(&suite.unit);
        let failing = tests.into_iter().zip(results?).filter(|it| it.1.verdict != Verdict::Passed);
        Ok(Vec::from_iter(failing.map(|(test, _)| test.clone())))
    });
    let failing = failing.into_iter().collect::<Result<Vec<_>>>()?;
    let jobs = Vec::from_iter(suites.iter().zip(failing).filter(|(_, tests)| !tests.is_empty()));
    if jobs.is_empty() {
        return Ok(Vec::new());
    }
    let needed: BTreeSet<_> =
        jobs.iter().flat_map(|((unit, _), _)| subject.linkage.linked(*unit)).collect();
    progress.stage("Recording", needed.len());
    let done = |unit: usize| progress.advance(&subject.units[unit].name);
    // No mutant is switched on here, but the objects that `generate` has left in the cache have them.
    let (clang, has_mutants) =
        (&sources.clang.program, crate::search_settings::has_mutants(&sources.config, None));
    let programs = rayon::scope(|_| Programs::compile(subject, clang, &needed, has_mutants, done))?;
    let changes = each_bounded(&jobs, |((unit, suite), tests)| {
        let target = programs.target(*unit)?;
        let fields = FieldChanges::new(&target.scope, suite);
        let carried = Vec::from_iter(tests.iter().map(|it| carry_over(&target.scope, &fields, it)));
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
            Change { unit: *unit, old: old.clone(), fate }
        };
        Ok(Vec::from_iter(tests.iter().zip(&carried).map(change)))
    });
    Ok(changes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn changes_under(
    toolchain: &str,
    sources: &Sources,
    subject: &Subject,
    suites: &Suites,
    picks: &(impl Fn(&Test) -> bool + Sync),
    progress: &Progress,
) -> Result<Vec<Change>> {
    let builder = check::builder(sources, subject, suites, &sources.config.toolchain(toolchain)?)?;
    let reference = check::reference(sources, subject, suites)?;
    progress.stage(&format!("Recording with {toolchain}"), suites.len());
    let changes = each_bounded(suites, |(unit, suite)| {
        let tests = Vec::from_iter(suite.tests.iter().filter(|test| picks(test)));
        let fates = differences::fates(&builder, &reference, *unit, &tests);
        progress.advance(&suite.unit);
        let change = |(old, fate): (&Test, _)| Change { unit: *unit, old: old.clone(), fate };
        Ok(Vec::from_iter(fates?.into_iter().map(change)))
    });
    Ok(changes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn tidy(subject: &Subject, unit: usize, suite: &mut UnitSuite) {
    let scope = subject.scope(unit);
    FieldChanges::new(&scope, suite).update(suite);
    let exists = |function: &str| scope.code.function(function).is_some();
    suite.searches.retain(|search| exists(&search.function));
    suite.findings.retain(|it| it.reproducer.calls.last().is_some_and(|it| exists(&it.function)));
}

/// `Some` once the answer holds for all that is left.
struct Asker(Option<bool>);

impl Asker {
    fn agrees(&mut self) -> bool {
        loop {
            if let Some(answer) = self.0 {
                print("\n");
                return answer;
            }
            print("Accept? [y]es, [n]o, [a]ll, [q]uit: ");
            let (mut line, _) = (String::new(), std::io::stdout().flush());
            if std::io::stdin().read_line(&mut line).unwrap_or(0) == 0 {
                print("there is no answer; --yes takes every change");
                self.0 = Some(false);
            }
            match line.trim().to_lowercase().as_str() {
                "y" | "yes" => return true,
                "n" | "no" => return false,
                "a" | "all" => self.0 = Some(true),
                "q" | "quit" => self.0 = Some(false),
                _ => {}
            }
        }
    }
}
