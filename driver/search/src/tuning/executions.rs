//! What a run counts for against the budget, and how many steps it may take.
//!
//! Budgets are counted in executions rather than in seconds, so that a search gives the same result
//! on every machine. Whatever takes longer than a short run is charged as several executions.

/// So many steps, or words of input, count as one more execution. Without it a function with long
/// loops would take many times as long as others on the same budget.
pub const STEPS_PER_EXECUTION: u64 = 40;
/// A function that gets extra effort has that many steps for each so many of its branches, up to the
/// factor below. A large one, such as a generated step function, needs series of hundreds of calls.
pub const BRANCHES_PER_STEP_DISCOUNT: u64 = 48;
pub const LARGEST_STEP_DISCOUNT: u64 = 3;

/// What it counts for, in executions, to turn a trace into a corpus entry.
pub const TRACE_COST: u64 = 8;
/// What it counts for to restart a worker that a run has killed.
pub const CRASH_COST: u64 = 256;
/// What it counts for to wait for the worker's watchdog, which is longer than most searches take.
pub const WATCHDOG_COST: u64 = 100_000;

/// A run of more steps than this is slow: a few such parents could use up a whole budget.
pub const LONG_RUN: u32 = 2048;
/// No run of the search gets more steps than this.
pub const MOST_STEPS: u32 = 4 << 20;
/// A child may take so many times its parent's steps, and the margin besides. That leaves room to get
/// further, and stops an endless loop at little cost.
pub const STEP_LIMIT_FACTOR: u32 = 2;
pub const STEP_LIMIT_MARGIN: u32 = 1024;
/// What a call that is added to a sequence is expected to take.
pub const STEPS_PER_NEW_CALL: u32 = 256;

/// A step limit below this is raised by the first factor, and any other by the second. A generous
/// raise is cheap while the limit is small.
pub const SMALL_STEP_LIMIT: u32 = 4 * LONG_RUN;
pub const SMALL_LIMIT_RAISE: u32 = 16;
pub const LARGE_LIMIT_RAISE: u32 = 4;
/// So many runs may wait for each raised limit. Further ones are mostly the same loop again.
pub const MOST_WAITING_RUNS: usize = 32;
/// Most runs that are out of steps never end. Those that get more and still do not end may waste so
/// many executions, and one in so many of all that the round has spent.
pub const WASTE_ALLOWANCE: u64 = 4096;
pub const WASTE_SHARE: u64 = 5;
/// A round does not end for lack of progress while a promising run with a limit above this waits for
/// its repair, since much has been spent on getting that far.
pub const COSTLY_REPAIR_STEPS: u32 = 16 * LONG_RUN;
