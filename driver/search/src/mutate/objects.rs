//! Mutation of the calls that make and drive objects which only calls can make: those of C++ classes, and
//! in a public input also the structs that the interface manages.
//!
//! As in Randoop and EvoSuite, an argument takes the object of an earlier call, and a missing object is
//! made by calling one of its makers, whose own arguments are supplied in turn, or is taken from the pool.

use evocov_analysis::interface::{Maker, ObjectParameter, Production};
use evocov_executor::{Cell, CellClass, Input, Link, slot_of};
use evocov_model::cxx::How;

use super::Mutator;
use crate::editor::{Editor, is_text};
use crate::input_scope::InputScope;
use crate::random::Draw;
use crate::tuning::calls::{self as tuning, DEEPEST_PRODUCER, ObjectChange};

/// A parameter of one call that takes an object. Calls are known by their slots, which stay the same
/// when other calls are inserted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ObjectArgument {
    call: u32,
    parameter: usize,
}

/// The object that one call gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct GivenObject {
    pub call: u32,
    pub maker: Maker,
}

impl<'a> Mutator<'a> {
    /// `None` unless the cell is an argument that takes an object.
    pub(super) fn object_argument(
        &self,
        cell: Cell,
    ) -> Option<(ObjectArgument, &'a ObjectParameter)> {
        if self.focus.objects.parameters.is_empty() {
            return None;
        }
        let (callable, parameter) = self.edit.known.parameter(self.edit.input, cell)?;
        let argument = ObjectArgument { call: slot_of(cell.address.into())?, parameter };
        Some((argument, self.focus.objects.parameters.get(&(callable as u32, parameter))?))
    }

    fn index_of_call(&self, slot: u32) -> Option<usize> {
        self.edit.input.calls.iter().position(|call| call.slot == slot)
    }

    fn place_of(&self, object: GivenObject) -> Option<u32> {
        let call = self.edit.input.calls[self.index_of_call(object.call)?];
        Some(self.edit.place_of_object(call, object.maker)).filter(|place| *place != 0)
    }

    /// Passes an argument an object, or else null.
    fn pass(&mut self, argument: ObjectArgument, object: Option<GivenObject>) -> Option<()> {
        let call = self.edit.input.calls[self.index_of_call(argument.call)?];
        let to = self.edit.argument_address(call, argument.parameter);
        self.edit.unlink(to);
        self.edit.input.set_pointer(self.edit.target, to, 0);
        let Some(object) = object else { return Some(()) };
        let from = self.place_of(object)?;
        match object.maker.way {
            Production::Initialises(_) => {
                self.edit.input.set_pointer(self.edit.target, to, from.into())
            }
            Production::Returns | Production::Stores(_) => {
                self.edit.input.links.push(Link::new(to, from))
            }
        }
        Some(())
    }

    /// Each argument that is passed the object at a place, with the index of its call.
    fn uses_of(&self, place: u32) -> Vec<(usize, ObjectArgument, &'a ObjectParameter)> {
        let (input, mut uses) = (&*self.edit.input, Vec::new());
        for (index, call) in input.calls.iter().enumerate() {
            for (at, parameter) in self.focus.objects.parameters_of(call.callable) {
                let to = self.edit.argument_address(*call, at);
                if input.links.contains(&Link::new(to, place))
                    || input.pointer(self.edit.target, to) == u64::from(place)
                {
                    uses.push((
                        index,
                        ObjectArgument { call: call.slot, parameter: at },
                        parameter,
                    ));
                }
            }
        }
        uses
    }

    /// The objects that the calls before `index` give.
    fn objects_before(&self, index: usize) -> Vec<GivenObject> {
        let mut objects = Vec::new();
        for call in &self.edit.input.calls[..index] {
            let makers = self.focus.objects.makers_in(call.callable);
            objects.extend(makers.map(|maker| GivenObject { call: call.slot, maker }));
        }
        objects
    }

