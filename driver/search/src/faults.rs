//! Runs that crash, hang or have undefined behaviour, and how they become findings.

use std::collections::BTreeMap;

use evocov_executor::{
    ENVIRONMENT, Flags, Input, Memory, Outcome, Place, Results, Role, Run, Status, Worker,
    slot_address,
};
use evocov_model::Result;
use evocov_model::case::{Finding, FindingKind};

use crate::editor::{self, pairs};
use crate::entry::{self, shared_pointers};
use crate::knowledge::Knowledge;
use crate::liberty::{Liberty, invented_words};
use crate::shrink::shrink;
use crate::write_up;

/// A run that takes more steps than this, even when shrunk, is reported as not ending.
const HANG_STEPS: u32 = 20_000_000;

#[derive(Clone)]
pub struct Fault {
    pub run: Run,
    pub outcome: Outcome,
    /// Whether it is contrived, and then its cost: the least is the one to report.
    pub rank: (bool, usize),
}

/// The plainest run for each way and place of failing.
#[derive(Default)]
pub struct Faults(pub BTreeMap<(Status, u32), Fault>);

impl Faults {
    pub fn note(&mut self, known: &Knowledge, run: &Run, outcome: &Outcome) {
        let key = (outcome.status, outcome.place);
        let best = self.0.get(&key).map(|fault| fault.rank);
        // A call that is repeated loses its earlier results, which is no fault of its own.
        if outcome.is_leak() && run.input.calls.iter().any(|call| call.repeat > 1) {
            return;
        }
        if outcome.status == Status::Discarded
            || best.is_some_and(|(is_contrived, cost)| !is_contrived && cost <= run.input.weight())
        {
            return;
        }
        let is_contrived = is_contrived(known, &run.input, outcome);
        if best.is_none_or(|best| (is_contrived, run.input.weight()) < best) {
            let rank = (is_contrived, entry::cost(known.target, &run.input, 0));
            if best.is_none_or(|best| rank < best) {
                self.0.insert(key, Fault { run: run.clone(), outcome: outcome.clone(), rank });
            }
        }
    }
}

/// Whether the failure needs what a real caller would not do: reach behind the API, fill a struct
/// by hand, alias arguments, or pass a null pointer or a short buffer.
pub fn is_contrived(known: &Knowledge, input: &Input, outcome: &Outcome) -> bool {
    let (target, types) = (known.target, known.target.types());
    let callables =
        || input.calls.iter().map(|call| (call, &target.scope.callables[call.callable as usize]));
    let is_record = |object: &evocov_executor::Object| {
        object.role == Role::Data && types.as_record(object.ty).is_some()
    };
    if callables().any(|(_, it)| it.declaration.is_static)
        || input.objects.iter().any(is_record)
        || invented_words(target, input) > 0
        || Liberty::of(target, input) > Liberty::Api
    {
        return true;
    }
    let is_whole_object = |value: u64| {
        input.object_at(value).is_some_and(|object| value == u64::from(object.address()))
    };
    let is_handle = |value: u64| {
        target
            .functions
            .iter()
            .map(|it| it.2)
            .chain(target.files.iter().map(|it| it.stream))
            .any(|it| value == u64::from(it))
    };
    let has_true_length = |(pointer, length): (u32, evocov_executor::Cell)| {
        let buffer = input.object_at(input.word(target, pointer));
        buffer.is_none_or(|it| {
            (0..=editor::length(target, it).into())
                .contains(&length.integer(length.get(target, input)))
        })
    };
    if !input.pointers().all(|(_, value)| is_whole_object(value) || is_handle(value))
        || shared_pointers(input) > 0
        || !pairs(known, input).all(has_true_length)
    {
        return true;
    }
    let has_null_argument = callables().any(|(call, callable)| {
        let pointers = target.frames[call.callable as usize].parameters[..callable.declared_count]
            .iter()
            .filter(|it| types.pointee(it.ty).is_some());
        let mut places = pointers.map(|it| slot_address(call.slot) + it.offset as u32);
        places.any(|place| {
            input.word(target, place) == 0 && input.links.iter().all(|link| link.to != place)
        })
    });
    match outcome.status {
        // Only a failure in the C library gives a null pointer that the caller could not avoid.
        Status::Null => {
            has_null_argument
                || (input.word(target, ENVIRONMENT) == 0
                    && input.set_words(target.fake_libc.clone()).next().is_none())
                || outcome.nulls.iter().any(|it| *it > ENVIRONMENT)
        }
        Status::InputOverflow => {
            let slot = evocov_executor::slot_of(outcome.address);
            // Only a length that stands next to its buffer is surely meant to bound it.
            !pairs(known, input).any(|(pointer, length)| {
                length.address == pointer + 8
                    && evocov_executor::slot_of(input.word(target, pointer)) == slot
            })
        }
        // An index may have led so far from an input that nothing ties the two together.
        Status::Wild => input.objects.iter().any(|object| object.role == Role::Data),
        // Setting an object up twice is the caller's mistake.
        Status::Returned => input.calls.len() > 1,
        // The pointer may be the caller's own, or one that was freed on its behalf.
        Status::UseAfterFree | Status::DoubleFree => {
            input.calls.len() > 1 || input.calls[0].repeat > 1
        }
        _ => false,
    }
}

