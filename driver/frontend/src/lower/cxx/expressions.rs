//! Lowers the expressions that C++ adds. Most become calls or opaque nodes, which keep their
//! operands so that the conditions within them are still probed.

use clang_sys::*;
use evocov_model::case::is_identifier;
use evocov_model::syntax::{Expr, ExprKind, Span, Variable};
use evocov_model::types::{Kind, Types};

use super::is_record;
use super::names::{LAMBDA, qualified_name};
use super::records::is_reference;
use crate::clang::Cursor;
use crate::lower::Lowerer;

/// Whether `cast` is an implicit conversion to `bool` of a number or a pointer that is not
/// constant.
pub(super) fn is_implicit_test(types: &Types, cast: &Expr) -> bool {
    let ExprKind::Cast(operand) = &cast.kind else { return false };
    let bare = operand.bare();
    let is_converted_result =
        matches!(bare.kind, ExprKind::Call(..)) && types[bare.ty].kind != types[operand.ty].kind;
    types[cast.ty].kind == Kind::Bool
        && operand.span == cast.span
        && matches!(types[operand.ty].kind, Kind::Int { .. } | Kind::Pointer(_))
        && !matches!(operand.kind, ExprKind::Int(_))
        && !is_converted_result
}

fn nothing() -> ExprKind {
    ExprKind::Opaque(Vec::new())
}

impl<'a> Lowerer<'a> {
    /// The result is `None` for an expression that is lowered as in C.
    pub(super) fn cxx_expression(
        &mut self,
        cursor: Cursor<'a>,
        operands: &[Cursor<'a>],
    ) -> Option<ExprKind> {
        // A default argument stands elsewhere in the text, and is left out.
        let mut operands = operands.to_vec();
        operands.retain(|operand| {
            let span = operand.span();
            cursor.span().contains(span) && span.start < span.end
        });
        self.note_deletion(cursor, &operands);
        Some(match (cursor.kind(), &operands[..]) {
            (CXCursor_DeclRefExpr, _) => self.cxx_reference(cursor).unwrap_or_else(nothing),
            (CXCursor_MemberRefExpr, _)
                if is_own_field(cursor, &operands) && !self.is_plain_field(cursor) =>
            {
                let field = cursor.referenced().map(qualified_name).unwrap_or_default();
                ExprKind::Variable(Variable::Field(field))
            }
            (CXCursor_UnexposedExpr, [literal])
                if literal.kind() == CXCursor_CXXNullPtrLiteralExpr
                    && cursor.ty().canonical().kind() == CXType_Pointer =>
            {
                ExprKind::Int(0)
            }
            (CXCursor_MemberRefExpr, [_]) if self.is_plain_field(cursor) => return None,
            (CXCursor_CallExpr, _) if is_plain_call(cursor, &operands) => return None,
            (CXCursor_CallExpr, _) => self.member_call(cursor, &operands),
            (CXCursor_LambdaExpr, _) => self.lambda(cursor).unwrap_or_else(nothing),
            (
                CXCursor_CXXStaticCastExpr
                | CXCursor_CXXConstCastExpr
                | CXCursor_CXXReinterpretCastExpr
                | CXCursor_CXXFunctionalCastExpr,
                [.., operand],
            ) => ExprKind::Cast(Box::new(self.expression(*operand))),
            (
                CXCursor_MemberRefExpr
                | CXCursor_CXXDynamicCastExpr
                | CXCursor_CXXNewExpr
                | CXCursor_CXXDeleteExpr
                | CXCursor_CXXThrowExpr,
                _,
            ) => self.opaque(&operands),
            // Children that overlap are several views of the same text, which must be probed only
            // once.
            (CXCursor_UnexposedExpr, [_, _, ..])
                if operands.windows(2).any(|pair| pair[0].span().end > pair[1].span().start) =>
            {
                self.opaque(&operands[..1])
            }
            (CXCursor_UnexposedExpr, []) => nothing(),
            _ => return None,
        })
    }

    fn cxx_reference(&mut self, cursor: Cursor<'a>) -> Option<ExprKind> {
        let target = cursor.referenced()?;
        match self.body.variables.get(&target.identity()) {
            Some(local) => Some(ExprKind::Variable(local.clone())),
            None => self.refer(target),
        }
    }

    /// Whether a member expression names a field of a record that C could have.
    fn is_plain_field(&mut self, member: Cursor<'a>) -> bool {
        member.referenced().is_some_and(|field| {
            field.kind() == CXCursor_FieldDecl
                && field.parent().is_some_and(|owner| is_record(owner) && self.is_plain(owner.ty()))
        })
    }

    /// Lowers a call of a method, a constructor, an operator or a template. The functions that a
    /// virtual call may run follow its arguments, so that the call graph has them.
    fn member_call(&mut self, cursor: Cursor<'a>, operands: &[Cursor<'a>]) -> ExprKind {
        // The callee need not have any text of its own.
        let span = Span { end: cursor.span().start, ..cursor.span() };
        let ty = self.code.types.add(Kind::Opaque, 0, None);
        let mut callee = nothing();
        let mut overriders = Vec::new();
        if let Some(target) = cursor.referenced() {
            if target.kind() != CXCursor_VarDecl {
                callee = self.refer(target).unwrap_or(callee);
            }
            if let Some(&number) = self.cxx.entity_numbers.get(&target.identity()) {
                for &overrider in &self.cxx.entities[number].overriders {
                    let name = self.cxx.entities[overrider].name.clone();
                    overriders.push(Expr { kind: ExprKind::Function(name), ty, span });
                }
            }
        }
        let arguments = operands.iter().map(|operand| self.expression(*operand)).chain(overriders);
        ExprKind::Call(Box::new(Expr { kind: callee, ty, span }), arguments.collect())
    }

