//! A goal for each way in which a decision with several conditions can be evaluated.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::{ConditionId, Role};
use evocov_model::criteria::{Criteria, Criterion, Decision, Vector};
use evocov_model::flow::Stretches;
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, UnaryOp};

use super::Additions;

const MOST_VECTORS: usize = 512;

/// One evaluation: the conditions in order, each with its value and whether it matters.
#[derive(Clone)]
struct Evaluation {
    turns: Vec<(ConditionId, bool, bool)>,
    outcome: bool,
}

/// Also notes the operators that are part of the decision. `None` if there are too many.
fn evaluations(expr: &Expr, parts: &mut BTreeSet<*const Expr>) -> Option<Vec<Evaluation>> {
    parts.insert(expr);
    match &expr.kind {
        ExprKind::Probed(id, _) => Some(
            [false, true].map(|it| Evaluation { turns: vec![(*id, it, true)], outcome: it }).into(),
        ),
        ExprKind::Unary(UnaryOp::Not, inner) => Some(
            evaluations(inner, parts)?
                .into_iter()
                .map(|it| Evaluation { outcome: !it.outcome, ..it })
                .collect(),
        ),
        ExprKind::Binary(op @ (BinaryOp::And | BinaryOp::Or), left, right) => {
            let (firsts, seconds, deciding) =
                (evaluations(left, parts), evaluations(right, parts), *op == BinaryOp::Or);
            let (mut all, seconds) = (Vec::new(), seconds?);
            for first in firsts? {
                let join = |second: &Evaluation| {
                    let earlier = first
                        .turns
                        .iter()
                        .map(|it| (it.0, it.1, it.2 && second.outcome != deciding));
                    Evaluation {
                        turns: earlier.chain(second.turns.iter().copied()).collect(),
                        ..*second
                    }
                };
                match first.outcome == deciding {
                    true => all.push(first),
                    false => all.extend(seconds.iter().map(join)),
                }
            }
            Some(all).filter(|it| it.len() <= MOST_VECTORS)
        }
        constant => Some(vec![Evaluation {
            turns: Vec::new(),
            outcome: !matches!(constant, ExprKind::Int(0)),
        }]),
    }
}

impl Additions<'_, '_> {
    pub(super) fn decisions(&mut self, criteria: &Criteria) -> Vec<Decision> {
        let (mut parts, mut decisions, live) =
            (BTreeSet::new(), Vec::new(), Stretches::of(self.code, self.function).after);
        for expr in self.code.functions[self.function].body.expressions() {
            if !matches!(expr.kind, ExprKind::Binary(BinaryOp::And | BinaryOp::Or, ..))
                || parts.contains(&(expr as *const Expr))
            {
                continue;
            }
            let Some(all) = evaluations(expr, &mut parts) else {
                let line = self.source.location(expr.span.start).line;
                let reason = format!(
                    "the decision on line {line} has more than {MOST_VECTORS} combinations"
                );
                let own = criteria
                    .chosen
                    .iter()
                    .filter(|it| it.has_pairs() || **it == Criterion::MultipleCondition);
                self.refusals.extend(own.map(|it| (*it, reason.clone())));
                continue;
            };
            if all[0]
                .turns
                .first()
                .is_some_and(|it| live.contains_key(&self.code.condition(it.0).first_goal))
            {
                decisions.push(self.decision(&all));
            }
        }
        decisions
    }

    fn decision(&mut self, all: &[Evaluation]) -> Decision {
        let conditions = BTreeSet::from_iter(all.iter().flat_map(|it| &it.turns).map(|it| it.0.0));
        let conditions = Vec::from_iter(conditions.into_iter().map(ConditionId));
        let (monitor, mut states, mut vectors) = (self.next(), BTreeMap::new(), Vec::new());
        for Evaluation { turns, outcome } in all {
            let (mut state, mut words) = (None, Vec::new());
            for (id, value, _) in turns {
                let (condition, edge) = (
                    self.code.condition(*id),
                    self.code.condition(*id).first_goal + u32::from(*value),
                );
                words.push(self.words(edge));
                let (role, start) = match words.len() == turns.len() {
                    true => (Role::Of(Criterion::MultipleCondition), "combination"),
                    false => (Role::Step, "in a combination"),
                };
                let site =
                    self.site(format!("{start}: {}", words.join("; ")), condition.location.clone());
                state = Some(
                    *states
                        .entry((state, edge))
                        .or_insert_with(|| self.add_state(monitor, state, edge, role, site)),
                );
            }
            let turn = |id: &ConditionId| turns.iter().find(|it| it.0 == *id);
            vectors.extend(state.map(|goal| Vector {
                goal,
                values: conditions.iter().map(|id| turn(id).map(|it| it.1)).collect(),
                matters: conditions.iter().map(|id| turn(id).is_some_and(|it| it.2)).collect(),
                outcome: *outcome,
            }));
        }
        Decision { conditions, vectors }
    }
}
