//! The assertions of a plan in Unity's macros and those of `evocov.h`.

use evocov_model::case::Value;
use evocov_model::literal;
use evocov_model::types::{Kind, TypeId, Types};
use evocov_plan::{Actual, Assertion, Comparison, StubName, StubRole, Tolerance, ValueAssertion};

use crate::c::lists::{self, Wrapping};
use crate::c::{self, CPrinter, digests, numbers};
use crate::file::{Printed, Refusal, indented};

/// The lines are indented, but for those of the preprocessor. `calls` are the plan's asserted calls.
pub fn lines(printer: CPrinter, assertions: &[Assertion], calls: &[String]) -> Printed {
    let mut all = Vec::new();
    for assertion in assertions {
        let line = match assertion {
            Assertion::Value(value) => {
                all.extend(indented(value_assertion(printer, value, calls)?));
                continue;
            }
            Assertion::PerToolchain { cases, otherwise } => {
                all.extend(c::per_toolchain(cases, otherwise, |own| lines(printer, own, calls))?);
                continue;
            }
            Assertion::Freed { object } => {
                format!("TEST_ASSERT_FREED({});", printer.names.spell(object))
            }
            Assertion::StubCount { stub, count } => {
                format!("TEST_ASSERT_EQUAL_UINT({count}, {});", counter(printer, stub))
            }
            Assertion::TotalStubCalls(total) => {
                format!("TEST_ASSERT_EQUAL_UINT({total}, ALL_STUB_CALLS());")
            }
            Assertion::StubCall { number, text } => {
                let how = if text.contains('?') { "CALL_MATCHES" } else { "EQUAL_STRING" };
                let text = printer.logged_call(text, |constant| constant);
                format!("TEST_ASSERT_{how}({text}, STUB_CALL({number}));")
            }
            Assertion::CallsDigest(text) => {
                format!("TEST_ASSERT_CALLS_DIGEST({});", literal::string(text.as_bytes()))
            }
            Assertion::Returns => {
                "TEST_PASS(); /* It returns, and leaves nothing that can be asserted. */".to_owned()
            }
        };
        all.extend(indented([line]));
    }
    Ok(all)
}

fn counter(printer: CPrinter, stub: &StubName) -> String {
    match &stub.role {
        StubRole::Function | StubRole::TaskIterations => {
            format!("STUB_CALLS({})", printer.names.spell(&stub.name))
        }
        StubRole::VolatileReads(place) => {
            format!("VOLATILE_READ_COUNT({})", printer.names.spell(place))
        }
        StubRole::VolatileWrites => "VOLATILE_WRITE_COUNT()".to_owned(),
    }
}

fn value_assertion(printer: CPrinter, assertion: &ValueAssertion, calls: &[String]) -> Printed {
    let (path, actual) = match &assertion.actual {
        Actual::Place(path) => (path, printer.place(path)),
        Actual::Call(number) => (&assertion.path, calls[*number].clone()),
        Actual::Projected { .. } => return Err(Refusal::Unprintable("a value of C++")),
    };
    let (types, ty) = (printer.types(), assertion.ty);
    let how = match assertion.tolerance() {
        Tolerance::Exact => "EXACT",
        Tolerance::Libm => "LIBM",
        Tolerance::GoogleTest => return Err(Refusal::Unprintable("GoogleTest's tolerance")),
    };
    let real = |value: f64, ty: TypeId, actual: &str| {
        let (kind, value) = (numbers::real_kind(types, ty), numbers::real(value, types[ty].size));
        format!("TEST_ASSERT_{how}_{kind}({value}, {actual});")
    };
    let line = match &assertion.comparison {
        Comparison::Bool(true) => format!("TEST_ASSERT_TRUE({actual});"),
        Comparison::Bool(false) => format!("TEST_ASSERT_FALSE({actual});"),
        Comparison::Equal(value) => equal(printer, ty, value, &actual),
        Comparison::Elements(items) => {
            let element = printer.spell(types[ty].plain).unwrap_or_default();
            let before = format!("TEST_ASSERT_EQUAL_{}_ARRAY((({element}[])", sized(types, ty));
            let after = format!("), {}, {});", printer.address(path), items.len());
            let items = Vec::from_iter(items.iter().map(|item| printer.value(item, ty)));
            return Ok(lists::braced(&before, &items, &after, Wrapping::Packed));
        }
        Comparison::Real { value, .. } => real(*value, ty, &actual),
        Comparison::LongDouble { digits, .. } => {
            format!("TEST_ASSERT_{how}_LONG_DOUBLE({}, {actual});", numbers::long_double(digits))
        }
        Comparison::Complex { real: real_part, imaginary, part, .. } => {
            return Ok(vec![
                real(*real_part, *part, &format!("__real__ {actual}")),
                real(*imaginary, *part, &format!("__imag__ {actual}")),
            ]);
        }
        Comparison::Text(text) => {
            let character = printer.character_type(ty);
            let converts = types.is_plain_char(character) && !types[character].is_volatile;
            let cast = if converts { "" } else { "(const char *)" };
            format!("TEST_ASSERT_EQUAL_STRING({}, {cast}{actual});", literal::string(text))
        }
        Comparison::Null => format!("TEST_ASSERT_NULL({actual});"),
        Comparison::NotNull => format!("TEST_ASSERT_NOT_NULL({actual});"),
        Comparison::Pointer(Value::Address(place)) => {
            format!("TEST_ASSERT_EQUAL_PTR({}, {actual});", printer.address(place))
        }
        Comparison::Pointer(value) => {
            format!("TEST_ASSERT_EQUAL_PTR({}, {actual});", printer.value(value, ty))
        }
        Comparison::Digest(compared) => {
            let addition = digests::addition(printer, &compared.addend, &actual);
            let prefix = if compared.tolerance == Tolerance::Libm { "LIBM_" } else { "" };
            return Ok(vec![
                digests::in_loops(printer, &compared.loops, addition),
                format!("TEST_ASSERT_{prefix}DIGEST(\"{}\");", compared.digest.hash),
            ]);
        }
        Comparison::String { .. } | Comparison::Size(_) | Comparison::HasValue(_) => {
            return Err(Refusal::Unprintable("a value of C++"));
        }
    };
    Ok(vec![line])
}

fn equal(printer: CPrinter, ty: TypeId, value: &Value, actual: &str) -> String {
    let (types, wanted) = (printer.types(), printer.value(value, ty));
    let kind = match (types[types[ty].plain].name.as_deref(), &types[ty].kind) {
        // Unity has no assertion for wider integers.
        _ if types[ty].size > 8 => return format!("TEST_ASSERT_TRUE({actual} == {wanted});"),
        (Some("unsigned int"), _) => "UINT".to_owned(),
        (name, Kind::Int { .. }) if name != Some("int") => sized(types, ty),
        _ => "INT".to_owned(),
    };
    format!("TEST_ASSERT_EQUAL_{kind}({wanted}, {actual});")
}

/// Such as `UINT16`.
fn sized(types: &Types, ty: TypeId) -> String {
    format!("{}INT{}", if types.is_signed(ty) { "" } else { "U" }, types[ty].size * 8)
}
