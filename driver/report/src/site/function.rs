//! A function's page: its source and graph, and beside them whichever test or goal is chosen.

use evocov_model::code::MUTANT;
use evocov_model::criteria::Criterion;
use evocov_templates::Template;
use serde::Serialize;
use serde_json::Value;

use super::charts::Chart;
use super::decisions::Table;
use super::drawing::Drawing;
use super::overview::Summary;
use super::{Link, Page, Site, listing, objects};
use crate::view::{Diagnosis, Row, Status, inputs, outputs};

const SHOWN_TESTS: usize = 20;
const SHOWN_STEPS: usize = 60;

#[derive(Serialize)]
struct Function<'a> {
    file: Link,
    line: u32,
    note: Option<&'a str>,
    variants: usize,
    callers: usize,
    summary: Summary,
    rows: Vec<listing::Row>,
    goals: Vec<Goal<'a>>,
    tests: Vec<Test<'a>>,
    flow: Option<Drawing>,
    most_blocks: usize,
    decisions: Vec<Table<'a>>,
    findings: Vec<Value>,
    /// Surviving mutants and untested boundaries, each with its line and what it is.
    weaknesses: Vec<(u32, &'static str, &'a str)>,
}

#[derive(Serialize)]
pub(super) struct Goal<'a> {
    link: Link,
    line: u32,
    criterion: Criterion,
    is_asked: bool,
    status: Status,
    tests: Vec<Link>,
    test_count: usize,
    /// For a condition whose effect is shown: the tests that have it true and false.
    pair: Vec<Link>,
    why: Option<Diagnosis<'a>>,
    obstacle: Option<Link>,
    nearest_test: Option<Link>,
    charts: Vec<Chart>,
}

#[derive(Serialize)]
struct Test<'a> {
    name: String,
    unit: &'a str,
    covers: &'a str,
    note: &'a str,
    tags: &'a [String],
    failure: Option<&'a str>,
    groups: Vec<Group>,
    objects: Option<Drawing>,
    path: Vec<Step<'a>>,
    further_steps: usize,
}

#[derive(Serialize)]
struct Group {
    name: String,
    /// Each place, with what it is given and what it ends as.
    rows: Vec<[String; 3]>,
}

#[derive(Serialize)]
struct Step<'a> {
    words: &'a str,
    href: String,
    times: u32,
    /// It is in another function than the page's.
    is_away: bool,
}

impl<'a> Site<'a> {
    pub(super) fn function(&self, number: usize) -> Page {
        let (report, file) = (self.report, self.file_of(number));
        let (result, function) = (&report.results[number], &report.functions[number]);
        let mutants = result.mutants.iter().map(|it| ("mutant survives", it));
        let weak = mutants
            .chain(result.boundaries.iter().map(|it| ("boundary untested", it)))
            .filter(|it| !it.1.is_met);
        let mut weaknesses =
            Vec::from_iter(weak.map(|(kind, it)| {
                (it.location.line, kind, it.description.trim_start_matches(MUTANT))
            }));
        weaknesses.sort_by_key(|it| it.0);
        let findings = report.findings.iter().filter(|(file, it)| {
            it.function == result.name && report.site_of(file, it) == Some(number)
        });
        let page = Function {
            file: self.file_link(file),
            line: result.location.line,
            note: result.note.as_deref(),
            variants: function.variants.len(),
            callers: function.callers.len(),
            summary: self.summary(number..number + 1),
            rows: self.rows(
                file,
                result.location.line..=function.last_line,
                Some(number),
                &function.lines,
            ),
            goals: (0..function.goals.len()).map(|it| self.goal(number, it, true)).collect(),
            tests: function.tests.iter().map(|it| self.test(number, *it)).collect(),
            flow: self.flow(number),
            most_blocks: super::flow::MOST_BLOCKS,
            decisions: self.decisions(number),
            findings: findings.map(|(file, it)| self.finding(file, it)).collect(),
            weaknesses,
        };
        self.page(&self.functions[number], Template::Function, &result.name, page)
    }

    pub(super) fn goal(&self, function: usize, number: usize, has_charts: bool) -> Goal<'a> {
        let (report, own) = (self.report, &self.report.functions[function]);
        let (goal, why) = (&own.goals[number], report.diagnosis(function, number));
        let (obstacle, nearest) = (
            why.as_ref().and_then(|it| it.obstacle),
            why.as_ref().and_then(|it| it.nearest.as_ref()),
        );
        let tests = report.own_first(function, goal.tests.iter().copied());
        let named = |name: &String| {
            own.callers
                .iter()
                .find(|it| report.tests[**it].test.name == *name)
                .map(|it| self.test_link(*it))
        };
        // The goal that is in the way has the plots.
        let slopes =
            nearest.filter(|_| has_charts && obstacle.is_none()).map_or(&[][..], |it| it.slopes);
        Goal {
            link: self.goal_link(function, number),
            line: goal.result.location.line,
            criterion: goal.criterion,
            is_asked: report.survey.generation.criteria.has(goal.criterion),
            status: goal.status,
            tests: tests.iter().take(SHOWN_TESTS).map(|it| self.test_link(*it)).collect(),
            test_count: tests.len(),
            pair: goal.result.pair.iter().flatten().filter_map(named).collect(),
            obstacle: obstacle.map(|it| self.goal_link(function, it)),
            nearest_test: nearest.and_then(|it| it.test).map(|it| self.test_link(it)),
            charts: slopes.iter().map(Chart::of_slope).collect(),
            why,
        }
    }

    fn test(&self, function: usize, number: usize) -> Test<'a> {
        let (case, test) = (&self.report.tests[number], self.report.tests[number].test);
        let step = |(owner, words, times): &(usize, &'a str, u32)| Step {
            words,
            href: match self.report.functions[*owner].goal_named(words) {
                Some(goal) => self.goal_link(*owner, goal).href,
                None => self.functions[*owner].clone(),
            },
            times: *times,
            is_away: *owner != function,
        };
        Test {
            name: case.name(),
            unit: case.unit,
            covers: &test.covers,
            note: &test.note,
            tags: &test.tags,
            failure: case.failure.map(|it| it.message.as_str()),
            groups: groups(inputs(&test.scenario), outputs(&test.scenario, &test.expected)),
            objects: objects::drawing(&test.scenario).map(|it| self.layouts.arrange(it, false)),
            path: case.path.iter().take(SHOWN_STEPS).map(step).collect(),
            further_steps: case.path.len().saturating_sub(SHOWN_STEPS),
        }
    }
}

/// A place that is both set and observed gets one row, so that the change can be seen.
fn groups(inputs: Vec<Row>, outputs: Vec<Row>) -> Vec<Group> {
    let mut groups = Vec::<Group>::new();
    for (column, Row { group, name, value }) in
        inputs.into_iter().map(|it| (1, it)).chain(outputs.into_iter().map(|it| (2, it)))
    {
        let at = groups.iter().rposition(|it| it.name == group).unwrap_or_else(|| {
            groups.push(Group { name: group, rows: Vec::new() });
            groups.len() - 1
        });
        let rows = &mut groups[at].rows;
        let at = rows.iter().position(|it| it[0] == name && it[column].is_empty()).unwrap_or_else(
            || {
                rows.push([name, String::new(), String::new()]);
                rows.len() - 1
            },
        );
        rows[at][column] = value;
    }
    groups
}
