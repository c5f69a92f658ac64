//! Insertions and replacements in preprocessed text. No line is added or lost.

use std::cmp::Reverse;

use evocov_model::syntax::Span;
use serde::{Deserialize, Serialize};

/// Of those around the same span, the first to be added is the outermost.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Edits(Vec<Edit>);

#[derive(Clone, Serialize, Deserialize)]
struct Edit {
    span: Span,
    text: Vec<u8>,
    /// `Some` if `text` goes before the span and this after it; `None` if `text` takes its place.
    closing: Option<String>,
}

impl Edits {
    pub fn wrap(&mut self, span: Span, before: impl Into<Vec<u8>>, after: &str) {
        self.0.push(Edit { span, text: before.into(), closing: Some(after.to_owned()) });
    }

    pub fn replace(&mut self, span: Span, text: impl Into<Vec<u8>>) {
        self.0.push(Edit { span, text: text.into(), closing: None });
    }

    /// Before anything that starts there.
    pub fn insert(&mut self, at: u32, text: impl Into<Vec<u8>>) {
        self.replace(Span { start: at, end: at }, text);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those of `inner` that lie within a span.
    pub fn include(&mut self, inner: &Edits, within: Span) {
        self.0.extend(inner.0.iter().filter(|edit| within.contains(edit.span)).cloned());
    }

    /// That part of `text` with the edits, which must all lie within it.
    pub fn apply(&self, text: &[u8], part: Span) -> Vec<u8> {
        // At one place, what closes goes first, inner before outer; then what opens, outer before inner.
        let mut steps = Vec::new();
        for (Edit { span, text, closing }, number) in self.0.iter().zip(0i64..) {
            let reach = if span.start == span.end { u32::MAX } else { span.end };
            let resume = if closing.is_some() { span.start } else { span.end };
            steps.push(((span.start, true, Reverse(reach), number), &text[..], resume));
            let order = (span.end, false, Reverse(span.start), -number);
            steps.extend(closing.as_ref().map(|it| (order, it.as_bytes(), span.end)));
        }
        steps.sort_by_key(|step| step.0);
        let (mut result, mut done) = (Vec::new(), part.start as usize);
        for ((at, ..), new, resume) in steps {
            let (at, resume) = ((at as usize).max(done), (resume as usize).max(done));
            result.extend_from_slice(&text[done..at]);
            result.push(b' ');
            result.extend_from_slice(new);
            result.extend(text[at..resume].iter().filter(|byte| **byte == b'\n'));
            done = resume;
        }
        result.extend_from_slice(&text[done..part.end as usize]);
        result
    }
}
