//! The solver's limits, each with its reason.
//!
//! *Work* is counted in Z3's own resource units (`rlimit`), so that a limit gives the same answers on
//! any machine. The size of a formula is estimated in the *gates* of the circuit that Z3 makes of it.

use std::time::Duration;

/// How far one symbolic execution may go.
#[derive(Clone, Copy)]
pub struct ExecutionLimits {
    /// Rounds of a loop whose end depends on the inputs.
    pub unwinding: u32,
    /// Calls within calls.
    pub depth: usize,
    pub steps: u64,
}

// Proofs.

/// The limits under which a proof is tried. The second is for a function too large for the first.
pub const PROOF_ATTEMPTS: [ExecutionLimits; 2] = [
    ExecutionLimits { unwinding: 8, depth: 4, steps: 40_000 },
    ExecutionLimits { unwinding: 1, depth: 1, steps: 150_000 },
];
/// Levels of abstraction, from exact to cheap: an operation with more gates may have any result.
pub const ABSTRACTION_LEVELS: [u64; 3] = [u64::MAX, 4000, 200];
/// A proof mostly depends on a few comparisons, so a larger circuit is abstracted instead.
pub const MAX_PROOF_GATES: u64 = 60_000;
/// In a larger circuit than the last of these, each goal is first tried in windows of these sizes.
/// Most that are infeasible are so because of the few statements before them.
pub const WINDOW_GATES: [u64; 2] = [1000, 8000];
/// A window may use one part in so many of a function's work, on top of that.
pub const WINDOW_SHARE: u64 = 8;
/// All windows together may use so many times a function's work.
pub const WINDOWS_WORK: u64 = 8;

// Solving for inputs.

/// The most steps of one symbolic execution of a seed.
pub const MAX_SOLVING_STEPS: u64 = 300_000;
/// Symbolic execution may use one part in so many of the remaining work. The rest is for Z3.
pub const EXECUTION_SHARE: u64 = 4;
/// Calls within calls along a single path, where depth costs little.
pub const CONCOLIC_DEPTH: usize = 48;
/// Calls within calls along all paths at once, where each level multiplies the formula.
pub const UNWINDING_DEPTH: usize = 6;
/// The width of a small integer. Arithmetic that is too hard at full width may be easy at this one.
pub const SMALL_BITS: u32 = 10;
/// A stub's results can differ for so many calls, unless its script is longer already.
pub const MIN_SCRIPT_LENGTH: u32 = 8;

/// One pass over the goals that have no answer yet.
pub struct SolvingPass {
    /// All integers are held to [`SMALL_BITS`], so "unsatisfiable" says nothing about larger ones.
    pub small_numbers: bool,
    /// The pass may use one part in so many of the remaining work.
    pub share: u64,
}

/// A short exact pass settles the easy goals before the costly passes begin.
pub const SOLVING_PASSES: [SolvingPass; 3] = [
    SolvingPass { small_numbers: false, share: 8 },
    SolvingPass { small_numbers: true, share: 2 },
    SolvingPass { small_numbers: false, share: 1 },
];

// Symbolic execution.

/// The work that a step of symbolic execution counts for.
pub const WORK_PER_STEP: u64 = 2;
/// A round of a loop whose condition is symbolic counts for so many other rounds, so that loops with
/// a constant bound are unwound further.
pub const SYMBOLIC_ROUND_COST: u32 = 8;
/// An access at a symbolic offset is a case split, and is followed only if it has fewer cases.
pub const MAX_OFFSETS: u64 = 320;
/// A pointer that is a choice among more pointers than this is not split into cases.
pub const MAX_CHOICES: usize = 24;
/// What is copied in more pieces than this becomes unknown.
pub const MAX_COPIED_PIECES: usize = 160;
/// `memcpy` and `memset` are run byte by byte, up to this length.
pub const MAX_COPIED_BYTES: u128 = 128;
/// Only so many numbers of a large variable are held to the user's constraints.
pub const MAX_CONSTRAINED_PARTS: usize = 64;
/// How far down a term is searched for what is known of its low bits.
pub const KNOWN_BITS_DEPTH: u32 = 6;

// Z3.

/// The most memory of each process. Past it, Z3 gives up.
pub const MEMORY_CAP_MIB: u32 = 512;
/// A larger circuit takes more than [`MEMORY_CAP_MIB`].
pub const MAX_GATES: u64 = 500_000;
/// Z3 flattens chains of terms, which takes far longer than the work that it counts.
pub const MAX_TERMS: usize = 10_000;
/// The work that turning a gate into clauses counts for.
pub const WORK_PER_GATE: u64 = 4;
/// No query gets less work than this, and a smaller remainder counts as nothing.
pub const MIN_WORK: u64 = 10_000;
/// A query about a single hard goal is not worth making with less work than this.
pub const MIN_WORK_FOR_ONE_GOAL: u64 = 100_000;
/// Some parts of Z3 work without counting, so it is ended once it has been silent for this long,
/// plus a second for each [`WORK_PER_SECOND`] that it may do.
pub const SILENCE_TIMEOUT: Duration = Duration::from_secs(10);
/// This is far below Z3's real speed, so that a slow machine does not reach the timeout.
pub const WORK_PER_SECOND: u64 = 200_000;
