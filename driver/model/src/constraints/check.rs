//! Whether a test keeps to the constraints. Every test passes here before it is stored or emitted.

use std::collections::BTreeMap;

use super::{Constraint, Length, Part};
use crate::binding::{Bindings, Misfit};
use crate::case::{Expected, Path, Value};
use crate::layout::Leaf;
use crate::types::Kind;

/// The scalars that a test sets, by variable, offset and first bit.
type Values<'a> = BTreeMap<(&'a str, u64, u8), Value>;

fn key(root: &str, base: u64, leaf: Leaf) -> (&str, u64, u8) {
    (root, base + leaf.offset, leaf.bits.map_or(0, |(first, _)| first))
}

impl<'a> Bindings<'a> {
    /// The scenario must already be known to fit the types of the code.
    pub(crate) fn check_constraints(&self, expected: &Expected) -> Result<(), Misfit> {
        let (scope, scenario, constraints) = (self.scope, self.scenario, self.scope.constraints());
        if constraints.is_empty() {
            return Ok(());
        }
        for protocol in &scope.rules.specs.protocols {
            if !protocol
                .allows(scenario.all_calls().map(|call| (call.function.as_str(), call.repeat)))
            {
                return Err(format!("its calls break the protocol `{}`", protocol.pattern.text));
            }
        }
        let values = self.values(&scenario.assignments);
        self.check_objects(&values)?;
        self.check_globals(&values)?;
        self.check_arguments(&values)?;
        self.check_stub_results(&values, expected)
    }

    /// Each element of each object keeps to the constraints on its type.
    fn check_objects(&self, values: &Values) -> Result<(), Misfit> {
        let (scope, scenario, constraints) = (self.scope, self.scenario, self.scope.constraints());
        for object in &scenario.objects {
            let ty = self.object_type(object)?;
            let Some(parts) = constraints.of_types.get(&ty) else { continue };
            for base in (0..object.len.unwrap_or(1)).map(|index| index * scope.types[ty].size) {
                self.check_parts(values, &object.name, base, parts, true)?;
            }
        }
        Ok(())
    }

    /// The global variables keep to theirs before each call.
    fn check_globals(&self, values: &Values<'a>) -> Result<(), Misfit> {
        let (scope, scenario, constraints) = (self.scope, self.scenario, self.scope.constraints());
        let mut so_far = values.clone();
        for (at, call) in scenario.calls.iter().enumerate() {
            so_far.extend(self.values(&call.sets));
            let number = scope.callable(&call.function).map_or(0, |(number, _)| number);
            let zeroed = constraints.zeroed.get(number).map_or(&[][..], Vec::as_slice);
            for (name, parts) in
                constraints.of_globals.iter().filter(|(name, _)| self.object(name).is_none())
            {
                // After the first call, what the test has not set is the code's own doing.
                let is_zero = at == 0 && zeroed.contains(name);
                self.check_parts(&so_far, name, 0, parts, is_zero)?;
            }
        }
        Ok(())
    }

    /// Each argument keeps to those on its parameter.
    fn check_arguments(&self, values: &Values) -> Result<(), Misfit> {
        let (scope, scenario, constraints) = (self.scope, self.scenario, self.scope.constraints());
        for call in scenario.all_calls() {
            let Some((number, _)) = scope.callable(&call.function) else { continue };
            for ((_, at), constraint) in
                constraints.of_parameters.range((number, 0)..(number + 1, 0))
            {
                let (name, value) = &call.arguments[*at];
                let length = |length| match length {
                    Length::Parameter(at) => Some(&call.arguments[at].1),
                    _ => None,
                };
                let name = format!("{}.{name}", call.function);
                // The code itself may say which parameter is a text's length.
                let paired =
                    scope.code.length_pairs_of(number).iter().find(|pair| pair.pointer == *at);
                let count = constraint.length.or(paired.map(|pair| Length::Parameter(pair.length)));
                self.check_one(values, &name, Some(value), constraint, length)?;
                self.check_text(values, &name, Some(value), constraint, count.and_then(length))?;
            }
        }
        Ok(())
    }

