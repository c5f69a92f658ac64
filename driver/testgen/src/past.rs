//! The records of searches that the suite keeps. The same search again would cost as much, and would
//! start from other seeds and so add tests to functions that nobody has touched.

mod goal_keys;

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::Role;
use evocov_model::criteria::Criteria;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::past::{Basis, Finder, PastSearch};
use evocov_model::results::BranchStatus;
use evocov_model::{Result, stable_hash};
use evocov_search::engine::SearchState;
use evocov_search::objectives::contracts;
use evocov_search::stages::prove_goals;
use evocov_search::unit::UnitUnderTest;
use evocov_solver::Proof;
use rayon::prelude::*;

use crate::approach;
use crate::results::Statuses;

/// All but the code that a search's fingerprint depends on.
#[derive(Clone, Copy)]
struct Circumstances {
    basis: Basis,
    /// Whether the search left goals open.
    has_missed: bool,
    has_solver: bool,
    /// Whether the names of locals count, as they do for the records in a suite of format 1.
    is_verbatim: bool,
}

impl Circumstances {
    fn today(unit: &UnitUnderTest, has_missed: bool) -> Self {
        let basis = Basis { seed: unit.settings.seed, options: unit.settings.fingerprint() };
        Self { basis, has_missed, has_solver: unit.settings.solver.is_some(), is_verbatim: false }
    }

    /// It is of the function and its private callees if its search left nothing open. Otherwise it is
    /// of all its callees, since a change in them may open the way.
    fn fingerprint(self, unit: &UnitUnderTest, function: FunctionId) -> String {
        let mut parts = Vec::new();
        for reached in unit.reached_from(function) {
            if self.has_missed || reached == function || unit.is_private(reached) {
                let own = if self.is_verbatim {
                    unit.code.verbatim_fingerprints[reached.index()]
                } else {
                    unit.function(reached).fingerprint
                };
                parts.push(own.to_le_bytes());
            }
        }
        parts.sort_unstable();
        parts.push(self.basis.options.to_le_bytes());
        // With a solver, what was missed without one is worth another try.
        if self.has_missed && self.has_solver {
            parts.push(*b"solved\0\0");
        }
        let rules = unit.target.scope.rules.fingerprint();
        if rules != 0 {
            parts.push(rules.to_le_bytes());
        }
        format!("{:016x}", stable_hash(self.basis.seed, parts.as_flattened()))
    }
}

/// Of a function and all its callees, whatever the settings of the search.
pub(crate) fn fingerprint_of_code(unit: &UnitUnderTest, function: FunctionId) -> String {
    let basis = Basis { seed: 0, options: 0 };
    Circumstances { basis, has_missed: true, has_solver: false, is_verbatim: true }
        .fingerprint(unit, function)
}

/// A hash of the types, constants and build that a proof about the function may rest on.
fn grounds(unit: &UnitUnderTest, function: FunctionId) -> String {
    format!("{:016x}", evocov_solver::grounds(&unit.target.scope, function.index()))
}

/// Whether what a record says of the goals that it missed rests on today's grounds. Where the suite
/// does not tell, only a proof is worth another search.
fn has_same_grounds(unit: &UnitUnderTest, function: FunctionId, past: &PastSearch) -> bool {
    match &past.grounds {
        Some(stored) => *stored == grounds(unit, function),
        None => !past.missed.iter().any(|(_, status)| rests_on_proof(status)),
    }
}

fn rests_on_proof(status: &BranchStatus) -> bool {
    match status {
        BranchStatus::Open(Some(miss)) => miss.not_within.is_some(),
        _ => matches!(status, BranchStatus::Infeasible { .. }),
    }
}

/// Recalls each search that would have nothing new to go on: no new code, settings, open goal or
/// seed. The functions of `newly_seeded` have new seeds.
pub(crate) fn skip_repeats(
    state: &mut SearchState,
    records: &[PastSearch],
    newly_seeded: &BTreeSet<FunctionId>,
) {
    if state.unit.settings.exhaust_budget {
        return;
    }
    for function in Vec::from_iter(state.searches.keys().copied()) {
        let (unit, name) = (&state.unit, state.unit.function(function).name());
        let Some(past) = records.iter().find(|past| past.function == name) else { continue };
        let past = &goal_keys::in_words(unit, function, past.clone());
        let today = Circumstances::today(unit, !past.missed.is_empty());
        let was_missed = |goal| past.missed.iter().any(|(words, _)| words == unit.describe(goal));
        if !newly_seeded.contains(&function)
            && past.budget >= unit.settings.budget
            && past.fingerprint == today.fingerprint(unit, function)
            && state.open_in(function).all(was_missed)
            && has_same_grounds(unit, function, past)
        {
            state.recall(function, past.clone());
        } else if !newly_seeded.contains(&function)
            && past.budget >= unit.settings.budget
            && past.basis == Some(today.basis)
        {
            let mutants = state.ledger.mutants().range(unit.goal_range(function)).copied();
            let unmet = mutants.filter(|goal| past.unmet.contains(&short_hash(unit, *goal)));
            state.unmet_before.extend(unmet);
        }
    }
}

/// It outlasts a change elsewhere in the function. Two goals that share one only lose a search.
fn short_hash(unit: &UnitUnderTest, goal: GoalId) -> u16 {
    stable_hash(0, unit.describe(goal).as_bytes()) as u16
}

