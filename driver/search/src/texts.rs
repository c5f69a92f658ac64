//! The texts of an input that are tied to grammars.

use evocov_executor::{Cell, Input, Role, Target, slot_address};
use evocov_model::constraints::{Constraint, Length, Part};
use evocov_model::grammar::Grammar;
use evocov_model::layout::Leaf;

use crate::editor::{Editor, is_text, length, pairs};
use crate::knowledge::Knowledge;

#[derive(Clone, Copy)]
pub struct TiedText<'a> {
    pub pointer: Cell,
    /// The field or parameter that gives its length.
    count: Option<Cell>,
    pub grammar: &'a Grammar,
    pub is_strict: bool,
}

impl TiedText<'_> {
    /// `None` unless it points to an array of the input.
    pub fn bytes(&self, target: &Target, input: &Input) -> Option<Vec<u8>> {
        let start = self.pointer.get(target, input) as u64;
        let object = input
            .object_at(start)
            .filter(|it| it.role == Role::Data && target.types().is_byte(it.ty))?;
        Some(input.bytes(
            target,
            start as u32..(object.address() + length(target, object)).max(start as u32),
        ))
    }
}

pub fn tied_texts<'a>(known: &'a Knowledge, input: &Input) -> Vec<TiedText<'a>> {
    let (target, mut all) = (known.target, Vec::new());
    let (constraints, types) = (target.scope.constraints(), target.types());
    let mut add = |base: u32, leaf, constraint: &'a Constraint, parameters: &[Leaf]| {
        let count = match constraint.length {
            Some(Length::Member(count)) => Cell::new(types, base, count),
            Some(Length::Parameter(at)) => {
                parameters.get(at).and_then(|it| Cell::new(types, base, *it))
            }
            _ => None,
        };
        let tied = constraint.grammar.as_deref().zip(Cell::new(types, base, leaf));
        all.extend(tied.map(|(grammar, pointer)| TiedText {
            pointer,
            count,
            grammar,
            is_strict: constraint.has_no_near_misses,
        }));
    };
    let mut wholes: Vec<(u32, &'a Vec<Part>)> = Vec::new();
    for call in input.calls.iter().rev() {
        let callable = call.callable as usize;
        for ((_, at), constraint) in
            constraints.of_parameters.range((callable, 0)..(callable + 1, 0))
        {
            let parameters = &target.frames[callable].parameters;
            add(slot_address(call.slot), parameters[*at], constraint, parameters);
        }
        let named = known.reaches.get(callable).map(|it| &it.globals);
        let globals = target
            .globals
            .iter()
            .filter(|it| it.is_settable && named.is_some_and(|named| named.contains(it.name)));
        wholes.extend(
            globals.filter_map(|it| Some((it.bytes.start, constraints.of_globals.get(it.name)?))),
        );
    }
    let objects = input.objects.iter().filter(|it| it.role == Role::Data);
    wholes.extend(objects.filter_map(|it| Some((it.address(), constraints.of_types.get(&it.ty)?))));
    for (base, parts) in wholes {
        parts.iter().for_each(|it| add(base, it.leaf, &it.constraint, &[]));
    }
    all
}

impl Editor<'_> {
    /// What gives its length, by the settings or by the code.
    fn count_of(&self, text: TiedText) -> Option<Cell> {
        let mut pairs = pairs(self.known, self.input);
        text.count.or_else(|| Some(pairs.find(|(pointer, _)| *pointer == text.pointer.address)?.1))
    }

    /// In an array of its own, which ends in a zero unless something gives its length.
    pub fn set_text(&mut self, text: TiedText, bytes: &[u8]) -> Option<()> {
        let (target, pointer, count) = (self.target, text.pointer, self.count_of(text));
        let ty = target.scope.object_type(target.types().pointee(pointer.ty)?)?;
        let object = self.new_object(ty, 0, Role::Data).filter(|_| self.holds(pointer))?;
        self.set_pointer(pointer, object.address().into());
        let has_end = is_text(target, object) || count.is_some();
        let object = self.resize(
            self.array_at(object.address().into())?,
            bytes.len() as u32 + u32::from(!has_end),
        );
        object.inspect(|it| self.input.set_bytes(target, it.address(), bytes));
        count.into_iter().for_each(|it| it.set(target, self.input, bytes.len() as u128));
        self.input.collect_garbage();
        object.map(drop)
    }

    /// A text that may not leave its grammar, and has, becomes the shortest sentence.
    pub(crate) fn conform_texts(&mut self) {
        for text in tied_texts(self.known, self.input).into_iter().filter(|it| it.is_strict) {
            if self.has_left_grammar(text) {
                self.input.links.retain(|link| link.to != text.pointer.address);
                self.set_text(text, text.grammar.shortest(text.grammar.start()));
            }
        }
    }

    fn has_left_grammar(&self, text: TiedText) -> bool {
        let is_outside = |bytes: &[u8]| !matches!(text.grammar.derive(bytes), Ok(Some(_)));
        let Some(bytes) = text.bytes(self.target, self.input) else {
            // Nothing vouches for what a variable holds or an earlier call gives.
            let (pointer, initial) =
                (self.bits(text.pointer), text.pointer.load(|at| self.target.initial(at)));
            let is_linked = self.input.links.iter().any(|link| link.to == text.pointer.address);
            return is_linked || (pointer != 0 && pointer != initial);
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
