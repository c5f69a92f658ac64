//! One round of the search for one function: the loop of a many-objective, coverage-guided search.
//!
//! Inputs are run in batches, the first of which is the seeds. Each pass of the loop
//!
//! 1. runs the batch, and adds the runs that did better than all before to the archive (`feedback`);
//! 2. queues the runs that those call for, such as repairs (`follow_ups`, `step_limits`);
//! 3. ends the round if its budget or its patience is used up (`progress`);
//! 4. fills the next batch from the queues and the strategies (`batch`).

mod batch;
mod checksums;
#[cfg(test)]
pub(crate) mod fake;
mod feedback;
mod follow_ups;
mod progress;
mod result;
mod step_limits;
mod targets;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Instant;

use evocov_executor::{BATCH, Executor, Flags, Input, Results, Run};
use evocov_model::Result;

use crate::archive::Archive;
use crate::entry::{self, CorpusEntry};
use crate::faults::Faults;
use crate::features::Feature;
use crate::input_scope::InputScope;
use crate::knowledge::Knowledge;
use crate::mutate::MutationContext;
use crate::random::Random;
use crate::settings::Settings;
use crate::strategy::words::{WordAttempt, WordSearch};
use crate::strategy::{Attribution, Breeder, Portfolio};
use crate::tuning::rounds::{BATCH_GROWTH, FIRST_BATCH, LEAST_EXECUTIONS};
use batch::Batch;
use progress::RoundProgress;
pub use result::{Candidate, Discovery, RoundResult};
use step_limits::StepLimitQueue;

/// What a round is to search for, and with how much. All amounts are in executions.
pub struct Round<'a> {
    pub function: usize,
    /// What its inputs may set.
    pub input_scope: InputScope,
    /// The goals to cover. Others are taken as they come.
    pub wanted: Vec<u32>,
    /// The wanted goals are mutants and boundaries.
    pub is_for_mutants: bool,
    /// Goals of the function's contract that are to be taken too, even if by a run that fails.
    pub contract_goals: Vec<u32>,
    /// The inputs to start from, each with the steps that it takes.
    pub seeds: &'a [(Input, u32)],
    /// Sequences of calls that have built objects, and texts that internal inputs have found useful.
    pub pool: &'a [Input],
    pub hints: &'a [Vec<u8>],
    pub budget: u64,
    /// The round ends when it has spent about this much without progress.
    pub patience: u64,
    /// The patience once all its goals are covered, which it spends on looking for faults.
    pub fault_patience: u64,
    pub settings: &'a Settings,
}

/// What each round of a function takes over from the one before.
pub struct RoundMemory {
    pub random: Random,
    pub faults: Faults,
    words: WordSearch,
}

impl RoundMemory {
    pub fn new(random: Random) -> Self {
        Self { random, faults: Faults::default(), words: WordSearch::default() }
    }
}

/// How a run came to be in a batch.
#[derive(Clone, Copy, Default)]
struct Lineage {
    /// `None` for a seed.
    attribution: Option<Attribution>,
    /// The word of an automaton that it tries.
    word: Option<WordAttempt>,
    /// How many repairs in a row have led to it.
    repairs: u32,
    /// It follows up a run that did something new.
    is_promising: bool,
    /// The address of the instruction at which the run failed that it repairs.
    failed_at: u32,
    /// It is a run that ran out of steps, with more of them.
    has_raised_limit: bool,
}

impl Lineage {
    fn of(attribution: Attribution) -> Self {
        Self { attribution: Some(attribution), ..Self::default() }
    }

    /// That of a repair of this run.
    fn repaired(self) -> Self {
        Self { repairs: self.repairs + 1, ..self }
    }
}

/// A run that waits for room in a batch.
struct QueuedRun {
    run: Run,
    lineage: Lineage,
}

/// An entry, and its cost as a test.
struct CostedEntry {
    entry: Rc<CorpusEntry>,
    cost: usize,
}

/// The state of a round. The files of this folder each add one step of the loop to it.
struct Explorer<'a> {
    known: &'a Knowledge<'a>,
    round: &'a Round<'a>,
    executor: &'a mut dyn Executor,
    /// Those that every run of the round has.
    flags: Flags,
    breeder: Breeder<'a>,
    portfolio: Portfolio,
    words: &'a mut WordSearch,
    /// The entries in which words are still to be tried.
    word_starts: VecDeque<Rc<CorpusEntry>>,
    follow_ups: VecDeque<QueuedRun>,
    out_of_steps: StepLimitQueue,
    faults: &'a mut Faults,
    /// The channels of the seams that may have no script, since one would hide a fault.
    unscriptable: Vec<u32>,
    /// The wanted goals and those of the contract, as far as they are not settled.
    open: Vec<u32>,
    /// The plainest clean entry for each goal of the unit.
    plainest: BTreeMap<u32, CostedEntry>,
    progress: RoundProgress,
    discoveries: Vec<Discovery>,
}

