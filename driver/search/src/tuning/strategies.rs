//! The shares of the strategies, and the parameters of each.

use evocov_model::results::Strategy;

use crate::random::{Chance, weighted_choices};

/// The weight that a strategy starts with in `auto`. `cargo xtask bench strategies` shows what each
/// is worth.
pub fn auto_weight(strategy: Strategy) -> f64 {
    match strategy {
        Strategy::Random | Strategy::Lattice => 1.0,
        Strategy::Genetic => 24.0,
        Strategy::Swarm => 0.0,
        Strategy::Local => 8.0,
    }
}

/// So many children of one parent are made at once, which spreads the cost of selecting it.
pub const SIBLINGS: usize = 8;
/// With nothing known yet, `auto` gives so many runs to the strategies that need no guidance.
pub const OPENING_RUNS: u64 = 64;
/// How often siblings start from an empty input, in case all that the archive holds is a dead end.
pub const START_AFRESH: Chance = Chance::one_in(64);
/// The most executions that a strategy can save up, so that one that was idle cannot flood a batch.
pub const MOST_CREDIT: f64 = 1024.0;
/// So many attempts to start a local search or a swarm go with each batch.
pub const STARTS_PER_BATCH: usize = 4;

/// The shares of strategies and of operators, which follow recent progress.
pub mod shares {
    /// A share stays within this factor of its start, so nothing is ever given up.
    pub const WIDEST_SHIFT: f64 = 4.0;
    /// What was spent this many executions ago counts about a third, since what helps changes as
    /// the easy goals get covered.
    pub const MEMORY: f64 = 20_000.0;
    /// Each choice starts as if it had gained so much at the average rate, so that one lucky run
    /// does not decide the shares.
    pub const PRIOR_GAIN: f64 = 2.0;
}

pub mod avm {
    use super::{Chance, weighted_choices};

    /// So many local searches advance at once, which is enough to fill a batch.
    pub const MOST_SEARCHES: usize = 16;
    /// The runs of one turn: the input as it is, then `STEPS` steps of one number, and then mutations.
    pub const TURN: usize = 16;
    pub const STEPS: usize = 10;
    /// Enough turns to close in on each bit of a 64-bit number.
    pub const MOST_TURNS: u32 = 64;
    /// The multiples of a step that helped which the next turn tries: further, shorter, and back in
    /// case it overshot. One more step goes where a straight line says that the goal is.
    pub const PATTERN: [f64; STEPS - 1] = [1.0, 2.0, 4.0, 16.0, 0.5, 0.25, -0.5, -0.25, -0.0625];
    /// When no multiple of a step helps, it is divided by this to go on where the pattern ends.
    pub const REFINEMENT: f64 = 32.0;
    /// The exploratory steps that are added to a float span so many powers of two from this one up,
    /// which covers the magnitudes that most code works in.
    pub const LOWEST_REAL_POWER: i32 = -12;
    pub const REAL_POWERS: i32 = 40;
    /// After trying so many numbers in vain, the search is taken to be at a local optimum.
    pub const MOST_IDLE_NUMBERS: usize = 8;
    /// How often a new search goes on to other numbers before it jumps. The rest jump as soon as one
    /// fails, since the archive's nearest input has mostly been searched from before.
    pub const START_PATIENTLY: Chance = Chance::one_in(2);
    /// After so many jumps, a new search from the archive is the better bet.
    pub const MOST_JUMPS: u32 = 3;
    /// The most numbers that are held still after a jump. Each is restored in every run.
    pub const MOST_HELD: usize = 32;

    weighted_choices! {
        /// How a search leaves a local optimum. Each falls back on the next, and the last on the first.
        pub enum Jump {
            Mutate = 1,
            /// Input-to-state in every number that holds the operand, as in a table of equal entries.
            SolveEverywhere = 3,
            /// Input-to-state in one number.
            Solve = 4,
        }
    }
}

pub mod swarm {
    pub const MOST_SWARMS: usize = 16;
    /// Swarms are small, so that several goals get one in each batch.
    pub const PARTICLES: usize = 8;
    /// So few particles cannot search more dimensions than this.
    pub const MOST_DIMENSIONS: usize = 6;
    /// Clerc and Kennedy's constants, with which a swarm converges.
    pub const INERTIA: f64 = 0.7298;
    pub const PULL: f64 = 1.4962;
    /// A swarm makes way for a new one after so many turns without progress, or so many in all.
    pub const MOST_IDLE_TURNS: u32 = 8;
    pub const MOST_TURNS: u32 = 96;
}

pub mod lattice {
    /// With no more combinations than this, a pass tries all in turn. Otherwise it samples so many.
    pub const MOST_COMBINATIONS: u64 = 4096;
    pub const SAMPLED_COMBINATIONS: u64 = 256;
    /// After this many intervals, it starts again with two.
    pub const MOST_INTERVALS: u32 = 1 << 16;
}

pub mod scan {
    /// The values in one scan.
    pub const LENGTH: u32 = 64;
    /// The scans with each batch rise along a straight line from the first figure, just after
    /// progress, to the second, when the patience is at its end. They are cut off at 0 and at
    /// `MOST_PER_BATCH`, so none runs while the guided strategies still get on.
    pub const RAMP_START: i64 = -12;
    pub const RAMP_END: i64 = 60;
    pub const MOST_PER_BATCH: u64 = 24;
    /// In steps and words. With a larger parent, sending inputs is not what costs.
    pub const LARGEST_PARENT: usize = 256;
    /// A narrower integer has so few values that mutation soon tries them all.
    pub const LEAST_WIDTH: u8 = 8;
    /// The weights of a stride of one and of a power of two. Each of the code's divisors weighs 1,
    /// up to the limit: such a stride keeps a remainder that an earlier condition needs.
    pub const UNIT_STRIDE_WEIGHT: usize = 3;
    pub const POWER_STRIDE_WEIGHT: usize = 1;
    pub const MOST_DIVISOR_WEIGHT: usize = 4;
}

pub mod words {
    /// Words are tried once the budget divided by this is spent. By then the easy goals are covered,
    /// and most functions never need them.
    pub const START_DIVISOR: u64 = 32;
    /// It bounds the work for an input with many buffers.
    pub const MOST_TAPES: usize = 64;
    /// So many inputs are searched for tapes each time that a word is grown.
    pub const STARTS_PER_WORD: usize = 8;
    /// A tape is tried in so many inputs, with one symbol of each common class, to see whether the
    /// code looks its symbols up.
    pub const MOST_TRIALS: usize = 3;
    pub const TRIAL_SYMBOLS: &[u8] = b"a0 \n(";
    /// A text grows by each printable character, and by these.
    pub const UNPRINTABLE_SYMBOLS: &[u8] = b"\n\t\r\x80";
    /// Generated parsers number their tokens from 256 up.
    pub const MOST_TOKENS: u16 = 512;
    /// So many words are grown by every number. By then they have shown which tokens there are.
    pub const FIRST_WORDS: u32 = 3;
    /// A word that takes a goal divides its tape's cost by this, which moves the tape up the queue.
    pub const COST_FORGIVEN: u64 = 2;
}
