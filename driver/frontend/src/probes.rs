//! Decides what is probed: marks the conditions in each body, and numbers their goals.

use evocov_model::code::{Code, Condition, ConditionId, Goal, Label, Outcomes, Role};
use evocov_model::rules::Pattern;
use evocov_model::syntax::{BinaryOp, Case, Expr, ExprKind, Stmt, UnaryOp};

use crate::preprocess::Preprocessed;
use crate::wording::{Originals, Wording};
use crate::{Aims, criteria, fingerprint, mutants};

pub fn place(code: &mut Code, source: &Preprocessed, aims: &Aims, traps: &[Pattern]) {
    let originals = Originals::new(source);
    let wording = Wording::new(source, &originals);
    for function in 0..code.functions.len() {
        let mut body = std::mem::replace(&mut code.functions[function].body, Stmt::Opaque);
        let first = code.goals.len() as u32;
        let mut placer = Placer { code, source, wording: &wording, function };
        placer.add_goal(None, Role::Entry);
        placer.statement(&mut body);
        let is_tested = !code.functions[function].is_spec;
        if is_tested {
            mutants::place(code, source, &wording, function, &body);
        }
        fingerprint::take(&mut code.functions[function], source, &wording);
        code.functions[function].body = body;
        code.functions[function].goals.start = first;
        if is_tested {
            criteria::place(code, source, &wording, function, aims, traps);
        }
        code.functions[function].goals.end = code.goals.len() as u32;
    }
}

struct Placer<'a, 'text> {
    code: &'a mut Code,
    source: &'a Preprocessed,
    wording: &'a Wording<'text>,
    function: usize,
}

impl Placer<'_, '_> {
    fn add_goal(&mut self, condition: Option<ConditionId>, role: Role) {
        self.code.goals.push(Goal::new(self.function, condition, role));
    }

    fn probe(&mut self, expr: &mut Expr, outcomes: Outcomes, role: Role) {
        let id = ConditionId(self.code.conditions.len() as u32);
        let condition = Condition {
            text: if let ExprKind::Passage(it) = &expr.kind {
                it.words.clone()
            } else {
                self.wording.expression(expr.span)
            },
            location: self.source.location(expr.span.start),
            first_goal: self.code.goals.len() as u32,
            outcomes,
        };
        condition.goals().for_each(|_| self.add_goal(Some(id), role));
        self.code.conditions.push(condition);
        let operand = Expr { kind: std::mem::replace(&mut expr.kind, ExprKind::Int(0)), ..*expr };
        expr.kind = ExprKind::Probed(id, Box::new(operand));
    }

    fn statement(&mut self, statement: &mut Stmt) {
        match statement {
            Stmt::Expr(value)
            | Stmt::Return(Some(value))
            | Stmt::Declare { value: Some(value), .. } => {
                self.value(value);
            }
            Stmt::Block(statements) => {
                statements.iter_mut().for_each(|inner| self.statement(inner))
            }
            Stmt::If { condition, then, otherwise } => {
                self.condition(condition);
                self.statement(then);
                otherwise.iter_mut().for_each(|inner| self.statement(inner));
            }
            Stmt::Loop(repeat) => {
                repeat.condition.iter_mut().for_each(|condition| self.condition(condition));
                repeat.step.iter_mut().for_each(|step| self.value(step));
                self.statement(&mut repeat.body);
            }
            Stmt::Switch { value, body } => {
                self.value(value);
                let label = |it: Case| Label {
                    low: it.low,
                    high: it.high,
                    text: self.wording.expression(it.span),
                };
                let labels = Vec::from_iter(body.cases().0.into_iter().map(label));
                let is_constant = matches!(value.kind, ExprKind::Int(_));
                if !is_constant && !labels.is_empty() && self.code.types[value.ty].size <= 8 {
                    self.probe(value, Outcomes::Switch(labels), Role::Branch);
                }
                self.statement(body);
            }
            _ => {}
        }
    }

    /// An expression that a branch hangs on. Each operand of its `&&` and `||` is probed.
    fn condition(&mut self, expr: &mut Expr) {
        if let Some(inner) = truth_preserving_operand(expr) {
            *expr = std::mem::replace(inner, Expr { kind: ExprKind::Int(0), ..*inner });
            return self.condition(expr);
        }
        // Such as the message in `assert(ok && "message")`.
        if matches!(expr.bare().kind, ExprKind::Text(_)) {
            expr.kind = ExprKind::Int(1);
        }
        match &mut expr.kind {
            ExprKind::Unary(UnaryOp::Not, inner) => self.condition(inner),
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, left, right) => {
                self.condition(left);
                self.condition(right);
            }
            ExprKind::Int(_) => {}
            _ => {
                self.operands(expr);
                self.probe(expr, Outcomes::Boolean, Role::Branch);
            }
        }
    }

    /// An expression that is evaluated for its value or its effect.
    fn value(&mut self, expr: &mut Expr) {
        self.operands(expr);
        if matches!(expr.kind, ExprKind::Binary(BinaryOp::Compare(_), ..))
            && self.code.types.is_integer(expr.ty)
        {
            self.probe(expr, Outcomes::Boolean, Role::Guide);
        }
    }

    fn operands(&mut self, expr: &mut Expr) {
        match &mut expr.kind {
            ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..) => self.condition(expr),
            ExprKind::Conditional(condition, then, otherwise) => {
                self.condition(condition);
                self.value(then);
                self.value(otherwise);
            }
            ExprKind::OrElse(first, second) => {
                self.operands(first);
                self.probe(first, Outcomes::Boolean, Role::Branch);
                self.value(second);
            }
            ExprKind::Block(block) => self.statement(block),
            _ => expr.operands_mut().into_iter().for_each(|operand| self.value(operand)),
        }
    }
}

/// The operand of a wrapper that leaves a condition's truth as it is, which the model can do
/// without: `__builtin_expect`, or a conversion of something that is already 0 or 1.
fn truth_preserving_operand(expr: &mut Expr) -> Option<&mut Expr> {
    fn is_logical(expr: &Expr) -> bool {
        use BinaryOp::{And, Compare, Or};
        matches!(
            expr.bare().kind,
            ExprKind::Unary(UnaryOp::Not, _) | ExprKind::Binary(And | Or | Compare(_), ..)
        )
    }
    match &mut expr.kind {
        ExprKind::Cast(inner) if is_logical(inner) => Some(inner),
        ExprKind::Call(callee, arguments) => match &callee.bare().kind {
            ExprKind::Function(name) if name == "__builtin_expect" => arguments.first_mut(),
            _ => None,
        },
        _ => None,
    }
}
