//! Proposes tests of each function's costliest inputs, by each measure that the user has asked for.

use evocov_executor::lower;
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::ids::FunctionId;
use evocov_model::results::{Measure, WORST_CASE};
use evocov_search::engine::SearchState;
use evocov_search::objectives::cost::{Climber, Elite};
use rayon::prelude::*;

use crate::proposal::{Duty, Proposal};

/// `tests` are all of the unit's. An input gets a test only if it beats those that are kept for their cost.
pub(crate) fn propose(state: &SearchState, tests: &[&Test]) -> Result<Vec<Proposal>> {
    let mut jobs = Vec::new();
    for (function, _) in state.own_searches() {
        jobs.extend(state.unit.settings.maximize.iter().map(|measure| (*function, *measure)));
    }
    let parent = tracing::Span::current();
    let propose = |(function, measure)| {
        let _span = state.unit.function_span(&parent, function).entered();
        propose_for(state, function, measure, tests)
    };
    let all: Vec<_> = jobs.into_par_iter().with_max_len(1).map(propose).collect::<Result<_>>()?;
    Ok(all.into_iter().flatten().collect())
}

fn propose_for(
    state: &SearchState,
    function: FunctionId,
    measure: Measure,
    tests: &[&Test],
) -> Result<Vec<Proposal>> {
    let (unit, name) = (&state.unit, state.unit.function(function).name());
    let _span = tracing::info_span!("worst cases", unit = %unit.name, function = %name).entered();
    let held = tests.iter().filter(|test| {
        test.called() == name
            && test.covers.starts_with(WORST_CASE)
            && test.covers.contains(measure.unit())
    });
    let held = Vec::from_iter(held.filter_map(|test| lower(unit.target, &test.scenario).ok()));
    unit.runner.with_worker(|worker| {
        let (mut climber, mut proposals) = (Climber::new(unit, function, measure), Vec::new());
        for Elite { worth, entry } in climber.front(worker, &state.searches[&function], &held)? {
            let duty = Duty { objective: climber.objective, goals: &climber.goals, worth };
            let input = duty.shrink(unit, worker, &entry.input, entry.step_limit())?;
            let mut covers = format!("{WORST_CASE}{} {}", worth.cost, measure.unit());
            if unit.settings.pareto {
                let ending = if worth.goals == 1 { "" } else { "es" };
                covers += &format!(" with {} branch{ending} taken", worth.goals);
            }
            let slug = format!("most_{}", measure.name());
            proposals.extend(Proposal::record_for(unit, worker, function, input, &slug, covers)?);
        }
        Ok(proposals)
    })
}
