//! The call graph of the whole program: which functions may run when one is called.
//!
//! It errs toward too many. A call through a pointer may lead to any function whose address is taken.

use std::collections::BTreeSet;

use evocov_model::code::{Code, Function};
use evocov_model::ids::{FunctionId, UnitId};
use evocov_model::syntax::ExprKind;

/// The external function of this name, and all that it may call in any unit.
pub fn reachable_from(units: &[&Code], name: &str) -> BTreeSet<FunctionId> {
    let mut reached = BTreeSet::new();
    let mut pending = definitions(units, None, name);
    let mut has_followed_pointers = false;
    while let Some(id) = pending.pop() {
        if !reached.insert(id) {
            continue;
        }
        let function = &units[id.unit].functions[id.index()];
        for callee in Code::named_in(function) {
            pending.extend(definitions(units, Some(id.unit), callee));
        }
        if !has_followed_pointers && calls_through_pointer(function) {
            has_followed_pointers = true;
            for (unit, code) in UnitId::each(units) {
                for callee in &code.address_taken {
                    pending.extend(definitions(units, Some(unit), callee));
                }
            }
        }
    }
    reached
}

/// What a name may stand for in the unit `user`: an external function, or a static one of that unit.
fn definitions(units: &[&Code], user: Option<UnitId>, name: &str) -> Vec<FunctionId> {
    let mut found = Vec::new();
    for (unit, code) in UnitId::each(units) {
        for (index, function) in code.functions.iter().enumerate() {
            if function.name() == name && (user == Some(unit) || !function.declaration.is_static) {
                found.push(unit.function(index));
            }
        }
    }
    found
}

fn calls_through_pointer(function: &Function) -> bool {
    function.body.expressions().iter().any(|expr| match &expr.kind {
        ExprKind::Call(callee, _) => !matches!(callee.bare().kind, ExprKind::Function(_)),
        _ => false,
    })
}
