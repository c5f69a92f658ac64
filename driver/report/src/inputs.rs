//! The inputs that answer a query.

use evocov_model::case::{Call, Path, Scenario, Script, Value};
use serde_json::{Map, Value as Json, json};

use crate::text::one_line;

pub fn input_line(goal: &str, scenario: &Scenario) -> String {
    one_line(&format!("{scenario}  /* {goal} */")) + "\n"
}

/// One line. What the scenario leaves out is zero, or a global's initial value.
pub fn input_json(goal: &str, scenario: &Scenario) -> String {
    let objects = scenario
        .objects
        .iter()
        .map(|object| (object.name.clone(), json!({ "type": object.ty, "length": object.len })));
    let script = |script: &Script| {
        let writes =
            script.writes.iter().map(|(parameter, values)| (parameter.to_string(), list(values)));
        (
            script.stub.clone(),
            json!({ "returns": list(&script.returns), "writes": Map::from_iter(writes) }),
        )
    };
    let call = |call: &Call| {
        let arguments = Map::from_iter(
            call.arguments.iter().map(|(name, argument)| (name.clone(), value(argument))),
        );
        json!({ "function": call.function, "arguments": arguments, "set": assignments(&call.sets), "repeat": call.repeat, "result": call.result })
    };
    let parts = [
        ("goal", goal.into()),
        ("objects", Json::Object(objects.collect())),
        ("set", assignments(&scenario.assignments)),
        ("stubs", Json::Object(scenario.scripts.iter().map(script).collect())),
        ("failing_allocations", scenario.failing_allocations.clone().into()),
        ("calls", scenario.calls.iter().map(call).collect()),
    ];
    Json::from_iter(parts).to_string() + "\n"
}

fn assignments(all: &[(Path, Value)]) -> Json {
    all.iter().map(|(path, assigned)| (path.to_string(), value(assigned))).collect()
}

fn list(values: &[Value]) -> Json {
    values.iter().map(value).collect()
}

/// What JSON has no form for is a string of C.
fn value(value: &Value) -> Json {
    let number = match value {
        Value::Int(number) => serde_json::Number::from_i128(*number),
        Value::Float(number) => serde_json::Number::from_f64(*number),
        Value::Null => return Json::Null,
        Value::List(items) => return list(items),
        _ => None,
    };
    number.map_or_else(|| value.to_string().into(), Json::Number)
}
