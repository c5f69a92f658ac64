//! The statements and expressions that C++ adds.

use clang_sys::*;
use evocov_model::code::Declaration;
use evocov_model::syntax::{Expr, ExprKind, Loop, Passage, Span, Stmt, Variable};
use evocov_model::types::Kind;

use crate::clang::Cursor;
use crate::lower::{Body, Lowering};
use crate::tokens;
use crate::wording::{join, shortened};

impl<'a> Lowering<'a> {
    pub(in crate::lower) fn starts_with(&self, cursor: Cursor, word: &[u8]) -> bool {
        let start = cursor.span().start;
        let line = self.source.line_span(start).end.min(start + 16);
        tokens::split(self.source.slice(start, line)).first().is_some_and(|it| it.text == word)
    }

    fn words(&self, span: Span) -> String {
        shortened(join(&tokens::split(self.source.slice(span.start, span.end))))
    }

    /// The braces of a function that has them in the text.
    pub(super) fn block_of(&self, definition: Cursor<'a>) -> Option<Cursor<'a>> {
        definition
            .children()
            .into_iter()
            .rfind(|it| it.kind() == CXCursor_CompoundStmt && self.starts_with(*it, b"{"))
    }

    /// `first` is the number of its first parameter, which a receiver comes before.
    pub(super) fn define(
        &mut self,
        declaration: Declaration,
        definition: Cursor<'a>,
        block: Cursor<'a>,
        first: u32,
    ) {
        let (children, count) = (definition.children(), declaration.parameters.len() as u32);
        let parameters =
            children.iter().filter(|it| it.kind() == CXCursor_ParmDecl).zip(first..count);
        let variables =
            parameters.map(|(it, at)| (it.identity(), Variable::Parameter(at))).collect();
        let outer = std::mem::replace(
            &mut self.body,
            Body { variables, has_hidden_code: true, ..Body::default() },
        );
        let current = std::mem::replace(&mut self.cxx.current, (declaration.name.clone(), 0));
        let initialisers = children.iter().filter(|it| {
            it.is_expression()
                && definition.kind() == CXCursor_Constructor
                && it.span().start > definition.offset()
        });
        let mut statements = Vec::from_iter(initialisers.map(|it| self.evaluated(*it)));
        statements.push(self.statement(block));
        self.add_function(declaration, definition, block, Stmt::Block(statements));
        (self.body, self.cxx.current) = (outer, current);
    }

    /// As the value of a new local, so that no mutant leaves it out.
    fn evaluated(&mut self, cursor: Cursor<'a>) -> Stmt {
        let value = self.expression(cursor);
        self.body.locals += 1;
        Stmt::Declare {
            local: self.body.locals - 1,
            ty: self.qualified(value.ty, true, false),
            value: Some(value),
        }
    }

    fn passage(&mut self, span: Span, passage: Passage) -> Expr {
        Expr {
            kind: ExprKind::Passage(Box::new(passage)),
            ty: self.code.types.add(Kind::Bool, 1, None),
            span,
        }
    }

    /// `None` where C has the same.
    pub(in crate::lower) fn cxx_statement(
        &mut self,
        cursor: Cursor<'a>,
        children: &[Cursor<'a>],
    ) -> Option<Stmt> {
        let reached = cursor.span().start;
        Some(match (cursor.kind(), children) {
            (CXCursor_VarDecl, _) if self.is_marked(cursor, &["constexpr"]) => {
                Stmt::Block(Vec::new())
            }
            (CXCursor_IfStmt | CXCursor_WhileStmt | CXCursor_SwitchStmt, _) => {
                return self.headed(cursor, children);
            }
            (CXCursor_CXXForRangeStmt, [.., range, body]) => {
                let (first, words) = (
                    self.evaluated(*range),
                    format!("{} has another element", self.words(range.span())),
                );
                let condition = self.passage(
                    range.span(),
                    Passage { words, reached, taken: body.span().start, variable: None },
                );
                Stmt::Block(vec![first, self.repeated(condition, *body)])
            }
            // A handler comes first, since control may get there whichever way the block ends.
            (CXCursor_CXXTryStmt, [block, handlers @ ..]) => {
                handlers.iter().fold(self.statement(*block), |otherwise, handler| {
                    let Some(body) = handler.children().pop() else { return otherwise };
                    let head = Span { start: handler.span().start, end: body.span().start };
                    let passage = Passage {
                        words: self.words(head),
                        reached,
                        taken: head.end + 1,
                        variable: None,
                    };
                    Stmt::If {
                        condition: self.passage(head, passage),
                        then: Box::new(self.statement(body)),
                        otherwise: Some(Box::new(otherwise)),
                    }
                })
            }
            _ => return None,
        })
    }

    fn repeated(&mut self, condition: Expr, body: Cursor<'a>) -> Stmt {
        let (condition_span, body) = (condition.span, self.statement(body));
        Stmt::Loop(Box::new(Loop {
            condition: Some(condition),
            tests_first: true,
            step: None,
            body,
            condition_span,
            is_endless: false,
        }))
    }

    /// One whose parentheses may hold a declaration.
    fn headed(&mut self, cursor: Cursor<'a>, children: &[Cursor<'a>]) -> Option<Stmt> {
        let (start, end) = (cursor.span().start, children.last()?.span().start);
        let words = tokens::split(self.source.slice(start, end));
        let open = words.iter().position(|it| it.text == b"(")?;
        let close = start + words[tokens::after_group(&words, open)? - 1].offset;
        let (head, branches): (Vec<Cursor>, Vec<_>) =
            children.iter().partition(|it| it.span().start < close);
        let condition = *head.iter().rfind(|it| it.is_expression())?;
        let variable = head
            .iter()
            .find(|it| it.kind() == CXCursor_VarDecl && it.span().contains(condition.span()));
        let before = head.iter().filter(|it| !it.is_expression() || it.span() != condition.span());
        let mut statements = Vec::from_iter(before.map(|it| self.statement(*it)));
        let (then, span) = (*branches.first()?, variable.map_or(condition.span(), |it| it.span()));
        let is_if = cursor.kind() == CXCursor_IfStmt;
        let value = match variable {
            _ if open > 1 => None,
            Some(variable) if is_if => Some(self.passage(
                span,
                Passage {
                    words: variable.name(),
                    reached: start,
                    taken: close,
                    variable: Some(variable.name()),
                },
            )),
            Some(variable) => Some(self.passage(
                span,
                Passage {
                    words: variable.name(),
                    reached: start,
                    taken: then.span().start,
                    variable: None,
                },
            )),
            None => Some(self.expression(condition)),
        };
        let statement = match (cursor.kind(), value) {
            (CXCursor_IfStmt, Some(condition)) => Stmt::If {
                condition,
                then: Box::new(self.statement(then)),
                otherwise: branches.get(1).map(|it| Box::new(self.statement(*it))),
            },
            (CXCursor_WhileStmt, Some(condition)) => self.repeated(condition, then),
            (CXCursor_SwitchStmt, Some(value)) if variable.is_none() => {
                Stmt::Switch { value, body: Box::new(self.statement(then)) }
            }
            // Of `if constexpr`, either branch may be the one that is compiled. Its constant is no goal.
            (CXCursor_IfStmt, None) => {
                let constant =
                    condition.evaluate().map(|it| !matches!(it, crate::clang::Constant::Int(0)));
                let kept = branches
                    .iter()
                    .enumerate()
                    .filter(|(at, _)| constant.is_none_or(|it| it == (*at == 0)));
                let kept = Vec::from_iter(kept.map(|(_, it)| {
                    Stmt::Block(vec![Stmt::Case(None), self.statement(*it), Stmt::Break])
                }));
                let value =
                    Expr { kind: ExprKind::Opaque(Vec::new()), ty: self.ty(condition.ty()), span };
                Stmt::Block(
                    kept.into_iter()
                        .map(|body| Stmt::Switch { value: value.clone(), body: Box::new(body) })
                        .collect(),
                )
            }
            _ => Stmt::Opaque,
        };
        statements.push(statement);
        Some(if statements.len() == 1 { statements.remove(0) } else { Stmt::Block(statements) })
    }

    /// `None` where C has the same.
    pub(in crate::lower) fn cxx_expression(
        &mut self,
        cursor: Cursor<'a>,
        operands: &[Cursor<'a>],
    ) -> Option<ExprKind> {
        // A default argument stands elsewhere in the text.
        let operands = &Vec::from_iter(
            operands
                .iter()
                .copied()
                .filter(|it| cursor.span().contains(it.span()) && it.span().start < it.span().end),
        )[..];
        let nothing = || ExprKind::Opaque(Vec::new());
        Some(match (cursor.kind(), operands) {
            (CXCursor_DeclRefExpr, _) => {
                let target = cursor.referenced();
                let local = target.and_then(|it| self.body.variables.get(&it.identity()).cloned());
                local
                    .map(ExprKind::Variable)
                    .or_else(|| self.refer(target?))
                    .unwrap_or_else(nothing)
            }
            (CXCursor_MemberRefExpr, _) => match (cursor.referenced(), operands) {
                (Some(field), [_])
                    if field.kind() == CXCursor_FieldDecl
                        && field.parent().is_some_and(|it| {
                            super::RECORDS.contains(&it.kind()) && self.is_plain(it.ty())
                        }) =>
                {
                    return None;
                }
                _ => self.opaque(operands),
            },
            (CXCursor_CallExpr, _) => match cursor.referenced() {
                Some(target)
                    if target.kind() == CXCursor_FunctionDecl
                        && !target.name().starts_with("operator")
                        && target.pattern().is_none()
                        && operands.len() == cursor.children().len() =>
                {
                    return None;
                }
                target => self.member_call(cursor, target, operands),
            },
            (CXCursor_LambdaExpr, _) => self.lambda(cursor).unwrap_or_else(nothing),
            (
                CXCursor_CXXStaticCastExpr
                | CXCursor_CXXConstCastExpr
                | CXCursor_CXXReinterpretCastExpr
                | CXCursor_CXXFunctionalCastExpr,
                [.., operand],
            ) => ExprKind::Cast(Box::new(self.expression(*operand))),
            (
                CXCursor_CXXDynamicCastExpr
                | CXCursor_CXXNewExpr
                | CXCursor_CXXDeleteExpr
                | CXCursor_CXXThrowExpr,
                _,
            ) => self.opaque(operands),
            (CXCursor_UnexposedExpr, [_, _, ..])
                if operands.windows(2).any(|it| it[0].span().end > it[1].span().start) =>
            {
                self.opaque(&operands[..1])
            }
            (CXCursor_UnexposedExpr, []) => nothing(),
            _ => return None,
        })
    }

    /// Each function that it may run is among its operands.
    fn member_call(
        &mut self,
        cursor: Cursor<'a>,
        target: Option<Cursor<'a>>,
        operands: &[Cursor<'a>],
    ) -> ExprKind {
        let (span, ty) = (
            Span { end: cursor.span().start, ..cursor.span() },
            self.code.types.add(Kind::Opaque, 0, None),
        );
        let kind = target
            .filter(|it| it.kind() != CXCursor_VarDecl)
            .and_then(|it| self.refer(it))
            .unwrap_or(ExprKind::Opaque(Vec::new()));
        let entity = target.and_then(|it| self.cxx.by_identity.get(&it.identity()));
        let overriders = entity.into_iter().flat_map(|it| &self.cxx.entities[*it].overriders);
        let others = Vec::from_iter(overriders.map(|it| Expr {
            kind: ExprKind::Function(self.cxx.entities[*it].name.clone()),
            ty,
            span,
        }));
        let arguments =
            Vec::from_iter(operands.iter().map(|it| self.expression(*it)).chain(others));
        ExprKind::Call(Box::new(Expr { kind, ty, span }), arguments)
    }

    /// It is a function of its own, which only its callers can reach.
    fn lambda(&mut self, cursor: Cursor<'a>) -> Option<ExprKind> {
        let block = self.block_of(cursor)?;
        if let Some(known) = self.code.functions.iter().rfind(|it| it.body_span == block.span()) {
            return Some(ExprKind::Function(known.declaration.name.clone()));
        }
        self.cxx.current.1 += 1;
        let name = format!("{}::lambda_{}", self.cxx.current.0, self.cxx.current.1);
        let declaration = self.uncallable(&name, "a lambda is reached only through its callers");
        self.define(declaration, cursor, block, 0);
        Some(ExprKind::Function(name))
    }
}
