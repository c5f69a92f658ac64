//! A lexer for C and C++, which is just fine enough to match text before and after preprocessing.
//!
//! It works on any bytes, and knows no operator of more than one character.

use std::borrow::Cow;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a [u8],
    pub offset: u32,
    pub line: u32,
}

impl<'a> Token<'a> {
    pub fn word(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.text)
    }
    pub fn end(&self) -> u32 {
        self.offset + self.text.len() as u32
    }

    pub fn is_identifier(&self) -> bool {
        is_word_byte(self.text[0]) && !self.text[0].is_ascii_digit()
    }

    /// +1 for an opening bracket of any shape, -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.text {
            b"(" | b"[" | b"{" => 1,
            b")" | b"]" | b"}" => -1,
            _ => 0,
        }
    }
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$' || byte >= 0x80
}

/// Words, quoted literals and single punctuation marks; comments and directives are left out.
pub fn split(text: &[u8]) -> Vec<Token<'_>> {
    scan(text, Hashes::StartDirectives)
}

/// Like `split`, but a `#` within a line is a token, as it is in assembly.
pub fn split_with_hashes(text: &[u8]) -> Vec<Token<'_>> {
    scan(text, Hashes::StartDirectivesIfFirst)
}

pub fn split_with_directives(text: &[u8]) -> Vec<Token<'_>> {
    scan(text, Hashes::AreTokens)
}

/// The tokens at which control may go two ways. `&&` and `||` are given by their first halves.
pub fn branching<'t, 'a>(tokens: &'t [Token<'a>]) -> impl Iterator<Item = &'t Token<'a>> {
    tokens.iter().enumerate().filter_map(|(at, token)| {
        let is_doubled = || {
            tokens
                .get(at + 1)
                .is_some_and(|next| next.text == token.text && next.offset == token.end())
        };
        let branches = match token.text {
            b"if" | b"for" | b"while" | b"case" | b"catch" | b"?" => true,
            b"&" | b"|" => is_doubled(),
            _ => false,
        };
        branches.then_some(token)
    })
}

#[derive(Clone, Copy)]
enum Hashes {
    StartDirectives,
    StartDirectivesIfFirst,
    AreTokens,
}

fn scan(text: &[u8], hashes: Hashes) -> Vec<Token<'_>> {
    let mut tokens = Vec::<Token>::new();
    let mut at = if text.starts_with(b"\xEF\xBB\xBF") { 3 } else { 0 };
    let mut line = 1;
    let mut in_directive = false;
    while at < text.len() {
        let rest = &text[at..];
        let until = |end: &[u8]| rest[2..].windows(end.len()).position(|window| window == end);
        let (length, is_token) = match rest {
            [b'/', b'*', ..] => (until(b"*/").map_or(rest.len(), |end| end + 4), false),
            [b'/', b'/', ..] => (until(b"\n").map_or(rest.len(), |end| end + 2), false),
            [b'\\', b'\n', ..] => (2, false),
            [b'\\', b'\r', b'\n', ..] => (3, false),
            [b'"' | b'\'', ..] => (quoted_length(rest), true),
            [byte, ..] if is_word_byte(*byte) => {
                (rest.iter().take_while(|byte| is_word_byte(**byte)).count(), true)
            }
            _ => (1, !rest[0].is_ascii_whitespace()),
        };
        let starts_directive = rest[0] == b'#'
            && match hashes {
                Hashes::StartDirectives => true,
                Hashes::StartDirectivesIfFirst => tokens.last().is_none_or(|last| last.line < line),
                Hashes::AreTokens => false,
            };
        in_directive = starts_directive || (in_directive && rest[0] != b'\n');
        if is_token && !in_directive {
            tokens.push(Token { text: &rest[..length], offset: at as u32, line });
        }
        line += rest[..length].iter().filter(|byte| **byte == b'\n').count() as u32;
        at += length;
    }
    tokens
}

/// The length of the literal that `text` starts with. One that is not closed ends with its line.
fn quoted_length(text: &[u8]) -> usize {
    let mut at = 1;
    while at < text.len() && text[at] != b'\n' {
        if text[at] == text[0] {
            return at + 1;
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    at.min(text.len())
}

/// Estimates how many goals the tokens would have, where there is no syntax tree to tell.
pub fn estimated_goals(tokens: &[Token]) -> usize {
    2 * branching(tokens).count()
}

/// The tokens with one space wherever there was any.
pub fn join(tokens: &[Token]) -> String {
    let mut text = String::new();
    for (at, token) in tokens.iter().enumerate() {
        if at > 0 && tokens[at - 1].end() != token.offset {
            text.push(' ');
        }
        text.push_str(&token.word());
    }
    text
}

/// The index after the bracket that closes the one at `open`.
pub fn after_group(tokens: &[Token], open: usize) -> Option<usize> {
    let mut depth = 0;
    let length = tokens[open..].iter().position(|token| {
        depth += token.nesting();
        depth == 0
    })?;
    Some(open + length + 1)
}

/// The index after the closing parenthesis, if the token at `open` is an opening one.
pub fn after_parentheses(tokens: &[Token], open: usize) -> Option<usize> {
    if tokens.get(open)?.text == b"(" { after_group(tokens, open) } else { None }
}

/// Whether the token at `at` is a brace that opens a function's body or a block, and no struct.
pub fn opens_body(tokens: &[Token], at: usize) -> bool {
    if tokens[at].text != b"{" {
        return false;
    }
    let before = &tokens[..at];
    let follows_attribute = || {
        let open = group_start(before).and_then(|open| open.checked_sub(2));
        open.is_some_and(|keyword| matches!(before[keyword].text, b"struct" | b"union" | b"enum"))
    };
    let is_tagged = before
        .iter()
        .rev()
        .take(2)
        .any(|token| matches!(token.text, b"struct" | b"union" | b"enum"));
    let follows_tag = before.len() > 1
        && before[at - 1].is_identifier()
        && before[at - 2].text == b")"
        && !matches!(before[at - 1].text, b"else" | b"do" | b"const" | b"override" | b"noexcept");
    !is_tagged
        && !follows_tag
        && before.last().is_none_or(|last| last.text != b"=")
        && !follows_attribute()
}

/// The index of the bracket that the last of the tokens closes.
fn group_start(tokens: &[Token]) -> Option<usize> {
    let mut depth = 0;
    tokens.iter().rposition(|token| {
        depth += token.nesting();
        depth == 0
    })
}

/// The index of the first token of the declaration that has the one at `at`, outside any brackets.
pub fn declaration_start(tokens: &[Token], mut at: usize) -> usize {
    while at > 0 && tokens[at - 1].text != b";" && tokens[at - 1].nesting() <= 0 {
        match group_start(&tokens[..at]) {
            Some(open) if !opens_body(tokens, open) => at = open,
            _ => break,
        }
    }
    at
}

/// The index at which a macro's body starts, among the tokens that follow its `#define`.
pub fn macro_body_start(definition: &[Token]) -> Option<usize> {
    let [name, next, ..] = definition else { return None };
    let has_parameters = next.text == b"(" && next.offset == name.end();
    if has_parameters { after_group(definition, 1) } else { Some(1) }
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #[test]
        fn the_tokens_of_any_text_lie_in_it_in_order(text in r#"[a1/*\\"'#(){} \r\né]{0,40}"#) {
            let mut end = 0;
            for token in super::split(text.as_bytes()) {
                proptest::prop_assert!(token.offset >= end && !token.text.is_empty());
                end = token.end();
                proptest::prop_assert_eq!(token.text, &text.as_bytes()[token.offset as usize..end as usize]);
            }
        }
    }
}
