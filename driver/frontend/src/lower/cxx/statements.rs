//! Lowers the bodies of functions in C++, and the statements that C++ adds.
//!
//! Some of those branch without a condition that could be wrapped. They get a `Passage`, which is
//! probed by statements before the branch and within it.

use clang_sys::*;
use evocov_model::code::Declaration;
use evocov_model::syntax::{Expr, ExprKind, Loop, Passage, Span, Stmt, Variable};
use evocov_model::types::Kind;

use super::EnclosingFunction;
use super::exactness::may_establish_fact;
use super::records::has_defaults;
use crate::clang::{Constant, Cursor};
use crate::lower::{BodyState, Lowerer};
use crate::tokens::{self, join};
use crate::wording::shortened;

impl<'a> Lowerer<'a> {
    /// The body of a function, if the text has one. That of a defaulted function is made up by
    /// clang.
    pub(super) fn block_of(&self, definition: Cursor<'a>) -> Option<Cursor<'a>> {
        let mut children = definition.children().into_iter();
        children
            .rfind(|child| child.kind() == CXCursor_CompoundStmt && self.starts_with(*child, b"{"))
    }

    /// Lowers a function's body, which may lie within another's. `first` is the number of its first
    /// written parameter, which is 1 if a receiver comes before that.
    pub(super) fn define(
        &mut self,
        declaration: Declaration,
        definition: Cursor<'a>,
        block: Cursor<'a>,
        first: u32,
    ) {
        let children = definition.children();
        let mut body = BodyState::default();
        let parameters = children.iter().filter(|child| child.kind() == CXCursor_ParmDecl);
        // A function that no test can call has no signature in the model, so its parameters are locals there.
        for (parameter, at) in parameters.zip(first..) {
            let is_declared = (at as usize) < declaration.parameters.len();
            let variable =
                if is_declared { Variable::Parameter(at) } else { Variable::Local(body.locals) };
            body.locals += u32::from(!is_declared);
            body.variables.insert(parameter.identity(), variable);
        }
        let enclosing = EnclosingFunction { name: declaration.name.clone(), lambdas: 0 };
        let outer_body = std::mem::replace(&mut self.body, body);
        let outer_function = std::mem::replace(&mut self.cxx.enclosing, enclosing);

        let mut statements = Vec::new();
        if definition.kind() == CXCursor_Constructor {
            // The expressions after a constructor's name initialise its members.
            for child in children {
                if child.is_expression() && child.span().start > definition.offset() {
                    statements.push(self.evaluated(child));
                }
            }
        }
        // The members that have no initialiser here are constructed unseen, in between.
        let mut initialisers = statements.iter().flat_map(Stmt::expressions);
        self.body.has_hidden_code |= initialisers.any(may_establish_fact);
        statements.push(self.statement(block));
        self.note_inexact(&declaration.name, definition, first);
        self.add_function(declaration, definition, block, Stmt::Block(statements));

        self.body = outer_body;
        self.cxx.enclosing = outer_function;
    }

    /// The result is `None` for a statement that is lowered as in C.
    pub(super) fn cxx_statement(
        &mut self,
        cursor: Cursor<'a>,
        children: &[Cursor<'a>],
    ) -> Option<Stmt> {
        let start = cursor.span().start;
        match (cursor.kind(), children) {
            (CXCursor_VarDecl, _) if self.has_specifier(cursor, &["constexpr"]) => {
                Some(Stmt::Block(Vec::new()))
            }
            (CXCursor_VarDecl, _) if self.is_left_unset(cursor) => match self.local(cursor) {
                Stmt::Declare { local, ty, .. } => Some(Stmt::Declare { local, ty, value: None }),
                other => Some(other),
            },
            (CXCursor_IfStmt | CXCursor_WhileStmt | CXCursor_SwitchStmt, _) => {
                self.statement_with_head(cursor, children)
            }
            (CXCursor_CXXForRangeStmt, [.., range, body]) => {
                Some(self.range_for(start, *range, *body))
            }
            (CXCursor_CXXTryStmt, [block, handlers @ ..]) => {
                Some(self.try_block(start, *block, handlers))
            }
            _ => None,
        }
    }

    /// To clang, even `struct stat status;` calls a constructor.
    fn is_left_unset(&mut self, variable: Cursor<'a>) -> bool {
        let mut ty = variable.ty().canonical();
        while ty.array_len().is_some() {
            ty = ty.element();
        }
        let is_implicit = |call: Cursor| {
            call.kind() == CXCursor_CallExpr
                && call.children().is_empty()
                && call.span().start == variable.offset()
                && self.source.tokens(call.span()).len() == 1
        };
        variable.initialiser().is_some_and(is_implicit)
            && !has_defaults(ty.declaration())
            && self.is_plain(ty)
    }

    fn range_for(&mut self, start: u32, range: Cursor<'a>, body: Cursor<'a>) -> Stmt {
        let first = self.evaluated(range);
        let words = format!("{} has another element", self.words(range.span()));
        let passage = Passage { words, reached: start, taken: body.span().start, variable: None };
        let condition = self.passage(range.span(), passage);
        Stmt::Block(vec![first, self.while_loop(condition, body)])
    }

    /// Each handler becomes an `if` before the block, since control may get to it from anywhere in
    /// that.
    fn try_block(&mut self, start: u32, block: Cursor<'a>, handlers: &[Cursor<'a>]) -> Stmt {
        let mut statement = self.statement(block);
        for handler in handlers {
            let Some(body) = handler.children().pop() else { continue };
            let caught = handler.children().into_iter().find(|own| own.kind() == CXCursor_VarDecl);
            self.cxx.caught.push(caught.unwrap_or(*handler).ty());
            let head = Span { start: handler.span().start, end: body.span().start };
            let passage = Passage {
                words: self.words(head),
                reached: start,
                taken: head.end + 1,
                variable: None,
            };
            statement = Stmt::If {
                condition: self.passage(head, passage),
                then: Box::new(self.statement(body)),
                otherwise: Some(Box::new(statement)),
            };
        }
        statement
    }

    /// Lowers an `if`, a `while` or a `switch`, whose parentheses may hold a declaration.
    fn statement_with_head(&mut self, cursor: Cursor<'a>, children: &[Cursor<'a>]) -> Option<Stmt> {
        let start = cursor.span().start;
        let words = self.source.tokens(Span { start, end: children.last()?.span().start });
        let open = words.iter().position(|token| token.text == b"(")?;
        let close = start + words[tokens::after_group(&words, open)? - 1].offset;
        let (head, branches): (Vec<Cursor>, Vec<Cursor>) =
            children.iter().partition(|child| child.span().start < close);
        let condition = *head.iter().rfind(|child| child.is_expression())?;
        // In `if (T name = value)`, the condition is a reference to the variable, within its
        // declaration.
        let variable = head.iter().find(|child| {
            child.kind() == CXCursor_VarDecl && child.span().contains(condition.span())
        });
        let mut statements = Vec::new();
        for child in &head {
            if !child.is_expression() || child.span() != condition.span() {
                statements.push(self.statement(*child));
            }
        }
        let then = *branches.first()?;
        let span = variable.unwrap_or(&condition).span();
        let is_if = cursor.kind() == CXCursor_IfStmt;
        let has_further_keyword = open > 1;
        let statement = if has_further_keyword {
            if is_if { self.if_constexpr(condition, span, &branches) } else { Stmt::Opaque }
        } else {
            let value = match variable.map(|variable| variable.name()) {
                Some(name) if is_if => {
                    let passage = Passage {
                        words: name.clone(),
                        reached: start,
                        taken: close,
                        variable: Some(name),
                    };
                    self.passage(span, passage)
                }
                Some(words) => {
                    let passage =
                        Passage { words, reached: start, taken: then.span().start, variable: None };
                    self.passage(span, passage)
                }
                None => self.expression(condition),
            };
            match cursor.kind() {
                CXCursor_IfStmt => Stmt::If {
                    condition: value,
                    then: Box::new(self.statement(then)),
                    otherwise: branches.get(1).map(|branch| Box::new(self.statement(*branch))),
                },
                CXCursor_WhileStmt => self.while_loop(value, then),
                _ if variable.is_none() => {
                    Stmt::Switch { value, body: Box::new(self.statement(then)) }
                }
                _ => Stmt::Opaque,
            }
        };
        statements.push(statement);
        Some(if statements.len() == 1 { statements.remove(0) } else { Stmt::Block(statements) })
    }

