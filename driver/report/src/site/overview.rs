//! The first page, and the tables of files and functions in each of their orders.

use std::collections::BTreeSet;
use std::ops::Range;

use evocov_model::criteria::Criterion;
use evocov_templates::Template;
use serde::Serialize;
use serde_json::{Value, json};

use super::{HtmlSite, Page, PageLink};
use crate::coverage::{Totals, percent};
use crate::criteria::{Attainment, GoalTally};
use crate::view::Toolchains;

/// What a table may be sorted by. All but names come worst or largest first.
const ORDERS: [&str; 7] = ["name", "branches", "coverage", "public", "gaps", "mutation", "tests"];
/// The least percentage of each column of the spread.
const BANDS: [usize; 8] = [0, 1, 25, 50, 70, 80, 90, 100];
const SHOWN_FINDINGS: usize = 5;
const SHOWN_FUNCTIONS: usize = 10;

/// The figures of one function, of a file or of the whole project.
#[derive(Serialize)]
pub(super) struct Summary {
    totals: Totals,
    branch: Score,
    mutation: String,
    gaps: usize,
    tests: usize,
}

#[derive(Serialize)]
struct Score {
    name: &'static str,
    things: &'static str,
    tally: GoalTally,
    percent: String,
    public_percent: String,
    /// Of the goals that are neither infeasible nor justified.
    feasible_percent: String,
}

#[derive(Serialize)]
pub(super) struct TableEntry {
    pub link: PageLink,
    pub file: Option<PageLink>,
    pub summary: Summary,
}

impl HtmlSite<'_> {
    fn score(&self, functions: Range<usize>, criterion: Criterion) -> Score {
        let tally = GoalTally::of(&self.report.results[functions], criterion);
        let Attainment { met, feasible } = tally.score(criterion);
        let (name, things) = (criterion.name(), criterion.things());
        Score {
            name,
            things,
            percent: percent(tally.covered, tally.goals),
            public_percent: percent(tally.covered_publicly, tally.goals),
            feasible_percent: percent(met, feasible),
            tally,
        }
    }

    pub(super) fn summary(&self, functions: Range<usize>) -> Summary {
        let (totals, branch) = (
            Totals::of(&self.report.results[functions.clone()]),
            self.score(functions.clone(), Criterion::Branch),
        );
        Summary {
            mutation: percent(totals.killed, totals.mutants),
            gaps: branch.tally.open + branch.tally.finding_only,
            tests: self.report.functions[functions]
                .iter()
                .map(|function| function.tests.len())
                .sum(),
            totals,
            branch,
        }
    }

    pub(super) fn overviews(&self) -> Vec<Page> {
        let (report, all) = (self.report, 0..self.report.functions.len());
        let files = report.files.iter().enumerate();
        let files = Vec::from_iter(files.map(|(at, file)| TableEntry {
            link: self.file_link(at),
            file: None,
            summary: self.summary(file.functions.clone()),
        }));
        let function = |at| TableEntry {
            link: self.function_link(at),
            file: Some(self.file_link(self.file_of(at))),
            summary: self.summary(at..at + 1),
        };
        let functions = Vec::from_iter(all.clone().map(function));
        let lines = report.line_counts(&report.files);
        let criteria = BTreeSet::from_iter(report.criteria().chain([Criterion::Branch]));
        let real =
            Vec::from_iter(report.findings.iter().filter(|(_, finding)| !finding.is_contrived()));
        let (toolchains, mut pages) = (Toolchains::of(report), Vec::new());
        let weakest = sorted(&functions, "gaps")
            .into_iter()
            .take(SHOWN_FUNCTIONS)
            .filter(|entry| entry.summary.gaps > 0);
        let mut overview = json!({
            "summary": self.summary(all.clone()),
            "scores": Vec::from_iter(criteria.iter().map(|criterion| self.score(all.clone(), *criterion))),
            "lines": lines.all, "lines_run": lines.run, "line_percent": percent(lines.run, lines.all),
            "tests": report.tests.len(), "public_tests": report.public_tests(),
            "unseen": report.unseen.iter().filter(|unseen| unseen.weight() > 0).count(),
            "failing": report.tests.iter().filter(|case| case.failure.is_some()).count(),
            "problems": report.survey.generation.problems,
            "finding_count": real.len(), "contrived_count": report.findings.len() - real.len(),
            "findings": Vec::from_iter(real.iter().take(SHOWN_FINDINGS).map(|(file, finding)| self.finding(file, finding))),
            "spread": spread(&functions),
            "weakest": Vec::from_iter(weakest),
            "differing": Vec::from_iter(toolchains.rows.iter().map(|row| (self.test_link(row.test), row))),
            "toolchains": toolchains.columns,
        });
        for order in ORDERS {
            let name = |stem: &str| {
                if order == ORDERS[0] {
                    format!("{stem}.html")
                } else {
                    format!("{stem}-by-{order}.html")
                }
            };
            (overview["order"], overview["entries"]) = (order.into(), json!(sorted(&files, order)));
            pages.push(self.page(&name("index"), Template::Overview, "Overview", &overview));
            let table = json!({ "order": order, "entries": sorted(&functions, order) });
            pages.push(self.page(&name("functions"), Template::Functions, "Functions", table));
        }
        pages
    }
}

fn sorted<'a>(entries: &'a [TableEntry], order: &str) -> Vec<&'a TableEntry> {
    let share = |part: usize, whole: usize| {
        if whole == 0 { f64::INFINITY } else { part as f64 / whole as f64 }
    };
    let key = |Summary { totals, gaps, tests, .. }: &Summary| match order {
        "branches" => -(totals.branches as f64),
        "coverage" => share(totals.covered, totals.branches),
        "public" => share(totals.covered_publicly, totals.branches),
        "gaps" => -(*gaps as f64),
        "mutation" => share(totals.killed, totals.mutants),
        "tests" => -(*tests as f64),
        _ => 0.0,
    };
    let mut all = Vec::from_iter(entries);
    all.sort_by(|a, b| {
        key(&a.summary).total_cmp(&key(&b.summary)).then(a.link.text.cmp(&b.link.text))
    });
    all
}

/// How many functions that have branches are in each band of coverage.
fn spread(functions: &[TableEntry]) -> Vec<Value> {
    let mut counts = [0; BANDS.len()];
    for Totals { covered, branches, .. } in
        functions.iter().map(|entry| &entry.summary.totals).filter(|totals| totals.branches > 0)
    {
        let percent = (covered * 100 / branches).max((*covered).min(1));
        counts[BANDS.partition_point(|least| *least <= percent) - 1] += 1;
    }
    let label = |at: usize| match BANDS.get(at + 1).map(|next| next - 1) {
        Some(most) if most > 0 => format!("{}\u{2013}{most}", BANDS[at]),
        _ => format!("{}%", BANDS[at]),
    };
    counts
        .iter()
        .enumerate()
        .map(|(at, count)| json!({ "label": label(at), "count": count }))
        .collect()
}
