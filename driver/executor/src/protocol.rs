//! The worker's protocol in Rust's terms: flags, outcomes and events.
//!
//! `worker/protocol.h` defines every number and layout, and explains each field. `wire` is what
//! bindgen makes of it, and this file only gives those things types.

#[rustfmt::skip]
mod generated;

use std::ops::Range;

use evocov_model::criteria::Risk;
use evocov_model::cxx::Holding;
use evocov_model::results::Measure;

pub use generated::{COVERED, MEMORY_END, PAGE, SLOTS};

pub mod wire {
    pub use super::generated::*;
}

/// The most runs in one exchange.
pub const BATCH: usize = wire::MOST_RUNS as usize;
/// The address of a word of failing allocations, which a pointer to a script for each stub channel follows.
pub const ENVIRONMENT: u32 = slot_address(0);
/// The variations that fill unset memory in other ways, and those that are layouts.
pub const FILLS: Range<u32> = wire::VARIATION_INVERSE..wire::FIRST_LAYOUT;
pub const LAYOUTS: Range<u32> = wire::FIRST_LAYOUT..wire::FIRST_LAYOUT + LAYOUT_COUNT;
const LAYOUT_COUNT: u32 = 256;

// The frontend lies below this crate, and writes the model's numbers into the instrumented code.
const _: () = {
    assert!(Risk::Sum as u32 == wire::RISK_SUM);
    assert!(Risk::Difference as u32 == wire::RISK_DIFFERENCE);
    assert!(Risk::Product as u32 == wire::RISK_PRODUCT);
    assert!(Risk::Division as u32 == wire::RISK_DIVISION);
    assert!(Risk::Index as u32 == wire::RISK_INDEX);
    assert!(Holding::Pointer as u32 == wire::HOLDS_POINTER);
    assert!(Holding::Reference as u32 == wire::HOLDS_REFERENCE);
    assert!(Holding::Value as u32 == wire::HOLDS_VALUE);
    assert!(Holding::Unique as u32 == wire::HOLDS_UNIQUE);
    assert!(Holding::Shared as u32 == wire::HOLDS_SHARED);
    assert!(Holding::Moved as u32 == wire::HOLDS_MOVED);
};

/// The address of a slot's object.
pub const fn slot_address(slot: u32) -> u32 {
    wire::OBJECTS_BASE + slot * (wire::SLOT_SPAN + wire::SLOT_STAGGER) + wire::SLOT_MARGIN
}

/// Where a layout puts the object of a slot. Every other layout reverses their order.
pub fn moved_slot(slot: u32, layout: u32) -> u32 {
    let count = SLOTS - 1;
    let Some(index) = slot.checked_sub(1) else { return 0 };
    let index = if layout.is_multiple_of(2) { index } else { count - 1 - index };
    1 + (index + layout * wire::SLOT_STRIDE) % count
}

/// The slot that an address is in or near.
pub fn slot_of(address: u64) -> Option<u32> {
    let slot = address.checked_sub(wire::OBJECTS_BASE.into())? / u64::from(wire::SLOT_SPAN);
    (slot < SLOTS.into()).then_some(slot as u32)
}

/// How far a comparison was from a goal that it approached and did not take.
pub fn distance(closeness: u64) -> f64 {
    f64::from_bits(!closeness)
}

/// The closeness of a comparison that was so far from a goal. It is the inverse of `distance`.
pub fn closeness(distance: f64) -> u64 {
    !distance.to_bits()
}

/// Where things are in `struct shared`, in bytes.
pub mod offset {
    use std::mem::offset_of;

    use super::generated::{event, goal_state, result, scan, shared};

    pub const COMMAND: usize = offset_of!(shared, command);
    pub const NEXT: usize = offset_of!(shared, next);
    pub const COUNT: usize = offset_of!(shared, count);
    pub const CURSOR: usize = offset_of!(shared, cursor);
    pub const ADDRESS: usize = offset_of!(shared, address);
    pub const SIZE: usize = offset_of!(shared, size);
    pub const GOAL_COUNT: usize = offset_of!(shared, goal_count);
    pub const REQUESTS: usize = offset_of!(shared, requests);
    pub const VISIBLE_COUNT: usize = offset_of!(shared, visible_count);
    pub const VISIBLE: usize = offset_of!(shared, visible);
    pub const IS_PUBLIC: usize = offset_of!(shared, is_public);
    pub const MONITORS: usize = offset_of!(shared, monitors);

    pub const fn result(run: usize) -> usize {
        offset_of!(shared, results) + run * size_of::<result>()
    }

