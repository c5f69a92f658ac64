//! Finds the column of a finding. Debug information gives only the line, since probes have moved
//! the text within it.

use evocov_model::case::{Finding, FindingKind};
use evocov_model::code::Code;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, UnaryOp};
use evocov_model::types::Kind;

use crate::preprocessed::Preprocessed;
use crate::wording::Wording;

/// The column of the one expression that contains everything on the line that can fail in this way.
/// If there is no such expression, it is the column of the line's first token.
pub fn column(
    code: &Code,
    source: &Preprocessed,
    wording: &Wording,
    finding: &Finding,
) -> Option<u32> {
    let function = code.function(&finding.function)?;
    let location = finding.location.as_ref()?;
    let line = source.lines.iter().find(|line| {
        line.number == location.line && source.files[line.file].name == location.file
    })?;
    let mut suspects = function.body.expressions();
    suspects.retain(|expr| {
        is_suspect(code, finding.kind, expr) && source.location(expr.span.start) == *location
    });
    if let Some(first) = suspects.first()
        && suspects.iter().all(|other| first.span.contains(other.span))
        && let Some(column) = wording.column_of(first.span.start)
    {
        return Some(column);
    }
    wording.first_column(line.start)
}

/// Whether evaluating `expr` itself can cause a finding of this kind.
fn is_suspect(code: &Code, kind: FindingKind, expr: &Expr) -> bool {
    use FindingKind::*;
    let is_call = matches!(expr.kind, ExprKind::Call(..));
    let is_access = match &expr.kind {
        ExprKind::Member(base, ..) => code.types.pointee(base.ty).is_some(),
        kind => matches!(kind, ExprKind::Unary(UnaryOp::Dereference, _) | ExprKind::Index(..)),
    };
    let is_arithmetic = match &expr.kind {
        ExprKind::Binary(op, ..) | ExprKind::Assign(Some(op), ..) => {
            use BinaryOp::*;
            matches!(op, Add | Subtract | Multiply | Divide | Remainder | ShiftLeft | ShiftRight)
        }
        ExprKind::Unary(op, _) => {
            matches!(op, UnaryOp::Negate | UnaryOp::Increment { .. } | UnaryOp::Decrement { .. })
        }
        ExprKind::Cast(inner) => {
            code.types[inner.ty].kind == Kind::Float && code.types.is_integer(expr.ty)
        }
        _ => false,
    };
    match kind {
        NullPointer | OutOfBounds | WildPointer | UseAfterFree => is_access || is_call,
        InvalidFree | DoubleFree | Leak => is_call,
        UndefinedBehaviour => is_arithmetic || is_access || is_call,
        _ => false,
    }
}
