//! Operands that a compiler may evaluate in any order. A proof must hold for every one.

use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Node, UnaryOp, Variable};
use evocov_model::types::Kind;

use super::Machine;

impl<'a> Machine<'a> {
    /// Evaluates an expression. Where one operand may change what another reads, all that pointers
    /// can reach is unknown at every step of it.
    pub(super) fn in_any_order<T>(
        &mut self,
        expr: &'a Expr,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        if self.unordered == Some(self.frames.len()) {
            self.memory.forget_shared();
        }
        if !self.is_proving() {
            return evaluate(self);
        }
        let operands = unordered_operands(expr);
        if operands.iter().all(|operand| operand.is_pure()) {
            return evaluate(self);
        }
        let outer = self.unordered;
        let has_conflict = self.has_conflict(expr, &operands);
        if has_conflict {
            self.unordered = Some(self.frames.len());
        }
        self.try_each_first(&operands);
        let result = evaluate(self);
        if has_conflict {
            self.memory.forget_shared();
        }
        self.unordered = outer;
        result
    }

    /// An operand's goals may be taken before a call in another operand ends the run.
    fn try_each_first(&mut self, operands: &[&'a Expr]) {
        for (at, operand) in operands.iter().enumerate() {
            let follows_call = operands
                .iter()
                .enumerate()
                .any(|(other, operand)| other != at && !operand.is_pure());
            if !follows_call
                || !self.counts_goals()
                || !contains(operand, |kind| matches!(kind, ExprKind::Probed(..)))
            {
                continue;
            }
            // A statement may jump away, and its paths would then be counted twice.
            self.is_unsound |= contains(operand, |kind| matches!(kind, ExprKind::Block(_)));
            let (state, faults) = (self.memory.state.clone(), self.faults);
            self.value(operand);
            (self.memory.state, self.faults) = (state, faults);
        }
    }

    pub(super) fn has_conflict(&self, whole: &Expr, operands: &[&Expr]) -> bool {
        let uses_memory = |at: usize| match whole.kind {
            ExprKind::Assign(None, ..) if at == 0 => self.address_uses_memory(operands[0]),
            _ => self.uses_memory(operands[at]),
        };
        let users = Vec::from_iter((0..operands.len()).filter(|at| uses_memory(*at)));
        // Other effects that clash are undefined, and not merely unordered.
        users.len() > 1
            && users.iter().any(|at| {
                contains(operands[*at], |kind| {
                    matches!(kind, ExprKind::Call(..) | ExprKind::Block(_))
                })
            })
    }

    /// Whether evaluating it reads or writes what a call could.
    fn uses_memory(&self, expr: &Expr) -> bool {
        match &expr.kind {
            _ if matches!(self.types[expr.ty].kind, Kind::Array { .. }) && !matches!(expr.kind, ExprKind::List(_)) => {
                self.address_uses_memory(expr)
            }
            ExprKind::Variable(Variable::Global(_) | Variable::Field(_)) => true,
            ExprKind::Variable(variable) => self.frames.last().is_none_or(|frame| {
                let is_static = matches!(variable, Variable::Local(local) if frame.function.statics.contains_key(local));
                is_static || frame.facts.addressed.contains(variable) || self.types.as_record(expr.ty).is_some()
            }),
            ExprKind::Unary(UnaryOp::AddressOf, place) => self.address_uses_memory(place),
            ExprKind::Unary(UnaryOp::Dereference, _)
            | ExprKind::Member(..)
            | ExprKind::Index(..)
            | ExprKind::Call(..)
            | ExprKind::Block(_)
            | ExprKind::VaArg(_) => true,
            ExprKind::Opaque(_) if self.has_classes() => true,
            _ => expr.operands().into_iter().any(|operand| self.uses_memory(operand)),
        }
    }

    fn address_uses_memory(&self, place: &Expr) -> bool {
        match &place.kind {
            ExprKind::Member(base, ..) if self.types.as_record(base.ty).is_some() => {
                self.address_uses_memory(base)
            }
            ExprKind::Call(..) | ExprKind::Block(_) => true,
            _ => place.operands().into_iter().any(|operand| self.uses_memory(operand)),
        }
    }
}

/// The operands whose order of evaluation C leaves open.
fn unordered_operands(expr: &Expr) -> Vec<&Expr> {
    match expr.kind {
        ExprKind::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Comma, ..) => Vec::new(),
        ExprKind::Binary(..)
        | ExprKind::Assign(..)
        | ExprKind::Index(..)
        | ExprKind::Call(..)
        | ExprKind::List(_) => expr.operands(),
        _ => Vec::new(),
    }
}

fn contains(expr: &Expr, is_wanted: impl Fn(&ExprKind) -> bool) -> bool {
    let mut is_found = false;
    expr.walk(&mut |node| is_found |= matches!(node, Node::Expr(inner) if is_wanted(&inner.kind)));
    is_found
}
