//! What a function's code says about how to reach each of its goals.

mod flags;
mod mixing;
mod relevance;
mod terms;

use std::collections::BTreeMap;

use evocov_model::code::{Code, ConditionId, Outcomes};
use evocov_model::syntax::{Expr, ExprKind};

pub use mixing::{Mixer, Unmixed};

/// The guidance toward one goal. Parameters are numbered from 0.
#[derive(Default)]
pub struct Guidance {
    /// The function that the goal is in.
    pub function: u32,
    /// A bit for each parameter that cannot change the value of the goal's condition.
    pub irrelevant: u64,
    /// If the condition tests a flag: the goals that must never be missed if it is to get this value.
    pub flag_setters: Vec<u32>,
    /// How the left and right operands of an equality were scrambled, if they were.
    pub mixers: [Option<Mixer>; 2],
}

/// The guidance toward each of a function's goals, in their order.
pub fn for_goals(code: &Code, function: usize) -> Vec<Guidance> {
    let own = &code.functions[function];
    let mut operands: BTreeMap<u32, &Expr> = BTreeMap::new();
    for expr in own.body.expressions() {
        if let ExprKind::Probed(id, operand) = &expr.kind {
            operands.insert(id.0, operand);
        }
    }
    let irrelevant = relevance::irrelevant_parameters(code, own);
    let mixers = mixing::mixers(code, own);
    let guidance = |goal: u32| {
        let ConditionId(id) = code.goals[goal as usize].condition?;
        Some(Guidance {
            function: function as u32,
            irrelevant: *irrelevant.get(&id)?,
            flag_setters: match outcome(code, goal) {
                Some(outcome) => flags::setters(code, own, operands[&id], outcome, goal),
                None => Vec::new(),
            },
            mixers: mixers.get(&id).cloned().unwrap_or_default(),
        })
    };
    own.goals.clone().map(|goal| guidance(goal).unwrap_or_default()).collect()
}

/// The outcome of a two-way condition that a goal stands for.
fn outcome(code: &Code, goal: u32) -> Option<bool> {
    let condition = code.condition(code.goals[goal as usize].condition?);
    let is_boolean = matches!(condition.outcomes, Outcomes::Boolean);
    (is_boolean && condition.goals().contains(&goal)).then_some(goal > condition.first_goal)
}
