//! Triage: which stored findings still happen, and which failures of this run are new findings.

use std::collections::BTreeSet;

use evocov_executor::{Input, Outcome, Programs, SourcePlace, Worker, lower, record, uses_unset};
use evocov_model::Result;
use evocov_model::case::{Finding, FindingKind, Test};
use evocov_search::contrived::is_contrived;
use evocov_search::engine::SearchState;
use evocov_search::faults::{self, Fault};
use evocov_search::tuning::executions::MOST_STEPS;
use evocov_search::unit::UnitUnderTest;
use rayon::prelude::*;

use crate::reproducer;
use crate::verify::{RefusedTest, Verify};

/// So many faults are shrunk by one worker.
const FAULTS_PER_WORKER: usize = 16;

pub(crate) struct Triage {
    /// The stored findings that still happen. They keep their order, whichever lines have moved.
    pub kept: Vec<Finding>,
    /// Those that a real caller could meet come first.
    pub new: Vec<Finding>,
}

pub(crate) fn triage(
    state: &SearchState,
    programs: &Programs,
    verifier: &dyn Verify,
    stored: &[Finding],
    refused: &[RefusedTest],
) -> Result<Triage> {
    let unit = &state.unit;
    let _span = tracing::info_span!("triage findings", unit = %unit.name).entered();
    let confirm =
        |findings| still_happening(unit, programs, without_cured(unit, verifier, findings)?);
    let mut all = confirm(stored.to_vec())?;
    all.extend(of_faults(state, programs, &all)?);
    for refused in refused {
        all.extend(of_refused_test(unit, refused, &all));
    }
    let was_stored = |finding: &Finding| {
        stored.iter().any(|old| {
            let place = (&finding.function, &finding.code);
            old.kind == finding.kind && (&old.function, &old.code) == place
                || old.is_renamed_to(finding)
        })
    };
    let (kept, new) = all.into_iter().partition(was_stored);
    // What the next run would drop is not stored now, so that a second run changes nothing.
    let mut new = confirm(new)?;
    new.sort_by_cached_key(|finding| (finding.contrived, finding.location.clone(), finding.kind));
    Ok(Triage { kept, new })
}

/// Whether only a test that is built as emitted shows this kind of finding.
fn shows_only_as_emitted(kind: FindingKind) -> bool {
    matches!(kind, FindingKind::Unportable | FindingKind::Uninitialised)
}

/// Drops the findings whose reproducers no longer fail in the same way in the worker, and gives
/// the others their places of today.
pub(crate) fn still_happening(
    unit: &UnitUnderTest,
    programs: &Programs,
    findings: Vec<Finding>,
) -> Result<Vec<Finding>> {
    if findings.is_empty() {
        return Ok(findings);
    }
    let known = BTreeSet::from_iter(
        findings.iter().map(|finding| identity(finding.kind, &finding.function, &finding.code)),
    );
    let mut replayed = Vec::new();
    unit.runner.with_worker(|worker| {
        for finding in findings {
            if let Ok(input) = lower(unit.target, &finding.reproducer) {
                let hang_limit = faults::hang_limit(finding.kind, finding.contrived);
                let outcome = faults::reproduce(worker, input.clone(), hang_limit)?;
                // One that names a function which it never reaches only repeats the finding of an earlier call.
                let running = running_function(unit, &input, &outcome);
                let is_repetition = outcome.later_calls > 0
                    && finding.code.is_empty()
                    && finding
                        .reproducer
                        .calls
                        .last()
                        .is_some_and(|last| last.function == finding.function)
                    && finding.function != running
                    && known.contains(&identity(finding.kind, running, ""));
                if !is_repetition {
                    replayed.push((outcome, finding));
                }
            }
        }
        Ok(())
    })?;
    let addresses = Vec::from_iter(replayed.iter().map(|(outcome, _)| outcome.place));
    let mut happening = Vec::new();
    for ((outcome, finding), place) in
        replayed.into_iter().zip(programs.locate(unit.target, &addresses)?)
    {
        let fails_alike = (!outcome.status.is_clean() || outcome.is_leak())
            && !outcome.is_turned_away()
            && faults::kind(outcome.status) == finding.kind;
        if fails_alike || shows_only_as_emitted(finding.kind) {
            let place = place.or_else(|| programs.locate_function(unit.id, &finding.function));
            let mut finding = Finding { location: None, ..finding };
            if let Some(SourcePlace { function, code, location, .. }) = place {
                if !code.is_empty() && finding.reads_as(&code) {
                    (finding.function, finding.code) = (function, code);
                }
                finding.location = Some(location);
            }
            happening.push(finding);
        }
    }
    Ok(happening)
}

/// Drops the findings that show only as emitted, if they no longer do.
fn without_cured(
    unit: &UnitUnderTest,
    verifier: &dyn Verify,
    findings: Vec<Finding>,
) -> Result<Vec<Finding>> {
    let (mut is_cured, mut places, mut tests) =
        (vec![false; findings.len()], Vec::new(), Vec::new());
    for (at, Finding { kind, reproducer, .. }) in findings.iter().enumerate() {
        let is_unset =
            |worker: &mut Worker| uses_unset(unit.target, worker, reproducer, MOST_STEPS);
        if !shows_only_as_emitted(*kind) || unit.runner.with_worker(is_unset)? {
            continue;
        }
        // One that no longer ends cleanly in the worker is another kind of finding by now.
        is_cured[at] = true;
        let recording = unit
            .runner
            .with_worker(|worker| record(unit.target, worker, reproducer, MOST_STEPS))?;
        if let Some(recording) = recording {
            let (name, scenario) = (format!("finding_{at}"), reproducer.clone());
            tests.push(Test { name, scenario, expected: recording.expected, ..Test::default() });
            places.push(at);
        }
    }
    for (at, refused) in places.into_iter().zip(verifier.verify(&Vec::from_iter(&tests))?) {
        is_cured[at] = refused.is_none();
    }
    let uncured = findings.into_iter().zip(is_cured).filter(|(_, is_cured)| !is_cured);
    Ok(uncured.map(|(finding, _)| finding).collect())
}

