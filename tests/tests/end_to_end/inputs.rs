//! Any function gets tests: every kind of input, the C library, and state.

use crate::coverage::assert_covers_all;
use crate::support::{Project, Run, assert_has};

#[test]
fn every_kind_of_input_is_set_up() {
    let project = Project::empty().with("tests/projects/shapes");
    assert_covers_all(&project, &["shapes"]);
    project.evocov(&["check", "--cc", "clang -O2"]).exits(0);

    let tests = project.all_tests("emitted/test_shapes.c");
    for words in [
        "HEAP_FLEXIBLE(struct packet, ",
        "int values[4] = ",
        "aliased(&left, &left)",
        "container(&link.link)",
        "struct circle base = ",
        "TEST_ASSERT_EXACT_FLOAT(1.5f, value.real);",
        "TEST_ASSERT_EQUAL_STRING(\"two\", value.text);",
        "struct pair pair = { .first = 1, .second = 1 };\n\n    clear(&pair);",
        "first_of_with_arguments(",
        "ALIGNED char bytes",
    ] {
        assert_has(&tests, words);
    }
}

#[test]
fn the_c_library_is_modelled_and_its_outputs_are_asserted() {
    let project = Project::empty().with("tests/projects/libc");
    assert_covers_all(&project, &["libc"]).says("1 finding:").says("leak in loses");
    project.evocov(&["check", "--cc", "clang -O2", "--cc", "gcc -O2"]).exits(0);

    project.run("cmake", &["-S", "emitted", "-B", "found", "-DEVOCOV_FINDINGS=ON"]).exits(0);
    project.run("cmake", &["--build", "found"]).exits(0);
    let reproducers = project.root.join("found/findings_libc");
    project.run(reproducers.to_str().unwrap(), &["test_loses_leak"]).fails().says("LeakSanitizer");

    for (old, new) in
        [("alarm %d", "alert %d"), ("usage:", "use:"), ("EINVAL", "ERANGE"), ("VERBOSE", "LOUD")]
    {
        project.replace("libc.c", old, new);
    }
    let checked = project.evocov(&["check"]).exits(1);
    for function in ["report", "main", "refuse", "is_verbose"] {
        checked.says(&format!("({function}) failed"));
    }
}

/// One source of `tests/projects/environment`, which stands alone.
pub fn environment(source: &str) -> Project {
    let project = Project::empty().with(&format!("tests/projects/environment/{source}"));
    project.database(&[source], &[]);
    project
}

#[test]
fn ordinary_library_functions_are_no_stubs_and_their_accesses_are_checked() {
    let project = environment("library.c");
    let generated = project.evocov(&["generate", "--budget", "30000"]).exits(0);
    generated.says("6/6").says("1 branch open").never_says("stub");
    // The sanitizers do not look into `explicit_bzero`, so only the search sees this one.
    project.evocov(&["findings", "--contrived"]).exits(0).says("out-of-bounds in wipe");

    let suite = project.read("evocov-suite/library.c.toml");
    assert_has(&suite, "voq in -x");
    assert_has(&suite, "5 3 1");
    assert_has(&suite, "Tue 2000-02-29 12:34:56 UTC /usr lib 31622400");
    let mut check = project.evocov_command();
    Run::of(check.env("TZ", "EAST-9").args(["check", "--cc", "clang -O2"])).exits(0);
}

#[test]
fn undefined_constants_atomic_flags_and_the_errno_of_stubs_are_inputs() {
    let project = environment("state.c");
    project.generate(&[]).exits(0).says("16/16");
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    let tests = project.all_tests("emitted/test_state.c");
    for words in [
        "table[3] = 7;",
        "WRITABLE(int, threshold) = 41;",
        "WRITABLE(struct limits[256], limits)[1].high = 9;",
        "TEST_ASSERT_TRUE(FLAG_IS_SET(guarded.lock));",
        "fake_libc.stub_errno[0] = 4;",
    ] {
        assert_has(&tests, words);
    }
    project.evocov(&["check", "--cc", "gcc -O2", "--cc", "clang -O2"]).exits(0);
}

#[test]
fn the_api_comes_before_statics_and_real_callees_before_scripted_ones() {
    let project = Project::of(&[
        (
            "box.h",
            "struct box;\nstruct box *box_new(int size);\nint box_size(const struct box *box);\nint sensor(void);\n",
        ),
        (
            "box.c",
            "#include <stdlib.h>\n#include \"box.h\"\nstruct box { int size; };\n\
             struct box *box_new(int size) { struct box *box = malloc(sizeof *box); if (box) box->size = size; return box; }\n\
             int box_size(const struct box *box) { return box->size; }\n\
             int sensor(void) { return 0; }\n",
        ),
        (
            "user.c",
            "#include \"box.h\"\nstatic int armed, unreachable;\nvoid arm(void) { armed = 1; }\n\
             int fire(void) { return armed ? 1 : 0; }\n\
             int secret(void) { return unreachable == 5 ? 1 : 0; }\n\
             int is_large(const struct box *box) { return box_size(box) > 10 ? 1 : 0; }\n\
             int is_faulty(void) { return sensor() < 0 ? 1 : 0; }\n",
        ),
    ]);
    project.evocov(&["generate", "--budget", "50000", "user.c"]).exits(0).says("8/8");
    project.build_emitted(&[]);
    project.ctest("built").exits(0);

    let tests = project.all_tests("emitted/test_user.c");
    assert_has(&tests, "    arm();\n\n    int result = fire();");
    assert_has(&tests, "struct box *box = box_new(11);\n\n    int result = is_large(box);");
    let notes: Vec<_> = tests.lines().filter(|line| line.starts_with(" * S")).collect();
    let scripted = " * Scripts the results of a real function, which is not run: sensor. */";
    assert_eq!(notes, [" * Sets internal state directly: unreachable. */", scripted]);
}

