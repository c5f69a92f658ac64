//! Fills in what a public test may name: that which means the same in the unit and in a file that
//! includes only its interface's headers.

use std::collections::HashSet;
use std::sync::Arc;

use clang_sys::*;
use evocov_model::case::is_identifier_char;
use evocov_model::code::{ERRNO, FAKE_LIBC};
use evocov_model::exposure::PublicHeader;
use evocov_model::types::{Kind, RecordId};

use super::Lowerer;
use super::cxx::qualified_name;
use super::inventory::{Inventory, InventoryEntry, entity_hash, layout_hash};
use crate::clang::{Cursor, TranslationUnit};

/// The start of a file of public tests.
pub struct PublicFile {
    pub headers: Vec<PublicHeader>,
    /// What those declare.
    pub inventory: Arc<Inventory>,
}

/// What the unit declares, beside what its file of public tests does.
pub(super) struct Inventories<'a> {
    own: Inventory,
    public: &'a Inventory,
    /// The types and constants that the file lacks, or that mean something else there.
    hidden: HashSet<String>,
}

/// How a caller comes by the declaration of a function or a variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Declared {
    ByInterface,
    /// No header has it, so a caller writes it.
    ByCaller,
    Privately,
}

impl Inventories<'_> {
    /// `declarations` are those of one function or variable.
    pub(super) fn how_declared(&self, declarations: &[Cursor]) -> Declared {
        let entry = |inventory: &Inventory, cursor: &Cursor| {
            inventory.entities.get(&entity_hash(*cursor)).copied().unwrap_or_default()
        };
        let is_public = |wanted: fn(InventoryEntry) -> bool| {
            declarations.iter().any(|cursor| wanted(entry(self.public, cursor)))
        };
        let first = declarations[0];
        let is_local = first.linkage() != CXLinkage_External;
        let name = qualified_name(first);
        let is_macro = self.public.macros.contains_key(&name);
        if is_macro && !self.own.macros.contains_key(&name) {
            // The source has taken the macro away in order to define the function behind it.
            return Declared::Privately;
        }
        if is_public(|entry| entry.is_open) {
            // The file has a copy of its own of what is static, which for a variable will not do.
            let can_be_used = !is_local
                || (first.kind() != CXCursor_VarDecl && is_public(|entry| entry.is_defined));
            return if can_be_used { Declared::ByInterface } else { Declared::Privately };
        }
        let is_in_private =
            declarations.iter().any(|cursor| entry(&self.own, cursor).is_in_private);
        // A second declaration would clash with a header's of another type.
        let is_taken = is_macro || self.public.entity_names.contains(&name);
        if is_local || is_in_private || is_taken { Declared::Privately } else { Declared::ByCaller }
    }

    /// The one of the file's own headers that leads to a declaration.
    fn header_of(&self, entry: Option<InventoryEntry>) -> Option<String> {
        self.public.roots.get(&entry?.file?).cloned()
    }

    /// Whether the file has the body of a function.
    pub(super) fn has_body(&self, function: Cursor) -> bool {
        self.public.entities.get(&entity_hash(function)).is_some_and(|entry| entry.is_defined)
    }

    /// The file's definition of a record, if it has the same as the unit.
    pub(super) fn layout(&self, record: Cursor) -> Option<InventoryEntry> {
        self.public.layouts.get(&layout_hash(record.definition()?)).copied()
    }

    /// Whether the file defines a record otherwise than the unit does.
    pub(super) fn differs(&self, record: Cursor) -> bool {
        self.public.complete.contains(&qualified_name(record)) && self.layout(record).is_none()
    }

    /// Whether the spelling of a type has no name that is hidden.
    pub(super) fn can_spell(&self, spelling: &str) -> bool {
        // A tag of C is apart from a typedef of the same name.
        if self.own.names.contains_key(spelling) {
            return !self.hidden.contains(spelling);
        }
        let mut words = spelling.split(|letter| !is_identifier_char(letter) && letter != ':');
        !words.any(|word| self.hidden.contains(word))
    }
}

