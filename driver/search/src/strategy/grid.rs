//! The lattice strategy: each number's range is cut into intervals, and their edges are combined.

use evocov_executor::{Cell, Class};
use rand::RngExt;

use crate::entry::Entry;
use crate::mutate::Mutator;

/// With no more combinations than this, all are tried in turn; otherwise random ones.
const MOST_COMBINATIONS: u64 = 4096;
const FINEST: u32 = 1 << 16;

#[derive(Clone, Copy, Debug, Default)]
pub struct Lattice {
    /// If not given, their number starts at 2 and doubles after each pass.
    pub intervals: Option<u32>,
    /// Intervals are narrow near it, and grow with the distance. If not given, they are equal in
    /// every other pass, and centred on 0 in the rest.
    pub centre: Option<f64>,
}

pub struct Grid {
    lattice: Lattice,
    pass: u32,
    /// Within the pass.
    combination: u64,
}

impl Grid {
    pub fn new(lattice: Lattice) -> Self {
        Self { lattice, pass: 0, combination: 0 }
    }

    /// Moves the numbers that the parent read to the next point.
    pub fn place(&mut self, mutator: &mut Mutator, parent: &Entry) {
        let intervals = self.lattice.intervals.unwrap_or(2 << (self.pass / 2 % FINEST.ilog2()));
        let centre = self.lattice.centre.or((self.pass % 2 == 1).then_some(0.0));
        let (cells, edges) = (mutator.numbers(parent), u64::from(intervals) + 1);
        let count = edges.checked_pow(cells.len() as u32).filter(|it| *it <= MOST_COMBINATIONS);
        let mut digits = self.combination;
        for cell in cells {
            let edge = if count.is_some() {
                digits % edges
            } else {
                mutator.random.random_range(0..edges)
            };
            digits /= edges;
            set(mutator, cell, edge as f64 / f64::from(intervals), centre);
        }
        mutator.reshape_sometimes(parent);
        self.combination += 1;
        if self.combination >= count.unwrap_or(MOST_COMBINATIONS / 16) {
            (self.pass, self.combination) = (self.pass + 1, 0);
        }
    }
}

fn set(mutator: &mut Mutator, cell: Cell, fraction: f64, centre: Option<f64>) {
    if cell.class == Class::Float {
        let largest = if cell.width == 32 { f32::MAX.into() } else { f64::MAX / 2.0 };
        return mutator.edit.set_real(cell, point(-largest, largest, fraction, centre));
    }
    let range = mutator.range(cell);
    let (low, high) = (*range.start(), *range.end());
    let value = match fraction {
        0.0 => low,
        1.0 => high,
        _ => (point(low as f64, high as f64, fraction, centre).round() as i128).clamp(low, high),
    };
    mutator.edit.set_integer(cell, value);
}

/// The number that lies at `fraction` of the way from `low` to `high`.
fn point(low: f64, high: f64, fraction: f64, centre: Option<f64>) -> f64 {
    let between = |low: f64, high: f64| low * (1.0 - fraction) + high * fraction;
    match centre.map(|it| it.clamp(low, high)) {
        Some(centre) => centre + expand(between(compress(low - centre), compress(high - centre))),
        None => between(low, high),
    }
}

/// Like a logarithm with a sign, but exact, so that every machine gives the same points.
pub fn compress(value: f64) -> f64 {
    (((1.0 + value.abs()).to_bits() - 1f64.to_bits()) as f64).copysign(value)
}

pub fn expand(position: f64) -> f64 {
    let bits = (position.abs() as u64).saturating_add(1f64.to_bits()).min(f64::MAX.to_bits());
    (f64::from_bits(bits) - 1.0).copysign(position)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_include_the_edges_and_crowd_around_the_centre() {
        let points =
            |centre| [0.0, 0.25, 0.5, 0.75, 1.0].map(|it| point(-155.0, 355.0, it, centre));
        assert_eq!(points(None), [-155.0, -27.5, 100.0, 227.5, 355.0]);
        assert_eq!(points(Some(100.0)), [-155.0, 85.0, 100.0, 115.0, 355.0]);
    }
}
