//! Gives each of the user's sample files to each function that takes a buffer or a string, as a seed.

use evocov_executor::Input;
use evocov_model::Result;

use crate::corpus::plain_context;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::tuning::stages::STEPS_PER_SEED_BYTE;

#[derive(Debug)]
pub struct SeedWithSamples;

impl Stage for SeedWithSamples {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        let unit = &state.unit;
        for (function, search) in &mut state.searches {
            let Some(scope) = search.scope_in(unit, *function, run.phase.scope) else { continue };
            let focus = plain_context(unit, *function, scope);
            for sample in &unit.settings.samples {
                let mut input = Input::default();
                let mut mutator = search.mutator(unit, &mut input, &focus);
                mutator.start(true);
                if mutator.put_sample(sample).is_some() {
                    search.add_given_seed(unit, input, sample.len() as u32 * STEPS_PER_SEED_BYTE);
                }
            }
        }
        Ok(())
    }
}
