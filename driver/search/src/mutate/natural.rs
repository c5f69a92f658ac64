//! Arguments such as a caller would pass: words, small numbers and the constants of an enum.
//!
//! No branch distance leads a call that only prepares a state past its checks. With arbitrary
//! arguments, one that has many parameters nearly always fails.

use evocov_executor::{Cell, CellClass};

use super::Mutator;
use crate::editor::{is_text, length, pairs};
use crate::random::Draw;
use crate::tuning::calls::{NATURAL_NUMBERS, NATURAL_TEXT_BITS};

impl Mutator<'_> {
    /// `None` for an argument of which nothing more natural is known than any other value.
    pub(super) fn set_natural(&mut self, cell: Cell) -> Option<()> {
        let types = self.edit.target.types();
        if cell.class == CellClass::Pointer {
            types.pointee(cell.ty).filter(|to| types.is_byte(*to))?;
            return self.point_to_word(cell);
        }
        if !cell.is_integer() {
            return None;
        }
        // A length has followed its buffer.
        if pairs(self.edit.known, self.edit.input).all(|(_, length)| length != cell) {
            let value = match self.random.pick(types.constants(cell.ty)) {
                Some((_, constant)) => *constant,
                None => self.random.one_of(&NATURAL_NUMBERS),
            };
            self.edit.set_integer(cell, value);
        }
        Some(())
    }

    fn point_to_word(&mut self, pointer: Cell) -> Option<()> {
        self.point_to_new(pointer)?;
        let (target, buffer) = (self.edit.target, self.edit.pointee(pointer)?);
        if is_text(target, buffer) && length(target, buffer) > 0 {
            return Some(());
        }
        let count = self.positive(NATURAL_TEXT_BITS) as u32;
        let buffer = self.edit.resize(buffer, count)?;
        self.edit.write_text(buffer.address(), &vec![b'a'; count as usize]);
        // Bytes without a length of their own are a string, which needs its terminator.
        if !is_text(target, buffer) && self.edit.length_cell(pointer.address).is_none() {
            self.edit.set_length(buffer, count + 1)?;
        }
        Some(())
    }
}
