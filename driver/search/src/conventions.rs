//! Keeps parameters that belong together as callers pass them: `argc` with `argv`, `begin` with `end`,
//! and an array with the bound in its declaration. The analysis crate finds them.

use evocov_analysis::parameters::{ArrayBound, CommandLine, PointerRange, RowCount};
use evocov_executor::{CallSite, ObjectRole};

use crate::editor::{Editor, is_text, length};
use crate::features::Feature;
use crate::tuning::inputs::{LARGEST_COUNTED_ARRAY, MOST_COMMAND_WORDS};

impl Editor<'_> {
    /// Mends command lines and ranges. Call it after changing an input.
    pub fn keep_conventions(&mut self) {
        let known = self.known;
        for index in 0..self.input.calls.len() {
            let call = self.input.calls[index];
            let conventions = &known.conventions[call.callable as usize];
            if known.features.has(Feature::CommandLines)
                && let Some(command_line) = conventions.command_line
            {
                self.mend_command_line(call, command_line);
            }
            if known.features.has(Feature::PointerRanges) {
                for range in &conventions.ranges {
                    self.mend_range(call, *range);
                }
            }
        }
    }

    /// A range ends with its array, unless it runs backwards within that.
    fn mend_range(&mut self, call: CallSite, range: PointerRange) -> Option<()> {
        let (begin, end) = (self.argument(call, range.begin)?, self.argument(call, range.end)?);
        let (first, last) = (self.address_in(begin), self.address_in(end));
        let mended = match self.array_at(first) {
            Some(array) if (array.address().into()..first).contains(&last) => last,
            Some(array) => self.element_address(array, length(self.target, array)).into(),
            None => first,
        };
        self.input.set_pointer(self.target, end.address, mended);
        Some(())
    }

    /// `argv` gets `argc` strings, and then a null pointer.
    fn mend_command_line(&mut self, call: CallSite, line: CommandLine) -> Option<()> {
        let (target, types) = (self.target, self.target.types());
        let (argc, argv) = (self.argument(call, line.argc)?, self.argument(call, line.argv)?);
        let word = target.scope.object_type(types.pointee(argv.ty)?)?;
        let letter = target.scope.object_type(types.pointee(word)?)?;
        let count = self.integer(argc).clamp(0, MOST_COMMAND_WORDS) as u32;
        argc.set(target, self.input, count.into());
        let array = match self.data_at(self.address_in(argv)) {
            Some(array) if types.same(array.ty, word) => self.set_length(array, count + 1)?,
            _ => self.new_object(word, count + 1, ObjectRole::Data)?,
        };
        self.input.set_pointer(target, argv.address, array.address().into());
        for index in 0..count {
            let place = self.element_address(array, index);
            if self.input.pointer(target, place) == 0 {
                // The first word is the program's name, which is never empty.
                let text = self.new_object(letter, u32::from(index == 0), ObjectRole::Data)?;
                if index == 0 {
                    self.write_text(text.address(), b"a");
                }
                self.input.set_pointer(target, place, text.address().into());
            }
        }
        self.input.set_pointer(target, self.element_address(array, count), 0);
        Some(())
    }

    /// Gives each parameter that is declared as an array as many elements as its declaration says.
    pub(crate) fn keep_array_bounds(&mut self) {
        let known = self.known;
        for index in 0..self.input.calls.len() {
            let call = self.input.calls[index];
            for bound in &known.conventions[call.callable as usize].arrays {
                self.keep_array_bound(call, bound);
            }
        }
    }

    /// `None` if that cannot be done.
    fn keep_array_bound(&mut self, call: CallSite, bound: &ArrayBound) -> Option<()> {
        let (target, pointer) = (self.target, self.argument(call, bound.parameter)?);
        let needed_bytes = match bound.rows {
            RowCount::Fixed(_) => bound.fixed_bytes(),
            RowCount::Counted(counter) => {
                let counter = self.argument(call, counter)?;
                let most = (LARGEST_COUNTED_ARRAY / bound.row_size).max(1);
                let rows = self.integer(counter).clamp(1, most.into());
                counter.set(target, self.input, rows as u128);
                rows as u64 * bound.row_size
            }
        };
        let mut start = self.address_in(pointer);
        let fits_variable = target
            .global_at(start)
            .is_some_and(|global| start + needed_bytes <= global.bytes.end.into());
        if self.is_linked(pointer.address)
            || fits_variable
            || target.scope.is_device(start)
            || (start == 0 && !bound.is_required)
        {
            return Some(());
        }
        if self.array_at(start).is_none() {
            let element = target.scope.object_type(target.types().pointee(pointer.ty)?)?;
            start = self.new_object(element, 1, ObjectRole::Data)?.address().into();
            self.input.set_pointer(target, pointer.address, start);
        }
        let array = self.array_at(start)?;
        let size = start.saturating_sub(array.address().into()) + needed_bytes;
        if size > array.size.into() {
            let elements = size.div_ceil(target.stride(array.ty).into());
            let length = elements - u64::from(is_text(target, array));
            self.set_length(array, length.try_into().ok()?)?;
            // If the pointer was at the old end, growing the array has moved it to the new one.
            self.input.set_pointer(target, pointer.address, start);
        }
        Some(())
    }
}
