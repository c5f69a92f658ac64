//! Splices the probes of conditions and switches.
//!
//! A comparison hands its operands to the probe, after the conversions that the language would
//! apply, so that the probe can measure the branch distance.

use evocov_model::code::{Change, Condition, Label, Outcomes};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Passage, Relation, Span};

use super::dialect::{POINTER, ProbeOperand};
use super::{Splicer, numbered};

impl Splicer<'_> {
    pub(super) fn condition(&mut self, condition: &Condition, operand: &Expr) {
        let first = numbered(condition.first_goal);
        if let ExprKind::Passage(passage) = &operand.kind {
            return self.passage(&first, passage);
        }
        if self.kept_operand.take() == Some(operand.span) {
            let after =
                format!(")); __evocov_truth({first}, 0, !!__evocov_kept); __evocov_kept; }})");
            return self.edits.wrap(operand.span, "({ __auto_type __evocov_kept = (0, (", &after);
        }
        if let Outcomes::Switch(labels) = &condition.outcomes {
            return self.switch(condition.first_goal, labels, operand);
        }
        // Each of the remaining probes starts with its first goal and its first mutant, or 0.
        let mut sites = self.sites.get(&operand.span).into_iter().flatten();
        let mutant = sites.find(|site| site.change == Change::InProbe);
        let goals =
            format!("{first}, {}", mutant.map_or("0".to_owned(), |site| numbered(site.goal)));
        if let ExprKind::Binary(op, left, right) = &operand.kind
            && let Some(BinaryProbe { name, cast }) = self.binary_probe(*op, left, right)
        {
            let both = Span { start: left.span.start, end: right.span.end };
            let operator = Span { start: left.span.end, end: right.span.start };
            self.edits.wrap(both, format!("__evocov_{name}({goals}, {cast}("), "))");
            self.edits.replace(operator, format!("), {cast}("));
        } else if let Some(ProbeOperand { family, cast }) =
            self.dialect.operand(&self.code.types, operand.ty)
        {
            self.edits.wrap(
                operand.span,
                format!("__evocov_{family}_ne({goals}, {cast}("),
                "), 0)",
            );
        } else {
            let truth = self.dialect.truth_prefix();
            self.edits.wrap(operand.span, format!("__evocov_truth({goals}, {truth}("), "))");
        }
    }

    /// The probe that can take the place of a comparison or of a test of bits, if there is one.
    fn binary_probe(&self, op: BinaryOp, left: &Expr, right: &Expr) -> Option<BinaryProbe> {
        let types = &self.code.types;
        let ProbeOperand { mut family, cast } = self.dialect.operand(types, left.ty)?;
        if self.dialect.operand(types, right.ty).is_none()
            || !self.dialect.can_hand_over(types, left)
            || !self.dialect.can_hand_over(types, right)
        {
            return None;
        }
        let relation = match op {
            BinaryOp::Compare(relation) => relation,
            BinaryOp::BitAnd => return Some(BinaryProbe { name: "mask".to_owned(), cast }),
            _ => return None,
        };
        let is_order = !matches!(relation, Relation::Equal | Relation::NotEqual);
        let is_constant = |operand: &Expr| matches!(operand.bare().kind, ExprKind::Int(_));
        if family == POINTER && is_order && (is_constant(left) || is_constant(right)) {
            family = self.dialect.pointer_order_family();
        }
        Some(BinaryProbe { name: format!("{family}_{}", suffix(relation)), cast })
    }

    /// The probe gets a table of the labels, each as its lowest and its highest value.
    fn switch(&mut self, first_goal: u32, labels: &[Label], value: &Expr) {
        let table = format!("__evocov_labels_{first_goal}");
        let mut bounds = String::new();
        for Label { low, high, .. } in labels {
            bounds += &format!("{}ULL, {}ULL, ", *low as u64, *high as u64);
        }
        self.preamble += &format!("static const unsigned long long {table}[] = {{ {bounds}}}; ");
        let arguments = format!("{}, {table}, {}", numbered(first_goal), labels.len());
        let before = self.dialect.switch_probe(&self.code.types, value.ty, &arguments);
        self.edits.wrap(value.span, before, "))");
    }

    /// Probes a branch that has no expression to wrap, such as a `catch` or a range-based `for`.
    fn passage(&mut self, goal: &str, Passage { reached, taken, variable, .. }: &Passage) {
        if let Some(name) = variable {
            return self.edits.insert(*taken, format!("; __evocov_truth({goal}, 0, (bool){name})"));
        }
        for (at, outcome) in [(*reached, 0), (*taken, 1)] {
            // Just inside a brace, there may be no statement for it to go before.
            let end = if outcome == 1 && self.text[at as usize - 1] == b'{' { ";" } else { "" };
            self.edits.insert(
                at,
                format!("if (__evocov_truth({goal}, 0, {outcome}), 0) {{}} else {end}"),
            );
        }
    }
}

/// A probe that takes both operands of an operator.
struct BinaryProbe {
    /// What follows `__evocov_`.
    name: String,
    /// What goes before the parentheses of each operand.
    cast: String,
}

fn suffix(relation: Relation) -> &'static str {
    match relation {
        Relation::Equal => "eq",
        Relation::NotEqual => "ne",
        Relation::Less => "lt",
        Relation::LessEqual => "le",
        Relation::Greater => "gt",
        Relation::GreaterEqual => "ge",
    }
}
