//! The runs that one run calls for: its repairs, and variants that no distance would lead to.

use evocov_executor::{BATCH, ENVIRONMENT, Flags, Outcome, Run, Status};
use rand::RngExt;

use super::{Explorer, MOST_REPAIRS, Origin};
use crate::entry::Entry;
use crate::liberty::Liberty;
use crate::strategy::Source;

/// What it counts for to restart the worker, and to wait for its watchdog.
const CRASH_COST: u64 = 256;
const WATCHDOG_COST: u64 = 100_000;
/// Of each input that covers something new, so many allocations are made to fail in turn.
const MOST_FAILURES: u32 = 16;
const LONG_SERIES: u32 = 64;
const SEQUELS: u32 = 12;

impl Explorer<'_> {
    /// An allocation whose failure nothing checks has no branch to lead the search to it.
    pub(super) fn fail_each_allocation(&mut self, entry: &Entry, source: Option<Source>) {
        let target = self.known.target;
        if entry.input.word(target, ENVIRONMENT) != 0 || self.repaired.len() > 4 * BATCH {
            return;
        }
        for number in 0..entry.allocations.min(MOST_FAILURES) {
            let (mut input, flags) =
                (entry.input.clone(), self.flags | Flags::EXPLORE | Flags::LEAKS);
            input.set_bits(target, ENVIRONMENT, 1 << number, u64::MAX);
            let run = Run { input, flags, focus: 0, step_limit: entry.step_limit() };
            self.repaired
                .push_back((run, Origin { repairs: MOST_REPAIRS, source, ..Origin::default() }));
        }
    }

    /// An input of many calls is too dear to be a parent often, so it gets some children at once.
    pub(super) fn follow_long_series(&mut self, entry: &Entry, source: Option<Source>) {
        let is_long = entry.input.calls.iter().any(|it| it.repeat >= LONG_SERIES);
        for _ in (0..SEQUELS).filter(|_| is_long) {
            let mut run = Run {
                input: entry.input.clone(),
                flags: self.flags | Flags::EXPLORE,
                focus: 0,
                step_limit: entry.step_limit(),
            };
            if self.bench.mutator(&mut run.input, None).go_on(entry).is_some() {
                self.repaired.push_back((
                    run,
                    Origin { repairs: MOST_REPAIRS, source, ..Origin::default() },
                ));
            }
        }
    }

    /// Only a sanitizer sees a mutant go past the end of an input. A test can see it if there is
    /// more of that input than the code is told.
    pub(super) fn add_slack(&mut self, run: &Run, last_byte: u64, origin: Origin) {
        let mut run = run.clone();
        if origin.repairs < 4
            && self.repaired.len() < BATCH / 4
            && self.bench.mutator(&mut run.input, None).add_slack(last_byte).is_some()
        {
            self.repaired.push_back((run, Origin { repairs: origin.repairs + 1, ..origin }));
        }
    }

    /// Tries again without the function of another unit that a run has ended in. What that needs of
    /// its own state may be far more than this unit shows.
    pub(super) fn stub_out(&mut self, run: &Run, outcome: &Outcome, origin: Origin) -> Option<()> {
        let channel = outcome
            .seam
            .filter(|_| self.round.liberty == Liberty::Seams && origin.repairs < MOST_REPAIRS)?;
        let mut run = run.clone();
        self.bench.mutator(&mut run.input, None).stub_out(channel)?;
        self.repaired.push_back((run, Origin { repairs: origin.repairs + 1, ..origin }));
        Some(())
    }

    pub(super) fn note_failure(&mut self, run: &Run, outcome: &Outcome, origin: Origin) {
        // It may have been a mutant that killed the worker.
        if !self.round.kills || outcome.detail != 0 {
            self.faults.note(self.known, run, outcome);
        }
        if origin.word.is_some() && !origin.is_promising {
            return;
        }
        if origin.is_promising && self.stub_out(run, outcome, origin).is_some() {
            return;
        }
        if outcome.status == Status::OutOfSteps && origin.is_promising && origin.repairs == 0 {
            let mut run = run.clone();
            if self.bench.mutator(&mut run.input, None).end_script().is_some() {
                self.repaired.push_back((run, Origin { repairs: 1, ..origin }));
            }
        }
        match outcome.status {
            Status::Crashed if outcome.detail == 0 => self.spent += CRASH_COST,
            Status::OutOfSteps if outcome.steps < run.step_limit => self.spent += WATCHDOG_COST,
            Status::OutOfSteps if origin.is_promising => self.waiting.add(run, origin),
            Status::Null | Status::InputOverflow | Status::Discarded
                if origin.repairs < MOST_REPAIRS =>
            {
                // A repair that fails in the same way again may be one of an endless series.
                let is_promising = origin.is_promising
                    && (outcome.place != origin.place || !self.bench.random.random_ratio(1, 8));
                let room = if is_promising { 4 * BATCH } else { BATCH / 4 };
                if self.repaired.len() < room
                    && (is_promising || !self.bench.random.random_ratio(1, 4))
                {
                    let mut run = run.clone();
                    if self
                        .bench
                        .mutator(&mut run.input, None)
                        .repair(outcome, origin.repairs)
                        .is_some()
                    {
                        self.repaired.push_back((
                            run,
                            Origin {
                                repairs: origin.repairs + 1,
                                is_promising,
                                place: outcome.place,
                                ..origin
                            },
                        ));
                    }
                }
            }
            _ => {}
        }
    }
}
