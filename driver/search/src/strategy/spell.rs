//! Spells out the words of an automaton that runs on tables, as a generated scanner or parser does.
//!
//! Its conditions are the same in every state, so no distance leads anywhere. But each state makes it
//! load other constants. Words grow by one symbol at a time, and those that load a new one grow further.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::rc::Rc;

use evocov_executor::{Cell, Event, Input, Object, Outcome, Role, Run, Status, Target};
use evocov_model::layout::Leaf;

use crate::editor::{Editor, length};
use crate::entry::{self, Entry};
use crate::explore::STEPS_PER_EXECUTION;
use crate::knowledge::Knowledge;

const MOST_TAPES: usize = 64;
const STARTS_PER_WORD: usize = 8;
/// Generated parsers number their tokens from 256 up.
const MOST_TOKENS: u16 = 512;
/// A tape is tried in so many surroundings, with these symbols, to see whether they are looked up.
const MOST_TRIALS: usize = 3;
const TRIAL_SYMBOLS: &[u8] = b"a0 \n(";
/// So many words are grown by every number. By then they have shown which tokens there are.
const FIRST_WORDS: u32 = 3;

/// A text, or the results of a stub, that an automaton may be reading.
#[derive(Default)]
struct Tape {
    /// The address of the pointer to it.
    pointer: u32,
    is_text: bool,
    /// What its own words have loaded.
    lookups: HashSet<u32>,
    /// The symbols that have led to a new lookup. Until there is one, it is on trial.
    symbols: BTreeSet<u16>,
    /// Its empty words, while it is on trial.
    trials: Vec<(Input, u32)>,
    /// The words to grow, each with its steps.
    queue: VecDeque<(Input, u32)>,
    grown: u32,
    /// What its words have cost. It is halved by each that takes a goal, and the least is served first.
    cost: u64,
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
    /// Texts that are past their trial share these, since several may feed one automaton.
    text_lookups: HashSet<u32>,
    ready: VecDeque<(Run, Word)>,
}

impl Speller {
    /// The next run to make, whose flags are left to the caller. Tapes take turns, and `starts` are
    /// emptied on the way to find more of them.
    pub fn propose(
        &mut self,
        known: &Knowledge,
        starts: &mut VecDeque<Rc<Entry>>,
    ) -> Option<(Run, Word)> {
        if self.ready.is_empty() {
            starts
                .drain(..starts.len().min(STARTS_PER_WORD))
                .for_each(|it| self.empty_tapes(known, &it));
            let waiting = self.tapes.iter().enumerate().filter(|it| !it.1.queue.is_empty());
            let next = waiting.min_by_key(|it| it.1.cost).map(|it| it.0);
            next.and_then(|tape| self.grow(known, tape));
        }
        self.ready.pop_front()
    }

    /// Whether the run has loaded a constant that no clean one with its tape has.
    pub fn observe(
        &mut self,
        word: Word,
        run: &Run,
        outcome: &Outcome,
        events: &[Event],
        takes_goal: bool,
    ) -> bool {
        let tape = &mut self.tapes[word.tape];
        tape.cost = tape.cost / (1 + u64::from(takes_goal))
            + u64::from(outcome.steps)
            + STEPS_PER_EXECUTION * run.input.weight() as u64;
        let lookups = events
            .iter()
            .filter_map(|it| if let Event::Lookup(it) = it { Some(*it) } else { None });
        let is_on_trial = tape.symbols.is_empty();
        let known =
            if tape.is_text && !is_on_trial { &mut self.text_lookups } else { &mut tape.lookups };
        let is_new = lookups.clone().any(|it| !known.contains(&it));
        // After a trap nothing more is read.
        if outcome.status != Status::Returned {
            return is_new;
        }
        known.extend(lookups);
        let own = || (run.input.clone(), outcome.steps);
        if is_on_trial && word.symbol.is_none() {
            if tape.trials.len() < MOST_TRIALS {
                tape.trials.push(own());
                tape.queue.push_back(own());
            }
            return false;
        }
        if is_new {
            tape.symbols.extend(word.symbol);
            tape.queue.extend(tape.trials.drain(..).chain([own()]));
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
            let Some(tape) = self.tape(pointer, known.target.types().is_byte(array.ty)) else {
                continue;
            };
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

    /// `None` if it has failed its trial.
    fn tape(&mut self, pointer: u32, is_text: bool) -> Option<usize> {
        if self.tapes.len() < MOST_TAPES && self.tapes.iter().all(|it| it.pointer != pointer) {
            self.tapes.push(Tape { pointer, is_text, ..Tape::default() });
        }
        self.tapes.iter().position(|it| it.pointer == pointer && it.trials.len() < MOST_TRIALS)
    }

    fn grow(&mut self, known: &Knowledge, number: usize) -> Option<()> {
        let (target, tape) = (known.target, &mut self.tapes[number]);
        let (mut input, steps) = tape.queue.pop_front()?;
        let array = tape_at(target, &input, tape.pointer)?;
        tape.grown += u32::from(!tape.symbols.is_empty());
        let symbols = if tape.symbols.is_empty() {
            Vec::from_iter(TRIAL_SYMBOLS.iter().copied().map(u16::from))
        } else if tape.is_text {
            Vec::from_iter((b' '..=b'~').chain(*b"\n\t\r\x80").map(u16::from))
        } else if tape.grown <= FIRST_WORDS {
            Vec::from_iter(0..MOST_TOKENS)
        } else {
            Vec::from_iter(tape.symbols.iter().copied())
        };
        let end = length(target, array) - u32::from(array.role == Role::Script);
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