    pub const fn event(number: usize) -> usize {
        offset_of!(shared, events) + number * size_of::<event>()
    }

    pub const fn scan(run: usize) -> usize {
        offset_of!(shared, scans) + run * size_of::<scan>()
    }

    pub const fn goal(goal: u32) -> usize {
        offset_of!(shared, best) + goal as usize * size_of::<goal_state>()
    }
}

/// What a run is to do and to report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(pub(crate) u32);

impl Flags {
    /// Report how the run did better than all before it.
    pub const EXPLORE: Self = Self(wire::FLAG_EXPLORE);
    /// Report the goals that the run took.
    pub const GOALS: Self = Self(wire::FLAG_GOALS);
    /// Report what the run read and compared.
    pub const TRACE: Self = Self(wire::FLAG_TRACE);
    /// Report what the run wrote, allocated and freed, and leave its memory to be looked at.
    pub const OBSERVE: Self = Self(wire::FLAG_OBSERVE);
    /// Fresh heap memory is zero and lies elsewhere.
    pub const OTHER_HEAP: Self = Self(wire::FLAG_OTHER_HEAP);
    /// Count the goals of all calls, not only of the last.
    pub const EVERY_CALL: Self = Self(wire::FLAG_EVERY_CALL);
    /// The function keeps a hidden state, so its earlier calls count toward what is new.
    pub const HISTORY: Self = Self(wire::FLAG_HISTORY);
    /// If the run returns and has lost a block, its place is where that was allocated.
    pub const LEAKS: Self = Self(wire::FLAG_LEAKS);
    /// Measure the boundaries and try the mutants that the worker is told are wanted.
    pub const KILL: Self = Self(wire::FLAG_KILL);
    /// The focus is a mutant, and is switched on.
    pub(crate) const MUTANT: Self = Self(wire::FLAG_MUTANT);
    /// The focus is a function's entry, where the worker waits to be looked at.
    pub(crate) const PAUSE: Self = Self(wire::FLAG_PAUSE);
    /// A run is also new if it is new among those that get as far as the focus.
    pub const AT_FOCUS: Self = Self(wire::FLAG_AT_FOCUS);
    pub(crate) const SCAN: Self = Self(wire::FLAG_SCAN);
    /// Report in order each goal that a probe takes.
    pub const PATH: Self = Self(wire::FLAG_PATH);
    /// Report in order each call to a stub.
    pub const STUB_ORDER: Self = Self(wire::FLAG_STUB_ORDER);
    /// Report what the run read and no more. If it returns, its address is the first word of its result.
    pub const READS: Self = Self(wire::FLAG_READS);
    /// Report what the input's objects hold in the end, and what a last observer has read and changed.
    pub(crate) const APPRAISE: Self = Self(wire::FLAG_READS | wire::FLAG_EVERY_CALL);
    /// Report what the run looked up in constant tables.
    pub const LOOKUPS: Self = Self(wire::FLAG_LOOKUPS);
    /// Report its trail.
    pub const TRAIL: Self = Self(wire::FLAG_TRAIL);
    /// Its test would align each input to a line.
    pub(crate) const ALIGNED_INPUTS: Self = Self(wire::FLAG_ALIGNED_INPUTS);
    /// It may use nearly all of the worker's stack, which is more than a program has, and reports its
    /// frames. With `LEAKS` it also reports those of its allocations, and the holders of its blocks.
    pub const DIAGNOSE: Self = Self(wire::FLAG_DIAGNOSE);
    /// Each bit of unset memory is the opposite of what it would be.
    pub const INVERSE_FILL: Self = Self::variation(wire::VARIATION_INVERSE);

    /// With mutants: unset memory on the stack is zero.
    pub const ZERO_STACK: Self = Self::variation(wire::VARIATION_ZEROS);

