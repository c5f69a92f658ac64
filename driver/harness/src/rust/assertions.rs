//! The last part of a test: assertions of all that was recorded.

use evocov_model::case::{Aspect, Digest, Expected, Path, Step, Value};
use evocov_model::types::Kind;

use super::arrange::list;
use super::expression::{Access, Form, Writer};
use super::words::{self, local};
use super::{Lines, NeedsC};
use crate::assertions::{digests, needs_call_log};

/// `facts` says what the C tests assert in the same case.
pub fn assertions(
    writer: &mut Writer,
    facts: crate::expression::Writer,
    expected: &Expected,
) -> Lines {
    let mut lines = Vec::new();
    for (path, value) in &expected.values {
        lines.extend(match value {
            Value::Digest(digest) => digest_assertion(writer, facts, path, digest)?,
            _ => assertion(writer, facts.uses_libm, path, value)?,
        });
    }
    lines.extend(expected.freed.iter().map(|it| format!("assert!(was_freed({}));", local(it))));
    for (stub, count) in &expected.stub_counts {
        let stub = writer.shim.stub(writer.bindings.scope, stub);
        lines.push(format!("assert_eq!({stub}.calls(), {count});"));
    }
    if facts.may_call_stubs {
        let total: u64 = expected.stub_counts.iter().map(|(_, count)| u64::from(*count)).sum();
        lines.push(format!("assert_eq!(all_stub_calls(), {total});"));
    }
    for (call, number) in expected.stub_calls.iter().zip(1..).filter(|_| needs_call_log(expected)) {
        lines.push(format!("assert_stub_call({number}, {});", c_string(call.as_bytes())));
    }
    for digest in &expected.stub_digests {
        lines.push(format!("assert_calls_digest({});", c_string(digest.as_bytes())));
    }
    if lines.is_empty() && expected.trap.is_none() {
        lines.push("// It returns, and leaves nothing that can be asserted.".to_owned());
    }
    Ok(lines)
}

/// What a test says before it makes the calls whose digests it asserts.
pub fn digested_calls(expected: &Expected) -> Vec<String> {
    let names = digests::digested_stubs(expected);
    names.map(|name| format!("digest_calls({});", c_string(name.as_bytes()))).collect()
}

fn digest_assertion(
    writer: &mut Writer,
    facts: crate::expression::Writer,
    first: &Path,
    digest: &Digest,
) -> Lines {
    let (each, loops) = digests::counted(facts, first, digest);
    let (types, place) = (writer.types(), writer.place(&each, Access::Read)?);
    let (kind, actual) = (&types[place.ty].kind, place.text());
    let addition = match &digest.of {
        _ if matches!(place.form, Form::Bits(..)) && types.is_signed(place.ty) => {
            return Err(NeedsC("a negative bit-field"));
        }
        _ if types.signature(place.ty).is_some() => {
            return Err(NeedsC("a digest of function pointers"));
        }
        Aspect::Number if *kind == Kind::Float => {
            format!(
                "digest_{}({actual});",
                if types[place.ty].size == 4 { "float" } else { "double" }
            )
        }
        Aspect::Number if types.is_plain_char(place.ty) => {
            format!("digest_integer({actual} as u8 as i64);")
        }
        Aspect::Number => format!("digest_integer({actual} as i64);"),
        Aspect::Text if types.pointee(place.ty).is_some() => format!("digest_text({actual});"),
        Aspect::Text => format!("digest_text({});", place.address(Access::Read)),
        Aspect::Presence => format!("digest_integer(!{}.is_null() as i64);", place.receiver()),
        Aspect::Position(array) => {
            let start = writer.address(&array.then(Step::Index(0)), Access::Read)?;
            format!("digest_position({actual}, {start});")
        }
    };
    let mut lines = vec![addition];
    for digests::Loop { counter, first, last } in loops.iter().rev() {
        lines.iter_mut().for_each(|line| line.insert_str(0, "    "));
        lines.insert(0, format!("for {counter} in {first}..={last} {{"));
        lines.push("}".to_owned());
    }
    let how = if facts.uses_libm && digest.hash.is_of_reals() { "libm_digest" } else { "digest" };
    lines.push(format!("assert_{how}(c\"{}\");", digest.hash));
    Ok(lines)
}

/// As far as C would compare it.
fn c_string(text: &[u8]) -> String {
    words::string('c', text.split(|byte| *byte == 0).next().unwrap_or_default())
}

fn assertion(writer: &mut Writer, uses_libm: bool, path: &Path, value: &Value) -> Lines {
    let (types, place) = (writer.types(), writer.place(path, Access::Read)?);
    let (kind, actual) = (&types[place.ty].kind, place.text());
    let is_function = types.signature(place.ty).is_some();
    let number = match value {
        Value::Int(number) => Some(*number),
        Value::Name(name) => writer.bindings.constant(name),
        _ => None,
    };
    let line = match (value, kind) {
        (_, Kind::Complex(_)) => return Err(NeedsC("a complex number")),
        // bindgen's accessors do not extend the sign.
        _ if matches!(place.form, Form::Bits(..)) && number.is_some_and(|it| it < 0) => {
            return Err(NeedsC("a negative bit-field"));
        }
        (Value::List(items), Kind::Int { .. }) => {
            format!(
                "assert_elements({}, {});",
                place.address(Access::Read),
                list(writer, items, path)?
            )
        }
        (Value::List(items), _) => {
            let Some((Step::Index(first), array)) = path.steps.split_last() else {
                unreachable!("a list starts at an element")
            };
            let array = Path { root: path.root.clone(), steps: array.to_vec() };
            let each = items
                .iter()
                .zip(*first..)
                .map(|(item, at)| assertion(writer, uses_libm, &array.then(Step::Index(at)), item));
            return Ok(each.collect::<Result<Vec<_>, _>>()?.concat());
        }
        (Value::Text(text), Kind::Pointer(_)) => {
            format!("assert_text({actual}, {});", c_string(text))
        }
        (Value::Text(text), _) => {
            format!("assert_text({}, {});", place.address(Access::Read), c_string(text))
        }
        (Value::Null, _) if is_function => format!("assert!({}.is_none());", place.receiver()),
        (Value::NotNull, _) if is_function => format!("assert!({}.is_some());", place.receiver()),
        (Value::Null, _) => format!("assert!({}.is_null());", place.receiver()),
        (Value::NotNull, _) => format!("assert!(!{}.is_null());", place.receiver()),
        (Value::Address(_), _) if is_function => return Err(NeedsC("a function pointer to data")),
        (Value::Address(wanted), _) => {
            format!("assert!(addr_eq({actual}, {}));", writer.address(wanted, Access::Read)?)
        }
        (Value::Name(function), Kind::Pointer(_)) => {
            format!(
                "assert_eq!({}::<usize>(), reinterpret({actual}));",
                writer.shim.address(function)
            )
        }
        (_, Kind::Bool) => {
            format!("assert!({}{actual});", if number == Some(0) { "!" } else { "" })
        }
        (_, Kind::Float) => {
            let how = if uses_libm { "libm" } else { "exact" };
            format!("assert_{how}({actual}, {});", writer.value(value, place.ty)?)
        }
        _ if types.is_integer(place.ty) => {
            format!("assert_eq!({}, {});", place.copied(), writer.value(value, place.ty)?)
        }
        _ => return Err(NeedsC("a comparison of whole structs")),
    };
    Ok(vec![line])
}
