//! Counts the mutants and boundaries that tests meet, and puts them in a form that the cache can keep.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_search::engine::SearchState;
use evocov_search::unit::UnitUnderTest;

use crate::{mutation, past};

/// The mutants and boundaries that tests meet, in words, by their function's name and fingerprint.
pub type Kills = BTreeMap<(String, String), BTreeSet<String>>;

fn key(unit: &UnitUnderTest, function: FunctionId) -> (String, String) {
    (unit.function(function).name().to_owned(), past::fingerprint_of_code(unit, function))
}

fn mutants_in(state: &SearchState, function: FunctionId) -> Vec<GoalId> {
    state.ledger.mutants().range(state.unit.goal_range(function)).copied().collect()
}

/// Credits the ledger with what these tests meet. For a function whose search is recalled the count
/// decides nothing, so it is taken from `earlier`, which is of the same tests.
pub(crate) fn count(state: &mut SearchState, tests: &[&Test], earlier: &Kills) -> Result<()> {
    let unit = &state.unit;
    let _span = tracing::info_span!("count kills", unit = %unit.name).entered();
    let (mut open, mut met) = (state.ledger.open_mutants(), Vec::new());
    for &function in state.recalled.keys() {
        let Some(known) = earlier.get(&key(unit, function)) else { continue };
        for goal in mutants_in(state, function) {
            open.remove(&goal);
            if known.contains(unit.describe(goal)) {
                met.push(goal);
            }
        }
    }
    let mut tests: Vec<Test> = tests.iter().copied().cloned().collect();
    met.extend(mutation::meet_all(unit, tests.iter_mut().collect(), open, false)?.concat());
    state.ledger.credit(met);
    Ok(())
}

/// What the ledger has been credited with.
pub(crate) fn of_tests(state: &SearchState) -> Kills {
    let mut kills = Kills::new();
    for &function in state.searches.keys().chain(state.recalled.keys()) {
        let mutants = mutants_in(state, function);
        // Of a function whose mutants were left out, nothing is known.
        if !mutants.is_empty() {
            let met = mutants.into_iter().filter(|goal| state.ledger.is_covered(*goal));
            let words = met.map(|goal| state.unit.describe(goal).to_owned());
            kills.insert(key(&state.unit, function), words.collect());
        }
    }
    kills
}
