//! Has the solver prove goals infeasible, by symbolic execution of each function from an unknown state.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::COVERED;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::{Problem, Result};
use evocov_solver::{Proof, prove};
use rayon::prelude::*;

use crate::engine::{PhaseRun, SearchState, Stage};
use crate::tuning::stages::{AUDITING_WORK, PROVING_WORK, SolverWork};
use crate::unit::UnitUnderTest;

/// It tries the wanted goals that no run has taken. An audit tries them all.
#[derive(Debug)]
pub struct Prove;

impl Stage for Prove {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        let (unit, ledger) = (&state.unit, &state.ledger);
        if !unit.runner.has_solver() {
            return Ok(());
        }
        let (found, closeness) = (state.found(), state.closeness());
        let is_audit = unit.settings.audits_proofs;
        let is_due = |goal: &GoalId| {
            let is_unsettled = !found.contains(goal)
                && !ledger.proofs().contains_key(goal)
                && closeness.get(goal) != Some(&COVERED);
            // The end of a query's route may take several calls, and a proof is of one.
            (is_audit || is_unsettled) && Some(goal.number) != unit.code.closing
        };
        let work = if is_audit { AUDITING_WORK } else { PROVING_WORK };
        let phase = tracing::Span::current();
        let prove_function = |function: &FunctionId| {
            let _span = unit.function_span(&phase, *function).entered();
            let wanted = ledger.wanted().range(unit.goal_range(*function));
            prove_with(unit, *function, &wanted.copied().filter(is_due).collect(), work)
        };
        let functions = state.aims.functions.par_iter().with_max_len(1);
        let functions = functions.filter(|function| !state.recalled.contains_key(function));
        let proofs: Vec<_> = functions.map(prove_function).collect::<Result<_>>()?;
        for (goal, proof) in proofs.into_iter().flatten() {
            state.ledger.add_proof(goal, proof);
        }
        Ok(())
    }
}

/// Z3's units of work for one function.
pub(super) fn work_for(unit: &UnitUnderTest, function: FunctionId, work: SolverWork) -> u64 {
    let each = if unit.known.gets_extra_effort(function.index()) {
        work.with_extra_effort
    } else {
        work.usual
    };
    unit.settings.budget.saturating_mul(each)
}

/// What can be proved of these goals of a function, with the usual work.
pub fn prove_goals(
    unit: &UnitUnderTest,
    function: FunctionId,
    goals: &BTreeSet<GoalId>,
) -> Result<BTreeMap<GoalId, Proof>> {
    prove_with(unit, function, goals, PROVING_WORK)
}

fn prove_with(
    unit: &UnitUnderTest,
    function: FunctionId,
    goals: &BTreeSet<GoalId>,
    work: SolverWork,
) -> Result<BTreeMap<GoalId, Proof>> {
    if goals.is_empty() {
        return Ok(BTreeMap::new());
    }
    let numbers = goals.iter().map(|goal| goal.number).collect();
    let proofs = unit.runner.with_solver(work_for(unit, function, work), |solver| {
        prove(&unit.target.scope, function.index(), &numbers, solver)
    })?;
    Ok(proofs.into_iter().flatten().map(|(number, proof)| (unit.id.goal(number), proof)).collect())
}

/// Fails if a run has taken a goal that was proved infeasible, since then no proof can be trusted.
pub fn check_proofs(state: &SearchState) -> Result<()> {
    let unit = &state.unit;
    for (goal, proof) in state.ledger.proofs() {
        let owner = unit.target.scope.code.goals[goal.number as usize].function;
        // A call through a pointer that an input has forged can land on any probe, so only a function
        // that leads to the goal's own speaks against a proof.
        let is_taken = state.ledger.is_covered(*goal)
            || state.searches.iter().any(|(function, search)| {
                search.closeness.get(goal) == Some(&COVERED)
                    && unit.known.reach(function.index()).functions.contains(&(owner as usize))
            });
        if is_taken && *proof == (Proof::Infeasible { assumes_bounds: false }) {
            return Err(Problem::new(
                unit.location(*goal),
                format!("`{}` was proved infeasible, yet a run has taken it", unit.describe(*goal)),
                "the code may write outside an object, or be built with fast or fused floating-point; \
                 otherwise this is a fault of evocov's. --no-solver goes on without proofs",
            ));
        }
    }
    Ok(())
}
