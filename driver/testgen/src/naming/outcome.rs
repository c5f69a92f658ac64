//! Puts into words what a test's last call comes to.

use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Path, Trap, Value};
use evocov_model::code::{ERRNO, FAKE_LIBC};
use evocov_model::cxx::THROWN;
use evocov_model::port::TASK;
use evocov_model::types::Kind;

use super::conditions::words as code_words;
use super::inputs::{place_words, value_words};

const LONGEST_OUTCOME: usize = 28;

/// Such as `returns_null`, `aborts` or `calls_send`. A result that is an amount says little of what has
/// happened, so it has no words.
pub fn words(bindings: Bindings, expected: &Expected) -> Option<String> {
    if let Some(trap) = expected.trap.as_ref().filter(|trap| trap.name != TASK) {
        return Some(trap_words(trap));
    }
    let result = bindings.scenario.calls.last()?.result.as_ref().map(Path::new);
    if let Some(result) = result {
        let ty = bindings.resolve(&result).ok()?.part.ty;
        let is_bool = bindings.scope.types[ty].kind == Kind::Bool;
        let words = match expected.value(&result)? {
            Value::Int(truth) if is_bool => (*truth != 0).to_string(),
            Value::Text(text) if text.is_empty() => "empty_text".to_owned(),
            value @ (Value::Int(-99..=1) | Value::Null | Value::Name(_)) => {
                value_words(bindings, value, None)?
            }
            _ => return None,
        };
        return Some(format!("returns_{words}"));
    }
    effect(bindings, expected)
}

fn trap_words(trap: &Trap) -> String {
    match (trap.name.as_str(), trap.status) {
        ("assert", _) => "fails_an_assertion".to_owned(),
        ("abort", _) => "aborts".to_owned(),
        (_, Some(status)) => {
            format!("exits_with_{}", code_words(&status.to_string(), LONGEST_OUTCOME))
        }
        (name, None) => match name.strip_prefix(THROWN) {
            Some(thrown) => {
                let class = thrown.split(": ").next().and_then(|class| class.rsplit(':').next());
                format!("throws_{}", code_words(class.unwrap_or_default(), LONGEST_OUTCOME))
            }
            None => format!("ends_in_{}", code_words(name, LONGEST_OUTCOME)),
        },
    }
}

/// What a call without a result does, if one thing stands out. The recording is of all the calls, so
/// this is known only of a test that makes one.
fn effect(bindings: Bindings, expected: &Expected) -> Option<String> {
    let Bindings { scope, scenario } = bindings;
    if scenario.calls.len() > 1 || !scenario.observers.is_empty() {
        return None;
    }
    let is_function =
        |name: &&String| scope.stub(name).is_some_and(|(_, stub)| stub.port.is_none());
    let stubs =
        Vec::from_iter(expected.stub_counts.iter().map(|(stub, _)| stub).filter(is_function));
    let is_set = |own: &&(Path, Value)| {
        !scenario.assignments.contains(own) && ![FAKE_LIBC, ERRNO].contains(&own.0.root.as_str())
    };
    let values = Vec::from_iter(expected.values.iter().filter(is_set));
    match (&stubs[..], &expected.freed[..], &values[..]) {
        ([stub], ..) => {
            Some(format!("calls_{}", code_words(stub.trim_start_matches("fake_"), LONGEST_OUTCOME)))
        }
        ([], [object], _) => Some(format!("frees_{}", code_words(object, LONGEST_OUTCOME))),
        ([], [], [(path, value @ Value::Name(_))]) => {
            Some(format!("sets_{}_to_{}", place_words(path), value_words(bindings, value, None)?))
        }
        _ => None,
    }
}
