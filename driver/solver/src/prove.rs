//! Proofs that no call of a function takes a goal, by bounded model checking of an over-approximation.
//!
//! The function runs on unconstrained arguments and globals. Loops are unwound a few times, and one
//! more round from an unknown state (a *havoc*) stands for all later rounds. Where the circuit would
//! be too large, its costliest operations may have any result, and each goal is also tried against
//! the code just before it alone. All of this only adds behaviours, so
//! a goal whose path condition is unsatisfiable is truly infeasible.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::Code;
use evocov_model::deviation::Deviation;
use evocov_model::reach;
use evocov_model::scope::Scope;

use crate::machine::Machine;
use crate::question::Session;
use crate::term::{FALSE, TRUE};
use crate::tuning::{
    ABSTRACTION_LEVELS, ExecutionLimits, MAX_PROOF_GATES, PROOF_ATTEMPTS, WINDOW_GATES,
    WINDOW_SHARE, WINDOWS_WORK,
};
use crate::z3::Solver;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proof {
    Infeasible {
        /// The proof holds only for inputs that obey the user's constraints or a precondition.
        assumes_bounds: bool,
    },
    /// The goal needs more rounds of some loop than this, if it can be taken at all.
    NotWithin(u32),
}

/// What can be proved of some of a function's goals, which are numbered as in its unit.
pub fn prove(
    scope: &Scope,
    function: usize,
    goals: &BTreeSet<u32>,
    solver: &mut Solver,
) -> BTreeMap<u32, Proof> {
    let name = &scope.code.functions[function].declaration.name;
    let _span = tracing::info_span!("prove", function = %name, goals = goals.len()).entered();
    if scope.code.deviations.contains(&Deviation::Unknown) {
        return BTreeMap::new();
    }
    let mut proofs = BTreeMap::new();
    for limits in PROOF_ATTEMPTS {
        if attempt(scope, function, goals, limits, solver, &mut proofs) {
            break;
        }
    }

    let mut unproved = goals.clone();
    unproved.retain(|goal| !matches!(proofs.get(goal), Some(Proof::Infeasible { .. })));
    for goal in infeasible_under_precondition(scope, function, &unproved, solver) {
        proofs.insert(goal, Proof::Infeasible { assumes_bounds: true });
    }
    proofs
}

fn infeasible_under_precondition(
    scope: &Scope,
    function: usize,
    goals: &BTreeSet<u32>,
    solver: &mut Solver,
) -> Vec<u32> {
    if goals.is_empty() {
        return Vec::new();
    }
    let Some(wrapper) = precondition_wrapper(scope, function) else { return Vec::new() };
    let mut proofs = BTreeMap::new();
    attempt(scope, wrapper, goals, PROOF_ATTEMPTS[0], solver, &mut proofs);
    proofs.retain(|_, proof| matches!(proof, Proof::Infeasible { .. }));
    // A precondition that nothing satisfies would prove everything. The search reports that case.
    if proofs.contains_key(&scope.code.functions[function].goals.start) {
        return Vec::new();
    }
    proofs.into_keys().collect()
}

/// The wrapper that asserts a function's precondition, if every call goes through it. A recursive
/// call does not.
fn precondition_wrapper(scope: &Scope, number: usize) -> Option<usize> {
    let code = scope.code;
    let function = &code.functions[number];
    let name = &function.declaration.name;
    let contract = function.contract.as_ref().filter(|contract| contract.has_precondition())?;
    let reached = reach::reaches(code).swap_remove(number).functions;
    let mut named = reached.into_iter().flat_map(|caller| Code::named_in(&code.functions[caller]));
    let is_recursive = named.any(|callee| callee == name);
    let is_replaceable = function.declaration.is_weak || code.replaceable.contains(name);
    if is_recursive || is_replaceable { None } else { Some(contract.wrapper) }
}