pub fn kind(status: Status) -> FindingKind {
    match status {
        Status::Null => FindingKind::NullPointer,
        Status::InputOverflow | Status::OutOfBounds => FindingKind::OutOfBounds,
        Status::Wild => FindingKind::WildPointer,
        Status::UseAfterFree => FindingKind::UseAfterFree,
        Status::InvalidFree => FindingKind::InvalidFree,
        Status::DoubleFree => FindingKind::DoubleFree,
        Status::Undefined => FindingKind::UndefinedBehaviour,
        Status::StackOverflow => FindingKind::StackOverflow,
        Status::OutOfSteps => FindingKind::Hang,
        Status::SystemCall => FindingKind::SystemCall,
        Status::Returned => FindingKind::Leak,
        Status::Crashed | Status::Trapped | Status::Discarded => FindingKind::Crash,
    }
}

/// Runs a stored reproducer, with the steps that tell a hang from a long loop.
pub fn reproduce(worker: &mut Worker, input: Input) -> Result<Outcome> {
    let mut results = Results::default();
    worker.run(
        &[Run { input, flags: Flags::LEAKS, focus: 0, step_limit: HANG_STEPS }],
        &mut results,
    )?;
    Ok(results.outcomes.remove(0))
}

/// Shrinks a fault into a finding. `None` if it was only a long loop, or cannot be written down.
pub fn finding(
    known: &Knowledge,
    worker: &mut Worker,
    fault: &Fault,
    place: &Place,
) -> Result<Option<Finding>> {
    let (status, contrived) = (fault.outcome.status, fault.rank.0);
    // Each try at a run that kills the worker, or that only its watchdog ends, takes too long.
    let is_slow = fault.outcome.detail == 0
        || (status == Status::OutOfSteps && fault.outcome.steps < fault.run.step_limit);
    let is_same = |input: &Input, outcome: &Outcome, _: &[u32]| {
        outcome.status == status
            && (outcome.place == fault.outcome.place
                || matches!(status, Status::OutOfSteps | Status::StackOverflow))
            && (contrived || !is_contrived(known, input, outcome))
    };
    let step_limit = if status == Status::OutOfSteps {
        entry::step_limit(0)
    } else {
        entry::step_limit(fault.outcome.steps)
    };
    let mut input = fault.run.input.clone();
    if !is_slow {
        input = shrink(known, worker, input, step_limit, &is_same)?;
        if reproduce(worker, input.clone())?.status != status {
            return Ok(None);
        }
    }
    let reproducer = if is_slow {
        evocov_executor::lift(known.target, &input, &[])
    } else {
        write_up::scenario(known.target, worker, input, step_limit)?
    };
    let detail = match fault.outcome.detail {
        0 => "ends the process".to_owned(),
        address => Memory::new(worker).string(address),
    };
    let (function, code, location) =
        (place.function.clone(), place.code.clone(), Some(place.location.clone()));
    Ok(reproducer.map(|mut reproducer| {
        write_up::inline_texts(known.target, &mut reproducer, &Default::default());
        Finding { kind: kind(status), function, code, location, detail, contrived, reproducer }
    }))
}
