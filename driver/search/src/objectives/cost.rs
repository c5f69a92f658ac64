//! Finds the costliest inputs by hill climbing from a function's corpus.
//!
//! For a Pareto front it keeps one elite for each number of branches taken, as MAP-Elites does.
//! Otherwise no branch is in question, and there is a single elite.

use std::collections::BTreeMap;

use evocov_executor::{Executor, Flags, Input, Results, Run, Status};
use evocov_model::Result;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::results::Measure;
use rand::RngExt;

use super::{Objective, Worth};
use crate::corpus::FunctionSearch;
use crate::entry::{self, CorpusEntry};
use crate::input_scope::InputScope;
use crate::mutate::{MutationContext, Mutator};
use crate::random::Random;
use crate::tuning::executions::STEPS_PER_EXECUTION;
use crate::tuning::objectives::{
    COST_BUDGETS, COST_CHILDREN, COST_PATIENCE, COST_STEP_GROWTH, HEAVIEST_COSTLY_INPUT,
    LONGEST_COSTLY_RUN, MOST_ON_A_FRONT,
};
use crate::unit::UnitUnderTest;

/// The costliest input that is known for its number of branches.
pub struct Elite {
    pub worth: Worth,
    pub entry: CorpusEntry,
}

pub struct Climber<'a> {
    unit: &'a UnitUnderTest<'a>,
    function: FunctionId,
    pub objective: Objective,
    /// The branches that are weighed against the cost.
    pub goals: Vec<GoalId>,
    /// By the number of branches that they take.
    elites: BTreeMap<usize, Elite>,
    lowest_cost: u64,
    spent: u64,
    /// What had been spent when an elite last became costlier.
    spent_at_last_gain: u64,
}

/// The costliest run of a batch for one number of branches.
struct Challenger {
    worth: Worth,
    run: usize,
}

impl<'a> Climber<'a> {
    pub fn new(unit: &'a UnitUnderTest<'a>, function: FunctionId, measure: Measure) -> Self {
        let objective = Objective::Cost(measure);
        Self {
            unit,
            function,
            objective,
            goals: unit.functions().flat_map(|function| objective.goals(unit, function)).collect(),
            elites: BTreeMap::new(),
            lowest_cost: u64::MAX,
            spent: 0,
            spent_at_last_gain: 0,
        }
    }

    /// The front, with most branches first, but for what the inputs of `held` already match.
    /// It is empty if no input has any effect on the cost.
    pub fn front(
        &mut self,
        executor: &mut dyn Executor,
        search: &FunctionSearch,
        held: &[Input],
    ) -> Result<Vec<Elite>> {
        let (flags, mut results) = (self.objective.flags(), Results::default());
        let run = |input: &Input| Run {
            input: input.clone(),
            flags,
            focus: 0,
            step_limit: LONGEST_COSTLY_RUN,
        };
        executor.run(&Vec::from_iter(held.iter().map(run)), &mut results)?;
        let held_worths = Vec::from_iter((0..held.len()).filter_map(|at| self.worth(&results, at)));

        // A cost that a stub's script has made up says nothing of the real program.
        let is_real = |input: &&Input| InputScope::of(self.unit.target, input) < InputScope::Seams;
        let seeds = held.iter().chain(search.seed_inputs()).filter(is_real).map(run).collect();
        self.climb(executor, seeds, search.memory.random.clone())?;

        let elites = std::mem::take(&mut self.elites);
        if elites.values().all(|elite| elite.worth.cost == self.lowest_cost) {
            return Ok(Vec::new());
        }
        let mut front: Vec<Elite> = Vec::new();
        for elite in elites.into_values().rev() {
            if front.last().is_none_or(|last| elite.worth.cost > last.worth.cost) {
                front.push(elite);
            }
        }
        // Of a long front, the one with most branches stays, and then the costliest.
        if front.len() > MOST_ON_A_FRONT {
            front.drain(1..=front.len() - MOST_ON_A_FRONT);
        }
        front.retain(|Elite { worth, .. }| {
            !held_worths.iter().any(|held| held.goals >= worth.goals && held.cost >= worth.cost)
        });
        Ok(front)
    }

    fn worth(&self, results: &Results, run: usize) -> Option<Worth> {
        self.objective.worth(&self.goals, &results.outcomes[run], &results.goals(run))
    }

