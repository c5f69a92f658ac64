//! What a function is, apart from where it stands in its file.

use evocov_model::code::Function;
use evocov_model::stable_hash;
use evocov_model::syntax::Span;

use crate::preprocess::Preprocessed;
use crate::tokens::{self, Token};
use crate::wording::Wording;

/// In a macro call that spans lines, `__LINE__` may be any of them.
const LONGEST_CALL: u32 = 16;

pub fn take(function: &mut Function, source: &Preprocessed, wording: &Wording) {
    let Span { start, end } = function.body_span;
    let is_line_number = |token: &Token| {
        let line = source.line(start + token.offset).number;
        let value = str::from_utf8(token.text).ok().and_then(|text| text.parse::<u32>().ok());
        value.is_some_and(|value| (line..line + LONGEST_CALL).contains(&value)) && {
            let written = wording.line(start + token.offset);
            let words = tokens::split(written.as_bytes());
            words.iter().all(|word| word.text != token.text)
                && words.iter().any(|word| source.line_macros.contains(word.text))
        }
    };
    let (lines, others): (Vec<_>, Vec<_>) =
        tokens::split(source.slice(start, end)).into_iter().partition(is_line_number);
    let names = function.declaration.parameters.iter().map(|it| it.name.as_bytes());
    let words = names.chain(others.iter().map(|token| token.text));
    function.fingerprint = stable_hash(0, words.flat_map(|word| word.iter().chain(b" ")));
    function.line_numbers =
        lines.iter().map(|it| Span { start: start + it.offset, end: start + it.end() }).collect();
}
