//! Finds numbers with which an input takes goals that it does not.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{Cell, Class as CellClass, Input, Target, Turn};

use crate::machine::{Class, Limits, Machine};
use crate::question::Session;
use crate::seed::Seed;
use crate::term::{FALSE, TRUE, Term};
use crate::z3::Solver;

const MOST_STEPS: u64 = 300_000;
const SMALL_BITS: u32 = 10;
const DEEPEST_PATH: usize = 48;
const DEEPEST_UNWINDING: usize = 6;
/// The work that a step of the machine counts for.
const WORK_PER_STEP: u64 = 2;

#[derive(Clone, Copy)]
pub enum Way<'a> {
    /// As the input's own run went, up to a condition that goes otherwise. Goals are numbered as in the unit.
    Following(&'a [Turn]),
    /// Any, with so many rounds of each loop.
    Unwinding(u32),
}

#[derive(Default)]
pub struct Solutions {
    /// The seed, with scripts for the stubs that it calls.
    pub input: Input,
    pub answers: Vec<Solution>,
    /// More rounds might give more.
    pub was_cut: bool,
}

pub struct Solution {
    pub numbers: Vec<(Cell, u128)>,
    /// Those that it should take.
    pub goals: Vec<u32>,
    /// It does so only if a buffer is longer than the seed's.
    pub needs_room: bool,
}

/// Goals are numbered as in the unit.
pub fn solve(
    target: &Target,
    input: &Input,
    way: Way,
    goals: &BTreeSet<u32>,
    solver: &mut Solver,
) -> Solutions {
    if goals.is_empty() || solver.is_spent() {
        return Solutions::default();
    }
    let seed = Seed { target, input: input.clone(), numbers: BTreeMap::new() };
    let steps = MOST_STEPS.min(solver.work_left / WORK_PER_STEP / 4);
    let limits = match way {
        Way::Following(_) => Limits { unwinding: u32::MAX / 16, depth: DEEPEST_PATH, steps },
        Way::Unwinding(unwinding) => Limits { unwinding, depth: DEEPEST_UNWINDING, steps },
    };
    let mut machine = Machine::new(&target.scope, Some(seed), goals, limits);
    if let Way::Following(turns) = way {
        machine.follow(turns);
    }
    machine.call_as_seeded();
    solver.spend(machine.memory.steps * WORK_PER_STEP);
    let was_cut = machine.was_cut && !machine.is_exhausted();
    let seed = machine.memory.seed.take().expect("it was given");
    let bounds = bounds(&mut machine, &seed);
    let (questions, mut truths): (Vec<_>, Vec<_>) =
        questions(&mut machine, target).into_iter().unzip();
    truths.extend([bounds, smallness(&mut machine, &seed, &truths)]);
    let session = if questions.is_empty() {
        None
    } else {
        Session::open(solver, &machine.memory.terms, &truths, u64::MAX)
    };
    let Some(mut session) = session else {
        return Solutions { was_cut: was_cut && questions.is_empty(), ..Solutions::default() };
    };
    let cells = BTreeMap::from_iter(seed.numbers.values().map(|(cell, term)| (*term, *cell)));
    let mut answers = Vec::<Solution>::new();
    let (bounds, small, mut impossible) = (questions.len(), questions.len() + 1, Vec::new());
    // Arithmetic that is too hard at its full width may be easy for small numbers.
    let attempts = [(&[bounds][..], 8), (&[bounds, small], 2), (&[bounds], 1)];
    for ((given, share), needs_room) in
        attempts.into_iter().flat_map(|attempt| [(attempt, false), (attempt, true)])
    {
        let is_answered = |goal: u32| answers.iter().any(|solution| solution.goals.contains(&goal));
        let is_open = |at: &usize| {
            questions[*at].1 == needs_room
                && !is_answered(questions[*at].0)
                && !impossible.contains(at)
        };
        let findings =
            session.try_asking((0..questions.len()).filter(is_open).collect(), given, share);
        impossible.extend(findings.impossible.into_iter().filter(|_| !given.contains(&small)));
        for (struck, values) in findings.answers {
            let numbers = session
                .variables
                .iter()
                .zip(values)
                .filter_map(|(term, value)| Some((*cells.get(term)?, value)));
            let goals = struck.into_iter().map(|at| questions[at].0).collect();
            answers.push(Solution { numbers: numbers.collect(), goals, needs_room });
        }
    }
    Solutions { input: seed.input, answers, was_cut }
}

/// Each goal that may be reached, whether that `needs_room`, and when it is.
fn questions(machine: &mut Machine, target: &Target) -> Vec<((u32, bool), Term)> {
    let (terms, mut questions) = (&mut machine.memory.terms, Vec::new());
    let fails = terms.or(machine.faults, machine.overruns);
    let passes = terms.not(fails);
    for (goal, reach) in &machine.reaches {
        if target.scope.code.goals[*goal as usize].is_risk() {
            questions.push(((*goal, false), reach.cleanly));
            let differs = reach.with_room != reach.cleanly && !terms.is_opaque(reach.with_room);
            questions.extend(differs.then_some(((*goal, true), reach.with_room)));
        } else {
            questions.push(((*goal, false), terms.and(reach.cleanly, passes)));
        }
    }
    questions.retain(|question| question.1 != FALSE);
    questions
}

fn bounds(machine: &mut Machine, seed: &Seed) -> Term {
    seed.numbers.values().fold(TRUE, |all, (cell, bits)| {
        let Some(domain) = seed.domain(*cell) else { return all };
        let width = cell.width.into();
        let (value, class) = match cell.class {
            CellClass::Float => (machine.memory.terms.as_float(*bits), Class::Float(width)),
            class => (*bits, Class::Integer { width, signed: class == CellClass::Signed }),
        };
        let holds = machine.is_within(value, class, domain);
        machine.memory.terms.and(all, holds)
    })
}

/// That each integer on which some truths depend is small.
fn smallness(machine: &mut Machine, seed: &Seed, truths: &[Term]) -> Term {
    let (terms, mut all) = (&mut machine.memory.terms, TRUE);
    let used = terms.cone(truths, u64::MAX);
    for (cell, bits) in
        seed.numbers.values().filter(|number| number.0.is_integer() && used.contains(&number.1))
    {
        let low = terms.extract(*bits, 0, SMALL_BITS.min(cell.width.into()));
        let widened = terms.resize(low, cell.width.into(), cell.class == CellClass::Signed);
        let fits = terms.equal(*bits, widened);
        all = terms.and(all, fits);
    }
    all
}
