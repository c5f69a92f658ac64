//! Runs that ran out of steps and are to get more. Most never end, so they share a part of the budget.

use std::collections::{BTreeMap, VecDeque};

use evocov_executor::{Outcome, Run, Status};

use super::{MOST_STEPS, Origin, STEPS_PER_EXECUTION};
use crate::archive::LONG_RUN;

/// For each limit.
const MOST_WAITING: usize = 32;
/// They may waste so many executions, and one in so many of all.
const ALLOWANCE: u64 = 4096;
const SHARE: u64 = 5;

#[derive(Default)]
pub struct Waiting {
    /// Those that got further when they last had more.
    urgent: VecDeque<(Run, Origin)>,
    /// The others, by their new limits.
    runs: BTreeMap<u32, VecDeque<(Run, Origin)>>,
    /// By limit: what has gone into those that did not end, or that are under way.
    wasted: BTreeMap<u32, u64>,
}

fn cost(step_limit: u32) -> u64 {
    u64::from(step_limit) / STEPS_PER_EXECUTION
}

impl Waiting {
    pub fn add(&mut self, run: &Run, origin: Origin) {
        let factor = if run.step_limit < 4 * LONG_RUN { 16 } else { 4 };
        let step_limit = run.step_limit.saturating_mul(factor).next_power_of_two().min(MOST_STEPS);
        let queue = if origin.is_extended {
            &mut self.urgent
        } else {
            self.runs.entry(step_limit).or_default()
        };
        if step_limit > run.step_limit && queue.len() < MOST_WAITING {
            queue.push_back((
                Run { step_limit, ..run.clone() },
                Origin { is_extended: true, ..origin },
            ));
        }
    }

    /// One that is affordable when a round has spent this much. Each limit gets a like part.
    pub fn next(&mut self, spent: u64) -> Option<(Run, Origin)> {
        if let Some(next) = self.urgent.pop_front() {
            *self.wasted.entry(next.0.step_limit).or_default() += cost(next.0.step_limit);
            return Some(next);
        }
        let total: u64 = self.wasted.values().sum();
        let then = |limit: &u32| self.wasted.get(limit).unwrap_or(&0) + cost(*limit);
        let due = self.runs.iter_mut().filter(|it| !it.1.is_empty());
        let (limit, queue) = due
            .min_by_key(|it| then(it.0))
            .filter(|it| total + cost(*it.0) <= ALLOWANCE + spent / SHARE)?;
        *self.wasted.entry(*limit).or_default() += cost(*limit);
        queue.pop_front()
    }

    /// Call it with the outcome of each run that `next` gave, and whether that took a goal that no
    /// other has. Says if it is getting on, as an endless loop does not, and yet needs still more steps.
    pub fn settle(&mut self, run: &Run, outcome: &Outcome, takes_more: bool) -> bool {
        if outcome.status != Status::OutOfSteps || takes_more {
            self.wasted
                .entry(run.step_limit)
                .and_modify(|it| *it = it.saturating_sub(cost(run.step_limit)));
        }
        outcome.status == Status::OutOfSteps && takes_more
    }
}
