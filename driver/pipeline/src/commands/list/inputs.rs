//! The inputs of a function in words, each with its range and where that comes from.

use evocov_model::constraints::{Constraint, Length, Part};
use evocov_model::contract::ClauseKind;
use evocov_model::cxx::Form;
use evocov_model::hints::{self, Reach};
use evocov_model::layout::Leaf;
use evocov_model::scope::Scope;
use evocov_model::types::Kind;

/// Of an enum's constants.
const MOST_NAMES: usize = 6;

struct Lister<'a> {
    scope: &'a Scope<'a>,
    reach: &'a Reach,
    lines: Vec<String>,
}

pub fn inputs(scope: &Scope, function: usize, reach: &Reach) -> Vec<String> {
    let (types, constraints, mut this) =
        (&scope.types, scope.constraints(), Lister { scope, reach, lines: Vec::new() });
    let (parameters, pairs) = (
        scope.callables[function].declared(),
        hints::length_pairs(scope.code, &scope.code.functions[function]),
    );
    let name_of = |at: usize| parameters.get(at).map_or("", |it| &it.0.name);
    for (at, (parameter, ty)) in parameters.iter().enumerate() {
        let shape = scope.callables[function].member.as_ref().map(|it| &it.inputs[at]);
        if let Some(shape) =
            shape.filter(|it| !matches!(it.form, Form::Plain | Form::Reference | Form::Duration(_)))
        {
            let source =
                if shape.handle().is_some() { "what an earlier call gives" } else { "any value" };
            this.lines.push(format!(
                "parameter {} {}: {source} (its type)",
                shape.spelling, parameter.name
            ));
            continue;
        }
        let constraint = constraints.of_parameters.get(&(function, at)).map(|it| &**it);
        let mut range = this.range(Leaf::whole(0, *ty), constraint, |length| match length {
            Length::Parameter(at) => name_of(at).to_owned(),
            _ => String::new(),
        });
        let inferred = pairs
            .iter()
            .find(|it| it.0 == at)
            .filter(|_| constraint.is_none_or(|it| it.length.is_none()));
        range.extend(inferred.map(|it| format!("; {} elements (the code)", name_of(it.1))));
        let declaration = types.declare(*ty, &parameter.name).unwrap_or(parameter.name.clone());
        this.lines.push(format!("parameter {declaration}: {range}"));
        let (whole, joint) = types.pointee(*ty).map_or((*ty, "."), |to| (to, "->"));
        let parts = constraints.of_types.get(&types[whole].plain).map_or(&[][..], Vec::as_slice);
        this.members(&format!("field {}{joint}", parameter.name), Leaf::whole(0, whole), parts);
    }
    for (name, ty) in scope.globals.iter().filter(|(name, _)| reach.globals.contains(**name)) {
        if !types.is_read_only(*ty) || scope.writable.contains_key(name) {
            let parts = constraints.of_globals.get(*name).map_or(&[][..], Vec::as_slice);
            this.part(&format!("global {name}"), Leaf::whole(0, *ty), parts);
        }
    }
    for (number, stub) in scope.stubs_in(reach) {
        let result = stub.signature.as_ref().map(|it| it.result).filter(|it| !types.is_void(*it));
        let constraint = constraints.of_stubs.get(&number).map(|it| &**it);
        let range = result.map(|ty| this.range(Leaf::whole(0, ty), constraint, |_| String::new()));
        match (stub.port, stub.name.strip_prefix(evocov_model::port::VOLATILE), range) {
            (Some(_), Some(name), Some(range)) => {
                this.lines.push(format!("volatile {name}: {range}"))
            }
            (Some(_), _, None) => {}
            (_, _, Some(range)) => this.lines.push(format!("stub {}: returns {range}", stub.name)),
            _ => this.lines.push(format!("stub {}", stub.name)),
        }
    }
    for clause in scope.code.functions[function].contract.iter().flat_map(|it| &it.clauses) {
        let verb = if clause.kind == ClauseKind::Precondition { "requires" } else { "ensures" };
        this.lines.push(format!(
            "{verb} {} ({})",
            clause.text,
            clause.place.rsplit('/').next().unwrap_or_default()
        ));
    }
    this.lines
}