    /// Lowers a lambda as a function of its own, which only its callers can reach.
    fn lambda(&mut self, cursor: Cursor<'a>) -> Option<ExprKind> {
        let block = self.block_of(cursor)?;
        if let Some(known) =
            self.code.functions.iter().rfind(|function| function.body_span == block.span())
        {
            return Some(ExprKind::Function(known.declaration.name.clone()));
        }
        let enclosing = &mut self.cxx.enclosing;
        enclosing.lambdas += 1;
        let name = format!("{}{LAMBDA}{}", enclosing.name, enclosing.lambdas);
        let declaration = self.uncallable(&name, "a lambda is reached only through its callers");
        self.define(declaration, cursor, block, 0);
        Some(ExprKind::Function(name))
    }
}

/// Whether a member expression names a field of `this` that shares its bytes with no other.
fn is_own_field(member: Cursor, written_operands: &[Cursor]) -> bool {
    let is_this = |base: &Cursor| {
        let mut within = std::iter::successors(Some(*base), |own| match own.children()[..] {
            [inner] if own.kind() == CXCursor_UnexposedExpr => Some(inner),
            _ => None,
        });
        within.any(|own| own.kind() == CXCursor_CXXThisExpr)
    };
    let is_apart = |field: Cursor| {
        let is_named_class = |owner: Cursor| {
            matches!(owner.kind(), CXCursor_ClassDecl | CXCursor_StructDecl)
                && is_identifier(&owner.name())
        };
        field.kind() == CXCursor_FieldDecl
            && field.bit_width().is_none()
            && !is_reference(field.ty())
            && field.parent().is_some_and(is_named_class)
    };
    member.children().iter().filter(|own| own.is_expression()).count() == written_operands.len()
        && written_operands.iter().all(is_this)
        && member.referenced().is_some_and(is_apart)
}

/// Whether C could make the call: it goes to an ordinary function, and has no default argument.
fn is_plain_call(call: Cursor, written_operands: &[Cursor]) -> bool {
    call.referenced().is_some_and(|target| {
        target.kind() == CXCursor_FunctionDecl
            && !target.name().starts_with("operator")
            && target.pattern().is_none()
            && !target.scopes().any(|scope| scope.name() == "std")
            && written_operands.len() == call.children().len()
    })
}
