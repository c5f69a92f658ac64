//! Reads C through libclang into evocov's model, and splices probes into it.
//!
//! clang preprocesses a unit, libclang parses that text, and probes go into the same text, so
//! they see the branches inside macros. No other crate sees libclang.

mod clang;
mod fingerprint;
mod lower;
mod mutants;
mod preprocess;
mod probes;
mod splice;
mod tokens;
mod wording;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use evocov_model::code::{Code, Location};
use evocov_model::{Problem, Result, flow};
use evocov_project::{Clang, Unit};

use preprocess::Preprocessed;

pub struct Frontend {
    clang: PathBuf,
    library: clang::Library,
    root: PathBuf,
}

/// A unit's model, with the text that its spans point into.
pub struct Parsed {
    pub code: Code,
    /// The unit's flags that still matter after preprocessing.
    pub flags: Vec<String>,
    source: Preprocessed,
}

/// The functions that are spared some instrumentation.
#[derive(Default)]
pub struct Omitted {
    pub mutants: BTreeSet<usize>,
    /// These only report that they were entered.
    pub probes: BTreeSet<usize>,
}

impl Frontend {
    /// Locations will be relative to `root`. Call this before other threads start: libclang's
    /// loader is told which library to take through the environment.
    pub fn new(clang: &Clang, root: &Path) -> Result<Self> {
        let library = clang::Library::load(&clang.library).map_err(|error| {
            let remedy = format!("install libclang (Debian: libclang-{}-dev)", clang.major);
            Problem::new(clang.library.display(), error, remedy)
        })?;
        Ok(Self { clang: clang.program.clone(), library, root: root.to_owned() })
    }

    /// Recurses as deeply as the code nests, so it wants a thread with a large stack.
    pub fn parse(&self, unit: &Unit) -> Result<Parsed> {
        let source = preprocess::run(&self.clang, unit, &self.root)?;
        let flags = preprocess::remaining_flags(&unit.flags);
        let tree = self.library.parse(&source.text, &flags);
        let tree =
            tree.ok_or_else(|| preprocess::does_not_compile(&unit.path, "libclang gave up"))?;
        if let Some((offset, message)) = tree.first_error() {
            return Err(preprocess::does_not_compile(source.location(offset), &message));
        }
        let mut code = lower::unit(&tree, &source)?;
        probes::place(&mut code, &source);
        flow::analyse(&mut code);
        Ok(Parsed { code, flags, source })
    }
}

impl Parsed {
    /// The unit's text with probes, line for line. Goals are numbered from `first_goal`.
    pub fn instrument(&self, first_goal: u32, omitted: &Omitted) -> Vec<u8> {
        splice::instrument(&self.code, &self.source.text, first_goal, omitted)
    }

    /// Where a line of the instrumented text, counted from 1, came from.
    pub fn locate(&self, line: u32) -> Option<Location> {
        self.source.line_start(line).map(|offset| self.source.location(offset))
    }

    /// The function that a line of the instrumented text is in.
    pub fn function_at(&self, line: u32) -> Option<usize> {
        self.code.functions.iter().position(|function| {
            (self.source.line_of(function.body_span.start)
                ..=self.source.line_of(function.body_span.end))
                .contains(&line)
        })
    }

    /// The original text of some lines of the instrumented text, without comments.
    pub fn original_lines(&self, lines: &[u32]) -> Vec<String> {
        let originals = wording::Originals::new(&self.source);
        let wording = wording::Wording::new(&self.source, &originals);
        let starts = lines.iter().map(|line| self.source.line_start(*line));
        starts.map(|start| start.map(|start| wording.line(start)).unwrap_or_default()).collect()
    }
}

#[cfg(test)]
mod tests;
