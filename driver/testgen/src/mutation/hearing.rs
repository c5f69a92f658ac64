//! Tries some goals with one test after another, in one worker, until each goal is met.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{
    Event, Executor, Flags, Input, PlannedTest, Results, Run, Status, Trial, Worker, lower_whole,
};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::Change;
use evocov_model::ids::GoalId;
use evocov_search::tuning::endings::TESTS_PER_MUTANT;
use evocov_search::tuning::executions::MOST_STEPS;

use super::{Judge, Occasion};
use crate::finish::reserve::Reserve;
use crate::finish::whole_step_limit;

/// A mutant is left undecided after so many trials that tell nothing. Each may be a long run, and
/// further tests seldom tell more.
const MOST_FRUITLESS_TRIALS: u32 = 4;
/// Of the assertions that might kill a mutant, so many are tried. The plan leaves out some places.
const MOST_WITNESSES: usize = 3;
/// As many as the replay of a stored test gets.
const STEP_LIMIT: u32 = 4 * MOST_STEPS;

/// What one test has shown.
#[derive(Clone, Default)]
pub(super) struct TestReport {
    pub met: Vec<GoalId>,
    pub undecided: BTreeSet<GoalId>,
    /// The undecided mutants that were suspects.
    pub deceptive: BTreeSet<GoalId>,
    /// The mutants that it meets, and that the worker had no steps left for.
    pub untried: BTreeSet<GoalId>,
    /// The mutants that change what a public test does, and pass its assertions.
    pub overlooked: BTreeSet<GoalId>,
    /// The steps of the test itself.
    pub steps: u32,
}

pub(super) struct Hearing<'j, 'a> {
    judge: &'j Judge<'a>,
    worker: &'j mut Worker,
    open: BTreeSet<GoalId>,
    occasion: Occasion,
    fruitless_trials: BTreeMap<GoalId, u32>,
    /// How many tests' reserves have been tried against each mutant.
    reserves_tried: BTreeMap<GoalId, u32>,
}

impl<'j, 'a> Hearing<'j, 'a> {
    pub fn new(
        judge: &'j Judge<'a>,
        worker: &'j mut Worker,
        open: BTreeSet<GoalId>,
        occasion: Occasion,
    ) -> Self {
        let (fruitless_trials, reserves_tried) = Default::default();
        Self { judge, worker, open, occasion, fruitless_trials, reserves_tried }
    }

    pub fn hear(&mut self, test: &mut Test, report: &mut TestReport) -> Result<()> {
        if self.open.is_empty() {
            return Ok(());
        }
        let Ok(input) = lower_whole(self.judge.unit.target, &test.scenario) else {
            // It is too large for the worker, so nothing is known of what it runs.
            report.undecided.extend(self.open.iter().filter(|goal| self.judge.is_mutant(**goal)));
            return Ok(());
        };
        let open = Vec::from_iter(self.open.iter().copied());
        let mut suspects = self.suspects(&input, Flags::default(), &open, report)?;
        if self.occasion == Occasion::Counting {
            // Without its initialisation, a variable may happen to hold a value that does no harm.
            let is_unsuspected_deletion = |goal: &GoalId| {
                let site = self.judge.goal(*goal).site.as_ref();
                site.is_some_and(|site| site.change == Change::Deletion) && !suspects.contains(goal)
            };
            let deletions = Vec::from_iter(open.into_iter().filter(is_unsuspected_deletion));
            suspects.extend(self.suspects(&input, Flags::ZERO_STACK, &deletions, report)?);
        }
        let mut planned = None;
        for goal in suspects {
            if !self.judge.is_mutant(goal) || self.kills(test, &mut planned, goal, report)? {
                self.open.remove(&goal);
                report.met.push(goal);
            }
        }
        Ok(())
    }

    /// Gives a public test, once it has been heard, what it has in reserve against the mutants that it overlooks.
    pub fn draw_on_reserve(&mut self, test: &mut Test, report: &mut TestReport) -> Result<()> {
        let (judge, steps) = (self.judge, report.steps);
        let (target, step_limit) = (judge.unit.target, whole_step_limit(steps));
        let mut mutants = &report.overlooked & &self.open;
        mutants.retain(|mutant| {
            let tried = self.reserves_tried.entry(*mutant).or_default();
            *tried += 1;
            *tried <= TESTS_PER_MUTANT
        });
        if mutants.is_empty() {
            return Ok(());
        }
        let reserve = Reserve::of(target, self.worker, test, step_limit)?;
        let fullest = match &reserve {
            Some(own) => {
                PlannedTest::new(target, self.worker, &judge.planner, &own.fullest, own.steps)?
            }
            None => None,
        };
        let (mut planned, mut has_grown) = (None, false);
        for mutant in mutants {
            let mut is_killed =
                has_grown && self.trial(test, steps, &mut planned, mutant)? == Trial::Fails;
            if !is_killed
                && let (Some(reserve), Some(fullest)) = (&reserve, &fullest)
                && let Some(place) = fullest.failing_place(self.worker, judge.number(mutant))?
                && let Some(stronger) = reserve.strengthened(target, self.worker, test, &place)?
            {
                let mut own = None;
                is_killed = self.trial(&stronger, reserve.steps, &mut own, mutant)? == Trial::Fails;
                if is_killed {
                    (*test, planned) = (stronger, own);
                }
            }
            if !is_killed && self.is_own(test, mutant) {
                is_killed = self.trial(test, steps, &mut planned, mutant)? == Trial::Passes
                    && self.add_witness(test, &mut planned, mutant, steps)?;
            }
            if is_killed {
                has_grown = true;
                self.open.remove(&mutant);
                report.met.push(mutant);
            }
        }
        Ok(())
    }

