//! Grows what a failed run lacked: an object for a null pointer, or more room in a buffer.

use evocov_executor::{Cell, Class, Outcome, Role, Status, slot_address};

use super::Mutator;
use crate::editor::{is_text, length};

/// In bytes.
const LARGEST_GROWTH: u32 = 1 << 17;
const FURTHEST_BEFORE: u32 = 256;

impl Mutator<'_> {
    /// `attempt` counts the repairs that led to this input. `None` if nothing can be done.
    pub fn repair(&mut self, outcome: &Outcome, attempt: u32) -> Option<()> {
        match outcome.status {
            Status::Null => self.repair_null(outcome),
            Status::InputOverflow => self.repair_overflow(outcome.address, attempt),
            _ => None,
        }
    }

    fn repair_null(&mut self, outcome: &Outcome) -> Option<()> {
        let (target, input) = (self.edit.target, &*self.edit.input);
        let mut suspects: Vec<Cell> = Vec::new();
        // Arguments are loaded from the stack, where the worker does not watch.
        let frames = input.calls.iter().rev().map(|call| {
            (slot_address(call.slot), target.frames[call.callable as usize].size.min(1024))
        });
        for (start, size) in
            outcome.nulls.iter().filter(|it| **it != 0).map(|it| (*it, 8)).chain(frames)
        {
            target.cells(input, start..start + size, &mut |cell| {
                let is_pointer = cell.class == Class::Pointer
                    || (cell.class == Class::Channel && target.types().pointee(cell.ty).is_some());
                let is_linked = input.links.iter().any(|link| link.to == cell.address);
                suspects.extend(
                    (is_pointer && !is_linked && cell.get(target, input) == 0).then_some(cell),
                );
            });
        }
        let cell = *if self.one_in(3) { self.pick(&suspects) } else { suspects.first() }?;
        if cell.class == Class::Channel { self.grow_result(cell) } else { self.grow(cell) }
    }

    fn repair_overflow(&mut self, last_byte: u64, attempt: u32) -> Option<()> {
        let target = self.edit.target;
        let object = self.edit.array_at(last_byte).filter(|it| it.role == Role::Data)?;
        let (first, stride, old) = (
            self.edit.element_address(object, 0),
            target.stride(object.ty),
            length(target, object),
        );
        if last_byte as u32 >= object.bytes().end {
            let needed =
                (last_byte as u32 - first) / stride + 1 - u32::from(is_text(target, object));
            // A loop would otherwise take one repair for each element.
            let wanted = if attempt > 0 { needed.max(old << attempt.min(3)) } else { needed };
            let wanted =
                Some(wanted.min(LARGEST_GROWTH / stride)).filter(|wanted| *wanted >= needed)?;
            return self.edit.set_length(object, wanted).map(drop);
        }
        let missing = object.address().saturating_sub(last_byte as u32);
        let added = Some(missing.div_ceil(stride).max(1))
            .filter(|_| missing <= FURTHEST_BEFORE && first == object.address())?;
        let inside: Vec<_> = self
            .edit
            .input
            .pointers()
            .filter(|(_, value)| (first.into()..object.bytes().end.into()).contains(value))
            .collect();
        self.edit.set_length(object, old + added)?;
        for (place, value) in inside {
            self.edit.input.set_pointer(target, place, value + u64::from(added * stride));
        }
        self.edit.input.copy(target, object.bytes(), first + added * stride);
        self.edit.input.clear(target, first..first + added * stride);
        Some(())
    }
}
