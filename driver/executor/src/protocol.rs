//! What the supervisor and the worker agree on; `worker/protocol.h` is the other copy, and
//! explains each field.

use evocov_model::results::Measure;

const BEFORE_THE_CALL: u32 = 1;
const OBJECTS_BASE: u32 = 0x4000_0000;
const SLOT_SPAN: u32 = 0x10_0000;
pub const MEMORY_END: u32 = 0x5900_0000;
pub const SLOTS: u32 = 256;
pub const PAGE: u32 = 4096;
/// The most runs in one exchange.
pub const BATCH: usize = 256;
pub const REQUEST_WORDS: usize = 1 << 20;
pub const MOST_EVENTS: usize = 1 << 17;
/// The closeness of a goal that was taken.
pub const COVERED: u64 = u64::MAX;
/// A word of failing allocations, then a pointer to a script for each stub channel.
pub const ENVIRONMENT: u32 = slot_address(0);

pub const fn slot_address(slot: u32) -> u32 {
    OBJECTS_BASE + slot * SLOT_SPAN + 0x4_0000 + slot * 320
}

/// The variations that fill unset memory in other ways, and those that are layouts.
pub const FILLS: std::ops::Range<u32> = 1..20;
pub const LAYOUTS: std::ops::Range<u32> = 20..276;
const SLOT_STRIDE: u32 = 103;
const MOST_LINES: u64 = 1 << 20;
const APART: u64 = 1 << 63;

/// Where a layout puts the object of a slot. Every other layout reverses their order.
pub fn moved_slot(slot: u32, layout: u32) -> u32 {
    let count = SLOTS - 1;
    let Some(index) = slot.checked_sub(1) else { return 0 };
    let index = if layout.is_multiple_of(2) { index } else { count - 1 - index };
    1 + (index + layout * SLOT_STRIDE) % count
}

