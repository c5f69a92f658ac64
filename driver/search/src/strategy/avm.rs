//! The alternating variable method (AVM) of Korel, which users know as the strategy `local`.
//!
//! One input is moved toward one goal, a number at a time. Exploratory steps of many sizes find a
//! direction in which the branch distance falls, and pattern moves then try multiples of the step that
//! helped. All the steps of a turn run in one batch.
//!
//! At a local optimum the search *jumps*: it gives the goal's comparison what it wants, whatever that does
//! to the conditions before it. Then it holds those numbers still, and wins each lost condition back with
//! the others. That is how a checksum or a length is repaired.

use std::rc::Rc;

use evocov_executor::{COVERED, Cell, CellClass, Input, Outcome, Run, distance};

use super::{Breeder, TracedMove};
use crate::entry::CorpusEntry;
use crate::features::Feature;
use crate::mutate::Mutator;
use crate::mutate::numbers::power_of_two;
use crate::random::{Draw, Random};
use crate::tuning::strategies::avm::{self as tuning, Jump, MOST_IDLE_NUMBERS, STEPS};

/// What the next pattern move goes by.
#[derive(Clone, Copy, Default)]
struct Momentum {
    /// The last step that helped, or 0 while the search explores.
    step: f64,
    /// How much further the goal is, if the distance goes on falling along a straight line.
    estimate: f64,
}

/// A number that a jump has set, and that is held still.
struct HeldNumber {
    cell: Cell,
    bits: u128,
}

pub struct LocalSearch {
    goal: u32,
    /// The goal itself, or a condition that a jump has lost on the way to it.
    subgoal: u32,
    current: Rc<CorpusEntry>,
    /// The last input that got as far as the goal's condition, and so shows the way there.
    route: Rc<CorpusEntry>,
    /// The numbers that may be moved, with the one whose turn it is first.
    cells: Vec<Cell>,
    held: Vec<HeldNumber>,
    momentum: Momentum,
    /// Those of this turn.
    steps: [f64; STEPS],
    /// Whether steps of a float count representable values, rather than being added.
    is_in_ulps: bool,
    /// How many numbers have been tried in vain since the last move.
    idle_numbers: usize,
    turns: u32,
    jumps: u32,
    awaits_trace: bool,
}

impl LocalSearch {
    /// `None` if no number can decide the goal.
    pub fn new(breeder: &mut Breeder, start: Rc<CorpusEntry>, goal: u32) -> Option<Self> {
        let mut search = Self {
            goal,
            subgoal: goal,
            route: start.clone(),
            current: start,
            cells: Vec::new(),
            held: Vec::new(),
            momentum: Momentum::default(),
            steps: [0.0; STEPS],
            is_in_ulps: false,
            idle_numbers: 0,
            turns: 0,
            jumps: 0,
            awaits_trace: false,
        };
        search.choose_cells(breeder);
        if !breeder.random.happens(tuning::START_PATIENTLY) {
            search.idle_numbers = MOST_IDLE_NUMBERS;
        }
        (!search.cells.is_empty()).then_some(search)
    }

    fn choose_cells(&mut self, breeder: &mut Breeder) {
        let mut input = self.current.input.clone();
        let mut mutator = breeder.mutator(&mut input, Some(self.subgoal));
        self.cells = mutator.deciding_numbers(&self.current, self.subgoal);
        self.cells.retain(|cell| self.held.iter().all(|held| held.cell != *cell));
        self.idle_numbers = 0;
        self.momentum = Momentum::default();
    }

    /// Fills one turn. Its first run is the current input, which the others are measured against.
    pub fn propose(&mut self, breeder: &mut Breeder, runs: &mut [Run]) {
        self.choose_steps(breeder.random);
        let (current, subgoal) = (&self.current, Some(self.subgoal));
        for (number, run) in runs.iter_mut().enumerate() {
            let mut mutator = breeder.child(run, current, subgoal);
            match (number, self.cells.first()) {
                (0, _) => {}
                (1..=STEPS, Some(cell)) => {
                    take_step(&mut mutator, *cell, self.steps[number - 1], self.is_in_ulps)
                }
                _ if number % 2 == 1 => _ = mutator.solve_some_comparison(current, subgoal),
                _ => _ = mutator.mutate(current, subgoal, current),
            }
            for held in &self.held {
                if mutator.edit.bits(held.cell) != held.bits {
                    mutator.edit.set_number(held.cell, held.bits);
                }
            }
            mutator.edit.keep_conventions();
        }
    }

