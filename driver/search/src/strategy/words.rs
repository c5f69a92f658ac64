//! Breadth-first search of the states of an automaton that runs on tables, as a generated scanner or
//! parser does.
//!
//! Its conditions are the same in every state, so no branch distance leads anywhere. But each state makes
//! it load other constants, and the worker reports those *lookups*. A word grows by one symbol at a time,
//! and the words that make a new lookup grow further.

use std::collections::{BTreeSet, HashSet, VecDeque};
use std::rc::Rc;

use evocov_executor::{Event, Input, InputObject, ObjectRole, Outcome, Run, Status, Target};

use crate::editor::{Editor, length};
use crate::entry::{self, CorpusEntry};
use crate::knowledge::Knowledge;
use crate::tuning::executions::STEPS_PER_EXECUTION;
use crate::tuning::strategies::words::{self as tuning, MOST_TRIALS};

/// An input with some word on a tape, and the steps that its run took.
struct Prefix {
    input: Input,
    steps: u32,
}

/// A text, or the results of a stub, that an automaton may be reading.
#[derive(Default)]
struct Tape {
    /// The address of the pointer to it.
    pointer: u32,
    is_text: bool,
    /// What its own words have looked up.
    lookups: HashSet<u32>,
    /// The symbols that have led to a new lookup.
    symbols: BTreeSet<u16>,
    /// While it is on trial, the inputs in which it is tried, each with the empty word.
    trials: Vec<Prefix>,
    /// The words to grow.
    queue: VecDeque<Prefix>,
    /// How many words have been grown since its trial.
    words_grown: u32,
    /// What its words have cost, in steps. The tape that has cost least is served first.
    cost: u64,
}

impl Tape {
    /// Until a symbol makes a new lookup, nothing shows that an automaton reads the tape.
    fn is_on_trial(&self) -> bool {
        self.symbols.is_empty()
    }

    /// The symbols to add to its next word.
    fn alphabet(&self) -> Vec<u16> {
        if self.is_on_trial() {
            tuning::TRIAL_SYMBOLS.iter().copied().map(u16::from).collect()
        } else if self.is_text {
            (b' '..=b'~')
                .chain(tuning::UNPRINTABLE_SYMBOLS.iter().copied())
                .map(u16::from)
                .collect()
        } else if self.words_grown <= tuning::FIRST_WORDS {
            (0..tuning::MOST_TOKENS).collect()
        } else {
            self.symbols.iter().copied().collect()
        }
    }
}

/// What a run tries.
#[derive(Clone, Copy)]
pub struct WordAttempt {
    tape: usize,
    /// The symbol that it has added, or `None` for the empty word.
    symbol: Option<u16>,
}

#[derive(Default)]
pub struct WordSearch {
    tapes: Vec<Tape>,
    /// Texts that are past their trial share these, since several may feed one automaton.
    text_lookups: HashSet<u32>,
    ready: VecDeque<(Run, WordAttempt)>,
}

impl WordSearch {
    /// The next run to make, whose flags are left to the caller. Entries are taken from `starts` on the
    /// way, to look for more tapes in them.
    pub fn propose(
        &mut self,
        known: &Knowledge,
        starts: &mut VecDeque<Rc<CorpusEntry>>,
    ) -> Option<(Run, WordAttempt)> {
        if self.ready.is_empty() {
            for start in starts.drain(..starts.len().min(tuning::STARTS_PER_WORD)) {
                self.find_tapes(known, &start);
            }
            let waiting = (0..self.tapes.len()).filter(|tape| !self.tapes[*tape].queue.is_empty());
            if let Some(cheapest) = waiting.min_by_key(|tape| self.tapes[*tape].cost) {
                self.grow_next_word(known, cheapest);
            }
        }
        self.ready.pop_front()
    }

    /// Learns from a run, and says whether it made a lookup that is new for its tape.
    pub fn observe(
        &mut self,
        attempt: WordAttempt,
        run: &Run,
        outcome: &Outcome,
        events: &[Event],
        takes_goal: bool,
    ) -> bool {
        let tape = &mut self.tapes[attempt.tape];
        if takes_goal {
            tape.cost /= tuning::COST_FORGIVEN;
        }
        tape.cost += u64::from(outcome.steps) + STEPS_PER_EXECUTION * run.input.weight() as u64;
        let lookups = events.iter().filter_map(|event| match event {
            Event::Lookup(lookup) => Some(*lookup),
            _ => None,
        });
        let is_on_trial = tape.is_on_trial();
        let seen =
            if tape.is_text && !is_on_trial { &mut self.text_lookups } else { &mut tape.lookups };
        let is_new = lookups.clone().any(|lookup| !seen.contains(&lookup));
        // After a trap nothing more is read, so the word is not worth growing.
        if outcome.status != Status::Returned {
            return is_new;
        }
        seen.extend(lookups);
        let prefix = || Prefix { input: run.input.clone(), steps: outcome.steps };
        if is_on_trial && attempt.symbol.is_none() {
            if tape.trials.len() < MOST_TRIALS {
                tape.trials.push(prefix());
                tape.queue.push_back(prefix());
            }
            return false;
        }
        if is_new {
            tape.symbols.extend(attempt.symbol);
            // The empty words have only been grown by the symbols of the trial.
            tape.queue.extend(tape.trials.drain(..).chain([prefix()]));
        }
        is_new
    }

