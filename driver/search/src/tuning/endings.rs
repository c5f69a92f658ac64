//! The limits of ending a public test: of its observers, its assertions and its clean-up.

/// A whole test may take this many times the steps of its calls, and so many more. A printer and a
/// destructor each walk what the calls have built.
pub const ENDING_STEPS_FACTOR: u32 = 3;
pub const ENDING_STEPS: u32 = 50_000;

/// A clean-up has at most this many calls. A test that owns more is left to leak.
pub const MOST_RELEASES: usize = 24;
/// A test drops up to this many references to one object at once, since only the last frees anything.
pub const MOST_REFERENCES: u32 = 3;

/// Observers are tried on this many of a test's objects, those of the tested call first.
pub const MOST_SUBJECTS: usize = 4;
/// How many of the keys that a test has used are tried for one parameter of an observer.
pub const KEYS_PER_PARAMETER: usize = 3;
/// How many lists of arguments are tried for one observer.
pub const CALLS_PER_OBSERVER: usize = 8;
/// Each candidate repeats the test's calls, so only as many are tried as fit in these steps.
pub const STEPS_FOR_CANDIDATES: u32 = 1_000_000;
pub const FEWEST_CANDIDATES: usize = 6;
pub const MOST_CANDIDATES: usize = 160;
/// To put one call or assignment of a test in place takes about as long as this many steps.
pub const STEPS_PER_STATEMENT: u32 = 200;
/// The buffer of an observer that writes into one.
pub const PRINTED_BYTES: u64 = 256;
/// What a byte counts that an observer reads, against 1 for an observer that gives zero or a pointer. A
/// printer shows nearly all that it reads, and a getter shows one number.
pub const PRINTER_WEIGHT: u64 = 16;
pub const VALUE_WEIGHT: u64 = 4;

/// How many fields of a struct that the interface manages are asserted without a mutant to ask for them.
pub const FEW_FIELDS: usize = 3;
/// How many further observers are tried against the mutants that a test leaves.
pub const RESERVE_OBSERVERS: usize = 32;
/// With how many tests a further assertion is looked for, before a mutant is left to the search.
pub const TESTS_PER_MUTANT: u32 = 12;
/// The values that inputs of zero get, each its own. They are primes that fit every type, so that
/// neither a sum nor a product of some is taken for another.
pub const DISTINCT_VALUES: [u8; 8] = [7, 11, 13, 17, 19, 23, 29, 43];
/// How many counting bytes a stub's output is tried with, the most first.
pub const COUNTED_LENGTHS: [u64; 7] = [32, 16, 8, 6, 4, 2, 1];
/// A stub that is called more often is in a loop, and an array for each call would swamp the test.
pub const MOST_COUNTED_CALLS: u32 = 8;

/// The keys and the values of the three elements that a container is given.
pub const CROWD_WORDS: [&str; 6] = ["one", "two", "three", "red", "green", "blue"];
/// So many functions are tried for filling a container, in so many of a function's tests.
pub const MOST_FILLERS: usize = 6;
pub const TESTS_TO_CROWD: usize = 3;
