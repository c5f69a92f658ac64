//! Changes to an input that keep it well formed: strings end, and lengths match their buffers.
//!
//! Nothing here is random. `conventions`, `conform`, `protocols` and `texts` add further rules to `Editor`.

use std::ops::Range;

use evocov_executor::{
    CallSite, Cell, Input, InputObject, ObjectRole, Target, slot_address, slot_of,
};
use evocov_model::binding::LARGEST_OBJECT;
use evocov_model::layout::Leaf;
use evocov_model::types::TypeId;

use crate::knowledge::Knowledge;
use crate::tuning::inputs::LARGEST_FOLLOWING_BUFFER;
use crate::tuning::stages::LONGEST_HINT;

pub struct Editor<'a> {
    pub known: &'a Knowledge<'a>,
    pub target: &'a Target<'a>,
    pub input: &'a mut Input,
}

/// The address of each pointer whose buffer has its length in another cell, and that cell. They are
/// parameters of the input's calls, and the contents of the files that it fills.
pub fn pairs<'a>(known: &'a Knowledge, input: &'a Input) -> impl Iterator<Item = (u32, Cell)> + 'a {
    let target = known.target;
    let parameters = input.calls.iter().flat_map(move |call| {
        let (frame, parts) =
            (slot_address(call.slot), &target.frames[call.callable as usize].parameters);
        known.conventions[call.callable as usize].lengths.iter().filter_map(move |pair| {
            let length = Cell::new(target.types(), frame, parts[pair.length])?;
            Some((frame + parts[pair.pointer].offset as u32, length))
        })
    });
    let fills_files = input.set_words(target.fake_libc.clone()).next().is_some();
    let (files, paths) =
        if fills_files { (&target.files[..], &target.paths[..]) } else { (&[][..], &[][..]) };
    parameters.chain(files.iter().chain(paths).map(|file| file.contents))
}

/// Whether it is an array of `char`, whose last element stays zero.
pub fn is_text(target: &Target, object: InputObject) -> bool {
    object.is_variable() && target.types().is_plain_char(object.ty)
}

/// Whether it is a text, or an array of other bytes.
pub fn is_byte_buffer(target: &Target, object: InputObject) -> bool {
    object.is_variable() && target.types().is_byte(object.ty)
}

/// The bytes before an object's elements: those of a struct before its flexible array.
fn header_size(target: &Target, ty: TypeId) -> u32 {
    target.types().flexible_member(ty).map_or(0, |(field, _)| (field.bit_offset / 8) as u32)
}

/// The number of an object's elements, without a string's terminator.
pub fn length(target: &Target, object: InputObject) -> u32 {
    object.size.saturating_sub(header_size(target, object.ty)) / target.stride(object.ty)
        - u32::from(is_text(target, object))
}

/// The contents of an input's buffers that are worth trying in others.
pub fn texts_of<'a>(target: &'a Target, input: &'a Input) -> impl Iterator<Item = Vec<u8>> + 'a {
    let is_hint = |object: &&InputObject| {
        is_byte_buffer(target, **object) && (2..=LONGEST_HINT).contains(&length(target, **object))
    };
    let bytes = |own: &InputObject| own.address()..own.address() + length(target, *own);
    input.objects.iter().filter(is_hint).map(move |object| input.bytes(target, bytes(object)))
}

/// Questions about the input.
impl<'a> Editor<'a> {
    pub fn new(known: &'a Knowledge<'a>, input: &'a mut Input) -> Self {
        Self { known, target: known.target, input }
    }

    pub fn bits(&self, cell: Cell) -> u128 {
        cell.get(self.target, self.input)
    }

    pub fn integer(&self, cell: Cell) -> i128 {
        cell.integer(self.bits(cell))
    }

    pub fn real(&self, cell: Cell) -> f64 {
        cell.real(self.bits(cell))
    }

    pub fn address_in(&self, pointer: Cell) -> u64 {
        self.bits(pointer) as u64
    }

