//! Reads what a test gives under a toolchain, from a program that prints each place that it would
//! assert, and compares that with the recording.

use evocov_emit::{ObservedValue, observed_values};
use evocov_model::binding::Bindings;
use evocov_model::case::{Digest, Expected, Hash, Path, Step, Value};
use evocov_model::results::Mismatch;
use evocov_model::types::Kind;
use evocov_model::vocabulary::with_recorded_names;
use evocov_plan::element_after;

/// How `evocov_observe.c` starts each line.
const MARK: &str = "evocov-observed ";

/// What the test would have to expect in order to pass. `None` if it did not print all of it.
pub fn read(bindings: Bindings, expected: &Expected, printed: &str) -> Option<Expected> {
    let mut lines = printed.lines().filter_map(|line| line.strip_prefix(MARK));
    let mut actual = Expected {
        trap: expected.trap.clone(),
        frees_all: expected.frees_all,
        ..Expected::default()
    };
    for (path, recorded) in &expected.values {
        let items = observed_values(bindings, path, recorded);
        let own = Vec::from_iter(lines.by_ref().take(items.len()));
        if !own.contains(&"absent") {
            let values = items.iter().zip(own).map(|(item, line)| value(bindings, item, line));
            let mut values = values.collect::<Option<Vec<_>>>()?.into_iter();
            actual.values.push((path.clone(), shaped_like(recorded, &mut values)?));
        }
    }
    for object in bindings.scenario.objects.iter().filter(|object| object.on_heap) {
        // What was freed before a trap is not recorded.
        if number(lines.next()?)? != 0 && expected.trap.is_none() {
            actual.freed.push(object.name.clone());
        }
    }
    actual.freed.sort_by_key(|name| expected.freed.iter().position(|own| own == name));
    for (stub, _) in &expected.stub_counts {
        actual.stub_counts.push((stub.clone(), number(lines.next()?)? as u32));
    }
    for recorded in &expected.stub_digests {
        let seen = String::from_utf8(bytes(lines.next()?)?).ok()?;
        actual.stub_digests.push(with_wildcards(recorded, &seen));
    }
    let total = number(lines.next()?)?;
    let calls = lines.map(|line| Some(String::from_utf8_lossy(&bytes(line)?).into_owned()));
    add_calls(expected, total, calls.collect::<Option<_>>()?, &mut actual);
    for (call, recorded) in actual.stub_calls.iter_mut().zip(&expected.stub_calls) {
        *call = with_recorded_names(bindings.scope.code, call, recorded);
    }
    Some(actual)
}

fn add_calls(expected: &Expected, total: u64, mut calls: Vec<String>, actual: &mut Expected) {
    let stub_of = |call: &str| call.split('(').next().unwrap_or_default().to_owned();
    let sum = |expected: &Expected| {
        expected.stub_counts.iter().map(|(_, count)| u64::from(*count)).sum::<u64>()
    };
    // A stub that the recording never met has no counter in the test, but it is in the log.
    if sum(actual) < total {
        for stub in calls.iter().map(|call| stub_of(call)) {
            if actual.stub_counts.iter().all(|(known, _)| *known != stub) {
                let count = calls.iter().filter(|call| stub_of(call) == stub).count();
                actual.stub_counts.push((stub, count as u32));
            }
        }
    }
    // The recording leaves out calls and arguments that are not the same in every run.
    if (expected.stub_calls.len() as u64) < sum(expected) {
        calls.truncate(expected.stub_calls.len());
    }
    for (call, recorded) in calls.iter_mut().zip(&expected.stub_calls) {
        if has_wildcard(recorded) && stub_of(recorded) == stub_of(call) {
            call.clone_from(recorded);
        }
    }
    actual.stub_calls = calls;
}

/// The digests of a stub's arguments, with `?` where the recording has it.
fn with_wildcards(recorded: &str, seen: &str) -> String {
    let mut old = recorded.split_inclusive(['(', ',']);
    let pieces = seen.split_inclusive(['(', ',']);
    pieces.map(|new| old.next().filter(|old| old.contains('?')).unwrap_or(new)).collect()
}

fn has_wildcard(call: &str) -> bool {
    let call = call.replace("\\\\", "").replace("\\\"", "");
    call.contains("\\?") || call.split('"').step_by(2).any(|outside| outside.contains('?'))
}

fn shaped_like(model: &Value, values: &mut impl Iterator<Item = Value>) -> Option<Value> {
    match model {
        Value::List(items) => items
            .iter()
            .map(|item| shaped_like(item, values))
            .collect::<Option<_>>()
            .map(Value::List),
        _ => values.next(),
    }
}

