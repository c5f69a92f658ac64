//! Ends a public test as a caller would: it looks at what the tested call has done through the
//! interface's own observers, asserts what it can see, and gives back what it owns.
//!
//! The code suggests the candidates. Which of them observe, and which give memory back, is found out
//! for each test by running them all in one batch.

pub mod accessors;
pub mod assertions;
mod clean_up;
mod counting_bytes;
pub mod crowd;
mod holdings;
pub mod hooks;
pub mod nonzero;
mod observers;
pub mod reserve;
mod variables;

use evocov_analysis::interface::Services;
use evocov_executor::{Appraisal, Recording, Status, Target, Worker, appraise};
use evocov_model::Result;
use evocov_model::binding::Bindings;
use evocov_model::case::{Call, Scenario};
use evocov_search::tuning::endings::{ENDING_STEPS, ENDING_STEPS_FACTOR};
use evocov_search::tuning::executions::MOST_STEPS;

pub use variables::{forget_unused_results, has_idle_observer, takes};

pub struct Finisher<'f> {
    target: &'f Target<'f>,
    worker: &'f mut Worker,
    services: &'f Services,
    step_limit: u32,
}

/// The steps for a whole test whose calls, up to the tested one, stay within `step_limit`.
pub fn whole_step_limit(step_limit: u32) -> u32 {
    step_limit.saturating_mul(ENDING_STEPS_FACTOR).min(step_limit.max(MOST_STEPS)) + ENDING_STEPS
}

/// Whether a test is to assert that nothing is left. Where the code cannot allocate, that would be noise.
pub fn frees_all(target: &Target, scenario: &Scenario, recording: &Recording) -> bool {
    let outcome = &recording.outcome;
    let can_allocate = || {
        let tested = scenario.calls.last().and_then(|call| target.scope.callable(&call.function));
        tested.is_some_and(|(number, _)| target.services().allocates(number))
    };
    outcome.status == Status::Returned
        && outcome.blocks_left == 0
        && (outcome.has_allocated || can_allocate())
}

impl<'f> Finisher<'f> {
    /// `step_limit` is that of the whole test.
    pub fn new(target: &'f Target<'f>, worker: &'f mut Worker, step_limit: u32) -> Self {
        Self { target, worker, services: target.services(), step_limit }
    }

    /// Gives a scenario whose tested call returns its observers, unless it has some, and the rest of
    /// its clean-up. `None` if it misuses the interface, so that no clean-up can end it.
    pub fn finish(&mut self, mut scenario: Scenario) -> Result<Option<Scenario>> {
        variables::name_results(&self.target.scope, &mut scenario);
        let Some((cleaned, left)) = self.clean_up(scenario)? else { return Ok(None) };
        if !cleaned.observers.is_empty() {
            return Ok(Some(cleaned));
        }
        let chosen = self.best_observers(&cleaned)?;
        if chosen.is_empty() {
            return Ok(Some(cleaned));
        }
        let mut observed = cleaned.clone();
        for observer in chosen {
            observer.add_to(&self.target.scope, &mut observed);
        }
        Ok(Some(self.release_observed(observed, left)?.unwrap_or(cleaned)))
    }

    /// The same without observers.
    pub fn finish_unobserved(&mut self, mut scenario: Scenario) -> Result<Option<Scenario>> {
        variables::name_results(&self.target.scope, &mut scenario);
        Ok(self.clean_up(scenario)?.map(|(cleaned, _)| cleaned))
    }

    /// Frees what new observers have returned. `None` if more than `left` blocks stay.
    fn release_observed(&mut self, scenario: Scenario, left: u32) -> Result<Option<Scenario>> {
        let cleaned = self.clean_up(scenario)?;
        Ok(cleaned.filter(|(_, now)| *now <= left).map(|(cleaned, _)| cleaned))
    }

    fn appraise(&mut self, scenarios: &[Scenario]) -> Result<Vec<Appraisal>> {
        appraise(self.target, self.worker, scenarios, self.step_limit)
    }

    fn appraise_one(&mut self, scenario: &Scenario) -> Result<Appraisal> {
        Ok(self.appraise(std::slice::from_ref(scenario))?.remove(0))
    }

    fn bindings<'s>(&self, scenario: &'s Scenario) -> Bindings<'s>
    where
        'f: 's,
    {
        Bindings { scope: &self.target.scope, scenario }
    }

    /// The number of a call's callable. The scenario must have been checked, and the call is not to `free`.
    fn number_of(&self, call: &Call) -> usize {
        self.target.scope.callable(&call.function).expect("the scenario was checked").0
    }
}
