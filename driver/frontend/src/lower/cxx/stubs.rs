//! Declares in C what a unit of C++ imports, so that a stub can take its place if no unit defines it.
//!
//! To the linker a method is a function that takes its object first, and a reference is a pointer.

use clang_sys::*;
use evocov_model::case::is_identifier;
use evocov_model::code::{Parameter, SUBJECT_MAIN};
use evocov_model::cxx::identifier;
use evocov_model::free_name;
use evocov_model::types::Kind;

use super::is_record;
use super::names::function_id;
use crate::clang::{ClangType, Cursor};
use crate::lower::Lowerer;

/// The unit can only pass a pointer to such a struct on.
fn is_opaque(ty: ClangType) -> bool {
    ty.kind() == CXType_Record && ty.declaration().definition().is_none()
}

impl<'a> Lowerer<'a> {
    /// `name` is that of the function in the model.
    pub(super) fn offer_stub(&mut self, name: &str, function: Cursor<'a>) {
        let is_imported = function.definition().is_none()
            && !function.is_defaulted()
            && !function.is_pure_virtual()
            && matches!(function.kind(), CXCursor_FunctionDecl | CXCursor_CXXMethod);
        if !is_imported || name == SUBJECT_MAIN || self.code.cxx.stub_names.contains_key(name) {
            return;
        }
        let (parameters, result) = (function.ty().parameters(), function.ty().result());
        if !self.is_as_in_c(result) {
            return;
        }
        if is_identifier(name) && parameters.iter().all(|ty| self.is_as_in_c(*ty)) {
            self.code.used.insert(name.to_owned());
        } else if parameters.iter().all(|ty| ty.canonical().kind() != CXType_Record) {
            self.declare_in_c(name, function);
        }
    }

    /// Each ABI has its own way to pass an object by value, and no stub can make one.
    fn is_as_in_c(&mut self, ty: ClangType<'a>) -> bool {
        match ty.canonical().kind() {
            CXType_Record => false,
            CXType_Void => true,
            CXType_Pointer if is_opaque(ty.canonical().pointee()) => true,
            _ => self.is_plain(ty),
        }
    }

    fn declare_in_c(&mut self, name: &str, function: Cursor<'a>) {
        let mut declaration = self.declaration(function, function);
        let is_scoped = function.scopes().any(|scope| is_identifier(&scope.name()));
        let preferred = if is_scoped {
            function_id(function, "")
        } else {
            identifier(&function.name()) + "_stub"
        };
        // Overloads are told apart by their order in the header, which is the same in every unit.
        let overloads = self.cxx.entities.iter().filter(|other| {
            other.cursor.name() == function.name()
                && other.cursor.parent().map(Cursor::identity)
                    == function.parent().map(Cursor::identity)
        });
        let earlier = overloads.take_while(|other| other.name != name).count();
        let preferred =
            if earlier == 0 { preferred } else { format!("{preferred}_{}", earlier + 1) };
        declaration.name = free_name(&preferred, "_", |name| {
            !self.code.identifiers.contains(name) && !self.code.declared.contains_key(name)
        });
        if let Some(owner) = function.parent().filter(|owner| is_record(*owner))
            && !function.is_static_method()
        {
            let object = self.ty(owner.ty());
            let object = self.qualified(object, function.is_const_method(), false);
            let mut signature = self.code.signature(&declaration).clone();
            signature.parameters.insert(0, self.pointer_to(object));
            declaration.ty = self.code.types.add(Kind::Function(signature), 0, None);
            let receiver = Parameter {
                identifier: String::new(),
                name: "self".to_owned(),
                array_len: None,
                static_bound: None,
            };
            declaration.parameters.insert(0, receiver);
        }
        self.model().stub_names.insert(name.to_owned(), declaration.name.clone());
        self.code.used.insert(declaration.name.clone());
        self.code.declared.insert(declaration.name.clone(), declaration);
    }

    /// An object whose methods are stubs needs no more than room, since no unit can construct it.
    pub(super) fn offer_storage(&mut self, name: &str, variable: Cursor<'a>) {
        let ty = variable.ty().canonical();
        let is_of_library = ty.kind() == CXType_Record
            && variable.definition().is_none()
            && !self.is_plain(ty)
            && !self.undefined_members(ty, |member| member.kind() == CXCursor_CXXMethod).is_empty();
        if is_of_library && self.code.used.insert(name.to_owned()) {
            let element = self.number("unsigned char", 1, false).image;
            let room =
                self.code.types.add(Kind::Array { element, len: Some(ty.size()) }, ty.size(), None);
            self.code.globals.entry(name.to_owned()).and_modify(|global| global.ty = room);
        }
    }
}
