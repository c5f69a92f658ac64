//! `evocov accept`.

use std::collections::BTreeSet;
use std::io::Write;

use clap::Args;
use evocov_executor::Programs;
use evocov_harness::Verifier;
use evocov_link::Subject;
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
}

/// What would become of one test that fails.
struct Change {
    unit: usize,
    old: Test,
    fate: Fate,
}

pub enum Fate {
    Recorded(Box<Test>),
    /// With the reason.
    Removed(String),
    /// It cannot be recorded, and must stay. The remedy is followed by the name of its file.
    Stuck {
        reason: String,
        remedy: String,
    },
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
            Fate::Stuck { reason, remedy } => {
                print(&format!(
                    "{heading} cannot be recorded: {reason}\n  help: {remedy} in {}\n\n",
                    store.path(&suite.unit).display()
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
    for (unit, suite) in suites.iter_mut().filter(|_| taken > 0) {
        tidy(&subject, *unit, suite);
        problems.extend(store.save(suite).err());
    }
    print(&match total {
        0 => "Nothing to accept: the selected tests pass.\n".to_owned(),
        _ => format!("Accepted {taken} of {total}.\n"),
    });
    Ok(report(&problems).max(if taken < total { Status::TestFailed } else { Status::Fine }))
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
            let is_users = old.is_unrecorded
                || old.covers.is_empty()
                || !(old.note.is_empty() && old.tags.is_empty() && old.comments.is_empty());
            let fate = match carried.as_ref().and_then(|_| recorded.next()) {
                None => match new_home(subject, *unit, old.called()).filter(|_| is_users) {
                    Some(home) => Fate::Stuck {
                        reason: format!("`{}` is now in {home}", old.called()),
                        remedy: format!("move it to the tests of {home}, or delete it; it is"),
                    },
                    None => {
                        Fate::Removed(format!("there is no function `{}` to call", old.called()))
                    }
                },
                Some(Ok(new)) => Fate::Recorded(Box::new(new)),
                Some(Err(reason)) if is_users => {
                    Fate::Stuck { reason, remedy: "edit or delete it".to_owned() }
                }
                Some(Err(reason)) => Fate::Removed(format!("its input now goes wrong ({reason})")),
            };
            Change { unit: *unit, old: old.clone(), fate }
        };
        Ok(Vec::from_iter(tests.iter().zip(&carried).map(change)))
    });
    Ok(changes.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Another unit that has a function which `unit` has lost.
fn new_home<'a>(subject: &'a Subject, unit: usize, function: &str) -> Option<&'a str> {
    let has = |unit: &usize| subject.codes[*unit].function(function).is_some();
    let home = (0..subject.units.len()).find(has).filter(|_| !has(&unit))?;
    Some(&subject.units[home].name)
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
