//! Tries the mutants that a unit's own tests leave with the tests of the units that call it.
//!
//! Mutants go by name here, since a function in a header has other goals in each unit that has it.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::{Code, Location};
use evocov_model::ids::GoalId;
use evocov_model::results::FunctionResult;
use evocov_search::unit::UnitUnderTest;
use serde::{Deserialize, Serialize};

use super::{Judge, Occasion};

/// A mutant or a boundary, as the results know it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MutantName {
    function: String,
    /// That of the function.
    location: Location,
    description: String,
}

/// What one unit's tests do to the open mutants of the others. Those that are in neither set survive.
#[derive(Default, Serialize, Deserialize)]
pub struct Verdicts {
    met: BTreeSet<MutantName>,
    undecided: BTreeSet<MutantName>,
}

impl MutantName {
    fn new(function: &str, location: &Location, description: &str) -> Self {
        Self {
            function: function.to_owned(),
            location: location.clone(),
            description: description.to_owned(),
        }
    }
}

/// The mutants and boundaries that `others` have not met, in functions that the `linked` units contain.
pub fn open_mutants<'r>(
    linked: &[&Code],
    others: impl Iterator<Item = &'r FunctionResult>,
) -> BTreeSet<MutantName> {
    let functions = linked.iter().flat_map(|code| &code.functions);
    let contained =
        BTreeSet::from_iter(functions.map(|function| (function.name(), &function.location)));
    let mut open = BTreeSet::new();
    for function in others {
        if contained.contains(&(function.name.as_str(), &function.location)) {
            for goal in
                function.mutants.iter().chain(&function.boundaries).filter(|goal| !goal.is_met)
            {
                open.insert(MutantName::new(&function.name, &function.location, &goal.description));
            }
        }
    }
    open
}

pub fn judge(
    unit: &UnitUnderTest,
    passing: &[&Test],
    open: &BTreeSet<MutantName>,
) -> Result<Verdicts> {
    let _span = tracing::info_span!("judge callees", unit = %unit.name).entered();
    let names = goals_named(unit, open);
    let mut tests = Vec::from_iter(passing.iter().copied().cloned());
    let goals = names.keys().copied().collect();
    let judgement =
        Judge::new(unit).judge(tests.iter_mut().collect(), goals, Occasion::Counting)?;
    let name = |goal: &GoalId| names[goal].clone();
    Ok(Verdicts {
        met: judgement.met.iter().flatten().map(name).collect(),
        undecided: judgement.undecided.iter().map(name).collect(),
    })
}

/// The goals in a unit's program that have these names.
fn goals_named(unit: &UnitUnderTest, names: &BTreeSet<MutantName>) -> BTreeMap<GoalId, MutantName> {
    let functions = BTreeSet::from_iter(names.iter().map(|name| name.function.as_str()));
    let mut goals = BTreeMap::new();
    for linked in unit.target.linked_units() {
        let code = unit.target.scope.units[linked];
        for function in code.functions.iter().filter(|function| functions.contains(function.name()))
        {
            for (number, words) in function.goals.clone().zip(code.describe_goals(function)) {
                let name = MutantName::new(function.name(), &function.location, words);
                if names.contains(&name) {
                    goals.insert(linked.goal(number), name);
                }
            }
        }
    }
    goals
}

pub fn apply(verdicts: &Verdicts, function: &mut FunctionResult) {
    if verdicts.met.is_empty() && verdicts.undecided.is_empty() {
        return;
    }
    for goal in
        function.mutants.iter_mut().chain(&mut function.boundaries).filter(|goal| !goal.is_met)
    {
        let name = MutantName::new(&function.name, &function.location, &goal.description);
        goal.absorb(verdicts.met.contains(&name), verdicts.undecided.contains(&name));
    }
}
