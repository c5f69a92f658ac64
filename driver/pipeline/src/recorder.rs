//! Gives stored tests today's outputs, on the same terms as new ones.

use evocov_executor::Target;
use evocov_harness::Verifier;
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Test};
use evocov_model::ids::UnitId;

/// A test, or what goes wrong with its inputs.
pub type Recorded = std::result::Result<Test, String>;

/// One for each test, in order. Each that is `Ok` has passed as emitted.
pub fn record(
    target: &Target,
    verifier: &Verifier,
    unit: UnitId,
    tests: &[&Test],
) -> Result<Vec<Recorded>> {
    let mut worker = target.worker()?;
    let again = tests.iter().map(|test| evocov_testgen::record_again(target, &mut worker, test));
    let mut recorded = again.collect::<Result<Vec<_>>>()?;
    for (old, new) in tests.iter().zip(&mut recorded) {
        if let Ok(Test { differences, expected, .. }) = new {
            differences
                .iter_mut()
                .for_each(|difference| difference.keep_unchanged(&old.expected, expected));
            differences.retain(|difference| !difference.is_empty());
        }
    }
    let rejections = verifier.verify(unit, &Vec::from_iter(recorded.iter().flatten()))?;
    for (test, rejection) in recorded.iter_mut().filter(|attempt| attempt.is_ok()).zip(rejections) {
        if let Some(rejection) = rejection {
            *test = Err(rejection.detail);
        }
    }
    Ok(recorded)
}

/// Records tests that were given by their inputs alone, each as a public test if it can be one.
pub fn record_inputs(
    target: &Target,
    verifier: &Verifier,
    unit: UnitId,
    tests: &[&Test],
) -> Result<Vec<Recorded>> {
    let promoted = Vec::from_iter(tests.iter().map(|test| as_public(target, test)));
    let first = promoted.iter().zip(tests).map(|(public, test)| public.as_ref().unwrap_or(test));
    let mut recorded = record(target, verifier, unit, &Vec::from_iter(first))?;
    let refused = (0..tests.len()).filter(|at| promoted[*at].is_some() && recorded[*at].is_err());
    let refused = Vec::from_iter(refused);
    let as_given = Vec::from_iter(refused.iter().map(|at| tests[*at]));
    if !as_given.is_empty() {
        for (at, again) in refused.into_iter().zip(record(target, verifier, unit, &as_given)?) {
            recorded[at] = again;
        }
    }
    Ok(recorded)
}

/// The test made public, if it says nothing about that and uses the interface alone.
fn as_public(target: &Target, test: &Test) -> Option<Test> {
    let given = &test.scenario;
    // A public test would count the allocations from its last call, and so mean something else.
    let counts_earlier_calls = given.calls.len() > 1 && !given.failing_allocations.is_empty();
    if given.is_public || test.stays_internal || counts_earlier_calls {
        return None;
    }
    let mut public = test.clone();
    public.scenario.is_public = true;
    let bindings = Bindings { scope: &target.scope, scenario: &public.scenario };
    let is_callable = target.scope.code.exposure.functions.contains(test.called());
    (is_callable && bindings.check(&Expected::default()).is_ok()).then_some(public)
}
