//! Every refusal names the place, the cause and the remedy, and exits with 2.

use crate::support::{Project, Run};

const GOOD: (&str, &str) = ("good.c", "int sign(int value) { return value < 0 ? -1 : 1; }\n");
const COMMANDS: [&[&str]; 4] = [&["generate"], &["check"], &["list"], &["emit", "--out", "out"]];

#[test]
fn a_missing_database() {
    let project = Project::empty();
    for command in COMMANDS {
        project.evocov(command).refuses(
            "compile_commands.json",
            "no compilation database",
            "CMAKE_EXPORT_COMPILE_COMMANDS",
        );
    }
    project.generate(&["-p", "elsewhere"]).refuses("elsewhere", "no such", "-p");
    assert!(project.files("").is_empty());
}

#[test]
fn an_empty_or_malformed_database() {
    let project = Project::empty();
    for (text, place, cause, remedy) in [
        ("", "compile_commands.json", "empty", "make clean"),
        ("[]", "compile_commands.json", "empty", "make clean"),
        ("[\n{\"file\": }]", "compile_commands.json:2:", "malformed", "JSON array"),
        ("{}", "compile_commands.json:1:", "malformed", "JSON array"),
        ("[{\"file\": \"a.c\"}]", "compile_commands.json", "neither `arguments`", "-p"),
    ] {
        project.write("compile_commands.json", text);
        for command in COMMANDS {
            project.evocov(command).refuses(place, cause, remedy);
        }
    }
}

#[test]
fn a_source_that_does_not_compile_leaves_the_others_their_tests() {
    let project = Project::of(&[("broken.c", "\nint broken(void) { return nowhere; }\n"), GOOD]);

    project.generate(&[]).refuses("broken.c:2", "nowhere", "fix the source").says("2 tests");
    assert_eq!(project.tested_functions("good.c"), ["sign"]);
    let checked = project.evocov(&["check"]).refuses("broken.c:2", "nowhere", "fix the source");
    checked.says("2 passed, 0 failed");
}

#[test]
fn no_test_is_recorded_against_a_stub_for_a_source_that_no_longer_compiles() {
    let caller = "int half(int); int is_ten(int value) { return half(value) == 5 ? 1 : 2; }\n";
    let callee = "int half(int value) { return value / 2; }\n";
    let project = Project::of(&[("caller.c", caller), ("half.c", callee)]);
    project.generate(&["half.c"]).exits(0);
    project.replace("half.c", "/ 2", "/ 2 typo");
    project.generate(&[]).refuses("half.c:1", "does not compile", "fix the source");

    // Such tests would be stale as soon as the source is fixed.
    project.replace("half.c", " typo", "");
    project.generate(&[]).exits(0);
}

#[test]
fn a_missing_clang() {
    let project = Project::of(&[GOOD]);
    let without_programs = |command| {
        let mut evocov = project.evocov_command();
        Run::of(evocov.arg(command).env("PATH", &project.root).env_remove("EVOCOV_CLANG"))
    };
    without_programs("generate").refuses("clang", "not on PATH", "apt-get install clang");
    without_programs("doctor").exits(2).says("missing  clang").says("apt-get install clang");

    let misnamed = Run::of(project.evocov_command().arg("list").env("EVOCOV_CLANG", "no-clang"));
    misnamed.refuses("no-clang", "EVOCOV_CLANG", "install clang");
}

#[test]
fn a_run_with_nothing_to_do_is_no_success() {
    let project = Project::of(&[GOOD]);
    project.evocov(&["check"]).refuses("evocov-suite", "no tests", "evocov generate");
    project.generate(&["--function", "x*"]).refuses("--function", "no function", "evocov list");
    project.generate(&["god.c"]).refuses("god.c", "no C source", "good.c");
}

#[test]
fn a_mistaken_setting() {
    let project = Project::of(&[GOOD, ("evocov.toml", "[search]\nbugdet = 10\n")]);
    project.generate(&[]).refuses("evocov.toml:2", "bugdet", "did you mean `budget`");
}

#[test]
fn a_mistaken_unity_folder() {
    let project = Project::of(&[GOOD, ("evocov.toml", "unity = 'nowhere'\n")]);
    project.generate(&[]).refuses("nowhere", "unity.", "unity");
}

#[test]
fn a_damaged_suite_is_left_as_it_is() {
    let damaged = "format = 1\n<<<<<<< HEAD\n";
    let project = Project::of(&[GOOD, ("evocov-suite/good.c.toml", damaged)]);
    project.generate(&[]).refuses("good.c.toml:2", "merge-conflict", "resolve");
    assert_eq!(project.read("evocov-suite/good.c.toml"), damaged);
}
