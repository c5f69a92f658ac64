//! The whole report as JSON. `docs/reports.md` fixes its keys: within a format, they may only be added to.

use std::collections::BTreeMap;

use evocov_model::case::Finding;
use evocov_model::results::StrengthResult;
use evocov_model::unseen::Unseen;
use serde_json::{Value, json};

use crate::coverage::Totals;
use crate::criteria::GoalTally;
use crate::matrix::cell;
use crate::view::{AuditFacts, Report, ReportedFile, ReportedTest, Toolchains, inputs, outputs};

const FORMAT: u32 = 1;

pub fn json(report: &Report) -> String {
    let totals = Totals::of(&report.results);
    let lines = report.line_counts(&report.files);
    let criteria = report
        .criteria()
        .map(|criterion| (criterion.name(), GoalTally::of(&report.results, criterion)));
    let all = json!({
        "format": FORMAT,
        "totals": {
            "functions": totals.functions, "functions_tested": totals.tested,
            "lines": lines.all, "lines_run": lines.run,
            "mutants": totals.mutants, "mutants_killed": totals.killed,
            "mutants_undecided": totals.undecided,
            "tests": report.tests.len(), "public_tests": report.public_tests(),
            "findings": report.findings.len(),
            "criteria": BTreeMap::from_iter(criteria),
        },
        "files": Vec::from_iter(report.files.iter().map(|reported| file(report, reported))),
        "functions": Vec::from_iter((0..report.functions.len()).map(|index| function(report, index))),
        "tests": Vec::from_iter(report.tests.iter().map(test)),
        "findings": Vec::from_iter(report.findings.iter().map(|(file, found)| finding(file, found))),
        "unseen": unseen(report),
        "toolchains": Toolchains::of(report),
        "audit": AuditFacts::of(report),
    });
    format!("{all}\n")
}

pub(crate) fn unseen(report: &Report) -> Value {
    let one = |unseen: &&Unseen| {
        json!({
            "file": unseen.location.file,
            "line": Some(unseen.location.line).filter(|line| *line > 0),
            "function": unseen.function, "description": unseen.description,
            "weight": unseen.weight(), "justification": unseen.justification,
        })
    };
    report.unseen.iter().map(one).collect()
}

fn file(report: &Report, file: &ReportedFile) -> Value {
    let lines = report.lines(file).into_iter();
    let lines = lines
        .map(|(line, coverage)| json!({ "line": line, "state": coverage.state(), "tests": coverage.tests.len() }));
    json!({ "name": file.name, "lines": Vec::from_iter(lines) })
}

fn function(report: &Report, number: usize) -> Value {
    let (result, function) = (&report.results[number], &report.functions[number]);
    let goals = function.goals.iter().enumerate().map(|(at, goal)| {
        json!({
            "criterion": goal.criterion,
            "line": goal.result.location.line,
            "description": goal.result.description,
            "status": goal.status,
            "covered_publicly": goal.result.is_covered_publicly,
            "tests": goal.tests,
            "pair": goal.result.pair.as_ref().map(|pair| pair.clone().map(|name| format!("test_{name}"))),
            "why": report.diagnosis(number, at),
        })
    });
    let strength = |all: &[StrengthResult]| {
        let one = |goal: &StrengthResult| {
            json!({
                "line": goal.location.line, "description": goal.description,
                "met": goal.is_met, "undecided": goal.is_undecided,
            })
        };
        Vec::from_iter(all.iter().map(one))
    };
    json!({
        "name": result.name, "file": result.location.file,
        "line": result.location.line, "last_line": function.last_line,
        "tested": result.is_tested, "note": result.note,
        "goals": Vec::from_iter(goals),
        "mutants": strength(&result.mutants), "boundaries": strength(&result.boundaries),
    })
}

fn test(case: &ReportedTest) -> Value {
    let test = case.test;
    json!({
        "name": case.name(), "unit": case.unit, "function": test.function, "covers": test.covers,
        "note": test.note, "tags": test.tags, "public": test.scenario.is_public,
        "result": case.failure.map_or("ok", cell),
        "inputs": inputs(&test.scenario), "outputs": outputs(&test.scenario, &test.expected),
    })
}

pub(crate) fn finding(file: &str, finding: &Finding) -> Value {
    json!({
        "kind": finding.kind.name(), "function": finding.function, "detail": finding.detail,
        "file": file, "line": finding.location.as_ref().map(|location| location.line), "column": finding.column,
        "code": finding.code, "contrived": finding.is_contrived(), "reason": finding.objection,
        "input": finding.reproducer.to_string(), "source": finding.source, "evidence": finding.evidence,
    })
}
