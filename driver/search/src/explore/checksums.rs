//! Checksum repair, as in RedQueen. A change that would take a goal often breaks an earlier check, such as a
//! CRC or a length field, and the run then looks worse than its parent. So while a round makes no progress,
//! some runs that have lost the way to their goal are traced, and the check that turned them away is met again.

use std::collections::BTreeSet;

use evocov_executor::{Operands, Outcome, Run};

use super::{Explorer, Lineage};
use crate::entry::CorpusEntry;
use crate::features::Feature;
use crate::random::Draw;
use crate::tuning::repairs::{CHECKSUM_ATTEMPTS, ORDINARY_QUEUE, TRACE_LOST_RUN};

impl Explorer<'_> {
    /// Whether a clean run is to be traced for this.
    pub(super) fn may_have_broken_check(
        &mut self,
        run: &Run,
        outcome: &Outcome,
        lineage: Lineage,
    ) -> bool {
        let archive = &self.breeder.archive;
        outcome.focus_closeness == 0
            && lineage.repairs == 0
            && self.has(Feature::RepairChecksums)
            && self.is_stalled()
            && archive.is_open(run.focus)
            && archive.record(run.focus).best() > 0
            && self.follow_ups.len() < ORDINARY_QUEUE
            && self.breeder.random.happens(TRACE_LOST_RUN)
    }

    /// `entry` has the trace of `run`.
    pub(super) fn queue_checksum_repairs(
        &mut self,
        run: &Run,
        entry: &CorpusEntry,
        lineage: Lineage,
    ) {
        let goals = &self.known.target.scope.code.goals;
        let (mut on_the_way, mut pending) = (BTreeSet::new(), vec![run.focus]);
        while let Some(goal) = pending.pop() {
            let controllers = goals.get(goal as usize).into_iter().flat_map(|own| &own.controllers);
            pending.extend(controllers.filter(|controller| on_the_way.insert(**controller)));
        }
        let mut missed = entry.comparisons.iter().filter(|comparison| {
            comparison.operands == Operands::Integer && on_the_way.contains(&comparison.goal)
        });
        let Some(&comparison) = missed.next_back() else { return };
        for attempt in 0..CHECKSUM_ATTEMPTS {
            self.queue_changed(run, lineage.repaired(), |mutator| {
                mutator.equalise(entry, comparison, attempt % 2 == 0)
            });
        }
    }
}
