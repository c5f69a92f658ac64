//! Tests against toolchains, where they do not fare alike.

use std::collections::BTreeMap;

use evocov_model::results::{CaseResult, Check, Verdict};

use crate::text::one_line;

/// No lines if every test has one outcome everywhere.
pub(crate) fn matrix(check: &Check, toolchains: &[&str]) -> Vec<String> {
    let mut results = BTreeMap::new();
    let mut tests = Vec::new();
    for run in &check.runs {
        let column = toolchains.iter().position(|name| *name == run.toolchain).unwrap_or(0);
        for case in &run.cases {
            let key = (run.unit.as_str(), case.name.as_str());
            results.entry(key).or_insert_with(|| {
                tests.push(key);
                vec![None; toolchains.len()]
            })[column] = Some(case);
        }
    }
    let heading = ["Test"].iter().chain(toolchains).chain(&["Likely cause"]);
    let mut rows = vec![Vec::from_iter(heading.map(|title| one_line(title)))];
    let mut last_unit = None;
    for key @ (unit, name) in tests {
        let cases = &results[&key];
        let mut outcomes = cases.iter().flatten().map(|case| (case.verdict, &case.message));
        let first = outcomes.next();
        if outcomes.all(|outcome| Some(outcome) == first) {
            continue;
        }
        if last_unit.replace(unit) != Some(unit) {
            rows.push(vec![one_line(unit)]);
        }
        let mut causes = Vec::new();
        for cause in cases.iter().flatten().filter_map(|case| case.cause.as_ref()) {
            if !causes.contains(&cause.name.as_str()) {
                causes.push(cause.name.as_str());
            }
        }
        let cells = cases.iter().map(|case| case.map_or("-", cell).to_owned());
        rows.push(
            [format!("  {name}")].into_iter().chain(cells).chain([causes.join("; ")]).collect(),
        );
    }
    if last_unit.is_none() { Vec::new() } else { aligned(&rows) }
}

pub(crate) fn cell(case: &CaseResult) -> &'static str {
    match case.verdict {
        Verdict::Passed if case.has_difference => "accepted",
        Verdict::Passed => "ok",
        Verdict::Failed => "FAIL",
        Verdict::Stale => "STALE",
        Verdict::Crashed => "CRASH",
        Verdict::TimedOut => "TIMEOUT",
        Verdict::NotBuilt => "UNBUILT",
        Verdict::Skipped => "skipped",
        Verdict::Retired => "retired",
    }
}

fn aligned(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column: usize| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell| cell.chars().count())
            .max()
            .unwrap_or(0)
    };
    let widths = Vec::from_iter((0..rows[0].len()).map(width));
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}"));
        Vec::from_iter(cells).join("  ")
    };
    rows.iter().map(line).collect()
}
