//! Matches the rules against a unit's names, and works out what they mean for each type.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Constraint, Constraints, Domain, Length, Part};
use crate::Problem;
use crate::layout::Leaf;
use crate::reach::{Reach, reaches};
use crate::rules::{InputKind, Number, Rule};
use crate::scope::Scope;
use crate::types::{Kind, RecordId, TypeId};

/// Of a longer array, no test sets the further elements.
const MOST_ELEMENTS: u64 = 1 << 16;

struct Resolver<'a> {
    scope: &'a Scope<'a>,
    found: Constraints,
    record_names: BTreeMap<RecordId, Vec<String>>,
}

/// An input beside a pointer, which may be its length.
struct Sibling {
    name: String,
    ty: TypeId,
    as_length: Length,
}

/// Why a rule cannot apply. The caller knows the place, and makes a `Problem` of it.
struct RuleError {
    cause: String,
    remedy: String,
}

impl RuleError {
    fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }
}

/// A number of the settings, with the name of an enum constant looked up.
#[derive(Clone, Copy)]
enum Limit {
    Integer(i128),
    Real(f64),
}

impl Limit {
    fn to_integer(self, round: fn(f64) -> f64) -> i128 {
        match self {
            Self::Integer(value) => value,
            Self::Real(value) => round(value) as i128,
        }
    }

    /// As a floating-point type of this size holds it.
    fn to_real(self, size: u64) -> f64 {
        let value = match self {
            Self::Integer(value) => value as f64,
            Self::Real(value) => value,
        };
        if size == 4 { f64::from(value as f32) } else { value }
    }
}

impl Constraints {
    pub(crate) fn new(scope: &Scope) -> Self {
        if scope.rules.inputs.is_empty() && scope.rules.specs.protocols.is_empty() {
            return Self::default();
        }
        let (types, record_names) = (&scope.types, scope.types.record_names());
        let mut this = Resolver { scope, found: Self::default(), record_names };
        for ty in (0..types.types.len() as u32).map(TypeId).filter(|ty| types[*ty].plain == *ty) {
            let parts = this.parts(Leaf::whole(0, ty), None, "", &[], &[]);
            if !parts.is_empty() {
                this.found.of_types.insert(ty, parts);
            }
        }
        let variables =
            scope.globals.iter().filter(|(name, _)| !scope.code.globals[**name].is_system);
        for (name, ty) in variables {
            let parts = this.parts(Leaf::whole(0, *ty), Some(name), "", &[], &[]);
            if !parts.is_empty() {
                this.found.of_globals.insert(name.to_string(), parts);
            }
        }
        for callable in 0..scope.callables.len() {
            this.parameters(callable);
        }
        for stub in 0..scope.stubs.len() {
            this.result(stub);
        }
        for protocol in 0..scope.rules.specs.protocols.len() {
            this.protocol(protocol);
        }
        let is_zeroed = |name: &String| {
            scope.zeroed.contains(name.as_str()) && this.found.of_globals.contains_key(name)
        };
        let zeroed = |reach: Reach| reach.globals.into_iter().filter(is_zeroed).collect();
        Self { zeroed: reaches(scope.code).into_iter().map(zeroed).collect(), ..this.found }
    }
}

impl<'a> Resolver<'a> {
    fn matching(&mut self, kind: InputKind, name: &str) -> Vec<usize> {
        let rules = self.scope.rules.inputs.iter().enumerate();
        let rules = Vec::from_iter(rules.filter(|(_, rule)| rule.kind == kind));
        if !rules.is_empty() {
            self.found.names.insert((kind, name.to_owned()));
        }
        rules
            .into_iter()
            .filter(|(_, rule)| rule.pattern.matches(name))
            .map(|(number, _)| number)
            .collect()
    }

    fn protocol(&mut self, number: usize) {
        let (scope, protocol) = (self.scope, &self.scope.rules.specs.protocols[number]);
        let callable = |name: &String| {
            scope
                .callable(name)
                .filter(|(_, callable)| callable.unsupported.is_none())
                .map(|(number, _)| number as u32)
        };
        let callables = Vec::from_iter(protocol.functions.iter().map(callable));
        for (function, name) in protocol
            .functions
            .iter()
            .enumerate()
            .filter(|(_, name)| scope.code.function(name).is_some())
        {
            if protocol.way_to(0, function, |other| callables[other].is_some()).is_none() {
                self.found.problems.push(Problem::new(
                    protocol.pattern.place(),
                    format!("the unit of `{name}` cannot call what must come before it"),
                    "the unit must declare those functions, and another unit's may have no precondition",
                ));
            }
        }
        if callables.iter().any(Option::is_some) {
            self.found.protocols.push((number, callables));
        }
    }

