//! How the search for a goal has ended, and which strategy took it. Results and stored suites both
//! hold these.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum BranchStatus {
    Covered,
    /// No test of this suite takes it, but the user's own tests do.
    Elsewhere,
    /// Taken only by inputs that then meet the fault of a finding that is shown.
    FindingOnly,
    /// It is open. The inputs that took it went wrong, and nothing shows that the code is to blame.
    ContrivedOnly,
    /// No call of its function can take it.
    Infeasible {
        assumes_bounds: bool,
    },
    /// The user says that it needs no test, for this reason.
    Justified(String),
    /// The solver has an input that would take it if a buffer could be long enough; in words.
    NeedsRoom(String),
    /// `None` if the function was not searched.
    Open(Option<NearestMiss>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NearestMiss {
    /// How many conditions on the way to the branch were never passed; 0 if its own was reached.
    pub approach_level: u32,
    /// The goal at which the nearest input turned away.
    pub blocked_at: String,
    /// How far that condition's operands were from the other outcome.
    pub distance: f64,
    /// It is proved that no run takes it in which each loop has at most so many rounds.
    pub not_within: Option<u32>,
}

impl BranchStatus {
    /// Less is better.
    pub fn rank(&self) -> (u8, u32, f64) {
        match self {
            Self::Covered => (0, 0, 0.0),
            Self::Elsewhere => (1, 0, 0.0),
            Self::Justified(_) => (2, 0, 0.0),
            Self::FindingOnly => (3, 0, 0.0),
            Self::NeedsRoom(_) => (4, 0, 0.0),
            Self::ContrivedOnly => (4, 1, 0.0),
            Self::Open(Some(miss)) => (5, miss.approach_level, miss.distance),
            Self::Open(None) => (6, 0, 0.0),
            // A proof for one way of building or of showing a goal says nothing of another.
            Self::Infeasible { assumes_bounds } => (7, (!assumes_bounds).into(), 0.0),
        }
    }
}

/// A way of making inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strategy {
    Random,
    Lattice,
    Genetic,
    Swarm,
    Local,
}

impl Strategy {
    pub const ALL: [Self; 5] =
        [Self::Random, Self::Lattice, Self::Genetic, Self::Swarm, Self::Local];

    pub fn name(self) -> &'static str {
        ["random", "lattice", "genetic", "swarm", "local"][self as usize]
    }
}
