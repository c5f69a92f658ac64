//! Grammar-based mutation: replaces a subtree of a text's derivation, by a new one or by one of another
//! text. Some changes leave the grammar by a little, to reach the parser's handling of errors.

use std::rc::Rc;

use evocov_executor::Target;
use rand::RngExt;

use super::Mutator;
use crate::entry::{CorpusEntry, ParsedText};
use crate::random::Draw;
use crate::texts::{TiedText, tied_texts};
use crate::tuning::arrays::{self as tuning, NearMiss};

/// Each text of an entry is parsed only once.
fn parse(target: &Target, entry: &CorpusEntry, text: TiedText) -> Rc<ParsedText> {
    let key = (text.pointer.address, std::ptr::from_ref(text.grammar).addr());
    let parse = || {
        let bytes = text.bytes(target, &entry.input).unwrap_or_default();
        let phrases = text.grammar.derive(&bytes).ok().flatten().unwrap_or_default();
        Rc::new(ParsedText { bytes, phrases })
    };
    entry.parsed_texts.borrow_mut().entry(key).or_insert_with(parse).clone()
}

impl Mutator<'_> {
    pub(super) fn change_phrase(&mut self, parent: &CorpusEntry, mate: &CorpusEntry) -> Option<()> {
        let target = self.edit.target;
        let text = *self.random.pick(&tied_texts(self.edit.known, self.edit.input))?;
        let own = parse(target, parent, text);
        let size = self.positive(tuning::PHRASE_SIZE_BITS) as usize;
        let (symbol, mut replaced) = match self.random.pick(&own.phrases) {
            Some(phrase) if !self.random.happens(tuning::NEW_SENTENCE) => {
                (phrase.symbol, phrase.bytes.clone())
            }
            _ => (text.grammar.start(), 0..own.bytes.len()),
        };
        let donor = if self.random.coin() { own.clone() } else { parse(target, mate, text) };
        let is_near_miss = !text.is_strict && self.random.happens(tuning::LEAVE_GRAMMAR);

        let mut new;
        // A borrowed phrase of another symbol is a near miss by itself.
        if self.random.happens(tuning::BORROW_PHRASE)
            && let Some(borrowed) = self.random.pick_where(&donor.phrases, |phrase| {
                (phrase.symbol == symbol) != is_near_miss && phrase.bytes != replaced
            })
        {
            new = donor.bytes[borrowed.bytes.clone()].to_vec();
        } else {
            new = text.grammar.expand(symbol, size, &mut |bound| self.random.below(bound));
            if is_near_miss && self.spoil(&mut new) == NearMiss::EndText {
                replaced.end = own.bytes.len();
            }
        }
        let mut bytes = own.bytes.clone();
        bytes.splice(replaced, new);
        if bytes.len() > tuning::LONGEST_SENTENCE {
            return None;
        }
        self.edit.set_text(text, &bytes)
    }

    /// Makes one small mistake in a phrase, and says which.
    fn spoil(&mut self, phrase: &mut Vec<u8>) -> NearMiss {
        let index = self.random.below(phrase.len() + 1);
        let mistake = self.random.weighted(NearMiss::WEIGHTS);
        match mistake {
            NearMiss::EndText | NearMiss::EndPhrase => phrase.truncate(index),
            NearMiss::RepeatEnd => phrase.extend_from_within(index..),
            NearMiss::InsertByte => phrase.insert(index, self.random.random_range(1..=u8::MAX)),
        }
        mistake
    }
}
