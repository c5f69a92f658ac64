//! Tells the failures that a real caller could meet from those that only the search would.

use evocov_executor::{
    CallSite, Cell, ENVIRONMENT, Input, Object, Outcome, Role, Status, slot_address, slot_of,
};
use evocov_model::layout::Leaf;

use crate::editor::{self, pairs};
use crate::entry::shared_pointers;
use crate::knowledge::Knowledge;
use crate::liberty::{Liberty, invented_words};
use crate::makers::Way;

const DEVICE_PAGE: u64 = 4096;

pub fn is_contrived(known: &Knowledge, input: &Input, outcome: &Outcome) -> bool {
    if outcome.status == Status::Breach && has_whole_contract(known, input) {
        return Liberty::of(known.target, input) == Liberty::Seams;
    }
    // Which orders of calls an object allows, and how long it lasts, is for its manual to say.
    (known.is_cxx() && input.calls.len() > 2)
        || goes_behind_the_api(known, input)
        || misuses_the_api(known, input)
        || confuses_objects(known, input)
        || is_the_callers_fault(known, input, outcome)
}

/// Whether the precondition says all that the arguments must be. A predicate does not say how two structures,
/// or a structure and a node, stand to each other.
fn has_whole_contract(known: &Knowledge, input: &Input) -> bool {
    let (scope, types) = (&known.target.scope, known.target.types());
    let takes_structure = |call: &CallSite| {
        scope.code.functions.get(call.callable as usize).is_some_and(|it| !it.structures.is_empty())
    };
    let records = pointer_arguments(known, input)
        .filter(|it| types.pointee(it.3.ty).is_some_and(|to| types.as_record(to).is_some()));
    !input.calls.iter().any(takes_structure) || (input.calls.len() == 1 && records.count() == 1)
}

/// Each declared pointer argument: its callable, its number, its place and its part of the frame.
fn pointer_arguments<'a>(
    known: &'a Knowledge,
    input: &'a Input,
) -> impl Iterator<Item = (u32, usize, u32, Leaf)> + 'a {
    let target = known.target;
    input.calls.iter().flat_map(move |call| {
        let count = target.scope.callables[call.callable as usize].declared_count;
        let parts = target.frames[call.callable as usize].parameters[..count].iter().enumerate();
        parts.filter(|(_, it)| target.types().pointee(it.ty).is_some()).map(move |(number, it)| {
            (call.callable, number, slot_address(call.slot) + it.offset as u32, *it)
        })
    })
}

/// It calls a static function, sets a variable, or fills a struct by hand.
fn goes_behind_the_api(known: &Knowledge, input: &Input) -> bool {
    let (target, types) = (known.target, known.target.types());
    let is_invented = |object: &Object| {
        let mut arguments = pointer_arguments(known, input);
        let first = arguments.find(|it| input.pointer(target, it.2) == u64::from(object.address()));
        let pointee = first.and_then(|it| types.pointee(it.3.ty)).unwrap_or(object.ty);
        let is_set_up = first.is_some_and(|(callable, number, ..)| {
            known
                .makers
                .iter()
                .any(|it| (it.callable, it.way) == (callable, Way::Initialises(number)))
        });
        [object.ty, pointee].iter().any(|ty| types.as_record(*ty).is_some())
            && !(is_set_up && input.set_words(object.bytes()).next().is_none())
    };
    input.calls.iter().any(|it| target.scope.callables[it.callable as usize].declaration.is_static)
        || invented_words(target, input) > 0
        || input.objects.iter().any(|object| object.role == Role::Data && is_invented(object))
        || Liberty::of(target, input) > Liberty::Api
}

