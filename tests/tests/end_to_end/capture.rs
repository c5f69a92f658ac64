//! `evocov capture`, on a branch that only a real key opens.

use crate::support::{Project, assert_has};

const KEY: &str = "open-sesame-2000";

#[test]
fn real_calls_become_tests_and_the_program_changes_no_file() {
    let project = Project::named("my licence").with("tests/projects/licence");
    project.write("precious.txt", "kept");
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
        .says("of 2 functions")
        .says("6/6")
        .never_says("failed");
    assert_has(&project.read("evocov-suite/licence.c.toml"), KEY);
    project.evocov(&["check"]).exits(0);

    capture("by-ctest", &["ctest", "--test-dir", "build"]).exits(0).says("6/6");
    let script = format!("build/tool wrong >/dev/null && echo | build/tool {KEY}; exit 3");
    capture("by-script", &["sh", "-c", &script]).exits(0).says("sh failed").says("6/6");
    assert!(
        project.has("precious.txt") && !project.has("log.txt") && !project.has("build/log.txt")
    );

    capture("none", &["true"]).refuses("true", "no program of this project", "not stripped");
    capture("none", &["build/absent"]).exits(2).says("build/absent");
}
