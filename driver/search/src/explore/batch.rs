//! Fills a batch of runs, and makes the further runs that go with each batch: scans, and the traces that
//! local searches need.

use evocov_executor::{Flags, Outcome, Results, Run};
use evocov_model::Result;
use evocov_model::results::Strategy;

use super::{Explorer, Lineage, QueuedRun};
use crate::conform::conform_all;
use crate::entry::CorpusEntry;
use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::strategy::{Attribution, TracedMove, scan};
use crate::tuning::executions::TRACE_COST;
use crate::tuning::rounds::{FOLLOW_UP_QUARTERS, PREPARED_QUARTERS, RAISED_LIMIT_QUARTERS};
use crate::tuning::strategies::scan::{LENGTH, MOST_PER_BATCH, RAMP_END, RAMP_START};
use crate::tuning::strategies::words::START_DIVISOR;

/// One batch is refilled throughout a round, which reuses the memory of its inputs.
#[derive(Default)]
pub struct Batch {
    pub runs: Vec<Run>,
    /// One for each run.
    pub lineages: Vec<Lineage>,
    /// The runs from this one on are those that the strategies proposed.
    pub first_proposed: usize,
}

impl Explorer<'_> {
    /// Follow-up runs come first, then runs with more steps, then words, and then the strategies' runs.
    pub(super) fn fill_batch(&mut self, batch: &mut Batch, size: usize) {
        let quarters = |count: usize| size * count / 4;
        let follow_ups = self.follow_ups.len().min(quarters(FOLLOW_UP_QUARTERS));
        let mut prepared = Vec::from_iter(self.follow_ups.drain(..follow_ups));
        let raised = std::iter::from_fn(|| self.out_of_steps.next(self.progress.spent));
        prepared.extend(raised.take(quarters(RAISED_LIMIT_QUARTERS)));
        while prepared.len() < quarters(PREPARED_QUARTERS)
            && let Some(word) = self.next_word()
        {
            prepared.push(word);
        }

        batch.runs.resize_with(size, Run::default);
        batch.lineages.clear();
        batch.first_proposed = prepared.len();
        for (place, queued) in batch.runs.iter_mut().zip(prepared) {
            *place = queued.run;
            batch.lineages.push(queued.lineage);
        }
        let mut flags = self.flags | Flags::EXPLORE;
        if self.is_on_plateau() {
            // What is nothing new elsewhere may be a step forward behind the conditions that guard a goal.
            flags = flags | Flags::AT_FOCUS;
        }
        let proposed = &mut batch.runs[batch.first_proposed..];
        for run in proposed.iter_mut() {
            run.flags = flags;
        }
        let attribute = |attribution| batch.lineages.push(Lineage::of(attribution));
        self.portfolio.propose(&mut self.breeder, proposed, attribute);
    }

    /// Brings inputs within the constraints. Every new input must pass here before it is run.
    pub(super) fn conform(&self, runs: &mut [Run]) {
        let target = self.known.target;
        for Run { input, .. } in runs.iter_mut() {
            input.is_public = self.round.input_scope.is_public();
            if self.unscriptable.iter().any(|channel| input.pointer(target, *channel) != 0) {
                for channel in &self.unscriptable {
                    input.set_pointer(target, *channel, 0);
                }
                input.collect_garbage();
            }
        }
        conform_all(self.known, runs);
    }

    /// Scans and words belong to local search, and are no use against mutants.
    fn may_enumerate(&self) -> bool {
        !self.round.is_for_mutants
            && self.round.settings.strategy.is_none_or(|only| only == Strategy::Local)
    }

    fn next_word(&mut self) -> Option<QueuedRun> {
        let is_due = self.has(Feature::AutomatonWords)
            && self.may_enumerate()
            && self.round.input_scope > InputScope::Calls
            && self.progress.spent > self.round.settings.budget / START_DIVISOR;
        if !is_due {
            return None;
        }
        let (mut run, word) = self.words.propose(self.known, &mut self.word_starts)?;
        run.flags = self.flags | Flags::EXPLORE | Flags::LOOKUPS;
        Some(QueuedRun {
            run,
            lineage: Lineage { word: Some(word), ..Lineage::of(Attribution::extra()) },
        })
    }

    /// Makes the scans that go with a batch. The longer nothing has helped, the more there are.
    pub(super) fn scan(&mut self) -> Result<()> {
        if !self.has(Feature::Scan) || !self.may_enumerate() {
            return Ok(());
        }
        let rise =
            RAMP_END.abs_diff(RAMP_START) * self.progress.idle() / self.round.patience.max(1);
        let due = rise.saturating_add_signed(RAMP_START).min(MOST_PER_BATCH);
        let affordable = self.round.budget.saturating_sub(self.progress.spent) / u64::from(LENGTH);
        let (mut runs, mut scans) = (Vec::new(), Vec::new());
        for _ in 0..due.min(affordable) {
            let mut run = Run { flags: self.flags | Flags::EXPLORE, ..Run::default() };
            if let Some(scan) = scan::propose(&mut self.breeder, &mut run) {
                runs.push(run);
                scans.push(scan);
            }
        }
        let (mut results, start) = (Results::default(), self.progress.spent);
        self.conform(&mut runs);
        self.executor.scan(self.known.target, &mut runs, &scans, &mut results)?;
        self.learn(&runs, &vec![Lineage::of(Attribution::extra()); runs.len()], &results)?;
        self.progress.note_scans_since(start);
        Ok(())
    }

    /// Tells local searches and swarms how their runs did, and traces the inputs that the former move to.
    pub(super) fn advance_searches(&mut self, runs: &[Run], outcomes: &[Outcome]) -> Result<()> {
        let mut moves = self.portfolio.observe(&mut self.breeder, runs, outcomes);
        for run in &mut moves {
            run.flags = self.flags | Flags::TRACE | Flags::GOALS;
        }
        let (mut results, mut traces) = (Results::default(), Vec::new());
        self.conform(&mut moves);
        self.executor.run(&moves, &mut results)?;
        for (number, (run, outcome)) in moves.into_iter().zip(&results.outcomes).enumerate() {
            let cost = TRACE_COST + self.progress.cost_of(&run, outcome);
            self.progress.spent += cost;
            self.portfolio.charge(&mut self.breeder, Attribution::to(Strategy::Local), cost);
            let events = results.events(number);
            let is_open = |goal| goal == run.focus;
            let entry = CorpusEntry::new(
                self.known,
                run.input,
                outcome,
                events,
                self.round.input_scope,
                is_open,
            );
            traces.push(TracedMove { entry, closeness: outcome.focus_closeness });
        }
        self.portfolio.receive_traces(&mut self.breeder, traces);
        Ok(())
    }
}
