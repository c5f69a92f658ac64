//! Hybrid search, as in Driller: the solver finds inputs for what the search has left, and short
//! rounds go on from them. It first follows the paths of the nearest inputs (concolic execution), and
//! then tries all paths with the loops unwound (bounded model checking).

use std::collections::{BTreeMap, BTreeSet};

use evocov_executor::{Event, Executor, Flags, Input, Results, Run, lift};
use evocov_model::Result;
use evocov_model::ids::{FunctionId, GoalId};
use evocov_model::past::Finder;
use evocov_solver::{PathChoice, Solutions, Solver, solve};
use rayon::prelude::*;

use super::explore::explore_all;
use super::prove::work_for;
use crate::corpus::{FirstTaken, FunctionSearch};
use crate::editor::Editor;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::objectives::contracts;
use crate::tuning::executions::MOST_STEPS;
use crate::tuning::stages::{
    LARGEST_SOLVED_OBJECT, MOST_FOLLOWED_PATHS, MOST_SOLVER_EXCHANGES, SOLVING_WORK, UNWINDINGS,
};
use crate::unit::UnitUnderTest;

#[derive(Debug)]
pub struct Solve;

/// What the solver has given one function in one exchange.
#[derive(Default)]
struct Solved {
    /// Each with the steps that it takes.
    seeds: Vec<(Input, u32)>,
    /// The open goals that the seeds take.
    taken: BTreeSet<GoalId>,
    /// In words, the inputs that need a longer buffer than a run can have.
    oversized: BTreeMap<GoalId, String>,
    work_left: u64,
}

impl Stage for Solve {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let work = |function| work_for(&state.unit, function, SOLVING_WORK);
        // A function stays in here for as long as each exchange gives it a seed.
        let mut work_left =
            BTreeMap::from_iter(state.searches.keys().map(|function| (*function, work(*function))));
        for _ in 0..MOST_SOLVER_EXCHANGES {
            let (unit, mut open) = (&state.unit, run.assignments(state));
            for (function, goals) in &mut open {
                goals.extend(contracts::open_goals(unit, *function, &state.searches[function]));
            }
            // The solver reads this unit's code alone.
            open.retain(|function, goals| {
                !goals.is_empty() && work_left.contains_key(function) && unit.is_own(*function)
            });
            let phase = tracing::Span::current();
            let ask = |(function, goals): (&FunctionId, &Vec<GoalId>)| {
                let _span = unit.function_span(&phase, *function).entered();
                Ok((
                    *function,
                    solve_for(unit, &state.searches[function], goals, work_left[function])?,
                ))
            };
            let answers: Vec<_> = open.par_iter().map(ask).collect::<Result<_>>()?;
            work_left.clear();
            for (function, solved) in answers {
                if !solved.seeds.is_empty() {
                    work_left.insert(function, solved.work_left);
                }
                absorb(state, function, solved);
            }
            if work_left.is_empty() {
                break;
            }
            open.retain(|function, _| work_left.contains_key(function));
            explore_all(state, run, open)?;
        }
        Ok(())
    }
}

/// A function that gets seeds starts its budget again, to go on from them.
fn absorb(state: &mut SearchState, function: FunctionId, solved: Solved) {
    for (goal, words) in solved.oversized {
        state.ledger.add_oversized_input(goal, words);
    }
    state.unit.runner.effort_mut().found_by_solver += solved.taken.len() as u64;
    if !solved.seeds.is_empty()
        && let Some(search) = state.searches.get_mut(&function)
    {
        for goal in solved.taken.intersection(state.ledger.wanted()) {
            let first = FirstTaken { finder: Finder::Solver, spent: search.total_spent };
            search.first_taken.entry(*goal).or_insert(first);
        }
        for (input, steps) in solved.seeds {
            search.add_seed(input, steps);
        }
        search.spent = 0;
    }
}

fn solve_for(
    unit: &UnitUnderTest,
    search: &FunctionSearch,
    goals: &[GoalId],
    work: u64,
) -> Result<Solved> {
    let furthest = search.covering.iter().rev().max_by_key(|covering| covering.goals.len());
    let furthest = furthest.map(|covering| &covering.input);
    let guides = guides(unit, search, goals, furthest);
    let is_small =
        |input: &&Input| input.objects.iter().all(|object| object.size <= LARGEST_SOLVED_OBJECT);
    let solved = unit.runner.with_solver(work, |solver| {
        unit.runner.with_worker(|executor| {
            let open = goals.iter().map(|goal| goal.number).collect();
            let mut exchange = Exchange { unit, executor, solver, open, solved: Solved::default() };
            exchange.follow_paths(&guides)?;
            if let Some(shape) = guides.iter().copied().chain(furthest).find(is_small) {
                exchange.unwind(shape)?;
            }
            Ok(Solved { work_left: exchange.solver.work_left, ..exchange.solved })
        })
    })?;
    Ok(solved.transpose()?.unwrap_or_default())
}