    /// Each stub's results keep to theirs, as does the zero that a stub without a script gives.
    fn check_stub_results(&self, values: &Values, expected: &Expected) -> Result<(), Misfit> {
        let (scope, scenario, constraints) = (self.scope, self.scenario, self.scope.constraints());
        for (stub, constraint) in &constraints.of_stubs {
            let stub = &scope.stubs[*stub];
            let script = scenario.scripts.iter().find(|script| script.stub == stub.name);
            let results = script.map_or(&[][..], |script| &script.returns);
            let result = stub.signature.as_ref().map(|signature| signature.result);
            let is_pointer = result.is_some_and(|ty| scope.types.pointee(ty).is_some());
            let is_called = expected.stub_counts.iter().any(|(name, _)| *name == stub.name);
            let runs = Vec::from_iter(results.chunk_by(|a, b| a == b).map(<[_]>::len));
            let longest_wait = runs.iter().rev().skip(1).max().map_or(0, |count| *count as u32);
            if (results.is_empty()
                && is_called
                && !stub.is_seam
                && constraint.forbids_zero(is_pointer))
                || (constraint.is_fixed && !results.is_empty())
                || constraint.max_delay.is_some_and(|most| longest_wait > most)
            {
                return Err(broken(&stub.name, constraint));
            }
            for value in results {
                self.check_one(values, &stub.name, Some(value), constraint, |_| None)?;
            }
        }
        Ok(())
    }

    fn values(&self, assignments: &'a [(Path, Value)]) -> Values<'a> {
        let (types, mut values) = (&self.scope.types, Values::new());
        for (path, value) in assignments {
            let Ok(place) = self.resolve(path) else { continue };
            let (first, items) = match (value, &types[place.part.ty].kind) {
                (Value::Text(text), kind)
                    if place.whole.is_some() || !matches!(kind, Kind::Pointer(_)) =>
                {
                    let ty = if let Kind::Array { element, .. } = kind {
                        *element
                    } else {
                        place.part.ty
                    };
                    let byte = |byte: &u8| {
                        if types.is_signed(ty) { (*byte as i8).into() } else { (*byte).into() }
                    };
                    (Leaf { ty, ..place.part }, text.iter().map(byte).map(Value::Int).collect())
                }
                (Value::List(items), _) => (place.part, items.clone()),
                _ => (place.part, vec![value.clone()]),
            };
            let keys = (0..).map(|index| key(&path.root, index * types[first.ty].size, first));
            values.extend(keys.zip(items));
        }
        values
    }

    /// What a test does not set is checked only if it is known to be zero.
    fn check_parts(
        &self,
        values: &Values,
        root: &str,
        base: u64,
        parts: &[Part],
        is_zero: bool,
    ) -> Result<(), Misfit> {
        for Part { leaf, fields, constraint } in parts {
            let (value, bytes) =
                (values.get(&key(root, base, *leaf)), leaf.bytes(&self.scope.types));
            if constraint.is_fixed {
                if self.object(root).is_none()
                    && values.range((root, bytes.start, 0)..(root, bytes.end, 0)).next().is_some()
                {
                    return Err(broken(&format!("{root}{fields}"), constraint));
                }
            } else if value.is_some() || (is_zero && !self.scope.types[leaf.ty].is_volatile) {
                let length = |length| match length {
                    Length::Member(leaf) => values.get(&key(root, base, leaf)),
                    _ => None,
                };
                let is_pointer = self.scope.types.pointee(leaf.ty).is_some();
                let value = value.or(is_pointer.then_some(&Value::Null));
                self.check_one(values, &format!("{root}{fields}"), value, constraint, length)?;
                let count = match constraint.length {
                    Some(member @ Length::Member(_)) => length(member).or(Some(&Value::Int(0))),
                    _ => None,
                };
                self.check_text(values, &format!("{root}{fields}"), value, constraint, count)?;
            }
        }
        Ok(())
    }

    /// `None` is a number that is left at zero.
    fn check_one<'v>(
        &self,
        values: &Values,
        name: &str,
        value: Option<&Value>,
        constraint: &Constraint,
        sibling: impl Fn(Length) -> Option<&'v Value>,
    ) -> Result<(), Misfit> {
        let is_allowed = |value: Option<&Value>| {
            constraint.domain.as_ref().is_none_or(|domain| match (value, self.integer(value)) {
                (Some(Value::Float(value)), _) => domain.fit_real(*value) == *value,
                (None, _) => domain.has_zero(),
                (_, integer) => {
                    integer.is_none_or(|integer| domain.fit_integer(integer) == integer)
                }
            })
        };
        let has_room = |room: u64| match constraint.length {
            Some(Length::Constant(count)) => count <= room,
            Some(other) => {
                self.integer(sibling(other)).is_some_and(|count| (0..=room.into()).contains(&count))
            }
            None => true,
        };
        let holds = match (value, constraint.factory) {
            (Some(Value::Name(result)), Some(factory)) => self.giver(result).is_some_and(|call| {
                call.function == self.scope.callables[factory].declaration.shown_name()
            }),
            (_, Some(_)) => false,
            (Some(Value::Null), _) => !constraint.non_null,
            (Some(Value::Text(text)), _) => {
                has_room(text.len() as u64 + 1)
                    && text.iter().all(|byte| is_allowed(Some(&Value::Int((*byte).into()))))
            }
            (Some(Value::Address(path)), _) => self.resolve(path).is_ok_and(|place| {
                let (size, room) =
                    (self.scope.types[place.part.ty].size, place.room.or(place.whole).unwrap_or(1));
                let is_text = self.scope.types.is_plain_char(place.part.ty);
                let mut elements = (0..room.saturating_sub(is_text.into()))
                    .take_while(|_| constraint.domain.is_some());
                has_room(room)
                    && (self.object(&path.root).is_none()
                        || elements.all(|at| {
                            is_allowed(values.get(&key(&path.root, at * size, place.part)))
                        }))
            }),
            _ => is_allowed(value),
        };
        holds.then_some(()).ok_or_else(|| broken(name, constraint))
    }

