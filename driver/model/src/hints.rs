//! What the code says about its own inputs: the types behind `void *`, the lengths of buffers,
//! and the literals worth trying.

use std::collections::BTreeSet;

use crate::code::{Code, Function};
use crate::cxx::Form;
use crate::syntax::{BinaryOp, Expr, ExprKind, UnaryOp, Variable};
use crate::types::Kind;

/// Pairs of parameters (pointer, length), by number. A length is an integer that bounds an index
/// into the pointer, or that stands next to it and is named like a length.
pub fn length_pairs(code: &Code, function: &Function) -> Vec<(usize, usize)> {
    let variable = |expr: &Expr| match &expr.bare().kind {
        ExprKind::Variable(variable) => Some(variable.clone()),
        _ => None,
    };
    let (mut indexes, mut bounds, mut walked) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for expr in function.body.expressions() {
        match &expr.kind {
            ExprKind::Index(array, index) | ExprKind::Binary(BinaryOp::Add, array, index) => {
                indexes.extend(variable(array).zip(variable(index)));
                walked.extend(variable(array));
            }
            ExprKind::Unary(UnaryOp::Increment { .. }, array) => walked.extend(variable(array)),
            ExprKind::Binary(BinaryOp::Compare(_), index, bound) => {
                bounds.extend(variable(index).zip(variable(bound)));
            }
            _ => {}
        }
    }
    let (types, parameters) = (&code.types, &code.signature(&function.declaration).parameters);
    let parameter = |number: usize| Variable::Parameter(number as u32);
    let is_count = |number: &usize| {
        parameters.get(*number).is_some_and(|ty| matches!(types[*ty].kind, Kind::Int { .. }))
    };
    let length_of = |pointer: usize| {
        let to = types.pointee(parameters[pointer]).filter(|to| types.signature(*to).is_none())?;
        if code
            .member(&function.declaration.name)
            .is_some_and(|it| !matches!(it.inputs[pointer].form, Form::Plain))
        {
            return None;
        }
        let is_array = types.as_record(to).is_none() || walked.contains(&parameter(pointer));
        let bounding = (0..parameters.len()).filter(is_count).find(|length| {
            let mut own = indexes.iter().filter(|(array, _)| *array == parameter(pointer));
            own.any(|(_, index)| bounds.contains(&(index.clone(), parameter(*length))))
        });
        let name = |number: usize| function.declaration.parameters[number].name.as_str();
        let after =
            Some(pointer + 1).filter(is_count).filter(|it| is_array && names_a_length(name(*it)));
        bounding.or(after)
    };
    (0..parameters.len()).filter_map(|pointer| Some((pointer, length_of(pointer)?))).collect()
}

pub fn names_a_length(name: &str) -> bool {
    let name = name.to_lowercase();
    let parts = ["len", "size", "count", "cap", "num", "bytes"];
    name == "n"
        || name == "sz"
        || (name != "number" && parts.iter().any(|part| name.contains(part)))
}

/// Whether a function sets up the struct that a parameter points to: it overwrites all of it, or
/// at least half of its fields, before it reads any.
pub fn initialises(code: &Code, function: &Function, parameter: usize) -> bool {
    let is_it = |expr: &Expr| matches!(expr.bare().kind, ExprKind::Variable(Variable::Parameter(it)) if it as usize == parameter);
    let (mut written, mut fields) = (BTreeSet::new(), usize::MAX);
    for expr in function.body.expressions() {
        match &expr.kind {
            ExprKind::Assign(None, place, _) => match &place.kind {
                ExprKind::Unary(UnaryOp::Dereference, whole) if is_it(whole) => return true,
                ExprKind::Member(base, record, name) if is_it(base) => {
                    written.insert(name);
                    fields = code.types.record(*record).fields.len();
                }
                _ => {}
            },
            ExprKind::Call(callee, arguments)
                if arguments.first().is_some_and(is_it)
                    && matches!(&callee.bare().kind, ExprKind::Function(name) if name.ends_with("memset")) =>
            {
                return true;
            }
            ExprKind::Member(base, _, name) if is_it(base) && !written.contains(name) => {
                // An array's name is no read of it.
                if !matches!(code.types[expr.ty].kind, Kind::Array { .. } | Kind::Record(_)) {
                    return false;
                }
                written.insert(name);
            }
            _ => {}
        }
    }
    written.len() * 2 >= fields
}

pub use crate::reach::{Literals, Reach, reaches};
