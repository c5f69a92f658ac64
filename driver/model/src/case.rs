//! A test case as typed data: a state, a sequence of calls, a script for the environment, and
//! what was observed. It refers to the code by name only, so it outlives edits.

mod digest;

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::code::{Abi, Location};
use crate::difference::Difference;
use crate::past::PastSearch;

pub use digest::{Aspect, Digest, Hash};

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

    pub fn difference(&self, toolchain: &str) -> Option<&Difference> {
        self.differences.iter().find(|it| it.toolchain == toolchain)
    }
}

/// The inputs of one run. Whatever it does not mention is zero, or a global's initial value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub objects: Vec<Object>,
    /// Parts of objects and globals, set before the first call.
    pub assignments: Vec<(Path, Value)>,
    pub scripts: Vec<Script>,
    /// Which allocations fail, counted from 1.
    pub failing_allocations: Vec<u32>,
    /// At least one.
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub name: String,
    /// The spelling of its type, or of its elements' type.
    pub ty: String,
    /// `Some` for an array.
    pub len: Option<u64>,
    /// Elements in its flexible array member.
    pub flexible_len: u64,
    /// Allocated rather than declared, so that the code may free it.
    pub on_heap: bool,
}

/// What a stub does on successive calls. The last entry of each list repeats.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub stub: String,
    pub returns: Vec<Value>,
    /// By parameter, counted from 1: the objects copied through it, or `Null` for none.
    pub writes: Vec<(u32, Vec<Value>)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    /// Numbers in global variables that are set just before it, as a periodic task's inputs are.
    pub sets: Vec<(Path, Value)>,
    pub function: String,
    /// By parameter name, in order.
    pub arguments: Vec<(String, Value)>,
    /// The name that later calls and expectations know its result by.
    pub result: Option<String>,
    /// How many times it is made; at least 1.
    pub repeat: u32,
}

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
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trap {
    /// `assert`, `abort`, `exit`, or another function that never returns.
    pub name: String,
    /// The argument of `exit`.
    pub status: Option<i32>,
}

impl Expected {
    /// The state that a trap leaves is of no use to anyone, except for a task's.
    pub fn has_state(&self) -> bool {
        self.trap.as_ref().is_none_or(|trap| trap.name == crate::port::TASK)
    }
}

impl Scenario {
    /// Such an object would be an unused variable in the test.
    pub fn drop_unused_objects(&mut self) {
        let name = |value: &Value| match value {
            Value::Address(Path { root: name, .. }) | Value::Name(name) => Some(name.clone()),
            _ => None,
        };
        let passed = self.calls.iter().flat_map(|call| &call.arguments).map(|it| &it.1);
        let scripted = self.scripts.iter().flat_map(|script| {
            script.returns.iter().chain(script.writes.iter().flat_map(|it| &it.1))
        });
        let mut used: BTreeSet<_> = passed.chain(scripted).filter_map(name).collect();
        let is_live = |used: &BTreeSet<String>, objects: &[Object], root: &String| {
            used.contains(root) || objects.iter().all(|it| it.name != *root)
        };
        for _ in 0..self.objects.len() {
            for (path, value) in &self.assignments {
                if is_live(&used, &self.objects, &path.root) {
                    used.extend(name(value));
                }
            }
        }
        self.assignments.retain(|(path, _)| is_live(&used, &self.objects, &path.root));
        self.objects.retain(|object| used.contains(&object.name));
    }
}

impl Script {
    /// Each result, with how often it comes in a row. A short row is given one by one.
    pub fn runs(&self) -> impl Iterator<Item = (&Value, usize)> {
        const SHORTEST_RUN: usize = 4;
        let rows = self.returns.chunk_by(|a, b| a == b);
        let runs =
            rows.flat_map(|row| row.chunks(if row.len() < SHORTEST_RUN { 1 } else { row.len() }));
        runs.map(|run| (&run[0], run.len()))
    }
}

/// A way to a variable or a part of one, such as `rb.data[2]` or `result->next`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Path {
    pub root: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Step {
    Field(String),
    Arrow(String),
    /// Into an array, or through a pointer.
    Index(u64),
    /// Gives a pointer to void this type instead.
    Cast(String),
    /// From a pointer to a node: the pointers that following this field gives, as if they were an
    /// array. An index comes next, which is the number of links.
    Links(String),
    /// Never stored: the variable that stands for an index in the loop of a digest.
    Counter(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Value {
    Int(i128),
    Float(f64),
    /// Only expected: a finite `long double`, as a decimal number that reads back exactly.
    LongDouble(String),
    /// An enum constant, a function, an object passed by value, or an earlier call's result.
    Name(String),
    Null,
    /// Only expected: a pointer to memory that has no name.
    NotNull,
    /// The last index may be one past the end.
    Address(Path),
    /// A string, without its terminator.
    Text(Vec<u8>),
    /// Successive elements of an array from the path on, or the two parts of a complex number.
    List(Vec<Value>),
    /// Only expected: a hash of the values at many places.
    Digest(Box<Digest>),
}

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

/// Floats are the same when their bits are, except that all NaNs are one value.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        use Value::*;
        match (self, other) {
            (Int(a), Int(b)) => a == b,
            (Float(a), Float(b)) => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
            (Name(a), Name(b)) | (LongDouble(a), LongDouble(b)) => a == b,
            (Digest(a), Digest(b)) => a == b,
            (Null, Null) | (NotNull, NotNull) => true,
            (Address(a), Address(b)) => a == b,
            (Text(a), Text(b)) => a == b,
            (List(a), List(b)) => a == b,
            _ => false,
        }
    }
}

