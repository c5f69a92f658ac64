//! Working on part of a project: shards and their merging, globs, and what has changed.

use crate::support::Project;

const SOURCES: [(&str, &str); 4] = [
    ("src/fan.c", "int limit(void);\nint fan_speed(int heat) { return heat > limit() ? 2 : 1; }\n"),
    ("src/limit.c", "#include \"limit.h\"\nint limit(void) { return LIMIT; }\n"),
    ("src/limit.h", "#define LIMIT 60\n"),
    (
        "vendor/sign.c",
        "int sign(int x) { return x < 0 ? -1 : x > 0; }\nint sign_bit(int x) { return x < 0; }\n",
    ),
];

fn units(project: &Project, suite: &str) -> Vec<String> {
    project.files(suite).into_keys().filter(|name| name.ends_with(".toml")).collect()
}

fn commit_all(project: &Project) {
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
    for words in [&["init"][..], &["add", "."], &["commit", "--message=Start"]] {
        project.run("git", &[&identity, words].concat()).exits(0);
    }
}

#[test]
fn merged_shards_are_the_bytes_of_an_unsharded_run() {
    let project = Project::of(&SOURCES);
    project.generate(&["--function", "sign"]).exits(0);
    for copy in ["whole", "1", "2", "3", "4"] {
        project.run("cp", &["-R", "evocov-suite", copy]).exits(0);
    }
    project.generate_strong(&["--suite", "whole"]).exits(0);
    for shard in ["1", "2", "3", "4"] {
        project.generate_strong(&["--suite", shard, "--shard", &format!("{shard}/4")]).exits(0);
        assert!(units(&project, shard).len() <= 2);
    }

    project.evocov(&["merge", "4", "2", "1", "3"]).exits(0).says("3 files changed");
    assert_eq!(project.files("evocov-suite"), project.files("whole"));

    project.replace("src/limit.c", "LIMIT;", "LIMIT + 1;");
    project.generate(&["--suite", "other", "src/limit.c"]).exits(0);
    project.evocov(&["merge", "other"]).refuses("limit.c.toml", "conflicts", "nothing was changed");
    project.evocov(&["merge", "absent"]).exits(2).says("absent");
    assert_eq!(project.files("evocov-suite"), project.files("whole"));
    project.generate(&["--shard", "3/2"]).exits(2).says("K from 1 to N");
}

#[test]
fn globs_choose_files_and_functions() {
    let project = Project::of(&SOURCES);
    let list = |options: &[&str]| project.evocov(&[&["list"], options].concat());
    list(&["--include", "src/*"]).exits(0).says("fan_speed").never_says("sign");
    list(&["--exclude", "**/fan.c"]).exits(0).says("sign").never_says("fan_speed");
    list(&["--exclude-function", "*_bit"]).exits(0).says("sign (").never_says("sign_bit");
    list(&["--include", "lib/*"]).refuses("--include", "no source", "src/fan.c");

    project.write("evocov.toml", "[select]\nexclude = ['src/**']\nexclude_functions = ['*_bit']\n");
    project.generate(&[]).exits(0);
    assert_eq!(units(&project, "evocov-suite"), ["vendor/sign.c.toml"]);
    assert_eq!(project.tested_functions("vendor/sign.c"), ["sign"]);
}

#[test]
fn a_changed_header_selects_its_unit_and_the_callers() {
    let project = Project::of(&SOURCES);
    commit_all(&project);
    project.generate(&["--changed-since", "HEAD"]).exits(0).says("Nothing to generate");

    project.replace("src/limit.h", "60", "70");
    project.generate(&["--changed-since", "HEAD"]).exits(0);
    assert_eq!(units(&project, "evocov-suite"), ["src/fan.c.toml", "src/limit.c.toml"]);
    project.generate(&["--changed-since", "no-such-branch"]).exits(2).says("no-such-branch");
}

#[test]
fn a_deleted_function_selects_its_callers() {
    let project = Project::of(&SOURCES);
    project.generate(&[]).exits(0);
    commit_all(&project);

    project.write("src/limit.c", "int unrelated;\n");
    let printed = project.generate(&["--changed-since", "HEAD"]).exits(1);
    printed.says("test_fan_speed").says("test_limit").never_says("sign");
}

#[test]
fn a_changed_build_file_selects_every_unit() {
    let project = Project::of(&SOURCES);
    project.write("CMakeLists.txt", "add_compile_options(-fsigned-char)\n");
    project.write("README.md", "Fans.\n");
    commit_all(&project);
    project.replace("README.md", "Fans", "Fans and signs");
    project.write("build/Makefile", "# A product of the build.\n");
    project.generate(&["--changed-since", "HEAD"]).exits(0).says("Nothing to generate");

    project.replace("CMakeLists.txt", "signed", "unsigned");
    project.generate(&["--changed-since", "HEAD"]).exits(0);
    assert_eq!(units(&project, "evocov-suite").len(), 3);
}
