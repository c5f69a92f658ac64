//! Holds valid findings against the project's own build. Only those that fail there too are shown.

use evocov_executor::{Worker, record, record_once, uses_unset};
use evocov_model::Result;
use evocov_model::case::{Finding, Test};
use evocov_search::tuning::executions::MOST_STEPS;
use evocov_search::unit::UnitUnderTest;
use evocov_search::validity::Objection;

use super::examine::{Examined, shows_only_as_emitted};
use crate::verify::Verify;

/// Gives each its evidence or an objection. Drops those that show only as emitted, if they no longer do.
pub(super) fn confirm(
    unit: &UnitUnderTest,
    verifier: &dyn Verify,
    mut all: Vec<Examined>,
) -> Result<Vec<Examined>> {
    let is_due =
        |finding: &&mut Finding| !finding.is_contrived() && !shows_only_as_emitted(finding.kind);
    let due = Vec::from_iter(all.iter_mut().map(|own| &mut own.finding).filter(is_due));
    let evidence = verifier.reproduce(&Vec::from_iter(due.iter().map(|finding| &**finding)))?;
    for (finding, evidence) in due.into_iter().zip(evidence) {
        settle(finding, evidence);
    }
    let mut all = without_cured(unit, verifier, all)?;
    for own in all.iter_mut().filter(|own| own.finding.is_contrived()) {
        own.finding.evidence.clear();
    }
    Ok(all)
}

fn settle(finding: &mut Finding, evidence: Option<String>) {
    match evidence {
        Some(words) => finding.evidence = words,
        None => _ = finding.objection.get_or_insert(Objection::NotInOwnBuild.to_string()),
    }
}

/// The evidence for an outcome that differs between builds is the test that expects one of them, and is refused.
fn without_cured(
    unit: &UnitUnderTest,
    verifier: &dyn Verify,
    mut all: Vec<Examined>,
) -> Result<Vec<Examined>> {
    let (mut is_cured, mut places, mut tests) = (vec![false; all.len()], Vec::new(), Vec::new());
    for (at, Examined { finding, .. }) in all.iter().enumerate() {
        if !shows_only_as_emitted(finding.kind) {
            continue;
        }
        let scenario = &finding.reproducer;
        let run = |worker: &mut Worker| {
            is_cured[at] = !uses_unset(unit.target, worker, scenario, MOST_STEPS)?;
            match (is_cured[at], finding.is_contrived()) {
                (true, _) => record(unit.target, worker, scenario, MOST_STEPS),
                (false, false) => record_once(unit.target, worker, scenario, MOST_STEPS),
                (false, true) => Ok(None),
            }
        };
        // One that no longer ends cleanly in the worker is another kind of finding by now.
        if let Some(recording) = unit.runner.with_worker(run)? {
            // A public test could not assert all that was recorded.
            let mut scenario = scenario.clone();
            scenario.is_public &=
                scenario.calls.len() > 1 && !scenario.failing_allocations.is_empty();
            tests.push(Test {
                name: format!("finding_{at}"),
                scenario,
                expected: recording.expected,
                ..Test::default()
            });
            places.push(at);
        }
    }
    let mut passing = Vec::new();
    for ((at, test), refused) in
        places.into_iter().zip(&tests).zip(verifier.verify(&Vec::from_iter(&tests))?)
    {
        match refused {
            Some(why) => {
                is_cured[at] = false;
                settle(&mut all[at].finding, why.kind.map(|_| why.detail));
            }
            None => passing.extend((!is_cured[at]).then_some((at, test))),
        }
    }
    // Zeros and the compiler's pattern may both happen to lead the same way as the search's fill.
    let (places, passing): (Vec<_>, Vec<_>) = passing.into_iter().unzip();
    for (at, fails) in places.into_iter().zip(verifier.fails_over_noise(&passing)?) {
        let words = "the outcome depends on what the stack held before";
        settle(&mut all[at].finding, fails.then(|| words.to_owned()));
    }
    Ok(all
        .into_iter()
        .zip(is_cured)
        .filter(|(_, is_cured)| !is_cured)
        .map(|(own, _)| own)
        .collect())
}
