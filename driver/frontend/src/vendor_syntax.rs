//! Respells in GNU C what vendors' compilers add to the language, where no macro could: placement
//! by `@`, `__packed`, assembly in braces and some pragmas.
//!
//! Each token is replaced on its own, so no line is added or lost.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::syntax::Span;

use crate::preprocessed::Preprocessed;
use crate::tokens::{self, Token};

pub const ASSEMBLY_KEYWORDS: [&[u8]; 3] = [b"asm", b"__asm", b"__asm__"];
/// This stands in the text for the `#include` of a compiler's own header of intrinsics.
pub const INTRINSICS_PRAGMA: &str = "#pragma evocov intrinsics";
const PACKED: &str = "__attribute__((packed))";

struct Respeller<'a> {
    all: &'a [Token<'a>],
    /// The new text of each token that changes, by its index.
    changes: BTreeMap<usize, String>,
}

/// Returns the lines that have changed, counted from 1.
pub fn respell(source: &mut Preprocessed) -> BTreeSet<u32> {
    let all = tokens::split_with_hashes(&source.text);
    let mut respeller = Respeller { all: &all, changes: BTreeMap::new() };
    respeller.run();
    let mut changes = BTreeMap::new();
    for (at, text) in respeller.changes {
        changes.insert(Span { start: all[at].offset, end: all[at].end() }, text);
    }
    for line in source.lines.iter().filter(|line| source.text[line.start as usize] == b'#') {
        let text = source.text_of(source.line_span(line.start)).trim_ascii_end();
        let span = Span { start: line.start, end: line.start + text.len() as u32 };
        changes.extend(pragma(text).map(|new| (span, new)));
    }
    let lines = changes.keys().map(|span| source.line_of(span.start)).collect();
    source.replace(&changes);
    lines
}

/// gcc's form of a pragma that changes what the code means.
fn pragma(line: &[u8]) -> Option<String> {
    let words = tokens::split(line.strip_prefix(b"#pragma")?);
    match Vec::from_iter(words.iter().map(|token| token.text))[..] {
        [b"WEAK", b"(", _, b")", ..] => Some(format!("#pragma weak {}", words[2].word())),
        [b"evocov", b"intrinsics"] => {
            Some("#pragma GCC diagnostic ignored \"-Wimplicit-function-declaration\"".to_owned())
        }
        // These save and restore the state of all pragmas, of which only the packing matters.
        [b"push" | b"pop"] => Some(format!("#pragma pack({})", words[0].word())),
        _ => None,
    }
}