    /// Whether a caller who minds ownership could pass this object to the call at `index`.
    fn may_pass(&self, object: GivenObject, index: usize, parameter: &ObjectParameter) -> bool {
        let Some(place) = self.place_of(object) else { return false };
        if !parameter.makers.contains(&object.maker) {
            return false;
        }
        let gives_away = parameter.is_kept || parameter.is_ended;
        if gives_away && self.focus.objects.calls[object.maker.callable as usize].lends {
            return false;
        }
        self.uses_of(place).into_iter().all(|(other, _, used)| {
            let is_gone = used.is_ended && other < index;
            let is_needed = parameter.is_ended && other > index;
            let has_two_owners = gives_away && (used.is_kept || used.is_ended || other == index);
            !(is_gone || is_needed || has_two_owners || (used.is_kept && other == index))
        })
    }

    /// Gives an argument the object of an earlier call, or of new ones. `depth` counts the makers that
    /// are being called for each other's sake.
    pub(super) fn supply(&mut self, argument: ObjectArgument, depth: u32) -> Option<()> {
        let index = self.index_of_call(argument.call)?;
        let callable = self.edit.input.calls[index].callable;
        let parameter = self.focus.objects.parameters.get(&(callable, argument.parameter))?;
        self.pass(argument, None);
        // A call that only prepares a state does nothing with null.
        let is_last = index + 1 == self.edit.input.calls.len();
        let may_be_null = parameter.may_be_null && (is_last || !self.edit.input.is_public);
        if may_be_null && self.random.happens(tuning::NULL_OBJECT) {
            return Some(());
        }

        let mut earlier = self.objects_before(index);
        earlier.retain(|object| self.may_pass(*object, index, parameter));
        let is_deep = depth >= DEEPEST_PRODUCER;
        // A public input passes an object twice only to the tested call, for a goal that the first rounds left.
        let may_repeat =
            !self.edit.input.is_public || (is_last && self.focus.input_scope > InputScope::Calls);
        if !(may_repeat && self.random.happens(tuning::SAME_OBJECT_TWICE)) {
            earlier.retain(|object| {
                let uses = self.place_of(*object).map(|place| self.uses_of(place));
                uses.into_iter().flatten().all(|(other, ..)| other != index)
            });
        }
        if !earlier.is_empty() && (is_deep || !self.random.happens(tuning::SECOND_OBJECT)) {
            let object =
                if self.random.coin() { earlier.last() } else { self.random.pick(&earlier) };
            return self.pass(argument, object.copied());
        }
        if !is_deep
            && self.random.happens(tuning::FROM_POOL)
            && let Some(other) = self.random.pick(self.focus.pool)
            && self.take_from(other, argument, parameter).is_some()
        {
            return Some(());
        }
        self.make_for(argument, parameter, depth)
    }

    /// Adds a call to one of a parameter's makers, just before the call that takes its object.
    fn make_for(
        &mut self,
        argument: ObjectArgument,
        parameter: &ObjectParameter,
        depth: u32,
    ) -> Option<()> {
        let makers = &parameter.makers[..];
        let facts = |maker: &Maker| &self.focus.objects.calls[maker.callable as usize];
        let least = facts(makers.first()?).depth;
        let shallowest = &makers[..makers.partition_point(|other| facts(other).depth == least)];
        let is_simple = depth >= DEEPEST_PRODUCER || self.random.coin();
        let may_own = |maker: &Maker| {
            (!(parameter.is_kept || parameter.is_ended) || !facts(maker).lends)
                && (parameter.may_be_null || !facts(maker).is_new)
        };
        let maker =
            *self.random.pick_where(if is_simple { shallowest } else { makers }, may_own)?;
        let index = self.index_of_call(argument.call)?;
        let call = self.add_call_with_objects(index, maker.callable, None, depth + 1)?;
        self.pass(argument, Some(GivenObject { call, maker }))?;
        self.call_some_setters(GivenObject { call, maker })
    }

