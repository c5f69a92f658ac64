//! Tells the failures that a real caller could meet from *contrived* ones, which need an input that
//! breaks the unwritten preconditions of the code. Each rule below is a heuristic for one such breach.

use evocov_analysis::interface::Production;
use evocov_executor::{
    CallSite, Cell, ENVIRONMENT, Input, InputObject, Link, ObjectRole, Outcome, Status,
    slot_address, slot_of,
};
use evocov_model::types::TypeId;

use crate::editor::{self, pairs};
use crate::entry::shared_pointers;
use crate::input_scope::{InputScope, invented_words};
use crate::knowledge::Knowledge;
use crate::tuning::faults::{LONGEST_TRUSTED_SEQUENCE, MIN_DEVICE_BYTES};

pub fn is_contrived(known: &Knowledge, input: &Input, outcome: &Outcome) -> bool {
    if outcome.status == Status::Breach && has_whole_contract(known, input) {
        return InputScope::of(known.target, input) == InputScope::Seams;
    }
    // Which orders of calls an object allows, and how long it lasts, is for its manual to say.
    (input.tests_by_thunk(known.target) && input.calls.len() > 2)
        || combines_objects(input)
        // So is when a function calls back, and with what.
        || input.set_words(known.target.callbacks.clone()).next().is_some()
        || passes_untyped_object(known, input)
        || goes_behind_the_api(known, input)
        || misuses_the_api(known, input)
        || input.calls.iter().any(|call| lacks_command_words(known, input, *call))
        || confuses_objects(known, input)
        || is_the_callers_fault(known, input, outcome)
}

/// Whether a call is given several objects of earlier calls, or the sequence is long. Who then owns what,
/// and what may follow what, is for the manual to say too.
fn combines_objects(input: &Input) -> bool {
    let takes_several = |call: &CallSite| {
        input.links.iter().filter(|link| slot_of(link.to.into()) == Some(call.slot)).count() > 1
    };
    let has_objects = !input.links.is_empty();
    input.calls.iter().any(takes_several)
        || (has_objects && input.calls.len() > LONGEST_TRUSTED_SEQUENCE)
}

/// Whether a `void *` takes what some other call has made, or gives a later call an object of the test's own bytes.
/// Nothing says what type either should have.
fn passes_untyped_object(known: &Knowledge, input: &Input) -> bool {
    let (scope, types) = (&known.target.scope, known.target.types());
    let gives_untyped = |link: &Link| {
        let maker = input.object_at(link.from.into()).and_then(|frame| frame.callable());
        let result = maker.and_then(|maker| types.pointee(scope.callables[maker as usize].result));
        result.is_some_and(|to| types.is_void(to))
    };
    pointer_arguments(known, input).filter(|argument| types.is_void(argument.pointee)).any(
        |argument| {
            let frame = slot_of(argument.place.into());
            let is_handed_on = input.links.iter().any(|link| slot_of(link.from.into()) == frame);
            match input.links.iter().find(|link| link.to == argument.place) {
                Some(link) => !gives_untyped(link),
                None => is_handed_on && argument.value != 0,
            }
        },
    )
}

/// Whether the precondition says all that the arguments must be. A predicate does not say how two structures,
/// or a structure and a node, stand to each other.
fn has_whole_contract(known: &Knowledge, input: &Input) -> bool {
    let (scope, types) = (&known.target.scope, known.target.types());
    let takes_structure = |call: &CallSite| {
        scope
            .code
            .functions
            .get(call.callable as usize)
            .is_some_and(|function| !function.structures.is_empty())
    };
    let records = pointer_arguments(known, input)
        .filter(|argument| types.as_record(argument.pointee).is_some());
    !input.calls.iter().any(takes_structure) || (input.calls.len() == 1 && records.count() == 1)
}

struct PointerArgument {
    callable: u32,
    parameter: usize,
    /// Where the argument lies in its call's frame.
    place: u32,
    /// The address that is passed.
    value: u64,
    pointee: TypeId,
}

