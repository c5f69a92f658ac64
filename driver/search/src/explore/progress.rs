//! The stopping condition of a round: what it has spent, and how much of that since it last made progress.

use evocov_executor::{Outcome, Run};
use evocov_model::code::Role;

use super::{Explorer, Round};
use crate::features::Feature;
use crate::knowledge::Knowledge;
use crate::tuning::executions::{
    BRANCHES_PER_STEP_DISCOUNT, COSTLY_REPAIR_STEPS, LARGEST_STEP_DISCOUNT, STEPS_PER_EXECUTION,
};
use crate::tuning::rounds::{SCAN_DISCOUNT, STALL_DIVISOR, UNRESPONSIVE_DIVISOR};

/// All amounts are in executions.
pub struct RoundProgress {
    pub spent: u64,
    /// What had been spent at the last progress, and at the last toward a goal of the unit itself.
    last_progress: u64,
    last_own_progress: u64,
    /// What scans have spent since the last progress.
    spent_scanning: u64,
    patience: u64,
    steps_per_execution: u64,
    /// See `Knowledge::gets_extra_effort`.
    gets_extra_effort: bool,
}

impl RoundProgress {
    pub fn new(known: &Knowledge, round: &Round) -> Self {
        let code = known.target.scope.code;
        let goals = code.functions.get(round.function).map_or(0..0, |own| own.goals.clone());
        let branches = goals.filter(|goal| code.goals[*goal as usize].role == Role::Branch).count();
        let gets_extra_effort = known.gets_extra_effort(round.function) && !round.is_for_mutants;
        let mut discount = 1;
        if gets_extra_effort {
            discount =
                (branches as u64 / BRANCHES_PER_STEP_DISCOUNT).clamp(1, LARGEST_STEP_DISCOUNT);
        }
        Self {
            spent: 0,
            last_progress: 0,
            last_own_progress: 0,
            spent_scanning: 0,
            patience: round.patience,
            steps_per_execution: STEPS_PER_EXECUTION * discount,
            gets_extra_effort,
        }
    }

    /// What a run counts for.
    pub fn cost_of(&self, run: &Run, outcome: &Outcome) -> u64 {
        let steps = u64::from(outcome.steps) + u64::from(outcome.further_steps);
        let work = steps + run.input.weight() as u64;
        1 + u64::from(outcome.further_runs) + work / self.steps_per_execution
    }

    pub fn note_progress(&mut self) {
        self.last_progress = self.spent;
        self.spent_scanning = 0;
    }

    /// Call it besides `note_progress` if the goal is in the unit itself.
    pub fn note_own_progress(&mut self) {
        self.last_own_progress = self.spent;
    }

    /// All that has been spent since `start` went into scans.
    pub fn note_scans_since(&mut self, start: u64) {
        self.spent_scanning += self.spent - start.max(self.last_progress);
    }

    /// How much has been spent in vain, as it counts against the patience.
    pub fn idle(&self) -> u64 {
        // Progress in other units may lead somewhere, but there is often no end of it.
        if self.last_progress > self.last_own_progress + self.patience {
            return self.spent - self.last_own_progress;
        }
        let forgiven = self.spent_scanning / SCAN_DISCOUNT * (SCAN_DISCOUNT - 1);
        (self.spent - self.last_progress).saturating_sub(forgiven)
    }
}

impl Explorer<'_> {
    /// Whether branch distances have stopped leading anywhere, so that plateaus are worth keeping.
    pub(super) fn is_on_plateau(&self) -> bool {
        self.has(Feature::PlateauCorpus) && self.is_stalled()
    }

    pub(super) fn is_stalled(&self) -> bool {
        !self.round.is_for_mutants && self.progress.idle() > self.round.patience / STALL_DIVISOR
    }

    pub(super) fn is_finished(&self) -> bool {
        let (round, spent) = (self.round, self.progress.spent);
        if spent >= round.budget {
            return true;
        }
        if spent == 0 || (round.settings.exhaust_budget && !round.is_for_mutants) {
            return false;
        }
        // A mutant that no input has met is in code that the rounds before could not reach.
        let is_hopeful =
            |goal: &u32| !round.is_for_mutants || self.breeder.archive.record(*goal).best() > 0;
        if !self.open.iter().any(is_hopeful) {
            return self.progress.idle() >= round.fault_patience;
        }
        self.progress.idle() >= self.patience() && !self.awaits_costly_repair()
    }

    /// How long the round may be idle while goals are open.
    fn patience(&self) -> u64 {
        let (round, archive) = (self.round, &self.breeder.archive);
        if round.is_for_mutants {
            round.patience
        } else if self.progress.gets_extra_effort {
            if archive.has_wide_plateau() { round.budget } else { round.patience }
        } else if self.has(Feature::GiveUpEarly) && !archive.has_responsive_goal() {
            round.patience / UNRESPONSIVE_DIVISOR
        } else {
            round.patience
        }
    }

    fn awaits_costly_repair(&self) -> bool {
        let mut queued = self.follow_ups.iter();
        !self.round.is_for_mutants
            && queued
                .any(|next| next.lineage.is_promising && next.run.step_limit > COSTLY_REPAIR_STEPS)
    }
}
