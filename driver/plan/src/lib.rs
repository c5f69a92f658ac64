//! The one plan of a test: its set-up, calls, assertions and clean-up.
//!
//! A stored test says what goes in and what was recorded. A [`Planner`] makes every further decision:
//! the order of declarations, the variables, which calls become a loop, which recorded values are
//! asserted, and how they are compared. Each emitter prints the whole [`Plan`] and decides nothing.
//! Mutants are judged by the same assertions, so a killed mutant fails the emitted test.
//!
//! The types of a plan are in `statement`, `input` and `assertion`. The decisions are in `c`, `cxx`
//! and `expectations`.

mod assertion;
mod body;
mod c;
mod cxx;
mod expectations;
mod heading;
mod input;
mod observers;
mod planner;
pub mod reach;
mod statement;

pub use assertion::{
    Actual, Addend, Assertion, Comparison, DigestComparison, DigestLoop, Projection, Tolerance,
    ToolchainCase, ValueAssertion,
};
pub use expectations::{digest_comparison, element_after};
pub use heading::{Heading, Skip};
pub use input::{InputValue, LibraryValue, ObjectInput, ObjectVariable};
pub use planner::{LoopNames, Plan, Planner, check};
pub use statement::{
    Assignment, CallArgument, CallOutcome, ColumnSource, ExpectedTrap, ObjectDeclaration,
    PlannedCall, ResultRun, ResultVariable, Statement, StepColumn, StepRow, StepTable, StubName,
    StubRole,
};
