//! What `accept --toolchain` would store: the outputs that one toolchain gives.

use evocov_harness::Builder;
use evocov_model::case::Test;
use evocov_model::difference::Difference;
use evocov_model::ids::UnitId;
use evocov_model::results::{CaseResult, Verdict};
use evocov_model::{Problem, Result};

use super::fate::Fate;

/// Another pattern in fresh heap memory, on which no expectation may depend.
const OTHER_FILL: &str = "-DEVOCOV_HEAP_FILL=0";

/// The tests that fail under the toolchain of `builder`, each with what would become of it.
/// `reference` builds as the recordings were verified.
pub fn fates<'a>(
    builder: &Builder,
    reference: &Builder,
    unit: UnitId,
    tests: &[&'a Test],
) -> Result<Vec<(&'a Test, Fate)>> {
    let name = &builder.toolchain().name;
    let results = tests.iter().copied().zip(builder.run(unit, tests)?);
    let (failing, results): (Vec<_>, Vec<_>) =
        results.filter(|(_, result)| result.verdict.is_failure()).unzip();
    if let Some(errors) = results.iter().find_map(evocov_harness::build_errors) {
        let cause = format!("its tests cannot be built with the toolchain `{name}`\n{errors}");
        let remedy = "make sure that the unit compiles with that toolchain's flags";
        return Err(Problem::new(&builder.subject().units[unit].name, cause, remedy));
    }
    let on_reference = reference.run(unit, &failing)?;
    let mut fates = Vec::new();
    let observed = builder.observe(unit, &failing)?;
    for (((test, result), elsewhere), actual) in
        failing.iter().zip(&results).zip(on_reference).zip(observed)
    {
        fates.push(match actual {
            _ if elsewhere.verdict != Verdict::Passed => Fate::Stuck {
                reason: "it fails with the project's own compiler too".to_owned(),
                remedy: "fix the code, or run `evocov accept` without --toolchain, for the test"
                    .to_owned(),
            },
            None => stuck(name, result),
            Some(actual) => {
                let (mut new, difference) =
                    ((*test).clone(), Difference::between(name, &test.expected, &actual));
                let at =
                    new.differences.iter().position(|difference| difference.toolchain == *name);
                let replaced =
                    at.map_or(new.differences.len()..new.differences.len(), |at| at..at + 1);
                new.differences
                    .splice(replaced, Some(difference).filter(|difference| !difference.is_empty()));
                Fate::Recorded(Box::new(new))
            }
        });
    }
    verify(builder, unit, &mut fates)?;
    Ok(failing.into_iter().zip(fates).collect())
}

/// Keeps only the new expectations that hold as emitted.
fn verify(builder: &Builder, unit: UnitId, fates: &mut [Fate]) -> Result<()> {
    let recorded =
        |fate: &Fate| if let Fate::Recorded(test) = fate { Some((**test).clone()) } else { None };
    let (tests, places): (Vec<_>, Vec<_>) =
        fates.iter_mut().filter_map(|fate| Some((recorded(fate)?, fate))).unzip();
    let results = builder.run_with(unit, &Vec::from_iter(&tests), OTHER_FILL)?;
    for (fate, result) in
        places.into_iter().zip(results).filter(|(_, result)| result.verdict.is_failure())
    {
        *fate = stuck(&builder.toolchain().name, &result);
    }
    Ok(())
}

fn stuck(toolchain: &str, result: &CaseResult) -> Fate {
    Fate::Stuck {
        reason: format!(
            "it has no outputs that can be expected under {toolchain} ({})",
            result.message
        ),
        remedy: format!("fix the code, or add on.{toolchain:?}.skip = \"REASON\" to the test"),
    }
}