    fn matching_type(&mut self, ty: TypeId) -> Vec<usize> {
        let names = self.scope.types.names(ty);
        names.iter().flat_map(|name| self.matching(InputKind::Type, name)).collect()
    }

    /// `inherited` are the rules on what holds `part`, and `global` the variable that it is in.
    fn parts(
        &mut self,
        part: Leaf,
        global: Option<&str>,
        fields: &str,
        inherited: &[usize],
        siblings: &[Sibling],
    ) -> Vec<Part> {
        let (types, mut rules) = (&self.scope.types, inherited.to_vec());
        rules.extend(self.matching_type(part.ty));
        rules.extend(
            global.iter().flat_map(|variable| {
                self.matching(InputKind::Global, &format!("{variable}{fields}"))
            }),
        );
        if let Some(global) = global
            && types[part.ty].is_volatile
        {
            let port = format!("{global}{fields}").replace('.', "_");
            rules.extend(self.matching(InputKind::Volatile, &port));
        }
        let is_fixed = |number: &usize| self.scope.rules.inputs[*number].demands.is_fixed;
        let name =
            format!("{}{fields}", global.or(types[part.ty].name.as_deref()).unwrap_or_default());
        match types[part.ty].kind {
            _ if rules.iter().any(is_fixed) => {}
            Kind::Array { element, len } => {
                let first =
                    self.parts(part.element(types, element, 0), global, fields, &rules, &[]);
                let size = types[element].size;
                let count = if first.is_empty() { 0 } else { len.unwrap_or(0).min(MOST_ELEMENTS) };
                let element = |index| first.iter().map(move |part| part.moved(index * size));
                return (0..count).flat_map(element).collect();
            }
            // Which member of a union is an input depends on the run.
            Kind::Record(id) if !types.record(id).is_union => {
                return self.members(part, id, global, fields, &rules);
            }
            _ => {}
        }
        let constraint = self.constraint(&rules, part, &name, siblings, false);
        Vec::from_iter(constraint.map(|constraint| Part {
            leaf: part,
            fields: fields.into(),
            constraint,
        }))
    }

    fn members(
        &mut self,
        part: Leaf,
        id: RecordId,
        global: Option<&str>,
        fields: &str,
        inherited: &[usize],
    ) -> Vec<Part> {
        let members = self.scope.types.record(id).fields.iter().enumerate();
        let members = Vec::from_iter(
            members.map(|(at, field)| (field.name.as_ref(), part.member(id, at, field))),
        );
        let siblings = members.iter().filter_map(|(name, leaf)| {
            Some(Sibling { name: (*name)?.clone(), ty: leaf.ty, as_length: Length::Member(*leaf) })
        });
        let (siblings, mut parts) = (Vec::from_iter(siblings), Vec::new());
        let records = self.record_names.get(&id).cloned().unwrap_or_default();
        for (name, member) in
            members.into_iter().filter(|(name, leaf)| name.is_some() || leaf.bits.is_none())
        {
            let (step, mut rules) =
                (name.map(|name| format!(".{name}")).unwrap_or_default(), inherited.to_vec());
            if name.is_some() {
                for record in &records {
                    rules.extend(self.matching(InputKind::Field, &format!("{record}{step}")));
                }
            }
            parts.extend(self.parts(member, global, &format!("{fields}{step}"), &rules, &siblings));
        }
        parts
    }

    fn parameters(&mut self, number: usize) {
        let (types, callable) = (&self.scope.types, &self.scope.callables[number]);
        let declared = callable.declared().iter().enumerate();
        let siblings = declared.clone().map(|(at, (parameter, ty))| Sibling {
            name: parameter.name.clone(),
            ty: *ty,
            as_length: Length::Parameter(at),
        });
        let siblings = Vec::from_iter(siblings);
        for (at, (parameter, ty)) in declared {
            let name = format!("{}.{}", callable.declaration.shown_name(), parameter.name);
            let mut rules = self.matching(InputKind::Parameter, &name);
            rules.extend(self.matching_type(*ty));
            // A handle is as often a pointer to the named type as that type itself.
            let pointed = types.pointee(*ty).map(|to| self.matching_type(to)).unwrap_or_default();
            rules.extend(
                pointed
                    .into_iter()
                    .filter(|rule| self.scope.rules.inputs[*rule].demands.factory.is_some()),
            );
            let constraint = self.constraint(&rules, Leaf::whole(0, *ty), &name, &siblings, true);
            // What a factory is given cannot come from that factory.
            let constraint = constraint.filter(|constraint| constraint.factory != Some(number));
            self.found
                .of_parameters
                .extend(constraint.map(|constraint| ((number, at), constraint)));
        }
    }

