//! Which members of unions a run has used, judged from the goals that it took.
//!
//! Memory does not tell a pointer to a text from one to a struct. But the branches of a run say which
//! statements it came to, and those name the members.

use std::collections::BTreeSet;

use evocov_model::code::{Code, Outcomes};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Stmt, UnaryOp};
use evocov_model::types::RecordId;

/// Members of unions and of structs, each by its record and its number there.
#[derive(Default)]
pub struct UsedMembers {
    pub read: BTreeSet<(RecordId, u32)>,
    pub written: BTreeSet<(RecordId, u32)>,
}

impl UsedMembers {
    /// `goals` are those of the unit that the run took, sorted. The result may have too many members. It
    /// has none if the unit has no union.
    pub fn of(code: &Code, goals: &[u32]) -> Self {
        let mut walker = TakenWalker { code, goals, used: Self::default(), labels: Vec::new() };
        if code.types.records.iter().any(|record| record.is_union) {
            for function in &code.functions {
                if walker.took(function.goals.start) {
                    walker.statement(&function.body, true);
                }
            }
        }
        walker.used
    }
}

struct TakenWalker<'a> {
    code: &'a Code,
    goals: &'a [u32],
    used: UsedMembers,
    /// For each switch that the walk is in, which labels were taken: by their lowest values, and
    /// `None` for the default.
    labels: Vec<BTreeSet<Option<i128>>>,
}

impl TakenWalker<'_> {
    fn took(&self, goal: u32) -> bool {
        self.goals.binary_search(&goal).is_ok()
    }

    /// Whether a condition may have had this outcome.
    fn may_be(&self, condition: &Expr, outcome: bool) -> bool {
        match &condition.kind {
            ExprKind::Probed(id, _) => {
                self.took(self.code.condition(*id).first_goal + u32::from(outcome))
            }
            ExprKind::Unary(UnaryOp::Not, inner) => self.may_be(inner, !outcome),
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                let ends_early = (*op == BinaryOp::Or) == outcome && self.may_be(left, outcome);
                ends_early || self.may_be(right, outcome)
            }
            ExprKind::Int(value) => (*value != 0) == outcome,
            _ => true,
        }
    }

    /// Returns whether the run may have come to what follows the statement.
    fn statement(&mut self, statement: &Stmt, is_reached: bool) -> bool {
        match statement {
            Stmt::Expr(value)
            | Stmt::Declare { value: Some(value), .. }
            | Stmt::Return(Some(value)) => {
                self.expression(value, is_reached);
                is_reached && !matches!(statement, Stmt::Return(_))
            }
            Stmt::Block(statements) => statements
                .iter()
                .fold(is_reached, |is_reached, inner| self.statement(inner, is_reached)),
            Stmt::If { condition, then, otherwise } => {
                self.expression(condition, is_reached);
                let [holds, fails] =
                    [true, false].map(|outcome| is_reached && self.may_be(condition, outcome));
                let after_then = self.statement(then, holds);
                otherwise.as_ref().map_or(fails, |otherwise| self.statement(otherwise, fails))
                    || after_then
            }
            Stmt::Loop(repeat) => {
                let holds =
                    repeat.condition.as_ref().is_none_or(|condition| self.may_be(condition, true));
                for part in repeat.condition.iter().chain(&repeat.step) {
                    self.expression(part, is_reached);
                }
                self.statement(&repeat.body, is_reached && (holds || !repeat.tests_first));
                is_reached
            }
            Stmt::Switch { value, body } => {
                self.expression(value, is_reached);
                self.labels.push(self.taken_labels(value));
                self.statement(body, false);
                self.labels.pop();
                is_reached
            }
            Stmt::Case(case) => {
                let label = case.map(|case| case.low);
                is_reached || self.labels.last().is_some_and(|taken| taken.contains(&label))
            }
            Stmt::Label(_) => true,
            Stmt::Return(None) | Stmt::Goto { .. } | Stmt::Break | Stmt::Continue => false,
            Stmt::Declare { value: None, .. } | Stmt::Opaque => is_reached,
        }
    }

    fn taken_labels(&self, value: &Expr) -> BTreeSet<Option<i128>> {
        let ExprKind::Probed(id, _) = value.kind else { return BTreeSet::from([None]) };
        let condition = self.code.condition(id);
        let Outcomes::Switch(labels) = &condition.outcomes else { return BTreeSet::from([None]) };
        let labels = labels.iter().map(|label| Some(label.low)).chain([None]);
        labels
            .zip(condition.goals())
            .filter(|(_, goal)| self.took(*goal))
            .map(|(label, _)| label)
            .collect()
    }

    fn expression(&mut self, expr: &Expr, is_reached: bool) {
        if !is_reached {
            return;
        }
        match &expr.kind {
            ExprKind::Assign(op, place, value) => {
                self.note_writes(place);
                self.expression(place, op.is_some());
                self.expression(value, true);
            }
            ExprKind::Conditional(condition, then, otherwise) => {
                self.expression(condition, true);
                self.expression(then, self.may_be(condition, true));
                self.expression(otherwise, self.may_be(condition, false));
            }
            ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
                self.expression(left, true);
                self.expression(right, self.may_be(left, *op == BinaryOp::And));
            }
            ExprKind::Block(block) => _ = self.statement(block, true),
            kind => {
                self.used.read.extend(self.member(expr));
                // It may be written through its address, too.
                if let ExprKind::Unary(
                    UnaryOp::AddressOf | UnaryOp::Increment { .. } | UnaryOp::Decrement { .. },
                    place,
                ) = kind
                {
                    self.note_writes(place);
                }
                for operand in expr.operands() {
                    self.expression(operand, true);
                }
            }
        }
    }

    /// What lies behind a pointer in a union is written by reading that pointer.
    fn note_writes(&mut self, place: &Expr) {
        self.used.written.extend(self.member(place.bare()));
        if let ExprKind::Member(whole, ..)
        | ExprKind::Index(whole, _)
        | ExprKind::Unary(UnaryOp::Dereference, whole) = &place.bare().kind
        {
            if self.code.types.pointee(whole.bare().ty).is_some() {
                self.expression(whole, true);
            } else {
                self.note_writes(whole);
            }
        }
    }

    fn member(&self, expr: &Expr) -> Option<(RecordId, u32)> {
        let ExprKind::Member(_, id, name) = &expr.kind else { return None };
        let record = self.code.types.record(*id);
        let number = record.fields.iter().position(|field| field.name.as_ref() == Some(name))?;
        Some((*id, number as u32))
    }
}
