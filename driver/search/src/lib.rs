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
mod guidance;
pub mod input_scope;
pub mod knowledge;
mod makers;
pub mod mutate;
mod naming;
mod objects;
mod odds;
mod protocols;
mod select;
mod shrink;
mod slopes;
mod strategy;
pub mod structures;
pub mod texts;
mod write_up;

/// The former name of `InputScope`, until its users have moved.
pub mod liberty {
    pub use crate::input_scope::{InputScope as Liberty, invented_words};
}

use std::path::PathBuf;
use std::time::Instant;

use evocov_model::criteria::{Criteria, Justification};
use evocov_model::lcov::Lcov;
use evocov_model::results::{Measure, Strategy};

pub use again::record_again;
pub use campaign::{Campaign, Proposal, goal_words};
pub use input_scope::InputScope;
pub use strategy::Lattice;
pub use structures::{Bounds, Census, enumerate};

#[derive(Clone, Debug)]
pub struct Settings {
    pub seed: u64,
    /// Executions for each function. A long execution counts as several.
    pub budget: u64,
    /// Go on when nothing is left to find, to measure speed.
    pub exhaust_budget: bool,
    /// Whether mutants and boundaries are goals.
    pub mutants: bool,
    pub deadline: Option<Instant>,
    /// `None` is `auto`, which uses several.
    pub strategy: Option<Strategy>,
    pub lattice: Lattice,
    /// The contents of files that buffers and strings start from.
    pub samples: Vec<Vec<u8>>,
    /// What the user's own tests cover.
    pub lcov: Lcov,
    pub criteria: Criteria,
    /// How many different tests each goal is to have.
    pub tests_per_goal: u32,
    pub justifications: Vec<Justification>,
    /// Z3, if it is to be used.
    pub solver: Option<PathBuf>,
    /// Try to prove every goal infeasible, even those that tests take, to check the proofs.
    pub audits_proofs: bool,
    /// What the costliest inputs are kept by, and whether as a front against coverage.
    pub maximize: Vec<Measure>,
    pub pareto: bool,
    /// Whether a new finding stays new in later runs, so that a gate on them fails again.
    pub holds_new_findings: bool,
}

impl Settings {
    /// Of all but the seed and the budget that decides what a search finds. The defaults add nothing.
    pub fn fingerprint(&self) -> u64 {
        let Lattice { intervals, centre } = self.lattice;
        let mut parts = self.samples.clone();
        parts.extend(self.strategy.map(|it| it.name().into()));
        parts.extend(intervals.map(|it| it.to_le_bytes().into()));
        parts.extend(centre.map(|it| it.to_le_bytes().into()));
        parts.extend(
            Some(self.lcov.fingerprint()).filter(|it| *it != 0).map(|it| it.to_le_bytes().into()),
        );
        let aims = (&self.criteria, self.tests_per_goal);
        parts.extend((aims != (&Criteria::default(), 1)).then(|| format!("{aims:?}").into()));
        parts.extend(self.maximize.iter().map(|it| format!("{it:?} {}", self.pareto).into()));
        parts.iter().fold(if self.mutants { 0x0101_0101_0101_0101 } else { 0 }, |hash, it| {
            evocov_model::stable_hash(hash, it)
        })
    }
}
