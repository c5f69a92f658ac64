//! Wrappers for the search around real functions of the C library. They check each pointer, so that a
//! wild one is a finding, and note each write, so that it is undone after the run.

use std::collections::BTreeMap;

use evocov_model::code::Code;
use evocov_model::ids::UnitId;
use evocov_model::types::{TypeId, Types};
use evocov_support::{PointerAccess, PointerRule, Provision, library_row};
use evocov_templates::{Context, Template, context};

use crate::link::erase::Eraser;

/// `wrapped` has, for each symbol, a unit that declares it and its name there.
pub fn file(codes: &[&Code], wrapped: &BTreeMap<&'static str, (UnitId, String)>) -> String {
    let (mut eraser, mut wrappers) = (Eraser::default(), Vec::new());
    for (symbol, (unit, name)) in wrapped {
        let Some(Provision::Wrapped(rules)) = library_row(symbol).map(|row| &row.provision) else {
            continue;
        };
        let code = codes[*unit];
        let (types, signature) = (&code.types, code.signature(&code.declared[name]));
        let (mut parameters, mut checks) = (Vec::new(), Vec::new());
        for (at, ty) in signature.parameters.iter().enumerate() {
            parameters.push(eraser.declare(types, *ty, &format!("argument_{}", at + 1)));
            checks.extend(check(types, *ty, at + 1, rules.get(at).copied().unwrap_or_default()));
        }
        wrappers.push(context! {
            symbol => *symbol,
            result => eraser.declare(types, signature.result, ""),
            has_result => !types.is_void(signature.result),
            gives_text => types.pointee(signature.result).is_some_and(|to| types.is_plain_char(to)),
            parameters,
            checks,
        });
    }
    Template::Wrappers.render(context! { records => eraser.records, wrappers })
}

/// The call that checks a parameter, if it needs one. `worker/pointers.h` has the functions.
fn check(types: &Types, ty: TypeId, number: usize, rule: PointerRule) -> Option<Context> {
    let element = types.pointee(ty)?;
    let mut aliases = std::iter::successors(Some(element), |alias| types[*alias].aliased);
    let is_wide = aliases.any(|alias| types[alias].name.as_deref() == Some("wchar_t"));
    let is_pointer = types.pointee(element).is_some();
    let function = match rule.access {
        PointerAccess::Unchecked => return None,
        PointerAccess::Text => "check_text",
        PointerAccess::Read => "check_read",
        PointerAccess::Write => "check_write",
        PointerAccess::ByType if is_pointer => "check_write",
        PointerAccess::ByType if !types.is_read_only(element) => "check_update",
        PointerAccess::ByType if is_wide || types.is_plain_char(element) => "check_text",
        PointerAccess::ByType => "check_read",
    };
    let count = match rule.count {
        Some(counter) => format!("argument_{counter}"),
        None if function == "check_text" => "SIZE_MAX".to_owned(),
        None => "1".to_owned(),
    };
    Some(context! {
        function,
        number,
        size => types[element].size.max(1),
        count,
        may_be_null => rule.may_be_null || is_pointer,
    })
}
