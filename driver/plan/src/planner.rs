//! Makes the plan of a stored test.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use evocov_model::binding::{Bindings, Misfit};
use evocov_model::case::{Expected, Scenario, Test, Value};
use evocov_model::port::ITERATIONS;
use evocov_model::reach::{self, Reach};
use evocov_model::scope::Scope;

use crate::assertion::{Assertion, Tolerance};
use crate::reach::CallGraph;
use crate::statement::Statement;
use crate::{c, cxx, expectations};

pub struct Plan<'a> {
    /// Gives the types of the names and paths in the plan.
    pub bindings: Bindings<'a>,
    pub set_up: Vec<Statement<'a>>,
    pub calls: Vec<Statement<'a>>,
    pub assertions: Vec<Assertion>,
    pub clean_up: Vec<Statement<'a>>,
    /// The code looks at the low bits of addresses, which in the search were those of aligned objects.
    pub aligns_objects: bool,
    pub loop_names: LoopNames,
    /// The stubs and functions that the test names. Its file must declare or wrap them.
    pub functions: BTreeSet<&'a str>,
}

/// The variables of a test's loops, which hide no other name.
pub struct LoopNames {
    /// The table of a `StepTable`.
    pub steps: String,
    /// The counter of its rows.
    pub step: String,
    /// The counter of a repeated call.
    pub repeat: String,
}

/// Plans the tests of one unit. Keep it for all of them, since it remembers the unit's call graph.
pub struct Planner<'a> {
    scope: &'a Scope<'a>,
    /// One for each of the unit's functions.
    reaches: Vec<Reach>,
    call_graph: OnceLock<CallGraph<'a>>,
}

/// Whether a stored test can be planned, or else why it is stale.
pub fn check(scope: &Scope, test: &Test) -> Result<(), Misfit> {
    let bindings = Bindings { scope, scenario: &test.scenario };
    bindings.check(&test.expected)?;
    for difference in &test.differences {
        let checked = bindings.check(&difference.applied_to(&test.expected));
        checked.map_err(|misfit| format!("under {}, {misfit}", difference.toolchain))?;
    }
    match &test.misfit {
        Some(misfit) => Err(misfit.clone()),
        None if test.is_unrecorded => {
            Err("it has inputs alone; `evocov generate` records its outputs".to_owned())
        }
        None => Ok(()),
    }
}

impl<'a> Planner<'a> {
    pub fn new(scope: &'a Scope<'a>) -> Self {
        Self { scope, reaches: reach::reaches(scope.code), call_graph: OnceLock::new() }
    }

    /// Fails for a stale test.
    pub fn plan(&self, test: &'a Test) -> Result<Plan<'a>, Misfit> {
        check(self.scope, test)?;
        let bindings = Bindings { scope: self.scope, scenario: &test.scenario };
        // A result needs a variable if any toolchain asserts it.
        let mut ever_expected = test.expected.clone();
        for difference in &test.differences {
            ever_expected.values.extend(difference.values.iter().cloned());
        }
        let body = self.body(bindings, &ever_expected);
        let assertions_of = |expected: &Expected| self.assertions_of(bindings, &body, expected);
        let assertions = expectations::per_toolchain(test, assertions_of);
        let TestBody { set_up, calls, clean_up, .. } = body;
        Ok(Plan {
            bindings,
            set_up,
            calls,
            assertions,
            clean_up,
            aligns_objects: self.called(&test.scenario).any(|reach| reach.tests_alignment),
            loop_names: LoopNames::new(bindings),
            functions: named_functions(test),
        })
    }

    /// The plan of a finding's reproducer. It has no recording, and passes if its calls return.
    pub fn plan_reproducer(&self, test: &'a Test) -> Result<Plan<'a>, Misfit> {
        Ok(Plan { assertions: vec![Assertion::Returns], ..self.plan(test)? })
    }

    /// What a test with this recording asserts under the toolchain that recorded it. Besides these,
    /// its last call asserts the recorded trap.
    pub fn assertions(
        &self,
        scenario: &Scenario,
        expected: &Expected,
    ) -> Result<Vec<Assertion>, Misfit> {
        let bindings = Bindings { scope: self.scope, scenario };
        bindings.check_types(expected)?;
        Ok(self.assertions_of(bindings, &self.body(bindings, expected), expected))
    }

    /// The tolerance of the floating-point values that a test of C asserts.
    pub fn tolerance(&self, scenario: &Scenario, expected: &Expected) -> Tolerance {
        let call_graph = || self.call_graph.get_or_init(|| CallGraph::new(self.scope));
        let has_reals = expected.values.iter().any(|(_, value)| has_real(value));
        if has_reals && call_graph().uses_inexact_libm(scenario) {
            Tolerance::Libm
        } else {
            Tolerance::Exact
        }
    }

    fn body<'b>(&self, bindings: Bindings<'b>, expected: &Expected) -> TestBody<'b> {
        if self.scope.code.facts().has_thunks {
            let cxx::CxxBody { set_up, calls, clean_up, variables } = cxx::body(bindings, expected);
            TestBody { set_up, calls, clean_up, variables: Some(variables) }
        } else {
            let (set_up, calls) = (c::set_up(bindings, expected), c::calls(bindings, expected));
            TestBody { set_up, calls, clean_up: Vec::new(), variables: None }
        }
    }

