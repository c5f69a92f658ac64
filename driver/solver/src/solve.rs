//! Finds numbers with which a seed input takes further goals.
//!
//! [`PathChoice::Following`] is concolic execution (dynamic symbolic execution): it follows the
//! seed's own path and negates one condition. [`PathChoice::Unwinding`] is bounded model checking: it
//! follows all paths at once, up to a number of rounds of each loop.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{Cell, CellClass, Input, Target, Turn};

use crate::machine::{Machine, ValueClass};
use crate::question::Session;
use crate::seed::{Seed, SymbolicNumber};
use crate::term::{FALSE, TRUE, Term};
use crate::tuning::{
    CONCOLIC_DEPTH, EXECUTION_SHARE, ExecutionLimits, MAX_SOLVING_STEPS, SMALL_BITS,
    SOLVING_PASSES, SYMBOLIC_ROUND_COST, UNWINDING_DEPTH, WORK_PER_STEP,
};
use crate::z3::Solver;

/// Which paths symbolic execution follows.
#[derive(Clone, Copy)]
pub enum PathChoice<'a> {
    /// The path of the seed's own run, given by the outcomes of its conditions.
    Following(&'a [Turn]),
    /// All paths with up to so many rounds of each loop.
    Unwinding(u32),
}

#[derive(Default)]
pub struct Solutions {
    /// The seed, with scripts for the stubs that it calls.
    pub input: Input,
    pub answers: Vec<Solution>,
    /// A loop or a recursion was cut short, so a larger bound might give more answers.
    pub was_cut: bool,
}

pub struct Solution {
    pub numbers: Vec<(Cell, u128)>,
    /// The goals that the seed should take once it has these numbers.
    pub goals: Vec<u32>,
    /// The goals are taken only if a buffer is longer than the seed's.
    pub needs_room: bool,
}

/// A goal that symbolic execution has reached, and the path condition under which it did.
struct ReachedGoal {
    goal: u32,
    needs_room: bool,
    condition: Term,
}

/// Looks for solutions that take the goals, which are numbered as in the unit.
pub fn solve(
    target: &Target,
    input: &Input,
    paths: PathChoice,
    goals: &BTreeSet<u32>,
    solver: &mut Solver,
) -> Solutions {
    if goals.is_empty() || solver.is_spent() {
        return Solutions::default();
    }
    let is_concolic = matches!(paths, PathChoice::Following(_));
    let _span = tracing::info_span!("solve", goals = goals.len(), is_concolic).entered();
    let seed = Seed { target, input: input.clone(), numbers: BTreeMap::new() };
    let mut machine =
        Machine::new(&target.scope, Some(seed), goals, limits(paths, solver.work_left));
    if let PathChoice::Following(turns) = paths {
        machine.follow(turns);
    }
    machine.call_as_seeded();
    solver.spend(machine.memory.steps * WORK_PER_STEP);
    let was_cut = machine.was_cut && !machine.is_exhausted();
    let seed = machine.memory.seed.take().expect("the machine was given a seed");

    let obeys_bounds = bounds(&mut machine, &seed);
    let reached = reached_goals(&mut machine, target);
    if reached.is_empty() {
        return Solutions { was_cut, ..Solutions::default() };
    }
    let mut formulas = Vec::from_iter(reached.iter().map(|reached| reached.condition));
    formulas.extend([obeys_bounds, smallness(&mut machine, &seed, &formulas)]);
    let Some(mut session) = Session::open(solver, &machine.memory.terms, &formulas, u64::MAX)
    else {
        return Solutions::default();
    };
    let answers = find_answers(&mut session, &reached, &seed);
    Solutions { input: seed.input, answers, was_cut }
}

fn limits(paths: PathChoice, work_left: u64) -> ExecutionLimits {
    let steps = MAX_SOLVING_STEPS.min(work_left / WORK_PER_STEP / EXECUTION_SHARE);
    match paths {
        // The seed's path ends every loop, so this bound need only keep clear of overflow.
        PathChoice::Following(_) => ExecutionLimits {
            unwinding: u32::MAX / SYMBOLIC_ROUND_COST / 2,
            depth: CONCOLIC_DEPTH,
            steps,
        },
        PathChoice::Unwinding(unwinding) => {
            ExecutionLimits { unwinding, depth: UNWINDING_DEPTH, steps }
        }
    }
}

