//! Uses encoders as producers of bytes. What one function writes into a buffer, such as a compressed block or a
//! packet with its checksum, is often what another reads, and is far too hard to guess.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use evocov_executor::{
    ENVIRONMENT, Event, Executor, Flags, Input, Memory, Results, Run, Status, Worker,
};
use evocov_model::Result;
use evocov_model::ids::FunctionId;
use rand::seq::SliceRandom;

use crate::corpus::{FunctionSearch, plain_context};
use crate::editor::is_byte_buffer;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::input_scope::InputScope;
use crate::tuning::stages::{
    ENCODED_TEXTS, ENCODER_STEPS, LONGEST_OUTPUT, MOST_ENCODER_RUNS, MOST_OUTPUTS, SHORTEST_OUTPUT,
    STEPS_PER_OUTPUT,
};
use crate::unit::UnitUnderTest;

#[derive(Debug)]
pub struct ShareOutputs;

/// Whether a public function may turn one buffer of bytes into another.
pub(super) fn may_encode(unit: &UnitUnderTest, function: FunctionId) -> bool {
    may_write_buffer(unit, function, 2)
}

/// Whether a public function takes at least so many buffers of bytes, of which it may write one.
fn may_write_buffer(unit: &UnitUnderTest, function: FunctionId, fewest: usize) -> bool {
    let (types, callable) = (unit.target.types(), &unit.target.scope.callables[function.index()]);
    let pointees = callable.declared().iter().filter_map(|(_, ty)| types.pointee(*ty));
    let buffers = Vec::from_iter(pointees.filter(|to| types.is_byte(*to)));
    unit.is_entry(function)
        && callable.member.is_none()
        && buffers.len() >= fewest
        && buffers.iter().any(|to| !types[*to].is_const)
}

impl Stage for ShareOutputs {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let (mut jobs, scope) = (run.assignments(state), run.phase.scope);
        jobs.retain(|_, goals| !goals.is_empty());
        if jobs.is_empty() {
            return Ok(());
        }
        let (unit, mut inputs) = (&state.unit, Vec::new());
        for (function, search) in &mut state.searches {
            if may_write_buffer(unit, *function, 1) {
                inputs.extend(encoder_inputs(unit, *function, search, scope));
            }
        }
        if inputs.is_empty() {
            return Ok(());
        }
        let mut outputs = BTreeSet::new();
        unit.runner.with_worker(|worker| {
            for input in inputs {
                outputs.extend(written_bytes(unit, worker, input)?);
            }
            Ok(())
        })?;
        state.each_search(jobs, |unit, function, search, _| {
            let mut outputs = Vec::from_iter(&outputs);
            outputs.shuffle(&mut search.memory.random);
            if let Some(furthest) = furthest_inputs(search).first() {
                for output in outputs.into_iter().take(MOST_OUTPUTS) {
                    for input in with_bytes(unit, function, search, scope, furthest, output) {
                        search.add_seed(input, STEPS_PER_OUTPUT);
                    }
                }
            }
            Ok(())
        })
    }
}

/// The public inputs of a search without a failing allocation, the longest runs first. Those got to the end of their work.
fn furthest_inputs(search: &FunctionSearch) -> Vec<Input> {
    let mut seeds = Vec::from_iter(&search.public_seeds);
    seeds.retain(|(input, _)| input.set_words(ENVIRONMENT..ENVIRONMENT + 8).next().is_none());
    seeds.sort_by_key(|(_, steps)| Reverse(*steps));
    seeds.into_iter().take(MOST_ENCODER_RUNS).map(|(input, _)| input.clone()).collect()
}

/// The furthest inputs of a function that may write a buffer, and the first of them with each text to encode.
fn encoder_inputs(
    unit: &UnitUnderTest,
    function: FunctionId,
    search: &mut FunctionSearch,
    scope: InputScope,
) -> Vec<Input> {
    let mut inputs = furthest_inputs(search);
    if may_encode(unit, function)
        && let Some(furthest) = inputs.first().cloned()
    {
        for text in ENCODED_TEXTS {
            inputs.extend(with_bytes(unit, function, search, scope, &furthest, text));
        }
    }
    inputs
}

/// For each buffer that an input's last call takes: the input with `bytes` in it, and room in the others.
fn with_bytes(
    unit: &UnitUnderTest,
    function: FunctionId,
    search: &mut FunctionSearch,
    scope: InputScope,
    input: &Input,
    bytes: &[u8],
) -> Vec<Input> {
    let (focus, mut inputs) = (plain_context(unit, function, scope), Vec::new());
    let buffers = search.mutator(unit, &mut input.clone(), &focus).buffer_parameters();
    for &source in &buffers {
        let mut input = input.clone();
        let mut mutator = search.mutator(unit, &mut input, &focus);
        for &other in buffers.iter().filter(|other| **other != source) {
            mutator.give_room(other);
        }
        if mutator.pass_bytes(source, bytes).is_some() {
            mutator.edit.conform();
            inputs.push(input);
        }
    }
    // A function that takes a stream object reads the buffer that a field or an earlier call has given it.
    let mut input = input.clone();
    if buffers.is_empty() && search.mutator(unit, &mut input, &focus).put_sample(bytes).is_some() {
        inputs.push(input);
    }
    inputs
}

/// What a run writes into each of its buffers, from the start on.
fn written_bytes(unit: &UnitUnderTest, worker: &mut Worker, input: Input) -> Result<Vec<Vec<u8>>> {
    let run = Run { input, flags: Flags::OBSERVE, focus: 0, step_limit: ENCODER_STEPS };
    let (mut results, mut outputs) = (Results::default(), Vec::new());
    worker.run(std::slice::from_ref(&run), &mut results)?;
    if results.outcomes[0].status != Status::Returned {
        return Ok(outputs);
    }
    let is_written = |address: &u32| {
        results.events(0).iter().any(|event| {
            matches!(*event, Event::Written { line, mask } if line == address & !63 && mask >> (address % 64) & 1 == 1)
        })
    };
    for buffer in run.input.objects.iter().filter(|object| is_byte_buffer(unit.target, **object)) {
        let count = buffer.bytes().take(LONGEST_OUTPUT).take_while(is_written).count() as u32;
        if count >= SHORTEST_OUTPUT {
            outputs.push(Memory::new(worker).bytes(buffer.address()..buffer.address() + count));
        }
    }
    Ok(outputs)
}
