//! Uses encoders as producers of bytes. What one function writes into a buffer, such as a compressed block or a
//! packet with its checksum, is often what another reads, and is far too hard to guess.

use std::collections::BTreeSet;

use evocov_executor::{Event, Executor, Flags, Input, Memory, Results, Run, Status, Worker};
use evocov_model::Result;
use evocov_model::ids::FunctionId;
use rand::seq::SliceRandom;

use crate::corpus::{CoveringInput, plain_context};
use crate::editor::is_byte_buffer;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::entry;
use crate::tuning::stages::{
    LONGEST_OUTPUT, MOST_ENCODER_RUNS, MOST_OUTPUTS, SHORTEST_OUTPUT, STEPS_PER_OUTPUT,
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
        let (unit, mut jobs, mut inputs) = (&state.unit, run.assignments(state), Vec::new());
        jobs.retain(|_, goals| !goals.is_empty());
        for (_, search) in
            state.searches.iter().filter(|(function, _)| may_write_buffer(unit, **function, 1))
        {
            // The longest runs are those that got to the end of their work.
            let mut own = Vec::from_iter(&search.public_seeds);
            own.sort_by_key(|(_, steps)| std::cmp::Reverse(*steps));
            inputs.extend(own.into_iter().take(MOST_ENCODER_RUNS).cloned());
        }
        if jobs.is_empty() || inputs.is_empty() {
            return Ok(());
        }
        let mut outputs = BTreeSet::new();
        unit.runner.with_worker(|worker| {
            for (input, steps) in inputs {
                outputs.extend(written_bytes(unit, worker, input, steps)?);
            }
            Ok(())
        })?;
        state.each_search(jobs, |unit, function, search, _| {
            let mut outputs = Vec::from_iter(&outputs);
            outputs.shuffle(&mut search.memory.random);
            let focus = plain_context(unit, function, run.phase.scope);
            let public = search.covering.iter().filter(|found| found.input.is_public);
            let Some(CoveringInput { input, .. }) =
                public.max_by_key(|found| found.goals.len()).cloned()
            else {
                return Ok(());
            };
            // The buffer is drawn at random, so each output gets two tries.
            for output in outputs.iter().take(MOST_OUTPUTS).flat_map(|output| [output, output]) {
                let mut input = input.clone();
                if search.mutator(unit, &mut input, &focus).put_sample(output).is_some() {
                    search.add_seed(input, STEPS_PER_OUTPUT);
                }
            }
            Ok(())
        })
    }
}

/// What a run writes into each of its buffers, from the start on.
fn written_bytes(
    unit: &UnitUnderTest,
    worker: &mut Worker,
    input: Input,
    steps: u32,
) -> Result<Vec<Vec<u8>>> {
    let run = Run { input, flags: Flags::OBSERVE, focus: 0, step_limit: entry::step_limit(steps) };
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
