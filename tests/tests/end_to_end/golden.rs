//! Golden files of the emitted tests, which are also built and run.
//!
//! The suites in `tests/projects/golden_*` are stored, so no search takes part. After a change to an
//! emitter, review the new files with `cargo insta review`, or take them all with `INSTA_UPDATE=always`.

use insta::assert_snapshot;
use serde_json::json;

use crate::support::Project;

fn c_project() -> Project {
    let project = Project::empty().with("tests/projects/golden_c");
    project.database(&["device.c", "checksum.c"], &[]);
    project
}

fn cxx_project() -> Project {
    let project = Project::empty().with("tests/projects/golden_cxx");
    let arguments = ["g++", "-std=c++17", "-c", "shop.cpp"];
    let entry = json!({ "directory": project.root, "file": "shop.cpp", "arguments": arguments });
    project.write("compile_commands.json", &json!([entry]).to_string());
    project
}

/// A unit of C and one of C++, each with public tests and an internal one.
pub fn public_project() -> Project {
    let project = Project::empty().with("tests/projects/golden_public");
    let entry = |compiler: &str, file: &str| json!({ "directory": project.root, "file": file, "arguments": [compiler, "-c", file] });
    let entries = json!([entry("gcc", "table.c"), entry("g++", "tally.cpp")]);
    project.write("compile_commands.json", &entries.to_string());
    project
}

/// The last line of a program in which all the stored tests of a unit pass.
fn all_pass(project: &Project, unit: &str) -> String {
    format!("{} Tests 0 Failures 0 Ignored", project.stored(unit, "test").len())
}

#[test]
fn unity_tests_are_as_reviewed_and_pass() {
    let project = c_project();
    project.build_emitted(&[]);
    assert_snapshot!("unity", project.read("emitted/test_device.c"));
    assert_snapshot!("unity_findings", project.read("emitted/findings_device.c"));
    project.ctest("built").exits(0).says(&all_pass(&project, "device.c"));
}

#[test]
fn googletest_tests_are_as_reviewed_and_pass() {
    let project = cxx_project();
    project.build_emitted(&[]);
    assert_snapshot!("googletest", project.read("emitted/test_shop.cpp"));
    project.ctest("built").exits(0).says(&all_pass(&project, "shop.cpp"));
}

#[test]
fn googletest_tests_fail_on_each_kind_of_recorded_effect() {
    let project = cxx_project();
    project.replace("shop.cpp", "delete number;", "(void)number;");
    project.replace("shop.cpp", "bye", "ciao");
    project.replace("shop.cpp", "levels[i] = 10 + i", "levels[i] = 10 + i + i / 19");
    project.replace(
        "shop.cpp",
        "void hush() { if (discount < 0)",
        "void hush() { if (discount <= 0)",
    );
    let checked = project.evocov(&["check"]).exits(1);
    for test in ["release_frees", "quit_exits", "fill_levels_long", "hush_calls_no_stub"] {
        checked.says(&format!("test_shop_{test} (shop::"));
    }
    checked.never_says("test_shop_idle_returns").never_says("does not compile");
}

#[test]
fn rust_tests_are_as_reviewed_and_pass() {
    let project = c_project();
    project.evocov(&["emit", "--framework", "rust", "--out", "golden"]).exits(0);
    assert_snapshot!("rust", project.read("golden/tests/device/main.rs"));
    assert_snapshot!("rust_names", project.read("golden/tests/device/c.rs"));
    assert_snapshot!("rust_shim", project.read("golden/tests/device/shim.c"));
    let passed = format!("ok. {} passed", project.stored("device.c", "test").len());
    project.cargo_in("golden", &["test"]).exits(0).says(&passed).never_says("warning");
}

#[test]
fn public_tests_are_as_reviewed_and_pass() {
    let project = public_project();
    project.build_emitted(&[]);
    assert_snapshot!("unity_public", project.read("emitted/test_table.c"));
    assert_snapshot!("unity_internal", project.read("emitted/test_table_internal.c"));
    assert_snapshot!("googletest_public", project.read("emitted/test_tally.cpp"));
    let printed = project.ctest("built").exits(0);
    printed.says("4 Tests 0 Failures 0 Ignored").says("2 Tests 0 Failures 0 Ignored");
    printed.says("table.c:internal").says("tally.cpp:internal");
}

#[test]
fn public_tests_in_rust_are_as_reviewed_and_see_a_leak() {
    let project = public_project();
    project.evocov(&["emit", "--framework", "rust", "--out", "public"]).exits(0);
    assert_snapshot!("rust_public", project.read("public/tests/table/main.rs"));
    project.cargo_in("public", &["test"]).exits(0).says("ok. 5 passed").never_says("warning");
    project.replace("table.c", "free(table->entries);", "");
    project.cargo_in("public", &["test"]).fails().says("3 passed; 2 failed").says("Leak: 1 block");
}
