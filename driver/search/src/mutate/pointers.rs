//! Mutation of the object graph. As in lazy initialisation, a pointer is null, points to a new object,
//! or is an alias of one that the input already has.

use evocov_executor::{Cell, InputObject, ObjectRole};
use evocov_model::types::{Kind, RecordId, TypeId};

use super::Mutator;
use super::objects::ObjectArgument;
use crate::editor::{is_text, length};
use crate::input_scope::InputScope;
use crate::knowledge::VariableAccess;
use crate::random::Draw;
use crate::tuning::calls::{KNOWN_TEXT, OPTIONAL_OBJECT};
use crate::tuning::pointers::{self as tuning, PointerChange};

impl Mutator<'_> {
    pub(super) fn change_pointer(&mut self, cell: Cell) -> Option<()> {
        if let Some(argument) = self.takes_object(cell) {
            self.supply(argument, 0)?;
            self.drop_idle_calls();
            return Some(());
        }
        let (target, types) = (self.edit.target, self.edit.target.types());
        let (old, to) = (self.edit.address_in(cell), types.pointee(cell.ty)?);
        let pointee = self.edit.data_at(old);
        let new = match (self.random.weighted(PointerChange::WEIGHTS), pointee) {
            (PointerChange::Null, _) if old != 0 => 0,
            _ if types.signature(cell.ty).is_some() || target.scope.is_stream(to) => {
                return self.point_to_new(cell);
            }
            (PointerChange::Alias, _) => {
                let ty = self.choose_pointee_type(cell, to);
                self.existing_part(ty)?
            }
            (PointerChange::Global, _) => self.global_part(to)?,
            (PointerChange::Cursor, Some(array)) => self.cursor_in(array)?,
            (PointerChange::Resize, Some(array))
                if !types.is_void(to) || types.as_record(array.ty).is_none() =>
            {
                return self.resize_array(array);
            }
            _ => return self.point_to_new(cell),
        };
        if new == old || !self.can_point_to(cell, new) {
            return None;
        }
        self.edit.set_pointer(cell, new);
        Some(())
    }

    /// The argument that a cell is, if it must get the object of a call, or if it may and is drawn to.
    fn takes_object(&mut self, cell: Cell) -> Option<ObjectArgument> {
        let (argument, parameter) = self.object_argument(cell)?;
        // The interface may also export an object of its own.
        let is_exported = self.edit.input.is_public && parameter.makers.is_empty();
        let is_drawn = parameter.is_required || self.random.happens(OPTIONAL_OBJECT);
        (is_drawn && !is_exported).then_some(argument)
    }

    /// The address of an element of an array, or of its end.
    fn cursor_in(&mut self, array: InputObject) -> Option<u64> {
        let count = length(self.edit.target, array);
        if count <= 1 && !self.edit.target.types().is_byte(array.ty) {
            return None;
        }
        let index =
            if self.random.happens(tuning::CURSOR_AT_END) { count } else { self.up_to(count) };
        Some(self.edit.element_address(array, index).into())
    }

    /// For a `void *`, one of the types that the code casts it to. For any other, the declared one.
    fn choose_pointee_type(&mut self, cell: Cell, declared: TypeId) -> TypeId {
        if self.edit.target.types().is_void(declared)
            && let Some(casts) = self.edit.known.pointees(self.edit.input, cell)
            && let Some(cast) = casts.iter().nth(self.random.below(casts.len().max(1)))
            && (!self.edit.input.is_public || self.edit.known.is_plain_data(*cast))
        {
            return *cast;
        }
        declared
    }

    /// Points `cell` to a new object, or to a function or a stream if that is its type.
    pub(super) fn point_to_new(&mut self, cell: Cell) -> Option<()> {
        if let Some(argument) = self.takes_object(cell) {
            return self.supply(argument, 0);
        }
        let (known, target, types) = (self.edit.known, self.edit.target, self.edit.target.types());
        let to = types.pointee(cell.ty)?;
        if let Some(callees) = known.callees(self.edit.input, cell) {
            // Fakes come last.
            let prefers_fake = self.random.happens(tuning::PREFER_FAKE);
            let is_named = |callee: &u32| {
                !self.edit.input.is_public || !known.public_rules().hides_function((*callee).into())
            };
            let callee = if prefers_fake {
                callees.last()
            } else {
                self.random.pick_where(&callees, is_named)
            };
            self.edit.set_pointer(cell, (*callee?).into());
            return Some(());
        }
        if target.scope.is_stream(to) {
            let file = target.files.get(self.random.one_of(&tuning::STREAMS))?;
            self.edit.set_pointer(cell, file.stream.into());
            return Some(());
        }
        if let Kind::Record(id) = types[to].kind {
            if self.edit.input.is_public {
                return self.point_to_public_struct(cell, to, id);
            }
            let needs_producer = if self.focus.input_scope == InputScope::Built {
                true
            } else if types[to].size == 0 {
                !self.random.happens(tuning::INVENT_OPAQUE)
            } else {
                known.public().managed.contains(&id) && self.random.happens(tuning::BUILD_VISIBLE)
            };
            if needs_producer && self.call_producer(cell).is_some() {
                return Some(());
            }
        }
        self.point_to_new_data(cell, to)
    }

    /// A caller declares a struct only if it is plain data or the call sets it up, and uses the one that the
    /// project ships before it invents another.
    fn point_to_public_struct(&mut self, cell: Cell, to: TypeId, id: RecordId) -> Option<()> {
        let known = self.edit.known;
        let parameter = known.parameter(self.edit.input, cell);
        let is_set_up = parameter.is_some_and(|(callable, at)| known.is_set_up_by(callable, at));
        let uses_shipped = known.public().shipped.contains(&id)
            && (self.focus.input_scope == InputScope::Calls || self.random.coin());
        if is_set_up || (known.is_plain_data(to) && !uses_shipped) {
            return self.point_to_new_data(cell, to);
        }
        let (target, rules) = (self.edit.target, known.public_rules());
        let exported = self.random.pick_where(&target.globals, |global| {
            target.types().same(global.ty, to)
                && rules.access_at(target, global.bytes.start) != VariableAccess::Hidden
        })?;
        self.edit.set_pointer(cell, exported.bytes.start.into());
        Some(())
    }

    fn point_to_new_data(&mut self, cell: Cell, to: TypeId) -> Option<()> {
        let (known, target, types) = (self.edit.known, self.edit.target, self.edit.target.types());
        let ty = target.scope.object_type(self.choose_pointee_type(cell, to))?;
        let declared_rows =
            known.parameter(self.edit.input, cell).and_then(|(callable, number)| {
                let (parameter, _) = &target.scope.callables[callable].parameters[number];
                parameter.array_len
            });
        let count = match declared_rows {
            // Read-only rows are made as one array of their elements.
            Some(rows) => (rows * (types[to].size / types[ty].size).max(1)).try_into().ok()?,
            None if types.is_byte(ty) => self.random.log_uniform(tuning::NEW_BYTES_BITS) as u32,
            None if types.flexible_member(ty).is_some() => 0,
            None => 1,
        };
        let address = self.edit.new_object(ty, count, ObjectRole::Data)?.address();
        // This also gives the object the length that a parameter beside the pointer says.
        self.edit.set_pointer(cell, address.into());
        let object = self.edit.array_at(address.into())?;
        if length(target, object) == 0 && count > 0 && !self.random.happens(tuning::KEEP_EMPTY) {
            self.edit.resize(object, count);
        }
        if is_text(target, object)
            && let Some(text) = self.known_text(object)
        {
            self.edit.resize(self.edit.array_at(address.into())?, text.len() as u32)?;
            self.edit.write_text(address, &text);
        } else if is_text(target, object) {
            let letters = length(target, self.edit.array_at(address.into())?);
            self.edit.input.set_bytes(target, address, &vec![b'a'; letters as usize]);
        }
        Some(())
    }

    /// In a sequence of public calls, often another text of the input or a literal of the code.
    fn known_text(&mut self, new: InputObject) -> Option<Vec<u8>> {
        let (target, input) = (self.edit.target, &*self.edit.input);
        if !input.is_public || input.calls.len() == 1 || !self.random.happens(KNOWN_TEXT) {
            return None;
        }
        if self.random.coin() {
            return self.random.pick(&self.focus.literals.strings).cloned();
        }
        let is_other = |text: &InputObject| text.slot != new.slot && is_text(target, *text);
        let other = *self.random.pick_where(&input.objects, is_other)?;
        Some(input.bytes(target, other.address()..other.address() + length(target, other)))
    }

    /// Whether a test could write this pointer.
    pub(super) fn can_point_to(&self, cell: Cell, address: u64) -> bool {
        if address == 0 {
            return true;
        }
        let (target, input) = (self.edit.target, &*self.edit.input);
        let Some(to) = target.types().pointee(cell.ty) else { return false };
        // Only a call gives an object of a class, and the variable that stands for one is no part of a test.
        let global = target.global_at(address);
        if global.is_some_and(|global| target.scope.code.cxx.views.contains_key(global.name))
            || target.types().as_record(to).is_some_and(|record| record.class.is_some())
        {
            return false;
        }
        if let Some(callees) = self.edit.known.callees(input, cell) {
            return callees.iter().any(|callee| u64::from(*callee) == address);
        }
        if target.scope.is_stream(to) {
            return target.files.iter().any(|file| u64::from(file.stream) == address);
        }
        // A stub writes whole objects.
        if input.object_at(cell.address.into()).is_some_and(|holder| holder.repeats_last_item()) {
            return self
                .edit
                .data_at(address)
                .is_some_and(|data| address == u64::from(data.address()));
        }
        match input.object_at(address) {
            Some(object) => {
                let reach = u64::from(object.address())..=object.bytes().end.into();
                // A struct that overlaps another of its kind would read the bytes of pointers as numbers.
                let is_askew = target.types().as_record(to).is_some()
                    && target.types().same(to, object.ty)
                    && !(address - reach.start()).is_multiple_of(target.stride(object.ty).into());
                // And one that lies over numbers would use those as pointers.
                let forges_pointers =
                    target.types().holds_pointer(to) && !target.types().holds_pointer(object.ty);
                object.is_variable() && reach.contains(&address) && !is_askew && !forges_pointers
            }
            None => {
                // The library's own state is no object that a caller has.
                let is_variable = global.is_some_and(|global| {
                    address < u64::from(global.bytes.end) && global.bytes != target.fake_libc
                });
                is_variable || target.scope.is_device(address)
            }
        }
    }

    /// The address of something of type `ty` in an object that the input already has.
    fn existing_part(&mut self, ty: TypeId) -> Option<u64> {
        let objects = self.random.rotated(&self.edit.input.objects);
        let mut data = objects.filter(|object| object.is_variable());
        data.find_map(|object| Some(u64::from(object.address()) + self.offset_of(object.ty, ty)?))
    }

    /// The same in a random variable.
    fn global_part(&mut self, ty: TypeId) -> Option<u64> {
        let types = self.edit.target.types();
        let global = self.random.pick(&self.edit.target.globals)?;
        let is_usable = (global.is_settable || types[ty].is_const)
            && (!global.is_static || self.focus.input_scope >= InputScope::Statics);
        // An untyped or byte pointer to an arbitrary variable would only make a puzzling test.
        if !is_usable || types.as_record(ty).is_none() {
            return None;
        }
        Some(u64::from(global.bytes.start) + self.offset_of(global.ty, ty)?)
    }

    /// Where in a `whole` there is a `part`, looking one level down.
    fn offset_of(&self, whole: TypeId, part: TypeId) -> Option<u64> {
        let types = self.edit.target.types();
        let starts_with_part = |ty: TypeId| {
            types.same(ty, part)
                || matches!(types[ty].kind, Kind::Array { element, .. } if types.same(element, part))
        };
        if starts_with_part(whole) || types.is_void(part) {
            return Some(0);
        }
        let field = types.as_record(whole)?.fields.iter().find(|field| {
            field.bit_width.is_none() && field.name.is_some() && starts_with_part(field.ty)
        })?;
        Some(field.bit_offset / 8)
    }
}
