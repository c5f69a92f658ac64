//! Cargo workspaces whose build scripts compile C, and evocov as a library.

use std::path::Path;

use crate::support::{Project, Run, assert_has};

fn example() -> Project {
    let project = Project::empty().with("examples/mixed");
    let evocov = Path::new(env!("CARGO_MANIFEST_DIR")).join("../driver/cli");
    project.replace("xtask/Cargo.toml", "../../../driver/cli", evocov.to_str().unwrap());
    project.write("evocov.toml", "[search]\nbudget = 5000\n");
    project
}

fn xtask(project: &Project, task: &str) -> Run {
    let mut command = project.command(env!("CARGO_BIN_EXE_example-xtask"));
    Run::of(command.env("CARGO_MANIFEST_DIR", project.root.join("xtask")).arg(task))
}

#[test]
fn the_example_xtask_tests_its_cc_build_and_its_cmake_part() {
    let project = example();
    std::fs::rename(project.root.join("evocov.toml"), project.root.join("../evocov.toml")).unwrap();
    xtask(&project, "generate").exits(0).says("Rust").says("telemetry_dropped");
    // Whether `sum` has tests of its own depends on what those of `inspect` leave.
    assert_eq!(project.tested_functions("telemetry/c/frame.c")[..2], ["frame_payload", "inspect"]);
    assert!(!project.has("target/debug"), "the user's own build was touched");

    xtask(&project, "check").exits(0);
    assert_has(&project.read("target/firmware.xml"), "test_heater_step");

    // The generated header is part of the crate, so it outlives `cargo clean`.
    let with_feature = ["check", "--package", "telemetry", "--features", "long-frames"];
    project.evocov(&with_feature).exits(1).says("inspect");
    std::fs::remove_dir_all(project.root.join("target")).unwrap();
    project.cargo_in("c-tests", &["test"]).exits(0).says("frame_payload");
    project.replace("telemetry/build.rs", "{ 8 }", "{ 9 }");
    project.cargo_in("c-tests", &["test"]).fails().says("build.rs differs from its copy");
    project.replace("telemetry/build.rs", "{ 9 }", "{ 8 }");

    project.replace("firmware/heater.c", "HYSTERESIS 5", "HYSTERESIS 6");
    xtask(&project, "check").fails().says("heater_step");
}

#[test]
fn a_build_through_the_cmake_crate_is_captured() {
    let project = Project::empty().with("examples/mixed/firmware");
    let manifest = "[package]\nname = 'heater'\nversion = '0.1.0'\nedition = '2024'\n\
        [features]\nvendored = []\n[build-dependencies]\ncmake = '0.1.54'\n";
    project.write("Cargo.toml", manifest);
    project.write("src/lib.rs", "");
    let build = "cmake::Config::new(\".\").build_target(\"heater\").build();";
    project.write(
        "build.rs",
        &format!("fn main() {{ if cfg!(feature = \"vendored\") {{ {build} }} }}"),
    );

    project.evocov(&["list"]).refuses("Cargo.toml", "compiled any C", "--features");
    project.evocov(&["list", "--package", "heatr"]).refuses("--package", "heatr", "`heater`");
    project.generate(&["--manifest-path", "Cargo.toml", "--features", "vendored"]).exits(0);
    assert_eq!(project.tested_functions("heater.c"), ["heater_step"]);
}

#[test]
fn a_compiler_that_is_named_by_its_full_path_is_seen() {
    let project = Project::empty();
    let manifest = "[package]\nname = 'two'\nversion = '0.1.0'\nedition = '2024'\n\
        [build-dependencies]\ncc = '1.2'\n";
    project.write("Cargo.toml", manifest);
    project.write("src/lib.rs", "");
    project.write("usual.c", "int usual(void) { return 1; }\n");
    project.write("named.c", "int named(void) { return sizeof LABEL; }\n");
    let script = r#"fn main() {
        cc::Build::new().file("usual.c").compile("usual");
        cc::Build::new().compiler("/usr/bin/gcc").define("LABEL", "\"a b\"").file("named.c").compile("named");
    }"#;
    project.write("build.rs", script);
    project.evocov(&["list"]).exits(0).says("usual (").says("named (").never_says("@");
}
