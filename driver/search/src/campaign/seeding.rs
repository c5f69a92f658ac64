//! Inputs to start from: sample files, calls that were captured, and what callers pass.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{Input, arguments_of, lower};
use evocov_model::Result;
use evocov_model::case::Scenario;
use rayon::prelude::*;

use super::Campaign;
use crate::entry;
use crate::explore::Candidate;
use crate::liberty::Liberty;
use crate::mutate::{Focus, Mutator};

/// For each function, so many of its callers' inputs are followed into it.
const MOST_CALLERS: usize = 12;
const MOST_LEVELS: usize = 4;
/// A heavier input would slow every child of it.
const HEAVIEST_ARGUMENTS: usize = 256;
/// What a real input is taken to need, until it has run.
const CAPTURED_STEPS: u32 = 1 << 18;
const STEPS_PER_SAMPLE_BYTE: u32 = 64;

impl Campaign<'_> {
    /// Call it before `skip`.
    pub fn seed_with_captures(&mut self, scenarios: &[Scenario]) {
        for input in scenarios.iter().filter_map(|it| lower(self.known.target, it).ok()) {
            if let Some(search) =
                input.calls.last().and_then(|it| self.searches.get_mut(&(it.callable as usize)))
            {
                search.has_captures = true;
                search.seeds.push((input, CAPTURED_STEPS));
            }
        }
    }

    /// Each function that takes a buffer or a string gets each sample.
    pub(super) fn seed_with_samples(&mut self) {
        let (known, samples) = (&self.known, &self.settings.samples[..]);
        for (function, search) in &mut self.searches {
            let focus = Focus::plain(known, *function, Liberty::Api);
            for sample in samples {
                let (mut input, random) = (Input::default(), &mut search.random);
                let mut mutator = Mutator::new(known, &mut input, random, &focus);
                mutator.start(true);
                if mutator.put_sample(sample).is_some() {
                    search.seeds.push((input, sample.len() as u32 * STEPS_PER_SAMPLE_BYTE));
                }
            }
        }
    }

    /// The functions to search, in groups by how far they are from one that none of the others calls.
    pub(super) fn callers_first(&self) -> Vec<Vec<usize>> {
        let calls = |a: &usize, b: &usize| self.known.reaches[*a].functions.contains(b);
        let (mut left, mut levels) =
            (BTreeSet::from_iter(self.searches.keys().copied()), Vec::new());
        while !left.is_empty() {
            let is_last = levels.len() + 1 == MOST_LEVELS;
            // Functions that call each other share a level.
            let is_next = |it: &&usize| {
                is_last || left.iter().all(|other| !calls(other, it) || calls(it, other))
            };
            let level = Vec::from_iter(left.iter().filter(is_next).copied());
            level.iter().for_each(|it| _ = left.remove(it));
            levels.push(level);
        }
        levels
    }

    /// Gives these functions, as seeds, the arguments that the inputs of their callers pass them.
    pub(super) fn seed_from_callers(&mut self, functions: &[usize]) -> Result<()> {
        let seeds = |function: &usize| {
            let callers = self.callers_of(*function);
            let mut seeds = Vec::new();
            if !callers.is_empty() && !self.known.is_cxx() {
                self.with_worker(|worker| {
                    for caller in callers {
                        let (target, reach) = (self.known.target, &self.known.reaches[*function]);
                        let input = arguments_of(
                            target,
                            worker,
                            &caller.input,
                            entry::step_limit(caller.steps),
                            *function,
                            &reach.globals,
                        )?;
                        seeds.extend(
                            input
                                .filter(|it| it.weight() <= HEAVIEST_ARGUMENTS)
                                .map(|it| (it, caller.steps)),
                        );
                    }
                    Ok(())
                })?;
            }
            Ok((*function, seeds))
        };
        let seeds: BTreeMap<_, _> =
            functions.par_iter().with_max_len(1).map(seeds).collect::<Result<_>>()?;
        for (function, seeds) in seeds {
            self.searches.entry(function).and_modify(|search| search.seeds.extend(seeds));
        }
        Ok(())
    }

    /// Inputs of other functions that between them take the most of this one's open goals.
    fn callers_of(&self, function: usize) -> Vec<&Candidate> {
        let others = self.searches.iter().filter(|(other, _)| **other != function);
        let candidates = Vec::from_iter(others.flat_map(|(_, search)| &search.candidates));
        let (mut open, mut chosen) = (BTreeSet::from_iter(self.open_in(function)), Vec::new());
        // A function without branches has nothing to gain.
        while chosen.len() < MOST_CALLERS && (open.len() > 1 || !chosen.is_empty()) {
            let gain = |it: &Candidate| {
                open.iter().filter(|goal| it.goals.binary_search(goal).is_ok()).count()
            };
            let Some(best) = candidates
                .iter()
                .rev()
                .copied()
                .max_by_key(|it| gain(it))
                .filter(|it| gain(it) > 0)
            else {
                break;
            };
            open.retain(|goal| best.goals.binary_search(goal).is_err());
            chosen.push(best);
        }
        chosen
    }
}
