//! How the tests fare with the project's compiler, and under each toolchain that `check` has tried.

use std::collections::BTreeSet;

use evocov_model::results::{CaseResult, SuiteRun, Verdict};
use serde::Serialize;

use super::Report;
use crate::matrix::cell;

/// The build with which a report replays the tests.
const REPLAY: &str = "replay";

#[derive(Serialize)]
pub(crate) struct Toolchains<'a> {
    pub columns: Vec<ToolchainCounts<'a>>,
    /// The tests that do not simply pass everywhere.
    pub rows: Vec<ToolchainRow<'a>>,
}

#[derive(Default, Serialize)]
pub(crate) struct ToolchainCounts<'a> {
    pub name: &'a str,
    pub passed: usize,
    /// Of those that passed, with a difference of their own.
    pub accepted: usize,
    pub failed: usize,
    pub skipped: usize,
    pub not_checked: usize,
}

#[derive(Serialize)]
pub(crate) struct ToolchainRow<'a> {
    pub test: usize,
    /// One for each column.
    pub cells: Vec<&'static str>,
    pub message: &'a str,
    pub causes: BTreeSet<&'a str>,
}

impl<'a> Toolchains<'a> {
    pub fn of(report: &Report<'a>) -> Self {
        let (survey, mut names) = (report.survey, vec![REPLAY]);
        let checked =
            survey.evidence.iter().flat_map(|unit| &unit.checks).map(|run| &run.toolchain);
        for name in survey.audit.toolchains.iter().chain(checked) {
            if !names[1..].contains(&name.as_str()) {
                names.push(name);
            }
        }
        let mut columns = Vec::from_iter(
            names.iter().map(|name| ToolchainCounts { name, ..ToolchainCounts::default() }),
        );
        let mut rows = Vec::new();
        let places =
            survey.evidence.iter().flat_map(|unit| (0..unit.tests.len()).map(move |at| (unit, at)));
        for ((test, own), (unit, at)) in report.tests.iter().enumerate().zip(places) {
            let under = |name: &&str| {
                unit.checks
                    .iter()
                    .find(|run| run.toolchain == *name)
                    .and_then(|run: &SuiteRun| run.cases.get(at))
            };
            let cases: Vec<Option<&CaseResult>> =
                [own.failure].into_iter().chain(names[1..].iter().map(under)).collect();
            let mut cells = Vec::new();
            for (number, (column, case)) in columns.iter_mut().zip(&cases).enumerate() {
                let verdict =
                    case.map(|case| case.verdict).or((number == 0).then_some(Verdict::Passed));
                *match verdict {
                    None => &mut column.not_checked,
                    Some(Verdict::Passed) => &mut column.passed,
                    Some(Verdict::Skipped | Verdict::Retired) => &mut column.skipped,
                    Some(_) => &mut column.failed,
                } += 1;
                column.accepted +=
                    usize::from(case.is_some_and(|case| {
                        case.has_difference && case.verdict == Verdict::Passed
                    }));
                cells.push(case.map_or(if number == 0 { "ok" } else { "-" }, cell));
            }
            if cells.iter().any(|cell| !["ok", "-"].contains(cell)) {
                let cases = cases.into_iter().flatten();
                let message = cases
                    .clone()
                    .map(|case| case.message.as_str())
                    .find(|message| !message.is_empty());
                let causes =
                    cases.filter_map(|case| Some(case.cause.as_ref()?.name.as_str())).collect();
                rows.push(ToolchainRow {
                    test,
                    cells,
                    message: message.unwrap_or_default(),
                    causes,
                });
            }
        }
        Self { columns, rows }
    }
}
