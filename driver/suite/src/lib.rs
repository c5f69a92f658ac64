//! evocov's stored test suites: one TOML file for each unit, as `docs/suite-format.md` describes.

mod atomic;
mod carry;
mod comments;
mod fields;
mod merge;
mod names;
mod node;
mod read;
mod store;
mod value;
mod write;

#[cfg(test)]
mod format_tests;

pub use atomic::write_if_changed;
pub use carry::carry_over;
pub use fields::FieldChanges;
pub use merge::merge;
pub use store::Store;
pub use write::test_text;

/// The format that this release writes. It reads this one and every earlier one.
const FORMAT: u32 = 1;

/// The first line of every file.
const HEADER: &str = "# Regression tests recorded by evocov.";
