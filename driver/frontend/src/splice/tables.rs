//! Checks each index into a constant array whose length the unit does not state.
//!
//! The sanitizer has no bound to compare it with, and a large index would pass for a read of some
//! other variable. Proofs assume that no run does so, so the worker checks all the way up to it.

use evocov_model::code::Code;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Variable};
use evocov_model::types::Kind;

use crate::edits::Edits;

/// A larger index counts as this one, so that its offset cannot wrap around.
const LARGEST_INDEX: u32 = 0xF_FFFF;

pub fn check_index(code: &Code, expr: &Expr, edits: &mut Edits) {
    let (ExprKind::Index(array, index) | ExprKind::Binary(BinaryOp::Add, array, index)) =
        &expr.kind
    else {
        return;
    };
    let (types, array) = (&code.types, array.bare());
    if let ExprKind::Variable(Variable::Global(name)) = &array.kind
        && matches!(types[array.ty].kind, Kind::Array { len: None, .. })
        && types.is_read_only(array.ty)
        && types.is_integer(index.ty)
        && !matches!(index.kind, ExprKind::Int(_))
    {
        // The hook is weak, since a program that captures calls has probes but no sanitizer.
        let after = format!(
            "); unsigned long long __evocov_count = __evocov_index; \
             extern void __asan_loadN_noabort(unsigned long, unsigned long) __attribute__((weak)); \
             if (__asan_loadN_noabort) __asan_loadN_noabort((unsigned long){name}, \
             (__evocov_count > {LARGEST_INDEX} ? {LARGEST_INDEX} : __evocov_count) * sizeof {name}[0]); \
             __evocov_index; }})"
        );
        edits.wrap(index.span, "({ __auto_type __evocov_index = +(", &after);
    }
}