    /// Copies all the calls of another input in front of an argument's call, and passes it one of their objects.
    fn take_from(
        &mut self,
        other: &Input,
        argument: ObjectArgument,
        parameter: &ObjectParameter,
    ) -> Option<()> {
        let fits = |callable| {
            self.focus.objects.makers_in(callable).any(|maker| parameter.makers.contains(&maker))
        };
        if self.edit.input.calls.len() + other.calls.len() > self.focus.most_calls
            || !other.calls.iter().any(|call| fits(call.callable))
        {
            return None;
        }
        let first = self.index_of_call(argument.call)?;
        self.edit.input.insert_calls(self.edit.target, first, other)?;
        let index = first + other.calls.len();
        let mut objects = self.objects_before(index).split_off(self.objects_before(first).len());
        objects.retain(|object| self.may_pass(*object, index, parameter));
        let object = *self.random.pick(&objects)?;
        self.pass(argument, Some(object))
    }

    /// A fake, or an object with public fields, is of little use until some of them are set.
    fn call_some_setters(&mut self, object: GivenObject) -> Option<()> {
        let callables = &self.edit.target.scope.callables;
        for &(user, parameter) in self.focus.objects.users_of(object.maker) {
            let Some(member) = &callables[user as usize].member else { break };
            if parameter == 0 && member.fills() && self.random.happens(tuning::CALL_SETTER) {
                let after = self.index_of_call(object.call)? + 1;
                self.add_call_with_objects(after, user, Some((0, object)), DEEPEST_PRODUCER);
            }
        }
        Some(())
    }

    /// Adds a call with fresh arguments, and gives its slot. `given` is one of its parameters, and the
    /// object that this takes.
    pub fn add_call_with_objects(
        &mut self,
        index: usize,
        callable: u32,
        given: Option<(usize, GivenObject)>,
        depth: u32,
    ) -> Option<u32> {
        if self.edit.input.calls.len() >= self.focus.most_calls {
            return None;
        }
        let frame = self.edit.input.add_call(self.edit.target, index, callable)?;
        if let Some((parameter, object)) = given {
            self.pass(ObjectArgument { call: frame.slot, parameter }, Some(object));
        }
        let is_natural = self.edit.input.is_public && self.random.happens(tuning::NATURAL_CALL);
        for cell in self.arguments(frame) {
            match self.object_argument(cell) {
                Some((argument, _)) if given.is_some_and(|(at, _)| at == argument.parameter) => {}
                Some((argument, parameter)) if parameter.is_required => {
                    _ = self.supply(argument, depth)
                }
                _ if is_natural && self.set_natural(cell).is_some() => {}
                _ => self.set_plain_argument(cell),
            }
        }
        Some(frame.slot)
    }

    /// Adds a last call to the function being searched, which takes one of the input's objects.
    pub fn call_with_an_object(&mut self) -> Option<()> {
        let (function, end) = (self.focus.function, self.edit.input.calls.len());
        let mut choices = Vec::new();
        for (at, parameter) in self.focus.objects.parameters_of(function) {
            let objects = self.objects_before(end).into_iter();
            let objects = objects.filter(|object| self.may_pass(*object, end, parameter));
            choices.extend(objects.map(|object| (at, object)));
            if !choices.is_empty() && self.random.coin() {
                break;
            }
        }
        let given = if self.random.coin() { choices.last() } else { self.random.pick(&choices) };
        self.add_call_with_objects(end, function, Some(*given?), 0)?;
        self.edit.keep_conventions();
        Some(())
    }

    /// Gives an argument a fresh value, and also the numbers that it points to.
    fn set_plain_argument(&mut self, cell: Cell) {
        self.set_fresh(cell);
        if cell.class == CellClass::Pointer
            && let Some(array) = self.edit.pointee(cell)
            && !is_text(self.edit.target, array)
            && array.size <= tuning::LARGEST_FILLED_ARGUMENT
            && (!self.edit.input.is_public || self.edit.known.is_plain_data(array.ty))
        {
            for element in self.edit.cells_in(array.bytes()) {
                if element.is_number() {
                    self.set_fresh(element);
                }
            }
        }
    }

    /// The arguments of the calls from `first` on that take objects.
    fn object_arguments(&self, first: usize) -> Vec<(ObjectArgument, &'a ObjectParameter)> {
        let mut arguments = Vec::new();
        for call in &self.edit.input.calls[first..] {
            for (at, parameter) in self.focus.objects.parameters_of(call.callable) {
                arguments.push((ObjectArgument { call: call.slot, parameter: at }, parameter));
            }
        }
        arguments
    }

