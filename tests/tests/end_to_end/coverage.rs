//! Coverage as gcov measures it on the emitted project, which owes nothing to evocov's own count.

use std::collections::{BTreeMap, BTreeSet};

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

/// What gcov reports of a source's own object, which public tests link, and of the file of internal
/// tests, which includes the source.
fn gcov_files(project: &Project, case: &str) -> Vec<Value> {
    let mut files = Vec::new();
    for target in [format!("unit_{case}"), format!("test_{case}_internal"), format!("test_{case}")]
    {
        let folder = format!("built/CMakeFiles/{target}.dir");
        if !project.has(&folder) {
            continue;
        }
        let found = project.run("find", &[&folder, "-name", "*.gcda"]).exits(0);
        for counts in found.stdout.lines() {
            let printed =
                project.run("gcov", &["-b", "--json-format", "--stdout", counts]).exits(0);
            let report: Value = serde_json::from_str(&printed.stdout).unwrap();
            files.extend(report["files"].as_array().unwrap().iter().cloned());
        }
    }
    files
}

/// The line of each branch in a case, and how often its tests took it.
fn branches(project: &Project, case: &str) -> Vec<(u64, u64)> {
    let is_case = |file: &&Value| file["file"].as_str().unwrap().ends_with(&format!("/{case}.c"));
    let mut taken = BTreeMap::new();
    for file in gcov_files(project, case).iter().filter(is_case) {
        for line in file["lines"].as_array().unwrap() {
            let number = line["line_number"].as_u64().unwrap();
            for (place, branch) in line["branches"].as_array().unwrap().iter().enumerate() {
                *taken.entry((number, place)).or_insert(0) += branch["count"].as_u64().unwrap();
            }
        }
    }
    taken.into_iter().map(|((line, _), count)| (line, count)).collect()
}

#[test]
fn gcov_finds_the_file_that_a_generated_source_points_back_to() {
    let generated = "#line 1 \"rules.y\"\nint sign(int n) { return n < 0 ? -1 : 1; }\n";
    let project = Project::of(&[("rules.c", generated), ("rules.y", "sign: n < 0")]);
    project.generate(&[]).exits(0);
    project.build_emitted(&["-DCMAKE_C_FLAGS=-O0 --coverage"]);
    project.ctest("built").exits(0);

    let grammar = format!("{}/rules.y", project.root.display());
    let files = gcov_files(&project, "rules");
    assert!(files.iter().any(|file| file["file"] == grammar), "{files:?}");
}
