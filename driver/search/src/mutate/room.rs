//! Gives a call room for its output, as a caller does who passes a large buffer with its size.
//!
//! Repairs grow a buffer only as far as one run has overrun it, and code that checks its room never does.

use evocov_analysis::names;
use evocov_executor::{CallSite, Cell, InputObject, ObjectRole};

use super::Mutator;
use crate::tuning::stages::LONGEST_OUTPUT;

impl Mutator<'_> {
    /// The numbers of the last call's parameters that point to bytes.
    pub fn buffer_parameters(&self) -> Vec<usize> {
        let (target, types) = (self.edit.target, self.edit.target.types());
        let Some(call) = self.edit.input.calls.last() else { return Vec::new() };
        let declared = target.scope.callables[call.callable as usize].declared();
        let is_buffer = |at: &usize| {
            types.pointee(declared[*at].1).is_some_and(|to| types.is_byte(to) || types.is_void(to))
        };
        (0..declared.len()).filter(is_buffer).collect()
    }

    /// Makes a parameter of the last call an empty buffer with room for any output, if it is writable.
    pub fn give_room(&mut self, parameter: usize) -> Option<()> {
        let call = *self.edit.input.calls.last()?;
        let types = self.edit.target.types();
        if types[types.pointee(self.edit.argument(call, parameter)?.ty)?].is_const {
            return None;
        }
        self.pass_buffer(call, parameter, LONGEST_OUTPUT as u32).map(drop)
    }

    /// Makes a parameter of the last call a buffer with these bytes.
    pub fn pass_bytes(&mut self, parameter: usize, bytes: &[u8]) -> Option<()> {
        let call = *self.edit.input.calls.last()?;
        let buffer = self.pass_buffer(call, parameter, bytes.len() as u32)?;
        self.edit.write_text(buffer.address(), bytes);
        Some(())
    }

    fn pass_buffer(&mut self, call: CallSite, parameter: usize, size: u32) -> Option<InputObject> {
        let (target, pointer) = (self.edit.target, self.edit.argument(call, parameter)?);
        let ty = target.scope.object_type(target.types().pointee(pointer.ty)?)?;
        let address = self.edit.new_object(ty, 1, ObjectRole::Data)?.address();
        self.edit.input.set_pointer(target, pointer.address, address.into());
        let buffer = self.edit.resize(self.edit.array_at(address.into())?, size)?;
        if let Some(length) = self.length_by_address(call, parameter + 1) {
            self.edit.set_integer(length, size.into());
        }
        self.edit.input.collect_garbage();
        Some(buffer)
    }

    /// The number behind a parameter such as `size_t *length`, which says the room and then what was used.
    fn length_by_address(&mut self, call: CallSite, parameter: usize) -> Option<Cell> {
        let (target, types) = (self.edit.target, self.edit.target.types());
        let (declared, ty) =
            target.scope.callables[call.callable as usize].declared().get(parameter)?;
        let number =
            types.pointee(*ty).filter(|to| types.is_integer(*to) && !types.is_byte(*to))?;
        if !names::is_length(&declared.name) {
            return None;
        }
        let object =
            self.edit.new_object(target.scope.object_type(number)?, 1, ObjectRole::Data)?;
        self.edit.set_pointer(self.edit.argument(call, parameter)?, object.address().into());
        self.edit.element(object, 0)
    }
}
