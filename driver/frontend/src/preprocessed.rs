//! A unit's preprocessed text, with a map back to the files and lines that it came from.
//!
//! Every `Span` in the model is a range of bytes of this text. The text has no line markers and so
//! no absolute path, which makes what is compiled from it the same in any folder.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsString;
use std::path::PathBuf;

use evocov_model::code::{Abi, Function, Location};
use evocov_model::syntax::Span;
use serde::{Deserialize, Serialize};

use crate::sections::SectionAttribute;
use crate::tokens::{self, Token};

#[derive(Default, Serialize, Deserialize)]
pub struct Preprocessed {
    pub text: Vec<u8>,
    pub abi: Abi,
    /// `inline` has its GNU meaning rather than that of C99.
    pub gnu_inline: bool,
    /// The names that are macros at the end of the unit.
    pub macros: BTreeSet<String>,
    /// Those of `macros` that the project or its flags defined last, and not a system header.
    pub own_macros: BTreeSet<String>,
    /// See `Code::line_files`.
    pub line_files: BTreeMap<String, String>,
    /// `__LINE__`, and the macros that lead to it.
    pub line_macros: HashSet<Vec<u8>>,
    /// The files that the text came from. The first is the unit's own source.
    pub files: Vec<IncludedFile>,
    /// Each time that a file is entered, in order.
    #[serde(skip)]
    pub inclusions: Vec<Inclusion>,
    /// What follows each `#define`, in order.
    #[serde(skip)]
    pub definitions: Vec<Vec<u8>>,
    /// Where the project's own files have a `#define`.
    #[serde(skip)]
    pub definition_lines: Vec<LineOrigin>,
    #[serde(skip)]
    pub sections: Vec<SectionAttribute>,
    pub lines: Vec<LineOrigin>,
    /// The flags that give a build of the tests those predefined macros of the real build that the
    /// code asks for, and the headers of the library functions that it calls without declaring
    /// them.
    pub macro_flags: Vec<String>,
    /// How many lines come before any side file or wrapper.
    pub own_lines: u32,
    /// How many lines come before the borrowed headers, if there are any. Side files follow those.
    pub lines_before_borrowed: Option<u32>,
}

#[derive(Serialize, Deserialize)]
pub struct IncludedFile {
    pub path: OsString,
    /// Its path as it is stored and shown.
    pub name: String,
    #[serde(skip)]
    pub audience: Audience,
}

/// What a file is to a caller of the project, if it is the project's.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Audience {
    /// The unit's source, or a piece that is no header.
    #[default]
    Source,
    Private,
    Interface,
}

pub struct Inclusion {
    /// An index into `Preprocessed::files`.
    pub file: usize,
    /// The number of the inclusion that it stands in.
    pub parent: Option<usize>,
    /// This is `None` for what the compiler enters by itself.
    pub operand: Option<IncludeOperand>,
    pub is_system: bool,
    /// It has given lines of its own, other than directives.
    pub has_text: bool,
    /// How many lines of the text come before it.
    pub lines_before: u32,
    /// The unit's source does not include it, but its tests do.
    pub is_borrowed: bool,
}

/// What follows an `#include`.
pub struct IncludeOperand {
    pub name: String,
    /// It stands between `<` and `>`.
    pub is_angled: bool,
}

/// Where one line of the preprocessed text starts, and where it came from.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct LineOrigin {
    /// Its offset in the preprocessed text.
    pub start: u32,
    /// An index into `Preprocessed::files`.
    pub file: usize,
    /// Its number in that file.
    pub number: u32,
    pub is_system: bool,
}

impl LineOrigin {
    /// The first line of the unit's own source.
    pub const FIRST: Self = Self { start: 0, file: 0, number: 1, is_system: false };
}

impl Preprocessed {
    /// The path of the unit's source, as it is shown.
    pub fn unit_path(&self) -> &str {
        &self.files[0].name
    }

    /// Inserts `text`, which has no line break, into a line that is counted from 1.
    pub fn insert(&mut self, line: u32, column: u32, text: &str) {
        let at = (self.lines[line as usize - 1].start + column) as usize;
        self.text.splice(at..at, text.bytes());
        for later in &mut self.lines[line as usize..] {
            later.start += text.len() as u32;
        }
    }

