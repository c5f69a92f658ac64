//! Gives the solver what the search leaves.

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{COVERED, Event, Flags, Input, Results, Run, Worker, lift};
use evocov_model::past::Finder;
use evocov_model::{Problem, Result};
use evocov_solver::{Proof, Solutions, Solver, Way, prove, solve};
use rayon::prelude::*;

use super::rounds::HELPERS;
use super::{Campaign, Search};
use crate::editor::Editor;
use crate::explore::MOST_STEPS;
use crate::liberty::Liberty;

/// Z3's units of work for each execution of the budget, for a function's proofs and for its inputs:
/// in most units, and in one that has few functions and so can afford more for each.
const PROVING_WORK: [u64; 2] = [1, 5];
const SOLVING_WORK: [u64; 2] = [1, 40];
/// How often the search goes on from new answers and then asks again.
const MOST_EXCHANGES: usize = 3;
/// An audit has every goal to prove, and is to try hard.
const AUDITING_WORK: [u64; 2] = [20, 100];
const MOST_PATHS: usize = 4;
/// In bytes. The solver cannot follow an unknown index into a larger one.
const LARGEST_OBJECT: u32 = 1024;
const UNWINDINGS: [u32; 4] = [4, 16, 64, 256];

/// For one function.
#[derive(Default)]
struct Answers {
    seeds: Vec<(Input, u32)>,
    /// The goals that they take.
    taken: BTreeSet<u32>,
    cramped: BTreeMap<u32, String>,
}

