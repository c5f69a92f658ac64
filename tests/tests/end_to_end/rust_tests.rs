//! `emit --framework rust`.

use crate::support::{Project, assert_has};

const SOURCES: [&str; 6] = ["api.c", "bindings.c", "callback.c", "libc.c", "shapes.c", "stubs.c"];

#[test]
fn every_shape_of_test_passes_in_a_clean_crate() {
    let project = Project::named("a project")
        .with("tests/projects/api/api.c")
        .with("tests/projects/bindings")
        .with("tests/projects/libc")
        .with("tests/projects/shapes")
        .with("tests/cases/callback.c")
        .with("tests/cases/stubs.c");
    project.database(&SOURCES, &[]);
    project.generate(&[]).exits(0);
    let emit = |files: &[&str]| {
        project.evocov(&[&["emit", "--framework", "rust", "--out", "all"], files].concat())
    };
    emit(&[]).exits(0).says("their bodies are in C");

    project.cargo_in("all", &["fmt", "--check"]).exits(0);
    project.cargo_in("all", &["clippy", "--all-targets", "--", "--deny", "warnings"]).exits(0);
    let tested = project.cargo_in("all", &["test"]).exits(0);
    for source in SOURCES {
        tested.says(&format!("ok. {} passed", project.stored(source, "test").len()));
    }
    let bindings = project.read("all/tests/bindings/main.rs");
    for words in [
        "type_",
        ".__bindgen_anon_2.",
        ".set_mode(",
        "assert_traps(c\"assert\"",
        "c::MODE_RUN",
        "end_of(",
    ] {
        assert_has(&bindings, words);
    }

    // A header's change rebuilds the C, and a test that crashes spoils no other.
    project.replace("bindings.h", "LIMIT 9", "LIMIT 10");
    project.replace("bindings.c", "return total;", "return *(volatile int *)0;");
    let tested = project.cargo_in("all", &["test", "--test", "bindings"]).fails();
    tested.says("left: 10").says("right: 9").says("Crashed with signal 11").says("... ok");

    project.replace(
        "bindings.c",
        "return LIMIT;",
        "{ int unlink(const char *); return unlink(\"kept\"); }",
    );
    project
        .cargo_in("all", &["test"])
        .fails()
        .says("imports that these tests do not confine: unlink");

    emit(&["stubs.c"]).exits(0);
    assert!(project.has("all/tests/stubs/main.rs") && !project.has("all/tests/bindings"));
    project.write("mine/Cargo.toml", "[package]\n");
    let refused = project.evocov(&["emit", "--framework", "rust", "--out", "mine"]);
    refused.refuses("Cargo.toml", "did not write", "a folder of its own");
}
