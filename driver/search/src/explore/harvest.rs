//! What is kept of a round.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use evocov_executor::{COVERED, Input, Status};

use super::{Candidate, Discovery, Explorer};
use crate::archive::LONG_RUN;
use crate::entry::Entry;

/// Inputs carried from one round to the next, besides the nearest to each goal.
const MOST_SEEDS: usize = 384;

#[derive(Default)]
pub struct Harvest {
    pub candidates: Vec<Candidate>,
    /// Each with the steps that it takes.
    pub seeds: Vec<(Input, u32)>,
    /// The best closeness to each goal of the unit, of any run.
    pub closeness: BTreeMap<u32, u64>,
    /// For each goal that matters and that no clean run has taken.
    pub nearest: BTreeMap<u32, Input>,
    pub spent: u64,
    pub was_cut_short: bool,
    pub discoveries: Vec<Discovery>,
}

impl Explorer<'_> {
    pub(super) fn harvest(self) -> Harvest {
        let unit = &self.known.target.goals;
        let distinct = |entries: Vec<&Rc<Entry>>| {
            let mut seen = BTreeSet::new();
            entries
                .into_iter()
                .filter(|entry| seen.insert(Rc::as_ptr(entry)))
                .cloned()
                .collect::<Vec<_>>()
        };
        let plainest = || self.plainest.values().map(|(_, entry)| entry);
        let standings =
            || unit.clone().map(|goal| (goal, &self.bench.archive.standings[goal as usize]));
        let first_to_cover = standings()
            .filter_map(|(_, it)| it.clean.as_ref().filter(|it| it.1 == COVERED))
            .map(|it| &it.0);
        let candidates =
            distinct(plainest().chain(first_to_cover).collect()).into_iter().map(|entry| {
                Candidate {
                    input: entry.input.clone(),
                    steps: entry.steps,
                    cost: self.cost(&entry),
                    uses_unset: entry.uses_unset,
                    goals: entry.goals.iter().copied().filter(|goal| unit.contains(goal)).collect(),
                }
            });
        let archive = &self.bench.archive;
        let holders = archive.standings.iter().zip(0..).flat_map(|(standing, goal)| {
            let entries = standing.clean.iter().chain(&standing.dirty).map(|it| &it.0);
            entries.filter(move |it| it.steps <= LONG_RUN || unit.contains(&goal))
        });
        let short = archive.pool.iter().filter(|it| it.steps <= LONG_RUN);
        let recent = Vec::from_iter(short.rev().take(MOST_SEEDS)).into_iter().rev();
        let seeds = distinct(plainest().chain(holders).chain(recent).collect()).into_iter();
        Harvest {
            candidates: candidates.collect(),
            seeds: seeds
                .filter(|it| it.status != Status::OutOfSteps)
                .map(|entry| (entry.input.clone(), entry.steps))
                .collect(),
            closeness: standings()
                .map(|(goal, it)| (goal, it.best()))
                .filter(|it| it.1 > 0)
                .collect(),
            nearest: standings()
                .filter(|(goal, _)| self.bench.archive.is_open(*goal))
                .filter_map(|(goal, it)| {
                    Some((goal, it.clean.as_ref().or(it.dirty.as_ref())?.0.input.clone()))
                })
                .collect(),
            spent: self.spent,
            was_cut_short: false,
            discoveries: self.discoveries.clone(),
        }
    }
}
