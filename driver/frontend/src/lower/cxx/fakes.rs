//! Test doubles: a subclass for each interface, whose results a test scripts and whose calls it
//! counts.

use std::collections::HashSet;

use clang_sys::*;
use evocov_model::cxx::{Accessor, Form, How, Shape, identifier};
use evocov_model::free_name;
use evocov_templates::{Template, context};

use super::Passing;
use super::names::spelling;
use super::records::{bases, members, with_bases};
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
            let item = self.add_script(class, &field, result);
            accessors.push(Accessor {
                member: format!("{field}_calls"),
                shape: self.number("int", 4, true),
            });
            overrides.push(context! {
                name => method.name(),
                field,
                result => spelling(result),
                item => item.map(|item| item.spelling),
                parameters => Vec::from_iter(method.parameters().into_iter().map(Cursor::ty).map(spelling)),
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

    /// Lets a test set the results of one method, if it can make them. Returns the shape of one
    /// result.
    fn add_script(&mut self, class: usize, field: &str, result: ClangType<'a>) -> Option<Shape> {
        let item = self.item(result, Passing::In).ok()?;
        if matches!(item.form, Form::Callback { .. }) {
            return None;
        }
        let spelling = format!("evocov::Script<{}>", item.spelling);
        let script = self.sequence(spelling, item.clone(), Passing::In, "Script");
        self.add_setter(class, &format!("{field}_results"), script, false);
        Some(item)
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