pub fn explore(
    known: &Knowledge,
    round: &Round,
    executor: &mut dyn Executor,
    memory: &mut RoundMemory,
) -> Result<RoundResult> {
    let mut explorer = Explorer::new(known, round, executor, memory);
    let (mut batch, mut results) = (explorer.batch_of_seeds(), Results::default());
    let mut size = FIRST_BATCH;
    loop {
        explorer.run_batch(&mut batch, &mut results)?;
        if explorer.is_finished() {
            return Ok(explorer.into_result());
        }
        let spent = explorer.progress.spent;
        let is_late = round.settings.deadline.is_some_and(|deadline| Instant::now() >= deadline);
        if is_late && spent >= LEAST_EXECUTIONS {
            return Ok(RoundResult { was_cut_short: true, ..explorer.into_result() });
        }
        size = (size + BATCH_GROWTH).min(BATCH).min((round.budget - spent) as usize);
        explorer.fill_batch(&mut batch, size);
    }
}

impl<'a> Explorer<'a> {
    fn new(
        known: &'a Knowledge<'a>,
        round: &'a Round<'a>,
        executor: &'a mut dyn Executor,
        memory: &'a mut RoundMemory,
    ) -> Self {
        let (settings, features) = (round.settings, known.features);
        let focus =
            MutationContext::new(known, round.function, round.input_scope, &settings.samples)
                .with_pool(round.pool)
                .with_hints(round.hints);
        let mut flags = if focus.needs_calls { Flags::HISTORY } else { Flags::default() };
        if round.is_for_mutants {
            flags = flags | Flags::KILL;
        }
        if memory.faults.are_for_log {
            flags = flags | Flags::LEAKS;
        }
        let is_primary = targets::primary_goals(known, round);
        if features.has(Feature::FlagDistances) {
            targets::give_flags_distances(known, executor, &is_primary);
        }
        let archive = Archive::new(is_primary, known.contract_goals(round.function), features);
        let has_seeds = !round.seeds.is_empty();
        Self {
            known,
            round,
            executor,
            flags,
            breeder: Breeder { known, focus, random: &mut memory.random, archive },
            portfolio: Portfolio::new(settings.strategy, settings.lattice, has_seeds, features),
            words: &mut memory.words,
            word_starts: VecDeque::new(),
            follow_ups: VecDeque::new(),
            out_of_steps: StepLimitQueue::default(),
            unscriptable: memory.faults.misused_seams(known.target),
            faults: &mut memory.faults,
            open: [&round.wanted[..], &round.contract_goals].concat(),
            plainest: BTreeMap::new(),
            progress: RoundProgress::new(known, round),
            discoveries: Vec::new(),
        }
    }

    fn has(&self, feature: Feature) -> bool {
        self.known.features.has(feature)
    }

    fn batch_of_seeds(&self) -> Batch {
        let mut batch = Batch::default();
        for (input, steps) in self.round.seeds {
            batch.runs.push(self.exploring_run(input.clone(), entry::step_limit(*steps)));
            batch.lineages.push(Lineage::default());
        }
        batch
    }

    /// A run that is made for no goal in particular, and reports whatever it does better than others.
    fn exploring_run(&self, input: Input, step_limit: u32) -> Run {
        Run { input, flags: self.flags | Flags::EXPLORE, focus: 0, step_limit }
    }

    fn run_batch(&mut self, batch: &mut Batch, results: &mut Results) -> Result<()> {
        self.executor.want(if self.round.is_for_mutants { &self.open } else { &[] });
        self.conform(&mut batch.runs);
        self.executor.run(&batch.runs, results)?;

        let spent_before = self.progress.spent;
        self.learn(&batch.runs, &batch.lineages, results)?;
        let proposed = batch.first_proposed..;
        self.advance_searches(&batch.runs[proposed.clone()], &results.outcomes[proposed])?;
        self.portfolio.grant_credit(self.progress.spent - spent_before);
        self.scan()?;

        for goal in self.breeder.archive.restart_stuck_goals() {
            self.executor.forget(goal);
        }
        self.open.retain(|goal| !self.breeder.archive.is_settled(*goal));
        Ok(())
    }
}
