//! Compares values and traps as an emitted test does, with the same tolerances.

use evocov_model::case::{Trap, Value};
use evocov_model::scope::Scope;
use evocov_plan::{Comparison, ExpectedTrap, Tolerance, ValueAssertion};

/// The ULPs that `EXPECT_DOUBLE_EQ` allows.
const GOOGLETEST_ULPS: u64 = 4;

/// Whether an assertion takes `actual` for what it expects. `None` if that cannot be told here.
pub fn accepts(
    scope: &Scope,
    assertion: &ValueAssertion,
    actual: &Value,
    libm_ulps: u64,
) -> Option<bool> {
    let types = &scope.types;
    if numbered(scope, actual) == numbered(scope, &assertion.expected()) {
        return Some(true);
    }
    let near = |expected: f64, actual: f64, size: u64| {
        is_near(expected, actual, size == 4, assertion.tolerance(), libm_ulps)
    };
    Some(match (&assertion.comparison, actual) {
        (Comparison::Real { value, .. }, Value::Float(actual)) => {
            near(*value, *actual, types[assertion.ty].size)
        }
        (Comparison::Complex { real, imaginary, part, .. }, Value::List(parts)) => {
            let [Value::Float(actual_real), Value::Float(actual_imaginary)] = parts[..] else {
                return None;
            };
            let size = types[*part].size;
            near(*real, actual_real, size) && near(*imaginary, actual_imaginary, size)
        }
        (Comparison::LongDouble { digits, tolerance: Tolerance::Libm }, actual) => {
            let actual = match actual {
                Value::LongDouble(digits) => digits.parse().ok()?,
                Value::Float(value) => *value,
                _ => return None,
            };
            // Only what differs even as a double is certainly too far off.
            if near(digits.parse().ok()?, actual, 8) {
                return None;
            }
            false
        }
        (Comparison::Digest(expected), Value::Digest(actual))
            if expected.tolerance != Tolerance::Exact =>
        {
            let allowed = u64::from(expected.digest.count(&assertion.path)?) * libm_ulps;
            let apart = actual.hash.sum()?.wrapping_sub(expected.digest.hash.sum()?) as i64;
            allowed > 0 && apart.unsigned_abs() <= allowed
        }
        _ => false,
    })
}

/// A value with numbers for its constants, since one number may have several names.
fn numbered(scope: &Scope, value: &Value) -> Value {
    match value {
        Value::Name(name) => scope.code.constant(name).map_or(value.clone(), Value::Int),
        Value::List(items) => Value::List(items.iter().map(|item| numbered(scope, item)).collect()),
        _ => value.clone(),
    }
}

fn is_near(
    expected: f64,
    actual: f64,
    is_single: bool,
    tolerance: Tolerance,
    libm_ulps: u64,
) -> bool {
    if expected.is_nan() || actual.is_nan() {
        return expected.is_nan() && actual.is_nan();
    }
    // The bits of positive values are in the order of those values, and next to each other.
    let ulps = |value: f64| match is_single {
        true => u64::from((value as f32).abs().to_bits()),
        false => value.abs().to_bits(),
    };
    let has_same_sign = expected.is_sign_negative() == actual.is_sign_negative();
    let apart = if has_same_sign {
        ulps(expected).abs_diff(ulps(actual))
    } else {
        ulps(expected) + ulps(actual)
    };
    match tolerance {
        Tolerance::GoogleTest => apart <= GOOGLETEST_ULPS,
        Tolerance::Libm if expected.is_finite() && actual.is_finite() => {
            has_same_sign && apart <= libm_ulps
        }
        Tolerance::Libm | Tolerance::Exact => has_same_sign && apart == 0,
    }
}

/// Whether a call that is expected to end in one way may end in another. `None` if that cannot be told.
pub fn accepts_trap(expected: Option<&Trap>, actual: Option<&Trap>) -> Option<bool> {
    use ExpectedTrap::Exception;
    match (expected.map(ExpectedTrap::new), actual.map(ExpectedTrap::new)) {
        (Some(Exception { ty, message }), Some(Exception { ty: thrown, message: said })) => {
            if message.is_some() && message != said {
                Some(false)
            } else if ty == thrown {
                Some(true)
            } else {
                // The handler also catches the classes that are derived from its own.
                None
            }
        }
        (expected, actual) => Some(expected == actual),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tolerance_is_that_of_the_emitted_test() {
        let after = |ulps: u64| f64::from_bits(1f64.to_bits() + ulps);
        let near = |expected, actual, tolerance| is_near(expected, actual, false, tolerance, 2);

        assert!(!near(1.0, after(1), Tolerance::Exact) && !near(0.0, -0.0, Tolerance::Exact));
        assert!(near(1.0, after(2), Tolerance::Libm) && !near(1.0, after(3), Tolerance::Libm));
        assert!(
            !near(0.0, -0.0, Tolerance::Libm) && !near(f64::MAX, f64::INFINITY, Tolerance::Libm)
        );
        assert!(
            near(1.0, after(4), Tolerance::GoogleTest) && near(0.0, -0.0, Tolerance::GoogleTest)
        );
        assert!(!near(1.0, after(5), Tolerance::GoogleTest));
        assert!(is_near(1.0, 1.0000001, true, Tolerance::GoogleTest, 0));
    }

    #[test]
    fn another_exception_may_be_of_a_derived_class() {
        let accepts = |expected: &str, actual: &str| {
            let [expected, actual] =
                [expected, actual].map(|name| Trap { name: name.to_owned(), status: None });
            accepts_trap(Some(&expected), Some(&actual))
        };

        assert_eq!(accepts("throw A: full", "throw A: empty"), Some(false));
        assert_eq!(accepts("throw A: full", "throw B: full"), None);
        assert_eq!(accepts("throw A", "throw A: any"), Some(true));
        assert_eq!(accepts("throw A", "abort"), Some(false));
    }
}
