//! An entry of the corpus: an input, with what a traced run of it read and compared.
//!
//! The trace stands in for dynamic taint analysis. It tells mutation which *cells* of the input, its
//! scalars, can matter, and which values the code compared them with.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use evocov_executor::{
    Cell, CellClass, Event, Input, Operands, Outcome, Status, Target, slot_address, slot_of,
};
use evocov_model::grammar::Derivation;

use crate::input_scope::{InputScope, invented_words};
use crate::knowledge::Knowledge;
use crate::oddness::oddness;
use crate::tuning::executions::{
    LONG_RUN, MOST_STEPS, STEP_LIMIT_FACTOR, STEP_LIMIT_MARGIN, STEPS_PER_NEW_CALL,
};
use crate::tuning::inputs as tuning;

pub struct CorpusEntry {
    pub input: Input,
    pub status: Status,
    pub steps: u32,
    /// The goals that it takes, sorted.
    pub goals: Vec<u32>,
    /// The arguments, and then all that was read, in order.
    pub cells: Vec<Cell>,
    /// The low 64 bits of each cell.
    pub values: Vec<u64>,
    /// How many of the cells are arguments.
    pub argument_count: usize,
    pub comparisons: Vec<TracedComparison>,
    pub expected_texts: Vec<ExpectedText>,
    stub_calls: Vec<StubCallCount>,
    /// How many allocations the run made.
    pub allocations: u32,
    /// Its path depends on memory that nothing has set, so it can make a finding but no test.
    pub uses_unset: bool,
    /// How many tournaments it has won.
    pub times_selected: std::cell::Cell<u32>,
    /// Those of its texts that have been parsed, by the addresses of their pointer and their grammar.
    pub parsed_texts: RefCell<BTreeMap<(u32, usize), Rc<ParsedText>>>,
}

pub struct ParsedText {
    pub bytes: Vec<u8>,
    /// There are none if it is no sentence of its grammar.
    pub phrases: Derivation,
}

#[derive(Clone, Copy)]
pub struct TracedComparison {
    /// The outcome that was not taken.
    pub goal: u32,
    pub operands: Operands,
    pub left: u64,
    pub right: u64,
    /// How many of the entry's cells had been read by then.
    pub cells_before: u32,
}

/// Text that the code looked for at an address, as with `strcmp`.
#[derive(PartialEq)]
pub struct ExpectedText {
    pub address: u32,
    pub text: Vec<u8>,
}

struct StubCallCount {
    first_channel: u32,
    calls: u32,
}

impl CorpusEntry {
    /// `events` are those of a run with `Flags::TRACE`. `is_open` tells the goals whose comparisons
    /// matter most.
    pub fn new(
        known: &Knowledge,
        input: Input,
        outcome: &Outcome,
        events: &[Event],
        input_scope: InputScope,
        is_open: impl Fn(u32) -> bool,
    ) -> Self {
        let (target, mut cells) = (known.target, Vec::new());
        for call in &input.calls {
            let frame = slot_address(call.slot);
            let arguments = frame..frame + target.frames[call.callable as usize].declared_size;
            target.cells(&input, arguments, &mut |cell| cells.push(cell));
        }
        // A trace has no reads of a field that the code has written before, so these count as arguments.
        for store in &input.objects {
            if store.stored_before().is_some_and(|(_, place)| slot_of(place.into()).is_some()) {
                target.cells(&input, store.bytes(), &mut |cell| cells.push(cell));
            }
        }
        cells.truncate(tuning::MOST_ARGUMENT_CELLS);
        let mut entry = Self {
            input,
            status: outcome.status,
            steps: outcome.steps,
            goals: Vec::new(),
            argument_count: cells.len(),
            cells,
            values: Vec::new(),
            comparisons: Vec::new(),
            expected_texts: Vec::new(),
            stub_calls: Vec::new(),
            allocations: 0,
            uses_unset: false,
            times_selected: 0.into(),
            parsed_texts: RefCell::default(),
        };
        entry.add_events(known, events, input_scope);
        entry.values =
            entry.cells.iter().map(|cell| cell.get(target, &entry.input) as u64).collect();
        entry.goals.sort_unstable();
        let surplus = entry.expected_texts.len().saturating_sub(tuning::MOST_EXPECTED_TEXTS);
        entry.expected_texts.drain(..surplus);
        entry.prune_comparisons(is_open);
        entry
    }

    fn add_events(&mut self, known: &Knowledge, events: &[Event], input_scope: InputScope) {
        let mut seen = HashSet::new();
        for event in events {
            match *event {
                Event::Goal(goal) => self.goals.push(goal),
                Event::Read { address, size }
                    if self.cells.len() < tuning::MOST_CELLS
                        && known.may_set(input_scope, address) =>
                {
                    self.add_read(known.target, address, size)
                }
                Event::Compare { goal, operands, left, right }
                    if seen.insert((goal, left, right)) =>
                {
                    let cells_before = self.cells.len() as u32;
                    self.comparisons.push(TracedComparison {
                        goal,
                        operands,
                        left,
                        right,
                        cells_before,
                    });
                }
                Event::Text { address, bytes, len, is_terminated } => {
                    let mut text = bytes[..len.into()].to_vec();
                    if is_terminated {
                        text.push(0);
                    }
                    let expected = ExpectedText { address, text };
                    if !expected.text.is_empty() && !self.expected_texts.contains(&expected) {
                        self.expected_texts.push(expected);
                    }
                }
                Event::Stub { channel, calls } => {
                    self.stub_calls.push(StubCallCount { first_channel: channel, calls })
                }
                Event::Allocations(count) => self.allocations = count,
                _ => {}
            }
        }
    }

