//! The members, classes and variables of C++ that a public test may name.

use clang_sys::*;
use evocov_model::cxx::{How, Member, Shape};
use evocov_model::linkage::MANGLED;
use evocov_model::types::{Kind, RecordId};

use super::names::{qualified_name, short_name, spelling};
use super::{FunctionEntity, is_record};
use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;
use crate::lower::exposure::{Declared, Inventories};

impl<'a> Lowerer<'a> {
    /// The record that stands for each class that the code has, with its declaration.
    pub(in crate::lower) fn class_origins(&self) -> impl Iterator<Item = (RecordId, Cursor<'a>)> {
        self.cxx.classes.iter().filter_map(|class| match self.code.types[class.record].kind {
            Kind::Record(id) => Some((id, class.ty?.declaration())),
            _ => None,
        })
    }

    pub(super) fn expose_members(&mut self, inventories: &Inventories) {
        let is_open =
            Vec::from_iter((0..self.cxx.classes.len()).map(|at| self.is_open(at, inventories)));
        for (class, _) in self.cxx.classes.iter().zip(&is_open).filter(|(_, is_open)| **is_open) {
            if let Kind::Record(id) = self.code.types[class.record].kind {
                self.code.exposure.records.insert(id);
            }
        }
        for (name, member) in self.code.cxx.members.clone() {
            if member.unsupported.is_some() || !self.has_public_shapes(&member, inventories) {
                continue;
            }
            let is_called = |own: &&FunctionEntity| member.function.as_ref() == Some(&own.name);
            match self.cxx.entities.iter().find(is_called) {
                Some(entity) => match how_declared(entity, inventories) {
                    Declared::ByInterface => {
                        self.note_origin(&name, &[entity.cursor], inventories);
                        self.code.exposure.functions.insert(name);
                    }
                    Declared::ByCaller => {
                        if let Some(text) = self.prototype(entity.cursor, inventories) {
                            self.expose_undeclared(&name, text);
                        }
                    }
                    Declared::Privately => {}
                },
                None if is_open_to_tests(&member, &is_open) => {
                    self.code.exposure.functions.insert(name);
                }
                None => {}
            }
        }
        let views = self.code.cxx.views.iter().filter(|(_, (class, _))| is_open[*class]);
        self.code.exposure.globals.extend(views.map(|(name, _)| name.clone()));
        for variable in self.cxx.variables.clone() {
            self.expose_variable(variable, inventories);
        }
    }

    /// Whether a public test can use the members of a class.
    fn is_open(&self, class: usize, inventories: &Inventories) -> bool {
        let known = &self.code.cxx.classes[class];
        match self.cxx.classes[class].ty.map(ClangType::declaration) {
            Some(record) if !self.is_system(record) => {
                inventories.can_spell(&known.spelling)
                    && inventories.layout(record).is_some_and(|entry| entry.is_open)
            }
            // A fake's first base is the interface that it stands for.
            _ if known.definition.is_some() && !known.bases.is_empty() => {
                self.is_open(known.bases[0], inventories)
            }
            _ if known.definition.is_some() => {
                known.definition.iter().all(|text| inventories.can_spell(text))
            }
            _ => inventories.can_spell(&known.spelling),
        }
    }

    /// Whether the types that a member takes and gives are the same in a file of public tests.
    fn has_public_shapes(&self, member: &Member, inventories: &Inventories) -> bool {
        let is_public = |shape: &Shape| {
            let class = shape.handle().and_then(|handle| self.cxx.classes[handle.class].ty);
            inventories.can_spell(&shape.spelling)
                && self.code.exposure.knows_size(&self.code.types, shape.image)
                && !class.is_some_and(|ty| inventories.differs(ty.declaration()))
        };
        member.inputs.iter().chain([&member.output]).all(is_public)
    }

