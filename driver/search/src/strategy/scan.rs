//! Linear search: where branch distances lead nowhere, trying one value of an integer after another
//! still may. The worker does that by itself, several times faster than it can be sent inputs.

use evocov_executor::{Cell, Run, Scan};

use super::Breeder;
use crate::archive::Parent;
use crate::mutate::Mutator;
use crate::random::Draw;
use crate::tuning::strategies::scan::{self as tuning, LENGTH};

#[derive(Clone, Copy)]
enum StrideKind {
    One,
    PowerOfTwo,
    Divisor,
}

/// Makes `run` the input just before the first of the series. Half of the scans start from a mutated parent.
pub fn propose(breeder: &mut Breeder, run: &mut Run) -> Option<Scan> {
    let Parent { entry: parent, goal } = breeder.archive.select_parent(breeder.random)?;
    if parent.steps as usize + parent.input.weight() > tuning::LARGEST_PARENT {
        return None;
    }
    let mut mutator = breeder.child(run, &parent, goal);
    if !mutator.random.coin() {
        mutator.mutate(&parent, goal, &parent);
    }
    let cell = mutator.deciding_numbers(&parent, goal.unwrap_or(0)).into_iter().find(|cell| {
        cell.is_integer()
            && cell.width >= tuning::LEAST_WIDTH
            && cell.within_word().is_some()
            && mutator.edit.is_free(*cell)
    })?;
    Some(Scan { cell, stride: choose_stride(&mut mutator, cell), count: LENGTH })
}

fn choose_stride(mutator: &mut Mutator, cell: Cell) -> i64 {
    let (divisors, random) = (&mutator.focus.literals.divisors, &mut *mutator.random);
    let kinds = [
        (StrideKind::One, tuning::UNIT_STRIDE_WEIGHT),
        (StrideKind::PowerOfTwo, tuning::POWER_STRIDE_WEIGHT),
        (StrideKind::Divisor, divisors.len().min(tuning::MOST_DIVISOR_WEIGHT)),
    ];
    let size = match random.weighted(&kinds) {
        StrideKind::One => 1,
        StrideKind::PowerOfTwo => {
            // A larger stride would come round to the same values.
            let largest_power = usize::from(cell.width.min(64)) - LENGTH.ilog2() as usize;
            1 << random.below(largest_power + 1)
        }
        StrideKind::Divisor => random.one_of(divisors) as i64,
    };
    if random.coin() { size.wrapping_neg() } else { size }
}
