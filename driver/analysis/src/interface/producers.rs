//! The functions that make a struct: by returning it, by storing a pointer to it, or by filling it.

use std::collections::BTreeSet;

use evocov_model::code::{Code, Function};
use evocov_model::scope::Scope;
use evocov_model::syntax::{Expr, ExprKind, UnaryOp, Variable};
use evocov_model::types::{Kind, TypeId, Types};

use crate::names;
use crate::pointees::{Pointees, PointerSite};

#[derive(Clone, Copy)]
pub struct Producer {
    pub callable: u32,
    /// The type of the object.
    pub made: TypeId,
    pub way: Production,
    /// It is not static and needs no other struct, so a sequence of calls can start with it.
    pub is_root: bool,
}

/// How a producer hands its object over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Production {
    Returns,
    /// It stores a pointer to the object through this parameter.
    Stores(usize),
    /// It fills the object that this parameter points to.
    Initialises(usize),
}

pub(super) fn find(scope: &Scope, pointees: &Pointees) -> Vec<Producer> {
    let types = &scope.types;
    let mut producers = Vec::new();
    for (number, callable) in scope.callables.iter().enumerate() {
        if callable.unsupported.is_some() || callable.is_spec || callable.member.is_some() {
            continue;
        }
        let parameters = || callable.declared().iter().map(|(_, ty)| *ty).enumerate();
        let mut add = |made: TypeId, way: Production| {
            let needs_struct = parameters().any(|(at, ty)| {
                way != Production::Initialises(at) && record_type_behind(types, ty).is_some()
            });
            let is_root = !callable.declaration.is_static && !needs_struct;
            producers.push(Producer { callable: number as u32, made, way, is_root });
        };
        if let Some(made) = record_type_behind(types, callable.result) {
            add(made, Production::Returns);
        }
        if let Some(made) = hidden_result(types, pointees, &callable.declaration.name) {
            add(made, Production::Returns);
        }
        for (at, ty) in parameters() {
            if let Some(place) = types.pointee(ty)
                && !types[place].is_const
                && let Some(made) = record_type_behind(types, place)
            {
                add(made, Production::Stores(at));
            }
            if let Some(made) = record_type_behind(types, ty)
                && let Some(function) = scope.code.functions.get(number)
                && initialises(scope.code, function, at)
            {
                add(made, Production::Initialises(at));
            }
        }
    }
    producers
}

fn record_type_behind(types: &Types, pointer: TypeId) -> Option<TypeId> {
    types.pointee(pointer).filter(|pointee| types.as_record(*pointee).is_some())
}

/// The one struct that a function's `void *` result is to the code, as an opaque handle's is.
fn hidden_result(types: &Types, pointees: &Pointees, function: &str) -> Option<TypeId> {
    let all = pointees.get(&PointerSite::Result(function.to_owned()))?;
    let records = Vec::from_iter(all.iter().filter(|ty| types.as_record(**ty).is_some()));
    if let [only] = records[..] { Some(*only) } else { None }
}

/// Whether a function sets up the struct that a parameter points to: it overwrites all of it, or
/// at least half of its fields, before it reads any.
pub fn initialises(code: &Code, function: &Function, parameter: usize) -> bool {
    let parameter = Variable::Parameter(parameter as u32);
    let is_parameter = |expr: &Expr| {
        let pointer = expr.pointer_to_record(&code.types);
        matches!(&pointer.kind, ExprKind::Variable(variable) if *variable == parameter)
    };
    let (mut written, mut field_count) = (BTreeSet::new(), usize::MAX);
    for expr in function.body.expressions() {
        match &expr.kind {
            ExprKind::Assign(None, place, _) => match &place.kind {
                ExprKind::Unary(UnaryOp::Dereference, whole) if is_parameter(whole) => return true,
                ExprKind::Member(base, record, name) if is_parameter(base) => {
                    written.insert(name);
                    field_count = code.types.record(*record).fields.len();
                }
                _ => {}
            },
            ExprKind::Call(callee, arguments) => {
                if let ExprKind::Function(name) = &callee.bare().kind
                    && names::fills_memory(name)
                    && arguments.first().is_some_and(is_parameter)
                {
                    return true;
                }
            }
            ExprKind::Member(base, _, name) if is_parameter(base) && !written.contains(name) => {
                // To name an array or an inner struct is not to read it.
                if !matches!(code.types[expr.ty].kind, Kind::Array { .. } | Kind::Record(_)) {
                    return false;
                }
                written.insert(name);
            }
            _ => {}
        }
    }
    written.len() * 2 >= field_count
}
