//! Records a stored test anew.

use evocov_executor::{Memory, Target, Worker, lower, read_again, record};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Step, Test};
use evocov_model::constraints::BREAKS_PRECONDITION;

use evocov_search::faults;
use evocov_search::tuning::executions::MOST_STEPS;

/// The test with today's outputs, or what goes wrong with its inputs. It goes on asserting the
/// places that it did, even those that nothing writes any more.
pub fn record_again(
    target: &Target,
    worker: &mut Worker,
    test: &Test,
) -> Result<std::result::Result<Test, String>> {
    let (mut scenario, step_limit) = (test.scenario.clone(), 4 * MOST_STEPS);
    let input = match lower(target, &scenario) {
        Ok(input) => input,
        Err(misfit) => return Ok(Err(misfit)),
    };
    let (number, callable) =
        (scenario.calls.len() - 1, input.calls[input.calls.len() - 1].callable);
    let returns = !target.types().is_void(target.scope.callables[callable as usize].result);
    let is_free = |name: &&str| {
        Bindings { scope: &target.scope, scenario: &test.scenario }
            .resolve(&Path::new(*name))
            .is_err()
    };
    if returns && scenario.calls[number].result.is_none() {
        scenario.calls[number].result =
            ["result", "returned"].into_iter().find(is_free).map(Into::into);
    }
    let Some(recording) = record(target, worker, &scenario, step_limit)? else {
        let outcome = faults::reproduce(worker, input, faults::HANG_STEPS)?;
        return Ok(Err(match outcome.detail {
            _ if outcome.status.is_clean() => "it does not do the same twice".to_owned(),
            _ if outcome.is_turned_away() => BREAKS_PRECONDITION.to_owned(),
            0 => "it ends the process".to_owned(),
            detail => {
                format!(
                    "{}: {}",
                    faults::kind(outcome.status).name(),
                    Memory::new(worker).string(detail)
                )
            }
        }));
    };
    let mut expected = recording.expected;
    scenario
        .objects
        .iter_mut()
        .for_each(|object| object.on_heap |= expected.freed.contains(&object.name));
    if expected.trap.is_some() {
        expected.freed.clear();
        scenario.calls[number].result = None;
    }
    if expected.has_state() {
        let array = |path: &Path| match path.steps.split_last() {
            Some((Step::Index(_), steps)) => {
                Path { root: path.root.clone(), steps: steps.to_vec() }
            }
            _ => path.clone(),
        };
        let mut others = test.expected.values.clone();
        // What lies behind a pointer may have been freed.
        others.retain(|(path, _)| {
            let place = Bindings { scope: &target.scope, scenario: &scenario }.resolve(path);
            place.is_ok_and(|place| !place.is_indirect)
                && !expected.freed.contains(&path.root)
                && expected.values.iter().all(|(known, _)| known != path && *known != array(path))
        });
        expected.values.extend(read_again(target, worker, &scenario, &others, step_limit)?);
        let old_place = |path: &Path| test.expected.values.iter().position(|(old, _)| old == path);
        expected.values.sort_by_key(|(path, _)| old_place(path).unwrap_or(usize::MAX));
    }
    let checked = Bindings { scope: &target.scope, scenario: &scenario }.check(&expected);
    Ok(checked.map(|()| Test { scenario, expected, is_unrecorded: false, ..test.clone() }))
}
