//! Hashes a function's tokens, so that a function is recognised as unchanged wherever it stands in
//! its file. The numbers that `__LINE__` has left in it are therefore not hashed.

use evocov_model::code::Function;
use evocov_model::stable_hash;
use evocov_model::syntax::{ExprKind, Span, Variable};

use crate::preprocessed::Preprocessed;
use crate::tokens::{self, Token};
use crate::wording::Wording;

/// In a macro call that spans lines, `__LINE__` may be any of them.
const LONGEST_CALL: u32 = 16;

/// Sets the function's `fingerprint` and `line_numbers`, and gives its verbatim fingerprint.
pub fn take(function: &mut Function, source: &Preprocessed, wording: &Wording) -> u64 {
    let start = function.body_span.start;
    let tokens = source.tokens(function.body_span).into_iter();
    let (line_numbers, others): (Vec<_>, Vec<_>) =
        tokens.partition(|token| is_line_number(token.text, start + token.offset, source, wording));
    let names = function.declaration.parameters.iter().map(|parameter| parameter.name.as_bytes());
    let words = names.chain(others.iter().map(|token| token.text));
    let verbatim = stable_hash(0, words.flat_map(|word| word.iter().chain(b" ")));
    function.fingerprint = nameless(function, source, &others);
    let span = |token: &Token| Span { start: start + token.offset, end: start + token.end() };
    function.line_numbers = line_numbers.iter().map(span).collect();
    verbatim
}

/// Hashes the tokens with a number for each name of a parameter or a local.
fn nameless(function: &Function, source: &Preprocessed, tokens: &[Token]) -> u64 {
    let parameters = function.declaration.parameters.iter();
    let mut names = Vec::from_iter(parameters.map(|parameter| parameter.identifier.as_bytes()));
    for expr in function.body.expressions() {
        if let ExprKind::Variable(Variable::Local(_)) = expr.kind
            && let Some(name) = source.tokens(expr.span).iter().find(|token| token.is_identifier())
            && !names.contains(&name.text)
        {
            names.push(name.text);
        }
    }
    let mut hash = function.declaration.parameters.len() as u64;
    for (at, token) in tokens.iter().enumerate() {
        let is_member = match &tokens[..at] {
            [.., dot] if dot.text == b"." => true,
            [.., minus, greater] => minus.text == b"-" && greater.text == b">",
            _ => false,
        };
        hash = match names.iter().position(|name| *name == token.text) {
            Some(number) if !is_member => stable_hash(hash, format!("#{number} ").as_bytes()),
            _ => stable_hash(hash, token.text.iter().chain(b" ")),
        };
    }
    hash
}

/// Whether the token at `offset` is the number of its own line, and the original line has a macro
/// that leads to `__LINE__` but not that number.
fn is_line_number(token: &[u8], offset: u32, source: &Preprocessed, wording: &Wording) -> bool {
    let line = source.line(offset).number;
    let value = str::from_utf8(token).ok().and_then(|text| text.parse::<u32>().ok());
    if !value.is_some_and(|value| (line..line + LONGEST_CALL).contains(&value)) {
        return false;
    }
    let written = wording.line(offset);
    let words = tokens::split(written.as_bytes());
    words.iter().all(|word| word.text != token)
        && words.iter().any(|word| source.line_macros.contains(word.text))
}
