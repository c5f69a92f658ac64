//! Calls: into the unit's own functions, to stubs, and to the few of the C library that are modelled.

use std::collections::BTreeMap;
use std::rc::Rc;

use evocov_executor::slot_address;
use evocov_model::code::{ASSUME, Function};
use evocov_model::constraints::Constraint;
use evocov_model::contract::PHASE;
use evocov_model::layout::Leaf;
use evocov_model::syntax::{Expr, ExprKind, Relation, Variable};
use evocov_model::types::TypeId;

use super::facts::Facts;
use super::objects::Name;
use super::{Class, Frame, Machine};
use crate::memory::{Origin, Sharing};
use crate::term::{FALSE, Op, Real, TRUE, Term};

/// Of bytes that `memcpy` and `memset` are followed for.
const LONGEST_COPY: u128 = 128;

/// Of a large variable, only so many numbers are held to their bounds.
const MOST_BOUNDED_PARTS: usize = 64;

type Argument = (Term, TypeId);

impl<'a> Machine<'a> {
    fn facts_of(&mut self, function: &'a Function) -> Rc<Facts<'a>> {
        self.facts
            .entry(function.goals.start)
            .or_insert_with(|| Rc::new(Facts::of(self.code, function)))
            .clone()
    }

    /// Calls a function with any arguments, in any state.
    pub fn call_with_anything(&mut self, number: usize) {
        let (function, constraints) = (&self.code.functions[number], self.scope.constraints());
        self.is_void |= !self.facts_of(function).is_transparent;
        let mut arguments = Vec::new();
        for (at, ty) in self.code.signature(&function.declaration).parameters.iter().enumerate() {
            let value = match self.class(*ty) {
                Class::Record => {
                    let object = self.temporary(*ty);
                    self.address_of(object)
                }
                class => self.unknown(class),
            };
            constraints
                .of_parameters
                .get(&(number, at))
                .into_iter()
                .for_each(|constraint| self.bound(value, *ty, constraint));
            arguments.push((value, *ty));
        }
        for (name, parts) in &constraints.of_globals {
            let global = self.global(name);
            let address = self.address_of(global);
            for part in
                parts.iter().filter(|part| !part.constraint.is_fixed).take(MOST_BOUNDED_PARTS)
            {
                let place = self.part_of(address, part.leaf);
                let value = self.load(place);
                self.bound(value, part.leaf.ty, &part.constraint);
            }
        }
        self.invoke(function, &arguments);
    }

    fn bound(&mut self, value: Term, ty: TypeId, constraint: &Constraint) {
        let holds = match (self.class(ty), &constraint.domain) {
            (Class::Pointer, _) if constraint.non_null => self.is_true(value, Class::Pointer),
            (class, Some(domain)) => self.is_within(value, class, domain),
            _ => TRUE,
        };
        self.bounds = self.memory.terms.and(self.bounds, holds);
    }

    /// Makes the calls of the seed. Only the goals of the last count.
    pub fn call_as_seeded(&mut self) {
        let Some(seed) = &self.memory.seed else { return };
        let (target, input, reaches) =
            (seed.target, seed.input.clone(), std::mem::take(&mut self.reaches));
        let mut reaches = Some(reaches);
        for (number, call) in input.calls.iter().enumerate() {
            let (frame, size) = (slot_address(call.slot), self.types.pointer_size as u32);
            let links = input
                .links
                .iter()
                .filter(|link| evocov_executor::slot_of(link.to.into()) == Some(call.slot));
            let feeds = input
                .feeds()
                .filter(|feed| feed.1 == call.slot)
                .map(|(feed, _, to)| (to, feed.address(), feed.size));
            for (to, from, size) in links.map(|link| (link.to, link.from, size)).chain(feeds) {
                let [to, from] = [to, from].map(|address| self.address_constant(address.into()));
                self.copy(to, from, &[(0, size)]);
            }
            let (callable, frame) = (
                &self.scope.callables[call.callable as usize],
                self.address_constant(frame.into()),
            );
            for round in (0..call.repeat).take_while(|_| callable.va_list.is_none()) {
                if !self.goes_on() {
                    break;
                }
                if number + 1 == input.calls.len() && round + 1 == call.repeat {
                    self.reaches = reaches.take().unwrap_or_default();
                    let monitor = self.counter(Name::Query);
                    self.memory.reset(monitor, Some(Origin::Zero));
                }
                let argument = |part: &Leaf| {
                    let place = self.part_of(frame, *part);
                    (self.load(place), part.ty)
                };
                let parameters =
                    &target.frames[call.callable as usize].parameters[..callable.declared_count];
                let arguments = Vec::from_iter(parameters.iter().map(argument));
                let result = self.call_by_name(
                    Some(callable.wrapper.as_ref().unwrap_or(&callable.declaration.name)),
                    &arguments,
                    callable.result,
                );
                if self.class(callable.result) != Class::Other {
                    self.store(self.place_at(frame, callable.result), result);
                }
            }
        }
        self.code.closing.into_iter().for_each(|goal| self.take(goal, TRUE));
    }

    pub(super) fn call(&mut self, callee: &'a Expr, arguments: &'a [Expr], ty: TypeId) -> Term {
        let name = match &callee.bare().kind {
            ExprKind::Function(name) => Some(name.as_str()),
            _ => {
                let pointer = self.value(callee);
                let id = if let (Op::Pointer(id), _) = self.memory.terms.parts(pointer) {
                    Some(id)
                } else {
                    None
                };
                id.and_then(|id| self.functions.get(&id).copied())
            }
        };
        let arguments =
            Vec::from_iter(arguments.iter().map(|argument| (self.value(argument), argument.ty)));
        self.call_by_name(name, &arguments, ty)
    }

    fn call_by_name(&mut self, name: Option<&'a str>, arguments: &[Argument], ty: TypeId) -> Term {
        let class = self.class(ty);
        if name == Some(PHASE) {
            return self.unknown(class);
        }
        let own = self
            .code
            .functions
            .iter()
            .find(|function| Some(function.declaration.name.as_str()) == name);
        if let Some(function) = own.filter(|_| !self.memory.is_dead()) {
            let signature = self.code.signature(&function.declaration);
            let is_known = !self.is_proving()
                || (self.facts_of(function).is_transparent
                    && !function.declaration.is_weak
                    && !self.code.replaceable.contains(&function.declaration.name));
            if is_known
                && self.frames.len() < self.limits.depth
                && arguments.len() >= signature.parameters.len()
            {
                let result = self.invoke(function, arguments);
                return self.convert(result, self.class(signature.result), class);
            }
            if !self.is_proving() && self.path.is_none() {
                self.was_cut = true;
                self.memory.assume(FALSE);
            }
        }
        let declared = name.and_then(|name| self.code.declared.get(name));
        let is_library = declared.is_some_and(|declaration| {
            declaration.is_system
                || declaration.name.starts_with("__builtin_")
                || declaration.name == ASSUME
        });
        if let Some(result) =
            name.filter(|_| is_library).and_then(|name| self.library(name, arguments, class))
        {
            return result;
        }
        self.memory.forget_shared();
        if declared.is_some_and(|declaration| declaration.never_returns) {
            self.memory.assume(FALSE);
        }
        let stub = name.and_then(|name| self.scope.stub(name));
        if let Some(result) = stub.and_then(|(number, _)| self.scripted(number, ty)) {
            return result;
        }
        // With a seed, only what the callee is handed is taken to change.
        let is_written =
            |ty: TypeId| self.types.pointee(ty).is_some_and(|to| !self.types.is_read_only(to));
        let written =
            arguments.iter().filter(|argument| !self.is_proving() && is_written(argument.1));
        Vec::from_iter(written).into_iter().for_each(|argument| self.clobber(argument.0));
        let result = self.unknown(class);
        let stub = stub.filter(|stub| !stub.1.is_seam && self.is_proving());
        stub.and_then(|stub| self.scope.constraints().of_stubs.get(&stub.0))
            .into_iter()
            .for_each(|constraint| self.bound(result, ty, constraint));
        result
    }

    fn invoke(&mut self, function: &'a Function, arguments: &[Argument]) -> Term {
        let signature = self.code.signature(&function.declaration);
        let is_record = self.class(signature.result) == Class::Record;
        let sharing = if is_record { Sharing::Shared } else { Sharing::Private };
        let (facts, result) = (
            self.facts_of(function),
            self.new_object(self.size_of(signature.result), sharing, None),
        );
        let (variables, monitors, waiting) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new());
        let [breaks, loops, switches] = Default::default();
        self.frames.push(Frame {
            function,
            facts,
            variables,
            monitors,
            result,
            waiting,
            breaks,
            loops,
            switches,
        });
        for ((ty, (value, own)), number) in signature.parameters.iter().zip(arguments).zip(0..) {
            let (value, id) = (
                self.convert(*value, self.class(*own), self.class(*ty)),
                self.automatic(Variable::Parameter(number), *ty),
            );
            let address = self.address_of(id);
            self.store(self.place_at(address, *ty), value);
        }
        self.take(function.goals.start, TRUE);
        self.body();
        let address = self.address_of(result);
        let value =
            if is_record { address } else { self.load(self.place_at(address, signature.result)) };
        let frame = self.frames.pop().expect("it was pushed");
        let ended = frame.variables.into_values().chain(frame.monitors.into_values());
        ended.chain((!is_record).then_some(result)).for_each(|id| self.memory.release(id));
        value
    }