    fn result(&mut self, number: usize) {
        let stub = &self.scope.stubs[number];
        let mut rules = match stub.port {
            Some(port) => {
                port.aliases.iter().flat_map(|(kind, name)| self.matching(*kind, name)).collect()
            }
            None => self.matching(InputKind::Result, &stub.name),
        };
        let Some(result) = stub.signature.as_ref().map(|signature| signature.result) else {
            return;
        };
        rules.extend(self.matching_type(result));
        let constraint = self.constraint(&rules, Leaf::whole(0, result), &stub.name, &[], false);
        let (types, parts) =
            (&self.scope.types, self.found.of_types.get(&self.scope.types[result].plain));
        let mut parts = types.as_record(result).and(parts).into_iter().flatten();
        // A struct's own fields are conformed as any object's, once there is a script.
        let nonzero =
            parts.find(|part| part.constraint.forbids_zero(types.pointee(part.leaf.ty).is_some()));
        let constraint = constraint.or_else(|| {
            let places = nonzero?.constraint.places.clone();
            Some(Arc::new(Constraint { has_nonzero_part: true, places, ..Constraint::default() }))
        });
        self.found.of_stubs.extend(constraint.map(|constraint| (number, constraint)));
    }

    /// What those of the rules demand together that make sense for this scalar.
    fn constraint(
        &mut self,
        rules: &[usize],
        part: Leaf,
        name: &str,
        siblings: &[Sibling],
        is_parameter: bool,
    ) -> Option<Arc<Constraint>> {
        let mut constraint = Constraint::default();
        for number in rules {
            let rule = &self.scope.rules.inputs[*number];
            match self.apply(rule, &mut constraint, part, siblings, is_parameter) {
                Ok(false) => continue,
                Ok(true) => constraint.places.push(rule.pattern.place.clone()),
                Err(RuleError { cause, remedy }) => {
                    let cause = format!("for `{name}`, {cause}");
                    self.found.problems.push(Problem::new(&rule.pattern.place, cause, remedy));
                }
            }
            self.found.used.insert(*number);
        }
        constraint.places.dedup();
        let grammars = &mut self.found.grammars;
        grammars.extend(
            constraint
                .grammar
                .clone()
                .filter(|grammar| !grammars.iter().any(|known| Arc::ptr_eq(known, grammar))),
        );
        (!constraint.places.is_empty()).then(|| Arc::new(constraint))
    }

    /// Adds what a rule demands to `constraint`, and says whether any of it applies to this scalar.
    fn apply(
        &self,
        rule: &Rule,
        constraint: &mut Constraint,
        part: Leaf,
        siblings: &[Sibling],
        is_parameter: bool,
    ) -> Result<bool, RuleError> {
        let (types, demands) = (&self.scope.types, &rule.demands);
        let pointee = types.pointee(part.ty);
        let domain = self.domain(rule, pointee.map_or(part, |to| Leaf::whole(0, to)))?;
        let (has_domain, mut applies) =
            (domain.is_some(), demands.is_fixed || demands.max_delay.is_some());
        if let Some(domain) = domain {
            let both =
                constraint.domain.as_ref().map_or(domain.clone(), |other| other.and(&domain));
            if both.is_empty() {
                let cause =
                    format!("no value is left by this and {}", constraint.places.join(" and "));
                return Err(RuleError::new(cause, "widen or remove one of them"));
            }
            constraint.domain = Some(both);
        }
        constraint.is_fixed |= demands.is_fixed;
        constraint.max_delay = constraint.max_delay.into_iter().chain(demands.max_delay).min();
        if pointee.is_some() {
            applies |= demands.non_null || demands.length.is_some();
            constraint.non_null |= demands.non_null;
            let length =
                demands.length.as_ref().map(|length| self.length(length, siblings)).transpose()?;
            constraint.length = length.or(constraint.length);
        }
        if demands.grammar.is_some()
            && pointee.is_some_and(|to| types.is_byte(to) || types.is_void(to))
        {
            constraint.grammar.clone_from(&demands.grammar);
            (constraint.has_no_near_misses, applies) = (demands.has_no_near_misses, true);
        }
        if let Some(factory) = &demands.factory
            && is_parameter
        {
            (constraint.factory, applies) = (Some(self.factory(factory, part.ty)?), true);
        }
        if constraint.factory.is_some() && constraint.non_null {
            let cause = "`non_null` cannot hold for what a factory returns";
            return Err(RuleError::new(cause, "remove it, or name a factory that never fails"));
        }
        Ok(applies || has_domain)
    }

