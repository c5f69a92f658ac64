//! Turns a run that went wrong into a finding with a small reproducer.

use evocov_executor::{Input, Outcome, Run, Status, Worker};
use evocov_model::Result;
use evocov_model::case::Finding;
use evocov_search::entry;
use evocov_search::faults::{Fault, diagnose, hang_limit, hangs, kind};
use evocov_search::knowledge::Knowledge;
use evocov_search::validity::{Objection, objection};

use crate::finish::{Finisher, forget_unused_results, whole_step_limit};
use crate::shrink::{natural, shrink};
use crate::write_up;

/// The input without the calls that its run never reached.
fn without_later_calls(input: &Input, outcome: &Outcome) -> Input {
    let mut shorter = input.clone();
    for index in (input.started_calls(outcome).len()..input.calls.len()).rev() {
        shorter.remove_call(index);
    }
    shorter.collect_garbage();
    shorter
}

/// Shrinks a fault into a finding that has yet to be examined. With `keeps_stack`, it must still get to its place by the
/// same calls. Returns `None` if it was only a long loop, or cannot be described.
pub fn finding(
    known: &Knowledge,
    worker: &mut Worker,
    fault: &Fault,
    keeps_stack: bool,
) -> Result<Option<Finding>> {
    let (target, status) = (known.target, fault.outcome.status);
    // Each try at a run that kills the worker, or that only its watchdog ends, takes too long.
    let is_slow = fault.outcome.detail == 0
        || (status == Status::OutOfSteps && fault.outcome.steps < fault.run.step_limit);
    let ends_alike = |outcome: &Outcome| {
        let has_same_callers =
            outcome.callers == fault.outcome.callers || !(keeps_stack || outcome.is_leak());
        outcome.status == status
            && ((outcome.place == fault.outcome.place && has_same_callers)
                || matches!(status, Status::OutOfSteps | Status::StackOverflow))
    };
    let mut input = fault.run.input.clone();
    if fault.outcome.later_calls > 0 {
        let shorter = without_later_calls(&input, &fault.outcome);
        // The call is now the last, in which allocations may fail, so it may end differently.
        if is_slow || ends_alike(&diagnose(worker, shorter.clone(), fault.run.step_limit)?.outcome)
        {
            input = shorter;
        }
    }
    let (running, first) = (
        fault.run.input.running_callable(&fault.outcome),
        objection(known, &fault.run.input, &fault.outcome),
    );
    let is_as_valid = |later: Option<Objection>| {
        later.is_none()
            || first.is_some_and(|first| first.breaks_any_code() || later == Some(first))
    };
    // Failures without a line of their own differ only in the call that is running.
    let is_same = |input: &Input, outcome: &Outcome, goals: &[u32]| {
        ends_alike(outcome)
            && fault.goal.is_none_or(|goal| goals.contains(&goal))
            && (fault.outcome.place != 0 || input.running_callable(outcome) == running)
            && is_as_valid(objection(known, input, outcome))
    };
    let step_limit =
        entry::step_limit(if status == Status::OutOfSteps { 0 } else { fault.outcome.steps });
    if !is_slow && !fault.is_valid_structure {
        let run = |input| Run { input, step_limit, ..Run::default() };
        input = shrink(known, worker, run(input), &is_same)?;
        input = natural::with_named_makers(known, worker, run(input), &is_same)?;
    }
    let is_only_long = status == Status::OutOfSteps
        && !is_slow
        && !hangs(target, worker, &input, hang_limit(true))?;
    if is_only_long {
        return Ok(None);
    }
    let reach = known.reaches.get(input.calls[input.calls.len() - 1].callable as usize);
    let may_free = matches!(status, Status::Breach | Status::UseAfterFree | Status::DoubleFree)
        && (reach.is_some_and(|reach| reach.imports.contains("free"))
            || fault.run.input.object_at(fault.outcome.address).is_some());
    let is_valid = first.is_none() || fault.is_valid_structure;
    let written = if is_slow {
        evocov_executor::lift(target, &input, &[])
    } else {
        write_up::scenario(target, worker, input, step_limit)?
    };
    let Some(mut reproducer) = written else { return Ok(None) };
    write_up::inline_texts(target, &mut reproducer, &Default::default());
    for object in &mut reproducer.objects {
        object.on_heap |= may_free;
    }
    if is_valid && status == Status::Returned {
        let mut finisher = Finisher::new(target, worker, whole_step_limit(step_limit));
        let Some(cleaned) = finisher.finish_unobserved(reproducer)? else { return Ok(None) };
        reproducer = cleaned;
        forget_unused_results(&mut reproducer, &Default::default());
    }
    // It is judged again from its reproducer. Until then this only tells a valid structure from any other.
    let objection = if is_valid { None } else { first.map(|why| why.to_string()) };
    Ok(Some(Finding { objection, ..Finding::new(kind(status), reproducer) }))
}