/// The session's formulas are the goals' path conditions, then [`bounds`], then [`smallness`].
fn find_answers(session: &mut Session, reached: &[ReachedGoal], seed: &Seed) -> Vec<Solution> {
    let (obeys_bounds, is_small) = (reached.len(), reached.len() + 1);
    let cells =
        BTreeMap::from_iter(seed.numbers.values().map(|number| (number.variable, number.cell)));
    let mut answers = Vec::new();
    let mut answered = BTreeSet::new();
    let mut unsatisfiable = BTreeSet::new();
    for pass in SOLVING_PASSES {
        let assumptions: &[usize] =
            if pass.small_numbers { &[obeys_bounds, is_small] } else { &[obeys_bounds] };
        for needs_room in [false, true] {
            let open = (0..reached.len()).filter(|at| {
                reached[*at].needs_room == needs_room
                    && !answered.contains(&reached[*at].goal)
                    && !unsatisfiable.contains(at)
            });
            let decided = session.models(open.collect(), assumptions, pass.share);
            if !pass.small_numbers {
                unsatisfiable.extend(decided.unsatisfiable);
            }
            for model in decided.models {
                let values = session.variables.iter().zip(model.values);
                let numbers =
                    values.filter_map(|(variable, value)| Some((*cells.get(variable)?, value)));
                let goals = Vec::from_iter(model.satisfied.iter().map(|at| reached[*at].goal));
                answered.extend(goals.iter().copied());
                answers.push(Solution { numbers: numbers.collect(), goals, needs_room });
            }
        }
    }
    answers
}

/// A run-time error counts if nothing goes wrong before it. Any other goal needs a run that passes.
fn reached_goals(machine: &mut Machine, target: &Target) -> Vec<ReachedGoal> {
    let terms = &mut machine.memory.terms;
    let fails = terms.or(machine.faults, machine.overruns);
    let passes = terms.not(fails);
    let mut reached = Vec::new();
    for (&goal, reach) in &machine.reaches {
        if target.scope.code.goals[goal as usize].is_risk() {
            reached.push(ReachedGoal { goal, needs_room: false, condition: reach.cleanly });
            if reach.with_room != reach.cleanly && !terms.is_opaque(reach.with_room) {
                reached.push(ReachedGoal { goal, needs_room: true, condition: reach.with_room });
            }
        } else {
            let condition = terms.and(reach.cleanly, passes);
            reached.push(ReachedGoal { goal, needs_room: false, condition });
        }
    }
    reached.retain(|reached| reached.condition != FALSE);
    reached
}

/// The formula that says that the seed's numbers obey the user's constraints.
fn bounds(machine: &mut Machine, seed: &Seed) -> Term {
    let mut all = TRUE;
    for &SymbolicNumber { cell, variable } in seed.numbers.values() {
        let Some(domain) = seed.domain(cell) else { continue };
        let width = cell.width.into();
        let (value, class) = match cell.class {
            CellClass::Float => (machine.memory.terms.as_float(variable), ValueClass::Float(width)),
            class => (variable, ValueClass::Integer { width, signed: class == CellClass::Signed }),
        };
        let holds = machine.is_within(value, class, domain);
        all = machine.memory.terms.and(all, holds);
    }
    all
}

/// The formula that says that each integer on which the `formulas` depend is small.
fn smallness(machine: &mut Machine, seed: &Seed, formulas: &[Term]) -> Term {
    let terms = &mut machine.memory.terms;
    let used = terms.cone(formulas, u64::MAX);
    let mut all = TRUE;
    for &SymbolicNumber { cell, variable } in seed.numbers.values() {
        if cell.is_integer() && used.contains(&variable) {
            let low = terms.extract(variable, 0, SMALL_BITS.min(cell.width.into()));
            let widened = terms.resize(low, cell.width.into(), cell.class == CellClass::Signed);
            let fits = terms.equal(variable, widened);
            all = terms.and(all, fits);
        }
    }
    all
}
