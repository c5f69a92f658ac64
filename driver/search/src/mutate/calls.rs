//! Mutation of the sequence of calls, as in EvoSuite: calls are inserted, removed, copied and repeated.
//! The last call is always to the function being searched, and the others prepare its state.

use evocov_analysis::interface::{Producer, Production};
use evocov_executor::{Cell, CellClass, InputObject, Link, ObjectRole, slot_address, slot_of};

use super::Mutator;
use crate::editor::is_text;
use crate::features::Feature;
use crate::random::Draw;
use crate::tuning::calls::{self as tuning, CallChange, MOST_REPEATS, RepeatChange};

impl Mutator<'_> {
    /// Fills an empty input with one call, whose pointers all point to something. The numbers of a
    /// plain call stay zero.
    pub fn start(&mut self, is_plain: bool) {
        if let Some(frame) = self.edit.input.add_call(self.edit.target, 0, self.focus.function) {
            for cell in self.arguments(frame) {
                if cell.class == CellClass::Pointer || !is_plain {
                    self.set_fresh(cell);
                }
            }
            let may_skip = !is_plain && self.random.happens(tuning::SKIP_PREAMBLE);
            if self.edit.input.is_public && !may_skip {
                self.edit.add_preamble();
            }
        }
        self.edit.keep_conventions();
    }

    /// The cells of a call's declared arguments.
    pub(super) fn arguments(&self, frame: InputObject) -> Vec<Cell> {
        let Some(callable) = frame.callable() else { return Vec::new() };
        let size = self.edit.target.frames[callable as usize].declared_size;
        self.edit.cells_in(frame.address()..frame.address() + size.min(tuning::ARGUMENT_BYTES))
    }

    fn has_room_for_call(&self) -> bool {
        self.edit.input.calls.len() < self.focus.most_calls
    }

    pub(super) fn change_calls(&mut self) -> Option<()> {
        self.require(Feature::ChangeCalls)?;
        let count = self.edit.input.calls.len();
        let (index, last) = (self.random.below(count), count - 1);
        match self.random.weighted(CallChange::WEIGHTS) {
            CallChange::Remove if index < last => {
                self.edit.input.remove_call(index);
                self.edit.input.collect_garbage();
                Some(())
            }
            CallChange::Repeat => self.change_repeats(index),
            _ if !self.has_room_for_call() => None,
            CallChange::Copy => {
                let late = last.saturating_sub(self.random.below(tuning::LATE_CALLS));
                let is_any = self.random.happens(tuning::COPY_ANY_CALL);
                self.copy_call(if is_any { index } else { late })
            }
            CallChange::Remove | CallChange::Insert => {
                let callable = *self.random.pick(&self.focus.preparers)?;
                let index = if self.random.coin() { last } else { index };
                self.insert_call(index, callable)
            }
        }
    }

    fn change_repeats(&mut self, index: usize) -> Option<()> {
        let call = self.edit.input.calls[index];
        // Each further object that a maker returned would be lost.
        let is_maker = self.focus.objects.calls[call.callable as usize].only_makes;
        if self.is_unrepeatable(index) || (is_maker && self.edit.input.is_public) {
            return None;
        }
        let old = call.repeat;
        let literal = self.count_literal();
        let new = match (self.random.weighted(RepeatChange::WEIGHTS), literal) {
            (RepeatChange::Literal, Some(literal)) if self.focus.needs_calls => {
                literal.saturating_add_signed(self.nudge() as i32)
            }
            (RepeatChange::Double, _) if self.focus.needs_calls => old * 2,
            _ => {
                let step = self.nudge() * self.positive(tuning::REPEAT_STEP_BITS);
                old.saturating_add_signed(step as i32)
            }
        };
        if new == old || !(1..=MOST_REPEATS).contains(&new) {
            return None;
        }
        self.edit.input.calls[index].repeat = new;
        Some(())
    }

    /// Adds a first call to a producer, whose object becomes an argument of the last call.
    pub(super) fn call_producer(&mut self, argument: Cell) -> Option<()> {
        let (known, target) = (self.edit.known, self.edit.target);
        let is_of_last =
            slot_of(argument.address.into()) == Some(self.edit.input.calls.last()?.slot);
        if !is_of_last || !self.has_room_for_call() {
            return None;
        }
        let (callable, parameter) = known.parameter(self.edit.input, argument)?;
        let producers = known.producers_for(callable, parameter);
        let producer = *self.random.pick(&producers)?;
        let frame = self.edit.input.add_call(target, 0, producer.callable)?;
        for cell in self.arguments(frame) {
            self.set_fresh(cell);
        }
        self.edit.set_pointer(argument, 0);
        let (Production::Stores(output) | Production::Initialises(output)) = producer.way else {
            self.edit.input.links.push(Link::new(argument.address, frame.address()));
            return Some(());
        };
        let output = target.frames[producer.callable as usize].parameters[output];
        let ty = target.scope.object_type(target.types().pointee(output.ty)?)?;
        let object = self.edit.new_object(ty, 1, ObjectRole::Data)?.address();
        self.edit.set_pointer(Cell::new(target.types(), frame.address(), output)?, object.into());
        if let Production::Stores(_) = producer.way {
            self.edit.input.links.push(Link::new(argument.address, object));
        } else {
            self.edit.set_pointer(argument, object.into());
        }
        self.edit.input.collect_garbage();
        Some(())
    }

    /// For an input that ends in a call to `producer`: adds a call to the function being searched, which
    /// is passed the producer's object in `parameter`.
    pub fn call_with_produced_object(
        &mut self,
        parameter: usize,
        producer: Producer,
    ) -> Option<()> {
        if !self.has_room_for_call() {
            return None;
        }
        let (target, count) = (self.edit.target, self.edit.input.calls.len());
        let producing_call = *self.edit.input.calls.last()?;
        let frame = self.edit.input.add_call(target, count, self.focus.function)?;
        let argument = self.edit.argument(self.edit.input.calls[count], parameter)?;
        for cell in self.arguments(frame) {
            if cell != argument {
                self.set_fresh(cell);
            }
        }
        let from = match producer.way {
            Production::Returns => slot_address(producing_call.slot),
            Production::Stores(output) | Production::Initialises(output) => {
                self.edit.address_in(self.edit.argument(producing_call, output)?) as u32
            }
        };
        match producer.way {
            _ if from == 0 => return None,
            Production::Initialises(_) => self.edit.set_pointer(argument, from.into()),
            _ => self.edit.input.links.push(Link::new(argument.address, from)),
        }
        self.edit.keep_conventions();
        Some(())
    }

    /// Puts a copy of a call after it, with one argument changed.
    pub(super) fn copy_call(&mut self, index: usize) -> Option<()> {
        let cells = self.duplicate_call(index)?;
        let may_change = |cell: &Cell| {
            let is_own_text = |text| is_text(self.edit.target, text) && self.edit.input.is_public;
            cell.class != CellClass::Pointer || self.edit.pointee(*cell).is_some_and(is_own_text)
        };
        if let Some(&cell) = self.random.pick_where(&cells, may_change) {
            if cell.is_integer() && self.random.coin() {
                self.edit.set_integer(cell, self.edit.integer(cell).wrapping_add(1));
            } else {
                self.set_fresh(cell);
            }
        }
        Some(())
    }

    /// Puts a copy of a call after it, and gives the cells of its arguments and feeds.
    pub(super) fn duplicate_call(&mut self, index: usize) -> Option<Vec<Cell>> {
        if !self.has_room_for_call() || self.is_unrepeatable(index) {
            return None;
        }
        let (target, original) = (self.edit.target, self.edit.input.calls[index]);
        let frame = self.edit.input.add_call(target, index + 1, original.callable)?;
        let old_frame = slot_address(original.slot)..slot_address(original.slot) + frame.size;
        self.edit.input.copy(target, old_frame.clone(), frame.address());
        for link in self.edit.input.links.clone() {
            if old_frame.contains(&link.to) {
                let to = link.to - old_frame.start + frame.address();
                self.edit.input.links.push(Link { to, ..link });
            }
        }
        self.copy_feeds(original.slot, frame.slot);

        let mut cells = self.arguments(frame);
        for (feed, call, _) in self.edit.input.feeds() {
            if call == frame.slot {
                cells.extend(self.edit.cells_in(feed.bytes()));
            }
        }
        Some(cells)
    }

    /// The new call takes the structs that the last call does, and hands that what it returns.
    fn insert_call(&mut self, index: usize, callable: u32) -> Option<()> {
        let (target, types) = (self.edit.target, self.edit.target.types());
        let last_frame = slot_address(self.edit.input.calls.last()?.slot);
        let mut shared = self.arguments(self.edit.input.object_at(last_frame.into())?);
        shared.retain(|cell| {
            // A pointer to a pointer may be the head of a list.
            let to = types.pointee(cell.ty).map(|to| types.pointee(to).unwrap_or(to));
            let needs_object = self.object_argument(*cell).is_some_and(|(_, own)| own.is_required);
            cell.field.is_none()
                && to.is_some_and(|to| types.as_record(to).is_some())
                && !(needs_object && self.edit.input.is_public)
        });
        let frame = self.edit.input.add_call(target, index, callable)?;
        for cell in self.arguments(frame) {
            if let Some(same) =
                self.random.pick_where(&shared, |other| types.same(other.ty, cell.ty))
                && cell.field.is_none()
                && !self.random.happens(tuning::UNSHARED_OBJECT)
            {
                self.share_argument(*same, cell, index);
            } else {
                self.set_fresh(cell);
            }
        }
        let result = target.scope.callables[callable as usize].result;
        if let Some(taker) = self.random.pick_where(&shared, |cell| types.same(cell.ty, result)) {
            self.edit.set_pointer(*taker, 0);
            self.edit.input.links.push(Link::new(taker.address, frame.address()));
        }
        Some(())
    }

    /// Gives `copy`, an argument of the call at `index`, the object that `original` has. If a call makes
    /// that object, it must be an earlier one.
    fn share_argument(&mut self, original: Cell, copy: Cell, index: usize) {
        self.edit.set_pointer(copy, self.edit.address_in(original));
        let input = &mut *self.edit.input;
        let is_from_earlier = |link: &Link| {
            index > 0
                && input.calls[index..].iter().all(|call| slot_address(call.slot) != link.from)
        };
        let link =
            input.links.iter().find(|link| link.to == original.address && is_from_earlier(link));
        if let Some(&link) = link {
            input.links.push(Link { to: copy.address, ..link });
        }
    }
}
