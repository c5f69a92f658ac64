//! Follows up the goals that only runs which ran out of steps or stack have taken. Each such goal
//! gets a test, or is left to a finding, or turns out to be nobody's fault.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{Executor, Flags, Input, Results, Run, Status, Worker};
use evocov_model::Result;
use evocov_model::ids::GoalId;

use crate::corpus::{CoveringInput, FunctionSearch};
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::entry;
use crate::faults::{self, Fault};
use crate::tuning::executions::MOST_STEPS;
use crate::tuning::stages::MOST_OVERLONG_RUNS;
use crate::unit::UnitUnderTest;

#[derive(Debug)]
pub struct FinishLongRuns;

impl Stage for FinishLongRuns {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        let open = state.ledger.wanted() - &state.found();
        let mut jobs = BTreeMap::new();
        for (function, search) in &state.searches {
            let mut faults = Vec::new();
            for (number, fault) in &search.memory.faults.endless {
                let goal = state.unit.target.goal_id(*number);
                if open.contains(&goal) {
                    faults.push((goal, fault.clone()));
                }
            }
            if !faults.is_empty() {
                jobs.insert(*function, faults);
            }
        }
        state.each_search(jobs, |unit, _, search, faults| {
            unit.runner.with_worker(|worker| {
                let open = open.clone();
                let mut follow_up =
                    FollowUp { unit, worker, search, open, overlong_runs: 0, has_hang: false };
                faults.into_iter().try_for_each(|(goal, fault)| follow_up.settle(goal, fault))
            })
        })
    }
}

/// The work on one function's long runs.
struct FollowUp<'a> {
    unit: &'a UnitUnderTest<'a>,
    worker: &'a mut Worker,
    search: &'a mut FunctionSearch,
    open: BTreeSet<GoalId>,
    overlong_runs: usize,
    has_hang: bool,
}

impl FollowUp<'_> {
    fn settle(&mut self, goal: GoalId, fault: Fault) -> Result<()> {
        if !self.open.contains(&goal) || self.search.blameless.contains(&goal) {
            return Ok(());
        }
        let is_contrived = fault.rank.is_contrived;
        if fault.outcome.status == Status::StackOverflow {
            // With a deeper stack it may end well, though no test gets one.
            if faults::diagnose(self.worker, fault.run.input, MOST_STEPS)?.outcome.status.is_clean()
            {
                self.search.blameless.insert(goal);
            }
        } else if fault.outcome.steps < fault.run.step_limit {
            // Only the watchdog ends a run that has steps left, and it would again.
        } else if self.overlong_runs == MOST_OVERLONG_RUNS {
            if !self.has_hang {
                self.search.blameless.insert(goal);
            }
        } else if is_contrived && self.hangs(&fault.run.input, is_contrived)? {
            // The test for a contrived hang is cheaper than a full run, so it comes first.
            self.overlong_runs += 1;
        } else {
            self.run_in_full(fault.run.input, is_contrived)?;
        }
        Ok(())
    }

    fn hangs(&mut self, input: &Input, is_contrived: bool) -> Result<bool> {
        let hang_limit = faults::hang_limit(is_contrived);
        let hangs = faults::hangs(self.unit.target, self.worker, input, hang_limit)?;
        self.has_hang |= hangs;
        Ok(hangs)
    }

    /// Runs an input with all the steps that a test may take.
    fn run_in_full(&mut self, input: Input, is_contrived: bool) -> Result<()> {
        let (unit, mut results) = (self.unit, Results::default());
        let run = Run { input, flags: Flags::GOALS, focus: 0, step_limit: MOST_STEPS };
        self.worker.run(std::slice::from_ref(&run), &mut results)?;
        let (outcome, mut goals) = (&results.outcomes[0], unit.reported_goals(&results.goals(0)));
        goals.retain(|goal| goal.unit == unit.id);
        self.open.retain(|goal| goals.binary_search(goal).is_err());
        match outcome.status {
            Status::Returned | Status::Trapped if self.search.discarded.contains(&run.input) => {}
            Status::Returned | Status::Trapped => {
                let (steps, input) = (outcome.steps, run.input);
                let cost = entry::cost(unit.target, &input, steps);
                let covering = CoveringInput { input, steps, cost, goals, uses_unset: false };
                self.search.covering.push(covering);
            }
            Status::OutOfSteps => {
                self.overlong_runs += 1;
                if is_contrived || !self.hangs(&run.input, is_contrived)? {
                    self.search.blameless.extend(goals);
                }
            }
            Status::Discarded => self.search.blameless.extend(goals),
            _ => self.search.memory.faults.note(&unit.known, &run, outcome),
        }
        Ok(())
    }
}
