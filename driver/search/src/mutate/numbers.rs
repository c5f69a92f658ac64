//! Unguided changes to integers and floats: arithmetic steps, boundary values, and constant seeding
//! from the code's literals.

use evocov_executor::{Cell, CellClass};
use rand::RngExt;

use super::Mutator;
use crate::entry::CorpusEntry;
use crate::random::Draw;
use crate::tuning::values::{self as tuning, FreshInteger, FreshReal, IntegerChange, RealChange};

/// The exponent must be that of a normal `f64`. Unlike `powi`, this is the same in every build.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + f64::MAX_EXP - 1) as u64) << (f64::MANTISSA_DIGITS - 1))
}

/// The nearest float to it, which is also what a literal in the code under test would be.
fn power_of_ten(exponent: i32) -> f64 {
    format!("1e{exponent}").parse().expect("this is how floats are written")
}

impl Mutator<'_> {
    pub(super) fn change_integer(&mut self, parent: &CorpusEntry, cell: Cell) -> Option<()> {
        let old = self.edit.integer(cell);
        let new = match self.random.weighted(IntegerChange::WEIGHTS) {
            IntegerChange::Neighbour => old.wrapping_add(self.with_any_sign(1)),
            IntegerChange::Step => {
                let step = self.any_magnitude(cell);
                old.wrapping_add(self.with_any_sign(step))
            }
            IntegerChange::FlipBit => old ^ (1 << self.random.below(cell.width.into())),
            IntegerChange::CopyAnother => {
                let is_another = |other: &Cell| other.is_integer() && *other != cell;
                let other = *self.random.pick_where(&parent.cells, is_another)?;
                self.edit.integer(other).wrapping_add(self.nudge())
            }
            IntegerChange::Fresh => self.fresh_integer(cell),
        };
        self.edit.set_integer(cell, new);
        (cell.integer(new as u128) != old).then_some(())
    }

    pub(super) fn fresh_integer(&mut self, cell: Cell) -> i128 {
        let types = self.edit.target.types();
        if let Some((_, constant)) = self.random.pick(types.constants(cell.ty))
            && !self.random.happens(tuning::LEAVE_ENUM)
        {
            return *constant;
        }
        if cell.width == 8 {
            let is_char = types.is_plain_char(cell.ty);
            let chance =
                if is_char { tuning::CHARACTER_IN_CHAR } else { tuning::CHARACTER_IN_BYTE };
            if self.random.happens(chance) {
                return self.random.one_of(tuning::CHARACTERS).into();
            }
        }
        let kind = self.random.weighted(FreshInteger::WEIGHTS);
        match (kind, self.random.pick(&self.focus.literals.integers)) {
            (FreshInteger::Zero, _) => 0,
            (FreshInteger::SmallPositive, _) => self.positive(tuning::SMALL_INTEGER_BITS),
            (FreshInteger::SmallNegative, _) => -self.positive(tuning::SMALL_INTEGER_BITS),
            (FreshInteger::Limit, _) => self.near_limit(cell),
            (FreshInteger::Literal, Some(literal)) => {
                let value = literal.wrapping_add(self.nudge());
                if cell.class == CellClass::Signed && self.random.happens(tuning::NEGATE_LITERAL) {
                    value.wrapping_neg()
                } else {
                    value
                }
            }
            (FreshInteger::Uniform, _) => self.random.random::<u64>().into(),
            (FreshInteger::Literal | FreshInteger::AnyMagnitude, _) => self.any_magnitude(cell),
        }
    }

    /// A value next to where a signed or an unsigned integer wraps around.
    fn near_limit(&mut self, cell: Cell) -> i128 {
        let width = self.random.one_of(&tuning::LIMIT_WIDTHS).min(cell.width);
        let signed_wrap = 1i128 << (width - 1);
        let wrap = if self.random.coin() { signed_wrap } else { signed_wrap.wrapping_shl(1) };
        let value = wrap.wrapping_add(self.nudge());
        if self.random.coin() { value } else { value.wrapping_sub(1) }
    }

    /// A positive number with any count of bits that fits the cell. Half of them are powers of two.
    fn any_magnitude(&mut self, cell: Cell) -> i128 {
        let bits = 1 + self.random.below(cell.width.min(64).into());
        let power = 1 << (bits - 1);
        let any = (self.random.random::<u64>() >> (64 - bits)) | power;
        (if self.random.coin() { any } else { power }).into()
    }

    /// From 1 to `2^bits`, and mostly small.
    pub(super) fn positive(&mut self, bits: usize) -> i128 {
        1 + self.random.log_uniform(bits) as i128
    }

    pub(super) fn with_any_sign(&mut self, magnitude: i128) -> i128 {
        if self.random.coin() { magnitude } else { -magnitude }
    }

    /// 0, 1 or -1.
    pub(super) fn nudge(&mut self) -> i128 {
        self.random.one_of(&tuning::NUDGES)
    }

    /// A literal of the code, if the one that is drawn could be a count.
    pub(super) fn count_literal(&mut self) -> Option<u32> {
        u32::try_from(*self.random.pick(&self.focus.literals.integers)?).ok()
    }

    pub(super) fn change_real(&mut self, parent: &CorpusEntry, cell: Cell) -> Option<()> {
        let old = self.edit.real(cell);
        let signed_fraction = self.random.random::<f64>() * 2.0 - 1.0;
        let new = match self.random.weighted(RealChange::WEIGHTS) {
            RealChange::AbsoluteStep => {
                old + signed_fraction * power_of_two(self.exponent_within(tuning::REAL_STEP_POWERS))
            }
            RealChange::RelativeStep => {
                let precision =
                    if cell.width == 32 { f32::MANTISSA_DIGITS } else { f64::MANTISSA_DIGITS - 1 };
                old + old * signed_fraction
                    / power_of_two(self.random.below(precision as usize) as i32)
            }
            RealChange::Simple => self.random.one_of(&[-old, old * 2.0, old / 2.0, old.round()]),
            RealChange::CopyAnother => {
                let is_another = |other: &Cell| other.class == CellClass::Float && *other != cell;
                let other = *self.random.pick_where(&parent.cells, is_another)?;
                let sign = if self.random.happens(tuning::NEGATE_COPIED_REAL) { -1.0 } else { 1.0 };
                self.edit.real(other) * sign
            }
            RealChange::Fresh => self.fresh_real(),
        };
        let old_bits = self.edit.bits(cell);
        self.edit.set_real(cell, new);
        (self.edit.bits(cell) != old_bits).then_some(())
    }

    pub(super) fn fresh_real(&mut self) -> f64 {
        let kind = self.random.weighted(FreshReal::WEIGHTS);
        let real_literal = self.random.pick(&self.focus.literals.floats);
        let integer_literal = self.random.pick(&self.focus.literals.integers);
        let magnitude = match (kind, real_literal, integer_literal) {
            (FreshReal::Extreme, ..) => self.random.one_of(&tuning::EXTREME_REALS),
            (FreshReal::Literal, Some(literal), _) => *literal,
            (FreshReal::IntegerLiteral, _, Some(literal)) => *literal as f64,
            (FreshReal::SmallWhole, ..) => self.random.log_uniform(tuning::SMALL_WHOLE_BITS) as f64,
            (FreshReal::PowerOfTen, ..) => {
                power_of_ten(self.exponent_within(tuning::POWERS_OF_TEN))
            }
            (FreshReal::Literal | FreshReal::IntegerLiteral | FreshReal::Moderate, ..) => {
                let fraction = self.random.random::<f64>();
                fraction
                    * power_of_two(self.random.log_uniform(tuning::MODERATE_EXPONENT_BITS) as i32)
            }
        };
        if self.random.happens(tuning::NEGATE_FRESH_REAL) { -magnitude } else { magnitude }
    }

    /// From `-limit` to `limit - 1`.
    fn exponent_within(&mut self, limit: usize) -> i32 {
        self.random.below(2 * limit) as i32 - limit as i32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_are_exact() {
        assert_eq!([-12, 0, 63].map(power_of_two), [1.0 / 4096.0, 1.0, (1u64 << 63) as f64]);
        assert_eq!([-40, 0, 39].map(power_of_ten), [1e-40, 1.0, 1e39]);
    }
}
