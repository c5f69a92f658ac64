//! A function's page: its source and graph, and beside them whichever test or goal is chosen.

use evocov_model::criteria::Criterion;
use evocov_templates::Template;
use serde::Serialize;
use serde_json::Value;

use super::charts::Chart;
use super::decisions::DecisionTable;
use super::drawing::Drawing;
use super::overview::Summary;
use super::{HtmlSite, Page, PageLink, listing, objects};
use crate::coverage::{Weakness, weaknesses};
use crate::view::{Diagnosis, GoalStatus, TakenGoal, ValueRow, inputs, outputs};

const SHOWN_TESTS: usize = 20;
const SHOWN_STEPS: usize = 60;

#[derive(Serialize)]
struct FunctionPage<'a> {
    file: PageLink,
    line: u32,
    note: Option<&'a str>,
    variants: usize,
    callers: usize,
    summary: Summary,
    rows: Vec<listing::ListingRow>,
    goals: Vec<GoalPanel<'a>>,
    tests: Vec<TestPanel<'a>>,
    flow: Option<Drawing>,
    most_blocks: usize,
    decisions: Vec<DecisionTable<'a>>,
    findings: Vec<Value>,
    /// Surviving mutants and untested boundaries, each with its line and what it is.
    weaknesses: Vec<(u32, String, &'a str)>,
}

#[derive(Serialize)]
pub(super) struct GoalPanel<'a> {
    link: PageLink,
    line: u32,
    criterion: Criterion,
    is_asked: bool,
    status: GoalStatus,
    tests: Vec<PageLink>,
    test_count: usize,
    /// For a condition whose effect is shown: the tests that have it true and false.
    pair: Vec<PageLink>,
    why: Option<Diagnosis<'a>>,
    obstacle: Option<PageLink>,
    nearest_test: Option<PageLink>,
    charts: Vec<Chart>,
}

#[derive(Serialize)]
struct TestPanel<'a> {
    name: String,
    unit: &'a str,
    covers: &'a str,
    is_public: bool,
    note: &'a str,
    tags: &'a [String],
    failure: Option<&'a str>,
    groups: Vec<ValueGroup>,
    objects: Option<Drawing>,
    path: Vec<PathStep<'a>>,
    further_steps: usize,
}

#[derive(Serialize)]
struct ValueGroup {
    name: String,
    /// Each place, with what it is given and what it ends as.
    rows: Vec<[String; 3]>,
}

#[derive(Serialize)]
struct PathStep<'a> {
    words: &'a str,
    href: String,
    times: u32,
    /// It is in another function than the page's.
    is_away: bool,
}

impl<'a> HtmlSite<'a> {
    pub(super) fn function(&self, number: usize) -> Page {
        let (report, file) = (self.report, self.file_of(number));
        let (result, function) = (&report.results[number], &report.functions[number]);
        let describe = |Weakness { kind, label, location, words }| {
            (location.line, format!("{kind} {label}"), words)
        };
        let mut weaknesses = Vec::from_iter(weaknesses(result).into_iter().map(describe));
        weaknesses.sort_by_key(|(line, ..)| *line);
        let findings = report.findings.iter().filter(|(file, finding)| {
            finding.function == result.name && report.site_of(file, finding) == Some(number)
        });
        let page = FunctionPage {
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
            goals: (0..function.goals.len()).map(|index| self.goal(number, index, true)).collect(),
            tests: function.tests.iter().map(|test| self.test(number, *test)).collect(),
            flow: self.flow(number),
            most_blocks: super::flow::MOST_BLOCKS,
            decisions: self.decisions(number),
            findings: findings.map(|(file, finding)| self.finding(file, finding)).collect(),
            weaknesses,
        };
        self.page(&self.functions[number], Template::Function, &result.name, page)
    }

    pub(super) fn goal(&self, function: usize, number: usize, has_charts: bool) -> GoalPanel<'a> {
        let (report, own) = (self.report, &self.report.functions[function]);
        let (goal, why) = (&own.goals[number], report.diagnosis(function, number));
        let (obstacle, nearest) = (
            why.as_ref().and_then(|diagnosis| diagnosis.obstacle),
            why.as_ref().and_then(|diagnosis| diagnosis.nearest.as_ref()),
        );
        let tests = report.own_first(function, goal.tests.iter().copied());
        let named = |name: &String| {
            own.callers
                .iter()
                .find(|caller| report.tests[**caller].test.name == *name)
                .map(|caller| self.test_link(*caller))
        };
        // The goal that is in the way has the plots.
        let slopes = match nearest {
            Some(nearest) if has_charts && obstacle.is_none() => nearest.slopes,
            _ => &[],
        };
        GoalPanel {
            link: self.goal_link(function, number),
            line: goal.result.location.line,
            criterion: goal.criterion,
            is_asked: report.survey.generation.criteria.has(goal.criterion),
            status: goal.status,
            tests: tests.iter().take(SHOWN_TESTS).map(|test| self.test_link(*test)).collect(),
            test_count: tests.len(),
            pair: goal.result.pair.iter().flatten().filter_map(named).collect(),
            obstacle: obstacle.map(|obstacle| self.goal_link(function, obstacle)),
            nearest_test: nearest.and_then(|nearest| nearest.test).map(|test| self.test_link(test)),
            charts: slopes.iter().map(Chart::of_slope).collect(),
            why,
        }
    }

    fn test(&self, function: usize, number: usize) -> TestPanel<'a> {
        let (case, test) = (&self.report.tests[number], self.report.tests[number].test);
        let step = |TakenGoal { function: owner, words, times }: &TakenGoal<'a>| PathStep {
            words,
            href: match self.report.functions[*owner].goal_named(words) {
                Some(goal) => self.goal_link(*owner, goal).href,
                None => self.functions[*owner].clone(),
            },
            times: *times,
            is_away: *owner != function,
        };
        TestPanel {
            name: case.name(),
            unit: case.unit,
            covers: &test.covers,
            is_public: test.scenario.is_public,
            note: &test.note,
            tags: &test.tags,
            failure: case.failure.map(|case| case.message.as_str()),
            groups: groups(inputs(&test.scenario), outputs(&test.scenario, &test.expected)),
            objects: objects::drawing(&test.scenario)
                .map(|drawing| self.layouts.arrange(drawing, false)),
            path: case.path.iter().take(SHOWN_STEPS).map(step).collect(),
            further_steps: case.path.len().saturating_sub(SHOWN_STEPS),
        }
    }
}

/// A place that is both set and observed gets one row, so that the change can be seen.
fn groups(inputs: Vec<ValueRow>, outputs: Vec<ValueRow>) -> Vec<ValueGroup> {
    let mut groups = Vec::<ValueGroup>::new();
    for (column, ValueRow { group, name, value }) in
        inputs.into_iter().map(|row| (1, row)).chain(outputs.into_iter().map(|row| (2, row)))
    {
        let at = groups.iter().rposition(|known| known.name == group).unwrap_or_else(|| {
            groups.push(ValueGroup { name: group, rows: Vec::new() });
            groups.len() - 1
        });
        let rows = &mut groups[at].rows;
        let at = rows
            .iter()
            .position(|row| row[0] == name && row[column].is_empty())
            .unwrap_or_else(|| {
                rows.push([name, String::new(), String::new()]);
                rows.len() - 1
            });
        rows[at][column] = value;
    }
    groups
}
