//! The local strategy: one input is moved toward one goal, a number at a time, in steps that grow
//! while they help.
//!
//! Where no step helps, the walk leaps: it gives the goal's comparison what it wants, whatever that
//! does to the conditions before it. Then it holds those numbers still, and wins each lost condition
//! back with the others. That is how a checksum or a length is repaired.

use std::rc::Rc;

use evocov_executor::{COVERED, Cell, Class, Input, Outcome, Run, distance};
use rand::RngExt;

use super::Bench;
use crate::entry::Entry;
use crate::mutate::Mutator;

/// The input as it is, then the steps of one number, then changes of other kinds.
pub const TURN: usize = 16;
const STEPS: usize = 10;
const MOST_TURNS: u32 = 64;
const MOST_LEAPS: u32 = 3;
const MOST_HELD: usize = 32;
/// It leaps after trying so many numbers in vain.
const MOST_IDLE_NUMBERS: usize = 8;

pub struct Walk {
    goal: u32,
    /// The last input that got as far as the goal's condition, and so shows the way there.
    route: Rc<Entry>,
    here: Rc<Entry>,
    /// The goal itself, or a condition that has been lost on the way to it.
    aim: u32,
    /// The numbers that may be moved, with the one whose turn it is first.
    cells: Vec<Cell>,
    held: Vec<(Cell, u128)>,
    /// The last step that helped and how far a straight line says is left, or 0.
    stride: (f64, f64),
    steps: [f64; STEPS],
    /// Whether steps of floats count representable values, rather than being added.
    is_in_ulps: bool,
    idle: usize,
    turns: u32,
    leaps: u32,
    is_waiting: bool,
}

impl Walk {
    pub fn new(bench: &mut Bench, here: Rc<Entry>, goal: u32) -> Option<Self> {
        let mut walk = Self {
            goal,
            route: here.clone(),
            here,
            aim: goal,
            cells: Vec::new(),
            held: Vec::new(),
            stride: (0.0, 0.0),
            steps: [0.0; STEPS],
            is_in_ulps: false,
            idle: 0,
            turns: 0,
            leaps: 0,
            is_waiting: false,
        };
        walk.choose_cells(bench);
        // The archive's nearest input has mostly been walked from before.
        if bench.random.random() {
            walk.idle = MOST_IDLE_NUMBERS;
        }
        (!walk.cells.is_empty()).then_some(walk)
    }

    fn choose_cells(&mut self, bench: &mut Bench) {
        self.cells = bench
            .mutator(&mut self.here.input.clone(), Some(self.aim))
            .deciding_numbers(&self.here, self.aim);
        self.cells.retain(|cell| self.held.iter().all(|(held, _)| held != cell));
        (self.idle, self.stride) = (0, (0.0, 0.0));
    }

    pub fn propose(&mut self, bench: &mut Bench, runs: &mut [Run]) {
        self.choose_steps(bench);
        let here = &self.here;
        for (number, run) in runs.iter_mut().enumerate() {
            let mut mutator = bench.child(run, here, Some(self.aim));
            match (number, self.cells.first()) {
                (0, _) => {}
                (1..=STEPS, Some(cell)) => {
                    take_step(&mut mutator, *cell, self.steps[number - 1], self.is_in_ulps)
                }
                _ if number % 2 == 1 => _ = mutator.answer_comparison(here, Some(self.aim)),
                _ => _ = mutator.mutate(here, Some(self.aim), here),
            }
            for (cell, bits) in &self.held {
                if mutator.edit.bits(*cell) != *bits {
                    mutator.edit.set_number(*cell, *bits);
                }
            }
            mutator.edit.keep_conventions();
        }
    }

    fn choose_steps(&mut self, bench: &mut Bench) {
        let Some(cell) = self.cells.first() else { return };
        let (last, rest) = self.stride;
        if last != 0.0 {
            let [a, b, c, d, e, f, g, h] =
                [1.0, 2.0, 4.0, 16.0, 0.5, 0.25, -0.5, -0.25].map(|it| it * last);
            self.steps = [rest, a, b, c, d, e, f, g, h, -last / 16.0];
            return;
        }
        let is_real = cell.class == Class::Float;
        self.is_in_ulps = is_real && bench.random.random();
        let (lowest, span) = if is_real && !self.is_in_ulps {
            (-12, 40)
        } else {
            (0, i32::from(cell.width.min(64)))
        };
        for (pair, rung) in self.steps.chunks_mut(2).zip(0..) {
            let power = if rung == 0 {
                0
            } else {
                ((rung - 1) * span + bench.random.random_range(0..span)) / 4
            };
            pair.copy_from_slice(&[1.0, -1.0].map(|sign| sign * 2f64.powi(lowest + power)));
        }
    }

