//! A test's inputs and outputs as rows of a table.

use evocov_model::case::{Call, Expected, Path, Scenario, Value};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct ValueRow {
    /// The call, the variable or the stub that it belongs to.
    pub group: String,
    pub name: String,
    pub value: String,
}

fn row(group: &str, name: impl ToString, value: impl ToString) -> ValueRow {
    ValueRow { group: group.to_owned(), name: name.to_string(), value: value.to_string() }
}

fn at((path, value): &(Path, Value)) -> ValueRow {
    row(&path.root, path, value)
}

fn call_group(scenario: &Scenario, number: usize) -> String {
    let Call { function, repeat, .. } =
        scenario.all_calls().nth(number).expect("it is a call's number");
    let order =
        if scenario.all_calls().count() > 1 { format!("{}. ", number + 1) } else { String::new() };
    let times = if *repeat > 1 { format!(", {repeat} times") } else { String::new() };
    let purpose = match number.checked_sub(scenario.calls.len()) {
        None => "",
        Some(later) if later < scenario.observers.len() => ", to observe",
        Some(_) => ", to clean up",
    };
    format!("{order}{function}(){times}{purpose}")
}

pub(crate) fn inputs(scenario: &Scenario) -> Vec<ValueRow> {
    let mut rows = Vec::new();
    for (number, call) in scenario.all_calls().enumerate() {
        let group = call_group(scenario, number);
        rows.extend(call.sets.iter().map(|(path, value)| row(&group, path, value)));
        rows.extend(call.arguments.iter().map(|(name, value)| row(&group, name, value)));
    }
    rows.extend(scenario.assignments.iter().map(at));
    for script in &scenario.scripts {
        let run = |(value, times): (&Value, usize)| match times {
            1 => value.to_string(),
            _ => format!("{value} {times} times"),
        };
        let results = Vec::from_iter(script.runs().map(run)).join(", ");
        if !results.is_empty() {
            rows.push(row(&script.stub, "returns", results));
        }
        if script.returns.is_empty() && script.writes.is_empty() {
            rows.push(row(&script.stub, "is", "not run"));
        }
        for (parameter, objects) in &script.writes {
            let objects = Vec::from_iter(objects.iter().map(Value::to_string)).join(", ");
            rows.push(row(
                &script.stub,
                format_args!("writes through parameter {parameter}"),
                objects,
            ));
        }
    }
    let failures = scenario.failing_allocations.iter();
    rows.extend(failures.map(|number| row("heap", format_args!("allocation {number}"), "fails")));
    rows
}

pub(crate) fn outputs(scenario: &Scenario, expected: &Expected) -> Vec<ValueRow> {
    let last = scenario.calls.len().saturating_sub(1);
    let mut rows = Vec::from_iter(expected.trap.iter().map(|trap| {
        let status = trap.status.map(|status| format!("({status})")).unwrap_or_default();
        row(&call_group(scenario, last), "ends in", format_args!("{}{status}", trap.name))
    }));
    rows.extend(expected.values.iter().map(|value @ (path, _)| {
        match scenario.all_calls().position(|call| call.result.as_ref() == Some(&path.root)) {
            Some(call) => ValueRow { group: call_group(scenario, call), ..at(value) },
            None => at(value),
        }
    }));
    rows.extend(expected.freed.iter().map(|name| row(name, name, "freed")));
    rows.extend(expected.frees_all.then(|| row("heap", "leaks", "none")));
    rows.extend(expected.stub_counts.iter().map(|(stub, count)| row(stub, "calls", count)));
    let calls = expected.stub_calls.iter().zip(1..);
    rows.extend(
        calls
            .map(|(call, number)| row("calls to stubs, in order", format_args!("{number}."), call)),
    );
    rows
}
