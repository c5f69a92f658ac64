//! The column of a finding, whose line is all that debug information gives for a text with probes.

use evocov_model::case::{Finding, FindingKind};
use evocov_model::code::Code;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, UnaryOp};
use evocov_model::types::Kind;

use crate::preprocess::Preprocessed;
use crate::wording::Wording;

/// That of an expression that holds all on the line that can go wrong in this way, or else of the line's first token.
pub fn column(
    code: &Code,
    source: &Preprocessed,
    wording: &Wording,
    finding: &Finding,
) -> Option<u32> {
    let (function, location) = (code.function(&finding.function)?, finding.location.as_ref()?);
    let line = source
        .lines
        .iter()
        .find(|it| it.number == location.line && source.files[it.file].name == location.file)?;
    let suspects = function.body.expressions().into_iter().filter(|it| {
        is_suspect(code, finding.kind, it) && source.location(it.span.start) == *location
    });
    let spans = Vec::from_iter(suspects.map(|it| it.span));
    let whole = spans.first().filter(|first| spans.iter().all(|it| first.contains(*it)));
    whole.and_then(|it| wording.column_of(it.start)).or_else(|| wording.first_column(line.start))
}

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
