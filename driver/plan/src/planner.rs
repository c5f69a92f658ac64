//! Makes the plan of a stored test.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use evocov_model::binding::{Bindings, Misfit};
use evocov_model::case::{Call, Expected, Scenario, Test, Value};
use evocov_model::code::{Declaration, Function};
use evocov_model::reach::{self, Reach};
use evocov_model::scope::Scope;

use crate::assertion::{Assertion, Tolerance};
use crate::body::TestBody;
use crate::reach::CallGraph;
use crate::statement::{ExpectedTrap, PlannedCall, Statement};
use crate::{c, cxx, expectations};

pub struct Plan<'a> {
    /// Gives the types of the names and paths in the plan.
    pub bindings: Bindings<'a>,
    pub set_up: Vec<Statement<'a>>,
    /// The calls that prepare the state, where they stand apart from the tested one.
    pub earlier_calls: Vec<Statement<'a>>,
    pub calls: Vec<Statement<'a>>,
    pub observers: Vec<Statement<'a>>,
    pub assertions: Vec<Assertion>,
    /// The observers that assertions call themselves. See `put_observers_in_assertions`.
    pub asserted_calls: Vec<PlannedCall<'a>>,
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
    /// The same for each of the scope's units, made when a public test first calls into it.
    foreign_reaches: Vec<OnceLock<Vec<Reach>>>,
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
        let foreign_reaches = scope.units.iter().map(|_| OnceLock::new()).collect();
        Self {
            scope,
            reaches: reach::reaches(scope.code),
            foreign_reaches,
            call_graph: OnceLock::new(),
        }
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
        let (body, variables) = self.body(bindings, &ever_expected);
        let assertions_of =
            |expected: &Expected| self.assertions_of(bindings, variables.as_ref(), expected);
        let assertions = expectations::per_toolchain(test, assertions_of);
        let TestBody { set_up, earlier_calls, calls, observers, mut clean_up } = body;
        if asserts_no_leaks(&test.expected) {
            clean_up.push(Statement::AssertNoLeaks);
        }
        let plan = Plan {
            bindings,
            set_up,
            earlier_calls,
            calls,
            observers,
            assertions,
            asserted_calls: Vec::new(),
            clean_up,
            aligns_objects: self.called(&test.scenario).any(|reach| reach.tests_alignment),
            loop_names: LoopNames::new(bindings),
            functions: named_functions(test),
        };
        Ok(plan.with_passing_last())
    }

    /// The plan of a finding's reproducer. It has no recording, and passes if its calls return. That of a
    /// leak must also leave nothing.
    pub fn plan_reproducer(&self, test: &'a Test) -> Result<Plan<'a>, Misfit> {
        let assertions =
            if test.expected.frees_all { Vec::new() } else { vec![Assertion::Returns] };
        Ok(Plan { assertions, ..self.plan(test)? }.with_passing_last())
    }

    /// What a test with this recording asserts under the toolchain that recorded it. Besides these,
    /// its last call asserts the recorded trap, and its clean-up that nothing has leaked.
    pub fn assertions(
        &self,
        scenario: &Scenario,
        expected: &Expected,
    ) -> Result<Vec<Assertion>, Misfit> {
        let bindings = Bindings { scope: self.scope, scenario };
        bindings.check_types(expected)?;
        let (_, variables) = self.body(bindings, expected);
        Ok(self.assertions_of(bindings, variables.as_ref(), expected))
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

    /// Where the recording is of images, it comes with the variables that the images stand for.
    fn body<'b>(
        &self,
        bindings: Bindings<'b>,
        expected: &Expected,
    ) -> (TestBody<'b>, Option<cxx::TestVariables>) {
        if self.scope.tests_by_thunk(bindings.scenario) {
            let (body, variables) = cxx::body(bindings, expected);
            (body, Some(variables))
        } else {
            (c::body(bindings, expected), None)
        }
    }

    fn assertions_of(
        &self,
        bindings: Bindings,
        variables: Option<&cxx::TestVariables>,
        expected: &Expected,
    ) -> Vec<Assertion> {
        let (values, freed) = match variables {
            Some(variables) => (
                cxx::value_assertions(bindings, variables, expected),
                cxx::freed_by_calls(bindings, variables, expected),
            ),
            None => {
                let tolerance = self.tolerance(bindings.scenario, expected);
                (c::value_assertions(bindings, expected, tolerance), &expected.freed[..])
            }
        };
        let counts_all_calls = self.may_call_stubs(bindings.scenario)
            && !self.has_uncounted_fake(bindings.scenario, expected)
            && !(bindings.scenario.is_public && self.scope.has_volatile_objects());
        let mut assertions =
            expectations::with_effects(self.scope, values, expected, freed, counts_all_calls);
        if asserts_no_leaks(expected) {
            assertions.retain(|assertion| *assertion != Assertion::Returns);
        }
        assertions
    }

    /// What each function that the scenario calls may use. Of an internal test's, only the unit's own count.
    fn called(&self, scenario: &Scenario) -> impl Iterator<Item = &Reach> {
        let calls = scenario.calls.iter().chain(&scenario.observers);
        calls.filter_map(|call| self.reach_of(scenario, call))
    }

    fn reach_of(&self, scenario: &Scenario, call: &Call) -> Option<&Reach> {
        let (number, callable) = self.scope.callable(&call.function)?;
        match self.reaches.get(number) {
            None if scenario.is_public => self.foreign_reach(&callable.declaration),
            own => own,
        }
    }

    fn foreign_reach(&self, declaration: &Declaration) -> Option<&Reach> {
        let is_definition = |function: &Function| {
            !function.declaration.is_static && function.declaration.symbol == declaration.symbol
        };
        self.scope.units.iter().zip(&self.foreign_reaches).find_map(|(code, reaches)| {
            let number = code.functions.iter().position(is_definition)?;
            Some(&reaches.get_or_init(|| reach::reaches(code))[number])
        })
    }

    /// A public test does not say how often its allocator hooks are called, so it has no total either.
    fn has_uncounted_fake(&self, scenario: &Scenario, expected: &Expected) -> bool {
        let is_uncounted_fake = |name: &str| {
            self.scope.stub(name).is_some_and(|(_, stub)| stub.fake.is_some())
                && expected.stub_counts.iter().all(|(counted, _)| counted != name)
        };
        scenario.is_public && names_in(scenario).into_iter().any(is_uncounted_fake)
    }

    /// A public test is about its last call, whatever those before it do.
    fn may_call_stubs(&self, scenario: &Scenario) -> bool {
        let has_stubs = |reach: &Reach| self.scope.has_stubs_in(reach);
        match scenario.calls.last() {
            Some(tested) if scenario.is_public => {
                self.reach_of(scenario, tested).is_some_and(has_stubs)
            }
            _ => self.called(scenario).any(has_stubs),
        }
    }
}

