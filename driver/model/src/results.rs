//! What a run found out. Every report is made from these types, and a `Survey` that holds them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Problem;
use crate::case::{Finding, Test};
use crate::code::Location;
use crate::criteria::{Criteria, Criterion};
use crate::rules::Undefined;
pub use crate::status::{BranchStatus, NearestMiss, Strategy};
use crate::unseen::Unseen;

/// The result of `generate`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Generation {
    pub units: Vec<UnitResult>,
    /// Units or entries that could not be processed. Any of them means exit status 2.
    pub problems: Vec<Problem>,
    /// Entries in languages that evocov does not test.
    pub skipped: Vec<Problem>,
    pub unseen: Vec<Unseen>,
    pub effort: Effort,
    /// The functions that Rust code defines for C to call.
    pub rust_functions: BTreeSet<String>,
    /// The headers that were taken for the project's interface.
    pub interface: BTreeSet<String>,
    /// Where the tests cannot be as the target is.
    pub target_notes: Vec<String>,
    pub tolerated: BTreeSet<Undefined>,
    pub criteria: Criteria,
    /// It is wanted, but not installed.
    pub lacks_solver: bool,
    /// The command that runs the reproducers of the findings.
    pub findings_command: String,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Effort {
    pub executions: u64,
    /// Of the search and its workers, without compiling and verifying.
    pub search_cpu_seconds: f64,
    /// The wall-clock limit cut a search short, so another run may give other tests.
    pub time_limit_reached: bool,
    /// The budget spent until the last goal of each search was found.
    pub executions_to_cover: u64,
    /// How many goals each strategy was the first to find, in the order of `Strategy::ALL`.
    pub found_by: [u64; 5],
    /// How many more goals twice the budget is expected to find, in thousandths.
    pub expected_thousandths: u64,
    /// Spent waiting for the solver, and the goals that it was the first to find.
    pub solver_seconds: f64,
    pub found_by_solver: u64,
}

/// What the costliest inputs may be searched for by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Steps,
    Heap,
    Stack,
}

/// How the words start for what a costly test is kept for.
pub const WORST_CASE: &str = "worst case: ";

impl Measure {
    pub const ALL: [Self; 3] = [Self::Steps, Self::Heap, Self::Stack];

    pub fn name(self) -> &'static str {
        ["steps", "heap", "stack"][self as usize]
    }

    pub fn unit(self) -> &'static str {
        ["steps", "bytes of heap", "bytes of stack"][self as usize]
    }
}

