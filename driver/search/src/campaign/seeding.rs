//! Inputs to start from: sample files, calls that were captured, and what callers pass.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{Input, Target, arguments_of, lower};
use evocov_model::Result;
use evocov_model::case::Scenario;
use evocov_model::scope::Stub;
use rayon::prelude::*;

use super::Campaign;
use crate::archive::LONG_RUN;
use crate::entry;
use crate::explore::Candidate;
use crate::liberty::Liberty;
use crate::mutate::{Focus, Mutator};

/// For each function, so many of its callers' inputs are followed into it.
const MOST_CALLERS: usize = 12;
const MOST_ISOLATED: usize = 32;
const MOST_SEAMS: usize = 48;
/// For each parameter.
const MOST_MADE: usize = 4;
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
                let (mut input, random) = (Input::default(), &mut search.memory.random);
                let mut mutator = Mutator::new(known, &mut input, random, &focus);
                mutator.start(true);
                if mutator.put_sample(sample).is_some() {
                    search.seeds.push((input, sample.len() as u32 * STEPS_PER_SAMPLE_BYTE));
                }
            }
        }
    }

    /// Gives functions that have open goals the objects of their makers' furthest runs. As an earlier
    /// call, a maker that checks its arguments has nothing to lead the search past those checks.
    pub(super) fn seed_from_makers(&mut self) {
        let (found, mut seeds) = (self.found(), Vec::new());
        for function in self
            .searches
            .keys()
            .copied()
            .filter(|it| self.open_in(*it).any(|goal| !found.contains(&goal)))
        {
            for parameter in 0..self.known.target.scope.callables[function].declared_count {
                let mut made = Vec::new();
                for maker in self.known.makers_for(function, parameter) {
                    let search = self
                        .searches
                        .get(&(maker.callable as usize))
                        .filter(|_| maker.is_root && maker.callable as usize != function);
                    made.extend(search.iter().flat_map(|it| &it.candidates).map(|it| (maker, it)));
                }
                made.sort_by_key(|(_, it)| (Reverse(it.goals.len()), it.cost));
                seeds.extend(
                    made.into_iter().take(MOST_MADE).map(|(maker, it)| {
                        (function, parameter, maker, it.input.clone(), it.steps)
                    }),
                );
            }
        }
        for (function, parameter, maker, mut input, steps) in seeds {
            let (focus, search) = (
                Focus::plain(&self.known, function, Liberty::Api),
                self.searches.get_mut(&function),
            );
            if let Some(search) = search
                && Mutator::new(&self.known, &mut input, &mut search.memory.random, &focus)
                    .take_over(parameter, maker)
                    .is_some()
            {
                search.seeds.push((input, steps));
            }
        }
    }

    /// Adds a plain call, and the nearest inputs so far, with all that the function calls in other units
    /// stubbed out. Shrinking lets those run again that can.
    pub(super) fn seed_in_isolation(&mut self, function: usize) {
        let (known, target) = (&self.known, self.known.target);
        let Some(search) = self.searches.get_mut(&function) else { return };
        let (focus, mut plain) = (Focus::plain(known, function, Liberty::Seams), Input::default());
        Mutator::new(known, &mut plain, &mut search.memory.random, &focus).start(true);
        let is_called =
            |stub: &Stub| stub.is_seam && known.reaches[function].imports.contains(&stub.name);
        let seams = target.scope.stubs.iter().zip(&target.channels).filter(|it| is_called(it.0));
        let mut inputs = Vec::from_iter(search.nearest.values().cloned());
        inputs.dedup();
        inputs.truncate(MOST_ISOLATED);
        for mut input in inputs.into_iter().chain([plain]) {
            let mut mutator = Mutator::new(known, &mut input, &mut search.memory.random, &focus);
            for (_, channels) in seams.clone().take(MOST_SEAMS) {
                mutator.stub_out(Target::channel_address(channels.start));
            }
            search.seeds.push((input, LONG_RUN));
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
