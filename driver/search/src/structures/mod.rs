//! Every structure that a predicate accepts, once up to isomorphism.
//!
//! A field has its first value until the predicate reads it. Each run then gives a candidate for each
//! other value of each field that it was the first to read, and a pointer may lead to only one new node.

mod choices;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use evocov_executor::{
    BATCH, COVERED, Cell, Event, Flags, Input, Results, Run, Status, Target, Worker, lift,
};
use evocov_model::Result;
use evocov_model::case::Scenario;
use rayon::prelude::*;

use crate::knowledge::Knowledge;
use choices::{Choice, Chooser};

/// The work is shared out once it has so many parts.
const PARTS: usize = 1024;
const PARTS_PER_WORKER: usize = 16;

#[derive(Clone, Copy)]
pub struct Bounds {
    /// Exactly so many, besides the object that is passed.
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
struct Candidate {
    base: Arc<Input>,
    change: Option<(Cell, Choice)>,
    /// The reads, and then the cells of the next read, that have had their other values.
    decided: (u32, u32),
    nodes: u32,
}

struct Enumerator<'a, F> {
    chooser: Chooser<'a>,
    keep: F,
    runs: AtomicU64,
}

/// `None` if it takes more runs than the bounds allow. Without `is_listed`, the scenarios are `None`.
pub fn enumerate(
    target: &Target,
    predicate: usize,
    bounds: Bounds,
    is_listed: bool,
) -> Result<Option<Census<Option<Box<Scenario>>>>> {
    let keep = |input: &Input| is_listed.then(|| lift(target, input, &[]).map(Box::new))?;
    census(&Knowledge::new(target), predicate, bounds, keep)
}

/// `predicate` is a callable that takes one pointer to a struct. Each input is a call to it.
pub(crate) fn census<T: Send>(
    known: &Knowledge,
    predicate: usize,
    bounds: Bounds,
    keep: impl Fn(&Input) -> T + Sync,
) -> Result<Option<Census<T>>> {
    let this =
        Enumerator { chooser: Chooser { known, predicate, bounds }, keep, runs: AtomicU64::new(0) };
    let start = this.chooser.start().map(|it| Candidate {
        base: Arc::new(it),
        change: None,
        decided: (0, 0),
        nodes: 0,
    });
    let mut pending = Vec::from_iter(start);
    let mut all = this.explore(&mut pending, PARTS)?;
    let parts = pending.into_par_iter().chunks(PARTS_PER_WORKER).with_max_len(1);
    for part in parts.map(|mut it| this.explore(&mut it, usize::MAX)).collect::<Result<Vec<_>>>()? {
        all.valid.extend(part.valid);
        all.faults += part.faults;
    }
    all.runs = this.runs.into_inner();
    Ok((all.runs <= bounds.most_runs).then_some(all))
}

impl<T, F: Fn(&Input) -> T> Enumerator<'_, F> {
    /// Until nothing is pending, or `enough` is.
    fn explore(&self, pending: &mut Vec<Candidate>, enough: usize) -> Result<Census<T>> {
        let (bounds, mut census) =
            (self.chooser.bounds, Census { valid: Vec::new(), faults: 0, runs: 0 });
        let (mut worker, mut runs, mut results) =
            (self.worker()?, Vec::<Run>::new(), Results::default());
        let step_limit = 1000 + 100 * (bounds.highest + 1).pow(2);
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
                candidate
                    .change
                    .and_then(|(cell, choice)| self.chooser.apply(&mut run.input, cell, choice));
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

    /// One that measures no distances.
    fn worker(&self) -> Result<Worker> {
        let target = self.chooser.known.target;
        let mut worker = target.worker()?;
        worker.mute_monitors();
        target.goals.clone().for_each(|goal| worker.set_best(goal, COVERED));
        Ok(worker)
    }

    fn branch(
        &self,
        parent: &Candidate,
        input: &Input,
        reads: &[Event],
        pending: &mut Vec<Candidate>,
    ) {
        let (target, mut base, mut cells) = (self.chooser.known.target, None, Vec::new());
        for (read, event) in (0..).zip(reads).skip(parent.decided.0 as usize) {
            let Event::Read { address, size } = *event else { continue };
            cells.clear();
            target
                .cells(input, address..address.saturating_add(size), &mut |cell| cells.push(cell));
            // A struct that is copied may have members that were read before.
            let is_old = |cell: &Cell| {
                cells.len() > 1 && reads[..read as usize].iter().any(|it| matches!(*it, Event::Read { address, size } if (address..address + size).contains(&cell.address)))
            };
            for (part, cell) in
                (0..).zip(&cells).filter(|it| (read, it.0) >= parent.decided && !is_old(it.1))
            {
                let decided =
                    if part as usize + 1 == cells.len() { (read + 1, 0) } else { (read, part + 1) };
                for choice in self.chooser.others(input, *cell, parent.nodes) {
                    pending.push(Candidate {
                        base: Arc::clone(base.get_or_insert_with(|| Arc::new(input.clone()))),
                        change: Some((*cell, choice)),
                        decided,
                        nodes: parent.nodes + u32::from(matches!(choice, Choice::Node(_))),
                    });
                }
            }
        }
    }
}
