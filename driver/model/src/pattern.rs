//! The patterns by which the settings name functions, variables and files.

use std::fmt;
use std::path::Path;

use globset::{Glob, GlobMatcher};

/// A name or a glob.
#[derive(Clone)]
pub struct Pattern {
    /// `file:line`
    pub place: String,
    glob: GlobMatcher,
}

impl Pattern {
    pub fn new(text: &str, place: String) -> Result<Self, globset::Error> {
        Ok(Self { place, glob: Glob::new(text)?.compile_matcher() })
    }

    pub fn text(&self) -> &str {
        self.glob.glob().glob()
    }

    pub fn matches(&self, name: &str) -> bool {
        self.glob.is_match(name)
    }

    /// Whether it matches a file's path, a folder on the way, or the file's name alone.
    pub fn matches_file(&self, path: &str) -> bool {
        let path = Path::new(path);
        let parts = path.ancestors().filter(|part| !part.as_os_str().is_empty());
        let spellings =
            parts.flat_map(|part| [part.to_owned(), part.join(""), Path::new(".").join(part)]);
        spellings
            .chain(path.file_name().map(Into::into))
            .any(|spelling| self.glob.is_match(spelling))
    }

    pub fn any(patterns: &[Self], name: &str) -> bool {
        patterns.iter().any(|pattern| pattern.matches(name))
    }
}

/// Without its place, on which no fingerprint may depend.
impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}
