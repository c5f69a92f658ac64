//! Works out what a `void *` points to.

use std::collections::BTreeSet;

use evocov_model::case::{Scenario, Step};
use evocov_model::code::Code;
use evocov_model::scope::Scope;
use evocov_model::syntax::ExprKind;
use evocov_model::types::{Kind, TypeId};

/// A type that memory behind a `void *` may have.
#[derive(Clone)]
pub struct View {
    pub element: TypeId,
    /// From the `void *` to a pointer to it.
    pub cast: Step,
}

/// The types whose pointers a scenario's calls may convert `void *` to or from, within the unit.
fn converted_types(scope: &Scope, scenario: &Scenario) -> Vec<TypeId> {
    let (types, mut found) = (&scope.types, Vec::new());
    let mut pending = Vec::from_iter(scenario.calls.iter().map(|call| &call.function));
    let mut seen = BTreeSet::new();
    while let Some(name) = pending.pop() {
        let Some(function) = scope.code.function(name) else { continue };
        if !seen.insert(name) {
            continue;
        }
        pending.extend(Code::named_in(function));
        for expr in function.body.expressions() {
            let ExprKind::Cast(inner) = &expr.kind else { continue };
            let Some((to, from)) = types.pointee(expr.ty).zip(types.pointee(inner.ty)) else {
                continue;
            };
            if types.is_void(to) != types.is_void(from) {
                found.push(types[if types.is_void(to) { from } else { to }].plain);
            }
        }
    }
    found.retain(|ty| types[*ty].size > 0);
    found
}

/// Those types, and then bytes.
pub fn views(scope: &Scope, scenario: &Scenario) -> Vec<View> {
    let types = &scope.types;
    let mut elements = converted_types(scope, scenario);
    elements.sort_unstable();
    elements.dedup();
    // A test of C++ may not be allowed to name a struct.
    if scope.tests_by_thunk(scenario) {
        elements.retain(|ty| matches!(types[*ty].kind, Kind::Int { .. } | Kind::Float));
    }
    elements.push(scope.byte);
    let view = |element: TypeId| {
        let spelling = types.declare(element, "*")?;
        scope.type_named(&spelling)?;
        Some(View { element, cast: Step::cast(&spelling)? })
    };
    elements.into_iter().filter_map(view).collect()
}