    /// That a text which may not leave its grammar is a sentence, within the length that the code is given.
    fn check_text(
        &self,
        values: &Values,
        name: &str,
        pointer: Option<&Value>,
        constraint: &Constraint,
        count: Option<&Value>,
    ) -> Result<(), Misfit> {
        if !constraint.has_no_near_misses {
            return Ok(());
        }
        let Some((grammar, mut text)) =
            constraint.grammar.as_ref().zip(pointer.and_then(|pointer| self.text(values, pointer)))
        else {
            return Ok(());
        };
        if count.is_some() {
            let length = self.integer(count).and_then(|count| usize::try_from(count).ok());
            text.truncate(
                length
                    .filter(|length| *length <= text.len())
                    .ok_or_else(|| broken(name, constraint))?,
            );
            // With a terminator after it, no other may end it.
            text.push(0);
        }
        if matches!(grammar.derive(&text), Ok(None)) {
            Err(broken(name, constraint))
        } else {
            Ok(())
        }
    }

    /// The bytes that a pointer leads to, if the test gives them.
    fn text(&self, values: &Values, pointer: &Value) -> Option<Vec<u8>> {
        match pointer {
            Value::Text(text) => Some(text.clone()),
            Value::Address(path) => {
                let place = self.object(&path.root).and(self.resolve(path).ok())?;
                let byte = |at| {
                    self.integer(values.get(&key(&path.root, at, place.part))).unwrap_or(0) as u8
                };
                Some((0..place.room.or(place.whole).unwrap_or(1)).map(byte).collect())
            }
            _ => None,
        }
    }

    fn integer(&self, value: Option<&Value>) -> Option<i128> {
        match value {
            None => Some(0),
            Some(Value::Int(value)) => Some(*value),
            Some(Value::Name(name)) => self.constant(name),
            _ => None,
        }
    }
}

fn broken(name: &str, constraint: &Constraint) -> Misfit {
    let places = constraint.places.iter().map(|place| place.rsplit('/').next().unwrap_or(place));
    format!("`{name}` {} {}", super::BREAKS_CONSTRAINT, Vec::from_iter(places).join(" and "))
}
