//! The inputs of a function in words, each with its range and where that comes from.

use evocov_analysis::parameters::length_pairs;
use evocov_model::constraints::{Constraint, Length, Part};
use evocov_model::contract::ClauseKind;
use evocov_model::cxx::Form;
use evocov_model::layout::Leaf;
use evocov_model::reach::Reach;
use evocov_model::scope::Scope;
use evocov_model::types::Kind;

/// The most constants that are named of one enum.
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
        length_pairs(scope.code, &scope.code.functions[function]),
    );
    let name_of = |at: usize| parameters.get(at).map_or("", |(parameter, _)| &parameter.name);
    for (at, (parameter, ty)) in parameters.iter().enumerate() {
        let shape = scope.callables[function].member.as_ref().map(|member| &member.inputs[at]);
        if let Some(shape) = shape.filter(|shape| {
            !matches!(shape.form, Form::Plain | Form::Reference | Form::Duration(_))
        }) {
            let source =
                if shape.handle().is_some() { "what an earlier call gives" } else { "any value" };
            this.lines.push(format!(
                "parameter {} {}: {source} (its type)",
                shape.spelling, parameter.name
            ));
            continue;
        }
        let constraint =
            constraints.of_parameters.get(&(function, at)).map(|constraint| &**constraint);
        let mut range = this.range(Leaf::whole(0, *ty), constraint, |length| match length {
            Length::Parameter(at) => name_of(at).to_owned(),
            _ => String::new(),
        });
        if constraint.is_none_or(|constraint| constraint.length.is_none())
            && let Some(pair) = pairs.iter().find(|pair| pair.pointer == at)
        {
            range += &format!("; {} elements (the code)", name_of(pair.length));
        }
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
        let result = stub
            .signature
            .as_ref()
            .map(|signature| signature.result)
            .filter(|ty| !types.is_void(*ty));
        let constraint = constraints.of_stubs.get(&number).map(|constraint| &**constraint);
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
    for clause in
        scope.code.functions[function].contract.iter().flat_map(|contract| &contract.clauses)
    {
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
        let own = parts.iter().find(|known| {
            (known.leaf.offset, known.leaf.bits, known.leaf.ty) == (part.offset, part.bits, part.ty)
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
                let range = self.range(part, own.map(|part| &*part.constraint), member);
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
        let mut words = Vec::new();
        if constraint.is_fixed {
            words.push("fixed at its initial value".to_owned());
        }
        if let Some(producer) = constraint.factory {
            words.push(format!("a result of {}", self.scope.callables[producer].declaration.name));
        }
        if constraint.non_null {
            words.push("not null".to_owned());
        }
        match constraint.length {
            Some(Length::Constant(count)) => words.push(format!("{count} elements")),
            Some(length) => words.push(format!("{} elements", sibling(length))),
            None => {}
        }
        if let Some(domain) = &constraint.domain {
            words.push(format!("{}{domain}", if is_pointer { "each " } else { "" }));
        }
        if constraint.grammar.is_some() {
            let near_miss = if constraint.has_no_near_misses { "" } else { ", or a near miss" };
            words.push(format!("a sentence of its grammar{near_miss}"));
        }
        if let Some(reads) = constraint.max_delay {
            words.push(format!("changes within {reads} reads"));
        }
        let places =
            constraint.places.iter().map(|place| place.rsplit('/').next().unwrap_or(place));
        format!("{} ({})", words.join("; "), Vec::from_iter(places).join(", "))
    }

    fn whole_range(&self, part: Leaf) -> String {
        let types = &self.scope.types;
        match (&types[part.ty].kind, types.constants(part.ty)) {
            (_, constants @ [_, ..]) => {
                let names = Vec::from_iter(
                    constants.iter().take(MOST_NAMES).map(|(name, _)| name.as_str()),
                );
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
