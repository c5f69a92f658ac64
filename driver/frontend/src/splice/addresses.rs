//! Marks where the code turns an address into a number, and back. The worker can then show the code
//! the numbers of another layout of memory, without moving anything.

use std::collections::BTreeSet;

use evocov_model::code::Code;
use evocov_model::syntax::{Expr, ExprKind, Node, Stmt, UnaryOp, Variable};
use evocov_model::types::{Kind, TypeId, Types};

use crate::edits::Edits;

/// Whether a value of this type is an address, or decays to one.
pub fn is_address(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty].kind, Kind::Pointer(_) | Kind::Array { .. } | Kind::Function(_))
}

/// Whether the expression is the address of a pointer, under any casts.
fn is_address_of_pointer(types: &Types, expr: &Expr) -> bool {
    matches!(&expr.bare().kind, ExprKind::Unary(UnaryOp::AddressOf, object) if types.pointee(object.ty).is_some())
}

/// The variables to which a body gives the address of a pointer. Drivers read through them to get
/// the number for a DMA controller, as in `word = (uint32_t *)&buffer`.
pub fn punning_variables(types: &Types, body: &Stmt) -> BTreeSet<Variable> {
    let mut found = BTreeSet::new();
    body.walk(&mut |node| match node {
        Node::Stmt(Stmt::Declare { local, value: Some(value), .. })
            if is_address_of_pointer(types, value) =>
        {
            found.insert(Variable::Local(*local));
        }
        Node::Expr(Expr { kind: ExprKind::Assign(None, place, value), .. }) => {
            if let ExprKind::Variable(variable) = &place.kind
                && is_address_of_pointer(types, value)
            {
                found.insert(variable.clone());
            }
        }
        _ => {}
    });
    found
}

/// Adds the probes that belong around one expression, if any do. `punning` are the
/// `punning_variables` of its function.
pub fn probe(code: &Code, expr: &Expr, punning: &BTreeSet<Variable>, edits: &mut Edits) {
    let types = &code.types;

    // Every address in the worker fits in four bytes.
    let holds_address = |ty: TypeId| {
        matches!(types[ty].kind, Kind::Int { .. }) && (4..=8).contains(&types[ty].size)
    };
    let is_constant = |operand: &Expr| matches!(operand.bare().kind, ExprKind::Int(_));
    let is_punned = |object: &Expr| {
        let ExprKind::Unary(UnaryOp::Dereference, pointer) = &object.kind else { return false };
        is_address_of_pointer(types, pointer)
            || matches!(&pointer.bare().kind, ExprKind::Variable(variable) if punning.contains(variable))
    };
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
        ExprKind::Cast(object)
            if holds_address(expr.ty) && holds_address(object.ty) && is_punned(object) =>
        {
            pass_through(expr, "__evocov_exposed");
        }
        ExprKind::Cast(operand) if is_address(types, expr.ty) && holds_address(operand.ty) => {
            pass_through(operand, "__evocov_restored");
        }
        _ => {}
    }
}
