//! Finds inputs for the goals that a query names. They are neither verified nor stored.

use evocov_executor::lower;
use evocov_model::Result;
use evocov_model::case::{Scenario, Test};
use evocov_model::ids::GoalId;
use evocov_search::engine::{self, SearchState};
use evocov_search::schedule;
use evocov_search::unit::UnitUnderTest;

use crate::proposal::Proposal;
use crate::results::{self, UnmetGoal};
use crate::{cover, variants, verify};

/// The inputs for one of the goals, of which the caller may take as many as it likes.
pub struct GoalInputs<'a> {
    unit: &'a UnitUnderTest<'a>,
    proposal: &'a Proposal,
}

impl GoalInputs<'_> {
    /// The test of the first input.
    pub fn test(&self) -> &Test {
        &self.proposal.test
    }

    /// Gives `take` different inputs, until it says that it has had enough or no more are found.
    pub fn offer(&self, mut take: impl FnMut(Scenario) -> bool) -> Result<()> {
        let (unit, Proposal { test, source, headline, .. }) = (self.unit, self.proposal);
        if take(test.scenario.clone()) {
            return Ok(());
        }
        let Ok(shrunk) = lower(unit.target, &test.scenario) else { return Ok(()) };
        let seeds = vec![shrunk, source.clone()];
        unit.runner.with_worker(|worker| {
            variants::vary(unit, worker, *headline, seeds, |_, _, scenario| Ok(take(scenario)))
        })
    }
}

/// Searches for the goals that `is_asked` accepts, and for no others. `answer` gets the inputs of
/// few goals that between them cover all that were found. Gives the goals that have none.
pub fn query(
    mut state: SearchState,
    is_asked: impl Fn(GoalId) -> bool,
    mut answer: impl FnMut(GoalInputs) -> Result<()>,
) -> Result<Vec<UnmetGoal>> {
    // No criterion asks for the end of a route.
    for goal in state.unit.own_goals(state.unit.code.closing) {
        state.ledger.ask(goal);
    }
    for goal in state.unit.own_goals(state.unit.target.goals.clone()) {
        if !is_asked(goal) {
            state.ledger.ignore(goal);
        }
    }
    engine::run(&mut state, schedule::SEARCH, &|_| {})?;
    let chosen = state.ledger.choose_for_tests(&state.found());
    let mut proposals = cover::propose(&mut state, &chosen, &[])?;
    proposals.sort_by_key(|proposal| (proposal.function, proposal.headline));
    for proposal in &proposals {
        answer(GoalInputs { unit: &state.unit, proposal })?;
        verify::credit(&mut state, proposal);
    }
    Ok(results::unmet(&state))
}