    /// Prepares a run with the empty word for each possible tape that an entry has read.
    fn find_tapes(&mut self, known: &Knowledge, start: &CorpusEntry) {
        let mut seen = BTreeSet::new();
        for (pointer, _) in start.input.pointers() {
            if let Some(array) = tape_at(known.target, &start.input, pointer)
                && start.cells.iter().any(|cell| array.bytes().contains(&cell.address))
                && seen.insert(array.slot)
                && let Some(tape) = self.tape_for(pointer, known.target.types().is_byte(array.ty))
            {
                self.prepare_empty_words(known, start, array, tape);
            }
        }
    }

    fn prepare_empty_words(
        &mut self,
        known: &Knowledge,
        start: &CorpusEntry,
        array: InputObject,
        tape: usize,
    ) {
        // A stub gives its last result for ever, and either of these may mean the end of the input.
        let endings: &[_] = if array.repeats_last_item() { &[Some(0), Some(-1)] } else { &[None] };
        for ending in endings {
            let mut input = start.input.clone();
            let mut editor = Editor::new(known, &mut input);
            let Some(array) = editor.resize(array, ending.is_some().into()) else { continue };
            if let Some(ending) = ending {
                set_symbol(&mut editor, array, 0, *ending);
            }
            editor.keep_conventions();
            let run = Run { input, step_limit: start.step_limit(), ..Run::default() };
            self.ready.push_back((run, WordAttempt { tape, symbol: None }));
        }
    }

    /// The number of a pointer's tape, which may be new. `None` if it has failed its trial.
    fn tape_for(&mut self, pointer: u32, is_text: bool) -> Option<usize> {
        if self.tapes.len() < tuning::MOST_TAPES
            && self.tapes.iter().all(|tape| tape.pointer != pointer)
        {
            self.tapes.push(Tape { pointer, is_text, ..Tape::default() });
        }
        self.tapes
            .iter()
            .position(|tape| tape.pointer == pointer && tape.trials.len() < MOST_TRIALS)
    }

    /// Prepares a run for each symbol that may follow the tape's next word.
    fn grow_next_word(&mut self, known: &Knowledge, number: usize) -> Option<()> {
        let tape = &mut self.tapes[number];
        let mut prefix = tape.queue.pop_front()?;
        let array = tape_at(known.target, &prefix.input, tape.pointer)?;
        if !tape.is_on_trial() {
            tape.words_grown += 1;
        }
        let end = length(known.target, array) - u32::from(array.repeats_last_item());
        let array = Editor::new(known, &mut prefix.input).splice(array, end, 0, 1)?;
        for symbol in tape.alphabet() {
            let mut input = prefix.input.clone();
            let mut editor = Editor::new(known, &mut input);
            set_symbol(&mut editor, array, end, symbol.into());
            editor.keep_conventions();
            let run = Run { input, step_limit: entry::step_limit(prefix.steps), ..Run::default() };
            self.ready.push_back((run, WordAttempt { tape: number, symbol: Some(symbol) }));
        }
        Some(())
    }
}

/// What the pointer at an address points to, if that is a whole array of bytes or a script of integers.
fn tape_at(target: &Target, input: &Input, pointer: u32) -> Option<InputObject> {
    let (start, types) = (input.pointer(target, pointer), target.types());
    let array = input.object_at(start)?;
    let holds_symbols = match array.role {
        ObjectRole::Data => types.is_byte(array.ty),
        ObjectRole::Script => types.is_integer(array.ty) && array.ty != target.scope.byte,
        _ => false,
    };
    (holds_symbols && start == u64::from(array.address())).then_some(array)
}

fn set_symbol(editor: &mut Editor, array: InputObject, index: u32, symbol: i128) {
    if let Some(cell) = editor.element(array, index) {
        editor.set_integer(cell, symbol);
    }
}
