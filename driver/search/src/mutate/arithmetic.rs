//! Changes for conditions that tie several numbers together, or that scramble one.

use evocov_executor::{Cell, Operands};

use super::Mutator;
use crate::entry::Entry;

/// A larger prime factor is left as one piece.
const LARGEST_DIVISOR: u64 = 256;

impl Mutator<'_> {
    /// Works out what a scrambled operand must have been made from.
    pub(super) fn unmix(&mut self, parent: &Entry, goal: Option<u32>) -> Option<()> {
        let (mixers, first) = (&self.aim?.mixers, self.below(2));
        let (side, mixer) =
            [first, 1 - first].into_iter().find_map(|side| Some((side, mixers[side].as_ref()?)))?;
        let compare = *self.pick_where(&parent.compares, |it| {
            Some(it.goal) == goal && it.operands == Operands::Integer
        })?;
        let (found, wanted) =
            if side == 0 { (compare.left, compare.right) } else { (compare.right, compare.left) };
        let is_own = self.edit.known.owner(compare.goal) == Some(self.focus.function);
        let parameters = Vec::from_iter(mixer.parameters().filter(|_| is_own));
        let free = self.pick(&parameters).copied();
        let kept = |number| {
            Some(
                self.edit.integer(self.argument(number).filter(|_| is_own && Some(number) != free)?)
                    as u64,
            )
        };
        let unmixed = mixer.undo(found, wanted, kept)?;
        match unmixed.parameter.filter(|_| is_own).and_then(|number| self.argument(number)) {
            Some(cell) => self.edit.set_integer(cell, unmixed.wanted.into()),
            None => self.answer_integer(
                parent,
                compare.cells_before as usize,
                unmixed.found?,
                unmixed.wanted,
            )?,
        }
        Some(())
    }

    /// Where numbers divide what was found, makes them factors of what was wanted.
    pub(super) fn answer_product(&mut self, cells: &[Cell], found: i64, wanted: i64) -> Option<()> {
        let (mut rest, mut factors) = (i128::from(found), Vec::new());
        let (before, after) = cells.split_at(self.below(cells.len().max(1)));
        for cell in after.iter().chain(before).take(8).filter(|it| it.is_integer()) {
            let value = self.edit.integer(*cell);
            if value.unsigned_abs() > 1 && rest != 0 && rest % value == 0 {
                rest /= value;
                factors.push((*cell, 1));
            }
        }
        let mut left = Some(
            wanted.unsigned_abs() / gcd(wanted.unsigned_abs(), rest.unsigned_abs() as u64).max(1),
        )
        .filter(|it| *it > 0 && factors.len() > 1)?;
        let mut divisor = 2;
        while left > 1 {
            let prime =
                (divisor..LARGEST_DIVISOR).find(|it| left.is_multiple_of(*it)).unwrap_or(left);
            let taker = self.below(factors.len());
            (factors[taker].1, left, divisor) = (factors[taker].1 * prime, left / prime, prime);
        }
        factors.into_iter().for_each(|(cell, value)| self.edit.set_integer(cell, value.into()));
        Some(())
    }

    /// Changes two numbers so that their sum, difference, product or ratio stays.
    pub(super) fn change_together(&mut self, parent: &Entry) -> Option<()> {
        let first = self.recent_cell(parent, parent.cells.len()).filter(|it| it.is_integer())?;
        let second = self
            .recent_cell(parent, parent.cells.len())
            .filter(|it| it.is_integer() && *it != first)?;
        let (a, b, amount) =
            (self.edit.integer(first), self.edit.integer(second), 1 + self.skewed(6) as i128);
        let factor = || (amount + 1..amount + 32).find(|it| a % it == 0);
        let (a, b) = match self.below(6) {
            0 => (a.wrapping_sub(amount), b.wrapping_add(amount)),
            1 => (a.wrapping_add(amount), b.wrapping_add(amount)),
            2 => (a.wrapping_sub(amount), b.wrapping_sub(amount)),
            3 => factor().map(|it| (a / it, b.wrapping_mul(it)))?,
            4 => (b, a),
            _ => (a.wrapping_mul(amount + 1), b.wrapping_mul(amount + 1)),
        };
        self.edit.set_integer(first, a);
        self.edit.set_integer(second, b);
        Some(())
    }

    /// Moves a number by a multiple of the code's own constants, which keeps its remainders by them.
    pub(super) fn stride(&mut self, parent: &Entry) -> Option<()> {
        let cell = self
            .recent_cell(parent, parent.cells.len())
            .filter(|it| it.is_integer() && it.width > 8)?;
        let moduli = &self.focus.literals.divisors;
        let mut step = *self.pick(moduli)?;
        if self.one_in(2) {
            step = step.wrapping_mul(*self.pick(&self.focus.literals.integers)?);
        }
        let times = 1 + self.skewed(7) as i128;
        let step = self.signed(step.wrapping_mul(times));
        self.edit.set_integer(cell, self.edit.integer(cell).wrapping_add(step));
        Some(())
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
