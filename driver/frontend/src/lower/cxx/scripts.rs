//! The methods of fakes: the scripts that give their results and outputs, and what they log.

use clang_sys::*;
use evocov_model::cxx::{Form, ForwardedParameter, Handle, Holding};
use evocov_templates::{Context, context};

use super::Passing;
use super::members::NamedShape;
use super::names::{forwarded, spelling};
use super::records::{has_default_constructor, is_move_only, is_reference};
use crate::clang::ClangType;
use crate::lower::Lowerer;

/// A method that a fake defines.
pub(super) struct FakedMethod<'a> {
    pub name: String,
    /// How the names of its scripts start.
    pub field: String,
    pub ty: ClangType<'a>,
    /// They are empty where a parameter has none.
    pub parameter_names: Vec<String>,
    pub is_const: bool,
}

impl<'a> Lowerer<'a> {
    /// Adds the members that script a method, and gives what the template of a fake needs for it.
    pub(super) fn fake_method(&mut self, class: usize, method: &FakedMethod<'a>) -> Context {
        let FakedMethod { name, field, ty, is_const, .. } = method;
        let result = ty.result().canonical();
        let item = self.add_script(class, &format!("{field}_results"), result);
        let (mut parameters, mut outputs, mut logged) = (Vec::new(), Vec::new(), Vec::new());
        for (at, ty) in ty.parameters().into_iter().map(ClangType::canonical).enumerate() {
            let name = method.parameter_names.get(at).map_or("", String::as_str);
            let ForwardedParameter { name, declaration, .. } = forwarded(ty, name, at);
            let script = format!("{field}_{name}_values");
            parameters.push(declaration);
            match self.written_type(ty).and_then(|to| self.add_script(class, &script, to)) {
                Some(item) => {
                    let is_pointer = ty.kind() == CXType_Pointer;
                    outputs.push(context! { name, script, item, is_pointer });
                }
                None => logged.push(name),
            }
        }
        context! {
            name,
            field,
            result => spelling(result),
            has_default => !is_reference(result) && (result.kind() != CXType_Record || has_default_constructor(result)),
            item,
            outputs,
            is_logged => !is_const || !parameters.is_empty(),
            logged,
            parameters,
            is_const,
            is_noexcept => ty.spelling().ends_with("noexcept"),
        }
    }

    /// The type of the one value that a method may write through a parameter. A pointer to bytes is a buffer.
    fn written_type(&mut self, parameter: ClangType<'a>) -> Option<ClangType<'a>> {
        let to = parameter.pointee();
        let is_buffer =
            parameter.kind() == CXType_Pointer && to.size() <= 1 && to.kind() != CXType_Bool;
        let is_indirect = matches!(parameter.kind(), CXType_Pointer | CXType_LValueReference);
        let is_assignable = |own: Handle| {
            own.may_be_null()
                || (!to.declaration().is_abstract() && !to.spelling().contains("stream"))
        };
        let is_value = is_indirect
            && !to.is_const()
            && !is_buffer
            && to.array_len().is_none()
            && to.kind() != CXType_FunctionProto
            && self.shape(to, Passing::In).is_ok_and(|own| own.handle().is_none_or(is_assignable));
        is_value.then_some(to)
    }

    /// Lets a test set a script of values of this type, if it can make them. Returns the spelling of one.
    fn add_script(&mut self, class: usize, field: &str, ty: ClangType<'a>) -> Option<String> {
        let shape = self.shape(ty, Passing::In).ok()?;
        if let Some(handle) = shape.handle() {
            let spelling = match handle.holding {
                Holding::Pointer => spelling(ty),
                Holding::Value if !is_move_only(ty) && has_default_constructor(ty) => {
                    shape.spelling.clone()
                }
                _ => return None,
            };
            // Each object of a script is one that an earlier call has made.
            self.add_appender(class, &format!("{field}.add"), vec![NamedShape::new("item", shape)]);
            return Some(spelling);
        }
        let item = self.item(ty, Passing::In).ok()?;
        if matches!(item.form, Form::Callback { .. }) {
            return None;
        }
        let spelling = format!("evocov::Script<{}>", item.spelling);
        let script = self.sequence(spelling, item.clone(), Passing::In, "Script");
        self.add_setter(class, field, script, false);
        Some(item.spelling)
    }
}
