//! What a test's calls may do that C leaves to the compiler, the library or the processor.

use std::collections::{BTreeMap, BTreeSet};

use evocov_build::Subject;
use evocov_model::case::{Test, Value};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Relation};
use evocov_model::types::{Kind, TypeId, Types};
use evocov_support::Imports;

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

/// Follows direct calls and the functions that are named, into other units too.
pub fn of(subject: &Subject, unit: usize, test: &Test) -> Uses {
    let scenario = &test.scenario;
    let passed = scenario.calls.iter().flat_map(|call| &call.arguments).map(|it| &it.1);
    let given = passed.chain(scenario.assignments.iter().map(|it| &it.1));
    let pointed = given.filter_map(|it| if let Value::Name(name) = it { Some(name) } else { None });
    let called = scenario.calls.iter().rev().map(|call| &call.function);
    let mut queue = Vec::from_iter(called.chain(pointed).map(|name| (unit, name.as_str())));
    let (mut uses, mut seen, mut next) = (Uses::new(), BTreeSet::from_iter(queue.clone()), 0);
    while let Some(&(unit, name)) = queue.get(next) {
        next += 1;
        let code = subject.codes[unit];
        let Some(function) = code.function(name) else {
            let symbol = code.declared.get(name).map(|it| &it.symbol);
            let definer = symbol.and_then(|it| subject.linkage.definers.get(it));
            queue.extend(definer.map(|unit| (*unit, name)).filter(|it| seen.insert(*it)));
            continue;
        };
        for expr in function.body.expressions() {
            let mut note = |(what, words): (Use, &str)| {
                uses.entry(what).or_insert_with(|| format!("{name} {words}"));
            };
            if let ExprKind::Function(callee) = &expr.kind {
                queue.extend(Some((unit, callee.as_str())).filter(|it| seen.insert(*it)));
                let is_own = code.function(callee).is_some()
                    || subject.linkage.definers.contains_key(callee);
                if let Some(what) = library_use(callee).filter(|_| !is_own) {
                    note((what, &format!("calls {callee}")));
                }
            }
            type_uses(&code.types, expr.ty).iter().copied().for_each(&mut note);
            operation_use(&code.types, expr).into_iter().for_each(note);
        }
    }
    uses
}

fn library_use(name: &str) -> Option<Use> {
    let name = name.trim_start_matches("__builtin_");
    let is_it = |word| name.strip_prefix(word).is_some_and(|rest| ["", "f", "l"].contains(&rest));
    match name {
        "htonl" | "htons" | "ntohl" | "ntohs" | "inet_addr" | "inet_aton" => Some(Use::Bytes),
        "memcmp" | "strcmp" | "strncmp" | "strcasecmp" | "strncasecmp" => Some(Use::Comparison),
        _ => Imports::Inexact.words().any(is_it).then_some(Use::Libm),
    }
}

/// Only its name tells such a type from one that has 64 bits everywhere.
pub fn is_long(types: &Types, ty: TypeId) -> bool {
    let is_fixed = |name: &String| ["64", "long long", "intmax"].iter().any(|it| name.contains(it));
    matches!(types[ty].kind, Kind::Int { .. })
        && (types[ty].size, types.pointer_size) == (8, 8)
        && !types[types[ty].plain].name.as_ref().is_some_and(is_fixed)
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
    let is_unsequenced = |operands: &[&Expr]| operands.iter().filter(|it| has_call(it)).count() > 1;
    match &expr.kind {
        ExprKind::Member(_, record, _) if types.record(*record).is_union => {
            Some((Use::Bytes, "uses a union"))
        }
        ExprKind::Cast(inner) if differ(expr.ty, inner.bare().ty) => {
            Some((Use::Bytes, "reads memory through a pointer to another type"))
        }
        ExprKind::Call(callee, arguments)
            if matches!(&callee.bare().kind, ExprKind::Function(name) if name.contains("mem"))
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
