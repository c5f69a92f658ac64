//! evocov's stored test suites: one TOML file for each unit, and a side file, as `docs/suite-format.md` describes.
//!
//! Also the ways of writing any file or folder so that nothing of the user's is lost.

mod atomic;
mod carry;
mod comments;
mod fields;
mod folder;
mod manifest;
mod merge;
mod migrate;
mod names;
mod node;
mod private;
mod read;
mod rebase;
mod records;
mod side_file;
mod store;
mod value;
mod write;

#[cfg(test)]
mod format_tests;

pub use atomic::{read_if_present, write_if_changed};
pub use carry::carry_over;
pub use fields::FieldChanges;
pub use folder::{Folder, Product};
pub use merge::merge;
pub use private::{fit, settle};
pub use store::Store;
pub use write::test_text;

/// The format that this release writes. It reads this one and every earlier one.
const FORMAT: u32 = 2;

/// The first line of every file.
const HEADER: &str = "# Regression tests recorded by evocov.";
