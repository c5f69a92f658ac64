//! Brings a unit's stored tests in step with what is private in it today.

use std::cell::LazyCell;

use evocov_build::Subject;
use evocov_harness::Verifier;
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Test, UnitSuite};
use evocov_model::ids::UnitId;
use evocov_model::results::CaseResult;
use evocov_model::scope::Scope;
use evocov_suite::FieldChanges;

/// Follows renamings, and marks the tests that are retired or stale. Nothing is written.
pub fn fit(subject: &Subject, unit: UnitId, scope: &Scope, suite: &mut UnitSuite) {
    let skipped = LazyCell::new(|| subject.parsed[unit].compiled_out_names());
    evocov_suite::fit(scope, suite, &|name| skipped.contains(name));
}

/// Takes back into service each retired test that still fits, and passes as a new one must. A change of
/// type retires a test without a run, and most such tests turn out to be as good as before. Gives their number.
pub fn revive(
    verifier: &Verifier,
    unit: UnitId,
    scope: &Scope,
    suite: &mut UnitSuite,
) -> Result<usize> {
    let (mut places, mut candidates) = (Vec::new(), Vec::new());
    for (at, test) in suite.tests.iter().enumerate().filter(|(_, test)| test.retired.is_some()) {
        if (Bindings { scope, scenario: &test.scenario }).check(&test.expected).is_ok() {
            places.push(at);
            candidates.push(Test { retired: None, ..test.clone() });
        }
    }
    if candidates.is_empty() {
        return Ok(0);
    }
    let (fields, mut revived) = (FieldChanges::new(scope, suite), 0);
    let rejections = verifier.verify(unit, &Vec::from_iter(&candidates))?;
    for ((at, test), rejection) in places.into_iter().zip(candidates).zip(rejections) {
        if rejection.is_none() {
            suite.tests[at] = Test { new_fields: fields.added_for(&test), ..test };
            revived += 1;
        }
    }
    Ok(revived)
}

/// The names of the `new` tests that may stand in place of retired ones. They record behaviour that no
/// test held, so someone should read them. A goal may have moved to any function, so in the run that
/// retires a test that is all of them.
pub fn successors(
    stored: &UnitSuite,
    fitted: &UnitSuite,
    retired: &[CaseResult],
    new: &[Test],
) -> Vec<String> {
    let is_retired = |test: &&Test| retired.iter().any(|case| case.is_of(test));
    let has_just_retired =
        stored.tests.iter().filter(is_retired).any(|test| test.retired.is_none());
    let is_successor = |new: &&Test| {
        let mut old = fitted.tests.iter().filter(is_retired);
        has_just_retired
            || old.any(|old| old.function == new.function || old.called() == new.called())
    };
    new.iter().filter(is_successor).map(|test| format!("test_{}", test.name)).collect()
}