    fn choose_steps(&mut self, random: &mut Random) {
        let Some(&cell) = self.cells.first() else { return };
        let Momentum { step, estimate } = self.momentum;
        if step == 0.0 {
            self.choose_exploratory_steps(cell, random);
        } else {
            self.steps[0] = estimate;
            self.steps[1..].copy_from_slice(&tuning::PATTERN.map(|factor| factor * step));
        }
    }

    /// Steps go both ways: the smallest, and a power of two from each band of the magnitudes above it.
    fn choose_exploratory_steps(&mut self, cell: Cell, random: &mut Random) {
        const BANDS: i32 = STEPS as i32 / 2 - 1;
        let is_real = cell.class == CellClass::Float;
        self.is_in_ulps = is_real && !random.coin();
        let (lowest, powers) = if is_real && !self.is_in_ulps {
            (tuning::LOWEST_REAL_POWER, tuning::REAL_POWERS)
        } else {
            (0, i32::from(cell.width.min(64)))
        };
        let in_band = |band: i32| (band * powers + random.below(powers as usize) as i32) / BANDS;
        let exponents = std::iter::once(0).chain((0..BANDS).map(in_band));
        for (pair, exponent) in self.steps.chunks_mut(2).zip(exponents) {
            let size = power_of_two(lowest + exponent);
            pair.copy_from_slice(&[size, -size]);
        }
    }

    /// Learns from its turn, and says whether it goes on. If it moves, it adds its new input to `moves`
    /// and awaits the trace of that.
    pub fn observe(
        &mut self,
        breeder: &mut Breeder,
        runs: &[Run],
        outcomes: &[Outcome],
        moves: &mut Vec<Run>,
    ) -> bool {
        self.turns += 1;
        if self.turns == tuning::MOST_TURNS || breeder.archive.is_covered(self.goal) {
            return false;
        }
        // From an input that ends cleanly, the search never moves to one that fails.
        let is_clean = self.current.status.is_clean();
        let closeness = |number: usize| {
            let outcome = &outcomes[number];
            if is_clean && !outcome.status.is_clean() { 0 } else { outcome.focus_closeness }
        };
        // Of equals the first wins, so the current input stays unless another is better.
        let best = (0..runs.len()).rev().max_by_key(|number| closeness(*number)).unwrap_or(0);
        if best > 0 {
            let step = match self.steps.get(best - 1) {
                Some(step) if closeness(best) != COVERED => *step,
                _ => 0.0,
            };
            let (before, now) = (distance(closeness(0)), distance(closeness(best)));
            self.momentum = Momentum { step, estimate: step * now / (before - now) };
            self.idle_numbers = 0;
            self.move_to(runs[best].input.clone(), moves);
        } else if self.momentum.step.abs() >= tuning::REFINEMENT {
            let finer = self.momentum.step / tuning::REFINEMENT;
            self.momentum = Momentum { step: -finer, estimate: finer };
        } else if self.idle_numbers + 1 < self.cells.len().min(MOST_IDLE_NUMBERS) {
            self.momentum = Momentum::default();
            self.idle_numbers += 1;
            self.cells.rotate_left(1);
        } else if self.subgoal == self.goal
            && self.jumps < tuning::MOST_JUMPS
            && breeder.known.features.has(Feature::AvmJumps)
        {
            let input = self.jump(breeder);
            self.move_to(input, moves);
        } else {
            return false;
        }
        true
    }

    fn move_to(&mut self, input: Input, moves: &mut Vec<Run>) {
        self.awaits_trace = true;
        let step_limit = self.current.step_limit();
        moves.push(Run { input, focus: self.goal, step_limit, ..Run::default() });
    }

