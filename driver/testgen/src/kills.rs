//! Counts the mutants and boundaries that tests meet, and puts them in a form that the cache can keep.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::case::Test;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::{Result, stable_hash};
use evocov_search::engine::SearchState;
use evocov_search::unit::UnitUnderTest;
use serde::{Deserialize, Serialize};

use crate::mutation::{Judge, Occasion};
use crate::past;

/// What tests do to the mutants and boundaries of each function, by its name and its fingerprint.
pub type Kills = BTreeMap<(String, u64), FunctionKills>;

/// Goals are given in words. Those that are in neither set survive.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FunctionKills {
    met: BTreeSet<String>,
    undecided: BTreeSet<String>,
}

/// A function's mutants may be killed through any caller, so its fingerprint covers them all.
fn keys(unit: &UnitUnderTest) -> BTreeMap<FunctionId, (String, u64)> {
    let name = |function| unit.function(function).name().to_owned();
    let mut keys =
        BTreeMap::from_iter(unit.functions().map(|function| (function, (name(function), 0u64))));
    for caller in unit.functions() {
        let hash = stable_hash(0, past::fingerprint_of_code(unit, caller).as_bytes());
        for function in unit.reached_from(caller) {
            let (_, fingerprint) = keys.get_mut(&function).expect("it is one of the unit's");
            *fingerprint = fingerprint.wrapping_add(hash);
        }
    }
    keys
}

fn mutants_in(state: &SearchState, function: FunctionId) -> Vec<GoalId> {
    state.ledger.mutants().range(state.unit.goal_range(function)).copied().collect()
}

/// Credits the ledger with what these tests meet. For a function whose search is recalled the count
/// decides nothing, so it is taken from `earlier`, which is of the same tests.
pub(crate) fn count(state: &mut SearchState, tests: &[&Test], earlier: &Kills) -> Result<()> {
    let unit = &state.unit;
    let _span = tracing::info_span!("count kills", unit = %unit.name).entered();
    let (mut open, mut met, mut undecided) = (state.ledger.open_mutants(), Vec::new(), Vec::new());
    if open.is_empty() {
        return Ok(());
    }
    let keys = keys(unit);
    for function in state.recalled.keys() {
        let Some(known) = earlier.get(&keys[function]) else { continue };
        for goal in mutants_in(state, *function) {
            open.remove(&goal);
            if known.met.contains(unit.describe(goal)) {
                met.push(goal);
            } else if known.undecided.contains(unit.describe(goal)) {
                undecided.push(goal);
            }
        }
    }
    if !tests.is_empty() {
        let mut tests: Vec<Test> = tests.iter().copied().cloned().collect();
        let judgement =
            Judge::new(unit).judge(tests.iter_mut().collect(), open, Occasion::Counting)?;
        met.extend(judgement.met.concat());
        undecided.extend(judgement.undecided);
    }
    state.ledger.credit(met);
    state.ledger.add_undecided(undecided);
    Ok(())
}

/// What the ledger has been credited with.
pub(crate) fn of_tests(state: &SearchState) -> Kills {
    let (mut kills, keys) = (Kills::new(), keys(&state.unit));
    for function in state.own_searches().map(|(function, _)| function).chain(state.recalled.keys())
    {
        // Of a function whose mutants were left out, nothing is known, and so it gets no entry.
        for goal in mutants_in(state, *function) {
            let known = kills.entry(keys[function].clone()).or_default();
            let words = state.unit.describe(goal).to_owned();
            if state.ledger.is_covered(goal) {
                known.met.insert(words);
            } else if state.ledger.is_undecided(goal) {
                known.undecided.insert(words);
            }
        }
    }
    kills
}
