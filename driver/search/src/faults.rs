//! Collects the runs that crash, hang or have undefined behaviour, deduplicated by kind and place.

mod progress;

use std::collections::BTreeMap;

use evocov_executor::{
    Event, Executor, Flags, Input, Outcome, Results, Run, Status, Target, Worker,
};
use evocov_model::Result;
use evocov_model::case::FindingKind;

use crate::entry;
use crate::knowledge::Knowledge;
use crate::tuning::faults::{CONTRIVED_HANG_STEPS, HANG_STEPS};
use crate::validity::objection;
pub use progress::hangs;

#[derive(Clone)]
pub struct Fault {
    pub run: Run,
    pub outcome: Outcome,
    pub rank: FaultRank,
    /// A goal that its reproducer must take.
    pub goal: Option<u32>,
    /// Its input is the smallest valid structure that fails in this way, which shrinking could only
    /// spoil.
    pub is_valid_structure: bool,
}

/// Of the runs that fail alike, the one with the least rank is reported.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FaultRank {
    pub is_contrived: bool,
    /// How hard its input is to read.
    cost: usize,
}

/// Runs fail alike if they end with the same status at the same instruction. Where that says little, as
/// an allocator's does of a leak, they must also have got there by the same calls.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct FaultBucket {
    status: Status,
    place: u32,
    callers: u32,
}

#[derive(Default)]
pub struct Faults {
    pub plainest: BTreeMap<FaultBucket, Fault>,
    /// For each goal, the first run to take it, if that ran out of steps or stack. These are kept
    /// apart, because the plainest run of a loop may be only long while another is endless.
    pub endless: BTreeMap<u32, Fault>,
    /// They are to be compared with a log, so every stack counts apart, and a trap is a fault too.
    pub are_for_log: bool,
}

impl Fault {
    fn new(run: &Run, outcome: &Outcome, rank: FaultRank) -> Self {
        Self {
            run: run.clone(),
            outcome: outcome.clone(),
            rank,
            goal: None,
            is_valid_structure: false,
        }
    }
}

impl Faults {
    fn bucket(&self, outcome: &Outcome) -> FaultBucket {
        let callers = if self.are_for_log || outcome.is_leak() { outcome.callers } else { 0 };
        FaultBucket { status: outcome.status, place: outcome.place, callers }
    }

    /// Whether a run that ends so is to be noted.
    pub fn is_fault(&self, outcome: &Outcome) -> bool {
        let is_wanted_trap = self.are_for_log && outcome.status == Status::Trapped;
        !outcome.status.is_clean() || outcome.is_leak() || is_wanted_trap
    }

    pub fn note_endless(&mut self, known: &Knowledge, run: &Run, outcome: &Outcome, goal: u32) {
        if outcome.is_turned_away() {
            return;
        }
        let rank =
            FaultRank { is_contrived: objection(known, &run.input, outcome).is_some(), cost: 0 };
        self.endless
            .entry(goal)
            .or_insert_with(|| Fault { goal: Some(goal), ..Fault::new(run, outcome, rank) });
    }

    /// Notes a run on a structure that the user's predicate has accepted. The smallest must come
    /// first.
    pub fn note_valid_structure(&mut self, run: &Run, outcome: &Outcome) {
        let rank = FaultRank { is_contrived: false, cost: 0 };
        let fault = || Fault { is_valid_structure: true, ..Fault::new(run, outcome, rank) };
        self.plainest.entry(self.bucket(outcome)).or_insert_with(fault);
    }

    /// The channels of the functions without a result in which a plain call has misused memory. That
    /// is as likely their caller's fault as theirs, and stubbing them out would bless it.
    pub fn misused_seams(&self, target: &Target) -> Vec<u32> {
        let is_misuse = |fault: &&Fault| {
            use Status::{DoubleFree, InputOverflow, InvalidFree, OutOfBounds, UseAfterFree};
            !fault.rank.is_contrived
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
        // A call that is repeated loses its earlier results, which is no fault of its own.
        let is_from_repetition =
            outcome.is_leak() && run.input.calls.iter().any(|call| call.repeat > 1);
        if is_from_repetition || outcome.status == Status::Discarded || outcome.is_turned_away() {
            return;
        }
        let bucket = self.bucket(outcome);
        let best = self.plainest.get(&bucket).map(|fault| fault.rank);
        let beats_best =
            |is_contrived, cost| best.is_none_or(|best| FaultRank { is_contrived, cost } < best);
        // This runs for every failing execution. The input's weight is a cheap estimate of its cost,
        // which rules out most runs before the two costlier questions are asked.
        let weight = run.input.weight();
        if !beats_best(false, weight) {
            return;
        }
        let is_contrived = objection(known, &run.input, outcome).is_some();
        if !beats_best(is_contrived, weight) {
            return;
        }
        let cost = entry::cost(known.target, &run.input, 0);
        if beats_best(is_contrived, cost) {
            self.plainest
                .insert(bucket, Fault::new(run, outcome, FaultRank { is_contrived, cost }));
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
        Status::Trapped => FindingKind::Assertion,
        Status::Crashed | Status::Discarded | Status::Unmet => FindingKind::Crash,
    }
}

/// The step limit that tells a hang from a long loop.
pub fn hang_limit(is_contrived: bool) -> u32 {
    if is_contrived { CONTRIVED_HANG_STEPS } else { HANG_STEPS }
}

/// How one run of an input ended.
pub struct Diagnosed {
    pub outcome: Outcome,
    /// The places on the stack where it went wrong or allocated its lost block, from the innermost on.
    pub frames: Vec<u32>,
    /// Those that it took in any of its calls, sorted.
    pub goals: Vec<u32>,
}

/// Runs an input again, with leak detection and a deep stack.
pub fn diagnose(worker: &mut Worker, input: Input, step_limit: u32) -> Result<Diagnosed> {
    let mut results = Results::default();
    let flags = Flags::LEAKS | Flags::DIAGNOSE | Flags::GOALS | Flags::EVERY_CALL;
    worker.run(&[Run { input, flags, focus: 0, step_limit }], &mut results)?;
    let outcome = results.outcomes[0].clone();
    let lost = if outcome.is_leak() { outcome.address } else { 0 };
    let frames = results.events(0).iter().filter_map(|event| match *event {
        Event::Frame { place, block } if u64::from(block) == lost => Some(place),
        _ => None,
    });
    Ok(Diagnosed { frames: frames.collect(), goals: results.goals(0), outcome })
}
