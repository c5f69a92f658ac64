//! Crossover of whole texts. A parser's effect often needs two phrases, such as a heading and a line under it,
//! of which the corpus has each alone.

use evocov_executor::InputObject;

use super::Mutator;
use crate::editor::{is_byte_buffer, length};
use crate::entry::CorpusEntry;
use crate::random::Draw;
use crate::tuning::arrays::{JOIN_BY_SEPARATOR, LONGEST_ARRAY, SEPARATORS};

impl Mutator<'_> {
    /// Puts a text of the mate before or after this one, with a separator that the code names between them.
    pub(super) fn join_texts(&mut self, text: InputObject, mate: &CorpusEntry) -> Option<()> {
        let (mut other, named) = (self.text_of(mate)?, self.named_bytes());
        // The library may be what cuts a text into lines.
        let is_known = |byte: &u8| *byte == b'\n' || named.contains(byte);
        let mut separator = self.random.pick_where(SEPARATORS, is_known).copied();
        if separator.is_some() && !self.random.happens(JOIN_BY_SEPARATOR) {
            separator = None;
        }
        let own = self.edit.input.bytes(self.edit.target, text.bytes());
        let end = own.iter().position(|byte| *byte == 0).unwrap_or(own.len()) as u32;
        if self.random.coin() {
            other.extend(separator);
            self.replace_bytes(text, 0, 0, &other)
        } else {
            other.splice(0..0, separator);
            self.replace_bytes(text, end, 0, &other)
        }
    }

    /// One-point crossover: from `index` on, the text goes on as the mate's does from the same place. What
    /// has led to a branch is so followed by what has led to an end without an error.
    pub(super) fn cross_texts(
        &mut self,
        text: InputObject,
        index: u32,
        mate: &CorpusEntry,
    ) -> Option<()> {
        let other = self.text_of(mate)?;
        let tail = other.get(index as usize..).filter(|tail| !tail.is_empty())?;
        self.replace_bytes(text, index, length(self.edit.target, text) - index, tail)
    }

    /// One of the mate's texts, without the zeros at its end.
    fn text_of(&mut self, mate: &CorpusEntry) -> Option<Vec<u8>> {
        let target = self.edit.target;
        let is_text = |object: &InputObject| is_byte_buffer(target, *object);
        let text = self.random.pick_where(&mate.input.objects, is_text)?;
        let mut bytes = mate.input.bytes(target, text.bytes());
        bytes.truncate(bytes.iter().rposition(|byte| *byte != 0)? + 1);
        (bytes.len() <= LONGEST_ARRAY as usize).then_some(bytes)
    }

    fn replace_bytes(
        &mut self,
        text: InputObject,
        index: u32,
        removed: u32,
        new: &[u8],
    ) -> Option<()> {
        let index = index.min(length(self.edit.target, text));
        let text = self.edit.splice(text, index, removed, new.len() as u32)?;
        self.edit.write_text(text.address() + index, new);
        Some(())
    }
}
