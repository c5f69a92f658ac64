//! Lowers expressions, folding the constant ones and leaving out the unevaluated ones.
//!
//! Before version 17 libclang does not say which operator a node has, so operators are read from
//! the text between the operands.

use clang_sys::*;
use evocov_model::literal;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Relation, Span, UnaryOp, Variable};
use evocov_model::types::Kind;

use super::{Lowerer, is_file_scope};
use crate::clang::{Constant, Cursor};
use crate::foreign::PLACEHOLDER;
use crate::tokens;

/// Built-in functions that do not evaluate their arguments.
const UNEVALUATED: [&str; 5] = [
    "__builtin_constant_p",
    "__builtin_classify_type",
    "__builtin_object_size",
    "__builtin_dynamic_object_size",
    "__builtin_assume",
];

/// A smaller number in a pointer is a marker, such as `SIG_IGN`, and not a device's address.
const LOWEST_DEVICE: i128 = 0x10;

impl<'a> Lowerer<'a> {
    pub(super) fn expression(&mut self, cursor: Cursor<'a>) -> Expr {
        let ty = self.ty(cursor.ty());
        let span = cursor.span();
        let kind = self.nested(cursor, |this| this.expression_of_kind(cursor, span));
        let mut expr = Expr { kind: kind.unwrap_or(ExprKind::Opaque(Vec::new())), ty, span };
        if self.language.drops_cast(self, cursor, &expr)
            && let ExprKind::Cast(operand) = expr.kind
        {
            return *operand;
        }
        let is_number = self.code.types.is_integer(ty) || self.code.types[ty].kind == Kind::Float;
        // libclang gives no more than 64 bits of a value.
        if is_number && self.code.types[ty].size <= 8 && may_be_constant(&expr) {
            match cursor.evaluate() {
                Some(Constant::Int(value)) => expr.kind = ExprKind::Int(value),
                Some(Constant::Float(value)) => expr.kind = ExprKind::Float(value),
                None => {}
            }
        }
        expr
    }

    fn boxed(&mut self, cursor: Cursor<'a>) -> Box<Expr> {
        Box::new(self.expression(cursor))
    }

