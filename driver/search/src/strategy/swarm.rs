//! Particle swarm optimisation: particles fly through the space of a few numbers, toward the places
//! where they and the whole swarm have come nearest to one goal.

use std::rc::Rc;

use evocov_executor::{Cell, CellClass, Outcome, Run};
use rand::RngExt;

use super::Breeder;
use super::lattice::{compress, expand};
use crate::entry::CorpusEntry;
use crate::tuning::strategies::swarm::{self as tuning, INERTIA, MOST_DIMENSIONS, PARTICLES, PULL};

/// A coordinate for each number. They are compressed, so that one flight can cross all magnitudes.
type Coordinates = [f64; MOST_DIMENSIONS];

#[derive(Clone, Copy, Default)]
struct BestPlace {
    place: Coordinates,
    closeness: u64,
}

#[derive(Clone, Copy, Default)]
struct Particle {
    place: Coordinates,
    velocity: Coordinates,
    best: BestPlace,
}

pub struct Swarm {
    /// The input whose numbers are varied.
    base: Rc<CorpusEntry>,
    goal: u32,
    cells: Vec<Cell>,
    particles: [Particle; PARTICLES],
    best: BestPlace,
    turns: u32,
    /// Since `best` last improved.
    idle_turns: u32,
}

impl Swarm {
    /// `None` if no number can decide the goal.
    pub fn new(breeder: &mut Breeder, base: Rc<CorpusEntry>, goal: u32) -> Option<Self> {
        let mut input = base.input.clone();
        let mut mutator = breeder.mutator(&mut input, Some(goal));
        let mut cells = mutator.deciding_numbers(&base, goal);
        cells.truncate(MOST_DIMENSIONS);
        if cells.is_empty() {
            return None;
        }
        // The first particle starts where the base is, and the others at fresh values.
        let mut particles = [Particle::default(); PARTICLES];
        for particle in &mut particles {
            for (coordinate, &cell) in particle.place.iter_mut().zip(&cells) {
                let is_real = cell.class == CellClass::Float;
                let value = if is_real {
                    mutator.edit.real(cell)
                } else {
                    mutator.edit.integer(cell) as f64
                };
                *coordinate = compress(if value.is_finite() { value } else { 0.0 });
                mutator.set_fresh(cell);
            }
        }
        let best = BestPlace { place: particles[0].place, closeness: 0 };
        Some(Self { base, goal, cells, particles, best, turns: 0, idle_turns: 0 })
    }

    /// Fills one turn, with a run for each particle.
    pub fn propose(&self, breeder: &mut Breeder, runs: &mut [Run]) {
        for (particle, run) in self.particles.iter().zip(runs) {
            let mut mutator = breeder.child(run, &self.base, Some(self.goal));
            for (&cell, value) in self.cells.iter().zip(particle.place.map(expand)) {
                if cell.class == CellClass::Float {
                    mutator.edit.set_real(cell, value);
                } else {
                    let (low, high) = mutator.range(cell).into_inner();
                    mutator.edit.set_integer(cell, (value.round() as i128).clamp(low, high));
                }
            }
        }
    }

    /// Learns from its turn and moves the particles. Says whether it goes on.
    pub fn observe(&mut self, breeder: &mut Breeder, outcomes: &[Outcome]) -> bool {
        self.turns += 1;
        self.idle_turns += 1;
        for (particle, outcome) in self.particles.iter_mut().zip(outcomes) {
            if outcome.focus_closeness >= particle.best.closeness {
                particle.best =
                    BestPlace { place: particle.place, closeness: outcome.focus_closeness };
            }
            if particle.best.closeness > self.best.closeness {
                self.best = particle.best;
                self.idle_turns = 0;
            }
        }
        for Particle { place, velocity, best } in &mut self.particles {
            for axis in 0..self.cells.len() {
                let mut pull = |toward: &BestPlace| {
                    PULL * breeder.random.random::<f64>() * (toward.place[axis] - place[axis])
                };
                velocity[axis] = INERTIA * velocity[axis] + pull(best) + pull(&self.best);
                place[axis] += velocity[axis];
            }
        }
        self.turns < tuning::MOST_TURNS
            && self.idle_turns < tuning::MOST_IDLE_TURNS
            && !breeder.archive.is_covered(self.goal)
    }
}
