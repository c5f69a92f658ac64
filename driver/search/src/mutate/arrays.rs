//! Block mutations of arrays and strings: insertion, removal, repetition, splicing, and tokens from a
//! dictionary of the code's literals.

use evocov_executor::{Cell, CellClass, InputObject};
use evocov_model::layout::Leaf;
use evocov_model::types::Kind;

use super::Mutator;
use crate::editor::{is_byte_buffer, length};
use crate::entry::CorpusEntry;
use crate::features::Feature;
use crate::random::Draw;
use crate::tuning::arrays::{self as tuning, ArrayChange, LONGEST_ARRAY, NewLength, TextPlacement};
use crate::tuning::calls::HINT_FOR_LITERAL;

/// The offset of the last byte of a text that the run read. What follows it has no effect.
fn last_read(parent: &CorpusEntry, text: InputObject) -> Option<u32> {
    let read = parent.cells.iter().filter(|cell| text.bytes().contains(&cell.address));
    read.map(|cell| cell.address - text.address()).max()
}

impl Mutator<'_> {
    pub(super) fn change_array(&mut self, parent: &CorpusEntry, mate: &CorpusEntry) -> Option<()> {
        self.require(Feature::ChangeArray)?;
        let target = self.edit.target;
        let cell = self.choose_cell(parent, parent.cells.len())?;
        let follows_pointer =
            cell.class == CellClass::Pointer && !self.random.happens(tuning::ARRAY_OF_POINTER);
        let address =
            if follows_pointer { self.edit.address_in(cell) } else { cell.address.into() };
        if let Some(array) = self.edit.array_holding(address)
            && (length(target, array) > 1 || target.types().as_record(array.ty).is_none())
            && !self.random.happens(tuning::FILL_ARRAY)
        {
            let offset = (address as u32).saturating_sub(self.edit.element_address(array, 0));
            return self.reshape_array(parent, mate, array, offset / target.stride(array.ty));
        }
        self.fill_alike(parent, cell)
    }

    /// Half of the changes are made at `read_index`, an element that the run is known to look at.
    fn reshape_array(
        &mut self,
        parent: &CorpusEntry,
        mate: &CorpusEntry,
        array: InputObject,
        read_index: u32,
    ) -> Option<()> {
        let count = length(self.edit.target, array);
        let index = if self.random.coin() { read_index.min(count) } else { self.up_to(count) };
        let stretch = (self.positive(tuning::STRETCH_BITS) as u32).min(count - index);
        let is_bytes = self.edit.target.types().is_byte(array.ty);
        let changes = if is_bytes { ArrayChange::WEIGHTS } else { tuning::ELEMENT_CHANGES };
        let may_grow = count < LONGEST_ARRAY;
        let extent_read = || last_read(parent, array).unwrap_or(count);
        match self.random.weighted(changes) {
            ArrayChange::Resize => self.resize_array(array),
            ArrayChange::Remove => self.edit.splice(array, index, stretch.max(1), 0).map(drop),
            ArrayChange::Repeat => {
                let is_many = self.random.happens(tuning::REPEAT_MANY);
                let times = if is_many { self.positive(tuning::REPEAT_BITS) as u32 } else { 1 };
                self.repeat_elements(array, index, stretch, times)
            }
            ArrayChange::PutLiteral => {
                let is_hint = !self.focus.hints.is_empty() && self.random.happens(HINT_FOR_LITERAL);
                let texts = if is_hint { self.focus.hints } else { &self.focus.literals.strings };
                let literal = self.random.pick(texts)?;
                self.put_text(array, index, &literal[..literal.len().min(tuning::LONGEST_LITERAL)])
            }
            ArrayChange::PutMatesText => {
                let piece = self.piece_of_text(mate)?;
                self.put_text(array, index, piece.strip_suffix(&[0]).unwrap_or(&piece))
            }
            ArrayChange::Join if may_grow && self.has(Feature::JoinTexts) => {
                self.join_texts(array, mate)
            }
            ArrayChange::Cross if may_grow && self.has(Feature::JoinTexts) => {
                self.cross_texts(array, index, mate)
            }
            ArrayChange::Bracket if may_grow && self.has(Feature::Brackets) => {
                self.bracket(array, extent_read())
            }
            ArrayChange::InsertCharacter if may_grow && self.has(Feature::InsertCharacter) => {
                self.insert_character(array, extent_read())
            }
            _ => {
                let array = self.edit.splice(array, index, 0, 1)?;
                if !may_grow {
                    return None;
                }
                let offset = self.edit.element_address(array, index) - array.address();
                let element = Leaf::whole(offset.into(), array.ty);
                if let Some(cell) = Cell::new(self.edit.target.types(), array.address(), element) {
                    self.set_fresh(cell);
                }
                Some(())
            }
        }
    }

    /// From 0 to `last`, both included.
    pub(super) fn up_to(&mut self, last: u32) -> u32 {
        self.random.below(last as usize + 1) as u32
    }

    fn piece_of_text(&mut self, mate: &CorpusEntry) -> Option<Vec<u8>> {
        let target = self.edit.target;
        let text = self
            .random
            .pick_where(&mate.input.objects, |object| is_byte_buffer(target, *object))?;
        let offset = if self.random.coin() { 0 } else { self.random.below(text.size as usize) };
        let mut size = self.positive(tuning::PIECE_BITS) as u32;
        if !self.random.coin() {
            size += tuning::PIECE_BONUS;
        }
        let start = text.address() + offset as u32;
        Some(mate.input.bytes(target, start..text.bytes().end.min(start + size)))
    }

    /// Sometimes swaps two numbers of one kind, or puts one near the other in value. What a loop
    /// costs often depends on their order.
    pub fn reorder(&mut self, parent: &CorpusEntry) -> Option<()> {
        let one = *self.random.pick(&parent.cells)?;
        if !one.is_number() || !self.random.happens(tuning::REORDER) {
            return None;
        }
        let is_alike = |cell: &Cell| cell.ty == one.ty && cell.field == one.field && *cell != one;
        let other = *self.random.pick_where(&parent.cells, is_alike)?;
        let (own_bits, other_bits) = (self.edit.bits(one), self.edit.bits(other));
        if self.random.coin() {
            self.edit.set_number(one, other_bits);
            self.edit.set_number(other, own_bits);
        } else {
            let gap = self.nudge() * self.positive(tuning::REORDER_GAP_BITS);
            self.edit.set_number(one, other_bits.wrapping_add_signed(gap));
        }
        Some(())
    }

    pub(super) fn resize_array(&mut self, array: InputObject) -> Option<()> {
        let old = length(self.edit.target, array);
        let literal = self.count_literal();
        let new = match (self.random.weighted(NewLength::WEIGHTS), literal) {
            (NewLength::OneMore, _) => old + 1,
            (NewLength::Literal, Some(literal)) => {
                literal.saturating_add_signed(self.nudge() as i32)
            }
            (NewLength::Literal | NewLength::Short, _) => {
                self.random.log_uniform(tuning::SHORT_LENGTH_BITS) as u32
            }
        };
        if new > old && old > 0 && !self.random.happens(tuning::GROW_BY_ZEROS) {
            return self.repeat_elements(array, old - 1, 1, new - old);
        }
        if new > LONGEST_ARRAY || new == old {
            return None;
        }
        self.edit.resize(array, new).map(drop)
    }

    /// Inserts `times` more copies of the `stretch` elements from `index` on.
    pub(super) fn repeat_elements(
        &mut self,
        array: InputObject,
        index: u32,
        stretch: u32,
        times: u32,
    ) -> Option<()> {
        let added = stretch.checked_mul(times)?;
        if !(1..=LONGEST_ARRAY).contains(&added) || length(self.edit.target, array) > LONGEST_ARRAY
        {
            return None;
        }
        let array = self.edit.splice(array, index + stretch, 0, added)?;
        // Each copy doubles what is done.
        let mut done = stretch;
        while done < stretch + added {
            let count = done.min(stretch + added - done);
            let [start, end, destination] = [index, index + count, index + done]
                .map(|element| self.edit.element_address(array, element));
            self.edit.input.copy(self.edit.target, start..end, destination);
            done += count;
        }
        Some(())
    }

    /// Puts brackets that the code names around a part of the first `extent` bytes. A parser would
    /// refuse either of them alone.
    fn bracket(&mut self, text: InputObject, extent: u32) -> Option<()> {
        let is_named = |byte: &u8| self.focus.literals.integers.contains(&(*byte).into());
        let [open, close] =
            **self.random.pick_where(&tuning::BRACKETS, |pair| pair.iter().all(is_named))?;
        let start = self.up_to(extent);
        let end = start + self.up_to(extent - start);
        let text = self.edit.splice(text, end, 0, 1)?;
        let text = self.edit.splice(text, start, 0, 1)?;
        self.edit.write_text(text.address() + start, &[open]);
        self.edit.write_text(text.address() + end + 1, &[close]);
        Some(())
    }

    /// Makes one of the input's buffers or strings hold a sample file.
    pub fn put_sample(&mut self, sample: &[u8]) -> Option<()> {
        let (target, objects) = (self.edit.target, &self.edit.input.objects);
        let buffer = *self.random.pick_where(objects, |object| is_byte_buffer(target, *object))?;
        let buffer = self.edit.resize(buffer, sample.len() as u32)?;
        self.edit.write_text(buffer.address(), sample);
        Some(())
    }

    fn put_text(&mut self, array: InputObject, index: u32, text: &[u8]) -> Option<()> {
        let rest = length(self.edit.target, array) - index;
        let removed = match self.random.weighted(TextPlacement::WEIGHTS) {
            TextPlacement::Insert => 0,
            TextPlacement::Overwrite => rest.min(text.len() as u32),
            TextPlacement::ReplaceRest => rest,
        };
        let array = self.edit.splice(array, index, removed, text.len() as u32)?;
        if array.size > tuning::LONGEST_TEXT {
            return None;
        }
        self.edit.write_text(array.address() + index, text);
        Some(())
    }

    /// Gives one value, or a rising or falling series, to all the cells that are like `cell`. Loops
    /// that count or compare need that.
    fn fill_alike(&mut self, parent: &CorpusEntry, cell: Cell) -> Option<()> {
        self.require(Feature::FillAlike)?;
        let alike = self.cells_like(parent, cell);
        if alike.len() < 2 || cell.class == CellClass::Channel {
            return None;
        }
        if self.random.happens(tuning::FILL_FROM_FRESH) {
            self.set_fresh(cell);
        }
        let (bits, step) = (self.edit.bits(cell), self.nudge());
        let is_series = !self.random.happens(tuning::FILL_ALL_FRESH);
        for (other, number) in alike.into_iter().take(tuning::MOST_FILLED_CELLS).zip(0..) {
            match cell.class {
                CellClass::Pointer
                    if self.edit.bits(other) != 0 || number >= tuning::MOST_FILLED_POINTERS => {}
                CellClass::Float if is_series => {
                    self.edit.set_real(other, cell.real(bits) + (step * number) as f64)
                }
                CellClass::Signed | CellClass::Unsigned if is_series => {
                    self.edit.set_integer(other, cell.integer(bits).wrapping_add(step * number))
                }
                _ => self.set_fresh(other),
            }
        }
        Some(())
    }

    /// The same field in other elements or nodes: either those that the run read, or those in the array
    /// or variable around the cell, read or not.
    fn cells_like(&mut self, parent: &CorpusEntry, cell: Cell) -> Vec<Cell> {
        let target = self.edit.target;
        let is_alike = |other: &Cell| {
            other.field == cell.field && other.ty == cell.ty && other.width == cell.width
        };
        let surroundings = match self.edit.array_at(cell.address.into()) {
            Some(array) => Some(array.bytes()),
            None => target
                .global_at(cell.address.into())
                .filter(|global| !matches!(target.types()[global.ty].kind, Kind::Int { .. }))
                .map(|global| global.bytes.clone()),
        };
        if let Some(whole) = surroundings
            && self.random.coin()
        {
            let start = if self.random.coin() { cell.address } else { whole.start };
            let mut cells = self.edit.cells_in(start..whole.end.min(start + tuning::FILLED_BYTES));
            cells.retain(is_alike);
            return cells;
        }
        parent.cells.iter().copied().filter(is_alike).collect()
    }
}
