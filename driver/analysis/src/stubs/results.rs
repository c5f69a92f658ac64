//! What a result stands for: a count of what a buffer holds, or the time.

use evocov_model::code::Code;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, Relation, Stmt, UnaryOp, Variable};
use evocov_model::types::Kind;

use super::{BufferSize, CallInCode, Callee, PointerUse};
use crate::names;

/// The parameter that gives the length of a buffer, if the result says how much of that was moved. `is_known`
/// says that it is a count by the function's standard.
pub fn counted_length(
    callee: &Callee,
    pointers: &[Option<PointerUse>],
    is_known: bool,
) -> Option<usize> {
    let mut lengths = pointers.iter().flatten().filter_map(|own| match own.extent {
        BufferSize::Length { parameter, .. } => Some(parameter),
        _ => None,
    });
    let (length, result) = (lengths.next()?, &callee.types[callee.signature.result]);
    let moves_data = names::direction(callee.name, "").is_some();
    let is_size = matches!(result.name.as_deref(), Some("size_t" | "ssize_t"));
    let is_shown = moves_data && (is_size || callee.sites.iter().any(uses_as_count));
    let is_only_length = lengths.all(|other| other == length);
    (matches!(result.kind, Kind::Int { .. }) && is_only_length && (is_known || is_shown))
        .then_some(length)
}

/// Whether the caller keeps the result, and then indexes by it, moves on by it or counts up to it.
fn uses_as_count(site: &CallInCode) -> bool {
    let is_call = |value: &Expr| std::ptr::eq(value.bare(), site.call);
    let mut holder = None;
    site.caller.body.walk(&mut |node| match node {
        Node::Stmt(Stmt::Declare { local, value: Some(value), .. }) if is_call(value) => {
            holder = Some(Variable::Local(*local));
        }
        Node::Expr(Expr { kind: ExprKind::Assign(None, place, value), .. }) if is_call(value) => {
            if let ExprKind::Variable(variable) = &place.bare().kind {
                holder = Some(variable.clone());
            }
        }
        _ => {}
    });
    let is_result = |expr: &Expr| {
        is_call(expr)
            || matches!(&expr.bare().kind, ExprKind::Variable(own) if Some(own) == holder.as_ref())
    };
    site.caller.body.expressions().into_iter().any(|expr| match &expr.kind {
        ExprKind::Index(_, operand)
        | ExprKind::Assign(Some(BinaryOp::Add | BinaryOp::Subtract), _, operand) => {
            is_result(operand)
        }
        ExprKind::Binary(BinaryOp::Add | BinaryOp::Subtract, left, right) => {
            is_result(left) || is_result(right)
        }
        ExprKind::Binary(BinaryOp::Compare(Relation::Less), left, right) => {
            is_result(right) && !matches!(left.bare().kind, ExprKind::Int(_))
        }
        ExprKind::Call(callee, arguments) => {
            matches!(&callee.bare().kind, ExprKind::Function(name) if name.starts_with("mem"))
                && arguments.last().is_some_and(is_result)
        }
        _ => false,
    })
}

/// Whether a volatile variable counts time: it is named so, and no unit does more than add to it.
pub fn is_tick_counter(codes: &[&Code], name: &str) -> bool {
    if !names::may_be_clock(name) {
        return false;
    }
    let is_it = |place: &Expr| matches!(&place.bare().kind, ExprKind::Variable(Variable::Global(own)) if own == name);
    let functions =
        codes.iter().filter(|code| code.used.contains(name)).flat_map(|code| &code.functions);
    let mut is_incremented = false;
    for expr in functions.flat_map(|function| function.body.expressions()) {
        match &expr.kind {
            ExprKind::Unary(UnaryOp::Increment { .. }, place)
            | ExprKind::Assign(Some(BinaryOp::Add), place, _) => is_incremented |= is_it(place),
            // An initialiser may start it at zero.
            ExprKind::Assign(None, _, value)
                if matches!(value.bare().kind, ExprKind::Int(0)) && names::is_clock(name) => {}
            ExprKind::Unary(UnaryOp::Decrement { .. }, place) | ExprKind::Assign(_, place, _)
                if is_it(place) =>
            {
                return false;
            }
            _ => {}
        }
    }
    is_incremented || names::is_clock(name)
}
