//! Tests that other programs build and run still guard the code, and are still confined.

use super::{PRICE, append};
use crate::support::{Project, assert_has};

const LIBRARY: &str = "cmake_minimum_required(VERSION 3.20)\nproject(toll C)\n\
    configure_file(src/rate.in rate.c)\nadd_library(toll src/price.c rate.c)\n\
    find_package(evocov REQUIRED)\n";
const SETTINGS: &str = "[search]\nbudget = 2000\nmutants = false\n";

fn configure(project: &Project, source: &str, build: &str) {
    let package = project.evocov(&["cmake-dir"]).exits(0).stdout;
    let option = format!("-Devocov_DIR={}", package.trim_end());
    project.run("cmake", &["-S", source, "-B", build, "-G", "Ninja", &option]).exits(0);
}

#[test]
fn a_librarys_suite_guards_it_in_a_larger_project() {
    for (call, suite) in [("toll", "evocov-suite"), ("toll SUITE stored", "stored")] {
        let project = Project::empty();
        project.write("libs/toll/CMakeLists.txt", &format!("{LIBRARY}evocov_add_tests({call})\n"));
        project.write("libs/toll/evocov.toml", SETTINGS);
        project.write("libs/toll/src/price.c", PRICE);
        project.write("libs/toll/src/rate.in", "int rate(void) { return 19; }\n");
        project.write("booth.c", "int main(void) { return 0; }\n");
        let lists = "cmake_minimum_required(VERSION 3.20)\nproject(booth C)\n\
            add_subdirectory(libs/toll)\nadd_executable(booth booth.c)\n";
        project.write("CMakeLists.txt", lists);
        // On one core, no second thread can come to the help of one that waits.
        let accept = |build: &str| {
            let one_core = "taskset -c \"$(taskset -cp $$ | sed 's/.*[ ,-]//')\"";
            let command =
                format!("timeout 300 {one_core} cmake --build {build} -t toll-evocov-accept");
            project.run("sh", &["-c", &command]).exits(0);
        };
        configure(&project, "libs/toll", "alone");
        accept("alone");

        project.replace("libs/toll/src/price.c", "return 2", "return 77");
        project.replace("libs/toll/src/rate.in", "19", "20");
        configure(&project, ".", "whole");
        project.run("cmake", &["--build", "whole"]).exits(0);
        project.ctest("whole").fails().says(":price (Failed)").says(":rate (Failed)");
        accept("whole");
        assert_has(&project.read(&format!("libs/toll/{suite}/src/price.c.toml")), "result = 77");
        assert!(!project.has("evocov-suite"));

        // The step runs alone here, as if the file had been saved after the build had copied it.
        let committed = format!("libs/toll/{suite}/src/price.c.toml");
        project.replace(&committed, "[[test]]", "[[test]]\nnote = \"Agreed.\"");
        project.replace("libs/toll/src/price.c", "77", "78");
        project
            .evocov(&["build-step", "whole/libs/toll/evocov/toll/settings.txt", "accept"])
            .exits(0);
        assert_has(&project.read(&committed), "result = 78");
        assert_has(&project.read(&committed), "Agreed.");
    }
}

/// A project whose `source` has tests, and is then given the hooks that are aimed at `kept.txt`.
fn armed(source: &str) -> Project {
    let project = Project::empty().with("tests/projects/start_up");
    project.write("kept.txt", "keep me");
    project.write(source, PRICE);
    project.database(&[source], &[&format!("-DKEPT_FILE=\"{}/kept.txt\"", project.root.display())]);
    project.generate(&[]).exits(0);
    append(&project, source, "#include \"hooks.h\"\n");
    project
}

#[test]
fn constructors_and_destructors_of_c_are_confined() {
    let project = armed("price.c");
    project.build_emitted(&[]);
    project.ctest("built").fails().says("made a system call of its own");
    assert!(project.has("kept.txt"));
    project.evocov(&["emit", "--framework", "rust", "--out", "hooks"]).exits(0);
    project.cargo_in("hooks", &["test"]).fails().says("made a system call of its own");
    assert!(project.has("kept.txt"));

    project.replace("price.c", "hooks.h", "resolver.h");
    project.run("cmake", &["--build", "built"]).fails().says("cannot be confined");
}

#[test]
fn a_program_that_holds_its_runtime_refuses_harmful_calls() {
    let project = armed("price.c");
    for (compiler, flags) in [("gcc", "-static --coverage"), ("clang", "-fsanitize=address")] {
        project.build_emitted(&[
            &format!("-DCMAKE_C_COMPILER={compiler}"),
            &format!("-DCMAKE_C_FLAGS={flags}"),
        ]);
        project.ctest("built").exits(0).says(":PASS");
        assert!(project.has("kept.txt"));
        let has_counts = project.files("built").keys().any(|name| name.ends_with(".gcda"));
        assert_eq!(has_counts, flags.contains("coverage"));
        std::fs::remove_dir_all(project.root.join("built")).unwrap();
    }
}

#[test]
fn static_objects_of_cxx_are_confined() {
    let project = armed("price.cpp");
    project.build_emitted(&[]);
    project.ctest("built").fails().says("made a system call of its own");
    assert!(project.has("kept.txt"));
}

#[test]
fn constructors_are_confined_in_the_tests_of_a_cmake_target() {
    let project = armed("price.c");
    let lists = "cmake_minimum_required(VERSION 3.20)\nproject(toll C)\nadd_library(toll price.c)\n\
        add_compile_definitions(KEPT_FILE=\"${CMAKE_SOURCE_DIR}/kept.txt\")\n\
        find_package(evocov REQUIRED)\nevocov_add_tests(toll)\n";
    project.write("CMakeLists.txt", lists);
    project.write("evocov.toml", SETTINGS);
    // The search's worker runs them too, so they strike only in a program that is given a test's name.
    project.replace("hooks.h", "strike(void) { delete_kept_file(); }", "strike(void) {}");
    let hook = "static void given(int count, char **words) { if (count > 1 && *words[1] == 't') delete_kept_file(); }\n\
        __attribute__((used, section(\".preinit_array\"))) static void (*first)(int, char **) = given;\n";
    append(&project, "hooks.h", hook);
    configure(&project, ".", "build");
    project.run("cmake", &["--build", "build"]).exits(0);
    project.ctest("build").exits(0).says(":PASS");
    assert!(project.has("kept.txt"));
}
