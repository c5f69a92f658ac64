//! The lattice strategy, a grid search: each number's range is cut into intervals, and their edges are
//! combined. It starts with the ends and the middle, and gets finer with each pass.

use evocov_executor::{Cell, CellClass};
use rand::RngExt;

use crate::entry::CorpusEntry;
use crate::mutate::Mutator;
use crate::tuning::strategies::lattice::{MOST_COMBINATIONS, MOST_INTERVALS, SAMPLED_COMBINATIONS};

/// What the user has said about the lattice.
#[derive(Clone, Copy, Debug, Default)]
pub struct LatticeShape {
    /// If not given, their number starts at 2 and doubles after every other pass.
    pub intervals: Option<u32>,
    /// Intervals are narrow near it, and grow with the distance. If not given, they are equal in
    /// every other pass, and centred on 0 in the rest.
    pub centre: Option<f64>,
}

/// How far a round has got through the lattice.
pub struct LatticeCursor {
    settings: LatticeShape,
    pass: u32,
    /// The next within the pass. Its digits say which edge each number gets.
    combination: u64,
}

impl LatticeCursor {
    pub fn new(settings: LatticeShape) -> Self {
        Self { settings, pass: 0, combination: 0 }
    }

    /// Moves the numbers that the parent read to the next point.
    pub fn place(&mut self, mutator: &mut Mutator, parent: &CorpusEntry) {
        let doublings = self.pass / 2 % MOST_INTERVALS.ilog2();
        let intervals = self.settings.intervals.unwrap_or(2 << doublings);
        let centre = self.settings.centre.or((self.pass % 2 == 1).then_some(0.0));
        let (cells, edges) = (mutator.numbers(parent), u64::from(intervals) + 1);
        let combinations = edges.saturating_pow(cells.len() as u32);
        let is_exhaustive = combinations <= MOST_COMBINATIONS;
        let mut digits = self.combination;
        for cell in cells {
            let edge =
                if is_exhaustive { digits % edges } else { mutator.random.random_range(0..edges) };
            digits /= edges;
            set(mutator, cell, edge as f64 / f64::from(intervals), centre);
        }
        mutator.make_side_change(parent);
        self.combination += 1;
        if self.combination >= if is_exhaustive { combinations } else { SAMPLED_COMBINATIONS } {
            self.pass += 1;
            self.combination = 0;
        }
    }
}

/// Gives a number the value at `fraction` of the way through its range.
fn set(mutator: &mut Mutator, cell: Cell, fraction: f64, centre: Option<f64>) {
    if cell.class == CellClass::Float {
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
    match centre.map(|centre| centre.clamp(low, high)) {
        Some(centre) => centre + expand(between(compress(low - centre), compress(high - centre))),
        None => between(low, high),
    }
}

/// Like a logarithm with a sign, but exact, so that every machine gives the same points.
pub fn compress(value: f64) -> f64 {
    (((1.0 + value.abs()).to_bits() - 1f64.to_bits()) as f64).copysign(value)
}

/// The inverse of `compress`.
pub fn expand(position: f64) -> f64 {
    let bits = (position.abs() as u64).saturating_add(1f64.to_bits()).min(f64::MAX.to_bits());
    (f64::from_bits(bits) - 1.0).copysign(position)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn points_include_the_edges_and_crowd_around_the_centre() {
        let points = |centre| {
            [0.0, 0.25, 0.5, 0.75, 1.0].map(|fraction| point(-155.0, 355.0, fraction, centre))
        };
        assert_eq!(points(None), [-155.0, -27.5, 100.0, 227.5, 355.0]);
        assert_eq!(points(Some(100.0)), [-155.0, 85.0, 100.0, 115.0, 355.0]);
    }
}
