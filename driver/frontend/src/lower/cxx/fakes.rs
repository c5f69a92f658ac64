//! Test doubles: a subclass for each interface, whose results a test scripts and whose calls it
//! counts.

use std::collections::HashSet;

use clang_sys::*;
use evocov_model::case::is_identifier;
use evocov_model::cxx::{Accessor, Form, Handle, Holding, How, identifier};
use evocov_model::free_name;
use evocov_templates::{Template, context};

use super::Passing;
use super::names::spelling;
use super::records::{bases, has_default_constructor, is_move_only, members, with_bases};
use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;

impl<'a> Lowerer<'a> {
    /// Adds a fake for the class `base`, if that is an interface.
    pub(super) fn add_fake(&mut self, base: usize) {
        let Some(ty) = self.cxx.classes[base].ty else { return };
        let methods = methods_to_override(ty);
        if methods.is_empty() {
            return;
        }
        let preferred = format!("Fake{}", self.model().classes[base].id);
        let name = free_name(&preferred, "", |name| self.code.identifiers.insert(name.clone()));
        let class = self.add_class(&name, &name, None);
        let mut overrides = Vec::new();
        let mut accessors = Vec::new();
        let mut fields = HashSet::new();
        for method in methods {
            let field =
                free_name(&identifier(&method.name()), "_", |name| fields.insert(name.clone()));
            let result = method.ty().result().canonical();
            let item = self.add_script(class, &format!("{field}_results"), result);
            let (mut parameters, mut outputs) = (Vec::new(), Vec::new());
            for (parameter, number) in method.parameters().into_iter().zip(1..) {
                let (ty, name) = (parameter.ty().canonical(), parameter.name());
                let name = if is_identifier(&name) { name } else { format!("arg{number}") };
                let script = format!("{field}_{name}_values");
                let item = self.written_type(ty).and_then(|to| self.add_script(class, &script, to));
                let Some(item) = item else {
                    parameters.push(spelling(ty));
                    continue;
                };
                parameters.push(format!("{}{name}", spelling(ty)));
                outputs.push(
                    context! { name, script, item, is_pointer => ty.kind() == CXType_Pointer },
                );
            }
            accessors.push(Accessor {
                member: format!("{field}_calls"),
                shape: self.number("int", 4, true),
            });
            overrides.push(context! {
                           name => method.name(),
                           field,
                           result => spelling(result),
                           item,
            outputs,
                           parameters,
                           is_const => method.is_const_method(),
                           is_noexcept => method.ty().spelling().ends_with("noexcept"),
                       });
        }
        let interface = self.model().classes[base].clone();
        let constructors = self.undefined_members(ty, |member| member.is_default_constructor());
        let fake = &mut self.model().classes[class];
        fake.imports = [interface.imports, constructors].concat();
        fake.definition = Some(
            Template::Fake
                .render(context! { name, base => interface.spelling, methods => overrides }),
        );
        fake.bases = [vec![base], interface.bases].concat();
        fake.is_the_tests = true;
        self.set_accessors(class, accessors);
        self.add_constructor(class, How::Constructor, Vec::new());
    }

    /// The type of the one value that a method may write through a parameter. A pointer to bytes is a buffer.
    fn written_type(&mut self, parameter: ClangType<'a>) -> Option<ClangType<'a>> {
        let to = parameter.pointee();
        let is_buffer =
            parameter.kind() == CXType_Pointer && to.size() <= 1 && to.kind() != CXType_Bool;
        let is_indirect = matches!(parameter.kind(), CXType_Pointer | CXType_LValueReference);
        let is_value = is_indirect
            && !to.is_const()
            && !is_buffer
            && to.array_len().is_none()
            && self
                .shape(to, Passing::In)
                .is_ok_and(|shape| shape.handle().is_none_or(Handle::may_be_null));
        is_value.then_some(to)
    }

    /// Lets a test set a script of values of this type, if it can make them. Returns the spelling of one.
    fn add_script(&mut self, class: usize, field: &str, ty: ClangType<'a>) -> Option<String> {
        let shape = self.shape(ty, Passing::In).ok()?;
        if let Some(handle) = shape.handle() {
            // A script of objects has one, which an earlier call has made.
            let spelling = match handle.holding {
                Holding::Pointer => spelling(ty),
                Holding::Value if !is_move_only(ty) && has_default_constructor(ty) => {
                    shape.spelling.clone()
                }
                _ => return None,
            };
            self.add_setter(class, field, shape, false);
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

/// The methods that a fake defines: the pure ones of an abstract class, or the virtual ones of a
/// class without fields and bases. Any other class, or a template's instance, gets no fake.
fn methods_to_override(ty: ClangType) -> Vec<Cursor> {
    let is_abstract = ty.declaration().is_abstract();
    let is_interface = is_abstract || (ty.fields().is_empty() && bases(ty).is_empty());
    if !is_interface || ty.declaration().pattern().is_some() {
        return Vec::new();
    }
    let mut methods = Vec::new();
    let mut overridden = HashSet::new();
    for method in with_bases(ty).flat_map(|owner| members(owner.declaration())) {
        if method.kind() != CXCursor_CXXMethod {
            continue;
        }
        let is_wanted = if is_abstract { method.is_pure_virtual() } else { method.is_virtual() };
        if is_wanted && overridden.insert(method.identity()) {
            methods.push(method);
        }
        overridden.extend(method.overridden().into_iter().map(Cursor::identity));
    }
    methods
}
