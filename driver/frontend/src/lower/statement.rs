//! Lowers statements.

use clang_sys::*;
use evocov_model::syntax::{Case, ExprKind, Loop, Span, Stmt, Variable};
use evocov_model::types::Kind;

use super::{Lowerer, StatementStart};
use crate::clang::Cursor;
use crate::limits::DEEPEST_NESTING;
use crate::tokens;

impl<'a> Lowerer<'a> {
    /// Lowers one level further down, unless that is past the limit.
    pub(super) fn nested<T>(
        &mut self,
        at: Cursor,
        lower: impl FnOnce(&mut Self) -> T,
    ) -> Option<T> {
        if self.body.depth == DEEPEST_NESTING {
            self.too_deep_at.get_or_insert(at.offset());
            return None;
        }
        self.body.depth += 1;
        let lowered = lower(self);
        self.body.depth -= 1;
        Some(lowered)
    }

    pub(super) fn statement(&mut self, cursor: Cursor<'a>) -> Stmt {
        let containers = [
            CXCursor_CompoundStmt,
            CXCursor_CaseStmt,
            CXCursor_DefaultStmt,
            CXCursor_LabelStmt,
            CXCursor_UnexposedStmt,
        ];
        if (cursor.is_expression() || cursor.is_statement()) && !containers.contains(&cursor.kind())
        {
            self.starts.push(StatementStart {
                offset: cursor.span().start,
                is_declaration: cursor.kind() == CXCursor_DeclStmt,
            });
        }
        if cursor.is_expression() {
            let expr = self.expression(cursor);
            return self.language.expression_statement(self, cursor, expr);
        }
        self.nested(cursor, |this| this.statement_of_kind(cursor)).unwrap_or(Stmt::Opaque)
    }

    fn statement_of_kind(&mut self, cursor: Cursor<'a>) -> Stmt {
        let children = cursor.children();
        if let Some(statement) = self.language.statement(self, cursor, &children) {
            return statement;
        }
        match (cursor.kind(), &children[..]) {
            (
                CXCursor_CompoundStmt
                | CXCursor_DeclStmt
                | CXCursor_NullStmt
                | CXCursor_UnexposedStmt,
                _,
            ) => Stmt::Block(children.iter().map(|child| self.statement(*child)).collect()),
            (CXCursor_VarDecl, _) => self.local(cursor),
            (CXCursor_IfStmt, [condition, then, otherwise @ ..]) => Stmt::If {
                condition: self.expression(*condition),
                then: Box::new(self.statement(*then)),
                otherwise: otherwise.first().map(|branch| Box::new(self.statement(*branch))),
            },
            (CXCursor_WhileStmt, [condition, body]) | (CXCursor_DoStmt, [body, condition]) => {
                Stmt::Loop(Box::new(Loop {
                    condition: Some(self.expression(*condition)),
                    tests_first: cursor.kind() == CXCursor_WhileStmt,
                    step: None,
                    body: self.statement(*body),
                    condition_span: condition.span(),
                    is_endless: false,
                }))
            }
            (CXCursor_ForStmt, [clauses @ .., body]) => self.for_loop(cursor, clauses, *body),
            (CXCursor_SwitchStmt, [value, body]) => Stmt::Switch {
                value: self.expression(*value),
                body: Box::new(self.statement(*body)),
            },
            (CXCursor_CaseStmt, [bounds @ .., body]) if !bounds.is_empty() => {
                self.case(bounds, *body)
            }
            (CXCursor_DefaultStmt, [body]) => {
                Stmt::Block(vec![Stmt::Case(None), self.statement(*body)])
            }
            (CXCursor_LabelStmt, [.., body]) => {
                Stmt::Block(vec![Stmt::Label(cursor.name()), self.statement(*body)])
            }
            (CXCursor_GotoStmt, [label]) => {
                Stmt::Goto { label: Some(label.name()), span: cursor.span() }
            }
            (CXCursor_IndirectGotoStmt, [target]) => Stmt::Block(vec![
                Stmt::Expr(self.expression(*target)),
                Stmt::Goto { label: None, span: cursor.span() },
            ]),
            (CXCursor_BreakStmt, _) => Stmt::Break,
            (CXCursor_ContinueStmt, _) => Stmt::Continue,
            (CXCursor_ReturnStmt, value) => {
                Stmt::Return(value.first().map(|value| self.expression(*value)))
            }
            _ => {
                self.note_hidden(cursor);
                Stmt::Opaque
            }
        }
    }