    /// Keeps the last comparisons, and the first of those that decide open goals.
    fn prune_comparisons(&mut self, is_open: impl Fn(u32) -> bool) {
        let early_count = self.comparisons.len().saturating_sub(tuning::LAST_COMPARISONS);
        let (mut seen, mut open_seen) = (0, 0);
        self.comparisons.retain(|comparison| {
            let is_open = is_open(comparison.goal);
            seen += 1;
            open_seen += usize::from(is_open);
            seen > early_count || (is_open && open_seen <= tuning::OPEN_COMPARISONS)
        });
        self.comparisons.shrink_to_fit();
    }

    fn add_read(&mut self, target: &Target, address: u32, size: u32) {
        let first_new = self.cells.len();
        let bytes = address..address.saturating_add(size.min(tuning::LONGEST_READ));
        // A variable that is fed before each call has its values in the feeds.
        for call in &self.input.calls {
            for (feed, slot, variable) in self.input.feeds() {
                if slot == call.slot && bytes.contains(&variable) {
                    target.cells(&self.input, feed.bytes(), &mut |cell| self.cells.push(cell));
                }
            }
        }
        if self.cells.len() > first_new && size <= 8 {
            return;
        }
        target.cells(&self.input, bytes.clone(), &mut |cell| self.cells.push(cell));
        let new = &self.cells[first_new..];
        if new.iter().any(|cell| cell.bytes() == bytes && cell.bit == 0 && cell.width % 8 == 0) {
            // Of a union's members, only those of the size that was read are kept, and bit-fields.
            let mut members = self.cells.split_off(first_new);
            members.retain(|cell| cell.bytes() == bytes || cell.width % 8 != 0);
            self.cells.extend(members);
        } else if matches!(size, 2 | 4 | 8)
            && new.len() == size as usize
            && new.iter().all(|cell| cell.width == 8)
        {
            // Bytes that are read as one number, as a packet's header is, can be changed as one too.
            self.cells.push(Cell { class: CellClass::Unsigned, width: size as u8 * 8, ..new[0] });
        }
    }

    /// How often the run called the stub that has this first channel, if it did.
    pub fn calls_of_stub(&self, first_channel: u32) -> Option<u32> {
        Some(self.stub_calls.iter().find(|stub| stub.first_channel == first_channel)?.calls)
    }

    /// Whether its children will take many steps.
    pub fn is_slow(&self) -> bool {
        self.steps > LONG_RUN && self.status != Status::OutOfSteps
    }

    /// How long its children may run.
    pub fn step_limit(&self) -> u32 {
        // A run that did not end says nothing of how many steps are needed.
        step_limit(if self.status == Status::OutOfSteps { 0 } else { self.steps })
    }

    /// The same for a child that makes more calls.
    pub fn step_limit_for(&self, child: &Input) -> u32 {
        let calls =
            |input: &Input| input.calls.iter().map(|call| u64::from(call.repeat)).sum::<u64>();
        let steps = u64::from(self.steps) * calls(child) / calls(&self.input);
        step_limit(steps.min((MOST_STEPS / STEP_LIMIT_FACTOR).into()) as u32)
    }

    /// Its `cost` as a test, given also how its run ended.
    pub fn cost(&self, known: &Knowledge) -> usize {
        let mut cost = cost(known.target, &self.input, self.steps) + oddness(known, &self.input);
        if !self.input.is_public {
            cost += tuning::cost::INVENTED_OBJECT * known.invented_objects(&self.input).count();
        }
        if self.status == Status::Trapped {
            cost += tuning::cost::TRAP;
        }
        if self.uses_unset {
            cost += tuning::cost::UNSET_MEMORY;
        }
        cost
    }
}

/// The step limit for an input that is like one which took `steps`.
pub fn step_limit(steps: u32) -> u32 {
    steps.saturating_mul(STEP_LIMIT_FACTOR).saturating_add(STEP_LIMIT_MARGIN)
}

/// A guess at the steps of a child, whose parent took `steps` and may have had fewer calls.
pub fn steps_with_new_calls(steps: u32, parent: &Input, child: &Input) -> u32 {
    steps + STEPS_PER_NEW_CALL * child.calls.len().saturating_sub(parent.calls.len()) as u32
}

/// This is lower for an input that makes a plainer test: one that is small, and that sets no state
/// behind the API.
pub fn cost(target: &Target, input: &Input, steps: u32) -> usize {
    use tuning::cost;
    let of_scope = match InputScope::of(target, input) {
        InputScope::Calls | InputScope::Exported | InputScope::Fields => 0,
        InputScope::Statics => cost::STATICS,
        InputScope::Seams => cost::SEAMS,
    };
    let of_repeats = if input.calls.iter().any(|call| call.repeat > 1) { cost::REPEATS } else { 0 };
    input.weight()
        + cost::CALL * input.calls.len()
        + cost::GLOBAL_WORD * invented_words(target, input)
        + cost::SHARED_POINTER * shared_pointers(input)
        + steps as usize / cost::STEPS_PER_WORD
        + of_repeats
        + of_scope
}

/// How many pointers point into an object that an earlier one also does.
fn shared_pointers(input: &Input) -> usize {
    let mut seen = [false; 256];
    let slots = input.pointers().filter_map(|(_, address)| slot_of(address));
    slots.filter(|slot| std::mem::replace(&mut seen[*slot as usize], true)).count()
}
