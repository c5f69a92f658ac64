//! Valid arguments are well-formed strings, buffers with their true lengths, the constants of an enum, objects from
//! the interface, and zeroed structs. Any number is valid, unless it is a size or a place that the caller answers for, or
//! the program's own callers are all there are.

use evocov_analysis::names;
use evocov_executor::{CallSite, Cell, InputObject, Link, Status, slot_address, slot_of};
use evocov_model::cxx::Member;
use evocov_model::types::Kind;

use super::{CallParameter, FailedRun, Objection, Validity, object_if};
use crate::editor::{is_text, length, pairs};
use crate::tuning::faults::{LARGEST_SIZE, LONGEST_STEP_OVER_TERMINATOR};

impl FailedRun<'_> {
    pub(super) fn judge_arguments(&self) -> Validity {
        self.judge_null_pointers()?;
        self.judge_lengths()?;
        // What a test takes for a place to leave one object in may be meant as an input, and an iterator may need items.
        let called = &self.target.scope.callables[self.failing_call().callable as usize];
        let is_guessed = called.member.as_ref().is_some_and(Member::has_guessed_input);
        object_if(is_guessed && self.outcome.status != Status::Returned, Objection::UnknownSize)?;
        for parameter in self.parameters() {
            self.judge_type(parameter)?;
            self.judge_by_callers(parameter)?;
            self.judge_size(parameter)?;
        }
        self.judge_further_arguments()?;
        self.judge_structs()?;
        self.judge_aliases()?;
        let mut declared = self.input.objects.iter().filter(|object| object.is_variable());
        let is_large_enough = match self.outcome.status {
            Status::InputOverflow => {
                let overrun = self.input.object_at(self.outcome.address);
                overrun.is_some_and(|object| {
                    self.has_known_size(object) || self.is_overread_text(object)
                })
            }
            // An index may have led so far from a buffer that nothing ties the two together.
            Status::Wild => {
                declared.all(|own| self.has_known_size(*own) || is_text(self.target, *own))
            }
            _ => true,
        };
        object_if(!is_large_enough, Objection::UnknownSize)
    }

    pub(super) fn link_to(&self, parameter: CallParameter) -> Option<&Link> {
        self.input.links.iter().find(|link| link.to == parameter.place)
    }

    /// `None` unless it is a pointer that the input itself sets.
    pub(super) fn pointer(&self, parameter: CallParameter) -> Option<u64> {
        let is_own = self.target.types().pointee(parameter.ty).is_some()
            && self.link_to(parameter).is_none();
        is_own.then(|| self.input.pointer(self.target, parameter.place))
    }

    /// The object that the test declares for an argument.
    pub(super) fn data(&self, parameter: CallParameter) -> Option<InputObject> {
        self.input.object_at(self.pointer(parameter)?).filter(InputObject::is_variable)
    }

    fn integer(&self, parameter: CallParameter) -> Option<i128> {
        let CallParameter { call, number, .. } = parameter;
        let part = self.target.frames[call.callable as usize].parameters[number];
        let cell = Cell::new(self.target.types(), slot_address(call.slot), part)?;
        cell.is_integer().then(|| cell.integer(cell.get(self.target, self.input)))
    }

    /// Null is a valid argument as long as it cannot be what went wrong.
    fn judge_null_pointers(&self) -> Validity {
        if !matches!(self.outcome.status, Status::Null | Status::Trapped) {
            return Ok(());
        }
        let is_given =
            self.outcome.null_was_given && !self.is_end_of_command_line(self.outcome.nulls[0]);
        let is_passed = self.parameters().any(|parameter| self.pointer(parameter) == Some(0));
        // Further arguments are null unless they are set, and an earlier call may have kept one.
        let may_be_kept = self.earlier_calls().iter().any(|call| {
            let callable = &self.target.scope.callables[call.callable as usize];
            callable.row_len() > 0
                && self.known.public().objects.calls[call.callable as usize].ways.is_empty()
        });
        let is_own = is_given || is_passed || may_be_kept || self.outcome.passed_null;
        object_if(is_own, Objection::NullPointer)
    }

    fn command_words(&self, call: CallSite) -> Option<(i128, InputObject)> {
        let line = self.known.conventions[call.callable as usize].command_line?;
        let argument = |number| self.parameters_of(call).nth(number);
        Some((self.integer(argument(line.argc)?)?, self.data(argument(line.argv)?)?))
    }

    fn is_end_of_command_line(&self, place: u32) -> bool {
        self.command_words(self.failing_call()).is_some_and(|(count, words)| {
            count > 0 && place + self.target.types().pointer_size as u32 == words.bytes().end
        })
    }

    fn judge_lengths(&self) -> Validity {
        let (target, input) = (self.target, self.input);
        for (pointer, cell) in pairs(self.known, input) {
            let room = input
                .object_at(input.pointer(target, pointer))
                .map_or(0, |own| length(target, own));
            let is_true = (0..=room.into()).contains(&cell.integer(cell.get(target, input)));
            object_if(!is_true, Objection::FalseLength)?;
        }
        // Only an argument can be the end of a range. In a table or the environment, it is a text without a terminator.
        let is_past_end = |(place, value): (u32, u64)| {
            input.object_at(value).is_some_and(|to| value >= u64::from(to.bytes().end))
                && self.parameters().all(|parameter| parameter.place != place)
        };
        object_if(input.pointers().any(is_past_end), Objection::FalseLength)?;
        for (count, words) in self.calls().iter().filter_map(|call| self.command_words(*call)) {
            let places = words.bytes().step_by(target.types().pointer_size as usize);
            let given = places.take_while(|place| input.pointer(target, *place) != 0).count();
            object_if(count != given as i128, Objection::FalseLength)?;
        }
        Ok(())
    }

    /// The number of the parameter that is meant to give the length of this one's buffer.
    fn length_of(&self, buffer: CallParameter) -> Option<usize> {
        let callable = buffer.call.callable as usize;
        let pairs = &self.known.conventions[callable].lengths;
        let pair = pairs.iter().find(|pair| pair.pointer == buffer.number)?;
        let (parameter, _) = &self.target.scope.callables[callable].parameters[pair.length];
        let is_meant = pair.length == pair.pointer + 1 || names::is_length(&parameter.name);
        is_meant.then_some(pair.length)
    }

    /// A `size_t` is the size of something in memory, or a place in it. Another integer may be any number from outside,
    /// but no new object has a negative size.
    fn judge_size(&self, parameter: CallParameter) -> Validity {
        let (types, call) = (self.target.types(), parameter.call);
        let Some(value) = self.integer(parameter) else { return Ok(()) };
        let (objects, number) = (&self.known.public().objects, call.callable as usize);
        let callable = &self.target.scope.callables[number];
        let name = &callable.parameters[parameter.number].0.name;
        let makes_object = !objects.calls[number].ways.is_empty();
        object_if(makes_object && value < 0 && names::is_length(name), Objection::ImpossibleSize)?;
        if types[parameter.ty].name.as_deref() != Some("size_t") {
            return Ok(());
        }
        let lengths = &self.known.conventions[number].lengths;
        let is_of_buffer = lengths.iter().any(|pair| pair.length == parameter.number);
        let is_used_empty = makes_object
            && value == 0
            && !is_of_buffer
            && names::is_size(name)
            && call != self.failing_call();
        object_if(value > LARGEST_SIZE || is_used_empty, Objection::ImpossibleSize)?;
        let cannot_refuse =
            types.is_void(callable.result) || names::is_unchecked(&callable.declaration.name);
        let has_object = objects.parameters_of(call.callable).next().is_some();
        object_if(
            cannot_refuse && has_object && names::is_position(name),
            Objection::UncheckedRange,
        )
    }

    fn judge_type(&self, parameter: CallParameter) -> Validity {
        let (scope, types) = (&self.target.scope, self.target.types());
        if let (Kind::Enum(_), Some(value)) = (&types[parameter.ty].kind, self.integer(parameter)) {
            let constants = || types.constants(parameter.ty).iter().map(|(_, value)| *value);
            let are_flags = constants().all(|constant| constant.count_ones() <= 1);
            let is_union = are_flags && value & !constants().fold(0, |all, flag| all | flag) == 0;
            return object_if(
                !is_union && constants().all(|own| own != value),
                Objection::NoSuchConstant,
            );
        }
        let Some(to) = types.pointee(parameter.ty) else { return Ok(()) };
        let fits = if let Some(link) = self.link_to(parameter) {
            let objects = &self.known.public().objects.parameters;
            let is_handle = objects
                .get(&(parameter.call.callable, parameter.number))
                .is_some_and(|own| own.is_required);
            let given = self
                .input
                .object_at(link.from.into())
                .map(|holder| self.target.pointer_held_by(holder));
            let is_same =
                given.and_then(|ty| types.pointee(ty)).is_some_and(|from| types.same(from, to));
            is_handle || link.member.is_some() || (is_same && !types.is_void(to))
        } else if let Some(object) = self.data(parameter) {
            let is_buffer = types.is_byte(object.ty) && self.length_of(parameter).is_some();
            if types.is_void(to) {
                is_buffer || !self.is_converted(parameter)
            } else if types.pointee(to).is_some_and(|element| types.is_void(element)) {
                // Nothing says what the entries of a table of untyped pointers must be.
                self.input.pointers().all(|(place, _)| !object.bytes().contains(&place))
            } else {
                (is_buffer && types.is_byte(to))
                    || scope.object_type(to).is_some_and(|ty| types.same(ty, object.ty))
            }
        } else {
            true
        };
        object_if(!fits, Objection::WrongType)
    }

    /// No compiler checks the type of a variable argument. Each must be the start of data of the type that is read.
    fn judge_further_arguments(&self) -> Validity {
        let (target, types, mut fits) = (self.target, self.target.types(), true);
        for call in self.calls() {
            let (frame, start) = (&target.frames[call.callable as usize], slot_address(call.slot));
            if frame.declared_size == frame.size {
                continue;
            }
            target.cells(
                self.input,
                start + frame.declared_size..start + frame.size,
                &mut |cell| {
                    let Some(to) = types.pointee(cell.ty) else { return };
                    let address = self.input.pointer(target, cell.address);
                    fits &= self.input.object_at(address).is_none_or(|object| {
                        address == u64::from(object.address())
                            && target
                                .scope
                                .object_type(to)
                                .is_some_and(|ty| types.same(ty, object.ty))
                    });
                },
            );
        }
        object_if(!fits, Objection::WrongType)
    }

    /// Whether the code takes what an untyped pointer points to for more than bytes.
    fn is_converted(&self, parameter: CallParameter) -> bool {
        let CallParameter { call, number, .. } = parameter;
        let part = self.target.frames[call.callable as usize].parameters[number];
        let cell = Cell::new(self.target.types(), slot_address(call.slot), part);
        let pointees = cell.and_then(|cell| self.known.pointees(self.input, cell));
        pointees.is_some_and(|all| all.iter().any(|ty| !self.target.types().is_byte(*ty)))
    }

    fn judge_by_callers(&self, parameter: CallParameter) -> Validity {
        let callable = parameter.call.callable as usize;
        let Some(all) = self.known.passed_to(callable) else { return Ok(()) };
        let Some(passed) = all.get(parameter.number) else { return Err(Objection::NoCallerPasses) };
        let constraints = &self.target.scope.constraints().of_parameters;
        let is_passed = if constraints.contains_key(&(callable, parameter.number)) {
            true
        } else if let Some(value) = self.integer(parameter) {
            passed.integers.iter().any(|range| range.contains(&value))
        } else if let Some(object) = self.data(parameter) {
            let is_blank = !is_text(self.target, object)
                && self.input.set_words(object.bytes()).next().is_none();
            passed.is_from_outside || is_blank
        } else {
            passed.is_from_outside || self.target.types().pointee(parameter.ty).is_some()
        };
        object_if(!is_passed, Objection::NoCallerPasses)
    }

    /// A struct may be given callbacks and nothing else. Even its zeros are made up where they could be a size or a step.
    fn judge_structs(&self) -> Validity {
        let (input, types) = (self.input, self.target.types());
        let zeros_matter = self.outcome.is_in_division
            || matches!(self.outcome.status, Status::OutOfSteps | Status::Trapped);
        for object in input
            .objects
            .iter()
            .filter(|own| own.is_variable() && types.as_record(own.ty).is_some())
        {
            let is_callback = |word: u32| {
                let mut pointers =
                    input.pointers().filter(|(place, _)| place & !7 == word).peekable();
                pointers.peek().is_some() && pointers.all(|(_, value)| slot_of(value).is_none())
            };
            let is_filled = !input.set_words(object.bytes()).all(is_callback)
                || input.feeds().any(|(_, _, to)| object.bytes().contains(&to));
            let is_blank = self.set_ups(*object).next().is_none();
            object_if(is_filled || (is_blank && zeros_matter), Objection::FillsStruct)?;
        }
        Ok(())
    }

    /// Each pointer is to the start of an object that no other argument of its call has, unless the two are a range.
    /// Calls may share a struct or a constant, but one may have kept a buffer that another writes.
    fn judge_aliases(&self) -> Validity {
        let is_range_end = |parameter: &CallParameter| {
            let ranges = &self.known.conventions[parameter.call.callable as usize].ranges;
            ranges.iter().any(|range| range.end == parameter.number)
        };
        let is_writable_buffer = |parameter: &CallParameter| {
            let (types, to) = (self.target.types(), self.target.types().pointee(parameter.ty));
            to.is_some_and(|to| !types.is_read_only(to) && (types.is_byte(to) || types.is_void(to)))
        };
        let mut seen = Vec::new();
        for parameter in self.parameters() {
            let Some(object) = self.data(parameter) else { continue };
            if is_range_end(&parameter) {
                let is_at_end = self.pointer(parameter) >= Some(u64::from(object.bytes().end - 1));
                object_if(!is_at_end, Objection::FalseLength)?;
                continue;
            }
            let is_within = self.pointer(parameter) != Some(object.address().into());
            let clashes = |(earlier, own): &(CallParameter, InputObject)| {
                let is_written = is_writable_buffer(earlier) || is_writable_buffer(&parameter);
                let is_repeated = earlier.call.callable == parameter.call.callable;
                *own == object && (earlier.call == parameter.call || (is_written && !is_repeated))
            };
            object_if(is_within || seen.iter().any(clashes), Objection::Overlap)?;
            seen.push((parameter, object));
        }
        Ok(())
    }

    /// Whether the failing call is told how large the object is, and has no other size or offset that could bear on it.
    fn has_known_size(&self, object: InputObject) -> bool {
        let (call, types) = (self.failing_call(), self.target.types());
        let conventions = &self.known.conventions[call.callable as usize];
        let Some(buffer) = self.parameters_of(call).find(|own| self.data(*own) == Some(object))
        else {
            return false;
        };
        let is_told = self.length_of(buffer).is_some()
            || self.known.has_stated_length(self.input, buffer.place)
            || conventions.arrays.iter().any(|bound| bound.parameter == buffer.number)
            || conventions.ranges.iter().any(|range| range.begin == buffer.number)
            || conventions.command_line.is_some_and(|line| line.argv == buffer.number);
        let callable = &self.target.scope.callables[call.callable as usize];
        let may_bear = |(number, value): (usize, i128)| {
            let name = &callable.parameters[number].0.name;
            let is_untyped = types.pointee(buffer.ty).is_some_and(|to| types.is_void(to));
            names::is_position(name) || names::is_length(name) || (is_untyped && value != 1)
        };
        is_told && !self.free_numbers(call).any(may_bear)
    }

    /// The integers of a call that are not zero and are no buffer's length, each after its parameter's number.
    fn free_numbers(&self, call: CallSite) -> impl Iterator<Item = (usize, i128)> {
        let conventions = &self.known.conventions[call.callable as usize];
        let is_free = |own: &CallParameter| {
            conventions.lengths.iter().all(|pair| pair.length != own.number)
                && conventions.command_line.is_none_or(|line| line.argc != own.number)
        };
        let numbers = self.parameters_of(call).filter(is_free);
        numbers
            .filter_map(|own| Some((own.number, self.integer(own)?)))
            .filter(|(_, value)| *value != 0)
    }

    /// Whether the code has read on just past the terminator of a string, and no number can have sent it there.
    fn is_overread_text(&self, object: InputObject) -> bool {
        let end = u64::from(object.bytes().end);
        is_text(self.target, object)
            && !self.outcome.is_in_write
            && (end..end + LONGEST_STEP_OVER_TERMINATOR).contains(&self.outcome.address)
            && self.free_numbers(self.failing_call()).next().is_none()
    }
}
