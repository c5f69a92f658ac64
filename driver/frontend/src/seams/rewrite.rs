//! Carries seams from the preprocessed text back into the project's own files, since gcc rejects
//! what clang has preprocessed. A seam may lie within a macro, so a line that has one is replaced
//! by its expansion. All else stays, and every line keeps its number.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;

use evocov_model::literal;
use evocov_model::syntax::Span;

use super::Seams;
use crate::foreign::{Foreign, PLACEHOLDER};
use crate::preprocessed::Preprocessed;
use crate::tokens::{self, Token};

/// What one line of a file has become, after preprocessing and with its seams.
#[derive(Default)]
struct ExpandedLine {
    has_changed: bool,
    /// A `_Pragma` splits a line in the preprocessed text, and the pieces are joined again here.
    text: Vec<u8>,
    /// A pragma that has been respelt.
    new_pragma: Option<Vec<u8>>,
}

/// The expanded lines of one file, by their numbers.
type Expansions = BTreeMap<u32, ExpandedLine>;

/// A line that has an expansion, together with the following lines that have none.
#[derive(Clone)]
struct LineReplacement<'a> {
    number: u32,
    /// The indexes of the original tokens.
    tokens: Range<usize>,
    expansion: &'a ExpandedLine,
    /// How many more parentheses the original tokens leave open than the expansion does.
    surplus: i32,
}

/// A call of a macro is taken to span at most this many lines that have an expansion.
const LONGEST_CALL: usize = 16;

impl Seams {
    /// Returns the path and the new text of each file that has a seam or foreign code.
    pub fn rewrite(&self, source: &Preprocessed, foreign: &Foreign) -> Vec<(OsString, Vec<u8>)> {
        if self.edits.is_empty() && foreign.changed_lines.is_empty() {
            return Vec::new();
        }
        let seamed =
            self.edits.apply(&source.text, Span { start: 0, end: source.text.len() as u32 });
        let is_break = |byte: &u8| *byte == b'\n';
        let texts = source.text.split(is_break).zip(seamed.split(is_break));
        let mut files = BTreeMap::<usize, Expansions>::new();
        for ((line, (old, new)), number) in source.lines.iter().zip(texts).zip(1..) {
            let pragma = new
                .trim_ascii()
                .strip_prefix(b"#pragma")
                .map(|pragma| format!("_Pragma({})", literal::string(pragma)));
            if foreign.can_rewrite(source, line.start)
                && (pragma.is_some() || !new.trim_ascii_start().starts_with(b"#"))
            {
                let expansion = files.entry(line.file).or_default().entry(line.number).or_default();
                let has_changed = old != new || foreign.changed_lines.contains(&number);
                if has_changed && pragma.is_some() {
                    expansion.new_pragma = Some(new.trim_ascii().to_vec());
                } else {
                    expansion.has_changed |= has_changed;
                }
                expansion.text.extend(pragma.as_ref().map_or(new, String::as_bytes));
                expansion.text.push(b' ');
            }
        }
        let mut rewritten = Vec::new();
        for (file, lines) in files {
            let path = &source.files[file].path;
            if lines.values().any(|line| line.has_changed || line.new_pragma.is_some())
                && let Ok(original) = std::fs::read(path)
            {
                let text = replace_lines(&original, &lines);
                rewritten.push((path.clone(), replace_pragmas(&text, &lines)));
            }
        }
        rewritten
    }

    /// The declarations that a rewritten file needs before its first line. The placeholder is among
    /// them, since assembly that no function uses gets no stub.
    pub fn preamble(&self) -> String {
        format!("{}void {PLACEHOLDER}(int, ...);\n{}", evocov_support::SEAMS, self.declarations)
    }
}

/// How many parentheses the tokens leave open.
fn depth(tokens: &[Token]) -> i32 {
    tokens.iter().map(|token| i32::from(token.text == b"(") - i32::from(token.text == b")")).sum()
}

/// The lines to replace. Those of one call of a macro are replaced together, and a call ends where
/// the parentheses of the original and of the expansion agree again.
fn changed<'a>(all: &[Token], expansions: &'a Expansions) -> Vec<LineReplacement<'a>> {
    let next_numbers = expansions.keys().skip(1).chain([&u32::MAX]);
    let mut lines = Vec::new();
    for ((&number, expansion), &next) in expansions.iter().zip(next_numbers) {
        let [first, end] =
            [number, next].map(|line| all.partition_point(|token| token.line < line));
        let surplus = depth(&all[first..end]) - depth(&tokens::split(&expansion.text));
        lines.push(LineReplacement { number, tokens: first..end, expansion, surplus });
    }
    let mut rest = &lines[..];
    let mut found = Vec::new();
    while !rest.is_empty() {
        let is_whole =
            |count: &usize| rest[..*count].iter().map(|line| line.surplus).sum::<i32>() == 0;
        let count = (1..=rest.len().min(LONGEST_CALL)).find(is_whole).unwrap_or(1);
        let (call, later) = rest.split_at(count);
        if call.iter().any(|line| line.expansion.has_changed) {
            found.extend_from_slice(call);
        }
        rest = later;
    }
    found
}

/// A comment that starts on a pragma's line stays, since it may end on another.
fn replace_pragmas(text: &[u8], expansions: &Expansions) -> Vec<u8> {
    let mut result = Vec::new();
    for (mut line, number) in text.split_inclusive(|byte| *byte == b'\n').zip(1..) {
        if let Some(pragma) = expansions.get(&number).and_then(|own| own.new_pragma.as_ref())
            && line.trim_ascii_start().starts_with(b"#")
            && let Some(last) = tokens::split_with_directives(line).last()
        {
            result.extend_from_slice(pragma);
            line = &line[last.end() as usize..];
        }
        result.extend_from_slice(line);
    }
    result
}

/// Only tokens are replaced, so comments and directives stay.
fn replace_lines(original: &[u8], expansions: &Expansions) -> Vec<u8> {
    let all = tokens::split_with_hashes(original);
    let mut result = Vec::new();
    let mut done = 0;
    for LineReplacement { number, tokens, expansion, .. } in changed(&all, expansions) {
        let Range { start: first, end } = tokens;
        let text = &expansion.text;
        let wanted = depth(&tokens::split(text));
        for at in first..end {
            let gap = &original[done..all[at].offset as usize];
            // What follows a directive is switched off, unless a macro's arguments go on there.
            if at > first
                && all[at].line > number
                && gap.contains(&b'#')
                && depth(&all[first..at]) <= wanted
            {
                break;
            }
            result.extend_from_slice(gap);
            result.extend_from_slice(if at == first { text.trim_ascii() } else { b"" });
            done = all[at].end() as usize;
        }
    }
    result.extend_from_slice(&original[done..]);
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_s_call_is_replaced_on_all_its_lines() {
        let lines = [(1, true, "seam();"), (3, false, ";"), (4, false, "1;")];
        let lines = lines.map(|(line, has_changed, text)| {
            (line, ExpandedLine { has_changed, text: text.into(), new_pragma: None })
        });
        let text = replace_lines(b"x++;\nNOTHING(a,\nb);\nONE;", &lines.into());
        assert_eq!(String::from_utf8(text).unwrap(), "seam();\n\n;\nONE;");
    }
}
