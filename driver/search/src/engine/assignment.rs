//! Decides which function's search aims at which goals.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use evocov_executor::COVERED;
use evocov_model::ids::{FunctionId, GoalId};

use super::state::SearchState;
use crate::features::Feature;
use crate::input_scope::InputScope;

/// For each function that is searched, its goals in order.
pub type Assignments = BTreeMap<FunctionId, Vec<GoalId>>;

fn assign(state: &SearchState, goals_of: impl Fn(FunctionId) -> Vec<GoalId>) -> Assignments {
    state.searches.keys().map(|function| (*function, goals_of(*function))).collect()
}

/// Each function gets those of its own goals that no passing test takes. Only a public test is better
/// than a public test.
pub(super) fn own_goals(state: &SearchState, scope: InputScope) -> Assignments {
    let settled = if scope.is_public() { BTreeSet::new() } else { state.found_publicly() };
    assign(state, |function| {
        let open = state.open_in(function).filter(|goal| !settled.contains(goal));
        if state.searches[&function].is_borrowed { Vec::new() } else { open.collect() }
    })
}

/// A mutant in code that public inputs reach goes to a public search: its own function's, or else that of
/// the entry which takes most of that function. Any other goes to its own function. A mutant that one search has
/// left goes to the next of those entries, as long as fewer than `searches` have tried.
pub(super) fn mutants(state: &SearchState, scope: InputScope, searches: usize) -> Assignments {
    let (unit, mut assignments) = (&state.unit, assign(state, |_| Vec::new()));
    let mut taken_publicly = BTreeMap::new();
    for (function, search) in &state.searches {
        let public = search.covering.iter().filter(|found| found.input.is_public);
        taken_publicly
            .insert(*function, BTreeSet::from_iter(public.flat_map(|found| &found.goals)));
    }
    let killers = state.searches.values().flat_map(|search| &search.killers);
    let killed = BTreeSet::from_iter(killers.flat_map(|killer| &killer.goals));
    for &mutant in state.ledger.wanted_mutants() {
        let owner = unit.owner(mutant);
        let has_tried = |function: &FunctionId| state.searches[function].mutants.contains(&mutant);
        let tries = state.searches.keys().filter(|function| has_tried(function)).count();
        let is_done = tries >= searches || (tries > 0 && killed.contains(&mutant));
        if is_done || state.recalled.contains_key(&owner) {
            continue;
        }
        let mut guards = Vec::from_iter(unit.own_goals(unit.goal(mutant).controllers.clone()));
        if guards.is_empty() {
            guards.push(unit.entry(owner));
        }
        let reaching = taken_publicly.iter().filter(|(function, taken)| {
            !has_tried(function) && guards.iter().any(|guard| taken.contains(guard))
        });
        let Range { start, end } = unit.goal_range(owner);
        let entry = reaching.max_by_key(|(function, taken)| {
            (
                **function == owner,
                taken.range::<&GoalId, _>(&start..&end).count(),
                Reverse(**function),
            )
        });
        let searcher = match (entry, scope.is_public()) {
            (Some((entry, _)), true) => *entry,
            (None, false)
                if !guards.iter().any(|guard| state.ledger.is_covered_publicly(*guard)) =>
            {
                owner
            }
            _ => continue,
        };
        assignments.entry(searcher).and_modify(|goals| goals.push(mutant));
    }
    assignments
}

/// Each wanted goal that no input takes goes to its own function, to those that have adopted it,
/// and to the callers that came nearest. In a whole program, only `main` is searched and gets all.
pub(super) fn open_goals(
    state: &SearchState,
    scope: InputScope,
    helping_callers: usize,
) -> Assignments {
    let (unit, ledger) = (&state.unit, &state.ledger);
    let is_public = scope.is_public() || unit.settings.public_only;
    let found = if is_public { state.found_publicly() } else { state.found() };
    let (closeness, is_whole_program) = (state.closeness(), unit.code.is_whole_program());
    let mut assignments = assign(state, |_| Vec::new());
    for &goal in ledger.wanted().difference(&found) {
        let owner = unit.owner(goal);
        // The best that can come of a risk, such as a divisor of zero, is a finding.
        let has_gone_wrong = unit.goal(goal).is_risk() && closeness.get(&goal) == Some(&COVERED);
        if has_gone_wrong || ledger.is_infeasible(goal) || state.recalled.contains_key(&owner) {
            continue;
        }
        let mut searchers = BTreeSet::from([owner]);
        if is_public && unit.is_private(owner) {
            searchers.extend(nearest_callers(state, goal, true).take(helping_callers.max(1)));
        } else if unit.has(Feature::HelpingCallers) {
            // An entry can be called directly, so one caller's state is help enough.
            let count = if is_public { helping_callers.min(1) } else { helping_callers };
            searchers.extend(nearest_callers(state, goal, is_public).take(count));
        }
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

/// How near a caller's search has come to a goal in another function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Nearness {
    /// Only the call graph says that it may get there.
    Calls,
    Entered,
    Approached(u64),
}

/// The other functions whose runs have approached a goal, the nearest first. Of those that came
/// equally near, the one that approached most goals is first.
fn nearest_callers(
    state: &SearchState,
    goal: GoalId,
    is_public: bool,
) -> impl Iterator<Item = FunctionId> {
    let unit = &state.unit;
    let owner = unit.owner(goal);
    // Where a function has no search of its own, its callers are all that can get further in it.
    let scope = if is_public { InputScope::Exported } else { InputScope::Statics };
    let needs_callers = unit.belongs_to_callers(goal, scope);
    let mut callers = Vec::new();
    for (function, search) in state.searches.iter().filter(|(function, _)| **function != owner) {
        let nearness = match search.closeness.get(&goal) {
            _ if is_public && !unit.is_entry(*function) => continue,
            _ if !is_public && search.is_borrowed && !needs_callers => continue,
            Some(closeness) => Nearness::Approached(*closeness),
            None if !needs_callers => continue,
            None if search.closeness.contains_key(&unit.entry(owner)) => Nearness::Entered,
            None if (is_public || unit.is_overridden(*function))
                && unit.may_enter(*function, owner) =>
            {
                Nearness::Calls
            }
            None => continue,
        };
        callers.push((Reverse(nearness), Reverse(search.closeness.len()), *function));
    }
    callers.sort_unstable();
    callers.into_iter().map(|(_, _, function)| function)
}
