//! What `explain` prints: all that the report has on one line of the source.

use std::collections::BTreeSet;

use evocov_model::code::Location;
use evocov_model::criteria::Criterion;

use crate::coverage::{Weakness, weaknesses};
use crate::text::{count, paragraphs, shorten};
use crate::view::{Diagnosis, GoalStatus, Report};

const NAMED_TESTS: usize = 3;
const INPUT_WIDTH: usize = 400;

/// Empty if no function of the report has the line.
pub fn explanation(report: &Report, at: &Location) -> String {
    let holds = |number: &usize| {
        let start = &report.results[*number].location;
        start.file == at.file
            && (start.line..=report.functions[*number].last_line).contains(&at.line)
    };
    let parts =
        (0..report.functions.len()).filter(holds).flat_map(|index| in_function(report, index, at));
    let mut parts = Vec::from_iter(parts);
    for (file, finding) in
        report.findings.iter().filter(|(_, finding)| finding.location.as_ref() == Some(at))
    {
        let lines = crate::findings::finding(file, finding);
        if !parts.iter().flatten().any(|line| line.ends_with(&lines[0])) {
            parts.push(lines);
        }
    }
    paragraphs(parts)
}

fn in_function(report: &Report, number: usize, at: &Location) -> Vec<Vec<String>> {
    let (result, function) = (&report.results[number], &report.functions[number]);
    let (name, line) = (&result.name, function.lines.get(&at.line));
    let mut heading = vec![match line {
        None => format!("{at}: in {name}, but no code starts on this line"),
        Some(line) if line.tests.is_empty() => {
            format!("{at}: in {name}, run by no test of its unit")
        }
        Some(line) => format!("{at}: in {name}, run by {}", tests(report, number, &line.tests)),
    }];
    heading.extend(result.note.iter().map(|note| format!("    note: {note}")));
    let on_line =
        (0..function.goals.len()).filter(|index| function.goals[*index].result.location == *at);
    let mut goals = Vec::from_iter(on_line);
    // A line that no test runs is explained by the branches that lead to it.
    if goals.is_empty() && line.is_some_and(|line| line.tests.is_empty()) {
        let variant = &function.variants[0];
        let blocks = variant.outline.blocks.iter().filter(|block| block.lines.contains(&at.line));
        let ways = blocks
            .flat_map(|block| &block.entered_by)
            .filter_map(|goal| function.goal(variant, *goal));
        goals.extend(BTreeSet::from_iter(ways));
    }
    let mut weak = Vec::new();
    if line.is_some_and(|line| !line.tests.is_empty()) {
        for Weakness { label, location, words, .. } in weaknesses(result) {
            if location == at {
                weak.push(format!("{at}: {label}: {words}"));
            }
        }
    }
    let goals = goals.into_iter().map(|index| goal(report, number, index));
    [heading].into_iter().chain(goals).chain([weak]).collect()
}

fn tests(report: &Report, function: usize, all: &BTreeSet<usize>) -> String {
    let shown = report.own_first(function, all.iter().copied()).into_iter().take(NAMED_TESTS);
    let names = Vec::from_iter(shown.map(|test| report.tests[test].name())).join(", ");
    match all.len().saturating_sub(NAMED_TESTS) {
        0 => names,
        more => format!("{names} and {}", count(more, "other test", "other tests")),
    }
}

fn goal(report: &Report, function: usize, number: usize) -> Vec<String> {
    let goal = &report.functions[function].goals[number];
    let criterion = match goal.criterion {
        Criterion::Branch => String::new(),
        other => format!(" ({})", other.name()),
    };
    let (location, words) = (&goal.result.location, &goal.result.description);
    let mut details = match (report.diagnosis(function, number), &goal.result.pair) {
        (Some(diagnosis), _) => details(report, &diagnosis),
        (None, Some([yes, no])) => {
            vec![format!("true in test_{yes}"), format!("false in test_{no}")]
        }
        (None, None) => vec![format!("by {}", tests(report, function, &goal.tests))],
    };
    let findings = report.findings.iter().filter(|(file, finding)| {
        goal.status == GoalStatus::FindingOnly
            && !finding.is_contrived()
            && report.site_of(file, finding) == Some(function)
    });
    let findings = Vec::from_iter(
        findings.flat_map(|(file, finding)| crate::findings::finding(file, finding)),
    );
    if !findings.is_empty() {
        details.push("the findings of this function:".to_owned());
        details.extend(findings);
    }
    let mut lines = vec![format!("{location}: {}{criterion}: {words}", goal.status.name())];
    lines.extend(details.into_iter().map(|detail| format!("    {detail}")));
    lines
}

fn details(report: &Report, diagnosis: &Diagnosis) -> Vec<String> {
    let mut lines = vec![diagnosis.reason.clone()];
    if let Some(nearest) = &diagnosis.nearest {
        let test = nearest.test.map(|test| format!(" ({})", report.tests[test].name()));
        lines.push(format!(
            "nearest input{}: {}",
            test.unwrap_or_default(),
            shorten(&nearest.input, INPUT_WIDTH)
        ));
        let operands = nearest
            .operands
            .iter()
            .map(|operand| format!("`{}` = {}", operand.text, operand.value));
        let distance = nearest.distance.iter().map(|distance| format!("distance {distance}"));
        lines.push(format!("it gives {}", Vec::from_iter(operands.chain(distance)).join(", ")));
    }
    for advice in &diagnosis.advice {
        lines.push(format!("help: {}", advice.text));
        lines.extend(
            advice
                .settings
                .iter()
                .flat_map(|settings| settings.lines())
                .map(|line| format!("    {line}")),
        );
    }
    lines
}
