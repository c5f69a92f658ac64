//! Finds the stored tests that add nothing: a reverse-delete pass over what each one covers and kills.

use std::collections::{BTreeSet, HashMap};

use evocov_executor::{Executor, Flags, Results, Run, lower};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::Role;
use evocov_model::criteria::Criterion;
use evocov_model::ids::{GoalId, UnitId};
use evocov_search::objectives::Objective;
use evocov_search::unit::UnitUnderTest;
use rayon::prelude::*;

use crate::mutation::{Judge, Occasion};
use crate::replay::STORED_TEST_STEPS;

/// What a passing test does for the suite.
pub struct Contribution {
    pub unit: UnitId,
    pub name: String,
    pub is_public: bool,
    /// It counts, and is never dropped.
    pub is_kept: bool,
    /// The goals that it takes and the mutants that it kills, in any unit.
    pub goals: Vec<GoalId>,
}

/// One for each of the unit's `passing` tests.
pub fn contributions(
    unit: &UnitUnderTest,
    passing: &[&Test],
    is_kept: impl Fn(&Test) -> bool + Sync,
) -> Result<Vec<Contribution>> {
    let span = tracing::info_span!("weigh tests", unit = %unit.name);
    let (judge, mutants) = (Judge::new(unit), mutants(unit));
    let contribution = |test: &&Test| {
        let _span = tracing::info_span!(parent: &span, "part").entered();
        let taken = taken_by(unit, test)?;
        // Nothing is known of a test that the worker cannot run.
        let is_kept = taken.is_none() || is_kept(test);
        let mut goals = taken.unwrap_or_default();
        if !goals.is_empty() && !mutants.is_empty() {
            let mut test = Test::clone(test);
            let judgement = judge.judge(vec![&mut test], mutants.clone(), Occasion::Counting)?;
            goals.extend(judgement.met.concat());
        }
        goals.sort_unstable();
        goals.dedup();
        let (name, is_public) = (test.name.clone(), test.scenario.is_public);
        Ok(Contribution { unit: unit.id, name, is_public, is_kept, goals })
    };
    passing.par_iter().map(contribution).collect()
}

/// The mutants and boundaries of the unit's whole program.
fn mutants(unit: &UnitUnderTest) -> BTreeSet<GoalId> {
    let mut mutants = BTreeSet::new();
    if !unit.settings.mutants {
        return mutants;
    }
    for linked in unit.target.linked_units() {
        let goals = unit.target.scope.units[linked].goals.iter().zip(0..);
        let own = goals.filter(|(goal, _)| goal.role.adds_strength());
        mutants.extend(own.map(|(_, number)| linked.goal(number)));
    }
    mutants
}

fn taken_by(unit: &UnitUnderTest, test: &Test) -> Result<Option<Vec<GoalId>>> {
    let Ok(input) = lower(unit.target, &test.scenario) else { return Ok(None) };
    let flags = Flags::GOALS | Flags::EVERY_CALL;
    let run = Run { input, flags, focus: 0, step_limit: STORED_TEST_STEPS };
    let mut results = Results::default();
    unit.runner.with_worker(|worker| worker.run(&[run], &mut results))?;
    if !Objective::Coverage.counts(&results.outcomes[0]) {
        return Ok(None);
    }
    let has_conditions = unit.settings.criteria.chosen.contains(&Criterion::Condition);
    let mut numbers = results.goals(0).to_vec();
    numbers.retain(|number| match unit.target.goal(*number).role {
        Role::Entry | Role::Branch | Role::Of(_) => true,
        Role::Guide => has_conditions,
        Role::Boundary | Role::Mutant | Role::Dead | Role::Step => false,
    });
    Ok(Some(unit.reported_goals(&numbers)))
}

/// The tests that may stand in for one that has a goal.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Deputies {
    goal: GoalId,
    /// Only public ones. Or else the public coverage would fall.
    are_public: bool,
    /// Only those of the goal's own unit. Or else that unit's next search would bring the test back.
    are_at_home: bool,
}

impl Contribution {
    /// The narrowest group that it is in for each of its goals.
    fn groups(&self) -> impl Iterator<Item = Deputies> {
        self.goals.iter().map(|goal| Deputies {
            goal: *goal,
            are_public: self.is_public,
            are_at_home: goal.unit == self.unit,
        })
    }

    fn all_groups(&self) -> impl Iterator<Item = Deputies> {
        self.groups().flat_map(|own| {
            let ways = [(false, false), (false, true), (true, false), (true, true)].into_iter();
            let ways = ways.filter(move |way| way.0 <= own.are_public && way.1 <= own.are_at_home);
            ways.map(move |(are_public, are_at_home)| Deputies { are_public, are_at_home, ..own })
        })
    }
}

/// The tests that can go while every goal keeps a test. Internal ones are tried first, and of those
/// the ones that do least.
pub fn redundant(tests: &[Contribution]) -> Vec<&Contribution> {
    let mut counts = HashMap::<Deputies, usize>::new();
    for group in tests.iter().flat_map(Contribution::all_groups) {
        *counts.entry(group).or_default() += 1;
    }
    let mut candidates = Vec::from_iter(tests.iter().rev().filter(|test| !test.is_kept));
    candidates.sort_by_key(|test| (test.is_public, test.goals.len()));
    candidates.retain(|test| {
        let is_redundant = test.groups().all(|group| counts[&group] > 1);
        if is_redundant {
            test.all_groups().for_each(|group| *counts.entry(group).or_default() -= 1);
        }
        is_redundant
    });
    candidates
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each test is its name, whose first letter says if it is public or kept, its unit and its goals in unit 0.
    fn dropped(tests: &[(&str, usize, &[u32])]) -> Vec<String> {
        let units = Vec::from_iter(UnitId::all(2));
        let contribution = |(name, unit, goals): &(&str, usize, &[u32])| Contribution {
            unit: units[*unit],
            name: (*name).to_owned(),
            is_public: name.starts_with('p'),
            is_kept: name.starts_with('k'),
            goals: goals.iter().map(|number| units[0].goal(*number)).collect(),
        };
        let tests = Vec::from_iter(tests.iter().map(contribution));
        redundant(&tests).into_iter().map(|test| test.name.clone()).collect()
    }

    #[test]
    fn a_test_goes_only_if_others_that_may_stand_for_it_stay() {
        assert_eq!(dropped(&[("inner", 0, &[1, 2]), ("p1", 0, &[1]), ("p2", 0, &[2])]), ["inner"]);
        assert_eq!(dropped(&[("first", 0, &[1]), ("second", 0, &[1])]), ["second"]);
        assert_eq!(dropped(&[("kept", 0, &[1]), ("kept too", 0, &[1]), ("p", 0, &[1])]), [""; 0]);
        assert_eq!(dropped(&[("own", 0, &[1]), ("p of a caller", 1, &[1])]), [""; 0]);
        assert_eq!(dropped(&[("own", 0, &[1]), ("of a caller", 1, &[1])]), ["of a caller"]);
    }
}
