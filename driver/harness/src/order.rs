//! The order in which a test declares its objects and sets their parts, in any language.

use std::collections::BTreeSet;

use evocov_model::binding::Bindings;
use evocov_model::case::{Object, Path, Step, Value};

pub type Assignment = (Path, Value);

pub struct Order<'a> {
    /// Each object after those that it points to, with what can be set as it is declared.
    pub objects: Vec<(&'a Object, Vec<&'a Assignment>)>,
    /// Pointers that close a cycle, flexible arrays, and globals.
    pub later: Vec<&'a Assignment>,
    met: BTreeSet<&'a str>,
}

impl<'a> Order<'a> {
    pub fn new(bindings: Bindings<'a>) -> Self {
        let mut order = Order { objects: Vec::new(), later: Vec::new(), met: BTreeSet::new() };
        bindings.scenario.objects.iter().for_each(|object| order.declare(bindings, object));
        let assignments = bindings.scenario.assignments.iter();
        order.later.extend(assignments.filter(|(path, _)| bindings.object(&path.root).is_none()));
        order
    }

    fn declare(&mut self, bindings: Bindings<'a>, object: &'a Object) {
        if !self.met.insert(&object.name) {
            return;
        }
        let ty = bindings.object_type(object).expect("the test was checked");
        let flexible = bindings.scope.types.flexible_member(ty);
        let flexible = flexible.and_then(|(field, _)| field.name.clone()).map(Step::Field);
        let mut own = Vec::new();
        for assignment @ (path, value) in
            bindings.scenario.assignments.iter().filter(|(path, _)| path.root == object.name)
        {
            let named = roots_in(value).filter_map(|name| bindings.object(name));
            named.clone().for_each(|other| self.declare(bindings, other));
            let is_known = |other: &Object| {
                self.objects.iter().any(|(known, _)| known.name == other.name)
                    || (other.name == object.name && !object.on_heap)
            };
            let is_flexible = flexible.as_ref().is_some_and(|step| path.steps.contains(step));
            if named.clone().all(is_known) && !is_flexible {
                own.push(assignment)
            } else {
                self.later.push(assignment)
            }
        }
        self.objects.push((object, own));
    }
}

/// The names that a value starts from.
pub fn roots_in(value: &Value) -> impl Iterator<Item = &str> + Clone {
    let items =
        if let Value::List(items) = value { &items[..] } else { std::slice::from_ref(value) };
    items.iter().filter_map(|item| match item {
        Value::Address(Path { root: name, .. }) | Value::Name(name) => Some(name.as_str()),
        _ => None,
    })
}
