//! The limits of judging runs that go wrong, and of enumerating structures.

/// A run hangs if it takes more steps than this, even when shrunk, and has no end in sight.
pub const HANG_STEPS: u32 = 20_000_000;
/// The same limit for a contrived input. A project may have a hundred hangs that need an invented
/// state, such as a circular list, and each is tried again on every run.
pub const CONTRIVED_HANG_STEPS: u32 = 500_000;
/// A loop that would need more steps than this is as good as endless: they take about a minute.
pub const MAX_FINITE_STEPS: f64 = 3e10;
/// A device's registers are taken to span at least a page, even if the code names only the first.
pub const MIN_DEVICE_BYTES: u64 = 4096;
/// A run that does not end and has called one stub so often is waiting for that stub.
pub const POLLING_CALLS: u32 = 64;
/// No caller is taken to have, or to ask for, more bytes or elements than this.
pub const LARGEST_SIZE: i128 = 1 << 24;
/// A parser that steps over the end of a string, as with an escape, lands within so many bytes of it. A read
/// further on is more likely of a buffer of some fixed size.
pub const LONGEST_STEP_OVER_TERMINATOR: u64 = 8;

/// A buffer is cut short at so many lengths, from the longest down. Shorter inputs supply the rest.
pub const MOST_CUTS: u32 = 48;
/// How many ways of stretching each input are drawn in one pass, and how many passes there are.
pub const STRETCHES_PER_PASS: usize = 16;
pub const STRETCH_PASSES: usize = 4;
/// Lengths that pass the usual sizes of buffers. The code's own constants in the same range are tried too.
pub const USUAL_CAPACITIES: [i128; 5] = [16, 64, 256, 1024, 4096];
/// A call is followed by up to so many others like it, which pass a capacity of 64.
pub const MOST_FURTHER_CALLS: u32 = 70;
/// It is also repeated so often, which passes counters of 8 and 16 bits.
pub const LONG_REPEATS: [u32; 2] = [300, 66_000];
/// So many of the faults that only invalid inputs have met are pursued in one unit, the plainest first.
pub const MOST_PURSUED_FAULTS: usize = 64;

/// A field is given at most this many values. Of a wider range, only those nearest to zero are tried.
pub const MAX_FIELD_VALUES: usize = 64;
/// Enumeration is shared out among threads once it has this many pending candidates. The number is
/// fixed, so that the order of the results does not depend on the number of threads.
pub const PARALLEL_CANDIDATES: usize = 1024;
/// So many candidates share one worker, which pays for starting it.
pub const CANDIDATES_PER_WORKER: usize = 16;

/// The steps that a predicate may take on a structure whose numbers go up to `highest`. They suffice
/// for a quadratic check, and soon end a walk around a circular list.
pub fn predicate_step_limit(highest: u32) -> u32 {
    1000 + 100 * (highest + 1).pow(2)
}
