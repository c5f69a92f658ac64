//! Untyped handles: an interface may hide a struct behind a `void *`, which one function returns and the
//! others cast back. Structs are known by name here, since the two ends may be in different units.

use std::cell::RefCell;

use evocov_model::syntax::{ExprKind, Node, Stmt};
use evocov_model::types::{TypeId, Types};

use super::ownership::{DEEPEST_CALL, ParameterUse};
use crate::program::{Body, ProgramDefinitions, record_names};

/// Whether a type is `void *`, or a pointer to a typedef of that.
pub fn may_be_handle(types: &Types, ty: TypeId) -> bool {
    types.pointee(ty).is_some_and(|to| types.is_void(types.pointee(to).unwrap_or(to)))
}

fn name_behind(types: &Types, pointer: TypeId) -> Option<String> {
    record_names(types).remove(&types.record_behind(pointer)?)
}

/// The struct that a function returns a pointer to, whatever its declaration says.
pub fn struct_returned(definitions: &ProgramDefinitions, mut body: Body) -> Option<String> {
    for _ in 0..DEEPEST_CALL {
        let (types, mut values) = (&definitions.code(body).types, Vec::new());
        definitions.function(body).body.walk(&mut |node| {
            if let Node::Stmt(Stmt::Return(Some(value))) = node {
                values.push(value.bare());
            }
        });
        if let Some(name) = values.iter().find_map(|value| name_behind(types, value.ty)) {
            return Some(name);
        }
        body = values.iter().find_map(|value| {
            let ExprKind::Call(callee, _) = &value.kind else { return None };
            let ExprKind::Function(name) = &callee.bare().kind else { return None };
            definitions.named(body.unit, name)
        })?;
    }
    None
}

/// The struct that a function or one of its callees casts a parameter to.
pub fn struct_expected(usage: ParameterUse) -> Option<String> {
    let found = RefCell::new(None);
    usage.anywhere(DEEPEST_CALL, &|this| {
        let types = &this.definitions.code(this.body).types;
        let mut casts = this
            .expressions()
            .into_iter()
            .filter(|expr| matches!(&expr.kind, ExprKind::Cast(inner) if this.is_parameter(inner)));
        found.replace(casts.find_map(|cast| name_behind(types, cast.ty)));
        found.borrow().is_some()
    });
    found.into_inner()
}
