//! Where the model of a function of C++ says less than the code does. Proofs allow for the variables that
//! are noted here, and are not tried for a function with hidden code. In doubt, code counts as hidden.

use clang_sys::*;
use evocov_model::cxx::Form;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, UnaryOp, Variable, VariableBinding};

use super::records::{is_reference, members};
use super::{TEMPLATES, is_in_template};
use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;

/// The parts of the parts of a type are looked at to this depth. Any deeper one may have a destructor.
const DEEPEST_PART: u32 = 6;

/// Whether a proof could learn something from it about the state afterwards.
pub(super) fn may_establish_fact(expr: &Expr) -> bool {
    use UnaryOp::{Decrement, Increment};
    matches!(
        expr.kind,
        ExprKind::Assign(..)
            | ExprKind::Unary(Increment { .. } | Decrement { .. }, _)
            | ExprKind::Conditional(..)
            | ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..)
    )
}

impl<'a> Lowerer<'a> {
    /// Call this once the body is lowered. `first` is the number of the function's first written parameter.
    pub(super) fn note_inexact(&mut self, name: &str, function: Cursor<'a>, first: u32) {
        let member = self.code.member(name).filter(|member| member.unsupported.is_none()).cloned();
        let is_generic = TEMPLATES.contains(&function.kind()) || is_in_template(function);
        self.body.has_hidden_code |= is_generic
            || function.kind() == CXCursor_LambdaExpr
            || self.cxx.entities.iter().any(|own| own.name == name && own.instances.is_some());
        for (parameter, at) in function.parameters().into_iter().zip(first..) {
            let input = member.as_ref().and_then(|member| member.inputs.get(at as usize));
            let is_part = member.as_ref().is_some_and(|own| own.parts.contains_key(&(at as usize)));
            let is_indirect = is_reference(parameter.ty());
            let binding = match input.map(|input| &input.form) {
                Some(Form::Plain) if is_indirect => VariableBinding::Alias,
                Some(Form::Reference) => VariableBinding::Pointer,
                Some(Form::Plain) => continue,
                Some(Form::Handle(_))
                    if !is_part && parameter.ty().canonical().kind() == CXType_Pointer =>
                {
                    continue;
                }
                _ => VariableBinding::Unknown,
            };
            self.body.bindings.insert(Variable::Parameter(at), binding);
        }
        let mut pending = Vec::from_iter(function.children().into_iter().map(|own| (own, false)));
        while let Some((cursor, may_bind)) = pending.pop() {
            self.body.has_hidden_code |= self.hides_code(cursor);
            let children = cursor.children();
            if cursor.kind() == CXCursor_LambdaExpr {
                self.note_captures(cursor);
            } else if !is_read(cursor, &children) {
                self.note_variable(cursor, may_bind);
                let may_bind = may_bind || binds_references(cursor);
                pending.extend(children.into_iter().map(|child| (child, may_bind)));
            } else {
                self.note_variable(children[0], false);
            }
        }
    }

    /// `may_bind` says whether a reference may be bound to what the cursor names.
    fn note_variable(&mut self, cursor: Cursor, may_bind: bool) {
        let (CXCursor_DeclRefExpr, Some(target)) = (cursor.kind(), cursor.referenced()) else {
            return;
        };
        let global = self.cxx.variable_names.get(&target.identity()).cloned().map(Variable::Global);
        let Some(variable) = self.body.variables.get(&target.identity()).cloned().or(global) else {
            return;
        };
        let is_static_local =
            matches!(variable, Variable::Local(_)) && target.storage() == CX_SC_Static;
        let binding = match variable {
            Variable::Local(_) | Variable::Global(_) if is_reference(target.ty()) => {
                VariableBinding::Unknown
            }
            _ if is_static_local => VariableBinding::Unknown,
            _ if may_bind => VariableBinding::Escapes,
            _ => return,
        };
        self.body.bindings.entry(variable).or_insert(binding);
    }

    fn note_captures(&mut self, lambda: Cursor) {
        let mut pending = lambda.children();
        while let Some(cursor) = pending.pop() {
            self.note_variable(cursor, true);
            pending.extend(cursor.children());
        }
    }

