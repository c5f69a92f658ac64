//! `find_package(evocov)` and `evocov_add_tests`.

use crate::support::{Printed, Project, Run, assert_has};

const SEARCHING: &str = "Generating tests for";

fn configure(project: &Project, generator: &str) {
    project.write("evocov.toml", "[search]\nbudget = 5000\n");
    let package = project.evocov(&["cmake-dir"]).exits(0).stdout;
    assert!(package.starts_with(project.root.join("data").to_str().unwrap()), "{package}");
    let option = format!("-Devocov_DIR={}", package.trim_end());
    project.run("cmake", &["-B", "build", "-G", generator, &option]).exits(0);
}

#[track_caller]
fn build(project: &Project, options: &[&str]) -> Printed {
    project.run("cmake", &[&["--build", "build", "--parallel", "2"], options].concat()).exits(0)
}

#[test]
fn the_example_lives_through_a_change_and_its_acceptance() {
    let project = Project::named("door control").with("examples/door_control");
    configure(&project, "Unix Makefiles");
    project.ctest("build").fails().says("door_control_NOT_BUILT");

    build(&project, &[]).says("Generating tests for door.c");
    project.ctest("build").exits(0).says("door_control:src/door.c:door_poll");
    let stats = project.json("build/evocov/door_control/stats.json");
    assert_eq!(stats["functions_tested"], stats["functions"]);
    build(&project, &[]).never_says(SEARCHING).never_says("for evocov");
    assert!(!project.has("evocov-suite"));

    build(&project, &["--target", "door_control-evocov-accept"]).says("3 of 3 files changed");
    let committed = project.files("evocov-suite");
    project.replace("src/event_queue.c", "queue->overruns++", "queue->overruns += 2");
    build(&project, &["--target", "clean"]);
    build(&project, &[]).says("A stored test of door_control fails");
    let tested = project.ctest("build").fails();
    tested.says("event_queue_push (Failed)").never_says("event_queue_pop (Failed)");
    project.run("cmake", &["--build", "build", "--target", "door_control-evocov-check"]).fails();
    assert_has(&project.read("build/evocov/door_control/junit.xml"), "<failure");
    assert_eq!(project.files("evocov-suite"), committed);

    build(&project, &["--target", "door_control-evocov-accept"]).says("2 of 3 files changed");
    build(&project, &["--target", "door_control-evocov-report"]).says("src/door.c");
    project.ctest("build").exits(0);
}

#[test]
fn a_library_runs_for_real_and_only_what_an_edit_affects_is_redone() {
    let project = Project::empty().with("tests/projects/meter");
    project.write("src/other.c", "int other(int x) { return x == 4; }\n");
    let lists = r#"
        cmake_minimum_required(VERSION 3.20)
        project(meter LANGUAGES C)
        find_package(evocov 0.1 REQUIRED)
        include_directories(include)
        add_compile_definitions(GAIN=3 "LABEL=\"tank one\"")
        add_library(meter src/meter.c src/other.c)
        evocov_add_tests(meter SUITE tests/stored)
        add_library(scale src/scale.c)
        target_link_libraries(meter PRIVATE scale)
    "#;
    project.write("CMakeLists.txt", lists);
    configure(&project, "Ninja");

    build(&project, &["--target", "meter-evocov-accept"]).says("1 stub: adc_read");
    assert_eq!(
        Vec::from_iter(project.files("tests/stored").keys()),
        ["evocov-searches.txt", "src/meter.c.toml", "src/other.c.toml"]
    );
    build(&project, &[]);
    project.ctest("build").exits(0).says("0 tests failed out of 2");
    build(&project, &[]).says("no work to do");

    project.replace("src/scale.c", "+ 7", "+ 8");
    build(&project, &[]).says("tests for meter.c").never_says("tests for other.c");
    project.ctest("build").fails().says("Expected 1 Was 2");

    // A new build folder starts from the committed suite, and so records no regression.
    std::fs::remove_dir_all(project.root.join("build")).unwrap();
    configure(&project, "Ninja");
    build(&project, &[]);
    project.ctest("build").fails().says("Expected 1 Was 2");

    // Committed tests that no unit answers to stop the build, or they would silently not run.
    let refusal = || project.run("cmake", &["--build", "build"]).fails();
    let again = "add_library(again src/other.c)\ntarget_compile_definitions(again PRIVATE AGAIN)\n";
    project.write("CMakeLists.txt", &format!("{lists}{again}"));
    refusal().says("now built as the unit src/other.c@meter");
    std::fs::rename(project.root.join("src/other.c"), project.root.join("src/new.c")).unwrap();
    project.write("CMakeLists.txt", &lists.replace("other.c", "new.c"));
    refusal().says("src/other.c, which no longer exists");
}

