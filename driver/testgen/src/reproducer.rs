//! Turns a run that went wrong into a finding with a small reproducer.

use evocov_executor::{Input, Memory, Outcome, Run, SourcePlace, Status, Target, Worker};
use evocov_model::Result;
use evocov_model::case::Finding;
use evocov_search::contrived::is_contrived;
use evocov_search::entry;
use evocov_search::faults::{Fault, hang_limit, hangs, kind, reproduce};
use evocov_search::knowledge::Knowledge;

use crate::shrink::shrink;
use crate::write_up;

/// Whether an input still fails in this way when evocov's own limits on steps and stack are lifted.
fn recurs(
    target: &Target,
    worker: &mut Worker,
    input: &Input,
    status: Status,
    is_contrived: bool,
) -> Result<bool> {
    let step_limit = hang_limit(kind(status), is_contrived);
    if status == Status::OutOfSteps {
        return hangs(target, worker, input, step_limit);
    }
    Ok(reproduce(worker, input.clone(), step_limit)?.status == status)
}

/// The input without the calls that its run never reached.
fn without_later_calls(input: &Input, outcome: &Outcome) -> Input {
    let mut shorter = input.clone();
    for index in (input.started_calls(outcome).len()..input.calls.len()).rev() {
        shorter.remove_call(index);
    }
    shorter.collect_garbage();
    shorter
}

/// Shrinks a fault into a finding. Returns `None` if it was only a long loop, or cannot be
/// described.
pub fn finding(
    known: &Knowledge,
    worker: &mut Worker,
    fault: &Fault,
    place: &SourcePlace,
) -> Result<Option<Finding>> {
    let status = fault.outcome.status;
    // Each try at a run that kills the worker, or that only its watchdog ends, takes too long.
    let is_slow = fault.outcome.detail == 0
        || (status == Status::OutOfSteps && fault.outcome.steps < fault.run.step_limit);
    let ends_alike = |outcome: &Outcome| {
        outcome.status == status
            && (outcome.place == fault.outcome.place
                || matches!(status, Status::OutOfSteps | Status::StackOverflow))
    };
    let (mut input, mut contrived) = (fault.run.input.clone(), fault.rank.is_contrived);
    if fault.outcome.later_calls > 0 {
        let shorter = without_later_calls(&input, &fault.outcome);
        // The call is now the last, in which allocations may fail, so it may end differently.
        if is_slow || ends_alike(&reproduce(worker, shorter.clone(), fault.run.step_limit)?) {
            input = shorter;
            contrived = contrived && is_contrived(known, &input, &fault.outcome);
        }
    }
    // Failures without a line of their own differ only in the call that is running.
    let running = fault.run.input.running_callable(&fault.outcome);
    let is_same = |input: &Input, outcome: &Outcome, goals: &[u32]| {
        ends_alike(outcome)
            && fault.goal.is_none_or(|goal| goals.contains(&goal))
            && (!place.code.is_empty() || input.running_callable(outcome) == running)
            && (contrived || !is_contrived(known, input, outcome))
    };
    let step_limit = if status == Status::OutOfSteps {
        entry::step_limit(0)
    } else {
        entry::step_limit(fault.outcome.steps)
    };
    if !is_slow {
        if !fault.is_valid_structure {
            input = shrink(known, worker, Run { input, step_limit, ..Run::default() }, &is_same)?;
        }
        if !recurs(known.target, worker, &input, status, contrived)? {
            return Ok(None);
        }
    }
    let reach = known.reaches.get(input.calls[input.calls.len() - 1].callable as usize);
    let may_free =
        status == Status::Breach && reach.is_some_and(|reach| reach.imports.contains("free"));
    let reproducer = if is_slow {
        evocov_executor::lift(known.target, &input, &[])
    } else {
        write_up::scenario(known.target, worker, input, step_limit)?
    };
    let detail = match fault.outcome.detail {
        0 => "ends the process".to_owned(),
        _ if status == Status::Breach => format!("`{}` does not hold", place.code),
        address => Memory::new(worker).string(address),
    };
    let Some(mut reproducer) = reproducer else { return Ok(None) };
    write_up::inline_texts(known.target, &mut reproducer, &Default::default());
    for object in &mut reproducer.objects {
        object.on_heap |= may_free;
    }
    Ok(Some(Finding {
        kind: kind(status),
        function: place.function.clone(),
        code: place.code.clone(),
        location: Some(place.location.clone()),
        column: None,
        detail,
        contrived,
        reproducer,
    }))
}
