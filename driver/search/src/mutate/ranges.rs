//! Repairs a run that subtracted or ordered pointers into different objects, by making them the two
//! ends of one array.

use evocov_executor::{Cell, CellClass, Outcome, slot_of};

use super::Mutator;
use crate::editor::length;
use crate::features::Feature;
use crate::random::Draw;
use crate::tuning::repairs::{BLAME_MOVED_POINTER, PARTIAL_RANGE};

impl Mutator<'_> {
    /// Either pointer may have been null, and then that is the one to move.
    pub(super) fn repair_range(&mut self, outcome: &Outcome) -> Option<()> {
        self.require(Feature::RepairRange)?;
        let (start, end) = outcome.pointers_apart()?;
        let tries_end_first = start != 0 && (end == 0 || self.random.coin());
        for moves_end in [tries_end_first, !tries_end_first] {
            let (moved, kept) = if moves_end { (end, start) } else { (start, end) };
            if let Some(cell) = self.source_of_pointer(outcome, moved, kept)
                && let Some(address) = self.other_end(kept, moves_end)
                && self.can_point_to(cell, address)
            {
                self.edit.set_pointer(cell, address);
                self.edit.input.collect_garbage();
                return Some(());
            }
        }
        None
    }

    /// A pointer of the input that `moved` may have come from, and that could point where `kept` does.
    fn source_of_pointer(&mut self, outcome: &Outcome, moved: u32, kept: u32) -> Option<Cell> {
        let (target, types) = (self.edit.target, self.edit.target.types());
        let mut cells = if moved == 0 { self.null_suspects(outcome) } else { Vec::new() };
        for (place, held) in self.edit.input.pointers() {
            if slot_of(held).is_some() && slot_of(held) == slot_of(moved.into()) {
                cells.extend(self.edit.cells_in(place..place + 1));
            }
        }
        let array = self.edit.input.object_at(kept.into());
        cells.retain(|cell| {
            let Some(to) = types.pointee(cell.ty) else { return false };
            let is_untyped = types.is_void(to) || types.is_byte(to);
            cell.class == CellClass::Pointer
                && array.is_none_or(|array| {
                    is_untyped || target.scope.object_type(to) == Some(array.ty)
                })
        });
        match cells.iter().find(|cell| self.edit.bits(**cell) == moved.into()) {
            Some(exact) if !self.random.happens(BLAME_MOVED_POINTER) => Some(*exact),
            _ => self.random.pick(&cells).copied(),
        }
    }

    /// An end, or else a start, for a range that has `kept` at its other side.
    fn other_end(&mut self, kept: u32, is_end: bool) -> Option<u64> {
        let Some(array) = self.edit.data_at(kept.into()) else {
            return (kept != 0).then_some(kept.into());
        };
        let count = length(self.edit.target, array);
        let furthest = if is_end { count } else { 0 };
        let index = if self.random.happens(PARTIAL_RANGE) { self.up_to(count) } else { furthest };
        Some(self.edit.element_address(array, index).into())
    }
}
