//! What a function's search has shown of its contract.

use evocov_executor::{COVERED, distance};
use evocov_model::Problem;
use evocov_model::contract::{Clause, ClauseKind};
use evocov_model::ids::{FunctionId, GoalId};

use super::Objective;
use crate::corpus::FunctionSearch;
use crate::unit::UnitUnderTest;

/// The goals that might break a postcondition or a guess, and that no run has taken.
pub(crate) fn open_goals(
    unit: &UnitUnderTest,
    function: FunctionId,
    search: &FunctionSearch,
) -> Vec<GoalId> {
    if search.is_borrowed {
        return Vec::new();
    }
    let mut goals = Objective::Contracts.goals(unit, function);
    goals.retain(|goal| search.closeness.get(goal) != Some(&COVERED));
    goals
}

fn clauses<'a>(
    unit: &UnitUnderTest<'a>,
    function: FunctionId,
    kind: ClauseKind,
) -> Vec<&'a Clause> {
    let contract = unit.function(function).contract.iter();
    contract.flat_map(|contract| contract.clauses(kind)).collect()
}

/// If no run has entered the function, the last of its preconditions that one got to.
pub fn unsatisfied_precondition<'a>(
    unit: &UnitUnderTest<'a>,
    function: FunctionId,
    search: &FunctionSearch,
) -> Option<&'a Clause> {
    let was_approached = |goal: GoalId| search.closeness.contains_key(&goal);
    if was_approached(unit.entry(function)) {
        return None;
    }
    let preconditions = clauses(unit, function, ClauseKind::Precondition);
    let reached = preconditions
        .iter()
        .rfind(|clause| unit.own_goals(clause.goals.clone()).any(was_approached));
    reached.or(preconditions.first()).copied()
}

/// Tells the user of an unsatisfied precondition.
pub fn problem(
    unit: &UnitUnderTest,
    function: FunctionId,
    search: &FunctionSearch,
) -> Option<Problem> {
    let clause = unsatisfied_precondition(unit, function, search)?;
    let name = unit.function(function).name();
    Some(Problem::new(
        &clause.place,
        format!("no input of `{name}` was found that satisfies `{}`", clause.text),
        "correct it, narrow the inputs in [inputs], or raise --budget",
    ))
}

/// For each guess about a function, the branch distance by which the nearest run failed to break
/// it. It is `None` if a run broke the guess, or none got to it.
pub fn margins(
    unit: &UnitUnderTest,
    function: FunctionId,
    search: Option<&FunctionSearch>,
) -> Vec<Option<f64>> {
    let margin = |guess: &Clause| {
        let goal = unit.own_goals(guess.violations()).next()?;
        let closeness = *search?.closeness.get(&goal)?;
        (closeness != COVERED).then(|| distance(closeness))
    };
    clauses(unit, function, ClauseKind::Guess).into_iter().map(margin).collect()
}
