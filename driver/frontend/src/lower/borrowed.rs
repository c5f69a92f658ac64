//! The functions that a unit has only for its public tests to call.
//!
//! An interface of C may have `static inline` getters and destructors, which are in no object file
//! that does not use them.

use std::collections::BTreeSet;

use clang_sys::*;

use super::Lowerer;
use super::inventory::entity_hash;
use crate::clang::{ClangType, Cursor};

/// A header for a processor's registers has hundreds, which would crowd the search.
const MOST_INLINE_FUNCTIONS: usize = 32;

impl<'a> Lowerer<'a> {
    /// Lowers the interface's inline functions that the unit does not use, and that take or give a
    /// record which its own functions do. Call this once nothing is pending.
    pub(super) fn borrow_functions(&mut self) {
        let before = self.code.functions.len();
        let definitions = self.declarations.values().filter_map(|all| all[0].definition());
        let (own, others): (Vec<_>, Vec<_>) = definitions
            .filter(|cursor| cursor.kind() == CXCursor_FunctionDecl && !self.is_system(*cursor))
            .partition(|function| self.source.line(function.offset()).file == 0);
        let own = own.into_iter().filter(|function| function.linkage() == CXLinkage_External);
        let records = BTreeSet::from_iter(own.flat_map(|function| self.records_of(function)));
        let public = &self.options.public_file.inventory.entities;
        let wanted = others.into_iter().filter(|function| {
            function.linkage() == CXLinkage_Internal
                && !self.code.used.contains(&function.name())
                && public.get(&entity_hash(*function)).is_some_and(|entry| entry.is_open)
                && self.records_of(*function).iter().any(|record| records.contains(record))
        });
        for function in Vec::from_iter(wanted.take(MOST_INLINE_FUNCTIONS)) {
            self.uses(function);
        }
        self.lower_pending();

        for (number, function) in self.code.functions.iter().enumerate() {
            if number >= before || self.source.is_borrowed(function.body_span.start) {
                self.code.exposure.borrowed.insert(function.name().to_owned());
            }
        }
    }

    /// The identities of the project's records that a function's signature leads to.
    fn records_of(&self, function: Cursor) -> Vec<usize> {
        let record = |written: ClangType| {
            let mut ty = written.canonical();
            while ty.kind() == CXType_Pointer {
                ty = ty.pointee();
            }
            let is_own = ty.kind() == CXType_Record && !self.is_system(ty.declaration());
            is_own.then(|| ty.declaration().identity())
        };
        let ty = function.ty();
        ty.parameters().into_iter().chain([ty.result()]).filter_map(record).collect()
    }
}
