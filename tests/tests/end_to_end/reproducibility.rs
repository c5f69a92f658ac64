//! The same source and settings give the same bytes.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;

use crate::support::Project;

const SOURCES: [&str; 3] = ["linked.c", "statics.c", "strings.c"];

fn project_in(folder: &str) -> Project {
    let add = |project: Project, source| project.with(&format!("tests/cases/{source}"));
    let project = SOURCES.iter().fold(Project::named(folder), add);
    project.database(&SOURCES, &[&format!("-I{}", project.root.display())]);
    project
}

/// The suite and the emitted project.
fn generate_and_emit(project: &Project, jobs: &str) -> BTreeMap<String, String> {
    project.generate(&["--jobs", jobs, "--suite", "made/suite"]).exits(0);
    let emit = ["emit", "--jobs", jobs, "--suite", "made/suite", "--out", "made/tests"];
    project.evocov(&emit).exits(0);
    project.files("made")
}

#[test]
fn neither_the_jobs_nor_the_folder_change_a_byte() {
    let first = generate_and_emit(&project_in("a"), "1");
    let second = generate_and_emit(&project_in("some/other and longer/folder"), "2");

    for source in SOURCES {
        assert!(first[&format!("suite/{source}.toml")].contains("[[test]]"));
        assert!(first[&format!("tests/test_{source}")].contains("TEST_ASSERT"));
    }
    assert_eq!(Vec::from_iter(first.keys()), Vec::from_iter(second.keys()));
    for (name, text) in &first {
        assert_eq!(text, &second[name], "{name} differs");
    }
}

#[test]
fn a_second_run_changes_nothing() {
    let project = Project::empty().with("tests/cases/statics.c");
    project.database(&["statics.c"], &[]);
    // Files are replaced by renaming, so one that is written again has another inode.
    let inodes = || {
        let inode = |name| project.root.join("made").join(name).metadata().unwrap().ino();
        Vec::from_iter(project.files("made").into_keys().map(inode))
    };

    let first = (generate_and_emit(&project, "2"), inodes());
    let second = (generate_and_emit(&project, "2"), inodes());

    assert!(first.0["suite/statics.c.toml"].contains("[[test]]"));
    assert_eq!(first, second);
}

#[test]
fn unrelated_functions_in_its_file_leave_a_functions_tests_as_they_were() {
    // One branch of this case takes more effort than a function usually gets.
    let tests_among = |unrelated: usize| {
        let project = Project::empty().with("tests/cases/date.c");
        let mut source = project.read("date.c");
        for number in 0..unrelated {
            source += &format!("int other_{number}(int n) {{ return n == {number} ? 7 : n; }}\n");
        }
        project.write("date.c", &source);
        project.database(&["date.c"], &[]);
        project.evocov(&["generate", "--no-mutants"]).exits(0).says("100.0%");
        let mut tests = project.stored("date.c", "test");
        tests.retain(|test| !test["function"].as_str().unwrap().starts_with("other_"));
        tests
    };

    let alone = tests_among(0);
    assert!(alone.len() > 5, "{alone:?}");
    assert_eq!(alone, tests_among(12));
}
