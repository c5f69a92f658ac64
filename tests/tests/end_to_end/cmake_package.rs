//! `find_package(evocov)` and `evocov_add_tests`.

use crate::support::{Printed, Project};

const SEARCHING: &str = "Generating tests for";

fn configure(project: &Project, generator: &str) {
    let package = project.evocov(&["cmake-dir"]).exits(0).stdout;
    assert!(package.starts_with(project.root.join("data").to_str().unwrap()), "{package}");
    let option = format!("-Devocov_DIR={}", package.trim_end());
    project.run("cmake", &["-B", "build", "-G", generator, &option]).exits(0);
}

#[track_caller]
fn build(project: &Project) -> Printed {
    project.run("cmake", &["--build", "build"]).exits(0)
}

#[test]
fn the_example_gets_tests_from_its_build_and_ctest_catches_a_change() {
    let project = Project::named("door control").with("examples/door_control");
    project.write("evocov.toml", "[search]\nbudget = 5000\n");
    configure(&project, "Unix Makefiles");
    project.ctest("build").fails().says("door_control_NOT_BUILT");

    build(&project).says(SEARCHING);
    let tested = project.ctest("build").exits(0);
    tested.says("0 tests failed out of 3").says("src/door.c").says("test_door_poll");
    let stats = project.json("build/evocov/door_control/stats.json");
    assert_eq!(stats["functions_tested"], stats["functions"]);
    build(&project).never_says(SEARCHING);

    project.replace("src/event_queue.c", "queue->overruns++", "queue->overruns += 2");
    build(&project).says("A stored test of door_control fails");
    project
        .ctest("build")
        .fails()
        .says("src/event_queue.c (Failed)")
        .never_says("src/door.c (Failed)");
}

#[test]
fn a_linked_library_runs_for_real_and_clean_keeps_the_suite() {
    let project = Project::empty().with("tests/projects/meter");
    project.write("evocov.toml", "[search]\nbudget = 5000\n");
    let lists = r#"
        cmake_minimum_required(VERSION 3.20)
        project(meter LANGUAGES C)
        find_package(evocov REQUIRED)
        include_directories(include)
        add_compile_definitions(GAIN=3 "LABEL=\"tank one\"")
        add_library(meter src/meter.c)
        evocov_add_tests(meter)
        add_library(scale src/scale.c)
        target_link_libraries(meter PRIVATE scale)
    "#;
    project.write("CMakeLists.txt", lists);
    configure(&project, "Ninja");

    build(&project).says("1 stub: adc_read");
    project.ctest("build").exits(0).says("0 tests failed out of 1");

    // Without its suite, the build would record the changed result as if it were right.
    project.run("cmake", &["--build", "build", "--target", "clean"]).exits(0);
    project.replace("src/scale.c", "+ 7", "+ 8");
    build(&project);
    project.ctest("build").fails().says("Expected 7 Was 8");
}