#[test]
fn generated_files_unity_builds_precompiled_headers_and_variants_work_in_each_configuration() {
    let project = Project::of(&[
        ("common.h", "#define STEP 2\n"),
        ("step.c", "#include \"limit.h\"\nint step(int x) { return x > LIMIT ? STEP : WIDTH; }\n"),
        ("limit.h.in", "#define LIMIT 40\n"),
        ("table.c.in", "int table(int x) { return x == 7; }\n"),
    ]);
    let lists = r#"
        cmake_minimum_required(VERSION 3.20)
        project(variants LANGUAGES C)
        find_package(evocov REQUIRED)
        foreach(file limit.h table.c)
          add_custom_command(OUTPUT ${file} DEPENDS ${file}.in
            COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/${file}.in ${file})
        endforeach()
        add_custom_target(generated DEPENDS limit.h table.c)
        foreach(width 8 16)
          add_library(step${width} step.c table.c)
          add_dependencies(step${width} generated)
          target_compile_definitions(step${width} PRIVATE WIDTH=${width})
          target_include_directories(step${width} PRIVATE ${CMAKE_BINARY_DIR})
          target_precompile_headers(step${width} PRIVATE common.h)
        endforeach()
        set_target_properties(step8 PROPERTIES UNITY_BUILD ON)
        evocov_add_tests(step8)
        evocov_add_tests(step16 EXCLUDE_FROM_ALL)
    "#;
    project.write("CMakeLists.txt", lists);
    configure(&project, "Ninja Multi-Config");
    let ctest = |name: &str| project.run("ctest", &["--test-dir", "build", "-C", name]);

    build(&project, &["--config", "Release"]);
    ctest("Release").fails().says("step16_NOT_BUILT (Failed)").never_says("step8_NOT_BUILT");
    build(&project, &["--config", "Release", "--target", "step16-evocov"]);
    ctest("Release")
        .exits(0)
        .says("step8:step.c@step8:step")
        .says("step16:_build/table.c@step16:table");
    ctest("Debug").fails().says("step8_NOT_BUILT");

    project.replace("limit.h.in", "40", "50");
    build(&project, &["--config", "Release"]).says("A stored test of step8 fails");
}

#[test]
fn an_installed_copy_is_found_through_the_path_and_uses_the_unity_of_the_project() {
    let project = Project::empty().with("examples/mixed/firmware");
    std::fs::create_dir_all(project.root.join("prefix/bin")).unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_evocov-under-test"), project.root.join("prefix/bin/evocov"))
        .unwrap();
    project.evocov(&["write-share", "prefix/share"]).exits(0);
    assert_has(&project.read("prefix/share/man/man1/evocov-generate.1"), "shard");
    assert_has(&project.read("prefix/share/bash-completion/completions/evocov"), "--changed-since");
    let own = Project::empty().with("generated-harness/c/unity");
    project.write("unity/unity.h", &own.read("unity.h"));
    project.write(
        "unity/unity.c",
        &own.read("unity.c").replace("-----------------------", "our own Unity"),
    );
    let added = "add_library(unity unity/unity.c)\nfind_package(evocov REQUIRED)\nevocov_add_tests(heater)\n";
    project.write("CMakeLists.txt", &(project.read("CMakeLists.txt") + added));

    let path = format!("{}/prefix/bin:{}", project.root.display(), std::env::var("PATH").unwrap());
    Run::of(project.command("cmake").env("PATH", path).args(["-B", "build"])).exits(0);
    build(&project, &[]);
    project.ctest("build").exits(0).says("heater_step").says("our own Unity");
}

#[test]
fn public_and_internal_tests_are_two_programs_of_one_step() {
    let project = Project::empty().with("tests/projects/golden_public");
    std::fs::remove_file(project.root.join("evocov-suite/tally.cpp.toml")).unwrap();
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(table LANGUAGES C)\n\
        find_package(evocov REQUIRED)\nadd_library(table table.c)\nevocov_add_tests(table)\n";
    project.write("CMakeLists.txt", lists);
    configure(&project, "Ninja");
    project
        .write("evocov.toml", "[select]\nfunctions = ['table_allows']\n[search]\nbudget = 500\n");
    assert_eq!(build(&project, &[]).stdout.matches(SEARCHING).count(), 1);
    project
        .ctest("build")
        .exits(0)
        .says("table:table.c:table_set")
        .says("table:table.c:grown:internal");

    project.replace(
        "CMakeLists.txt",
        "evocov_add_tests(table)",
        "evocov_add_tests(table PUBLIC_ONLY)",
    );
    project.replace("table.c", "capacity + 1000", "capacity + 999");
    build(&project, &[]);
    project.ctest("build").exits(0).says("table:table.c:table_set").never_says("internal");
}

#[test]
fn a_library_of_headers_is_tested_in_the_instances_that_are_named_or_guessed() {
    let project = Project::empty().with("tests/projects/headers");
    configure(&project, "Ninja");
    project.write("evocov.toml", "[interface]\ninstances = [\"tiny::Ring<char, 2>\"]\n");
    build(&project, &["--target", "tiny-evocov-accept"]);
    let suite = String::from_iter(project.files("evocov-suite").into_values());
    for name in ["tiny::Ring<char, 2>", "tiny::Ring::push", "tiny::clamp", "tiny::is_long"] {
        assert_has(&suite, name);
    }
}
