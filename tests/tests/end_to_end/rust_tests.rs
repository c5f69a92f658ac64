//! `emit --framework rust`.

use crate::support::{Project, assert_has};

const SOURCES: [&str; 6] = ["api.c", "bindings.c", "callback.c", "libc.c", "shapes.c", "stubs.c"];

#[test]
fn every_shape_of_test_passes_in_a_clean_crate() {
    let project = Project::named("a project")
        .with("tests/projects/api/api.c")
        .with("tests/projects/api/api.h")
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
    project.replace("bindings.h", "LIMIT 8", "LIMIT 9");
    project.replace("bindings.c", "return total;", "return *(volatile int *)0;");
    let tested = project.cargo_in("all", &["test", "--test", "bindings"]).fails();
    tested.says("left: 10").says("right: 9").says("Crashed with signal 11").says("... ok");

    project.replace(
        "bindings.c",
        "return LIMIT + 1;",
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

#[test]
fn names_and_typedefs_that_mislead_rust_still_give_passing_tests() {
    let sources = ["names.c", "sign.c", "wide.c"];
    let project = Project::empty().with("tests/projects/rust_names");
    project.database(&sources, &[]);
    project.generate(&[]).exits(0);
    project.evocov(&["emit", "--framework", "rust", "--out", "names"]).exits(0);

    let tested = project.cargo_in("names", &["test"]).exits(0);
    tested.never_says("warning");
    for source in sources {
        tested.says(&format!("ok. {} passed", project.stored(source, "test").len()));
    }
    let names = project.read("names/tests/names/main.rs");
    for words in ["c::type__2(", "c::address_of_f_2", "c::gru00f6u00dfe(", "struct's fields"] {
        assert_has(&names, words);
    }
}

#[test]
fn a_stale_copy_of_a_generated_header_fails_the_build() {
    let project = Project::empty();
    project.write("limit.c", "#include \"config.h\"\nint limit(void) { return LIMIT + 1; }\n");
    project.write("build/config.h", "#define LIMIT 8\n");
    project.database(&["limit.c"], &["-Ibuild"]);
    let database = project.read("compile_commands.json");
    project.write("build/compile_commands.json", &database);
    project.generate(&["-p", "build"]).exits(0);
    let emit = || project.evocov(&["emit", "-p", "build", "--framework", "rust", "--out", "stale"]);
    let test = || project.cargo_in("stale", &["test"]);
    let complaint = "../build/config.h differs from its copy evocov-sources/_build/config.h; \
        run `evocov emit` again";
    emit().exits(0);
    let root = project.root.to_str().unwrap();
    assert!(project.files("stale").values().all(|text| !text.contains(root)));
    test().exits(0);

    project.replace("build/config.h", "8", "9");
    test().fails().says(complaint);
    emit().exits(0);
    test().fails().says("left: 10");

    // Without the original the copy serves, and nothing is rebuilt until the original is back.
    std::fs::remove_dir_all(project.root.join("build")).unwrap();
    test().fails().says("left: 10");
    test().fails().says("left: 10").never_says("Compiling");
    project.write("build/config.h", "#define LIMIT 11\n");
    test().fails().says(complaint);
}
