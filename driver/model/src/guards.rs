//! The functions whose job is to end the program, always or when a check fails.
//!
//! If a test stubbed one out, its caller would go on where it never can.

use std::collections::BTreeSet;

use crate::code::{Code, Function};
use crate::syntax::{Expr, ExprKind, Node, Stmt, UnaryOp, Variable};

/// By symbol.
pub fn guards<'a>(units: &[&'a Code]) -> BTreeSet<&'a str> {
    let functions =
        || units.iter().flat_map(|code| code.functions.iter().map(move |it| (*code, it)));
    let mut ending = BTreeSet::new();
    let is_end = |ending: &BTreeSet<&str>, code: &Code, expr: &Expr| {
        let ExprKind::Call(callee, _) = &expr.bare().kind else { return false };
        let ExprKind::Function(name) = &callee.bare().kind else { return false };
        code.declaration(name)
            .is_some_and(|it| it.never_returns || ending.contains(it.symbol.as_str()))
    };
    loop {
        let always_ends = |(code, it): &(&Code, &Function)| {
            !ending.contains(it.declaration.symbol.as_str())
                && (it.declaration.never_returns
                    || (last_expression(&it.body).is_some_and(|it| is_end(&ending, code, it))
                        && !has_return(it)))
        };
        let more = Vec::from_iter(
            functions().filter(always_ends).map(|it| it.1.declaration.symbol.as_str()),
        );
        if more.is_empty() {
            break;
        }
        ending.extend(more);
    }
    let only_checks = |(code, it): &(&Code, &Function)| {
        let all = it.body.expressions();
        all.iter().any(|it| is_end(&ending, code, it)) && !all.into_iter().any(writes_outside)
    };
    let checking =
        Vec::from_iter(functions().filter(only_checks).map(|it| it.1.declaration.symbol.as_str()));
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
