//! Source lines with their coverage, and each side of each condition marked.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use evocov_model::outline::Position;
use evocov_templates::Template;
use serde::Serialize;

use super::overview::{Entry, Summary};
use super::{Link, Page, Site, syntax};
use crate::text::shorten;
use crate::view::{Condition, Line, State, Status};

const MACRO_WIDTH: usize = 100;

#[derive(Default, Serialize)]
pub(super) struct Row {
    number: u32,
    state: Option<State>,
    tests: usize,
    path: String,
    pieces: Vec<Piece>,
    /// The conditions that cannot be marked within the line.
    notes: Vec<Note>,
    findings: Vec<String>,
    /// The function that starts here.
    start: Option<Link>,
    /// The goals of the page's function that are on this line.
    goals: Vec<usize>,
}

#[derive(Default, Serialize)]
struct Piece {
    text: String,
    class: String,
    /// Of the conditions that end with it.
    sides: Vec<Side>,
}

#[derive(Serialize)]
struct Note {
    label: &'static str,
    text: String,
    sides: Vec<Side>,
}

#[derive(Clone, Serialize)]
struct Side {
    label: String,
    status: Status,
    link: Link,
    path: String,
}

/// The columns of a line that a condition takes up, with its sides if it ends there.
type Underline = (Range<u32>, Vec<Side>);

impl Site<'_> {
    pub(super) fn source(&self, file: usize) -> Page {
        #[derive(Serialize)]
        struct Source {
            summary: Summary,
            functions: Vec<Entry>,
            rows: Vec<Row>,
        }
        let own = &self.report.files[file];
        let mut rows = self.rows(file, 1..=u32::MAX, None, &self.report.lines(own));
        for function in own.functions.clone().rev() {
            let row = rows
                .get_mut((self.report.results[function].location.line as usize).wrapping_sub(1));
            row.into_iter().for_each(|it| it.start = Some(self.function_link(function)));
        }
        let functions = own.functions.clone().map(|it| Entry {
            link: self.function_link(it),
            file: None,
            summary: self.summary(it..it + 1),
        });
        let page = Source {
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
        lines: &BTreeMap<u32, Line>,
    ) -> Vec<Row> {
        let (report, own) = (self.report, &self.report.files[file]);
        // A source that cannot be read still has its marks.
        let last = (self.texts[file].len() as u32).max(lines.keys().last().copied().unwrap_or(0));
        let numbers = (*numbers.start()).max(1)..=last.min(*numbers.end());
        let mut rows =
            BTreeMap::from_iter(numbers.map(|number| {
                (number, (Row { number, ..Row::default() }, Vec::<Underline>::new()))
            }));
        for number in function.map_or(own.functions.clone(), |it| it..it + 1) {
            for Condition { mark, sides } in report.functions[number]
                .conditions
                .iter()
                .filter(|it| it.mark.location.file == own.name)
            {
                let side = |(goal, outcome): (&usize, &String)| Side {
                    label: if mark.is_switch {
                        outcome.clone()
                    } else {
                        outcome[..1].to_uppercase()
                    },
                    status: report.functions[number].goals[*goal].status,
                    link: self.goal_link(number, *goal),
                    path: function
                        .map(|it| self.path_classes(it, &report.functions[it].goals[*goal].tests))
                        .unwrap_or_default(),
                };
                let mut sides = Vec::from_iter(sides.iter().zip(&mark.outcomes).map(side));
                match mark
                    .extent
                    .clone()
                    .filter(|it| !mark.is_switch && rows.contains_key(&it.end.line))
                {
                    Some(Range { start, end }) => {
                        sides.reverse();
                        for (line, (_, underlines)) in
                            rows.range_mut(start.line.min(end.line)..=end.line)
                        {
                            let column = |it: Position, otherwise| {
                                if it.line == *line { it.column } else { otherwise }
                            };
                            let sides = if *line == end.line { sides.clone() } else { Vec::new() };
                            underlines.push((column(start, 1)..column(end, u32::MAX), sides));
                        }
                    }
                    None => {
                        let (label, text) = if mark.is_switch {
                            ("cases", String::new())
                        } else {
                            ("macro", shorten(&mark.text, MACRO_WIDTH))
                        };
                        sides[..if mark.is_switch { 0 } else { 2 }].reverse();
                        rows.entry(mark.location.line)
                            .and_modify(|it| it.0.notes.push(Note { label, text, sides }));
                    }
                }
            }
        }
        for (_, finding) in
            report.findings.iter().filter(|(name, it)| *name == own.name && !it.contrived)
        {
            let words = format!("{}: {}", finding.kind.name(), finding.detail);
            rows.entry(finding.location.as_ref().map_or(0, |it| it.line))
                .and_modify(|it| it.0.findings.push(words));
        }
        let first = rows.keys().next().copied().unwrap_or(0);
        for (at, goal) in
            function.iter().flat_map(|it| report.functions[*it].goals.iter().enumerate())
        {
            let line = Some(goal.result.location.line).filter(|it| rows.contains_key(it));
            rows.entry(line.unwrap_or(first)).and_modify(|it| it.0.goals.push(at));
        }
        let finish = |(row, underlines): (Row, Vec<Underline>)| {
            let (line, text) =
                (lines.get(&row.number), self.texts[file].get(row.number as usize - 1));
            Row {
                state: line.map(Line::state),
                tests: line.map_or(0, |it| it.tests.len()),
                path: function
                    .zip(line)
                    .map(|(it, line)| self.path_classes(it, &line.tests))
                    .unwrap_or_default(),
                pieces: pieces(text.unwrap_or(&Vec::new()), underlines),
                ..row
            }
        };
        rows.into_values().map(finish).collect()
    }
}

/// Cuts a line further where conditions start and end.
fn pieces(line: &syntax::Line, mut underlines: Vec<Underline>) -> Vec<Piece> {
    let (mut pieces, mut column) = (Vec::<Piece>::new(), 1);
    // An inner condition that ends with an outer one has its sides first.
    underlines.sort_by_key(|it| std::cmp::Reverse(it.0.start));
    for (class, text) in line {
        let mut is_cut = true;
        for c in text.chars() {
            if is_cut || underlines.iter().any(|it| it.0.start == column) {
                let is_underlined = underlines.iter().any(|it| it.0.contains(&column));
                let class = format!("{class}{}", if is_underlined { " condition" } else { "" });
                pieces.push(Piece { class, ..Piece::default() });
            }
            column += 1;
            let last = pieces.len() - 1;
            pieces[last].text.push(c);
            let ending = Vec::from_iter(underlines.extract_if(.., |it| it.0.end == column));
            is_cut = !ending.is_empty();
            pieces[last].sides.extend(ending.into_iter().flat_map(|it| it.1));
        }
    }
    let rest = Vec::from_iter(underlines.into_iter().flat_map(|it| it.1));
    pieces.extend((!rest.is_empty()).then(|| Piece { sides: rest, ..Piece::default() }));
    pieces
}
