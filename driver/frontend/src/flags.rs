//! The flags of a unit that still matter once it has been preprocessed.

use evocov_project::Unit;

/// Every build of the code under test has these, so that no test records when it was made.
pub const FIXED_TIME: [&str; 3] = [
    "-D__DATE__=\"Jan  1 1970\"",
    "-D__TIME__=\"00:00:00\"",
    "-D__TIMESTAMP__=\"Thu Jan  1 00:00:00 1970\"",
];

/// The flags with which clang reads and compiles the unit's preprocessed text.
pub fn for_preprocessed(unit: &Unit) -> Vec<String> {
    [without_preprocessor(unit), unit.search_flags.clone()].concat()
}

/// The unit's flags, apart from those for the preprocessor. Only the latter have operands in
/// words of their own, so each word can be judged alone.
pub fn without_preprocessor(unit: &Unit) -> Vec<String> {
    const PREFIXES: [&str; 6] = ["-f", "-m", "-std", "-ansi", "-trigraphs", "-Wno-"];
    let remains = |flag: &&String| PREFIXES.iter().any(|prefix| flag.starts_with(prefix));
    unit.flags.iter().filter(remains).cloned().collect()
}
