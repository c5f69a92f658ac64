//! Finds and sets the texts of an input that the user has tied to grammars.

use evocov_executor::{Cell, Input, ObjectRole, Target, slot_address};
use evocov_model::constraints::{Constraint, Length};
use evocov_model::grammar::Grammar;
use evocov_model::layout::Leaf;

use crate::editor::{Editor, is_byte_buffer, is_text, length};
use crate::knowledge::Knowledge;

#[derive(Clone, Copy)]
pub struct TiedText<'a> {
    pub pointer: Cell,
    /// The field or parameter that gives its length.
    count: Option<Cell>,
    pub grammar: &'a Grammar,
    /// It may not leave its grammar, even by a near miss.
    pub is_strict: bool,
}

impl TiedText<'_> {
    /// `None` unless it points to an array of the input.
    pub fn bytes(&self, target: &Target, input: &Input) -> Option<Vec<u8>> {
        let start = self.pointer.get(target, input) as u64;
        let buffer = input.object_at(start).filter(|object| is_byte_buffer(target, *object))?;
        let end = buffer.address() + length(target, buffer);
        Some(input.bytes(target, start as u32..end.max(start as u32)))
    }
}

/// The text at `leaf` from the address `base`, if its constraint has a grammar. If it is a parameter,
/// `parameters` are all those of its call.
fn tied_text<'a>(
    target: &Target,
    base: u32,
    leaf: Leaf,
    constraint: &'a Constraint,
    parameters: &[Leaf],
) -> Option<TiedText<'a>> {
    let count = match constraint.length {
        Some(Length::Member(count)) => Some(count),
        Some(Length::Parameter(number)) => parameters.get(number).copied(),
        _ => None,
    };
    Some(TiedText {
        grammar: constraint.grammar.as_deref()?,
        pointer: Cell::new(target.types(), base, leaf)?,
        count: count.and_then(|count| Cell::new(target.types(), base, count)),
        is_strict: constraint.has_no_near_misses,
    })
}

/// The parameters come first, from the last call back. Then come the texts in the variables that the
/// calls name, and those in the input's objects.
pub fn tied_texts<'a>(known: &'a Knowledge, input: &Input) -> Vec<TiedText<'a>> {
    let (target, constraints) = (known.target, known.target.scope.constraints());
    let mut texts = Vec::new();
    // The addresses of variables and objects, each with the constraints on its parts.
    let mut wholes = Vec::new();
    for call in input.calls.iter().rev() {
        let callable = call.callable as usize;
        let (frame, parameters) = (slot_address(call.slot), &target.frames[callable].parameters);
        for (&(_, number), constraint) in
            constraints.of_parameters.range((callable, 0)..(callable + 1, 0))
        {
            texts.extend(tied_text(target, frame, parameters[number], constraint, parameters));
        }
        let Some(reach) = known.reaches.get(callable) else { continue };
        for global in &target.globals {
            if global.is_settable && reach.globals.contains(global.name) {
                wholes.extend(
                    constraints
                        .of_globals
                        .get(global.name)
                        .map(|parts| (global.bytes.start, parts)),
                );
            }
        }
    }
    for object in input.objects.iter().filter(|object| object.is_variable()) {
        wholes.extend(constraints.of_types.get(&object.ty).map(|parts| (object.address(), parts)));
    }
    for (base, parts) in wholes {
        for part in parts {
            texts.extend(tied_text(target, base, part.leaf, &part.constraint, &[]));
        }
    }
    texts
}

impl Editor<'_> {
    /// The cell that gives a text's length, by the settings or by the code.
    fn count_of(&self, text: TiedText) -> Option<Cell> {
        text.count.or_else(|| self.length_cell(text.pointer.address))
    }

    /// Puts the bytes in a new array, which ends in a zero unless something gives its length.
    pub fn set_text(&mut self, text: TiedText, bytes: &[u8]) -> Option<()> {
        let (target, pointer, count) = (self.target, text.pointer, self.count_of(text));
        let ty = target.scope.object_type(target.types().pointee(pointer.ty)?)?;
        let empty = self.new_object(ty, 0, ObjectRole::Data)?;
        if !self.holds(pointer) {
            return None;
        }
        self.set_pointer(pointer, empty.address().into());
        let needs_zero = !is_text(target, empty) && count.is_none();
        let array = self.array_at(empty.address().into())?;
        let array = self.resize(array, bytes.len() as u32 + u32::from(needs_zero));
        if let Some(array) = array {
            self.input.set_bytes(target, array.address(), bytes);
        }
        if let Some(count) = count {
            count.set(target, self.input, bytes.len() as u128);
        }
        self.input.collect_garbage();
        array.map(drop)
    }

    /// A text that may not leave its grammar, and has, becomes the shortest sentence.
    pub(crate) fn conform_texts(&mut self) {
        for text in tied_texts(self.known, self.input) {
            if text.is_strict && self.has_left_grammar(text) {
                self.unlink(text.pointer.address);
                self.set_text(text, text.grammar.shortest(text.grammar.start()));
            }
        }
    }

    fn has_left_grammar(&self, text: TiedText) -> bool {
        let is_outside = |bytes: &[u8]| !matches!(text.grammar.derive(bytes), Ok(Some(_)));
        let Some(bytes) = text.bytes(self.target, self.input) else {
            // Nothing vouches for what a variable holds or an earlier call gives.
            let pointer = self.bits(text.pointer);
            let initial = text.pointer.load(|address| self.target.initial(address));
            return self.is_linked(text.pointer.address) || (pointer != 0 && pointer != initial);
        };
        match self.count_of(text) {
            // One terminator may follow a sentence, but not within the length that the code is given.
            Some(count) => {
                self.integer(count) != bytes.len() as i128
                    || is_outside(&[&bytes[..], &[0]].concat())
            }
            None => is_outside(&bytes),
        }
    }
}
