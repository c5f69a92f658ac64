//! Calls: into the unit's own functions, to stubs, and to the few of the C library that are modelled.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use evocov_executor::{Input, slot_address, slot_of};
use evocov_model::code::{ASSUME, Function};
use evocov_model::constraints::Constraint;
use evocov_model::contract::PHASE;
use evocov_model::layout::Leaf;
use evocov_model::syntax::{Expr, ExprKind, Node, Relation, Stmt, Variable};
use evocov_model::types::{Kind, TypeId};

use super::facts::SyntaxFacts;
use super::objects::ObjectName;
use super::{Machine, StackFrame, ValueClass};
use crate::grounds::is_unreliable_constant;
use crate::memory::{Backing, Sharing};
use crate::term::{FALSE, Real, TRUE, Term, TermOp};
use crate::tuning::{MAX_CONSTRAINED_PARTS, MAX_COPIED_BYTES};

#[derive(Clone, Copy)]
struct TypedTerm {
    value: Term,
    ty: TypeId,
}

impl<'a> Machine<'a> {
    fn facts_of(&mut self, function: &'a Function) -> Rc<SyntaxFacts<'a>> {
        self.facts
            .entry(function.goals.start)
            .or_insert_with(|| Rc::new(SyntaxFacts::of(self.code, function)))
            .clone()
    }

    /// Calls a function with any arguments, in any state.
    pub fn call_with_anything(&mut self, number: usize) {
        let (function, constraints) = (&self.code.functions[number], self.scope.constraints());
        self.is_unsound |= !self.facts_of(function).is_transparent;
        let mut arguments = Vec::new();
        for (at, ty) in self.code.signature(&function.declaration).parameters.iter().enumerate() {
            let value = match self.class(*ty) {
                ValueClass::Record => {
                    let object = self.temporary(*ty);
                    self.address_of(object)
                }
                class => self.unknown(class),
            };
            if self.class(*ty) == ValueClass::Pointer {
                let object = self.object_of(value);
                self.memory.arguments.extend(object.map(|object| object.id));
            }
            if let Some(constraint) = constraints.of_parameters.get(&(number, at)) {
                self.bound(value, *ty, constraint);
            }
            arguments.push(TypedTerm { value, ty: *ty });
        }
        for (name, parts) in &constraints.of_globals {
            let global = self.global(name);
            let address = self.address_of(global);
            for part in
                parts.iter().filter(|part| !part.constraint.is_fixed).take(MAX_CONSTRAINED_PARTS)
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
            (ValueClass::Pointer, _) if constraint.non_null => {
                self.is_true(value, ValueClass::Pointer)
            }
            (class, Some(domain)) => self.is_within(value, class, domain),
            _ => TRUE,
        };
        self.bounds = self.memory.terms.and(self.bounds, holds);
    }

    /// Makes the calls of the seed. Only the goals of the last count.
    pub fn call_as_seeded(&mut self) {
        let Some(seed) = &self.memory.seed else { return };
        let target = seed.target;
        let input = seed.input.clone();
        let mut reaches = Some(std::mem::take(&mut self.reaches));
        for (number, call) in input.calls.iter().enumerate() {
            self.pass_earlier_results(&input, call.slot);
            let callable = &self.scope.callables[call.callable as usize];
            let frame = self.address_constant(slot_address(call.slot).into());
            if callable.va_list.is_some() {
                continue;
            }
            for round in 0..call.repeat {
                if !self.goes_on() {
                    break;
                }
                if number + 1 == input.calls.len() && round + 1 == call.repeat {
                    self.reaches = reaches.take().unwrap_or_default();
                    let monitor = self.counter(ObjectName::Query);
                    self.memory.reset(monitor, Some(Backing::Zero));
                }
                let argument = |part: &Leaf| {
                    let place = self.part_of(frame, *part);
                    TypedTerm { value: self.load(place), ty: part.ty }
                };
                let parameters =
                    &target.frames[call.callable as usize].parameters[..callable.declared_count];
                let arguments = Vec::from_iter(parameters.iter().map(argument));
                let result = self.call_by_name(
                    Some(callable.wrapper.as_ref().unwrap_or(&callable.declaration.name)),
                    &arguments,
                    callable.result,
                );
                if self.class(callable.result) != ValueClass::Other {
                    self.store(self.place_at(frame, callable.result), result);
                }
            }
        }
        if let Some(goal) = self.code.closing {
            self.take(goal, TRUE);
        }
    }

    /// Makes the copies into a call's arguments that the worker makes just before the call.
    fn pass_earlier_results(&mut self, input: &Input, slot: u32) {
        let pointer_size = self.types.pointer_size as u32;
        let mut copy = |to: u32, from: u32, size: u32| {
            let [to, from] = [to, from].map(|address| self.address_constant(address.into()));
            self.copy(to, from, &[(0, size)]);
        };
        for link in &input.links {
            if slot_of(link.to.into()) == Some(slot) {
                copy(link.to, link.from, pointer_size);
            }
        }
        for (feed, fed_slot, to) in input.feeds() {
            if fed_slot == slot {
                copy(to, feed.address(), feed.size);
            }
        }
    }

    pub(super) fn call(&mut self, callee: &'a Expr, arguments: &'a [Expr], ty: TypeId) -> Term {
        let (mut shared_result, is_untyped) = (None, self.types[callee.ty].kind == Kind::Opaque);
        let name = match &callee.bare().kind {
            // The operands of a call that only C++ has are not just its arguments.
            ExprKind::Function(_) if self.is_proving() && self.has_classes() && is_untyped => None,
            ExprKind::Function(name) => Some(name.as_str()),
            _ => {
                let pointer = self.value(callee);
                shared_result = self.shared_result(pointer, ty);
                self.function_at(pointer)
            }
        };
        let arguments = Vec::from_iter(
            arguments
                .iter()
                .map(|argument| TypedTerm { value: self.value(argument), ty: argument.ty }),
        );
        let result = self.call_by_name(name, &arguments, ty);
        shared_result.map_or(result, |value| self.of_bits(value as u128, self.class(ty)))
    }

    fn function_at(&self, pointer: Term) -> Option<&'a str> {
        match self.memory.terms.op(pointer) {
            TermOp::Pointer(id) => self.functions.get(&id).copied(),
            _ => None,
        }
    }

