//! The functions of an API that make its objects, and those that end them.

use evocov_model::hints::{self, Pointees, Reach, Site};
use evocov_model::scope::Scope;
use evocov_model::types::TypeId;

#[derive(Clone, Copy)]
pub struct Maker {
    pub callable: u32,
    /// The type of the object.
    pub made: TypeId,
    pub way: Way,
    /// It needs no other object of the API.
    pub is_root: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Returns,
    /// It stores a pointer to the object through this parameter.
    Stores(usize),
    /// It fills the object that this parameter points to.
    Initialises(usize),
}

pub fn makers(scope: &Scope, pointees: &Pointees) -> Vec<Maker> {
    let types = &scope.types;
    let record_of = |ty: TypeId| types.pointee(ty).filter(|to| types.as_record(*to).is_some());
    let mut makers = Vec::new();
    for (number, callable) in scope.callables.iter().enumerate() {
        let parameters = || callable.declared().iter().map(|(_, ty)| *ty).enumerate();
        let function = scope.code.functions.get(number);
        let mut ways = Vec::from_iter(record_of(callable.result).map(|it| (it, Way::Returns)));
        // A handle may be a `void *`, and yet a struct to the code on both sides.
        let hidden =
            pointees.get(&Site::Result(callable.declaration.name.clone())).into_iter().flatten();
        let mut hidden = Vec::from_iter(hidden.filter(|it| types.as_record(**it).is_some()));
        ways.extend(hidden.pop().filter(|_| hidden.is_empty()).map(|it| (*it, Way::Returns)));
        for (at, ty) in parameters() {
            let stored = types.pointee(ty).filter(|to| !types[*to].is_const).and_then(record_of);
            ways.extend(stored.map(|made| (made, Way::Stores(at))));
            let filled = record_of(ty)
                .filter(|_| function.is_some_and(|it| hints::initialises(scope.code, it, at)));
            ways.extend(filled.map(|made| (made, Way::Initialises(at))));
        }
        for (made, way) in ways.into_iter().filter(|_| {
            callable.unsupported.is_none() && !callable.is_spec && callable.member.is_none()
        }) {
            let is_root = !callable.declaration.is_static
                && parameters()
                    .all(|(at, ty)| way == Way::Initialises(at) || record_of(ty).is_none());
            makers.push(Maker { callable: number as u32, made, way, is_root });
        }
    }
    makers
}

/// Whether a caller would expect an object to be unusable after this function.
pub fn ends_objects(name: &str, reach: Option<&Reach>) -> bool {
    const WORDS: [&str; 9] =
        ["free", "destroy", "delete", "done", "close", "release", "deinit", "fini", "cleanup"];
    let calls = |name: &str| reach.is_some_and(|it| it.imports.contains(name));
    WORDS.iter().any(|word| name.to_lowercase().contains(word))
        || (calls("free") && !["malloc", "calloc", "realloc"].into_iter().any(calls))
}
