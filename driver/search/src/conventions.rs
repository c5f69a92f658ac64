//! Keeps parameters that belong together as callers pass them: `argc` with `argv`, and `begin` with `end`.

pub mod bounds;

use evocov_executor::{Cell, Object, Role, slot_address};
use evocov_model::callable::Callable;
use evocov_model::cxx::Form;
use evocov_model::scope::Scope;

use crate::editor::{Editor, length};

const MOST_WORDS: i128 = 32;

/// The first of each two parameters of C++ that are the ends of a range.
pub fn ranges(scope: &Scope, callable: &Callable) -> Vec<usize> {
    let (parameters, types) = (callable.declared(), &scope.types);
    let is_plain = |at: usize| {
        callable.member.as_ref().is_some_and(|it| matches!(it.inputs[at].form, Form::Plain))
    };
    let is_range = |at: &usize| {
        let ((_, begin), (end, ty)) = (&parameters[*at], &parameters[at + 1]);
        let name = end.name.to_lowercase();
        is_plain(*at)
            && is_plain(at + 1)
            && types.same(*begin, *ty)
            && types.pointee(*ty).is_some_and(|to| types[to].size > 0)
            && (name.starts_with("end") || name.ends_with("end") || name == "last")
    };
    (0..parameters.len().saturating_sub(1)).filter(is_range).collect()
}

impl Editor<'_> {
    pub fn keep_conventions(&mut self) {
        for at in 0..self.input.calls.len() {
            let call = self.input.calls[at];
            let (callable, target) = (call.callable as usize, self.target);
            let cell = |at: usize| {
                Cell::new(
                    target.types(),
                    slot_address(call.slot),
                    target.frames[callable].parameters[at],
                )
            };
            if let Some((argc, argv)) = self.known.command_lines[callable] {
                cell(argc)
                    .zip(cell(argv))
                    .and_then(|(argc, argv)| self.mend_command_line(argc, argv));
            }
            for (begin, end) in
                self.known.ranges[callable].iter().filter_map(|it| cell(*it).zip(cell(it + 1)))
            {
                self.mend_range(begin, end);
            }
        }
    }

    /// It ends with its array, unless it runs backwards in that.
    fn mend_range(&mut self, begin: Cell, end: Cell) {
        let (first, last) = (self.bits(begin) as u64, self.bits(end) as u64);
        let value = match self.array_at(first) {
            Some(array) if (array.address().into()..first).contains(&last) => last,
            Some(array) => self.element_address(array, length(self.target, array)).into(),
            None => first,
        };
        self.input.set_pointer(self.target, end.address, value);
    }

    /// That many strings, and then a null pointer.
    fn mend_command_line(&mut self, argc: Cell, argv: Cell) -> Option<()> {
        let (target, types) = (self.target, self.target.types());
        let word = target.scope.object_type(types.pointee(argv.ty)?)?;
        let letter = target.scope.object_type(types.pointee(word)?)?;
        let count = self.integer(argc).clamp(0, MOST_WORDS) as u32;
        argc.set(target, self.input, count.into());
        let is_array = |it: &Object| it.role == Role::Data && types.same(it.ty, word);
        let array = match self.array_at(self.bits(argv) as u64).filter(is_array) {
            Some(array) => self.set_length(array, count + 1)?,
            None => self.new_object(word, count + 1, Role::Data)?,
        };
        self.input.set_pointer(target, argv.address, array.address().into());
        for index in 0..count {
            let place = self.element_address(array, index);
            if self.input.pointer(target, place) == 0 {
                let text = self.new_object(letter, 0, Role::Data)?;
                self.input.set_pointer(target, place, text.address().into());
            }
        }
        self.input.set_pointer(target, self.element_address(array, count), 0);
        Some(())
    }
}
