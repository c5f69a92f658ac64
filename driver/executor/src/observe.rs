//! Records what a scenario does: its result, all that it wrote, and its calls to stubs.

mod condense;
mod elements;
mod long_double;
mod observer;
mod public;
mod untyped;

use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Expected, Path, Scenario, Trap, Value};
use evocov_model::code::FAKE_LIBC;
use evocov_model::cxx::THROWN;
use evocov_model::types::TypeId;

use crate::cell::{Cell, CellClass};
use crate::executor::{Executor, Results, Run};
use crate::input::{CallSite, Input};
use crate::memory::Memory;
use crate::protocol::{Event, Flags, Outcome, Status, slot_address, wire};
use crate::regions::{Region, number_value};
use crate::target::Target;
use crate::worker::Worker;
use crate::{call_log, lower};
pub(crate) use condense::plain_number;
use observer::Observer;

/// The first moves objects so that an address which is cut to 16 bits changes its sign. The second
/// leaves room for more objects.
const SKIPPED_SLOTS: [usize; 2] = [103, 3];
/// What clang fills uninitialised locals with, and the worker fresh heap memory.
pub(crate) const FILL: u8 = wire::FRESH_BYTE as u8;

#[derive(Clone)]
pub struct Recording {
    pub expected: Expected,
    /// Sorted.
    pub goals: Vec<u32>,
    /// The objects of the test that only its clean-up frees.
    pub cleaned_up: Vec<String>,
    /// How the run ended, with the most blocks that any run has left.
    pub outcome: Outcome,
}

/// Runs a scenario twice, with its objects and the heap at other addresses and with other fresh
/// memory, and keeps what both runs agree on. `None` unless both end cleanly and alike.
pub fn record(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
) -> Result<Option<Recording>> {
    let Some(first) = observe(target, worker, scenario, step_limit, false)? else {
        return Ok(None);
    };
    let Some(second) = observe(target, worker, scenario, step_limit, true)? else {
        return Ok(None);
    };
    Ok(agree(first, &second))
}

/// One run's recording, which may hold what is true of that run alone.
pub fn record_once(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
) -> Result<Option<Recording>> {
    observe(target, worker, scenario, step_limit, false)
}

/// What two recordings agree on. `None` unless they end alike.
pub(crate) fn agree(mut first: Recording, second: &Recording) -> Option<Recording> {
    let (mine, other) = (&mut first.expected, &second.expected);
    if (&mine.freed, &mine.stub_counts) != (&other.freed, &other.stub_counts)
        || first.cleaned_up != second.cleaned_up
    {
        return None;
    }
    first.outcome.blocks_left = first.outcome.blocks_left.max(second.outcome.blocks_left);
    if mine.trap != other.trap {
        mine.trap = Some(common_exception(mine.trap.as_ref()?, other.trap.as_ref()?)?);
    }
    // A result that looks uninitialised stays, for the replay with two fills to decide.
    let is_suspect = |(path, value): &(Path, Value)| {
        path.steps.is_empty() && matches!(value, Value::Int(number) if *number as u8 == FILL)
    };
    let mut common = Vec::new();
    for own in std::mem::take(&mut mine.values) {
        if other.values.contains(&own) || is_suspect(&own) {
            common.push(own);
        } else {
            common.extend(elements::common(&own, &other.values));
        }
    }
    mine.values = common;
    let calls = mine.stub_calls.iter().zip(&other.stub_calls);
    mine.stub_calls = calls.map_while(|(a, b)| call_log::common(a, b)).collect();
    mine.stub_digests = call_log::common_digests(&mine.stub_digests, &other.stub_digests);
    first.goals.retain(|goal| second.goals.binary_search(goal).is_ok());
    Some(first)
}

/// The exception without a message, if both traps are exceptions of one type. A message may hold
/// an address, and is then left out like any other value that varies.
fn common_exception(first: &Trap, second: &Trap) -> Option<Trap> {
    fn without_message(trap: &Trap) -> &str {
        trap.name.split_once(": ").map_or(&trap.name, |(head, _)| head)
    }
    let name = without_message(first);
    if !name.starts_with(THROWN) || name != without_message(second) {
        return None;
    }
    Some(Trap { name: name.to_owned(), status: None })
}

fn observe(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
    is_moved: bool,
) -> Result<Option<Recording>> {
    match run(target, worker, scenario, step_limit, is_moved)? {
        Some((run, regions, results)) => {
            look(target, worker, scenario, &run.input, regions, &results)
        }
        None => Ok(None),
    }
}

/// Runs a scenario so that its effects stay in memory. `None` if it does not fit the code.
pub(crate) fn run(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    step_limit: u32,
    is_moved: bool,
) -> Result<Option<(Run, Vec<Region>, Results)>> {
    let skips = if is_moved { &SKIPPED_SLOTS[..] } else { &[0] };
    let placed = skips.iter().find_map(|skip| lower::place(target, scenario, *skip).ok());
    let Some((input, regions)) = placed else { return Ok(None) };
    let flags = Flags::OBSERVE
        | Flags::GOALS
        | Flags::EVERY_CALL
        | if is_moved { Flags::OTHER_HEAP } else { Flags::default() };
    let (run, mut results) = (Run { input, flags, focus: 0, step_limit }, Results::default());
    worker.run(std::slice::from_ref(&run), &mut results)?;
    Ok(Some((run, regions, results)))
}

