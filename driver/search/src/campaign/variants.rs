//! Many different inputs for one goal, made by changing the numbers of those that take it.

use std::collections::HashSet;
use std::sync::Arc;

use evocov_executor::{BATCH, COVERED, Flags, Input, Results, Run, Worker, lift};
use evocov_model::case::{Scenario, Test};
use evocov_model::{Result, stable_hash};
use rand::{RngExt, SeedableRng};

use super::{Campaign, Proposal};
use crate::entry::Entry;
use crate::explore::MOST_STEPS;
use crate::liberty::Liberty;
use crate::mutate::{Focus, Mutator, Random};
use crate::write_up;

const MOST_PARENTS: usize = 64;
/// The share of the budget that may go by without a new input.
const PATIENCE: u64 = 16;

/// A passing test, as the worker takes it.
pub(super) struct Taker {
    pub name: String,
    pub input: Input,
}

impl Campaign<'_> {
    /// Remembers a test for those of its goals that lack any, or want more.
    pub(super) fn note_taker(&mut self, test: &Test, input: Input, goals: &[u32]) {
        let taker = Arc::new(Taker { name: test.name.clone(), input });
        for takers in goals.iter().filter(|it| self.known.target.goals.contains(it)) {
            let takers = self.takers.entry(*takers).or_default();
            takers.extend(
                (takers.len() < self.settings.tests_per_goal as usize).then(|| taker.clone()),
            );
        }
    }

    fn trace(&self, worker: &mut Worker, input: Input) -> Result<Entry> {
        let (run, mut results) = (
            Run { input, flags: Flags::TRACE, focus: 0, step_limit: MOST_STEPS },
            Results::default(),
        );
        worker.run(std::slice::from_ref(&run), &mut results)?;
        Ok(Entry::new(
            self.known.target,
            run.input,
            &results.outcomes[0],
            results.events(0),
            Liberty::Statics,
            |_| false,
        ))
    }

    /// Offers inputs that take a goal, other than `seeds` and each other, until `take` has had enough.
    fn vary(
        &self,
        worker: &mut Worker,
        goal: u32,
        seeds: &[&Input],
        mut take: impl FnMut(&mut Worker, &Input, Scenario) -> Result<bool>,
    ) -> Result<()> {
        let (known, target) = (&self.known, self.known.target);
        let mut parents =
            seeds.iter().map(|it| self.trace(worker, (*it).clone())).collect::<Result<Vec<_>>>()?;
        let function = seeds[0].calls[seeds[0].calls.len() - 1].callable;
        if function as usize >= known.reaches.len() {
            return Ok(());
        }
        let focus = Focus::plain(known, function as usize, Liberty::Statics);
        let identity = |scenario: &Scenario| stable_hash(0, scenario.to_string().as_bytes());
        let mut seen = HashSet::<u64>::from_iter(
            seeds.iter().filter_map(|it| lift(target, it, &[])).map(|it| identity(&it)),
        );
        let mut random =
            Random::seed_from_u64(seen.iter().fold(self.settings.seed, |seed, it| seed ^ it));
        let (mut runs, mut results, mut idle) =
            (vec![Run::default(); BATCH], Results::default(), 0);
        while idle < self.settings.budget.div_ceil(PATIENCE) {
            for run in &mut runs {
                let parent = &parents[random.random_range(0..parents.len())];
                run.input.clone_from(&parent.input);
                (run.focus, run.step_limit) = (goal, parent.step_limit().saturating_mul(4));
                let mut mutator = Mutator::new(known, &mut run.input, &mut random, &focus);
                mutator.vary(parent);
                mutator.edit.conform();
            }
            worker.run(&runs, &mut results)?;
            idle += BATCH as u64;
            let hits = runs
                .iter()
                .zip(&results.outcomes)
                .filter(|(_, it)| it.status.is_clean() && it.focus_closeness == COVERED);
            let mut last = None;
            for (run, _) in hits {
                if let Some(scenario) =
                    lift(target, &run.input, &[]).filter(|it| seen.insert(identity(it)))
                {
                    (idle, last) = (0, Some(&run.input));
                    if take(worker, &run.input, scenario)? {
                        return Ok(());
                    }
                }
            }
            if parents.len() == MOST_PARENTS && last.is_some() {
                parents.swap_remove(random.random_range(0..MOST_PARENTS));
            }
            parents.extend(last.map(|it| self.trace(worker, it.clone())).transpose()?);
        }
        Ok(())
    }

    /// Gives `take` inputs other than its own that do what a proposal was made for, until it has had enough.
    pub fn more_like(
        &self,
        proposal: &Proposal,
        mut take: impl FnMut(Scenario) -> bool,
    ) -> Result<()> {
        let Ok(own) = evocov_executor::lower(self.known.target, &proposal.test.scenario) else {
            return Ok(());
        };
        self.with_worker(|worker| {
            self.vary(worker, proposal.headline, &[&own, &proposal.source], |_, _, it| Ok(take(it)))
        })
    }

    /// More tests for the goals that have fewer than the settings ask for.
    pub fn propose_variants(&mut self) -> Result<Vec<Proposal>> {
        let (target, mut proposals) = (self.known.target, Vec::<Proposal>::new());
        if self.settings.tests_per_goal == 1 {
            return Ok(proposals);
        }
        self.with_worker(|worker| {
            // Later goals tend to lie deeper, and their tests to take the earlier ones too.
            for (goal, takers) in self.takers.iter().rev().filter(|it| self.wanted.contains(it.0)) {
                let others = proposals.iter().filter(|it| it.goals.binary_search(goal).is_ok());
                let seeds = Vec::from_iter(
                    takers
                        .iter()
                        .map(|it| it.input.clone())
                        .chain(others.map(|it| it.source.clone())),
                );
                let function = seeds[0].calls[seeds[0].calls.len() - 1].callable as usize;
                let mut lacking =
                    (self.settings.tests_per_goal as usize).saturating_sub(seeds.len());
                if lacking == 0 || !self.searches(function) {
                    continue;
                }
                self.vary(worker, *goal, &Vec::from_iter(&seeds), |worker, input, _| {
                    let written = write_up::test(
                        target,
                        worker,
                        &self.known.reaches[function],
                        input.clone(),
                        MOST_STEPS,
                    )?;
                    if let Some(write_up::Written { scenario, recording, uses_unset }) =
                        written.filter(|written| written.recording.goals.contains(goal))
                    {
                        let test = Test {
                            scenario,
                            expected: recording.expected,
                            ..self.heading(function, *goal)
                        };
                        proposals.push(Proposal {
                            test,
                            compares_unset: uses_unset,
                            function,
                            source: input.clone(),
                            goals: recording.goals,
                            headline: *goal,
                        });
                        lacking -= 1;
                    }
                    Ok(lacking == 0)
                })?;
            }
            Ok(())
        })?;
        Ok(proposals)
    }
}