    /// The declaration of a free function that the unit defines.
    fn prototype(&self, function: Cursor, inventories: &Inventories) -> Option<String> {
        let definition = function.definition()?;
        if function.kind() != CXCursor_FunctionDecl || definition.is_inline() {
            return None;
        }
        let spell = |ty: ClangType| {
            Some(self.portable_spelling(ty)).filter(|text| inventories.can_spell(text))
        };
        let result = spell(function.ty().result()).filter(|text| !text.contains('('))?;
        let parameters = function.ty().parameters().into_iter().map(spell);
        let parameters = parameters.collect::<Option<Vec<_>>>()?.join(", ");
        let is_noexcept = function.ty().spelling().ends_with("noexcept");
        let ending = if is_noexcept { " noexcept" } else { "" };
        let has_c_linkage = !function.symbol().starts_with(MANGLED);
        let linkage = if has_c_linkage { "extern \"C\" " } else { "" };
        let name = short_name(function);
        in_its_namespaces(function, format!("{linkage}{result} {name}({parameters}){ending};"))
    }

    /// A typedef such as `size_t` stays, since it stands for another type in another data model.
    fn portable_spelling(&self, ty: ClangType) -> String {
        let named = if ty.kind() == CXType_Elaborated { ty.named() } else { ty };
        let is_number = ty.canonical().declaration().kind() == CXCursor_NoDeclFound;
        let typedef = named.declaration();
        if named.kind() == CXType_Typedef
            && is_number
            && self.is_system(typedef)
            && !typedef.scopes().any(is_record)
        {
            return qualified_name(typedef);
        }
        spelling(ty)
    }

    fn expose_variable(&mut self, variable: Cursor, inventories: &Inventories) {
        let name = qualified_name(variable);
        let Some(global) = self.code.globals.get(&name).filter(|global| global.is_visible) else {
            return;
        };
        let types = &self.code.types;
        match inventories.how_declared(&[variable]) {
            Declared::ByInterface => self.note_origin(&name, &[variable], inventories),
            Declared::ByCaller
                if self.exports_undeclared_variables()
                    && global.is_defined
                    && !global.is_static
                    && self.code.exposure.can_declare(types, global.ty) =>
            {
                let text = types.declare(global.ty, &variable.name());
                let text =
                    text.and_then(|text| in_its_namespaces(variable, format!("extern {text};")));
                let Some(text) = text else { return };
                self.code.exposure.declarations.insert(name.clone(), text);
            }
            _ => return,
        }
        self.code.exposure.globals.insert(name);
    }
}

/// No object file need have a symbol for a template or an inline function, so a caller needs the body.
fn how_declared(entity: &FunctionEntity, inventories: &Inventories) -> Declared {
    let function = entity.cursor;
    let needs_body =
        entity.instances.is_some() || function.definition().is_some_and(Cursor::is_inline);
    if needs_body && !function.is_defaulted() && !inventories.has_body(function) {
        return Declared::Privately;
    }
    inventories.how_declared(&[function])
}

/// Whether a public test may use a constructor or a setter that evocov has added.
fn is_open_to_tests(member: &Member, is_open: &[bool]) -> bool {
    let object = match member.how {
        How::Setter { is_private: true, .. } => return false,
        How::Setter { .. } | How::Appender(_) | How::Delete => &member.inputs[0],
        _ => &member.output,
    };
    object.handle().is_some_and(|handle| is_open[handle.class])
}

/// Puts the text of a declaration into its scopes, if those are all namespaces.
fn in_its_namespaces(declaration: Cursor, mut text: String) -> Option<String> {
    for scope in declaration.scopes() {
        match scope.kind() {
            CXCursor_Namespace if scope.is_inline_namespace() => {
                text = format!("inline namespace {} {{ {text} }}", scope.name());
            }
            CXCursor_Namespace => text = format!("namespace {} {{ {text} }}", scope.name()),
            CXCursor_TranslationUnit | CXCursor_LinkageSpec | CXCursor_UnexposedDecl => {}
            _ => return None,
        }
    }
    Some(text)
}
