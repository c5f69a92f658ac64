//! Gives the search what is known before it starts: tests that pass, and calls that were captured.

use std::collections::BTreeSet;

use evocov_executor::{Executor, Flags, Input, Results, Run, lower, lower_whole};
use evocov_model::Result;
use evocov_model::case::{Scenario, Test};
use evocov_model::ids::FunctionId;
use evocov_search::engine::SearchState;
use evocov_search::ledger::PassingTest;
use evocov_search::objectives::Objective;
use evocov_search::tuning::executions::MOST_STEPS;
use evocov_search::tuning::stages::CAPTURED_STEPS;

/// A stored test may take more steps than a new one, since its code may have grown.
pub(crate) const STORED_TEST_STEPS: u32 = 4 * MOST_STEPS;

/// Credits the ledger with all that these passing tests take in any of their calls, and makes them seeds.
pub(crate) fn credit_tests(state: &mut SearchState, tests: &[&Test]) -> Result<()> {
    let _span = tracing::info_span!("replay", unit = %state.unit.name).entered();
    let (mut lowered, mut runs) = (Vec::new(), Vec::new());
    for test in tests {
        if let Ok(input) = lower_whole(state.unit.target, &test.scenario)
            && let Ok(seed) = lower(state.unit.target, &test.scenario)
        {
            let flags = Flags::GOALS | Flags::EVERY_CALL;
            runs.push(Run { input, flags, focus: 0, step_limit: STORED_TEST_STEPS });
            lowered.push((test, seed));
        }
    }
    let mut results = Results::default();
    state.unit.runner.with_worker(|worker| worker.run(&runs, &mut results))?;
    for (at, (test, input)) in lowered.into_iter().enumerate() {
        let outcome = &results.outcomes[at];
        if Objective::Coverage.counts(outcome) {
            let goals = state.unit.reported_goals(&results.goals(at));
            if test.scenario.is_public {
                state.ledger.credit_publicly(goals.iter().copied());
            }
            state
                .ledger
                .credit_test(PassingTest { name: test.name.clone(), input: input.clone() }, &goals);
            add_seed(state, input, outcome.steps);
        }
    }
    state.update_wanted();
    Ok(())
}

/// Gives the functions that have got seeds.
pub(crate) fn seed_with_captures(
    state: &mut SearchState,
    calls: &[Scenario],
) -> BTreeSet<FunctionId> {
    let mut seeded = BTreeSet::new();
    for call in calls {
        if let Ok(input) = lower(state.unit.target, call) {
            seeded.extend(add_seed(state, input, CAPTURED_STEPS));
        }
    }
    seeded
}

/// Adds a seed to the search of the function that it ends in a call of, if there is one.
fn add_seed(state: &mut SearchState, input: Input, steps: u32) -> Option<FunctionId> {
    let function = state.unit.called_by(&input)?;
    state.searches.get_mut(&function)?.add_given_seed(&state.unit, input, steps);
    Some(function)
}
