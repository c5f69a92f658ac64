//! Iterative deepening of step limits: a promising run that ran out of steps is tried again with more.
//! Most such runs never end, so together they may waste only a part of the budget.

use std::collections::{BTreeMap, VecDeque};

use evocov_executor::{Outcome, Run, Status};

use super::{Lineage, QueuedRun};
use crate::tuning::executions::{self as tuning, MOST_STEPS, STEPS_PER_EXECUTION};

#[derive(Default)]
pub struct StepLimitQueue {
    /// The runs that got further when they last had more steps. They need not wait for the budget.
    urgent: VecDeque<QueuedRun>,
    /// The others, by their new limits.
    waiting: BTreeMap<u32, VecDeque<QueuedRun>>,
    /// By limit, the executions that have gone into runs that did not end or that are under way.
    wasted: BTreeMap<u32, u64>,
}

/// What a run costs if it uses all its steps.
fn cost(step_limit: u32) -> u64 {
    u64::from(step_limit) / STEPS_PER_EXECUTION
}

impl StepLimitQueue {
    pub fn add(&mut self, run: &Run, lineage: Lineage) {
        let is_small = run.step_limit < tuning::SMALL_STEP_LIMIT;
        let factor = if is_small { tuning::SMALL_LIMIT_RAISE } else { tuning::LARGE_LIMIT_RAISE };
        let step_limit = run.step_limit.saturating_mul(factor).next_power_of_two().min(MOST_STEPS);
        let queue = if lineage.has_raised_limit {
            &mut self.urgent
        } else {
            self.waiting.entry(step_limit).or_default()
        };
        if step_limit > run.step_limit && queue.len() < tuning::MOST_WAITING_RUNS {
            let lineage = Lineage { has_raised_limit: true, ..lineage };
            queue.push_back(QueuedRun { run: Run { step_limit, ..run.clone() }, lineage });
        }
    }

    /// A run that a round can afford when it has spent this much. It counts as wasted until `settle`
    /// learns better.
    pub fn next(&mut self, spent: u64) -> Option<QueuedRun> {
        let next = self.urgent.pop_front().or_else(|| self.next_affordable(spent))?;
        *self.wasted.entry(next.run.step_limit).or_default() += cost(next.run.step_limit);
        Some(next)
    }

    /// The limits take turns, so that each wastes about as much as any other.
    fn next_affordable(&mut self, spent: u64) -> Option<QueuedRun> {
        let waste_after = |limit: u32| self.wasted.get(&limit).unwrap_or(&0) + cost(limit);
        let occupied = self.waiting.iter_mut().filter(|(_, queue)| !queue.is_empty());
        let (limit, queue) = occupied.min_by_key(|(limit, _)| waste_after(**limit))?;
        let allowed = tuning::WASTE_ALLOWANCE + spent / tuning::WASTE_SHARE;
        if self.wasted.values().sum::<u64>() + cost(*limit) > allowed {
            return None;
        }
        queue.pop_front()
    }

    /// Call it with the outcome of each run that `next` gave. One that ends, or that takes a goal which
    /// no other has, was no waste.
    pub fn settle(&mut self, run: &Run, outcome: &Outcome, takes_new_goal: bool) {
        if (outcome.status != Status::OutOfSteps || takes_new_goal)
            && let Some(wasted) = self.wasted.get_mut(&run.step_limit)
        {
            *wasted = wasted.saturating_sub(cost(run.step_limit));
        }
    }
}