/// Adds to `proofs`. Returns false if the called function is too large for the limits, or cannot be
/// modelled soundly.
fn attempt(
    scope: &Scope,
    called: usize,
    goals: &BTreeSet<u32>,
    limits: ExecutionLimits,
    solver: &mut Solver,
    proofs: &mut BTreeMap<u32, Proof>,
) -> bool {
    let mut machine = Machine::new(scope, None, goals, limits);
    machine.call_with_anything(called);
    if machine.is_unsound {
        return false;
    }
    machine.reaches.retain(|goal, _| !proofs.contains_key(goal));
    for goal in infeasible_in_windows(&mut machine, solver) {
        machine.reaches.remove(&goal);
        proofs.insert(goal, Proof::Infeasible { assumes_bounds: false });
    }
    let mut formulas = Vec::from_iter(machine.reaches.values().map(|reach| reach.cleanly));
    formulas.push(machine.bounds);
    let fits =
        |max_gates: &u64| machine.memory.terms.size(&formulas, *max_gates) <= MAX_PROOF_GATES;
    let Some(max_gates) = ABSTRACTION_LEVELS.into_iter().find(fits) else { return false };
    proofs.extend(decide(machine, limits, max_gates, solver));
    true
}

/// The goals that the code just before them rules out. The solver keeps the work that it had.
fn infeasible_in_windows(machine: &mut Machine, solver: &mut Solver) -> Vec<u32> {
    let terms = &mut machine.memory.terms;
    let formulas = Vec::from_iter(machine.reaches.values().map(|reach| reach.cleanly));
    if solver.is_spent() || terms.size(&formulas, u64::MAX) <= WINDOW_GATES[WINDOW_GATES.len() - 1]
    {
        return Vec::new();
    }
    let work = solver.work_left;
    let mut spare = work.saturating_mul(WINDOWS_WORK);
    solver.work_left = spare;
    solver.prepare();
    let mut infeasible = Vec::new();
    for max_gates in WINDOW_GATES {
        for (goal, reach) in &machine.reaches {
            if infeasible.contains(goal) || spare == 0 {
                continue;
            }
            let allowed = spare.min(work / WINDOW_SHARE);
            solver.work_left = allowed;
            let window = terms.window(reach.anyhow, max_gates);
            let is_refuted = |mut session: Session| !session.unsatisfiable(vec![0], &[]).is_empty();
            if window == FALSE
                || Session::open(solver, terms, &[window], u64::MAX).is_some_and(is_refuted)
            {
                infeasible.push(*goal);
            }
            if solver.has_timed_out {
                return infeasible;
            }
            spare -= allowed - solver.work_left;
        }
    }
    solver.work_left = work;
    infeasible
}

/// Asks under the most assumptions first. Most goals can be taken even then, and drop out. Each goal
/// that cannot is asked about again with one assumption fewer, which gives a stronger proof.
fn decide(
    mut machine: Machine,
    limits: ExecutionLimits,
    max_gates: u64,
    solver: &mut Solver,
) -> BTreeMap<u32, Proof> {
    let (goals, mut formulas): (Vec<_>, Vec<_>) =
        machine.reaches.iter().map(|(goal, reach)| (*goal, reach.cleanly)).unzip();
    let (never, mut open): (Vec<_>, Vec<_>) =
        (0..goals.len()).partition(|at| formulas[*at] == FALSE);
    let unconditional = Proof::Infeasible { assumes_bounds: false };
    let mut proofs = BTreeMap::from_iter(never.into_iter().map(|at| (goals[at], unconditional)));
    if open.is_empty() {
        return proofs;
    }

    let (obeys_bounds, within_unwinding) = (goals.len(), goals.len() + 1);
    formulas.extend([machine.bounds, machine.memory.terms.not(machine.beyond)]);
    let mut stages = Vec::new();
    if machine.was_cut {
        stages.push((vec![obeys_bounds, within_unwinding], Proof::NotWithin(limits.unwinding)));
    }
    if machine.bounds != TRUE {
        stages.push((vec![obeys_bounds], Proof::Infeasible { assumes_bounds: true }));
    }
    stages.push((Vec::new(), unconditional));

    if let Some(mut session) = Session::open(solver, &machine.memory.terms, &formulas, max_gates) {
        for (assumptions, proof) in stages {
            open = session.unsatisfiable(open, &assumptions);
            proofs.extend(open.iter().map(|at| (goals[*at], proof)));
        }
    }
    proofs
}