    /// Whether the input still has a cell. Cells are found in a parent, and an earlier change to its
    /// child may have cut them off.
    pub fn holds(&self, cell: Cell) -> bool {
        // Variables and the environment are always there.
        if matches!(slot_of(cell.address.into()), None | Some(0)) {
            return true;
        }
        let object = self.input.object_at(cell.address.into());
        object.is_some_and(|object| cell.bytes().end <= object.bytes().end)
    }

    /// The cells that overlap some bytes, and that an input may set.
    pub fn cells_in(&self, bytes: Range<u32>) -> Vec<Cell> {
        let mut cells = Vec::new();
        self.target.cells(self.input, bytes, &mut |cell| cells.push(cell));
        cells
    }

    /// The cell of a call's argument, if that is a scalar.
    pub fn argument(&self, call: CallSite, parameter: usize) -> Option<Cell> {
        let part = self.target.frames[call.callable as usize].parameters[parameter];
        Cell::new(self.target.types(), slot_address(call.slot), part)
    }

    /// The array or script that an address is in or near. A single object is an array of one.
    pub fn array_at(&self, address: u64) -> Option<InputObject> {
        self.input.object_at(address).filter(|object| object.is_array())
    }

    /// The same, if the address is that of one of its bytes.
    pub fn array_holding(&self, address: u64) -> Option<InputObject> {
        self.array_at(address).filter(|array| array.bytes().contains(&(address as u32)))
    }

    /// The same, if the address is that of its first byte.
    pub fn array_starting_at(&self, address: u64) -> Option<InputObject> {
        self.array_at(address).filter(|array| address == u64::from(array.address()))
    }

    /// Like `array_at`, but never a script.
    pub fn data_at(&self, address: u64) -> Option<InputObject> {
        self.input.object_at(address).filter(|object| object.is_variable())
    }

    /// The array or script that a pointer points to.
    pub fn pointee(&self, pointer: Cell) -> Option<InputObject> {
        self.array_at(self.address_in(pointer))
    }

    pub fn element_address(&self, object: InputObject, index: u32) -> u32 {
        object.address()
            + header_size(self.target, object.ty)
            + index * self.target.stride(object.ty)
    }

    /// The cell of an element, if that is a scalar.
    pub fn element(&self, array: InputObject, index: u32) -> Option<Cell> {
        Cell::new(self.target.types(), self.element_address(array, index), Leaf::whole(0, array.ty))
    }

    /// Whether the argument at an address takes its value from an earlier call.
    pub fn is_linked(&self, address: u32) -> bool {
        self.input.links.iter().any(|link| link.to == address)
    }

    /// The cell that gives the length of what the pointer at an address points to.
    pub fn length_cell(&self, pointer: u32) -> Option<Cell> {
        let (_, length) = pairs(self.known, self.input).find(|(other, _)| *other == pointer)?;
        Some(length)
    }

    /// The text whose terminator a cell includes.
    fn text_ended_by(&self, cell: Cell) -> Option<InputObject> {
        let object = self.input.object_at(cell.address.into())?;
        (is_text(self.target, object) && cell.bytes().end == object.bytes().end).then_some(object)
    }

    /// Whether an integer can take any value with no other change to the input.
    pub fn is_free(&self, cell: Cell) -> bool {
        let has_command_line =
            |call: &CallSite| self.known.conventions[call.callable as usize].command_line.is_some();
        self.holds(cell)
            && !self.is_constrained(cell)
            && self.text_ended_by(cell).is_none()
            && !self.input.holds_pointer(cell.address)
            && pairs(self.known, self.input).all(|(_, length)| length != cell)
            && !self.input.calls.iter().any(has_command_line)
    }

    /// The elements that an object must have, if it is passed for a parameter written `T name[N]`.
    fn declared_length(&self, object: InputObject) -> u64 {
        let (target, mut bytes) = (self.target, 0);
        for call in &self.input.calls {
            for bound in &self.known.conventions[call.callable as usize].arrays {
                let part = target.frames[call.callable as usize].parameters[bound.parameter];
                let passed =
                    self.input.pointer(target, slot_address(call.slot) + part.offset as u32);
                if passed == u64::from(object.address()) {
                    bytes = bytes.max(bound.fixed_bytes());
                }
            }
        }
        bytes.div_ceil(target.stride(object.ty).into())
    }
}

