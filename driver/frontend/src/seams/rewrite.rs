//! Carries seams from the preprocessed text back into the project's own files, since gcc rejects
//! what clang has preprocessed. A seam may lie within a macro, so a line that has one is replaced
//! by its expansion. All else stays, and every line keeps its number.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;

use evocov_model::literal;
use evocov_model::syntax::Span;

use super::{Foreign, PLACEHOLDER, Seams};
use crate::preprocess::Preprocessed;
use crate::tokens::{self, Token};

/// By line of a file: whether it has changed, and its expansion. A `_Pragma` splits a line.
type Expansions = BTreeMap<u32, (bool, Vec<u8>)>;

/// Lines whose parentheses take longer to agree with those of their expansions are no macro's call.
const LONGEST_CALL: usize = 16;

impl Seams {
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
                .map(|it| format!("_Pragma({})", literal::string(it)));
            if foreign.can_rewrite(source, line.start)
                && (pragma.is_some() || !new.trim_ascii_start().starts_with(b"#"))
            {
                let (has_changed, text) =
                    files.entry(line.file).or_default().entry(line.number).or_default();
                *has_changed |= old != new || foreign.changed_lines.contains(&number);
                text.extend(pragma.as_ref().map_or(new, |it| it.as_bytes()).iter().chain(b" "));
            }
        }
        let rewritten = files.into_iter().filter_map(|(file, lines)| {
            let path = &source.files[file].path;
            let original = lines.values().any(|it| it.0).then(|| std::fs::read(path).ok())??;
            Some((path.clone(), replace_lines(&original, &lines)))
        });
        rewritten.collect()
    }

    /// What a copy needs before its first line. Assembly that no function uses has no stub.
    pub fn preamble(&self) -> String {
        format!("{}void {PLACEHOLDER}(int, ...);\n{}", evocov_support::SEAMS, self.declarations)
    }
}

fn depth(tokens: &[Token]) -> i32 {
    tokens.iter().map(|it| i32::from(it.text == b"(") - i32::from(it.text == b")")).sum()
}

/// The lines to replace, each with its tokens up to the next line that has an expansion. The lines
/// of one call of a macro are replaced together.
fn changed<'a>(all: &[Token], expansions: &'a Expansions) -> Vec<(u32, Range<usize>, &'a [u8])> {
    let nexts = expansions.keys().skip(1).chain([&u32::MAX]);
    let lines =
        Vec::from_iter(expansions.iter().zip(nexts).map(|((number, (is_changed, text)), next)| {
            let [first, end] = [number, next].map(|line| all.partition_point(|it| it.line < *line));
            let surplus = depth(&all[first..end]) - depth(&tokens::split(text));
            (*is_changed, surplus, (*number, first..end, &text[..]))
        }));
    let (mut rest, mut found) = (&lines[..], Vec::new());
    while !rest.is_empty() {
        let is_whole = |count: &usize| rest[..*count].iter().map(|it| it.1).sum::<i32>() == 0;
        let count = (1..=rest.len().min(LONGEST_CALL)).find(is_whole).unwrap_or(1);
        if rest[..count].iter().any(|it| it.0) {
            found.extend(rest[..count].iter().map(|it| it.2.clone()));
        }
        rest = &rest[count..];
    }
    found
}

/// Only tokens are replaced, so comments and directives stay.
fn replace_lines(original: &[u8], expansions: &Expansions) -> Vec<u8> {
    let (all, mut result, mut done) = (tokens::split(original), Vec::new(), 0);
    for (number, Range { start: first, end }, text) in changed(&all, expansions) {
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
        let lines = lines.map(|(line, is_changed, text)| (line, (is_changed, text.into())));
        let text = replace_lines(b"x++;\nNOTHING(a,\nb);\nONE;", &lines.into());
        assert_eq!(String::from_utf8(text).unwrap(), "seam();\n\n;\nONE;");
    }
}
