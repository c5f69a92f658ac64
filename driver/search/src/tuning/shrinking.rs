//! The limits of shrinking an input and of recording it as a test.

/// Shrinking stops after this many passes, since some edits gain only a little each time.
pub const MAX_PASSES: usize = 48;
/// The most edits that one pass tries. The rest wait for the next pass.
pub const MAX_EDITS_PER_PASS: usize = 768;
/// A pass tries this many edits however long each run is, so that it can still make progress.
pub const MIN_EDITS_PER_PASS: usize = 8;
/// Shrinking one input stops after this many steps of the code under test.
pub const MAX_STEPS: u64 = 10_000_000;
/// Passes are kept small enough for this many to fit in [`MAX_STEPS`], even if all runs reach their limit.
pub const MIN_PASSES: usize = 8;
/// A run that kills the worker reports no steps, but the restart takes about as long as this many.
pub const STEPS_PER_RESTART: u64 = 100_000;
/// An array is cut into about this many chunks for deletion, so that a long one needs no more edits.
pub const CHUNKS_PER_ARRAY: u32 = 32;
/// How many earlier objects are tried in place of one that a call makes.
pub const MAX_SUBSTITUTES: usize = 4;
/// How many of the code's bit masks are tried in place of one number.
pub const MAX_MASKS: usize = 4;
/// How many of the earlier constants of an enum are tried in place of one.
pub const MAX_ENUM_CONSTANTS: usize = 16;
/// A node's links to other nodes are looked for in so many of its first bytes.
pub const LINK_SEARCH_BYTES: u32 = 256;
/// Whether a byte array holds text is judged by so many of its first bytes.
pub const TEXT_SAMPLE_BYTES: u32 = 64;

/// A test of a call without effects asserts that this many inputs are unchanged. More would be noise.
pub const MAX_UNCHANGED_ASSERTIONS: usize = 4;
/// At most this many outputs start with a value other than zero, since each adds a line to the test.
pub const MAX_EXPOSED_OUTPUTS: usize = 32;
/// A public test is to read as a caller's code does. The search for killers sets any other that matters.
pub const MAX_EXPOSED_PUBLIC_OUTPUTS: usize = 4;

/// The steps that the initialisers of a whole program may take. Each run of the test pays for them.
pub const PREAMBLE_STEPS: u32 = 64 << 10;
