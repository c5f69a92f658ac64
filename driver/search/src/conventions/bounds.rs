//! Gives a parameter that is declared as an array as many elements as its declaration says.

use evocov_executor::{Cell, Role, slot_address};
use evocov_model::callable::Callable;
use evocov_model::types::Types;

use crate::editor::{Editor, is_text};

/// In bytes. A parameter that counts an array's elements is kept small enough for this.
const LARGEST_COUNTED: u64 = 4096;

pub struct Bound {
    pub parameter: usize,
    rows: Rows,
    /// Of what the parameter points to, in bytes.
    row_size: u64,
    /// It is written with `static`, so it must not be null either.
    is_required: bool,
}

enum Rows {
    Fixed(u64),
    /// The number of the parameter that gives it.
    Counted(usize),
}

impl Bound {
    /// 0 if another parameter gives its length.
    pub fn fixed_bytes(&self) -> u64 {
        match self.rows {
            Rows::Fixed(rows) => rows.saturating_mul(self.row_size),
            Rows::Counted(_) => 0,
        }
    }
}

pub fn bounds(types: &Types, callable: &Callable) -> Vec<Bound> {
    let declared = callable.declared();
    let counter = |name: &String| {
        declared.iter().position(|(other, ty)| other.identifier == *name && types.is_integer(*ty))
    };
    let bound = |parameter: usize| {
        let (own, ty) = &declared[parameter];
        let row_size = types[types.pointee(*ty)?].size;
        let rows = match (own.array_len, &own.static_bound) {
            (Some(rows), _) => Rows::Fixed(rows),
            (None, Some(text)) => counter(text).map_or(Rows::Fixed(1), Rows::Counted),
            (None, None) => return None,
        };
        let is_required = own.static_bound.is_some();
        (row_size > 0).then_some(Bound { parameter, rows, row_size, is_required })
    };
    (0..declared.len()).filter_map(bound).collect()
}

impl Editor<'_> {
    pub fn keep_bounds(&mut self) {
        let known = self.known;
        for at in 0..self.input.calls.len() {
            let call = self.input.calls[at];
            for bound in &known.bounds[call.callable as usize] {
                self.keep_bound(call.callable as usize, slot_address(call.slot), bound);
            }
        }
    }

    /// `None` if that cannot be done.
    fn keep_bound(&mut self, callable: usize, frame: u32, bound: &Bound) -> Option<()> {
        let (target, types) = (self.target, self.target.types());
        let cell = |at: usize| Cell::new(types, frame, target.frames[callable].parameters[at]);
        let pointer = cell(bound.parameter)?;
        let needed = match bound.rows {
            Rows::Fixed(_) => bound.fixed_bytes(),
            Rows::Counted(counter) => {
                let (counter, most) = (cell(counter)?, (LARGEST_COUNTED / bound.row_size).max(1));
                let rows = self.integer(counter).clamp(1, most.into());
                counter.set(target, self.input, rows as u128);
                rows as u64 * bound.row_size
            }
        };
        let mut start = self.bits(pointer) as u64;
        let is_linked = self.input.links.iter().any(|link| link.to == pointer.address);
        let fits_global =
            target.global_at(start).is_some_and(|global| start + needed <= global.bytes.end.into());
        if is_linked
            || fits_global
            || target.scope.is_device(start)
            || (start == 0 && !bound.is_required)
        {
            return Some(());
        }
        if self.array_at(start).is_none() {
            let element = target.scope.object_type(types.pointee(pointer.ty)?)?;
            start = self.new_object(element, 1, Role::Data)?.address().into();
            self.input.set_pointer(target, pointer.address, start);
        }
        let array = self.array_at(start)?;
        let size = start.saturating_sub(array.address().into()) + needed;
        if size > array.size.into() {
            let elements = size.div_ceil(target.stride(array.ty).into());
            let length = elements - u64::from(is_text(target, array));
            self.set_length(array, length.try_into().ok()?)?;
            // A pointer to the old end has moved to the new one.
            self.input.set_pointer(target, pointer.address, start);
        }
        Some(())
    }
}
