//! What a log says of a fault, in no tool's words.

use std::fmt;

use crate::case::FindingKind;

#[derive(Clone, Debug, PartialEq)]
pub struct FaultLog {
    /// The log's own words for what went wrong.
    pub words: String,
    /// Each kind of finding that those words may stand for.
    pub kinds: Vec<FindingKind>,
    /// For a bad access, where the log tells.
    pub is_write: Option<bool>,
    /// Where it failed, or where the lost block was allocated. The innermost comes first.
    pub stack: Vec<LoggedFrame>,
    /// Those of its further stacks, such as where the block was freed.
    pub related: Vec<LoggedFrame>,
}

/// It has a function, or a file and a line, or all three.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoggedFrame {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl fmt::Display for LoggedFrame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.function, &self.file, self.line) {
            (Some(function), ..) => f.write_str(function),
            (None, Some(file), Some(line)) => write!(f, "{file}:{line}"),
            _ => f.write_str("?"),
        }
    }
}
