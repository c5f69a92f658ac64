//! Coverage as Cobertura XML: a package for each folder, and a class for each file.

use std::collections::BTreeMap;
use std::ops::Range;

use evocov_templates::Template;
use serde::Serialize;
use serde_json::json;

use crate::text::visible;
use crate::view::{GoalStatus, Report, ReportedFile, ReportedLine};

#[derive(Clone, Serialize)]
struct CoberturaLine {
    number: u32,
    hits: usize,
    branches: usize,
    covered: usize,
}

#[derive(Serialize)]
struct Rates {
    lines: usize,
    lines_run: usize,
    branches: usize,
    covered: usize,
    line_rate: String,
    branch_rate: String,
}

impl Rates {
    fn of<'a>(all: impl Iterator<Item = &'a CoberturaLine> + Clone) -> Self {
        let (lines, lines_run) =
            (all.clone().count(), all.clone().filter(|line| line.hits > 0).count());
        let (branches, covered) =
            (all.clone().map(|line| line.branches).sum(), all.map(|line| line.covered).sum());
        let rate = |part: usize, whole: usize| {
            format!("{:.4}", if whole == 0 { 1.0 } else { part as f64 / whole as f64 })
        };
        Self {
            lines,
            lines_run,
            branches,
            covered,
            line_rate: rate(lines_run, lines),
            branch_rate: rate(covered, branches),
        }
    }
}

pub fn cobertura(report: &Report) -> String {
    let mut folders = BTreeMap::<&str, Vec<(&ReportedFile, Vec<CoberturaLine>)>>::new();
    for file in &report.files {
        let own = lines(report, file, file.functions.clone(), &report.lines(file));
        folders
            .entry(file.name.rsplit_once('/').map_or(".", |(folder, _)| folder))
            .or_default()
            .push((file, own));
    }
    let packages = folders.iter().map(|(name, files)| {
        let classes = Vec::from_iter(files.iter().map(|(file, lines)| class(report, file, lines)));
        json!({ "name": name, "rates": Rates::of(files.iter().flat_map(|(_, lines)| lines)), "classes": classes })
    });
    visible(&Template::Cobertura.fill(&json!({
        "version": env!("CARGO_PKG_VERSION"),
        "root": report.survey.root.to_string_lossy(),
        "all": Rates::of(folders.values().flatten().flat_map(|(_, lines)| lines)),
        "packages": Vec::from_iter(packages),
    })))
}

fn class(report: &Report, file: &ReportedFile, all: &[CoberturaLine]) -> serde_json::Value {
    let methods = file.functions.clone().zip(report.distinct_names(file)).map(|(number, name)| {
        let own = lines(report, file, number..number + 1, &report.functions[number].lines);
        json!({ "name": name, "rates": Rates::of(own.iter()), "lines": own })
    });
    let path = file.source.path.strip_prefix(&report.survey.root).unwrap_or(&file.source.path);
    json!({
        "name": file.name, "path": path.to_string_lossy(), "rates": Rates::of(all.iter()),
        "methods": Vec::from_iter(methods), "lines": all,
    })
}

fn lines(
    report: &Report,
    file: &ReportedFile,
    functions: Range<usize>,
    lines: &BTreeMap<u32, ReportedLine>,
) -> Vec<CoberturaLine> {
    let line = |(number, coverage): (&u32, &ReportedLine)| {
        (
            *number,
            CoberturaLine { number: *number, hits: coverage.tests.len(), branches: 0, covered: 0 },
        )
    };
    let mut all = BTreeMap::from_iter(lines.iter().map(line));
    let branches = report.functions[functions].iter().flat_map(|function| function.branches());
    for goal in branches.filter(|goal| goal.result.location.file == file.name) {
        all.entry(goal.result.location.line).and_modify(|line| {
            line.branches += 1;
            line.covered += usize::from(goal.status == GoalStatus::Covered);
        });
    }
    all.into_values().collect()
}
