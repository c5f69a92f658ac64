//! Collects the runs that crash, hang or have undefined behaviour, deduplicated by kind and place.

mod progress;

use std::collections::BTreeMap;

use evocov_executor::{Executor, Flags, Input, Outcome, Results, Run, Status, Target, Worker};
use evocov_model::Result;
use evocov_model::case::FindingKind;

use crate::contrived::is_contrived;
use crate::entry;
use crate::knowledge::Knowledge;
use crate::tuning::faults::CONTRIVED_HANG_STEPS;
pub use crate::tuning::faults::HANG_STEPS;
pub use progress::hangs;

#[derive(Clone)]
pub struct Fault {
    pub run: Run,
    pub outcome: Outcome,
    /// Whether it is contrived, and then its cost: the least is the one to report.
    pub rank: (bool, usize),
    /// What its reproducer must take.
    pub goal: Option<u32>,
    /// Its input is the smallest valid structure that fails so, which shrinking could only spoil.
    pub is_vouched: bool,
}

#[derive(Default)]
pub struct Faults {
    /// The plainest run for each way and place of failing.
    pub plainest: BTreeMap<(Status, u32), Fault>,
    /// By goal: the first run to take it, if that ran out of steps or stack. A loop's plainest may only be long.
    pub endless: BTreeMap<u32, Fault>,
}

impl Faults {
    pub fn note_endless(&mut self, known: &Knowledge, run: &Run, outcome: &Outcome, goal: u32) {
        if outcome.is_turned_away() {
            return;
        }
        let rank = (is_contrived(known, &run.input, outcome), 0);
        self.endless.entry(goal).or_insert(Fault {
            run: run.clone(),
            outcome: outcome.clone(),
            rank,
            goal: Some(goal),
            is_vouched: false,
        });
    }

    /// For a run whose arguments the user's predicates have accepted. The smallest must come first.
    pub fn note_vouched(&mut self, run: &Run, outcome: &Outcome) {
        let fault = || Fault {
            run: run.clone(),
            outcome: outcome.clone(),
            rank: (false, 0),
            goal: None,
            is_vouched: true,
        };
        self.plainest.entry((outcome.status, outcome.place)).or_insert_with(fault);
    }

    /// The channels of the functions without a result in which a plain call has misused memory. That
    /// is as likely their caller's fault as theirs, and stubbing them out would bless it.
    pub fn misused_seams(&self, target: &Target) -> Vec<u32> {
        let is_misuse = |fault: &&Fault| {
            use Status::{DoubleFree, InputOverflow, InvalidFree, OutOfBounds, UseAfterFree};
            !fault.rank.0
                && matches!(
                    fault.outcome.status,
                    InputOverflow | OutOfBounds | UseAfterFree | InvalidFree | DoubleFree
                )
        };
        let channels =
            self.plainest.values().filter(is_misuse).filter_map(|fault| fault.outcome.seam);
        channels
            .filter(|channel| {
                target.seam_at(*channel).is_some_and(|stub| stub.is_void_seam(target.types()))
            })
            .collect()
    }

    pub fn note(&mut self, known: &Knowledge, run: &Run, outcome: &Outcome) {
        let key = (outcome.status, outcome.place);
        let best = self.plainest.get(&key).map(|fault| fault.rank);
        // A call that is repeated loses its earlier results, which is no fault of its own.
        if outcome.is_leak() && run.input.calls.iter().any(|call| call.repeat > 1) {
            return;
        }
        if outcome.status == Status::Discarded
            || outcome.is_turned_away()
            || best.is_some_and(|(is_contrived, cost)| !is_contrived && cost <= run.input.weight())
        {
            return;
        }
        let is_contrived = is_contrived(known, &run.input, outcome);
        if best.is_none_or(|best| (is_contrived, run.input.weight()) < best) {
            let rank = (is_contrived, entry::cost(known.target, &run.input, 0));
            if best.is_none_or(|best| rank < best) {
                self.plainest.insert(
                    key,
                    Fault {
                        run: run.clone(),
                        outcome: outcome.clone(),
                        rank,
                        goal: None,
                        is_vouched: false,
                    },
                );
            }
        }
    }
}

pub fn kind(status: Status) -> FindingKind {
    match status {
        Status::Null => FindingKind::NullPointer,
        Status::InputOverflow | Status::OutOfBounds => FindingKind::OutOfBounds,
        Status::Wild => FindingKind::WildPointer,
        Status::UseAfterFree => FindingKind::UseAfterFree,
        Status::InvalidFree => FindingKind::InvalidFree,
        Status::DoubleFree => FindingKind::DoubleFree,
        Status::Undefined => FindingKind::UndefinedBehaviour,
        Status::StackOverflow => FindingKind::StackOverflow,
        Status::OutOfSteps => FindingKind::Hang,
        Status::SystemCall => FindingKind::SystemCall,
        Status::Returned => FindingKind::Leak,
        Status::Breach => FindingKind::Postcondition,
        Status::Crashed | Status::Trapped | Status::Discarded | Status::Unmet => FindingKind::Crash,
    }
}

/// The steps that tell a hang from a long loop.
pub fn patience(kind: FindingKind, is_contrived: bool) -> u32 {
    if kind == FindingKind::Hang && is_contrived { CONTRIVED_HANG_STEPS } else { HANG_STEPS }
}

pub fn reproduce(worker: &mut Worker, input: Input, step_limit: u32) -> Result<Outcome> {
    let mut results = Results::default();
    let flags = Flags::LEAKS | Flags::DEEP_STACK;
    worker.run(&[Run { input, flags, focus: 0, step_limit }], &mut results)?;
    Ok(results.outcomes.remove(0))
}