    pub(super) fn opaque(&mut self, operands: &[Cursor<'a>]) -> ExprKind {
        ExprKind::Opaque(operands.iter().map(|operand| self.expression(*operand)).collect())
    }

    fn expression_of_kind(&mut self, cursor: Cursor<'a>, span: Span) -> ExprKind {
        let all = cursor.children();
        let operands: Vec<_> = all.iter().copied().filter(|child| child.is_expression()).collect();
        if let Some(kind) = self.language.expression(self, cursor, &operands) {
            return kind;
        }
        match (cursor.kind(), &operands[..]) {
            (CXCursor_ParenExpr, [inner]) => self.expression(*inner).kind,
            (CXCursor_StringLiteral, _) => literal::parse_string(self.source.text_of(span))
                .map_or(ExprKind::Opaque(Vec::new()), ExprKind::Text),
            (CXCursor_DeclRefExpr, _) => self.reference(cursor),
            (CXCursor_UnaryOperator, [operand]) => self.unary(span, *operand),
            (CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator, [left, right]) => {
                self.binary(*left, *right)
            }
            (CXCursor_ConditionalOperator, [condition, then, otherwise]) => ExprKind::Conditional(
                self.boxed(*condition),
                self.boxed(*then),
                self.boxed(*otherwise),
            ),
            (CXCursor_CallExpr, [callee, arguments @ ..]) => {
                if UNEVALUATED.contains(&cursor.name().as_str()) {
                    return ExprKind::Opaque(Vec::new());
                }
                // The placeholder stands for assembly, whose outputs the model will lack.
                self.body.has_hidden_code |= cursor.name() == PLACEHOLDER;
                let callee = self.boxed(*callee);
                ExprKind::Call(
                    callee,
                    arguments.iter().map(|operand| self.expression(*operand)).collect(),
                )
            }
            (CXCursor_MemberRefExpr, [base]) => {
                let owner =
                    cursor.referenced().and_then(Cursor::parent).map(|record| self.ty(record.ty()));
                match owner.map(|owner| &self.code.types[owner].kind) {
                    Some(&Kind::Record(id)) => {
                        ExprKind::Member(self.boxed(*base), id, cursor.name())
                    }
                    _ => self.opaque(&operands),
                }
            }
            (CXCursor_ArraySubscriptExpr, [base, index]) => {
                ExprKind::Index(self.boxed(*base), self.boxed(*index))
            }
            (CXCursor_CStyleCastExpr, [bounds @ .., operand]) => {
                self.note_effects(bounds);
                self.note_device(cursor);
                ExprKind::Cast(self.boxed(*operand))
            }
            (CXCursor_CompoundLiteralExpr, [bounds @ .., list]) => {
                self.note_effects(bounds);
                self.opaque(&[*list])
            }
            (CXCursor_InitListExpr, items) => {
                ExprKind::List(items.iter().map(|operand| self.expression(*operand)).collect())
            }
            (CXCursor_StmtExpr, _) if all.len() == 1 => {
                ExprKind::Block(Box::new(self.statement(all[0])))
            }
            (CXCursor_UnexposedExpr, _) => self.unexposed(span, &operands),
            (CXCursor_UnaryExpr, _) if cursor.evaluate().is_some() => ExprKind::Opaque(Vec::new()),
            // This leaves the size of a variable-length array, `_Generic` and literals. Nothing in
            // those is known to be evaluated.
            _ => {
                self.note_hidden(cursor);
                ExprKind::Opaque(Vec::new())
            }
        }
    }

    /// Takes a cast of a constant to a pointer for the address of a device.
    pub(super) fn note_device(&mut self, cast: Cursor) {
        let pointer = cast.ty().canonical();
        if pointer.kind() == CXType_Pointer
            && let Some(operand) = cast.children().pop()
            && (CXType_Char_U..=CXType_LongLong).contains(&operand.ty().canonical().kind())
            && let Some(Constant::Int(address @ LOWEST_DEVICE..)) = operand.evaluate()
        {
            self.code.devices.insert((address as u64, pointer.pointee().size()));
        }
    }

    fn reference(&mut self, cursor: Cursor<'a>) -> ExprKind {
        let Some(target) = cursor.referenced() else { return ExprKind::Opaque(Vec::new()) };
        if is_file_scope(target) {
            self.uses(target);
            return match target.kind() {
                CXCursor_FunctionDecl => ExprKind::Function(target.name()),
                _ => ExprKind::Variable(Variable::Global(target.name())),
            };
        }
        let variable = self.body.variables.get(&target.identity()).cloned();
        variable.map_or(ExprKind::Opaque(Vec::new()), ExprKind::Variable)
    }

    fn unary(&mut self, span: Span, operand: Cursor<'a>) -> ExprKind {
        let operand = self.boxed(operand);
        let before = self.source.slice(span.start, operand.span.start).trim_ascii();
        let after = self.source.slice(operand.span.end, span.end).trim_ascii();
        let prefix = !before.is_empty();
        let op = match if prefix { before } else { after } {
            b"!" => UnaryOp::Not,
            b"-" => UnaryOp::Negate,
            b"~" => UnaryOp::Complement,
            b"*" => UnaryOp::Dereference,
            b"&" => UnaryOp::AddressOf,
            b"++" => UnaryOp::Increment { prefix },
            b"--" => UnaryOp::Decrement { prefix },
            b"+" | b"__extension__" => return ExprKind::Cast(operand),
            _ => return ExprKind::Opaque(vec![*operand]),
        };
        ExprKind::Unary(op, operand)
    }

    fn binary(&mut self, left: Cursor<'a>, right: Cursor<'a>) -> ExprKind {
        let has_object =
            self.language.is_converted_object(left) || self.language.is_converted_object(right);
        let (left, right) = (self.boxed(left), self.boxed(right));
        let text = self.source.slice(left.span.end, right.span.start).trim_ascii();
        match (operator(text), text.strip_suffix(b"=")) {
            (Some(op @ (BinaryOp::And | BinaryOp::Or | BinaryOp::Comma)), _) => {
                ExprKind::Binary(op, left, right)
            }
            // A cast or another operator could choose another conversion, so the text must stay
            // whole.
            _ if has_object => ExprKind::Opaque(vec![*left, *right]),
            (Some(op), _) => ExprKind::Binary(op, left, right),
            (None, Some(op)) => ExprKind::Assign(operator(op), left, right),
            (None, None) => ExprKind::Opaque(vec![*left, *right]),
        }
    }

    /// libclang has no kind of cursor for these, so they are told apart by their shape and text.
    fn unexposed(&mut self, span: Span, operands: &[Cursor<'a>]) -> ExprKind {
        // An implicit conversion has the span of its operand.
        if let [operand] = operands
            && operand.span() == span
        {
            return ExprKind::Cast(self.boxed(*operand));
        }
        // `a ?: b` has `a` as three of its children.
        if let [first, again, _, second] = operands
            && first.span() == again.span()
        {
            return ExprKind::OrElse(self.boxed(*first), self.boxed(*second));
        }
        let start = tokens::split(self.source.slice(span.start, span.end.min(span.start + 40)));
        match (start.first().map(|token| token.text).unwrap_or_default(), operands) {
            (b"__builtin_va_arg", [bounds @ .., list]) => {
                self.note_effects(bounds);
                ExprKind::VaArg(self.boxed(*list))
            }
            (b"__builtin_choose_expr", [choice, first, second]) => {
                let is_second = matches!(choice.evaluate(), Some(Constant::Int(0)));
                ExprKind::Cast(self.boxed(if is_second { *second } else { *first }))
            }
            // This is a designated initialiser, whose designators are constants.
            (b"." | b"[", [.., value]) => self.opaque(&[*value]),
            (b"__builtin_types_compatible_p" | b"__builtin_offsetof", _) => {
                self.note_effects(operands);
                ExprKind::Opaque(Vec::new())
            }
            _ => self.opaque(operands),
        }
    }
}

/// Whether to ask clang for the value. It ignores side effects, so the expression must have none.
fn may_be_constant(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Int(_) | ExprKind::Float(_) | ExprKind::Variable(_) => false,
        _ => expr.is_pure(),
    }
}

fn operator(text: &[u8]) -> Option<BinaryOp> {
    Some(match text {
        b"+" => BinaryOp::Add,
        b"-" => BinaryOp::Subtract,
        b"*" => BinaryOp::Multiply,
        b"/" => BinaryOp::Divide,
        b"%" => BinaryOp::Remainder,
        b"<<" => BinaryOp::ShiftLeft,
        b">>" => BinaryOp::ShiftRight,
        b"&" => BinaryOp::BitAnd,
        b"|" => BinaryOp::BitOr,
        b"^" => BinaryOp::BitXor,
        b"&&" => BinaryOp::And,
        b"||" => BinaryOp::Or,
        b"," => BinaryOp::Comma,
        b"==" => BinaryOp::Compare(Relation::Equal),
        b"!=" => BinaryOp::Compare(Relation::NotEqual),
        b"<" => BinaryOp::Compare(Relation::Less),
        b"<=" => BinaryOp::Compare(Relation::LessEqual),
        b">" => BinaryOp::Compare(Relation::Greater),
        b">=" => BinaryOp::Compare(Relation::GreaterEqual),
        _ => return None,
    })
}
