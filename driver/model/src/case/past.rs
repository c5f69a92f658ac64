//! What the suite remembers of a search: enough not to make it again, and to report on it.

use std::collections::{BTreeMap, BTreeSet};

use super::Scenario;
use crate::criteria::Criterion;
use crate::status::{BranchStatus, Strategy};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PastSearch {
    pub function: String,
    /// A hash of the basis and of the code that was searched.
    pub fingerprint: String,
    /// If it missed any goal: a fingerprint of all else that a proof may have used.
    pub grounds: Option<String>,
    pub budget: u64,
    pub basis: Option<Basis>,
    /// The criteria that it searched for, unless that was `branch` alone.
    pub criteria: Vec<Criterion>,
    /// What it spent, as the budget counts.
    pub spent: u64,
    /// For each branch that it found, what it had spent by then.
    pub found: BTreeMap<Finder, Vec<u64>>,
    /// The goals that it left without a test, as `Code::describe_goals` words them. As they are
    /// stored, they have keys that hold no names.
    pub missed: Vec<(String, BranchStatus)>,
    /// A short hash of the words of each mutant and boundary that it left without a test.
    pub unmet: BTreeSet<u16>,
    /// By the goal at which they turned away: inputs that came nearer than the tests do.
    pub nearest: Vec<(String, Scenario)>,
}

impl PastSearch {
    /// Takes in a later search of the function. One that has ended as this did changes only the
    /// fingerprints, so that a refactoring leaves little to review.
    pub fn renew(&mut self, mut later: PastSearch) {
        let has_same_settings = (self.budget, self.basis, &self.criteria)
            == (later.budget, later.basis, &later.criteria);
        if has_same_settings && self.missed == later.missed {
            (later.spent, later.found) = (self.spent, std::mem::take(&mut self.found));
            later.nearest = std::mem::take(&mut self.nearest);
        }
        *self = later;
    }
}

/// With it, a report can tell that a search was of today's code without knowing how it was asked for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Basis {
    pub seed: u64,
    /// A fingerprint of the other settings.
    pub options: u64,
}

/// What first reached a goal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Finder {
    /// An input that the search was given: a caller's, a sample or a captured call.
    Seed,
    Strategy(Strategy),
    Solver,
}

impl Finder {
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Seed].into_iter().chain(Strategy::ALL.map(Self::Strategy)).chain([Self::Solver])
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Seed => "seeds",
            Self::Strategy(strategy) => strategy.name(),
            Self::Solver => "solver",
        }
    }
}
