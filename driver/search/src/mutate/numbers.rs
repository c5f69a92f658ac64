//! Unguided changes to integers and floats.

use evocov_executor::{Cell, Class};
use rand::RngExt;

use super::Mutator;
use crate::entry::Entry;

const CHARACTERS: &[u8] = b"0123456789aAfFxeEzZ \t\n\r\"'\\/.,:;-+_=*#%[]{}()<>";

impl Mutator<'_> {
    pub(super) fn change_integer(&mut self, parent: &Entry, cell: Cell) -> Option<()> {
        let old = self.edit.integer(cell);
        let new = match self.below(16) {
            0..3 => old.wrapping_add(self.signed(1)),
            3..6 => {
                let step = self.any_magnitude(cell);
                old.wrapping_add(self.signed(step))
            }
            6 => old ^ 1 << self.below(cell.width.into()),
            7 => {
                let other = *self
                    .pick_where(&parent.cells, |other| other.is_integer() && *other != cell)?;
                self.edit.integer(other).wrapping_add(self.near_zero())
            }
            _ => self.fresh_integer(cell),
        };
        let new = self.narrowed(cell, new);
        self.edit.set_integer(cell, new);
        (cell.integer(new as u128) != old).then_some(())
    }

    pub(super) fn fresh_integer(&mut self, cell: Cell) -> i128 {
        let (types, literals) = (self.edit.target.types(), self.focus.literals);
        if let Some((_, constant)) = self.pick(types.constants(cell.ty)).filter(|_| !self.one_in(8))
        {
            return *constant;
        }
        if cell.width == 8 && self.one_in(if types.is_plain_char(cell.ty) { 2 } else { 6 }) {
            return CHARACTERS[self.below(CHARACTERS.len())].into();
        }
        match (self.below(16), self.pick(&literals.integers)) {
            (0..2, _) => 0,
            (2..5, _) => self.skewed(5) as i128 + 1,
            (5, _) => -(self.skewed(5) as i128) - 1,
            (6, _) => {
                // The ends of its own range, and of narrower ones.
                let width = [cell.width, cell.width, 8, 16, 32][self.below(5)].min(cell.width);
                (1i128 << (width - 1))
                    .wrapping_shl(self.below(2) as u32)
                    .wrapping_add(self.near_zero())
                    .wrapping_sub(self.below(2) as i128)
            }
            (7..13, Some(literal)) => {
                let value = literal.wrapping_add(self.near_zero());
                if cell.class == Class::Signed && self.one_in(6) {
                    value.wrapping_neg()
                } else {
                    value
                }
            }
            (13, _) => self.random.random::<u64>().into(),
            _ => self.any_magnitude(cell),
        }
    }

    fn any_magnitude(&mut self, cell: Cell) -> i128 {
        let bits = 1 + self.below(cell.width.min(64).into());
        let value = self.random.random::<u64>() >> (64 - bits) | 1 << (bits - 1);
        (if self.one_in(2) { value } else { 1 << (bits - 1) }).into()
    }

    pub(super) fn signed(&mut self, magnitude: i128) -> i128 {
        if self.one_in(2) { magnitude } else { -magnitude }
    }

    /// Mostly 0, and otherwise 1 or -1.
    pub(super) fn near_zero(&mut self) -> i128 {
        [0, 0, 1, -1][self.below(4)]
    }

    pub(super) fn change_real(&mut self, parent: &Entry, cell: Cell) -> Option<()> {
        let old = cell.real(self.edit.bits(cell));
        let fraction = self.random.random::<f64>() * 2.0 - 1.0;
        let new = match self.below(16) {
            0..3 => old + fraction * 2f64.powi(self.below(24) as i32 - 12),
            3..6 => {
                old + old * fraction
                    / 2f64.powi(self.below(if cell.width == 32 { 24 } else { 52 }) as i32)
            }
            6 => [-old, old * 2.0, old / 2.0, old.round()][self.below(4)],
            7 => {
                let other = *self.pick_where(&parent.cells, |other| {
                    other.class == Class::Float && *other != cell
                })?;
                other.real(self.edit.bits(other)) * if self.one_in(4) { -1.0 } else { 1.0 }
            }
            _ => self.fresh_real(),
        };
        self.edit.set_real(cell, new);
        (new.to_bits() != old.to_bits()).then_some(())
    }

    pub(super) fn fresh_real(&mut self) -> f64 {
        const EXTREMES: [f64; 8] = [
            0.0,
            f64::INFINITY,
            f64::NAN,
            f64::MAX,
            f64::MIN_POSITIVE,
            5e-324,
            f32::MAX as f64,
            1e-40,
        ];
        let literals = self.focus.literals;
        let magnitude =
            match (self.below(16), self.pick(&literals.floats), self.pick(&literals.integers)) {
                (0..2, ..) => EXTREMES[self.below(EXTREMES.len())],
                (2..7, Some(literal), _) => *literal,
                (7..9, _, Some(literal)) => *literal as f64,
                (9..11, ..) => self.skewed(6) as f64,
                (11, ..) => 10f64.powi(self.below(80) as i32 - 40),
                _ => self.random.random::<f64>() * 2f64.powi(self.skewed(5) as i32),
            };
        if self.one_in(3) { -magnitude } else { magnitude }
    }
}
