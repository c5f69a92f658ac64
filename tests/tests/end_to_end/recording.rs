//! Recordings are true, past every limit.

mod endings;
mod proofs;

use serde_json::{Value, json};

use crate::support::{Project, assert_has};

const POWERPC: &str = "\
[[toolchain]]
name = 'powerpc'
cc = 'powerpc-linux-gnu-gcc -O2'
runner = 'qemu-ppc -L /usr/powerpc-linux-gnu'
";

fn generate_briefly(project: &Project) {
    project.generate(&["--no-solver"]).exits(0);
}

/// The functions whose tests are to notice the edit.
fn edited_functions(project: &Project, unit: &str, count: usize) -> Vec<String> {
    let mut functions = project.tested_functions(unit);
    functions.retain(|name| name != "fill_pool");
    assert_eq!(functions.len(), count, "{functions:?}");
    project.replace(unit, "#define EDIT 0", "#define EDIT 1");
    functions
}

#[test]
fn an_edit_past_each_cap_on_assertions_fails_a_test() {
    let project = Project::empty().with("tests/projects/long_outputs/long.c");
    project.database(&["long.c"], &[]);
    generate_briefly(&project);
    // Digests are of values, so they hold with another byte order, width and padding.
    project.write("evocov.toml", POWERPC);
    project.evocov(&["check"]).exits(0);
    project.write("evocov.toml", "");
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    let tests = project.read("emitted/test_long.c");
    assert_has(&tests, "EACH_INDEX(i, 32, 2999, DIGEST_INTEGER(samples[i]));");
    assert_has(&tests, "TEST_ASSERT_EXACT_LONG_DOUBLE(0.333333333333333333342L, result);");
    assert!(tests.lines().count() < 1500, "{tests}");
    project.evocov(&["emit", "--framework", "rust", "--out", "crate"]).exits(0);
    project.cargo_in("crate", &["test"]).exits(0);

    let functions = edited_functions(&project, "long.c", 20);
    let checked = project.evocov(&["check"]).exits(1);
    for function in functions {
        checked.says(&format!("({function}) failed"));
    }
}

#[test]
fn an_edit_past_each_cap_fails_a_test_of_cxx() {
    let project = Project::empty().with("tests/projects/long_outputs/long.cpp");
    let entry = json!({ "directory": project.root, "file": "long.cpp", "arguments": ["g++", "-c", "long.cpp"] });
    project.write("compile_commands.json", &json!([entry]).to_string());
    generate_briefly(&project);
    let functions = edited_functions(&project, "long.cpp", 6);
    let checked = project.evocov(&["check"]).exits(1);
    for function in functions {
        checked.says(&format!("({function}) failed"));
    }
}

#[test]
fn a_limit_of_evocov_is_neither_recorded_nor_a_finding() {
    let project = Project::empty().with("tests/projects/limits");
    project.database(&["limits.c"], &[]);
    // A large allocation costs many steps, which a small budget does not have.
    project.evocov(&["generate", "--no-mutants", "--function", "allocates_32_mib"]).exits(0);
    generate_briefly(&project);
    // Only a failure that the test asks for may change a result.
    let asks_for_nothing = |test: &&Value| {
        ["failing_allocations", "set", "stubs"].iter().all(|key| test[key].is_null())
    };
    let tests = project.stored("limits.c", "test");
    let mut recorded = Vec::new();
    for test in tests.iter().filter(asks_for_nothing) {
        assert_eq!(test["expect"]["values"]["result"], 1, "{test}");
        recorded.push(test["function"].as_str().unwrap());
    }
    for function in
        ["allocates_32_mib", "is_refused_all_memory", "aligns_to_64_kib", "opens_files_in_turn"]
    {
        assert!(recorded.contains(&function), "{function} is not among {recorded:?}");
    }
    let findings = project.stored("limits.c", "finding");
    assert!(findings.is_empty(), "{findings:?}");
}

#[test]
fn a_library_function_with_other_types_than_here_is_a_stub() {
    let source = "#include <math.h>\n#include <time.h>\n\
        int seconds(void) { return (int)difftime(100, 40); }\n\
        int root(void) { return (int)sqrtl(49.0L) + (int)sqrt(4.0); }\n\
        int year(void) { time_t zero = 0; struct tm date; return gmtime_r(&zero, &date) != 0; }\n";
    let project = Project::of(&[("age.c", source)]);
    let command = "arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb -c age.c";
    let entry = json!({ "directory": project.root, "file": "age.c", "command": command });
    project.write("compile_commands.json", &json!([entry]).to_string());
    project.generate(&["--suite", "suite"]).exits(0).says("3 stubs: difftime, gmtime_r, sqrtl");
    let suite = project.read("suite/age.c.toml");
    assert_has(&suite, "difftime(100, 40)");
    assert_has(&suite, "sqrtl(49)");
}

#[test]
fn a_strict_text_is_a_sentence_within_the_length_that_goes_with_it() {
    let source = "#include <stddef.h>\nconst unsigned char key[2] = { 1, 2 };\n\
        int parse(const unsigned char *text, size_t size, const unsigned char *other) {\n\
        if (!text || !other) return 0;\n\
        if (size != 3 || text == key) return -1;\n\
        if (other == text && other[3] == 7) return 2;\n\
        return text[size - 1] != 'c' ? -1 : 1; }\n";
    let settings =
        "[inputs.parameters]\n\"parse.text\" = { regex = \"abc\", near_misses = false }\n";
    let project = Project::of(&[("a.c", source), ("evocov.toml", settings)]);
    project.generate_strong(&[]).exits(0);
    let tests = project.stored("a.c", "test");
    let results = Vec::from_iter(tests.iter().map(|test| &test["expect"]["values"]["result"]));
    assert!(results.contains(&&json!(1)) && !results.contains(&&json!(-1)), "{tests:?}");

    // A stored test that gives a shorter length is stale.
    project.replace("evocov-suite/a.c.toml", "size = 3", "size = 2");
    project.evocov(&["check"]).exits(1).says("breaks the constraint");
}

#[test]
fn the_bytes_that_are_set_are_asserted_whatever_lies_beside_them() {
    let source = "#include <string.h>\nunsigned char out[8];\n\
        void frame(void) { out[0] = 0xAA; out[1] = 2; }\n\
        void half(void) { unsigned char part[8]; part[0] = 1; part[1] = 2; memcpy(out, part, 8); }\n";
    let project = Project::of(&[("a.c", source)]);
    generate_briefly(&project);
    let tests = project.stored("a.c", "test");
    let values = Vec::from_iter(tests.iter().map(|test| &test["expect"]["values"]));
    assert_eq!(values, [&json!({ "out[0]": [0xAA, 2] }), &json!({ "out[0]": [1, 2] })]);
}

#[test]
fn the_end_of_a_guessed_array_is_no_fault_but_that_of_a_known_one_is() {
    let source = "extern int table[], four[4];\n\
        int far(int i) { if (i >= 300 && i < 1000) return table[i]; return -1; }\n\
        int near(void) { const int *all = four; return all[4]; }\n";
    let project = Project::of(&[("arrays.c", source)]);
    project
        .generate(&["--verbose"])
        .exits(0)
        .says("open in far: i < 1000 is true")
        .says("out-of-bounds in near")
        .never_says("out-of-bounds in far");
}