    /// Gives the input to go on from, and holds the numbers in which it differs.
    fn jump(&mut self, breeder: &mut Breeder) -> Input {
        let (current, goal) = (&self.current, self.goal);
        let mut input = current.input.clone();
        let mut mutator = breeder.mutator(&mut input, Some(goal));
        let solved = match mutator.random.weighted(Jump::WEIGHTS) {
            Jump::Mutate => None,
            Jump::SolveEverywhere => mutator
                .solve_everywhere(current, goal)
                .or_else(|| mutator.solve_goal(current, goal)),
            Jump::Solve => mutator.solve_goal(current, goal),
        };
        if solved.is_none() {
            mutator.mutate(current, Some(goal), current);
        }
        mutator.edit.keep_conventions();
        self.held.clear();
        for (&cell, &old) in current.cells.iter().zip(&current.values) {
            if cell.is_number() && mutator.edit.holds(cell) && mutator.edit.bits(cell) as u64 != old
            {
                self.held.push(HeldNumber { cell, bits: mutator.edit.bits(cell) });
            }
        }
        self.held.truncate(tuning::MOST_HELD);
        self.jumps += 1;
        // With none left, the numbers are chosen anew when the trace arrives.
        self.cells.clear();
        input
    }

    pub fn awaits_trace(&self) -> bool {
        self.awaits_trace
    }

    /// Completes a move, and says whether the search goes on.
    pub fn arrive(&mut self, breeder: &mut Breeder, trace: TracedMove) -> bool {
        self.current = Rc::new(trace.entry);
        self.awaits_trace = false;
        let subgoal = if trace.closeness > 0 {
            self.route = self.current.clone();
            self.held.clear();
            self.goal
        } else if let Some(lost) = self.lost_condition(breeder) {
            lost
        } else {
            return false;
        };
        if subgoal != self.subgoal || self.cells.is_empty() {
            self.subgoal = subgoal;
            self.choose_cells(breeder);
        }
        true
    }

    /// A goal that the route took and the current input turned away from. The one being worked on is
    /// preferred, then one that controls the search's goal, and then the first or the last.
    fn lost_condition(&self, breeder: &mut Breeder) -> Option<u32> {
        let takes = |entry: &CorpusEntry, goal: &u32| entry.goals.binary_search(goal).is_ok();
        let missed = self.current.comparisons.iter().map(|comparison| comparison.goal);
        let lost = Vec::from_iter(
            missed.filter(|goal| takes(&self.route, goal) && !takes(&self.current, goal)),
        );
        let first_or_last = if breeder.random.coin() { lost.last() } else { lost.first() };
        if lost.contains(&self.subgoal) {
            return Some(self.subgoal);
        }
        let controllers = breeder.known.controllers(self.goal);
        lost.iter().find(|goal| controllers.contains(goal)).or(first_or_last).copied()
    }
}

fn take_step(mutator: &mut Mutator, cell: Cell, step: f64, is_in_ulps: bool) {
    let bits = mutator.edit.bits(cell);
    let whole = if step.abs() < 1.0 { step.signum() } else { step.round() } as i128;
    match cell.class {
        CellClass::Float if is_in_ulps => {
            mutator.edit.set_real(cell, ulps_from(cell.real(bits), whole, cell.width == 32))
        }
        CellClass::Float => mutator.edit.set_real(cell, cell.real(bits) + step),
        _ => mutator.edit.set_integer(cell, cell.integer(bits).wrapping_add(whole)),
    }
}

/// The float that is so many representable values further on, through zero but not past the largest.
fn ulps_from(value: f64, count: i128, is_single: bool) -> f64 {
    let ordinal = |real: f64| {
        if is_single { i128::from((real as f32).to_bits()) } else { real.to_bits().into() }
    };
    let largest = ordinal(f64::INFINITY) - 1;
    let moved = (ordinal(value.abs()) * if value < 0.0 { -1 } else { 1 })
        .saturating_add(count)
        .clamp(-largest, largest);
    let magnitude = if is_single {
        f32::from_bits(moved.unsigned_abs() as u32).into()
    } else {
        f64::from_bits(moved.unsigned_abs() as u64)
    };
    if moved < 0 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_in_ulps_cross_zero_and_stay_finite() {
        assert_eq!(ulps_from(1.0, 1, false), 1.0 + f64::EPSILON);
        assert_eq!(ulps_from(5e-324, -2, false), -5e-324);
        assert_eq!(ulps_from(1.0, i128::MAX, true), f64::from(f32::MAX));
    }
}
