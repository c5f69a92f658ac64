//! The result of reading a unit, and the questions that later stages ask about its text.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use evocov_cache::Key;
use evocov_model::case::Finding;
use evocov_model::code::{Code, Location};
use evocov_model::outline::Outline;
use evocov_model::syntax::Span;
use evocov_model::unseen::Unseen;
use serde::{Deserialize, Serialize};

use crate::inputs::Inputs;
use crate::preprocessed::Preprocessed;
use crate::seams::Seams;
use crate::splice::{self, Omitted};
use crate::unread::UnreadBody;
use crate::wording::{Originals, Wording};
use crate::{flags, outline, pinpoint, unseen};

/// A unit's model, with the text that its spans point into.
#[derive(Serialize, Deserialize)]
pub struct Parsed {
    pub code: Code,
    /// The unit's flags that still matter after preprocessing.
    pub flags: Vec<String>,
    pub inputs: Inputs,
    /// A hash of the inputs, the command and clang, under which later stages cache what they make.
    pub key: Key,
    /// The path of each file that has seams, with the text that tests are built from in its place.
    /// That text has the same lines, and needs the `seam_declarations` before it.
    pub rewritten: Vec<(OsString, Vec<u8>)>,
    /// Tests include these after the source.
    pub side_files: Vec<PathBuf>,
    /// The thunks that follow the unit's text in a worker, if its language has any.
    pub thunks: String,
    /// The code that the project builds from this unit and that has no goals.
    pub unseen: Vec<Unseen>,
    pub(crate) source: Preprocessed,
    pub(crate) seams: Seams,
    pub(crate) unread: Vec<UnreadBody>,
}

impl Parsed {
    /// Every build of the code under test has these, so that no test records when it was made.
    pub const FIXED_TIME: [&str; 3] = flags::FIXED_TIME;

    /// The flags that give a build of the tests the real build's predefined macros, and the headers
    /// of the library functions that the unit calls without declaring them.
    pub fn macro_flags(&self) -> &[String] {
        &self.source.macro_flags
    }
    /// The unit's text with probes, line for line.
    pub fn instrument(&self, omitted: &Omitted) -> Vec<u8> {
        let _span = tracing::info_span!("splice", unit = %self.source.unit_path()).entered();
        let seams = if omitted.seams { &Seams::default() } else { &self.seams };
        splice::instrument(&self.code, &self.source.text, seams, &self.unread, omitted)
    }

    pub fn seam_declarations(&self) -> String {
        self.seams.preamble()
    }

    /// Where a line of the instrumented text, counted from 1, came from.
    pub fn locate(&self, line: u32) -> Option<Location> {
        self.source.line_start(line).map(|offset| self.source.location(offset))
    }

    /// The line of the instrumented text on which a span starts.
    pub fn line_of(&self, span: Span) -> u32 {
        self.source.line_of(span.start)
    }

    /// The function that a line of the instrumented text is in.
    pub fn function_at(&self, line: u32) -> Option<usize> {
        // A lambda comes after the function that it is in, so the last is the innermost.
        self.functions_at(line).pop()
    }

    /// All the functions that have code on that line, in order.
    pub fn functions_at(&self, line: u32) -> Vec<usize> {
        let mut found = Vec::new();
        for (number, function) in self.code.functions.iter().enumerate() {
            let first = self.source.line_of(function.code_start);
            if (first..=self.source.line_of(function.body_span.end)).contains(&line) {
                found.push(number);
            }
        }
        found
    }

    /// The file that a `Location` names.
    pub fn path_of(&self, file: &str) -> Option<&Path> {
        self.source
            .files
            .iter()
            .find(|known| known.name == file)
            .map(|known| Path::new(&known.path))
    }

    /// The identifiers in those parts of the project's files that this configuration leaves out.
    pub fn compiled_out_names(&self) -> BTreeSet<String> {
        unseen::compiled_out_names(&self.source)
    }

    /// The line of a function's closing brace.
    pub fn last_line(&self, function: usize) -> u32 {
        self.source.last_line(&self.code.functions[function])
    }

    pub fn outlines(&self, functions: &[usize]) -> Vec<Outline> {
        outline::all(&self.code, &self.source, functions)
    }

    /// Gives a column to each finding that lies in this unit and has none yet.
    pub fn pinpoint(&self, findings: &mut [Finding]) {
        let originals = Originals::new(&self.source);
        let wording = Wording::new(&self.source, &originals);
        for finding in findings.iter_mut().filter(|finding| finding.column.is_none()) {
            finding.column = pinpoint::column(&self.code, &self.source, &wording, finding);
        }
    }

    /// The original text of some lines of the instrumented text, without comments.
    pub fn original_lines(&self, lines: &[u32]) -> Vec<String> {
        let originals = Originals::new(&self.source);
        let wording = Wording::new(&self.source, &originals);
        let starts = lines.iter().map(|line| self.source.line_start(*line));
        starts.map(|start| start.map(|start| wording.line(start)).unwrap_or_default()).collect()
    }
}
