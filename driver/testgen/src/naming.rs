//! Words a test for its reader: its name, its variables, and its constants as the code names them.
//!
//! A name is the function that is called, what comes of that, and when: `table_set_returns_full_when_
//! count_equals_capacity`. Tests that would have the same name are told apart by their inputs.

mod conditions;
pub mod constants;
mod inputs;
mod outcome;
mod overloads;
mod variables;

use std::collections::{BTreeMap, BTreeSet};

use evocov_analysis::flow::ValueFlow;
use evocov_model::binding::Bindings;
use evocov_model::case::{Test, is_identifier_char};
use evocov_model::code::Role;
use evocov_model::ids::GoalId;
use evocov_search::unit::UnitUnderTest;

pub(crate) use conditions::slug;

/// A name has room for so many characters, and at least for so many after its function's.
const LONGEST_NAME: usize = 72;
const LEAST_ROOM: usize = 44;
/// Of the facts about a test's inputs, so many of the rarest may go into its name.
const MOST_FACTS: usize = 6;

/// A test that is to be stored.
pub(crate) struct Draft<'a> {
    pub test: &'a Test,
    /// The goal to name it after, unless it is kept for something else and has its name.
    pub headline: Option<GoalId>,
}

/// The tests as they are to be stored. Each has a name that no other has, nor any of the `others`.
pub(crate) fn finish(unit: &UnitUnderTest, drafts: &[Draft], others: &[&Test]) -> Vec<Test> {
    let scope = &unit.target.scope;
    let flow = ValueFlow::of(scope);
    let mut tests = Vec::from_iter(drafts.iter().map(|draft| draft.test.clone()));
    for test in &mut tests {
        variables::rename(scope, test);
        constants::name_inputs(scope, &flow, test);
        constants::name_outputs(scope, &flow, test);
    }
    let facts_of = |test: &Test| inputs::facts(Bindings { scope, scenario: &test.scenario });
    let mut counts = BTreeMap::<(String, String), usize>::new();
    for test in others.iter().copied().chain(&tests) {
        for fact in facts_of(test) {
            *counts.entry((test.called().to_owned(), fact)).or_default() += 1;
        }
    }
    let mut taken =
        BTreeMap::from_iter(others.iter().map(|test| (test.name.clone(), facts_of(test))));
    for (test, draft) in tests.iter_mut().zip(drafts) {
        let mut facts = facts_of(test);
        facts.sort_by_key(|fact| counts[&(test.called().to_owned(), fact.clone())]);
        let is_free = |name: &String| {
            !taken.contains_key(name) && !unit.code.identifiers.contains(&format!("test_{name}"))
        };
        let mut names = vec![test.name.clone()];
        if let Some(goal) = draft.headline {
            let parts = NameParts::new(unit, test, goal, &facts);
            // What the test that has the plain name does too would not tell the two apart.
            let twin = BTreeSet::from_iter(taken.get(&parts.plain()).into_iter().flatten());
            names = parts.names(facts.iter().filter(|fact| !twin.contains(fact)));
        }
        let free = names.iter().find(|name| is_free(name)).cloned();
        test.name = free.unwrap_or_else(|| evocov_model::free_name(&names[0], "_", is_free));
        taken.insert(test.name.clone(), facts);
    }
    tests
}

/// The name of a test that is kept for this goal, without regard to other tests.
pub(crate) fn plain_name(unit: &UnitUnderTest, test: &Test, goal: GoalId) -> String {
    NameParts::new(unit, test, goal, &[]).plain()
}

struct NameParts {
    function: String,
    outcome: Option<String>,
    /// The first is the one that says most.
    conditions: Vec<String>,
    /// The words of a goal that the name should rest on only if nothing else is left.
    last_resort: Option<String>,
}

