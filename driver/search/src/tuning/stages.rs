//! The limits of single stages.

/// The steps that a call is taken to need for each byte of a sample file or a sentence, until it has run.
pub const STEPS_PER_SEED_BYTE: u32 = 64;
/// The steps that a captured call is taken to need until it has run. Real inputs are far longer than invented ones.
pub const CAPTURED_STEPS: u32 = 1 << 18;

/// The call graph is cut into at most so many levels. Each level waits for the one above, so more
/// would leave threads idle.
pub const MOST_CALL_LEVELS: usize = 4;
/// For each function, so many inputs of its callers are run up to its entry. Copying the arguments
/// out costs far more than a run.
pub const MOST_CALLER_INPUTS: usize = 12;
/// Arguments that weigh more are no seed, since they would slow every child of it.
pub const HEAVIEST_ARGUMENTS: usize = 256;

/// For each parameter, so many runs of producers become seeds. Those that got furthest differ little.
pub const MOST_PRODUCED_SEEDS: usize = 4;
/// For each method, so many shared objects become seeds: as many as a round hands on of its own.
pub const MOST_SHARED_OBJECTS: usize = 384;

/// So many of a function's nearest inputs are tried with its callees stubbed out. Each starts with
/// the step limit of a long run.
pub const MOST_ISOLATED_SEEDS: usize = 32;
/// So many callees are stubbed out in one input. Each script takes one of the input's limited slots.
pub const MOST_STUBBED_SEAMS: usize = 48;

/// The runs of a structure's predicate for each execution of the budget. They are short, and most fail early.
pub const PREDICATE_RUNS_PER_EXECUTION: u64 = 8;
/// Even a small budget should list the structures of a few nodes.
pub const LEAST_PREDICATE_RUNS: u64 = 200_000;
/// A function is called with no further structure once it has had so many calls. The smallest come first.
pub const MOST_STRUCTURE_CALLS: usize = 50_000;
/// A call on a structure of a few nodes that takes more steps is as good as endless.
pub const STRUCTURE_STEP_LIMIT: u32 = 50_000;

/// So many runs of a function may turn out to be too long for a test. Each costs as much as a search.
pub const MOST_OVERLONG_RUNS: usize = 2;

/// Z3's units of work for one function, for each execution of the budget.
#[derive(Clone, Copy)]
pub struct SolverWork {
    pub usual: u64,
    /// For a self-contained function, which the solver can see all of: see `Knowledge::gets_extra_effort`.
    pub with_extra_effort: u64,
}

/// Most proofs that succeed do so at once.
pub const PROVING_WORK: SolverWork = SolverWork { usual: 1, with_extra_effort: 5 };
pub const SOLVING_WORK: SolverWork = SolverWork { usual: 1, with_extra_effort: 40 };
/// An audit has every goal to prove, and is to try hard.
pub const AUDITING_WORK: SolverWork = SolverWork { usual: 20, with_extra_effort: 100 };
/// How often the search goes on from the solver's answers and then asks again.
pub const MOST_SOLVER_EXCHANGES: usize = 3;
/// The solver follows the paths of so many nearest inputs, with half of its work.
pub const MOST_FOLLOWED_PATHS: usize = 4;
/// In bytes. The solver cannot follow an unknown index into a larger object.
pub const LARGEST_SOLVED_OBJECT: u32 = 1024;
/// The bounds on loops that the solver tries in turn, while one cuts a loop short. The cost grows
/// faster than the bound.
pub const UNWINDINGS: [u32; 4] = [4, 16, 64, 256];

/// The pool takes so many sequences from each search, so that one parser does not fill it.
pub const MOST_POOLED_BY_FUNCTION: usize = 160;
/// In steps. Each run that starts from a pooled sequence pays for it again.
pub const LONGEST_POOLED_RUN: u32 = 16 << 10;
/// The most seeds in which a function follows calls that have set the variables that it reads.
pub const MOST_SHARED_STATES: usize = 96;

/// Each private function is to be reached from so many entries, since one may pass it only a few values.
pub const ENTRIES_PER_FUNCTION: usize = 3;
/// Each borrowed entry costs a short search, however many units have borrowed it before.
pub const MOST_BORROWED_ENTRIES: usize = 12;
pub const MOST_PARSERS: usize = 2;

/// The hints of one search, and the bytes of one hint. A longer text is no part of another.
pub const MOST_HINTS: usize = 64;
pub const LONGEST_HINT: u32 = 64;

/// Encoders are borrowed like parsers. So many runs of each are looked at, and a search gets so many outputs.
pub const MOST_ENCODERS: usize = 2;
pub const MOST_ENCODER_RUNS: usize = 12;
pub const MOST_OUTPUTS: usize = 12;
/// What an encoder is given besides its own inputs: one byte, plain words, and runs of one letter, which
/// compressors treat in a way of their own.
pub const ENCODED_TEXTS: [&[u8]; 3] =
    [b"a", b"The quick brown fox jumps over the lazy dog.", b"abbcccddddeeeeeffffffffffffg"];
pub const ENCODER_STEPS: u32 = 512 << 10;
/// In bytes. Anything shorter is as easy to guess.
pub const SHORTEST_OUTPUT: u32 = 8;
pub const LONGEST_OUTPUT: usize = 1024;
/// A decoder may set up large tables however short its input is.
pub const STEPS_PER_OUTPUT: u32 = 32 << 10;
