//! The last part of a test: Unity assertions of all that was recorded.

use evocov_model::case::{Expected, Path, Step, Value};
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId, Types};

use crate::expression::{Writer, listed};

pub fn assertions(writer: Writer, expected: &Expected) -> Vec<String> {
    let mut lines: Vec<_> =
        expected.values.iter().flat_map(|(path, value)| assertion(writer, path, value)).collect();
    lines.extend(expected.freed.iter().map(|object| format!("TEST_ASSERT_FREED({object});")));
    lines.extend(
        expected
            .stub_counts
            .iter()
            .map(|(stub, count)| format!("TEST_ASSERT_EQUAL_UINT({count}, STUB_CALLS({stub}));")),
    );
    if writer.may_call_stubs {
        let total: u64 = expected.stub_counts.iter().map(|(_, count)| u64::from(*count)).sum();
        lines.push(format!("TEST_ASSERT_EQUAL_UINT({total}, ALL_STUB_CALLS());"));
    }
    // The count says it all if there is one stub and it takes nothing.
    if expected.stub_counts.len() > 1
        || expected.stub_calls.iter().any(|call| !call.ends_with("()"))
    {
        let calls =
            expected.stub_calls.iter().map(|call| literal::string(call.as_bytes())).zip(1..);
        lines.extend(calls.map(|(call, number)| {
            let how = if call.contains('?') { "CALL_MATCHES" } else { "EQUAL_STRING" };
            format!("TEST_ASSERT_{how}({call}, STUB_CALL({number}));")
        }));
    }
    if lines.is_empty() && expected.trap.is_none() {
        lines.push(
            "TEST_PASS(); /* It returns, and leaves nothing that can be asserted. */".to_owned(),
        );
    }
    lines
}

fn assertion(writer: Writer, path: &Path, value: &Value) -> Vec<String> {
    let (types, ty, actual) = (writer.types(), writer.type_of(path), writer.place(path));
    let line = match (value, &types[ty].kind) {
        (Value::List(parts), Kind::Complex(part)) => {
            let named = ["__real__", "__imag__"].iter().zip(parts);
            return named
                .map(|(which, it)| {
                    format!(
                        "{}({}, {which} {actual});",
                        exact(types, *part),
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
                Kind::Float => format!("{}({wanted}, {actual});", exact(types, ty)),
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

fn exact(types: &Types, ty: TypeId) -> &'static str {
    if types[ty].size == 4 { "TEST_ASSERT_EXACT_FLOAT" } else { "TEST_ASSERT_EXACT_DOUBLE" }
}