impl Lister<'_> {
    fn part(&mut self, name: &str, part: Leaf, parts: &[Part]) {
        let types = &self.scope.types;
        let own = parts.iter().find(|it| {
            (it.leaf.offset, it.leaf.bits, it.leaf.ty) == (part.offset, part.bits, part.ty)
        });
        match types[part.ty].kind {
            // It is listed with the stubs.
            _ if types[part.ty].is_volatile => {}
            Kind::Array { element, .. } if own.is_none() => {
                self.part(&format!("{name}[]"), part.element(types, element, 0), parts)
            }
            Kind::Record(_) if own.is_none() => self.members(&format!("{name}."), part, parts),
            _ => {
                let member = |length| match length {
                    Length::Member(Leaf { field: Some((record, at)), .. }) => {
                        types.record(record).fields[at as usize].name.clone().unwrap_or_default()
                    }
                    _ => String::new(),
                };
                let range = self.range(part, own.map(|it| &*it.constraint), member);
                self.lines.push(format!("{name}: {range}"));
            }
        }
    }

    /// Those that the function uses.
    fn members(&mut self, prefix: &str, whole: Leaf, parts: &[Part]) {
        let Kind::Record(id) = self.scope.types[whole.ty].kind else { return };
        for (number, field) in self.scope.types.record(id).fields.iter().enumerate() {
            match &field.name {
                None => self.members(prefix, whole.member(id, number, field), parts),
                Some(name) if self.reach.fields.contains(&(id, name.clone())) => {
                    self.part(&format!("{prefix}{name}"), whole.member(id, number, field), parts)
                }
                Some(_) => {}
            }
        }
    }

    /// `sibling` gives the name of the input that is a length.
    fn range(
        &self,
        part: Leaf,
        constraint: Option<&Constraint>,
        sibling: impl Fn(Length) -> String,
    ) -> String {
        let types = &self.scope.types;
        let Some(constraint) = constraint else {
            return format!("{} (its type)", self.whole_range(part));
        };
        let is_pointer = types.pointee(part.ty).is_some();
        let words = [
            constraint.is_fixed.then(|| "fixed at its initial value".to_owned()),
            constraint.factory.map(|it| format!("a result of {}", self.scope.callables[it].declaration.name)),
            constraint.non_null.then(|| "not null".to_owned()),
            constraint.length.map(|it| if let Length::Constant(count) = it { count.to_string() } else { sibling(it) } + " elements"),
            constraint.domain.as_ref().map(|it| format!("{}{it}", if is_pointer { "each " } else { "" })),
            constraint.grammar.as_ref().map(|_| format!("a sentence of its grammar{}", if constraint.has_no_near_misses { "" } else { ", or a near miss" })),
            constraint.max_delay.map(|it| format!("changes within {it} reads")),
        ];
        let places = constraint.places.iter().map(|it| it.rsplit('/').next().unwrap_or(it));
        format!(
            "{} ({})",
            Vec::from_iter(words.into_iter().flatten()).join("; "),
            Vec::from_iter(places).join(", ")
        )
    }

    fn whole_range(&self, part: Leaf) -> String {
        let types = &self.scope.types;
        match (&types[part.ty].kind, types.constants(part.ty)) {
            (_, constants @ [_, ..]) => {
                let names =
                    Vec::from_iter(constants.iter().take(MOST_NAMES).map(|it| it.0.as_str()));
                format!("{} or another value", names.join(", "))
            }
            _ if types.is_integer(part.ty) && types[part.ty].size <= 8 => {
                format!("{} to {}", types.range(part).start(), types.range(part).end())
            }
            (Kind::Pointer(_), _) if types.signature(part.ty).is_some() => {
                "null or a function".to_owned()
            }
            (Kind::Pointer(_), _) => "null or an object".to_owned(),
            _ => "any value".to_owned(),
        }
    }
}
