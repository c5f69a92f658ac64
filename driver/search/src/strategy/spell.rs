//! Spells out the words of an automaton that runs on tables, as a generated scanner or parser does.
//!
//! Its conditions are the same in every state, so no distance leads anywhere. But each state makes it
//! load other constants. Words grow by one symbol at a time, and those that load a new one grow further.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::rc::Rc;

use evocov_executor::{Cell, Event, Input, Object, Outcome, Role, Run, Target};
use evocov_model::layout::Leaf;

use crate::editor::{Editor, length};
use crate::entry::{self, Entry};
use crate::knowledge::Knowledge;

const MOST_TAPES: usize = 8;
/// In steps.
const LONGEST_START: u32 = 4096;
/// Generated parsers number their tokens from 256 up.
const MOST_TOKENS: u16 = 512;
/// A tape has so many words grown whatever they load. By then it has shown which tokens there are.
const TRIAL_WORDS: u32 = 3;

/// A text, or the results of a stub, that an automaton may be reading.
struct Tape {
    /// The address of the pointer to it.
    pointer: u32,
    lookups: HashSet<u32>,
    /// The symbols that have led to a new lookup.
    symbols: BTreeSet<u16>,
    /// How many words have been put in the queue.
    words: u32,
    grown: u32,
}

/// What a run tries: the symbol that it has added to a tape, unless it starts with an empty one.
#[derive(Clone, Copy)]
pub struct Word {
    tape: usize,
    symbol: Option<u16>,
}

#[derive(Default)]
pub struct Speller {
    tapes: Vec<Tape>,
    /// Inputs whose surroundings are worth trying words in.
    starts: VecDeque<Rc<Entry>>,
    /// The words to grow: tape, input and steps.
    queue: VecDeque<(usize, Input, u32)>,
    ready: VecDeque<(Run, Word)>,
}

impl Speller {
    pub fn start_from(&mut self, entry: &Rc<Entry>) {
        if entry.status.is_clean() && entry.steps <= LONGEST_START {
            self.starts.push_back(entry.clone());
        }
    }

    /// The next run to make. Its flags are left to the caller.
    pub fn propose(&mut self, known: &Knowledge) -> Option<(Run, Word)> {
        if self.ready.is_empty() {
            match self.queue.pop_front() {
                Some((tape, input, steps)) => _ = self.grow(known, tape, &input, steps),
                None => {
                    let start = self.starts.pop_front()?;
                    self.empty_tapes(known, &start);
                }
            }
        }
        self.ready.pop_front()
    }

    /// Whether the run has loaded a constant that no clean one with its tape has.
    pub fn observe(&mut self, word: Word, run: &Run, outcome: &Outcome, events: &[Event]) -> bool {
        let tape = &mut self.tapes[word.tape];
        let lookups = events
            .iter()
            .filter_map(|it| if let Event::Lookup(it) = it { Some(*it) } else { None });
        let is_new = lookups.clone().any(|it| !tape.lookups.contains(&it));
        let is_due = match word.symbol {
            Some(_) => is_new,
            None => tape.words < TRIAL_WORDS || (is_new && !tape.symbols.is_empty()),
        };
        if is_due && outcome.status.is_clean() {
            tape.lookups.extend(lookups);
            tape.symbols.extend(word.symbol);
            tape.words += 1;
            self.queue.push_back((word.tape, run.input.clone(), outcome.steps));
        }
        is_new
    }

    fn empty_tapes(&mut self, known: &Knowledge, start: &Entry) {
        let mut seen = BTreeSet::new();
        for (pointer, _) in start.input.pointers() {
            let is_read =
                |it: &Object| start.cells.iter().any(|cell| it.bytes().contains(&cell.address));
            let Some(array) = tape_at(known.target, &start.input, pointer)
                .filter(|it| is_read(it) && seen.insert(it.slot))
            else {
                continue;
            };
            let Some(tape) = self.tape(pointer) else { continue };
            // A stub gives its last result for ever, and either of these may mean the end.
            for end in if array.role == Role::Script { &[0, -1][..] } else { &[0] } {
                let mut run = Run {
                    input: start.input.clone(),
                    step_limit: start.step_limit(),
                    ..Run::default()
                };
                let mut editor = Editor::new(known, &mut run.input);
                let Some(array) = editor.resize(array, (array.role == Role::Script).into()) else {
                    continue;
                };
                if array.role == Role::Script {
                    set_symbol(&mut editor, array, 0, *end);
                }
                editor.keep_conventions();
                self.ready.push_back((run, Word { tape, symbol: None }));
            }
        }
    }

    fn tape(&mut self, pointer: u32) -> Option<usize> {
        if self.tapes.len() < MOST_TAPES && self.tapes.iter().all(|it| it.pointer != pointer) {
            let (lookups, symbols) = Default::default();
            self.tapes.push(Tape { pointer, lookups, symbols, words: 0, grown: 0 });
        }
        self.tapes.iter().position(|it| it.pointer == pointer)
    }

    fn grow(&mut self, known: &Knowledge, number: usize, input: &Input, steps: u32) -> Option<()> {
        let (target, tape) = (known.target, &mut self.tapes[number]);
        let array = tape_at(target, input, tape.pointer)?;
        tape.grown += 1;
        let symbols = match target.types().is_byte(array.ty) {
            true => Vec::from_iter((b' '..=b'~').chain(*b"\n\t\r\x80").map(u16::from)),
            false if tape.grown <= TRIAL_WORDS => Vec::from_iter(0..MOST_TOKENS),
            false => Vec::from_iter(tape.symbols.iter().copied()),
        };
        let (mut input, end) =
            (input.clone(), length(target, array) - u32::from(array.role == Role::Script));
        let array = Editor::new(known, &mut input).splice(array, end, 0, 1)?;
        for symbol in symbols {
            let mut run = Run {
                input: input.clone(),
                step_limit: entry::step_limit(steps),
                ..Run::default()
            };
            let mut editor = Editor::new(known, &mut run.input);
            set_symbol(&mut editor, array, end, symbol.into());
            editor.keep_conventions();
            self.ready.push_back((run, Word { tape: number, symbol: Some(symbol) }));
        }
        Some(())
    }
}

fn tape_at(target: &Target, input: &Input, pointer: u32) -> Option<Object> {
    let (start, types) = (input.pointer(target, pointer), target.types());
    input.object_at(start).filter(|it| {
        start == u64::from(it.address())
            && match it.role {
                Role::Data => types.is_byte(it.ty),
                Role::Script => types.is_integer(it.ty) && it.ty != target.scope.byte,
                _ => false,
            }
    })
}

fn set_symbol(editor: &mut Editor, array: Object, index: u32, symbol: i128) {
    let cell = Cell::new(
        editor.target.types(),
        editor.element_address(array, index),
        Leaf::whole(0, array.ty),
    );
    cell.into_iter().for_each(|cell| editor.set_integer(cell, symbol));
}