/// Changes to single cells. Each does nothing if the input no longer holds the cell.
impl Editor<'_> {
    /// A text grows if this overwrites its terminator, and a buffer follows if this is its length.
    pub fn set_integer(&mut self, cell: Cell, value: i128) {
        if !self.holds(cell) {
            return;
        }
        if value != 0
            && let Some(text) = self.text_ended_by(cell)
            && self.resize(text, text.size).is_none()
        {
            return;
        }
        cell.set(self.target, self.input, value as u128);
        let holder = self.input.object_at(cell.address.into());
        let is_argument = holder.is_some_and(|holder| holder.callable().is_some());
        if is_argument || self.target.fake_libc.contains(&cell.address) {
            let own = pairs(self.known, self.input).filter(|(_, length)| *length == cell);
            for (pointer, _) in Vec::from_iter(own) {
                self.follow_length(pointer, cell);
            }
        }
    }

    /// For a value that was computed. All NaNs become one, since the sign and the payload that arithmetic
    /// gives them depend on the processor and on how evocov was compiled.
    pub fn set_real(&mut self, cell: Cell, value: f64) {
        let value = if value.is_nan() { f64::NAN } else { value };
        if self.holds(cell) {
            cell.set(self.target, self.input, cell.real_bits(value));
        }
    }

    pub fn set_number(&mut self, cell: Cell, bits: u128) {
        if cell.is_integer() {
            self.set_integer(cell, cell.integer(bits))
        } else if self.holds(cell) {
            cell.set(self.target, self.input, cell.real_bits(cell.real(bits)));
        }
    }

    /// If another cell gives the length of its buffer, the new buffer gets that length.
    pub fn set_pointer(&mut self, cell: Cell, value: u64) {
        if self.holds(cell) {
            self.unlink(cell.address);
            self.input.set_pointer(self.target, cell.address, value);
            if let Some(length) = self.length_cell(cell.address) {
                self.follow_length(cell.address, length);
            }
        }
    }

    /// The argument at an address will no longer take its value from an earlier call.
    pub fn unlink(&mut self, address: u32) {
        self.input.links.retain(|link| link.to != address);
    }

    /// Gives the buffer that the pointer at an address points to the length in a cell.
    fn follow_length(&mut self, pointer: u32, length: Cell) {
        let Some(buffer) = self.array_starting_at(self.input.pointer(self.target, pointer)) else {
            return;
        };
        let longest = LARGEST_FOLLOWING_BUFFER / i128::from(self.target.stride(buffer.ty));
        let length = self.integer(length);
        if (0..=longest).contains(&length) {
            self.set_length(buffer, length as u32);
        }
    }
}

