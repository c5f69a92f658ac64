//! How the structs that tests hold have changed since the tests were recorded.
//!
//! A test that names a field that has gone is plainly stale. So is one that holds a struct with a
//! new field that the code under test uses, since it leaves that field zero without meaning to. If
//! the struct is private, a generated test retires instead.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Test, UnitSuite};
use evocov_model::code::FAKE_LIBC;
use evocov_model::reach::{self, Reach};
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, RecordId, TypeId, Types};

pub struct FieldChanges<'a> {
    scope: &'a Scope<'a>,
    /// The names of the structs and unions that a test can name.
    names: BTreeMap<RecordId, String>,
    added: Vec<(RecordId, String)>,
    /// The new name for each old one.
    renamed: BTreeMap<(RecordId, String), String>,
    reaches: Vec<Reach>,
}

impl<'a> FieldChanges<'a> {
    pub fn new(scope: &'a Scope<'a>, suite: &UnitSuite) -> Self {
        let names = record_labels(&scope.types);
        let (added, renamed, reaches) = Default::default();
        let mut this = Self { scope, names, added, renamed, reaches };
        for (record, name) in this.names.clone() {
            if let Some((_, old)) = suite.fields.iter().find(|(stored, _)| *stored == name) {
                this.compare(record, old);
                this.add_new_members(record, suite);
            }
        }
        if !this.added.is_empty() {
            this.reaches = reach::reaches(scope.code);
        }
        this
    }

    fn fields(&self, record: RecordId) -> Vec<String> {
        self.scope
            .types
            .record(record)
            .fields
            .iter()
            .filter_map(|field| field.name.clone())
            .collect()
    }

    /// A field counts as renamed if a new one stands at the same distance from the same unchanged
    /// field.
    fn compare(&mut self, record: RecordId, old: &[String]) {
        let new = self.fields(record);
        let changed = |own: &[String], other: &[String]| {
            let (mut anchor, mut offset, mut found) = (None, 0, BTreeMap::new());
            for name in own {
                offset += 1;
                if other.contains(name) {
                    (anchor, offset) = (Some(name.clone()), 0);
                } else {
                    found.insert((anchor.clone(), offset), name.clone());
                }
            }
            found
        };
        let gone = changed(old, &new);
        for (place, name) in changed(&new, old) {
            let old = gone.get(&place);
            self.renamed.extend(old.map(|old| ((record, old.clone()), name.clone())));
            // The true renamings of private fields have been followed by now, so this is another field.
            if old.is_none() || !self.scope.code.exposure.records.contains(&record) {
                self.added.push((record, name));
            }
        }
    }

    /// A field that has become a private struct of its own brings in all the fields of that.
    fn add_new_members(&mut self, record: RecordId, suite: &UnitSuite) {
        let types = &self.scope.types;
        for field in &types.record(record).fields {
            if let Kind::Record(inner) = types[field.ty].kind
                && !self.scope.code.exposure.records.contains(&inner)
                && let Some(name) = self.names.get(&inner)
                && suite.fields.iter().all(|(stored, _)| stored != name)
            {
                self.added.extend(self.fields(inner).into_iter().map(|field| (inner, field)));
            }
        }
    }

    pub(crate) fn new_name(&self, record: RecordId, old: &str) -> Option<&String> {
        self.renamed.get(&(record, old.to_owned()))
    }

    /// The added fields that matter to a test, as `struct ring.count`.
    pub fn added_for(&self, test: &Test) -> Vec<String> {
        self.mattering_to(test).into_iter().map(|(_, name)| name).collect()
    }

    /// The same, each with its record.
    fn mattering_to(&self, test: &Test) -> Vec<(RecordId, String)> {
        if self.added.is_empty() {
            return Vec::new();
        }
        let held = held_records(self.scope, test);
        let called =
            test.scenario.calls.iter().filter_map(|call| self.scope.callable(&call.function));
        let reaches = Vec::from_iter(called.filter_map(|(number, _)| self.reaches.get(number)));
        let matters = |field: &&(RecordId, String)| {
            let (record, _) = field;
            held.contains(record) && reaches.iter().any(|reach| reach.fields.contains(field))
        };
        let named = |(record, field): &(RecordId, String)| {
            (*record, format!("{}.{field}", self.names[record]))
        };
        self.added.iter().filter(matters).map(named).collect()
    }

