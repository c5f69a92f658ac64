//! Changes to the sequence of calls.

use crate::random::{Chance, weighted_choices};

/// A longer sequence makes a test that is hard to read. Objects need further calls to make them.
pub const MOST_CALLS: usize = 12;
pub const MOST_CALLS_WITH_OBJECTS: usize = 20;
/// Enough to overflow a counter of 16 bits.
pub const MOST_REPEATS: u32 = 70_000;
/// Only so many bytes of a call's arguments are set, which bounds the work for a large struct.
pub const ARGUMENT_BYTES: u32 = 1024;

weighted_choices! {
    pub enum CallChange {
        /// The last call is never removed: `Insert` stands in.
        Remove = 1,
        Repeat = 2,
        Copy = 2,
        Insert = 3,
    }

    /// Only state that needs calls is worth the first two, which make long runs.
    pub enum RepeatChange {
        Literal = 1,
        Double = 1,
        Step = 2,
    }

    /// For a function that takes objects which only calls can make.
    pub enum ObjectChange {
        RemoveUnused = 1,
        /// A `CallChange`.
        ChangeCalls = 2,
        /// An argument gets another object.
        Resupply = 3,
        /// An argument gets a copy of an object that this input or its mate builds.
        CopyObject = 1,
        /// The function is called once more, on the state that its last call has left.
        CallAgain = 1,
        /// A new call uses an object, and so changes its state.
        UseObject = 6,
    }
}

/// For `Draw::log_uniform`: the step by which the repeats of a call change.
pub const REPEAT_STEP_BITS: usize = 3;
/// Mostly one of the last so many calls is copied, since it goes on from the furthest state.
pub const LATE_CALLS: usize = 2;
pub const COPY_ANY_CALL: Chance = Chance::one_in(3);
/// How often a new call gets an object of its own, which prepares nothing for the last call.
pub const UNSHARED_OBJECT: Chance = Chance::one_in(6);
/// How often an earlier call is repeated although the last has moved the counter too.
pub const REPEAT_EARLIER_CALL: Chance = Chance::one_in(4);

/// From this depth on an object is made in the shortest way, so that producers which need objects end.
pub const DEEPEST_PRODUCER: u32 = 2;
/// How often an argument that may be null is.
pub const NULL_OBJECT: Chance = Chance::one_in(8);
/// How often an object is made although there is one. Mostly calls share it, to build on its state.
pub const SECOND_OBJECT: Chance = Chance::one_in(4);
/// How often each public setter is called on a new object, which is of little use until some are.
pub const CALL_SETTER: Chance = Chance::one_in(2);
/// How often a call that uses an object goes anywhere after its producer, and not just before the last.
pub const USE_ANYWHERE: Chance = Chance::one_in(3);
/// How often no later call is given the result of a new one.
pub const IGNORE_RESULT: Chance = Chance::one_in(3);
/// In bytes. A new argument's array gets fresh numbers if it is no larger than this.
pub const LARGEST_FILLED_ARGUMENT: u32 = 64;
/// How often an object that has to be made is taken from the pool, if there is one.
pub const FROM_POOL: Chance = Chance::one_in(2);
/// How often a call may get one object for two parameters, which is seldom what a caller means.
pub const SAME_OBJECT_TWICE: Chance = Chance::one_in(4);
/// How often a pointer that could also point to plain data gets the object of a call.
pub const OPTIONAL_OBJECT: Chance = Chance::one_in(4);
/// How often a new sequence goes without the initialisers, to see how the code guards against that.
pub const SKIP_PREAMBLE: Chance = Chance::one_in(4);
/// How often a new text of a public input is one that the input or the code has, as a key that is looked up is.
pub const KNOWN_TEXT: Chance = Chance::one_in(2);
/// How often a literal to put in a text is a hint from the internal search, if there are any.
pub const HINT_FOR_LITERAL: Chance = Chance::one_in(2);
/// How often a new call of a public input gets natural arguments. Its numbers are then among these, and
/// its words have up to `2^bits` letters.
pub const NATURAL_CALL: Chance = Chance::new(2, 3);
pub const NATURAL_NUMBERS: [i128; 6] = [0, 0, 1, 1, 2, 16];
pub const NATURAL_TEXT_BITS: usize = 3;
/// The most calls that one ramp or wave adds.
pub const LONGEST_WAVE: usize = 8;
