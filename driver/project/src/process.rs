//! The one place where this crate and the frontend run other programs, so that a trace shows each.

use std::io;
use std::path::Path;
use std::process::{Command, Output};

use tracing::span::EnteredSpan;

/// Opens the span that stands for one run of `command`, until the result is dropped.
///
/// This is for a caller that must start the process itself. Others use [`output`].
pub fn span(command: &Command, purpose: &str) -> EnteredSpan {
    let program = Path::new(command.get_program());
    let name = program.file_name().unwrap_or(program.as_os_str());
    let span = tracing::info_span!("process", program = %name.display(), purpose).entered();
    tracing::debug!("running {command:?}");
    span
}

/// Runs `command` to its end, and collects what it prints.
pub fn output(command: &mut Command, purpose: &str) -> io::Result<Output> {
    let _span = span(command, purpose);
    command.output()
}
