//! Finds out what the stored tests cover and why the rest is open, with no search and no change to the suite.

use std::collections::BTreeSet;

use evocov_build::Subject;
use evocov_executor::Programs;
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::ids::UnitId;
use evocov_model::results::{CaseResult, UnitResult, Verdict};
use evocov_model::survey::{Source, Survey, UnitEvidence};
use evocov_report::Progress;
use evocov_search::engine::{Aims, SearchState};
use evocov_search::unit::UnitUnderTest;
use evocov_suite::Store;
use evocov_testgen::{Kills, StoredTest, SurveyRequest};

use crate::findings;
use crate::generator::Generator;
use crate::graph::{self, TaskLabel};
use crate::instrument::UnitPhase;
use crate::options::SearchOptions;
use crate::search_settings;
use crate::sources::{Job, Sources};
use crate::unit_job::{UNPROBED, kills_entry, load, stubs};
use crate::upkeep;
use crate::verdicts::CachedVerdicts;

struct Surveyor<'a, 'g> {
    subject: &'a Subject<'a>,
    store: &'a Store,
    generator: &'a Generator<'g>,
    programs: &'a Programs<'a>,
    verdicts: &'a CachedVerdicts<'a>,
}

/// Gives a survey that lacks only the audit. The problems of single units are in its `generation`.
pub fn survey(
    sources: &Sources,
    subject: &Subject,
    jobs: &[Job],
    has_mutants: bool,
    progress: &Progress,
) -> Result<Survey> {
    let mut settings = search_settings::settings(sources, &SearchOptions::default())?;
    settings.mutants &= has_mutants;
    let (store, generator) =
        (&Store::open(&sources.suite)?, &Generator::new(sources, subject, settings)?);
    let verdicts = &CachedVerdicts::new(sources, subject, store)?;
    let callers = if generator.settings.mutants {
        unselected_callers(subject, store, jobs)
    } else {
        Vec::new()
    };
    let judges = [jobs, &callers].concat();
    let mut instrumenter = generator.instrumenter(&judges);
    let phase = UnitPhase {
        task_kind: "survey",
        progress_name: "Replaying",
        progress_total: jobs.len(),
        progress,
    };
    let survey_unit = |programs: &Programs, job: &Job| {
        let surveyor = Surveyor { subject, store, generator, programs, verdicts };
        let outcome = surveyor.unit(job.unit, &job.functions);
        progress.advance(&subject.units[job.unit].name);
        outcome
    };
    let outcomes = instrumenter.run_jobs(phase, jobs, || Ok(()), survey_unit)?;

    let mut survey = Survey {
        root: subject.root.to_owned(),
        generation: sources.blank_generation(),
        ..Survey::default()
    };
    survey.generation.problems.clone_from(&sources.problems);
    for (job, outcome) in jobs.iter().zip(outcomes) {
        match outcome {
            Ok((result, evidence)) => {
                for file in result.functions.iter().map(|function| &function.location.file) {
                    let source = || read_source(subject, job.unit, file);
                    survey.sources.entry(file.clone()).or_insert_with(source);
                }
                survey.generation.units.push(result);
                survey.evidence.push(evidence);
            }
            Err(problem) => survey.generation.problems.push(problem),
        }
    }
    // Those callers lend their tests, and are no part of the survey themselves.
    let (generation, selected) = (&mut survey.generation, survey.evidence.len());
    let label = |job: &Job| TaskLabel::new("replay", &subject.units[job.unit].name);
    let replay = |job: &Job| {
        let Some(mut suite) = sources.suite_of(subject, store, job.unit)? else {
            return Ok(UnitResult::default());
        };
        sources.leave_out_unused(&mut suite);
        let (retired, failures) = retired_and_failing(generator, verdicts, job.unit, &suite.tests)?;
        Ok(UnitResult {
            name: suite.unit,
            tests: suite.tests.len() - retired.len(),
            failures,
            retired,
            ..UnitResult::default()
        })
    };
    // A caller whose tests cannot run kills nothing, and its problem is not the selection's.
    generation.units.extend(graph::map(&callers, label, replay).into_iter().flatten());
    generator.count_callers_kills(&mut instrumenter, &judges, store, generation, progress)?;
    generation.units.truncate(selected);
    Ok(survey)
}

/// The other units that have stored tests and are linked with a selected one, so may kill its mutants.
fn unselected_callers(subject: &Subject, store: &Store, jobs: &[Job]) -> Vec<Job> {
    let selected = BTreeSet::from_iter(jobs.iter().map(|job| job.unit));
    let mut callers = Vec::new();
    for unit in UnitId::all(subject.units.len()).filter(|unit| !selected.contains(unit)) {
        let calls_selected = subject.linkage.linked(unit).any(|callee| selected.contains(&callee));
        if calls_selected && store.path(&subject.units[unit].name).exists() {
            callers.push(Job { unit, functions: Vec::new() });
        }
    }
    callers
}

