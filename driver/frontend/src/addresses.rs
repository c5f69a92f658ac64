//! Marks where the code turns an address into a number, and back. The worker can then show it
//! numbers as from any other layout of memory, without moving anything.

use evocov_model::code::Code;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Variable};
use evocov_model::types::{Kind, TypeId};

use crate::edits::Edits;

/// Adds the probes that belong around one expression, if any do.
pub fn probe(code: &Code, expr: &Expr, edits: &mut Edits) {
    let types = &code.types;
    let is_address = |ty: TypeId| {
        matches!(types[ty].kind, Kind::Pointer(_) | Kind::Array { .. } | Kind::Function(_))
    };
    // Every address in the worker fits in four bytes.
    let holds_address = |ty: TypeId| {
        matches!(types[ty].kind, Kind::Int { .. }) && (4..=8).contains(&types[ty].size)
    };
    let is_constant = |operand: &Expr| matches!(operand.bare().kind, ExprKind::Int(_));
    let mut pass_through = |number: &Expr, probe: &str| {
        if let Some(ty) = types.spell(types[number.ty].plain) {
            edits.wrap(number.span, format!("(({ty}){probe}((unsigned long long)("), ")))");
        }
    };
    match &expr.kind {
        ExprKind::Cast(operand) if is_constant(operand) => {}
        ExprKind::Cast(operand) if holds_address(expr.ty) && is_address(operand.ty) => {
            pass_through(expr, "__evocov_exposed");
        }
        ExprKind::Cast(operand) if is_address(expr.ty) && holds_address(operand.ty) => {
            pass_through(operand, "__evocov_restored");
        }
        // The compiler checks a difference of pointers only if it cannot fold either to a constant.
        ExprKind::Binary(BinaryOp::Subtract, left, right)
            if code.cxx.is_none() && is_address(left.ty) && is_address(right.ty) =>
        {
            let base = right.bare();
            if matches!(base.kind, ExprKind::Variable(Variable::Global(_)))
                && matches!(types[base.ty].kind, Kind::Array { .. })
            {
                edits.wrap(right.span, "({ ", "; })");
            }
        }
        _ => {}
    }
}
