//! Records a stored test anew.

use evocov_analysis::flow::ValueFlow;
use evocov_executor::{
    Memory, Target, Worker, lower, lower_whole, read_again, record, record_once,
};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Scenario, Step, Test};
use evocov_model::constraints::BREAKS_PRECONDITION;
use evocov_model::reach::reach_from;
use evocov_search::faults;
use evocov_search::tuning::executions::MOST_STEPS;

use crate::finish::assertions::AssertionChooser;
use crate::finish::{Finisher, forget_unused_results};
use crate::naming::constants;
use crate::write_up::settle;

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
    if let Some(misuse) = renew_ending(target, worker, test, &mut scenario, step_limit)? {
        return Ok(Err(misuse));
    }
    let Some(mut recording) = record(target, worker, &scenario, step_limit)? else {
        let input = lower_whole(target, &scenario).unwrap_or(input);
        let outcome = faults::diagnose(worker, input, faults::hang_limit(false))?.outcome;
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
    settle(target, &mut scenario, &mut recording);
    let mut expected = recording.expected;
    let is_named = |path: &Path| {
        test.scenario.all_calls().any(|call| call.result.as_ref() == Some(&path.root))
    };
    if scenario.is_public {
        // Whoever names a result in a test of their own wants it asserted.
        let is_wanted = |path: &Path| {
            test.expected.value(path).is_some()
                || (test.is_unrecorded && path.steps.is_empty() && is_named(path))
        };
        let chooser = AssertionChooser::new(target, worker, &scenario, step_limit)?;
        chooser.choose(&scenario, &mut expected, is_wanted);
        let (code, tested) = (target.scope.code, callable as usize);
        if test.expected.stub_counts.is_empty() && tested < code.functions.len() {
            chooser.forget_preparation(&reach_from(code, vec![tested]), &mut expected);
        }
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
            let bindings = Bindings { scope: &target.scope, scenario: &scenario };
            bindings.resolve(path).is_ok_and(|place| !place.is_indirect)
                && (!scenario.is_public || bindings.is_public_place(path))
                && !expected.freed.contains(&path.root)
                && expected.values.iter().all(|(known, _)| known != path && *known != array(path))
        });
        expected.values.extend(read_again(target, worker, &scenario, &others, step_limit)?);
        let old_place = |path: &Path| test.expected.values.iter().position(|(old, _)| old == path);
        expected.values.sort_by_key(|(path, _)| old_place(path).unwrap_or(usize::MAX));
    }
    if scenario.is_public {
        forget_unused_results(&mut scenario, &expected);
    }
    let (scope, mut new) =
        (&target.scope, Test { scenario, expected, is_unrecorded: false, ..test.clone() });
    constants::name_outputs(scope, &ValueFlow::of(scope), &mut new);
    constants::keep_spellings(scope, &test.expected, &mut new.expected);
    let checked = Bindings { scope, scenario: &new.scenario }.check(&new.expected);
    Ok(checked.map(|()| new))
}

/// Fits what follows the tested call to today's code. The observers and the clean-up stay as long as they
/// run, and a public test gets what it lacks of them. Gives the reason if nothing can end the test.
fn renew_ending(
    target: &Target,
    worker: &mut Worker,
    test: &Test,
    scenario: &mut Scenario,
    step_limit: u32,
) -> Result<Option<String>> {
    let has_ending = !scenario.observers.is_empty() || !scenario.clean_up.is_empty();
    if !scenario.is_public && !has_ending {
        return Ok(None);
    }
    let mut bare = Scenario { observers: Vec::new(), clean_up: Vec::new(), ..scenario.clone() };
    bare.drop_unused_objects();
    let Some(recording) = record_once(target, worker, &bare, step_limit)? else { return Ok(None) };
    if recording.outcome.missed_failure {
        scenario.failing_allocations.clear();
        bare.failing_allocations.clear();
    }
    if recording.expected.trap.is_some() {
        *scenario = bare;
        return Ok(None);
    }
    if !scenario.is_public || !target.scope.may_have_ending(scenario) {
        return Ok(None);
    }
    let still_runs = record_once(target, worker, scenario, step_limit)?.is_some();
    // What its author has written is never replaced.
    if !still_runs && test.is_unrecorded {
        return Ok(None);
    }
    let mut finisher = Finisher::new(target, worker, step_limit);
    let renewed = if !still_runs {
        finisher.finish(bare)?
    } else if test.is_unrecorded || test.expected.trap.is_some() {
        finisher.finish(scenario.clone())?
    } else {
        finisher.finish_unobserved(scenario.clone())?
    };
    match renewed {
        Some(renewed) => *scenario = renewed,
        None if still_runs => {}
        None => return Ok(Some("no clean-up can end it without a fault".to_owned())),
    }
    Ok(None)
}
