//! The patterns by which the settings name functions, variables and files.

use std::fmt;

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