    /// The one constant that all functions return among which a pointer chooses, as in a table of
    /// handlers. A null pointer is never called.
    fn shared_result(&mut self, pointer: Term, ty: TypeId) -> Option<i128> {
        if !self.is_proving() || !matches!(self.class(ty), ValueClass::Integer { .. }) {
            return None;
        }
        let mut results = BTreeSet::new();
        for (_, choice) in self.memory.choices(pointer)? {
            if self.memory.terms.value(choice) == Some(0) {
                continue;
            }
            let function = self.code.function(self.function_at(choice)?)?;
            let result = self.code.signature(&function.declaration).result;
            if !self.is_followed(function) || !self.types.same(result, ty) {
                return None;
            }
            function.body.walk(&mut |node| {
                if let Node::Stmt(Stmt::Return(value)) = node {
                    results.insert(value.as_ref().and_then(|value| match value.kind {
                        ExprKind::Int(number @ 0..=0x7F)
                            if !is_unreliable_constant(self.code, Some(function), value) =>
                        {
                            Some(number)
                        }
                        _ => None,
                    }));
                }
            });
        }
        if results.len() == 1 { results.pop_first()? } else { None }
    }

    /// Whether the function's syntax says what a call of it does.
    fn is_followed(&mut self, function: &'a Function) -> bool {
        !self.is_proving()
            || (self.facts_of(function).is_transparent
                && self.is_called_as_in_c(function)
                && !function.declaration.is_weak
                && !self.code.replaceable.contains(&function.declaration.name))
    }

