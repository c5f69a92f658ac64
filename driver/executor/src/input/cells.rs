//! An input seen as typed scalars: which cells it has, and their values.

use std::ops::Range;

use evocov_model::layout::Leaf;
use evocov_model::types::TypeId;

use super::{Input, InputObject, ObjectRole};
use crate::cell::{Cell, CellClass};
use crate::protocol::{ENVIRONMENT, slot_of};
use crate::target::{SETTABLE_BYTES, Target};

impl Cell {
    #[inline]
    pub fn get(self, target: &Target, input: &Input) -> u128 {
        self.load(|address| input.word(target, address))
    }

    /// Not for pointers. Bits beyond its width are dropped.
    #[inline]
    pub fn set(self, target: &Target, input: &mut Input, bits: u128) {
        if let Some((mask, shift)) = self.within_word() {
            return input.set_bits(target, self.address & !7, mask, (bits as u64) << shift);
        }
        for (at, mask, shift, done) in self.parts() {
            input.set_bits(target, at, mask, ((bits >> done) as u64) << shift);
        }
    }
}

impl Target<'_> {
    /// The type of what a call has left at the start of an object: its result, if that is its frame.
    pub fn pointer_held_by(&self, holder: InputObject) -> TypeId {
        holder.callable().map_or(holder.ty, |at| self.scope.callables[at as usize].result)
    }

    /// Visits the scalars that overlap `bytes` and that an input may set.
    pub fn cells(&self, input: &Input, bytes: Range<u32>, visit: &mut impl FnMut(Cell)) {
        if let Some(object) = input.object_at(bytes.start.into()) {
            self.cells_of_object(object, &bytes, visit);
        } else if slot_of(bytes.start.into()) == Some(0) {
            if let Some(ty) =
                Target::channel_at(bytes.start).and_then(|channel| self.script_type(channel))
            {
                let address = bytes.start & !7;
                visit(Cell {
                    address,
                    ty,
                    class: CellClass::Channel,
                    bit: 0,
                    width: 64,
                    field: None,
                });
            }
        } else if let Some(global) = self.global_at(bytes.start.into())
            && global.is_settable
            && !global.is_standard_stream
        {
            let start = global.bytes.start;
            let settable = start..global.bytes.end.min(start + SETTABLE_BYTES);
            self.cells_of_part(settable, Leaf::whole(0, global.ty), &bytes, visit);
        }
    }

    fn cells_of_object(
        &self,
        object: InputObject,
        bytes: &Range<u32>,
        visit: &mut impl FnMut(Cell),
    ) {
        if let ObjectRole::Frame(callable) = object.role {
            for parameter in &self.frames[callable as usize].parameters {
                self.cells_of_part(object.bytes(), *parameter, bytes, visit);
            }
        } else if self.types().flexible_member(object.ty).is_some() {
            self.cells_of_part(object.bytes(), Leaf::whole(0, object.ty), bytes, visit);
        } else {
            let (stride, within) = (self.stride(object.ty), object.bytes());
            let first = bytes.start.saturating_sub(within.start) / stride;
            let end = bytes.end.min(within.end).saturating_sub(within.start).div_ceil(stride);
            for index in first..end {
                let element = Leaf::whole((index * stride).into(), object.ty);
                self.cells_of_part(object.bytes(), element, bytes, visit);
            }
        }
    }

    /// `part` is at an offset from the start of `whole`, which is an object or a global.
    fn cells_of_part(
        &self,
        whole: Range<u32>,
        part: Leaf,
        bytes: &Range<u32>,
        visit: &mut impl FnMut(Cell),
    ) {
        let types = self.types();
        let offsets = u64::from(bytes.start.saturating_sub(whole.start))
            ..u64::from(bytes.end.min(whole.end).saturating_sub(whole.start));
        types.leaves(part, &offsets, &mut |leaf| {
            // A test can initialise a constant member of its own object, but not assign a global's.
            if let Some(cell) = Cell::new(types, whole.start, leaf)
                && cell.bytes().end <= whole.end
                && (whole.start > ENVIRONMENT || !types[leaf.ty].is_const)
                && !self.fixed.iter().any(|fixed| fixed.contains(&cell.address))
            {
                visit(cell);
            }
        });
    }
}
