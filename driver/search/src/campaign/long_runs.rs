//! Follows up the goals that only runs which were out of steps or stack have taken. Each gets a test, is
//! left to a finding, or is found to be nobody's fault.

use std::collections::BTreeSet;

use evocov_executor::{Flags, Results, Run, Status, Worker};
use evocov_model::Result;
use evocov_model::case::FindingKind;
use rayon::prelude::*;

use super::{Campaign, Search};
use crate::explore::{Candidate, MOST_STEPS};
use crate::{entry, faults};

/// So many runs of a function may turn out to be too long for a test. Each costs as much as a search.
const MOST_FAILURES: usize = 2;

impl Campaign<'_> {
    pub(super) fn finish_long_runs(&mut self) -> Result<()> {
        let open = &self.wanted - &self.found();
        let mut searches = std::mem::take(&mut self.searches);
        let has_work = |search: &&mut Search| {
            search.memory.faults.endless.keys().any(|goal| open.contains(goal))
        };
        let jobs = Vec::from_iter(searches.values_mut().filter(has_work));
        let result = jobs.into_par_iter().with_max_len(1).try_for_each(|search| {
            self.with_worker(|worker| self.follow_up(worker, search, open.clone()))
        });
        self.searches = searches;
        result
    }

    fn follow_up(
        &self,
        worker: &mut Worker,
        search: &mut Search,
        mut open: BTreeSet<u32>,
    ) -> Result<()> {
        let (target, mut failures, mut has_hang) = (self.known.target, 0, false);
        for (goal, fault) in search.memory.faults.endless.clone() {
            if !open.contains(&goal) || search.blameless.contains(&goal) {
                continue;
            }
            if fault.outcome.status == Status::StackOverflow {
                let outcome = faults::reproduce(worker, fault.run.input, MOST_STEPS)?;
                search.blameless.extend(outcome.status.is_clean().then_some(goal));
                continue;
            }
            // Only the watchdog ends a run that has steps left, and it would again.
            if fault.outcome.steps < fault.run.step_limit {
                continue;
            }
            if failures == MOST_FAILURES {
                search.blameless.extend((!has_hang).then_some(goal));
                continue;
            }
            let (input, patience) =
                (fault.run.input, faults::patience(FindingKind::Hang, fault.rank.0));
            let run = Run { input, flags: Flags::GOALS, focus: 0, step_limit: MOST_STEPS };
            if fault.rank.0 && faults::hangs(target, worker, &run.input, patience)? {
                (failures, has_hang) = (failures + 1, true);
                continue;
            }
            let mut results = Results::default();
            worker.run(std::slice::from_ref(&run), &mut results)?;
            let (outcome, mut goals) = (&results.outcomes[0], results.goals(0));
            goals.retain(|goal| target.goals.contains(goal));
            open.retain(|goal| goals.binary_search(goal).is_err());
            match outcome.status {
                Status::Returned | Status::Trapped if search.useless.contains(&run.input) => {}
                Status::Returned | Status::Trapped => {
                    let (steps, input) = (outcome.steps, run.input);
                    let cost = entry::cost(target, &input, steps);
                    search.candidates.push(Candidate {
                        input,
                        steps,
                        cost,
                        goals,
                        uses_unset: false,
                    });
                }
                Status::OutOfSteps => {
                    failures += 1;
                    if !fault.rank.0 && faults::hangs(target, worker, &run.input, patience)? {
                        has_hang = true;
                    } else {
                        search.blameless.extend(goals);
                    }
                }
                Status::Discarded => search.blameless.extend(goals),
                _ => search.memory.faults.note(&self.known, &run, outcome),
            }
        }
        Ok(())
    }
}