    fn domain(&self, rule: &Rule, part: Leaf) -> Result<Option<Domain>, RuleError> {
        let (types, demands) = (&self.scope.types, &rule.demands);
        let is_real = types[part.ty].kind == Kind::Float;
        if (demands.min.is_none() && demands.max.is_none() && demands.values.is_none())
            || !(is_real || types.is_integer(part.ty))
        {
            return Ok(None);
        }
        // From the least value that is not below the first to the greatest not above the second.
        let between = |low: &Number, high: &Number| -> Result<Domain, RuleError> {
            let (low, high) = (self.number(low)?, self.number(high)?);
            let size = types[part.ty].size;
            Ok(if is_real {
                Domain::Reals(vec![low.to_real(size)..=high.to_real(size)])
            } else {
                Domain::Integers(vec![low.to_integer(f64::ceil)..=high.to_integer(f64::floor)])
            })
        };
        let whole = match is_real {
            true => Domain::Reals(vec![f64::NEG_INFINITY..=f64::INFINITY]),
            false => Domain::Integers(vec![types.range(part)]),
        };
        let [least, most] = [f64::NEG_INFINITY, f64::INFINITY].map(Number::Float);
        let bounds =
            between(demands.min.as_ref().unwrap_or(&least), demands.max.as_ref().unwrap_or(&most))?;
        let mut domain = whole.and(&bounds);
        if let Some(values) = &demands.values {
            let each = values.iter().map(|number| between(number, number));
            let all = each.reduce(|a, b| match (a?, b?) {
                (Domain::Integers(a), Domain::Integers(b)) => Ok(Domain::Integers([a, b].concat())),
                (Domain::Reals(a), Domain::Reals(b)) => Ok(Domain::Reals([a, b].concat())),
                (a, _) => Ok(a),
            });
            domain = all.transpose()?.map_or(domain.clone(), |all| all.and(&domain));
        }
        if domain.is_empty() {
            let cause = format!("the range is empty: its type holds {whole}");
            return Err(RuleError::new(
                cause,
                "give values that its type can hold, with `min` the lower",
            ));
        }
        Ok(Some(domain))
    }

    fn number(&self, number: &Number) -> Result<Limit, RuleError> {
        let units = || [self.scope.code].into_iter().chain(self.scope.units.iter().copied());
        let constants = || {
            units()
                .flat_map(|code| &code.types.enums)
                .flat_map(|enumeration| &enumeration.constants)
        };
        match number {
            Number::Int(value) => Ok(Limit::Integer(*value)),
            Number::Float(value) => Ok(Limit::Real(*value)),
            Number::Name(name) => constants()
                .find(|(own, _)| own == name)
                .map(|(_, value)| Limit::Integer(*value))
                .ok_or_else(|| {
                    let remedy = crate::suggest::remedy(
                        name,
                        constants().map(|(own, _)| own.as_str()),
                        "give a number",
                    );
                    RuleError::new(format!("`{name}` is no enum constant"), remedy)
                }),
        }
    }

    fn length(&self, length: &Number, siblings: &[Sibling]) -> Result<Length, RuleError> {
        let counts = || siblings.iter().filter(|sibling| self.scope.types.is_integer(sibling.ty));
        let name = match length {
            Number::Name(name) => name,
            Number::Int(count) => return Ok(Length::Constant(*count as u64)),
            Number::Float(count) => return Ok(Length::Constant(*count as u64)),
        };
        counts().find(|sibling| sibling.name == *name).map(|sibling| sibling.as_length).ok_or_else(
            || {
                let remedy = crate::suggest::remedy(
                    name,
                    counts().map(|sibling| sibling.name.as_str()),
                    "give a number",
                );
                RuleError::new(format!("no integer beside it is named `{name}`"), remedy)
            },
        )
    }

    fn factory(&self, name: &str, made: TypeId) -> Result<usize, RuleError> {
        let (scope, types) = (self.scope, &self.scope.types);
        let fits = |result: TypeId| {
            let both = types.pointee(result).zip(types.pointee(made));
            types.same(result, made)
                || both.is_some_and(|(a, b)| types.is_void(a) || types.is_void(b))
        };
        let producers = scope
            .callables
            .iter()
            .filter(|callable| callable.unsupported.is_none() && fits(callable.result));
        let names = Vec::from_iter(producers.map(|callable| callable.declaration.shown_name()));
        if let Some((number, _)) = scope.callable(name)
            && names.contains(&name)
        {
            return Ok(number);
        }
        let remedy =
            crate::suggest::remedy(name, names, "name a function that its unit defines or calls");
        Err(RuleError::new(
            format!("its unit has no function `{name}` that returns its type"),
            remedy,
        ))
    }
}

impl Part {
    fn moved(&self, distance: u64) -> Part {
        let shift = |leaf: Leaf| Leaf { offset: leaf.offset + distance, ..leaf };
        let constraint = match self.constraint.length {
            Some(Length::Member(leaf)) => Arc::new(Constraint {
                length: Some(Length::Member(shift(leaf))),
                ..Constraint::clone(&self.constraint)
            }),
            _ => self.constraint.clone(),
        };
        Part { leaf: shift(self.leaf), fields: self.fields.clone(), constraint }
    }
}
