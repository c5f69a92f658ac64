//! Directed search: looks for valid public inputs that meet a fault which is suspected near some goal.

use std::collections::BTreeSet;

use evocov_executor::{Event, Flags, Input, Results, Run, Status};
use evocov_model::Result;
use evocov_model::ids::{FunctionId, GoalId};

use super::explore::run_round;
use crate::editor::texts_of;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::explore::Round;
use crate::faults::Fault;
use crate::tuning::faults::MOST_PURSUED_FAULTS;
use crate::tuning::stages::MOST_HINTS;

/// Makes a suspect of the last goal on the way to each fault that only invalid inputs have met. It goes to the
/// entry with the plainest public input that takes it, and so do the texts of the failing input.
#[derive(Debug)]
pub struct SuspectInternalFaults;

impl Stage for SuspectInternalFaults {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        let faults = unexplained_faults(state);
        let runs = faults.iter().map(|fault| Run { flags: Flags::PATH, ..fault.run.clone() });
        let (runs, mut results) = (Vec::from_iter(runs), Results::default());
        if runs.is_empty() {
            return Ok(());
        }
        state.unit.runner.with_executor(|executor| executor.run(&runs, &mut results))?;
        for search in state.searches.values_mut() {
            search.hints.clear();
        }
        let target = state.unit.target;
        for (number, run) in runs.iter().enumerate() {
            let last = results.events(number).iter().rev().find_map(|event| match event {
                Event::Turn(turn) if target.goals.contains(&turn.goal) => {
                    Some(target.goal_id(turn.goal))
                }
                _ => None,
            });
            if let Some(goal) = last
                && let Some(entry) = plainest_entry(state, goal)
                && let Some(search) = state.searches.get_mut(&entry)
            {
                search.suspects.insert(goal);
                search.hints.extend(texts_of(target, &run.input));
                search.hints.truncate(MOST_HINTS);
            }
        }
        Ok(())
    }
}

/// Nearly every function fails on a null or a wild pointer, or with a buffer that is too short, so those are left out.
fn unexplained_faults<'s>(state: &'s SearchState) -> Vec<&'s Fault> {
    use Status::{DoubleFree, OutOfBounds, Returned, Undefined, UseAfterFree};
    let all = || state.searches.values().flat_map(|search| search.memory.faults.plainest.values());
    let valid = all().filter(|fault| !fault.rank.is_contrived);
    let mut settled = BTreeSet::from_iter(valid.map(|fault| fault.outcome.place));
    let mut faults = Vec::from_iter(all().filter(|fault| {
        matches!(
            fault.outcome.status,
            OutOfBounds | Undefined | UseAfterFree | DoubleFree | Returned
        )
    }));
    faults.sort_by_key(|fault| fault.rank);
    faults.retain(|fault| settled.insert(fault.outcome.place));
    faults.truncate(MOST_PURSUED_FAULTS);
    faults
}

fn plainest_entry(state: &SearchState, goal: GoalId) -> Option<FunctionId> {
    let takers = state.searches.iter().flat_map(|(function, search)| {
        let public =
            search.covering.iter().filter(|found| found.input.is_public && found.takes(goal));
        public.map(|found| (found.cost, *function))
    });
    takers.min().map(|(_, function)| function)
}

/// A round for each entry with suspects, of which only the runs that go wrong are kept. It starts from the inputs
/// that take a suspect, or from all if none does.
#[derive(Debug)]
pub struct PursueSuspects;

impl Stage for PursueSuspects {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        state.each_search(run.assignments(state), |unit, function, search, _| {
            if search.suspects.is_empty() {
                return Ok(());
            }
            let near = search.covering.iter().filter(|found| {
                found.input.is_public && search.suspects.iter().any(|goal| found.takes(*goal))
            });
            let mut seeds: Vec<(Input, u32)> =
                near.map(|found| (found.input.clone(), found.steps)).collect();
            if seeds.is_empty() {
                seeds.clone_from(&search.public_seeds);
            }
            let budget = run.phase.budget.of(unit.settings.budget);
            let round = Round {
                function: function.index(),
                input_scope: run.phase.scope,
                wanted: search.suspects.iter().map(|goal| goal.number).collect(),
                is_for_mutants: false,
                contract_goals: Vec::new(),
                seeds: &seeds,
                pool: &search.pool,
                hints: &search.hints,
                budget,
                patience: budget,
                fault_patience: budget,
                settings: unit.settings,
            };
            run_round(unit, &round, &mut search.memory).map(drop)
        })
    }
}
