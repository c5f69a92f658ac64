//! What earlier runs have cached saves work, and never hides a change.

use crate::support::Project;

#[test]
fn every_kind_of_change_is_seen_through_the_cache() {
    let project = Project::of(&[
        ("gain.c", "#include \"gain.h\"\nint gain(void) { return GAIN + OFFSET; }\n"),
        ("second/gain.h", "#define GAIN 3\n"),
        ("scale.c", "int gain(void);\nint scale(char x) { return x > 4 ? x * gain() : gain(); }\n"),
    ]);
    let database =
        |offset| project.database(&["gain.c", "scale.c"], &["-Ifirst", "-Isecond", offset]);
    let is_as_recorded = || {
        project.generate(&["--stats", "s.json"]).exits(0).never_says("Instrumenting");
        assert_eq!(project.json("s.json")["executions"], 0);
    };
    let fails = || project.generate(&[]).exits(1).says("test_gain").says("test_scale").stdout.len();
    database("-DOFFSET=0");
    project.generate(&[]).exits(0).says("Instrumenting");
    is_as_recorded();

    project.replace("second/gain.h", "3", "4");
    fails();
    project.replace("second/gain.h", "4", "3");
    is_as_recorded();

    database("-DOFFSET=1");
    fails();
    database("-DOFFSET=0");

    project.write("first/gain.h", "#define GAIN 5\n");
    fails();
}

#[test]
fn a_damaged_or_unwritable_cache_changes_no_result() {
    let project = Project::empty().with("tests/cases/statics.c");
    project.database(&["statics.c"], &[]);
    let generate = |cache: &str, suite: &str| {
        let mut command = project.evocov_command();
        command.env("EVOCOV_CACHE", project.root.join(cache));
        crate::support::Run::of(command.args(["generate", "--budget", "5000", "--suite", suite]))
            .exits(0);
        project.files(suite)
    };
    let first = generate("cache", "first");
    let entries = project.files("cache");
    assert!(entries.len() > 5);
    for name in entries.keys() {
        project.write(&format!("cache/{name}"), "damaged");
    }

    assert_eq!(generate("cache", "second"), first);
    assert_eq!(generate("statics.c/below", "third"), first);
}
