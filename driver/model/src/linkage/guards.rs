//! The functions whose job is to end the program, always or when a check fails.
//!
//! If a test stubbed one out, its caller would go on where it never can.

use std::collections::BTreeSet;

use crate::code::{Code, Function};
use crate::syntax::{Expr, ExprKind, Node, Stmt, UnaryOp, Variable};

/// Their symbols, found as a fixed point over all units.
pub fn guards<'a>(units: &[&'a Code]) -> BTreeSet<&'a str> {
    let functions = || {
        units.iter().flat_map(|code| code.functions.iter().map(move |function| (*code, function)))
    };
    let mut ending = BTreeSet::new();
    let is_end = |ending: &BTreeSet<&str>, code: &Code, expr: &Expr| {
        let ExprKind::Call(callee, _) = &expr.bare().kind else { return false };
        let ExprKind::Function(name) = &callee.bare().kind else { return false };
        code.declaration(name).is_some_and(|declaration| {
            declaration.never_returns || ending.contains(declaration.symbol.as_str())
        })
    };
    loop {
        let always_ends = |(code, function): &(&Code, &Function)| {
            !ending.contains(function.declaration.symbol.as_str())
                && (function.declaration.never_returns
                    || (last_expression(&function.body)
                        .is_some_and(|last| is_end(&ending, code, last))
                        && !has_return(function)))
        };
        let more = Vec::from_iter(
            functions()
                .filter(always_ends)
                .map(|(_, function)| function.declaration.symbol.as_str()),
        );
        if more.is_empty() {
            break;
        }
        ending.extend(more);
    }
    let only_checks = |(code, function): &(&Code, &Function)| {
        let all = function.body.expressions();
        all.iter().any(|expr| is_end(&ending, code, expr)) && !all.into_iter().any(writes_outside)
    };
    let checking = Vec::from_iter(
        functions().filter(only_checks).map(|(_, function)| function.declaration.symbol.as_str()),
    );
    ending.into_iter().chain(checking).collect()
}

fn last_expression(statement: &Stmt) -> Option<&Expr> {
    match statement {
        Stmt::Expr(expr) => Some(expr),
        Stmt::Block(statements) => last_expression(statements.last()?),
        _ => None,
    }
}

fn has_return(function: &Function) -> bool {
    let mut found = false;
    function.body.walk(&mut |node| found |= matches!(node, Node::Stmt(Stmt::Return(_))));
    found
}

/// Whether it assigns to anything but a variable of the function's own.
fn writes_outside(expr: &Expr) -> bool {
    use UnaryOp::{Decrement, Increment};
    let (ExprKind::Assign(_, place, _)
    | ExprKind::Unary(Increment { .. } | Decrement { .. }, place)) = &expr.kind
    else {
        return false;
    };
    !matches!(place.kind, ExprKind::Variable(Variable::Local(_) | Variable::Parameter(_)))
}
