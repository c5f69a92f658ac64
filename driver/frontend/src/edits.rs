//! Insertions and replacements in preprocessed text. No line is added or lost.

use std::cmp::Reverse;

use evocov_model::syntax::Span;
use serde::{Deserialize, Serialize};

/// A set of edits, which may nest. Of those around the same span, the first added is the outermost.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Edits {
    edits: Vec<TextEdit>,
}

#[derive(Clone, Serialize, Deserialize)]
struct TextEdit {
    span: Span,
    text: Vec<u8>,
    /// If this is set, `text` goes before the span and this after it. Otherwise `text` replaces it.
    closing: Option<String>,
}

/// The order of the texts at one offset: first those that close a span, inner before outer, and
/// then those that open one, outer before inner.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bracketing {
    Closes { start: Reverse<u32>, number: Reverse<usize> },
    Opens { end: Reverse<u32>, number: usize },
}

/// One text to be written into the result.
struct Splice<'a> {
    at: u32,
    order: Bracketing,
    text: &'a [u8],
    /// Where the original text goes on afterwards.
    resume: u32,
}

impl Edits {
    pub fn wrap(&mut self, span: Span, before: impl Into<Vec<u8>>, after: &str) {
        self.edits.push(TextEdit { span, text: before.into(), closing: Some(after.to_owned()) });
    }

    pub fn replace(&mut self, span: Span, text: impl Into<Vec<u8>>) {
        self.edits.push(TextEdit { span, text: text.into(), closing: None });
    }

    /// Inserts `text` before any other edit that starts at that offset.
    pub fn insert(&mut self, at: u32, text: impl Into<Vec<u8>>) {
        self.replace(Span { start: at, end: at }, text);
    }

    pub fn is_empty(&self) -> bool {
        self.edits.is_empty()
    }

    /// Adds those of the `inner` edits that lie within a span.
    pub fn include(&mut self, inner: &Edits, within: Span) {
        self.edits.extend(inner.edits.iter().filter(|edit| within.contains(edit.span)).cloned());
    }

    /// Returns one `part` of `text` with the edits, which must all lie within that part.
    pub fn apply(&self, text: &[u8], part: Span) -> Vec<u8> {
        let mut result = Vec::new();
        let mut done = part.start as usize;
        for splice in self.splices() {
            let at = done.max(splice.at as usize);
            let resume = done.max(splice.resume as usize);
            result.extend_from_slice(&text[done..at]);
            result.push(b' ');
            result.extend_from_slice(splice.text);
            result.extend(text[at..resume].iter().filter(|byte| **byte == b'\n'));
            done = resume;
        }
        result.extend_from_slice(&text[done..part.end as usize]);
        result
    }

    fn splices(&self) -> Vec<Splice<'_>> {
        let mut splices = Vec::new();
        for (number, TextEdit { span, text, closing }) in self.edits.iter().enumerate() {
            // An insertion counts as the outermost of all that start at its offset.
            let end = if span.start == span.end { u32::MAX } else { span.end };
            splices.push(Splice {
                at: span.start,
                order: Bracketing::Opens { end: Reverse(end), number },
                text,
                resume: if closing.is_some() { span.start } else { span.end },
            });
            if let Some(closing) = closing {
                splices.push(Splice {
                    at: span.end,
                    order: Bracketing::Closes {
                        start: Reverse(span.start),
                        number: Reverse(number),
                    },
                    text: closing.as_bytes(),
                    resume: span.end,
                });
            }
        }
        splices.sort_by_key(|splice| (splice.at, splice.order));
        splices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn applied(text: &str, edits: &Edits) -> String {
        let whole = Span { start: 0, end: text.len() as u32 };
        String::from_utf8(edits.apply(text.as_bytes(), whole)).unwrap().replace(' ', "")
    }

    #[test]
    fn edits_nest_by_their_spans_and_then_by_their_order() {
        let mut edits = Edits::default();
        edits.wrap(Span { start: 0, end: 1 }, "<", ">");
        edits.wrap(Span { start: 1, end: 2 }, "/", "\\");
        edits.wrap(Span { start: 0, end: 2 }, "(", ")");
        edits.wrap(Span { start: 0, end: 2 }, "[", "]");
        edits.insert(0, "!");
        assert_eq!(applied("ab", &edits), "!([<a>/b\\])");
    }

    #[test]
    fn a_replacement_keeps_the_line_breaks_of_what_it_replaces() {
        let mut edits = Edits::default();
        edits.replace(Span { start: 1, end: 4 }, "x");
        assert_eq!(applied("a\n+\nb", &edits), "ax\n\nb");
    }
}
