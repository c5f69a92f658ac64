//! Proves that no call of a function takes a goal.

use std::collections::{BTreeMap, BTreeSet};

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
    for limits in ATTEMPTS {
        let mut machine = Machine::new(scope, None, goals, limits);
        machine.call_with_anything(function);
        let terms = &machine.memory.terms;
        let truths =
            Vec::from_iter(machine.reaches.values().map(|it| it.cleanly).chain([machine.bounds]));
        let most =
            COARSENESS.into_iter().find(|most| terms.size(&truths, *most) <= LARGEST_CIRCUIT);
        if let Some(most) = most.filter(|_| !machine.is_void) {
            return judge(machine, limits, most, solver);
        }
    }
    BTreeMap::new()
}

/// Under the most assumptions first, since most goals can be taken even so.
fn judge(
    mut machine: Machine,
    limits: Limits,
    most: u64,
    solver: &mut Solver,
) -> BTreeMap<u32, Proof> {
    let (goals, mut truths): (Vec<_>, Vec<_>) =
        machine.reaches.iter().map(|(goal, it)| (*goal, it.cleanly)).unzip();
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
    for (_, given, proof) in stages.into_iter().filter(|it| it.0) {
        open = session.ask(open, &given, false).impossible;
        proofs.extend(open.iter().map(|at| (goals[*at], proof)));
    }
    proofs
}