/// In place of any search, recalls all that were of today's code, whatever their settings. A proof
/// that has lost its grounds counts only if it can be made again.
pub(crate) fn recall_current(state: &mut SearchState, records: &[PastSearch]) -> Result<()> {
    for function in Vec::from_iter(state.searches.keys().copied()) {
        let unit = &state.unit;
        let is_current = |past: &&PastSearch| {
            let today = Circumstances::today(unit, !past.missed.is_empty());
            let basis = past.basis.unwrap_or(today.basis);
            let ways = [(true, false), (false, false), (true, true), (false, true)];
            ways.into_iter().any(|(has_solver, is_verbatim)| {
                Circumstances { basis, has_solver, is_verbatim, ..today }
                    .fingerprint(unit, function)
                    == past.fingerprint
            })
        };
        let mut own = records.iter().filter(|past| past.function == unit.function(function).name());
        let Some(past) = own.find(is_current).cloned() else { continue };
        let mut past = goal_keys::in_words(unit, function, past);
        if !has_same_grounds(unit, function, &past) {
            renew_proofs(unit, function, &mut past)?;
        }
        state.recall(function, past);
    }
    Ok(())
}

fn renew_proofs(unit: &UnitUnderTest, function: FunctionId, past: &mut PastSearch) -> Result<()> {
    let by_words =
        BTreeMap::from_iter(unit.goals_of(function).map(|goal| (unit.describe(goal), goal)));
    let proved = past.missed.iter().filter(|(_, status)| rests_on_proof(status));
    let goals =
        BTreeSet::from_iter(proved.filter_map(|(words, _)| by_words.get(&**words).copied()));
    if goals.is_empty() {
        return Ok(());
    }
    let proofs = prove_goals(unit, function, &goals)?;
    for (words, status) in &mut past.missed {
        let proof = by_words.get(&**words).and_then(|goal| proofs.get(goal));
        match (status, proof) {
            (status, Some(&Proof::Infeasible { assumes_bounds })) => {
                *status = BranchStatus::Infeasible { assumes_bounds }
            }
            (status @ BranchStatus::Infeasible { .. }, _) => *status = BranchStatus::Open(None),
            (BranchStatus::Open(Some(miss)), Some(Proof::NotWithin(rounds))) => {
                miss.not_within = Some(*rounds)
            }
            (BranchStatus::Open(Some(miss)), None) => miss.not_within = None,
            _ => {}
        }
    }
    Ok(())
}

/// The records of the searches that were made. There are none if the clock cut any short.
pub(crate) fn remember(state: &SearchState) -> Result<Vec<PastSearch>> {
    let unit = &state.unit;
    if unit.runner.effort().time_limit_reached {
        return Ok(Vec::new());
    }
    let _span = tracing::info_span!("remember searches", unit = %unit.name).entered();
    let (discoveries, statuses, missed) =
        (discoveries(state), Statuses::new(state), state.ledger.missed());
    let unmet = state.ledger.open_mutants();
    let chosen = &unit.settings.criteria.chosen;
    let is_default = *chosen == Criteria::default().chosen;
    let record = |function: FunctionId| {
        let own = missed.range(unit.goal_range(function));
        let missed =
            Vec::from_iter(own.map(|goal| (unit.describe(*goal).to_owned(), statuses.of(*goal))));
        let today = Circumstances::today(unit, !missed.is_empty());
        let past = PastSearch {
            function: unit.function(function).name().to_owned(),
            fingerprint: today.fingerprint(unit, function),
            grounds: today.has_missed.then(|| grounds(unit, function)),
            budget: unit.settings.budget,
            basis: Some(today.basis),
            criteria: if is_default {
                Default::default()
            } else {
                chosen.iter().copied().collect()
            },
            spent: state.searches[&function].total_spent,
            found: discoveries.get(&function).cloned().unwrap_or_default(),
            unmet: unmet
                .range(unit.goal_range(function))
                .map(|goal| short_hash(unit, *goal))
                .collect(),
            nearest: approach::nearest_inputs(state, function, &missed)?,
            missed,
        };
        Ok(goal_keys::in_keys(unit, function, past))
    };
    // A search that never got past the precondition is made again, so that the user hears of it again.
    let mut functions = Vec::new();
    for (function, search) in state.own_searches() {
        if contracts::unsatisfied_precondition(unit, *function, search).is_none() {
            functions.push(*function);
        }
    }
    let parent = tracing::Span::current();
    let record_in_span = |function| {
        let _span = unit.function_span(&parent, function).entered();
        record(function)
    };
    functions.into_par_iter().with_max_len(1).map(record_in_span).collect()
}

/// For each function and each finder, what its search had spent when it found each branch that has
/// a test. A branch that several searches found counts for its own function, or else for the first.
fn discoveries(state: &SearchState) -> BTreeMap<FunctionId, BTreeMap<Finder, Vec<u64>>> {
    let (unit, mut credited) = (&state.unit, BTreeMap::new());
    for (function, search) in &state.searches {
        for (goal, first) in &search.first_taken {
            if state.ledger.is_covered(*goal)
                && unit.goal(*goal).role == Role::Branch
                && (unit.owner(*goal) == *function || !credited.contains_key(goal))
            {
                credited.insert(*goal, (*function, *first));
            }
        }
    }
    let mut credited = Vec::from_iter(credited.into_values());
    credited.sort_by_key(|(_, first)| first.spent);
    let mut all = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for (function, first) in credited {
        all.entry(function).or_default().entry(first.finder).or_default().push(first.spent);
    }
    all
}
