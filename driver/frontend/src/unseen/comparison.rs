//! Finds the code that the project's own compiler builds and that clang did not see.
//!
//! The two may put a macro's expansion on different lines, so lines are never compared one by one.
//! What is compared is whether each region between conditional directives is kept, and how many
//! conditions each function has.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::Path;

use evocov_model::code::{Code, Function, Location};
use evocov_model::unseen::{Extent, Unseen};
use evocov_project::Unit;

use super::real::{KeptText, NumberedLines, RealText};

use crate::preprocessed::Preprocessed;
use crate::tokens::{self, Token};

#[derive(Default)]
pub struct CompilerComparison {
    pub unseen: Vec<Unseen>,
    /// One compiler keeps some code or definition that the other skips.
    pub differs: bool,
}

/// One of the project's files, as each compiler has read it.
struct ComparedFile<'a> {
    name: String,
    original: Vec<u8>,
    /// What the project's compiler keeps of it.
    real: &'a KeptText,
    /// What clang keeps of it.
    seen: KeptText,
    /// The functions that it defines, each with its range of lines.
    functions: Vec<(&'a Function, RangeInclusive<u32>)>,
}

pub fn compare(
    unit: &Unit,
    root: &Path,
    code: &Code,
    source: &Preprocessed,
    real: &RealText,
) -> CompilerComparison {
    let compiler = unit.compiler.file_name().unwrap_or_default().to_string_lossy();
    let mut seen = kept_by_clang(source);
    let mut files = Vec::new();
    for (path, real) in real.iter().filter(|(_, kept)| kept.keeps(&(0..=u32::MAX))) {
        let name = if *path == unit.source {
            unit.path.clone()
        } else {
            evocov_project::name_of(path, root, &unit.mounts)
        };
        let own = code.functions.iter().filter(|function| function.location.file == name);
        files.push(ComparedFile {
            functions: own.map(|own| (own, own.location.line..=source.last_line(own))).collect(),
            name,
            original: std::fs::read(path).unwrap_or_default(),
            real,
            seen: seen.remove(path.as_path()).unwrap_or_default(),
        });
    }

    let mut found = CompilerComparison::default();
    // The macros that are defined in a region that only the project's compiler keeps.
    let mut macros = BTreeSet::new();
    for file in &files {
        for region in conditional_regions(&file.original) {
            let is_real = file.real.keeps(&region);
            let is_seen = file.seen.keeps(&region);
            found.differs |= is_real != is_seen;
            if is_real && !is_seen {
                found.unseen.extend(file.skipped_code(&region, &compiler));
                let definitions = file.real.definitions.range(region);
                macros.extend(definitions.filter_map(|(_, text)| meaningful_macro(text)));
            }
        }
    }
    for file in &files {
        let further = file.other_expansions(&found.unseen, &macros, &compiler);
        found.differs |= !further.is_empty();
        found.unseen.extend(further);
        if unit.own_flags.visible.iter().any(|flag| flag == "-fopenmp") {
            found.unseen.extend(file.parallel_regions());
        }
    }
    found
}

/// The identifiers in the regions that the preprocessor has skipped. What stands under `#if 0` is in
/// no configuration, and does not count.
pub fn compiled_out_names(source: &Preprocessed) -> BTreeSet<String> {
    let (mut names, mut files) = (BTreeSet::new(), kept_by_clang(source));
    files.entry(Path::new(&source.files[0].path)).or_default();
    for (path, kept) in files {
        let original = std::fs::read(path).unwrap_or_default();
        let words = tokens::split_with_directives(&original);
        for region in conditional_regions(&original).into_iter().filter(|lines| !kept.keeps(lines))
        {
            let start = words.partition_point(|word| word.line < *region.start());
            let end = words.partition_point(|word| word.line <= *region.end());
            if !matches!(&words[..start], [.., test, value] if test.text == b"if" && value.text == b"0")
            {
                let identifiers = words[start..end].iter().filter(|word| word.is_identifier());
                names.extend(identifiers.map(|word| word.word().into_owned()));
            }
        }
    }
    names
}

/// What clang has made of each of the project's files.
fn kept_by_clang(source: &Preprocessed) -> BTreeMap<&Path, KeptText> {
    let mut files = BTreeMap::<&Path, KeptText>::new();
    let path = |file: usize| Path::new(&source.files[file].path);
    for line in source.lines.iter().filter(|line| !line.is_system) {
        let span = source.line_span(line.start);
        files.entry(path(line.file)).or_default().add(line.number, source.text_of(span));
    }
    for line in &source.definition_lines {
        files.entry(path(line.file)).or_default().definitions.insert(line.number, Vec::new());
    }
    files
}

fn text_of(lines: &NumberedLines, range: &RangeInclusive<u32>) -> Vec<u8> {
    lines.range(range.clone()).flat_map(|(_, text)| text).copied().collect()
}