impl Effort {
    /// The chance that twice the budget would find any more goals, taking finds for a Poisson process.
    pub fn chance_of_more(&self) -> f64 {
        1.0 - (self.expected_thousandths as f64 / -1000.0).exp()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UnitResult {
    pub name: String,
    /// The functions that were selected.
    pub functions: Vec<FunctionResult>,
    pub tests: usize,
    /// How many of them are public.
    pub public_tests: usize,
    pub new_tests: usize,
    /// Stored tests that fail or are stale. Any of them means exit status 1.
    pub failures: Vec<CaseResult>,
    /// Stored tests that are no longer run. They are not among the `tests`.
    pub retired: Vec<CaseResult>,
    /// The names of the new tests that may stand in their place.
    pub successors: Vec<String>,
    pub findings: Vec<Finding>,
    /// How many of them were not stored before and are not contrived.
    pub new_findings: usize,
    /// The functions that nobody defines, or that tests must not really call.
    pub stubs: Vec<String>,
    /// Preconditions that nothing satisfied.
    pub problems: Vec<Problem>,
    /// Lines for the summary, on worst cases and structures.
    pub remarks: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FunctionResult {
    pub name: String,
    pub location: Location,
    /// A passing test enters it.
    pub is_tested: bool,
    /// The user's own tests do.
    pub is_tested_elsewhere: bool,
    /// The user says that it needs no test.
    pub is_justified: bool,
    /// Its body does nothing, so there is nothing to test.
    pub is_empty: bool,
    /// Why it has no passing test, or why its branches could not be probed.
    pub note: Option<String>,
    pub branches: Vec<BranchResult>,
    /// For each other criterion that was chosen.
    pub others: BTreeMap<Criterion, Vec<BranchResult>>,
    /// The criteria that it is too large for, each with the reason.
    pub refusals: Vec<(Criterion, String)>,
    /// Those that a test kills are met.
    pub mutants: Vec<StrengthResult>,
    pub boundaries: Vec<StrengthResult>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StrengthResult {
    pub location: Location,
    pub description: String,
    pub is_met: bool,
    /// It is a mutant that is not known to be killed, and not known to survive either: its behaviour
    /// in some test is undefined, or could not be observed.
    #[serde(default)]
    pub is_undecided: bool,
}

impl StrengthResult {
    /// Takes in what further tests have shown.
    pub fn absorb(&mut self, is_met: bool, is_undecided: bool) {
        self.is_met |= is_met;
        self.is_undecided = !self.is_met && (self.is_undecided || is_undecided);
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BranchResult {
    pub location: Location,
    /// Such as `n > 3 is true`.
    pub description: String,
    pub status: BranchStatus,
    /// It would be covered by the public tests alone.
    pub is_covered_publicly: bool,
    /// For a condition whose effect is shown: the tests that have it true and false.
    pub pair: Option<[String; 2]>,
}

/// The result of `check`: one run for each toolchain and unit.
#[derive(Clone, Debug, Default)]
pub struct Check {
    pub runs: Vec<SuiteRun>,
    pub timings: Vec<Timing>,
    pub problems: Vec<Problem>,
}

/// How long the calls of one test take under one toolchain.
#[derive(Clone, Debug)]
pub struct Timing {
    pub toolchain: String,
    pub unit: String,
    pub function: String,
    pub test: String,
    pub covers: String,
    /// With its unit. `None` if the test does not pass.
    pub time: Option<(u64, String)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SuiteRun {
    pub toolchain: String,
    pub unit: String,
    pub seconds: f64,
    pub cases: Vec<CaseResult>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CaseResult {
    /// Such as `test_ring_push_count_equals_capacity`.
    pub name: String,
    pub function: String,
    pub verdict: Verdict,
    /// One line for all but a pass, such as the recorded and the actual value.
    pub message: String,
    /// The inputs, then whatever the compiler, the sanitizer or the test printed.
    pub detail: String,
    /// The test's own, such as requirements.
    pub tags: Vec<String>,
    /// The test expects something of its own under this toolchain.
    pub has_difference: bool,
    /// Every output that is not as expected, where the message has only the first.
    pub mismatches: Vec<Mismatch>,
    pub cause: Option<Cause>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mismatch {
    pub place: String,
    pub recorded: String,
    pub actual: String,
}

/// The likely reason for which a test fails under one toolchain.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    /// Such as `sign of char`.
    pub name: String,
    /// Such as `it passes with -fsigned-char`.
    pub evidence: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Passed,
    Failed,
    /// No longer fits the code's types.
    Stale,
    Crashed,
    TimedOut,
    NotBuilt,
    /// The user has excused it from this toolchain.
    Skipped,
    /// Something private that it rested on is gone.
    Retired,
}

impl Verdict {
    pub fn is_failure(self) -> bool {
        self != Verdict::Passed && !self.is_excused()
    }

    /// Whether the test neither passes nor fails.
    pub fn is_excused(self) -> bool {
        matches!(self, Verdict::Skipped | Verdict::Retired)
    }
}

impl CaseResult {
    pub fn is_of(&self, test: &Test) -> bool {
        self.name.strip_prefix("test_") == Some(&test.name)
    }
}

impl std::ops::AddAssign for Effort {
    fn add_assign(&mut self, other: Effort) {
        self.executions += other.executions;
        self.search_cpu_seconds += other.search_cpu_seconds;
        self.time_limit_reached |= other.time_limit_reached;
        self.executions_to_cover += other.executions_to_cover;
        for (own, other) in self.found_by.iter_mut().zip(other.found_by) {
            *own += other;
        }
        self.solver_seconds += other.solver_seconds;
        self.found_by_solver += other.found_by_solver;
        self.expected_thousandths += other.expected_thousandths;
    }
}

impl FunctionResult {
    pub fn goals(&self, criterion: Criterion) -> &[BranchResult] {
        match criterion {
            Criterion::Branch => &self.branches,
            _ => self.others.get(&criterion).map_or(&[], Vec::as_slice),
        }
    }

    pub fn covered(&self) -> usize {
        self.branches.iter().filter(|branch| branch.status == BranchStatus::Covered).count()
    }
}
