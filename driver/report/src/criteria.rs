//! The account of each criterion: what is covered, and why the rest is not.

use evocov_model::criteria::Criterion;
use evocov_model::results::{BranchResult, BranchStatus, FunctionResult};
use serde::Serialize;

use crate::coverage::percent;
use crate::detail::Detail;
use crate::text::{count, distance};

#[derive(Default, Serialize)]
pub(crate) struct GoalTally {
    pub goals: usize,
    pub covered: usize,
    /// Those of the covered ones that public tests take.
    pub covered_publicly: usize,
    /// Covered only by the user's own tests.
    pub elsewhere: usize,
    pub infeasible: usize,
    pub justified: usize,
    pub finding_only: usize,
    pub open: usize,
}

pub(crate) struct Attainment {
    pub met: usize,
    /// The goals that are neither infeasible nor justified.
    pub feasible: usize,
}

impl GoalTally {
    pub fn of<'a>(
        functions: impl IntoIterator<Item = &'a FunctionResult>,
        criterion: Criterion,
    ) -> Self {
        let mut tally = Self::default();
        for goal in functions.into_iter().flat_map(|function| function.goals(criterion)) {
            tally.goals += 1;
            tally.covered_publicly += usize::from(goal.is_covered_publicly);
            *match goal.status {
                BranchStatus::Covered => &mut tally.covered,
                BranchStatus::Elsewhere => &mut tally.elsewhere,
                BranchStatus::Infeasible { .. } => &mut tally.infeasible,
                BranchStatus::Justified(_) => &mut tally.justified,
                BranchStatus::FindingOnly => &mut tally.finding_only,
                BranchStatus::NeedsRoom(_)
                | BranchStatus::Open(_)
                | BranchStatus::ContrivedOnly => &mut tally.open,
            } += 1;
        }
        tally
    }

    pub fn score(&self, criterion: Criterion) -> Attainment {
        let errors = if criterion == Criterion::RuntimeError { self.finding_only } else { 0 };
        Attainment {
            met: self.covered + self.elsewhere + errors,
            feasible: self.goals - self.infeasible - self.justified,
        }
    }

    /// The end of a heading, which counts the goals that need no test.
    fn excused(&self, criterion: Criterion) -> String {
        let proved =
            if criterion == Criterion::RuntimeError { "proved safe" } else { "infeasible" };
        let mut text = String::new();
        for (number, words) in [(self.infeasible, proved), (self.justified, "justified")] {
            if number > 0 {
                text += &format!(", {number} {words}");
            }
        }
        text
    }
}

fn heading(tally: &GoalTally, criterion: Criterion) -> String {
    let GoalTally { goals, covered, finding_only, open, .. } = *tally;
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

/// The summary's paragraph on a criterion. There is none for branches if all are covered, since the
/// table says so.
pub(crate) fn account(
    functions: &[FunctionResult],
    criterion: Criterion,
    detail: Detail,
) -> Vec<String> {
    let tally = GoalTally::of(functions, criterion);
    let is_complete = tally.covered + tally.elsewhere == tally.goals;
    if is_complete && criterion == Criterion::Branch {
        return Vec::new();
    }
    let has_list = !is_complete || (criterion.has_pairs() && tally.goals > 0);
    let mut lines = vec![
        heading(&tally, criterion) + &if has_list { detail.heading_end() } else { String::new() },
    ];
    for function in functions {
        let refusals = function.refusals.iter().filter(|(refused, _)| *refused == criterion);
        lines.extend(refusals.map(|(_, reason)| {
            format!("{}: not counted in {}: {reason}", function.location, function.name)
        }));
        // An error that no reproducer can show would otherwise go unseen.
        let is_shown = |goal: &&BranchResult| {
            detail == Detail::Listed || matches!(goal.status, BranchStatus::NeedsRoom(_))
        };
        for goal in function.goals(criterion).iter().filter(is_shown) {
            if let Some((label, why)) = explain(goal, criterion) {
                lines.push(format!(
                    "{}: {label} in {}: {}",
                    goal.location, function.name, goal.description
                ));
                lines.extend(why.into_iter().map(|line| format!("    {line}")));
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
        BranchStatus::Infeasible { assumes_bounds } => {
            let label = if criterion == Criterion::RuntimeError { "safe" } else { "infeasible" };
            let proviso = "if the inputs keep to the constraints in the settings".to_owned();
            (label, if *assumes_bounds { vec![proviso] } else { Vec::new() })
        }
        BranchStatus::NeedsRoom(input) => {
            ("possible", vec![format!("with a longer buffer than a test can have: {input}")])
        }
        BranchStatus::ContrivedOnly => {
            ("open", vec!["only contrived inputs took it, and they went wrong".to_owned()])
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
            let bound = miss.not_within.map(|rounds| {
                format!("not within {}", count(rounds as usize, "iteration", "iterations"))
            });
            ("open", [nearest].into_iter().chain(bound).collect())
        }
    })
}