fn conditions_in(text: &[u8]) -> usize {
    tokens::branching(&tokens::split(text)).count()
}

/// The lines between one conditional directive and the next, which a compiler keeps or skips
/// together.
fn conditional_regions(original: &[u8]) -> Vec<RangeInclusive<u32>> {
    let mut found = Vec::new();
    let mut first = 1;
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

/// The tokens that are not part of an attribute or a pragma. Those change nothing that a test could
/// see.
fn without_attributes<'a>(tokens: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut kept = Vec::new();
    let mut at = 0;
    while let Some(token) = tokens.get(at) {
        let end = match (token.text, tokens.get(at + 1).map(|next| next.text)) {
            (b"__attribute__" | b"_Pragma", Some(b"(")) => tokens::after_group(tokens, at + 1),
            (b"[", Some(b"[")) => tokens::after_group(tokens, at),
            _ => {
                kept.push(*token);
                Some(at + 1)
            }
        };
        at = end.unwrap_or(tokens.len());
    }
    kept
}

/// Whether the tokens are more than attributes and punctuation.
fn has_meaning(tokens: &[Token]) -> bool {
    without_attributes(tokens)
        .iter()
        .any(|token| token.text.len() > 1 || !token.text[0].is_ascii_punctuation())
}

fn has_function_body(tokens: &[Token]) -> bool {
    const BEFORE_BODY: [&[u8]; 5] = [b")", b"const", b"noexcept", b"override", b"final"];
    let tokens = without_attributes(tokens);
    tokens.windows(2).any(|pair| BEFORE_BODY.contains(&pair[0].text) && pair[1].text == b"{")
}

/// The name of the macro in the text after a `#define`, unless it stands for attributes alone.
fn meaningful_macro(definition: &[u8]) -> Option<&[u8]> {
    let tokens = tokens::split_with_directives(definition);
    let body = tokens::macro_body_start(&tokens)?;
    has_meaning(&tokens[body..]).then_some(tokens[0].text)
}

impl ComparedFile<'_> {
    fn unseen(&self, line: u32, description: String, conditions: usize) -> Unseen {
        let location = Location { file: self.name.clone(), line };
        let around = self.functions.iter().find(|(_, lines)| lines.contains(&line));
        Unseen {
            function: around.map(|(function, _)| function.name().to_owned()),
            ..Unseen::new(location, description, Extent::Goals(2 * conditions))
        }
    }

    /// Describes a region that clang skips, unless it has only declarations.
    fn skipped_code(&self, region: &RangeInclusive<u32>, compiler: &str) -> Option<Unseen> {
        let (line, _) = self.real.code.range(region.clone()).next()?;
        let text = text_of(&self.real.code, region);
        let description = format!("code that {compiler} builds and clang does not");
        let unseen = self.unseen(*line, description, conditions_in(&text));
        let is_code = if unseen.function.is_some() { has_meaning } else { has_function_body };
        is_code(&tokens::split(&text)).then_some(unseen)
    }

    /// Finds the functions in which a macro stands for different code with each compiler, apart
    /// from those that have `known` unseen code. `macros` are those that are known to differ.
    fn other_expansions(
        &self,
        known: &[Unseen],
        macros: &BTreeSet<&[u8]>,
        compiler: &str,
    ) -> Vec<Unseen> {
        let mut uses = if macros.is_empty() { Vec::new() } else { tokens::split(&self.original) };
        uses.retain(|token| macros.contains(token.text));
        let mut found = Vec::new();
        for (_, lines) in &self.functions {
            let is_in_it =
                |place: &Location| place.file == self.name && lines.contains(&place.line);
            if known.iter().any(|unseen| is_in_it(&unseen.location)) {
                continue;
            }
            let [real, seen] =
                [&self.real.code, &self.seen.code].map(|text| conditions_in(&text_of(text, lines)));
            // A macro on the first line is part of the declaration, such as another word for
            // `inline`.
            let used = uses
                .iter()
                .find(|token| lines.contains(&token.line) && token.line > *lines.start());
            if real > seen {
                let description = format!("conditions that only {compiler} gets from its macros");
                found.push(self.unseen(*lines.start(), description, real - seen));
            } else if let Some(token) = used {
                let name = token.word();
                found.push(self.unseen(
                    token.line,
                    format!("{name}, which {compiler} defines otherwise than clang"),
                    0,
                ));
            }
        }
        found
    }

    fn parallel_regions(&self) -> Vec<Unseen> {
        let regions =
            self.real.pragmas.iter().filter(|(_, text)| text.starts_with(b"omp parallel"));
        let description = "a parallel region of -fopenmp, which tests run on one thread";
        regions.map(|(line, _)| self.unseen(*line, description.to_owned(), 0)).collect()
    }
}
