//! A fault of the code under test, with an input that shows it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Expected, Scenario, Test};
use crate::code::{Code, Location};
use crate::identifiers::without_names;

/// An input that crashes, hangs or has undefined behaviour. It is no part of the regression suite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The function in which it happened.
    pub function: String,
    /// The text of the line, which identifies the place however lines move.
    pub code: String,
    /// Not stored: known once the reproducer has been run.
    pub location: Option<Location>,
    /// Not stored either. In characters, from 1.
    pub column: Option<u32>,
    pub detail: String,
    /// Why it is *contrived*, and so not shown: no correct caller would do this, or the project's own
    /// build does not fail.
    pub objection: Option<String>,
    /// What the project's own build says as it fails.
    pub evidence: String,
    pub reproducer: Scenario,
    /// Not stored: the statements of its reproducer, in the project's language.
    pub source: String,
}

impl Finding {
    /// One that has yet to be placed and judged.
    pub fn new(kind: FindingKind, reproducer: Scenario) -> Self {
        Self {
            kind,
            function: reproducer.calls.last().map(|call| call.function.clone()).unwrap_or_default(),
            code: String::new(),
            location: None,
            column: None,
            detail: String::new(),
            objection: None,
            evidence: String::new(),
            reproducer,
            source: String::new(),
        }
    }

    pub fn is_contrived(&self) -> bool {
        self.objection.is_some()
    }

    /// Whether its line is this one, but for the names in it.
    pub fn reads_as(&self, code: &str) -> bool {
        without_names(&self.code) == without_names(code)
    }

    /// Whether `today` is this same finding, in code whose names may have changed.
    pub fn is_renamed_to(&self, today: &Finding) -> bool {
        self.kind == today.kind && self.reproducer == today.reproducer && self.reads_as(&today.code)
    }
}

/// Each finding as a test that passes once its fault is gone.
pub fn reproducers<'f>(code: &Code, findings: impl IntoIterator<Item = &'f Finding>) -> Vec<Test> {
    let mut counts = BTreeMap::new();
    let reproducer = |finding: &Finding| {
        let name =
            format!("{}_{}", code.id_of(&finding.function), finding.kind.name().replace('-', "_"));
        let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        let contrived = if finding.is_contrived() { " (contrived)" } else { "" };
        let words = format!("{}{contrived}: {}", finding.detail, finding.code);
        // Without a clean-up, what the test itself holds would count as lost.
        let frees_all = finding.kind == FindingKind::Leak && !finding.is_contrived();
        Test {
            name: if count == 1 { name } else { format!("{name}_{count}") },
            function: finding.function.clone(),
            covers: words.trim_end_matches(": ").to_owned(),
            scenario: finding.reproducer.clone(),
            expected: Expected { frees_all, ..Expected::default() },
            ..Test::default()
        }
    };
    findings.into_iter().map(reproducer).collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum FindingKind {
    NullPointer,
    OutOfBounds,
    WildPointer,
    UseAfterFree,
    InvalidFree,
    DoubleFree,
    Leak,
    UndefinedBehaviour,
    Uninitialised,
    StackOverflow,
    Hang,
    Crash,
    SystemCall,
    /// The project's compiler and clang disagree on what the code does.
    Unportable,
    Postcondition,
    /// A test may expect a failed assertion, so only a log makes a finding of one.
    Assertion,
}

impl FindingKind {
    /// Each kind with the name that it is stored and shown under.
    pub const NAMES: [(Self, &'static str); 16] = [
        (Self::NullPointer, "null-pointer"),
        (Self::OutOfBounds, "out-of-bounds"),
        (Self::WildPointer, "wild-pointer"),
        (Self::UseAfterFree, "use-after-free"),
        (Self::InvalidFree, "invalid-free"),
        (Self::DoubleFree, "double-free"),
        (Self::Leak, "leak"),
        (Self::UndefinedBehaviour, "undefined-behaviour"),
        (Self::Uninitialised, "uninitialised"),
        (Self::StackOverflow, "stack-overflow"),
        (Self::Hang, "hang"),
        (Self::Crash, "crash"),
        (Self::SystemCall, "system-call"),
        (Self::Unportable, "unportable"),
        (Self::Postcondition, "postcondition"),
        (Self::Assertion, "assertion"),
    ];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::NullPointer => "A null pointer is used",
            Self::OutOfBounds => "Memory outside an object is read or written",
            Self::WildPointer => "An address is used that belongs to no object",
            Self::UseAfterFree => "Memory is used after it was freed",
            Self::InvalidFree => "What was not allocated is freed",
            Self::DoubleFree => "A block is freed twice",
            Self::Leak => "A block is left that nothing points to",
            Self::UndefinedBehaviour => "The behaviour is undefined",
            Self::Uninitialised => "The outcome depends on memory that was never set",
            Self::StackOverflow => "The stack overflows",
            Self::Hang => "A call does not end",
            Self::Crash => "The process dies",
            Self::SystemCall => "The code makes a system call of its own",
            Self::Unportable => "Two compilers disagree on what the code does",
            Self::Postcondition => "A postcondition does not hold",
            Self::Assertion => "An assertion fails",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finding_names_are_in_the_order_of_the_kinds() {
        for (kind, name) in FindingKind::NAMES {
            assert_eq!(kind.name(), name);
        }
    }
}
