//! A subclass for each interface, whose results a test scripts and whose calls it counts.

use std::collections::HashSet;

use clang_sys::*;
use evocov_model::cxx::{Accessor, Form, How};
use evocov_templates::{Template, context};

use super::classes::{bases, members};
use super::shapes::Way;
use super::spelling;
use crate::lower::Lowering;

impl Lowering<'_> {
    /// For a class that is abstract, or that has nothing but virtual functions.
    pub(super) fn add_fake(&mut self, base: usize) -> Option<()> {
        let ty = self.cxx.records[base].1.filter(|it| it.declaration().pattern().is_none())?;
        let is_abstract = ty.declaration().is_abstract();
        let (mut methods, mut overridden) = (Vec::new(), HashSet::new());
        for method in [ty]
            .into_iter()
            .chain(bases(ty))
            .flat_map(|it| members(it.declaration()))
            .filter(|it| it.kind() == CXCursor_CXXMethod)
        {
            let is_wanted =
                if is_abstract { method.is_pure_virtual() } else { method.is_virtual() };
            methods.extend((is_wanted && overridden.insert(method.identity())).then_some(method));
            overridden.extend(method.overridden().iter().map(|it| it.identity()));
        }
        let is_interface = is_abstract || (ty.fields().is_empty() && bases(ty).is_empty());
        (is_interface && !methods.is_empty()).then_some(())?;
        let wish = format!("Fake{}", self.model().classes[base].id);
        let name =
            evocov_model::free_name(&wish, "", |it| self.code.identifiers.insert(it.clone()));
        let class = self.add_class(&name, &name, None);
        let (mut parts, mut accessors, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
        for method in methods {
            let (wish, result) =
                (evocov_model::cxx::identifier(&method.name()), method.ty().result().canonical());
            let field = evocov_model::free_name(&wish, "_", |it| taken.insert(it.clone()));
            let item = self
                .item(result, Way::In)
                .ok()
                .filter(|it| !matches!(it.form, Form::Callback { .. }));
            if let Some(item) = item.clone() {
                let script =
                    self.sequence(format!("evocov::Script<{}>", item.spelling), item, Way::In, "");
                self.add_setter(class, &format!("{field}_results"), script, false);
            }
            accessors.push(Accessor {
                member: format!("{field}_calls"),
                shape: self.number("int", 4, true),
            });
            parts.push(context! {
                name => method.name(),
                field,
                result => spelling(result),
                item => item.map(|it| it.spelling),
                parameters => Vec::from_iter(method.parameters().iter().map(|it| spelling(it.ty()))),
                is_const => method.is_const_method(),
                is_noexcept => method.ty().spelling().ends_with("noexcept"),
            });
        }
        let own = self.model().classes[base].clone();
        let constructors = self.undefined_members(ty, |member| member.is_default_constructor());
        let fake = &mut self.model().classes[class];
        fake.imports = [own.imports, constructors].concat();
        fake.definition =
            Some(Template::Fake.render(context! { name, base => own.spelling, methods => parts }));
        (fake.bases, fake.is_the_tests) = ([vec![base], own.bases].concat(), true);
        self.set_accessors(class, accessors);
        self.add_constructor(class, How::Constructor, Vec::new());
        Some(())
    }
}