/// It aliases arguments, lies about a length, goes on with an object that has ended or could not
/// be made, or has a stub return what its real function may never.
fn misuses_the_api(known: &Knowledge, input: &Input) -> bool {
    let target = known.target;
    let is_whole_object = |value: u64| {
        input.object_at(value).is_some_and(|object| value == u64::from(object.address()))
    };
    let is_handle = |value: u64| {
        let functions = target.functions.iter().map(|it| it.2);
        functions.chain(target.files.iter().map(|it| it.stream)).any(|it| value == u64::from(it))
    };
    let has_true_length = |(pointer, length): (u32, Cell)| {
        input.object_at(input.pointer(target, pointer)).is_none_or(|buffer| {
            (0..=editor::length(target, buffer).into())
                .contains(&length.integer(length.get(target, input)))
        })
    };
    let is_odd_script = |script: &Object| {
        let mut is_odd = false;
        target.cells(input, script.bytes(), &mut |cell| {
            is_odd |= cell.is_integer() && cell.integer(cell.get(target, input)).unsigned_abs() > 1;
        });
        is_odd
    };
    // Calls may pass one object on; only aliases within one call, or within objects, are odd.
    let passed_on = pointer_arguments(known, input).filter(|&(_, _, place, _)| {
        let (value, mut all) = (input.pointer(target, place), pointer_arguments(known, input));
        let first = all.find(|it| input.pointer(target, it.2) == value).map_or(place, |it| it.2);
        slot_of(value).is_some() && slot_of(first.into()) != slot_of(place.into())
    });
    let earlier = &input.calls[..input.calls.len() - 1];
    !input.pointers().all(|(_, value)| is_whole_object(value) || is_handle(value))
        || shared_pointers(input) > passed_on.count()
        || !pairs(known, input).all(has_true_length)
        || earlier.iter().any(|call| known.ends_objects[call.callable as usize])
        || (!earlier.is_empty() && input.word(target, ENVIRONMENT) != 0)
        || input.objects.iter().any(|it| it.role == Role::Script && is_odd_script(it))
}

/// It passes an object as one of another type, or has a later call write to what an earlier one was
/// given as constant.
fn confuses_objects(known: &Knowledge, input: &Input) -> bool {
    let (target, types) = (known.target, known.target.types());
    let mut constants = Vec::new();
    pointer_arguments(known, input).any(|(_, _, place, part)| {
        let object = input.object_at(input.pointer(target, place));
        object.zip(types.pointee(part.ty)).is_some_and(|(object, to)| {
            let is_untyped = types.is_void(to) || types[to].size == 0;
            let fits = is_untyped
                || target.scope.object_type(to).is_some_and(|it| types.same(it, object.ty));
            let is_const = types.is_read_only(to);
            constants.extend((is_const && types.as_record(to).is_none()).then_some(object.slot));
            !fits || (!is_const && constants.contains(&object.slot))
        })
    })
}

fn is_the_callers_fault(known: &Knowledge, input: &Input, outcome: &Outcome) -> bool {
    let (target, last) = (known.target, input.calls[input.calls.len() - 1]);
    let is_repeated = input.calls.len() > 1 || last.repeat > 1;
    let calls_stubs = || {
        let reach = known.reaches.get(last.callable as usize);
        // Another unit may poll a device.
        let has_ports = target.scope.stubs.iter().any(|it| it.port.is_some());
        reach.is_some_and(|it| {
            target.scope.stubs_in(it).next().is_some() || (has_ports && !it.imports.is_empty())
        })
    };
    match outcome.status {
        Status::Null => {
            let is_null = |(_, _, place, _)| input.pointer(target, place) == 0;
            let library_fails = input.word(target, ENVIRONMENT) != 0
                || input.set_words(target.fake_libc.clone()).next().is_some();
            // A variable may be null because nothing was initialised, and any input but the end of
            // a command line because the search left it so.
            let is_excuse = |place: &u32| match input.object_at((*place).into()) {
                Some(array) if known.command_lines[last.callable as usize].is_some() => {
                    *place == array.address()
                        || place + target.types().pointer_size as u32 != array.bytes().end
                }
                _ => *place > ENVIRONMENT || (*place != 0 && !library_fails),
            };
            input.calls.len() > 1
                || pointer_arguments(known, input).any(is_null)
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
            input.objects.iter().any(|object| object.role == Role::Data)
                || devices.any(|(start, size)| {
                    outcome.address.wrapping_sub(*start) < (*size).max(DEVICE_PAGE)
                })
        }
        // Setting an object up twice is the caller's mistake.
        Status::Returned => input.calls.len() > 1,
        // The pointer may be the caller's own, or one that was freed on its behalf.
        Status::UseAfterFree | Status::DoubleFree => is_repeated,
        // A stub gives its last result for ever and writes nothing, as its real function would not.
        Status::OutOfSteps | Status::Crashed => calls_stubs(),
        _ => false,
    }
}
