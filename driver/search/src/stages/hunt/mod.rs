//! Hunts for faults that no branch leads to. Each public input that covers something is varied in the ways in which
//! real callers break real code, and only the runs that go wrong are kept.

mod buffers;
mod calls;

use evocov_executor::{BATCH, ENVIRONMENT, Executor, Flags, Input, Outcome, Results, Run};
use evocov_model::Result;

use crate::conform::conform_all;
use crate::corpus::{CoveringInput, FunctionSearch};
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::entry;
use crate::faults::Faults;
use crate::knowledge::Knowledge;
use crate::tuning::executions::{CRASH_COST, MOST_STEPS, STEPS_PER_EXECUTION};
use crate::tuning::faults::{LONG_REPEATS, STRETCH_PASSES};

#[derive(Debug)]
pub struct HuntFaults;

impl Stage for HuntFaults {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        state.each_search(run.assignments(state), |unit, _, search, _| {
            let FunctionSearch { covering, memory, .. } = search;
            let mut seeds = Vec::from_iter(covering.iter().filter(|found| found.input.is_public));
            seeds.sort_by_key(|seed| seed.cost);
            if seeds.is_empty() || unit.runner.is_late() {
                return Ok(());
            }
            let (known, random) = (&unit.known, &mut memory.random);
            let budget = run.phase.budget.of(unit.settings.budget);
            unit.runner.with_executor(|executor| {
                let mut hunt = Hunt { known, executor, faults: &mut memory.faults, seeds, budget };
                hunt.vary(1, |seed| buffers::cut_short(known, seed))?;
                hunt.vary_without_terminators()?;
                hunt.vary(STRETCH_PASSES, |seed| buffers::stretched(known, seed, random))?;
                hunt.vary(1, |seed| calls::grown(known, seed))?;
                for times in LONG_REPEATS {
                    hunt.vary(1, |seed| calls::repeated(known, seed, times))?;
                }
                hunt.vary(1, |seed| calls::with_own_parts(known, seed))?;
                hunt.vary(1, |seed| calls::after_changes(known, seed))?;
                hunt.fail_allocations()
            })
        })
    }
}

/// A changed input, and how many times the steps of its seed it may well take.
struct VariedInput {
    input: Input,
    growth: u32,
}

struct Hunt<'a> {
    known: &'a Knowledge<'a>,
    executor: &'a mut dyn Executor,
    faults: &'a mut Faults,
    seeds: Vec<&'a CoveringInput>,
    /// What each way of varying may spend, in executions.
    budget: u64,
}

impl Hunt<'_> {
    fn vary(
        &mut self,
        passes: usize,
        variants: impl FnMut(&Input) -> Vec<VariedInput>,
    ) -> Result<()> {
        let failed = self.failing_variants(passes, variants)?.failed;
        self.note(&failed);
        Ok(())
    }

    /// A length beside a string is not always meant to end it. It is if most runs do without the terminator.
    fn vary_without_terminators(&mut self) -> Result<()> {
        let known = self.known;
        let tried = self.failing_variants(1, |seed| buffers::unterminated(known, seed))?;
        if 2 * tried.failed.len() <= tried.count {
            self.note(&tried.failed);
        }
        Ok(())
    }

    /// Each of a seed's allocations fails in turn, unless it has a failure already.
    fn fail_allocations(&mut self) -> Result<()> {
        let target = self.known.target;
        self.seeds.retain(|seed| seed.input.word(target, ENVIRONMENT) == 0);
        for allocation in 0..u64::BITS {
            let fail = |seed: &&CoveringInput| {
                let mut input = seed.input.clone();
                input.set_bits(target, ENVIRONMENT, 1 << allocation, u64::MAX);
                run_of(seed, VariedInput { input, growth: 2 })
            };
            let mut runs = Vec::from_iter(self.seeds.iter().map(fail));
            let outcomes = self.run(&mut runs)?;
            self.budget = self.budget.saturating_sub(outcomes.iter().map(cost).sum());
            let mut has_more = outcomes.iter().map(|outcome| !outcome.missed_failure);
            self.seeds.retain(|_| has_more.next() == Some(true));
            let mut failed = Vec::from_iter(runs.into_iter().zip(outcomes));
            failed.retain(|(_, outcome)| self.faults.is_fault(outcome));
            self.note(&failed);
            if self.seeds.is_empty() || self.budget == 0 {
                break;
            }
        }
        Ok(())
    }

    fn failing_variants(
        &mut self,
        passes: usize,
        mut variants: impl FnMut(&Input) -> Vec<VariedInput>,
    ) -> Result<Tried> {
        let (mut tried, mut spent) = (Tried::default(), 0);
        let seeds = self.seeds.repeat(passes).into_iter();
        let mut pending = seeds
            .flat_map(|seed| variants(&seed.input).into_iter().map(move |variant| (seed, variant)));
        while spent < self.budget {
            // A batch ends where the budget is expected to, since one run may cost as much as all of that.
            let (mut runs, mut expected) = (Vec::new(), spent);
            while runs.len() < BATCH
                && expected < self.budget
                && let Some((seed, variant)) = pending.next()
            {
                expected += u64::from(seed.steps) * u64::from(variant.growth) / STEPS_PER_EXECUTION;
                runs.push(run_of(seed, variant));
            }
            if runs.is_empty() {
                break;
            }
            let outcomes = self.run(&mut runs)?;
            spent += outcomes.iter().map(cost).sum::<u64>();
            tried.count += runs.len();
            let all = runs.into_iter().zip(outcomes);
            tried.failed.extend(all.filter(|(_, outcome)| self.faults.is_fault(outcome)));
        }
        Ok(tried)
    }

    fn run(&mut self, runs: &mut [Run]) -> Result<Vec<Outcome>> {
        let mut results = Results::default();
        conform_all(self.known, runs);
        self.executor.run(runs, &mut results)?;
        Ok(results.outcomes)
    }

    fn note(&mut self, failed: &[(Run, Outcome)]) {
        for (run, outcome) in failed {
            self.faults.note(self.known, run, outcome);
        }
    }
}

#[derive(Default)]
struct Tried {
    count: usize,
    failed: Vec<(Run, Outcome)>,
}

fn run_of(seed: &CoveringInput, VariedInput { input, growth }: VariedInput) -> Run {
    let step_limit = entry::step_limit(seed.steps.saturating_mul(growth)).min(MOST_STEPS);
    Run { input, flags: Flags::LEAKS, focus: 0, step_limit }
}

fn cost(outcome: &Outcome) -> u64 {
    let has_killed_worker = !outcome.status.is_clean() && outcome.detail == 0;
    1 + (u64::from(outcome.steps) + u64::from(outcome.further_steps)) / STEPS_PER_EXECUTION
        + if has_killed_worker { CRASH_COST } else { 0 }
}
