//! SourcePage lines with their coverage, and each side of each condition marked.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use evocov_model::outline::Mark;
use evocov_templates::Template;
use serde::Serialize;

use super::overview::{Summary, TableEntry};
use super::{HtmlSite, Page, PageLink, syntax};
use crate::text::shorten;
use crate::view::{GoalStatus, LineState, ReportedCondition, ReportedLine};

const MACRO_WIDTH: usize = 100;

#[derive(Default, Serialize)]
pub(super) struct ListingRow {
    number: u32,
    state: Option<LineState>,
    tests: usize,
    path: String,
    pieces: Vec<ListingPiece>,
    /// The conditions that cannot be marked within the line.
    notes: Vec<ConditionNote>,
    findings: Vec<String>,
    /// The function that starts here.
    start: Option<PageLink>,
    /// The goals of the page's function that are on this line.
    goals: Vec<usize>,
}

#[derive(Default, Serialize)]
struct ListingPiece {
    text: String,
    class: String,
    /// Of the conditions that end with it.
    sides: Vec<OutcomeBadge>,
}

#[derive(Serialize)]
struct ConditionNote {
    label: &'static str,
    text: String,
    sides: Vec<OutcomeBadge>,
}

#[derive(Clone, Serialize)]
struct OutcomeBadge {
    label: String,
    status: GoalStatus,
    link: PageLink,
    path: String,
}

/// The columns of a line that a condition takes up, with its sides if it ends there.
struct Underline {
    columns: Range<u32>,
    sides: Vec<OutcomeBadge>,
}

/// A row whose text has not yet been cut into pieces.
struct DraftRow {
    row: ListingRow,
    underlines: Vec<Underline>,
}

impl HtmlSite<'_> {
    pub(super) fn source(&self, file: usize) -> Page {
        #[derive(Serialize)]
        struct SourcePage {
            summary: Summary,
            functions: Vec<TableEntry>,
            rows: Vec<ListingRow>,
        }
        let own = &self.report.files[file];
        let mut rows = self.rows(file, 1..=u32::MAX, None, &self.report.lines(own));
        for function in own.functions.clone().rev() {
            let line = self.report.results[function].location.line as usize;
            if let Some(row) = rows.get_mut(line.wrapping_sub(1)) {
                row.start = Some(self.function_link(function));
            }
        }
        let functions = own.functions.clone().map(|function| TableEntry {
            link: self.function_link(function),
            file: None,
            summary: self.summary(function..function + 1),
        });
        let page = SourcePage {
            summary: self.summary(own.functions.clone()),
            functions: functions.collect(),
            rows,
        };
        self.page(&self.sources[file], Template::Source, own.name, page)
    }

    /// `function` is the one whose page they are for.
    pub(super) fn rows(
        &self,
        file: usize,
        numbers: RangeInclusive<u32>,
        function: Option<usize>,
        lines: &BTreeMap<u32, ReportedLine>,
    ) -> Vec<ListingRow> {
        let (report, own) = (self.report, &self.report.files[file]);
        // A source that cannot be read still has its marks.
        let last = (self.texts[file].len() as u32).max(lines.keys().last().copied().unwrap_or(0));
        let numbers = (*numbers.start()).max(1)..=last.min(*numbers.end());
        let draft = |number| DraftRow {
            row: ListingRow { number, ..ListingRow::default() },
            underlines: Vec::new(),
        };
        let mut rows = BTreeMap::from_iter(numbers.map(|number| (number, draft(number))));
        for owner in function.map_or(own.functions.clone(), |function| function..function + 1) {
            for condition in &report.functions[owner].conditions {
                if condition.mark.location.file == own.name {
                    let sides = self.sides(owner, condition, function.is_some());
                    mark_condition(&mut rows, condition.mark, sides);
                }
            }
        }
        for (name, finding) in &report.findings {
            if *name == own.name
                && !finding.is_contrived()
                && let Some(location) = &finding.location
                && let Some(draft) = rows.get_mut(&location.line)
            {
                draft.row.findings.push(format!("{}: {}", finding.kind.name(), finding.detail));
            }
        }
        if let Some(function) = function {
            // A goal that lies in another file, as one in a macro may, is shown on the first row.
            let first = rows.keys().next().copied().unwrap_or(0);
            for (at, goal) in report.functions[function].goals.iter().enumerate() {
                let line = goal.result.location.line;
                let line = if rows.contains_key(&line) { line } else { first };
                if let Some(draft) = rows.get_mut(&line) {
                    draft.row.goals.push(at);
                }
            }
        }
        let finish = |DraftRow { row, underlines }| {
            let (line, text) =
                (lines.get(&row.number), self.texts[file].get(row.number as usize - 1));
            ListingRow {
                state: line.map(ReportedLine::state),
                tests: line.map_or(0, |line| line.tests.len()),
                path: function
                    .zip(line)
                    .map(|(function, line)| self.path_classes(function, &line.tests))
                    .unwrap_or_default(),
                pieces: pieces(text.unwrap_or(&Vec::new()), underlines),
                ..row
            }
        };
        rows.into_values().map(finish).collect()
    }

    /// Only a function's own page shows the paths of tests.
    fn sides(
        &self,
        function: usize,
        condition: &ReportedCondition,
        shows_paths: bool,
    ) -> Vec<OutcomeBadge> {
        let ReportedCondition { mark, sides } = condition;
        let side = |(&number, outcome): (&usize, &String)| {
            let goal = &self.report.functions[function].goals[number];
            OutcomeBadge {
                label: if mark.is_switch { outcome.clone() } else { outcome[..1].to_uppercase() },
                status: goal.status,
                link: self.goal_link(function, number),
                path: if shows_paths {
                    self.path_classes(function, &goal.tests)
                } else {
                    String::new()
                },
            }
        };
        sides.iter().zip(&mark.outcomes).map(side).collect()
    }
}

