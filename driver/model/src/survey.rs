//! All that `report` and `explain` find out about a suite: its results, and the evidence for them.
//!
//! Goals are numbered as in their unit, and tests by their place in its suite.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::case::{Scenario, Test};
use crate::code::Location;
use crate::criteria::Decision;
use crate::outline::Outline;
use crate::past::PastSearch;
use crate::results::{Generation, SuiteRun};

#[derive(Debug, Default)]
pub struct Survey {
    pub root: PathBuf,
    pub generation: Generation,
    /// One for each of the generation's units.
    pub evidence: Vec<UnitEvidence>,
    /// By the name that a `Location` has. Those that hold functions.
    pub sources: BTreeMap<String, Source>,
    pub audit: Audit,
}

#[derive(Debug, Default)]
pub struct Source {
    pub path: PathBuf,
    /// Empty if it cannot be read, as one that `#line` names may not be.
    pub text: String,
}

#[derive(Debug, Default)]
pub struct UnitEvidence {
    /// Each of these has one for each of the unit's `FunctionResult`s.
    pub functions: Vec<FunctionEvidence>,
    pub outlines: Vec<Outline>,
    pub tests: Vec<TestEvidence>,
    /// What `check` last found for these very sources and tests.
    pub checks: Vec<SuiteRun>,
}

#[derive(Debug, Default)]
pub struct FunctionEvidence {
    /// All but mutants and boundaries. The first is its entry.
    pub goals: BTreeMap<u32, GoalEvidence>,
    /// Each with the first goal of each of its conditions.
    pub decisions: Vec<(Decision, Vec<u32>)>,
    /// Its last search, if that was of today's code.
    pub search: Option<PastSearch>,
}

#[derive(Debug)]
pub struct GoalEvidence {
    pub description: String,
    pub location: Location,
    /// The passing tests that take it.
    pub tests: Vec<usize>,
    /// For one at which the nearest input to an open goal turned away.
    pub approach: Option<Approach>,
}

#[derive(Debug)]
pub struct TestEvidence {
    pub test: Test,
    /// The entries and branches that it takes, in the order of their first times, and how often.
    pub path: Vec<(u32, u32)>,
}

/// The input that came nearest to a goal.
#[derive(Clone, Debug)]
pub struct Approach {
    pub input: Scenario,
    /// The test whose input it is.
    pub test: Option<usize>,
    pub distance: f64,
    /// The values of the condition's operands, if they are numbers or pointers.
    pub operands: Vec<String>,
    pub compares_pointers: bool,
    /// Along the numbers of the input that change the distance most. `None` if a run is too long to try.
    pub slopes: Option<Vec<Slope>>,
}

/// What becomes of the distance as one number of an input changes.
#[derive(Clone, Debug)]
pub struct Slope {
    pub input: String,
    /// By rising value, in steps that double on the way out from the input's own.
    pub points: Vec<SlopePoint>,
    pub own: usize,
}

#[derive(Clone, Debug)]
pub struct SlopePoint {
    pub value: String,
    /// `None` if the run does not get to the condition, and 0 if it takes the goal.
    pub distance: Option<f64>,
    pub goes_wrong: bool,
    /// The constraints in the settings allow this value.
    pub is_allowed: bool,
}

#[derive(Debug, Default)]
pub struct Audit {
    /// The name and the version of each tool.
    pub tools: Vec<(String, String)>,
    /// The name and the text of `evocov.toml`.
    pub settings: Option<(String, String)>,
    /// The SHA-256 of the project's files that the units read, and of the suite's.
    pub hashes: BTreeMap<String, String>,
    /// Each unit's compiler flags, by its name.
    pub flags: BTreeMap<String, Vec<String>>,
    /// The names of those in the settings.
    pub toolchains: Vec<String>,
    /// By file that tests are built from a copy of: the lines that differ.
    pub seams: BTreeMap<String, Vec<u32>>,
    /// The stubs that stand for registers, volatile variables and endless loops.
    pub ports: Vec<String>,
    /// The functions of the project that a test may script.
    pub callees: BTreeSet<String>,
}
