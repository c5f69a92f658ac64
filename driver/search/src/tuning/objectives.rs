//! The searches for inputs that kill mutants, and for the costliest inputs.

use super::schedule::Share;

/// A run of more steps is no seed for killing mutants, since each mutant repeats it.
pub const LONGEST_KILLER_SEED: u32 = 50_000;
/// The entry of a parser searches for the mutants of all its helpers, so it gets a further budget for so many.
pub const MUTANTS_PER_BUDGET: u64 = 16;
pub const MOST_MUTANT_BUDGETS: u64 = 4;

/// The children of one generation of the climb. Few, since each generation builds on the last.
pub const COST_CHILDREN: usize = 48;
/// A child may take so many times its parent's steps, since taking more is the aim.
pub const COST_STEP_GROWTH: u32 = 8;
/// The budgets that a climb may spend. Its runs are long by design, and a long run counts as many.
pub const COST_BUDGETS: u64 = 16;
/// The least that a climb spends without a gain before it gives up.
pub const COST_PATIENCE: Share = Share(1, 4);
/// Where no constraint bounds a cost, this does: a heavier input is no test to read.
pub const HEAVIEST_COSTLY_INPUT: usize = 256;
/// In steps. A longer test would slow every check.
pub const LONGEST_COSTLY_RUN: u32 = 1 << 20;
/// Each input on a Pareto front becomes a test that somebody has to review.
pub const MOST_ON_A_FRONT: usize = 8;
