//! The pool of built objects. Each function that has open goals starts from the states that the other
//! searches have reached: their sequence of calls, followed by a call of the function, as Randoop extends
//! its sequences.

use evocov_analysis::interface::Production;
use evocov_executor::{ENVIRONMENT, Flags, Input, Results, Run, Status};
use evocov_model::Result;
use evocov_model::ids::FunctionId;
use rand::seq::SliceRandom;

use crate::corpus::{FunctionSearch, plain_context};
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::entry;
use crate::input_scope::InputScope;
use crate::tuning::stages::{
    LONGEST_POOLED_RUN, MOST_POOLED_BY_FUNCTION, MOST_SHARED_OBJECTS, MOST_SHARED_STATES,
};
use crate::unit::UnitUnderTest;

#[derive(Debug)]
pub struct ShareObjects;

/// A sequence of calls that returns, with the steps that it takes.
type Pooled = (Input, u32);

impl Stage for ShareObjects {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let mut jobs = run.assignments(state);
        jobs.retain(|_, goals| !goals.is_empty());
        if jobs.is_empty() {
            return Ok(());
        }
        let pool = pool(state, run.phase.scope)?;
        state.each_search(jobs, |unit, function, search, _| {
            if let Some(scope) = search.scope_in(unit, function, run.phase.scope) {
                share_objects(unit, function, search, scope, &pool);
                share_states(unit, function, search, scope, &pool);
            }
            Ok(())
        })
    }
}

fn pool(state: &mut SearchState, scope: InputScope) -> Result<Vec<Pooled>> {
    let (unit, mut runs) = (&state.unit, Vec::new());
    for search in state.searches.values_mut() {
        let covering = search.covering.iter().map(|covering| (&covering.input, covering.steps));
        let mut others =
            Vec::from_iter(search.public_seeds.iter().map(|(input, steps)| (input, *steps)));
        others.shuffle(&mut search.memory.random);
        // A failing allocation belongs to the call that is tested.
        let is_fit = |(input, steps): &(&Input, u32)| {
            (input.is_public || !scope.is_public())
                && *steps <= LONGEST_POOLED_RUN
                && input.word(unit.target, ENVIRONMENT) == 0
        };
        for (input, steps) in covering.chain(others).filter(is_fit).take(MOST_POOLED_BY_FUNCTION) {
            let step_limit = entry::step_limit(steps);
            for input in [input.clone()].into_iter().chain(giving_its_slot(unit, input)) {
                runs.push(Run { input, flags: Flags::READS, focus: 0, step_limit });
            }
        }
    }
    let mut results = Results::default();
    unit.runner.with_executor(|executor| executor.run(&runs, &mut results))?;
    let mut pool = Vec::new();
    for (Run { input, .. }, outcome) in runs.into_iter().zip(&results.outcomes) {
        let last = input.calls[input.calls.len() - 1].callable as usize;
        let ways = &unit.known.objects(scope).calls[last].ways;
        // A maker that gives null has built nothing.
        let is_empty = outcome.address == 0 && ways.contains(&Production::Returns);
        if outcome.status == Status::Returned && !is_empty {
            pool.push((input, outcome.steps));
        }
    }
    Ok(pool)
}

/// If the last call may leave an object in a slot, the same input in which that object is what the call gives.
fn giving_its_slot(unit: &UnitUnderTest, input: &Input) -> Option<Input> {
    let (target, last) = (unit.target, input.calls.last()?.callable as usize);
    let function = &target.scope.callables[last].member.as_ref()?.function;
    let is_twin = |other: &usize| {
        let member = target.scope.callables[*other].member.as_ref();
        let [own, twin] = [last, *other].map(|at| &target.frames[at]);
        member.is_some_and(|member| member.output_slot.is_some() && member.function == *function)
            && *other != last
            && (own.size, &own.parameters) == (twin.size, &twin.parameters)
    };
    let twin = (0..target.scope.callables.len()).find(is_twin)?;
    let mut input = input.clone();
    input.is_public &= unit.known.public().is_exposed(twin);
    input.redirect_last_call(twin as u32);
    target.scope.callables[twin].unsupported.is_none().then_some(input)
}

/// Adds seeds in which the function takes an object of the pool, and keeps those objects for its mutations.
fn share_objects(
    unit: &UnitUnderTest,
    function: FunctionId,
    search: &mut FunctionSearch,
    scope: InputScope,
    pool: &[Pooled],
) {
    let objects = unit.known.objects(scope);
    let mut is_maker = vec![false; objects.calls.len()];
    for (_, parameter) in objects.parameters_of(function.number) {
        for maker in &parameter.makers {
            is_maker[maker.callable as usize] = true;
        }
    }
    let has_object = |(input, _): &&Pooled| {
        (input.is_public || !scope.is_public())
            && input.calls.iter().any(|call| is_maker[call.callable as usize])
    };
    let mut fitting = Vec::from_iter(pool.iter().filter(has_object));
    fitting.shuffle(&mut search.memory.random);
    fitting.truncate(MOST_SHARED_OBJECTS);
    let inputs = Vec::from_iter(fitting.iter().map(|(input, _)| input.clone()));
    let focus = plain_context(unit, function, scope).with_pool(&inputs);
    // Where there is room each is tried twice, since the other arguments are drawn at random.
    for (shared, steps) in fitting.iter().chain(&fitting).take(MOST_SHARED_OBJECTS) {
        let mut input = shared.clone();
        if search.mutator(unit, &mut input, &focus).call_with_an_object().is_some() {
            let steps = entry::steps_with_new_calls(*steps, shared, &input);
            search.add_seed(input, steps);
        }
    }
    search.pool = inputs;
}

/// Adds seeds in which the function follows calls that have written the variables that it reads.
fn share_states(
    unit: &UnitUnderTest,
    function: FunctionId,
    search: &mut FunctionSearch,
    scope: InputScope,
    pool: &[Pooled],
) {
    if !scope.is_public() {
        return;
    }
    let preparers = unit.known.preparers(function.index(), scope);
    let prepares = |(input, _): &&Pooled| {
        let last = input.calls[input.calls.len() - 1].callable;
        input.is_public && last != function.number && preparers.contains(&last)
    };
    let mut fitting = Vec::from_iter(pool.iter().filter(prepares));
    fitting.shuffle(&mut search.memory.random);
    let focus = plain_context(unit, function, scope);
    for (shared, steps) in fitting.into_iter().take(MOST_SHARED_STATES) {
        let (mut input, end) = (shared.clone(), shared.calls.len());
        let mut mutator = search.mutator(unit, &mut input, &focus);
        if mutator.add_call_with_objects(end, function.number, None, 0).is_some() {
            mutator.edit.keep_conventions();
            let steps = entry::steps_with_new_calls(*steps, shared, &input);
            search.add_seed(input, steps);
        }
    }
}
