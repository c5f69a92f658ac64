//! What a unit's public tests may need of units that it does not call: the callers of its private
//! functions, and what makes, takes or holds the types that it works on.

use std::collections::BTreeSet;

use crate::code::{Code, Declaration};
use crate::types::{Kind, RecordId, TypeId};

/// A type of the project by which a caller holds an object.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum ObjectKind<'a> {
    Record(RecordId),
    /// A typedef of `void` or of a pointer to it.
    Untyped(&'a str),
}

type ObjectKinds<'a> = BTreeSet<ObjectKind<'a>>;

/// The symbols of the exposed functions and variables that are related to the unit, the most
/// needed first. `callers` are the symbols of its public callers, the nearest first.
pub(super) fn related<'a>(code: &'a Code, callers: &[&str]) -> Vec<&'a str> {
    let exposure = &code.exposure;
    let others = code.declared.values().filter(|function| {
        !function.is_system && exposure.functions.contains(function.shown_name())
    });
    let others = Vec::from_iter(others);
    let with_symbol = |symbol: &&str| others.iter().find(|other| other.symbol == **symbol).copied();
    let mut found = Vec::from_iter(callers.iter().filter_map(with_symbol));

    let own = code.functions.iter().filter(|function| !function.in_header);
    let own = own.map(|function| &function.declaration);
    let own = own.filter(|function| exposure.functions.contains(function.shown_name()));
    let mut kinds = ObjectKinds::new();
    for function in own.chain(found.iter().copied()) {
        kinds.extend(kinds_of_function(code, function));
    }
    let variables = code.globals.iter().filter(|(name, _)| exposure.globals.contains(*name));
    for (_, global) in variables.clone().filter(|(name, _)| code.used.contains(*name)) {
        kinds.extend(kind_of(code, global.ty));
    }
    add_parts(code, &mut kinds);

    // What a producer takes must be produced too, and observed and destroyed in turn.
    let is_producer = |function: &Declaration, kinds: &ObjectKinds| {
        made_by(code, function).any(|kind| kinds.contains(&kind))
    };
    let producers = others.iter().copied().filter(|function| is_producer(function, &kinds));
    for producer in Vec::from_iter(producers) {
        kinds.extend(kinds_of_function(code, producer));
        found.push(producer);
    }
    let holders = variables
        .filter(|(_, global)| kind_of(code, global.ty).is_some_and(|kind| kinds.contains(&kind)));
    let mut symbols = Vec::from_iter(found.iter().map(|function| function.symbol.as_str()));
    symbols.extend(holders.map(|(_, global)| global.symbol.as_str()));

    // A function that also needs an object of another kind is a client of these, and no helper.
    for function in others {
        let taken = ObjectKinds::from_iter(kinds_of_function(code, function));
        if !taken.is_empty() && taken.is_subset(&kinds) {
            symbols.push(&function.symbol);
        }
    }
    symbols
}

/// The symbols of what the unit's stored public tests name.
pub(super) fn recalled(code: &Code) -> impl Iterator<Item = &str> {
    code.exposure.named_by_tests.iter().filter_map(|name| match code.declared.get(name) {
        Some(function) => Some(function.symbol.as_str()),
        None => Some(code.globals.get(name)?.symbol.as_str()),
    })
}

/// The kind of object that a type is, or leads to through pointers and arrays.
fn kind_of(code: &Code, ty: TypeId) -> Option<ObjectKind<'_>> {
    let types = &code.types;
    let this = &types[ty];
    if types.is_void(types.pointee(ty).unwrap_or(ty))
        && this.aliased.is_some()
        && let Some(name) = this.name.as_deref()
        && code.own_names.contains_key(name)
    {
        return Some(ObjectKind::Untyped(name));
    }
    match this.kind {
        Kind::Pointer(inner) | Kind::Array { element: inner, .. } => kind_of(code, inner),
        Kind::Record(id) if code.exposure.own_records.contains(&id) => Some(ObjectKind::Record(id)),
        _ => None,
    }
}

fn kinds_of_function<'a>(
    code: &'a Code,
    function: &Declaration,
) -> impl Iterator<Item = ObjectKind<'a>> {
    let signature = code.signature(function);
    let parts = signature.parameters.iter().chain([&signature.result]);
    parts.filter_map(|part| kind_of(code, *part))
}

/// What a function returns, or stores through a pointer to a pointer.
fn made_by<'a>(code: &'a Code, function: &Declaration) -> impl Iterator<Item = ObjectKind<'a>> {
    let (types, signature) = (&code.types, code.signature(function));
    let stored = signature.parameters.iter().filter_map(|parameter| types.pointee(*parameter));
    let stored = stored.filter(|to| types.pointee(*to).is_some());
    stored.chain([signature.result]).filter_map(|made| kind_of(code, made))
}

/// Adds the kinds that the visible fields of these lead to, which a caller may have to fill.
fn add_parts<'a>(code: &'a Code, kinds: &mut ObjectKinds<'a>) {
    let mut pending = Vec::from_iter(kinds.iter().copied());
    while let Some(kind) = pending.pop() {
        if let ObjectKind::Record(id) = kind
            && code.exposure.records.contains(&id)
        {
            let fields = code.types.record(id).fields.iter();
            let parts = fields.filter_map(|field| kind_of(code, field.ty));
            pending.extend(parts.filter(|part| kinds.insert(*part)));
        }
    }
}
