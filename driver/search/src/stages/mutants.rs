//! Searches for inputs that kill mutants or touch boundaries. They are goals like branches, so the
//! same search serves them; the worker repeats each run with the wanted mutants that it has reached.

use evocov_executor::{Flags, Results, Run};
use evocov_model::Result;
use evocov_model::ids::{FunctionId, GoalId};

use super::explore::run_round;
use crate::corpus::{CoveringInput, FunctionSearch};
use crate::engine::{Phase, PhaseRun, SearchState, Stage};
use crate::entry;
use crate::explore::Round;
use crate::input_scope::InputScope;
use crate::objectives::Objective;
use crate::tuning::objectives::{LONGEST_KILLER_SEED, MOST_MUTANT_BUDGETS, MUTANTS_PER_BUDGET};
use crate::unit::{UnitUnderTest, goal_numbers};

/// No function searches twice for one mutant, however often it is run.
#[derive(Debug)]
pub struct KillMutants;

impl Stage for KillMutants {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let mut jobs = run.assignments(state);
        jobs.retain(|_, goals| !goals.is_empty());
        state.each_search(jobs, |unit, function, search, goals| {
            let mut killers = find_killers(unit, run.phase, function, search, &goals)?;
            recount(unit, &mut killers, &goals)?;
            search.killers.extend(killers);
            search.mutants.extend(goals);
            Ok(())
        })
    }
}

fn find_killers(
    unit: &UnitUnderTest,
    phase: &Phase,
    function: FunctionId,
    search: &mut FunctionSearch,
    goals: &[GoalId],
) -> Result<Vec<CoveringInput>> {
    let Some(mut scope) = search.scope_in(unit, function, phase.scope) else {
        return Ok(Vec::new());
    };
    // Code that only a wider scope has reached needs that scope for its mutants too.
    if !phase.scope.is_public() && !unit.settings.public_only {
        let scopes = search.seed_inputs().map(|input| InputScope::of(unit.target, input));
        scope = scopes.fold(scope, InputScope::max);
    }
    let mut seeds = search.seeds_in(scope);
    seeds.retain(|(_, steps)| *steps <= LONGEST_KILLER_SEED);
    let budgets = (1 + goals.len() as u64 / MUTANTS_PER_BUDGET).min(MOST_MUTANT_BUDGETS);
    let round = Round {
        function: function.index(),
        input_scope: scope,
        wanted: goal_numbers(goals),
        is_for_mutants: true,
        contract_goals: Vec::new(),
        seeds: &seeds,
        pool: &search.pool,
        hints: &[],
        budget: phase.budget.of(unit.settings.budget) * budgets,
        patience: phase.patience.floor_of(unit.settings.budget) * budgets,
        fault_patience: 0,
        settings: unit.settings,
    };
    let found = run_round(unit, &round, &mut search.memory)?.candidates.into_iter();
    let found = found.map(|candidate| CoveringInput::new(unit.id, candidate));
    Ok(found.filter(|input| goals.iter().any(|goal| input.takes(*goal))).collect())
}

/// A mutant was no longer tried once an input had killed it, so later inputs may kill more than they say.
fn recount(unit: &UnitUnderTest, killers: &mut [CoveringInput], goals: &[GoalId]) -> Result<()> {
    let run = |killer: &CoveringInput| Run {
        input: killer.input.clone(),
        flags: Objective::Mutation.flags() | Flags::GOALS,
        focus: 0,
        step_limit: entry::step_limit(killer.steps),
    };
    let mut results = Results::default();
    unit.runner.with_executor(|executor| {
        executor.want(&goal_numbers(goals));
        executor.run(&Vec::from_iter(killers.iter().map(run)), &mut results)
    })?;
    for (at, killer) in killers.iter_mut().enumerate() {
        killer.goals = unit.reported_goals(&results.goals(at));
    }
    Ok(())
}
