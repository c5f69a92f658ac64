//! Lazy initialisation by repair: an input starts small, and gets what a failed run lacked, such as an
//! object for a null pointer or more room in a buffer. So the shapes of inputs need not be guessed.

use evocov_analysis::pointees::Container;
use evocov_executor::{
    Cell, CellClass, ENVIRONMENT, Event, InputObject, ObjectRole, Outcome, Status, slot_address,
};
use evocov_model::layout::Leaf;
use evocov_model::types::{TypeId, Types};

use super::Mutator;
use crate::editor::{is_text, length};
use crate::features::Feature;
use crate::random::Draw;
use crate::tuning::calls::ARGUMENT_BYTES;
use crate::tuning::repairs as tuning;

impl Mutator<'_> {
    /// `attempt` counts the repairs that led to this input. `None` if nothing can be done.
    pub fn repair(&mut self, outcome: &Outcome, attempt: u32) -> Option<()> {
        match outcome.status {
            Status::Null => self.repair_null(outcome)?,
            Status::InputOverflow => {
                self.require(Feature::RepairOverflow)?;
                self.repair_overflow(outcome.address, attempt)?
            }
            Status::Discarded => self.repair_discarded(outcome)?,
            _ => return None,
        }
        self.edit.keep_conventions();
        Some(())
    }

    fn repair_discarded(&mut self, outcome: &Outcome) -> Option<()> {
        let target = self.edit.target;
        if outcome.pointers_apart().is_some() {
            return self.repair_range(outcome);
        }
        // An allocation that is too large for the worker is made to fail.
        if let Some(number) = outcome.excessive_allocation() {
            let bit = 1 << (number - 1);
            self.edit.input.set_bits(target, ENVIRONMENT, bit, bit);
            return Some(());
        }
        // A stub would have written more than its caller has room for, so its object is cut.
        let written = self.edit.array_holding(outcome.address)?;
        let room = (outcome.address as u32 - written.address()) / target.stride(written.ty);
        let cut =
            self.edit.set_length(written, room.checked_sub(is_text(target, written).into())?)?;
        (cut != written).then_some(())
    }

    /// Makes an object reach to `last_byte`, with something in its new part that a test may notice.
    pub fn add_slack(&mut self, last_byte: u64) -> Option<()> {
        self.repair_overflow(last_byte, 0)?;
        let address = (last_byte as u32).max(self.edit.array_at(last_byte)?.address());
        for cell in self.edit.cells_in(address..address + 1) {
            self.set_fresh(cell);
        }
        Some(())
    }

    fn repair_null(&mut self, outcome: &Outcome) -> Option<()> {
        self.require(Feature::RepairNull)?;
        let suspects = self.null_suspects(outcome);
        let is_any = self.random.happens(tuning::BLAME_ANY_NULL);
        let cell = if is_any { *self.random.pick(&suspects)? } else { *suspects.first()? };
        if cell.class == CellClass::Channel {
            self.return_new_object(cell)
        } else {
            self.point_to_new(cell)
        }
    }

    /// The null pointers of the input that a run may have used last, the likeliest first.
    pub(super) fn null_suspects(&self, outcome: &Outcome) -> Vec<Cell> {
        let (target, input) = (self.edit.target, &*self.edit.input);
        let mut suspects = Vec::new();
        for place in outcome.nulls.into_iter().filter(|place| *place != 0) {
            suspects.extend(self.edit.cells_in(place..place + target.types().pointer_size as u32));
        }
        // Arguments are loaded from the stack, where the worker does not watch.
        for call in input.calls.iter().rev() {
            let size = target.frames[call.callable as usize].declared_size.min(ARGUMENT_BYTES);
            suspects.extend(
                self.edit.cells_in(slot_address(call.slot)..slot_address(call.slot) + size),
            );
        }
        suspects.retain(|cell| {
            let is_pointer = cell.class == CellClass::Pointer
                || (cell.class == CellClass::Channel && target.types().pointee(cell.ty).is_some());
            is_pointer
                && !self.edit.is_linked(cell.address)
                && self.edit.known.may_set(self.focus.input_scope, cell.address)
                && self.edit.bits(*cell) == 0
        });
        suspects
    }

    /// The structs that the code casts an untyped pointer to `object` to.
    fn cast_types(&self, object: InputObject) -> Vec<TypeId> {
        let (known, target, input) = (self.edit.known, self.edit.target, &*self.edit.input);
        let mut types = Vec::new();
        for (place, held) in input.pointers() {
            if held == u64::from(object.address()) {
                for cell in self.edit.cells_in(place..place + 1) {
                    let casts = known.pointees(input, cell).into_iter().flatten();
                    types.extend(casts.filter_map(|ty| target.scope.object_type(*ty)));
                }
            }
        }
        types.retain(|ty| target.types().as_record(*ty).is_some());
        types.retain(|ty| !input.is_public || known.is_plain_data(*ty));
        types
    }

    /// Puts an object of another type in the place of `object`.
    fn retype(&mut self, object: InputObject, ty: TypeId) -> Option<()> {
        let start = self.edit.new_object(ty, 1, ObjectRole::Data)?.address();
        self.edit.move_pointers(object, start);
        self.edit.input.collect_garbage();
        Some(())
    }

    /// Where a traced run read a struct through a `void *` as another struct, makes it that one. The
    /// wrong type is a dead end, since no input can set its padding.
    pub fn repair_type(&mut self, trace: &[Event]) -> Option<()> {
        self.require(Feature::RepairType)?;
        let types = self.edit.target.types();
        let (object, ty) = self.edit.input.objects.iter().find_map(|&object| {
            if !object.is_variable() || types.as_record(object.ty).is_none() {
                return None;
            }
            let casts = self.cast_types(object);
            if casts.len() < 2 || explains_reads(types, object.ty, object, trace) {
                return None;
            }
            Some((object, casts.into_iter().find(|ty| explains_reads(types, *ty, object, trace))?))
        })?;
        self.retype(object, ty)
    }

    /// Makes a lone struct a member of one that reaches to `offset` from it, for code that goes from a
    /// node or a base to what holds it, as `container_of` does.
    fn put_in_container(&mut self, member: InputObject, offset: i64) -> Option<()> {
        self.require(Feature::RepairContainer)?;
        let (known, target) = (self.edit.known, self.edit.target);
        let reaches = |container: &Container| {
            (0..target.types()[container.ty].size as i64)
                .contains(&(offset + i64::from(container.offset)))
                && (!self.edit.input.is_public || known.is_plain_data(container.ty))
        };
        let container = self.random.pick_where(known.containers_of(member.ty), reaches)?;
        // Past its end, it may as well be the first of an array, unless this function makes the cast.
        let may_be_array = offset > 0 && !known.casts_to(self.focus.function, container.ty);
        if length(target, member) > 1
            || (may_be_array && self.random.happens(tuning::ARRAY_NOT_CONTAINER))
        {
            return None;
        }
        let start =
            self.edit.new_object(container.ty, 1, ObjectRole::Data)?.address() + container.offset;
        self.edit.input.copy(target, member.bytes(), start);
        self.edit.move_pointers(member, start);
        self.edit.input.collect_garbage();
        Some(())
    }

    /// Puts a member of a struct in the place of untyped bytes, for code that goes back from a block
    /// to its header, as a pool does.
    fn put_behind_header(&mut self, block: InputObject, last_byte: u64) -> Option<()> {
        self.require(Feature::RepairContainer)?;
        let (known, is_public) = (self.edit.known, self.edit.input.is_public);
        let bytes_before = u64::from(block.address()).checked_sub(last_byte + 1)?;
        let mut containers = known.containers_in(self.focus.function);
        containers.retain(|container| {
            u64::from(container.offset) > bytes_before
                && (!is_public || known.is_plain_data(container.ty))
        });
        if containers.is_empty() || !self.edit.target.types().is_byte(block.ty) {
            return None;
        }
        let container = *self.random.pick(&containers)?;
        let whole = self.edit.new_object(container.ty, 1, ObjectRole::Data)?;
        self.edit.move_pointers(block, whole.address() + container.offset);
        self.edit.input.collect_garbage();
        Some(())
    }

    /// The object may be of too small a type, a member of a larger one, or too short an array.
    fn repair_overflow(&mut self, last_byte: u64, attempt: u32) -> Option<()> {
        let object = self.edit.data_at(last_byte)?;
        let mut larger = self.cast_types(object);
        larger.retain(|ty| self.edit.target.types()[*ty].size > object.size.into());
        if let Some(ty) = self.random.pick(&larger)
            && self.retype(object, *ty).is_some()
        {
            return Some(());
        }
        if self.put_in_container(object, last_byte as i64 - i64::from(object.address())).is_some()
            || self.put_behind_header(object, last_byte).is_some()
        {
            return Some(());
        }
        if last_byte as u32 >= object.bytes().end {
            self.grow_at_end(object, last_byte as u32, attempt)
        } else {
            self.grow_at_front(object, last_byte as u32)
        }
    }

    fn grow_at_end(&mut self, array: InputObject, last_byte: u32, attempt: u32) -> Option<()> {
        let target = self.edit.target;
        let (old, stride) = (length(target, array), target.stride(array.ty));
        let last_index = (last_byte - self.edit.element_address(array, 0)) / stride;
        let needed = last_index + 1 - u32::from(is_text(target, array));
        let doubled = if attempt > 0 { old << attempt.min(tuning::MOST_DOUBLINGS) } else { 0 };
        // A table of a size that the code names is reached for at once, and may exceed the limit.
        let is_named = |literal: &i128| literal.abs_diff(needed.into()) <= 1;
        let is_table = old <= 1 && self.focus.literals.integers.iter().any(is_named);
        let most = tuning::LARGEST_GROWTH / stride;
        if needed > most && !is_table {
            return None;
        }
        self.edit.set_length(array, needed.max(doubled.min(most))).map(drop)
    }

    /// Inserts elements before the first, while pointers stay with the old ones.
    fn grow_at_front(&mut self, array: InputObject, last_byte: u32) -> Option<()> {
        let (target, start) = (self.edit.target, array.address());
        let (missing, stride) = (start.saturating_sub(last_byte), target.stride(array.ty));
        let has_header = self.edit.element_address(array, 0) != start;
        if missing > tuning::FURTHEST_BEFORE || has_header {
            return None;
        }
        let added = missing.div_ceil(stride).max(1);
        let new_start = start + added * stride;
        self.edit.set_length(array, length(target, array) + added)?;
        self.edit.move_pointers(array, new_start);
        self.edit.input.copy(target, array.bytes(), new_start);
        self.edit.input.clear(target, start..new_start);
        Some(())
    }
}

/// Whether each scalar that a trace read from `object` would be a member, if it were of type `ty`.
fn explains_reads(types: &Types, ty: TypeId, object: InputObject, trace: &[Event]) -> bool {
    trace.iter().all(|event| match *event {
        Event::Read { address, size: size @ ..=8 } if object.bytes().contains(&address) => {
            let start = u64::from(address - object.address());
            let (bytes, mut is_member) = (start..start + u64::from(size), false);
            types.leaves(Leaf::whole(0, ty), &bytes, &mut |leaf| {
                is_member |= leaf.bytes(types) == bytes
            });
            is_member
        }
        _ => true,
    })
}