/// The stored tests that do not pass with the project's own compiler.
fn retired_and_failing(
    generator: &Generator,
    verdicts: &CachedVerdicts,
    unit: UnitId,
    tests: &[Test],
) -> Result<(Vec<CaseResult>, Vec<CaseResult>)> {
    let results = match verdicts.failures(unit) {
        Some(known) => known,
        None => {
            let mut results = generator.verifier()?.replay(unit, &Vec::from_iter(tests))?;
            results.retain(|result| !matches!(result.verdict, Verdict::Passed | Verdict::Skipped));
            verdicts.keep_failures(unit, &results);
            results
        }
    };
    Ok(results.into_iter().partition(|result| result.verdict == Verdict::Retired))
}

fn read_source(subject: &Subject, unit: UnitId, file: &str) -> Source {
    let path = subject.parsed[unit].path_of(file).map_or(subject.root.join(file), Into::into);
    let bytes = std::fs::read(&path).unwrap_or_default();
    Source { text: String::from_utf8_lossy(&bytes).into(), path }
}

impl Surveyor<'_, '_> {
    fn unit(&self, unit: UnitId, functions: &[usize]) -> Result<(UnitResult, UnitEvidence)> {
        let (subject, name) = (self.subject, &self.subject.units[unit].name);
        let (mut suite, target) = (load(subject, self.store, unit)?, self.programs.target(unit)?);
        upkeep::fit(subject, unit, &target.scope, &mut suite);
        let settings = &self.generator.settings;
        suite.tests.retain(|test| settings.uses(test));
        let (retired, failures) =
            retired_and_failing(self.generator, self.verdicts, unit, &suite.tests)?;
        suite.tests.retain(|test| !retired.iter().any(|case| case.is_of(test)));
        let failing = failures.iter().filter_map(|failure| failure.name.strip_prefix("test_"));
        let failing = BTreeSet::from_iter(failing);
        let tests = suite.tests.iter();
        let tests = Vec::from_iter(
            tests.map(|test| StoredTest { test, passes: !failing.contains(&*test.name) }),
        );

        let omitted = self.programs.omitted(unit)?;
        let aims = Aims::of(target.unit, functions).with_mutants_except(&omitted.mutants);
        let state = SearchState::new(UnitUnderTest::new(name, &target, settings), aims);
        // The cache knows the kills of a whole suite only.
        let is_whole = failures.is_empty() && retired.is_empty();
        let kills_entry = || is_whole.then(|| kills_entry(subject, self.store, unit, settings));
        let mut kills: Kills =
            kills_entry().and_then(|mut entry| entry.value()).unwrap_or_default();
        let request = SurveyRequest {
            stored: &suite,
            tests: &tests,
            earlier_kills: &kills,
            programs: self.programs,
        };
        let mut surveyed = evocov_testgen::survey(state, &request)?;
        if let Some(entry) = kills_entry() {
            kills.extend(surveyed.kills);
            entry.store(&kills);
        }

        for (result, function) in surveyed.results.iter_mut().zip(functions) {
            let fails_in_it = |StoredTest { test, passes }: &StoredTest| {
                !passes && (test.function == result.name || test.called() == result.name)
            };
            if omitted.probes.contains(function) {
                result.note = Some(UNPROBED.to_owned());
            } else if tests.iter().any(fails_in_it) {
                result.note = Some("stored tests of it fail, and so do not count".to_owned());
            }
        }
        // A finding in one of the unit's own functions is shown only if that is selected.
        surveyed.findings.retain(|finding| {
            target.scope.code.function(&finding.function).is_none_or(|function| {
                function.in_header
                    || surveyed.results.iter().any(|result| result.name == function.name())
            })
        });
        findings::present(subject, self.generator.emit_settings(), unit, &mut surveyed.findings);
        let result = UnitResult {
            name: name.clone(),
            functions: surveyed.results,
            tests: tests.len(),
            public_tests: suite.tests.iter().filter(|test| test.scenario.is_public).count(),
            failures,
            retired,
            findings: surveyed.findings,
            stubs: stubs(subject, unit),
            ..UnitResult::default()
        };
        let evidence = UnitEvidence {
            functions: surveyed.functions,
            outlines: subject.parsed[unit].outlines(functions),
            tests: surveyed.tests,
            checks: self.verdicts.checks(unit),
        };
        Ok((result, evidence))
    }
}