#[test]
fn the_way_that_a_source_is_saved_changes_nothing() {
    let source = b"/* gr\xF6\xDFe */\n#include <string.h>\nint odd(const char *text)\n{\n    \
        if (strcmp(text, \"*/ ?\\?/ %s \\\" \xE9\") == 0)\n        return 1;\n    return 0;\n}\n";
    let with_crlf = source.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\r\n"[..]);
    let forms = [
        ("plain", source.to_vec()),
        ("d\u{E9}j\u{E0} vu", [b"\xEF\xBB\xBF", &with_crlf[..]].concat()),
    ];
    let [plain, saved] = forms.map(|(folder, bytes)| {
        let project = Project::named(folder);
        std::fs::write(project.root.join("odd.c"), bytes).unwrap();
        project.database(&["odd.c"], &["-std=c99"]);
        project.generate(&[]).exits(0).says("2/2");
        project.build_emitted(&[]);
        project.ctest("built").exits(0);
        (project.files("evocov-suite"), project.read("emitted/test_odd.c"))
    });
    assert_has(&plain.1, r#"odd("*/ ?\?/ %s \" \xE9")"#);
    assert_eq!(plain, saved);
}

#[test]
fn a_function_of_another_unit_is_stubbed_out_only_where_it_cannot_run() {
    let project = Project::of(&[
        (
            "log.c",
            "static int *slots;\nint notes;\nvoid record(int event) { *slots = event; }\nvoid note(void) { notes++; }\n",
        ),
        (
            "user.c",
            "void record(int event);\nvoid note(void);\n\
             int step(int event) { note(); if (event != 7) return 0; record(event); return 1; }\n",
        ),
    ]);
    project.generate(&["user.c"]).exits(0).says("2/2");
    assert_has(&project.read("evocov-suite/user.c.toml"), "stubs.record = {}");
    project.generate(&["user.c"]).exits(0).says("(0 new)");
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
    let tests = project.all_tests("emitted/test_user.c");
    for words in
        ["Keeps a real function from running: record.", "STUB_OUT(record);", "\"record(7)\""]
    {
        assert_has(&tests, words);
    }
    assert_eq!(tests.matches("STUB_OUT").count(), 1);

    project.evocov(&["emit", "--framework", "rust", "--out", "crate", "user.c"]).exits(0);
    assert_has(&project.read("crate/tests/user/main.rs"), "stubs::record.stub_out();");
    project.cargo_in("crate", &["test"]).exits(0).says("ok. 2 passed");

    project.replace(
        "log.c",
        "void record(int event) { *slots = event; }",
        "int record(int event) { return *slots = event; }",
    );
    project.replace("user.c", "void record", "int record");
    project.evocov(&["check"]).exits(0).says("the function `record` has another type");
    project.evocov(&["accept", "--yes"]).exits(0);
    project.replace("user.c", "record(event)", "record(event + 1)");
    project.evocov(&["check"]).exits(1).says("record(8)");
}

#[test]
fn no_stub_gets_past_a_guard_or_hides_an_overflow() {
    let project = Project::of(&[
        (
            "lib.c",
            "#include <assert.h>\n#include <stdlib.h>\n#include <string.h>\n\
             int deaths;\nstatic void leave(void) { exit(1); }\nvoid die(void) { deaths++; leave(); }\n\
             void require(int holds) { assert(holds); }\n\
             void copy(char *to, const char *from) { strcpy(to, from); }\n",
        ),
        (
            "user.c",
            "void die(void);\nvoid require(int holds);\nvoid copy(char *to, const char *from);\n\
             int dead(int n) { if (n < 0) die(); return n < -5 ? 1 : 0; }\n\
             int barred(int n) { require(n != 0); return n == 0 ? 1 : 0; }\n\
             int greet(int formal) { char name[4]; if (formal) copy(name, \"Professor\"); return 0; }\n",
        ),
    ]);
    project.generate_strong(&["user.c"]).exits(0).says("5/8").says("out-of-bounds in copy");
    assert!(project.stored("user.c", "test").iter().all(|test| test["stubs"].is_null()));
}

#[test]
fn an_untyped_block_gets_the_header_that_the_code_looks_for_before_it() {
    let source = "\
#include <stddef.h>
struct payload { int length; };
struct slot { unsigned users; struct payload payload; };
static int is_shared(void *block)
{
    struct slot *slot = (struct slot *)((char *)block - offsetof(struct slot, payload));
    return slot->users == 2 ? 1 : 0;
}
";
    let project = Project::of(&[("slot.c", source)]);
    project.generate(&[]).exits(0).says("2/2");
    assert_has(&project.read("evocov-suite/slot.c.toml"), "&block.payload");
}
