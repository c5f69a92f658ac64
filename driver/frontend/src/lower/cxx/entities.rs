//! Finds the functions and variables that a unit of C++ declares, and gives each a name of its own.

use std::collections::{BTreeMap, HashSet};

use clang_sys::*;
use evocov_model::case::{is_identifier, is_name};
use evocov_model::code::Global;

use super::names::qualified_name;
use super::{FUNCTIONS, FunctionEntity, RECORDS, TEMPLATES, is_in_template, is_record};
use crate::clang::Cursor;
use crate::lower::Lowerer;

impl<'a> Lowerer<'a> {
    /// Walks a declaration and those within it. The project's variables are added to `variables`.
    pub(super) fn collect(&mut self, cursor: Cursor<'a>, variables: &mut Vec<Cursor<'a>>) {
        let kind = cursor.kind();
        // Older versions of libclang show an `extern "C"` block as an unexposed declaration.
        let is_linkage = matches!(kind, CXCursor_LinkageSpec | CXCursor_UnexposedDecl);
        if !is_linkage && !cursor.scopes().any(is_record) && !is_in_template(cursor) {
            let is_named_namespace =
                |scope: Cursor| scope.kind() == CXCursor_Namespace && is_identifier(&scope.name());
            if cursor.scopes().any(is_named_namespace) {
                self.code.identifiers.insert(cursor.name());
            } else {
                self.note_name(cursor);
            }
        }
        let is_system = self.is_system(cursor);
        match kind {
            CXCursor_VarDecl if is_system => {
                self.declarations.entry(cursor.name()).or_default().push(cursor)
            }
            _ if is_system && !is_linkage => {}
            CXCursor_VarDecl => variables.push(cursor),
            _ if FUNCTIONS.contains(&kind) => self.add_entity(cursor),
            _ if is_linkage || holds_declarations(cursor) => {
                for child in cursor.children() {
                    self.collect(child, variables);
                }
            }
            _ => {}
        }
    }

    fn add_entity(&mut self, cursor: Cursor<'a>) {
        if self.cxx.entity_numbers.contains_key(&cursor.identity()) {
            return;
        }
        self.cxx.entity_numbers.insert(cursor.identity(), self.cxx.entities.len());
        let is_template = TEMPLATES.contains(&cursor.kind())
            || is_in_template(cursor)
            || has_dependent_type(cursor);
        self.cxx.entities.push(FunctionEntity {
            cursor,
            name: qualified_name(cursor),
            is_overloaded: is_template,
            instances: is_template.then(Vec::new),
            overriders: Vec::new(),
        });
    }

    /// Makes the names unique. An overloaded function gets its parameters' types in its name.
    pub(super) fn name_entities(&mut self) {
        let mut counts = BTreeMap::<String, u32>::new();
        for entity in &self.cxx.entities {
            *counts.entry(entity.name.clone()).or_default() += 1;
        }
        let mut taken = HashSet::new();
        for FunctionEntity { cursor, name, is_overloaded, .. } in &mut self.cxx.entities {
            if counts[name] > 1 {
                let parameters =
                    cursor.children().into_iter().filter(|child| child.kind() == CXCursor_ParmDecl);
                let types = Vec::from_iter(parameters.map(|parameter| parameter.ty().spelling()));
                let qualifier = if cursor.is_const_method() { " const" } else { "" };
                *name += &format!("({}){qualifier}", types.join(", "));
                *is_overloaded = true;
            }
            *name =
                evocov_model::free_name(name, " #", |candidate| taken.insert(candidate.clone()));
        }
    }

    /// Tells each virtual function which others override it, directly or not.
    pub(super) fn find_overriders(&mut self) {
        for number in 0..self.cxx.entities.len() {
            let mut bases = self.cxx.entities[number].cursor.overridden();
            while let Some(base) = bases.pop() {
                bases.extend(base.overridden());
                if let Some(&overridden) = self.cxx.entity_numbers.get(&base.identity()) {
                    self.cxx.entities[overridden].overriders.push(number);
                }
            }
        }
    }

    /// Lowers a variable of the project. It is an input if it is plain data that a test can name
    /// and set.
    pub(super) fn variable(&mut self, cursor: Cursor<'a>) {
        if let Some(initialiser) = cursor.initialiser() {
            self.note_uses(initialiser);
        }
        let name = qualified_name(cursor);
        if is_in_template(cursor) || !is_name(&name) {
            return;
        }
        let ty = self.ty(cursor.ty());
        let is_visible = self.is_plain(cursor.ty())
            && !cursor.parent().is_some_and(is_record)
            && !self.code.types.is_read_only(ty)
            && !self.has_specifier(cursor, &["thread_local"]);
        let global = Global {
            is_weak: false,
            symbol: cursor.symbol(),
            ty,
            constant: None,
            table: None,
            section: self.source.section_at(cursor.offset()),
            is_static: cursor.linkage() != CXLinkage_External
                || self.has_specifier(cursor, &["inline", "constexpr"]),
            is_system: false,
            is_defined: cursor.definition().is_some(),
            has_initialiser: true,
            is_visible,
            may_be_used_unseen: true,
        };
        self.cxx.variable_names.insert(cursor.identity(), name.clone());
        self.code.globals.insert(name, global);
    }
}

/// Whether there may be functions, variables or unscoped names within the declaration.
fn holds_declarations(cursor: Cursor) -> bool {
    match cursor.kind() {
        CXCursor_EnumDecl => !cursor.is_scoped(),
        CXCursor_Namespace | CXCursor_FriendDecl => true,
        kind => RECORDS.contains(&kind) || TEMPLATES.contains(&kind),
    }
}

/// A friend belongs to its namespace, and may yet depend on the template that it is written in.
fn has_dependent_type(function: Cursor) -> bool {
    function.ty().canonical().spelling().contains("type-parameter-")
        || function.parameters().iter().any(|parameter| {
            let ty = parameter.ty().canonical();
            ty.kind() == CXType_Unexposed || ty.pointee().kind() == CXType_Unexposed
        })
}
