//! A test case as typed data: a state, a sequence of calls, a script for the environment, and
//! what was observed. It refers to the code by name only, so it outlives edits.

pub mod difference;
mod finding;
pub mod past;
mod path;
mod scenario;
mod value;

use difference::Difference;
pub use finding::{Finding, FindingKind, reproducers};
use past::PastSearch;
pub use path::{Path, Step};
pub use scenario::{Call, Object, Scenario, Script};
pub use value::{Aspect, Digest, Hash, Value};

use crate::code::{Abi, Code};
pub use crate::identifiers::{
    is_identifier, is_identifier_char, is_name, quoted_length, replace_names, without_names,
};

/// Everything stored for one unit.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnitSuite {
    /// The unit's name: its source relative to the project's root, and `@variant` if it has one.
    pub unit: String,
    pub abi: Abi,
    /// What people wrote after `#` outside the tests.
    pub comments: Vec<String>,
    /// The fields that each struct and union had when the tests were recorded.
    pub fields: Vec<(String, Vec<String>)>,
    /// The private things that the tests rest on, as `function grow`, each with its fingerprints.
    pub private_things: Vec<(String, String)>,
    /// How often the tests have followed a renaming. It tells which of two versions is the later.
    pub renamings: u32,
    pub tests: Vec<Test>,
    pub findings: Vec<Finding>,
    /// The findings that have failed `--fail-on-new-findings` and go on doing so, each in words.
    pub new_findings: Vec<String>,
    pub searches: Vec<PastSearch>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Test {
    /// A C identifier, unique in the unit; the emitted function is `test_NAME`.
    pub name: String,
    /// The function whose goal the test was kept for.
    pub function: String,
    /// That goal, as `Code::describe_goals` words it.
    pub covers: String,
    /// The former name of the function that it is named after, if that has been renamed.
    pub named_after: String,
    /// What is gone that it rested on. It is then not run, and only `accept` removes it.
    pub retired: Option<String>,
    /// The user's words on it.
    pub note: String,
    /// Such as the requirements that it verifies.
    pub tags: Vec<String>,
    /// What people wrote after `#` in it or just before it.
    pub comments: Vec<String>,
    /// The fields that it knows of and `UnitSuite::fields` does not yet, as `struct ring.count`.
    pub new_fields: Vec<String>,
    pub scenario: Scenario,
    pub expected: Expected,
    /// At most one for each toolchain.
    pub differences: Vec<Difference>,
    /// The user has said that it is not public, so recording does not make it so.
    pub stays_internal: bool,
    /// The user gave its inputs alone, so `expected` means nothing yet.
    pub is_unrecorded: bool,
    /// Not stored: why it is stale although all that it names still exists.
    pub misfit: Option<String>,
}

impl Test {
    /// The function that it is a test of.
    pub fn called(&self) -> &str {
        self.scenario.calls.last().map_or("", |call| &call.function)
    }

    /// Whether a person has written the test, renamed it, or put words on it.
    pub fn is_users(&self, code: &Code) -> bool {
        // A generated name starts with a function's. In C++ that is spelt in a way that is lost with the function.
        let functions = [&self.function, self.called(), &self.named_after];
        let has_generated_name = code.language.facts().has_mangled_names
            || functions.iter().any(|name| !name.is_empty() && self.name.starts_with(name));
        self.is_unrecorded
            || self.stays_internal
            || self.covers.is_empty()
            || !has_generated_name
            || !(self.note.is_empty() && self.tags.is_empty() && self.comments.is_empty())
            || self.differences.iter().any(|difference| difference.skip.is_some())
    }

    /// Whether it retires, and does not go stale, when something private that it rests on is gone.
    pub fn may_retire(&self, code: &Code) -> bool {
        !self.scenario.is_public && !self.is_users(code)
    }

    pub fn difference(&self, toolchain: &str) -> Option<&Difference> {
        self.differences.iter().find(|difference| difference.toolchain == toolchain)
    }
}

/// What a test has observed, and asserts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Expected {
    /// `Some` if the last call ends in a deliberate trap instead of returning.
    pub trap: Option<Trap>,
    pub values: Vec<(Path, Value)>,
    /// The objects that were freed.
    pub freed: Vec<String>,
    /// How often each stub was called.
    pub stub_counts: Vec<(String, u32)>,
    /// The first calls to stubs, in order, such as `hal_write(16, NULL)`.
    pub stub_calls: Vec<String>,
    /// For a stub, a digest of each argument in all that those leave out, such as `send(5D0A11C3, ?)`.
    pub stub_digests: Vec<String>,
    /// Nothing that the code has allocated is left after the clean-up.
    pub frees_all: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    /// `assert`, `abort`, `exit`, or another function that never returns.
    pub name: String,
    /// The argument of `exit`.
    pub status: Option<i32>,
}

impl Expected {
    pub fn value(&self, path: &Path) -> Option<&Value> {
        self.values.iter().find(|(own, _)| own == path).map(|(_, value)| value)
    }

    /// The state that a trap leaves is of no use to anyone, except for a task's.
    pub fn has_state(&self) -> bool {
        self.trap.as_ref().is_none_or(|trap| trap.name == crate::port::TASK)
    }
}