/// Changes to whole objects. An `Object` is a copy of its description, so those that change the size give
/// the new one, or `None` if that size is not allowed.
impl Editor<'_> {
    /// Changes an object's length and nothing else.
    pub fn set_length(&mut self, object: InputObject, length: u32) -> Option<InputObject> {
        let (target, is_text) = (self.target, is_text(self.target, object));
        let elements = u64::from(length) + u64::from(is_text);
        let needed = u64::from(header_size(target, object.ty))
            + elements * u64::from(target.stride(object.ty));
        let size = needed.max(target.types()[object.ty].size);
        if size > LARGEST_OBJECT {
            return None;
        }
        let resized = InputObject { size: size as u32, ..object };
        self.input.resize(target, object, resized.size);
        if is_text {
            self.input.set_bytes(target, resized.bytes().end - 1, &[0]);
        }
        Some(resized)
    }

    /// Changes an object's length, and any parameter that gives it.
    pub fn resize(&mut self, object: InputObject, new_length: u32) -> Option<InputObject> {
        if self.would_be_too_short(object, new_length) {
            return None;
        }
        let resized = self.set_length(object, new_length)?;
        let own = pairs(self.known, self.input).filter(|(pointer, _)| {
            self.input.pointer(self.target, *pointer) == u64::from(object.address())
        });
        for (_, length) in Vec::from_iter(own) {
            length.set(self.target, self.input, new_length.into());
        }
        Some(resized)
    }

    fn would_be_too_short(&self, object: InputObject, new_length: u32) -> bool {
        new_length < length(self.target, object)
            && u64::from(new_length) < self.declared_length(object)
    }

    /// Adds a zeroed array. It has one element if `length` is too large.
    pub fn new_object(&mut self, ty: TypeId, length: u32, role: ObjectRole) -> Option<InputObject> {
        let size = self.target.types()[ty].size;
        if !(1..=LARGEST_OBJECT).contains(&size) {
            return None;
        }
        let object = self.input.add_object(ty, size as u32, role)?;
        Some(self.set_length(object, length).unwrap_or(object))
    }

    /// Adds a shallow copy of an object.
    pub fn copy_object(&mut self, original: InputObject) -> Option<InputObject> {
        let copy = self.input.add_object(original.ty, original.size, ObjectRole::Data)?;
        self.input.copy(self.target, original.bytes(), copy.address());
        Some(copy)
    }

    /// Copies the objects of another input with the pointers among them, and gives the copies in order.
    pub fn graft(&mut self, other: &Input) -> Option<Vec<InputObject>> {
        let target = self.target;
        let originals = Vec::from_iter(other.objects.iter().filter(|object| object.is_variable()));
        let mut copies = Vec::new();
        for original in &originals {
            copies.push(self.input.add_object(original.ty, original.size, original.role)?);
        }
        for (original, copy) in originals.iter().zip(&copies) {
            self.input.set_bytes(target, copy.address(), &other.bytes(target, original.bytes()));
        }
        let in_copy = |address: u64| {
            let holder = other.object_at(address)?;
            let index = originals.iter().position(|original| **original == holder)?;
            Some(address as u32 - holder.address() + copies[index].address())
        };
        for (place, value) in other.pointers() {
            if let Some(place) = in_copy(place.into()) {
                self.input.set_pointer(target, place, in_copy(value).map_or(value, u64::from));
            }
        }
        Some(copies)
    }

    /// Has all pointers into an object point as far from `start` instead.
    pub fn move_pointers(&mut self, object: InputObject, start: u32) {
        let bytes = u64::from(object.address())..object.bytes().end.into();
        let inside =
            Vec::from_iter(self.input.pointers().filter(|(_, value)| bytes.contains(value)));
        for (place, value) in inside {
            self.input.set_pointer(self.target, place, value - bytes.start + u64::from(start));
        }
    }

    /// Replaces `removed` elements at `index` by `inserted` zeroed ones.
    pub fn splice(
        &mut self,
        mut object: InputObject,
        index: u32,
        removed: u32,
        inserted: u32,
    ) -> Option<InputObject> {
        let old = length(self.target, object);
        let kept = old.checked_sub(removed)?;
        let new = kept + inserted;
        if index > kept || self.would_be_too_short(object, new) {
            return None;
        }
        if new > old {
            object = self.resize(object, new)?;
        }
        let [start, old_tail, old_end, new_tail] = [index, index + removed, old, index + inserted]
            .map(|element| self.element_address(object, element));
        self.input.copy(self.target, old_tail..old_end, new_tail);
        self.input.clear(self.target, start..new_tail);
        if new < old {
            self.input.clear(self.target, self.element_address(object, new)..old_end);
            object = self.resize(object, new)?;
        }
        Some(object)
    }

    /// Writes over an array of bytes. An object of its own grows to fit the text, and an array within a
    /// struct or a variable takes as much as it has room for.
    pub fn write_text(&mut self, address: u32, text: &[u8]) {
        let (target, end) = (self.target, address + text.len() as u32);
        let mut written = 0;
        if let Some(array) = self.array_holding(address.into())
            && target.types().is_byte(array.ty)
        {
            let has_terminator = is_text(target, array) && text.last() == Some(&0);
            let needed = end - array.address() - u32::from(has_terminator);
            if needed <= length(target, array) || self.resize(array, needed).is_some() {
                written = text.len();
            }
        } else {
            for cell in self.cells_in(address..end) {
                if cell.address == address + written as u32 && cell.width == 8 {
                    written += 1;
                }
            }
        }
        self.input.set_bytes(target, address, &text[..written]);
    }
}
