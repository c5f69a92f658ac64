//! Finds the calls that may never return, because they trap, throw or jump away.
//!
//! This is a greatest fixed point over the call graph: every function is first assumed to return,
//! and is struck out if it has a call that may not.

use std::collections::BTreeSet;

use evocov_model::code::Code;
use evocov_model::syntax::{Expr, ExprKind};

use crate::semantics;

/// The unit's functions that always come back, unless they fault or hang.
pub struct ReturningFunctions<'a> {
    code: &'a Code,
    names: BTreeSet<&'a str>,
}

impl<'a> ReturningFunctions<'a> {
    pub fn of(code: &'a Code) -> Self {
        let names = code.functions.iter().map(|function| &*function.declaration.name).collect();
        let mut this = Self { code, names };
        let bodies =
            Vec::from_iter(code.functions.iter().map(|function| function.body.expressions()));
        loop {
            let before = this.names.len();
            for (function, expressions) in code.functions.iter().zip(&bodies) {
                // A seam may end an endless loop by a jump, and the model does not show a `throw`.
                let leaves =
                    semantics::of(code.language).has_exceptions || !function.ports.is_empty();
                if leaves || expressions.iter().any(|expr| this.may_stop(expr)) {
                    this.names.remove(&*function.declaration.name);
                }
            }
            if this.names.len() == before {
                return this;
            }
        }
    }

    pub fn may_stop(&self, expr: &Expr) -> bool {
        may_stop(self.code, expr, |name| self.names.contains(name))
    }
}

/// Whether the expression itself, apart from its operands, may not return. `returns` tells that of
/// the unit's own functions.
pub fn may_stop(code: &Code, expr: &Expr, returns: impl Fn(&str) -> bool) -> bool {
    let ExprKind::Call(callee, _) = &expr.kind else { return false };
    let ExprKind::Function(name) = &callee.bare().kind else { return true };
    let is_library = !semantics::of(code.language).has_exceptions
        && code.declared.get(name).is_some_and(|callee| callee.is_system && !callee.never_returns);
    !is_library && !returns(name)
}
