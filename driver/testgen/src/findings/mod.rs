//! Triage: which stored findings still happen, which failures of this run are new findings, and which of all
//! those are shown.
//!
//! Whether it is stored or new, a finding goes the same way. Its reproducer is run in the worker, which says where it
//! fails and whether it is valid (`examine`). A valid one must then fail in the project's own build too (`confirm`).

mod candidates;
mod confirm;
mod examine;
mod place;
pub(crate) mod reproducer;

use std::collections::BTreeSet;

use evocov_executor::{COVERED, Programs};
use evocov_model::Result;
use evocov_model::case::{Finding, FindingKind};
use evocov_model::ids::GoalId;
use evocov_model::rules::Undefined;
use evocov_search::engine::SearchState;
use evocov_search::faults::{diagnose, hang_limit, kind};
use evocov_search::unit::UnitUnderTest;

use crate::verify::{Review, Verify};
use examine::{Examined, examine};

pub(crate) struct Triage {
    /// The stored findings that still happen. They keep their order, whichever lines have moved.
    pub kept: Vec<Finding>,
    /// Those that are shown come first.
    pub new: Vec<Finding>,
    /// The goals that runs take on their way to the fault of one that is shown.
    pub reached: BTreeSet<GoalId>,
}

pub(crate) fn triage(
    state: &SearchState,
    programs: &Programs,
    verifier: &dyn Verify,
    stored: &[Finding],
    review: &Review,
) -> Result<Triage> {
    let unit = &state.unit;
    let _span = tracing::info_span!("triage findings", unit = %unit.name).entered();
    let mut all = examine(unit, programs, stored.to_vec())?;
    let mut found = candidates::of_faults(state, programs, &all)?;
    found.extend(candidates::of_clean_ups(unit, &review.accepted)?);
    found.extend(review.refused.iter().filter_map(candidates::of_refused_test));
    all.extend(examine(unit, programs, found)?);
    let all = one_for_each_cause(confirm::confirm(unit, verifier, one_for_each_cause(all))?);

    let reached = reached_goals(state, &all)?;
    let all = without_repetitions(all);
    let was_stored = |finding: &Finding| {
        stored.iter().any(|old| {
            let is_same = old.reproducer == finding.reproducer && old.kind == finding.kind;
            (is_same || FaultCause::of(old) == FaultCause::of(finding))
                && (finding.is_contrived() || !old.is_contrived())
        })
    };
    let (kept, mut new): (Vec<_>, Vec<_>) =
        all.into_iter().map(|own| own.finding).partition(was_stored);
    new.sort_by_cached_key(|finding| {
        (finding.is_contrived(), finding.location.clone(), finding.kind)
    });
    Ok(Triage { kept, new, reached })
}

/// The stored findings whose reproducers still fail alike in the worker, at their places of today. They stay as they
/// were judged.
pub(crate) fn still_happening(
    unit: &UnitUnderTest,
    programs: &Programs,
    stored: &[Finding],
) -> Result<Vec<Finding>> {
    let as_judged = |Examined { finding, .. }| {
        let old = stored
            .iter()
            .find(|old| old.reproducer == finding.reproducer && old.kind == finding.kind);
        let objection = finding.objection.clone().or_else(|| old?.objection.clone());
        Finding { objection, ..finding }
    };
    Ok(examine(unit, programs, stored.to_vec())?.into_iter().map(as_judged).collect())
}

/// Those of the findings that still happen, each placed and judged anew.
pub fn judge(
    unit: &UnitUnderTest,
    programs: &Programs,
    verifier: &dyn Verify,
    findings: Vec<Finding>,
) -> Result<Vec<Finding>> {
    let confirmed = confirm::confirm(unit, verifier, examine(unit, programs, findings)?)?;
    Ok(confirmed.into_iter().map(|own| own.finding).collect())
}

/// What makes two findings one.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct FaultCause {
    kind: FindingKind,
    function: String,
    code: String,
}

impl FaultCause {
    fn new(kind: FindingKind, function: &str, code: &str, is_contrived: bool) -> Self {
        // A recursion may be stopped on any of its lines, and so may a loop that nobody has looked for.
        let has_line =
            kind != FindingKind::StackOverflow && !(kind == FindingKind::Hang && is_contrived);
        Self {
            // How far an index leads decides between these two.
            kind: if kind == FindingKind::WildPointer { FindingKind::OutOfBounds } else { kind },
            function: function.to_owned(),
            code: if has_line { code.to_owned() } else { String::new() },
        }
    }

    fn of(finding: &Finding) -> Self {
        Self::new(finding.kind, &finding.function, &finding.code, finding.is_contrived())
    }
}

/// Keeps the first that has no objection, or else the first.
fn one_for_each_cause(mut all: Vec<Examined>) -> Vec<Examined> {
    let valid = all.iter().map(|own| &own.finding).filter(|finding| !finding.is_contrived());
    let as_contrived =
        |finding: &Finding| FaultCause::new(finding.kind, &finding.function, &finding.code, true);
    let (outdone, mut seen) = (BTreeSet::from_iter(valid.map(as_contrived)), BTreeSet::new());
    all.retain(|Examined { finding, .. }| {
        let cause = FaultCause::of(finding);
        !(finding.is_contrived() && outdone.contains(&cause)) && seen.insert(cause)
    });
    all
}

/// A function that does not check where its input ends, how large its numbers are, or whether an allocation has
/// failed, goes wrong on one line after another.
fn without_repetitions(mut all: Vec<Examined>) -> Vec<Examined> {
    let mut seen = BTreeSet::new();
    all.retain(|Examined { finding, is_past_input, .. }| {
        let class = Undefined::of_finding(&finding.detail);
        let lacks_block = finding.kind == FindingKind::NullPointer
            && !finding.reproducer.failing_allocations.is_empty();
        let may_repeat =
            !finding.is_contrived() && (*is_past_input || lacks_block || class.is_some());
        !may_repeat || seen.insert((finding.function.clone(), lacks_block, class))
    });
    all
}

/// Those of the shown reproducers, and each other goal without a test whose nearest input fails as one of them does.
fn reached_goals(state: &SearchState, all: &[Examined]) -> Result<BTreeSet<GoalId>> {
    let (unit, closeness) = (&state.unit, state.closeness());
    let shown = Vec::from_iter(all.iter().filter(|own| !own.finding.is_contrived()));
    let mut reached =
        BTreeSet::from_iter(shown.iter().flat_map(|own| unit.reported_goals(&own.goals)));
    if shown.is_empty() {
        return Ok(reached);
    }
    unit.runner.with_worker(|worker| {
        for (goal, input) in state.searches.values().flat_map(|search| &search.nearest) {
            if closeness.get(goal) == Some(&COVERED)
                && state.ledger.is_open(*goal)
                && !reached.contains(goal)
            {
                let run = diagnose(worker, input.clone(), hang_limit(true))?;
                let is_alike = |own: &&Examined| {
                    own.place == run.outcome.place && own.finding.kind == kind(run.outcome.status)
                };
                if shown.iter().any(is_alike) {
                    reached.extend(unit.reported_goals(&run.goals));
                }
            }
        }
        Ok(reached)
    })
}