    /// Whether all of `other` are set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(crate) const fn variation(number: u32) -> Self {
        Self(number << wire::VARIATION_SHIFT)
    }

    /// If the run returns, its address is what its last call cost.
    pub fn cost(measure: Measure) -> Self {
        Self(match measure {
            Measure::Steps => wire::FLAG_COST_STEPS,
            Measure::Heap => wire::FLAG_COST_HEAP,
            Measure::Stack => wire::FLAG_COST_STACK,
        })
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(u32)]
pub enum Status {
    Returned = wire::STATUS_RETURNED,
    Trapped = wire::STATUS_TRAPPED,
    Null = wire::STATUS_NULL,
    InputOverflow = wire::STATUS_INPUT_OVERFLOW,
    OutOfBounds = wire::STATUS_OUT_OF_BOUNDS,
    Wild = wire::STATUS_WILD,
    UseAfterFree = wire::STATUS_USE_AFTER_FREE,
    InvalidFree = wire::STATUS_INVALID_FREE,
    DoubleFree = wire::STATUS_DOUBLE_FREE,
    Undefined = wire::STATUS_UNDEFINED,
    StackOverflow = wire::STATUS_STACK_OVERFLOW,
    OutOfSteps = wire::STATUS_OUT_OF_STEPS,
    #[default]
    Crashed = wire::STATUS_CRASHED,
    SystemCall = wire::STATUS_SYSTEM_CALL,
    /// Neither a test nor a finding, such as a run that allocates more than the arena holds.
    Discarded = wire::STATUS_DISCARDED,
    /// A precondition does not hold.
    Unmet = wire::STATUS_UNMET,
    /// A postcondition does not.
    Breach = wire::STATUS_BREACH,
}

impl Status {
    /// Whether a passing test can expect it.
    pub fn is_clean(self) -> bool {
        self <= Status::Trapped
    }

    fn from_number(number: u32) -> Self {
        use Status::*;
        #[rustfmt::skip]
        const ALL: [Status; wire::STATUS_COUNT as usize] = [
            Returned, Trapped, Null, InputOverflow, OutOfBounds, Wild, UseAfterFree, InvalidFree,
            DoubleFree, Undefined, StackOverflow, OutOfSteps, Crashed, SystemCall, Discarded, Unmet, Breach,
        ];
        ALL.into_iter().find(|status| *status as u32 == number).unwrap_or_default()
    }
}

/// How a run ended, and what it cost. The default is that of a run that killed its worker.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub status: Status,
    pub steps: u32,
    pub focus_closeness: u64,
    /// The address of the instruction that failed.
    pub place: u32,
    /// The address of a string that says what happened.
    pub detail: u32,
    /// The last byte of a bad access, a trap's status, a lost block, or where an object that a stub
    /// writes must end.
    pub address: u64,
    /// Where null pointers were last loaded from, the latest first; 0 for none.
    pub nulls: [u32; wire::RECENT_NULLS as usize],
    /// The further runs that `Flags::KILL` or a scan made, and their steps.
    pub further_runs: u32,
    pub further_steps: u32,
    /// If it failed in a function of another unit that a test may script: the address of its channel.
    pub seam: Option<u32>,
    /// It ended in a way that fails an emitted test even without sanitizers.
    pub fails_test: bool,
    /// A mutant's run went on after undefined behaviour.
    pub had_undefined: bool,
    /// How many of the input's calls come after the one in which it ended, as far as the tested one.
    pub later_calls: u32,
    /// All went well until its clean-up began.
    pub reached_clean_up: bool,
    /// It is public, and has made none of the allocations that were to fail.
    pub missed_failure: bool,
    /// With `Flags::EVERY_CALL`: whether the code has allocated, and how many blocks are left in the end.
    pub has_allocated: bool,
    pub blocks_left: u32,
    /// One of those is from an accessor, which the test may not call.
    pub accessor_leaks: bool,
    /// A digest of the calls that have led to the place.
    pub callers: u32,
    /// How often it has called the stub that it called most.
    pub stub_calls: u32,
    /// The operation that failed was a write, or a division.
    pub is_in_write: bool,
    pub is_in_division: bool,
    /// A call was passed an earlier call's null pointer, or memory that had been freed by then.
    pub passed_null: bool,
    pub passed_freed: bool,
    /// The last null pointer that its call loaded was in a variable or an input, and is the first of `nulls`.
    pub null_was_given: bool,
}

impl Outcome {
    /// Whether it ended in what a contract does before its call. That says nothing of the code under test.
    pub fn is_turned_away(&self) -> bool {
        self.place == wire::BEFORE_THE_CALL
    }

    /// If it was discarded for subtracting or ordering pointers into different objects: the one that
    /// should have been the start of a range, and the end.
    pub fn pointers_apart(&self) -> Option<(u32, u32)> {
        if self.status != Status::Discarded || self.address & wire::APART == 0 {
            return None;
        }
        let pointers = self.address & !wire::APART;
        Some((pointers as u32, (pointers >> 32) as u32))
    }

    /// If it was discarded for allocating more than the worker has: which allocation that was, from 1.
    pub fn excessive_allocation(&self) -> Option<u32> {
        let failable = 1..=u64::from(wire::FAILABLE_ALLOCATIONS);
        let can_fail = self.status == Status::Discarded && failable.contains(&self.address);
        can_fail.then_some(self.address as u32)
    }

