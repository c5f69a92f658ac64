//! Changes to an input that keep it well formed: strings end, and lengths match their buffers.

use evocov_executor::{Cell, Input, Object, Role, Target, slot_address};
use evocov_model::binding::LARGEST_OBJECT;
use evocov_model::types::TypeId;

use crate::knowledge::Knowledge;

/// A buffer follows its length only this far, in bytes. Beyond it, it grows if it is read.
const LARGEST_FOLLOWER: i128 = 4096;

pub struct Editor<'a> {
    pub known: &'a Knowledge<'a>,
    pub target: &'a Target<'a>,
    pub input: &'a mut Input,
}

/// Each (pointer, length) pair: of parameters in the input's calls, and of files that it fills.
pub fn pairs<'a>(known: &'a Knowledge, input: &'a Input) -> impl Iterator<Item = (u32, Cell)> + 'a {
    let target = known.target;
    let parameters = input.calls.iter().flat_map(move |call| {
        let (frame, parts) =
            (slot_address(call.slot), &target.frames[call.callable as usize].parameters);
        known.pairs[call.callable as usize].iter().filter_map(move |(pointer, length)| {
            Some((
                frame + parts[*pointer].offset as u32,
                Cell::new(target.types(), frame, parts[*length])?,
            ))
        })
    });
    let files = if input.set_words(target.fake_libc.clone()).next().is_some() {
        &target.files[..]
    } else {
        &[]
    };
    parameters.chain(files.iter().map(|file| file.contents))
}

/// An array of `char`, whose last element stays zero.
pub fn is_text(target: &Target, object: Object) -> bool {
    object.role == Role::Data && target.types().is_plain_char(object.ty)
}

/// The bytes before an object's elements: those of a struct before its flexible array.
fn header(target: &Target, ty: TypeId) -> u32 {
    target.types().flexible_member(ty).map_or(0, |(field, _)| (field.bit_offset / 8) as u32)
}

