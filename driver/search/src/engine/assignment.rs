//! Decides which function's search aims at which goals.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::COVERED;
use evocov_model::ids::{FunctionId, GoalId};

use super::state::SearchState;
use crate::features::Feature;

/// For each function that is searched, its goals in order.
pub type Assignments = BTreeMap<FunctionId, Vec<GoalId>>;

fn assign(state: &SearchState, goals_of: impl Fn(FunctionId) -> Vec<GoalId>) -> Assignments {
    state.searches.keys().map(|function| (*function, goals_of(*function))).collect()
}

/// Each function gets those of its own goals that no passing test takes.
pub(super) fn own_goals(state: &SearchState) -> Assignments {
    assign(state, |function| state.open_in(function).collect())
}

pub(super) fn without_deferred(state: &SearchState, mut assignments: Assignments) -> Assignments {
    for goals in assignments.values_mut() {
        goals.retain(|goal| !state.ledger.is_deferred(*goal));
    }
    assignments
}

pub(super) fn mutants(state: &SearchState) -> Assignments {
    let wanted = state.ledger.wanted_mutants();
    assign(state, |function| wanted.range(state.unit.goal_range(function)).copied().collect())
}

/// Each wanted goal that no input takes goes to its own function, to those that have adopted it,
/// and to the callers that came nearest. In a whole program, only `main` is searched and gets all.
pub(super) fn open_goals(state: &SearchState, helping_callers: usize) -> Assignments {
    let (unit, ledger) = (&state.unit, &state.ledger);
    let helping_callers = if unit.has(Feature::HelpingCallers) { helping_callers } else { 0 };
    let (found, closeness) = (state.found(), state.closeness());
    let is_whole_program = unit.code.is_whole_program();
    let mut assignments = assign(state, |_| Vec::new());
    for &goal in ledger.wanted().difference(&found) {
        let owner = unit.owner(goal);
        // The best that can come of a risk, such as a divisor of zero, is a finding.
        let has_gone_wrong = unit.goal(goal).is_risk() && closeness.get(&goal) == Some(&COVERED);
        if has_gone_wrong || ledger.is_infeasible(goal) || state.recalled.contains_key(&owner) {
            continue;
        }
        let mut searchers = BTreeSet::from([owner]);
        searchers.extend(nearest_callers(state, goal).take(helping_callers));
        for (function, search) in &state.searches {
            if is_whole_program || search.adopted.contains(&goal) {
                searchers.insert(*function);
            }
        }
        for function in searchers {
            assignments.entry(function).and_modify(|goals| goals.push(goal));
        }
    }
    assignments
}

/// The other functions whose runs have approached a goal, the nearest first. Of those that came
/// equally near, the one that approached most goals is first.
fn nearest_callers(state: &SearchState, goal: GoalId) -> impl Iterator<Item = FunctionId> {
    let unit = &state.unit;
    let owner = unit.owner(goal);
    // Those that enter a private method are all that can get further in it.
    let entering_is_enough = unit.has(Feature::UncallableGoals) && unit.is_private(owner);
    let mut callers = Vec::new();
    for (function, search) in state.searches.iter().filter(|(function, _)| **function != owner) {
        let closeness = match search.closeness.get(&goal) {
            Some(closeness) => *closeness,
            None if entering_is_enough && search.closeness.contains_key(&unit.entry(owner)) => 0,
            None => continue,
        };
        callers.push((Reverse(closeness), Reverse(search.closeness.len()), *function));
    }
    callers.sort_unstable();
    callers.into_iter().map(|(_, _, function)| function)
}
