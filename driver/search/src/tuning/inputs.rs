//! Limits on inputs and on what is kept of their traces, and what makes one input plainer than another.

/// These bound the memory of a corpus entry. Arguments may fill half of the cells, which leaves room
/// for what they point to.
pub const MOST_CELLS: usize = 512;
pub const MOST_ARGUMENT_CELLS: usize = MOST_CELLS / 2;
pub const MOST_EXPECTED_TEXTS: usize = 32;
/// So many of the last comparisons are kept, which is where the run turned away, and so many of the
/// first that decide open goals.
pub const LAST_COMPARISONS: usize = 128;
pub const OPEN_COMPARISONS: usize = 128;
/// In bytes. Of a longer read, such as a `memcpy`, only the start is varied.
pub const LONGEST_READ: u32 = 256;

/// In bytes. A buffer follows the parameter that gives its length only this far, so that a huge length
/// stays cheap. Beyond it, the buffer grows if it is read.
pub const LARGEST_FOLLOWING_BUFFER: i128 = 4096;
/// In bytes. The `n` of a parameter `T name[static n]` is kept small enough for this.
pub const LARGEST_COUNTED_ARRAY: u64 = 4096;
/// In elements. The same for a buffer whose length the user has tied to another value.
pub const LONGEST_CONSTRAINED_BUFFER: u64 = 1 << 16;
/// The largest `argc`. Each word takes one of the input's few objects.
pub const MOST_COMMAND_WORDS: i128 = 32;
/// With so many objects, a pointer that must not be null shares one, which ends a recursive type.
pub const MOST_REQUIRED_OBJECTS: usize = 48;
/// With so many calls no factory is added, since factories that need each other would never end.
pub const MOST_FACTORY_CALLS: usize = 32;
/// So many bytes of a variable show whether it holds pointers. The rest of a table is more of the same.
pub const POINTER_PROBE_BYTES: u64 = 256;

/// What each trait of an input adds to its cost, counted in words of input. Of the inputs that take a
/// goal, the one that costs least becomes the test.
pub mod cost {
    /// Each of these is one more thing for the reader of a test to follow.
    pub const CALL: usize = 2;
    pub const GLOBAL_WORD: usize = 2;
    pub const SHARED_POINTER: usize = 4;
    /// Null for an object or a text outweighs the call that would make one, and an object that is passed
    /// twice outweighs a second one with some contents.
    pub const NULL_ARGUMENT: usize = 12;
    pub const OBJECT_TWICE: usize = 40;
    /// A struct that is filled by hand although calls could make it. It outweighs those calls and one poke.
    pub const INVENTED_OBJECT: usize = 24;
    /// So many steps cost one word, which only tells a very slow test from a fast one.
    pub const STEPS_PER_WORD: usize = 2048;
    /// A test that ends in a trap asserts little, so one that returns is worth some elaboration.
    pub const TRAP: usize = 100;
    /// Of a loop of calls, a test asserts only what the last gives.
    pub const REPEATS: usize = 300;
    /// A test that sets statics depends on the unit's insides, so nearly any that does not is better.
    pub const STATICS: usize = 400;
    /// Replacing another unit's function is the last resort.
    pub const SEAMS: usize = 40_000;
    /// A run that depends on unset memory makes no test at all.
    pub const UNSET_MEMORY: usize = 100_000;
}
