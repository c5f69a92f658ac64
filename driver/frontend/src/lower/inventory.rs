//! A list of all that a text declares, by which a unit is compared with its headers alone.
//!
//! Each entry has a hash of its meaning, since a macro that the source defines before it includes a
//! header may change a type, a layout or a value.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use clang_sys::*;
use evocov_analysis::names;
use evocov_model::language::Language;
use evocov_model::stable_hash;

use super::cxx::{FUNCTIONS, RECORDS, TEMPLATES, is_in_template, qualified_name};
use crate::clang::{ClangType, Cursor, TranslationUnit};
use crate::headers;
use crate::preprocessed::{Audience, Preprocessed};
use crate::semantics;

#[derive(Default)]
pub struct Inventory {
    /// The typedefs, tags and enum constants, each with a hash of what it stands for.
    pub(super) names: HashMap<String, u64>,
    /// The same for macros.
    pub(super) macros: HashMap<String, u64>,
    /// The functions and variables, by `entity_hash`.
    pub(super) entities: HashMap<u64, InventoryEntry>,
    pub(super) entity_names: HashSet<String>,
    /// The definitions of records and of their templates, by `layout_hash`.
    pub(super) layouts: HashMap<u64, InventoryEntry>,
    /// The names of those records.
    pub(super) complete: HashSet<String>,
    /// The headers of the interface that were read.
    pub(super) interface: BTreeSet<String>,
    /// See `headers::roots`.
    pub(super) roots: BTreeMap<usize, String>,
    /// It defines a symbol, so that no second object of a program can have the same text.
    pub defines_symbols: bool,
}

#[derive(Clone, Copy, Default)]
pub(super) struct InventoryEntry {
    /// It is declared in a private header or namespace.
    pub is_in_private: bool,
    /// It is declared elsewhere.
    pub is_open: bool,
    pub is_defined: bool,
    /// The number of the first file that declares it openly.
    pub file: Option<usize>,
}

struct InventoryWalk<'a> {
    source: &'a Preprocessed,
    language: Language,
    found: Inventory,
}

impl Inventory {
    pub fn of(tree: &TranslationUnit, source: &Preprocessed, language: Language) -> Self {
        let mut walk = InventoryWalk { source, language, found: Self::default() };
        for (file, root) in headers::roots(source) {
            walk.found.interface.insert(source.files[file].name.clone());
            walk.found.roots.insert(file, root.to_owned());
        }
        for cursor in tree.declarations() {
            walk.visit(cursor, false);
        }
        for definition in &source.definitions {
            let text = String::from_utf8_lossy(definition.trim_ascii_end());
            let name = text.split([' ', '(']).next().unwrap_or_default();
            if source.macros.contains(name) && !names::is_reserved(name) {
                walk.found.macros.insert(name.to_owned(), hash(&text));
            }
        }
        walk.found
    }
}