    /// The next result in a stub's script.
    fn scripted(&mut self, stub: usize, ty: TypeId) -> Option<Term> {
        let script = self.memory.seed.as_mut()?.script(stub)?;
        let last = (script.len() as u64).checked_div(self.types[ty].size)?.checked_sub(1)?;
        let (counter, start, width) =
            (self.counter(Name::Calls(stub)), self.address_constant(0), self.pointer_width());
        let count = self.memory.read(counter, start, 4);
        let terms = &mut self.memory.terms;
        let [one, last] = [1, last].map(|count| terms.constant(count.into(), 32));
        let (has_more, next) = (terms.less(count, last, false), terms.binary(Op::Add, count, one));
        let (next, index) =
            (terms.choose(has_more, next, count), terms.resize(count, width, false));
        self.memory.write(counter, start, next, TRUE);
        let [first, size] =
            [script.start.into(), self.types[ty].size].map(|number| self.address_constant(number));
        let offset = self.memory.terms.binary(Op::Multiply, index, size);
        let address = self.moved(first, offset);
        Some(self.load(self.place_at(address, ty)))
    }

    fn library(&mut self, name: &str, arguments: &[Argument], class: Class) -> Option<Term> {
        let (name, values) = (
            name.trim_start_matches("__builtin_"),
            Vec::from_iter(arguments.iter().map(|argument| argument.0)),
        );
        let first = arguments.first().map(|argument| self.class(argument.1));
        let length = values
            .last()
            .and_then(|term| self.memory.terms.value(*term))
            .filter(|_| !self.is_proving());
        Some(match (name, &values[..], first?) {
            ("expect", [value, _], own) => self.convert(*value, own, class),
            ("frame_address", [_], _) => {
                let frame = self.new_object(None, Sharing::Shared, None);
                self.address_of(frame)
            }
            (ASSUME, [value], own) if !self.is_proving() => {
                let holds = self.is_true(*value, own);
                self.memory.assume(holds);
                self.unknown(class)
            }
            ("fabs" | "fabsf", [value], own @ Class::Float(_)) if own == class => {
                self.memory.terms.real(Real::Absolute, &[*value])
            }
            ("sqrt" | "sqrtf", [value], own @ Class::Float(_)) if own == class => {
                // It may set errno.
                self.memory.forget_shared();
                self.memory.terms.real(Real::Root, &[*value])
            }
            ("isnan", [value], own @ Class::Float(_)) => {
                let is_nan = self.compare(Relation::NotEqual, *value, *value, own);
                self.of_truth(is_nan, class)
            }
            ("abs" | "labs" | "llabs", [value], own @ Class::Integer { .. })
                if own == class && !self.is_proving() =>
            {
                let (zero, terms) = (self.of_bits(0, class), &mut self.memory.terms);
                let (is_negative, negated) =
                    (terms.less(*value, zero, true), terms.binary(Op::Subtract, zero, *value));
                terms.choose(is_negative, negated, *value)
            }
            ("memcpy" | "memmove", [to, from, _], Class::Pointer) => {
                let bytes = 0..length.filter(|length| *length <= LONGEST_COPY)? as u64;
                self.copy(*to, *from, &Vec::from_iter(bytes.map(|at| (at, 1))));
                *to
            }
            ("memset", [to, value, _], Class::Pointer) => {
                let (length, byte) = (
                    length.filter(|length| *length <= LONGEST_COPY)?,
                    self.memory.terms.extract(*value, 0, 8),
                );
                for at in 0..length as u64 {
                    let offset = self.address_constant(at);
                    let address = self.moved(*to, offset);
                    self.write(address, byte, false);
                }
                *to
            }
            ("malloc" | "calloc", _, _) if class == Class::Pointer && !self.is_proving() => {
                let size = values.iter().try_fold(1u64, |size, term| {
                    size.checked_mul(self.memory.terms.value(*term)? as u64)
                });
                let block = self.new_object(
                    size.filter(|size| *size < 1 << 32),
                    Sharing::Shared,
                    (name == "calloc").then_some(Origin::Zero),
                );
                self.address_of(block)
            }
            _ => return None,
        })
    }
}
