//! What the project's own compiler makes of a unit's directives and macros.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::RangeInclusive;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_model::literal;
use evocov_project::{Unit, X86_32};

use crate::preprocess::bounded::{self, Outcome};
use crate::preprocess::{marker, normalised};

/// By their numbers.
pub type Lines = BTreeMap<u32, Vec<u8>>;

/// What a preprocessor leaves of one file, without the text of system headers and their macros.
#[derive(Default)]
pub struct Reading {
    pub code: Lines,
    /// What follows each `#define`, and each `#pragma`.
    pub definitions: Lines,
    pub pragmas: Lines,
}

/// Every file that was read has an entry.
pub type RealText = BTreeMap<PathBuf, Reading>;

impl Reading {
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

    /// Pragmas do not count, since each compiler keeps some to itself.
    pub fn keeps(&self, lines: &RangeInclusive<u32>) -> bool {
        [&self.code, &self.definitions]
            .iter()
            .any(|kept| kept.range(lines.clone()).next().is_some())
    }
}

/// `flags` are the unit's `real_flags` and those that give it the macros of its real build.
/// The error is the compiler's first.
pub fn read(unit: &Unit, flags: &[String]) -> Result<RealText, String> {
    let mut command = Command::new(&unit.compiler);
    command.args(flags);
    if !unit.is_foreign {
        command.args(&X86_32::of(flags).compile);
    }
    command.args(["-E", "-dD", "-w", unit.language_flag()]).arg(&unit.source);
    match bounded::run(&mut command, "").map_err(|error| error.to_string())? {
        Outcome::Text(output) => Ok(by_line(&output, &unit.directory)),
        Outcome::Errors(errors) => {
            let first = errors.lines().find_map(|line| line.split_once("error: "));
            Err(first.map_or("it fails", |(_, cause)| cause).to_owned())
        }
        Outcome::PastLimits => Err("it expands without bound".to_owned()),
    }
}

fn by_line(output: &[u8], directory: &Path) -> RealText {
    let mut files = RealText::new();
    let (mut file, mut number, mut is_system) = (PathBuf::new(), 1, true);
    for line in output.split(|byte| *byte == b'\n') {
        if let Some((next, quoted, in_system)) = marker(line) {
            let name = literal::parse_string(quoted).unwrap_or_default();
            file = normalised(&directory.join(OsStr::from_bytes(&name)));
            files.entry(file.clone()).or_default();
            (number, is_system) = (next, in_system || name.starts_with(b"<"));
            continue;
        }
        if !is_system && let Some(reading) = files.get_mut(&file) {
            reading.add(number, line);
        }
        number += 1;
    }
    files
}