    /// The longer gains have kept coming, the longer it waits for the next.
    fn is_done(&self) -> bool {
        let budget = self.unit.settings.budget;
        let patience = (2 * self.spent_at_last_gain).max(COST_PATIENCE.floor_of(budget));
        self.spent >= budget * COST_BUDGETS
            || self.spent - self.spent_at_last_gain > patience
            || self.unit.runner.is_late()
    }

    fn climb(
        &mut self,
        executor: &mut dyn Executor,
        mut runs: Vec<Run>,
        mut random: Random,
    ) -> Result<()> {
        let (unit, mut results) = (self.unit, Results::default());
        let samples = &unit.settings.samples;
        let focus =
            MutationContext::new(&unit.known, self.function.index(), InputScope::Statics, samples);
        while !self.is_done() {
            executor.run(&runs, &mut results)?;
            let challengers = self.challengers(&runs, &results);
            self.promote(executor, &runs, challengers)?;
            let Some(costliest) = self.elites.values().max_by_key(|elite| elite.worth.cost) else {
                break;
            };
            runs.resize_with(COST_CHILDREN, Run::default);
            for run in &mut runs {
                self.breed(run, &costliest.entry, &mut random, &focus);
            }
        }
        Ok(())
    }

    /// Pays for a batch, and gives the runs of it that should replace elites.
    fn challengers(&mut self, runs: &[Run], results: &Results) -> Vec<Challenger> {
        let mut best = BTreeMap::<usize, Challenger>::new();
        for (at, run) in runs.iter().enumerate() {
            self.spent += 1 + u64::from(results.outcomes[at].steps) / STEPS_PER_EXECUTION;
            let Some(worth) = self.worth(results, at) else { continue };
            let weight = run.input.weight();
            if weight > HEAVIEST_COSTLY_INPUT {
                continue;
            }
            self.lowest_cost = self.lowest_cost.min(worth.cost);
            // An equal one takes over unless it is heavier, so that plateaus are crossed.
            let is_as_good = self.elites.get(&worth.goals).is_none_or(|elite| {
                (worth.cost, elite.entry.input.weight() + 1) >= (elite.worth.cost, weight)
            });
            if is_as_good
                && best.get(&worth.goals).is_none_or(|rival| worth.cost > rival.worth.cost)
            {
                best.insert(worth.goals, Challenger { worth, run: at });
            }
        }
        best.into_values().collect()
    }

    /// Traces the challengers, since a parent needs its trace, and makes them elites.
    fn promote(
        &mut self,
        executor: &mut dyn Executor,
        runs: &[Run],
        challengers: Vec<Challenger>,
    ) -> Result<()> {
        let (flags, mut traces) = (self.objective.flags() | Flags::TRACE, Results::default());
        let traced =
            challengers.iter().map(|challenger| Run { flags, ..runs[challenger.run].clone() });
        let traced = Vec::from_iter(traced);
        executor.run(&traced, &mut traces)?;
        for (at, (run, Challenger { worth, .. })) in traced.into_iter().zip(challengers).enumerate()
        {
            let (outcome, events) = (&traces.outcomes[at], traces.events(at));
            if outcome.status != Status::Returned {
                continue;
            }
            let scope = InputScope::Statics;
            let entry =
                CorpusEntry::new(&self.unit.known, run.input, outcome, events, scope, |_| false);
            let former = self.elites.insert(worth.goals, Elite { worth, entry });
            if former.is_none_or(|former| worth.cost > former.worth.cost) {
                self.spent_at_last_gain = self.spent;
            }
        }
        Ok(())
    }

    /// Half of all children are of the costliest elite, and the others of any.
    fn breed(
        &self,
        run: &mut Run,
        costliest: &CorpusEntry,
        random: &mut Random,
        focus: &MutationContext,
    ) {
        let drawn = random.random_range(0..self.elites.len() as u32) as usize;
        let any = self.elites.values().nth(drawn).map_or(costliest, |elite| &elite.entry);
        let parent = if random.random() { costliest } else { any };
        run.input.clone_from(&parent.input);
        run.flags = self.objective.flags();
        run.step_limit = entry::step_limit(parent.steps.saturating_mul(COST_STEP_GROWTH))
            .min(LONGEST_COSTLY_RUN);
        let mut mutator = Mutator::new(&self.unit.known, &mut run.input, random, focus);
        if mutator.reorder(parent).is_none() {
            mutator.mutate(parent, None, any);
        }
        mutator.edit.conform();
    }
}