impl Plan<'_> {
    /// A test that asserts only that its calls return ends by saying so, and must clean up before that.
    fn with_passing_last(mut self) -> Self {
        if self.assertions == [Assertion::Returns] {
            self.observers.extend(self.clean_up.extract_if(.., |statement| {
                !matches!(statement, Statement::AssertNoLeaks | Statement::EndWithoutDestructors)
            }));
        }
        self
    }
}

/// After any trap but an exception, the program would have ended, and what it holds is no leak.
fn asserts_no_leaks(expected: &Expected) -> bool {
    let trap = expected.trap.as_ref().map(ExpectedTrap::new);
    expected.frees_all && matches!(trap, None | Some(ExpectedTrap::Exception { .. }))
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
    let mut names = names_in(scenario);
    let mut values = Vec::from_iter(expected.values.iter().map(|(_, value)| value));
    names.extend(expected.stub_counts.iter().map(|(stub, _)| stub.as_str()));
    for difference in &test.differences {
        values.extend(difference.values.iter().map(|(_, value)| value));
        names.extend(difference.stub_counts.iter().flatten().map(|(stub, _)| stub.as_str()));
    }
    add_names(values, &mut names);
    names
}

fn names_in(scenario: &Scenario) -> BTreeSet<&str> {
    let mut names = BTreeSet::new();
    let mut values = Vec::from_iter(scenario.assignments.iter().map(|(_, value)| value));
    for call in scenario.all_calls() {
        names.insert(call.function.as_str());
        values.extend(call.arguments.iter().map(|(_, value)| value));
    }
    for script in &scenario.scripts {
        names.insert(script.stub.as_str());
        values.extend(&script.returns);
    }
    add_names(values, &mut names);
    names
}

fn add_names<'a>(mut values: Vec<&'a Value>, names: &mut BTreeSet<&'a str>) {
    while let Some(value) = values.pop() {
        match value {
            Value::List(items) => values.extend(items),
            Value::Name(name) => _ = names.insert(name.as_str()),
            _ => {}
        }
    }
}