    fn call_by_name(&mut self, name: Option<&'a str>, arguments: &[TypedTerm], ty: TypeId) -> Term {
        let class = self.class(ty);
        if name == Some(PHASE) {
            return self.unknown(class);
        }
        let own = self
            .code
            .functions
            .iter()
            .find(|function| Some(function.declaration.name.as_str()) == name);
        if let Some(function) = own
            && !self.memory.is_dead()
        {
            let signature = self.code.signature(&function.declaration);
            if self.is_followed(function)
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
        self.call_outside(name, arguments, ty)
    }

    /// A call whose body is not run: of a library function, a stub, or a function that is unknown.
    fn call_outside(&mut self, name: Option<&'a str>, arguments: &[TypedTerm], ty: TypeId) -> Term {
        let class = self.class(ty);
        let declared = name.and_then(|name| self.code.declared.get(name));
        let is_library = declared.is_some_and(|declaration| {
            declaration.is_system
                || declaration.name.starts_with("__builtin_")
                || declaration.name == ASSUME
        });
        if is_library
            && let Some(name) = name
            && let Some(result) = self.library(name, arguments, class)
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
        if !self.is_proving() {
            for argument in arguments {
                if self.types.pointee(argument.ty).is_some_and(|to| !self.types.is_read_only(to)) {
                    self.clobber(argument.value);
                }
            }
        }
        let result = self.unknown(class);
        if self.is_proving()
            && let Some((number, stub)) = stub
            && !stub.is_seam
            && let Some(constraint) = self.scope.constraints().of_stubs.get(&number)
        {
            self.bound(result, ty, constraint);
        }
        result
    }

    fn invoke(&mut self, function: &'a Function, arguments: &[TypedTerm]) -> Term {
        let signature = self.code.signature(&function.declaration);
        let is_record = self.class(signature.result) == ValueClass::Record;
        let sharing = if is_record { Sharing::Shared } else { Sharing::Private };
        let facts = self.facts_of(function);
        let result = self.new_object(self.size_of(signature.result), sharing, None);
        self.frames.push(StackFrame {
            function,
            facts,
            variables: BTreeMap::new(),
            monitors: BTreeMap::new(),
            result,
            waiting: BTreeMap::new(),
            breaks: Vec::new(),
            loops: Vec::new(),
            switches: Vec::new(),
        });
        for ((ty, argument), number) in signature.parameters.iter().zip(arguments).zip(0..) {
            let value = self.convert(argument.value, self.class(argument.ty), self.class(*ty));
            let id = self.automatic(Variable::Parameter(number), *ty);
            let address = self.address_of(id);
            self.store(self.place_at(address, *ty), value);
        }
        self.take(function.goals.start, TRUE);
        self.body();
        let address = self.address_of(result);
        let value =
            if is_record { address } else { self.load(self.place_at(address, signature.result)) };
        let frame = self.frames.pop().expect("it was pushed");
        for id in frame.variables.into_values().chain(frame.monitors.into_values()) {
            self.memory.release(id);
        }
        if !is_record {
            self.memory.release(result);
        }
        value
    }

    /// The next result in a stub's script.
    fn scripted(&mut self, stub: usize, ty: TypeId) -> Option<Term> {
        let script = self.memory.seed.as_mut()?.script(stub)?;
        let last = (script.len() as u64).checked_div(self.types[ty].size)?.checked_sub(1)?;
        let (counter, start, width) =
            (self.counter(ObjectName::Calls(stub)), self.address_constant(0), self.pointer_width());
        let count = self.memory.read(counter, start, 4);
        let terms = &mut self.memory.terms;
        let [one, last] = [1, last].map(|count| terms.constant(count.into(), 32));
        let (has_more, next) =
            (terms.less(count, last, false), terms.binary(TermOp::Add, count, one));
        let (next, index) =
            (terms.choose(has_more, next, count), terms.resize(count, width, false));
        self.memory.write(counter, start, next, TRUE);
        let [first, size] =
            [script.start.into(), self.types[ty].size].map(|number| self.address_constant(number));
        let offset = self.memory.terms.binary(TermOp::Multiply, index, size);
        let address = self.moved(first, offset);
        Some(self.load(self.place_at(address, ty)))
    }

    /// Models a function of the C library. Returns `None` for one that has no model.
    fn library(&mut self, name: &str, arguments: &[TypedTerm], class: ValueClass) -> Option<Term> {
        let name = name.trim_start_matches("__builtin_");
        let values = Vec::from_iter(arguments.iter().map(|argument| argument.value));
        let first = arguments.first().map(|argument| self.class(argument.ty));
        let length = values.last().and_then(|term| self.memory.terms.value(*term));
        let length = length.filter(|length| *length <= MAX_COPIED_BYTES && !self.is_proving());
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
            ("fabs" | "fabsf", [value], own @ ValueClass::Float(_)) if own == class => {
                self.memory.terms.real(Real::Absolute, &[*value])
            }
            ("sqrt" | "sqrtf", [value], own @ ValueClass::Float(_)) if own == class => {
                // It may set errno.
                self.memory.forget_shared();
                self.memory.terms.real(Real::Root, &[*value])
            }
            ("isnan", [value], own @ ValueClass::Float(_)) => {
                let is_nan = self.compare(Relation::NotEqual, *value, *value, own);
                self.of_truth(is_nan, class)
            }
            ("abs" | "labs" | "llabs", [value], own @ ValueClass::Integer { .. })
                if own == class && !self.is_proving() =>
            {
                let (zero, terms) = (self.of_bits(0, class), &mut self.memory.terms);
                let (is_negative, negated) =
                    (terms.less(*value, zero, true), terms.binary(TermOp::Subtract, zero, *value));
                terms.choose(is_negative, negated, *value)
            }
            ("memcpy" | "memmove", [to, from, _], ValueClass::Pointer) => {
                let bytes = 0..length? as u64;
                self.copy(*to, *from, &Vec::from_iter(bytes.map(|at| (at, 1))));
                *to
            }
            ("memset", [to, value, _], ValueClass::Pointer) => {
                let (length, byte) = (length?, self.memory.terms.extract(*value, 0, 8));
                for at in 0..length as u64 {
                    let offset = self.address_constant(at);
                    let address = self.moved(*to, offset);
                    self.write(address, byte, false);
                }
                *to
            }
            ("malloc" | "calloc", _, _) if class == ValueClass::Pointer && !self.is_proving() => {
                let size = values.iter().try_fold(1u64, |size, term| {
                    size.checked_mul(self.memory.terms.value(*term)? as u64)
                });
                let block = self.new_object(
                    size.filter(|size| *size < 1 << 32),
                    Sharing::Shared,
                    (name == "calloc").then_some(Backing::Zero),
                );
                self.address_of(block)
            }
            _ => return None,
        })
    }
}
