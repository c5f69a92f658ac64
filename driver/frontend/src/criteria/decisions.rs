//! Multiple-condition coverage and MC/DC: a goal for each way in which a decision with several
//! conditions can be evaluated, with short-circuiting.
//!
//! A decision's monitor is the tree of its evaluations. The model later picks from them the pairs
//! that MC/DC asks for.

use std::collections::{BTreeMap, BTreeSet};

use evocov_analysis::flow::Stretches;
use evocov_model::code::{ConditionId, Role};
use evocov_model::criteria::{Criteria, Criterion, Decision, Vector};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, UnaryOp};

use super::{Additions, watched};

/// The most evaluations that one decision may have.
const MOST_VECTORS: usize = 512;

#[derive(Clone, Copy)]
struct ConditionValue {
    id: ConditionId,
    value: bool,
    /// No later condition masks it, as `b` masks `a` in `a && b` by being false.
    matters: bool,
}

/// One way to evaluate a decision.
struct Evaluation {
    /// The conditions that are evaluated, in order.
    conditions: Vec<ConditionValue>,
    outcome: bool,
}

/// All ways to evaluate `expr`, or `None` if there are too many. Its nodes are added to `visited`,
/// so that no part of it is taken for a decision of its own.
fn evaluations(expr: &Expr, visited: &mut BTreeSet<*const Expr>) -> Option<Vec<Evaluation>> {
    visited.insert(expr);
    match &expr.kind {
        ExprKind::Probed(id, _) => {
            let evaluation = |value| Evaluation {
                conditions: vec![ConditionValue { id: *id, value, matters: true }],
                outcome: value,
            };
            Some(vec![evaluation(false), evaluation(true)])
        }
        ExprKind::Unary(UnaryOp::Not, inner) => {
            let mut all = evaluations(inner, visited)?;
            for evaluation in &mut all {
                evaluation.outcome = !evaluation.outcome;
            }
            Some(all)
        }
        ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
            // Both sides are visited, even if the left has too many.
            let lefts = evaluations(left, visited);
            let rights = evaluations(right, visited);
            combine(lefts?, &rights?, *op == BinaryOp::Or)
        }
        constant => Some(vec![Evaluation {
            conditions: Vec::new(),
            outcome: !matches!(constant, ExprKind::Int(0)),
        }]),
    }
}

/// The evaluations of `&&` or `||`. `deciding` is the value of an operand that decides the whole.
fn combine(
    lefts: Vec<Evaluation>,
    rights: &[Evaluation],
    deciding: bool,
) -> Option<Vec<Evaluation>> {
    let mut all = Vec::new();
    for left in lefts {
        if left.outcome == deciding {
            all.push(left);
            continue;
        }
        for right in rights {
            let mut conditions = left.conditions.clone();
            for condition in &mut conditions {
                condition.matters &= right.outcome != deciding;
            }
            conditions.extend(&right.conditions);
            all.push(Evaluation { conditions, outcome: right.outcome });
        }
    }
    (all.len() <= MOST_VECTORS).then_some(all)
}

impl Additions<'_, '_> {
    pub(super) fn decisions(&mut self, criteria: &Criteria) -> Vec<Decision> {
        let reachable = Stretches::of(self.code, self.function).after;
        let mut visited = BTreeSet::new();
        let mut decisions = Vec::new();
        for expr in self.code.functions[self.function].body.expressions() {
            if !matches!(expr.kind, ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..))
                || visited.contains(&std::ptr::from_ref(expr))
            {
                continue;
            }
            let Some(all) = evaluations(expr, &mut visited) else {
                self.refuse_decision(expr, criteria);
                continue;
            };
            if let Some(first) = all[0].conditions.first()
                && reachable.contains_key(&self.code.condition(first.id).first_goal)
            {
                decisions.push(self.decision(&all));
            }
        }
        decisions
    }

    fn refuse_decision(&mut self, decision: &Expr, criteria: &Criteria) {
        let line = self.source.location(decision.span.start).line;
        let reason =
            format!("the decision on line {line} has more than {MOST_VECTORS} combinations");
        for criterion in &criteria.chosen {
            if criterion.has_pairs() || *criterion == Criterion::MultipleCondition {
                self.refusals.push((*criterion, reason.clone()));
            }
        }
    }

    fn decision(&mut self, all: &[Evaluation]) -> Decision {
        let evaluated = all.iter().flat_map(|evaluation| &evaluation.conditions);
        let numbers = BTreeSet::from_iter(evaluated.map(|condition| condition.id.0));
        let ids = Vec::from_iter(numbers.into_iter().map(ConditionId));
        let monitor = self.next();
        // The state that each edge leads to from each state. Evaluations share their prefixes.
        let mut states = BTreeMap::new();
        let mut vectors = Vec::new();
        for Evaluation { conditions, outcome } in all {
            let mut state = None;
            let mut words = Vec::new();
            for ConditionValue { id, value, .. } in conditions {
                let condition = self.code.condition(*id);
                let edge = condition.first_goal + u32::from(*value);
                words.push(self.words(edge));
                let (role, start) = if words.len() == conditions.len() {
                    (Role::Of(Criterion::MultipleCondition), "combination")
                } else {
                    (Role::Step, "in a combination")
                };
                let site =
                    watched(format!("{start}: {}", words.join("; ")), condition.location.clone());
                let next = states.entry((state, edge));
                state =
                    Some(*next.or_insert_with(|| self.add_state(monitor, state, edge, role, site)));
            }
            let Some(goal) = state else { continue };
            let find = |id: &ConditionId| conditions.iter().find(|condition| condition.id == *id);
            vectors.push(Vector {
                goal,
                values: ids.iter().map(|id| Some(find(id)?.value)).collect(),
                matters: ids.iter().map(|id| find(id).is_some_and(|found| found.matters)).collect(),
                outcome: *outcome,
            });
        }
        Decision { conditions: ids, vectors }
    }
}
