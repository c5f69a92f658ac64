//! An input that the search keeps, with what a traced run of it read and compared.

use std::cell::{Cell as Counter, RefCell};
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use evocov_executor::{Cell, Class, Event, Input, Operands, Outcome, Status, Target, slot_address};
use evocov_model::grammar::Derivation;

use crate::archive::LONG_RUN;
use crate::explore::MOST_STEPS;
use crate::liberty::{Liberty, invented_words};

const MOST_CELLS: usize = 512;
const MOST_COMPARES: usize = 256;
const MOST_WISHES: usize = 32;
/// Of a long read, such as a `memcpy`, only the start is varied.
const LONGEST_READ: u32 = 256;

pub struct Entry {
    pub input: Input,
    pub status: Status,
    pub steps: u32,
    /// Sorted.
    pub goals: Vec<u32>,
    /// The arguments, and then all that was read, in order.
    pub cells: Vec<Cell>,
    /// The low 64 bits of each cell.
    pub values: Vec<u64>,
    pub argument_count: usize,
    pub compares: Vec<Compare>,
    pub wishes: Vec<Wish>,
    /// How often each stub was called, by its first channel.
    pub stub_calls: Vec<(u32, u32)>,
    pub allocations: u32,
    /// Its path depends on memory that nothing has set, so it can make a finding but no test.
    pub uses_unset: bool,
    /// How often it has been a parent.
    pub picks: Counter<u32>,
    /// Those of its texts that have been parsed, by the addresses of their pointer and their grammar.
    pub derivations: RefCell<BTreeMap<(u32, usize), Rc<Parse>>>,
}

/// A text, with no phrases if it is no sentence.
pub type Parse = (Vec<u8>, Derivation);

#[derive(Clone, Copy)]
pub struct Compare {
    /// The outcome that was not taken.
    pub goal: u32,
    pub operands: Operands,
    pub left: u64,
    pub right: u64,
    /// How many of the entry's cells had been read by then.
    pub cells_before: u32,
}

/// Text that the code looked for at an address.
#[derive(PartialEq)]
pub struct Wish {
    pub address: u32,
    pub text: Vec<u8>,
}

impl Entry {
    /// `is_open` tells the goals whose comparisons matter most.
    pub fn new(
        target: &Target,
        input: Input,
        outcome: &Outcome,
        events: &[Event],
        liberty: Liberty,
        is_open: impl Fn(u32) -> bool,
    ) -> Self {
        let mut cells = Vec::new();
        for call in &input.calls {
            let frame = slot_address(call.slot);
            target.cells(
                &input,
                frame..frame + target.frames[call.callable as usize].declared_size,
                &mut |cell| cells.push(cell),
            );
        }
        cells.truncate(MOST_CELLS / 2);
        let mut entry = Self {
            input,
            status: outcome.status,
            steps: outcome.steps,
            goals: Vec::new(),
            argument_count: cells.len(),
            cells,
            values: Vec::new(),
            compares: Vec::new(),
            wishes: Vec::new(),
            stub_calls: Vec::new(),
            allocations: 0,
            uses_unset: false,
            picks: Counter::new(0),
            derivations: RefCell::default(),
        };
        let mut seen = HashSet::new();
        for event in events {
            match *event {
                Event::Goal(goal) => entry.goals.push(goal),
                Event::Read { address, size }
                    if entry.cells.len() < MOST_CELLS
                        && liberty.allows(target, &entry.input, address) =>
                {
                    entry.add_read(target, address, size)
                }
                Event::Compare { goal, operands, left, right }
                    if seen.insert((goal, left, right)) =>
                {
                    entry.compares.push(Compare {
                        goal,
                        operands,
                        left,
                        right,
                        cells_before: entry.cells.len() as u32,
                    });
                }
                Event::Text { address, bytes, len, is_terminated } => {
                    let wish = Wish {
                        address,
                        text: bytes[..len.into()]
                            .iter()
                            .copied()
                            .chain(is_terminated.then_some(0))
                            .collect(),
                    };
                    if !wish.text.is_empty() && !entry.wishes.contains(&wish) {
                        entry.wishes.push(wish);
                    }
                }
                Event::Stub { channel, calls } => entry.stub_calls.push((channel, calls)),
                Event::Allocations(count) => entry.allocations = count,
                _ => {}
            }
        }
        entry.values =
            entry.cells.iter().map(|cell| cell.get(target, &entry.input) as u64).collect();
        entry.goals.sort_unstable();
        entry.wishes.drain(..entry.wishes.len().saturating_sub(MOST_WISHES));
        // The last comparisons are where the run turned away.
        let (last, mut number, mut open) =
            (entry.compares.len().saturating_sub(MOST_COMPARES / 2), 0, 0);
        entry.compares.retain(|compare| {
            number += 1;
            open += usize::from(is_open(compare.goal));
            number > last || (is_open(compare.goal) && open <= MOST_COMPARES / 2)
        });
        entry.compares.shrink_to_fit();
        entry
    }

