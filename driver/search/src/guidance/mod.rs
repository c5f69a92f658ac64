//! What a function's code says about how to reach its goals.

mod bounds;
mod flags;
mod mixing;
mod relevance;
mod terms;

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use evocov_model::code::{Code, ConditionId};
use evocov_model::syntax::{Expr, ExprKind};

pub use mixing::Mixer;

/// For one goal. Parameters are numbered from 0.
#[derive(Default)]
pub struct Aim {
    /// The function that it is in.
    pub function: u32,
    /// A bit for each parameter that cannot change the value of its condition.
    pub idle: u64,
    /// The values that parameters must have if it is to be taken.
    pub bounds: BTreeMap<u32, RangeInclusive<i128>>,
    /// For a flag: the goals that must never be missed if it is to get this value.
    pub makers: Vec<u32>,
    /// How the left and right operands of an equality were scrambled, if they were.
    pub mixers: [Option<Mixer>; 2],
}

/// One for each of the function's goals.
pub fn aims(code: &Code, function: usize) -> Vec<Aim> {
    let own = &code.functions[function];
    let probed = own.body.expressions().into_iter().filter_map(|expr| match &expr.kind {
        ExprKind::Probed(id, operand) => Some((id.0, &**operand)),
        _ => None,
    });
    let operands: BTreeMap<u32, &Expr> = probed.collect();
    let (idle, mixers) = (relevance::idle_parameters(code, own), mixing::mixers(code, own));
    let fixed = bounds::unchanged_parameters(own);
    let aim = |goal: u32| {
        let ConditionId(id) = code.goals[goal as usize].condition?;
        let is_outcome = code.condition(ConditionId(id)).goals().contains(&goal);
        Some(Aim {
            function: function as u32,
            idle: *idle.get(&id)?,
            bounds: bounds::of(code, &operands, &fixed, goal),
            makers: if is_outcome {
                flags::makers(code, own, operands[&id], goal)
            } else {
                Vec::new()
            },
            mixers: mixers.get(&id).cloned().unwrap_or_default(),
        })
    };
    own.goals.clone().map(|goal| aim(goal).unwrap_or_default()).collect()
}

/// The outcome of a two-way condition that a goal stands for.
fn outcome(code: &Code, goal: u32) -> Option<bool> {
    let condition = code.condition(code.goals[goal as usize].condition?);
    let is_boolean = matches!(condition.outcomes, evocov_model::code::Outcomes::Boolean);
    (is_boolean && condition.goals().contains(&goal)).then_some(goal > condition.first_goal)
}