    /// Only a run with `Flags::LEAKS` can be one.
    pub fn is_leak(&self) -> bool {
        self.status == Status::Returned && self.place != 0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operands {
    Integer,
    /// The bits of two doubles.
    Real,
    Pointer,
    /// A value, and the bits of it that were tested.
    Mask,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Improved {
        goal: u32,
        closeness: u64,
    },
    Novel,
    Goal(u32),
    Read {
        address: u32,
        size: u32,
    },
    /// `goal` is the outcome that was not taken.
    Compare {
        goal: u32,
        operands: Operands,
        left: u64,
        right: u64,
    },
    /// The code would like to find the first `len` of `bytes` at `address`.
    Text {
        address: u32,
        bytes: [u8; size_of::<wire::event>()],
        len: u8,
        is_terminated: bool,
    },
    Stub {
        channel: u32,
        calls: u32,
    },
    Allocations(u32),
    /// A bit for each byte of the 64 at `line`.
    Written {
        line: u32,
        mask: u64,
    },
    /// The same for so many lines. `Results` has them one by one.
    WrittenLines {
        first: u32,
        mask: u64,
        count: u32,
    },
    Block {
        address: u32,
        size: u32,
    },
    Freed {
        slot: u32,
    },
    /// Only the clean-up has freed this object.
    CleanedUp {
        slot: u32,
    },
    /// The first word of an object in the end, if it is not 0.
    Held {
        slot: u32,
        held: Held,
    },
    /// The last observer has changed this object.
    Changed {
        slot: u32,
    },
    Observed(Observation),
    /// The mutant that is the focus went outside an input, as far as this byte.
    Overrun(u64),
    Turn(Turn),
    /// A hash of a place in the code and of the constant that it loaded.
    Lookup(u32),
    Trail(Trail),
    /// A mutant that a test met, and that there were no steps left for.
    Untried(u32),
    /// A mutant whose run says nothing of what the emitted test would do.
    Undecided(u32),
    /// A place on the stack, from the innermost on: as this block was allocated, or with 0 as the run ended.
    Frame {
        place: u32,
        block: u32,
    },
    /// As the run was stopped, the function with this place could still reach the block.
    Holder {
        place: u32,
        block: u32,
        /// The call under way has allocated it, and only locals lead to it.
        is_temporary: bool,
    },
}

/// A result, or what an object starts with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Held {
    pub bits: u64,
    pub pointee: Pointee,
}

/// What a word points into, taken as a pointer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pointee {
    /// No block that the run has allocated.
    Other,
    Live,
    Freed,
    /// The clean-up has freed it, although a global variable or a live block still points into it.
    Missed,
}

/// What an observer has done to the state that was there before it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// It has changed a global variable or the heap, or has called a stub.
    pub changes_state: bool,
    /// How many bytes it has read.
    pub read: u32,
    /// Those of them that the tested call has written.
    pub news: u32,
}

/// A run, summed up so that it can be compared with the same input's runs in other variations.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Trail {
    /// A digest of each operand of a condition, and of each address that was used.
    pub path: u64,
    /// Of an observed run: a digest of all that it wrote.
    pub effects: u64,
    /// It made a number of an address, or ordered unrelated objects.
    pub uses_addresses: bool,
    /// Such a number was not the real address.
    pub is_displaced: bool,
    pub asks_processor: bool,
}

/// A goal that a probe took.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Turn {
    pub goal: u32,
    /// Of a comparison: integers, or the bits of doubles.
    pub operands: [u64; 2],
}

// The worker's memory is within reach of wild code, so what follows trusts nothing in it.