impl<'a> Lowerer<'a> {
    pub(super) fn expose(&mut self, tree: &TranslationUnit) {
        let file = self.options.public_file;
        let public = &*file.inventory;
        let own = Inventory::of(tree, self.source, self.options.language);
        let mut hidden = HashSet::new();
        for (name, meaning) in &own.names {
            if public.names.get(name) == Some(meaning) {
                self.code.exposure.names.insert(name.clone());
            } else {
                hidden.insert(name.clone());
            }
        }
        let same = own.macros.iter().filter(|(name, text)| public.macros.get(*name) == Some(text));
        self.code.exposure.names.extend(same.map(|(name, _)| name.clone()));
        self.code.exposure.headers = file.headers.clone();
        self.code.exposure.interface = public.interface.clone();
        self.code.exposure.globals.extend([FAKE_LIBC, ERRNO].map(str::to_owned));

        let inventories = Inventories { own, public, hidden };
        self.expose_types(&inventories);
        self.language.expose(self, &inventories);
        self.note_types_for_borrowing(&inventories);
    }

    /// Notes which types the unit's headers can give to other units, and which it lacks.
    fn note_types_for_borrowing(&mut self, inventories: &Inventories) {
        let code = &self.code;
        let functions = code.functions.iter().filter(|function| !function.in_header);
        let signatures = functions.map(|function| code.signature(&function.declaration));
        let parts = signatures.flat_map(|own| own.parameters.iter().chain([&own.result]));
        let pointees = parts.filter_map(|part| code.types.pointee(*part));
        let taken = Vec::from_iter(pointees.map(|to| code.types[to].kind.clone()));

        let records = self.record_origins.iter().map(|(id, record)| (*id, *record));
        for (id, record) in Vec::from_iter(records.chain(self.class_origins())) {
            if self.is_system(record) {
                continue;
            }
            let exposure = &mut self.code.exposure;
            exposure.own_records.insert(id);
            let name = record.ty().spelling();
            if record.definition().is_none() && taken.contains(&Kind::Record(id)) {
                exposure.undefined_types.insert(name);
            } else if let Some(header) = inventories.header_of(inventories.layout(record)) {
                exposure.origins.insert(name, header);
            }
        }
    }

    /// Notes the header that gives a function or a variable which the unit defines.
    pub(super) fn note_origin(&mut self, name: &str, all: &[Cursor], inventories: &Inventories) {
        let entries =
            all.iter().map(|cursor| inventories.public.entities.get(&entity_hash(*cursor)));
        let header = entries.filter_map(|entry| inventories.header_of(entry.copied())).next();
        if let Some(header) = header
            && (all[0].definition().is_some() || all[0].kind() == CXCursor_VarDecl)
        {
            self.code.exposure.origins.insert(name.to_owned(), header);
        }
    }

    pub(super) fn expose_types(&mut self, inventories: &Inventories) {
        let (types, exposure) = (&self.code.types, &mut self.code.exposure);
        let spellings = types.types.iter().filter_map(|ty| ty.name.as_ref());
        let constants = types.enums.iter().flat_map(|own| &own.constants).map(|(name, _)| name);
        let names = spellings.chain(constants).filter(|name| inventories.can_spell(name));
        exposure.names.extend(names.cloned());

        for (record, id) in types.records.iter().zip((0..).map(RecordId)) {
            let (is_complete, is_open) = match self.record_origins.get(&id) {
                // The compiler itself defines what a `va_list` is made of.
                _ if record.is_va_list => (true, true),
                Some(origin) => {
                    let layout = inventories.layout(*origin);
                    (layout.is_some(), layout.is_some_and(|entry| entry.is_open))
                }
                // An image is evocov's own, and the language decides on a class.
                None => (record.class.is_none(), record.class.is_none()),
            };
            exposure.complete_records.extend(is_complete.then_some(id));
            exposure.records.extend(is_open.then_some(id));
        }
    }

    /// A source that does without a header for its functions does so for its variables too. Beside
    /// a header, a variable that is left out of it has only lost its `static`.
    pub(super) fn exports_undeclared_variables(&self) -> bool {
        self.code.exposure.undeclared.iter().any(|function| function != "main")
    }

    pub(super) fn expose_undeclared(&mut self, function: &str, declaration: String) {
        let exposure = &mut self.code.exposure;
        exposure.functions.insert(function.to_owned());
        exposure.undeclared.insert(function.to_owned());
        exposure.declarations.insert(function.to_owned(), declaration);
    }
}
