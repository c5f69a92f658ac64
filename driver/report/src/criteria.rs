//! The account of each criterion: what is covered, and why the rest is not.

use evocov_model::criteria::Criterion;
use evocov_model::results::{BranchResult, BranchStatus, FunctionResult};
use serde::Serialize;

use crate::coverage::percent;
use crate::generation::Detail;
use crate::text::{count, distance};

#[derive(Default, Serialize)]
pub(crate) struct Tally {
    pub goals: usize,
    pub covered: usize,
    /// By the user's own tests alone.
    pub elsewhere: usize,
    pub infeasible: usize,
    pub justified: usize,
    pub finding_only: usize,
    pub open: usize,
}

impl Tally {
    pub fn of<'a>(
        functions: impl IntoIterator<Item = &'a FunctionResult>,
        criterion: Criterion,
    ) -> Self {
        let mut tally = Self::default();
        for goal in functions.into_iter().flat_map(|it| it.goals(criterion)) {
            tally.goals += 1;
            *match goal.status {
                BranchStatus::Covered => &mut tally.covered,
                BranchStatus::Elsewhere => &mut tally.elsewhere,
                BranchStatus::Infeasible { .. } => &mut tally.infeasible,
                BranchStatus::Justified(_) => &mut tally.justified,
                BranchStatus::FindingOnly => &mut tally.finding_only,
                BranchStatus::NeedsRoom(_) | BranchStatus::Open(_) => &mut tally.open,
            } += 1;
        }
        tally
    }

    /// How many goals are met, of those that are neither infeasible nor justified.
    pub fn score(&self, criterion: Criterion) -> (usize, usize) {
        let errors = if criterion == Criterion::RuntimeError { self.finding_only } else { 0 };
        (self.covered + self.elsewhere + errors, self.goals - self.infeasible - self.justified)
    }

    /// What follows the covered, the open and those of findings.
    fn excused(&self, criterion: Criterion) -> String {
        let proved =
            if criterion == Criterion::RuntimeError { "proved safe" } else { "infeasible" };
        let parts = [(self.infeasible, proved), (self.justified, "justified")].into_iter();
        parts.filter(|it| it.0 > 0).map(|(number, words)| format!(", {number} {words}")).collect()
    }
}

fn heading(tally: &Tally, criterion: Criterion) -> String {
    let Tally { goals, covered, finding_only, open, .. } = *tally;
    let (name, things, excused) = (criterion.name(), criterion.things(), tally.excused(criterion));
    let findings = format!("{finding_only} reached only by a finding");
    match criterion {
        Criterion::Branch => {
            format!("{} open, {findings}{excused}", count(open, "branch", "branches"))
        }
        Criterion::RuntimeError => format!(
            "{name}: {}/{goals} {things} can happen, {open} open{excused}",
            covered + finding_only
        ),
        _ => format!(
            "{name}: {covered}/{goals} {things} ({}), {open} open, {findings}{excused}",
            percent(covered, goals)
        ),
    }
}

/// A paragraph. The table has the figure for branches, so that has none if all are covered.
pub(crate) fn account(
    functions: &[FunctionResult],
    criterion: Criterion,
    detail: Detail,
) -> Vec<String> {
    let tally = Tally::of(functions, criterion);
    let is_complete = tally.covered + tally.elsewhere == tally.goals;
    if is_complete && criterion == Criterion::Branch {
        return Vec::new();
    }
    let has_list = !is_complete || (criterion.has_pairs() && tally.goals > 0);
    let mut lines = vec![
        heading(&tally, criterion) + &if has_list { detail.heading_end() } else { String::new() },
    ];
    for function in functions {
        let refusals = function.refusals.iter().filter(|it| it.0 == criterion);
        lines.extend(refusals.map(|(_, reason)| {
            format!("{}: not counted in {}: {reason}", function.location, function.name)
        }));
        // An error that no reproducer can show would otherwise go unseen.
        let is_shown = |it: &&BranchResult| {
            detail == Detail::Listed || matches!(it.status, BranchStatus::NeedsRoom(_))
        };
        for goal in function.goals(criterion).iter().filter(is_shown) {
            if let Some((label, why)) = explain(goal, criterion) {
                lines.push(format!(
                    "{}: {label} in {}: {}",
                    goal.location, function.name, goal.description
                ));
                lines.extend(why.into_iter().map(|it| format!("    {it}")));
            }
        }
    }
    lines
}

fn explain(goal: &BranchResult, criterion: Criterion) -> Option<(&'static str, Vec<String>)> {
    Some(match &goal.status {
        BranchStatus::Covered if criterion == Criterion::RuntimeError => {
            ("expected by a test", Vec::new())
        }
        BranchStatus::Covered => {
            let [yes, no] = goal.pair.as_ref()?;
            ("shown", vec![format!("true in test_{yes}"), format!("false in test_{no}")])
        }
        BranchStatus::Elsewhere => return None,
        BranchStatus::FindingOnly => ("finding-only", Vec::new()),
        BranchStatus::Justified(reason) => ("justified", vec![reason.clone()]),
        BranchStatus::Infeasible { assumes_bounds } => (
            if criterion == Criterion::RuntimeError { "safe" } else { "infeasible" },
            Vec::from_iter(
                assumes_bounds
                    .then(|| "if the inputs keep to the constraints in the settings".to_owned()),
            ),
        ),
        BranchStatus::NeedsRoom(input) => {
            ("possible", vec![format!("with a longer buffer than a test can have: {input}")])
        }
        BranchStatus::Open(None) => ("open", vec!["not searched".to_owned()]),
        BranchStatus::Open(Some(miss)) => {
            let distance = distance(miss.distance);
            let earlier = match miss.approach_level {
                0 => String::new(),
                level => format!(", {} earlier", count(level as usize, "condition", "conditions")),
            };
            let nearest =
                format!("nearest miss: distance {distance} at `{}`{earlier}", miss.blocked_at);
            let bound = miss
                .not_within
                .map(|it| format!("not within {}", count(it as usize, "iteration", "iterations")));
            ("open", [nearest].into_iter().chain(bound).collect())
        }
    })
}
