//! Searches down the call graph, and carves each function's seeds out of its callers' runs: a caller's
//! input is run up to the function's entry, and what it passes there is copied.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{Input, arguments_of};
use evocov_model::Result;
use evocov_model::ids::FunctionId;
use rayon::prelude::*;

use super::explore::explore_all;
use crate::corpus::CoveringInput;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::entry;
use crate::features::Feature;
use crate::tuning::stages::{HEAVIEST_ARGUMENTS, MOST_CALL_LEVELS, MOST_CALLER_INPUTS};

#[derive(Debug)]
pub struct ExploreCallersFirst;

impl Stage for ExploreCallersFirst {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let assignments = run.assignments(state);
        if !state.unit.has(Feature::CallerSeeds) {
            return explore_all(state, run, assignments);
        }
        for level in levels(state, assignments.keys().copied().collect()) {
            let (unit, mut open) = (&state.unit, level.clone());
            open.retain(|function| !assignments[function].is_empty());
            // What a function is passed behind a thunk is no input that a test could give.
            open.retain(|function| !unit.code.has_thunk(unit.name_of(*function)));
            seed_from_callers(state, &open)?;
            let goals =
                level.into_iter().map(|function| (function, assignments[&function].clone()));
            explore_all(state, run, goals.collect())?;
        }
        Ok(())
    }
}

/// The functions, in groups by how far they are from one that none of the others calls.
fn levels(state: &SearchState, mut left: BTreeSet<FunctionId>) -> Vec<Vec<FunctionId>> {
    let calls = |caller: FunctionId, callee: FunctionId| {
        state.unit.reach(caller).functions.contains(&callee.index())
    };
    let mut levels = Vec::new();
    while !left.is_empty() {
        let is_last = levels.len() + 1 == MOST_CALL_LEVELS;
        // Functions that call each other share a level.
        let is_next = |function: &FunctionId| {
            is_last
                || left.iter().all(|other| !calls(*other, *function) || calls(*function, *other))
        };
        let level = Vec::from_iter(left.iter().copied().filter(is_next));
        left.retain(|function| level.binary_search(function).is_err());
        levels.push(level);
    }
    levels
}

fn seed_from_callers(state: &mut SearchState, functions: &[FunctionId]) -> Result<()> {
    let phase = tracing::Span::current();
    let carve = |function: &FunctionId| {
        let _span = state.unit.function_span(&phase, *function).entered();
        Ok((*function, carve_seeds(state, *function)?))
    };
    let seeds: BTreeMap<_, _> =
        functions.par_iter().with_max_len(1).map(carve).collect::<Result<_>>()?;
    for (function, seeds) in seeds {
        state.searches.entry(function).and_modify(|search| search.seeds.extend(seeds));
    }
    Ok(())
}

/// The arguments that callers pass to a function, each with the caller's steps.
fn carve_seeds(state: &SearchState, function: FunctionId) -> Result<Vec<(Input, u32)>> {
    let (unit, callers) = (&state.unit, best_caller_inputs(state, function));
    if callers.is_empty() {
        return Ok(Vec::new());
    }
    unit.runner.with_worker(|worker| {
        let (globals, mut seeds) = (&unit.reach(function).globals, Vec::new());
        for CoveringInput { input, steps, .. } in callers {
            let step_limit = entry::step_limit(*steps);
            let carved =
                arguments_of(unit.target, worker, input, step_limit, function.index(), globals)?;
            if let Some(carved) = carved
                && carved.weight() <= HEAVIEST_ARGUMENTS
            {
                seeds.push((carved, *steps));
            }
        }
        Ok(seeds)
    })
}

/// Inputs of other functions that between them take the most of this one's open goals: a greedy cover.
fn best_caller_inputs<'s>(state: &'s SearchState, function: FunctionId) -> Vec<&'s CoveringInput> {
    let (mut open, mut chosen) = (Vec::from_iter(state.open_in(function)), Vec::new());
    // A function that only has to be entered needs no seed.
    if open.len() <= 1 || state.searches[&function].is_public {
        return chosen;
    }
    let others = state.searches.iter().filter(|(other, _)| **other != function);
    let inputs = Vec::from_iter(others.flat_map(|(_, search)| &search.covering));
    while chosen.len() < MOST_CALLER_INPUTS {
        let gain = |input: &CoveringInput| open.iter().filter(|goal| input.takes(**goal)).count();
        match inputs.iter().rev().copied().max_by_key(|input| gain(input)) {
            Some(best) if gain(best) > 0 => {
                open.retain(|goal| !best.takes(*goal));
                chosen.push(best);
            }
            _ => break,
        }
    }
    chosen
}
