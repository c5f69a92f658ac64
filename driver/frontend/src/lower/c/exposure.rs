//! The functions and variables of C that a public test may name.

use evocov_model::callable::is_va_list;
use evocov_model::code::{Code, Declaration};
use evocov_model::types::{Kind, TypeId};

use crate::clang::Cursor;
use crate::lower::Lowerer;
use crate::lower::exposure::{Declared, Inventories};

/// A caller gives back memory and sets hooks with these, whatever the interface includes.
const ALLOCATORS: [&str; 4] = ["malloc", "calloc", "realloc", "free"];

pub(super) fn expose<'a>(lowerer: &mut Lowerer<'a>, inventories: &Inventories) {
    let code = &lowerer.code;
    let own = code.functions.iter().filter(|function| !function.is_spec);
    let functions = own.map(|function| &function.declaration).chain(code.declared.values());
    for function in Vec::from_iter(functions.cloned()) {
        if let Some(all) = lowerer.declarations.get(&function.name).cloned()
            && !function.has_odd_convention
        {
            expose_function(lowerer, inventories, &function, &all);
        }
    }
    for name in ALLOCATORS {
        if lowerer.code.declaration(name).is_none_or(|function| function.is_system) {
            lowerer.code.exposure.functions.insert(name.to_owned());
        }
    }
    for name in Vec::from_iter(lowerer.code.globals.keys().cloned()) {
        if let Some(all) = lowerer.declarations.get(&name).cloned() {
            expose_variable(lowerer, inventories, name, &all);
        }
    }
}

fn expose_function<'a>(
    lowerer: &mut Lowerer<'a>,
    inventories: &Inventories,
    function: &Declaration,
    declarations: &[Cursor<'a>],
) {
    let name = function.shown_name();
    match inventories.how_declared(declarations) {
        Declared::ByInterface => {
            if !can_call(&lowerer.code, function.ty) {
                take_names_from_header(lowerer, inventories, function, declarations);
            }
            if can_call(&lowerer.code, function.ty) {
                lowerer.code.exposure.functions.insert(name.to_owned());
                lowerer.note_origin(name, declarations, inventories);
            }
        }
        Declared::ByCaller => {
            let Some(definition) = declarations[0].definition() else { return };
            let has_own_name = function.symbol == function.name;
            if !has_own_name || lowerer.code.function(name).is_none() || definition.is_inline() {
                return;
            }
            // The parameters of a definition in the old style are passed as their promoted types.
            let ty = lowerer.ty(definition.ty());
            let code = &lowerer.code;
            if can_call(code, ty)
                && can_call(code, function.ty)
                && let Some(text) = code.types.declare(ty, &function.name)
            {
                lowerer.expose_undeclared(name, text + ";");
            }
        }
        Declared::Privately => {}
    }
}

/// Whether a public test can declare the arguments and the result of a function of this type.
fn can_call(code: &Code, function: TypeId) -> bool {
    code.types.signature(function).is_some_and(|signature| {
        let mut parts = signature.parameters.iter().chain([&signature.result]);
        parts.all(|part| {
            is_va_list(&code.types, *part) || code.exposure.can_declare(&code.types, *part)
        })
    })
}

/// A definition may use private typedefs for the types that its header names otherwise.
fn take_names_from_header<'a>(
    lowerer: &mut Lowerer<'a>,
    inventories: &Inventories,
    function: &Declaration,
    declarations: &[Cursor<'a>],
) {
    let is_in_header =
        |cursor: &&Cursor| inventories.how_declared(&[**cursor]) == Declared::ByInterface;
    let Some(in_header) = declarations.iter().find(is_in_header) else { return };
    let written = lowerer.declaration(*in_header, *in_header);
    lowerer.expose_types(inventories);
    let code = &mut lowerer.code;
    let (theirs, mut signature) = (code.signature(&written), code.signature(function).clone());
    let own_parts = [&mut signature.result].into_iter().chain(&mut signature.parameters);
    for (own, other) in own_parts.zip([&theirs.result].into_iter().chain(&theirs.parameters)) {
        if !code.exposure.can_spell(&code.types, *own) && code.types.same(*own, *other) {
            *own = *other;
        }
    }
    // Each declaration has a function type of its own, so no other changes with it.
    code.types.types[function.ty.0 as usize].kind = Kind::Function(signature);
}

fn expose_variable(
    lowerer: &mut Lowerer,
    inventories: &Inventories,
    name: String,
    declarations: &[Cursor],
) {
    let (global, types) = (&lowerer.code.globals[&name], &lowerer.code.types);
    match inventories.how_declared(declarations) {
        Declared::ByInterface => lowerer.note_origin(&name, declarations, inventories),
        Declared::ByCaller
            if lowerer.exports_undeclared_variables()
                && global.is_defined
                && global.is_visible
                && global.symbol == name
                && lowerer.code.exposure.can_declare(types, global.ty) =>
        {
            let Some(text) = types.declare(global.ty, &name) else { return };
            lowerer.code.exposure.declarations.insert(name.clone(), format!("extern {text};"));
        }
        _ => return,
    }
    lowerer.code.exposure.globals.insert(name);
}
