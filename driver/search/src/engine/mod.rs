//! Runs a schedule: a list of phases, each of which applies one stage to the state of a unit's
//! search, as LibAFL's fuzzer applies its stages.
//!
//! The engine knows no stage and no schedule. It decides only whether a phase is due, and which
//! function searches for which goals in it.

mod assignment;
mod phase;
mod state;
#[cfg(test)]
mod tests;

use evocov_model::Result;
use evocov_model::ids::FunctionId;

pub use assignment::Assignments;
pub use phase::{Applies, Functions, Goals, Phase, PhaseRun, Stage};
pub use state::{Aims, SearchState};

/// `on_searched` is told of each function as a phase that `reports_progress` finishes with it.
pub fn run(
    state: &mut SearchState,
    schedule: &[Phase],
    on_searched: &(dyn Fn(FunctionId) + Sync),
) -> Result<()> {
    state.update_wanted();
    for phase in schedule {
        if !phase.applies.to(&state.unit) {
            continue;
        }
        // This holds even if the phase is switched off, so that later ones get what they would have.
        if phase.restarts_budget {
            for search in state.searches.values_mut() {
                search.spent = 0;
            }
        }
        if state.unit.has(phase.feature) {
            let (kind, unit) = (phase.feature.name(), state.unit.name);
            let _span = tracing::info_span!("phase", %kind, stage = ?phase.stage, %unit).entered();
            phase.stage.run(state, &PhaseRun { phase, on_searched })?;
            state.update_wanted();
        }
    }
    Ok(())
}
