//! Turns off, and later on again, the monitors that follow sequences of branches, and their goals with them.

use evocov_model::Result;

use crate::engine::{PhaseRun, SearchState, Stage};

#[derive(Debug)]
pub struct MuteMonitors;

impl Stage for MuteMonitors {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        state.unit.runner.mutes_monitors = true;
        let unit = &state.unit;
        let goals = unit.own_goals(unit.target.goals.clone());
        // The goal of a monitor is taken on the edge of another goal.
        state.ledger.defer(goals.filter(|goal| unit.goal(*goal).edge.is_some()));
        Ok(())
    }
}

#[derive(Debug)]
pub struct UnmuteMonitors;

impl Stage for UnmuteMonitors {
    fn run(&self, state: &mut SearchState, _: &PhaseRun) -> Result<()> {
        state.unit.runner.mutes_monitors = false;
        state.ledger.defer([]);
        Ok(())
    }
}
