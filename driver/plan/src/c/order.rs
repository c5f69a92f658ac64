//! The order in which a test of C declares its objects: a depth-first topological sort by what they point to.

use std::collections::BTreeSet;

use evocov_model::binding::Bindings;
use evocov_model::case::{Object, Step, Value};

use crate::statement::{Assignment, ObjectDeclaration, Statement};

/// Declares each object after those that it points to. Then it sets what no initialiser can: pointers
/// that close a cycle, flexible arrays, and globals.
pub fn objects_and_globals(bindings: Bindings) -> Vec<Statement> {
    let mut sorter = ObjectSorter {
        bindings,
        visited: BTreeSet::new(),
        declared: Vec::new(),
        later: Vec::new(),
    };
    for object in &bindings.scenario.objects {
        sorter.declare(object);
    }
    let ObjectSorter { declared, mut later, .. } = sorter;
    for (path, value) in &bindings.scenario.assignments {
        if bindings.object(&path.root).is_none() {
            later.push(Assignment::new(path, value));
        }
    }
    let declarations = declared.into_iter().map(Statement::Declare);
    declarations.chain(later.into_iter().map(Statement::Assign)).collect()
}

struct ObjectSorter<'a> {
    bindings: Bindings<'a>,
    visited: BTreeSet<&'a str>,
    declared: Vec<ObjectDeclaration<'a>>,
    later: Vec<Assignment>,
}

impl<'a> ObjectSorter<'a> {
    fn declare(&mut self, object: &'a Object) {
        if !self.visited.insert(&object.name) {
            return;
        }
        let bindings = self.bindings;
        let ty = bindings.object_type(object).expect("the test was checked");
        let flexible = bindings.scope.types.flexible_member(ty);
        let flexible = flexible.and_then(|(field, _)| field.name.clone()).map(Step::Field);
        let mut initial = Vec::new();
        for (path, value) in &bindings.scenario.assignments {
            if path.root != object.name {
                continue;
            }
            let mut can_initialise =
                flexible.as_ref().is_none_or(|step| !path.steps.contains(step));
            for other in objects_in(bindings, value) {
                self.declare(other);
                // A variable can point to itself from the start, but an allocated object cannot.
                can_initialise &= (other.name == object.name && !object.on_heap)
                    || self.declared.iter().any(|known| known.object.name == other.name);
            }
            let assignments = if can_initialise { &mut initial } else { &mut self.later };
            assignments.push(Assignment::new(path, value));
        }
        self.declared.push(ObjectDeclaration { object, ty, initial });
    }
}

/// The objects that a value names or points into.
fn objects_in<'a>(bindings: Bindings<'a>, value: &Value) -> Vec<&'a Object> {
    match value {
        Value::List(items) => items.iter().flat_map(|item| objects_in(bindings, item)).collect(),
        Value::Address(path) => Vec::from_iter(bindings.object(&path.root)),
        Value::Name(name) => Vec::from_iter(bindings.object(name)),
        _ => Vec::new(),
    }
}
