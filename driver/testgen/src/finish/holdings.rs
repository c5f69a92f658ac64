//! What a test has in hand after its calls: the pointers that it was given, and its own structs.

use evocov_executor::{Appraisal, Pointee};
use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Value};
use evocov_model::types::{Kind, TypeId, Types};

use super::variables::takes;

pub struct OwnedObject {
    /// That of a result, or of an object of the test.
    pub name: String,
    /// The type of that variable: a pointer or a struct.
    pub ty: TypeId,
    /// `None` for a struct.
    pub pointee: Option<Pointee>,
    pub is_result: bool,
    /// The number of the first call that gives or takes it.
    pub since: usize,
}

/// The newest come first. A pointer that is null or that dangles is none, and one that the test has
/// twice counts under its first name that is not const.
pub fn holdings(bindings: Bindings, state: &Appraisal) -> Vec<OwnedObject> {
    let (types, scenario) = (&bindings.scope.types, bindings.scenario);
    let (mut found, mut addresses) = (Vec::<OwnedObject>::new(), Vec::new());
    for (since, call) in scenario.calls.iter().chain(&scenario.observers).enumerate() {
        let objects = scenario.objects.iter().filter(|object| object.len.is_none());
        let passed = objects.map(|object| &object.name).filter(|name| takes(call, name));
        for name in passed.chain(&call.result) {
            let Ok(place) = bindings.resolve(&Path::new(name)) else { continue };
            if state.freed.contains(name) || found.iter().any(|known| known.name == *name) {
                continue;
            }
            let ty = place.part.ty;
            let pointee = match (&types[ty].kind, state.held(name)) {
                (Kind::Record(_), _) => None,
                (Kind::Pointer(to), Some(held))
                    if matches!(held.pointee, Pointee::Live | Pointee::Other)
                        && !addresses.contains(&held.bits) =>
                {
                    if !types.is_read_only(*to) {
                        addresses.push(held.bits);
                    }
                    Some(held.pointee)
                }
                _ => continue,
            };
            let is_result = call.result.as_ref() == Some(name);
            found.push(OwnedObject { name: name.clone(), ty, pointee, is_result, since });
        }
    }
    found.reverse();
    found
}

impl OwnedObject {
    /// The object that it is or points to.
    pub fn object_type(&self, types: &Types) -> TypeId {
        types.pointee(self.ty).unwrap_or(self.ty)
    }

    /// The argument that gives its object to a parameter of that very type.
    pub fn argument(&self, types: &Types, parameter: TypeId) -> Option<Value> {
        let (wanted, own) = (types.pointee(parameter)?, self.object_type(types));
        if !types.same(wanted, own) || (types.is_read_only(own) && !types.is_read_only(wanted)) {
            return None;
        }
        Some(match self.pointee {
            Some(_) => Value::Name(self.name.clone()),
            None => Value::Address(Path::new(&self.name)),
        })
    }
}
