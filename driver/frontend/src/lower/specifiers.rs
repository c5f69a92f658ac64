//! Reads the specifiers and attributes that libclang does not report, from a declaration's text.

use clang_sys::*;
use evocov_model::syntax::Span;

use super::Lowerer;
use crate::clang::Cursor;

impl Lowerer<'_> {
    /// Whether the declaration has one of these words before its name.
    pub(super) fn has_specifier(&self, cursor: Cursor, words: &[&str]) -> bool {
        self.specifier(cursor, words).is_some()
    }

    /// The span of the first of these words that the declaration has before its name.
    pub(super) fn specifier(&self, cursor: Cursor, words: &[&str]) -> Option<Span> {
        let start = cursor.span().start;
        let tokens = self.source.tokens(Span { start, end: cursor.offset() });
        let token =
            tokens.iter().find(|token| words.iter().any(|word| word.as_bytes() == token.text))?;
        Some(Span { start: start + token.offset, end: start + token.end() })
    }

    /// Whether one of the project's `declarations` has this attribute, before or after its name.
    pub(super) fn has_attribute(&self, declarations: &[Cursor], name: &str) -> bool {
        /// The name of every attribute that is asked for fits in this many bytes.
        const LONGEST_NAME: u32 = 24;
        let is_named = |attribute: Cursor| {
            let Span { start, end } = attribute.span();
            let words = self.source.tokens(Span { start, end: end.min(start + LONGEST_NAME) });
            words.first().is_some_and(|word| word.word().trim_matches('_') == name)
        };
        let own = declarations.iter().filter(|declaration| !self.is_system(**declaration));
        own.flat_map(|declaration| declaration.children())
            .any(|child| child.kind() == CXCursor_UnexposedAttr && is_named(child))
    }
}
