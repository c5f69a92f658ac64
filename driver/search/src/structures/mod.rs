//! Bounded-exhaustive generation in the manner of Korat: every structure that a predicate accepts, once
//! up to isomorphism.
//!
//! A field keeps its first value until the predicate reads it. Each run then gives a candidate for
//! each other value of each field that it was the first to read, so fields that do not matter are
//! never varied. A pointer may lead to any existing node but to only one new one, which rules out
//! isomorphic copies.

mod choices;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use evocov_executor::{
    BATCH, COVERED, Cell, Event, Executor, Flags, Input, Results, Run, Status, Target, Worker, lift,
};
use evocov_model::Result;
use evocov_model::case::Scenario;
use rayon::prelude::*;

use crate::knowledge::Knowledge;
use crate::tuning::faults::{CANDIDATES_PER_WORKER, PARALLEL_CANDIDATES, predicate_step_limit};
use choices::{Chooser, FieldChoice};

#[derive(Clone, Copy)]
pub struct Bounds {
    /// A structure has exactly this many nodes, besides the object that is passed.
    pub nodes: u32,
    /// Numbers that the user has not bounded go from zero to this.
    pub highest: u32,
    pub most_runs: u64,
}

pub struct Census<T> {
    /// In the same order every time.
    pub valid: Vec<T>,
    /// Candidates on which the predicate crashed or did not end. They count as invalid.
    pub faults: u64,
    pub runs: u64,
}

/// A change to an input that has been run.
struct CandidateStructure {
    base: Arc<Input>,
    change: Option<(Cell, FieldChoice)>,
    /// The fields that were read before this point have had their other values tried already.
    decided: ReadPosition,
    nodes: u32,
}

/// A cell within the sequence of a run's reads. One read covers several cells if it copies a struct.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
struct ReadPosition {
    read: u32,
    cell: u32,
}

struct Enumerator<'a, F> {
    chooser: Chooser<'a>,
    keep: F,
    runs: AtomicU64,
}

/// Returns `None` if that takes more runs than the bounds allow. Unless `is_listed`, the structures
/// are only counted, and their scenarios are `None`.
pub fn enumerate(
    target: &Target,
    predicate: usize,
    bounds: Bounds,
    is_listed: bool,
) -> Result<Option<Census<Option<Box<Scenario>>>>> {
    let keep =
        |input: &Input| if is_listed { lift(target, input, &[]).map(Box::new) } else { None };
    census(&Knowledge::new(target), predicate, bounds, keep)
}

/// `predicate` is a callable that takes one pointer to a struct. Each input is a call to it.
pub(crate) fn census<T: Send>(
    known: &Knowledge,
    predicate: usize,
    bounds: Bounds,
    keep: impl Fn(&Input) -> T + Sync,
) -> Result<Option<Census<T>>> {
    let _span = tracing::info_span!("enumerate structures", nodes = bounds.nodes).entered();
    let this =
        Enumerator { chooser: Chooser { known, predicate, bounds }, keep, runs: AtomicU64::new(0) };
    let start = this.chooser.start().map(|input| CandidateStructure {
        base: Arc::new(input),
        change: None,
        decided: ReadPosition::default(),
        nodes: 0,
    });
    let mut pending = Vec::from_iter(start);
    let mut all = this.explore(&mut pending, PARALLEL_CANDIDATES)?;
    let parent = tracing::Span::current();
    let parts = pending.into_par_iter().chunks(CANDIDATES_PER_WORKER).with_max_len(1);
    for part in parts
        .map(|mut candidates| {
            let _span = tracing::info_span!(parent: &parent, "part").entered();
            this.explore(&mut candidates, usize::MAX)
        })
        .collect::<Result<Vec<_>>>()?
    {
        all.valid.extend(part.valid);
        all.faults += part.faults;
    }
    all.runs = this.runs.into_inner();
    Ok((all.runs <= bounds.most_runs).then_some(all))
}

impl<T, F: Fn(&Input) -> T> Enumerator<'_, F> {
    /// Runs candidates until none is pending, or until `enough` are.
    fn explore(&self, pending: &mut Vec<CandidateStructure>, enough: usize) -> Result<Census<T>> {
        let (bounds, mut census) =
            (self.chooser.bounds, Census { valid: Vec::new(), faults: 0, runs: 0 });
        let (mut worker, mut runs, mut results) =
            (self.worker()?, Vec::<Run>::new(), Results::default());
        let step_limit = predicate_step_limit(bounds.highest);
        while (1..enough).contains(&pending.len())
            && self.runs.load(Ordering::Relaxed) <= bounds.most_runs
        {
            let batch = pending.split_off(pending.len().saturating_sub(BATCH));
            runs.resize_with(runs.len().max(batch.len()), || Run {
                flags: Flags::READS,
                step_limit,
                ..Run::default()
            });
            for (run, candidate) in runs.iter_mut().zip(&batch) {
                run.input.clone_from(&candidate.base);
                if let Some((cell, choice)) = candidate.change {
                    self.chooser.apply(&mut run.input, cell, choice);
                }
            }
            worker.run(&runs[..batch.len()], &mut results)?;
            self.runs.fetch_add(batch.len() as u64, Ordering::Relaxed);
            for (at, (candidate, outcome)) in batch.iter().zip(&results.outcomes).enumerate() {
                if outcome.status == Status::Returned
                    && outcome.address != 0
                    && candidate.nodes == bounds.nodes
                {
                    census.valid.push((self.keep)(&runs[at].input));
                }
                census.faults += u64::from(!outcome.status.is_clean());
                self.branch(candidate, &runs[at].input, results.events(at), pending);
            }
        }
        Ok(census)
    }

    /// A worker that measures no branch distances, which makes it faster.
    fn worker(&self) -> Result<Worker> {
        let target = self.chooser.known.target;
        let mut worker = target.worker()?;
        worker.mute_monitors();
        for goal in target.goals.clone() {
            worker.set_best(goal, COVERED);
        }
        Ok(worker)
    }

    /// Adds the candidates that differ from a run's input in one field that it read.
    fn branch(
        &self,
        parent: &CandidateStructure,
        input: &Input,
        reads: &[Event],
        pending: &mut Vec<CandidateStructure>,
    ) {
        let (target, mut base, mut cells) = (self.chooser.known.target, None, Vec::new());
        for (read, event) in (0..).zip(reads).skip(parent.decided.read as usize) {
            let Event::Read { address, size } = *event else { continue };
            cells.clear();
            target
                .cells(input, address..address.saturating_add(size), &mut |cell| cells.push(cell));
            // A struct that is copied may have members that were read before.
            let is_old = |cell: &Cell| {
                let covers = |earlier: &Event| matches!(*earlier, Event::Read { address, size } if (address..address + size).contains(&cell.address));
                cells.len() > 1 && reads[..read as usize].iter().any(covers)
            };
            for (part, cell) in (0..).zip(&cells) {
                let position = ReadPosition { read, cell: part };
                if position < parent.decided || is_old(cell) {
                    continue;
                }
                let decided = if part as usize + 1 == cells.len() {
                    ReadPosition { read: read + 1, cell: 0 }
                } else {
                    ReadPosition { read, cell: part + 1 }
                };
                for choice in self.chooser.others(input, *cell, parent.nodes) {
                    pending.push(CandidateStructure {
                        base: Arc::clone(base.get_or_insert_with(|| Arc::new(input.clone()))),
                        change: Some((*cell, choice)),
                        decided,
                        nodes: parent.nodes + u32::from(matches!(choice, FieldChoice::Node(_))),
                    });
                }
            }
        }
    }
}
