//! The types of `signal.h`, which say what they hold only in members that are the library's own.

use evocov_model::types::{Field, TypeId, Types};

/// Whether it is a `sigset_t` that has a bit for each signal in an array of `unsigned long`.
pub fn is_set(types: &Types, ty: TypeId) -> bool {
    let mut aliases = std::iter::successors(Some(ty), |alias| types[*alias].aliased);
    types.as_record(ty).is_some()
        && types[ty].size >= 8
        && aliases.any(|alias| matches!(types[alias].name.as_deref(), Some("__sigset_t")))
}

/// Whether it is the union of `sa_handler` and `sa_sigaction`.
pub fn is_handler(field: &Field) -> bool {
    field.name.as_deref() == Some("__sigaction_handler")
}

/// Where a `struct sigaction` has what a stub needs to call its handler, by the numbers of the members.
pub struct ActionMembers {
    pub handler: usize,
    pub flags: usize,
}

/// `None` unless the type points to an action that is to be installed.
pub fn installed_action(types: &Types, pointer: TypeId) -> Option<ActionMembers> {
    let to = types.pointee(pointer).filter(|to| types[*to].is_const)?;
    let fields = &types.as_record(to)?.fields;
    Some(ActionMembers {
        handler: fields.iter().position(is_handler)?,
        flags: fields.iter().position(|field| field.name.as_deref() == Some("sa_flags"))?,
    })
}
