//! What is kept of a round: candidates for tests, and the seeds of the next round.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use evocov_executor::{COVERED, Input, Status};
use evocov_model::results::Strategy;

use super::Explorer;
use crate::entry::CorpusEntry;
use crate::tuning::executions::LONG_RUN;
use crate::tuning::rounds::MOST_CORPUS_SEEDS;

#[derive(Default)]
pub struct RoundResult {
    pub candidates: Vec<Candidate>,
    /// Each with the steps that it takes.
    pub seeds: Vec<(Input, u32)>,
    /// The best closeness of any run, for each goal of the unit that one has reached.
    pub closeness: BTreeMap<u32, u64>,
    /// The nearest input to each primary goal that no clean run has taken.
    pub nearest: BTreeMap<u32, Input>,
    /// In executions.
    pub spent: u64,
    /// The deadline ended the round.
    pub was_cut_short: bool,
    pub discoveries: Vec<Discovery>,
}

/// An input that ends cleanly, and so may become a test.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub input: Input,
    pub steps: u32,
    /// It is lower for a plainer test.
    pub cost: usize,
    /// The goals of the unit that it takes, sorted.
    pub goals: Vec<u32>,
    /// Its path depends on memory that nothing has set, so it can make a finding but no test.
    pub uses_unset: bool,
}

/// The first covering of a wanted goal.
#[derive(Clone, Copy)]
pub struct Discovery {
    pub goal: u32,
    /// The executions that the round had spent when it happened.
    pub spent: u64,
    /// `None` if a seed took the goal.
    pub strategy: Option<Strategy>,
}

impl Explorer<'_> {
    pub(super) fn into_result(self) -> RoundResult {
        let (mut closeness, mut nearest) = (BTreeMap::new(), BTreeMap::new());
        for goal in self.known.target.goals.clone() {
            let record = self.breeder.archive.record(goal);
            if record.best() > 0 {
                closeness.insert(goal, record.best());
            }
            if self.breeder.archive.is_open(goal)
                && let Some(attempt) = record.clean.as_ref().or(record.failed.as_ref())
            {
                nearest.insert(goal, attempt.entry.input.clone());
            }
        }
        RoundResult {
            candidates: self.candidates(),
            seeds: self.seeds(),
            closeness,
            nearest,
            spent: self.progress.spent,
            was_cut_short: false,
            discoveries: self.discoveries,
        }
    }

    /// For each goal of the unit, the plainest entry that takes it and the first that did.
    fn candidates(&self) -> Vec<Candidate> {
        let target = self.known.target;
        let mut entries = Vec::from_iter(self.plainest.values().map(|plainest| &plainest.entry));
        for goal in target.goals.clone() {
            if let Some(first) = &self.breeder.archive.record(goal).clean
                && first.closeness == COVERED
            {
                entries.push(&first.entry);
            }
        }
        let candidate = |entry: &CorpusEntry| Candidate {
            input: entry.input.clone(),
            steps: entry.steps,
            cost: entry.cost(self.known),
            goals: entry.goals.iter().copied().filter(|goal| target.goals.contains(goal)).collect(),
            uses_unset: entry.uses_unset,
        };
        distinct(entries).map(candidate).collect()
    }

    /// The plainest entries, the nearest to each goal, and the latest of the corpus. A slow one is kept
    /// only for a goal of the unit itself.
    fn seeds(&self) -> Vec<(Input, u32)> {
        let (target, archive) = (self.known.target, &self.breeder.archive);
        let mut entries = Vec::from_iter(self.plainest.values().map(|plainest| &plainest.entry));
        for goal in 0..target.goal_count {
            for attempt in archive.record(goal).clean.iter().chain(&archive.record(goal).failed) {
                if attempt.entry.steps <= LONG_RUN || target.goals.contains(&goal) {
                    entries.push(&attempt.entry);
                }
            }
        }
        let fast = Vec::from_iter(archive.corpus.iter().filter(|entry| entry.steps <= LONG_RUN));
        entries.extend(&fast[fast.len().saturating_sub(MOST_CORPUS_SEEDS)..]);
        entries.retain(|entry| entry.status != Status::OutOfSteps);
        distinct(entries).map(|entry| (entry.input.clone(), entry.steps)).collect()
    }
}

/// Each entry once, in the order in which they first appear.
fn distinct(entries: Vec<&Rc<CorpusEntry>>) -> impl Iterator<Item = &CorpusEntry> {
    let mut seen = BTreeSet::new();
    entries.into_iter().filter(move |entry| seen.insert(Rc::as_ptr(entry))).map(Rc::as_ref)
}
