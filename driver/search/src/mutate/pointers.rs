//! Changes to the object graph, and to the scripts of stubs.

use evocov_executor::{Cell, Class, ENVIRONMENT, Object, Role};
use evocov_model::layout::Leaf;
use evocov_model::types::TypeId;

use super::Mutator;
use crate::editor::{self, length};
use crate::entry::Entry;
use crate::liberty::Liberty;

/// A stub's script gets no more items than this at once.
const LONGEST_NEW_SCRIPT: u32 = 64;

impl Mutator<'_> {
    pub(super) fn change_pointer(&mut self, cell: Cell) -> Option<()> {
        if let Some(argument) = self.handle(cell) {
            return self.supply(argument, 0).map(|()| self.drop_idle_calls());
        }
        let (target, old) = (self.edit.target, self.edit.bits(cell) as u64);
        let to = target.types().pointee(cell.ty)?;
        let pointee = self.edit.array_at(old).filter(|it| it.role == Role::Data);
        let value = match (self.below(16), pointee) {
            (0..3, _) if old != 0 => 0,
            _ if target.types().signature(cell.ty).is_some() || target.scope.is_stream(to) => {
                return self.grow(cell);
            }
            (3..5, _) => {
                let hinted = self
                    .edit
                    .known
                    .pointees(self.edit.input, cell)
                    .filter(|_| target.types().is_void(to));
                let hinted =
                    hinted.and_then(|types| types.iter().nth(self.below(types.len().max(1))));
                self.existing_part(hinted.copied().unwrap_or(to))?
            }
            (5, _) => self.global_part(to)?,
            (6..8, Some(object)) => {
                // A cursor or a limit: into the same array, or to its end.
                let count = Some(length(target, object))
                    .filter(|count| *count > 1 || target.types().is_byte(object.ty))?;
                let index =
                    if self.one_in(3) { count } else { self.below(count as usize + 1) as u32 };
                self.edit.element_address(object, index).into()
            }
            (8..11, Some(object)) => return self.insert_node(cell, object),
            (11..13, Some(object))
                if !target.types().is_void(to) || target.types().as_record(object.ty).is_none() =>
            {
                return self.resize_array(object);
            }
            _ => return self.grow(cell),
        };
        (value != old && self.can_point_to(cell, value)).then(|| self.edit.set_pointer(cell, value))
    }

    /// Points `cell` to something new.
    pub(super) fn grow(&mut self, cell: Cell) -> Option<()> {
        if let Some(argument) = self.handle(cell) {
            return self.supply(argument, 0);
        }
        let (known, target) = (self.edit.known, self.edit.target);
        let to = target.types().pointee(cell.ty)?;
        if let Some(callees) = known.callees(to) {
            // A fake, if there is one, can do anything that the goal needs.
            let callee = if self.one_in(2) { callees.last() } else { self.pick(callees) };
            return callee.map(|callee| self.edit.set_pointer(cell, (*callee).into()));
        }
        if target.scope.is_stream(to) {
            let file = *self.pick(&[8, 8, 8, 8, 9, 9, 0, 1, 2])?;
            self.edit.set_pointer(cell, target.files.get(file)?.stream.into());
            return Some(());
        }
        // Only another unit knows what is in it, so it is best made there.
        if target.types().as_record(to).is_some()
            && (self.focus.liberty == Liberty::Calls
                || (target.types()[to].size == 0 && !self.one_in(8)))
            && self.construct(cell).is_some()
        {
            return Some(());
        }
        let hinted = known.pointees(self.edit.input, cell).filter(|_| target.types().is_void(to));
        let hinted = hinted.and_then(|types| types.iter().nth(self.below(types.len().max(1))));
        let ty = target.scope.object_type(hinted.copied().unwrap_or(to))?;
        let declared = known.parameter(self.edit.input, cell).and_then(|(callable, number)| {
            target.scope.callables[callable].parameters[number].0.array_len
        });
        let count = match declared {
            // Read-only rows are made as one array of their elements.
            Some(rows) => (rows * (target.types()[to].size / target.types()[ty].size).max(1))
                .try_into()
                .ok()?,
            None if target.types().is_byte(ty) => self.skewed(4) as u32,
            None => u32::from(target.types().flexible_member(ty).is_none()),
        };
        let object = self.edit.new_object(ty, count, Role::Data)?;
        self.edit.set_pointer(cell, object.address().into());
        if length(target, self.edit.array_at(object.address().into())?) == 0
            && count > 0
            && !self.one_in(4)
        {
            self.edit.resize(self.edit.array_at(object.address().into())?, count);
        }
        if editor::is_text(target, object) {
            let object = self.edit.input.object_at(object.address().into())?;
            self.edit.input.set_bytes(
                target,
                object.address(),
                &vec![b'a'; object.size as usize - 1],
            );
        }
        Some(())
    }

    /// Whether a test could write this pointer.
    pub(super) fn can_point_to(&self, cell: Cell, address: u64) -> bool {
        let target = self.edit.target;
        let Some(to) = target.types().pointee(cell.ty).filter(|_| address != 0) else {
            return address == 0;
        };
        // Only a call gives an object of C++, and what stands for one is no part of the test.
        let is_view = target.global_at(address).is_some_and(|it| {
            target.scope.code.cxx.as_ref().is_some_and(|cxx| cxx.views.contains_key(it.name))
        });
        if is_view || target.types().as_record(to).is_some_and(|it| it.class.is_some()) {
            return false;
        }
        if let Some(callees) = self.edit.known.callees(to) {
            return callees.iter().any(|callee| u64::from(*callee) == address);
        }
        if target.scope.is_stream(to) {
            return target.files.iter().any(|file| u64::from(file.stream) == address);
        }
        // A stub writes whole objects.
        if self.edit.input.object_at(cell.address.into()).is_some_and(|it| it.role == Role::Script)
        {
            return self
                .edit
                .input
                .object_at(address)
                .is_some_and(|it| it.role == Role::Data && address == u64::from(it.address()));
        }
        match self.edit.input.object_at(address) {
            None if target.scope.is_device(address) => true,
            Some(it) => {
                it.role == Role::Data
                    && (it.address().into()..=it.bytes().end.into()).contains(&address)
            }
            None => target.global_at(address).is_some_and(|it| address < u64::from(it.bytes.end)),
        }
    }

    /// Something of type `to` in an object that the input already has.
    fn existing_part(&mut self, to: TypeId) -> Option<u64> {
        let objects = &self.edit.input.objects;
        let (count, start) = (objects.len(), self.below(self.edit.input.objects.len()));
        (0..count).find_map(|turn| {
            let object = Some(self.edit.input.objects[(start + turn) % count])
                .filter(|it| it.role == Role::Data)?;
            Some(u64::from(object.address()) + self.offset_of(object.ty, to)?)
        })
    }

    fn global_part(&mut self, to: TypeId) -> Option<u64> {
        let global = self.pick(&self.edit.target.globals).filter(|it| {
            (it.is_settable || self.edit.target.types()[to].is_const)
                && (!it.is_static || self.focus.liberty > Liberty::Api)
        })?;
        let types = self.edit.target.types();
        // An untyped or byte pointer to an arbitrary variable would only make a puzzling test.
        types.as_record(to)?;
        Some(u64::from(global.bytes.start) + self.offset_of(global.ty, to)?)
    }

    /// Where in a `whole` there is a `part`, looking one level down.
    fn offset_of(&self, whole: TypeId, part: TypeId) -> Option<u64> {
        let types = self.edit.target.types();
        let is_part = |ty: TypeId| {
            types.same(ty, part)
                || matches!(types[ty].kind, evocov_model::types::Kind::Array { element, .. } if types.same(element, part))
        };
        if is_part(whole) || types.is_void(part) {
            return Some(0);
        }
        let mut fields = types.as_record(whole)?.fields.iter();
        fields
            .find(|field| field.bit_width.is_none() && field.name.is_some() && is_part(field.ty))
            .map(|field| field.bit_offset / 8)
    }

    /// Puts a copy of `node` before it, linked to it through a pointer of the same type.
    fn insert_node(&mut self, cell: Cell, node: Object) -> Option<()> {
        let (target, types) = (self.edit.target, self.edit.target.types());
        let mut links = Vec::new();
        types.as_record(node.ty)?;
        types.leaves(Leaf::whole(0, node.ty), &(0..256), &mut |leaf| {
            links.extend(
                types.pointee(leaf.ty).is_some_and(|to| types.same(to, node.ty)).then_some(leaf),
            );
        });
        let same_field =
            links.iter().find(|leaf| leaf.field == cell.field).filter(|_| !self.one_in(4));
        let link = *same_field.or_else(|| self.pick(&links))?;
        let copy = self.edit.input.add_object(node.ty, node.size, Role::Data)?;
        self.edit.input.copy(target, node.bytes(), copy.address());
        for other in links.iter().filter_map(|leaf| Cell::new(types, copy.address(), *leaf)) {
            self.edit.set_pointer(other, 0);
        }
        self.edit.set_pointer(Cell::new(types, copy.address(), link)?, node.address().into());
        self.edit.set_pointer(cell, copy.address().into());
        Some(())
    }

    /// Makes sure that a channel has a script, which is often as long as the stub has calls.
    fn script(&mut self, parent: Option<&Entry>, channel: Cell) -> Option<Object> {
        let target = self.edit.target;
        let (stub, _) = target.channel_owner((channel.address - ENVIRONMENT) / 8 - 1)?;
        let calls = parent.and_then(|it| {
            it.stub_calls.iter().find(|(first, _)| *first == target.channels[stub].start)
        });
        let wanted =
            if self.one_in(3) { 1 } else { calls.map_or(1, |it| it.1).min(LONGEST_NEW_SCRIPT) };
        let Some(mut script) = self.edit.array_at(self.edit.bits(channel) as u64) else {
            let script = self.edit.new_object(channel.ty, wanted, Role::Script)?;
            self.edit.set_pointer(channel, script.address().into());
            return Some(script);
        };
        // The last item repeats, so writing it out changes nothing yet.
        for index in length(target, script)..wanted {
            script = self.edit.resize(script, index + 1)?;
            let [last, new] = [index - 1, index].map(|at| self.edit.element_address(script, at));
            self.edit.input.copy(target, last..new, new);
            // Each call gets an object of its own, or none could change alone.
            if let Some(object) = self
                .edit
                .array_at(
                    self.edit
                        .input
                        .pointer(target, new & !(target.types().pointer_size as u32 - 1)),
                )
                .filter(|_| self.edit.input.holds_pointer(new))
            {
                let copy = self.edit.input.add_object(object.ty, object.size, Role::Data)?;
                self.edit.input.copy(target, object.bytes(), copy.address());
                self.edit.input.set_pointer(target, new, copy.address().into());
            }
        }
        Some(script)
    }

    /// A scalar of a channel's script: of a result, or of an object that the stub writes.
    pub(super) fn scripted_cell(&mut self, parent: &Entry, channel: Cell) -> Option<Cell> {
        let script = self.script(Some(parent), channel)?;
        let cell = self.cell_of(script)?;
        if cell.class != Class::Pointer || self.edit.bits(cell) != 0 {
            return Some(cell);
        }
        self.grow(cell)?;
        self.cell_of(self.edit.array_at(self.edit.bits(cell) as u64)?)
    }

    pub(super) fn change_script(&mut self, parent: &Entry, channel: Cell) -> Option<()> {
        if self.edit.bits(channel) != 0 && self.one_in(8) {
            self.edit.set_pointer(channel, 0);
            return Some(());
        }
        if self.edit.bits(channel) != 0 && self.one_in(8) && self.delay(channel).is_some() {
            return Some(());
        }
        let cell = self.scripted_cell(parent, channel)?;
        self.change_cell(parent, cell);
        Some(())
    }

    /// Keeps another unit's function from running. A result of it is then zero.
    pub fn stub_out(&mut self, channel: u32) -> Option<()> {
        let (target, mut cell) = (self.edit.target, None);
        target.cells(self.edit.input, channel..channel + 1, &mut |it| cell = Some(it));
        let is_free = |it: &Cell| it.class == Class::Channel && self.edit.bits(*it) == 0;
        self.script(None, cell.filter(is_free)?).map(drop)
    }

    /// Makes a stub that returned a null pointer return an object.
    pub(super) fn grow_result(&mut self, channel: Cell) -> Option<()> {
        let script = self.script(None, channel)?;
        let cell = self.cell_of(script).filter(|cell| cell.class == Class::Pointer)?;
        self.grow(cell)
    }

    /// Any scalar of an object, most often of its last element.
    pub(super) fn cell_of(&mut self, object: Object) -> Option<Cell> {
        let (target, mut cells) = (self.edit.target, Vec::new());
        let count = length(target, object).max(1);
        let index = if self.one_in(2) { count - 1 } else { self.below(count as usize) as u32 };
        let start = self.edit.element_address(object, index);
        target.cells(
            self.edit.input,
            start..start + target.stride(object.ty).min(256),
            &mut |cell| cells.push(cell),
        );
        self.pick(&cells).copied()
    }
}
