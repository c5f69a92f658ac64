//! Changes to a text that follow its grammar, or only just leave it.

use std::rc::Rc;

use evocov_executor::Target;
use rand::RngExt;

use super::Mutator;
use crate::entry::{Entry, Parse};
use crate::texts::{TiedText, tied_texts};

const LONGEST: usize = 1024;

fn derived(target: &Target, entry: &Entry, text: TiedText) -> Rc<Parse> {
    let mut known = entry.derivations.borrow_mut();
    let derive = || {
        let bytes = text.bytes(target, &entry.input).unwrap_or_default();
        let phrases = text.grammar.derive(&bytes).ok().flatten().unwrap_or_default();
        Rc::new((bytes, phrases))
    };
    known
        .entry((text.pointer.address, std::ptr::from_ref(text.grammar).addr()))
        .or_insert_with(derive)
        .clone()
}

impl Mutator<'_> {
    pub(super) fn derive(&mut self, parent: &Entry, mate: &Entry) -> Option<()> {
        let (target, text) =
            (self.edit.target, *self.pick(&tied_texts(self.edit.known, self.edit.input))?);
        let (own, size) = (derived(target, parent, text), 1 + self.skewed(6));
        let (mut bytes, phrases) = (own.0.clone(), &own.1);
        let phrase = self.pick(phrases).filter(|_| !self.one_in(16));
        let (symbol, replaced) = phrase
            .map_or((text.grammar.start(), 0..bytes.len()), |it| (it.symbol, it.bytes.clone()));
        let donor = if self.one_in(2) { own.clone() } else { derived(target, mate, text) };
        let is_near_miss = !text.is_strict && self.one_in(5);
        let borrowed = match self.below(3) {
            0 => self.pick_where(&donor.1, |it| {
                (it.symbol == symbol) != is_near_miss && it.bytes != replaced
            }),
            _ => None,
        };
        let mut new = match borrowed {
            Some(phrase) => donor.0[phrase.bytes.clone()].to_vec(),
            None => text.grammar.expand(symbol, size, &mut |bound| {
                self.random.random_range(0..bound as u32) as usize
            }),
        };
        let mut end = replaced.end;
        if is_near_miss && borrowed.is_none() {
            let at = self.below(new.len() + 1);
            match self.below(4) {
                0 => (_, end) = (new.truncate(at), bytes.len()),
                1 => new.truncate(at),
                2 => new.extend_from_within(at..),
                _ => new.insert(at, self.random.random_range(1..=u8::MAX)),
            }
        }
        bytes.splice(replaced.start..end, new);
        (bytes.len() <= LONGEST).then(|| self.edit.set_text(text, &bytes))?
    }
}