/// The inputs whose paths are worth following: those nearest to the goals, or to goals on the way there.
fn guides<'s>(
    unit: &UnitUnderTest,
    search: &'s FunctionSearch,
    goals: &[GoalId],
    furthest: Option<&'s Input>,
) -> Vec<&'s Input> {
    let mut guides = Vec::new();
    for goal in goals {
        for step in [*goal].into_iter().chain(unit.own_goals(unit.known.controllers(goal.number))) {
            if let Some(input) = search.nearest.get(&step)
                && guides.len() < MOST_FOLLOWED_PATHS
                && !guides.contains(&input)
            {
                guides.push(input);
            }
        }
    }
    if guides.is_empty() {
        guides.extend(furthest);
    }
    // No run may have got past a precondition.
    if guides.is_empty()
        && search.nearest.keys().any(|goal| unit.function(unit.owner(*goal)).is_spec)
    {
        guides.extend(search.nearest.values().next_back());
    }
    guides
}

/// One function's turn with the solver.
struct Exchange<'a, 's> {
    unit: &'a UnitUnderTest<'a>,
    executor: &'a mut dyn Executor,
    solver: &'a mut Solver<'s>,
    /// By the numbers that the solver and the worker know them by.
    open: BTreeSet<u32>,
    solved: Solved,
}

impl Exchange<'_, '_> {
    fn run(&mut self, input: Input, flags: Flags) -> Result<Results> {
        let mut results = Results::default();
        self.executor
            .run(&[Run { input, flags, focus: 0, step_limit: MOST_STEPS }], &mut results)?;
        Ok(results)
    }

    /// It may use half of the work.
    fn follow_paths(&mut self, guides: &[&Input]) -> Result<()> {
        let (target, reserved) = (self.unit.target, self.solver.work_left / 2);
        self.solver.work_left -= reserved;
        for input in guides {
            let results = self.run((*input).clone(), Flags::PATH)?;
            let turns = Vec::from_iter(results.events(0).iter().filter_map(|event| match event {
                Event::Turn(turn) if target.goals.contains(&turn.goal) => Some(*turn),
                _ => None,
            }));
            let solutions =
                solve(target, input, PathChoice::Following(&turns), &self.open, self.solver);
            self.try_out(solutions)?;
        }
        self.solver.work_left += reserved;
        Ok(())
    }

    /// The solver varies the numbers of `shape`, and keeps its objects.
    fn unwind(&mut self, shape: &Input) -> Result<()> {
        for rounds in UNWINDINGS {
            let solutions = solve(
                self.unit.target,
                shape,
                PathChoice::Unwinding(rounds),
                &self.open,
                self.solver,
            );
            let was_cut = solutions.was_cut;
            self.try_out(solutions)?;
            if !was_cut {
                break;
            }
        }
        Ok(())
    }

    /// An answer counts only once it has been run.
    fn try_out(&mut self, solutions: Solutions) -> Result<()> {
        let unit = self.unit;
        for solution in solutions.answers {
            let mut input = solutions.input.clone();
            if solution.needs_room {
                for (cell, bits) in &solution.numbers {
                    cell.set(unit.target, &mut input, *bits);
                }
                if let Some(scenario) = lift(unit.target, &input, &[]) {
                    for goal in unit.own_goals(solution.goals.iter().copied()) {
                        self.solved.oversized.insert(goal, scenario.to_string());
                    }
                }
            }
            let mut editor = Editor::new(&unit.known, &mut input);
            for (cell, bits) in &solution.numbers {
                editor.set_number(*cell, *bits);
            }
            editor.conform();
            let results = self.run(input.clone(), Flags::GOALS)?;
            let mut taken = results.goals(0);
            taken.retain(|number| self.open.remove(number));
            if !taken.is_empty() || solution.needs_room {
                self.solved.seeds.push((input, results.outcomes[0].steps));
            }
            self.solved.taken.extend(unit.own_goals(taken));
        }
        Ok(())
    }
}
