//! The symbols that a unit of C may refer to although no expression of its model names them.

use std::collections::BTreeSet;

use evocov_model::case::{is_identifier, is_identifier_char};
use evocov_model::code::Code;
use evocov_model::linkage::BUILT_IN;
use evocov_model::literal;

use crate::preprocessed::Preprocessed;
use crate::tokens;
use crate::unread::UnreadBody;

/// The strings that follow these words hold symbols.
const NAMING: [&[u8]; 6] = [b"asm", b"__asm", b"__asm__", b"weakref", b"__weakref__", b"alias"];

/// See `Code::possible_imports`.
pub fn possible(code: &Code, source: &Preprocessed, unread: &[UnreadBody]) -> BTreeSet<String> {
    let mut names =
        BTreeSet::from_iter(code.used.iter().filter(|name| name.starts_with(BUILT_IN)).cloned());
    for body in unread {
        for pair in source.tokens(body.span).windows(2) {
            if pair[0].is_identifier() && pair[1].text == b"(" {
                names.insert(pair[0].word().into_owned());
            }
        }
    }
    let all = tokens::split(&source.text);
    for (at, token) in all.iter().enumerate() {
        if !NAMING.contains(&token.text) || source.line(token.offset).is_system {
            continue;
        }
        let arguments = all[at..].iter().skip_while(|word| word.is_identifier()).skip(1);
        for text in arguments.map_while(|word| literal::parse_string(word.text)) {
            let text = String::from_utf8_lossy(&text);
            let words = text.split(|letter| !is_identifier_char(letter));
            names.extend(words.filter(|word| is_identifier(word)).map(str::to_owned));
        }
    }
    names.iter().map(|name| name.trim_start_matches(BUILT_IN).to_owned()).collect()
}
