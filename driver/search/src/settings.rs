//! What the user has asked of a search.

use std::path::PathBuf;
use std::time::Instant;

use evocov_model::case::Test;
use evocov_model::criteria::{Criteria, Justification};
use evocov_model::lcov::Lcov;
use evocov_model::results::{Measure, Strategy};
use evocov_model::stable_hash;

use crate::features::Features;
use crate::strategy::LatticeShape;

#[derive(Clone, Debug)]
pub struct Settings {
    pub seed: u64,
    /// Executions for each function. A long execution counts as several.
    pub budget: u64,
    /// Go on when nothing is left to find, to measure speed.
    pub exhaust_budget: bool,
    /// Whether mutants and boundaries are goals.
    pub mutants: bool,
    /// Whether to make public tests alone.
    pub public_only: bool,
    pub deadline: Option<Instant>,
    /// `None` is `auto`, which uses several.
    pub strategy: Option<Strategy>,
    pub lattice: LatticeShape,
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
    /// Whether the search is for the fault of a log.
    pub is_for_log: bool,
    /// The stages, operators and special cases that are on.
    pub features: Features,
}

impl Settings {
    /// Whether a stored test is run and counted.
    pub fn uses(&self, test: &Test) -> bool {
        test.scenario.is_public || !self.public_only
    }

    /// A hash of all that decides what a search finds, apart from the seed and the budget. A
    /// setting at its default adds nothing, so that a new setting leaves stored searches valid.
    pub fn fingerprint(&self) -> u64 {
        let mut parts = self.samples.clone();
        parts.extend(self.strategy.map(|strategy| strategy.name().into()));
        parts.extend(self.lattice.intervals.map(|intervals| intervals.to_le_bytes().into()));
        parts.extend(self.lattice.centre.map(|centre| centre.to_le_bytes().into()));
        if self.lcov.fingerprint() != 0 {
            parts.push(self.lcov.fingerprint().to_le_bytes().into());
        }
        let aims = (&self.criteria, self.tests_per_goal);
        if aims != (&Criteria::default(), 1) {
            parts.push(format!("{aims:?}").into());
        }
        for measure in &self.maximize {
            parts.push(format!("{measure:?} {}", self.pareto).into());
        }
        if self.public_only {
            parts.push("public".into());
        }
        parts.extend(self.features.switched_off().map(|feature| feature.name().into()));
        let start = if self.mutants { 0x0101_0101_0101_0101 } else { 0 };
        parts.iter().fold(start, stable_hash)
    }
}

#[cfg(test)]
impl Settings {
    /// A search for branches alone, with no solver and no time limit.
    pub(crate) fn for_tests(seed: u64, budget: u64) -> Self {
        Self {
            seed,
            budget,
            exhaust_budget: false,
            mutants: false,
            public_only: false,
            deadline: None,
            strategy: None,
            lattice: LatticeShape::default(),
            samples: Vec::new(),
            lcov: Lcov::default(),
            criteria: Criteria::default(),
            tests_per_goal: 1,
            justifications: Vec::new(),
            solver: None,
            audits_proofs: false,
            maximize: Vec::new(),
            pareto: false,
            holds_new_findings: false,
            is_for_log: false,
            features: Features::default(),
        }
    }
}
