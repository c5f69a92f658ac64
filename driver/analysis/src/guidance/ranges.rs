//! Domain reduction: the ranges of parameters that the conditions on the way to a goal imply.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use evocov_model::code::{Code, Function};
use evocov_model::syntax::{BinaryOp, Expr, ExprKind, Relation, UnaryOp, Variable};

use super::outcome;

/// The most conditions that are followed back from a goal.
const MOST_CONDITIONS: usize = 32;

fn parameter(expr: &Expr) -> Option<u32> {
    match expr.bare().kind {
        ExprKind::Variable(Variable::Parameter(number)) => Some(number),
        _ => None,
    }
}

/// The parameters that keep the value that they were passed.
pub fn unchanged_parameters(function: &Function) -> BTreeSet<u32> {
    use UnaryOp::{AddressOf, Decrement, Increment};
    let mut numbers = BTreeSet::from_iter(0..function.declaration.parameters.len() as u32);
    for expr in function.body.expressions() {
        if let ExprKind::Assign(_, place, _)
        | ExprKind::Unary(AddressOf | Increment { .. } | Decrement { .. }, place) = &expr.kind
            && let Some(number) = parameter(place)
        {
            numbers.remove(&number);
        }
    }
    numbers
}

/// For each parameter, the range that it must be in. `operands` has each condition's expression.
pub fn implied_by_path(
    code: &Code,
    operands: &BTreeMap<u32, &Expr>,
    unchanged: &BTreeSet<u32>,
    goal: u32,
) -> BTreeMap<u32, RangeInclusive<i128>> {
    // Where there are several ways, none of them is needed.
    let only_way = |goal: &u32| match code.goals[*goal as usize].controllers[..] {
        [controller] => Some(controller),
        _ => None,
    };
    let mut bounds = BTreeMap::new();
    for goal in std::iter::successors(Some(goal), only_way).take(MOST_CONDITIONS) {
        let operand = code.goals[goal as usize].condition.and_then(|id| operands.get(&id.0));
        let implied = operand
            .zip(outcome(code, goal))
            .and_then(|(operand, outcome)| implied(operand, outcome));
        if let Some((number, range)) = implied
            && unchanged.contains(&number)
        {
            let known = bounds.entry(number).or_insert(range.clone());
            *known = *known.start().max(range.start())..=*known.end().min(range.end());
        }
    }
    bounds
}

/// The parameter that a condition compares with a constant, and its range for this outcome.
fn implied(condition: &Expr, outcome: bool) -> Option<(u32, RangeInclusive<i128>)> {
    use Relation::*;
    let ExprKind::Binary(BinaryOp::Compare(relation), left, right) = &condition.kind else {
        return None;
    };
    let (number, limit, is_swapped) = match (&left.kind, &right.kind) {
        (_, ExprKind::Int(limit)) => (parameter(left)?, *limit, false),
        (ExprKind::Int(limit), _) => (parameter(right)?, *limit, true),
        _ => return None,
    };
    let (is_below, is_strict) = match relation {
        Equal | NotEqual => {
            return ((*relation == Equal) == outcome).then_some((number, limit..=limit));
        }
        Less => (true, true),
        LessEqual => (true, false),
        Greater => (false, true),
        GreaterEqual => (false, false),
    };
    let gap = i128::from(is_strict == outcome);
    let is_below = (is_below != is_swapped) == outcome;
    Some((number, if is_below { i128::MIN..=limit - gap } else { limit + gap..=i128::MAX }))
}
