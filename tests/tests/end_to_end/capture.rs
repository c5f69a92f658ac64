//! `evocov capture`, on a branch that only a real key opens.

use crate::support::{Project, assert_has};

const KEY: &str = "open-sesame-2000";

#[test]
fn real_calls_become_tests_and_the_program_changes_no_file() {
    let project = Project::named("my licence").with("tests/projects/licence");
    project.write("precious.txt", "kept");
    let seams =
        "volatile int is_stopped;\nvoid idle(void) { for (;;) is_stopped = !is_stopped; }\n";
    project.write("main.c", &(project.read("main.c") + seams));
    project.run("cmake", &["-B", "build", "-DCMAKE_BUILD_TYPE=Release"]).exits(0);
    project.run("cmake", &["--build", "build"]).exits(0);
    let capture = |suite: &str, command: &[&str]| {
        let options =
            ["capture", "licence.c", "--no-mutants", "--budget", "5000", "--suite", suite, "--"];
        project.evocov(&[&options, command].concat())
    };
    project.generate(&["licence.c"]).exits(0).says("3/6");

    capture("evocov-suite", &["build/tool", KEY])
        .exits(0)
        .says("of 2 of the functions")
        .says("6/6")
        .never_says("failed");
    assert_has(&project.read("evocov-suite/licence.c.toml"), KEY);
    project.evocov(&["check"]).exits(0);

    capture("by-ctest", &["ctest", "--test-dir", "build"]).exits(0).says("6/6");
    let script = format!("build/tool wrong >/dev/null && echo | build/tool {KEY}; exit 3");
    capture("by-script", &["sh", "-c", &script]).exits(0).says("sh failed").says("6/6");
    project.write("Makefile", &format!("test:\n\tbuild/tool {KEY}\n"));
    capture("by-make", &["make", "test"]).exits(0).says("6/6").never_says("failed");
    assert!(
        project.has("precious.txt") && !project.has("log.txt") && !project.has("build/log.txt")
    );

    capture("none", &["true"]).refuses("true", "no program of this project", "not stripped");
    capture("none", &["build/absent"]).exits(2).says("build/absent");
}

#[test]
fn the_right_main_runs_whatever_else_is_in_the_database() {
    let main = |word: &str| {
        format!("int echo(const char *);\nint main(void) {{ return !echo(\"{word}\"); }}\n")
    };
    let project = Project::of(&[
        ("echo.c", "int echo(const char *word) { return *word; }\n"),
        ("other/main.c", "int main(void) { return *\"unrelated\"; }\n"),
        ("tool/main.c", &main("distinct")),
        ("sleep.c", "void rest(void) { __asm__(\"wfi\"); }\n"),
    ]);
    project.run("gcc", &["tool/main.c", "echo.c", "-o", "program"]).exits(0);
    let captured = project.evocov(&["capture", "echo.c", "--budget", "500", "--", "./program"]);
    captured.exits(0).says("Captured calls: 1,").never_says("failed");
}
