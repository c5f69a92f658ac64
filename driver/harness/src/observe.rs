//! Finds what a test gives under a toolchain: it prints each place that it would assert.

use evocov_model::case::{Digest, Expected, Hash, Path, Step, Value};
use evocov_model::literal;
use evocov_model::results::Mismatch;
use evocov_model::types::{Kind, TypeId};

use crate::assertions::{digests, real_kind};
use crate::expression::Writer;

/// How `evocov_observe.c` starts each line.
const MARK: &str = "evocov-observed ";

/// A single value that a test asserts.
struct Item<'a> {
    path: Path,
    /// `__real__ ` or `__imag__ ` for a part of a complex number.
    part: &'static str,
    ty: TypeId,
    recorded: &'a Value,
}

fn items<'a>(writer: Writer, path: &Path, value: &'a Value) -> Vec<Item<'a>> {
    let ty = writer.type_of(path);
    match (value, &writer.types()[ty].kind) {
        (Value::List(parts), Kind::Complex(ty)) => {
            let item = |(part, recorded)| Item { path: path.clone(), part, ty: *ty, recorded };
            ["__real__ ", "__imag__ "].into_iter().zip(parts).map(item).collect()
        }
        (Value::List(values), _) => {
            let numbered = values.iter().zip(0..);
            numbered.flat_map(|(it, at)| items(writer, &element(path, at), it)).collect()
        }
        _ => vec![Item { path: path.clone(), part: "", ty, recorded: value }],
    }
}

/// The element so many after the one at which a list starts.
fn element(first: &Path, after: u64) -> Path {
    let mut path = first.clone();
    if let Some(Step::Index(index)) = path.steps.last_mut() {
        *index += after;
    }
    path
}

/// What stands in place of the assertions. `read` takes the printed lines in the same order.
pub fn statements(writer: Writer, expected: &Expected) -> Vec<String> {
    let values = expected.values.iter().flat_map(|(path, value)| items(writer, path, value));
    let freed =
        heap_objects(writer).map(|name| format!("OBSERVE_INTEGER(evocov_was_freed({name}));"));
    let counts = expected.stub_counts.iter();
    let counts = counts.map(|(stub, _)| format!("OBSERVE_INTEGER(STUB_CALLS({stub}));"));
    let calls = "evocov_observe_calls();".to_owned();
    let digests = expected.stub_digests.iter().map(|digest| {
        format!("OBSERVE_TEXT(evocov_calls_digest({}));", literal::string(digest.as_bytes()))
    });
    let values = values.map(|it| statement(writer, &it));
    values.chain(freed).chain(counts).chain(digests).chain([calls]).collect()
}

fn heap_objects<'a>(writer: Writer<'a>) -> impl Iterator<Item = &'a String> {
    writer.bindings.scenario.objects.iter().filter(|it| it.on_heap).map(|it| &it.name)
}

fn statement(writer: Writer, item: &Item) -> String {
    let (types, actual) = (writer.types(), format!("{}{}", item.part, writer.place(&item.path)));
    let call = match (item.recorded, &types[item.ty].kind) {
        (Value::Digest(digest), _) => {
            let (each, loops) = digests::counted(writer, &item.path, digest);
            let addition = digests::addition(writer, &digest.of, item.ty, &writer.place(&each));
            let guarded =
                format!("{} ? {addition} : evocov_observe_gap()", is_reachable(writer, &each));
            let (all, uses_libm) = (digests::repeated(&loops, guarded), u8::from(writer.uses_libm));
            return format!("{all} evocov_observe_digest(\"{}\", {uses_libm});", digest.hash);
        }
        (Value::LongDouble(_), _) => {
            format!(
                "OBSERVE_LONG_DOUBLE({}, {actual}, {})",
                item.recorded,
                u8::from(writer.uses_libm)
            )
        }
        (Value::Text(_), _) => format!("OBSERVE_TEXT({actual})"),
        (Value::Address(wanted), _) => {
            let (exists, wanted) = (is_reachable(writer, wanted), writer.address(wanted));
            format!("OBSERVE_POINTER(ADDRESS_IF({exists}, {wanted}), {actual})")
        }
        (_, Kind::Pointer(_)) => {
            format!("OBSERVE_POINTER({}, {actual})", writer.value(item.recorded, item.ty))
        }
        (_, Kind::Float) => {
            let (kind, wanted) = (real_kind(types, item.ty), writer.value(item.recorded, item.ty));
            format!("OBSERVE_{kind}({wanted}, {actual}, {})", u8::from(writer.uses_libm))
        }
        _ => format!("OBSERVE_INTEGER({actual})"),
    };
    format!("if ({}) {call}; else evocov_observe_absence();", is_reachable(writer, &item.path))
}

