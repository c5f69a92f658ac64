//! Arguments that a caller may pass but seldom means: null for an object, a text or an item, and one object for
//! two parameters. They make the shortest inputs, and so have to be charged for, or most tests would have
//! them whether their goals need them or not.

use evocov_analysis::interface::is_text;
use evocov_executor::{CallSite, Input, slot_address};

use crate::knowledge::Knowledge;
use crate::tuning::inputs::cost;

/// What such arguments add to the cost of an input. An internal input has no caller to go by.
pub fn oddness(known: &Knowledge, input: &Input) -> usize {
    if !input.is_public {
        return 0;
    }
    input.calls.iter().map(|call| of_call(known, input, *call)).sum()
}

fn of_call(known: &Knowledge, input: &Input, call: CallSite) -> usize {
    let (target, types) = (known.target, known.target.types());
    let count = target.scope.callables[call.callable as usize].declared_count;
    let (mut objects, mut oddness) = (Vec::new(), 0);
    for (at, part) in target.frames[call.callable as usize].parameters[..count].iter().enumerate() {
        let parameter = known.public().objects.parameters.get(&(call.callable, at));
        let takes_object = parameter.is_some_and(|parameter| parameter.is_required);
        let is_item =
            !objects.is_empty() && types.pointee(part.ty).is_some_and(|to| types.is_void(to));
        if !takes_object && !is_item && !is_text(types, part.ty) {
            continue;
        }
        let place = slot_address(call.slot) + part.offset as u32;
        let link = input.links.iter().find(|link| link.to == place);
        let object = link.map_or_else(|| input.pointer(target, place), |link| link.from.into());
        if object == 0 {
            oddness += cost::NULL_ARGUMENT;
        } else if takes_object && objects.contains(&object) {
            oddness += cost::OBJECT_TWICE;
        }
        objects.extend(takes_object.then_some(object));
    }
    oddness
}
