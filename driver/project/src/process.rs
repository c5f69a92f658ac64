//! The one place where evocov runs other programs, so that a trace shows each of them.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::process::{Command, Output};

use tracing::Span;

/// The span that stands for one run of `command`. The caller enters it, or keeps it with the child.
///
/// This is for a caller that must start the process itself. Others use [`output`].
pub fn span(command: &Command, purpose: &str) -> Span {
    let program = Path::new(command.get_program());
    let name = program.file_name().unwrap_or(program.as_os_str());
    let span = tracing::info_span!("process", program = %name.display(), purpose = %purpose);
    tracing::debug!(parent: &span, "running {command:?}");
    span
}

/// Runs `command` to its end, and collects what it prints.
pub fn output(command: &mut Command, purpose: &str) -> io::Result<Output> {
    let _running = span(command, purpose).entered();
    command.output()
}

/// A nameless file that holds `bytes`, to serve as a standard input. Unlike a pipe, it cannot
/// block the writer while the process is waiting for its output to be read.
pub fn input(bytes: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(bytes)?;
    file.rewind()?;
    Ok(file)
}
