//! Carries seams from the preprocessed text back into the project's own files, since gcc rejects
//! what clang has preprocessed. A seam may lie within a macro, so a line that has one is replaced
//! by its expansion. All else stays, and every line keeps its number.

use std::collections::BTreeMap;
use std::ffi::OsString;

use evocov_model::literal;
use evocov_model::syntax::Span;

use super::{Foreign, PLACEHOLDER, Seams};
use crate::preprocess::Preprocessed;
use crate::tokens::{self, Token};

/// What takes the place of a line of a file.
struct Expansion {
    text: Vec<u8>,
    /// The next line of the file that has an expansion of its own.
    next: u32,
}

impl Seams {
    pub fn rewrite(&self, source: &Preprocessed, foreign: &Foreign) -> Vec<(OsString, Vec<u8>)> {
        if self.edits.is_empty() && foreign.changed_lines.is_empty() {
            return Vec::new();
        }
        let seamed =
            self.edits.apply(&source.text, Span { start: 0, end: source.text.len() as u32 });
        let is_break = |byte: &u8| *byte == b'\n';
        let texts = source.text.split(is_break).zip(seamed.split(is_break));
        // By file and line: whether it has changed, and its text. A `_Pragma` splits a line.
        let mut files = BTreeMap::<usize, BTreeMap<u32, (bool, Vec<u8>)>>::new();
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
            let nexts = lines.keys().skip(1).copied().chain([u32::MAX]);
            let changed = lines.iter().zip(nexts).filter(|((_, line), _)| line.0);
            let expansions = changed
                .map(|((number, line), next)| (*number, Expansion { text: line.1.clone(), next }));
            let (expansions, path) = (Vec::from_iter(expansions), &source.files[file].path);
            let original = (!expansions.is_empty()).then(|| std::fs::read(path).ok())??;
            Some((path.clone(), replace_lines(&original, &expansions)))
        });
        rewritten.collect()
    }

    /// What a copy needs before its first line. Assembly that no function uses has no stub.
    pub fn preamble(&self) -> String {
        format!("{}void {PLACEHOLDER}(int, ...);\n{}", evocov_support::SEAMS, self.declarations)
    }
}

/// Only tokens are replaced, so comments and directives stay.
fn replace_lines(original: &[u8], expansions: &[(u32, Expansion)]) -> Vec<u8> {
    let (all, mut result, mut done) = (tokens::split(original), Vec::new(), 0);
    let depth = |tokens: &[Token]| {
        tokens.iter().map(|it| i32::from(it.text == b"(") - i32::from(it.text == b")")).sum::<i32>()
    };
    for (number, Expansion { text, next }) in expansions {
        let [first, end] = [number, next].map(|line| all.partition_point(|it| it.line < *line));
        let wanted = depth(&tokens::split(text));
        for at in first..end {
            let gap = &original[done..all[at].offset as usize];
            // What follows a directive is switched off, unless a macro's arguments go on there.
            if at > first
                && all[at].line > *number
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
