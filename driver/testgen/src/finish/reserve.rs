//! All that a public test could assert and does not: further observers, the results of its preparing
//! calls, and fields. One of them is added to the test only to kill a mutant.

use evocov_executor::{Target, Worker, record, record_once};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Path, Scenario, Test, Value};
use evocov_search::tuning::endings::{ENDING_STEPS_FACTOR, RESERVE_OBSERVERS};

use super::assertions::with_guards;
use super::observers::ObserverCandidate;
use super::variables::{mentions, name_results, takes};
use super::{Finisher, forget_unused_results};

pub struct Reserve {
    /// It makes every observer and asserts everything, what says most first. It has no clean-up.
    pub fullest: Test,
    /// Those that `fullest` takes.
    pub steps: u32,
    /// One for each observer of `fullest` after those that the test had.
    candidates: Vec<ObserverCandidate>,
    step_limit: u32,
}

impl Reserve {
    /// `None` for a test that has nothing in reserve.
    pub fn of(
        target: &Target,
        worker: &mut Worker,
        test: &Test,
        step_limit: u32,
    ) -> Result<Option<Self>> {
        let scope = &target.scope;
        if !test.scenario.is_public
            || test.expected.trap.is_some()
            || scope.tests_by_thunk(&test.scenario)
        {
            return Ok(None);
        }
        let mut scenario = Scenario { clean_up: Vec::new(), ..test.scenario.clone() };
        name_results(scope, &mut scenario);
        let observers = Finisher::new(target, worker, step_limit).observers(&scenario)?;
        let mut candidates = Vec::new();
        for candidate in observers.into_iter().map(|own| own.candidate).take(RESERVE_OBSERVERS) {
            candidate.add_to(scope, &mut scenario);
            candidates.push(candidate);
        }
        let all_steps = step_limit.saturating_mul(ENDING_STEPS_FACTOR);
        let Some(recording) = record_once(target, worker, &scenario, all_steps)? else {
            return Ok(None);
        };
        let (mut values, steps) = (recording.expected.values, recording.outcome.steps);
        values.retain(|(path, _)| test.expected.value(path).is_none());
        let bindings = Bindings { scope, scenario: &scenario };
        let is_prepared =
            |path: &Path| bindings.result(&path.root).is_some_and(|at| at < scenario.calls.len());
        // A result that is there anyway adds least to the test, and a field ties it closest to the code.
        values.sort_by_key(|(path, _)| (path.steps.len(), !is_prepared(path)));
        let expected = Expected { values, frees_all: false, ..test.expected.clone() };
        Ok(Some(Self {
            fullest: Test { scenario, expected, ..Test::default() },
            steps,
            candidates,
            step_limit,
        }))
    }

    /// The test with an assertion of a place that `fullest` asserts, if that holds on every run.
    pub fn strengthened(
        &self,
        target: &Target,
        worker: &mut Worker,
        test: &Test,
        place: &Path,
    ) -> Result<Option<Test>> {
        let Some((mut scenario, place)) = self.with_place(target, worker, test, place)? else {
            return Ok(None);
        };
        let Some(recording) = record(target, worker, &scenario, self.step_limit)? else {
            return Ok(None);
        };
        let all = &recording.expected.values;
        let Some(new) = all.iter().find(|(path, _)| *path == place) else { return Ok(None) };
        let mut expected = test.expected.clone();
        let mut added = with_guards(all, &[new]);
        added.retain(|(path, _)| expected.value(path).is_none());
        expected.values.extend(added);
        forget_unused_results(&mut scenario, &expected);
        let is_whole = !expected.frees_all || recording.outcome.blocks_left == 0;
        let fits = Bindings { scope: &target.scope, scenario: &scenario }.check(&expected).is_ok();
        Ok((is_whole && fits).then(|| Test { scenario, expected, ..test.clone() }))
    }

    /// The test's scenario with the call that gives a place, and what the place is called there.
    fn with_place(
        &self,
        target: &Target,
        worker: &mut Worker,
        test: &Test,
        place: &Path,
    ) -> Result<Option<(Scenario, Path)>> {
        let (full, root) = (&self.fullest.scenario, place.root.as_str());
        let mut scenario = test.scenario.clone();
        name_results(&target.scope, &mut scenario);
        let renamed = |root: &String| Path { root: root.clone(), steps: place.steps.clone() };
        if let Some(at) = full.calls.iter().position(|call| call.result.as_deref() == Some(root)) {
            let place = scenario.calls[at].result.as_ref().map(renamed);
            return Ok(place.map(|place| (scenario, place)));
        }
        let (had, further) = full.observers.split_at(full.observers.len() - self.candidates.len());
        let is_old = full.calls.iter().chain(had).any(|call| takes(call, root));
        let giver = further
            .iter()
            .position(|call| call.result.as_deref() == Some(root) || takes(call, root));
        let (Some(at), false) = (giver, is_old) else { return Ok(Some((scenario, place.clone()))) };
        let mut finisher = Finisher::new(target, worker, self.step_limit);
        let left = finisher.appraise_one(&scenario)?.outcome.blocks_left;
        self.candidates[at].add_to(&target.scope, &mut scenario);
        let added = scenario.observers.last().expect("it has just been added");
        let place = match further[at].arguments.iter().position(|(_, value)| mentions(value, root))
        {
            Some(number) => match &added.arguments[number].1 {
                Value::Address(output) => Some(renamed(&output.root)),
                _ => None,
            },
            None => added.result.as_ref().map(renamed),
        };
        Ok(finisher.release_observed(scenario, left)?.zip(place))
    }
}
