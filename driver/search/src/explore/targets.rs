//! Which goals a round steers toward, by control dependence.

use std::collections::BTreeSet;

use evocov_executor::Executor;
use evocov_model::code::Role;

use super::Round;
use crate::knowledge::Knowledge;

/// For each goal of the program, whether coming nearer to it is progress. That holds for the wanted
/// goals, for the comparisons of values in their functions, for the function's contract, and for all
/// the goals that control any of these.
pub fn primary_goals(known: &Knowledge, round: &Round) -> Vec<bool> {
    let code = known.target.scope.code;
    let mut pending = round.wanted.clone();
    let owners = round.wanted.iter().map(|goal| code.goals[*goal as usize].function as usize);
    for function in BTreeSet::from_iter(owners) {
        let own = code.functions[function].goals.clone();
        pending.extend(own.filter(|goal| code.goals[*goal as usize].role == Role::Guide));
    }
    if !round.is_for_mutants {
        pending.extend(known.contract_goals(round.function));
    }
    let mut is_primary = vec![false; known.target.goal_count as usize];
    while let Some(goal) = pending.pop() {
        if !is_primary[goal as usize] {
            is_primary[goal as usize] = true;
            pending.extend(&code.goals[goal as usize].controllers);
        }
    }
    is_primary
}

/// The remedy for the flag problem: a test of a Boolean has no gradient, so each that is a primary goal
/// is charged the branch distances of the conditions that set it.
pub fn give_flags_distances(known: &Knowledge, executor: &mut dyn Executor, is_primary: &[bool]) {
    for flag in known.target.goals.clone().rev() {
        if is_primary[flag as usize]
            && known.target.scope.code.goals[flag as usize].edge.is_none()
            && let Some(guidance) = known.guidance(flag)
        {
            for setter in &guidance.flag_setters {
                executor.feed(*setter, flag);
            }
        }
    }
}
