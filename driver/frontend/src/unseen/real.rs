//! What the project's own compiler makes of a unit's directives and macros.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_model::literal;
use evocov_project::{Unit, X86_32};

use crate::preprocess::bounded::{self, Outcome};
use crate::preprocess::{marker, normalised};

/// By file and line: the text that is left of it, without that of system headers and their macros.
/// Every file that was read has an entry.
pub type RealText = BTreeMap<PathBuf, BTreeMap<u32, Vec<u8>>>;

/// `flags` are the unit's `real_flags` and those that give it the macros of its real build.
/// The error is the compiler's first.
pub fn read(unit: &Unit, flags: &[String]) -> Result<RealText, String> {
    let mut command = Command::new(&unit.compiler);
    command.args(flags);
    if !unit.is_foreign {
        command.args(&X86_32::of(flags).compile);
    }
    command.args(["-E", "-w", unit.language_flag()]).arg(&unit.source);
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
            (number, is_system) = (next, in_system);
            continue;
        }
        if !is_system && !line.trim_ascii().is_empty() {
            let text = files.entry(file.clone()).or_default().entry(number).or_default();
            text.extend_from_slice(line);
            text.push(b'\n');
        }
        number += 1;
    }
    files
}
