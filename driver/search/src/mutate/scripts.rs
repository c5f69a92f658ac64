//! Mutation of the scripts of stubs.
//!
//! A stub has a *channel* for its result and for each parameter that it writes through. A channel's
//! *script* has an item for each call, and its last item is given for ever after.

use evocov_executor::{Cell, CellClass, ENVIRONMENT, InputObject, ObjectRole};

use super::Mutator;
use crate::editor::length;
use crate::entry::CorpusEntry;
use crate::features::Feature;
use crate::random::Draw;
use crate::tuning::pointers as tuning;

impl Mutator<'_> {
    pub(super) fn change_script(&mut self, parent: &CorpusEntry, channel: Cell) -> Option<()> {
        if self.edit.bits(channel) != 0 {
            if self.random.happens(tuning::REMOVE_SCRIPT) {
                self.edit.set_pointer(channel, 0);
                return Some(());
            }
            if self.random.happens(tuning::DELAY_SCRIPT) && self.delay(channel).is_some() {
                return Some(());
            }
        }
        let cell = self.scripted_cell(parent, channel)?;
        self.change_cell(parent, cell);
        Some(())
    }

    /// Makes sure that a channel has a script, mostly with an item for each call that the parent made.
    fn ensure_script(
        &mut self,
        parent: Option<&CorpusEntry>,
        channel: Cell,
    ) -> Option<InputObject> {
        let target = self.edit.target;
        let (stub, _) = target.channel_owner((channel.address - ENVIRONMENT) / 8 - 1)?;
        let calls = parent.and_then(|parent| parent.calls_of_stub(target.channels[stub].start));
        let wanted = if self.random.happens(tuning::SINGLE_ITEM_SCRIPT) {
            1
        } else {
            calls.unwrap_or(1).min(tuning::LONGEST_NEW_SCRIPT)
        };
        let Some(mut script) = self.edit.pointee(channel) else {
            let script = self.edit.new_object(channel.ty, wanted, ObjectRole::Script)?;
            self.edit.set_pointer(channel, script.address().into());
            return Some(script);
        };
        // The last item repeats, so writing it out changes nothing yet.
        for index in length(target, script)..wanted {
            script = self.edit.resize(script, index + 1)?;
            let [last, new] =
                [index - 1, index].map(|item| self.edit.element_address(script, item));
            self.edit.input.copy(target, last..new, new);
            // Each call gets an object of its own, or none could change alone.
            if self.edit.input.holds_pointer(new) {
                let aligned = new & !(target.types().pointer_size as u32 - 1);
                if let Some(object) = self.edit.array_at(self.edit.input.pointer(target, aligned)) {
                    let copy = self.edit.copy_object(object)?;
                    self.edit.input.set_pointer(target, new, copy.address().into());
                }
            }
        }
        Some(script)
    }

    /// A scalar of a channel's script: of a result, or of an object that the stub writes.
    pub(super) fn scripted_cell(&mut self, parent: &CorpusEntry, channel: Cell) -> Option<Cell> {
        let script = self.ensure_script(Some(parent), channel)?;
        let cell = self.cell_of(script)?;
        if cell.class != CellClass::Pointer || self.edit.bits(cell) != 0 {
            return Some(cell);
        }
        self.point_to_new(cell)?;
        self.cell_of(self.edit.pointee(cell)?)
    }

    /// For a cell of an object that a stub gives to several calls, the same cell in a copy that only the last
    /// of them gets. What the earlier calls got is often what led the code to the last.
    pub(super) fn in_last_call(&mut self, parent: &CorpusEntry, cell: Cell) -> Option<Cell> {
        let shared = self.edit.array_holding(cell.address.into())?;
        let gives_shared = |channel: &&Cell| {
            channel.class == CellClass::Channel
                && self.last_given(**channel).is_some_and(|last| last.slot == shared.slot)
        };
        let channel = *parent.cells.iter().find(gives_shared)?;
        self.ensure_script(Some(parent), channel)?;
        let address = self.last_given(channel)?.address() + (cell.address - shared.address());
        Some(Cell { address, ..cell })
    }

    /// The object that the last item of a channel's script points to.
    fn last_given(&self, channel: Cell) -> Option<InputObject> {
        let script = self.edit.pointee(channel)?;
        let last = self.edit.element(script, length(self.edit.target, script).checked_sub(1)?)?;
        if last.class == CellClass::Pointer { self.edit.pointee(last) } else { None }
    }

    /// Any scalar of an object, most often of its last element.
    fn cell_of(&mut self, object: InputObject) -> Option<Cell> {
        let last = length(self.edit.target, object).saturating_sub(1);
        let index = if self.random.coin() { last } else { self.up_to(last) };
        let start = self.edit.element_address(object, index);
        let size = self.edit.target.stride(object.ty).min(tuning::ELEMENT_BYTES);
        self.random.pick(&self.edit.cells_in(start..start + size)).copied()
    }

    /// Keeps another unit's function from running, given the address of its channel. Its result is then zero.
    pub fn stub_out(&mut self, channel: u32) -> Option<()> {
        let cell = self.edit.cells_in(channel..channel + 1).pop()?;
        if cell.class != CellClass::Channel || self.edit.bits(cell) != 0 {
            return None;
        }
        self.ensure_script(None, cell).map(drop)
    }

    /// Makes a stub that returned a null pointer return an object.
    pub(super) fn return_new_object(&mut self, channel: Cell) -> Option<()> {
        let script = self.ensure_script(None, channel)?;
        let cell = self.cell_of(script).filter(|cell| cell.class == CellClass::Pointer)?;
        self.point_to_new(cell)
    }

    /// Ends a script with another item. A loop may hang on the last one, which comes for ever.
    pub fn end_script(&mut self) -> Option<()> {
        let objects = &self.edit.input.objects;
        let script = *self.random.pick_where(objects, |object| object.repeats_last_item())?;
        let count = length(self.edit.target, script);
        let script = self.edit.resize(script, count + 1)?;
        // The new item is zero, which is no change after a zero.
        if let Some(last) = self.edit.element(script, count.saturating_sub(1))
            && last.is_integer()
            && self.edit.bits(last) == 0
        {
            let failure = self.with_any_sign(1);
            self.edit.set_integer(self.edit.element(script, count)?, failure);
        }
        Some(())
    }

    /// Has an item of a script last for as many calls as a number in the code says, like a device
    /// that answers only after a time-out.
    fn delay(&mut self, channel: Cell) -> Option<()> {
        self.require(Feature::DelayStub)?;
        let script = self.edit.pointee(channel)?;
        let count = length(self.edit.target, script);
        if count < 2 || self.cell_of(script)?.class == CellClass::Pointer {
            return None;
        }
        let literals = &self.focus.literals.integers;
        let calls =
            *self.random.pick_where(literals, |literal| *literal >= tuning::SHORTEST_DELAY)?;
        let copies = calls + self.nudge() - 1;
        let index = self.random.below(count as usize - 1) as u32;
        self.repeat_elements(script, index, 1, copies.try_into().ok()?)
    }
}
