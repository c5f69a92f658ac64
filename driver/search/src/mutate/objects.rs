//! Mutation of the calls that make and drive objects which only calls can make, as those of C++ classes.
//!
//! As in Randoop and EvoSuite, an argument takes the result of an earlier call, and a missing object is
//! made by calling one of its producers, whose own arguments are supplied in turn.

use evocov_executor::{Cell, CellClass, Link, slot_address, slot_of};
use evocov_model::cxx::How;

use super::Mutator;
use crate::editor::is_text;
use crate::random::Draw;
use crate::tuning::calls::{
    self as tuning, DEEPEST_PRODUCER, MOST_CALLS_WITH_OBJECTS, ObjectChange,
};

/// A parameter of one call that takes an object. Calls are known by their slots, which stay the same
/// when other calls are inserted.
#[derive(Clone, Copy)]
pub(super) struct ObjectArgument {
    call: u32,
    parameter: usize,
}

impl Mutator<'_> {
    /// `None` unless the cell is an argument that takes an object.
    pub(super) fn object_argument(&self, cell: Cell) -> Option<ObjectArgument> {
        let producers = &self.edit.known.interface.classes.producers;
        if producers.is_empty() {
            return None;
        }
        let (callable, parameter) = self.edit.known.parameter(self.edit.input, cell)?;
        let argument = ObjectArgument { call: slot_of(cell.address.into())?, parameter };
        producers.contains_key(&(callable as u32, parameter)).then_some(argument)
    }

    fn index_of_call(&self, slot: u32) -> Option<usize> {
        self.edit.input.calls.iter().position(|call| call.slot == slot)
    }

    /// Passes an argument the result of the call in the slot `giver`, or else null.
    fn pass(&mut self, argument: ObjectArgument, giver: Option<u32>) -> Option<()> {
        let call = self.edit.input.calls[self.index_of_call(argument.call)?];
        let part = self.edit.target.frames[call.callable as usize].parameters[argument.parameter];
        let to = slot_address(argument.call) + part.offset as u32;
        self.edit.unlink(to);
        self.edit.input.links.extend(giver.map(|giver| Link { to, from: slot_address(giver) }));
        Some(())
    }

    /// Gives an argument what an earlier call has returned, or what a new one does. `depth` counts the
    /// producers that are being called for each other's sake.
    pub(super) fn supply(&mut self, argument: ObjectArgument, depth: u32) -> Option<()> {
        let (known, callables) = (self.edit.known, &self.edit.target.scope.callables);
        let index = self.index_of_call(argument.call)?;
        let callable = self.edit.input.calls[index].callable;
        let taken = &callables[callable as usize].member.as_ref()?.inputs[argument.parameter];
        if taken.handle()?.may_be_null() && self.random.happens(tuning::NULL_OBJECT) {
            return self.pass(argument, None);
        }

        let producers = &known.interface.classes.producers[&(callable, argument.parameter)][..];
        let mut earlier = Vec::new();
        for call in &self.edit.input.calls[..index] {
            if producers.contains(&call.callable) {
                earlier.push(call.slot);
            }
        }
        let is_deep = depth >= DEEPEST_PRODUCER;
        if !earlier.is_empty() && (is_deep || !self.random.happens(tuning::SECOND_OBJECT)) {
            let giver =
                if self.random.coin() { earlier.last() } else { self.random.pick(&earlier) };
            return self.pass(argument, giver.copied());
        }

        // Producers are sorted by how many other producers they need.
        let depth_of = |producer: &u32| callables[*producer as usize].depth;
        let least = depth_of(producers.first()?);
        let shallowest = &producers[..producers.partition_point(|other| depth_of(other) == least)];
        let choices = if is_deep || self.random.coin() { shallowest } else { producers };
        let producer = *self.random.pick(choices)?;
        let giver = self.add_call_with_objects(index, producer, None, depth + 1)?;
        self.pass(argument, Some(giver))?;
        self.call_some_setters(producer, giver)
    }

    /// A fake, or an object with public fields, is of little use until some of them are set.
    fn call_some_setters(&mut self, producer: u32, giver: u32) -> Option<()> {
        let (known, callables) = (self.edit.known, &self.edit.target.scope.callables);
        for &(user, parameter) in &known.interface.classes.users[producer as usize] {
            if parameter == 0
                && let How::Setter { is_private: false, .. } =
                    callables[user as usize].member.as_ref()?.how
                && self.random.happens(tuning::CALL_SETTER)
            {
                let after = self.index_of_call(giver)? + 1;
                self.add_call_with_objects(after, user, Some((0, giver)), DEEPEST_PRODUCER);
            }
        }
        Some(())
    }

    /// Adds a call with fresh arguments, and gives its slot. `given` is one of its parameters, and the
    /// slot of the call whose result that takes.
    pub fn add_call_with_objects(
        &mut self,
        index: usize,
        callable: u32,
        given: Option<(usize, u32)>,
        depth: u32,
    ) -> Option<u32> {
        if self.edit.input.calls.len() >= MOST_CALLS_WITH_OBJECTS {
            return None;
        }
        let frame = self.edit.input.add_call(self.edit.target, index, callable)?;
        for cell in self.arguments(frame) {
            match (self.object_argument(cell), given) {
                (Some(argument), Some((parameter, giver))) if argument.parameter == parameter => {
                    _ = self.pass(argument, Some(giver))
                }
                (Some(argument), _) => _ = self.supply(argument, depth),
                (None, _) => self.set_plain_argument(cell),
            }
        }
        Some(frame.slot)
    }

    /// Gives an argument a fresh value, and also the numbers that it points to.
    fn set_plain_argument(&mut self, cell: Cell) {
        self.set_fresh(cell);
        if cell.class == CellClass::Pointer
            && let Some(array) = self.edit.pointee(cell)
            && !is_text(self.edit.target, array)
            && array.size <= tuning::LARGEST_FILLED_ARGUMENT
        {
            for element in self.edit.cells_in(array.bytes()) {
                if element.is_number() {
                    self.set_fresh(element);
                }
            }
        }
    }

    /// The arguments of the calls from `first` on that take objects, and whose producers fit.
    fn object_arguments(&self, first: usize, fits: impl Fn(&[u32]) -> bool) -> Vec<ObjectArgument> {
        let mut arguments = Vec::new();
        for call in &self.edit.input.calls[first..] {
            let own = (call.callable, 0)..(call.callable + 1, 0);
            for (&(_, parameter), producers) in
                self.edit.known.interface.classes.producers.range(own)
            {
                if fits(producers) {
                    arguments.push(ObjectArgument { call: call.slot, parameter });
                }
            }
        }
        arguments
    }

    pub(super) fn change_objects(&mut self) -> Option<()> {
        let count = self.edit.input.calls.len();
        let (index, last) = (self.random.below(count), count - 1);
        match self.random.weighted(ObjectChange::WEIGHTS) {
            ObjectChange::RemoveUnused if index < last => {
                if self.is_result_used(index) {
                    return None;
                }
                self.edit.input.remove_call(index);
            }
            ObjectChange::RemoveUnused | ObjectChange::ChangeCalls => return self.change_calls(),
            ObjectChange::Resupply => {
                let first = if self.random.coin() { last } else { index };
                let arguments = self.object_arguments(first, |_| true);
                let argument = *self.random.pick(&arguments)?;
                self.supply(argument, 0)?;
            }
            ObjectChange::UseObject => self.use_object()?,
        }
        self.drop_idle_calls();
        Some(())
    }

    /// Adds a call that takes the result of an earlier one, and mostly passes its own result on.
    fn use_object(&mut self) -> Option<()> {
        let (known, last) = (self.edit.known, self.edit.input.calls.len() - 1);
        if last == 0 {
            return None;
        }
        let index = self.random.below(last);
        let giver = self.edit.input.calls[index];
        let (user, parameter) =
            *self.random.pick(&known.interface.classes.users[giver.callable as usize])?;
        let member = known.target.scope.callables[user as usize].member.as_ref()?;
        let place = if matches!(member.how, How::Setter { .. }) && self.random.coin() {
            index + 1
        } else if self.random.happens(tuning::USE_ANYWHERE) {
            index + 1 + self.random.below(last - index)
        } else {
            last
        };
        let slot = self.add_call_with_objects(place, user, Some((parameter, giver.slot)), 1)?;
        let after = self.index_of_call(slot)? + 1;
        let takers = self.object_arguments(after, |producers| producers.contains(&user));
        if let Some(taker) = self.random.pick(&takers)
            && !self.random.happens(tuning::IGNORE_RESULT)
        {
            self.pass(*taker, Some(slot));
        }
        Some(())
    }

    fn is_result_used(&self, index: usize) -> bool {
        let result = slot_address(self.edit.input.calls[index].slot);
        self.edit.input.links.iter().any(|link| link.from == result)
    }

    /// Removes the calls that change no object, and that make one which nothing takes.
    pub(super) fn drop_idle_calls(&mut self) {
        for index in (0..self.edit.input.calls.len().saturating_sub(1)).rev() {
            let callable = self.edit.input.calls[index].callable as usize;
            let Some(member) = &self.edit.target.scope.callables[callable].member else { continue };
            let mut taken = member.inputs.iter().filter_map(|input| input.handle());
            if member.output.handle().is_some()
                && taken.all(|object| object.is_const)
                && !self.is_result_used(index)
            {
                self.edit.input.remove_call(index);
            }
        }
        self.edit.input.collect_garbage();
    }
}
