//! The user's reasons why goals need no test: those in the settings, and exclusion comments in the code.

use evocov_model::code::{Code, Condition, Function, Location, Role};
use evocov_model::criteria::{Criterion, Justification};
use evocov_model::ids::{FunctionId, GoalId};

use crate::unit::UnitUnderTest;

/// Something that a justification may be of.
pub struct Justifiable<'a> {
    pub function: Option<&'a str>,
    pub description: &'a str,
    /// `None` if it has no one line, so that no comment can exclude it.
    pub location: Option<&'a Location>,
    /// Whether a comment that excludes only branches applies to it.
    pub is_branch: bool,
}

impl Justifiable<'_> {
    /// A reason in the settings goes before that of a comment.
    pub fn reason<'r>(&self, code: &'r Code, stated: &'r [Justification]) -> Option<&'r str> {
        let stated = stated.iter().find(|justification| {
            self.function.is_some_and(|name| justification.function.matches(name))
                && justification.goal.as_ref().is_none_or(|goal| goal == self.description)
        });
        if let Some(justification) = stated {
            return Some(&justification.reason);
        }
        let location = self.location?;
        let comment = code.exclusions.iter().find(|exclusion| {
            (self.is_branch || !exclusion.is_for_branches)
                && exclusion.file == location.file
                && exclusion.lines.contains(&location.line)
        });
        Some(&comment?.reason)
    }
}

pub(crate) fn of_goal<'a>(unit: &UnitUnderTest<'a>, goal: GoalId) -> Option<&'a str> {
    // Putting goals in words takes time, and most projects justify nothing.
    if unit.code.exclusions.is_empty() && unit.settings.justifications.is_empty() {
        return None;
    }
    let role = unit.goal(goal).role;
    let justifiable = Justifiable {
        function: Some(unit.function(unit.owner(goal)).name()),
        description: unit.describe(goal),
        location: (role != Role::Of(Criterion::Path)).then(|| unit.location(goal)),
        is_branch: !matches!(role, Role::Entry | Role::Of(Criterion::Block))
            && !role.adds_strength(),
    };
    justifiable.reason(unit.code, &unit.settings.justifications)
}

/// Why a condition of a function needs no independence pair.
pub fn of_independence<'a>(
    unit: &UnitUnderTest<'a>,
    function: FunctionId,
    condition: &Condition,
) -> Option<&'a str> {
    let justifiable = Justifiable {
        function: Some(unit.function(function).name()),
        description: &describe_independence(unit, condition),
        location: Some(&condition.location),
        is_branch: true,
    };
    justifiable.reason(unit.code, &unit.settings.justifications)
}

/// The words for a condition's having an effect of its own on its decision.
pub fn describe_independence(unit: &UnitUnderTest, condition: &Condition) -> String {
    independence_words(unit.describe(unit.id.goal(condition.first_goal + 1)))
}

/// Turns "a > 0 is true" into "a > 0 decides", and keeps the number that may follow.
fn independence_words(true_outcome: &str) -> String {
    let (condition, number) = true_outcome.rsplit_once(" is true").unwrap_or((true_outcome, ""));
    format!("{condition} decides{number}")
}

/// All that a justification may name in a function.
pub fn goal_words(code: &Code, function: &Function) -> Vec<String> {
    let goals = code.describe_goals(function);
    let true_outcomes = goals.iter().filter(|words| words.contains(" is true"));
    goals.iter().cloned().chain(true_outcomes.map(|words| independence_words(words))).collect()
}
