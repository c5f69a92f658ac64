//! The assertions of a plan in GoogleTest's macros and those of `evocov_gtest.h`.
//!
//! An assertion that guards later ones is an `ASSERT`, which ends the test if it fails.

use evocov_model::case::{Step, Value};
use evocov_model::literal;
use evocov_model::types::TypeId;
use evocov_plan::{Actual, Assertion, Comparison, Projection, Tolerance, ValueAssertion};

use super::GtestPrinter;
use super::inputs::as_number;
use crate::c::{self, CExpr, digests, numbers};
use crate::file::{Printed, Refusal, indented};

impl GtestPrinter<'_> {
    /// The lines are indented, but for those of the preprocessor.
    pub fn assertions(&self, assertions: &[Assertion]) -> Printed {
        let mut lines = Vec::new();
        for assertion in assertions {
            let line = match assertion {
                Assertion::Value(value) => {
                    lines.extend(indented(self.value_assertion(value)?));
                    continue;
                }
                Assertion::PerToolchain { cases, otherwise } => {
                    lines.extend(c::per_toolchain(cases, otherwise, |own| self.assertions(own))?);
                    continue;
                }
                Assertion::Freed { object } => {
                    format!("EXPECT_FREED({});", self.c.names.spell(object))
                }
                Assertion::StubCount { stub, count } => {
                    format!("EXPECT_EQ(STUB_CALLS({}), {count}u);", self.c.names.member(&stub.name))
                }
                Assertion::TotalStubCalls(total) => {
                    format!("EXPECT_EQ(ALL_STUB_CALLS(), {total}u);")
                }
                Assertion::StubCall { number, text } => {
                    format!("EXPECT_STUB_CALL({number}, {});", self.c.logged_call(text, as_number))
                }
                Assertion::CallsDigest(text) => {
                    format!("EXPECT_CALLS_DIGEST({});", literal::string(text.as_bytes()))
                }
                Assertion::Returns => {
                    "SUCCEED(); // It returns, and leaves nothing that can be asserted.".to_owned()
                }
            };
            lines.extend(indented([line]));
        }
        Ok(lines)
    }

    fn value_assertion(&self, assertion: &ValueAssertion) -> Printed {
        let (ty, actual) = (assertion.ty, self.actual(&assertion.actual));
        let other_tolerance = Err(Refusal::Unprintable("this tolerance"));
        let line = match &assertion.comparison {
            Comparison::Bool(true) => format!("EXPECT_TRUE({actual});"),
            Comparison::Bool(false) | Comparison::HasValue(false) => {
                format!("EXPECT_FALSE({actual});")
            }
            Comparison::HasValue(true) => format!("ASSERT_TRUE({actual});"),
            Comparison::Equal(value) | Comparison::Pointer(value) => {
                format!("EXPECT_EQ({actual}, {});", self.plain(value, ty, false))
            }
            Comparison::Elements(_) => {
                return Err(Refusal::Unprintable("the comparison of an array"));
            }
            Comparison::Real { value, tolerance: Tolerance::GoogleTest } => {
                self.real(&actual.to_string(), *value, ty)
            }
            Comparison::Complex { real, imaginary, part, tolerance: Tolerance::GoogleTest } => {
                return Ok(vec![
                    self.real(&format!("__real__ {actual}"), *real, *part),
                    self.real(&format!("__imag__ {actual}"), *imaginary, *part),
                ]);
            }
            Comparison::LongDouble { digits, tolerance: Tolerance::Libm } => {
                format!("EXPECT_LONG_DOUBLE_EQ({actual}, {});", numbers::long_double(digits))
            }
            Comparison::Real { .. }
            | Comparison::Complex { .. }
            | Comparison::LongDouble { .. } => {
                return other_tolerance;
            }
            Comparison::Text(text) if self.c.types().is_plain_char(self.c.character_type(ty)) => {
                format!("EXPECT_STREQ({actual}, {});", literal::string(text))
            }
            Comparison::Text(text) => {
                let text = literal::string(text);
                format!("EXPECT_STREQ(reinterpret_cast<const char *>({actual}), {text});")
            }
            Comparison::Null => format!("EXPECT_EQ({actual}, nullptr);"),
            Comparison::NotNull => format!("ASSERT_NE({actual}, nullptr);"),
            Comparison::Digest(compared) => {
                if compared.digest.hash.is_of_reals() && compared.tolerance != Tolerance::Libm {
                    return other_tolerance;
                }
                let addition = digests::addition(self.c, &compared.addend, &actual.to_string());
                return Ok(vec![
                    digests::in_loops(self.c, &compared.loops, addition),
                    format!("EXPECT_DIGEST(\"{}\");", compared.digest.hash),
                ]);
            }
            Comparison::String { text, has_zeros: true } => {
                format!("EXPECT_EQ(evocov::visible({actual}), {});", literal::string(text))
            }
            Comparison::String { text, has_zeros: false } => {
                format!("EXPECT_EQ({actual}, {});", literal::string(text))
            }
            Comparison::Size(0) => format!("EXPECT_TRUE({});", actual.member("empty()")),
            Comparison::Size(size) => format!("ASSERT_EQ({}, {size}u);", actual.member("size()")),
        };
        Ok(vec![line])
    }

    fn real(&self, actual: &str, value: f64, ty: TypeId) -> String {
        if value.is_nan() {
            return format!("EXPECT_NAN({actual});");
        }
        let kind = numbers::real_kind(self.c.types(), ty);
        format!("EXPECT_{kind}_EQ({actual}, {});", self.c.value(&Value::Float(value), ty))
    }

    fn actual(&self, actual: &Actual) -> CExpr {
        match actual {
            Actual::Place(path) => CExpr::Postfix(self.c.place(path)),
            Actual::Call(number) => {
                CExpr::Postfix(self.call_expression(&self.plan.asserted_calls[*number]))
            }
            Actual::Projected { variable, projections } => {
                let mut value = CExpr::Postfix(self.c.names.spell(variable));
                for projection in projections {
                    value = self.projected(value, projection);
                }
                value
            }
        }
    }

    fn projected(&self, mut value: CExpr, projection: &Projection) -> CExpr {
        match projection {
            Projection::Dereference => value.dereferenced(),
            Projection::Member(member) => value.member(&self.c.names.member(member)),
            Projection::Steps(steps) => {
                let mut previous = None;
                for step in steps {
                    value = match step {
                        Step::Field(name) => value.member(&self.c.names.member(name)),
                        _ => CExpr::Postfix(self.c.appended(value.operand(), step, previous)),
                    };
                    previous = Some(step);
                }
                value
            }
            Projection::Nth(index) => {
                let first = value.member("begin()");
                let distance = match index {
                    Step::Index(0) => return first.dereferenced(),
                    Step::Index(index) => index.to_string(),
                    Step::Counter(counter) => counter.clone(),
                    _ => unreachable!("an element has an index or a counter"),
                };
                self.include("iterator");
                CExpr::Postfix(format!("std::next({first}, {distance})")).dereferenced()
            }
            Projection::TuplePart(index) => CExpr::Postfix(format!("std::get<{index}>({value})")),
        }
    }
}
