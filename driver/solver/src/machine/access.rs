//! Loads and stores through symbolic pointers, by a case split over the objects that they may point into.

use evocov_model::deviation::Deviation;
use evocov_model::layout::Leaf;
use evocov_model::types::{Kind, TypeId};

use super::tables::CheckedIndex;
use super::{Machine, ValueClass};
use crate::grounds::is_atomic;
use crate::memory::Sharing;
use crate::term::{FALSE, ObjectId, Sort, TRUE, Term, TermOp};
use crate::tuning::MAX_COPIED_PIECES;

#[derive(Clone, Copy)]
pub struct ObjectOffset {
    pub id: ObjectId,
    pub offset: Term,
}

/// One of the values that a pointer may have.
struct PointerCase {
    condition: Term,
    pointer: Term,
    /// `None` if the object is not modelled.
    object: Option<ObjectOffset>,
}

#[derive(Clone, Copy)]
pub struct Lvalue {
    pub address: Term,
    pub ty: TypeId,
    /// The first bit and the width of a bit-field.
    pub bits: Option<(u8, u8)>,
    pub is_volatile: bool,
}

impl Machine<'_> {
    /// Whether something other than the code at hand may change it.
    pub(super) fn is_volatile(&self, ty: TypeId) -> bool {
        match self.frames.last() {
            _ if self.is_proving() => self.types[ty].is_volatile || is_atomic(self.types, ty),
            Some(frame) => self.types[ty].is_volatile && !frame.function.ports.is_empty(),
            None => false,
        }
    }

    pub(super) fn place_at(&self, address: Term, ty: TypeId) -> Lvalue {
        Lvalue { address, ty, bits: None, is_volatile: self.is_volatile(ty) }
    }

    pub(super) fn part_of(&mut self, whole: Term, part: Leaf) -> Lvalue {
        let offset = self.address_constant(part.offset);
        let address = self.moved(whole, offset);
        Lvalue { bits: part.bits, ..self.place_at(address, part.ty) }
    }

    /// Each object that a pointer may be into, with the condition for that.
    fn objects_of(&mut self, pointer: Term) -> Vec<PointerCase> {
        let choices = self.memory.choices(pointer).unwrap_or_else(|| vec![(TRUE, pointer)]);
        choices
            .into_iter()
            .map(|(condition, pointer)| PointerCase {
                condition,
                pointer,
                object: self.object_of(pointer),
            })
            .collect()
    }

    /// Adds a number of bytes to a pointer.
    pub(super) fn moved(&mut self, pointer: Term, bytes: Term) -> Term {
        self.moved_by_index(pointer, bytes, None)
    }

    /// Like `moved`. The bytes may come from an `index` that is checked.
    pub(super) fn moved_by_index(
        &mut self,
        pointer: Term,
        bytes: Term,
        index: Option<CheckedIndex>,
    ) -> Term {
        if self.memory.terms.value(bytes) == Some(0) {
            return pointer;
        }
        let mut result = None;
        for PointerCase { condition, pointer, object } in self.objects_of(pointer) {
            let moved = match object {
                Some(ObjectOffset { id, offset: from }) => {
                    let offset = self.memory.terms.binary(TermOp::Add, from, bytes);
                    self.note_move(id, from, offset, bytes, index);
                    self.memory.terms.pointer(id, self.memory.object(id).base, offset)
                }
                None => self.memory.terms.binary(TermOp::Add, pointer, bytes),
            };
            result = Some(self.memory.terms.choose(condition, moved, result.unwrap_or(moved)));
        }
        result.expect("a term is a choice of one at least")
    }

    /// The same pointer, in the form that names its object.
    pub(super) fn traced(&mut self, pointer: Term) -> Term {
        if matches!(self.memory.terms.op(pointer), TermOp::Choose | TermOp::Constant(0)) {
            return pointer;
        }
        let Some(ObjectOffset { id, offset }) = self.object_of(pointer) else { return pointer };
        self.memory.terms.pointer(id, self.memory.object(id).base, offset)
    }

    pub(super) fn is_null(&mut self, pointer: Term) -> Term {
        if let Some(is_null) = self.is_null_in_table(pointer) {
            return is_null;
        }
        if let (TermOp::Pointer(id), [_, offset, _]) = self.memory.terms.parts(pointer) {
            let (object, offset) = (self.memory.object(id), self.memory.terms.value(offset));
            let is_inside = offset.is_some_and(|offset| offset <= object.size.unwrap_or(0).into());
            if is_inside && object.sharing != Sharing::Foreign {
                return FALSE;
            }
        }
        let null = self.address_constant(0);
        self.memory.terms.equal(pointer, null)
    }

    /// Splits an access into its cases, and notes under which conditions it goes wrong.
    fn access(&mut self, address: Term, size: u32, is_volatile: bool) -> Vec<PointerCase> {
        let mut cases = self.objects_of(address);
        for case in &mut cases {
            let object = case.object.map(|object| self.memory.object(object.id));
            let base = object.map_or(case.pointer, |object| object.base);
            let is_foreign = object.is_none_or(|object| object.sharing == Sharing::Foreign);
            let is_constant = self.memory.terms.value(base).is_some();
            if is_foreign && !is_volatile && (is_constant || self.is_proving()) {
                let is_null = self.is_null(base);
                let is_null = self.memory.terms.and(case.condition, is_null);
                self.fault(is_null);
            }
            if self.is_proving() {
                // A fixed address belongs to a device, which may hold anything.
                if is_foreign && is_constant {
                    case.object = None;
                }
            } else if let Some(object) = case.object {
                self.note_overrun(object, size, case.condition);
            }
        }
        cases
    }

    fn note_overrun(&mut self, start: ObjectOffset, size: u32, condition: Term) {
        let Some(whole) = self.memory.object(start.id).size else { return };
        let room = self.address_constant((whole + 1).saturating_sub(size.into()));
        let terms = &mut self.memory.terms;
        let is_inside = terms.less(start.offset, room, false);
        let is_outside = terms.not(is_inside);
        let here = terms.and(self.memory.state.guard, condition);
        let overrun = terms.and(here, is_outside);
        self.overruns = terms.or(self.overruns, overrun);
        // A certain overrun most likely comes from a loop that nothing else would end.
        if is_inside == FALSE && condition == TRUE {
            self.memory.assume(FALSE);
        }
    }

    pub(super) fn read(&mut self, address: Term, size: u32, is_volatile: bool) -> Term {
        let mut value = None;
        for PointerCase { condition, object, .. } in self.access(address, size, is_volatile) {
            let there = match object {
                Some(ObjectOffset { id, offset }) if !is_volatile => {
                    self.memory.read(id, offset, size)
                }
                _ => self.memory.terms.unknown(Sort::Bits(8 * size)),
            };
            value = Some(self.memory.terms.choose(condition, there, value.unwrap_or(there)));
        }
        value.expect("a term is a choice of one at least")
    }

    pub(super) fn write(&mut self, address: Term, value: Term, is_volatile: bool) {
        let width = self.memory.terms.width(value);
        let value = if is_volatile { self.memory.terms.unknown(Sort::Bits(width)) } else { value };
        for PointerCase { condition, object, .. } in self.access(address, width / 8, is_volatile) {
            match object {
                Some(ObjectOffset { id, offset }) => {
                    self.memory.write(id, offset, value, condition)
                }
                None => self.memory.forget_shared(),
            }
        }
    }

    /// Forgets all of each object that a pointer may be into.
    pub(super) fn clobber(&mut self, pointer: Term) {
        for ObjectOffset { id, .. } in
            self.objects_of(pointer).into_iter().filter_map(|case| case.object)
        {
            self.memory.reset(id, None);
            self.memory.forget_aliases(id);
        }
    }

    /// The value of an array or a function is its address, and that of a struct the address of a copy.
    pub(super) fn load(&mut self, place: Lvalue) -> Term {
        let class = self.class(place.ty);
        match (&self.types[place.ty].kind, class) {
            (Kind::Array { .. } | Kind::Function(_), _) => return place.address,
            (_, ValueClass::Record) => {
                let copy = self.temporary(place.ty);
                let copy = self.address_of(copy);
                self.copy_record(copy, place.address, place.ty, place.is_volatile);
                return copy;
            }
            (_, ValueClass::Other) => return self.unknown(class),
            _ => {}
        }
        let raw = self.read(place.address, self.bytes_of(place), place.is_volatile);
        let is_proving = self.is_proving();
        let (terms, width) = (&mut self.memory.terms, 8 * self.types[place.ty].size as u32);
        if let ValueClass::Float(_) = class {
            return terms.as_float(raw);
        }
        let (raw, is_signed) = (terms.as_bits(raw), self.types.is_signed(place.ty));
        let (first, count) =
            place.bits.map_or((0, width), |(first, count)| (first.into(), count.into()));
        // gcc computes with a field that is wider than an `int` in its own width, and clang in that of its type.
        if (33..width).contains(&count) && is_proving {
            return terms.unknown(Sort::Bits(width));
        }
        let own = terms.extract(raw, first, if class == ValueClass::Bool { 1 } else { count });
        let value =
            self.widened(own, width, is_signed, place.bits.is_some() && class != ValueClass::Bool);
        if class == ValueClass::Pointer { self.traced(value) } else { value }
    }

    /// The sign of a bit-field may be the compiler's choice.
    fn widened(&mut self, bits: Term, width: u32, is_signed: bool, is_bit_field: bool) -> Term {
        let is_sign_unknown = is_bit_field && is_signed && self.deviates(Deviation::Layout);
        let terms = &mut self.memory.terms;
        let usual = terms.resize(bits, width, is_signed);
        if !is_sign_unknown {
            return usual;
        }
        let (is_usual, other) = (terms.unknown(Sort::Bool), terms.resize(bits, width, false));
        terms.choose(is_usual, usual, other)
    }

    fn bytes_of(&self, place: Lvalue) -> u32 {
        Leaf { bits: place.bits, ..Leaf::whole(0, place.ty) }.bytes(self.types).end as u32
    }

    /// Returns the value as it was stored, which a bit-field may have truncated.
    pub(super) fn store(&mut self, place: Lvalue, value: Term) -> Term {
        match (&self.types[place.ty].kind, self.class(place.ty), place.bits) {
            // libclang shows a pointer as an array if its type comes from a parameter that was written as one.
            (Kind::Array { .. } | Kind::Function(_), ..) => self.is_unsound = true,
            (_, ValueClass::Record, _) => {
                self.copy_record(place.address, value, place.ty, place.is_volatile)
            }
            (_, ValueClass::Other, _) => self.clobber(place.address),
            (_, _, None) => self.write(place.address, value, place.is_volatile),
            (_, _, Some((first, count))) => {
                let old = self.read(place.address, self.bytes_of(place), place.is_volatile);
                let terms = &mut self.memory.terms;
                let (old, own) = (terms.as_bits(old), terms.extract(value, 0, count.into()));
                let new = terms.insert(old, own, first.into());
                self.write(place.address, new, place.is_volatile);
                let width = self.memory.terms.width(value);
                return self.widened(own, width, self.types.is_signed(place.ty), true);
            }
        }
        value
    }

    /// Copies a record scalar by scalar where it can, so that the terms of its members stay whole.
    fn copy_record(&mut self, to: Term, from: Term, ty: TypeId, mut is_volatile: bool) {
        let (size, mut pieces, mut done) = (self.types[ty].size, Vec::new(), 0);
        let scanned = 0..size.min(8 * MAX_COPIED_PIECES as u64);
        let cut =
            |from: u64, to: u64| (from..to).step_by(8).map(move |at| (at, (to - at).min(8) as u32));
        self.types.leaves(Leaf::whole(0, ty), &scanned, &mut |leaf| {
            let bytes = leaf.bytes(self.types);
            is_volatile |= self.is_volatile(leaf.ty);
            if bytes.start >= done && bytes.end <= size {
                pieces.extend(cut(done, bytes.start).chain(cut(bytes.start, bytes.end)));
                done = bytes.end;
            }
        });
        pieces.extend(cut(done, size).take(MAX_COPIED_PIECES + 1));
        if is_volatile || size == 0 {
            return self.clobber(to);
        }
        self.copy(to, from, &pieces);
    }

    /// `pieces` are offsets and sizes.
    pub(super) fn copy(&mut self, to: Term, from: Term, pieces: &[(u64, u32)]) {
        if pieces.len() > MAX_COPIED_PIECES {
            return self.clobber(to);
        }
        let read = |(offset, size): &(u64, u32)| {
            let offset = self.address_constant(*offset);
            let address = self.moved(from, offset);
            (offset, self.read(address, *size, false))
        };
        for (offset, value) in Vec::from_iter(pieces.iter().map(read)) {
            let address = self.moved(to, offset);
            self.write(address, value, false);
        }
    }
}
