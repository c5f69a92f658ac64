//! Reads C and C++ through libclang into evocov's model, and splices probes into it.
//!
//! clang preprocesses a unit, libclang parses that text, and probes go into the same text, so they
//! see the branches inside macros. No other crate sees libclang.
//!
//! [`Frontend::parse`] gives a [`Parsed`] unit, and `frontend/reading.rs` has its steps in order.
//! [`Parsed::instrument`] gives the text that the search compiles.
//!
//! The languages part in two places: `lower` has a `LanguageLowering` for each, and `splice` has a
//! `ProbeDialect` for each. All other code asks for the fact of the language that it depends on.

mod aims;
mod bounded;
mod clang;
mod completion;
mod contracts;
mod criteria;
mod edits;
mod exclusions;
#[cfg(test)]
mod exposure_tests;
mod fingerprint;
mod flags;
mod foreign;
mod frontend;
mod headers;
mod inputs;
mod limits;
mod line_markers;
mod lower;
mod mutants;
mod outline;
mod parsed;
mod pinpoint;
mod preprocess;
mod preprocessed;
mod probes;
mod problems;
mod proof_limits;
mod query;
mod seams;
mod sections;
mod semantics;
mod splice;
mod stopping;
#[cfg(test)]
mod tests;
mod thunks;
mod tokens;
mod unread;
mod unseen;
mod vendor_syntax;
mod wording;

pub use aims::GoalSources;
pub use frontend::{Frontend, UnitAdditions};
pub use inputs::Inputs;
pub use parsed::Parsed;
pub use splice::Omitted;