    /// The condition of `if constexpr` is no goal. In a template either branch may be the one that
    /// is compiled, so each becomes a switch on an opaque value, which gets no probe.
    fn if_constexpr(&mut self, condition: Cursor<'a>, span: Span, branches: &[Cursor<'a>]) -> Stmt {
        let constant = condition.evaluate().map(|value| !matches!(value, Constant::Int(0)));
        let mut bodies = Vec::new();
        for (at, branch) in branches.iter().enumerate() {
            if constant.is_none_or(|is_true| is_true == (at == 0)) {
                bodies.push(Stmt::Block(vec![
                    Stmt::Case(None),
                    self.statement(*branch),
                    Stmt::Break,
                ]));
            }
        }
        let value = Expr { kind: ExprKind::Opaque(Vec::new()), ty: self.ty(condition.ty()), span };
        let switch = |body| Stmt::Switch { value: value.clone(), body: Box::new(body) };
        Stmt::Block(bodies.into_iter().map(switch).collect())
    }

    fn while_loop(&mut self, condition: Expr, body: Cursor<'a>) -> Stmt {
        Stmt::Loop(Box::new(Loop {
            condition_span: condition.span,
            condition: Some(condition),
            tests_first: true,
            step: None,
            body: self.statement(body),
            is_endless: false,
        }))
    }

    /// Lowers an expression as the value of a new constant, so that no mutant leaves it out.
    fn evaluated(&mut self, cursor: Cursor<'a>) -> Stmt {
        let value = self.expression(cursor);
        let local = self.body.locals;
        self.body.locals += 1;
        Stmt::Declare { local, ty: self.qualified(value.ty, true, false), value: Some(value) }
    }

    fn passage(&mut self, span: Span, passage: Passage) -> Expr {
        let ty = self.code.types.add(Kind::Bool, 1, None);
        Expr { kind: ExprKind::Passage(Box::new(passage)), ty, span }
    }

    fn words(&self, span: Span) -> String {
        shortened(join(&self.source.tokens(span)))
    }
}