impl From<&wire::result> for Outcome {
    fn from(result: &wire::result) -> Self {
        Self {
            status: Status::from_number(result.status),
            steps: result.steps,
            focus_closeness: result.focus_closeness,
            place: result.place,
            detail: result.detail,
            address: result.address,
            nulls: result.nulls,
            further_runs: result.further_runs,
            further_steps: result.further_steps,
            seam: if result.seam == 0 { None } else { Some(result.seam) },
            fails_test: result.marks & wire::RESULT_FAILS_TEST != 0,
            had_undefined: result.marks & wire::RESULT_HAD_UNDEFINED != 0,
            later_calls: result.later_calls,
            reached_clean_up: result.marks & wire::RESULT_REACHED_CLEAN_UP != 0,
            missed_failure: result.marks & wire::RESULT_MISSED_FAILURE != 0,
            has_allocated: result.marks & wire::RESULT_HAS_ALLOCATED != 0,
            blocks_left: result.blocks_left,
            accessor_leaks: result.marks & wire::RESULT_ACCESSOR_LEAKS != 0,
            callers: result.callers,
            stub_calls: result.stub_calls,
            is_in_write: result.marks & wire::RESULT_IN_WRITE != 0,
            is_in_division: result.marks & wire::RESULT_IN_DIVISION != 0,
            passed_null: result.marks & wire::RESULT_PASSED_NULL != 0,
            passed_freed: result.marks & wire::RESULT_PASSED_FREED != 0,
            null_was_given: result.marks & wire::RESULT_NULL_WAS_GIVEN != 0,
        }
    }
}

/// Which of the batch's events are this run's.
pub fn event_numbers(result: &wire::result) -> Range<usize> {
    let first = result.first_event.min(wire::MOST_EVENTS);
    first as usize..first.saturating_add(result.event_count).min(wire::MOST_EVENTS) as usize
}

/// `None` at the end of the events, and at one that makes no sense.
pub fn next_event(raw: &mut impl Iterator<Item = wire::event>, goal_count: u32) -> Option<Event> {
    let wire::event { kind, class, id, a, b } = raw.next()?;
    let number = id as u32;
    let goal = if number < goal_count { Some(number) } else { None };
    Some(match kind {
        wire::EVENT_IMPROVED => Event::Improved { goal: goal?, closeness: a },
        wire::EVENT_NOVEL => Event::Novel,
        wire::EVENT_GOAL => Event::Goal(goal?),
        wire::EVENT_READ => Event::Read { address: number, size: a as u32 },
        wire::EVENT_COMPARE => {
            let operands = match class {
                wire::CLASS_INTEGER => Operands::Integer,
                wire::CLASS_REAL => Operands::Real,
                wire::CLASS_POINTER => Operands::Pointer,
                wire::CLASS_MASK => Operands::Mask,
                _ => return None,
            };
            Event::Compare { goal: goal?, operands, left: a, right: b }
        }
        wire::EVENT_TEXT => {
            let bytes = bytemuck::cast(raw.next()?);
            let len = a.min(size_of::<wire::event>() as u64) as u8;
            Event::Text { address: number, bytes, len, is_terminated: b != 0 }
        }
        wire::EVENT_STUB => Event::Stub { channel: number, calls: a as u32 },
        wire::EVENT_ALLOCATIONS => Event::Allocations(number),
        wire::EVENT_WRITTEN => {
            let count = b.min(wire::MOST_LINES.into()) as u32;
            Event::WrittenLines { first: number, mask: a, count }
        }
        wire::EVENT_BLOCK => Event::Block { address: number, size: a as u32 },
        wire::EVENT_FREED if a != 0 => Event::CleanedUp { slot: number },
        wire::EVENT_FREED => Event::Freed { slot: number },
        wire::EVENT_HELD => {
            let pointee = match class {
                wire::POINTEE_LIVE => Pointee::Live,
                wire::POINTEE_FREED => Pointee::Freed,
                wire::POINTEE_MISSED => Pointee::Missed,
                _ => Pointee::Other,
            };
            Event::Held { slot: number, held: Held { bits: a, pointee } }
        }
        wire::EVENT_CHANGED => Event::Changed { slot: number },
        wire::EVENT_OBSERVED => Event::Observed(Observation {
            changes_state: number != 0,
            read: a as u32,
            news: b as u32,
        }),
        wire::EVENT_OVERRUN => Event::Overrun(a),
        wire::EVENT_TURN => Event::Turn(Turn { goal: goal?, operands: [a, b] }),
        wire::EVENT_LOOKUP => Event::Lookup(number),
        wire::EVENT_TRAIL => Event::Trail(Trail {
            path: a,
            effects: b,
            uses_addresses: number & wire::MARK_ADDRESS != 0,
            is_displaced: number & wire::MARK_DISPLACED != 0,
            asks_processor: number & wire::MARK_MACHINE != 0,
        }),
        wire::EVENT_UNTRIED => Event::Untried(goal?),
        wire::EVENT_UNDECIDED => Event::Undecided(goal?),
        wire::EVENT_FRAME => Event::Frame { place: number, block: a as u32 },
        wire::EVENT_HOLDER => {
            Event::Holder { place: number, block: a as u32, is_temporary: b != 0 }
        }
        _ => return None,
    })
}
