//! Grows what a failed run lacked: an object for a null pointer, or more room in a buffer.

use evocov_executor::{
    Cell, Class, ENVIRONMENT, Event, Object, Outcome, Role, Status, slot_address,
};
use evocov_model::layout::Leaf;
use evocov_model::types::TypeId;

use super::Mutator;
use crate::editor::{is_text, length};

/// In bytes.
const LARGEST_GROWTH: u32 = 1 << 17;
const FURTHEST_BEFORE: u32 = 256;

impl Mutator<'_> {
    /// `attempt` counts the repairs that led to this input. `None` if nothing can be done.
    pub fn repair(&mut self, outcome: &Outcome, attempt: u32) -> Option<()> {
        match outcome.status {
            Status::Null => self.repair_null(outcome),
            Status::InputOverflow => self.repair_overflow(outcome.address, attempt),
            Status::Discarded if outcome.pointers_apart().is_some() => self.repair_range(outcome),
            Status::Discarded if outcome.excessive_allocation().is_some() => {
                let bit = 1 << (outcome.excessive_allocation()? - 1);
                self.edit.input.set_bits(self.edit.target, ENVIRONMENT, bit, bit);
                Some(())
            }
            Status::Discarded => {
                let object = self
                    .edit
                    .array_at(outcome.address)
                    .filter(|it| it.bytes().contains(&(outcome.address as u32)))?;
                let room = (outcome.address as u32 - object.address())
                    / self.edit.target.stride(object.ty);
                self.edit
                    .set_length(object, room.checked_sub(is_text(self.edit.target, object).into())?)
                    .filter(|it| *it != object)
                    .map(drop)
            }
            _ => None,
        }?;
        self.edit.keep_conventions();
        Some(())
    }

    /// Makes an object reach to `last_byte`, with something in its new part that may be noticed.
    pub fn add_slack(&mut self, last_byte: u64) -> Option<()> {
        self.repair_overflow(last_byte, 0)?;
        let object = self.edit.array_at(last_byte)?;
        let at = (last_byte as u32).max(object.address());
        let mut cells = Vec::new();
        self.edit.target.cells(self.edit.input, at..at + 1, &mut |cell| cells.push(cell));
        cells.into_iter().for_each(|cell| self.set_fresh(cell));
        Some(())
    }

    fn repair_null(&mut self, outcome: &Outcome) -> Option<()> {
        let suspects = self.null_suspects(outcome);
        let cell = *if self.one_in(3) { self.pick(&suspects) } else { suspects.first() }?;
        if cell.class == Class::Channel { self.grow_result(cell) } else { self.grow(cell) }
    }

    /// The null pointers of the input that a run may have used last, the likeliest first.
    pub(super) fn null_suspects(&self, outcome: &Outcome) -> Vec<Cell> {
        let (target, input) = (self.edit.target, &*self.edit.input);
        let mut suspects: Vec<Cell> = Vec::new();
        // Arguments are loaded from the stack, where the worker does not watch.
        let frames = input.calls.iter().rev().map(|call| {
            (slot_address(call.slot), target.frames[call.callable as usize].declared_size.min(1024))
        });
        for (start, size) in outcome
            .nulls
            .iter()
            .filter(|it| **it != 0)
            .map(|it| (*it, target.types().pointer_size as u32))
            .chain(frames)
        {
            target.cells(input, start..start + size, &mut |cell| {
                let is_pointer = cell.class == Class::Pointer
                    || (cell.class == Class::Channel && target.types().pointee(cell.ty).is_some());
                let is_linked = input.links.iter().any(|link| link.to == cell.address);
                suspects.extend(
                    (is_pointer
                        && !is_linked
                        && self.focus.liberty.allows(target, input, cell.address)
                        && cell.get(target, input) == 0)
                        .then_some(cell),
                );
            });
        }
        suspects
    }

    /// The structs that the code casts an untyped pointer to `object` to.
    fn cast_types(&self, object: Object) -> Vec<TypeId> {
        let (known, target, input) = (self.edit.known, self.edit.target, &*self.edit.input);
        let mut types = Vec::new();
        for (place, _) in
            input.pointers().filter(|(_, value)| *value == u64::from(object.address()))
        {
            target.cells(input, place..place + 1, &mut |cell| {
                let hinted = known.pointees(input, cell).into_iter().flatten();
                types.extend(hinted.filter_map(|ty| target.scope.object_type(*ty)));
            });
        }
        types.retain(|ty| target.types().as_record(*ty).is_some());
        types
    }

    /// Puts an object of another type in the place of `object`.
    fn retype(&mut self, object: Object, ty: TypeId) -> Option<()> {
        let start = self.edit.new_object(ty, 1, Role::Data)?.address();
        self.edit.move_pointers(object, start);
        self.edit.input.collect_garbage();
        Some(())
    }

    /// Where a run read a struct through a `void *` as another struct, makes it that one. The
    /// wrong type is a dead end, since no input can set its padding.
    pub fn repair_type(&mut self, events: &[Event]) -> Option<()> {
        let types = self.edit.target.types();
        let objects = self.edit.input.objects.iter().copied();
        let mut records =
            objects.filter(|it| it.role == Role::Data && types.as_record(it.ty).is_some());
        let (object, ty) = records.find_map(|object| {
            let others = Some(self.cast_types(object)).filter(|it| it.len() > 1)?;
            let explains = |ty: TypeId| {
                events.iter().all(|event| match *event {
                    Event::Read { address, size: size @ ..=8 }
                        if object.bytes().contains(&address) =>
                    {
                        let start = u64::from(address - object.address());
                        let (bytes, mut is_member) = (start..start + u64::from(size), false);
                        types.leaves(Leaf::whole(0, ty), &bytes, &mut |leaf| {
                            is_member |= leaf.bytes(types) == bytes
                        });
                        is_member
                    }
                    _ => true,
                })
            };
            Some((object, others.into_iter().find(|ty| !explains(object.ty) && explains(*ty))?))
        })?;
        self.retype(object, ty)
    }

    /// Makes a lone struct a member of one that reaches to `offset` from it, for code that goes
    /// from a node or a base to what holds it.
    fn enclose(&mut self, member: Object, offset: i64) -> Option<()> {
        let (known, target) = (self.edit.known, self.edit.target);
        let reaches = |(ty, at): &(TypeId, u32)| {
            (0..target.types()[*ty].size as i64).contains(&(offset + i64::from(*at)))
        };
        let (ty, at) = *self.pick_where(known.containers(member.ty), reaches)?;
        // Past its end, it may as well be the first of an array, unless this function makes the cast.
        let may_be_array = offset > 0 && !known.casts_to(self.focus.function, ty);
        if length(target, member) > 1 || (may_be_array && self.one_in(8)) {
            return None;
        }
        let start = self.edit.new_object(ty, 1, Role::Data)?.address() + at;
        self.edit.input.copy(target, member.bytes(), start);
        self.edit.move_pointers(member, start);
        self.edit.input.collect_garbage();
        Some(())
    }

    fn repair_overflow(&mut self, last_byte: u64, attempt: u32) -> Option<()> {
        let target = self.edit.target;
        let object = self.edit.array_at(last_byte).filter(|it| it.role == Role::Data)?;
        let mut larger = self.cast_types(object);
        larger.retain(|ty| target.types()[*ty].size > object.size.into());
        if self.pick(&larger).and_then(|ty| self.retype(object, *ty)).is_some() {
            return Some(());
        }
        if self.enclose(object, last_byte as i64 - i64::from(object.address())).is_some() {
            return Some(());
        }
        let (first, stride, old) = (
            self.edit.element_address(object, 0),
            target.stride(object.ty),
            length(target, object),
        );
        if last_byte as u32 >= object.bytes().end {
            let needed =
                (last_byte as u32 - first) / stride + 1 - u32::from(is_text(target, object));
            // A loop would otherwise take one repair for each element.
            let wanted = if attempt > 0 { needed.max(old << attempt.min(3)) } else { needed };
            // A table of a size that the code fixes is reached for at once, and may be larger.
            let is_table = old <= 1
                && self.focus.literals.integers.iter().any(|it| it.abs_diff(needed.into()) <= 1);
            let most = if is_table {
                needed.max(LARGEST_GROWTH / stride)
            } else {
                LARGEST_GROWTH / stride
            };
            let wanted = Some(wanted.min(most)).filter(|wanted| *wanted >= needed)?;
            return self.edit.set_length(object, wanted).map(drop);
        }
        let missing = object.address().saturating_sub(last_byte as u32);
        let added = Some(missing.div_ceil(stride).max(1))
            .filter(|_| missing <= FURTHEST_BEFORE && first == object.address())?;
        self.edit.set_length(object, old + added)?;
        self.edit.move_pointers(object, first + added * stride);
        self.edit.input.copy(target, object.bytes(), first + added * stride);
        self.edit.input.clear(target, first..first + added * stride);
        Some(())
    }
}
