//! What each callable does to the objects of the unit's interface: which produce, change and
//! destroy each type. This is the producer-consumer relation of API fuzzers (RESTler, Hopper).
//!
//! It is taken from signatures and bodies. Callables are numbered as in the `Scope`.

mod handles;
mod objects;
mod ownership;
mod producers;
mod public;
mod services;
mod start_up;
mod structs;

use evocov_model::callable::Callable;
use evocov_model::scope::Scope;
use evocov_model::types::{TypeId, Types};

pub use objects::{Maker, ObjectCall, ObjectParameter, ObjectUses};
pub use producers::{Producer, Production, initialises};
pub use public::PublicInterface;
pub use services::{ReleaseHint, Releaser, Services, is_text};
pub use start_up::start_ups;

use crate::pointees::Pointees;

pub struct Interface {
    /// The ways to get a struct from a call.
    pub producers: Vec<Producer>,
    /// The ways to get an object of a class, and to use it.
    pub classes: ObjectUses,
}

impl Interface {
    pub fn of(scope: &Scope, pointees: &Pointees) -> Self {
        Self {
            producers: producers::find(scope, pointees),
            classes: ObjectUses::of_classes(scope, |_| true),
        }
    }

    /// The producers of what a pointer of this type points to.
    pub fn producers_of(&self, types: &Types, pointer: TypeId) -> impl Iterator<Item = &Producer> {
        let wanted = types.pointee(pointer);
        self.producers
            .iter()
            .filter(move |producer| wanted.is_some_and(|ty| types.same(producer.made, ty)))
    }
}

/// Whether `changer` may make or change a struct that `user` takes.
pub fn changes_argument_of(types: &Types, changer: &Callable, user: &Callable) -> bool {
    let struct_behind = |pointer: TypeId| {
        let pointee = types.pointee(pointer)?;
        types.as_record(pointee)?.class.is_none().then_some(pointee)
    };
    let is_taken = |changed: TypeId| {
        let mut taken = user.declared().iter().filter_map(|(_, ty)| struct_behind(*ty));
        taken.any(|ty| types.same(ty, changed))
    };
    let passed = changer.declared().iter().map(|(_, ty)| *ty).chain([changer.result]);
    passed.filter_map(struct_behind).any(|ty| !types[ty].is_const && is_taken(ty))
}
