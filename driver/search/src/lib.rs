//! Finds inputs that take a unit's branches, and turns the best of them into tests.
//!
//! Each function is explored by several strategies over one archive, with a worker and a random stream of
//! its own. Results meet only between rounds and in the order of the source, so the number of
//! threads never shows in them.

mod again;
pub mod archive;
mod campaign;
mod conform;
pub mod contrived;
mod conventions;
pub mod editor;
pub mod entry;
pub mod explore;
pub mod faults;
mod features;
pub mod input_scope;
pub mod knowledge;
mod makers;
pub mod mutate;
mod protocols;
pub mod random;
mod select;
mod settings;
mod slopes;
mod strategy;
pub mod structures;
pub mod texts;
pub mod tuning;

// These belong to testgen. They are compiled here until `Campaign`, which uses them, has gone.
extern crate self as evocov_search;
#[path = "../../testgen/src/naming.rs"]
mod naming;
#[path = "../../testgen/src/reproducer.rs"]
mod reproducer;
#[path = "../../testgen/src/shrink/mod.rs"]
mod shrink;
#[path = "../../testgen/src/write_up.rs"]
mod write_up;

/// The former name of `InputScope`, until its users have moved.
pub mod liberty {
    pub use crate::input_scope::{InputScope as Liberty, invented_words};
}

pub use again::record_again;
pub use campaign::{Campaign, Proposal, goal_words};
pub use features::{Feature, FeatureKind, Features};
pub use input_scope::InputScope;
pub use settings::Settings;
pub use strategy::Lattice;
pub use structures::{Bounds, Census, enumerate};
