//! Operators for conditions that tie several numbers together, or that scramble one: inversion of
//! arithmetic, factorisation, and changes that keep a relation.

use evocov_executor::{Cell, Operands};

use super::Mutator;
use crate::entry::{CorpusEntry, TracedComparison};
use crate::features::Feature;
use crate::random::Draw;
use crate::tuning::comparisons::{LARGEST_DIVISOR, MOST_FACTORS};
use crate::tuning::values::{self as tuning, PairChange};

impl Mutator<'_> {
    /// Works out what a scrambled operand must be made from, by undoing its arithmetic step by step.
    pub(super) fn invert_arithmetic(
        &mut self,
        parent: &CorpusEntry,
        goal: Option<u32>,
    ) -> Option<()> {
        self.require(Feature::InvertArithmetic)?;
        let mixers = &self.guidance?.mixers;
        let first_side = self.random.below(2);
        let (side, mixer) = [first_side, 1 - first_side]
            .into_iter()
            .find_map(|side| Some((side, mixers[side].as_ref()?)))?;
        let decides_goal = |comparison: &TracedComparison| {
            Some(comparison.goal) == goal && comparison.operands == Operands::Integer
        };
        let comparison = *self.random.pick_where(&parent.comparisons, decides_goal)?;
        let TracedComparison { left, right, .. } = comparison;
        let (found, wanted) = if side == 0 { (left, right) } else { (right, left) };

        // The parameters in the arithmetic are arguments only if it is in the function that is called.
        let is_own = self.edit.known.owner(comparison.goal) == Some(self.focus.function);
        let parameters = if is_own { Vec::from_iter(mixer.parameters()) } else { Vec::new() };
        let unknown = self.random.pick(&parameters).copied();
        let argument = |number| if is_own { self.integer_argument(number) } else { None };
        let fixed_value = |number| {
            if Some(number) == unknown {
                return None;
            }
            Some(self.edit.integer(argument(number)?) as u64)
        };
        let inverse = mixer.undo(found, wanted, fixed_value)?;
        if let Some(cell) = inverse.parameter.and_then(argument) {
            self.edit.set_integer(cell, inverse.wanted.into());
            return Some(());
        }
        let cells_read = comparison.cells_before as usize;
        self.solve_integer(parent, cells_read, inverse.found?, inverse.wanted)
    }

    /// Takes the cells that divide `found` for its factors, and deals the primes of `wanted` out to them.
    pub(super) fn solve_product(&mut self, cells: &[Cell], found: i64, wanted: i64) -> Option<()> {
        self.require(Feature::Factors)?;
        let (mut constant, mut factors) = (i128::from(found), Vec::new());
        for cell in self.random.rotated(cells).take(MOST_FACTORS).filter(|cell| cell.is_integer()) {
            let value = self.edit.integer(*cell);
            if value.unsigned_abs() > 1 && constant != 0 && constant % value == 0 {
                constant /= value;
                factors.push(*cell);
            }
        }
        let wanted = wanted.unsigned_abs();
        let mut rest = wanted / gcd(wanted, constant.unsigned_abs() as u64).max(1);
        if rest == 0 || factors.len() < 2 {
            return None;
        }
        let (mut values, mut prime) = (vec![1u64; factors.len()], 2);
        while rest > 1 {
            let divides = |divisor: &u64| rest.is_multiple_of(*divisor);
            prime = (prime..LARGEST_DIVISOR).find(divides).unwrap_or(rest);
            values[self.random.below(factors.len())] *= prime;
            rest /= prime;
        }
        for (cell, value) in factors.into_iter().zip(values) {
            self.edit.set_integer(cell, value.into());
        }
        Some(())
    }

    /// Changes two integers so that their sum, difference, product or ratio stays.
    pub(super) fn change_pair(&mut self, parent: &CorpusEntry) -> Option<()> {
        let first = self.choose_integer(parent)?;
        let second = self.choose_integer(parent).filter(|cell| *cell != first)?;
        let (a, b) = (self.edit.integer(first), self.edit.integer(second));
        let amount = self.positive(tuning::PAIR_AMOUNT_BITS);
        let (a, b) = match self.random.weighted(PairChange::WEIGHTS) {
            PairChange::KeepSum => (a.wrapping_sub(amount), b.wrapping_add(amount)),
            PairChange::RaiseBoth => (a.wrapping_add(amount), b.wrapping_add(amount)),
            PairChange::LowerBoth => (a.wrapping_sub(amount), b.wrapping_sub(amount)),
            PairChange::KeepProduct => {
                let mut candidates = amount + 1..=amount + tuning::PAIR_FACTOR_TRIES;
                let factor = candidates.find(|factor| a % factor == 0)?;
                (a / factor, b.wrapping_mul(factor))
            }
            PairChange::Swap => (b, a),
            PairChange::KeepRatio => (a.wrapping_mul(amount + 1), b.wrapping_mul(amount + 1)),
        };
        self.edit.set_integer(first, a);
        self.edit.set_integer(second, b);
        Some(())
    }

    fn choose_integer(&mut self, parent: &CorpusEntry) -> Option<Cell> {
        self.choose_cell(parent, parent.cells.len()).filter(|cell| cell.is_integer())
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
