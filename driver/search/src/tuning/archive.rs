//! The size of the archive, and how parents are selected from it.

use crate::random::{Chance, weighted_choices};

/// The most entries in the corpus. It bounds the memory that a round takes.
pub const LARGEST_CORPUS: usize = 2048;

weighted_choices! {
    /// Where a parent is taken from. The corpus stands in for a kind of goal of which there is none.
    pub enum ParentSource {
        /// The nearest input to a goal that is wanted, or that is on the way to one.
        Target = 7,
        /// The nearest input to any other goal. Taking it may open a way that no analysis has seen.
        SecondaryTarget = 3,
        /// Any input that did something new, which keeps the population varied.
        Corpus = 6,
    }
}

/// The sizes of the tournaments for a goal and for a corpus entry. The least tried wins, so that a
/// goal that cannot be reached does not starve the rest.
pub const GOAL_TOURNAMENT: usize = 2;
pub const ENTRY_TOURNAMENT: usize = 3;
/// The same for an entry that runs much of a mutant's function, and how often that is the parent and not the mate.
pub const RELATIVE_TOURNAMENT: usize = 3;
pub const BREED_FROM_RELATIVE: Chance = Chance::one_in(2);
/// In a tournament, an entry's run counts so many steps more than it takes, or very short runs would
/// always win. On a plateau they should: most new runs there only repeat a loop more often.
pub const CORPUS_OVERHEAD: u32 = 256;
pub const PLATEAU_OVERHEAD: u32 = 1;
/// An entry whose run failed counts so many times, since most of its children fail too.
pub const FAILED_ENTRY_PENALTY: u64 = 4;

/// A goal restarts once it has been selected so often without coming nearer.
pub const RESTART_AFTER: u32 = 512;
/// Each so many steps of the parent count as one more selection, so that costly goals restart sooner.
pub const STEPS_PER_TRY: u32 = 256;
/// Coming nearer divides a goal's tries by this. It does not clear them, or a goal that creeps
/// toward a dead end would never restart.
pub const TRIES_FORGIVEN: u32 = 2;

/// A slow parent's steps count so many times against those of the others. With the overhead of a run,
/// in steps, this gives slow parents about half of all steps.
pub const SLOW_STEP_WEIGHT: i64 = 2;
pub const RUN_OVERHEAD: i64 = 64;
/// So many parents are drawn in the hope of a faster one. There may be none.
pub const MOST_DRAWS: usize = 8;

/// The most entries on one goal's plateau.
pub const LARGEST_PLATEAU: usize = 128;
/// With so many, there is enough left to combine that the goal is worth more patience.
pub const WIDE_PLATEAU: usize = 16;
/// Most children for a goal with a plateau come from that, since its nearest input is only the first.
pub const BREED_FROM_PLATEAU: Chance = Chance::new(3, 4);

/// How often a child that is only as near as its parent replaces it. That is rare, because such
/// children are common and each replacement costs a trace.
pub const DRIFT: Chance = Chance::one_in(256);
/// Such a child may be so many words larger and so many steps longer, which keeps bloat slow.
pub const DRIFT_WORDS: usize = 2;
pub const DRIFT_STEPS: u32 = 64;
