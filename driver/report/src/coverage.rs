//! Coverage totals, and the table of them by file.

use comfy_table::{CellAlignment, Table, presets};
use evocov_model::code::{Location, MUTANT};
use evocov_model::results::FunctionResult;
use serde::Serialize;

use crate::text::one_line;

#[derive(Serialize)]
pub(crate) struct Totals {
    pub functions: usize,
    pub tested: usize,
    pub branches: usize,
    pub covered: usize,
    pub covered_publicly: usize,
    pub mutants: usize,
    pub killed: usize,
    pub undecided: usize,
    pub boundaries: usize,
    pub touched: usize,
}

/// A mutant that is not known to be killed, or a boundary that no test touches.
pub(crate) struct Weakness<'a> {
    /// `mutant` or `boundary`.
    pub kind: &'static str,
    /// `survives`, `undecided` or `untested`.
    pub label: &'static str,
    pub location: &'a Location,
    pub words: &'a str,
}

pub(crate) fn weaknesses(function: &FunctionResult) -> Vec<Weakness<'_>> {
    let mut found = Vec::new();
    for (kind, label, goals) in
        [("mutant", "survives", &function.mutants), ("boundary", "untested", &function.boundaries)]
    {
        for goal in goals.iter().filter(|goal| !goal.is_met) {
            let words = goal.description.trim_start_matches(MUTANT);
            let label = if goal.is_undecided { "undecided" } else { label };
            found.push(Weakness { kind, label, location: &goal.location, words });
        }
    }
    found
}

/// Rounded down, so that 100.0% means all.
pub(crate) fn percent(part: usize, whole: usize) -> String {
    match (part * 1000).checked_div(whole) {
        Some(tenths) => format!("{}.{}%", tenths / 10, tenths % 10),
        None => "-".to_owned(),
    }
}

impl Totals {
    pub fn of(functions: &[FunctionResult]) -> Self {
        let mutants = || functions.iter().flat_map(|function| &function.mutants);
        let branches = || functions.iter().flat_map(|function| &function.branches);
        let boundaries = || functions.iter().flat_map(|function| &function.boundaries);
        Self {
            mutants: mutants().count(),
            killed: mutants().filter(|mutant| mutant.is_met).count(),
            undecided: mutants().filter(|mutant| mutant.is_undecided).count(),
            boundaries: boundaries().count(),
            touched: boundaries().filter(|boundary| boundary.is_met).count(),
            functions: functions.len(),
            tested: functions.iter().filter(|function| function.is_tested).count(),
            branches: branches().count(),
            covered: functions.iter().map(FunctionResult::covered).sum(),
            covered_publicly: branches().filter(|branch| branch.is_covered_publicly).count(),
        }
    }

    fn row(&self, name: &str) -> [String; 4] {
        let functions = format!("{}/{}", self.tested, self.functions);
        [
            one_line(name),
            functions,
            format!("{}/{}", self.covered, self.branches),
            percent(self.covered, self.branches),
        ]
    }
}

/// The lines of the table. `functions` are in the order of their files.
pub(crate) fn table(functions: &[FunctionResult]) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["File", "Functions", "Branches", "Coverage"]);
    for file in functions.chunk_by(|a, b| a.location.file == b.location.file) {
        table.add_row(Totals::of(file).row(&file[0].location.file));
    }
    table.add_row(Totals::of(functions).row("Total"));
    for (number, column) in table.column_iter_mut().enumerate() {
        let is_name = number == 0;
        column.set_padding((if is_name { 0 } else { 3 }, 0));
        column.set_cell_alignment(if is_name { CellAlignment::Left } else { CellAlignment::Right });
    }
    let mut lines: Vec<_> = table.lines().collect();
    let rule = "-".repeat(lines[0].len());
    lines.insert(lines.len() - 1, rule.clone());
    if !functions.is_empty() {
        lines.insert(1, rule);
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearly_all_is_not_shown_as_all() {
        assert_eq!([percent(9999, 10000), percent(2, 2), percent(0, 0)], ["99.9%", "100.0%", "-"]);
    }
}