/// A finding for each place and kind of failure that the search has met, and that `known` lacks.
fn of_faults(state: &SearchState, programs: &Programs, known: &[Finding]) -> Result<Vec<Finding>> {
    let (unit, faults) = (&state.unit, ranked_faults(state));
    let addresses = Vec::from_iter(faults.iter().map(|fault| fault.outcome.place));
    let mut seen = BTreeSet::from_iter(
        known.iter().map(|finding| identity(finding.kind, &finding.function, &finding.code)),
    );
    let mut new = Vec::new();
    for (fault, place) in faults.into_iter().zip(programs.locate(unit.target, &addresses)?) {
        let place = place.unwrap_or_else(|| place_of_call(unit, programs, fault));
        let kind = faults::kind(fault.outcome.status);
        // A fault in another unit is that unit's concern if it needs an invented state, or if it is met
        // by an earlier call that makes no object for this one.
        let running = fault.run.input.running_callable(&fault.outcome) as usize;
        let is_needed = fault.outcome.later_calls == 0
            || !unit.known.public().objects.calls[running].ways.is_empty();
        let is_caused_here = !fault.rank.is_contrived && is_needed;
        if (place.unit == unit.id || is_caused_here)
            && seen.insert(identity(kind, &place.function, &place.code))
        {
            new.push((fault, place));
        }
    }
    let parent = tracing::Span::current();
    let write = |chunk: &[(&Fault, SourcePlace)]| {
        let _span = tracing::info_span!(parent: &parent, "part").entered();
        unit.runner.with_worker(|worker| {
            let mut findings = Vec::new();
            for (fault, place) in chunk {
                findings.extend(reproducer::finding(&unit.known, worker, fault, place)?);
            }
            Ok(findings)
        })
    };
    let written: Vec<_> = new.par_chunks(FAULTS_PER_WORKER).map(write).collect::<Result<_>>()?;
    Ok(written.concat())
}

/// The runs that went wrong, the plainest first. One that did not end counts only if it explains an open goal.
fn ranked_faults<'s>(state: &'s SearchState) -> Vec<&'s Fault> {
    let all = || state.own_searches().map(|(_, search)| &search.memory.faults);
    let mut faults = Vec::new();
    for (number, fault) in all().flat_map(|faults| &faults.endless) {
        if state.ledger.is_open(state.unit.target.goal_id(*number)) {
            faults.push(fault);
        }
    }
    faults.extend(all().flat_map(|faults| faults.plainest.values()));
    faults.sort_by_key(|fault| fault.rank);
    faults
}

/// The function that a run was calling when it ended.
fn running_function<'u>(unit: &'u UnitUnderTest, input: &Input, outcome: &Outcome) -> &'u str {
    &unit.target.scope.callables[input.running_callable(outcome) as usize].declaration.name
}

/// A failure with no place of its own is put at the function whose call was running.
fn place_of_call(unit: &UnitUnderTest, programs: &Programs, fault: &Fault) -> SourcePlace {
    let input = &fault.run.input;
    let running = running_function(unit, input, &fault.outcome);
    if let Some(place) = programs.locate_function(unit.id, running) {
        return place;
    }
    // No source has a function such as an implicit constructor, so the one under test lends its line.
    let called = unit.called_by(input).expect("a search calls a function of its unit");
    let function = unit.function(called);
    SourcePlace {
        unit: unit.id,
        function: running.to_owned(),
        location: function.location.clone(),
        code: String::new(),
    }
}

/// What makes two findings one. A loop or a recursion may be stopped on any of its lines.
fn identity(kind: FindingKind, function: &str, code: &str) -> (FindingKind, String, String) {
    let code =
        if matches!(kind, FindingKind::Hang | FindingKind::StackOverflow) { "" } else { code };
    (kind, function.to_owned(), code.to_owned())
}

/// The finding that a test's failure as emitted shows, unless `known` has one of its kind in that function.
fn of_refused_test(
    unit: &UnitUnderTest,
    refused: &RefusedTest,
    known: &[Finding],
) -> Option<Finding> {
    let (kind, function, scenario) =
        (refused.why.kind?, refused.test.called(), &refused.test.scenario);
    if known.iter().any(|finding| finding.kind == kind && finding.function == function) {
        return None;
    }
    let contrived = match lower(unit.target, scenario) {
        Ok(input) => is_contrived(&unit.known, &input, &Outcome::default()),
        Err(_) => true,
    };
    Some(Finding {
        kind,
        function: function.to_owned(),
        code: String::new(),
        location: unit.code.function(function).map(|own| own.location.clone()),
        column: None,
        detail: refused.why.detail.clone(),
        contrived,
        reproducer: scenario.clone(),
    })
}
