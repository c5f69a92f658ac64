//! Edits that make a union in an input hold what the code takes it for.
//!
//! The search may point a union at a text where the code reads a struct, or even a number. That takes
//! the same branches, but the test could then set it only through the wrong member.

use evocov_analysis::flow::UsedMembers;
use evocov_executor::{Cell, CellClass, Input, Target};

use super::edit::InputEdit;

/// A group of alternatives for each pointer that the run has not used as such, or not as of its type.
pub fn groups(target: &Target, input: &Input, used: &UsedMembers) -> Vec<Vec<InputEdit>> {
    let (types, mut groups) = (target.types(), Vec::new());
    for (place, address) in input.pointers() {
        let (mut members, mut read) = (0, Vec::<Cell>::new());
        target.cells(input, place..place + 1, &mut |cell| {
            members += 1;
            if cell.field.is_some_and(|field| used.read.contains(&field)) {
                read.push(cell);
            }
        });
        if members < 2 {
            continue;
        }
        let pointees = Vec::from_iter(read.iter().filter_map(|cell| types.pointee(cell.ty)));
        let object =
            input.object_at(address).filter(|object| u64::from(object.address()) == address);
        if pointees.is_empty() {
            groups.push(read.into_iter().flat_map(plain_numbers).collect());
        } else if let Some(object) = object.filter(|object| object.is_variable())
            && pointees.iter().all(|to| !types.same(*to, object.ty) && !types.is_void(*to))
        {
            let records = pointees.into_iter().filter(|to| types.as_record(*to).is_some());
            let declared = records.filter_map(|to| target.scope.object_type(to));
            groups.push(declared.map(|ty| InputEdit::Retype { array: object.slot, ty }).collect());
        }
    }
    groups
}

/// An address is neither zero nor small, and either may be what has mattered.
fn plain_numbers(cell: Cell) -> [InputEdit; 3] {
    [0, 1, 1 << 20].map(|number: u32| {
        let is_real = cell.class == CellClass::Float;
        let bits = if is_real { cell.real_bits(number.into()) } else { number.into() };
        InputEdit::Set { cells: vec![cell], bits }
    })
}
