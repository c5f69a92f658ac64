//! The statements that make up the set-up, the calls and the clean-up of a test.

use evocov_model::callable::Callable;
use evocov_model::case::{Object, Path, Script, Trap, Value};
use evocov_model::cxx::{Holding, THROWN};
use evocov_model::port::{ITERATIONS, TASK, VOLATILE};
use evocov_model::scope::Scope;
use evocov_model::types::TypeId;

use crate::input::InputValue;

#[derive(Clone)]
pub enum Statement<'a> {
    Declare(ObjectDeclaration<'a>),
    Assign(Assignment),
    /// Keeps a real function from running. Its calls are logged, and its result is zero.
    StubOut(StubName),
    /// The successive results of a stub, which are of type `ty`. The last one repeats.
    StubReturns {
        stub: StubName,
        ty: TypeId,
        results: Vec<ResultRun>,
    },
    /// The object that a stub's next call copies through a parameter, which is counted from 1.
    StubWrites {
        stub: StubName,
        parameter: u32,
        object: Option<String>,
    },
    /// From here on, what the call log leaves out of this stub's calls goes into digests.
    DigestCalls {
        stub: String,
    },
    /// This allocation fails. The test's allocations are counted from 1.
    FailAllocation(u32),
    /// These allocations fail, counted from 1 at this point, until `AllowAllocations`.
    FailAllocationsFromHere(Vec<u32>),
    /// This allocation of the calls up to `AllowAllocations` fails. How many a call makes is no
    /// behaviour, so the test is ignored from there on if none of those that should fail was made.
    FailAllocationInCall(u32),
    AllowAllocations,
    /// Builds an argument ahead of its call, so that what it allocates is not counted as the call's.
    Prepare {
        variable: String,
        spelling: String,
        value: InputValue,
    },
    Call {
        call: PlannedCall<'a>,
        outcome: CallOutcome,
    },
    /// Makes a call two or more times, and ignores its results.
    Repeat {
        call: PlannedCall<'a>,
        times: u32,
    },
    Steps(StepTable<'a>),
    /// Nothing that the code has allocated since the test began is left, once the test's variables
    /// have been destroyed. It is the last statement.
    AssertNoLeaks,
    /// Ends the test here. Objects that a trap has stopped halfway cannot be destroyed.
    EndWithoutDestructors,
}

#[derive(Clone)]
pub struct ObjectDeclaration<'a> {
    pub object: &'a Object,
    /// The type of the object, or of its elements.
    pub ty: TypeId,
    /// What is set as the object is declared. All other parts are zero.
    pub initial: Vec<Assignment>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub path: Path,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StubName {
    pub name: String,
    pub role: StubRole,
}

/// What a stub stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum StubRole {
    Function,
    /// The reads of the volatile variable or register with this name.
    VolatileReads(String),
    VolatileWrites,
    /// How often an endless loop goes round.
    TaskIterations,
}

/// A result that a stub gives so many times in a row.
#[derive(Clone, Debug, PartialEq)]
pub struct ResultRun {
    pub value: Value,
    pub times: usize,
}

#[derive(Clone)]
pub struct PlannedCall<'a> {
    pub callable: &'a Callable,
    pub arguments: Vec<CallArgument>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct CallArgument {
    /// Its number among the callable's parameters.
    pub parameter: usize,
    pub value: InputValue,
    /// It must have the parameter's very type, because nothing converts it or because its type
    /// chooses among overloads.
    pub is_exact: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CallOutcome {
    Ignored,
    Kept(ResultVariable),
    /// The call must not return.
    Traps(ExpectedTrap),
}

#[derive(Clone, Debug, PartialEq)]
pub struct ResultVariable {
    pub name: String,
    /// How the variable holds an object of a class, if the result is one.
    pub holding: Option<Holding>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ExpectedTrap {
    Exit {
        status: i32,
    },
    /// The call stays in an endless loop for all its iterations.
    Task,
    /// `assert`, `abort` or another function that never returns.
    Function(String),
    /// `ty` is spelled as a test can name it.
    Exception {
        ty: String,
        message: Option<String>,
    },
}

/// Successive calls of one function that differ only in numbers. They are a loop over a table.
#[derive(Clone)]
pub struct StepTable<'a> {
    /// There are at least two.
    pub rows: Vec<StepRow<'a>>,
    /// The inputs that differ between rows. All others are as in the first row.
    pub columns: Vec<StepColumn>,
    /// The variable that keeps the result of the very last call.
    pub result: Option<ResultVariable>,
}

#[derive(Clone)]
pub struct StepRow<'a> {
    /// The variables that are set before the row's calls.
    pub sets: Vec<Assignment>,
    pub call: PlannedCall<'a>,
    pub times: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StepColumn {
    pub name: String,
    pub ty: TypeId,
    pub source: ColumnSource,
}

/// Where each row has a column's value: the index is into its `sets` or its arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnSource {
    Set(usize),
    Argument(usize),
}

