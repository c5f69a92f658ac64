//! Where distances lead nowhere, trying one value of an integer after another still may. The worker
//! does that by itself, several times faster than it can be sent inputs.

use evocov_executor::{Run, Scan};
use rand::RngExt;

use super::Bench;

pub const LENGTH: u32 = 64;
/// In steps and words. With a larger parent, sending inputs is not what costs.
const LARGEST_PARENT: usize = 256;

/// Makes `run` the input just before the first of the series.
pub fn propose(bench: &mut Bench, run: &mut Run) -> Option<Scan> {
    let (parent, goal) = bench.archive.parent(bench.random)?;
    (parent.steps as usize + parent.input.weight() <= LARGEST_PARENT).then_some(())?;
    let mut mutator = bench.child(run, &parent, goal);
    if mutator.random.random() {
        mutator.mutate(&parent, goal, &parent);
    }
    let cells = mutator.deciding_numbers(&parent, goal.unwrap_or(0));
    let fits =
        |it: &evocov_executor::Cell| it.is_integer() && it.width >= 8 && it.within_word().is_some();
    let cell = cells.into_iter().find(|it| fits(it) && mutator.edit.is_free(*it))?;
    let (divisors, random) = (&mutator.focus.literals.divisors, mutator.random);
    let size = match random.random_range(0..4 + divisors.len().min(4) as u32) {
        0..3 => 1,
        3 => 1 << random.random_range(0..cell.width.min(64) - 5),
        _ => divisors[random.random_range(0..divisors.len() as u32) as usize] as i64,
    };
    Some(Scan {
        cell,
        stride: if random.random() { size } else { size.wrapping_neg() },
        count: LENGTH,
    })
}
