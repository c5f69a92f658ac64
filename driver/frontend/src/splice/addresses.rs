//! Marks where the code turns an address into a number, and back. The worker can then show the code
//! the numbers of another layout of memory, without moving anything.

use evocov_model::code::Code;
use evocov_model::syntax::{Expr, ExprKind};
use evocov_model::types::{Kind, TypeId, Types};

use crate::edits::Edits;

/// Whether a value of this type is an address, or decays to one.
pub fn is_address(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty].kind, Kind::Pointer(_) | Kind::Array { .. } | Kind::Function(_))
}

/// Adds the probes that belong around one expression, if any do.
pub fn probe(code: &Code, expr: &Expr, edits: &mut Edits) {
    let types = &code.types;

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
        ExprKind::Cast(operand) if holds_address(expr.ty) && is_address(types, operand.ty) => {
            pass_through(expr, "__evocov_exposed");
        }
        ExprKind::Cast(operand) if is_address(types, expr.ty) && holds_address(operand.ty) => {
            pass_through(operand, "__evocov_restored");
        }
        _ => {}
    }
}
