//! How the structs that tests hold have changed since the tests were recorded.
//!
//! A test that names a field that has gone is plainly stale. So is one that holds a struct with a
//! new field that the code under test uses, since it leaves that field zero without meaning to.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Test, UnitSuite};
use evocov_model::code::FAKE_LIBC;
use evocov_model::reach::{self, Reach};
use evocov_model::scope::Scope;
use evocov_model::types::{Kind, RecordId, TypeId};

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
        let mut names = BTreeMap::new();
        for ty in &scope.types.types {
            if let (Kind::Record(id), Some(name)) = (&ty.kind, &ty.name) {
                // A tag such as `struct ring` is preferred, since it outlives typedefs.
                let known = names.entry(*id).or_insert(name);
                *known = std::cmp::min_by_key(*known, name, |text| (!text.contains(' '), *text));
            }
        }
        let names = names.into_iter().map(|(id, name)| (id, name.clone())).collect();
        let (added, renamed, reaches) = Default::default();
        let mut this = Self { scope, names, added, renamed, reaches };
        for (record, name) in this.names.clone() {
            if let Some((_, old)) = suite.fields.iter().find(|(stored, _)| *stored == name) {
                this.compare(record, old);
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
            match gone.get(&place) {
                Some(old) => drop(self.renamed.insert((record, old.clone()), name)),
                None => self.added.push((record, name)),
            }
        }
    }

    pub(crate) fn new_name(&self, record: RecordId, old: &str) -> Option<&String> {
        self.renamed.get(&(record, old.to_owned()))
    }

    /// The structs and unions that a test declares, sets or asserts parts of.
    fn held(&self, test: &Test) -> BTreeSet<RecordId> {
        let (types, scenario) = (&self.scope.types, &test.scenario);
        let bindings = Bindings { scope: self.scope, scenario };
        let mut pending: Vec<TypeId> = scenario
            .objects
            .iter()
            .filter_map(|object| bindings.object_type(object).ok())
            .collect();
        let paths = scenario.assignments.iter().chain(&test.expected.values).map(|(path, _)| path);
        for Path { root, steps } in paths.filter(|path| path.root != FAKE_LIBC) {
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
        held
    }

    /// The added fields that matter to a test, as `struct ring.count`.
    pub fn added_for(&self, test: &Test) -> Vec<String> {
        if self.added.is_empty() {
            return Vec::new();
        }
        let held = self.held(test);
        let called =
            test.scenario.calls.iter().filter_map(|call| self.scope.callable(&call.function));
        let reaches = Vec::from_iter(called.filter_map(|(number, _)| self.reaches.get(number)));
        let matters = |field: &&(RecordId, String)| {
            let (record, _) = field;
            held.contains(record) && reaches.iter().any(|reach| reach.fields.contains(field))
        };
        let name = |(record, field): &(RecordId, String)| format!("{}.{field}", self.names[record]);
        self.added.iter().filter(matters).map(name).collect()
    }

    /// Sets the `misfit` of each test that an added field makes stale.
    pub fn mark(&self, tests: &mut [Test]) {
        for test in tests.iter_mut().filter(|test| !test.is_unrecorded) {
            let unknown =
                self.added_for(test).into_iter().find(|field| !test.new_fields.contains(field));
            test.misfit =
                unknown.map(|field| format!("it was recorded before `{field}` was added"));
        }
    }

    /// Brings the suite's table up to date, as far as no stale test needs the old one.
    pub fn update(&self, suite: &mut UnitSuite) {
        let is_stale = |test: &Test| {
            let bindings = Bindings { scope: self.scope, scenario: &test.scenario };
            test.misfit.is_some() || bindings.check(&test.expected).is_err()
        };
        let held: BTreeSet<_> = suite.tests.iter().flat_map(|test| self.held(test)).collect();
        let mut table: BTreeMap<_, _> = held
            .into_iter()
            .filter_map(|record| Some((self.names.get(&record)?.clone(), self.fields(record))))
            .collect();
        if suite.tests.iter().any(is_stale) {
            table.extend(suite.fields.drain(..));
        } else {
            for test in &mut suite.tests {
                test.new_fields.clear();
            }
        }
        suite.fields = table.into_iter().collect();
    }
}
