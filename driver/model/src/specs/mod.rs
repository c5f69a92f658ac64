//! What the user specifies, as `evocov.toml` has it: contracts, valid structures and protocols.

pub mod protocol;

use std::fmt;
use std::path::PathBuf;

use protocol::Protocol;

use crate::pattern::Pattern;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Specs {
    pub side_files: Vec<SideFile>,
    pub terms: Vec<Terms>,
    pub structures: Vec<Structure>,
    pub protocols: Vec<Protocol>,
}

/// What must not show in a fingerprint, since it differs between folders or with moved lines.
#[derive(Clone, Default, PartialEq)]
pub struct Whereabouts<T>(pub T);

/// C that is read as if it stood at the end of some units.
#[derive(Clone, Debug, PartialEq)]
pub struct SideFile {
    pub units: Pattern,
    pub path: Whereabouts<PathBuf>,
    pub fingerprint: u64,
}

/// The user's words, with their file and line.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Words {
    pub text: String,
    pub place: Whereabouts<(String, u32)>,
}

/// One table of `[contracts]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Terms {
    pub function: Pattern,
    pub requires: Vec<Words>,
    pub ensures: Vec<Words>,
    pub reference: Option<Words>,
}

/// Postconditions of one unit's function that are only put to the test: breaking one ends no run.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Guesses {
    pub unit: String,
    pub function: String,
    pub texts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Structure {
    /// A tag or a typedef.
    pub ty: Pattern,
    pub predicate: Words,
    /// The most, besides the object that is passed.
    pub nodes: u32,
    /// Functions that need not take or leave a valid one.
    pub exceptions: Vec<Pattern>,
}

impl<T> fmt::Debug for Whereabouts<T> {
    fn fmt(&self, _: &mut fmt::Formatter<'_>) -> fmt::Result {
        Ok(())
    }
}

impl Words {
    /// `file:line`
    pub fn place(&self) -> String {
        let (file, line) = &self.place.0;
        format!("{file}:{line}")
    }
}

impl SideFile {
    /// `path` is a unit's, from the project's root.
    pub fn goes_with(&self, path: &str) -> bool {
        self.units.matches(path)
            || path.rsplit('/').next().is_some_and(|name| self.units.matches(name))
    }
}