    /// Replaces spans that do not overlap. Neither they nor their new texts have a line break.
    pub fn replace(&mut self, changes: &BTreeMap<Span, String>) {
        let mut text = Vec::with_capacity(self.text.len());
        let mut done = 0;
        for (span, new) in changes {
            text.extend_from_slice(self.slice(done, span.start));
            text.extend_from_slice(new.as_bytes());
            done = span.end;
        }
        text.extend_from_slice(&self.text[done as usize..]);
        let breaks = text.iter().zip(1..).filter(|(byte, _)| **byte == b'\n');
        for (line, (_, start)) in self.lines.iter_mut().skip(1).zip(breaks) {
            line.start = start;
        }
        self.text = text;
    }

    /// The section that the declaration of the name at `offset` asks for.
    pub fn section_at(&self, offset: u32) -> Option<String> {
        let name = Span { start: offset, end: offset + 1 };
        let attribute = self.sections.iter().find(|own| own.declarators.contains(name))?;
        Some(attribute.section.clone())
    }

    /// Whether `part` occurs anywhere outside system headers, even within a word.
    pub fn mentions(&self, part: &[u8]) -> bool {
        self.lines.iter().filter(|line| !line.is_system).any(|line| {
            self.text_of(self.line_span(line.start)).windows(part.len()).any(|bytes| bytes == part)
        })
    }

    /// The line of the preprocessed text that holds `offset`, counted from 1.
    pub fn line_of(&self, offset: u32) -> u32 {
        self.lines.partition_point(|line| line.start <= offset).max(1) as u32
    }

    /// Whether `offset` is in a side file or in the wrapper of a contract.
    pub fn is_spec(&self, offset: u32) -> bool {
        self.line_of(offset) > self.own_lines && !self.line(offset).is_system
    }

    /// Marks those of these headers that the unit's appendix has included.
    pub fn note_borrowed(&mut self, headers: &[PathBuf]) {
        for inclusion in self.inclusions.iter_mut().filter(|inclusion| inclusion.parent.is_none()) {
            if headers.iter().any(|header| *header == self.files[inclusion.file].path) {
                inclusion.is_borrowed = true;
                self.lines_before_borrowed.get_or_insert(inclusion.lines_before);
            }
        }
    }

    pub fn is_borrowed(&self, offset: u32) -> bool {
        let line = self.line_of(offset);
        self.lines_before_borrowed.is_some_and(|before| line > before && line <= self.own_lines)
    }

    /// The offset of a line of the preprocessed text, counted from 1.
    pub fn line_start(&self, line: u32) -> Option<u32> {
        Some(self.lines.get(line.checked_sub(1)? as usize)?.start)
    }

    /// The origin of the line that holds `offset`.
    pub fn line(&self, offset: u32) -> LineOrigin {
        self.lines.get(self.line_of(offset) as usize - 1).copied().unwrap_or(LineOrigin::FIRST)
    }

    pub fn line_span(&self, offset: u32) -> Span {
        let end = self.line_start(self.line_of(offset) + 1).unwrap_or(self.text.len() as u32);
        Span { start: self.line(offset).start, end }
    }

    pub fn location(&self, offset: u32) -> Location {
        let line = self.line(offset);
        Location { file: self.files[line.file].name.clone(), line: line.number }
    }

    /// The line of a function's closing brace in its file, or its first line if that is elsewhere.
    pub fn last_line(&self, function: &Function) -> u32 {
        let start = &function.location;
        let end = self.location(function.body_span.end.saturating_sub(1));
        if end.file == start.file { end.line.max(start.line) } else { start.line }
    }

    /// This is empty for offsets outside the text, such as those of what the compiler declares
    /// itself.
    pub fn slice(&self, start: u32, end: u32) -> &[u8] {
        self.text.get(start as usize..end as usize).unwrap_or_default()
    }

    pub fn text_of(&self, Span { start, end }: Span) -> &[u8] {
        self.slice(start, end)
    }

    /// The tokens of a span, with offsets that count from its start.
    pub fn tokens(&self, span: Span) -> Vec<Token<'_>> {
        tokens::split(self.text_of(span))
    }
}
