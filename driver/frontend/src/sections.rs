//! Finds the declarations that have a `section` attribute. They are read from the text, since the
//! attribute is taken out of another processor's code before libclang sees it.

use evocov_model::literal;
use evocov_model::syntax::Span;

use crate::tokens::{self, Token};

pub struct SectionAttribute {
    /// The part of a declaration that has the names to which the attribute applies.
    pub declarators: Span,
    pub section: String,
}

pub fn find(all: &[Token]) -> Vec<SectionAttribute> {
    let mut found = Vec::new();
    for (at, token) in all.iter().enumerate() {
        if token.text.starts_with(b"__attribute")
            && let Some(end) = tokens::after_parentheses(all, at + 1)
            && let Some(section) = section_in(&all[at..end])
        {
            let start = all[tokens::declaration_start(all, at)].offset;
            let end = all.get(declarators_end(all, end)).map_or(u32::MAX, |token| token.offset);
            found.push(SectionAttribute { declarators: Span { start, end }, section });
        }
    }
    found
}

fn section_in(attributes: &[Token]) -> Option<String> {
    let at =
        attributes.iter().position(|token| matches!(token.text, b"section" | b"__section__"))?;
    let strings = attributes.get(at + 2..)?.iter().take_while(|token| token.text[0] == b'"');
    let bytes =
        Vec::from_iter(strings.filter_map(|token| literal::parse_string(token.text)).flatten());
    (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

/// The index of the first semicolon, initialiser or function body from `at` on.
fn declarators_end(all: &[Token], mut at: usize) -> usize {
    while let Some(token) = all.get(at) {
        if matches!(token.text, b";" | b"=") || tokens::opens_body(all, at) {
            break;
        }
        at = tokens::after_group(all, at).unwrap_or(all.len());
    }
    at
}
