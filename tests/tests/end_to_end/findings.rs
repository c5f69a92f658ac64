//! Inputs that go wrong are reported, and kept out of the tests.

use crate::support::Project;

#[test]
fn hangs_and_wild_writes_are_findings_and_their_neighbours_get_tests() {
    let project = Project::empty().with("tests/projects/faults");
    project.database(&["faults.c"], &[]);

    project
        .generate(&["--verbose"])
        .exits(0)
        .says("faults.c:11:1: warning: hang in spin")
        .says("faults.c:16:5: warning: hang in spin_on_seven")
        .says("    spin_on_seven(7)")
        .says("faults.c:24:5: warning: wild-pointer in scribble")
        .says("faults.c:30:9: warning: out-of-bounds in store")
        .says("    store(4)")
        .says("finding-only in spin_on_seven: value == 7 is true")
        .says("7/8");

    let findings = project.stored("faults.c", "finding");
    let kinds = Vec::from_iter(findings.iter().map(|finding| &finding["kind"]));
    assert_eq!(kinds, ["hang", "hang", "wild-pointer", "out-of-bounds"]);
    assert_eq!(project.tested_functions("faults.c"), ["after", "before", "spin_on_seven", "store"]);
    project.evocov(&["check"]).exits(0).says("7 passed, 0 failed");
}

#[test]
fn undefined_behaviour_that_does_not_crash_is_kept_out_of_the_tests() {
    let source = "\
int overflow(int value) { if (value == 2147483647) return value + 1; return 0; }
int unset(int value) { int result; if (value != 77) result = 1; return result; }
";
    let project = Project::of(&[("quiet.c", source)]);

    let generated = project.generate(&[]).exits(0);
    generated.says("undefined-behaviour in overflow").says("uninitialised in unset");
    let tests = project.stored("quiet.c", "test");
    let values = Vec::from_iter(tests.iter().map(|test| &test["calls"][0]["arguments"]["value"]));
    assert_eq!(values, [0, 0]);
}

#[test]
fn a_finding_goes_once_its_cause_does() {
    let source = "int unset(int value) { int result; if (value != 7) result = 1; return result; }\n\
        int divide(int value) { return 100 / value; }\n";
    let project = Project::of(&[("cured.c", source)]);
    for _ in 0..2 {
        project
            .generate(&[])
            .exits(0)
            .says("uninitialised in unset")
            .says("undefined-behaviour in divide");
    }
    project.replace("cured.c", "int result;", "int result = 0;");
    project.replace("cured.c", "100 / value", "value ? 100 / value : 0");
    project.generate(&[]).exits(0).says("4/4");
    assert_eq!(project.stored("cured.c", "finding").len(), 0);
}

#[test]
fn what_a_caller_can_meet_is_told_from_what_only_the_search_would_do() {
    let project = Project::empty().with("tests/projects/api");
    project.database(&["api.c", "session.c"], &[]);

    project.evocov(&["generate", "api.c", "--budget", "100000"]).exits(0);

    let findings = project.stored("api.c", "finding");
    let real = findings.iter().filter(|finding| finding["contrived"] != true);
    let real =
        Vec::from_iter(real.map(|finding| {
            format!("{} {}", finding["kind"], finding["function"]).replace('"', "")
        }));
    assert_eq!(
        real,
        [
            "out-of-bounds stack_push",
            "out-of-bounds ring_put",
            "null-pointer copy_name",
            "null-pointer first_letter",
            "uninitialised is_large",
        ]
    );
    assert!(findings.iter().any(|finding| finding["function"] == "wait_until_idle"));
}

#[test]
fn a_fault_of_a_call_that_only_prepares_a_state_is_stored_with_its_own_unit_alone() {
    let header = "extern int level;\nvoid set_level(int percent);\nint is_full(void);\n";
    let setter = "#include \"tank.h\"\nint level;\nvoid set_level(int percent) { level = percent * 1000; }\n";
    let user = "#include \"tank.h\"\nint is_full(void) { return level % 2 == 1 ? 1 : 0; }\n";
    let project = Project::of(&[("tank.h", header), ("set.c", setter), ("full.c", user)]);
    project.generate(&[]).exits(0).says("undefined-behaviour in set_level");
    assert_eq!(project.stored("set.c", "finding").len(), 1);
    assert_eq!(project.stored("full.c", "finding"), Vec::<serde_json::Value>::new());
}
