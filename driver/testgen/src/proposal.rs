//! A test that has yet to be verified, and the steps that all ways of proposing one share: shrinking
//! its input, recording it, and naming it.

use evocov_executor::{Executor, Input, Outcome, Run, Worker};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_search::objectives::{Objective, Worth};
use evocov_search::tuning::executions::MOST_STEPS;
use evocov_search::unit::{UnitUnderTest, goal_numbers};

use crate::shrink::{natural, shrink, texts};
use crate::{naming, write_up};

pub(crate) struct Proposal {
    /// Its name need not be unique.
    pub test: Test,
    /// It branches on memory that was never set, so it must be refused even if it passes.
    pub uses_unset: bool,
    /// The function whose search found it.
    pub function: FunctionId,
    /// The input as that search has it, before shrinking.
    pub source: Input,
    /// What it covers if it passes.
    pub goals: Vec<GoalId>,
    /// The goal that it is named after.
    pub headline: GoalId,
}

impl Proposal {
    /// Records an input of a function's search as it is, and names it after that function. `None`
    /// if the input cannot be written down, or does not always end alike.
    pub fn record(
        unit: &UnitUnderTest,
        worker: &mut Worker,
        function: FunctionId,
        input: Input,
        step_limit: u32,
    ) -> Result<Option<Self>> {
        let reach = unit.reach(function);
        let written = write_up::test(unit.target, worker, reach, input.clone(), step_limit)?;
        let Some(written) = written else { return Ok(None) };
        let (scenario, expected) = (written.scenario, written.recording.expected);
        let goals = unit.reported_goals(&written.recording.goals);
        let first_own = goals.iter().copied().find(|goal| goal.unit == unit.id);
        let headline = if unit.is_own(function) { Some(unit.entry(function)) } else { first_own };
        let is_tested_here = unit.is_own(function) || unit.is_overridden(function);
        let is_allowed = scenario.is_public || (is_tested_here && !unit.settings.public_only);
        let (Some(headline), true) = (headline, is_allowed) else { return Ok(None) };
        let proposal = Self {
            test: Test { scenario, expected, ..Test::default() },
            uses_unset: written.uses_unset,
            function,
            source: input,
            goals,
            headline,
        };
        Ok(Some(proposal.named_after(unit, headline)))
    }

    /// Records a test that is kept for something other than a goal. `slug` ends its name, and
    /// `covers` says what it is for.
    pub fn record_for(
        unit: &UnitUnderTest,
        worker: &mut Worker,
        function: FunctionId,
        input: Input,
        slug: &str,
        covers: String,
    ) -> Result<Option<Self>> {
        let mut proposal = Self::record(unit, worker, function, input, MOST_STEPS)?;
        if let Some(Self { test, .. }) = &mut proposal {
            test.name = format!("{}_{slug}", unit.code.id_of(test.called()));
            test.covers = covers;
        }
        Ok(proposal)
    }

    pub fn takes(&self, goal: GoalId) -> bool {
        self.goals.contains(&goal)
    }

    pub fn named_after(mut self, unit: &UnitUnderTest, goal: GoalId) -> Self {
        let (owner, words) = (unit.function(unit.owner(goal)), unit.describe(goal));
        self.test.function = owner.name().to_owned();
        self.test.covers = words.to_owned();
        self.test.name = naming::plain_name(unit, &self.test, goal);
        self.headline = goal;
        self
    }
}

/// What a test is kept for, and must still do when its input has been shrunk.
pub(crate) struct Duty<'a> {
    pub objective: Objective,
    /// The goals in question, sorted.
    pub goals: &'a [GoalId],
    pub worth: Worth,
}

impl<'a> Duty<'a> {
    /// That of taking all these goals.
    pub fn to_take(objective: Objective, goals: &'a [GoalId]) -> Self {
        Self { objective, goals, worth: Worth::of_all(goals) }
    }

    /// The simplest form of an input that is worth as much.
    pub fn shrink(
        &self,
        unit: &UnitUnderTest,
        worker: &mut Worker,
        input: &Input,
        step_limit: u32,
    ) -> Result<Input> {
        if self.objective == Objective::Mutation {
            worker.want(&goal_numbers(self.goals));
        }
        let is_worth_as_much = |_: &Input, outcome: &Outcome, taken: &[u32]| {
            self.objective.worth(self.goals, outcome, taken) == Some(self.worth)
        };
        let start =
            Run { input: input.clone(), flags: self.objective.flags(), focus: 0, step_limit };
        let start = natural::with_preamble(&unit.known, worker, start, &is_worth_as_much)?;
        let input = shrink(&unit.known, worker, start.clone(), &is_worth_as_much)?;
        let shrunk = Run { input, ..start };
        let input = natural::without_failing_makers(
            &unit.known,
            worker,
            shrunk.clone(),
            &is_worth_as_much,
        )?;
        let input = natural::with_named_makers(
            &unit.known,
            worker,
            Run { input, ..shrunk.clone() },
            &is_worth_as_much,
        )?;
        let shrunk = Run { input, ..shrunk };
        let input = natural::public_form(&unit.known, worker, shrunk.clone(), &is_worth_as_much)?;
        texts::with_words(&unit.known, worker, Run { input, ..shrunk }, &is_worth_as_much)
    }
}
