//! What a search can aim at. An objective says which goals are wanted, what the worker has to
//! measure for it, and what a run is worth to it.

pub mod contracts;
pub mod cost;
pub mod justifications;

use evocov_executor::{Flags, Outcome, Status};
use evocov_model::code::Role;
use evocov_model::contract::Clause;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::results::Measure;

use crate::tuning::objectives::LONGEST_COSTLY_RUN;
use crate::unit::UnitUnderTest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    /// Entering each function, and the branches and monitors of the chosen criteria.
    Coverage,
    /// Killing mutants and touching the boundaries of comparisons.
    Mutation,
    /// Breaking postconditions and guesses.
    Contracts,
    /// The run that costs most by this measure.
    Cost(Measure),
}

/// What a run is worth to an objective. More of either is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Worth {
    /// How many of the goals in question it takes.
    pub goals: usize,
    /// It is 0 for all objectives but `Cost`.
    pub cost: u64,
}

impl Worth {
    /// Of a run that takes all of these.
    pub fn of_all(goals: &[GoalId]) -> Self {
        Self { goals: goals.len(), cost: 0 }
    }
}

impl Objective {
    /// What it wants of a function. The goals of MC/DC's pairs are chosen as the search goes, by the ledger.
    pub fn goals(self, unit: &UnitUnderTest, function: FunctionId) -> Vec<GoalId> {
        let own = unit.goals_of(function);
        let role = |goal: &GoalId| unit.goal(*goal).role;
        match self {
            Self::Coverage => {
                let criteria = &unit.settings.criteria.chosen;
                let is_counted = |goal: &GoalId| {
                    criteria.iter().any(|criterion| criterion.counts(unit.code, goal.number))
                };
                own.filter(|goal| role(goal) == Role::Entry || is_counted(goal)).collect()
            }
            Self::Mutation => own.filter(|goal| role(goal).adds_strength()).collect(),
            // These are goals of the wrapper that checks the contract.
            Self::Contracts => {
                let contract = unit.function(function).contract.iter();
                let clauses = contract.flat_map(|contract| &contract.clauses);
                unit.own_goals(clauses.flat_map(Clause::violations)).collect()
            }
            // A Pareto front weighs the cost against the branches that a run takes.
            Self::Cost(_) if unit.settings.pareto && !unit.function(function).is_spec => {
                own.filter(|goal| role(goal) == Role::Branch).collect()
            }
            Self::Cost(_) => Vec::new(),
        }
    }

    /// What a run needs, beyond the ordinary, to be judged by it.
    pub fn flags(self) -> Flags {
        match self {
            Self::Coverage | Self::Contracts => Flags::default(),
            Self::Mutation => Flags::KILL,
            Self::Cost(measure) => Flags::cost(measure) | Flags::GOALS,
        }
    }

    /// Whether a run that ended in this way is worth anything.
    pub fn counts(self, outcome: &Outcome) -> bool {
        match self {
            Self::Coverage | Self::Mutation => outcome.status.is_clean(),
            // Breaking a postcondition ends the run, and makes a finding rather than a test.
            Self::Contracts => true,
            Self::Cost(_) => {
                outcome.status == Status::Returned && outcome.steps <= LONGEST_COSTLY_RUN
            }
        }
    }

    /// `goals` are the unit's goals in question, and `taken` is what the worker reported of the
    /// run. Both are sorted.
    pub fn worth(self, goals: &[GoalId], outcome: &Outcome, taken: &[u32]) -> Option<Worth> {
        if !self.counts(outcome) {
            return None;
        }
        let is_in_question =
            |number: u32| goals.binary_search_by_key(&number, |goal| goal.number).is_ok();
        let distinct = taken.chunk_by(u32::eq).map(|same| same[0]);
        Some(Worth {
            goals: distinct.filter(|number| is_in_question(*number)).count(),
            // The worker reports a cost where it would otherwise report the address of a failure.
            cost: if matches!(self, Self::Cost(_)) { outcome.address } else { 0 },
        })
    }
}

#[cfg(test)]
mod tests {
    use evocov_model::ids::UnitId;

    use super::*;

    #[test]
    fn each_objective_values_the_same_run_in_its_own_way() {
        let goals = [2, 5].map(|number| UnitId::new(0).goal(number));
        let worth = |objective: Objective, status| {
            let outcome = Outcome { status, address: 70, ..Outcome::default() };
            objective.worth(&goals, &outcome, &[1, 2, 2, 9])
        };
        let cost = Objective::Cost(Measure::ALL[0]);
        assert_eq!(worth(Objective::Coverage, Status::Trapped), Some(Worth { goals: 1, cost: 0 }));
        assert_eq!(worth(Objective::Mutation, Status::Breach), None);
        assert_eq!(worth(Objective::Contracts, Status::Breach), Some(Worth { goals: 1, cost: 0 }));
        assert_eq!(worth(cost, Status::Returned), Some(Worth { goals: 1, cost: 70 }));
        assert_eq!(worth(cost, Status::Trapped), None);
    }
}
