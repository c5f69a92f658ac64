//! Finds the code that the project's own compiler builds and that clang did not see.
//!
//! The two may put a macro's expansion on different lines, so lines are never compared one by one:
//! only the stretches between conditional directives, and the conditions of whole functions.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use evocov_model::code::{Code, Function, Location};
use evocov_model::unseen::{Extent, Unseen};
use evocov_project::Unit;

use super::real::RealText;
use crate::outline::last_line;
use crate::preprocess::Preprocessed;
use crate::tokens::{self, Token};

type Lines = BTreeMap<u32, Vec<u8>>;

/// One of the project's files, as each compiler has read it.
struct File<'a> {
    name: String,
    real: &'a Lines,
    seen: Lines,
    /// Each with its lines.
    functions: Vec<(&'a Function, RangeInclusive<u32>)>,
}

pub fn compare(
    unit: &Unit,
    root: &Path,
    code: &Code,
    source: &Preprocessed,
    real: &RealText,
) -> Vec<Unseen> {
    let compiler = unit.compiler.file_name().unwrap_or_default().to_string_lossy();
    let has_openmp = unit.own_flags.visible.iter().any(|flag| flag == "-fopenmp");
    let mut seen = BTreeMap::<&Path, Lines>::new();
    for line in source.lines.iter().filter(|line| !line.is_system) {
        let lines = seen.entry(Path::new(&source.files[line.file].path)).or_default();
        let span = source.line_span(line.start);
        lines.entry(line.number).or_default().extend(source.slice(span.start, span.end));
    }

    let mut found = Vec::new();
    for (path, real) in real.iter().filter(|(_, lines)| !lines.is_empty()) {
        let name = match *path == unit.source {
            true => unit.path.clone(),
            false => evocov_project::name_of(path, root, &unit.mounts),
        };
        let functions = code.functions.iter().filter(|function| function.location.file == name);
        let functions = functions
            .map(|function| (function, function.location.line..=last_line(function, source)));
        let (functions, seen) =
            (functions.collect(), seen.remove(path.as_path()).unwrap_or_default());
        let file = File { name, real, seen, functions };
        let mut own = file.skipped_stretches(&std::fs::read(path).unwrap_or_default(), &compiler);
        own.extend(file.further_conditions(&own, &compiler));
        if has_openmp {
            own.extend(file.parallel_regions());
        }
        found.extend(own);
    }
    found
}

fn text_of(lines: &Lines, range: &RangeInclusive<u32>) -> Vec<u8> {
    lines.range(range.clone()).flat_map(|(_, text)| text).copied().collect()
}

fn conditions_in(text: &[u8]) -> usize {
    tokens::branching(&tokens::split(text)).count()
}

/// The lines between one conditional directive and the next, which a compiler keeps or skips together.
fn stretches(original: &[u8]) -> Vec<RangeInclusive<u32>> {
    let (mut found, mut first) = (Vec::new(), 1);
    for pair in tokens::split_with_directives(original).windows(2) {
        let is_conditional =
            [&b"if"[..], b"el", b"endif"].iter().any(|start| pair[1].text.starts_with(start));
        if pair[0].text == b"#" && is_conditional && pair[0].line >= first {
            found.push(first..=pair[0].line);
            first = pair[0].line + 1;
        }
    }
    found.push(first..=u32::MAX);
    found
}

/// Attributes and punctuation alone do nothing.
fn has_statement(tokens: &[Token]) -> bool {
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        at = match (token.text, tokens.get(at + 1).map(|next| next.text)) {
            (b"__attribute__", Some(b"(")) => {
                tokens::after_group(tokens, at + 1).unwrap_or(tokens.len())
            }
            (b"[", Some(b"[")) => tokens::after_group(tokens, at).unwrap_or(tokens.len()),
            _ if token.is_identifier() => return true,
            _ => at + 1,
        };
    }
    false
}

fn has_function_body(tokens: &[Token]) -> bool {
    const BEFORE_BODY: [&[u8]; 5] = [b")", b"const", b"noexcept", b"override", b"final"];
    let is_type = tokens.iter().any(|token| matches!(token.text, b"struct" | b"union" | b"enum"));
    let opens =
        tokens.windows(2).any(|pair| BEFORE_BODY.contains(&pair[0].text) && pair[1].text == b"{");
    // `struct __attribute__((packed)) {` looks the same.
    opens
        && !(is_type
            && tokens.iter().all(|token| token.text != b"return")
            && tokens.iter().any(|token| token.text == b"__attribute__"))
}

impl File<'_> {
    fn unseen(&self, line: u32, description: String, conditions: usize) -> Unseen {
        let location = Location { file: self.name.clone(), line };
        let around = self.functions.iter().find(|(_, lines)| lines.contains(&line));
        Unseen {
            function: around.map(|(function, _)| function.name().to_owned()),
            ..Unseen::new(location, description, Extent::Goals(2 * conditions))
        }
    }

    fn skipped_stretches(&self, original: &[u8], compiler: &str) -> Vec<Unseen> {
        let mut found = Vec::new();
        for stretch in stretches(original) {
            let Some((&line, _)) = self.real.range(stretch.clone()).next() else { continue };
            if self.seen.range(stretch.clone()).next().is_some() {
                continue;
            }
            let text = text_of(self.real, &stretch);
            let unseen = self.unseen(
                line,
                format!("code that {compiler} builds and clang does not"),
                conditions_in(&text),
            );
            let is_code = if unseen.function.is_some() { has_statement } else { has_function_body };
            if is_code(&tokens::split(&text)) {
                found.push(unseen);
            }
        }
        found
    }

    /// A macro may stand for other code with each compiler.
    fn further_conditions(&self, known: &[Unseen], compiler: &str) -> Vec<Unseen> {
        let mut found = Vec::new();
        for (_, lines) in &self.functions {
            let [real, seen] =
                [self.real, &self.seen].map(|text| conditions_in(&text_of(text, lines)));
            if real > seen && !known.iter().any(|unseen| lines.contains(&unseen.location.line)) {
                let description = format!("conditions that only {compiler} gets from its macros");
                found.push(self.unseen(*lines.start(), description, real - seen));
            }
        }
        found
    }

    fn parallel_regions(&self) -> Vec<Unseen> {
        let is_parallel =
            |text: &[u8]| text.trim_ascii_start().starts_with(b"#pragma omp parallel");
        let regions = self.real.iter().filter(|(_, text)| is_parallel(text));
        let description = "a parallel region of -fopenmp, which tests run on one thread";
        regions.map(|(line, _)| self.unseen(*line, description.to_owned(), 0)).collect()
    }
}
