//! What is private in a unit: the functions, variables, fields, types and constants that its interface
//! does not show. The fakes are here too, since they are named after such things.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{Code, ERRNO, FAKE_LIBC};
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, RecordId, TypeId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ThingKind {
    Type,
    Function,
    Variable,
    Field,
    Constant,
    Fake,
    /// A struct, a union or an enum itself. Its names are things of their own.
    Nameless,
}

impl ThingKind {
    pub const WORDS: [(Self, &str); 6] = [
        (Self::Type, "type"),
        (Self::Function, "function"),
        (Self::Variable, "variable"),
        (Self::Field, "field"),
        (Self::Constant, "constant"),
        (Self::Fake, "fake"),
    ];

    pub fn word(self) -> &'static str {
        Self::WORDS.get(self as usize).map_or("", |(_, word)| word)
    }
}

pub(super) struct Thing {
    pub sort: ThingKind,
    /// A tag has its keyword, as in `struct ring`.
    pub name: String,
    pub ty: Option<TypeId>,
    /// The record that a field is in.
    pub record: Option<RecordId>,
    /// The value of a constant, or the width of a bit-field.
    pub number: i128,
}

/// Things are known by their places in `all`.
pub(super) struct Things<'a> {
    pub scope: &'a Scope<'a>,
    pub all: Vec<Thing>,
    /// All but fields, which have a name space for each record.
    pub by_name: BTreeMap<String, usize>,
    pub fields: BTreeMap<(RecordId, String), usize>,
    pub records: BTreeMap<RecordId, usize>,
    /// By the number of the enum.
    pub enums: BTreeMap<u32, usize>,
    labels: BTreeMap<RecordId, String>,
}

