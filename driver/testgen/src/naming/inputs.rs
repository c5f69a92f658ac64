//! Puts a test's inputs into words that can stand in a name, such as `count_is_0`.

use std::collections::BTreeSet;

use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Path, Scenario, Script, Step, Value};
use evocov_model::types::TypeId;

use super::conditions::{character, snake_case, words};
use crate::finish::takes;

/// How a fact starts that is about an earlier call.
pub const AFTER: &str = "after_";

const LONGEST_VALUE: usize = 30;
const LONGEST_PLACE: usize = 24;
const ORDINALS: [&str; 9] =
    ["second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"];

/// `second` for 2, and so on up to 10.
pub fn ordinal(number: usize) -> Option<&'static str> {
    ORDINALS.get(number.checked_sub(2)?).copied()
}

/// What the test makes go wrong: an allocation, or a stub that returns a negative number.
pub fn failure(scenario: &Scenario) -> Option<String> {
    if let Some(&number) = scenario.failing_allocations.first() {
        return Some(match (number, ordinal(number as usize)) {
            (1, _) => "allocation_fails".to_owned(),
            (_, Some(ordinal)) => format!("{ordinal}_allocation_fails"),
            _ => format!("allocation_{number}_fails"),
        });
    }
    let [Script { stub, returns, .. }] = &scenario.scripts[..] else { return None };
    let Some(Value::Int(number @ -99..0)) = returns.last() else { return None };
    Some(format!("{}_returns_minus_{}", stub_words(stub), -number))
}

/// All that can be said of the inputs, each once. What is nearest to the last call comes first.
pub fn facts(bindings: Bindings) -> Vec<String> {
    let (scenario, mut facts) = (bindings.scenario, Vec::new());
    let Some((last, earlier)) = scenario.calls.split_last() else { return facts };
    facts.extend(argument_facts(bindings, last));
    let is_of_observer = |path: &Path| {
        let takes_it = |call: &Call| takes(call, &path.root);
        scenario.observers.iter().any(takes_it) && !scenario.calls.iter().any(takes_it)
    };
    let assignments = scenario.assignments.iter().filter(|(path, _)| !is_of_observer(path));
    for (path, value) in last.sets.iter().chain(assignments) {
        let ty = bindings.resolve(path).ok().map(|place| place.part.ty);
        let words = value_words(bindings, value, ty);
        facts.extend(words.map(|words| format!("{}_is_{words}", place_words(path))));
    }
    for script in &scenario.scripts {
        let words = script.returns.last().and_then(|value| value_words(bindings, value, None));
        facts.extend(words.map(|words| format!("{}_returns_{words}", stub_words(&script.stub))));
    }
    if last.repeat > 1 {
        facts.push(format!("called_{}_times", last.repeat));
    }
    for call in earlier.iter().rev() {
        let function = function_words(bindings, &call.function, &last.function);
        facts.push(format!("{AFTER}{function}"));
        // An argument of an earlier call must not read as one of the last.
        for value in argument_words(bindings, call).into_iter().map(|(_, value)| value) {
            facts.push(format!("{AFTER}{function}_of_{value}"));
        }
        let times: u32 =
            earlier.iter().filter(|own| own.function == call.function).map(|own| own.repeat).sum();
        if times > 1 {
            facts.push(format!("{AFTER}{function}_{times}_times"));
        }
    }
    let mut seen = BTreeSet::new();
    facts.retain(|fact| seen.insert(fact.clone()));
    facts
}

fn argument_facts(bindings: Bindings, call: &Call) -> Vec<String> {
    let fact = |(name, value)| format!("{}_is_{value}", words(name, LONGEST_PLACE));
    argument_words(bindings, call).into_iter().map(fact).collect()
}

/// The parameters whose arguments have words, with those.
fn argument_words<'c>(bindings: Bindings, call: &'c Call) -> Vec<(&'c str, String)> {
    let parameters = bindings.callable(call).map_or(&[][..], |callable| &callable.parameters);
    let mut found = Vec::new();
    for (name, value) in &call.arguments {
        let ty = parameters.iter().find(|(own, _)| own.name == *name).map(|(_, ty)| *ty);
        let text = text_behind(bindings.scenario, value);
        found.extend(
            value_words(bindings, text.unwrap_or(value), ty).map(|words| (name.as_str(), words)),
        );
    }
    found
}