impl Path {
    pub fn new(root: impl Into<String>) -> Self {
        Self { root: root.into(), steps: Vec::new() }
    }

    pub fn then(&self, step: Step) -> Self {
        let mut longer = self.clone();
        longer.steps.push(step);
        longer
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Option<Self> {
        fn identifier(text: &str) -> Option<(String, &str)> {
            let end = text.find(|c| !is_identifier_char(c) && c != ':').unwrap_or(text.len());
            is_name(&text[..end]).then(|| (text[..end].to_owned(), &text[end..]))
        }
        let (root, mut rest) = identifier(text)?;
        let mut steps = Vec::new();
        while !rest.is_empty() {
            let (step, after) = if let Some(after) = rest.strip_prefix(".(") {
                let (spelling, after) = after.split_once(')')?;
                (Step::cast(spelling)?, after)
            } else if let Some(after) = rest.strip_prefix("->{") {
                let (name, after) = identifier(after)?;
                (Step::Links(name), after.strip_prefix('}').filter(|after| after.starts_with('['))?)
            } else if let Some(after) = rest.strip_prefix('.') {
                identifier(after).map(|(name, after)| (Step::Field(name), after))?
            } else if let Some(after) = rest.strip_prefix("->") {
                identifier(after).map(|(name, after)| (Step::Arrow(name), after))?
            } else {
                let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
                (Step::Index(index.parse().ok()?), after)
            };
            steps.push(step);
            rest = after;
        }
        Some(Self { root, steps })
    }
}

impl Step {
    /// `None` unless the spelling is of a pointer and has only words and stars, since it becomes code.
    pub fn cast(spelling: &str) -> Option<Self> {
        let is_plain = spelling.chars().all(|c| is_identifier_char(c) || c == ' ' || c == '*');
        (is_plain && spelling.ends_with('*')).then(|| Self::Cast(spelling.to_owned()))
    }
}

pub fn is_identifier_char(c: char) -> bool {
    c == '_' || c == '$' || c.is_alphanumeric()
}

pub fn is_identifier(text: &str) -> bool {
    text.chars().next().is_some_and(|c| !c.is_numeric()) && text.chars().all(is_identifier_char)
}

/// An identifier, which in C++ may be qualified.
pub fn is_name(text: &str) -> bool {
    text.split("::").all(is_identifier)
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Step::Field(name) => write!(f, ".{name}"),
            Step::Arrow(name) => write!(f, "->{name}"),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Cast(spelling) => write!(f, ".({spelling})"),
            Step::Links(name) => write!(f, "->{{{name}}}"),
            Step::Counter(name) => write!(f, "[{name}]"),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.steps.iter().try_for_each(|step| step.fmt(f))
    }
}

/// For messages; emitted code is written with the types at hand.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Int(value) => value.fmt(f),
            Value::Float(value) => write!(f, "{value:?}"),
            Value::LongDouble(digits) => write!(f, "{digits}L"),
            Value::Digest(digest) => {
                write!(f, "digest {}", digest.hash)?;
                let last = String::from_iter(digest.last.iter().map(|index| format!("[{index}]")));
                if last.is_empty() { Ok(()) } else { write!(f, " up to {last}") }
            }
            Value::Name(name) => f.write_str(name),
            Value::Null => f.write_str("NULL"),
            Value::NotNull => f.write_str("not NULL"),
            Value::Address(path) => write!(f, "&{path}"),
            Value::Text(bytes) => f.write_str(&crate::literal::string(bytes)),
            Value::List(items) => {
                let items: Vec<_> = items.iter().map(Value::to_string).collect();
                write!(f, "{{ {} }}", items.join(", "))
            }
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let arguments: Vec<_> = self.arguments.iter().map(|(_, value)| value.to_string()).collect();
        self.sets.iter().try_for_each(|(path, value)| write!(f, "{path} = {value}; "))?;
        write!(f, "{}({})", self.function, arguments.join(", "))?;
        if self.repeat > 1 { write!(f, " {} times", self.repeat) } else { Ok(()) }
    }
}

/// One line, such as `rb.count = 1; ring_push(&rb, 0)`.
impl fmt::Display for Scenario {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = self.assignments.iter().map(|(path, value)| format!("{path} = {value}"));
        let stubs = self.scripts.iter().filter(|it| !it.returns.is_empty() || it.writes.is_empty());
        let run = |(value, times): (&Value, usize)| match times {
            1 => value.to_string(),
            _ => format!("{value} {times} times"),
        };
        let stubs = stubs.map(|it| match &Vec::from_iter(it.runs().map(run))[..] {
            [] => format!("{} is not run", it.stub),
            results => format!("{} returns {{ {} }}", it.stub, results.join(", ")),
        });
        let failures = self.failing_allocations.iter().map(|n| format!("allocation {n} fails"));
        let calls = self.calls.iter().map(Call::to_string);
        f.write_str(&state.chain(stubs).chain(failures).chain(calls).collect::<Vec<_>>().join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_read_back_as_written() {
        for text in ["a", "rb.data[2]", "result->next->é[0].x", "p.(struct n *)->{next}[40][0].x"]
        {
            assert_eq!(Path::parse(text).unwrap().to_string(), text);
        }
        for text in ["", "1a", "a.", "a[x]", "a[1", "a b", "a;system()", "a.(f(); *)", "a->{b}"] {
            assert_eq!(Path::parse(text), None, "{text}");
        }
    }

    #[test]
    fn finding_names_are_in_the_order_of_the_kinds() {
        for (kind, name) in FindingKind::NAMES {
            assert_eq!(kind.name(), name);
        }
    }
}
