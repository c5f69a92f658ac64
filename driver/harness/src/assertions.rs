//! The last part of a test: Unity assertions of all that was recorded.

pub mod digests;

use evocov_model::case::{Expected, Path, Step, Test, Value};
use evocov_model::difference::toolchain_macro;
use evocov_model::literal;
use evocov_model::port::VOLATILE;
use evocov_model::types::{Kind, TypeId, Types};

use crate::expression::{Writer, listed};

/// Those that a toolchain has its own of stand under its macro.
pub fn assertions(writer: Writer, test: &Test) -> Vec<String> {
    let whole = |expected: &Expected| {
        let lines = lines(writer, expected);
        Vec::from_iter(lines.split_inclusive(|line| line.ends_with(';')).map(<[_]>::to_vec))
    };
    let usual = whole(&test.expected);
    let others = test.differences.iter().map(|it| (it, whole(&it.applied_to(&test.expected))));
    let others = Vec::from_iter(others.filter(|(_, own)| *own != usual));
    if others.is_empty() {
        return usual.concat();
    }
    let shared = |count: &dyn Fn(&[Vec<String>]) -> usize| {
        others.iter().map(|(_, own)| count(own)).min().unwrap_or(0)
    };
    let start = shared(&|own| own.iter().zip(&usual).take_while(|(a, b)| a == b).count());
    let end = shared(&|own| {
        let pairs = own[start..].iter().rev().zip(usual[start..].iter().rev());
        pairs.take_while(|(a, b)| a == b).count()
    });
    let mut lines = usual[..start].concat();
    for (number, (difference, own)) in others.iter().enumerate() {
        let directive = if number == 0 { "#if" } else { "#elif" };
        lines.push(format!("{directive} defined {}", toolchain_macro(&difference.toolchain)));
        lines.extend(own[start..own.len() - end].concat());
    }
    let (middle, rest) = usual[start..].split_at(usual.len() - start - end);
    [lines, vec!["#else".to_owned()], middle.concat(), vec!["#endif".to_owned()], rest.concat()]
        .concat()
}

fn lines(writer: Writer, expected: &Expected) -> Vec<String> {
    let mut lines: Vec<_> =
        expected.values.iter().flat_map(|(path, value)| assertion(writer, path, value)).collect();
    lines.extend(expected.freed.iter().map(|object| format!("TEST_ASSERT_FREED({object});")));
    let counter = |stub: &str| match stub.strip_prefix(VOLATILE) {
        _ if writer.bindings.scope.stub(stub).is_some_and(|(_, it)| it.port.is_none()) => {
            format!("STUB_CALLS({stub})")
        }
        Some(place) => format!("VOLATILE_READ_COUNT({place})"),
        None => "VOLATILE_WRITE_COUNT()".to_owned(),
    };
    let counts = expected.stub_counts.iter();
    lines.extend(
        counts.map(|(stub, count)| format!("TEST_ASSERT_EQUAL_UINT({count}, {});", counter(stub))),
    );
    if writer.may_call_stubs {
        let total: u64 = expected.stub_counts.iter().map(|(_, count)| u64::from(*count)).sum();
        lines.push(format!("TEST_ASSERT_EQUAL_UINT({total}, ALL_STUB_CALLS());"));
    }
    if needs_call_log(expected) {
        let calls =
            expected.stub_calls.iter().map(|call| literal::string(call.as_bytes())).zip(1..);
        lines.extend(calls.map(|(call, number)| {
            let how = if call.contains('?') { "CALL_MATCHES" } else { "EQUAL_STRING" };
            format!("TEST_ASSERT_{how}({call}, STUB_CALL({number}));")
        }));
    }
    for digest in &expected.stub_digests {
        lines.push(format!("TEST_ASSERT_CALLS_DIGEST({});", literal::string(digest.as_bytes())));
    }
    if lines.is_empty() && expected.trap.is_none() {
        lines.push(
            "TEST_PASS(); /* It returns, and leaves nothing that can be asserted. */".to_owned(),
        );
    }
    lines
}

/// The count says it all if there is one stub and it takes nothing.
pub fn needs_call_log(expected: &Expected) -> bool {
    expected.stub_counts.len() > 1 || expected.stub_calls.iter().any(|call| !call.ends_with("()"))
}

