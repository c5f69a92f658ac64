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
use crate::tuning::objectives::LONGEST_KILLER_SEED;
use crate::unit::{UnitUnderTest, goal_numbers};

/// It searches once for each function, however often it is run.
#[derive(Debug)]
pub struct KillMutants;

impl Stage for KillMutants {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let mut jobs = run.assignments(state);
        jobs.retain(|function, goals| {
            !goals.is_empty() && state.searches[function].killers.is_none()
        });
        state.each_search(jobs, |unit, function, search, goals| {
            let mut killers = find_killers(unit, run.phase, function, search, &goals)?;
            recount(unit, &mut killers, &goals)?;
            search.killers = Some(killers);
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
    search.seeds.retain(|(_, steps)| *steps <= LONGEST_KILLER_SEED);
    // Code that only a wider scope has reached needs that scope for its mutants too.
    let scopes = search.seed_inputs().map(|input| InputScope::of(unit.target, input));
    let round = Round {
        function: function.index(),
        input_scope: scopes.fold(phase.scope, InputScope::max),
        wanted: goal_numbers(goals),
        is_for_mutants: true,
        contract_goals: Vec::new(),
        seeds: &search.seeds,
        budget: phase.budget.of(unit.settings.budget),
        patience: phase.patience.floor_of(unit.settings.budget),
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