/// Underlines a condition where it is written. A switch, or a condition within a macro, gets a note.
fn mark_condition(rows: &mut BTreeMap<u32, DraftRow>, mark: &Mark, mut sides: Vec<OutcomeBadge>) {
    if !mark.is_switch {
        // True is shown before false.
        sides.reverse();
    }
    if let Some(Range { start, end }) = mark.extent
        && !mark.is_switch
        && rows.contains_key(&end.line)
    {
        for (&line, draft) in rows.range_mut(start.line.min(end.line)..=end.line) {
            let first = if line == start.line { start.column } else { 1 };
            draft.underlines.push(if line == end.line {
                Underline { columns: first..end.column, sides: sides.clone() }
            } else {
                Underline { columns: first..u32::MAX, sides: Vec::new() }
            });
        }
    } else if let Some(draft) = rows.get_mut(&mark.location.line) {
        draft.row.notes.push(if mark.is_switch {
            ConditionNote { label: "cases", text: String::new(), sides }
        } else {
            ConditionNote { label: "macro", text: shorten(&mark.text, MACRO_WIDTH), sides }
        });
    }
}

/// Cuts a line further where conditions start and end.
fn pieces(line: &syntax::HighlightedLine, mut underlines: Vec<Underline>) -> Vec<ListingPiece> {
    let (mut pieces, mut column) = (Vec::<ListingPiece>::new(), 1);
    // An inner condition that ends with an outer one has its sides first.
    underlines.sort_by_key(|underline| std::cmp::Reverse(underline.columns.start));
    for (class, text) in line {
        let mut is_cut = true;
        for c in text.chars() {
            if is_cut || underlines.iter().any(|underline| underline.columns.start == column) {
                let is_underlined =
                    underlines.iter().any(|underline| underline.columns.contains(&column));
                let class = format!("{class}{}", if is_underlined { " condition" } else { "" });
                pieces.push(ListingPiece { class, ..ListingPiece::default() });
            }
            column += 1;
            let last = pieces.len() - 1;
            pieces[last].text.push(c);
            let ending = Vec::from_iter(
                underlines.extract_if(.., |underline| underline.columns.end == column),
            );
            is_cut = !ending.is_empty();
            pieces[last].sides.extend(ending.into_iter().flat_map(|underline| underline.sides));
        }
    }
    let rest = Vec::from_iter(underlines.into_iter().flat_map(|underline| underline.sides));
    if !rest.is_empty() {
        pieces.push(ListingPiece { sides: rest, ..ListingPiece::default() });
    }
    pieces
}
