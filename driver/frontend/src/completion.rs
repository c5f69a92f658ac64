//! Whether a statement can complete normally, in the sense of Java's rules of reachability, and so
//! whether control can reach the closing brace of a function.

use evocov_model::code::Code;
use evocov_model::syntax::{ExprKind, Loop, Stmt};

/// Whether control may go on to what follows the statement. Where that is unclear, the answer is
/// yes.
pub fn can_complete(code: &Code, statement: &Stmt) -> bool {
    match statement {
        Stmt::Return(_) | Stmt::Goto { .. } => false,
        Stmt::Block(statements) => statements.last().is_none_or(|last| can_complete(code, last)),
        Stmt::If { then, otherwise: Some(otherwise), .. } => {
            can_complete(code, then) || can_complete(code, otherwise)
        }
        Stmt::Loop(repeat) => !is_always_true(repeat) || breaks(&repeat.body),
        Stmt::Expr(effect) => {
            let ExprKind::Call(callee, _) = &effect.bare().kind else { return true };
            let ExprKind::Function(name) = &callee.bare().kind else { return true };
            !code.declaration(name).is_some_and(|function| function.never_returns)
        }
        _ => true,
    }
}

/// Whether the loop has no condition, or a constant one that holds.
pub fn is_always_true(repeat: &Loop) -> bool {
    match &repeat.condition {
        Some(condition) => matches!(condition.kind, ExprKind::Int(value) if value != 0),
        None => true,
    }
}

/// Whether the body of a loop has a `break` that ends that loop.
pub fn breaks(body: &Stmt) -> bool {
    match body {
        Stmt::Break => true,
        Stmt::Block(statements) => statements.iter().any(breaks),
        Stmt::If { then, otherwise, .. } => {
            breaks(then) || otherwise.as_deref().is_some_and(breaks)
        }
        _ => false,
    }
}