/// The arguments for all declared parameters of pointer type, in all calls.
fn pointer_arguments<'a>(
    known: &'a Knowledge,
    input: &'a Input,
) -> impl Iterator<Item = PointerArgument> + 'a {
    let target = known.target;
    input.calls.iter().flat_map(move |call| {
        let count = target.scope.callables[call.callable as usize].declared_count;
        let parts = target.frames[call.callable as usize].parameters[..count].iter().enumerate();
        parts.filter_map(move |(parameter, part)| {
            let pointee = target.types().pointee(part.ty)?;
            let place = slot_address(call.slot) + part.offset as u32;
            let value = input.pointer(target, place);
            Some(PointerArgument { callable: call.callable, parameter, place, value, pointee })
        })
    })
}

/// Whether the input calls a static function, sets a variable, or fills a struct by hand.
fn goes_behind_the_api(known: &Knowledge, input: &Input) -> bool {
    let (target, types) = (known.target, known.target.types());
    let is_invented = |object: &InputObject| {
        let mut arguments = pointer_arguments(known, input);
        let first = arguments.find(|argument| argument.value == u64::from(object.address()));
        let pointee = first.as_ref().map_or(object.ty, |argument| argument.pointee);
        let is_set_up = first.is_some_and(|argument| {
            known.interface.producers.iter().any(|producer| {
                producer.callable == argument.callable
                    && producer.way == Production::Initialises(argument.parameter)
            })
        });
        [object.ty, pointee].iter().any(|ty| types.as_record(*ty).is_some())
            && !(is_set_up && input.set_words(object.bytes()).next().is_none())
    };
    input
        .calls
        .iter()
        .any(|call| target.scope.callables[call.callable as usize].declaration.is_static)
        || invented_words(target, input) > 0
        || input.objects.iter().any(|object| matches!(object.role, ObjectRole::Poke { .. }))
        || input.feeds().any(|(_, _, to)| slot_of(to.into()).is_some())
        || input.objects.iter().any(|object| object.is_variable() && is_invented(object))
        || InputScope::of(target, input) > InputScope::Fields
}

/// Whether the input aliases arguments, lies about a length, goes on with an object that was
/// destroyed or could not be made, or has a stub return what its real function may never return.
fn misuses_the_api(known: &Knowledge, input: &Input) -> bool {
    let target = known.target;
    let is_whole_object = |value: u64| {
        input.object_at(value).is_some_and(|object| value == u64::from(object.address()))
    };
    let is_handle = |value: u64| {
        let functions = target.functions.iter().map(|(_, _, address)| *address);
        functions
            .chain(target.files.iter().map(|file| file.stream))
            .any(|address| value == u64::from(address))
    };
    let has_true_length = |(pointer, length): (u32, Cell)| {
        input.object_at(input.pointer(target, pointer)).is_none_or(|buffer| {
            (0..=editor::length(target, buffer).into())
                .contains(&length.integer(length.get(target, input)))
        })
    };
    let is_odd_script = |script: &InputObject| {
        let mut is_odd = false;
        target.cells(input, script.bytes(), &mut |cell| {
            is_odd |= cell.is_integer() && cell.integer(cell.get(target, input)).unsigned_abs() > 1;
        });
        is_odd
    };
    // Calls may pass one object on; only aliases within one call, or within objects, are odd.
    let passed_on = pointer_arguments(known, input).filter(|argument| {
        let first = pointer_arguments(known, input).find(|other| other.value == argument.value);
        slot_of(argument.value).is_some()
            && first
                .is_some_and(|first| slot_of(first.place.into()) != slot_of(argument.place.into()))
    });
    let earlier = &input.calls[..input.calls.len() - 1];
    !input.pointers().all(|(_, value)| is_whole_object(value) || is_handle(value))
        || shared_pointers(input) > passed_on.count()
        || !pairs(known, input).all(has_true_length)
        || earlier.iter().any(|call| known.interface.is_destructor(call.callable as usize))
        || (!earlier.is_empty() && input.word(target, ENVIRONMENT) != 0)
        || input.objects.iter().any(|object| object.repeats_last_item() && is_odd_script(object))
}