impl Campaign<'_> {
    fn work(&self, each: [u64; 2]) -> u64 {
        self.settings.budget.saturating_mul(each[usize::from(self.known.is_small())])
    }

    /// `None` if there is no solver, or no time for it.
    fn with_solver<T>(&self, work: u64, job: impl FnOnce(&mut Solver) -> T) -> Result<Option<T>> {
        let Some(program) = self.settings.solver.as_deref().filter(|_| !self.known.is_cxx()) else {
            return Ok(None);
        };
        let mut solver = Solver::new(program, work);
        let result = (!self.is_late()).then(|| job(&mut solver));
        let mut effort = self.effort.lock().expect("no thread panics while counting");
        effort.solver_seconds += solver.seconds;
        effort.time_limit_reached |= solver.has_timed_out;
        match solver.failure {
            None => Ok(result),
            Some(cause) => Err(Problem::new(
                program.display(),
                format!(
                    "Z3 has failed, which is a fault of this machine and not of the code: {cause}"
                ),
                "see whether the machine is short of memory, and run `evocov doctor`; --no-solver goes on without Z3",
            )),
        }
    }

    /// Tries the goals that no run has taken so far.
    pub(super) fn prove(&mut self) -> Result<()> {
        let target = self.known.target;
        let (found, closeness) = (self.found(), self.closeness());
        let is_open = |goal: &&u32| {
            !found.contains(goal)
                && !self.proofs.contains_key(goal)
                && closeness.get(goal) != Some(&COVERED)
        };
        let work =
            self.work(if self.settings.audits_proofs { AUDITING_WORK } else { PROVING_WORK });
        let proofs = |function: &usize| {
            let goals = self
                .wanted
                .range(self.goals_of(*function))
                .filter(|it| self.settings.audits_proofs || is_open(it));
            let goals = BTreeSet::from_iter(
                goals.copied().filter(|it| Some(*it) != target.scope.code.closing),
            );
            let is_due = !goals.is_empty() && !self.past.contains_key(function);
            let job = |solver: &mut Solver| prove(&target.scope, *function, &goals, solver);
            if is_due { self.with_solver(work, job) } else { Ok(None) }
        };
        let proofs: Vec<_> =
            self.functions.par_iter().with_max_len(1).map(proofs).collect::<Result<_>>()?;
        self.proofs.extend(proofs.into_iter().flatten().flatten());
        self.want_pairs();
        Ok(())
    }

    /// What can be proved today of the goals whose stored proofs have lost their grounds.
    pub(super) fn prove_again(
        &self,
        function: usize,
        goals: &BTreeSet<u32>,
    ) -> Result<BTreeMap<u32, Proof>> {
        let job = |solver: &mut Solver| prove(&self.known.target.scope, function, goals, solver);
        Ok(self.with_solver(self.work(PROVING_WORK), job)?.unwrap_or_default())
    }

    /// A goal that was proved infeasible and that a run has taken means that no proof can be trusted.
    pub fn check_proofs(&self) -> Result<()> {
        let (code, closeness) = (self.known.target.scope.code, self.closeness());
        let is_taken =
            |goal: &u32| self.covered.contains(goal) || closeness.get(goal) == Some(&COVERED);
        let absolute =
            self.proofs.iter().filter(|it| *it.1 == Proof::Infeasible { assumes_bounds: false });
        let Some(goal) = absolute.map(|it| *it.0).find(is_taken) else { return Ok(()) };
        let function = &code.functions[code.goals[goal as usize].function as usize];
        let words = &code.describe_goals(function)[(goal - function.goals.start) as usize];
        Err(Problem::new(
            code.goal_location(goal),
            format!("`{words}` was proved infeasible, yet a run has taken it"),
            "the code may write outside an object, or be built with fast or fused floating-point; \
             otherwise this is a fault of evocov's. --no-solver goes on without proofs",
        ))
    }

    /// Its answers become seeds of short rounds.
    pub(super) fn solve(&mut self) -> Result<()> {
        let mut work =
            BTreeMap::from_iter(self.searches.keys().map(|it| (*it, self.work(SOLVING_WORK))));
        for _ in (0..MOST_EXCHANGES).take_while(|_| self.settings.solver.is_some()) {
            let mut open = self.assign_open_goals(HELPERS.min(1));
            open.iter_mut()
                .for_each(|(it, goals)| goals.extend(self.doubts(*it, &self.searches[it])));
            open.retain(|function, goals| !goals.is_empty() && work.contains_key(function));
            let answers = |(function, goals): (&usize, &Vec<u32>)| {
                let job = |solver: &mut Solver| {
                    let answers = self.with_worker(|worker| {
                        self.answers(&self.searches[function], goals, worker, solver)
                    });
                    answers.map(|it| (*function, it, solver.work_left))
                };
                self.with_solver(work[function], job).transpose().map(|answers| answers?)
            };
            let answers: Vec<_> = open.par_iter().filter_map(answers).collect::<Result<_>>()?;
            work.clear();
            for (function, Answers { seeds, taken, cramped }, left) in answers {
                self.cramped.extend(cramped);
                self.effort.get_mut().expect("no thread panics while counting").found_by_solver +=
                    taken.len() as u64;
                if let Some(search) = self.searches.get_mut(&function).filter(|_| !seeds.is_empty())
                {
                    for goal in taken.intersection(&self.wanted).copied() {
                        let history = &mut search.history;
                        history.found.entry(goal).or_insert((Finder::Solver, history.spent));
                    }
                    work.insert(function, left);
                    search.seeds.extend(seeds);
                    search.spent = 0;
                }
            }
            open.retain(|function, _| work.contains_key(function));
            self.round(open, Liberty::Statics, self.settings.budget.div_ceil(32), &|_| {})?;
        }
        Ok(())
    }

    /// First along the ways of the nearest misses, and then along any.
    fn answers(
        &self,
        search: &Search,
        goals: &[u32],
        worker: &mut Worker,
        solver: &mut Solver,
    ) -> Result<Answers> {
        let (target, mut answers) = (self.known.target, Answers::default());
        let mut open = BTreeSet::from_iter(goals.iter().copied());
        let mut nearest = Vec::new();
        for goal in goals.iter().flat_map(|it| [*it].into_iter().chain(self.known.controllers(*it)))
        {
            let input = search.nearest.get(&goal);
            nearest.extend(input.filter(|it| nearest.len() < MOST_PATHS && !nearest.contains(it)));
        }
        let most = search.candidates.iter().rev().max_by_key(|it| it.goals.len());
        nearest.extend(most.map(|it| &it.input).filter(|_| nearest.is_empty()));
        // No run may have got past a precondition.
        let is_stuck = nearest.is_empty()
            && search.nearest.keys().any(|it| {
                self.known
                    .owner(*it)
                    .is_some_and(|it| target.scope.code.functions[it as usize].is_spec)
            });
        nearest.extend(search.nearest.values().next_back().filter(|_| is_stuck));
        let for_paths = solver.work_left / 2;
        solver.work_left -= for_paths;
        for input in &nearest {
            let (run, mut results) = (
                Run {
                    input: (*input).clone(),
                    flags: Flags::PATH,
                    focus: 0,
                    step_limit: MOST_STEPS,
                },
                Results::default(),
            );
            worker.run(&[run], &mut results)?;
            let turn = |event: &Event| match event {
                Event::Turn(turn) if target.goals.contains(&turn.goal) => Some(*turn),
                _ => None,
            };
            let turns = Vec::from_iter(results.events(0).iter().filter_map(turn));
            let solutions = solve(target, input, Way::Following(&turns), &open, solver);
            self.try_out(solutions, &mut open, worker, &mut answers)?;
        }
        solver.work_left += for_paths;
        let is_small = |input: &&Input| input.objects.iter().all(|it| it.size <= LARGEST_OBJECT);
        let seed = nearest.iter().copied().chain(most.map(|it| &it.input)).find(is_small);
        for (input, unwinding) in
            seed.into_iter().flat_map(|it| UNWINDINGS.map(|rounds| (it, rounds)))
        {
            let solutions = solve(target, input, Way::Unwinding(unwinding), &open, solver);
            let was_cut = solutions.was_cut;
            self.try_out(solutions, &mut open, worker, &mut answers)?;
            if !was_cut {
                break;
            }
        }
        Ok(answers)
    }

    /// An answer counts only once it has been run.
    fn try_out(
        &self,
        solutions: Solutions,
        open: &mut BTreeSet<u32>,
        worker: &mut Worker,
        answers: &mut Answers,
    ) -> Result<()> {
        let target = self.known.target;
        for solution in solutions.answers {
            let mut input = solutions.input.clone();
            if solution.needs_room {
                solution
                    .numbers
                    .iter()
                    .for_each(|(cell, bits)| cell.set(target, &mut input, *bits));
                let words = lift(target, &input, &[]).map(|it| it.to_string());
                answers
                    .cramped
                    .extend(solution.goals.iter().filter_map(|goal| Some((*goal, words.clone()?))));
            }
            let mut edit = Editor::new(&self.known, &mut input);
            solution.numbers.iter().for_each(|(cell, bits)| edit.set_number(*cell, *bits));
            edit.conform();
            let (run, mut results) = (
                Run { input, flags: Flags::GOALS, focus: 0, step_limit: MOST_STEPS },
                Results::default(),
            );
            worker.run(std::slice::from_ref(&run), &mut results)?;
            let taken = results.goals(0).into_iter().filter(|it| open.remove(it));
            let before = answers.taken.len();
            answers.taken.extend(taken);
            if answers.taken.len() > before || solution.needs_room {
                answers.seeds.push((run.input, results.outcomes[0].steps));
            }
        }
        Ok(())
    }
}
