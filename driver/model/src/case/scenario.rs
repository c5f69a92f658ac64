//! The inputs of a test: objects, initial values, scripts for the environment, and calls.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Path, Value};

/// The inputs of one run. Whatever it does not mention is zero, or a global's initial value.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub objects: Vec<Object>,
    /// Parts of objects and globals, set before the first call.
    pub assignments: Vec<(Path, Value)>,
    pub scripts: Vec<Script>,
    /// Which allocations fail, counted from 1. A public test counts those of its last call alone.
    pub failing_allocations: Vec<u32>,
    /// At least one. The last is the one that is tested, and the others prepare its state.
    pub calls: Vec<Call>,
    /// Calls that follow, and whose results tell what state the others have left.
    pub observers: Vec<Call>,
    /// Calls that come after the assertions, and give back what the test owns.
    pub clean_up: Vec<Call>,
    /// It uses the project's interface alone, as a caller would. Any other test is internal.
    pub is_public: bool,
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
    /// Numbers in variables or objects that are set just before it, as a periodic task's inputs are.
    pub sets: Vec<(Path, Value)>,
    pub function: String,
    /// By parameter name, in order.
    pub arguments: Vec<(String, Value)>,
    /// The name that later calls and expectations know its result by.
    pub result: Option<String>,
    /// How many times it is made; at least 1.
    pub repeat: u32,
}

impl Scenario {
    /// The calls, the observers and the clean-up, in the order in which they are made.
    pub fn all_calls(&self) -> impl DoubleEndedIterator<Item = &Call> + Clone {
        self.calls.iter().chain(&self.observers).chain(&self.clean_up)
    }

    pub fn all_calls_mut(&mut self) -> impl Iterator<Item = &mut Call> {
        self.calls.iter_mut().chain(&mut self.observers).chain(&mut self.clean_up)
    }

    /// Drops the objects that nothing leads to, which would be unused variables in the test.
    pub fn drop_unused_objects(&mut self) {
        let name = |value: &Value| match value {
            Value::Address(Path { root: name, .. }) | Value::Name(name) => Some(name.clone()),
            _ => None,
        };
        let passed = self.all_calls().flat_map(|call| &call.arguments).map(|(_, value)| value);
        let scripted = self.scripts.iter().flat_map(|script| {
            script.returns.iter().chain(script.writes.iter().flat_map(|(_, values)| values))
        });
        let mut used: BTreeSet<_> = passed.chain(scripted).filter_map(name).collect();
        let is_live = |used: &BTreeSet<String>, objects: &[Object], root: &String| {
            used.contains(root) || objects.iter().all(|object| object.name != *root)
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
        let stubs = self
            .scripts
            .iter()
            .filter(|script| !script.returns.is_empty() || script.writes.is_empty());
        let run = |(value, times): (&Value, usize)| match times {
            1 => value.to_string(),
            _ => format!("{value} {times} times"),
        };
        let stubs = stubs.map(|script| match &Vec::from_iter(script.runs().map(run))[..] {
            [] => format!("{} is not run", script.stub),
            results => format!("{} returns {{ {} }}", script.stub, results.join(", ")),
        });
        let failures = self.failing_allocations.iter().map(|n| format!("allocation {n} fails"));
        let calls = self.calls.iter().map(Call::to_string);
        f.write_str(&state.chain(stubs).chain(failures).chain(calls).collect::<Vec<_>>().join("; "))
    }
}
