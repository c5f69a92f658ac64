//! Asks for any goal that is still open, and strikes off all that the answer covers, until none is left.

use crate::term::{FALSE, Term, Terms};
use crate::z3::{Answer, Solver};

/// The work that it counts for to turn a gate into clauses.
const WORK_PER_GATE: u64 = 4;
/// In gates. A larger circuit takes more memory than Z3 may have.
const LARGEST_CIRCUIT: u64 = 500_000;
/// Z3 flattens chains of terms, which takes far longer than it counts.
const MOST_TERMS: usize = 10_000;
/// No goal is worth asking about alone for less work than this.
const WORK_ALONE: u64 = 100_000;

/// One session, about some truths.
pub struct Session<'a, 'p> {
    solver: &'a mut Solver<'p>,
    pub variables: Vec<Term>,
}

/// Of the truths that were asked about, by their numbers.
#[derive(Default)]
pub struct Findings {
    /// Each with the truths that it makes hold, and the values of the variables.
    pub answers: Vec<(Vec<usize>, Vec<u128>)>,
    pub impossible: Vec<usize>,
}

impl<'a, 'p> Session<'a, 'p> {
    /// `None` if the circuit is too large. An operation with more gates than `most` may have any result.
    pub fn open(
        solver: &'a mut Solver<'p>,
        terms: &Terms,
        truths: &[Term],
        most: u64,
    ) -> Option<Self> {
        let size = terms.size(truths, most);
        if solver.is_spent()
            || terms.cone(truths, most).len() > MOST_TERMS
            || size > LARGEST_CIRCUIT.min(solver.work_left / WORK_PER_GATE)
        {
            return None;
        }
        let script = terms.script(truths, most);
        if truths.iter().any(|truth| *truth != FALSE) {
            solver.spend(size);
            solver.open(&script);
        }
        Some(Self { solver, variables: script.variables })
    }

    /// Like `ask`, with no more than a share of the work that is left.
    pub fn try_asking(&mut self, open: Vec<usize>, given: &[usize], share: u64) -> Findings {
        let saved = self.solver.work_left - self.solver.work_left / share;
        self.solver.work_left -= saved;
        let findings = self.ask(open, given, true);
        self.solver.work_left += saved;
        findings
    }

    /// Which of `open` can hold together with all of `given`.
    pub fn ask(&mut self, mut open: Vec<usize>, given: &[usize], wants_values: bool) -> Findings {
        let names =
            |numbers: &[usize]| Vec::from_iter(numbers.iter().map(|number| format!("r{number}")));
        let (mut findings, mut is_hard) = (Findings::default(), false);
        while !open.is_empty() && !self.solver.is_spent() {
            // One hard goal must not hide the easy ones.
            let asked = if is_hard { &open[..1] } else { &open[..] };
            let work = match (is_hard, open.len() as u64) {
                (_, 1) => self.solver.work_left,
                (true, count) => (self.solver.work_left / count).max(WORK_ALONE),
                (false, _) => self.solver.work_left / 2,
            };
            let formula =
                format!("(and {} (or false {}))", names(given).join(" "), names(asked).join(" "));
            let mut wanted = names(&open);
            wanted.extend(self.variables.iter().filter(|_| wants_values).map(Term::to_string));
            let (count, (answer, mut values)) =
                (asked.len(), self.solver.check(&formula, work, &wanted));
            match answer {
                Answer::Yes => {
                    let (variables, mut holds) = (values.split_off(open.len()), values.into_iter());
                    let struck = Vec::from_iter(open.extract_if(.., |_| holds.next() == Some(1)));
                    if struck.is_empty() {
                        break;
                    }
                    findings.answers.push((struck, variables));
                }
                Answer::No => findings.impossible.extend(open.drain(..count)),
                Answer::Unknown if count == 1 => _ = open.remove(0),
                Answer::Unknown => is_hard = true,
            }
        }
        findings
    }
}