impl NameParts {
    /// `facts` are those of the test's inputs, with the rarest first.
    fn new(unit: &UnitUnderTest, test: &Test, goal: GoalId, facts: &[String]) -> Self {
        let bindings = Bindings { scope: &unit.target.scope, scenario: &test.scenario };
        let mut conditions = Vec::from_iter(inputs::failure(&test.scenario));
        let (mut words, mut last_resort) = (goal_words(unit, goal), None);
        if test.scenario.is_public && !is_known_to_callers(unit, test, goal) {
            last_resort = words.take();
        }
        conditions.extend(words);
        if conditions.is_empty() {
            // A function without branches has one ordinary test, which needs no condition.
            let is_entry = unit.goal(goal).role == Role::Entry;
            conditions
                .extend(facts.iter().find(|fact| !is_entry || fact.ends_with("_is_null")).cloned());
        }
        let function = unit.code.id_of(test.called()).into_owned()
            + &overloads::suffix(bindings.scope, test.called());
        Self {
            function,
            outcome: outcome::words(bindings, &test.expected),
            conditions,
            last_resort,
        }
    }

    fn join(&self, outcome: Option<&String>, conditions: &[&String]) -> String {
        let mut name = self.function.clone();
        name.extend(outcome.map(|outcome| format!("_{outcome}")));
        for (at, condition) in conditions.iter().enumerate() {
            let joint = match at {
                _ if condition.starts_with(inputs::AFTER) => "",
                0 => "when_",
                _ => "and_",
            };
            name += &format!("_{joint}{condition}");
        }
        name
    }

    fn room(&self) -> usize {
        LONGEST_NAME.max(self.function.len() + LEAST_ROOM)
    }

    /// The name of a test that has no twin.
    fn plain(&self) -> String {
        let condition = Vec::from_iter(self.conditions.first());
        let mut name = self.join(self.outcome.as_ref(), &condition);
        if name.len() > self.room() && !condition.is_empty() {
            name = self.join(None, &condition);
        }
        while name.len() > self.room() {
            name.truncate(name.rfind('_').unwrap_or(0).max(self.function.len()));
        }
        name
    }

    /// The names that the test may have, with the best first.
    fn names<'a>(&'a self, facts: impl Iterator<Item = &'a String>) -> Vec<String> {
        let (first, outcome) = (self.conditions.first(), self.outcome.as_ref());
        let facts = facts.filter(|fact| !self.conditions.contains(fact)).take(MOST_FACTS);
        let details = Vec::from_iter(self.conditions.iter().skip(1).chain(facts));
        let mut names = vec![self.plain()];
        for detail in details.iter().copied() {
            // One that is about the same thing as the condition says it more exactly.
            let subject = |words: &str| words.split("_is_").next().map(str::to_owned);
            let first = first.filter(|first| subject(first) != subject(detail));
            let both = Vec::from_iter(first.into_iter().chain([detail]));
            names.extend([self.join(outcome, &both), self.join(None, &both)]);
        }
        for detail in details.iter().copied().chain(&self.last_resort) {
            names.extend([self.join(outcome, &[detail]), self.join(None, &[detail])]);
        }
        for (at, detail) in details.iter().enumerate() {
            names.extend(details[..at].iter().map(|other| self.join(None, &[other, detail])));
        }
        names.retain(|name| name.len() <= self.room());
        names
    }
}

/// Whether a goal is in the function that is called, and about its parameters or the interface. A caller
/// knows nothing of helpers and locals, and they may be renamed.
fn is_known_to_callers(unit: &UnitUnderTest, test: &Test, goal: GoalId) -> bool {
    let parameters = &unit.function(unit.owner(goal)).declaration.parameters;
    let is_known = |word: &str| {
        parameters.iter().any(|parameter| parameter.name == word)
            || unit.code.exposure.globals.contains(word)
            || unit.code.exposure.functions.contains(word)
    };
    let mut words = unit.describe(goal).split(|letter| !is_identifier_char(letter));
    // The fields of a method's object stand in its conditions by their bare names.
    test.function == test.called() && (unit.code.has_thunk(&test.function) || words.any(is_known))
}

/// `None` for an entry and for a mutant, which are about no condition.
fn goal_words(unit: &UnitUnderTest, goal: GoalId) -> Option<String> {
    // The words of a monitor's goal are too long for a name, so those of its last edge stand in.
    let owner = unit.function(unit.owner(goal));
    let edge = unit.goal(goal).edge.filter(|edge| owner.goals.contains(edge));
    let edge = edge.map_or(goal, |edge| unit.id.goal(edge));
    match unit.goal(edge).role {
        Role::Entry | Role::Mutant => None,
        Role::Boundary => Some(conditions::boundary_slug(unit.describe(edge))),
        _ => Some(conditions::slug(unit.describe(edge))),
    }
}