/// The condition that no pointer on the way to a place is null.
fn is_reachable(writer: Writer, path: &Path) -> String {
    let starts = (0..path.steps.len())
        .map(|length| Path { root: path.root.clone(), steps: path.steps[..length].to_vec() });
    let is_pointer = |start: &Path| {
        let place = writer.bindings.resolve(start);
        place.is_ok_and(|it| it.whole.is_none() && writer.types().pointee(it.part.ty).is_some())
    };
    let pointers = starts.filter(is_pointer).map(|start| writer.place(&start));
    Vec::from_iter(pointers.chain(["1".to_owned()])).join(" && ")
}

/// What the test would have to expect in order to pass. `None` if it did not print all of it.
pub fn read(writer: Writer, expected: &Expected, printed: &str) -> Option<Expected> {
    let mut lines = printed.lines().filter_map(|line| line.strip_prefix(MARK));
    let mut actual = Expected { trap: expected.trap.clone(), ..Expected::default() };
    for (path, recorded) in &expected.values {
        let items = items(writer, path, recorded);
        let own = Vec::from_iter(lines.by_ref().take(items.len()));
        if !own.contains(&"absent") {
            let values = items.iter().zip(own).map(|(item, line)| value(writer, item, line));
            let mut values = values.collect::<Option<Vec<_>>>()?.into_iter();
            actual.values.push((path.clone(), shaped_like(recorded, &mut values)?));
        }
    }
    for name in heap_objects(writer) {
        // What was freed before a trap is not recorded.
        if number(lines.next()?)? != 0 && expected.trap.is_none() {
            actual.freed.push(name.clone());
        }
    }
    actual.freed.sort_by_key(|name| expected.freed.iter().position(|it| it == name));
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
    Some(actual)
}

fn add_calls(expected: &Expected, total: u64, mut calls: Vec<String>, actual: &mut Expected) {
    let stub_of = |call: &str| call.split('(').next().unwrap_or_default().to_owned();
    let sum = |it: &Expected| it.stub_counts.iter().map(|it| u64::from(it.1)).sum::<u64>();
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
        Value::List(items) => {
            items.iter().map(|it| shaped_like(it, values)).collect::<Option<_>>().map(Value::List)
        }
        _ => values.next(),
    }
}

fn value(writer: Writer, item: &Item, line: &str) -> Option<Value> {
    let (types, recorded) = (writer.types(), item.recorded);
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
            match (recorded, types.constants(item.ty).iter().find(|it| it.1 == new)) {
                (Value::Name(old), _) if writer.bindings.constant(old) == Some(new) => {
                    recorded.clone()
                }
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

/// The single values that differ, as place, recorded value and actual value.
pub fn changed_values<'a>(
    recorded: &'a Expected,
    actual: &'a Expected,
) -> Vec<(Path, &'a Value, &'a Value)> {
    let mut changed = Vec::new();
    for (path, old) in &recorded.values {
        match (old, actual.value(path), path.steps.last()) {
            (Value::List(old), Some(Value::List(new)), Some(Step::Index(_))) => {
                let pairs = old.iter().zip(new).zip(0..);
                changed.extend(pairs.map(|((old, new), at)| (element(path, at), old, new)));
            }
            (_, new, _) => changed.extend(new.map(|new| (path.clone(), old, new))),
        }
    }
    changed.retain(|(_, old, new)| old != new);
    changed
}

pub fn mismatches(recorded: &Expected, actual: &Expected) -> Vec<Mismatch> {
    let values = changed_values(recorded, actual).into_iter();
    let mut rows = Vec::from_iter(
        values.map(|(path, old, new)| (path.to_string(), old.to_string(), new.to_string())),
    );
    let or_none = |text: Option<&String>| text.map_or("none", String::as_str).to_owned();
    let freed = |it: &Expected| or_none(Some(&it.freed.join(", ")).filter(|it| !it.is_empty()));
    rows.push(("freed".to_owned(), freed(recorded), freed(actual)));
    for (stub, count) in &actual.stub_counts {
        let old = recorded.stub_counts.iter().find(|it| it.0 == *stub).map_or(0, |it| it.1);
        rows.push((format!("calls of {stub}"), old.to_string(), count.to_string()));
    }
    for at in 0..recorded.stub_calls.len().max(actual.stub_calls.len()) {
        let call = |it: &Expected| or_none(it.stub_calls.get(at));
        rows.push((format!("stub call {}", at + 1), call(recorded), call(actual)));
    }
    for (old, new) in recorded.stub_digests.iter().zip(&actual.stub_digests) {
        rows.push(("digest of the further calls".to_owned(), old.clone(), new.clone()));
    }
    let differing = rows.into_iter().filter(|(_, recorded, actual)| recorded != actual);
    differing.map(|(place, recorded, actual)| Mismatch { place, recorded, actual }).collect()
}
