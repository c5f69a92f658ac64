//! Plans a test of C, in which each object and result of the scenario is a variable of the test.

mod order;
mod steps;

use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Expected, Path, Scenario, Value};
use evocov_model::types::Kind;

use crate::assertion::{Actual, Comparison, Tolerance, ValueAssertion};
use crate::body::{TestBody, is_passed, names};
use crate::expectations::{self, element_after, type_of};
use crate::input::InputValue;
use crate::statement::{
    Assignment, CallArgument, CallOutcome, ExpectedTrap, PlannedCall, ResultVariable, Statement,
    StepRow,
};

pub fn body<'a>(bindings: Bindings<'a>, expected: &Expected) -> TestBody<'a> {
    let scenario = bindings.scenario;
    let mut set_up = order::objects_and_globals(bindings);
    for script in &scenario.scripts {
        set_up.extend(Statement::script(bindings.scope, script));
    }
    if !scenario.is_public {
        set_up.extend(scenario.failing_allocations.iter().copied().map(Statement::FailAllocation));
    }
    set_up.extend(expectations::digested_calls(expected));
    let (earlier_calls, calls) = calls(bindings, expected);
    let one_by_one = |calls: &[Call]| {
        let own = |call| single(bindings, call, outcome(scenario, call, expected));
        calls.iter().flat_map(own).collect()
    };
    let (observers, clean_up) = (one_by_one(&scenario.observers), one_by_one(&scenario.clean_up));
    TestBody { set_up, earlier_calls, calls, observers, clean_up }
}

/// The calls that prepare a public test's state, and then the rest. A table that ends in the tested
/// call is not split, and the calls of an internal test all stand together.
fn calls<'a>(
    bindings: Bindings<'a>,
    expected: &Expected,
) -> (Vec<Statement<'a>>, Vec<Statement<'a>>) {
    let scenario @ Scenario { calls, .. } = bindings.scenario;
    let mut outcomes = Vec::from_iter(calls.iter().map(|call| outcome(scenario, call, expected)));
    if let (Some(trap), Some(last)) = (&expected.trap, outcomes.last_mut()) {
        *last = CallOutcome::Traps(ExpectedTrap::new(trap));
    }
    let failing = if scenario.is_public { &scenario.failing_allocations[..] } else { &[] };
    // A call whose allocations fail can be no row of a table.
    let end = calls.len() - usize::from(!failing.is_empty());
    let (mut earlier, mut latest, mut next) = (Vec::new(), Vec::new(), 0);
    while next < calls.len() {
        earlier.append(&mut latest);
        if next < end
            && let Some(table) = steps::table(
                bindings,
                &calls[next..end],
                &outcomes[next..end],
                expected.trap.is_some(),
            )
        {
            next += table.rows.len();
            latest.push(Statement::Steps(table));
        } else {
            latest = single(bindings, &calls[next], outcomes[next].clone());
            next += 1;
        }
    }
    if scenario.is_public {
        (earlier, Statement::with_failing_allocations(latest, failing))
    } else {
        (Vec::new(), [earlier, latest].concat())
    }
}

fn single<'a>(bindings: Bindings<'a>, call: &Call, outcome: CallOutcome) -> Vec<Statement<'a>> {
    let StepRow { sets, call, times } = row(bindings, call);
    sets.into_iter().map(Statement::Assign).chain(Statement::calls(call, times, outcome)).collect()
}

/// A result gets a variable only if it is asserted or passed on.
fn outcome(scenario: &Scenario, call: &Call, expected: &Expected) -> CallOutcome {
    let is_asserted = |result: &String| {
        expected.values.iter().any(|(path, value)| path.root == *result || names(value, result))
    };
    match &call.result {
        Some(name) if is_asserted(name) || is_passed(scenario, name) => {
            CallOutcome::Kept(ResultVariable { name: name.clone(), holding: None })
        }
        _ => CallOutcome::Ignored,
    }
}

fn row<'a>(bindings: Bindings<'a>, call: &Call) -> StepRow<'a> {
    let callable = bindings.callable(call).expect("the test was checked");
    let parameters = callable.bind(call).expect("the test was checked");
    let mut arguments = Vec::new();
    for ((_, value), parameter) in call.arguments.iter().zip(parameters) {
        let (_, ty) = callable.parameters[parameter];
        // Nothing converts what is passed for `...`, and only a name has the right type by itself.
        let is_exact = parameter >= callable.declared_count && !matches!(value, Value::Name(_));
        let value = InputValue::Plain { value: value.clone(), ty };
        arguments.push(CallArgument { parameter, value, is_exact });
    }
    let sets = Assignment::all(&call.sets);
    StepRow { sets, call: PlannedCall { callable, arguments }, times: call.repeat }
}

/// Every recorded value is asserted. Successive integers are compared as one array.
pub fn value_assertions(
    bindings: Bindings,
    expected: &Expected,
    tolerance: Tolerance,
) -> Vec<ValueAssertion> {
    let (types, mut assertions) = (&bindings.scope.types, Vec::new());
    for (path, value) in &expected.values {
        let ty = type_of(bindings, path);
        let mut assert = |path: &Path, actual: Path, comparison: Comparison| {
            let (path, actual) = (path.clone(), Actual::Place(actual));
            assertions.push(ValueAssertion { path, ty, actual, comparison });
        };
        match (value, &types[ty].kind) {
            (Value::Digest(digest), _) => {
                let (each, digest) =
                    expectations::digest_comparison(bindings, path, digest, tolerance);
                assert(path, each, Comparison::Digest(digest));
            }
            (Value::List(items), Kind::Int { .. }) if types[ty].size <= 8 => {
                assert(path, path.clone(), Comparison::Elements(items.clone()));
            }
            (Value::List(items), kind) if !matches!(kind, Kind::Complex(_)) => {
                for (item, offset) in items.iter().zip(0..) {
                    let element = element_after(path, offset);
                    let comparison = expectations::comparison(types, ty, item, tolerance);
                    assert(&element, element.clone(), comparison);
                }
            }
            _ => assert(path, path.clone(), expectations::comparison(types, ty, value, tolerance)),
        }
    }
    assertions
}
