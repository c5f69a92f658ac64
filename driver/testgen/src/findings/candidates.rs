//! The findings that one run proposes: from the faults of its search, from the clean-ups of its tests, and from the
//! tests that have failed as emitted.

use std::collections::BTreeSet;

use evocov_executor::{ENVIRONMENT, Executor, Flags, Programs, Results, Run, Worker, lower_whole};
use evocov_model::Result;
use evocov_model::case::{Call, Finding, Scenario, Test, Value};
use evocov_search::Feature;
use evocov_search::engine::SearchState;
use evocov_search::faults::{Fault, kind};
use evocov_search::tuning::executions::MOST_STEPS;
use evocov_search::tuning::repairs::MOST_FAILED_ALLOCATIONS;
use evocov_search::unit::UnitUnderTest;
use evocov_search::validity::objection;
use rayon::prelude::*;

use super::examine::Examined;
use super::{FaultCause, place, reproducer};
use crate::finish::takes;
use crate::verify::RefusedTest;

/// So many faults are shrunk by one worker.
const FAULTS_PER_WORKER: usize = 16;

/// One for each cause that the search has met, unless one that is `known` is as good.
pub(super) fn of_faults(
    state: &SearchState,
    programs: &Programs,
    known: &[Examined],
) -> Result<Vec<Finding>> {
    let (unit, faults) = (&state.unit, ranked_faults(state));
    if faults.is_empty() {
        return Ok(Vec::new());
    }
    let places = unit.runner.with_worker(|worker| {
        let place = |(fault, _): &(&Fault, bool)| {
            place::of_fault(
                unit,
                worker,
                &fault.run.input,
                &fault.outcome,
                !fault.rank.is_contrived,
            )
        };
        faults.iter().map(place).collect::<Result<Vec<_>>>()
    })?;
    let mut seen = BTreeSet::from_iter(
        known.iter().map(|own| (FaultCause::of(&own.finding), own.finding.is_contrived())),
    );
    let mut new = Vec::new();
    for ((fault, is_borrowed), place) in
        faults.into_iter().zip(place::locate(unit, programs, &places)?)
    {
        let (input, is_contrived) = (&fault.run.input, fault.rank.is_contrived);
        // A fault in another unit is that unit's concern, unless a valid call of this one causes it.
        let running = input.running_callable(&fault.outcome) as usize;
        let is_needed = fault.outcome.later_calls == 0
            || !unit.known.public().objects.calls[running].ways.is_empty();
        let is_caused_here = !is_contrived && !is_borrowed && is_needed;
        let is_here = place.as_ref().is_none_or(|place| place.unit == unit.id);
        let name = &unit.target.scope.callables[running].declaration.name;
        let (function, code) =
            place.as_ref().map_or((name.as_str(), ""), |own| (&own.function, &own.code));
        let cause = FaultCause::new(kind(fault.outcome.status), function, code, is_contrived);
        if (is_here || is_caused_here)
            && !seen.contains(&(cause.clone(), false))
            && seen.insert((cause, is_contrived))
        {
            new.push(fault);
        }
    }
    let parent = tracing::Span::current();
    let write = |chunk: &[&Fault]| {
        let _span = tracing::info_span!(parent: &parent, "part").entered();
        unit.runner.with_worker(|worker| {
            let mut findings = Vec::new();
            for fault in chunk {
                findings.extend(reproducer::finding(&unit.known, worker, fault, false)?);
            }
            Ok(findings)
        })
    };
    let written: Vec<_> = new.par_chunks(FAULTS_PER_WORKER).map(write).collect::<Result<_>>()?;
    Ok(written.concat())
}

