//! What follows a unit's text in a worker: its fakes, a caller for each function, and a table of
//! addresses.

use evocov_build::{Subject, va_list_wrapper};
use evocov_frontend::Omitted;
use evocov_model::callable::{Callable, type_tag};
use evocov_model::ids::UnitId;
use evocov_model::layout::Leaf;
use evocov_model::scope::Scope;
use evocov_model::types::Types;
use evocov_templates::{Context, Template, context};

use crate::target::Frame;

/// Each part of the glue that refers to a name of the unit's stands in a file that is called this
/// and the name, so that an error tells which name is at fault.
pub const REFERENCE: &str = "evocov-reference-";

/// The unit's scope without what the glue cannot refer to.
pub fn usable_scope<'a>(subject: &Subject<'a>, unit: UnitId, omitted: &Omitted) -> Scope<'a> {
    let mut scope = subject.scope(unit);
    scope.globals.retain(|name, _| !omitted.references.contains_key(*name));
    for callable in &mut scope.callables {
        if let Some(error) = omitted.references.get(&callable.declaration.name) {
            callable.unsupported = Some(format!("a test cannot call it: {error}"));
        }
    }
    scope
}

pub fn glue(subject: &Subject, unit: UnitId, omitted: &Omitted) -> String {
    let scope = usable_scope(subject, unit, omitted);
    if scope.code.language.facts().has_thunks {
        return glue_of_thunks(&scope, unit);
    }
    let types = &scope.types;
    let callers = scope.callables.iter().map(|callable| caller(types, callable));
    let fakes = (0..scope.stubs.len())
        .filter(|stub| scope.stubs[*stub].fake.is_some())
        .map(|stub| subject.fake(&scope, stub));
    let wrappers = scope.callables.iter().filter_map(|callable| va_list_wrapper(types, callable));
    let functions = scope.addressable().into_iter().map(|(name, _)| name);
    Template::Glue.render(context! {
        unit => unit.index(),
        reference => REFERENCE,
        unusable => Vec::from_iter(omitted.references.keys().cloned()),
        helpers => fakes.chain(wrappers).collect::<Vec<_>>(),
        callers => callers.collect::<Vec<_>>(),
        addresses => scope.globals.keys().copied().chain(functions).map(str::to_owned).collect::<Vec<_>>(),
    })
}

/// The frontend has written a thunk for each member, so a caller only says where its arguments are.
fn glue_of_thunks(scope: &Scope, unit: UnitId) -> String {
    let caller = |callable: &Callable| {
        if callable.unsupported.is_some() {
            return None;
        }
        let number =
            scope.code.cxx.members.keys().position(|name| *name == callable.declaration.name)?;
        let parameters = Frame::new(&scope.types, callable).parameters;
        Some(
            context! { number, offsets => Vec::from_iter(parameters.iter().map(|part| part.offset)) },
        )
    };
    let callers = Vec::from_iter(scope.callables.iter().map(caller));
    let addresses = Vec::from_iter(scope.globals.keys().map(|name| name.to_string()));
    Template::CxxGlue.render(context! { unit => unit.index(), callers, addresses })
}

/// What the template needs to call a function with the arguments in a frame, if a test can call it.
fn caller(types: &Types, callable: &Callable) -> Option<Context> {
    if callable.unsupported.is_some() {
        return None;
    }
    let frame = Frame::new(types, callable);
    let (declared, further) = frame.parameters.split_at(callable.declared_count);
    let load = |part: &Leaf| {
        Some(format!(
            "*(__typeof__({}) *)(__evocov_frame + {})",
            types.spell(part.ty)?,
            part.offset
        ))
    };
    let mut arguments = Vec::from_iter(declared.iter().map(load));
    // The wrapper that makes a `va_list` needs one named parameter before the further ones.
    if callable.va_list.is_some() && declared.is_empty() {
        arguments.push(Some("0".to_owned()));
    }
    let rows = further.first().map_or(0, |part| part.offset);
    let column =
        |part: &Leaf| context! { tag => type_tag(types, part.ty), offset => part.offset - rows };
    Some(context! {
        name => callable.called_name(),
        own_name => &callable.declaration.name,
        has_result => !types.is_void(callable.result),
        arguments,
        columns => Vec::from_iter(further[..callable.row_len()].iter().map(column)),
        rows,
        row_size => further.get(callable.row_len()).map_or(0, |part| part.offset - rows),
    })
}