    /// Whether a mutant is in the function that a test calls, or in the one that it is kept for.
    fn is_own(&self, test: &Test, mutant: GoalId) -> bool {
        let code = self.judge.unit.target.scope.units[mutant.unit];
        let name = code.functions[self.judge.goal(mutant).function as usize].name();
        name == test.called() || name == test.function
    }

    fn trial(
        &mut self,
        test: &Test,
        steps: u32,
        planned: &mut Option<PlannedTest<'a>>,
        mutant: GoalId,
    ) -> Result<Trial> {
        self.judge.trial(self.worker, test, steps, planned, mutant, self.occasion)
    }

    /// Of some goals: the boundaries that an input touches, and the mutants that change what it does.
    fn suspects(
        &mut self,
        input: &Input,
        fill: Flags,
        goals: &[GoalId],
        report: &mut TestReport,
    ) -> Result<BTreeSet<GoalId>> {
        if goals.is_empty() {
            return Ok(BTreeSet::new());
        }
        let numbers = Vec::from_iter(goals.iter().map(|goal| self.judge.number(*goal)));
        let flags = Flags::KILL | Flags::GOALS | Flags::EVERY_CALL | fill;
        let run = Run { input: input.clone(), flags, focus: 0, step_limit: STEP_LIMIT };
        let mut results = Results::default();
        self.worker.want(&numbers);
        self.worker.run(&[run], &mut results)?;
        let outcome = &results.outcomes[0];
        if outcome.status == Status::Crashed && outcome.detail == 0 {
            return self.suspects_by_halves(input, fill, goals, report);
        }
        report.steps = outcome.steps;
        let (target, mut suspects) = (self.judge.unit.target, BTreeSet::new());
        for event in results.events(0) {
            let (list, number) = match *event {
                Event::Goal(number) => (&mut suspects, number),
                Event::Undecided(number) => (&mut report.undecided, number),
                Event::Untried(number) => (&mut report.untried, number),
                _ => continue,
            };
            let goal = target.goal_id(number);
            if goals.binary_search(&goal).is_ok() {
                list.insert(goal);
            }
        }
        Ok(suspects)
    }

    /// Some mutant has killed the worker, and so lost the results of the others. Bisection finds it.
    fn suspects_by_halves(
        &mut self,
        input: &Input,
        fill: Flags,
        goals: &[GoalId],
        report: &mut TestReport,
    ) -> Result<BTreeSet<GoalId>> {
        if let [goal] = goals {
            report.undecided.insert(*goal);
            return Ok(BTreeSet::new());
        }
        let (first, second) = goals.split_at(goals.len() / 2);
        Ok(&self.suspects(input, fill, first, report)?
            | &self.suspects(input, fill, second, report)?)
    }

    fn kills(
        &mut self,
        test: &mut Test,
        planned: &mut Option<PlannedTest<'a>>,
        mutant: GoalId,
        report: &mut TestReport,
    ) -> Result<bool> {
        match self.trial(test, report.steps, planned, mutant)? {
            Trial::Fails => Ok(true),
            Trial::Passes if test.scenario.is_public => {
                report.overlooked.insert(mutant);
                Ok(false)
            }
            Trial::Passes if self.occasion == Occasion::Strengthening => {
                self.add_witness(test, planned, mutant, report.steps)
            }
            Trial::Passes => Ok(false),
            Trial::Unknown => {
                report.undecided.insert(mutant);
                report.deceptive.insert(mutant);
                let trials = self.fruitless_trials.entry(mutant).or_default();
                *trials += 1;
                if *trials == MOST_FRUITLESS_TRIALS {
                    self.open.remove(&mutant);
                }
                Ok(false)
            }
        }
    }

    /// Gives a test an assertion of a place that only the mutant writes, if that kills it.
    fn add_witness(
        &mut self,
        test: &mut Test,
        planned: &mut Option<PlannedTest<'a>>,
        mutant: GoalId,
        steps: u32,
    ) -> Result<bool> {
        let Some(passing) = planned else { return Ok(false) };
        let witnesses = passing.witnesses(self.worker, self.judge.number(mutant))?;
        for witness in witnesses.into_iter().take(MOST_WITNESSES) {
            test.expected.values.push(witness);
            let mut stronger = None;
            if self.trial(test, steps, &mut stronger, mutant)? == Trial::Fails {
                *planned = stronger;
                return Ok(true);
            }
            test.expected.values.pop();
        }
        Ok(false)
    }
}