    fn hides_code(&self, cursor: Cursor) -> bool {
        let (ty, children) = (cursor.ty().canonical(), cursor.children());
        match cursor.kind() {
            CXCursor_CXXTryStmt => true,
            // The model has the declaration in such a condition only once, before the loop.
            CXCursor_WhileStmt => children.iter().any(|own| own.kind() == CXCursor_VarDecl),
            CXCursor_VarDecl | CXCursor_ParmDecl => {
                let is_made_once = cursor.storage() == CX_SC_Static
                    || self.has_specifier(cursor, &["thread_local"]);
                let is_computed = |value: Cursor| value.evaluate().is_none();
                (is_made_once && cursor.initialiser().is_some_and(is_computed))
                    || self.may_act_at_end(ty, DEEPEST_PART)
            }
            // The result may be a temporary. A call that returns a reference has the type that it refers to.
            CXCursor_CallExpr => {
                let gives_reference =
                    cursor.referenced().is_some_and(|own| is_reference(own.ty().result()));
                !gives_reference && self.may_act_at_end(ty, DEEPEST_PART)
            }
            // Fields that it leaves out may have initialisers.
            CXCursor_InitListExpr => {
                let mut elements =
                    std::iter::successors(Some(ty), |own| own.array_len().map(|_| own.element()));
                elements.any(|own| own.kind() == CXType_Record)
            }
            // A cast to a reference converts no value. Any other has an implicit conversion within it, or keeps the type.
            CXCursor_CStyleCastExpr
            | CXCursor_CXXReinterpretCastExpr
            | CXCursor_CXXFunctionalCastExpr => children.last().is_some_and(|operand| {
                let from = operand.ty().canonical();
                let is_value =
                    matches!(operand.kind(), CXCursor_UnexposedExpr | CXCursor_IntegerLiteral);
                ty.kind() != CXType_Void && !is_value && from.spelling() != ty.spelling()
            }),
            // These are several views of one text, of which the model has only the first.
            CXCursor_UnexposedExpr => {
                children.windows(2).any(|pair| pair[0].span().end > pair[1].span().start)
            }
            _ => false,
        }
    }

    /// Whether the end of such an object may run code of the project's, which the model does not show.
    fn may_act_at_end(&self, ty: ClangType, depth: u32) -> bool {
        let ty = ty.canonical();
        if ty.array_len().is_some() {
            return self.may_act_at_end(ty.element(), depth);
        }
        if ty.kind() != CXType_Record {
            return false;
        }
        let (record, Some(depth)) = (ty.declaration(), depth.checked_sub(1)) else { return true };
        if self.is_system(record) {
            const HOLD_ANYTHING: [&str; 7] = [
                "function",
                "any",
                "shared_ptr",
                "thread",
                "future",
                "exception_ptr",
                "packaged_task",
            ];
            let name = record.name();
            return HOLD_ANYTHING.iter().any(|own| name.ends_with(own))
                || ty.template_arguments().into_iter().any(|own| self.may_act_at_end(own, depth));
        }
        let acts = |member: &Cursor| match member.kind() {
            CXCursor_Destructor => member.is_virtual() || !member.is_defaulted(),
            CXCursor_CXXBaseSpecifier => {
                member.ty().canonical().kind() != CXType_Record
                    || self.may_act_at_end(member.ty(), depth)
            }
            _ => false,
        };
        record.definition().is_none()
            || members(record).iter().any(acts)
            || ty.fields().iter().any(|field| self.may_act_at_end(field.ty(), depth))
    }
}

/// Whether it takes the value of a variable. A conversion that only adds `const` binds a reference.
fn is_read(cursor: Cursor, children: &[Cursor]) -> bool {
    cursor.kind() == CXCursor_UnexposedExpr
        && !cursor.ty().is_const()
        && matches!(children, [only] if only.kind() == CXCursor_DeclRefExpr)
}

fn binds_references(cursor: Cursor) -> bool {
    match cursor.kind() {
        CXCursor_VarDecl => is_reference(cursor.ty()),
        CXCursor_CallExpr
        | CXCursor_InitListExpr
        | CXCursor_CXXNewExpr
        | CXCursor_CXXConstCastExpr
        | CXCursor_UnexposedDecl => true,
        _ => false,
    }
}
