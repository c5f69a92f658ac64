//! Finds inputs that take a unit's goals.
//!
//! The `engine` runs the phases of a `schedule`. Each applies one of the `stages` to a state, which
//! holds a `ledger` of goals and a `corpus` for each function. The `objectives` say which goals are
//! wanted. Most phases run a round of `explore`, the inner loop, for each function.
//!
//! Each function has a worker and a random stream of its own. Results meet only between rounds and
//! in the order of the source, so the number of threads never shows in them.

pub mod archive;
mod conform;
mod conventions;
pub mod corpus;
pub mod editor;
pub mod engine;
pub mod entry;
pub mod explore;
pub mod faults;
mod features;
pub mod input_scope;
pub mod knowledge;
pub mod ledger;
pub mod mutate;
pub mod objectives;
pub mod oddness;
mod protocols;
pub mod public;
pub mod random;
pub mod runner;
pub mod schedule;
mod settings;
pub mod stages;
mod strategy;
pub mod structures;
pub mod texts;
pub mod tuning;
pub mod unit;
pub mod validity;

pub use features::{Feature, FeatureKind, Features};
pub use input_scope::InputScope;
pub use settings::Settings;
pub use strategy::LatticeShape;
pub use structures::{Bounds, Census, enumerate};
