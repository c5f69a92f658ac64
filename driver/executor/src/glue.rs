//! What follows a unit's text in a worker: its fakes, a caller for each function, and a table of
//! addresses.

use evocov_build::{Subject, va_list_wrapper};
use evocov_frontend::Omitted;
use evocov_model::callable::type_tag;
use evocov_model::scope::Scope;
use evocov_templates::{Template, context};

use crate::target::Frame;

/// Each part of the glue that refers to a name of the unit's stands in a file that is called this
/// and the name, so that an error tells which name is at fault.
pub const REFERENCE: &str = "evocov-reference-";

/// The unit's scope without what the glue cannot refer to.
pub fn usable_scope<'a>(subject: &Subject<'a>, unit: usize, omitted: &Omitted) -> Scope<'a> {
    let mut scope = subject.scope(unit);
    scope.globals.retain(|name, _| !omitted.references.contains_key(*name));
    for callable in &mut scope.callables {
        if let Some(error) = omitted.references.get(&callable.declaration.name) {
            callable.unsupported = Some(format!("a test cannot call it: {error}"));
        }
    }
    scope
}

pub fn glue(subject: &Subject, unit: usize, omitted: &Omitted) -> String {
    let scope = usable_scope(subject, unit, omitted);
    let types = &scope.types;
    if scope.code.facts().has_thunks {
        let cxx = scope.code.cxx();
        let callers = scope.callables.iter().map(|callable| {
            let number = cxx.members.keys().position(|it| *it == callable.declaration.name).filter(|_| callable.unsupported.is_none())?;
            Some(context! { number, offsets => Vec::from_iter(Frame::new(types, callable).parameters.iter().map(|it| it.offset)) })
        });
        let addresses = Vec::from_iter(scope.globals.keys().map(|it| it.to_string()));
        return Template::CxxGlue
            .render(context! { unit, callers => Vec::from_iter(callers), addresses });
    }
    let callers = scope.callables.iter().map(|callable| {
        let frame = Frame::new(types, callable);
        let (declared, further) = frame.parameters.split_at(callable.declared_count);
        let load = declared.iter().map(|it| {
            Some(format!(
                "*(__typeof__({}) *)(__evocov_frame + {})",
                types.spell(it.ty)?,
                it.offset
            ))
        });
        let unused =
            (callable.va_list.is_some() && declared.is_empty()).then(|| Some("0".to_owned()));
        let rows = further.first().map_or(0, |it| it.offset);
        let columns = further[..callable.row_len()]
            .iter()
            .map(|it| context! { tag => type_tag(types, it.ty), offset => it.offset - rows });
        callable.unsupported.is_none().then(|| {
            context! {
                name => callable.called_name(),
                own_name => &callable.declaration.name,
                has_result => !types.is_void(callable.result),
                arguments => load.chain(unused).collect::<Vec<_>>(),
                columns => columns.collect::<Vec<_>>(),
                rows,
                row_size => further.get(callable.row_len()).map_or(0, |it| it.offset - rows),
            }
        })
    });
    let fakes = (0..scope.stubs.len())
        .filter(|stub| scope.stubs[*stub].fake.is_some())
        .map(|stub| subject.fake(&scope, stub));
    let wrappers = scope.callables.iter().filter_map(|callable| va_list_wrapper(types, callable));
    let functions = scope.addressable().into_iter().map(|(name, _)| name);
    Template::Glue.render(context! {
        unit,
        reference => REFERENCE,
        unusable => Vec::from_iter(omitted.references.keys().cloned()),
        helpers => fakes.chain(wrappers).collect::<Vec<_>>(),
        callers => callers.collect::<Vec<_>>(),
        addresses => scope.globals.keys().copied().chain(functions).map(str::to_owned).collect::<Vec<_>>(),
    })
}
