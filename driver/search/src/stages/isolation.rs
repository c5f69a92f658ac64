//! Adds seeds in which all that a function calls in other units is stubbed out: its nearest inputs
//! so far, and a plain call. Shrinking later lets those callees run again that can.

use evocov_executor::{Input, Target};
use evocov_model::Result;

use crate::corpus::plain_context;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::tuning::executions::LONG_RUN;
use crate::tuning::stages::{MOST_ISOLATED_SEEDS, MOST_STUBBED_SEAMS};

#[derive(Debug)]
pub struct SeedInIsolation;

impl Stage for SeedInIsolation {
    fn run(&self, state: &mut SearchState, run: &PhaseRun) -> Result<()> {
        state.each_search(run.assignments(state), |unit, function, search, _| {
            let focus = plain_context(unit, function, run.phase.scope);
            let mut plain = Input::default();
            search.mutator(unit, &mut plain, &focus).start(true);
            let mut inputs = Vec::from_iter(search.nearest.values().cloned());
            inputs.dedup();
            inputs.truncate(MOST_ISOLATED_SEEDS);
            inputs.push(plain);

            let imports = &unit.reach(function).imports;
            let stubs = unit.target.scope.stubs.iter().zip(&unit.target.channels);
            let seams = stubs.filter(|(stub, _)| stub.is_seam && imports.contains(&stub.name));
            for mut input in inputs {
                let mut mutator = search.mutator(unit, &mut input, &focus);
                for (_, channels) in seams.clone().take(MOST_STUBBED_SEAMS) {
                    mutator.stub_out(Target::channel_address(channels.start));
                }
                search.add_seed(input, LONG_RUN);
            }
            Ok(())
        })
    }
}
