//! Changes to the calls that make and drive the objects of C++.

use evocov_executor::{Cell, Class, Link, slot_address};

use evocov_model::cxx::How;

use super::Mutator;
use crate::editor::is_text;

pub const MOST_CALLS: usize = 16;
/// From this depth on, an object is made in the shortest way.
const DEEPEST: u32 = 2;
const LARGEST_FILLED: u32 = 64;

/// A parameter of a call, which is known by its slot.
type Argument = (u32, usize);

impl Mutator<'_> {
    /// `None` unless the cell is an argument that takes an object.
    pub(super) fn handle(&self, cell: Cell) -> Option<Argument> {
        let objects = &self.edit.known.objects.producers;
        let (callable, at) =
            (!objects.is_empty()).then(|| self.edit.known.parameter(self.edit.input, cell))??;
        objects
            .contains_key(&(callable as u32, at))
            .then_some((evocov_executor::slot_of(cell.address.into())?, at))
    }

    fn link(&mut self, (slot, at): Argument, from: Option<u32>) -> Option<()> {
        let call = self.edit.input.calls.iter().find(|it| it.slot == slot)?;
        let to = slot_address(slot)
            + self.edit.target.frames[call.callable as usize].parameters[at].offset as u32;
        self.edit.input.links.retain(|it| it.to != to);
        self.edit.input.links.extend(from.map(|it| Link { to, from: slot_address(it) }));
        Some(())
    }

    /// Gives an argument what an earlier call has returned, or what a new one does.
    pub(super) fn supply(&mut self, argument @ (slot, at): Argument, depth: u32) -> Option<()> {
        let (known, calls) = (self.edit.known, &self.edit.input.calls);
        let index = calls.iter().position(|it| it.slot == slot)?;
        let (callable, callables) = (calls[index].callable, &known.target.scope.callables);
        let producers = &known.objects.producers[&(callable, at)][..];
        let earlier = Vec::from_iter(
            calls[..index].iter().filter(|it| producers.contains(&it.callable)).map(|it| it.slot),
        );
        if callables[callable as usize].member.as_ref()?.inputs[at].handle()?.may_be_null()
            && self.one_in(8)
        {
            return self.link(argument, None);
        }
        if !earlier.is_empty() && (depth >= DEEPEST || !self.one_in(4)) {
            let from = if self.one_in(2) { earlier.last() } else { self.pick(&earlier) };
            return self.link(argument, from.copied());
        }
        let least = callables[*producers.first()? as usize].depth;
        let shallow = producers.partition_point(|it| callables[*it as usize].depth == least);
        let choices =
            if depth >= DEEPEST || self.one_in(2) { &producers[..shallow] } else { producers };
        let producer = *self.pick(choices)?;
        let from = self.add_member(index, producer, None, depth + 1)?;
        self.link(argument, Some(from))?;
        // A fake, or an object with public fields, is of little use until some of them are set.
        for (user, _) in known.objects.users[producer as usize].iter().filter(|it| it.1 == 0) {
            let member = callables[*user as usize].member.as_ref()?;
            if matches!(member.how, How::Setter { is_private: false, .. }) && self.one_in(2) {
                let after = 1 + self.edit.input.calls.iter().position(|it| it.slot == from)?;
                self.add_member(after, *user, Some((0, from)), DEEPEST);
            }
        }
        Some(())
    }

    /// Adds a call with new arguments, and gives its slot. `given` is a parameter that takes the result of the call with that slot.
    pub fn add_member(
        &mut self,
        index: usize,
        callable: u32,
        given: Option<(usize, u32)>,
        depth: u32,
    ) -> Option<u32> {
        (self.edit.input.calls.len() < MOST_CALLS).then_some(())?;
        let frame = self.edit.input.add_call(self.edit.target, index, callable)?;
        for cell in self.arguments(frame) {
            match (self.handle(cell), given) {
                (Some(argument), Some((at, from))) if argument.1 == at => {
                    _ = self.link(argument, Some(from))
                }
                (Some(argument), _) => _ = self.supply(argument, depth),
                _ => self.set_argument(cell),
            }
        }
        Some(frame.slot)
    }

    /// Gives an argument a value, and also the numbers that it points to.
    fn set_argument(&mut self, cell: Cell) {
        self.set_fresh(cell);
        let (target, mut cells) = (self.edit.target, Vec::new());
        let array = self
            .edit
            .array_at(self.edit.bits(cell) as u64)
            .filter(|it| cell.class == Class::Pointer && !is_text(target, *it));
        if let Some(array) = array.filter(|it| it.size <= LARGEST_FILLED) {
            target.cells(self.edit.input, array.bytes(), &mut |it| cells.push(it));
        }
        cells.into_iter().filter(|it| it.is_number()).for_each(|it| self.set_fresh(it));
    }

    /// Those of the calls from `first` on.
    fn handles(&self, first: usize) -> Vec<(Argument, &[u32])> {
        let producers = &self.edit.known.objects.producers;
        let own = |call: &evocov_executor::CallSite| {
            let slot = call.slot;
            producers
                .range((call.callable, 0)..(call.callable + 1, 0))
                .map(move |(key, fitting)| ((slot, key.1), &fitting[..]))
        };
        self.edit.input.calls[first..].iter().flat_map(own).collect()
    }

    pub(super) fn change_objects(&mut self) -> Option<()> {
        let (known, count) = (self.edit.known, self.edit.input.calls.len());
        let index = self.below(count);
        match self.below(12) {
            0 if index + 1 < count => {
                let from = slot_address(self.edit.input.calls[index].slot);
                self.edit
                    .input
                    .links
                    .iter()
                    .all(|it| it.from != from)
                    .then(|| self.edit.input.remove_call(index))?;
            }
            0..3 => return self.change_calls(),
            3..6 => {
                let first = if self.one_in(2) { count - 1 } else { index };
                let arguments = Vec::from_iter(self.handles(first).into_iter().map(|it| it.0));
                self.pick(&arguments).and_then(|it| self.supply(*it, 0))?;
            }
            _ => {
                let index = self.below(count.checked_sub(1).filter(|it| *it > 0)?);
                let giver = self.edit.input.calls[index];
                let (user, at) = *self.pick(&known.objects.users[giver.callable as usize])?;
                let member = known.target.scope.callables[user as usize].member.as_ref()?;
                let place = if matches!(member.how, How::Setter { .. }) && self.one_in(2) {
                    index + 1
                } else if self.one_in(3) {
                    index + 1 + self.below(count - 1 - index)
                } else {
                    count - 1
                };
                let slot = self.add_member(place, user, Some((at, giver.slot)), 1)?;
                let after = 1 + self.edit.input.calls.iter().position(|it| it.slot == slot)?;
                let takers = Vec::from_iter(
                    self.handles(after)
                        .into_iter()
                        .filter(|it| it.1.contains(&user))
                        .map(|it| it.0),
                );
                self.pick(&takers)
                    .filter(|_| !self.one_in(3))
                    .and_then(|it| self.link(*it, Some(slot)));
            }
        }
        self.drop_idle_calls();
        Some(())
    }

    /// Removes the calls that change no object, and whose own nothing takes.
    pub(super) fn drop_idle_calls(&mut self) {
        let (input, callables) = (&mut *self.edit.input, &self.edit.target.scope.callables);
        for index in (0..input.calls.len().saturating_sub(1)).rev() {
            let (call, member) = (
                input.calls[index],
                callables[input.calls[index].callable as usize].member.as_ref(),
            );
            let is_idle = member.is_some_and(|it| {
                it.output.handle().is_some()
                    && it.inputs.iter().filter_map(|it| it.handle()).all(|it| it.is_const)
            });
            if is_idle && input.links.iter().all(|it| it.from != slot_address(call.slot)) {
                input.remove_call(index);
            }
        }
        input.collect_garbage();
    }
}
