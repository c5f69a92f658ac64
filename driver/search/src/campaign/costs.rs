//! The costliest inputs: a climb from what the search has found, with one leader for each amount of coverage.

use std::collections::BTreeMap;

use evocov_executor::{Flags, Input, Outcome, Results, Run, Status, Worker, lower};
use evocov_model::Result;
use evocov_model::case::Test;
use evocov_model::code::Role;
use evocov_model::results::{Measure, WORST_CASE};
use rand::RngExt;
use rayon::prelude::*;

use super::{Campaign, Proposal, Search};
use crate::entry::{self, Entry};
use crate::explore::STEPS_PER_EXECUTION;
use crate::liberty::Liberty;
use crate::mutate::{Focus, Mutator};
use crate::shrink::shrink;

const CHILDREN: usize = 48;
/// Where no constraint bounds a cost, these do: a heavier input is no test to read, and a longer run slows every check.
const HEAVIEST: usize = 256;
const LONGEST: u32 = 1 << 20;
const BUDGETS: u64 = 16;
const MOST_ON_A_FRONT: usize = 8;

/// The branches that a run takes, which is 0 unless the front is wanted, and its cost.
type Point = (usize, u64);

impl Campaign<'_> {
    /// `tests` are the unit's. An input gets a test only if it beats those that are kept for their cost.
    pub fn propose_worst_cases(&self, tests: &[Test]) -> Result<Vec<Proposal>> {
        let jobs = self
            .searches
            .iter()
            .flat_map(|it| self.settings.maximize.iter().map(move |measure| (it, *measure)));
        let propose = |((function, search), measure): ((&usize, &Search), Measure)| {
            let name = self.known.target.scope.code.functions[*function].name();
            let own = tests.iter().filter(|it| {
                it.called() == name
                    && it.covers.starts_with(WORST_CASE)
                    && it.covers.contains(measure.unit())
            });
            let held =
                Vec::from_iter(own.filter_map(|it| lower(self.known.target, &it.scenario).ok()));
            self.with_worker(|worker| self.worst_cases(worker, *function, search, measure, held))
        };
        let all: Vec<_> = Vec::from_iter(jobs)
            .into_par_iter()
            .with_max_len(1)
            .map(propose)
            .collect::<Result<_>>()?;
        Ok(all.into_iter().flatten().collect())
    }

    fn point(&self, outcome: &Outcome, goals: &[u32]) -> Option<Point> {
        let target = self.known.target;
        let is_branch = |goal: &&u32| {
            let own =
                target.goals.contains(goal).then(|| &target.scope.code.goals[**goal as usize]);
            own.is_some_and(|it| {
                it.role == Role::Branch
                    && !target.scope.code.functions[it.function as usize].is_spec
            })
        };
        let branches = goals.iter().filter(|_| self.settings.pareto).filter(is_branch).count();
        (outcome.status == Status::Returned && outcome.steps <= LONGEST)
            .then_some((branches, outcome.address))
    }

    fn worst_cases(
        &self,
        worker: &mut Worker,
        function: usize,
        search: &Search,
        measure: Measure,
        held: Vec<Input>,
    ) -> Result<Vec<Proposal>> {
        let (flags, mut results) = (Flags::cost(measure) | Flags::GOALS, Results::default());
        let run =
            |input: &Input| Run { input: input.clone(), flags, focus: 0, step_limit: LONGEST };
        worker.run(&Vec::from_iter(held.iter().map(run)), &mut results)?;
        let kept = Vec::from_iter(
            (0..held.len()).filter_map(|at| self.point(&results.outcomes[at], &results.goals(at))),
        );
        let seeds = held
            .iter()
            .chain(search.seeds.iter().map(|it| &it.0))
            .filter(|it| Liberty::of(self.known.target, it) < Liberty::Seams);
        let leaders = self.climb(worker, function, search, seeds.map(run).collect(), flags)?;
        let (mut proposals, mut highest) = (Vec::new(), None);
        let mut front = Vec::from_iter(leaders.into_iter().rev().filter(|(_, (cost, _))| {
            let is_higher = Some(*cost) > highest;
            highest = highest.max(Some(*cost));
            is_higher
        }));
        front.drain(
            1.min(front.len())
                ..front.len().saturating_sub(MOST_ON_A_FRONT - 1).max(1).min(front.len()),
        );
        for (branches, (cost, entry)) in front.into_iter().filter(|(branches, (cost, _))| {
            !kept.iter().any(|it| it.0 >= *branches && it.1 >= *cost)
        }) {
            let holds = |_: &Input, outcome: &Outcome, goals: &[u32]| {
                self.point(outcome, goals) == Some((branches, cost))
            };
            let input = shrink(
                &self.known,
                worker,
                Run { step_limit: entry.step_limit(), ..run(&entry.input) },
                &holds,
            )?;
            let coverage = if self.settings.pareto {
                format!(" with {branches} branch{} taken", if branches == 1 { "" } else { "es" })
            } else {
                String::new()
            };
            let covers = format!("{WORST_CASE}{cost} {}{coverage}", measure.unit());
            proposals.extend(self.propose_as_is(
                worker,
                function,
                input,
                &format!("most_{}", measure.name()),
                covers,
            )?);
        }
        Ok(proposals)
    }

    /// By their branches. None, if no input changes the cost.
    fn climb(
        &self,
        worker: &mut Worker,
        function: usize,
        search: &Search,
        mut runs: Vec<Run>,
        flags: Flags,
    ) -> Result<BTreeMap<usize, (u64, Entry)>> {
        let (known, mut random, liberty) =
            (&self.known, search.memory.random.clone(), Liberty::Statics);
        let focus = Focus::new(known, function, liberty, &self.settings.samples);
        let (mut results, mut traces) = (Results::default(), Results::default());
        let (mut leaders, mut spent, mut last_gain, mut least) =
            (BTreeMap::<usize, (u64, Entry)>::new(), 0, 0, u64::MAX);
        while spent < self.settings.budget * BUDGETS
            && spent - last_gain <= (2 * last_gain).max(self.settings.budget / 4)
            && !self.is_late()
        {
            worker.run(&runs, &mut results)?;
            let mut best = BTreeMap::new();
            for (at, (run, outcome)) in runs.iter().zip(&results.outcomes).enumerate() {
                spent += 1 + u64::from(outcome.steps) / STEPS_PER_EXECUTION;
                let Some((branches, cost)) = self
                    .point(outcome, &results.goals(at))
                    .filter(|_| run.input.weight() <= HEAVIEST)
                else {
                    continue;
                };
                least = least.min(cost);
                // An equal one takes over unless it is heavier, so that plateaus are crossed.
                let is_as_good = leaders.get(&branches).is_none_or(|(own, it)| {
                    (cost, it.input.weight() + 1) >= (*own, run.input.weight())
                });
                if is_as_good && best.get(&branches).is_none_or(|(own, _)| cost > *own) {
                    best.insert(branches, (cost, at));
                }
            }
            let traced = Vec::from_iter(
                best.values()
                    .map(|(_, at)| Run { flags: flags | Flags::TRACE, ..runs[*at].clone() }),
            );
            worker.run(&traced, &mut traces)?;
            for (at, (run, (branches, (cost, _)))) in traced
                .into_iter()
                .zip(best)
                .enumerate()
                .filter(|it| traces.outcomes[it.0].status == Status::Returned)
            {
                let entry = Entry::new(
                    known.target,
                    run.input,
                    &traces.outcomes[at],
                    traces.events(at),
                    liberty,
                    |_| false,
                );
                if leaders.insert(branches, (cost, entry)).is_none_or(|(before, _)| cost > before) {
                    last_gain = spent;
                }
            }
            let Some((_, costliest)) = leaders.values().max_by_key(|it| it.0) else { break };
            runs.resize_with(CHILDREN, Run::default);
            for run in &mut runs {
                let any = leaders
                    .values()
                    .nth(random.random_range(0..leaders.len() as u32) as usize)
                    .map_or(costliest, |it| &it.1);
                let parent = if random.random() { costliest } else { any };
                run.input.clone_from(&parent.input);
                (run.flags, run.step_limit) =
                    (flags, entry::step_limit(parent.steps.saturating_mul(8)).min(LONGEST));
                let mut mutator = Mutator::new(known, &mut run.input, &mut random, &focus);
                if mutator.reorder(parent).is_none() {
                    mutator.mutate(parent, None, any);
                }
                mutator.edit.conform();
            }
        }
        if leaders.values().all(|it| it.0 == least) {
            leaders.clear();
        }
        Ok(leaders)
    }
}
