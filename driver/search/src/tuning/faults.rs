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

/// A maker, one change and the failing call. A longer sequence on objects is likely to break some rule of their use.
pub const LONGEST_TRUSTED_SEQUENCE: usize = 3;