/// The runs that went wrong, the plainest first, each with whether its search is borrowed. One that did not end
/// counts only if it explains an open goal.
fn ranked_faults<'s>(state: &'s SearchState) -> Vec<(&'s Fault, bool)> {
    let (mut endless, mut faults) = (Vec::new(), Vec::new());
    for search in state.searches.values() {
        let own = &search.memory.faults;
        let is_open = |(number, _): &(&u32, &Fault)| {
            state.ledger.is_open(state.unit.target.goal_id(**number))
        };
        endless.extend(
            own.endless.iter().filter(is_open).map(|(_, fault)| (fault, search.is_borrowed)),
        );
        faults.extend(own.plainest.values().map(|fault| (fault, search.is_borrowed)));
    }
    endless.append(&mut faults);
    endless.retain(|(fault, is_borrowed)| !(*is_borrowed && fault.rank.is_contrived));
    endless.sort_by_key(|(fault, _)| fault.rank);
    endless
}

/// A caller cleans up after an error too. So the tested call of each public test has each of its allocations fail, and
/// then what the calls before it have made is given back as the test does it.
pub(super) fn of_clean_ups(unit: &UnitUnderTest, tests: &[Test]) -> Result<Vec<Finding>> {
    let scenarios =
        Vec::from_iter(tests.iter().filter_map(|test| with_earlier_clean_up(&test.scenario)));
    if scenarios.is_empty() || !unit.has(Feature::HuntFaults) {
        return Ok(Vec::new());
    }
    unit.runner.with_worker(|worker| {
        let (mut findings, mut seen) = (Vec::new(), BTreeSet::new());
        for scenario in scenarios {
            for (finding, place) in failing_clean_ups(unit, worker, scenario)? {
                findings.extend(seen.insert(place).then_some(finding));
            }
        }
        Ok(findings)
    })
}

fn with_earlier_clean_up(test: &Scenario) -> Option<Scenario> {
    let (_, earlier) = test.calls.split_last()?;
    let is_earlier = |name: &str| {
        earlier.iter().any(|call| call.result.as_deref() == Some(name) || takes(call, name))
    };
    let takes_earlier = |call: &Call| {
        call.arguments.iter().all(|(_, value)| match value {
            Value::Name(name) => is_earlier(name),
            Value::Address(path) => is_earlier(&path.root),
            _ => true,
        })
    };
    let mut scenario = Scenario { observers: Vec::new(), ..test.clone() };
    scenario.clean_up.retain(takes_earlier);
    scenario.drop_unused_objects();
    (test.is_public && test.failing_allocations.is_empty() && !scenario.clean_up.is_empty())
        .then_some(scenario)
}

/// Each with its place and the calls that led there.
fn failing_clean_ups(
    unit: &UnitUnderTest,
    worker: &mut Worker,
    scenario: Scenario,
) -> Result<Vec<(Finding, (u32, u32))>> {
    let Ok(whole) = lower_whole(unit.target, &scenario) else { return Ok(Vec::new()) };
    let (mut found, mut results) = (Vec::new(), Results::default());
    for number in 1..=MOST_FAILED_ALLOCATIONS {
        let mut run =
            Run { input: whole.clone(), flags: Flags::LEAKS, focus: 0, step_limit: MOST_STEPS };
        run.input.set_bits(unit.target, ENVIRONMENT, 1 << (number - 1), u64::MAX);
        worker.run(std::slice::from_ref(&run), &mut results)?;
        let outcome = &results.outcomes[0];
        if outcome.missed_failure {
            break;
        }
        let has_failed = !outcome.status.is_clean() || outcome.is_leak();
        if outcome.reached_clean_up
            && has_failed
            && objection(&unit.known, &run.input, outcome).is_none()
        {
            let failing = Scenario { failing_allocations: vec![number], ..scenario.clone() };
            found.push((
                Finding::new(kind(outcome.status), failing),
                (outcome.place, outcome.callers),
            ));
        }
    }
    Ok(found)
}

/// The finding that a test's failure as emitted shows.
pub(super) fn of_refused_test(refused: &RefusedTest) -> Option<Finding> {
    let finding = Finding::new(refused.why.kind?, refused.test.scenario.clone());
    Some(Finding { detail: refused.why.detail.clone(), ..finding })
}