/// What the worker's last run, which was observed and gave `results`, has left.
pub(crate) fn look(
    target: &Target,
    worker: &mut Worker,
    scenario: &Scenario,
    input: &Input,
    regions: Vec<Region>,
    results: &Results,
) -> Result<Option<Recording>> {
    let outcome = &results.outcomes[0];
    if !outcome.status.is_clean() {
        return Ok(None);
    }
    let mut observer = Observer::new(target, worker, scenario, regions, &results.goals(0));
    let mut expected =
        Expected { trap: trap_of(outcome, &mut observer.memory), ..Expected::default() };
    let mut cleaned_up = Vec::new();
    for event in results.events(0) {
        match *event {
            Event::Written { line, mask, .. } => drop(observer.written.insert(line, mask)),
            Event::Block { address, size } => {
                observer.blocks.insert(address, address.saturating_add(size));
            }
            Event::Freed { slot } | Event::CleanedUp { slot } => {
                // Only what has a name can be allocated by the test.
                let Some(at) = observer
                    .regions
                    .iter()
                    .position(|region| region.bytes.start == slot_address(slot))
                else {
                    return Ok(None);
                };
                if matches!(event, Event::Freed { .. }) {
                    expected.freed.push(observer.regions.remove(at).path.root);
                } else {
                    cleaned_up.push(observer.regions[at].path.root.clone());
                }
            }
            Event::Stub { channel, calls } => {
                let stub = target.channel_owner(channel).map(|(stub, _)| &target.scope.stubs[stub]);
                expected.stub_counts.extend(stub.map(|stub| (stub.name.clone(), calls)));
            }
            _ => {}
        }
    }
    let log = call_log::read(target, &mut observer.memory);
    (expected.stub_calls, expected.stub_digests) = (log.calls, log.digests);
    // The count says it all if there is one stub.
    if expected.stub_counts.len() == 1 {
        expected.stub_digests.retain(|digest| !digest.starts_with(call_log::ORDER_OF_CALLS));
    }
    if !expected.has_state() {
        // What was printed before the trap is still of use.
        observer.written.retain(|line, _| {
            target.fake_libc.contains(line) || target.fake_libc.contains(&(line + wire::LINE - 1))
        });
        expected.values = observer.values(Vec::new());
        expected.values.retain(|(path, _)| path.root == FAKE_LIBC);
    } else {
        expected.values = observer.values(results_of(target, scenario, input, &expected));
    }
    let bindings = Bindings { scope: &target.scope, scenario };
    if scenario.is_public {
        expected.values = public::visible(bindings, expected.values);
    }
    expected.values = condense::condense(bindings, expected.values);
    let (goals, outcome) = (results.goals(0), outcome.clone());
    observer
        .memory
        .problem
        .map_or(Ok(Some(Recording { expected, goals, cleaned_up, outcome })), Err)
}

/// The name, address and type of each result that has been given. What several lead to is named after
/// the first: in a public test the call that made it, and in any other the tested call.
fn results_of<'s>(
    target: &Target,
    scenario: &'s Scenario,
    input: &Input,
    expected: &Expected,
) -> Vec<(&'s str, u32, TypeId)> {
    let mut calls = Vec::from_iter(scenario.calls.iter().zip(&input.calls));
    if expected.trap.is_some() {
        calls.pop();
    }
    if !scenario.is_public {
        calls.reverse();
    }
    if expected.trap.is_none() {
        calls.extend(scenario.observers.iter().zip(&input.observers));
    }
    let result = |(call, site): (&'s Call, &CallSite)| {
        let ty = target.scope.callables[site.callable as usize].result;
        Some((call.result.as_deref()?, slot_address(site.slot), ty))
    };
    calls.into_iter().filter_map(result).collect()
}

/// The trap that the worker's last run ended in.
pub(crate) fn trap_of(outcome: &Outcome, memory: &mut Memory) -> Option<Trap> {
    if outcome.status != Status::Trapped {
        return None;
    }
    let name = memory.string(outcome.detail);
    let status = if name == "exit" { Some(outcome.address as i32) } else { None };
    Some(Trap { status, name })
}

/// A number as a test expects it. Unlike an input, a `long double` keeps all its digits.
pub(crate) fn observed_number(target: &Target, cell: Cell, bits: u128) -> Value {
    let is_long = cell.class == CellClass::Float && cell.width > 64;
    match is_long.then(|| long_double::decimal(bits)).flatten() {
        Some(digits) => Value::LongDouble(digits),
        None => number_value(target, cell, bits),
    }
}
