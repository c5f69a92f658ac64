//! Databases as the real tools write them, for a project in a folder with spaces in its name.

use crate::support::Project;

fn meter() -> Project {
    Project::named("my meter").with("tests/projects/meter")
}

/// The code compiles, and gives these values, only with the include folder and macros of the build.
#[track_caller]
fn assert_tested(project: &Project, arguments: &[&str]) {
    project.generate(arguments).exits(0).says("6/6");
    assert_eq!(project.tested_functions("src/scale.c"), ["scale"]);
    let tests = project.stored("src/meter.c", "test");
    let normal = tests.iter().find(|test| test["expect"]["values"]["result"] == "LEVEL_NORMAL");
    assert_eq!(normal.unwrap()["stubs"]["adc_read"]["returns"][0], 100);
}

#[test]
fn cmake() {
    let project = meter();
    project.run("cmake", &["-B", "my build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]).exits(0);
    assert_tested(&project, &["-p", "my build"]);
}

#[test]
fn meson() {
    let project = meter();
    project.run("meson", &["setup", "build"]).exits(0);
    assert_tested(&project, &[]);
}

#[test]
fn bear() {
    let project = meter();
    project.run("bear", &["--", "make"]).exits(0);
    assert_tested(&project, &["-p", "compile_commands.json"]);
}
