//! Which calls may never come back, because they trap, throw or jump away.

use std::collections::BTreeSet;

use evocov_model::code::Code;
use evocov_model::syntax::{Expr, ExprKind};

/// The unit's functions that always come back, unless they fault or hang.
pub struct Returning<'a> {
    code: &'a Code,
    names: BTreeSet<&'a str>,
}

impl<'a> Returning<'a> {
    pub fn of(code: &'a Code) -> Self {
        let names = code.functions.iter().map(|function| &*function.declaration.name).collect();
        let mut this = Self { code, names };
        let bodies =
            Vec::from_iter(code.functions.iter().map(|function| function.body.expressions()));
        loop {
            let before = this.names.len();
            for (function, expressions) in code.functions.iter().zip(&bodies) {
                // A seam ends an endless loop, and a `throw` is not in the model as such.
                let leaves = code.cxx.is_some() || !function.ports.is_empty();
                if leaves || expressions.iter().any(|expr| this.may_stop(expr)) {
                    this.names.remove(&*function.declaration.name);
                }
            }
            if this.names.len() == before {
                return this;
            }
        }
    }

    /// Of the expression's own work, apart from that of its operands.
    pub fn may_stop(&self, expr: &Expr) -> bool {
        let ExprKind::Call(callee, _) = &expr.kind else { return false };
        let ExprKind::Function(name) = &callee.bare().kind else { return true };
        let is_library = |name| {
            let declared = self.code.declared.get(name);
            declared.is_some_and(|callee| {
                callee.is_system && !callee.never_returns && self.code.cxx.is_none()
            })
        };
        !self.names.contains(&**name) && !is_library(name)
    }
}
