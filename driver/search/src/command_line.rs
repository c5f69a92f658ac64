//! Keeps `argc` and `argv` as a program gets them: that many strings, and then a null pointer.

use evocov_executor::{Cell, Object, Role, slot_address};

use crate::editor::Editor;

const MOST_WORDS: i128 = 32;

impl Editor<'_> {
    pub fn mend_command_lines(&mut self) {
        for at in 0..self.input.calls.len() {
            let call = self.input.calls[at];
            if let Some((argc, argv)) = self.known.command_lines[call.callable as usize] {
                let parts = &self.target.frames[call.callable as usize].parameters;
                let cell =
                    |at: usize| Cell::new(self.target.types(), slot_address(call.slot), parts[at]);
                cell(argc).zip(cell(argv)).and_then(|(argc, argv)| self.mend(argc, argv));
            }
        }
    }

    fn mend(&mut self, argc: Cell, argv: Cell) -> Option<()> {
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
