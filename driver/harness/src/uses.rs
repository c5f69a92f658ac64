//! What a test's calls may do that C leaves to the compiler, the library or the processor.

use std::collections::BTreeMap;

use evocov_analysis::names;
use evocov_model::case::Test;
use evocov_model::linkage::BUILT_IN;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Relation};
use evocov_model::types::{Kind, TypeId, Types};
use evocov_plan::reach::{CallGraph, ReachedFunction, is_inexact};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Floats,
    LongDouble,
    Libm,
    /// `strcmp` and its kin, of whose results only the sign is fixed.
    Comparison,
    /// An integer that shrinks with pointers, which `sizeof` yields too.
    Long,
    /// Memory seen as another type.
    Bytes,
    /// Calls in operands whose order is not fixed.
    Unsequenced,
    /// The distance or order of two addresses.
    Addresses,
}

/// Each with the words for the nearest place that has it, such as `scale calls pow`.
pub type Uses = BTreeMap<Use, String>;

/// Looks through all the code that the test's calls may run.
pub fn of(call_graph: &CallGraph, test: &Test) -> Uses {
    let mut uses = Uses::new();
    for ReachedFunction { code, function } in call_graph.reached(&test.scenario) {
        let mut note = |what: Use, words: &str| {
            uses.entry(what).or_insert_with(|| format!("{} {words}", function.name()));
        };
        for expr in function.body.expressions() {
            if let ExprKind::Function(callee) = &expr.kind
                && let Some(what) = library_use(callee)
                && call_graph.is_library_function(code, callee)
            {
                note(what, &format!("calls {callee}"));
            }
            let by_type = type_uses(&code.types, expr.ty).iter().copied();
            for (what, words) in by_type.chain(operation_use(&code.types, expr)) {
                note(what, words);
            }
        }
    }
    uses
}

fn library_use(name: &str) -> Option<Use> {
    match name.trim_start_matches(BUILT_IN) {
        "htonl" | "htons" | "ntohl" | "ntohs" | "inet_addr" | "inet_aton" => Some(Use::Bytes),
        "memcmp" | "strcmp" | "strncmp" | "strcasecmp" | "strncasecmp" => Some(Use::Comparison),
        _ => is_inexact(name).then_some(Use::Libm),
    }
}

/// Only its name tells such a type from one that has 64 bits everywhere.
pub fn is_long(types: &Types, ty: TypeId) -> bool {
    matches!(types[ty].kind, Kind::Int { .. })
        && (types[ty].size, types.pointer_size) == (8, 8)
        && !types[types[ty].plain].name.as_deref().is_some_and(names::has_64_bits_everywhere)
}

fn type_uses(types: &Types, ty: TypeId) -> &'static [(Use, &'static str)] {
    const FLOATS: (Use, &str) = (Use::Floats, "computes with floating-point numbers");
    match types[ty].kind {
        Kind::Float if types[ty].size > 8 => &[FLOATS, (Use::LongDouble, "uses long double")],
        Kind::Float | Kind::Complex(_) => &[FLOATS],
        _ if is_long(types, ty) => &[(Use::Long, "computes with long, size_t or sizeof")],
        _ => &[],
    }
}

fn operation_use(types: &Types, expr: &Expr) -> Option<(Use, &'static str)> {
    let number_size = |pointer: TypeId| {
        let to = match types[pointer].kind {
            Kind::Pointer(to) | Kind::Array { element: to, .. } => to,
            _ => return None,
        };
        (types.is_integer(to) || types[to].kind == Kind::Float).then_some(types[to].size)
    };
    let differ =
        |a: TypeId, b: TypeId| number_size(a).zip(number_size(b)).is_some_and(|(a, b)| a != b);
    let is_unsequenced =
        |operands: &[&Expr]| operands.iter().filter(|operand| has_call(operand)).count() > 1;
    match &expr.kind {
        ExprKind::Member(_, record, _) if types.record(*record).is_union => {
            Some((Use::Bytes, "uses a union"))
        }
        ExprKind::Cast(inner) if differ(expr.ty, inner.bare().ty) => {
            Some((Use::Bytes, "reads memory through a pointer to another type"))
        }
        ExprKind::Call(callee, arguments)
            if matches!(&callee.bare().kind, ExprKind::Function(name) if names::handles_raw_bytes(name))
                && matches!(&arguments[..], [a, b, _] if differ(a.bare().ty, b.bare().ty)) =>
        {
            Some((Use::Bytes, "treats a number as bytes"))
        }
        ExprKind::Binary(BinaryOp::Compare(Relation::Equal | Relation::NotEqual), a, _)
            if types.pointee(a.ty).is_some() =>
        {
            None
        }
        ExprKind::Binary(BinaryOp::Subtract | BinaryOp::Compare(_), _, b)
            if types.pointee(b.ty).is_some() =>
        {
            Some((Use::Addresses, "subtracts or orders pointers"))
        }
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Comma, ..) => None,
        ExprKind::Call(..) | ExprKind::Binary(..) | ExprKind::Assign(..) | ExprKind::Index(..)
            if is_unsequenced(&expr.operands()) =>
        {
            Some((Use::Unsequenced, "makes two calls in no fixed order"))
        }
        _ => None,
    }
}

/// Other effects that clash are undefined, and not merely unordered.
fn has_call(expr: &Expr) -> bool {
    matches!(expr.kind, ExprKind::Call(..) | ExprKind::VaArg(_))
        || expr.operands().into_iter().any(has_call)
}