impl<'a> Things<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        let (all, by_name, fields, records, enums) = Default::default();
        let labels = crate::fields::record_labels(&scope.types);
        let mut things = Self { scope, all, by_name, fields, records, enums, labels };
        things.add_functions_and_variables();
        things.add_types();
        things.add_macros();
        things
    }

    fn add(&mut self, sort: ThingKind, name: &str, ty: Option<TypeId>) -> usize {
        let at = self.all.len();
        self.all.push(Thing { sort, name: name.to_owned(), ty, record: None, number: 0 });
        if !matches!(sort, ThingKind::Field | ThingKind::Nameless) {
            self.by_name.insert(name.to_owned(), at);
        }
        at
    }

    fn add_functions_and_variables(&mut self) {
        let (scope, code) = (self.scope, self.scope.code);
        for callable in scope.callables.iter().filter(|callable| !callable.is_spec) {
            let (declaration, name) = (&callable.declaration, callable.declaration.shown_name());
            if !declaration.is_system && name != "main" && !code.exposure.functions.contains(name) {
                self.add(ThingKind::Function, name, Some(declaration.ty));
            }
        }
        for (name, ty) in &scope.globals {
            let global = &code.globals[*name];
            let is_ours = global.is_system || [ERRNO, FAKE_LIBC].contains(name);
            if !is_ours && !code.exposure.globals.contains(*name) {
                self.add(ThingKind::Variable, name, Some(*ty));
            }
        }
        for stub in scope.stubs.iter().filter(|stub| stub.fake.is_some()) {
            self.add(ThingKind::Fake, &stub.name, stub.fake);
        }
    }

    fn add_types(&mut self) {
        let (code, types) = (self.scope.code, &self.scope.types);
        let foreign = foreign_records(code);
        let is_private =
            |name: &str| code.own_names.contains_key(name) && !is_in_header(code, name);
        // Tags are not among the unit's own names.
        let is_private_tag = |name: &str, kind: &Kind| match kind {
            Kind::Record(id) if foreign.contains(id) => false,
            Kind::Record(_) | Kind::Enum(_) => {
                name.contains(' ') && !code.exposure.names.contains(name)
            }
            _ => false,
        };
        for ty in &types.types {
            if let Some(name) = &ty.name
                && (is_private(name) || is_private_tag(name, &ty.kind))
                && !self.by_name.contains_key(name)
            {
                self.add(ThingKind::Type, name, Some(ty.plain));
            }
        }
        for (record, id) in types.records.iter().zip((0..).map(RecordId)) {
            if foreign.contains(&id)
                || record.class.is_some()
                || code.exposure.records.contains(&id)
            {
                continue;
            }
            let whole = self.add(ThingKind::Nameless, "", None);
            self.records.insert(id, whole);
            for field in &record.fields {
                let Some(name) = &field.name else { continue };
                let at = self.add(ThingKind::Field, name, Some(field.ty));
                self.all[at].record = Some(id);
                self.all[at].number = field.bit_width.unwrap_or(0).into();
                self.fields.insert((id, name.clone()), at);
            }
        }
        for (enumeration, number) in types.enums.iter().zip(0..) {
            if enumeration.constants.iter().any(|(name, _)| is_private(name)) {
                let whole = self.add(ThingKind::Nameless, "", None);
                self.enums.insert(number, whole);
                for (name, value) in &enumeration.constants {
                    let at = self.add(ThingKind::Constant, name, None);
                    self.all[at].number = *value;
                }
            }
        }
    }

    fn add_macros(&mut self) {
        let code = self.scope.code;
        for (name, defined) in &code.vocabulary.macros {
            let is_private = code.own_macros.contains(name) && !is_in_header(code, name);
            if is_private && !self.by_name.contains_key(name) {
                let at = self.add(ThingKind::Constant, name, None);
                self.all[at].number = defined.value;
            }
        }
    }

    /// A record, and the anonymous members whose fields are named as if they were its own.
    pub fn with_members(&self, record: RecordId) -> Vec<RecordId> {
        let (types, mut all) = (&self.scope.types, vec![record]);
        for field in types.record(record).fields.iter().filter(|field| field.name.is_none()) {
            if let Kind::Record(inner) = types[field.ty].kind {
                all.extend(self.with_members(inner));
            }
        }
        all
    }

    /// What must stay the same for a test of a thing to mean the same: its type, without typedefs and
    /// qualifiers, and for a field the record too. `label` words the name of a record.
    pub fn nature(&self, thing: &Thing, label: &mut impl FnMut(&str) -> String) -> String {
        let mut words = format!("{} {}", thing.sort.word(), thing.number);
        if let Some(name) = thing.record.and_then(|record| self.labels.get(&record)) {
            words += &label(name);
        }
        match thing.ty {
            Some(ty) if thing.sort == ThingKind::Type => {
                words + &self.structure(ty, &mut |_| String::new())
            }
            Some(ty) => words + &self.structure(ty, label),
            None => words,
        }
    }

    fn structure(&self, ty: TypeId, label: &mut impl FnMut(&str) -> String) -> String {
        let this = &self.scope.types[ty];
        match &this.kind {
            Kind::Pointer(to) => format!("*{}", self.structure(*to, label)),
            Kind::Array { element, len } => format!("[{len:?}]{}", self.structure(*element, label)),
            Kind::Function(signature) => {
                let parts = signature.parameters.iter().chain([&signature.result]);
                let parts = Vec::from_iter(parts.map(|part| self.structure(*part, label)));
                format!("({} {})", parts.join(","), signature.variadic)
            }
            Kind::Record(id) => {
                format!("record {}", self.labels.get(id).map_or(String::new(), |name| label(name)))
            }
            Kind::Enum(_) => "enum".to_owned(),
            Kind::Int { signed, .. } => format!("integer {} {signed}", this.size),
            Kind::Bool => "bool".to_owned(),
            Kind::Float | Kind::Complex(_) => format!("real {}", this.size),
            Kind::Void | Kind::Opaque => format!("other {}", this.size),
        }
    }
}

/// Whether the interface has a type or a constant. One that a file of tests only repeats is still its source's own.
fn is_in_header(code: &Code, name: &str) -> bool {
    code.exposure.names.contains(name) && !code.exposure.declarations.contains_key(name)
}

/// The records that the system's functions and variables lead to, such as `struct tm`.
fn foreign_records(code: &Code) -> BTreeSet<RecordId> {
    let functions = code.declared.values().filter(|function| function.is_system);
    let variables =
        code.globals.iter().filter(|(name, global)| global.is_system || *name == FAKE_LIBC);
    let mut pending = Vec::from_iter(functions.map(|function| function.ty));
    pending.extend(variables.map(|(_, global)| global.ty));
    let mut found = BTreeSet::new();
    while let Some(ty) = pending.pop() {
        match &code.types[ty].kind {
            Kind::Pointer(inner) | Kind::Array { element: inner, .. } => pending.push(*inner),
            Kind::Function(signature) => {
                pending.extend(signature.parameters.iter().chain([&signature.result]))
            }
            Kind::Record(id) if found.insert(*id) => {
                pending.extend(code.types.record(*id).fields.iter().map(|field| field.ty))
            }
            _ => {}
        }
    }
    found
}