fn value(bindings: Bindings, item: &ObservedValue, line: &str) -> Option<Value> {
    let (types, recorded) = (&bindings.scope.types, item.recorded);
    Some(match (recorded, &types[item.ty].kind) {
        (Value::Digest(digest), _) => {
            let hash = Hash::parse(str::from_utf8(&bytes(line)?).ok()?)?;
            Value::Digest(Box::new(Digest { hash, ..(**digest).clone() }))
        }
        (Value::LongDouble(_), _) if line.is_empty() => recorded.clone(),
        (Value::LongDouble(_), _) => match String::from_utf8(bytes(line)?).ok()? {
            digits if digits.contains(['.', 'e']) => Value::LongDouble(digits),
            digits if digits.contains('n') => Value::Float(digits.parse().ok()?),
            digits => Value::LongDouble(digits + ".0"),
        },
        (Value::Text(_), _) if line == "null" => Value::Null,
        (Value::Text(_), _) => Value::Text(bytes(line)?),
        (_, Kind::Pointer(_)) => match number(line)? {
            0 if *recorded == Value::NotNull => Value::Null,
            0 => recorded.clone(),
            1 => Value::Null,
            _ => Value::NotNull,
        },
        (Value::Float(old), _) => match f64::from_bits(number(line)?) {
            new if types[item.ty].size == 4
                && (*old as f32).to_bits() == (new as f32).to_bits() =>
            {
                recorded.clone()
            }
            new => Value::Float(new),
        },
        _ if types[item.ty].size > 8 => recorded.clone(),
        _ => {
            // As the assertion sees it: with the width and sign of the recording.
            let unused = 128 - 8 * types[item.ty].size;
            let high = u128::from(number(line)?) << unused;
            let new = if types.is_signed(item.ty) {
                high as i128 >> unused
            } else {
                (high >> unused) as i128
            };
            match (recorded, types.constants(item.ty).iter().find(|(_, value)| *value == new)) {
                (Value::Name(old), _) if bindings.constant(old) == Some(new) => recorded.clone(),
                (Value::Name(_), Some((name, _))) => Value::Name(name.clone()),
                _ => Value::Int(new),
            }
        }
    })
}

fn number(line: &str) -> Option<u64> {
    u64::from_str_radix(line, 16).ok()
}

fn bytes(line: &str) -> Option<Vec<u8>> {
    (0..line.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(line.get(at..at + 2)?, 16).ok())
        .collect()
}

/// A single value that is not as it was recorded.
pub struct ChangedValue<'a> {
    pub path: Path,
    pub old: &'a Value,
    pub new: &'a Value,
}

pub fn changed_values<'a>(recorded: &'a Expected, actual: &'a Expected) -> Vec<ChangedValue<'a>> {
    let mut changed = Vec::new();
    for (path, old) in &recorded.values {
        match (old, actual.value(path), path.steps.last()) {
            (Value::List(old), Some(Value::List(new)), Some(Step::Index(_))) => {
                for ((old, new), offset) in old.iter().zip(new).zip(0..) {
                    changed.push(ChangedValue { path: element_after(path, offset), old, new });
                }
            }
            (_, Some(new), _) => changed.push(ChangedValue { path: path.clone(), old, new }),
            (_, None, _) => {}
        }
    }
    changed.retain(|value| value.old != value.new);
    changed
}

pub fn mismatches(recorded: &Expected, actual: &Expected) -> Vec<Mismatch> {
    let mut mismatches = Vec::new();
    let mut compare = |place: String, recorded: String, actual: String| {
        if recorded != actual {
            mismatches.push(Mismatch { place, recorded, actual });
        }
    };
    for ChangedValue { path, old, new } in changed_values(recorded, actual) {
        compare(path.to_string(), old.to_string(), new.to_string());
    }
    let freed = |expected: &Expected| match &expected.freed[..] {
        [] => "none".to_owned(),
        objects => objects.join(", "),
    };
    compare("freed".to_owned(), freed(recorded), freed(actual));
    for (stub, count) in &actual.stub_counts {
        let old = recorded.stub_counts.iter().find(|(own, _)| own == stub);
        let old = old.map_or(0, |(_, count)| *count);
        compare(format!("calls of {stub}"), old.to_string(), count.to_string());
    }
    for index in 0..recorded.stub_calls.len().max(actual.stub_calls.len()) {
        let call =
            |log: &Expected| log.stub_calls.get(index).map_or("none", String::as_str).to_owned();
        compare(format!("stub call {}", index + 1), call(recorded), call(actual));
    }
    for (old, new) in recorded.stub_digests.iter().zip(&actual.stub_digests) {
        compare("digest of the further calls".to_owned(), old.clone(), new.clone());
    }
    mismatches
}
