//! The line markers with which a preprocessor says where its output comes from.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use evocov_model::literal;

/// A line such as `# 12 "file" 1 3`.
pub struct LineMarker<'a> {
    /// The number of the line that follows.
    pub number: u32,
    /// The file's name, as a string literal.
    pub quoted_name: &'a [u8],
    /// What follows comes from a system header.
    pub is_system: bool,
    /// The file starts here.
    pub enters: bool,
    /// The file goes on after one that it has included.
    pub returns: bool,
}

impl<'a> LineMarker<'a> {
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let rest = line.strip_prefix(b"# ")?;
        let open = rest.iter().position(|byte| *byte == b'"')?;
        let close = rest.iter().rposition(|byte| *byte == b'"')?;
        Some(Self {
            number: str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?,
            quoted_name: &rest[open..=close],
            is_system: rest[close..].contains(&b'3'),
            enters: rest[close..].contains(&b'1'),
            returns: rest[close..].contains(&b'2'),
        })
    }

    pub fn name(&self) -> Vec<u8> {
        literal::parse_string(self.quoted_name).unwrap_or_default()
    }

    /// The file's absolute path, given the folder in which the project's compiler runs.
    pub fn path(&self, directory: &Path) -> PathBuf {
        normalised(&directory.join(OsStr::from_bytes(&self.name())))
    }
}

/// Removes each `..` by the path's text alone, without following links.
pub fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}