fn assertion(writer: Writer, path: &Path, value: &Value) -> Vec<String> {
    let (types, ty, actual) = (writer.types(), writer.type_of(path), writer.place(path));
    let line = match (value, &types[ty].kind) {
        (Value::Digest(digest), _) => {
            let (each, loops) = digests::counted(writer, path, digest);
            let addition = digests::addition(writer, &digest.of, ty, &writer.place(&each));
            let how = if writer.uses_libm && digest.hash.is_of_reals() {
                "LIBM_DIGEST"
            } else {
                "DIGEST"
            };
            let assertion = format!("TEST_ASSERT_{how}(\"{}\");", digest.hash);
            return vec![digests::repeated(&loops, addition), assertion];
        }
        (Value::LongDouble(_), _) => {
            let how = if writer.uses_libm { "LIBM" } else { "EXACT" };
            format!("TEST_ASSERT_{how}_LONG_DOUBLE({value}, {actual});")
        }
        (Value::List(parts), Kind::Complex(part)) => {
            let named = ["__real__", "__imag__"].iter().zip(parts);
            return named
                .map(|(which, it)| {
                    format!(
                        "{}({}, {which} {actual});",
                        real_assertion(writer, *part),
                        writer.value(it, *part)
                    )
                })
                .collect();
        }
        (Value::List(items), Kind::Int { .. }) if types[ty].size <= 8 => {
            let (element, items) = (
                types.spell(types[ty].plain),
                items.iter().map(|it| writer.value(it, ty)).collect::<Vec<_>>(),
            );
            let open = format!(
                "TEST_ASSERT_EQUAL_{}_ARRAY((({}[]){{",
                sized(types, ty),
                element.unwrap_or_default()
            );
            return listed(
                &open,
                &items,
                &format!("}}), {}, {});", writer.address(path), items.len()),
            );
        }
        (Value::List(items), _) => {
            let Some((Step::Index(first), array)) = path.steps.split_last() else {
                unreachable!("a list starts at an element")
            };
            let array = Path { root: path.root.clone(), steps: array.to_vec() };
            return items
                .iter()
                .zip(*first..)
                .flat_map(|(item, at)| assertion(writer, &array.then(Step::Index(at)), item))
                .collect();
        }
        (Value::Text(text), kind) => {
            let element = if let Kind::Pointer(to) | Kind::Array { element: to, .. } = kind {
                *to
            } else {
                ty
            };
            let cast = if types.is_plain_char(element) && !types[element].is_volatile {
                ""
            } else {
                "(const char *)"
            };
            format!("TEST_ASSERT_EQUAL_STRING({}, {cast}{actual});", literal::string(text))
        }
        (Value::Null, _) => format!("TEST_ASSERT_NULL({actual});"),
        (Value::NotNull, _) => format!("TEST_ASSERT_NOT_NULL({actual});"),
        (Value::Address(wanted), _) => {
            format!("TEST_ASSERT_EQUAL_PTR({}, {actual});", writer.address(wanted))
        }
        (Value::Int(0), Kind::Bool) => format!("TEST_ASSERT_FALSE({actual});"),
        (Value::Int(_), Kind::Bool) => format!("TEST_ASSERT_TRUE({actual});"),
        (_, kind) => {
            let wanted = writer.value(value, ty);
            let name = types[types[ty].plain].name.as_deref();
            match kind {
                Kind::Pointer(_) => format!("TEST_ASSERT_EQUAL_PTR({wanted}, {actual});"),
                Kind::Float => format!("{}({wanted}, {actual});", real_assertion(writer, ty)),
                _ if types[ty].size > 8 => format!("TEST_ASSERT_TRUE({actual} == {wanted});"),
                _ if name == Some("unsigned int") => {
                    format!("TEST_ASSERT_EQUAL_UINT({wanted}, {actual});")
                }
                Kind::Int { .. } if name != Some("int") => {
                    format!("TEST_ASSERT_EQUAL_{}({wanted}, {actual});", sized(types, ty))
                }
                _ => format!("TEST_ASSERT_EQUAL_INT({wanted}, {actual});"),
            }
        }
    };
    vec![line]
}

fn sized(types: &Types, ty: TypeId) -> String {
    format!("{}INT{}", if types.is_signed(ty) { "" } else { "U" }, types[ty].size * 8)
}

fn real_assertion(writer: Writer, ty: TypeId) -> String {
    let how = if writer.uses_libm { "LIBM" } else { "EXACT" };
    format!("TEST_ASSERT_{how}_{}", real_kind(writer.types(), ty))
}

pub fn real_kind(types: &Types, ty: TypeId) -> &'static str {
    if types[ty].size == 4 { "FLOAT" } else { "DOUBLE" }
}