    fn assertions_of(
        &self,
        bindings: Bindings,
        body: &TestBody,
        expected: &Expected,
    ) -> Vec<Assertion> {
        let (values, freed) = match &body.variables {
            Some(variables) => (
                cxx::value_assertions(bindings, variables, expected),
                cxx::freed_by_calls(bindings, variables, expected),
            ),
            None => {
                let tolerance = self.tolerance(bindings.scenario, expected);
                (c::value_assertions(bindings, expected, tolerance), &expected.freed[..])
            }
        };
        let counts_all_calls = self.may_call_stubs(bindings.scenario);
        expectations::with_effects(self.scope, values, expected, freed, counts_all_calls)
    }

    /// What each of the unit's own functions may use, for those that the scenario calls.
    fn called(&self, scenario: &Scenario) -> impl Iterator<Item = &Reach> {
        scenario.calls.iter().filter_map(|call| {
            let (number, _) = self.scope.callable(&call.function)?;
            self.reaches.get(number)
        })
    }

    fn may_call_stubs(&self, scenario: &Scenario) -> bool {
        let mut stubs = self.called(scenario).flat_map(|reach| self.scope.stubs_in(reach));
        stubs.any(|(_, stub)| stub.name != ITERATIONS)
    }
}

struct TestBody<'a> {
    set_up: Vec<Statement<'a>>,
    calls: Vec<Statement<'a>>,
    clean_up: Vec<Statement<'a>>,
    /// Where the recording is of images, these are the variables that the images stand for.
    variables: Option<cxx::TestVariables>,
}

impl LoopNames {
    fn new(bindings: Bindings) -> Self {
        let code = bindings.scope.code;
        let free = |wanted: &str| {
            let mut name = wanted.to_owned();
            while code.identifiers.contains(&name)
                || code.macros.contains(&name)
                || bindings.object(&name).is_some()
                || bindings.result(&name).is_some()
            {
                name.push('_');
            }
            name
        };
        Self { steps: free("steps"), step: free("step"), repeat: free("repeat") }
    }
}

fn has_real(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(has_real),
        Value::Digest(digest) => digest.hash.is_of_reals(),
        _ => matches!(value, Value::Float(_) | Value::LongDouble(_)),
    }
}

/// All the names in a test that may be those of stubs or functions.
fn named_functions(test: &Test) -> BTreeSet<&str> {
    let (scenario, expected) = (&test.scenario, &test.expected);
    let (mut names, mut values) = (BTreeSet::new(), Vec::new());
    values.extend(scenario.assignments.iter().chain(&expected.values).map(|(_, value)| value));
    names.extend(expected.stub_counts.iter().map(|(stub, _)| stub.as_str()));
    for difference in &test.differences {
        values.extend(difference.values.iter().map(|(_, value)| value));
        names.extend(difference.stub_counts.iter().flatten().map(|(stub, _)| stub.as_str()));
    }
    for call in &scenario.calls {
        names.insert(call.function.as_str());
        values.extend(call.arguments.iter().map(|(_, value)| value));
    }
    for script in &scenario.scripts {
        names.insert(script.stub.as_str());
        values.extend(&script.returns);
    }
    while let Some(value) = values.pop() {
        match value {
            Value::List(items) => values.extend(items),
            Value::Name(name) => _ = names.insert(name.as_str()),
            _ => {}
        }
    }
    names
}
