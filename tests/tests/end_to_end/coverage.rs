//! Coverage as gcov measures it on the emitted project, which owes nothing to evocov's own count.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Printed, Project};

#[rustfmt::skip]
const CASES: [&str; 14] = [
    "scalars", "struct_pointer", "buffer", "strings", "linked", "statics", "void_pointer", "callback",
    "sequence", "stubs", "alloc_failure", "macros", "lookup", "volatile_wait",
];

#[test]
fn the_shape_cases_reach_every_branch_at_the_default_settings() {
    let add = |project: Project, case: &&str| project.with(&format!("tests/cases/{case}.c"));
    assert_covers_all(&CASES.iter().fold(Project::empty(), add), &CASES);
}

/// Generates, emits to `emitted`, and has gcov confirm every branch of these sources.
pub fn assert_covers_all(project: &Project, cases: &[&str]) -> Printed {
    let sources: Vec<_> = cases.iter().map(|case| format!("{case}.c")).collect();
    project.database(&Vec::from_iter(sources.iter().map(String::as_str)), &[]);

    let generated = project.evocov(&["generate"]).exits(0);
    project.build_emitted(&["-DCMAKE_C_FLAGS=-O0 --coverage"]);
    project.ctest("built").exits(0);

    for case in cases {
        let branches = branches(project, case);
        assert!(branches.len() >= 10, "gcov finds too few branches in {case}.c: {branches:?}");
        let missed = branches.iter().filter(|(_, count)| *count == 0).map(|(line, _)| line);
        let missed = BTreeSet::from_iter(missed);
        assert!(missed.is_empty(), "{case}.c has branches not taken on lines {missed:?}");
    }
    generated
}

/// The line of each branch in a case, and how often it was taken.
fn branches(project: &Project, case: &str) -> Vec<(u64, u64)> {
    let counts = format!("built/CMakeFiles/test_{case}.dir/test_{case}.c.gcda");
    let printed = project.run("gcov", &["-b", "--json-format", "--stdout", &counts]).exits(0);
    let report: Value = serde_json::from_str(&printed.stdout).unwrap();
    let is_case = |file: &&Value| file["file"].as_str().unwrap().ends_with(&format!("/{case}.c"));
    let file = report["files"].as_array().unwrap().iter().find(is_case).unwrap();
    let mut branches = Vec::new();
    for line in file["lines"].as_array().unwrap() {
        let number = line["line_number"].as_u64().unwrap();
        let counts = line["branches"].as_array().unwrap().iter().map(|branch| &branch["count"]);
        branches.extend(counts.map(|count| (number, count.as_u64().unwrap())));
    }
    branches
}

#[test]
fn gcov_finds_the_file_that_a_generated_source_points_back_to() {
    let generated = "#line 1 \"rules.y\"\nint sign(int n) { return n < 0 ? -1 : 1; }\n";
    let project = Project::of(&[("rules.c", generated), ("rules.y", "sign: n < 0")]);
    project.generate(&[]).exits(0);
    project.build_emitted(&["-DCMAKE_C_FLAGS=-O0 --coverage"]);
    project.ctest("built").exits(0);

    let counts = "built/CMakeFiles/test_rules.dir/test_rules.c.gcda";
    let printed = project.run("gcov", &["--json-format", "--stdout", counts]).exits(0);
    printed.says(&format!("\"{}/rules.y\"", project.root.display()));
}
