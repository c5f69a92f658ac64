//! Runs the reproducers of findings in the worker, to see whether they still fail, where, and by whose fault.

use evocov_executor::{Input, Memory, Outcome, Programs, SourcePlace, Status, Worker, lower_whole};
use evocov_model::Result;
use evocov_model::case::{Finding, FindingKind, Scenario};
use evocov_search::faults::{Diagnosed, diagnose, hang_limit, hangs, kind};
use evocov_search::unit::UnitUnderTest;
use evocov_search::validity::{Objection, fallible_set_ups, objection};

use super::place::{self, FaultPlace};

pub(super) struct Examined {
    /// It has its place and its words of today. It has no objection if it is valid, although it is not confirmed yet.
    pub finding: Finding,
    /// The instruction at which its run ended.
    pub place: u32,
    /// Those that its run took.
    pub goals: Vec<u32>,
    /// It reads past the end of a buffer that it passes.
    pub is_past_input: bool,
}

/// Whether only a test that is built as emitted shows this kind of finding.
pub(super) fn shows_only_as_emitted(kind: FindingKind) -> bool {
    matches!(kind, FindingKind::Unportable | FindingKind::Uninitialised)
}

/// Drops those that no longer fail in the same way.
pub(super) fn examine(
    unit: &UnitUnderTest,
    programs: &Programs,
    findings: Vec<Finding>,
) -> Result<Vec<Examined>> {
    if findings.is_empty() {
        return Ok(Vec::new());
    }
    let (mut examined, mut places) = (Vec::new(), Vec::new());
    unit.runner.with_worker(|worker| {
        for finding in findings {
            if let Some((own, place)) = examine_one(unit, worker, finding)? {
                examined.push(own);
                places.push(place);
            }
        }
        Ok(())
    })?;
    let origins =
        programs.locate(unit.target, &Vec::from_iter(examined.iter().map(|own| own.place)))?;
    for ((own, place), origin) in
        examined.iter_mut().zip(place::locate(unit, programs, &places)?).zip(origins)
    {
        let finding = &mut own.finding;
        if let Some(SourcePlace { function, code, location, .. }) = place {
            (finding.function, finding.code, finding.location) = (function, code, Some(location));
        }
        match (finding.kind, origin) {
            (FindingKind::Postcondition, _) => {
                finding.detail = format!("`{}` does not hold", finding.code)
            }
            (FindingKind::Leak, Some(origin)) => {
                let allocator =
                    if origin.function == finding.function { "it" } else { &origin.function };
                finding.detail =
                    format!("a block that {allocator} allocates is neither freed nor kept");
            }
            _ => {}
        }
    }
    Ok(examined)
}

fn examine_one(
    unit: &UnitUnderTest,
    worker: &mut Worker,
    mut finding: Finding,
) -> Result<Option<(Examined, FaultPlace)>> {
    let Ok(input) = lower_whole(unit.target, &finding.reproducer) else { return Ok(None) };
    let is_hang = finding.kind == FindingKind::Hang;
    let run = diagnose(worker, input.clone(), hang_limit(is_hang))?;
    let outcome = &run.outcome;
    let has_failed = outcome.status != Status::Returned || outcome.is_leak();
    if !shows_only_as_emitted(finding.kind) {
        if !has_failed || outcome.is_turned_away() || kind(outcome.status) != finding.kind {
            return Ok(None);
        }
        finding.detail = match outcome.detail {
            0 => "ends the process".to_owned(),
            _ if outcome.status == Status::Trapped => {
                "an assertion fails, or the program gives up".to_owned()
            }
            address => Memory::new(worker).string(address),
        };
    }
    let mut objection = judge_input(unit, &mut finding, &input, &run);
    if objection.is_none() && ignores_failed_set_up(unit, worker, &input, outcome)? {
        objection = Some(Objection::SetUpFailed);
    }
    // Only the watchdog ends a run that has steps left.
    let has_used_its_steps = is_hang && outcome.steps >= hang_limit(true);
    if has_used_its_steps
        && objection.is_none()
        && !hangs(unit.target, worker, &input, hang_limit(false))?
    {
        return Ok(None);
    }
    let place = match shows_only_as_emitted(finding.kind) {
        true => FaultPlace::of_call(&input, outcome),
        false => place::of_fault(unit, worker, &input, outcome, objection.is_none())?,
    };
    let objection = objection.or(place.waits_for_volatile.then_some(Objection::WaitsForVolatile));
    (finding.objection, finding.location) = (objection.map(|why| why.to_string()), None);
    let is_past_input = outcome.status == Status::InputOverflow && !outcome.is_in_write;
    Ok(Some((Examined { finding, place: outcome.place, is_past_input, goals: run.goals }, place)))
}

/// A valid reproducer becomes a public one, unless it is the user's own specification that vouches for it.
fn judge_input(
    unit: &UnitUnderTest,
    finding: &mut Finding,
    input: &Input,
    run: &Diagnosed,
) -> Option<Objection> {
    let called =
        finding.reproducer.calls.last().and_then(|call| unit.code.function(&call.function));
    let has_valid_structure =
        !finding.is_contrived() && called.is_some_and(|own| !own.structures.is_empty());
    if has_valid_structure {
        return None;
    }
    let objection = objection(&unit.known, input, &run.outcome);
    if objection.is_none() && finding.kind != FindingKind::Postcondition {
        let public = Scenario { is_public: true, ..finding.reproducer.clone() };
        if lower_whole(unit.target, &public).is_err() {
            return Some(Objection::ReachesInside);
        }
        finding.reproducer = public;
    }
    objection
}

/// Whether the input goes on with a struct that its set-up has left blank, although that allocates when it succeeds.
fn ignores_failed_set_up(
    unit: &UnitUnderTest,
    worker: &mut Worker,
    input: &Input,
    outcome: &Outcome,
) -> Result<bool> {
    for (object, calls) in fallible_set_ups(&unit.known, input, outcome) {
        let mut until_then = input.clone();
        until_then.keep_first_calls(unit.target, calls);
        diagnose(worker, until_then, hang_limit(false))?;
        let mut memory = Memory::new(worker);
        if object.bytes().all(|address| memory.byte(address) == 0) {
            return Ok(true);
        }
    }
    Ok(false)
}