    /// `bounds` has the label's value, or the two ends of a GNU range.
    fn case(&mut self, bounds: &[Cursor<'a>], body: Cursor<'a>) -> Stmt {
        let [low, high] = [0, bounds.len() - 1].map(|at| self.expression(bounds[at]));
        let span = Span { start: low.span.start, end: high.span.end };
        let (ExprKind::Int(low), ExprKind::Int(high)) = (low.kind, high.kind) else {
            self.body.has_hidden_code = true;
            return self.statement(body);
        };
        if low > high {
            return self.statement(body);
        }
        Stmt::Block(vec![Stmt::Case(Some(Case { low, high, span })), self.statement(body)])
    }

    pub(super) fn local(&mut self, cursor: Cursor<'a>) -> Stmt {
        if cursor.storage() == CX_SC_Extern {
            return Stmt::Block(Vec::new());
        }
        let local = self.body.locals;
        let ty = self.ty(cursor.ty());
        self.body.locals += 1;
        self.body.variables.insert(cursor.identity(), Variable::Local(local));
        let is_static = cursor.storage() == CX_SC_Static;
        self.body.keeps_state |= is_static && !self.code.types.is_read_only(ty);
        self.note_bounds(cursor);
        // Static initialisers and array bounds are never probed.
        if is_static {
            self.note_uses(cursor);
            let value = cursor.initialiser().map(|value| self.static_value(value, ty));
            self.body.statics.insert(local, value);
            return Stmt::Declare { local, ty, value: None };
        }
        if matches!(self.code.types[ty].kind, Kind::Array { len: None, .. }) {
            self.note_uses(cursor);
            return Stmt::Declare { local, ty, value: None };
        }
        Stmt::Declare { local, ty, value: cursor.initialiser().map(|value| self.expression(value)) }
    }

    /// libclang leaves out the clauses that are absent, so the semicolons must tell which is which.
    fn for_loop(&mut self, cursor: Cursor<'a>, clauses: &[Cursor<'a>], body: Cursor<'a>) -> Stmt {
        let start = cursor.span().start;
        let mut depth = 0;
        let header = tokens::split(self.source.slice(start, body.span().start));
        let mut semicolons = header.iter().filter_map(|token| {
            depth += token.nesting();
            (depth == 1 && token.text == b";").then_some(start + token.offset)
        });
        let (Some(first), Some(second)) = (semicolons.next(), semicolons.next()) else {
            self.note_hidden(cursor);
            return Stmt::Opaque;
        };
        let clause = |from, to| {
            clauses.iter().copied().find(|child| (from..to).contains(&child.span().start))
        };
        // Nothing can be inserted before the first clause, so it does not count as a statement's
        // start.
        let starts = self.starts.len();
        let mut block: Vec<_> =
            clause(start, first).map(|child| self.statement(child)).into_iter().collect();
        self.starts.truncate(starts);
        let condition = clause(first, second).map(|child| self.expression(child));
        block.push(Stmt::Loop(Box::new(Loop {
            condition_span: condition
                .as_ref()
                .map_or(Span { start: second, end: second }, |child| child.span),
            condition,
            tests_first: true,
            is_endless: false,
            step: clause(second, u32::MAX).map(|child| self.expression(child)),
            body: self.statement(body),
        })));
        Stmt::Block(block)
    }
}
