//! The runs that one run calls for: its repairs, and variants that no branch distance would lead to.
//! They are queued, and go first in the next batch.

use evocov_executor::{ENVIRONMENT, Event, Flags, Outcome, Run, Status};

use super::{Explorer, Lineage, QueuedRun};
use crate::entry::CorpusEntry;
use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::mutate::Mutator;
use crate::random::Draw;
use crate::strategy::Attribution;
use crate::tuning::executions::{CRASH_COST, WATCHDOG_COST};
use crate::tuning::repairs::{self as tuning, MOST_REPAIRS, ORDINARY_QUEUE, PROMISING_QUEUE};

/// That of a variant which is not repaired if it fails.
fn unrepairable(attribution: Option<Attribution>) -> Lineage {
    Lineage { attribution, repairs: MOST_REPAIRS, ..Lineage::default() }
}

impl Explorer<'_> {
    /// Queues a changed copy of a run, unless the change does not apply. Says whether it did.
    pub(super) fn queue_changed(
        &mut self,
        run: &Run,
        lineage: Lineage,
        change: impl FnOnce(&mut Mutator) -> Option<()>,
    ) -> bool {
        let mut run = run.clone();
        let is_changed = change(&mut self.breeder.mutator(&mut run.input, None)).is_some();
        if is_changed {
            self.follow_ups.push_back(QueuedRun { run, lineage });
        }
        is_changed
    }

    /// Notes the fault of a run that failed or leaked, and queues what may get further.
    pub(super) fn handle_failure(&mut self, run: &Run, outcome: &Outcome, lineage: Lineage) {
        // In a round with mutants, it may have been one of them that killed the worker.
        let has_killed_worker = outcome.detail == 0;
        if !(self.round.is_for_mutants && has_killed_worker) {
            self.faults.note(self.known, run, outcome);
        }
        let is_dead_word = lineage.word.is_some() && !lineage.is_promising;
        if is_dead_word || self.queue_stubbed_out(run, outcome, lineage) {
            return;
        }
        match outcome.status {
            Status::Crashed if has_killed_worker => self.progress.spent += CRASH_COST,
            Status::OutOfSteps => self.handle_out_of_steps(run, outcome, lineage),
            Status::Null | Status::InputOverflow | Status::Discarded => {
                self.queue_repair(run, outcome, lineage)
            }
            _ => {}
        }
    }

    fn handle_out_of_steps(&mut self, run: &Run, outcome: &Outcome, lineage: Lineage) {
        if self.has(Feature::EndScript)
            && lineage.is_promising
            && lineage.repairs < tuning::MOST_SCRIPT_ENDINGS
        {
            self.queue_changed(run, lineage.repaired(), |mutator| mutator.end_script());
        }
        let was_ended_by_watchdog = outcome.steps < run.step_limit;
        if was_ended_by_watchdog {
            self.progress.spent += WATCHDOG_COST;
        } else if self.has(Feature::MoreSteps) && lineage.is_promising {
            self.out_of_steps.add(run, lineage);
        }
    }

    fn queue_repair(&mut self, run: &Run, outcome: &Outcome, lineage: Lineage) {
        if lineage.repairs >= MOST_REPAIRS {
            return;
        }
        let random = &mut *self.breeder.random;
        let fails_as_before = outcome.place == lineage.failed_at;
        let is_promising =
            lineage.is_promising && !(fails_as_before && random.happens(tuning::ABANDON_SERIES));
        let is_wanted = if is_promising {
            self.follow_ups.len() < PROMISING_QUEUE
        } else {
            self.follow_ups.len() < ORDINARY_QUEUE && !random.happens(tuning::SKIP_REPAIR)
        };
        if is_wanted {
            let next = Lineage { is_promising, failed_at: outcome.place, ..lineage.repaired() };
            self.queue_changed(run, next, |mutator| mutator.repair(outcome, lineage.repairs));
        }
    }

    /// Says whether a run's trace shows an object of the wrong type, and its repair is queued.
    pub(super) fn queue_type_repair(
        &mut self,
        run: &Run,
        trace: &[Event],
        lineage: Lineage,
    ) -> bool {
        let next = Lineage { is_promising: true, ..lineage.repaired() };
        lineage.repairs < MOST_REPAIRS
            && self.queue_changed(run, next, |mutator| mutator.repair_type(trace))
    }

    /// Tries a promising run again without the function of another unit that it ended in. That may need
    /// far more state of its own than this unit shows. Says whether a run is queued.
    pub(super) fn queue_stubbed_out(
        &mut self,
        run: &Run,
        outcome: &Outcome,
        lineage: Lineage,
    ) -> bool {
        let Some(channel) = outcome.seam else { return false };
        self.has(Feature::StubOutFailures)
            && self.round.input_scope == InputScope::Seams
            && lineage.is_promising
            && lineage.repairs < MOST_REPAIRS
            && self.queue_changed(run, lineage.repaired(), |mutator| mutator.stub_out(channel))
    }

    /// Only a sanitizer sees a mutant go past the end of an input. A test can see it if there is more of
    /// that input than the code is told.
    pub(super) fn queue_slack(&mut self, run: &Run, last_byte: u64, lineage: Lineage) {
        if self.has(Feature::MutantSlack)
            && lineage.repairs < tuning::MOST_SLACK_REPAIRS
            && self.follow_ups.len() < ORDINARY_QUEUE
        {
            self.queue_changed(run, lineage.repaired(), |mutator| mutator.add_slack(last_byte));
        }
    }

    /// Fault injection: an allocation whose failure nothing checks has no branch to lead the search to it.
    pub(super) fn queue_failing_allocations(
        &mut self,
        entry: &CorpusEntry,
        attribution: Option<Attribution>,
    ) {
        let target = self.known.target;
        let has_failure = entry.input.word(target, ENVIRONMENT) != 0;
        if !self.has(Feature::FailEachAllocation)
            || has_failure
            || self.follow_ups.len() > PROMISING_QUEUE
        {
            return;
        }
        for number in 0..entry.allocations.min(tuning::MOST_FAILED_ALLOCATIONS) {
            let mut run = self.exploring_run(entry.input.clone(), entry.step_limit());
            run.input.set_bits(target, ENVIRONMENT, 1 << number, u64::MAX);
            run.flags = run.flags | Flags::LEAKS;
            self.follow_ups.push_back(QueuedRun { run, lineage: unrepairable(attribution) });
        }
    }

    /// An input of many calls is too slow to be a parent often, so it gets some children at once.
    pub(super) fn queue_longer_series(
        &mut self,
        entry: &CorpusEntry,
        attribution: Option<Attribution>,
    ) {
        let is_long = entry.input.calls.iter().any(|call| call.repeat >= tuning::LONG_SERIES);
        if !is_long || !self.has(Feature::ExtendLongSeries) {
            return;
        }
        let run = self.exploring_run(entry.input.clone(), entry.step_limit());
        for _ in 0..tuning::LONG_SERIES_CHILDREN {
            self.queue_changed(&run, unrepairable(attribution), |mutator| {
                mutator.extend_series(entry)
            });
        }
    }
}
