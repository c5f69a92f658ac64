//! Finds how a grammar derives a text. Ambiguity and left recursion are both allowed.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::{Grammar, Symbol};

const MOST_WORK: u32 = 200_000;

/// A part of a text, with the symbol that derives it.
#[derive(Clone, Debug)]
pub struct Phrase {
    pub symbol: usize,
    pub bytes: Range<usize>,
}

/// Outer phrases come before those within them.
pub type Derivation = Vec<Phrase>;

/// It would take too long to tell.
#[derive(Debug, PartialEq)]
pub struct TooHard;

/// For each item of a row: where it may end, each with one place where it then starts.
type Layers = Vec<BTreeMap<usize, usize>>;

#[derive(Default)]
struct Memo {
    ends: Vec<usize>,
    pass: u32,
    is_open: bool,
}

struct Parser<'a> {
    grammar: &'a Grammar,
    text: &'a [u8],
    memos: HashMap<(usize, usize), Memo>,
    /// A rule that needs itself gets what the pass before has found.
    pass: u32,
    met_cycle: bool,
    has_grown: bool,
    work: u32,
}

impl Grammar {
    /// `None` if the text is no sentence. A terminator may follow it.
    pub fn derive(&self, text: &[u8]) -> Result<Option<Derivation>, TooHard> {
        let mut parser = Parser {
            grammar: self,
            text,
            memos: HashMap::new(),
            pass: 0,
            met_cycle: false,
            has_grown: false,
            work: 0,
        };
        let ends = loop {
            (parser.pass, parser.met_cycle, parser.has_grown) = (parser.pass + 1, false, false);
            let ends = parser.ends(self.start, 0);
            if parser.work > MOST_WORK {
                return Err(TooHard);
            }
            if !(parser.met_cycle && parser.has_grown) {
                break ends;
            }
        };
        let end = ends.into_iter().rfind(|end| matches!(text[*end..], [] | [0]));
        parser.work = 0;
        Ok(end.map(|end| {
            let mut phrases = Vec::new();
            parser.explain(self.start, 0..end, &mut HashSet::new(), &mut phrases);
            phrases
        }))
    }
}

impl Parser<'_> {
    /// Where a symbol that starts here may end, in order.
    fn ends(&mut self, symbol: usize, at: usize) -> Vec<usize> {
        self.work += 1;
        let (grammar, rest) = (self.grammar, &self.text[at..]);
        let one = |fits: bool, len: usize| Vec::from_iter(fits.then_some(at + len));
        match &grammar.symbols[symbol] {
            _ if self.work > MOST_WORK => Vec::new(),
            Symbol::Byte(low, high) => {
                one(rest.first().is_some_and(|byte| (low..=high).contains(&byte)), 1)
            }
            Symbol::Letter(letter) => {
                one(rest.first().is_some_and(|byte| byte.eq_ignore_ascii_case(letter)), 1)
            }
            Symbol::Character(low, high) => {
                let first = rest[..rest.len().min(4)]
                    .utf8_chunks()
                    .next()
                    .and_then(|chunk| chunk.valid().chars().next());
                first.map_or(Vec::new(), |character| {
                    one((*low..=*high).contains(&character.into()), character.len_utf8())
                })
            }
            Symbol::Choice(ways) => {
                Vec::from_iter(BTreeSet::from_iter(ways.iter().flat_map(|way| self.ends(*way, at))))
            }
            Symbol::Sequence(parts) => {
                let layers = self.layers(symbol, at);
                layers.get(parts.len()).map_or(Vec::new(), |last| last.keys().copied().collect())
            }
            Symbol::Repeat { .. } | Symbol::Rule { .. } => self.remembered(symbol, at),
        }
    }

    fn remembered(&mut self, symbol: usize, at: usize) -> Vec<usize> {
        let memo = self.memos.entry((symbol, at)).or_default();
        if memo.pass == self.pass {
            self.met_cycle |= memo.is_open;
            return memo.ends.clone();
        }
        (memo.pass, memo.is_open) = (self.pass, true);
        let ends = match self.grammar.symbols[symbol] {
            Symbol::Repeat { least, .. } => Vec::from_iter(BTreeSet::from_iter(
                self.layers(symbol, at).into_iter().skip(least).flat_map(BTreeMap::into_keys),
            )),
            Symbol::Rule { body, .. } => self.ends(body, at),
            _ => unreachable!("no other is remembered"),
        };
        let memo = self.memos.entry((symbol, at)).or_default();
        self.has_grown |= ends != memo.ends;
        (memo.ends, memo.is_open) = (ends.clone(), false);
        ends
    }

    fn item(&self, row: usize, number: usize) -> Option<usize> {
        match &self.grammar.symbols[row] {
            Symbol::Sequence(parts) => parts.get(number).copied(),
            Symbol::Repeat { item, most, .. } => {
                most.is_none_or(|most| number < most).then_some(*item)
            }
            _ => None,
        }
    }

    /// Of a sequence or a repetition. The first layer is its start alone.
    fn layers(&mut self, row: usize, at: usize) -> Layers {
        let least = if let Symbol::Repeat { least, .. } = self.grammar.symbols[row] {
            least
        } else {
            usize::MAX
        };
        let (mut layers, mut seen) = (vec![BTreeMap::from([(at, at)])], BTreeSet::new());
        while let Some(item) = self.item(row, layers.len() - 1) {
            let (count, mut next) = (layers.len() - 1, BTreeMap::new());
            // Once there are enough, more items to the same place lead nowhere new.
            for start in layers[count].keys().filter(|start| count < least || seen.insert(**start))
            {
                for end in self.ends(item, *start) {
                    next.entry(end).or_insert(*start);
                }
            }
            if next.is_empty() {
                break;
            }
            self.work += next.len() as u32;
            layers.push(next);
        }
        layers
    }

    /// False if only a rule that is being explained could derive these bytes.
    fn explain(
        &mut self,
        symbol: usize,
        bytes: Range<usize>,
        open: &mut HashSet<(usize, Range<usize>)>,
        phrases: &mut Derivation,
    ) -> bool {
        if !open.insert((symbol, bytes.clone())) {
            return false;
        }
        let (grammar, known) = (self.grammar, phrases.len());
        phrases.push(Phrase { symbol, bytes: bytes.clone() });
        let is_explained = match &grammar.symbols[symbol] {
            Symbol::Rule { body, .. } => self.explain(*body, bytes.clone(), open, phrases),
            Symbol::Choice(ways) => ways.iter().any(|way| {
                self.ends(*way, bytes.start).contains(&bytes.end)
                    && self.explain(*way, bytes.clone(), open, phrases)
            }),
            row @ (Symbol::Sequence(_) | Symbol::Repeat { .. }) => {
                let layers = self.layers(symbol, bytes.start);
                let least =
                    if let Symbol::Repeat { least, .. } = row { *least } else { layers.len() - 1 };
                let count = (least..layers.len())
                    .find(|layer| layers[*layer].contains_key(&bytes.end))
                    .unwrap_or(0);
                let mut end = bytes.end;
                (0..count).rev().all(|number| {
                    let start = layers[number + 1][&end];
                    let own = start..std::mem::replace(&mut end, start);
                    self.item(symbol, number)
                        .is_some_and(|item| self.explain(item, own, open, phrases))
                })
            }
            _ => true,
        };
        open.remove(&(symbol, bytes));
        phrases.truncate(if is_explained { usize::MAX } else { known });
        is_explained
    }
}
