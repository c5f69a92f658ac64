//! Seeds a function that has open goals with the objects from the furthest runs of their producers:
//! the producer's input, followed by a call that takes its object.

use std::cmp::Reverse;

use evocov_analysis::interface::Producer;
use evocov_model::Result;
use evocov_model::ids::FunctionId;

use crate::corpus::{CoveringInput, plain_context};
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::tuning::stages::MOST_PRODUCED_SEEDS;

#[derive(Debug)]
pub struct SeedFromProducers;

/// A run that gives an object for a parameter.
struct ProducedObject {
    parameter: usize,
    producer: Producer,
    run: CoveringInput,
}

impl Stage for SeedFromProducers {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let found = state.found();
        let is_stuck =
            |function: &FunctionId| state.open_in(*function).any(|goal| !found.contains(&goal));
        let internal = state.searches.iter().filter(|(_, search)| !search.is_public);
        let stuck = internal.map(|(function, _)| *function).filter(is_stuck);
        let jobs = stuck.map(|function| (function, produced_objects(state, function))).collect();
        state.each_search(jobs, |unit, function, search, produced_objects: Vec<ProducedObject>| {
            let focus = plain_context(unit, function, run.phase.scope);
            for ProducedObject { parameter, producer, run } in produced_objects {
                let mut input = run.input;
                if search
                    .mutator(unit, &mut input, &focus)
                    .call_with_produced_object(parameter, producer)
                    .is_some()
                {
                    search.add_seed(input, run.steps);
                }
            }
            Ok(())
        })
    }
}

/// For each parameter, the runs of its producers that took most goals.
fn produced_objects(state: &SearchState, function: FunctionId) -> Vec<ProducedObject> {
    let (unit, mut all) = (&state.unit, Vec::new());
    for parameter in 0..unit.target.scope.callables[function.index()].declared_count {
        let mut runs = Vec::new();
        for producer in unit.known.producers_for(function.index(), parameter) {
            let id = unit.id.function(producer.callable as usize);
            if producer.is_root
                && id != function
                && let Some(search) = state.searches.get(&id)
            {
                runs.extend(search.covering.iter().map(|run| (producer, run)));
            }
        }
        runs.sort_by_key(|(_, run)| (Reverse(run.goals.len()), run.cost));
        for (producer, run) in runs.into_iter().take(MOST_PRODUCED_SEEDS) {
            all.push(ProducedObject { parameter, producer, run: run.clone() });
        }
    }
    all
}
