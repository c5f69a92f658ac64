//! Changes to a text that keep it valid UTF-8. Much code checks the encoding of a whole text before it looks
//! at any character, so a lone byte of a longer character never gets to the comparison that asked for it.

use evocov_executor::{Cell, InputObject};

use super::Mutator;
use crate::editor::length;
use crate::features::Feature;
use crate::random::Draw;

/// The bytes that follow the first of a character.
const CONTINUATIONS: std::ops::RangeInclusive<u8> = 0x80..=0xBF;

/// How many bytes follow this one in its character.
fn continuation_count(first: u8) -> usize {
    match first {
        0xC2..=0xDF => 1,
        0xE0..=0xEF => 2,
        0xF0..=0xF4 => 3,
        _ => 0,
    }
}

impl Mutator<'_> {
    /// Inserts a character that the code names, such as an operator. It may belong anywhere in the
    /// first `extent` bytes, not just where the text was last read.
    pub(super) fn insert_character(&mut self, text: InputObject, extent: u32) -> Option<()> {
        let starts_character = |byte: &u8| {
            byte.is_ascii_graphic() || byte.is_ascii_whitespace() || continuation_count(*byte) > 0
        };
        let first = *self.random.pick_where(&self.named_bytes(), starts_character)?;
        let (index, character) = (self.up_to(extent), self.character_from(first));
        let text = self.edit.splice(text, index, 0, character.len() as u32)?;
        self.edit.write_text(text.address() + index, &character);
        Some(())
    }

    /// Replaces the character that starts at a cell of a text by one that starts with `first`. `None` if
    /// both are one byte long.
    pub(super) fn replace_character(&mut self, cell: Cell, first: u8) -> Option<()> {
        self.require(Feature::WholeCharacters)?;
        let (target, old) = (self.edit.target, self.edit.bits(cell) as u8);
        let text = self.edit.array_at(cell.address.into())?;
        if !target.types().is_byte(text.ty)
            || CONTINUATIONS.contains(&old)
            || continuation_count(old) + continuation_count(first) == 0
        {
            return None;
        }
        let (index, character) = (cell.address - text.address(), self.character_from(first));
        let removed =
            (1 + continuation_count(old) as u32).min(length(target, text).checked_sub(index)?);
        let text = self.edit.splice(text, index, removed, character.len() as u32)?;
        self.edit.write_text(text.address() + index, &character);
        Some(())
    }

    /// The further bytes of the character are mostly ones that the code names.
    fn character_from(&mut self, first: u8) -> Vec<u8> {
        let mut character = vec![first];
        if continuation_count(first) == 0 || !self.has(Feature::WholeCharacters) {
            return character;
        }
        let mut choices = self.named_bytes();
        choices.retain(|byte| CONTINUATIONS.contains(byte));
        choices.extend([*CONTINUATIONS.start(), *CONTINUATIONS.end()]);
        character.extend((0..continuation_count(first)).map(|_| self.random.one_of(&choices)));
        character
    }

    /// A character constant above 127 is negative where `char` is signed.
    pub(super) fn named_bytes(&self) -> Vec<u8> {
        let literals = self.focus.literals.integers.iter();
        literals.filter(|literal| (-128..=255).contains(*literal)).map(|own| *own as u8).collect()
    }
}
