//! Decides what is probed: marks the conditions in each body, and numbers their goals.
//!
//! A function's goals are numbered in this order: its entry, the outcomes of its conditions, its
//! mutants, and the goals of other criteria. Each operand of `&&` and `||` is a condition of its
//! own.

use evocov_model::code::{Code, Condition, ConditionId, Goal, Label, Outcomes, Role};
use evocov_model::rules::Pattern;
use evocov_model::syntax::{BinaryOp, Case, Expr, ExprKind, Stmt, UnaryOp};

use crate::aims::GoalSources;
use crate::preprocessed::Preprocessed;
use crate::wording::{Originals, Wording, constants};
use crate::{criteria, fingerprint, mutants};

pub fn place(code: &mut Code, source: &Preprocessed, aims: &GoalSources, traps: &[Pattern]) {
    let originals = Originals::new(source);
    let wording = Wording::new(source, &originals);
    constants::note(code, &wording);
    for function in 0..code.functions.len() {
        let mut body = std::mem::replace(&mut code.functions[function].body, Stmt::Opaque);
        let first = code.goals.len() as u32;
        let mut placer = ProbePlacer { code, source, wording: &wording, function };
        placer.add_goal(None, Role::Entry);
        placer.statement(&mut body);
        let is_tested = !code.functions[function].is_spec;
        if is_tested {
            mutants::place(code, source, &wording, function, &body);
        }
        code.functions[function].body = body;
        let verbatim = fingerprint::take(&mut code.functions[function], source, &wording);
        code.verbatim_fingerprints.push(verbatim);
        code.functions[function].goals.start = first;
        if is_tested {
            criteria::place(code, source, &wording, function, aims, traps);
        }
        code.functions[function].goals.end = code.goals.len() as u32;
    }
}

struct ProbePlacer<'a, 'text> {
    code: &'a mut Code,
    source: &'a Preprocessed,
    wording: &'a Wording<'text>,
    function: usize,
}

impl ProbePlacer<'_, '_> {
    fn add_goal(&mut self, condition: Option<ConditionId>, role: Role) {
        self.code.goals.push(Goal::new(self.function, condition, role));
    }

    /// Wraps `expr` in a `Probed` node, and adds a goal for each of its outcomes.
    fn probe(&mut self, expr: &mut Expr, outcomes: Outcomes, role: Role) {
        let id = ConditionId(self.code.conditions.len() as u32);
        let condition = Condition {
            text: match &expr.kind {
                ExprKind::Passage(passage) => passage.words.clone(),
                _ => self.wording.expression(expr.span),
            },
            location: self.source.location(expr.span.start),
            first_goal: self.code.goals.len() as u32,
            outcomes,
        };
        for _ in condition.goals() {
            self.add_goal(Some(id), role);
        }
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
                for inner in statements {
                    self.statement(inner);
                }
            }
            Stmt::If { condition, then, otherwise } => {
                self.condition(condition);
                self.statement(then);
                if let Some(otherwise) = otherwise {
                    self.statement(otherwise);
                }
            }
            Stmt::Loop(repeat) => {
                if let Some(condition) = &mut repeat.condition {
                    self.condition(condition);
                }
                if let Some(step) = &mut repeat.step {
                    self.value(step);
                }
                self.statement(&mut repeat.body);
            }
            Stmt::Switch { value, body } => {
                self.value(value);
                let label = |case: Case| Label {
                    low: case.low,
                    high: case.high,
                    text: self.wording.expression(case.span),
                };
                let (cases, _) = body.cases();
                let labels = Vec::from_iter(cases.into_iter().map(label));
                let is_constant = matches!(value.kind, ExprKind::Int(_));
                if !is_constant && !labels.is_empty() && self.code.types[value.ty].size <= 8 {
                    self.probe(value, Outcomes::Switch(labels), Role::Branch);
                }
                self.statement(body);
            }
            _ => {}
        }
    }

    /// Probes an expression that a branch depends on, or each operand of its `&&` and `||`.
    fn condition(&mut self, expr: &mut Expr) {
        if let Some(inner) = truth_preserving_operand(expr) {
            *expr = std::mem::replace(inner, Expr { kind: ExprKind::Int(0), ..*inner });
            return self.condition(expr);
        }
        // A string literal is always true, as is the message in `assert(ok && "message")`.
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

    /// Probes the conditions within an expression that is evaluated for its value or its effect. A
    /// comparison is probed even here: it needs no test, but its branch distance guides the search.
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
            _ => {
                for operand in expr.operands_mut() {
                    self.value(operand);
                }
            }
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
