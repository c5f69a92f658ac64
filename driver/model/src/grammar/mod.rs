//! A context-free grammar, and sentences of it. ABNF and regular expressions both become one.

mod derive;

use std::collections::{BTreeSet, VecDeque};

pub use derive::{Derivation, Phrase, TooHard};

/// In bytes. A part whose shortest text is longer counts as having none.
const LONGEST: usize = 1 << 14;
const DEEPEST: u32 = 64;

#[derive(Clone, Debug, PartialEq)]
pub enum Symbol {
    /// Any from the first to the second.
    Byte(u8, u8),
    /// The same for code points, in UTF-8.
    Character(u32, u32),
    /// In either case, though mostly as written.
    Letter(u8),
    Sequence(Vec<usize>),
    Choice(Vec<usize>),
    Repeat {
        item: usize,
        least: usize,
        most: Option<usize>,
    },
    /// `name` is empty for one that the user did not write.
    Rule {
        name: String,
        body: usize,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Grammar {
    symbols: Vec<Symbol>,
    start: usize,
    /// For each symbol; `None` if it never ends.
    shortest: Vec<Option<Vec<u8>>>,
}

/// One way of a rule, with a sentence that takes it.
pub struct Alternative {
    pub symbol: usize,
    pub words: String,
    pub sentence: Vec<u8>,
}

fn encoded(point: u32) -> Vec<u8> {
    char::from_u32(point).unwrap_or('\u{E000}').to_string().into_bytes()
}

/// The one that reads best.
fn plainest(low: u32, high: u32) -> u32 {
    let liked = b"a0A".iter().copied().chain(b'!'..=b'~').chain([b' ']).map(u32::from);
    liked.chain([1]).find(|candidate| (low..=high).contains(candidate)).unwrap_or(low)
}

impl Grammar {
    /// `None` if it has no sentence of a length that a test can hold.
    pub fn new(symbols: Vec<Symbol>, start: usize) -> Option<Self> {
        let mut this = Self { shortest: vec![None; symbols.len()], symbols, start };
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            for symbol in 0..this.symbols.len() {
                let bound = this.shortest[symbol].as_ref().map_or(LONGEST, Vec::len);
                if let Some(text) =
                    this.shortest_from_parts(symbol).filter(|text| text.len() < bound)
                {
                    (this.shortest[symbol], has_shrunk) = (Some(text), true);
                }
            }
        }
        this.shortest[start].is_some().then_some(this)
    }

    fn shortest_from_parts(&self, symbol: usize) -> Option<Vec<u8>> {
        let of = |part: &usize| self.shortest[*part].as_deref();
        Some(match &self.symbols[symbol] {
            Symbol::Byte(low, high) => vec![plainest((*low).into(), (*high).into()) as u8],
            Symbol::Character(low, high) => encoded(plainest(*low, *high)),
            Symbol::Letter(letter) => vec![*letter],
            Symbol::Sequence(parts) => parts.iter().map(of).collect::<Option<Vec<_>>>()?.concat(),
            Symbol::Choice(ways) => {
                ways.iter().filter_map(of).min_by_key(|text| text.len())?.to_vec()
            }
            Symbol::Repeat { least: 0, .. } => Vec::new(),
            Symbol::Repeat { item, least, .. } => of(item)
                .filter(|text| text.len().saturating_mul(*least) < LONGEST)?
                .repeat(*least.min(&LONGEST)),
            Symbol::Rule { body, .. } => of(body)?.to_vec(),
        })
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn symbol(&self, symbol: usize) -> &Symbol {
        &self.symbols[symbol]
    }

    pub fn shortest(&self, symbol: usize) -> &[u8] {
        self.shortest[symbol].as_deref().unwrap_or_default()
    }

    /// A random text for a symbol, made of about `size` choices. `below` gives a number below its argument.
    pub fn expand(
        &self,
        symbol: usize,
        mut size: usize,
        below: &mut dyn FnMut(usize) -> usize,
    ) -> Vec<u8> {
        let mut text = Vec::new();
        self.append(symbol, &mut size, 0, below, &mut text);
        text
    }

    fn append(
        &self,
        symbol: usize,
        size: &mut usize,
        depth: u32,
        below: &mut dyn FnMut(usize) -> usize,
        text: &mut Vec<u8>,
    ) {
        if *size == 0 || depth == DEEPEST {
            return text.extend(self.shortest(symbol));
        }
        let mut within = |low: u32, high: u32| match below(8) {
            0 => low,
            1 => high,
            // Most of a wide range is alike, and far from what people write.
            2..6 if low < 0x7F => low + below((high.min(0x7E) - low + 1) as usize) as u32,
            _ => low + below((high - low + 1) as usize) as u32,
        };
        let parts = match &self.symbols[symbol] {
            Symbol::Byte(low, high) => {
                return text.push(within((*low).into(), (*high).into()) as u8);
            }
            Symbol::Character(low, high) => return text.extend(encoded(within(*low, *high))),
            Symbol::Letter(letter) => {
                return text.push(letter ^ if below(16) == 0 { 0x20 } else { 0 });
            }
            Symbol::Sequence(parts) => parts.clone(),
            Symbol::Rule { body, .. } => vec![*body],
            Symbol::Choice(ways) => {
                let ways = Vec::from_iter(ways.iter().filter(|way| self.shortest[**way].is_some()));
                *size -= 1;
                Vec::from_iter(ways.get(below(ways.len().max(1))).map(|way| **way))
            }
            Symbol::Repeat { item, least, most } => {
                let more = if self.shortest[*item].is_some() {
                    [0, 0, 0, 1, 1, 2, 3, 5][below(8)]
                } else {
                    0
                };
                *size = size.saturating_sub(more);
                vec![*item; (least + more).min(most.unwrap_or(usize::MAX)).min(LONGEST)]
            }
        };
        for part in parts {
            self.append(part, size, depth + 1, below, text);
        }
    }

    /// Each symbol that a sentence can have, with short texts to go before and after it.
    fn contexts(&self) -> Vec<(usize, Vec<u8>, Vec<u8>)> {
        let (mut pending, mut all) =
            (VecDeque::from([(self.start, Vec::new(), Vec::new())]), Vec::new());
        let mut seen = BTreeSet::from([self.start]);
        while let Some((symbol, before, after)) = pending.pop_front() {
            let joined = |parts: &[usize]| {
                Vec::from_iter(parts.iter().flat_map(|part| self.shortest(*part)).copied())
            };
            let inner = match &self.symbols[symbol] {
                Symbol::Sequence(parts) => Vec::from_iter(
                    (0..parts.len())
                        .map(|at| (parts[at], joined(&parts[..at]), joined(&parts[at + 1..]))),
                ),
                Symbol::Choice(ways) => {
                    Vec::from_iter(ways.iter().map(|way| (*way, Vec::new(), Vec::new())))
                }
                Symbol::Repeat { item, least, most } if *most != Some(0) => {
                    vec![(
                        *item,
                        Vec::new(),
                        self.shortest(*item).repeat(least.saturating_sub(1).min(LONGEST)),
                    )]
                }
                Symbol::Rule { body, .. } => vec![(*body, Vec::new(), Vec::new())],
                _ => Vec::new(),
            };
            for (part, left, right) in inner
                .into_iter()
                .filter(|(part, ..)| self.shortest[*part].is_some() && seen.insert(*part))
            {
                pending.push_back((
                    part,
                    [&before[..], &left].concat(),
                    [&right[..], &after].concat(),
                ));
            }
            all.push((symbol, before, after));
        }
        all
    }

    /// Short sentences that between them take every way, the ends of every range, and each repetition once more than it must.
    pub fn tour(&self) -> Vec<Vec<u8>> {
        let mut sentences = Vec::new();
        for (symbol, before, after) in self.contexts() {
            let mut middles = vec![self.shortest(symbol).to_vec()];
            match self.symbols[symbol] {
                Symbol::Byte(low, high) => middles.extend([vec![low], vec![high]]),
                Symbol::Character(low, high) => middles.extend([low, high].map(encoded)),
                Symbol::Repeat { item, least, most } if self.shortest[item].is_some() => {
                    middles.push(
                        self.shortest(item)
                            .repeat((least.max(1) + 1).min(most.unwrap_or(LONGEST)).min(LONGEST)),
                    );
                }
                _ => {}
            }
            sentences
                .extend(middles.into_iter().map(|middle| [&before[..], &middle, &after].concat()));
        }
        let mut seen = BTreeSet::new();
        sentences.retain(|sentence| sentence.len() < LONGEST && seen.insert(sentence.clone()));
        sentences
    }

    /// The alternatives of the rules that the user has written.
    pub fn alternatives(&self) -> Vec<Alternative> {
        let mut all = Vec::new();
        for (symbol, before, after) in self.contexts() {
            let Symbol::Rule { name, body } = &self.symbols[symbol] else { continue };
            let ways = if let Symbol::Choice(ways) = &self.symbols[*body] {
                &ways[..]
            } else {
                std::slice::from_ref(body)
            };
            for (way, number) in ways
                .iter()
                .zip(1..)
                .filter(|(way, _)| !name.is_empty() && self.shortest[**way].is_some())
            {
                all.push(Alternative {
                    symbol: *way,
                    words: if ways.len() == 1 {
                        format!("rule {name}")
                    } else {
                        format!("rule {name}, alternative {number}")
                    },
                    sentence: [&before[..], self.shortest(*way), &after].concat(),
                });
            }
        }
        all
    }
}