/// The slot that an address is in or near.
pub fn slot_of(address: u64) -> Option<u32> {
    let slot = address.checked_sub(OBJECTS_BASE.into())? / u64::from(SLOT_SPAN);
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

/// Word indexes into `struct shared`.
pub mod at {
    pub const COMMAND: usize = 0;
    pub const NEXT: usize = 1;
    pub const COUNT: usize = 2;
    pub const CURSOR: usize = 3;
    pub const ADDRESS: usize = 4;
    pub const SIZE: usize = 5;
    pub const GOAL_COUNT: usize = 6;
    pub const RESULTS: usize = 8;
    pub const EVENTS: usize = RESULTS + super::BATCH * super::RESULT_WORDS;
    pub const REQUESTS: usize = EVENTS + super::MOST_EVENTS * super::EVENT_WORDS;
    pub const VISIBLE: usize = REQUESTS + super::REQUEST_WORDS;
    pub const SCANS: usize = VISIBLE + 1 + super::MOST_VISIBLE;
    pub const MONITORS: usize = SCANS + super::BATCH * super::SCAN_WORDS;
    pub const BEST: usize = MONITORS + 1;
}
pub const MOST_VISIBLE: usize = 1 << 16;
pub const SCAN_WORDS: usize = 4;
pub const GOAL_WORDS: usize = 4;
pub const RESULT_WORDS: usize = 9;
pub const EVENT_WORDS: usize = 4;

#[derive(Clone, Copy)]
pub enum Command {
    Run = 1,
    Peek,
    Describe,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(pub(crate) u32);

impl Flags {
    /// Report how the run did better than all before it.
    pub const EXPLORE: Self = Self(1);
    pub const GOALS: Self = Self(2);
    /// Report what the run read and compared.
    pub const TRACE: Self = Self(4);
    pub(crate) const OBSERVE: Self = Self(8);
    /// Fresh heap memory is zero and lies elsewhere.
    pub const OTHER_HEAP: Self = Self(16);
    /// Count the goals of all calls, not only of the last.
    pub const EVERY_CALL: Self = Self(32);
    /// The function keeps a hidden state, so its earlier calls count toward what is new.
    pub const HISTORY: Self = Self(64);
    /// If the run returns and has lost a block, its place is where that was allocated.
    pub const LEAKS: Self = Self(128);
    /// Measure the boundaries and try the mutants that the worker is told are wanted.
    pub const KILL: Self = Self(256);
    /// The focus is a mutant, and is switched on.
    pub(crate) const MUTANT: Self = Self(512);
    /// The focus is a function's entry, where the worker waits to be looked at.
    pub(crate) const PAUSE: Self = Self(1024);
    /// A run is also new if it is new among those that get as far as the focus.
    pub const AT_FOCUS: Self = Self(2048);
    pub(crate) const SCAN: Self = Self(4096);
    /// Report in order each goal that a probe takes.
    pub const PATH: Self = Self(8192);
    /// Report in order each call to a stub.
    pub const STUB_ORDER: Self = Self(16384);
    /// Report what the run read and no more. If it returns, its address is the first word of its result.
    pub const READS: Self = Self(1 << 15);
    /// Report what the run looked up in constant tables.
    pub const LOOKUPS: Self = Self(1 << 19);
    /// Report its trail.
    pub const TRAIL: Self = Self(1 << 20);
    /// Its test would align each input to a line.
    pub(crate) const ALIGNED_INPUTS: Self = Self(1 << 21);
    /// It may use nearly all of the worker's stack, which is more than a program has.
    pub const DEEP_STACK: Self = Self(1 << 22);
    /// Each bit of unset memory is the opposite of what it would be.
    pub const INVERSE_FILL: Self = Self::variation(1);

    /// Whether all of `other` are set.
    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub(crate) const fn variation(number: u32) -> Self {
        Self(number << 23)
    }

    /// If the run returns, its address is what its last call cost.
    pub fn cost(measure: Measure) -> Self {
        Self(1 << (16 + measure as u32))
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Status {
    Returned,
    Trapped,
    Null,
    InputOverflow,
    OutOfBounds,
    Wild,
    UseAfterFree,
    InvalidFree,
    DoubleFree,
    Undefined,
    StackOverflow,
    OutOfSteps,
    #[default]
    Crashed,
    SystemCall,
    /// Neither a test nor a finding, such as a run that allocates more than the arena holds.
    Discarded,
    /// A precondition does not hold.
    Unmet,
    /// A postcondition does not.
    Breach,
}

impl Status {
    /// Whether a passing test can expect it.
    pub fn is_clean(self) -> bool {
        self <= Status::Trapped
    }

    fn from_number(number: u32) -> Self {
        use Status::*;
        #[rustfmt::skip]
        const ALL: [Status; 17] = [
            Returned, Trapped, Null, InputOverflow, OutOfBounds, Wild, UseAfterFree, InvalidFree,
            DoubleFree, Undefined, StackOverflow, OutOfSteps, Crashed, SystemCall, Discarded, Unmet, Breach,
        ];
        ALL.get(number as usize).copied().unwrap_or_default()
    }
}

/// How a run ended. The default is that of a run that killed its worker.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub status: Status,
    pub steps: u32,
    pub focus_closeness: u64,
    /// The address of the instruction that failed.
    pub place: u32,
    /// The address of a string that says what happened.
    pub detail: u32,
    /// The last byte of a bad access, a trap's status, or where an object that a stub writes must end.
    pub address: u64,
    /// Where null pointers were last loaded from, the latest first; 0 for none.
    pub nulls: [u32; 4],
    /// The further runs that `Flags::KILL` or a scan made, and their steps.
    pub further_runs: u32,
    pub further_steps: u32,
    /// If it failed in a function of another unit that a test may script: the address of its channel.
    pub seam: Option<u32>,
}

impl Outcome {
    /// Whether it ended in what a contract does before its call. That says nothing of the code under test.
    pub fn is_turned_away(&self) -> bool {
        self.place == BEFORE_THE_CALL
    }

    /// If it was discarded for subtracting or ordering pointers into different objects: the one that
    /// should have been the start of a range, and the end.
    pub fn pointers_apart(&self) -> Option<(u32, u32)> {
        let is_apart = self.status == Status::Discarded && self.address & APART != 0;
        is_apart.then(|| unpack(self.address & !APART))
    }

    /// If it was discarded for allocating more than the worker has: which allocation that was, from 1.
    pub fn excessive_allocation(&self) -> Option<u32> {
        let can_fail = self.status == Status::Discarded && (1..=64).contains(&self.address);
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
        bytes: [u8; 32],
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
    /// The mutant that is the focus went outside an input, as far as this byte.
    Overrun(u64),
    Turn(Turn),
    /// A hash of a place in the code and of the constant that it loaded.
    Lookup(u32),
    Trail(Trail),
    /// A mutant that a test met, and that there were no steps left for.
    Untried(u32),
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

pub fn pack(low: u32, high: u32) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

fn unpack(word: u64) -> (u32, u32) {
    (word as u32, (word >> 32) as u32)
}

/// A result, and the numbers of its events.
pub fn outcome(words: [u64; RESULT_WORDS]) -> (Outcome, std::ops::Range<usize>) {
    let ((status, steps), (first, count), (place, detail)) =
        (unpack(words[0]), unpack(words[1]), unpack(words[3]));
    let (recent, earlier) = (unpack(words[5]), unpack(words[6]));
    let first = (first as usize).min(MOST_EVENTS);
    let outcome = Outcome {
        status: Status::from_number(status),
        steps,
        focus_closeness: words[2],
        place,
        detail,
        address: words[4],
        nulls: [recent.0, recent.1, earlier.0, earlier.1],
        further_runs: unpack(words[7]).0,
        further_steps: unpack(words[7]).1,
        seam: Some(words[8] as u32).filter(|it| *it != 0),
    };
    (outcome, first..(first + count as usize).min(MOST_EVENTS))
}

/// The next event. The worker's memory is within reach of wild code, so nothing in it is trusted.
pub fn event(raw: &mut impl Iterator<Item = [u64; EVENT_WORDS]>, goal_count: u32) -> Option<Event> {
    let [head, id, a, b] = raw.next()?;
    let ((kind, class), number) = (unpack(head), id as u32);
    let goal = Some(number).filter(|goal| *goal < goal_count);
    Some(match kind {
        1 => Event::Improved { goal: goal?, closeness: a },
        2 => Event::Novel,
        3 => Event::Goal(goal?),
        4 => Event::Read { address: number, size: a as u32 },
        5 => {
            let classes = [Operands::Integer, Operands::Real, Operands::Pointer, Operands::Mask];
            Event::Compare {
                goal: goal?,
                operands: *classes.get(class as usize)?,
                left: a,
                right: b,
            }
        }
        6 => {
            let bytes = raw.next()?.map(u64::to_le_bytes).as_flattened().try_into().ok()?;
            Event::Text { address: number, bytes, len: a.min(32) as u8, is_terminated: b != 0 }
        }
        7 => Event::Stub { channel: number, calls: a as u32 },
        8 => Event::Allocations(number),
        9 => Event::WrittenLines { first: number, mask: a, count: b.min(MOST_LINES) as u32 },
        10 => Event::Block { address: number, size: a as u32 },
        11 => Event::Freed { slot: number },
        12 => Event::Overrun(a),
        13 => Event::Turn(Turn { goal: goal?, operands: [a, b] }),
        14 => Event::Lookup(number),
        15 => Event::Trail(Trail {
            path: a,
            effects: b,
            uses_addresses: number & 1 != 0,
            is_displaced: number & 2 != 0,
            asks_processor: number & 4 != 0,
        }),
        16 => Event::Untried(goal?),
        _ => return None,
    })
}