    fn add_read(&mut self, target: &Target, address: u32, size: u32) {
        let (first, bytes) =
            (self.cells.len(), address..address.saturating_add(size.min(LONGEST_READ)));
        for call in &self.input.calls {
            for (feed, ..) in
                self.input.feeds().filter(|it| it.1 == call.slot && bytes.contains(&it.2))
            {
                target.cells(&self.input, feed.bytes(), &mut |cell| self.cells.push(cell));
            }
        }
        if self.cells.len() > first && size <= 8 {
            return;
        }
        target.cells(&self.input, bytes.clone(), &mut |cell| self.cells.push(cell));
        let found = &self.cells[first..];
        if found.iter().any(|cell| cell.bytes() == bytes && cell.bit == 0 && cell.width % 8 == 0) {
            // Of a union's members, the ones that were read.
            let exact: Vec<_> = self
                .cells
                .drain(first..)
                .filter(|cell| cell.bytes() == bytes || cell.width % 8 != 0)
                .collect();
            self.cells.extend(exact);
        } else if matches!(size, 2 | 4 | 8)
            && found.len() == size as usize
            && found.iter().all(|cell| cell.width == 8)
        {
            // Bytes that are read as one number, as a packet's header is.
            self.cells.push(Cell { class: Class::Unsigned, width: size as u8 * 8, ..found[0] });
        }
    }

    /// Whether its children are dear.
    pub fn is_long(&self) -> bool {
        self.steps > LONG_RUN && self.status != Status::OutOfSteps
    }

    /// How long its children may run.
    pub fn step_limit(&self) -> u32 {
        // What did not end says nothing of how long a run needs.
        step_limit(if self.status == Status::OutOfSteps { 0 } else { self.steps })
    }

    /// The same for a child that makes more calls.
    pub fn step_limit_for(&self, child: &Input) -> u32 {
        let calls = |input: &Input| input.calls.iter().map(|it| u64::from(it.repeat)).sum::<u64>();
        let steps = u64::from(self.steps) * calls(child) / calls(&self.input);
        step_limit(steps.min(u64::from(MOST_STEPS) / 2) as u32)
    }
}

pub fn step_limit(steps: u32) -> u32 {
    steps.saturating_mul(2).saturating_add(1024)
}

/// Lower for an input that makes a plainer test: small, and with no state set behind the API.
pub fn cost(target: &Target, input: &Input, steps: u32) -> usize {
    let liberty = match Liberty::of(target, input) {
        Liberty::Calls | Liberty::Api => 0,
        Liberty::Statics => 400,
        Liberty::Seams => 40_000,
    };
    let oddities =
        2 * input.calls.len() + 2 * invented_words(target, input) + 4 * shared_pointers(input);
    // Of a loop, a test asserts only what the last call gives.
    let repeats = if input.calls.iter().any(|call| call.repeat > 1) { 300 } else { 0 };
    input.weight() + oddities + repeats + liberty + steps as usize / 2048
}

/// How many pointers point into an object that an earlier one also does.
pub fn shared_pointers(input: &Input) -> usize {
    let mut seen = [false; 256];
    let slots = input.pointers().filter_map(|(_, value)| evocov_executor::slot_of(value));
    slots.filter(|slot| std::mem::replace(&mut seen[*slot as usize], true)).count()
}
