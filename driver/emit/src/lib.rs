//! Prints plans of tests for Unity, GoogleTest and Rust, and writes the folders that build them.
//!
//! A printer prints the whole of a plan and decides only how each part is spelled. It matches every
//! kind of statement and assertion, so a new kind does not compile until each printer has it. What a
//! printer cannot spell makes a test that fails and says so; nothing is left out in silence.

mod c;
mod clashes;
mod file;
mod folder;
mod gtest;
mod program;
mod reproducers;
mod rust;
mod settings;
mod unity;

pub use file::{FileKind, TestFile};
pub use folder::{SeamCopies, TestFolder};
pub use program::TestProgram;
pub use reproducers::write_sources;
pub use rust::emit_crate;
pub use settings::EmitSettings;
pub use unity::{ObservedValue, observed_values};