    /// Says whether it goes on. If it has moved, it adds its new input to `to_trace` and waits.
    pub fn observe(
        &mut self,
        bench: &mut Bench,
        runs: &[Run],
        outcomes: &[Outcome],
        to_trace: &mut Vec<Run>,
    ) -> bool {
        self.turns += 1;
        if self.turns == MOST_TURNS || bench.archive.is_covered(self.goal) {
            return false;
        }
        let closeness = |at: &usize| {
            if outcomes[*at].status.is_clean() || !self.here.status.is_clean() {
                outcomes[*at].focus_closeness
            } else {
                0
            }
        };
        let best = (0..runs.len()).rev().max_by_key(closeness).unwrap_or(0);
        let input = if best > 0 {
            let step = self
                .steps
                .get(best - 1)
                .copied()
                .filter(|_| closeness(&best) != COVERED)
                .unwrap_or(0.0);
            let [before, now] = [0, best].map(|at| distance(closeness(&at)));
            (self.stride, self.idle) = ((step, step * now / (before - now)), 0);
            Some(runs[best].input.clone())
        } else if self.stride.0.abs() >= 32.0 {
            self.stride = (self.stride.0 / -32.0, self.stride.0 / 32.0);
            None
        } else if self.idle + 1 < self.cells.len().min(MOST_IDLE_NUMBERS) {
            (self.stride, self.idle) = ((0.0, 0.0), self.idle + 1);
            self.cells.rotate_left(1);
            None
        } else if self.aim == self.goal && self.leaps < MOST_LEAPS {
            Some(self.leap(bench))
        } else {
            return false;
        };
        self.is_waiting = input.is_some();
        to_trace.extend(input.map(|input| Run {
            input,
            focus: self.goal,
            step_limit: self.here.step_limit(),
            ..Run::default()
        }));
        true
    }

    fn leap(&mut self, bench: &mut Bench) -> Input {
        let (here, mut input) = (&self.here, self.here.input.clone());
        let mut mutator = bench.mutator(&mut input, Some(self.goal));
        let answer = match mutator.random.random_range(0..8u32) {
            0 => None,
            1..4 => mutator
                .answer_everywhere(here, self.goal)
                .or_else(|| mutator.answer_goal(here, self.goal)),
            _ => mutator.answer_goal(here, self.goal),
        };
        if answer.is_none() {
            mutator.mutate(here, Some(self.goal), here);
        }
        mutator.edit.keep_conventions();
        let numbers = here
            .cells
            .iter()
            .zip(&here.values)
            .filter(|(cell, _)| cell.is_number() && mutator.edit.holds(**cell));
        let changed = numbers
            .map(|(cell, old)| (*cell, mutator.edit.bits(*cell), *old))
            .filter(|it| it.1 as u64 != it.2);
        self.held = changed.map(|(cell, bits, _)| (cell, bits)).take(MOST_HELD).collect();
        // So that the numbers are chosen anew.
        (self.leaps, self.cells) = (self.leaps + 1, Vec::new());
        input
    }

    pub fn is_waiting(&self) -> bool {
        self.is_waiting
    }

    /// Says whether it goes on.
    pub fn arrive(&mut self, bench: &mut Bench, entry: Entry, closeness: u64) -> bool {
        (self.here, self.is_waiting) = (Rc::new(entry), false);
        let aim = if closeness > 0 {
            (self.route, self.held) = (self.here.clone(), Vec::new());
            Some(self.goal)
        } else {
            self.lost_condition(bench)
        };
        if aim.is_some_and(|aim| {
            std::mem::replace(&mut self.aim, aim) != aim || self.cells.is_empty()
        }) {
            self.choose_cells(bench);
        }
        aim.is_some()
    }

    /// A goal that the route took and this input turned away from: the one that it is working on,
    /// or else the first or the last.
    fn lost_condition(&self, bench: &mut Bench) -> Option<u32> {
        let takes = |entry: &Entry, goal: &u32| entry.goals.binary_search(goal).is_ok();
        let missed = self.here.compares.iter().map(|it| it.goal);
        let mut lost = missed.filter(|goal| takes(&self.route, goal) && !takes(&self.here, goal));
        let controllers = bench.known.controllers(self.goal);
        let first_or_last =
            if bench.random.random() { lost.clone().next() } else { lost.clone().next_back() };
        lost.clone()
            .find(|it| *it == self.aim)
            .or_else(|| lost.find(|it| controllers.contains(it)))
            .or(first_or_last)
    }
}

fn take_step(mutator: &mut Mutator, cell: Cell, step: f64, is_in_ulps: bool) {
    let bits = mutator.edit.bits(cell);
    let whole = if step.abs() < 1.0 { step.signum() } else { step.round() } as i128;
    match cell.class {
        Class::Float if is_in_ulps => {
            mutator.edit.set_real(cell, ulps_from(cell.real(bits), whole, cell.width == 32))
        }
        Class::Float => mutator.edit.set_real(cell, cell.real(bits) + step),
        _ => mutator.edit.set_integer(cell, cell.integer(bits).wrapping_add(whole)),
    }
}

/// The float that is so many representable values further on, through zero but not past the largest.
fn ulps_from(value: f64, count: i128, is_single: bool) -> f64 {
    let ordinal =
        |it: f64| if is_single { i128::from((it as f32).to_bits()) } else { it.to_bits().into() };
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
