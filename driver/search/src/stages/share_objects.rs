//! Seeds each method that has open goals with the objects that the other searches have constructed:
//! their sequence of calls, followed by a call of the method, as Randoop extends its sequences.

use evocov_executor::Input;
use evocov_model::Result;
use evocov_model::ids::FunctionId;
use rand::seq::SliceRandom;

use crate::corpus::plain_context;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::tuning::stages::MOST_SHARED_OBJECTS;
use crate::unit::UnitUnderTest;

#[derive(Debug)]
pub struct ShareObjects;

impl Stage for ShareObjects {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let pool = state.searches.values().flat_map(|search| &search.covering);
        let pool = Vec::from_iter(pool.cloned());
        let mut jobs = run.assignments(state);
        jobs.retain(|_, goals| !goals.is_empty());
        state.each_search(jobs, |unit, function, search, _| {
            let mut fitting = Vec::new();
            for shared in &pool {
                fitting.extend(
                    object_for(unit, function, &shared.input).map(|object| (shared, object)),
                );
            }
            fitting.shuffle(&mut search.memory.random);
            // A free choice may make a new object, so where there is room each is also tried as it is.
            let free = fitting.iter().map(|(shared, _)| (*shared, None));
            let fixed = fitting.iter().map(|(shared, object)| (*shared, Some(*object)));
            let focus = plain_context(unit, function, run.phase.scope);
            for (shared, object) in free.chain(fixed).take(MOST_SHARED_OBJECTS) {
                let mut input = shared.input.clone();
                let end = input.calls.len();
                let mut mutator = search.mutator(unit, &mut input, &focus);
                if mutator.add_call_with_objects(end, function.number, object, 0).is_some() {
                    search.add_seed(input, shared.steps);
                }
            }
            Ok(())
        })
    }
}

/// The first parameter of a method that an input has an object for, and the slot of the last call that gives one.
fn object_for(unit: &UnitUnderTest, method: FunctionId, input: &Input) -> Option<(usize, u32)> {
    let mut parameters =
        unit.known.interface.classes.producers.range((method.number, 0)..(method.number + 1, 0));
    parameters.find_map(|((_, parameter), producers)| {
        let call = input.calls.iter().rfind(|call| producers.contains(&call.callable))?;
        Some((*parameter, call.slot))
    })
}
