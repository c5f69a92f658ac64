//! The swarm strategy: particles fly through the space of a few numbers, toward the places where
//! they and the whole swarm have come nearest to one goal.

use std::rc::Rc;

use evocov_executor::{Cell, Class, Outcome, Run};
use rand::RngExt;

use super::Bench;
use super::grid::{compress, expand};
use crate::entry::Entry;

pub const PARTICLES: usize = 8;
const MOST_DIMENSIONS: usize = 6;
/// Clerc and Kennedy's constants, with which a swarm converges.
const INERTIA: f64 = 0.7298;
const PULL: f64 = 1.4962;
const MOST_IDLE_TURNS: u32 = 8;
const MOST_TURNS: u32 = 96;

type Point = [f64; MOST_DIMENSIONS];

#[derive(Clone, Copy, Default)]
struct Particle {
    place: Point,
    velocity: Point,
    best: (Point, u64),
}

pub struct Swarm {
    base: Rc<Entry>,
    goal: u32,
    cells: Vec<Cell>,
    particles: [Particle; PARTICLES],
    best: (Point, u64),
    turns: u32,
    idle_turns: u32,
}

impl Swarm {
    pub fn new(bench: &mut Bench, base: Rc<Entry>, goal: u32) -> Option<Self> {
        let mut input = base.input.clone();
        let mut mutator = bench.mutator(&mut input, Some(goal));
        let mut cells = mutator.deciding_numbers(&base, goal);
        cells.truncate(MOST_DIMENSIONS);
        let mut particles = [Particle::default(); PARTICLES];
        // The first starts where the base is, and the others anywhere. Places are compressed, so
        // that one flight can cross all magnitudes.
        for particle in &mut particles {
            for (place, cell) in particle.place.iter_mut().zip(&cells) {
                let bits = mutator.edit.bits(*cell);
                let value = if cell.class == Class::Float {
                    cell.real(bits)
                } else {
                    cell.integer(bits) as f64
                };
                *place = compress(if value.is_finite() { value } else { 0.0 });
                mutator.set_fresh(*cell);
            }
        }
        let best = (particles[0].place, 0);
        (!cells.is_empty()).then_some(Self {
            base,
            goal,
            cells,
            particles,
            best,
            turns: 0,
            idle_turns: 0,
        })
    }

    pub fn propose(&self, bench: &mut Bench, runs: &mut [Run]) {
        for (particle, run) in self.particles.iter().zip(runs) {
            let mut mutator = bench.child(run, &self.base, Some(self.goal));
            for (cell, value) in self.cells.iter().zip(particle.place.map(expand)) {
                if cell.class == Class::Float {
                    mutator.edit.set_real(*cell, value);
                } else {
                    let range = mutator.range(*cell);
                    mutator.edit.set_integer(
                        *cell,
                        (value.round() as i128).clamp(*range.start(), *range.end()),
                    );
                }
            }
        }
    }

    /// Says whether it goes on.
    pub fn observe(&mut self, bench: &mut Bench, outcomes: &[Outcome]) -> bool {
        (self.turns, self.idle_turns) = (self.turns + 1, self.idle_turns + 1);
        for (particle, outcome) in self.particles.iter_mut().zip(outcomes) {
            if outcome.focus_closeness >= particle.best.1 {
                particle.best = (particle.place, outcome.focus_closeness);
            }
            if particle.best.1 > self.best.1 {
                (self.best, self.idle_turns) = (particle.best, 0);
            }
        }
        for Particle { place, velocity, best } in &mut self.particles {
            for at in 0..self.cells.len() {
                let mut pull =
                    |toward: &Point| PULL * bench.random.random::<f64>() * (toward[at] - place[at]);
                velocity[at] = INERTIA * velocity[at] + pull(&best.0) + pull(&self.best.0);
                place[at] += velocity[at];
            }
        }
        self.turns < MOST_TURNS
            && self.idle_turns < MOST_IDLE_TURNS
            && !bench.archive.is_covered(self.goal)
    }
}
