//! Changes to pointers, and to the scripts of stubs.

use crate::random::{Chance, weighted_choices};

weighted_choices! {
    /// `NewObject` stands in for any that does not apply.
    pub enum PointerChange {
        Null = 3,
        /// To an object that the input already has, which makes sharing and cycles.
        Alias = 2,
        Global = 1,
        /// Further into its array, as a cursor or a limit.
        Cursor = 2,
        Resize = 2,
        NewObject = 3,
    }
}

/// How often a cursor goes to the end of its array, where a limit belongs.
pub const CURSOR_AT_END: Chance = Chance::one_in(3);
/// How often a function pointer gets a fake, which can do anything that the goal needs.
pub const PREFER_FAKE: Chance = Chance::one_in(2);
/// The descriptors that a `FILE *` is given: mostly two ordinary files, and sometimes a standard stream.
pub const STREAMS: [usize; 9] = [8, 8, 8, 8, 9, 9, 0, 1, 2];
/// How often an opaque struct is made of raw memory. Mostly another unit makes it, which alone knows
/// what is in it.
pub const INVENT_OPAQUE: Chance = Chance::one_in(8);
/// How often an internal input has a call make a managed struct that it could also fill by hand.
pub const BUILD_VISIBLE: Chance = Chance::one_in(4);
/// For `Draw::log_uniform`: the length of a new array of bytes.
pub const NEW_BYTES_BITS: usize = 4;
/// How often a new buffer stays empty because the parameter that gives its length is 0.
pub const KEEP_EMPTY: Chance = Chance::one_in(4);
/// Only so many bytes of an element are looked through for cells, which bounds the work for a large one.
pub const ELEMENT_BYTES: u32 = 256;

/// How often a new script has one item. Mostly it has one for each call, so that each can change alone.
pub const SINGLE_ITEM_SCRIPT: Chance = Chance::one_in(3);
/// A stub that is called more often than this is in a loop, where the last item may repeat.
pub const LONGEST_NEW_SCRIPT: u32 = 64;
/// How often a script is removed, and how often one of its items is repeated, in place of a change to a value.
pub const REMOVE_SCRIPT: Chance = Chance::one_in(8);
pub const DELAY_SCRIPT: Chance = Chance::one_in(8);
/// A smaller literal is not taken for a time-out: other changes soon make so short a delay.
pub const SHORTEST_DELAY: i128 = 3;