    /// Retires each test that an added field concerns, or else sets its `misfit`.
    pub(crate) fn mark(&self, tests: &mut [Test]) {
        let code = self.scope.code;
        for test in tests.iter_mut().filter(|test| !test.is_unrecorded && test.retired.is_none()) {
            let mut unknown = self.mattering_to(test);
            unknown.retain(|(_, field)| !test.new_fields.contains(field));
            let is_private = |record| !code.exposure.records.contains(record);
            let reason =
                |(_, field): &(_, String)| format!("it was recorded before `{field}` was added");
            match unknown.iter().find(|(record, _)| is_private(record)) {
                Some(private) if test.may_retire(code) => test.retired = Some(reason(private)),
                _ => test.misfit = unknown.first().map(reason),
            }
        }
    }

    /// Brings the suite's table up to date, as far as no stale test needs the old one.
    pub(crate) fn update(&self, suite: &mut UnitSuite) {
        let is_stale = |test: &Test| {
            let bindings = Bindings { scope: self.scope, scenario: &test.scenario };
            test.misfit.is_some() || bindings.check(&test.expected).is_err()
        };
        let in_service = || suite.tests.iter().filter(|test| test.retired.is_none());
        let held =
            BTreeSet::from_iter(in_service().flat_map(|test| held_records(self.scope, test)));
        let mut table: BTreeMap<_, _> = held
            .into_iter()
            .filter_map(|record| Some((self.names.get(&record)?.clone(), self.fields(record))))
            .collect();
        if in_service().any(is_stale) {
            table.extend(suite.fields.drain(..));
        } else {
            for test in &mut suite.tests {
                test.new_fields.clear();
            }
        }
        suite.fields = table.into_iter().collect();
    }
}

/// The name by which the suite knows each struct and union that has any.
pub(crate) fn record_labels(types: &Types) -> BTreeMap<RecordId, String> {
    let mut names = BTreeMap::new();
    for ty in &types.types {
        if let (Kind::Record(id), Some(name)) = (&ty.kind, &ty.name) {
            // A tag such as `struct ring` is preferred, since it outlives typedefs.
            let known = names.entry(*id).or_insert(name);
            *known = std::cmp::min_by_key(*known, name, |text| (!text.contains(' '), *text));
        }
    }
    names.into_iter().map(|(id, name)| (id, name.clone())).collect()
}

/// The structs and unions that a test declares, sets or asserts parts of. For a public test only
/// those count that it fills in itself, since the interface prepares the others.
pub(crate) fn held_records(scope: &Scope, test: &Test) -> BTreeSet<RecordId> {
    let (types, scenario) = (&scope.types, &test.scenario);
    let bindings = Bindings { scope, scenario };
    let mut pending = Vec::<TypeId>::new();
    let mut entries = Vec::from_iter(&scenario.assignments);
    if !scenario.is_public {
        pending.extend(scenario.objects.iter().filter_map(|own| bindings.object_type(own).ok()));
        entries.extend(scenario.calls.iter().flat_map(|call| &call.sets));
        entries.extend(&test.expected.values);
    }
    for (Path { root, steps }, _) in entries.into_iter().filter(|(path, _)| path.root != FAKE_LIBC)
    {
        for length in 0..steps.len() {
            let prefix = Path { root: root.clone(), steps: steps[..length].to_vec() };
            let ty = bindings.resolve(&prefix).map(|place| place.part.ty);
            pending.extend(ty.map(|ty| types.pointee(ty).unwrap_or(ty)));
        }
    }
    let mut held = BTreeSet::new();
    while let Some(ty) = pending.pop() {
        match types[ty].kind {
            Kind::Array { element, .. } => pending.push(element),
            Kind::Record(id) if held.insert(id) => {
                pending.extend(types.record(id).fields.iter().map(|field| field.ty))
            }
            _ => {}
        }
    }
    held.retain(|record| !scenario.is_public || scope.code.exposure.records.contains(record));
    held
}
