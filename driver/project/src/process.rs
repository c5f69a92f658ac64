//! The one place where evocov runs other programs, so that a trace shows each of them.

use std::io;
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
