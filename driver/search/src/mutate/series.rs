//! Operators for code that is called again and again, as a controller's step function is: variables
//! that change between the calls, and counters that take many of them.
//!
//! A *feed* is a value that is written to a variable just before one call.

use evocov_executor::{Cell, ObjectRole, Operands};
use evocov_model::layout::Leaf;

use super::Mutator;
use crate::editor::Editor;
use crate::entry::{CorpusEntry, TracedComparison};
use crate::features::Feature;
use crate::random::Draw;
use crate::tuning::calls::{LONGEST_WAVE, MOST_REPEATS, REPEAT_EARLIER_CALL};

impl Mutator<'_> {
    /// Whether a cell is a number in a plain struct, or in a variable that the function does not keep its state in.
    fn can_feed(&self, cell: Cell) -> bool {
        let (target, types) = (self.edit.target, self.edit.target.types());
        let is_plain_number = types.spell_plainly(cell.ty).is_some()
            && !types[cell.ty].is_volatile
            && !types[cell.ty].is_const
            && !cell.field.is_some_and(|(record, field)| {
                types.record(record).fields[field as usize].bit_width.is_some()
            });
        let Some(global) = target.global_at(cell.address.into()) else {
            let holder = self.edit.data_at(cell.address.into());
            return is_plain_number
                && cell.field.is_some()
                && self.may_store_in_objects()
                && holder.is_some_and(|holder| self.edit.known.is_plain_data(holder.ty));
        };
        let assigned = &self.edit.known.reach(self.focus.function as usize).assigned;
        global.bytes != target.fake_libc
            && !assigned.contains(global.name)
            && !target.scope.writable.contains_key(global.name)
            && is_plain_number
    }

    /// Adds a last call, before which such a variable gets another value.
    pub(super) fn feed_variable(&mut self, parent: &CorpusEntry) -> Option<()> {
        self.require(Feature::FeedVariable)?;
        let (target, types) = (self.edit.target, self.edit.target.types());
        let cells =
            Vec::from_iter(parent.cells.iter().copied().filter(|cell| self.can_feed(*cell)));
        let variable = *self.random.pick(&cells)?;
        if self.edit.input.feeds().any(|(_, _, fed)| fed == variable.address) {
            return None;
        }
        self.copy_call(self.edit.input.calls.len() - 1)?;
        // Every call is fed the value that the variable had, and then the last is changed.
        let (ty, bits) = (types[variable.ty].plain, self.edit.bits(variable));
        let mut last_feed = None;
        for call in self.edit.input.calls.clone() {
            if call.callable == self.focus.function {
                let role = ObjectRole::Feed { call: call.slot, to: variable.address };
                let feed = self.edit.input.add_object(ty, types[ty].size as u32, role)?;
                let cell = Cell::new(types, feed.address(), Leaf::whole(0, ty))?;
                cell.set(target, self.edit.input, bits);
                last_feed = Some(cell);
            }
        }
        self.change_cell(parent, last_feed?)
    }

    /// Gives the call in the slot `copy` the feeds of that in the slot `original`.
    pub(super) fn copy_feeds(&mut self, original: u32, copy: u32) -> Option<()> {
        for (feed, call, to) in Vec::from_iter(self.edit.input.feeds()) {
            if call == original {
                let role = ObjectRole::Feed { call: copy, to };
                let new = self.edit.input.add_object(feed.ty, feed.size, role)?;
                self.edit.input.copy(self.edit.target, feed.bytes(), new.address());
            }
        }
        Some(())
    }

    /// Takes an operand of the goal for a count of calls, and extrapolates how many more are needed. The
    /// last call is repeated if it has moved the operand, and otherwise an earlier one.
    pub(super) fn repeat_until(&mut self, parent: &CorpusEntry, goal: Option<u32>) -> Option<()> {
        let mut latest_first = parent.comparisons.iter().rev().filter(|comparison| {
            Some(comparison.goal) == goal && comparison.operands == Operands::Integer
        });
        let gap = |comparison: &TracedComparison| {
            i128::from(comparison.right.wrapping_sub(comparison.left) as i64)
        };
        let (latest, count) = (latest_first.next()?, self.edit.input.calls.len());
        let (index, needed) = match latest_first.next() {
            Some(previous) if !self.random.happens(REPEAT_EARLIER_CALL) => {
                (count - 1, gap(latest).checked_div(gap(previous) - gap(latest))?)
            }
            _ if count > 1 => {
                let index = self.random.below(count - 1);
                let repeats = i128::from(self.edit.input.calls[index].repeat);
                (index, (gap(latest) * repeats).checked_div((latest.left as i64).into())?)
            }
            _ => return None,
        };
        if !(1..MOST_REPEATS.into()).contains(&needed) {
            return None;
        }
        // One more may be needed to get past the limit.
        let more = needed as u32 + u32::from(!self.random.coin());
        if self.is_unrepeatable(index) {
            return None;
        }
        let call = &mut self.edit.input.calls[index];
        if count == 1 && call.repeat <= 1 {
            // The operand has changed within a single call, so it counts something else.
            return None;
        }
        call.repeat = (call.repeat + more).min(MOST_REPEATS);
        Some(())
    }

    /// Adds calls in which one input moves in equal steps, each held for as long as the last call is: a ramp,
    /// or a wave that turns back after some steps.
    pub(super) fn add_wave(&mut self, parent: &CorpusEntry) -> Option<()> {
        if self.random.coin() {
            self.feed_variable(parent);
        }
        let first = self.duplicate_call(self.edit.input.calls.len() - 1)?;
        let numbers = Vec::from_iter((0..first.len()).filter(|at| first[*at].is_number()));
        let moving = *self.random.pick(&numbers)?;
        let value = |edit: &Editor, cell: Cell| {
            if cell.is_integer() { edit.integer(cell) as f64 } else { edit.real(cell) }
        };
        let start = value(&self.edit, first[moving]);
        self.change_cell(parent, first[moving])?;
        let mut level = value(&self.edit, first[moving]);
        let (mut step, half_period) = (level - start, 1 + self.random.below(LONGEST_WAVE));
        for number in 1..=1 + self.random.below(LONGEST_WAVE - 1) {
            let Some(cells) = self.duplicate_call(self.edit.input.calls.len() - 1) else { break };
            if number % half_period == 0 {
                step = -step;
            }
            level += step;
            match cells.get(moving) {
                Some(cell) if cell.is_integer() => self.edit.set_integer(*cell, level as i128),
                Some(cell) if cell.is_number() => self.edit.set_real(*cell, level),
                _ => break,
            }
        }
        Some(())
    }

    /// Adds a last call with other inputs, to see what follows from the state that the others have built.
    pub fn extend_series(&mut self, parent: &CorpusEntry) -> Option<()> {
        if self.random.coin() && self.feed_variable(parent).is_some() {
            return Some(());
        }
        self.copy_call(self.edit.input.calls.len() - 1)
    }
}
