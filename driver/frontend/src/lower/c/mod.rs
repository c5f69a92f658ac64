//! Lowers a unit of C. The model gets what the object file refers to, and what the project
//! declares.

mod exposure;
mod imports;

use clang_sys::*;

use super::exposure::Inventories;
use super::language::LanguageLowering;
use super::{Lowerer, is_file_scope};
use crate::clang::{Cursor, TranslationUnit};

pub(super) struct CLowering;

impl LanguageLowering for CLowering {
    fn declarations<'a>(&self, lowerer: &mut Lowerer<'a>, tree: &'a TranslationUnit) {
        for cursor in tree.declarations() {
            collect(lowerer, cursor);
        }
        for declarations in lowerer.declarations.clone().into_values() {
            take_in(lowerer, &declarations);
        }
    }

    fn note_uses<'a>(&self, lowerer: &mut Lowerer<'a>, cursor: Cursor<'a>) {
        let mut stack = vec![cursor];
        while let Some(cursor) = stack.pop() {
            match (cursor.kind(), cursor.referenced()) {
                // The operand of `sizeof` is not used.
                (CXCursor_UnaryExpr, _) => {}
                (CXCursor_DeclRefExpr, Some(target)) if is_file_scope(target) => {
                    lowerer.uses(target);
                    lowerer.code.address_taken.insert(target.name());
                }
                (kind, _) => {
                    if kind == CXCursor_CStyleCastExpr {
                        lowerer.note_device(cursor);
                    }
                    stack.extend(cursor.children());
                }
            }
        }
    }

    fn note_unread_word(&self, lowerer: &mut Lowerer, word: &str) {
        if lowerer.declarations.contains_key(word) {
            lowerer.uses_name(word);
            lowerer.code.address_taken.insert(word.to_owned());
        }
    }

    fn expose(&self, lowerer: &mut Lowerer, inventories: &Inventories) {
        exposure::expose(lowerer, inventories);
    }

    fn finish(&self, lowerer: &mut Lowerer) {
        lowerer.code.possible_imports =
            imports::possible(&lowerer.code, lowerer.source, lowerer.options.unread);
    }
}

/// Records the names that a declaration at file scope introduces.
fn collect<'a>(lowerer: &mut Lowerer<'a>, cursor: Cursor<'a>) {
    match cursor.kind() {
        CXCursor_EnumDecl | CXCursor_StructDecl | CXCursor_UnionDecl => {
            // A test may name its constants even if nothing has its type.
            if cursor.kind() == CXCursor_EnumDecl && !lowerer.is_system(cursor) {
                lowerer.ty(cursor.ty());
            }
            for child in cursor.children() {
                collect(lowerer, child);
            }
            return;
        }
        CXCursor_FunctionDecl | CXCursor_VarDecl => {
            lowerer.declarations.entry(cursor.name()).or_default().push(cursor);
        }
        CXCursor_TypedefDecl if !lowerer.is_system(cursor) => _ = lowerer.ty(cursor.ty()),
        CXCursor_TypedefDecl | CXCursor_EnumConstantDecl => {}
        _ => return,
    }
    lowerer.note_name(cursor);
}

/// Takes in a function or a variable of the project, which a test may want even if nothing in the
/// unit uses it. `declarations` are all that it has.
fn take_in<'a>(lowerer: &mut Lowerer<'a>, declarations: &[Cursor<'a>]) {
    let cursor = declarations[0].definition().unwrap_or(declarations[declarations.len() - 1]);
    if lowerer.is_system(cursor) {
        return;
    }
    if cursor.kind() == CXCursor_VarDecl {
        if lowerer.is_defined(declarations) { lowerer.uses(cursor) } else { lowerer.global(cursor) }
    } else if lowerer.has_body(cursor) {
        // A header's `static inline` function is in the object file only if something uses it.
        let in_header = lowerer.source.line(cursor.offset()).file != 0;
        if !(in_header && cursor.is_inline() && cursor.linkage() == CXLinkage_Internal) {
            lowerer.uses(cursor);
        }
    } else if cursor.linkage() == CXLinkage_External {
        lowerer.function(cursor);
    }
}
