//! Repairs a run that subtracted or ordered pointers into different objects, by making them the
//! two ends of one.

use evocov_executor::{Cell, Class, Outcome, Role, slot_of};

use super::Mutator;
use crate::editor::length;

impl Mutator<'_> {
    /// Either pointer may have been null.
    pub(super) fn repair_range(&mut self, outcome: &Outcome) -> Option<()> {
        let (start, end) = outcome.pointers_apart()?;
        let is_end_first = start != 0 && (end == 0 || self.one_in(2));
        let tries = if is_end_first { [true, false] } else { [false, true] };
        tries.into_iter().find_map(|moves_end| {
            let (moved, kept) = if moves_end { (end, start) } else { (start, end) };
            let cell = self.source_of(outcome, moved, kept)?;
            let value = self.place_beside(kept, moves_end)?;
            self.can_point_to(cell, value).then(|| self.edit.set_pointer(cell, value))
        })?;
        self.edit.input.collect_garbage();
        Some(())
    }

    /// A pointer of the input that `value` may have come from, and that could point where `other` does.
    fn source_of(&mut self, outcome: &Outcome, value: u32, other: u32) -> Option<Cell> {
        let (target, input) = (self.edit.target, &*self.edit.input);
        let mut cells = Vec::new();
        if value == 0 {
            cells = self.null_suspects(outcome);
        }
        for (place, held) in input.pointers() {
            if slot_of(held).is_some() && slot_of(held) == slot_of(value.into()) {
                target.cells(input, place..place + 1, &mut |cell| cells.push(cell));
            }
        }
        let (types, element) = (target.types(), input.object_at(other.into()).map(|it| it.ty));
        cells.retain(|cell| {
            let Some(to) = types.pointee(cell.ty) else { return false };
            let is_untyped = types.is_void(to) || types.is_byte(to);
            let fits = element
                .is_none_or(|element| is_untyped || target.scope.object_type(to) == Some(element));
            cell.class == Class::Pointer && fits
        });
        // The code has often moved a pointer on, but more often not.
        let exact = cells.iter().find(|cell| self.edit.bits(**cell) == value.into()).copied();
        match exact {
            Some(cell) if !self.one_in(3) => Some(cell),
            _ => self.pick(&cells).copied(),
        }
    }

    /// An end or a start for a range that has `other` as its other end. It is mostly the furthest.
    fn place_beside(&mut self, other: u32, is_end: bool) -> Option<u64> {
        let Some(array) = self.edit.array_at(other.into()).filter(|it| it.role == Role::Data)
        else {
            return (other != 0).then_some(other.into());
        };
        let count = length(self.edit.target, array);
        let index = match self.one_in(4) {
            true => self.below(count as usize + 1) as u32,
            false if is_end => count,
            false => 0,
        };
        Some(self.edit.element_address(array, index).into())
    }
}
