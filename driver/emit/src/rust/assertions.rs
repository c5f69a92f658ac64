//! The assertions of a plan in Rust.

use evocov_model::case::{Step, Value};
use evocov_model::vocabulary::{named_arguments, with_placeholders};
use evocov_plan::{
    Actual, Addend, Assertion, Comparison, DigestComparison, DigestLoop, Tolerance, ValueAssertion,
};

use super::expression::{Mutability, PlaceForm, RustPlace, RustPrinter};
use super::words::{self, c_string, local};
use super::{InRust, NeedsC};
use crate::file::indented;

impl RustPrinter<'_> {
    pub fn assertions(&mut self, assertions: &[Assertion]) -> InRust<Vec<String>> {
        let mut lines = Vec::new();
        for assertion in assertions {
            let line = match assertion {
                Assertion::Value(value) => {
                    lines.extend(self.value_assertion(value)?);
                    continue;
                }
                // Cargo builds for this machine, and under none of the named toolchains.
                Assertion::PerToolchain { cases: _, otherwise } => {
                    lines.extend(self.assertions(otherwise)?);
                    continue;
                }
                Assertion::Freed { object } => format!("assert!(was_freed({}));", local(object)),
                Assertion::StubCount { stub, count } => {
                    format!("assert_eq!({}.calls(), {count});", self.stub(stub))
                }
                Assertion::TotalStubCalls(total) => {
                    format!("assert_eq!(all_stub_calls(), {total});")
                }
                Assertion::StubCall { number, text } => {
                    format!("assert_stub_call({number}, {});", self.logged_call(text))
                }
                Assertion::CallsDigest(text) => {
                    format!("assert_calls_digest({});", c_string(text.as_bytes()))
                }
                Assertion::Returns => {
                    "// It returns, and leaves nothing that can be asserted.".to_owned()
                }
            };
            lines.push(line);
        }
        Ok(lines)
    }

    fn logged_call(&mut self, call: &str) -> String {
        let text = c_string(with_placeholders(call).as_bytes());
        let named = named_arguments(call).into_iter().map(|text| self.constants(text, true, 64));
        match &Vec::from_iter(named)[..] {
            [] => text,
            values => format!("&call_text({text}, &[{}])", values.join(", ")),
        }
    }

    fn value_assertion(&mut self, assertion: &ValueAssertion) -> InRust<Vec<String>> {
        let Actual::Place(path) = &assertion.actual else { return Err(NeedsC("a value of C++")) };
        let (types, place) = (self.types(), self.place(path, Mutability::Const)?);
        let (actual, is_function) = (place.expr(), types.signature(place.ty).is_some());
        let how = match assertion.tolerance() {
            Tolerance::Exact => "exact",
            Tolerance::Libm => "libm",
            Tolerance::GoogleTest => return Err(NeedsC("GoogleTest's tolerance")),
        };
        let line = match &assertion.comparison {
            Comparison::Bool(true) => format!("assert!({actual});"),
            Comparison::Bool(false) => format!("assert!(!{actual});"),
            Comparison::Equal(value) => self.equal(&place, value)?,
            Comparison::Elements(items) => {
                let first = place.address(Mutability::Const);
                format!("assert_elements({first}, {});", self.list(items, place.ty)?)
            }
            Comparison::Real { value, .. } => {
                format!("assert_{how}({actual}, {});", self.value(&Value::Float(*value), place.ty)?)
            }
            Comparison::LongDouble { .. } => return Err(NeedsC("long double")),
            Comparison::Complex { .. } => return Err(NeedsC("a complex number")),
            Comparison::Text(text) => {
                format!("assert_text({}, {});", self.text_at(&place), c_string(text))
            }
            Comparison::Null if is_function => format!("assert!({}.is_none());", place.receiver()),
            Comparison::NotNull if is_function => {
                format!("assert!({}.is_some());", place.receiver())
            }
            Comparison::Null => format!("assert!({}.is_null());", place.receiver()),
            Comparison::NotNull => format!("assert!(!{}.is_null());", place.receiver()),
            Comparison::Pointer(Value::Address(_)) if is_function => {
                return Err(NeedsC("a function pointer to data"));
            }
            Comparison::Pointer(Value::Address(wanted)) => {
                format!("assert!(addr_eq({actual}, {}));", self.address(wanted, Mutability::Const)?)
            }
            Comparison::Pointer(Value::Name(function)) => {
                let address = self.shim.address(function);
                format!("assert_eq!({address}::<usize>(), reinterpret({actual}));")
            }
            Comparison::Pointer(_) => return Err(NeedsC("a device's address")),
            Comparison::Digest(compared) => return self.digest(&place, compared),
            Comparison::String { .. } | Comparison::Size(_) | Comparison::HasValue(_) => {
                return Err(NeedsC("a value of C++"));
            }
        };
        Ok(vec![line])
    }

    fn equal(&mut self, place: &RustPlace, value: &Value) -> InRust {
        let number = match value {
            Value::Int(number) => Some(*number),
            Value::Name(name) => self.bindings.constant(name),
            _ => None,
        };
        // bindgen's accessors do not extend the sign.
        if matches!(place.form, PlaceForm::Bits { .. }) && number.is_some_and(i128::is_negative) {
            return Err(NeedsC("a negative bit-field"));
        }
        if !self.types().is_integer(place.ty) {
            return Err(NeedsC("a comparison of whole structs"));
        }
        Ok(format!("assert_eq!({}, {});", place.copied(), self.value(value, place.ty)?))
    }

    /// A pointer to the string that a place holds or points to.
    fn text_at(&self, place: &RustPlace) -> String {
        match self.types().pointee(place.ty) {
            Some(_) => place.expr().to_string(),
            None => place.address(Mutability::Const).to_string(),
        }
    }

    fn digest(&mut self, place: &RustPlace, compared: &DigestComparison) -> InRust<Vec<String>> {
        let (types, actual) = (self.types(), place.expr());
        if matches!(place.form, PlaceForm::Bits { .. }) && types.is_signed(place.ty) {
            return Err(NeedsC("a negative bit-field"));
        }
        if types.signature(place.ty).is_some() {
            return Err(NeedsC("a digest of function pointers"));
        }
        let mut lines = vec![match &compared.addend {
            Addend::Integer => format!("digest_integer({actual} as i64);"),
            Addend::Character => format!("digest_integer({actual} as u8 as i64);"),
            Addend::Float => format!("digest_float({actual});"),
            Addend::Double => format!("digest_double({actual});"),
            Addend::Text => format!("digest_text({});", self.text_at(place)),
            Addend::Presence => format!("digest_integer(!{}.is_null() as i64);", place.receiver()),
            Addend::Position(array) => {
                let start = self.address(&array.then(Step::Index(0)), Mutability::Const)?;
                format!("digest_position({actual}, {start});")
            }
            Addend::String | Addend::HasValue => return Err(NeedsC("a value of C++")),
        }];
        for DigestLoop { counter, first, last } in compared.loops.iter().rev() {
            let head = format!("for {counter} in {first}..={last} {{");
            lines = [vec![head], indented(lines), vec!["}".to_owned()]].concat();
        }
        let prefix = if compared.tolerance == Tolerance::Libm { "libm_" } else { "" };
        let hash = words::c_string(compared.digest.hash.to_string().as_bytes());
        lines.push(format!("assert_{prefix}digest({hash});"));
        Ok(lines)
    }
}
