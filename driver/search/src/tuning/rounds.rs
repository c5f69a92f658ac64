//! How a round fills its batches, and when it gives up.

use evocov_executor::BATCH;

use super::strategies::SIBLINGS;

/// Batches start small and grow by so many runs, because at first each generation is much better
/// than the last. Later, large batches save exchanges with the worker.
pub const FIRST_BATCH: usize = 4 * SIBLINGS;
pub const BATCH_GROWTH: usize = SIBLINGS;
/// However late it is, a function gets so many executions, so that it has some test.
pub const LEAST_EXECUTIONS: u64 = BATCH as u64;

/// The quarters of a batch that follow-up runs may fill, that runs with a raised step limit may, and
/// that those and an automaton's words may together. So the strategies always keep a quarter.
pub const FOLLOW_UP_QUARTERS: usize = 2;
pub const RAISED_LIMIT_QUARTERS: usize = 1;
pub const PREPARED_QUARTERS: usize = 3;

/// A round has stalled once its patience, divided by this, has passed without progress.
pub const STALL_DIVISOR: u64 = 8;
/// The patience is divided by this while no input has had any effect on an open goal. Most branches
/// that cannot be taken are such checks.
pub const UNRESPONSIVE_DIVISOR: u64 = 4;
/// Scans run inside the worker and are cheap, so only one in so many of their executions tries the
/// patience.
pub const SCAN_DISCOUNT: u64 = 4;

/// What a strategy or an operator is credited with for covering a goal on the way to a wanted one,
/// for coming nearer to one, and for doing something new. The last two are common and often lead nowhere.
pub const COVERING_GAIN: f64 = 1.0;
pub const NEARING_GAIN: f64 = 0.05;
pub const NOVELTY_GAIN: f64 = 0.05;

/// So many of the latest corpus entries seed the next round, besides the nearest input to each goal.
/// Each round starts by running and tracing them all.
pub const MOST_CORPUS_SEEDS: usize = 384;