/// Whether `argv` has fewer strings than `argc` says.
fn lacks_command_words(known: &Knowledge, input: &Input, call: CallSite) -> bool {
    let Some(line) = known.conventions[call.callable as usize].command_line else { return false };
    let (target, frame) = (known.target, slot_address(call.slot));
    let parameters = &target.frames[call.callable as usize].parameters;
    let Some(argc) = Cell::new(target.types(), frame, parameters[line.argc]) else { return false };
    let argv = input.pointer(target, frame + parameters[line.argv].offset as u32);
    let places = input.object_at(argv).map_or(0..0, |array| array.bytes());
    let words = places.step_by(target.types().pointer_size as usize);
    let count = words.take_while(|place| input.pointer(target, *place) != 0).count();
    (count as i128) < argc.integer(argc.get(target, input))
}

/// Whether the input passes an object as one of another type, or lets a later call write to what an
/// earlier one was given as constant.
fn confuses_objects(known: &Knowledge, input: &Input) -> bool {
    let (target, types) = (known.target, known.target.types());
    let mut constants = Vec::new();
    for argument in pointer_arguments(known, input) {
        let Some(object) = input.object_at(argument.value) else { continue };
        let to = argument.pointee;
        let is_untyped = types.is_void(to) || types[to].size == 0;
        let fits =
            is_untyped || target.scope.object_type(to).is_some_and(|ty| types.same(ty, object.ty));
        let is_const = types.is_read_only(to);
        if !fits || (!is_const && constants.contains(&object.slot)) {
            return true;
        }
        if is_const && types.as_record(to).is_none() {
            constants.push(object.slot);
        }
    }
    false
}

/// Whether this kind of failure is better explained by the input than by a defect in the code.
fn is_the_callers_fault(known: &Knowledge, input: &Input, outcome: &Outcome) -> bool {
    let (target, last) = (known.target, input.calls[input.calls.len() - 1]);
    let is_repeated = input.calls.len() > 1 || last.repeat > 1;
    let calls_stubs = || {
        let reach = known.reaches.get(last.callable as usize);
        // Another unit may poll a device.
        let has_ports = target.scope.stubs.iter().any(|stub| stub.port.is_some());
        reach.is_some_and(|reach| {
            target.scope.stubs_in(reach).next().is_some()
                || (has_ports && !reach.imports.is_empty())
        })
    };
    match outcome.status {
        Status::Null => {
            let library_fails = input.word(target, ENVIRONMENT) != 0
                || input.set_words(target.fake_libc.clone()).next().is_some();
            // A variable may be null because nothing was initialised, and any input but the end of
            // a command line because the search left it so.
            let is_excuse = |place: &u32| match input.object_at((*place).into()) {
                Some(array) if known.conventions[last.callable as usize].command_line.is_some() => {
                    *place == array.address()
                        || place + target.types().pointer_size as u32 != array.bytes().end
                }
                _ => *place > ENVIRONMENT || (*place != 0 && !library_fails),
            };
            input.calls.len() > 1
                || pointer_arguments(known, input).any(|argument| argument.value == 0)
                || outcome.nulls.iter().any(is_excuse)
        }
        // Only a length that stands next to its buffer is surely meant to bound it.
        Status::InputOverflow => !pairs(known, input).any(|(pointer, length)| {
            (length.address == pointer + 8 || known.has_stated_length(input, pointer))
                && slot_of(input.pointer(target, pointer)) == slot_of(outcome.address)
        }),
        // An index may have led so far from an input that nothing ties the two together.
        // A device's memory is there on the target.
        Status::Wild => {
            let mut devices = target.scope.code.devices.iter();
            input.objects.iter().any(|object| object.is_variable())
                || devices.any(|(start, size)| {
                    outcome.address.wrapping_sub(*start) < (*size).max(MIN_DEVICE_BYTES)
                })
        }
        // Setting an object up twice is the caller's mistake.
        Status::Returned => input.calls.len() > 1,
        // The pointer may be the caller's own, or one that was freed on its behalf.
        Status::UseAfterFree | Status::DoubleFree => is_repeated,
        // A stub or a fake gives its last result for ever and writes nothing, as its real function would not.
        Status::OutOfSteps | Status::Crashed => {
            calls_stubs() || input.objects.iter().any(InputObject::repeats_last_item)
        }
        _ => false,
    }
}
