//! How a goal stands, without the details.

use evocov_model::results::BranchStatus;
use serde::Serialize;

/// From the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum GoalStatus {
    Open,
    FindingOnly,
    Infeasible,
    Justified,
    Elsewhere,
    Covered,
}

impl GoalStatus {
    pub fn of(status: &BranchStatus) -> Self {
        match status {
            BranchStatus::Covered => Self::Covered,
            BranchStatus::Elsewhere => Self::Elsewhere,
            BranchStatus::FindingOnly => Self::FindingOnly,
            BranchStatus::Infeasible { .. } => Self::Infeasible,
            BranchStatus::Justified(_) => Self::Justified,
            BranchStatus::NeedsRoom(_) | BranchStatus::Open(_) | BranchStatus::ContrivedOnly => {
                Self::Open
            }
        }
    }

    pub fn name(self) -> &'static str {
        ["open", "finding-only", "infeasible", "justified", "covered elsewhere", "covered"]
            [self as usize]
    }

    pub fn is_gap(self) -> bool {
        self <= Self::FindingOnly
    }

    pub fn is_excused(self) -> bool {
        !self.is_gap() && self != Self::Covered
    }
}
