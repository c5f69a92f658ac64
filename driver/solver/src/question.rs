//! Iterative covering with an SMT solver: ask for a model of *any* open formula, strike off every
//! formula that the model satisfies, and repeat until none is left.
//!
//! One model often covers many goals, and one "unsatisfiable" settles all that remain, so this needs
//! far fewer queries than there are goals.

use crate::term::{FALSE, Term, TermArena};
use crate::tuning::{MAX_GATES, MAX_TERMS, MIN_WORK_FOR_ONE_GOAL, WORK_PER_GATE};
use crate::z3::{SatResult, Solver};

/// Queries about a fixed list of formulas, which are referred to by their places in that list.
pub struct Session<'a, 'p> {
    solver: &'a mut Solver<'p>,
    pub variables: Vec<Term>,
}

/// The formulas that were decided. Those on which Z3 gave up are in neither list.
#[derive(Default)]
pub struct Decided {
    pub models: Vec<SatModel>,
    pub unsatisfiable: Vec<usize>,
}

pub struct SatModel {
    /// The formulas that this model was the first to satisfy.
    pub satisfied: Vec<usize>,
    /// One value for each of the session's variables.
    pub values: Vec<u128>,
}

impl<'a, 'p> Session<'a, 'p> {
    /// Returns `None` if the circuit is too large. An operation with more than `max_gates` gates may
    /// have any result.
    pub fn open(
        solver: &'a mut Solver<'p>,
        terms: &TermArena,
        formulas: &[Term],
        max_gates: u64,
    ) -> Option<Self> {
        let size = terms.size(formulas, max_gates);
        if solver.is_spent()
            || terms.cone(formulas, max_gates).len() > MAX_TERMS
            || size > MAX_GATES.min(solver.work_left / WORK_PER_GATE)
        {
            return None;
        }
        let script = terms.script(formulas, max_gates);
        if formulas.iter().any(|formula| *formula != FALSE) {
            solver.spend(size);
            solver.open(&script);
        }
        Some(Self { solver, variables: script.variables })
    }

    /// Looks for models of the `open` formulas, with one part in `share` of the remaining work.
    pub fn models(&mut self, open: Vec<usize>, assumptions: &[usize], share: u64) -> Decided {
        let saved = self.solver.work_left - self.solver.work_left / share;
        self.solver.work_left -= saved;
        let variables = Vec::from_iter(self.variables.iter().map(Term::to_string));
        let decided = self.cover(open, assumptions, &variables);
        self.solver.work_left += saved;
        decided
    }

    /// Those of the `open` formulas that cannot hold together with the assumptions.
    pub fn unsatisfiable(&mut self, open: Vec<usize>, assumptions: &[usize]) -> Vec<usize> {
        self.cover(open, assumptions, &[]).unsatisfiable
    }

    fn cover(
        &mut self,
        mut open: Vec<usize>,
        assumptions: &[usize],
        variables: &[String],
    ) -> Decided {
        let mut decided = Decided::default();
        // Once Z3 has given up on the disjunction, the formulas are asked about one by one, so that a
        // hard one does not hide the easy ones.
        let mut one_by_one = false;
        while !open.is_empty() && !self.solver.is_spent() {
            let asked = if one_by_one { 1 } else { open.len() };
            let work_left = self.solver.work_left;
            let work = match open.len() as u64 {
                1 => work_left,
                count if one_by_one => (work_left / count).max(MIN_WORK_FOR_ONE_GOAL),
                _ => work_left / 2,
            };
            let all = names(assumptions).join(" ");
            let any = names(&open[..asked]).join(" ");
            let wanted = [&names(&open), variables].concat();
            match self.solver.check(&format!("(and {all} (or false {any}))"), work, &wanted) {
                SatResult::Sat(mut truths) => {
                    let values = truths.split_off(open.len());
                    let mut truths = truths.into_iter();
                    let satisfied =
                        Vec::from_iter(open.extract_if(.., |_| truths.next() == Some(1)));
                    if satisfied.is_empty() {
                        break;
                    }
                    decided.models.push(SatModel { satisfied, values });
                }
                SatResult::Unsat => decided.unsatisfiable.extend(open.drain(..asked)),
                SatResult::Unknown if asked == 1 => _ = open.remove(0),
                SatResult::Unknown => one_by_one = true,
            }
        }
        decided
    }
}

/// What the script calls these formulas.
fn names(formulas: &[usize]) -> Vec<String> {
    formulas.iter().map(|number| format!("r{number}")).collect()
}
