//! Proves that no call of a function takes a goal.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::Code;
use evocov_model::deviation::Deviation;
use evocov_model::hints;
use evocov_model::scope::Scope;

use crate::machine::{Limits, Machine};
use crate::question::Session;
use crate::term::{FALSE, TRUE};
use crate::z3::Solver;

/// The second is for a function that is too large for the first.
const ATTEMPTS: [Limits; 2] = [
    Limits { unwinding: 8, depth: 4, steps: 40_000 },
    Limits { unwinding: 1, depth: 1, steps: 150_000 },
];
/// The most gates of an operation that is modelled, from the exact to the cheap.
const COARSENESS: [u64; 3] = [u64::MAX, 4000, 200];
/// In gates. A proof mostly hangs on a few comparisons, so it is not worth more.
const LARGEST_CIRCUIT: u64 = 60_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Proof {
    Infeasible {
        assumes_bounds: bool,
    },
    /// It takes more rounds of some loop than this, if it can be taken at all.
    NotWithin(u32),
}

/// What can be proved of some of a function's goals, which are numbered as in its unit.
pub fn prove(
    scope: &Scope,
    function: usize,
    goals: &BTreeSet<u32>,
    solver: &mut Solver,
) -> BTreeMap<u32, Proof> {
    if scope.code.deviations.contains(&Deviation::Unknown) {
        return BTreeMap::new();
    }
    let proofs =
        ATTEMPTS.into_iter().find_map(|limits| attempt(scope, function, goals, limits, solver));
    let Some(mut proofs) = proofs else { return BTreeMap::new() };
    let mut rest = goals.clone();
    rest.retain(|goal| !matches!(proofs.get(goal), Some(Proof::Infeasible { .. })));
    if let Some(wrapper) = guard(scope, function).filter(|_| !rest.is_empty()) {
        let guarded = attempt(scope, wrapper, &rest, ATTEMPTS[0], solver).into_iter().flatten();
        // That the function is never entered is for the search to report.
        let guarded = BTreeMap::from_iter(
            guarded.filter(|proof| matches!(proof.1, Proof::Infeasible { .. })),
        );
        if !guarded.contains_key(&scope.code.functions[function].goals.start) {
            proofs.extend(
                guarded.into_keys().map(|goal| (goal, Proof::Infeasible { assumes_bounds: true })),
            );
        }
    }
    proofs
}

/// The wrapper that asserts a function's precondition, if a proof can go through it. Nothing
/// asserts it of a call that the function makes to itself.
fn guard(scope: &Scope, number: usize) -> Option<usize> {
    let (code, function) = (scope.code, &scope.code.functions[number]);
    let contract = function.contract.as_ref().filter(|contract| contract.has_precondition())?;
    let reached = hints::reaches(code).swap_remove(number).functions;
    let mut named = reached.into_iter().flat_map(|caller| Code::named_in(&code.functions[caller]));
    let is_replaceable =
        function.declaration.is_weak || code.replaceable.contains(&function.declaration.name);
    (!is_replaceable && named.all(|name| *name != function.declaration.name))
        .then_some(contract.wrapper)
}

/// `None` if the function that is called is too large, or cannot be modelled.
fn attempt(
    scope: &Scope,
    called: usize,
    goals: &BTreeSet<u32>,
    limits: Limits,
    solver: &mut Solver,
) -> Option<BTreeMap<u32, Proof>> {
    let mut machine = Machine::new(scope, None, goals, limits);
    machine.call_with_anything(called);
    let terms = &machine.memory.terms;
    let truths =
        Vec::from_iter(machine.reaches.values().map(|reach| reach.cleanly).chain([machine.bounds]));
    let most = COARSENESS.into_iter().find(|most| terms.size(&truths, *most) <= LARGEST_CIRCUIT);
    most.filter(|_| !machine.is_void).map(|most| judge(machine, limits, most, solver))
}

/// Under the most assumptions first, since most goals can be taken even so.
fn judge(
    mut machine: Machine,
    limits: Limits,
    most: u64,
    solver: &mut Solver,
) -> BTreeMap<u32, Proof> {
    let (goals, mut truths): (Vec<_>, Vec<_>) =
        machine.reaches.iter().map(|(goal, reach)| (*goal, reach.cleanly)).unzip();
    let (never, mut open): (Vec<_>, Vec<_>) = (0..goals.len()).partition(|at| truths[*at] == FALSE);
    let always = Proof::Infeasible { assumes_bounds: false };
    let mut proofs = BTreeMap::from_iter(never.into_iter().map(|at| (goals[at], always)));
    let (bounds, within) = (goals.len(), goals.len() + 1);
    truths.extend([machine.bounds, machine.memory.terms.not(machine.beyond)]);
    let stages = [
        (machine.was_cut, vec![bounds, within], Proof::NotWithin(limits.unwinding)),
        (machine.bounds != TRUE, vec![bounds], Proof::Infeasible { assumes_bounds: true }),
        (true, Vec::new(), always),
    ];
    let session = if open.is_empty() {
        None
    } else {
        Session::open(solver, &machine.memory.terms, &truths, most)
    };
    let Some(mut session) = session else { return proofs };
    for (_, given, proof) in stages.into_iter().filter(|stage| stage.0) {
        open = session.ask(open, &given, false).impossible;
        proofs.extend(open.iter().map(|at| (goals[*at], proof)));
    }
    proofs
}
