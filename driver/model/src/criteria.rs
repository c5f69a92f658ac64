//! What is to be covered.
//!
//! A criterion beyond branches is a set of *monitors*: automata that move when a probe takes a goal,
//! and take goals of their own. The worker and the solver run the same ones.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::pattern::Pattern;
use crate::syntax::ConditionId;

/// The only monitor that has one state for a whole run, rather than one for each call of its function.
pub const QUERY_MONITOR: u32 = 0;
/// The state of a monitor that will take no more goals.
pub const LOST: u32 = u32::MAX - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Criterion {
    Branch,
    Block,
    Condition,
    Mcdc,
    McdcMasking,
    MultipleCondition,
    Path,
    DefUse,
    RuntimeError,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Criteria {
    /// Never empty.
    pub chosen: BTreeSet<Criterion>,
    /// How often a path may take one branch.
    pub loop_bound: u32,
}

/// Of those that match when a goal is taken, each takes its goal, and the last with a `to` sets the state.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    pub on: u32,
    pub monitor: u32,
    /// `None` is any state.
    pub from: Option<u32>,
    pub to: Option<u32>,
    pub goal: Option<u32>,
    /// The goal lies behind a call that may not come back, so it is taken only once that call has.
    pub is_late: bool,
}

/// Conditions joined by `&&`, `||` and `!`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub conditions: Vec<ConditionId>,
    pub vectors: Vec<Vector>,
}

/// One way to evaluate a decision.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Vector {
    pub goal: u32,
    /// For each condition; `None` if it is cut short.
    pub values: Vec<Option<bool>>,
    /// For each condition, whether nothing that was evaluated after it made it irrelevant.
    pub matters: Vec<bool>,
    pub outcome: bool,
}

/// What can go wrong in an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Risk {
    Sum,
    Difference,
    Product,
    Division,
    Index,
}

/// The user's reason why some goals need no test.
#[derive(Clone, Debug, PartialEq)]
pub struct Justification {
    pub function: Pattern,
    /// Its words; `None` for all of the function's.
    pub goal: Option<String>,
    pub reason: String,
}

/// Lines that a comment such as `LCOV_EXCL_LINE` excuses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exclusion {
    pub file: String,
    pub lines: std::ops::RangeInclusive<u32>,
    /// The comment, from its marker on.
    pub reason: String,
    /// The code is still to be run.
    pub is_for_branches: bool,
}

impl Criterion {
    /// Each with its name, and what its goals are called.
    const FACTS: [(Self, &'static str, &'static str); 9] = [
        (Self::Branch, "branch", "branches"),
        (Self::Block, "block", "blocks"),
        (Self::Condition, "condition", "outcomes"),
        (Self::Mcdc, "mcdc", "conditions"),
        (Self::McdcMasking, "mcdc-masking", "conditions"),
        (Self::MultipleCondition, "multiple-condition", "combinations"),
        (Self::Path, "path", "paths"),
        (Self::DefUse, "def-use", "pairs"),
        (Self::RuntimeError, "runtime-error", "risks"),
    ];

    pub fn names() -> impl Iterator<Item = &'static str> {
        Self::FACTS.into_iter().map(|(_, name, _)| name)
    }

    pub fn name(self) -> &'static str {
        let (_, name, _) = Self::FACTS[self as usize];
        name
    }

    /// What its goals are called in a report.
    pub fn things(self) -> &'static str {
        let (_, _, things) = Self::FACTS[self as usize];
        things
    }

    /// The criterion that a goal with these words comes from, unless that is `branch`.
    pub fn of_goal(words: &str) -> Option<Self> {
        let marks = [
            ("block: ", Self::Block),
            ("path: ", Self::Path),
            ("combination: ", Self::MultipleCondition),
            (" goes from ", Self::DefUse),
            ("an assertion fails", Self::RuntimeError),
            (" overflows", Self::RuntimeError),
            (" divides by zero", Self::RuntimeError),
            (" is outside its array", Self::RuntimeError),
        ];
        marks.into_iter().find(|(mark, _)| words.contains(mark)).map(|(_, criterion)| criterion)
    }

    pub fn has_pairs(self) -> bool {
        matches!(self, Self::Mcdc | Self::McdcMasking)
    }
}

impl FromStr for Criterion {
    type Err = String;

    /// The error is a remedy.
    fn from_str(name: &str) -> Result<Self, String> {
        let found = Self::FACTS.into_iter().find(|(_, own, _)| *own == name);
        found
            .map(|(criterion, ..)| criterion)
            .ok_or_else(|| format!("give one of {}", Vec::from_iter(Self::names()).join(", ")))
    }
}

impl Criteria {
    /// Those about decisions say nothing of a lone condition, and so bring `branch` with them.
    pub fn new(chosen: &[Criterion], loop_bound: Option<u32>) -> Self {
        let mut criteria =
            Self { chosen: chosen.iter().copied().collect(), loop_bound: loop_bound.unwrap_or(2) };
        if chosen.is_empty() || criteria.needs_decisions() {
            criteria.chosen.insert(Criterion::Branch);
        }
        criteria
    }

    pub fn has(&self, criterion: Criterion) -> bool {
        self.chosen.contains(&criterion)
    }

    pub fn needs_decisions(&self) -> bool {
        self.chosen.iter().any(|criterion| criterion.has_pairs())
            || self.has(Criterion::MultipleCondition)
    }
}

impl Default for Criteria {
    fn default() -> Self {
        Self::new(&[], None)
    }
}

impl Decision {
    /// The goals of the vectors that show a condition's effect: with it true, and with it false.
    pub fn pairs(&self, condition: usize, criterion: Criterion) -> impl Iterator<Item = [u32; 2]> {
        let with = move |value| {
            self.vectors.iter().filter(move |vector| vector.values[condition] == Some(value))
        };
        let shows = move |(a, b): &(&Vector, &Vector)| {
            let mut others =
                a.values.iter().zip(&b.values).enumerate().filter(|(other, _)| *other != condition);
            match criterion {
                Criterion::McdcMasking => a.matters[condition] && b.matters[condition],
                _ => {
                    a.outcome != b.outcome
                        && others.all(|(_, (x, y))| x == y || x.is_none() || y.is_none())
                }
            }
        };
        with(true)
            .flat_map(move |a| with(false).map(move |b| (a, b)))
            .filter(shows)
            .map(|(a, b)| [a.goal, b.goal])
    }
}