/// The text in the array that a pointer leads to the start of.
fn text_behind<'s>(scenario: &'s Scenario, pointer: &Value) -> Option<&'s Value> {
    let Value::Address(Path { root, steps }) = pointer else { return None };
    let (_, value) = scenario.assignments.iter().find(|(path, _)| *path == Path::new(root))?;
    (matches!(value, Value::Text(_)) && steps[..] == [Step::Index(0)]).then_some(value)
}

/// A function's name without the first words that it shares with the tested one. A verb and its
/// object are always kept.
fn function_words(bindings: Bindings, function: &str, tested: &str) -> String {
    let [function, tested] =
        [function, tested].map(|name| snake_case(&bindings.scope.code.id_of(name)));
    let own = Vec::from_iter(function.split('_'));
    let shared = own.iter().zip(tested.split('_')).take_while(|(own, other)| *own == other).count();
    words(&own[shared.min(own.len().saturating_sub(2))..].join("_"), LONGEST_VALUE)
}

fn stub_words(stub: &str) -> String {
    words(stub.trim_start_matches("fake_"), LONGEST_PLACE)
}

/// The last field of a path, or else its root, with the index that ends it.
pub fn place_words(path: &Path) -> String {
    let field = path.steps.iter().rev().find_map(|step| match step {
        Step::Field(name) | Step::Arrow(name) => Some(name),
        _ => None,
    });
    let name = words(field.unwrap_or(&path.root), LONGEST_PLACE);
    match path.steps.last() {
        Some(Step::Index(index @ 1..)) => format!("{name}_{index}"),
        _ => name,
    }
}

/// `None` for an object of the test, which is told by its own parts.
pub fn value_words(bindings: Bindings, value: &Value, ty: Option<TypeId>) -> Option<String> {
    let types = &bindings.scope.types;
    Some(match value {
        Value::Int(letter @ 32..=126) if ty.is_some_and(|ty| types.is_plain_char(ty)) => {
            text_words(&[*letter as u8])
        }
        Value::Int(number @ -99_999..=99_999) => words(&number.to_string(), LONGEST_VALUE),
        Value::Int(number) => size_words(*number as f64),
        Value::Float(number) if number.is_nan() => "nan".to_owned(),
        Value::Float(number) if number.to_string().len() <= 6 => {
            words(&number.to_string().replace('.', "_point_"), LONGEST_VALUE)
        }
        Value::Float(number) => size_words(*number),
        Value::Null => "null".to_owned(),
        Value::Text(text) => text_words(text),
        Value::Name(name) if bindings.constant(name).is_some() => {
            let unqualified = name.rsplit(':').next()?;
            words(&unqualified.replace(" | ", " or ").replace('-', "minus "), LONGEST_VALUE)
        }
        Value::Name(name) if bindings.object(name).is_some() || bindings.result(name).is_some() => {
            return None;
        }
        Value::Name(_) => "set".to_owned(),
        Value::List(items) if items.len() <= 3 => {
            let items = items.iter().map(|item| value_words(bindings, item, ty));
            words(&items.collect::<Option<Vec<_>>>()?.join(" "), LONGEST_VALUE)
        }
        _ => return None,
    })
}

/// For a number that is too long to spell.
fn size_words(number: f64) -> String {
    let words = match number.abs() {
        99_999.0.. if number < 0.0 => "very_negative",
        99_999.0.. => "large",
        ..0.001 => "tiny",
        _ => "a_fraction",
    };
    words.to_owned()
}

/// The words of a short text and the names of its signs, or the length of a longer one.
fn text_words(text: &[u8]) -> String {
    let mut names = Vec::new();
    for run in text.chunk_by(|a, b| a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric()) {
        names.push(match run[0] {
            first if first.is_ascii_alphanumeric() => String::from_utf8_lossy(run).to_lowercase(),
            b'`' => "backtick".to_owned(),
            sign @ (b' '..=b'~' | b'\n' | b'\r' | b'\t') => {
                character(&sign.escape_ascii().to_string())
            }
            byte => format!("x{byte:02x}"),
        });
    }
    // Which bracket it is shows in the order, and a name has little room.
    let full = names.join("_");
    let brief = full.replace("left_", "").replace("right_", "end_");
    match full.len() {
        0 => "empty".to_owned(),
        1..=LONGEST_VALUE => full,
        _ if brief.len() <= LONGEST_VALUE => brief,
        _ => format!("{}_characters", text.len()),
    }
}
