//! A scalar at an address in the worker, and its value as a number.

use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, RecordId, TypeId, Types};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub address: u32,
    pub ty: TypeId,
    pub class: CellClass,
    /// The first bit within the byte at `address`.
    pub bit: u8,
    pub width: u8,
    /// The innermost field that holds it.
    pub field: Option<(RecordId, u32)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CellClass {
    Signed,
    Unsigned,
    Float,
    Pointer,
    /// A pointer to the script of a stub channel.
    Channel,
}

/// The bits of x87's `long double` that are not padding.
const EXTENDED: u8 = 80;

impl Cell {
    /// `None` for what an input cannot set: an unaligned pointer, or an unusual kind of float.
    pub fn new(types: &Types, base: u32, leaf: Leaf) -> Option<Self> {
        let (address, size) = (base + leaf.offset as u32, types[leaf.ty].size);
        let (bit, width) = leaf.bits.unwrap_or((0, (size * 8).min(128) as u8));
        let (class, width) = match types[leaf.ty].kind {
            Kind::Pointer(_) if address.is_multiple_of(size as u32) => (CellClass::Pointer, width),
            Kind::Float if size >= 4 => (CellClass::Float, width.min(EXTENDED)),
            Kind::Bool => (CellClass::Unsigned, 1),
            _ if types.is_signed(leaf.ty) => (CellClass::Signed, width),
            _ if types.is_integer(leaf.ty) => (CellClass::Unsigned, width),
            _ => return None,
        };
        (width > 0).then_some(Self { address, ty: leaf.ty, class, bit, width, field: leaf.field })
    }

    #[inline]
    pub fn is_integer(self) -> bool {
        matches!(self.class, CellClass::Signed | CellClass::Unsigned)
    }

    #[inline]
    pub fn is_number(self) -> bool {
        self.is_integer() || self.class == CellClass::Float
    }

    #[inline]
    pub fn bytes(self) -> std::ops::Range<u32> {
        self.address..self.address + (u32::from(self.bit) + u32::from(self.width)).div_ceil(8)
    }

    /// For each word that it touches: the address, the cell's bits in it, where those start, and
    /// how many of the cell's bits came before.
    pub(crate) fn parts(self) -> impl Iterator<Item = (u32, u64, u32, u32)> {
        let (first, width) = (self.address % 8 * 8 + u32::from(self.bit), u32::from(self.width));
        (0..(first + width).div_ceil(64)).map(move |word| {
            let (start, end) = (first.max(word * 64), (first + width).min(word * 64 + 64));
            let mask = u64::MAX >> (64 - (end - start)) << (start % 64);
            ((self.address & !7) + word * 8, mask, start % 64, start - first)
        })
    }

    /// Its bits and where they start, for the usual cell that lies in one word.
    pub fn within_word(self) -> Option<(u64, u32)> {
        let (first, width) = (self.address % 8 * 8 + u32::from(self.bit), u32::from(self.width));
        (first + width <= 64).then(|| (u64::MAX >> (64 - width) << first, first))
    }

    /// Its bits, given the words of memory.
    pub fn load(self, mut word: impl FnMut(u32) -> u64) -> u128 {
        if let Some((mask, shift)) = self.within_word() {
            return ((word(self.address & !7) & mask) >> shift).into();
        }
        self.parts().fold(0, |bits, (at, mask, shift, done)| {
            bits | u128::from((word(at) & mask) >> shift) << done
        })
    }

    /// The integer that the cell holds after `bits` are stored in it.
    #[inline]
    pub fn integer(self, bits: u128) -> i128 {
        let unused = 128 - u32::from(self.width);
        if self.class == CellClass::Signed {
            (bits << unused) as i128 >> unused
        } else {
            (bits << unused >> unused) as i128
        }
    }

    /// A `long double` is rounded to the nearest double.
    pub fn real(self, bits: u128) -> f64 {
        match self.width {
            32 => f32::from_bits(bits as u32).into(),
            64 => f64::from_bits(bits as u64),
            _ => {
                let (fraction, exponent) = (bits as u64, (bits >> 64) as i32 & 0x7FFF);
                let magnitude = match exponent {
                    0x7FFF if fraction << 1 == 0 => f64::INFINITY,
                    0x7FFF => f64::NAN,
                    // In two steps, since the whole power of two may be no double.
                    _ => {
                        let power = (exponent - 16383 - 63).clamp(-2000, 2000);
                        fraction as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
                    }
                };
                if bits >> 79 & 1 == 1 { -magnitude } else { magnitude }
            }
        }
    }

    /// All NaNs become the one that C's `NAN` is.
    pub fn real_bits(self, value: f64) -> u128 {
        let value = if value.is_nan() { f64::NAN } else { value };
        let bits = value.to_bits();
        match self.width {
            32 => (value as f32).to_bits().into(),
            64 => bits.into(),
            _ => {
                let (fraction, exponent) = match (bits << 12 >> 1, (bits >> 52) as u32 & 0x7FF) {
                    (0, 0) => (0, 0),
                    (fraction, 0) => (
                        fraction << fraction.leading_zeros(),
                        16383 - 1022 - fraction.leading_zeros(),
                    ),
                    (fraction, 0x7FF) => (fraction | 1 << 63, 0x7FFF),
                    (fraction, exponent) => (fraction | 1 << 63, exponent + 16383 - 1023),
                };
                u128::from(bits >> 63) << 79 | u128::from(exponent) << 64 | u128::from(fraction)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cell(class: CellClass, address: u32, bit: u8, width: u8) -> Cell {
        Cell { address, ty: TypeId(0), class, bit, width, field: None }
    }

    #[test]
    fn a_bit_field_may_straddle_two_words() {
        let field = cell(CellClass::Signed, 7, 6, 5);
        let bits = field.load(|address| if address == 0 { 0b10 << 62 } else { 0b1111_0101 });
        assert_eq!((bits, field.integer(bits)), (0b10110, -10));
    }

    #[test]
    fn every_double_survives_being_a_long_double() {
        let long = cell(CellClass::Float, 0, 0, EXTENDED);
        assert_eq!(long.real_bits(-1.5), 0xBFFF_C000_0000_0000_0000);
        for value in [0.0, -0.0, 0.1, 5e-324, -1e-310, f64::MAX, f64::NEG_INFINITY] {
            assert_eq!(long.real(long.real_bits(value)).to_bits(), value.to_bits(), "{value}");
        }
        assert!(long.real(long.real_bits(f64::NAN)).is_nan());
    }
}
