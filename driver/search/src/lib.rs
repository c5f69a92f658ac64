//! Finds inputs that take a unit's branches, and turns the best of them into tests.
//!
//! Each function is explored by a many-goal genetic search with a worker and a random stream of
//! its own. Results meet only between rounds and in the order of the source, so the number of
//! threads never shows in them.

mod again;
mod archive;
mod campaign;
mod command_line;
mod contrived;
mod coverage;
mod editor;
mod entry;
mod explore;
mod faults;
mod knowledge;
mod liberty;
mod makers;
mod mutate;
mod naming;
mod select;
mod shrink;
mod write_up;

use std::time::Instant;

pub use again::record_again;
pub use campaign::{Campaign, Proposal};

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub seed: u64,
    /// Executions for each function. A long execution counts as several.
    pub budget: u64,
    /// Go on when nothing is left to find, to measure speed.
    pub exhaust_budget: bool,
    /// Whether mutants and boundaries are goals.
    pub mutants: bool,
    pub deadline: Option<Instant>,
}