    /// Whether the call at `index` would give an object away twice, or lose one, if it were made again.
    pub(super) fn is_unrepeatable(&self, index: usize) -> bool {
        let callable = self.edit.input.calls[index].callable;
        let mut parameters = self.focus.objects.parameters_of(callable);
        parameters.any(|(_, parameter)| {
            parameter.is_required && (parameter.is_kept || parameter.is_ended)
        })
    }

    pub(super) fn change_objects(&mut self, mate: &Input) -> Option<()> {
        let count = self.edit.input.calls.len();
        let (index, last) = (self.random.below(count), count - 1);
        let first = if self.random.coin() { last } else { index };
        match self.random.weighted(ObjectChange::WEIGHTS) {
            ObjectChange::RemoveUnused if index < last => {
                if self.is_object_used(index) {
                    return None;
                }
                self.edit.input.remove_call(index);
            }
            ObjectChange::RemoveUnused | ObjectChange::ChangeCalls => return self.change_calls(),
            ObjectChange::Resupply => {
                let (argument, _) = *self.random.pick(&self.object_arguments(first))?;
                self.supply(argument, 0)?;
            }
            ObjectChange::CopyObject => {
                let (argument, parameter) = *self.random.pick(&self.object_arguments(first))?;
                let mut other =
                    if self.random.coin() { self.edit.input.clone() } else { mate.clone() };
                other.remove_call(other.calls.len() - 1);
                self.take_from(&other, argument, parameter)?;
            }
            ObjectChange::CallAgain => self.call_with_an_object()?,
            ObjectChange::UseObject => self.use_object()?,
        }
        self.drop_idle_calls();
        Some(())
    }

    /// Adds a call that takes the object of an earlier one, and mostly passes its own object on.
    fn use_object(&mut self) -> Option<()> {
        let (objects, last) = (self.focus.objects, self.edit.input.calls.len() - 1);
        let object = *self.random.pick(&self.objects_before(last))?;
        let index = self.index_of_call(object.call)?;
        let (user, at) = *self.random.pick(objects.users_of(object.maker))?;
        let member = self.edit.target.scope.callables[user as usize].member.as_ref();
        let is_setter =
            member.is_some_and(|own| matches!(own.how, How::Setter { .. } | How::Appender(_)));
        let place = if is_setter && self.random.coin() {
            index + 1
        } else if self.random.happens(tuning::USE_ANYWHERE) {
            index + 1 + self.random.below(last - index)
        } else {
            last
        };
        if !self.may_pass(object, place, &objects.parameters[&(user, at)]) {
            return None;
        }
        let call = self.add_call_with_objects(place, user, Some((at, object)), 1)?;
        let after = self.index_of_call(call)? + 1;
        if let Some(maker) = objects.makers_in(user).last() {
            let mut takers = self.object_arguments(after);
            takers.retain(|(_, parameter)| parameter.makers.contains(&maker));
            if let Some(&(taker, parameter)) = self.random.pick(&takers)
                && !self.random.happens(tuning::IGNORE_RESULT)
                && self.may_pass(
                    GivenObject { call, maker },
                    self.index_of_call(taker.call)?,
                    parameter,
                )
            {
                self.pass(taker, Some(GivenObject { call, maker }));
            }
        }
        Some(())
    }

    fn is_object_used(&self, index: usize) -> bool {
        let call = self.edit.input.calls[index];
        self.focus.objects.makers_in(call.callable).any(|maker| {
            let place = Editor::place_of_object(&self.edit, call, maker);
            place != 0 && !self.uses_of(place).is_empty()
        })
    }

    /// Removes the calls that change no object, and that make one which nothing takes.
    pub(super) fn drop_idle_calls(&mut self) {
        for index in (0..self.edit.input.calls.len().saturating_sub(1)).rev() {
            let callable = self.edit.input.calls[index].callable as usize;
            if self.focus.objects.calls[callable].only_makes && !self.is_object_used(index) {
                self.edit.input.remove_call(index);
            }
        }
        self.edit.input.collect_garbage();
    }
}
