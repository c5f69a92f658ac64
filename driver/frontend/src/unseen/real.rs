//! Has the project's own compiler preprocess a unit, and sorts what it keeps by file and line.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_project::{Unit, X86_32};

use crate::bounded::{self, BoundedOutput};
use crate::line_markers::LineMarker;

/// Preprocessed text, by the number of the line that it came from.
pub type NumberedLines = BTreeMap<u32, Vec<u8>>;

/// What a preprocessor leaves of one file, without the text of system headers and their macros.
#[derive(Default)]
pub struct KeptText {
    pub code: NumberedLines,
    /// What follows each `#define`, and each `#pragma`.
    pub definitions: NumberedLines,
    pub pragmas: NumberedLines,
}

/// What is kept of each file that was read, even if that is nothing.
pub type RealText = BTreeMap<PathBuf, KeptText>;

impl KeptText {
    pub fn add(&mut self, number: u32, line: &[u8]) {
        let line = line.trim_ascii();
        let (lines, text) = if let Some(text) = line.strip_prefix(b"#define ") {
            (&mut self.definitions, text)
        } else if let Some(text) = line.strip_prefix(b"#pragma ") {
            (&mut self.pragmas, text)
        } else if line.is_empty() || line.starts_with(b"#") {
            return;
        } else {
            (&mut self.code, line)
        };
        lines.entry(number).or_default().extend(text.iter().chain(b"\n"));
    }

    /// Whether anything is kept of these lines. Pragmas do not count, since each compiler consumes
    /// some without printing them.
    pub fn keeps(&self, lines: &RangeInclusive<u32>) -> bool {
        [&self.code, &self.definitions]
            .iter()
            .any(|kept| kept.range(lines.clone()).next().is_some())
    }
}

/// `flags` are the unit's `real_flags` and those that give it the macros of its real build. If the
/// compiler fails, the error is its first message.
pub fn read(unit: &Unit, flags: &[String]) -> Result<RealText, String> {
    let mut command = Command::new(&unit.compiler);
    command.args(flags);
    if !unit.is_foreign {
        command.args(&X86_32::of(flags).compile);
    }
    command.args(["-E", "-dD", "-w", unit.language_flag()]).arg(&unit.source);
    match bounded::run(&mut command, "", "preprocess as the project does")
        .map_err(|error| error.to_string())?
    {
        BoundedOutput::Text(output) => Ok(by_line(&output, &unit.directory)),
        BoundedOutput::Errors(errors) => {
            let first = errors.lines().find_map(|line| line.split_once("error: "));
            Err(first.map_or("it fails", |(_, cause)| cause).to_owned())
        }
        BoundedOutput::PastLimits => Err("it expands without bound".to_owned()),
    }
}

fn by_line(output: &[u8], directory: &Path) -> RealText {
    let mut files = RealText::new();
    let mut file = PathBuf::new();
    let mut number = 1;
    let mut is_system = true;
    for line in output.split(|byte| *byte == b'\n') {
        if let Some(marker) = LineMarker::parse(line) {
            file = marker.path(directory);
            files.entry(file.clone()).or_default();
            number = marker.number;
            // Names such as `<built-in>` and `<command-line>` are not files.
            is_system = marker.is_system || marker.name().starts_with(b"<");
            continue;
        }
        if !is_system && let Some(reading) = files.get_mut(&file) {
            reading.add(number, line);
        }
        number += 1;
    }
    files
}