impl Assignment {
    pub(crate) fn new(path: &Path, value: &Value) -> Self {
        Self { path: path.clone(), value: value.clone() }
    }

    pub(crate) fn all(pairs: &[(Path, Value)]) -> Vec<Self> {
        pairs.iter().map(|(path, value)| Self::new(path, value)).collect()
    }
}

impl StubName {
    pub(crate) fn new(scope: &Scope, name: &str) -> Self {
        let is_port = scope.stub(name).is_some_and(|(_, stub)| stub.port.is_some());
        let role = match name.strip_prefix(VOLATILE) {
            _ if !is_port => StubRole::Function,
            Some(place) => StubRole::VolatileReads(place.to_owned()),
            None if name == ITERATIONS => StubRole::TaskIterations,
            None => StubRole::VolatileWrites,
        };
        Self { name: name.to_owned(), role }
    }
}

impl ExpectedTrap {
    /// What a test asserts of a recorded trap.
    pub fn new(trap: &Trap) -> Self {
        if let Some(status) = trap.status {
            return Self::Exit { status };
        }
        let Some(thrown) = trap.name.strip_prefix(THROWN) else {
            return if trap.name == TASK { Self::Task } else { Self::Function(trap.name.clone()) };
        };
        let (demangled, message) = match thrown.split_once(": ") {
            Some((demangled, message)) => (demangled, Some(message.to_owned())),
            None => (thrown, None),
        };
        // A handler puts `const` before the type, which makes a `char *const` a thrown literal's.
        let ty = demangled
            .replace("(anonymous namespace)::", "")
            .replace("__cxx11::", "")
            .replace("char const*", "char *const");
        Self::Exception { ty, message }
    }
}

impl<'a> Statement<'a> {
    /// Makes a call so many times. The outcome is that of the last time.
    pub(crate) fn calls(call: PlannedCall<'a>, times: u32, outcome: CallOutcome) -> Vec<Self> {
        let ignored = if outcome == CallOutcome::Ignored { times } else { times - 1 };
        let mut statements = match ignored {
            0 => Vec::new(),
            1 => vec![Self::Call { call: call.clone(), outcome: CallOutcome::Ignored }],
            _ => vec![Self::Repeat { call: call.clone(), times: ignored }],
        };
        if outcome != CallOutcome::Ignored {
            statements.push(Self::Call { call, outcome });
        }
        statements
    }

    /// The statements of a public test's tested call, between those that let its allocations fail.
    pub(crate) fn with_failing_allocations(calls: Vec<Self>, failing: &[u32]) -> Vec<Self> {
        if failing.is_empty() {
            return calls;
        }
        let failures = failing.iter().copied().map(Self::FailAllocationInCall);
        failures.chain(calls).chain([Self::AllowAllocations]).collect()
    }

    /// Makes a stub follow its script.
    pub(crate) fn script(scope: &Scope, script: &Script) -> Vec<Self> {
        let (_, own) = scope.stub(&script.stub).expect("the test was checked");
        let ty = own.signature.as_ref().expect("the test was checked").result;
        let stub = StubName::new(scope, &script.stub);
        let mut statements = Vec::new();
        if own.is_stubbed_out(script, &scope.types) {
            statements.push(Self::StubOut(stub.clone()));
        } else if !script.returns.is_empty() {
            let runs =
                script.runs().map(|(value, times)| ResultRun { value: value.clone(), times });
            statements.push(Self::StubReturns { stub: stub.clone(), ty, results: runs.collect() });
        }
        for (parameter, values) in &script.writes {
            for value in values {
                let object = if let Value::Name(name) = value { Some(name.clone()) } else { None };
                statements.push(Self::StubWrites {
                    stub: stub.clone(),
                    parameter: *parameter,
                    object,
                });
            }
        }
        statements
    }
}

impl ResultRun {
    /// Each result of these runs, as often as it comes.
    pub fn one_by_one(runs: &[Self]) -> impl Iterator<Item = &Value> {
        runs.iter().flat_map(|run| std::iter::repeat_n(&run.value, run.times))
    }
}

impl<'a> StepTable<'a> {
    /// The same calls, row after row, for an emitter that has no notation for a table.
    pub fn unrolled(&self) -> Vec<Statement<'a>> {
        let mut statements = Vec::new();
        for (number, row) in self.rows.iter().enumerate() {
            statements.extend(row.sets.iter().cloned().map(Statement::Assign));
            let outcome = match &self.result {
                Some(result) if number + 1 == self.rows.len() => CallOutcome::Kept(result.clone()),
                _ => CallOutcome::Ignored,
            };
            statements.extend(Statement::calls(row.call.clone(), row.times, outcome));
        }
        statements
    }
}
