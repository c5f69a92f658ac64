//! Which of the things that a run read are changed, and within what range.

use std::ops::RangeInclusive;

use evocov_executor::{Cell, slot_address};
use evocov_model::layout::Leaf;

use super::Mutator;
use crate::entry::Entry;

/// Of those that a run read, a strategy sets no more at once.
const MOST_NUMBERS: usize = 24;

impl Mutator<'_> {
    /// An integer argument of the last call.
    pub(super) fn argument(&self, number: u32) -> Option<Cell> {
        let (target, call) = (self.edit.target, self.edit.input.calls.last()?);
        let part = target.frames[call.callable as usize].parameters.get(number as usize)?;
        Cell::new(target.types(), slot_address(call.slot), *part).filter(|it| it.is_integer())
    }

    /// The number of the parameter that a cell is, if the aim is about that parameter.
    fn parameter(&self, cell: Cell) -> Option<u32> {
        let call = self
            .edit
            .input
            .calls
            .last()
            .filter(|_| self.aim.is_some_and(|it| it.function == self.focus.function))?;
        let offset = u64::from(cell.address.checked_sub(slot_address(call.slot))?);
        let mut parts = self.edit.target.frames[call.callable as usize].parameters.iter();
        parts.position(|it| it.offset == offset && it.ty == cell.ty).map(|it| it as u32)
    }

    /// Whether the goal's condition cannot depend on it.
    fn is_idle(&self, cell: Cell) -> bool {
        let idle = self.aim.map_or(0, |it| it.idle);
        idle != 0
            && cell.is_number()
            && self
                .parameter(cell)
                .is_some_and(|number| idle.checked_shr(number).is_some_and(|it| it & 1 == 1))
    }

    /// The values of an integer that may lead to the goal.
    pub fn range(&self, cell: Cell) -> RangeInclusive<i128> {
        let part = Leaf { bits: Some((0, cell.width)), ..Leaf::whole(0, cell.ty) };
        let own = self.edit.target.types().range(part);
        let narrowed =
            self.bounds(cell).map(|it| *it.start().max(own.start())..=*it.end().min(own.end()));
        narrowed.filter(|it| !it.is_empty()).unwrap_or(own)
    }

    fn bounds(&self, cell: Cell) -> Option<&RangeInclusive<i128>> {
        self.aim.filter(|it| !it.bounds.is_empty())?.bounds.get(&self.parameter(cell)?)
    }

    /// Mostly moves a value into the range that the code implies. Exceptions meet conversions that
    /// the range knows nothing of.
    pub(super) fn narrowed(&mut self, cell: Cell, value: i128) -> i128 {
        if self.bounds(cell).is_none_or(|it| it.contains(&cell.integer(value as u128)))
            || self.one_in(8)
        {
            return value;
        }
        let (low, high) = self.range(cell).into_inner();
        let offset = (value.unsigned_abs() % high.abs_diff(low).saturating_add(1)) as i128;
        if low.unsigned_abs() <= high.unsigned_abs() {
            low.wrapping_add(offset)
        } else {
            high.wrapping_sub(offset)
        }
    }

    /// One of the first `count` cells: often one of the last of them, or an argument.
    pub(super) fn recent_cell(&mut self, parent: &Entry, count: usize) -> Option<Cell> {
        let mut tries = 3;
        loop {
            let index = match self.below(8) {
                0..3 => count.checked_sub(1 + self.skewed(4).min(count.saturating_sub(1)))?,
                3 if parent.argument_count > 0 => self.below(parent.argument_count),
                _ => self.below(count.max(1)),
            };
            let cell = *parent.cells.get(index)?;
            tries -= 1;
            if tries == 0 || !self.is_idle(cell) {
                return Some(cell);
            }
        }
    }

    /// The numbers that a run read, or a stretch of them if they are many.
    pub fn numbers(&mut self, parent: &Entry) -> Vec<Cell> {
        let start = self.below(parent.cells.len().saturating_sub(MOST_NUMBERS) + 1);
        let cells = parent.cells[start..].iter().take(MOST_NUMBERS);
        cells.copied().filter(|cell| cell.is_number() && !self.is_idle(*cell)).collect()
    }

    /// Numbers that were read before a goal's condition, the likelier to decide it first.
    pub fn deciding_numbers(&mut self, parent: &Entry, goal: u32) -> Vec<Cell> {
        let compare = self.pick_where(&parent.compares, |it| it.goal == goal);
        let (seen, mut cells) =
            (compare.map_or(parent.cells.len(), |it| it.cells_before as usize), Vec::new());
        for _ in 0..(3 * seen).min(MOST_NUMBERS) {
            let cell = self.recent_cell(parent, seen);
            cells.extend(
                cell.filter(|it| it.is_number() && !self.is_idle(*it) && !cells.contains(it)),
            );
        }
        cells
    }

    /// Gives new values to the numbers that the parent read.
    pub fn randomise(&mut self, parent: &Entry) {
        self.numbers(parent).into_iter().for_each(|cell| self.set_fresh(cell));
        self.reshape_sometimes(parent);
    }

    /// Changes any number of the numbers that the parent read.
    pub fn vary(&mut self, parent: &Entry) {
        let (cells, rarity) = (self.numbers(parent), 1 << self.below(5));
        let first = self.below(cells.len().max(1));
        for (at, cell) in cells.into_iter().enumerate() {
            match (at == first || self.one_in(rarity), self.one_in(2)) {
                (true, true) => self.set_fresh(cell),
                (true, false) => _ = self.change_cell(parent, cell),
                _ => {}
            }
        }
        self.tidy(parent);
    }

    /// For strategies that otherwise change only numbers: changes a pointer, a script or the calls.
    pub fn reshape_sometimes(&mut self, parent: &Entry) {
        match self.below(8) {
            0 | 1 => {
                _ = self
                    .pick_where(&parent.cells, |it| !it.is_number())
                    .map(|it| self.change_cell(parent, *it))
            }
            2 if self.focus.needs_calls => _ = self.change_calls(),
            3 => _ = self.fail_allocation(parent),
            _ => {}
        }
        self.tidy(parent);
    }
}
