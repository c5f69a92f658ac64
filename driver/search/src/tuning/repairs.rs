//! Repairs of failed runs, and the other runs that follow from one.

use evocov_executor::BATCH;

use crate::random::Chance;

/// The most repairs in a row. Each gives one pointer an object, and a struct may need many.
pub const MOST_REPAIRS: u32 = 24;
/// The same for a run that does not end, which costs far more. The script may itself come from a repair.
pub const MOST_SCRIPT_ENDINGS: u32 = 4;
/// Covering a goal divides the count of repairs by this, so that a series that gets on may go on.
pub const REPAIRS_FORGIVEN: u32 = 2;
/// The most follow-up runs that may be waiting when one is added for a run that did something new,
/// and for any other. The latter must not crowd out the former.
pub const PROMISING_QUEUE: usize = 4 * BATCH;
pub const ORDINARY_QUEUE: usize = BATCH / 4;
/// How often a failed run that did nothing new goes unrepaired. Such runs are plentiful.
pub const SKIP_REPAIR: Chance = Chance::one_in(4);
/// How often a repair that fails where its parent did stops being promising. It may be one of an
/// endless series, as when a loop walks a list until it finds something.
pub const ABANDON_SERIES: Chance = Chance::one_in(8);

/// How often any null pointer is blamed, and not the one that was loaded last.
pub const BLAME_ANY_NULL: Chance = Chance::one_in(3);
/// In bytes. An access further beyond a buffer, or before it, is taken for a wild index.
pub const LARGEST_GROWTH: u32 = 1 << 17;
pub const FURTHEST_BEFORE: u32 = 256;
/// A buffer that overflows again is doubled once more for each repair, up to so many times. A loop
/// would otherwise take one repair for each element.
pub const MOST_DOUBLINGS: u32 = 3;
/// How often an access behind a struct is taken for one to an array, though a container would fit.
pub const ARRAY_NOT_CONTAINER: Chance = Chance::one_in(8);
/// How often any pointer into the object is taken for an end of a range, since the code may have moved it on.
pub const BLAME_MOVED_POINTER: Chance = Chance::one_in(3);
/// How often a repaired range is a part of its array. The whole gives the code most to work on.
pub const PARTIAL_RANGE: Chance = Chance::one_in(4);

/// A buffer is lengthened for a mutant so many times in a row. One that needs more is in a runaway loop.
pub const MOST_SLACK_REPAIRS: u32 = 4;
/// Of an input that covers something new, so many allocations are made to fail in turn. Later ones
/// are mostly the same place in a loop.
pub const MOST_FAILED_ALLOCATIONS: u32 = 16;
/// A series of so many calls is too costly to be a parent often, so it gets so many children at once.
pub const LONG_SERIES: u32 = 64;
pub const LONG_SERIES_CHILDREN: u32 = 12;

/// How often a run that has lost the way to its goal is traced for a broken checksum, while a round stalls.
/// Most such runs have simply gone another way, and a trace costs many runs.
pub const TRACE_LOST_RUN: Chance = Chance::one_in(128);
/// Either operand may be the one that the input holds, and each is looked for in a few encodings.
pub const CHECKSUM_ATTEMPTS: usize = 6;
