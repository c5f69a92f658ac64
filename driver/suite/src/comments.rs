//! People's comments, which must outlive a rewrite of their file.

use toml_parser::lexer::TokenKind;

use crate::HEADER;

/// Each comment, with the offset of the line that it is about: its own, or else the next that has a
/// key.
pub(crate) fn all(text: &str) -> Vec<(usize, String)> {
    let (mut found, mut waiting, mut line_start) = (Vec::new(), Vec::new(), None);
    for token in toml_parser::Source::new(text).lex() {
        let (start, end) = (token.span().start(), token.span().end());
        match token.kind() {
            TokenKind::Whitespace => {}
            TokenKind::Newline => line_start = None,
            TokenKind::Comment if text[start..end].trim_end() == HEADER => {}
            TokenKind::Comment => waiting.push(text[start + 1..end].trim_end().to_owned()),
            _ => line_start = line_start.or(Some(start)),
        }
        if let Some(offset) = line_start {
            found.extend(waiting.drain(..).map(|comment| (offset, comment)));
        }
    }
    found.extend(waiting.into_iter().map(|comment| (text.len(), comment)));
    found
}
