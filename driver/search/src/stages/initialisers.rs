//! Runs each initialiser once by itself, and keeps those that fail out of every preamble.
//!
//! A library's start-up function may have undefined behaviour, or need a port that the project lacks. Its
//! modules' own initialisers then stand in for it.

use evocov_executor::{Flags, Input, Results, Run, Status};
use evocov_model::Result;

use crate::editor::Editor;
use crate::engine::{PhaseRun, SearchState, Stage};
use crate::tuning::shrinking::PREAMBLE_STEPS;

#[derive(Debug)]
pub struct TryInitialisers;

impl Stage for TryInitialisers {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        let (unit, mut runs) = (&state.unit, Vec::new());
        for &initialiser in unit.known.public().initialisers() {
            let mut input = Input::default();
            input.is_public = true;
            if Editor::new(&unit.known, &mut input).add_initialiser(initialiser, None).is_some() {
                runs.push(Run { input, flags: Flags::GOALS, focus: 0, step_limit: PREAMBLE_STEPS });
            }
        }
        if runs.is_empty() || state.searches.is_empty() {
            return Ok(());
        }
        let mut results = Results::default();
        unit.runner.with_executor(|executor| executor.run(&runs, &mut results))?;
        // One that meets a null pointer or traps may only need another before it.
        let is_sound = |status| matches!(status, Status::Returned | Status::Trapped | Status::Null);
        let failed = runs.iter().zip(&results.outcomes).filter(|(_, own)| !is_sound(own.status));
        let failed = Vec::from_iter(failed.map(|(run, _)| run.input.calls[0].callable));
        state.unit.known.avoid_initialisers(failed);
        Ok(())
    }
}
