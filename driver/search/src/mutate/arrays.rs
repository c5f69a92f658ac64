//! Changes to many elements at once, and to the lengths of arrays and strings.

use evocov_executor::{Cell, Class, Object, Role};
use evocov_model::layout::Leaf;
use evocov_model::types::Kind;

use super::Mutator;
use crate::editor::length;
use crate::entry::Entry;

/// Unguided changes make no array longer than this.
const LONGEST: u32 = 2048;
const BRACKETS: [&[u8; 2]; 6] = [b"()", b"[]", b"{}", b"<>", b"\"\"", b"''"];

/// How far into a text the run got. What follows has no effect, however it is changed.
fn extent_read(parent: &Entry, text: Object) -> Option<u32> {
    let read = parent.cells.iter().filter(|it| text.bytes().contains(&it.address));
    read.map(|it| it.address - text.address()).max()
}

impl Mutator<'_> {
    pub(super) fn change_array(&mut self, parent: &Entry, mate: &Entry) -> Option<()> {
        let cell = self.recent_cell(parent, parent.cells.len())?;
        let address = if cell.class == Class::Pointer && !self.one_in(3) {
            self.edit.bits(cell) as u64
        } else {
            cell.address.into()
        };
        let target = self.edit.target;
        let array = self
            .edit
            .array_at(address)
            .filter(|it| length(target, *it) > 1 || target.types().as_record(it.ty).is_none());
        let Some(object) =
            array.filter(|it| it.bytes().contains(&(address as u32)) && !self.one_in(8))
        else {
            return self.fill(parent, cell);
        };
        let (count, is_bytes) = (length(target, object), target.types().is_byte(object.ty));
        let here = (address as u32).saturating_sub(self.edit.element_address(object, 0))
            / target.stride(object.ty);
        let index =
            if self.one_in(2) { here.min(count) } else { self.below(count as usize + 1) as u32 };
        let run = (1 + self.skewed(4) as u32).min(count - index);
        match self.below(if is_bytes { 18 } else { 14 }) {
            0..2 => self.resize_array(object),
            2..4 => self.edit.splice(object, index, run.max(1), 0).map(drop),
            4..6 => {
                let times = if self.one_in(4) { 1 + self.skewed(10) as u32 } else { 1 };
                self.repeat_elements(object, index, run, times)
            }
            6..8 if is_bytes => {
                let literal = self.pick(&self.focus.literals.strings)?;
                self.put_text(object, index, &literal[..literal.len().min(64)])
            }
            8..10 if is_bytes => {
                let source = self.pick_where(&mate.input.objects, |it| {
                    it.role == Role::Data && target.types().is_byte(it.ty)
                })?;
                let start = source.address()
                    + if self.one_in(2) { 0 } else { self.below(source.size as usize) as u32 };
                let end = source
                    .bytes()
                    .end
                    .min(start + 1 + self.skewed(7) as u32 + 8 * self.below(2) as u32);
                let text = mate.input.bytes(target, start..end);
                self.put_text(object, index, text.strip_suffix(&[0]).unwrap_or(&text))
            }
            10..12 if is_bytes && count < LONGEST => {
                self.bracket(object, extent_read(parent, object).unwrap_or(count))
            }
            14.. if count < LONGEST => {
                self.insert_character(object, extent_read(parent, object).unwrap_or(count))
            }
            _ => {
                let object = self.edit.splice(object, index, 0, 1).filter(|_| count < LONGEST)?;
                let first = Leaf::whole(
                    (self.edit.element_address(object, index) - object.address()).into(),
                    object.ty,
                );
                Cell::new(target.types(), object.address(), first)
                    .into_iter()
                    .for_each(|cell| self.set_fresh(cell));
                Some(())
            }
        }
    }

    /// Half of the time, swaps two numbers of one kind or puts one next to the other in value. What a loop costs often hangs on their order.
    pub fn reorder(&mut self, parent: &Entry) -> Option<()> {
        let one = *self.pick(&parent.cells).filter(|it| it.is_number() && self.one_in(2))?;
        let other = *self.pick_where(&parent.cells, |it| {
            (it.ty, it.field) == (one.ty, one.field) && *it != one
        })?;
        let (own, others) = (self.edit.bits(one), self.edit.bits(other));
        if self.one_in(2) {
            self.edit.set_number(one, others);
            self.edit.set_number(other, own);
        } else {
            let step = self.near_zero() * (1 + self.skewed(8) as i128);
            self.edit.set_number(one, others.wrapping_add_signed(step));
        }
        Some(())
    }

    pub fn set_fresh(&mut self, cell: Cell) {
        match cell.class {
            Class::Float => {
                let value = self.fresh_real();
                self.edit.set_real(cell, value);
            }
            Class::Pointer => drop(self.grow(cell)),
            Class::Channel => {}
            Class::Signed | Class::Unsigned => {
                let value = self.fresh_integer(cell);
                let value = self.narrowed(cell, value);
                self.edit.set_integer(cell, value);
            }
        }
    }

    /// A longer array repeats its last element, since zeros would end a string.
    pub(super) fn resize_array(&mut self, object: Object) -> Option<()> {
        let old = length(self.edit.target, object);
        let literal =
            self.pick(&self.focus.literals.integers).and_then(|it| u32::try_from(*it).ok());
        let new = match (self.below(4), literal) {
            (0, _) => old + 1,
            (1, Some(literal)) => literal.saturating_add_signed(self.near_zero() as i32),
            _ => self.skewed(6) as u32,
        };
        if new > old && old > 0 && !self.one_in(4) {
            return self.repeat_elements(object, old - 1, 1, new - old);
        }
        (new <= LONGEST && new != old).then(|| self.edit.resize(object, new))?.map(drop)
    }

    /// Inserts `times` more copies of `run` elements.
    pub(super) fn repeat_elements(
        &mut self,
        object: Object,
        index: u32,
        run: u32,
        times: u32,
    ) -> Option<()> {
        let added = run.checked_mul(times).filter(|added| {
            (1..=LONGEST).contains(added) && length(self.edit.target, object) <= LONGEST
        })?;
        let object = self.edit.splice(object, index + run, 0, added)?;
        let mut done = run;
        while done < run + added {
            let count = done.min(run + added - done);
            let [start, end, to] = [index, index + count, index + done]
                .map(|at| self.edit.element_address(object, at));
            self.edit.input.copy(self.edit.target, start..end, to);
            done += count;
        }
        Some(())
    }

    /// Puts brackets that the code knows around a part of a text. Neither would help alone.
    fn bracket(&mut self, object: Object, count: u32) -> Option<()> {
        let integers = &self.focus.literals.integers;
        let pair = self
            .pick_where(&BRACKETS, |it| it.iter().all(|byte| integers.contains(&(*byte).into())))?;
        let start = self.below(count as usize + 1) as u32;
        let end = start + self.below((count - start) as usize + 1) as u32;
        let object = self.edit.splice(object, end, 0, 1)?;
        let object = self.edit.splice(object, start, 0, 1)?;
        self.edit.write_text(object.address() + start, &pair[..1]);
        self.edit.write_text(object.address() + end + 1, &pair[1..]);
        Some(())
    }

    /// One that the code knows, such as an operator. It may belong anywhere, not just where the
    /// text was last read.
    fn insert_character(&mut self, object: Object, count: u32) -> Option<()> {
        let is_character = |it: &i128| u8::try_from(*it).is_ok_and(|it| it.is_ascii_graphic());
        let known =
            Vec::from_iter(self.focus.literals.integers.iter().copied().filter(is_character));
        let (character, index) = (*self.pick(&known)? as u8, self.below(count as usize + 1) as u32);
        let object = self.edit.splice(object, index, 0, 1)?;
        self.edit.write_text(object.address() + index, &[character]);
        Some(())
    }

    /// Makes one of the input's buffers or strings hold a sample file.
    pub fn put_sample(&mut self, sample: &[u8]) -> Option<()> {
        let (target, start) = (self.edit.target, self.below(self.edit.input.objects.len()));
        let (before, after) = self.edit.input.objects.split_at(start);
        let buffer = *after
            .iter()
            .chain(before)
            .find(|it| it.role == Role::Data && target.types().is_byte(it.ty))?;
        let buffer = self.edit.resize(buffer, sample.len() as u32)?;
        self.edit.write_text(buffer.address(), sample);
        Some(())
    }

    /// Inserts text, writes it over what is there, or makes it the rest of the array.
    fn put_text(&mut self, object: Object, index: u32, text: &[u8]) -> Option<()> {
        let rest = length(self.edit.target, object) - index;
        let removed = [0, rest.min(text.len() as u32), rest][self.below(3)];
        let object = self
            .edit
            .splice(object, index, removed, text.len() as u32)
            .filter(|it| it.size <= 2 * LONGEST)?;
        self.edit.write_text(object.address() + index, text);
        Some(())
    }

    /// Gives all that is like `cell` one value, or a rising or falling series: the same field of
    /// other elements and nodes, read or not. Loops that count or compare need that.
    fn fill(&mut self, parent: &Entry, cell: Cell) -> Option<()> {
        let target = self.edit.target;
        let is_like = |other: &Cell| {
            other.field == cell.field && other.ty == cell.ty && other.width == cell.width
        };
        let whole = match self.edit.array_at(cell.address.into()) {
            Some(object) => Some(object.bytes()),
            None => target
                .global_at(cell.address.into())
                .filter(|it| !matches!(target.types()[it.ty].kind, Kind::Int { .. }))
                .map(|it| it.bytes.clone()),
        };
        let mut like = Vec::new();
        if let Some(whole) = whole.filter(|_| self.one_in(2)) {
            let start = if self.one_in(2) { cell.address } else { whole.start };
            target.cells(self.edit.input, start..whole.end.min(start + 1024), &mut |other| {
                like.extend(is_like(&other).then_some(other))
            });
        } else {
            like.extend(parent.cells.iter().copied().filter(is_like));
        }
        if like.len() < 2 || cell.class == Class::Channel {
            return None;
        }
        if self.one_in(3) {
            self.set_fresh(cell);
        }
        let (bits, step, is_fresh) = (self.edit.bits(cell), self.near_zero(), self.one_in(4));
        for (other, number) in like.into_iter().take(256).zip(0..) {
            match cell.class {
                Class::Pointer if self.edit.bits(other) != 0 || number >= 16 => {}
                Class::Float if !is_fresh => {
                    self.edit.set_real(other, cell.real(bits) + (step * number) as f64)
                }
                Class::Signed | Class::Unsigned if !is_fresh => {
                    self.edit.set_integer(other, cell.integer(bits).wrapping_add(step * number))
                }
                _ => self.set_fresh(other),
            }
        }
        Some(())
    }
}