impl Respeller<'_> {
    fn run(&mut self) {
        // For each open brace, whether it holds the members of a struct or a union.
        let mut braces = Vec::new();
        let mut at = 0;
        while at < self.all.len() {
            let mut next = at + 1;
            match self.text(at) {
                b"{" => braces.push((1..=2).any(|back| self.is_record(at.wrapping_sub(back)))),
                b"}" => _ = braces.pop(),
                b"@" => self.placement_by_sign(at),
                b"__at" => {
                    if let Some(end) = tokens::after_parentheses(self.all, next) {
                        self.place_at_address(at, end);
                    }
                }
                b"__packed" | b"__packed__" => self.packed(at, braces.last() == Some(&true)),
                b"interrupt" if self.is_interrupt_keyword(at) => self.set(at, ""),
                word if ASSEMBLY_KEYWORDS.contains(&word) => {
                    let end = self.assembly_block(at).or_else(|| self.assembly_function(at));
                    next = end.unwrap_or(next);
                }
                _ => {}
            }
            at = next;
        }
    }

    /// This is empty beyond either end.
    fn text(&self, at: usize) -> &[u8] {
        self.all.get(at).map_or(b"", |token| token.text)
    }

    fn is_word(&self, at: usize) -> bool {
        self.all.get(at).is_some_and(Token::is_identifier)
    }

    fn is_record(&self, at: usize) -> bool {
        matches!(self.text(at), b"struct" | b"union")
    }

    fn set(&mut self, at: usize, text: impl Into<String>) {
        self.changes.insert(at, text.into());
    }

    fn erase(&mut self, tokens: std::ops::Range<usize>) {
        self.changes.extend(tokens.map(|at| (at, String::new())));
    }

    /// Elsewhere the word may be a name, but no name can stand in these two places.
    fn is_interrupt_keyword(&self, at: usize) -> bool {
        self.text(at + 1) == b"void"
            || (self.text(at.wrapping_sub(1)) == b"void"
                && self.is_word(at + 1)
                && !self.text(at + 1).starts_with(b"__attribute"))
    }

    /// Reads `@ address` or `@ "section"`, if it follows a declarator.
    fn placement_by_sign(&mut self, at: usize) {
        let before = at.wrapping_sub(1);
        let follows_declarator = matches!(self.text(before), b"]" | b")")
            || (self.is_word(before) && self.text(before) != b"return");
        let rest = self.all[at..].iter();
        let length =
            rest.take_while(|token| !matches!(token.text, b";" | b"," | b"=" | b"{")).count();
        let end = at + length;
        if !follows_declarator || length < 2 {
            return;
        }
        // A function's definition can have no attribute there, and tests need no section for it.
        if self.text(at + 1).starts_with(b"\"") && self.text(end) != b"{" {
            self.set(at, "__attribute__((section(");
            self.set(end - 1, format!("{})))", self.all[end - 1].word()));
        } else {
            self.place_at_address(at, end);
        }
    }

    /// The variable gets ordinary memory. A constant one with no initialiser holds whatever the
    /// device has there, so it becomes one that nobody defines, which tests can set.
    fn place_at_address(&mut self, at: usize, end: usize) {
        self.erase(at..end);
        let start = tokens::declaration_start(self.all, at);
        let has = |word: &[u8]| self.all[start..at].iter().any(|token| token.text == word);
        let is_read_only = has(b"const") && !has(b"*") && !has(b"(") && !has(b"=");
        if self.text(end) == b";" && is_read_only && !has(b"static") && !has(b"extern") {
            let first = self.changes.get(&start).cloned().unwrap_or(self.all[start].word().into());
            self.set(start, format!("extern {first}"));
        }
    }

    /// The keyword may stand before `struct`, where the attribute would be ignored. On what a
    /// pointer leads to it changes no layout.
    fn packed(&mut self, at: usize, is_in_record: bool) {
        let before = self.text(at.wrapping_sub(1));
        let is_attribute = self.all[at.saturating_sub(8)..at]
            .iter()
            .any(|token| token.text.starts_with(b"__attribute"));
        if is_attribute && matches!(before, b"(" | b",") {
            return;
        }
        let is_after_record = before == b"}" || self.is_record(at.wrapping_sub(1));
        let qualifiers = self.all[at + 1..].iter();
        let keyword = at
            + 1
            + qualifiers.take_while(|token| matches!(token.text, b"const" | b"volatile")).count();
        if self.is_record(keyword) && [1, 2].iter().any(|ahead| self.text(keyword + ahead) == b"{")
        {
            self.set(at, "");
            self.set(keyword, format!("{} {PACKED}", self.all[keyword].word()));
            return;
        }
        let mut rest = self.all[at..].iter().take_while(|token| !matches!(token.text, b";" | b"["));
        let is_member = is_in_record && rest.all(|token| token.text != b"*");
        self.set(at, if is_after_record || is_member { PACKED } else { "" });
    }

    /// Makes a statement with the first instruction of `__asm { ... }`. Returns where it ends.
    fn assembly_block(&mut self, at: usize) -> Option<usize> {
        if self.text(at + 1) != b"{" {
            return None;
        }
        let end = tokens::after_group(self.all, at + 1)?;
        let inside = &self.all[at + 2..end - 1];
        let first =
            inside.iter().take_while(|token| token.line == inside[0].line && token.text != b";");
        let words = Vec::from_iter(first.filter(|token| token.is_identifier()).map(Token::word));
        self.erase(at + 1..end);
        self.set(at + 1, format!("(\"{}\");", words.join(" ")));
        Some(end)
    }

    /// Leaves only a declaration of `__asm void f(void) { ... }`, so that it becomes a stub. Returns
    /// where it ends.
    fn assembly_function(&mut self, at: usize) -> Option<usize> {
        let head = self.all[at..].iter();
        let open =
            at + head.take_while(|token| token.is_identifier() || token.text == b"*").count();
        let body = tokens::after_parentheses(self.all, open)?;
        if open < at + 2 || self.text(body) != b"{" {
            return None;
        }
        let end = tokens::after_group(self.all, body)?;
        for word in tokens::declaration_start(self.all, at)..open {
            if word == at
                || matches!(self.text(word), b"static" | b"inline" | b"__inline" | b"__inline__")
            {
                self.set(word, "");
            }
        }
        self.erase(body..end);
        self.set(body, ";");
        Some(end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::preprocessed::LineOrigin;

    #[test]
    fn vendors_words_become_gcc_s() {
        for (vendor, gnu) in [
            ("int a[2] @ (0x20 + 4) = {1};", "int a[2] = {1};"),
            ("int a @ \".x\";", "int a __attribute__((section( \".x\")));"),
            ("void f() @ \"RAM\" {} const int b __at(8);", "void f() {} extern const int b ;"),
            ("typedef __packed struct {} t;", "typedef struct __attribute__((packed)) {} t;"),
            ("struct s { __packed int *p; };", "struct s { int *p; };"),
            ("interrupt void f() { __asm { MOV r0, #1 } }", "void f() { __asm (\"MOV r0\"); }"),
            ("static __asm int f(int a) { mov r0, #1 }", "int f(int a) ;"),
            ("#pragma WEAK (f)", "#pragma weak f"),
            ("int f(int interrupt) { return @P1; }", "int f(int interrupt) { return @P1; }"),
        ] {
            let lines = vec![LineOrigin::FIRST];
            let mut source = Preprocessed { text: vendor.into(), lines, ..Preprocessed::default() };
            respell(&mut source);
            let text = String::from_utf8(source.text).unwrap();
            assert_eq!(Vec::from_iter(text.split_whitespace()).join(" "), gnu);
        }
    }
}
