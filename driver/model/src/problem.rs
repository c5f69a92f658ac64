//! The one shape that every failure shown to the user has.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Why a job, or a part of it, could not be done: where, why, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    /// A file, `file:line`, or the name of a program or flag.
    pub place: String,
    /// One line, optionally followed by further lines of a tool's own output.
    pub cause: String,
    pub remedy: String,
}

pub type Result<T> = std::result::Result<T, Problem>;

impl Problem {
    pub fn new(
        place: impl fmt::Display,
        cause: impl fmt::Display,
        remedy: impl Into<String>,
    ) -> Self {
        Self { place: place.to_string(), cause: cause.to_string(), remedy: remedy.into() }
    }

    /// A failed attempt to `action` (such as "write") the file at `path`.
    pub fn io(action: &str, path: &Path, error: &std::io::Error) -> Self {
        let remedy = match error.kind() {
            std::io::ErrorKind::StorageFull => "free some disk space and run again",
            std::io::ErrorKind::NotFound => "check the path",
            _ => "check the path and its permissions",
        };
        Self::new(path.display(), format_args!("cannot {action} it: {error}"), remedy)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: error: ", self.place)?;
        for (number, line) in self.cause.trim_end().lines().enumerate() {
            writeln!(f, "{}{line}", if number == 0 { "" } else { "    " })?;
        }
        write!(f, "  help: {}", self.remedy)
    }
}

impl std::error::Error for Problem {}
