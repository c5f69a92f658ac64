//! Plans a test of C, in which each object and result of the scenario is a variable of the test.

mod order;
mod steps;

use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Expected, Path, Value};
use evocov_model::types::Kind;

use crate::assertion::{Actual, Comparison, Tolerance, ValueAssertion};
use crate::expectations::{self, element_after, type_of};
use crate::input::InputValue;
use crate::statement::{
    Assignment, CallArgument, CallOutcome, ExpectedTrap, PlannedCall, ResultVariable, Statement,
    StepRow,
};

pub fn set_up<'a>(bindings: Bindings<'a>, expected: &Expected) -> Vec<Statement<'a>> {
    let scenario = bindings.scenario;
    let mut statements = order::objects_and_globals(bindings);
    for script in &scenario.scripts {
        statements.extend(Statement::script(bindings.scope, script));
    }
    statements.extend(scenario.failing_allocations.iter().copied().map(Statement::FailAllocation));
    statements.extend(expectations::digested_calls(expected));
    statements
}

pub fn calls<'a>(bindings: Bindings<'a>, expected: &Expected) -> Vec<Statement<'a>> {
    let calls = &bindings.scenario.calls;
    let outcomes = Vec::from_iter((0..calls.len()).map(|number| outcome(calls, number, expected)));
    let (mut statements, mut next) = (Vec::new(), 0);
    while next < calls.len() {
        let has_trap = expected.trap.is_some();
        if let Some(table) = steps::table(bindings, &calls[next..], &outcomes[next..], has_trap) {
            next += table.rows.len();
            statements.push(Statement::Steps(table));
            continue;
        }
        let StepRow { sets, call, times } = row(bindings, &calls[next]);
        statements.extend(sets.into_iter().map(Statement::Assign));
        statements.extend(Statement::calls(call, times, outcomes[next].clone()));
        next += 1;
    }
    statements
}

/// A result gets a variable only if it is asserted or passed on.
fn outcome(calls: &[Call], number: usize, expected: &Expected) -> CallOutcome {
    match (&expected.trap, &calls[number].result) {
        (Some(trap), _) if number + 1 == calls.len() => CallOutcome::Traps(ExpectedTrap::new(trap)),
        (_, Some(name)) if is_used(calls, expected, name) => {
            CallOutcome::Kept(ResultVariable { name: name.clone(), holding: None })
        }
        _ => CallOutcome::Ignored,
    }
}

fn is_used(calls: &[Call], expected: &Expected, result: &str) -> bool {
    let is_asserted = expected.values.iter().any(|(path, value)| {
        path.root == result || matches!(value, Value::Address(place) if place.root == result)
    });
    let mut passed = calls.iter().flat_map(|call| &call.arguments);
    is_asserted || passed.any(|(_, value)| matches!(value, Value::Name(name) if name == result))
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
