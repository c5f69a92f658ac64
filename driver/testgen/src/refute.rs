//! Tries to break the guesses about functions' contracts, and writes no test.

use evocov_model::ids::FunctionId;
use evocov_model::{Problem, Result};
use evocov_search::engine::{self, SearchState};
use evocov_search::objectives::contracts;
use evocov_search::schedule;

pub struct Refutation {
    /// For each function of the aims, and each guess about it: the branch distance by which the
    /// nearest run failed to break it. It is `None` if a run broke the guess, or none got to it.
    pub margins: Vec<Vec<Option<f64>>>,
    pub problems: Vec<Problem>,
}

pub fn refute(
    mut state: SearchState,
    on_searched: &(dyn Fn(FunctionId) + Sync),
) -> Result<Refutation> {
    engine::run(&mut state, schedule::SEARCH, on_searched)?;
    let margins = |function: &FunctionId| {
        contracts::margins(&state.unit, *function, state.searches.get(function))
    };
    Ok(Refutation {
        margins: state.aims.functions.iter().map(margins).collect(),
        problems: unsatisfied_preconditions(&state),
    })
}

pub(crate) fn unsatisfied_preconditions(state: &SearchState) -> Vec<Problem> {
    let searches = state.own_searches();
    searches
        .filter_map(|(function, search)| contracts::problem(&state.unit, *function, search))
        .collect()
}
