//! What C++ adds to the variables of C: references, and the fields of a method's own object.

use evocov_model::code::Function;
use evocov_model::cxx::{Form, How};
use evocov_model::syntax::{Variable, VariableBinding};
use evocov_model::types::TypeId;

use super::{Machine, ValueClass};
use crate::memory::Sharing;
use crate::term::{ObjectId, Term};

impl<'a> Machine<'a> {
    /// Whether a call or an expression that the model leaves opaque may give a reference.
    pub(super) fn has_classes(&self) -> bool {
        self.code.language.facts().has_thunks
    }

    fn binding(&self, variable: &Variable) -> Option<VariableBinding> {
        self.frames.last()?.function.bindings.get(variable).copied()
    }

    /// Whether a variable's name stands for some other place than its own.
    pub(super) fn is_reference(&self, variable: &Variable) -> bool {
        match self.binding(variable) {
            None | Some(VariableBinding::Escapes) => false,
            Some(VariableBinding::Alias) => self.is_proving(),
            Some(VariableBinding::Pointer | VariableBinding::Unknown) => true,
        }
    }

    /// The address of that place.
    pub(super) fn referent(&mut self, variable: &'a Variable) -> Term {
        let (Some(VariableBinding::Pointer), Variable::Parameter(number)) =
            (self.binding(variable), variable)
        else {
            return self.unknown(ValueClass::Pointer);
        };
        let ty =
            self.code.signature(&self.frame().function.declaration).parameters[*number as usize];
        let image = self.variable(variable, ty);
        let address = self.address_of(image);
        self.load(self.place_at(address, ty))
    }

    /// Each call has fields of its own, which start unknown.
    pub(super) fn field(&mut self, field: &Variable, ty: TypeId) -> ObjectId {
        if let Some(id) = self.frame().variables.get(field) {
            return *id;
        }
        let id = self.new_object(self.size_of(ty), Sharing::Shared, None);
        *self.frame().variables.entry(field.clone()).or_insert(id)
    }

    /// Whether the arguments and the result of a call are the values that the function's signature in the model has.
    pub(super) fn is_called_as_in_c(&self, function: &Function) -> bool {
        let is_plain = |form: &Form| matches!(form, Form::Plain | Form::Unseen);
        self.code.member(function.name()).is_none_or(|member| {
            member.unsupported.is_none()
                && matches!(member.how, How::Function(_))
                && member.inputs.iter().chain([&member.output]).all(|own| is_plain(&own.form))
                && function.bindings.values().all(|own| *own == VariableBinding::Escapes)
        })
    }
}
