//! A fault of the code under test, with an input that shows it.

use serde::{Deserialize, Serialize};

use super::Scenario;
use crate::code::Location;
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
    /// Needs an invented state or an invalid argument, so a real caller may never meet it.
    pub contrived: bool,
    pub reproducer: Scenario,
}

impl Finding {
    /// Whether its line is this one, but for the names in it.
    pub fn reads_as(&self, code: &str) -> bool {
        without_names(&self.code) == without_names(code)
    }

    /// Whether `today` is this same finding, in code whose names may have changed.
    pub fn is_renamed_to(&self, today: &Finding) -> bool {
        self.kind == today.kind && self.reproducer == today.reproducer && self.reads_as(&today.code)
    }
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
}

impl FindingKind {
    /// Each kind with the name that it is stored and shown under.
    pub const NAMES: [(Self, &'static str); 15] = [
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