impl InventoryWalk<'_> {
    fn visit(&mut self, cursor: Cursor, in_private_namespace: bool) {
        let line = self.source.line(cursor.offset());
        let is_private = in_private_namespace
            || (!line.is_system && self.source.files[line.file].audience == Audience::Private);
        let kind = cursor.kind();
        match kind {
            CXCursor_TypedefDecl | CXCursor_TypeAliasDecl => {
                let meaning = hash(&describe(cursor.aliased_type()));
                self.found.names.insert(self.name(cursor), meaning);
            }
            CXCursor_EnumConstantDecl if !is_in_template(cursor) => {
                self.found.names.insert(self.name(cursor), cursor.enum_value(true) as u64);
            }
            _ if kind == CXCursor_VarDecl || FUNCTIONS.contains(&kind) => {
                let entry = self.found.entities.entry(entity_hash(cursor)).or_default();
                entry.note(line.file, is_private, cursor.is_definition());
                self.found.entity_names.insert(qualified_name(cursor));
                self.found.defines_symbols |= !line.is_system && self.defines_symbol(cursor);
            }
            // The library of C++ is large, and is the same for every text.
            CXCursor_Namespace | CXCursor_ClassTemplate if line.is_system => {}
            CXCursor_Namespace => {
                let is_private = in_private_namespace || names::is_private(&cursor.name());
                self.visit_children(cursor, is_private);
            }
            CXCursor_LinkageSpec | CXCursor_UnexposedDecl | CXCursor_FriendDecl => {
                self.visit_children(cursor, in_private_namespace);
            }
            _ if kind == CXCursor_EnumDecl
                || RECORDS.contains(&kind)
                || TEMPLATES.contains(&kind) =>
            {
                let name = self.name(cursor);
                self.found.names.entry(name.clone()).or_default();
                if cursor.is_definition() && kind != CXCursor_EnumDecl {
                    let entry = self.found.layouts.entry(layout_hash(cursor)).or_default();
                    entry.note(line.file, is_private, true);
                    self.found.complete.insert(name);
                }
                self.visit_children(cursor, in_private_namespace);
            }
            _ => {}
        }
    }

    fn visit_children(&mut self, cursor: Cursor, in_private_namespace: bool) {
        for child in cursor.children() {
            self.visit(child, in_private_namespace);
        }
    }

    /// A name as the model's types have it.
    fn name(&self, cursor: Cursor) -> String {
        match cursor.kind() {
            _ if semantics::of(self.language).has_classes => qualified_name(cursor),
            CXCursor_TypedefDecl | CXCursor_EnumConstantDecl => cursor.name(),
            _ => describe(cursor.ty()),
        }
    }

    fn defines_symbol(&self, cursor: Cursor) -> bool {
        if cursor.linkage() != CXLinkage_External || is_in_template(cursor) {
            return false;
        }
        match cursor.kind() {
            CXCursor_FunctionTemplate => false,
            // A variable of C++ may be inline, or the instance of a template.
            CXCursor_VarDecl if semantics::of(self.language).has_classes => {
                let words = self.source.tokens(cursor.span());
                cursor.is_definition()
                    && !words.iter().any(|word| matches!(word.text, b"inline" | b"constexpr"))
            }
            CXCursor_VarDecl => cursor.storage() != CX_SC_Extern || cursor.initialiser().is_some(),
            _ => cursor.is_definition() && !cursor.is_inline() && !cursor.is_deleted(),
        }
    }
}

impl InventoryEntry {
    fn note(&mut self, file: usize, is_private: bool, is_definition: bool) {
        if !is_private {
            self.file.get_or_insert(file);
        }
        self.is_in_private |= is_private;
        self.is_open |= !is_private;
        self.is_defined |= is_definition;
    }
}

/// Tells one declaration of a function or a variable from those of other names or types.
pub(super) fn entity_hash(declaration: Cursor) -> u64 {
    hash(&format!("{} {}", qualified_name(declaration), describe(declaration.ty())))
}

/// The instance of a template goes by that template, which has no layout of its own.
pub(super) fn layout_hash(definition: Cursor) -> u64 {
    let record = definition.pattern().map_or(definition, |own| own.definition().unwrap_or(own));
    if TEMPLATES.contains(&record.kind()) || is_in_template(record) {
        return hash(&qualified_name(record));
    }
    let ty = record.ty();
    let mut text = format!("{} {} {}", describe(ty), ty.size(), ty.alignment());
    for field in ty.fields() {
        let (offset, width) = (field.bit_offset(), field.bit_width());
        let name = without_positions(&field.name());
        text += &format!(" {name} {} {offset} {width:?}", describe(field.ty()));
    }
    hash(&text)
}

fn hash(text: &str) -> u64 {
    stable_hash(0, text.as_bytes())
}

fn describe(ty: ClangType) -> String {
    without_positions(&ty.canonical().spelling())
}

/// clang calls an anonymous type after its place in the text, as in `(unnamed at unit.c:3:9)`.
fn without_positions(spelling: &str) -> String {
    let mut pieces = spelling.split(" at unit.c:");
    let first = pieces.next().unwrap_or_default();
    let others = pieces.map(|piece| piece.trim_start_matches(|c: char| c.is_numeric() || c == ':'));
    [first].into_iter().chain(others).collect()
}