/// An object's elements, without a string's terminator.
pub fn length(target: &Target, object: Object) -> u32 {
    object.size.saturating_sub(header(target, object.ty)) / target.stride(object.ty)
        - u32::from(is_text(target, object))
}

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

    /// Cells are found in a parent, and an earlier change to its child may have cut them off.
    pub fn holds(&self, cell: Cell) -> bool {
        match evocov_executor::slot_of(cell.address.into()) {
            None | Some(0) => true,
            Some(_) => self
                .input
                .object_at(cell.address.into())
                .is_some_and(|it| cell.bytes().end <= it.bytes().end),
        }
    }

    /// The array or script that an address is in.
    pub fn array_at(&self, address: u64) -> Option<Object> {
        self.input
            .object_at(address)
            .filter(|object| matches!(object.role, Role::Data | Role::Script))
    }

    /// Whether an integer can take any value with no other change to the input.
    pub fn is_free(&self, cell: Cell) -> bool {
        let object = self.input.object_at(cell.address.into());
        self.holds(cell)
            && !self.is_constrained(cell)
            && !object
                .is_some_and(|it| is_text(self.target, it) && cell.bytes().end == it.bytes().end)
            && !self.input.holds_pointer(cell.address)
            && pairs(self.known, self.input).all(|(_, length)| length != cell)
            && self
                .input
                .calls
                .iter()
                .all(|it| self.known.command_lines[it.callable as usize].is_none())
    }

    pub fn set_integer(&mut self, cell: Cell, value: i128) {
        if !self.holds(cell) {
            return;
        }
        let object = self.input.object_at(cell.address.into());
        if let Some(text) = object.filter(|it| {
            is_text(self.target, *it) && cell.bytes().end == it.bytes().end && value != 0
        }) && self.resize(text, text.size).is_none()
        {
            return;
        }
        cell.set(self.target, self.input, value as u128);
        if object.is_some_and(|it| matches!(it.role, Role::Frame(_)))
            || self.target.fake_libc.contains(&cell.address)
        {
            let pointers: Vec<_> = pairs(self.known, self.input)
                .filter(|(_, length)| *length == cell)
                .map(|it| it.0)
                .collect();
            pointers.into_iter().for_each(|pointer| self.follow(pointer, cell));
        }
    }

    pub fn set_real(&mut self, cell: Cell, value: f64) {
        if self.holds(cell) {
            cell.set(self.target, self.input, cell.real_bits(value));
        }
    }

    pub fn set_number(&mut self, cell: Cell, bits: u128) {
        if cell.is_integer() {
            self.set_integer(cell, cell.integer(bits))
        } else {
            self.set_real(cell, cell.real(bits))
        }
    }

    pub fn set_pointer(&mut self, cell: Cell, value: u64) {
        if self.holds(cell) {
            self.input.links.retain(|link| link.to != cell.address);
            self.input.set_pointer(self.target, cell.address, value);
            let length =
                pairs(self.known, self.input).find(|(pointer, _)| *pointer == cell.address);
            length.into_iter().for_each(|(pointer, length)| self.follow(pointer, length));
        }
    }

    /// Gives the buffer that `pointer` points to the length in a cell.
    fn follow(&mut self, pointer: u32, length: Cell) {
        let (start, length) = (self.input.pointer(self.target, pointer), self.integer(length));
        if let Some(buffer) = self.array_at(start).filter(|it| start == u64::from(it.address()))
            && (0..=LARGEST_FOLLOWER / i128::from(self.target.stride(buffer.ty))).contains(&length)
        {
            self.set_length(buffer, length as u32);
        }
    }

    /// Changes an object's length and nothing else. `None` if it would be too large.
    pub fn set_length(&mut self, object: Object, length: u32) -> Option<Object> {
        let (target, is_text) = (self.target, is_text(self.target, object));
        let elements = u64::from(length) + u64::from(is_text);
        let size =
            u64::from(header(target, object.ty)) + elements * u64::from(target.stride(object.ty));
        let size = Some(size.max(target.types()[object.ty].size))
            .filter(|size| *size <= LARGEST_OBJECT)? as u32;
        self.input.resize(target, object, size);
        if is_text {
            self.input.set_bytes(target, object.address() + size - 1, &[0]);
        }
        Some(Object { size, ..object })
    }

    /// Changes an object's length, and that of any parameter that gives it.
    pub fn resize(&mut self, object: Object, length: u32) -> Option<Object> {
        if length < self::length(self.target, object)
            && u64::from(length) < self.declared_length(object)
        {
            return None;
        }
        let resized = self.set_length(object, length)?;
        let is_own = |(pointer, _): &(u32, Cell)| {
            self.input.pointer(self.target, *pointer) == u64::from(object.address())
        };
        let lengths: Vec<_> = pairs(self.known, self.input).filter(is_own).collect();
        lengths.into_iter().for_each(|(_, cell)| cell.set(self.target, self.input, length.into()));
        Some(resized)
    }

    /// The elements that the object must have, if it is passed for a parameter written `T name[N]`.
    fn declared_length(&self, object: Object) -> u64 {
        let target = self.target;
        let mut bytes = 0;
        for call in &self.input.calls {
            for bound in &self.known.bounds[call.callable as usize] {
                let part = target.frames[call.callable as usize].parameters[bound.parameter];
                let value =
                    self.input.pointer(target, slot_address(call.slot) + part.offset as u32);
                if value == u64::from(object.address()) {
                    bytes = bytes.max(bound.fixed_bytes());
                }
            }
        }
        bytes.div_ceil(target.stride(object.ty).into())
    }

    pub fn new_object(&mut self, ty: TypeId, length: u32, role: Role) -> Option<Object> {
        let size = Some(self.target.types()[ty].size)
            .filter(|size| (1..=LARGEST_OBJECT).contains(size))?;
        let object = self.input.add_object(ty, size as u32, role)?;
        Some(self.set_length(object, length).unwrap_or(object))
    }

    /// Copies the objects of another input, and gives the copies in order.
    pub fn graft(&mut self, other: &Input) -> Option<Vec<Object>> {
        let target = self.target;
        let originals = Vec::from_iter(other.objects.iter().filter(|it| it.role == Role::Data));
        let copies: Vec<_> = originals
            .iter()
            .map(|it| self.input.add_object(it.ty, it.size, it.role))
            .collect::<Option<_>>()?;
        let moved = |address: u64| {
            let at = originals.iter().position(|it| Some(**it) == other.object_at(address))?;
            Some(address as u32 - originals[at].address() + copies[at].address())
        };
        for (original, copy) in originals.iter().zip(&copies) {
            self.input.set_bytes(target, copy.address(), &other.bytes(target, original.bytes()));
        }
        for (place, value) in other.pointers() {
            let value = moved(value).map_or(value, u64::from);
            moved(place.into())
                .into_iter()
                .for_each(|place| self.input.set_pointer(target, place, value));
        }
        Some(copies)
    }

    pub fn element_address(&self, object: Object, index: u32) -> u32 {
        object.address() + header(self.target, object.ty) + index * self.target.stride(object.ty)
    }

    /// Has all pointers into an object point as far from `start` instead.
    pub fn move_pointers(&mut self, object: Object, start: u32) {
        let bytes = u64::from(object.address())..object.bytes().end.into();
        let inside: Vec<_> =
            self.input.pointers().filter(|(_, value)| bytes.contains(value)).collect();
        for (place, value) in inside {
            self.input.set_pointer(self.target, place, value - bytes.start + u64::from(start));
        }
    }

    /// Replaces `removed` elements at `index` by `inserted` zeroed ones.
    pub fn splice(
        &mut self,
        mut object: Object,
        index: u32,
        removed: u32,
        inserted: u32,
    ) -> Option<Object> {
        let old = length(self.target, object);
        let new = old.checked_sub(removed).filter(|kept| index <= *kept)? + inserted;
        if new < old && u64::from(new) < self.declared_length(object) {
            return None;
        }
        if new > old {
            object = self.resize(object, new)?;
        }
        let [start, tail, end, moved] = [index, index + removed, old, index + inserted]
            .map(|at| self.element_address(object, at));
        self.input.copy(self.target, tail..end, moved);
        self.input.clear(self.target, start..moved);
        if new < old {
            self.input.clear(self.target, self.element_address(object, new)..end);
            object = self.resize(object, new)?;
        }
        Some(object)
    }

    /// Writes bytes over a byte array, growing an object of its own if they do not fit.
    pub fn write_text(&mut self, address: u32, text: &[u8]) {
        let (target, end) = (self.target, address + text.len() as u32);
        let room = match self
            .array_at(address.into())
            .filter(|it| target.types().is_byte(it.ty) && it.bytes().contains(&address))
        {
            Some(object) => {
                let needed = end
                    - object.address()
                    - u32::from(is_text(target, object) && text.last() == Some(&0));
                let fits =
                    needed <= length(target, object) || self.resize(object, needed).is_some();
                if fits { text.len() } else { 0 }
            }
            None => {
                let mut next = address;
                target.cells(self.input, address..end, &mut |cell| {
                    next += u32::from(cell.address == next && cell.width == 8)
                });
                (next - address) as usize
            }
        };
        self.input.set_bytes(target, address, &text[..room]);
    }
}
