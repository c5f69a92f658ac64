//! Gives stored tests today's outputs, on the same terms as new ones.

use evocov_executor::Target;
use evocov_harness::Verifier;
use evocov_model::Result;
use evocov_model::case::Test;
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
