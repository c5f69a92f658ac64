//! The C library: tests expect what the real program gives. `generated-harness/tests` compares each
//! model with the real function.

use serde_json::{Value, json};

use crate::support::{Printed, Project, assert_has};

fn generate_briefly(project: &Project) -> Printed {
    project.evocov(&["generate", "--budget", "5000", "--no-mutants"]).exits(0)
}

#[test]
fn files_are_read_back_and_what_only_computes_is_no_stub() {
    let project = Project::empty().with("tests/projects/library");
    project.database(&["computing.c", "files.c"], &[]);
    let generated = generate_briefly(&project);
    generated.says("32/32").says("1 finding:").says("out-of-bounds in overflows");
    generated.says("1 stub: quotactl").says("may return anything: quotactl.");

    let suite = project.read("evocov-suite/files.c.toml");
    for words in
        ["result = 1234", "rename state.new state", "mkdir cache 0700", "unlink core", "part-2"]
    {
        assert_has(&suite, words);
    }
    let suite = project.read("evocov-suite/computing.c.toml");
    for words in ["result = 123\n", "result = 2020", "8wo wide: No such file", "program: no input"]
    {
        assert_has(&suite, words);
    }
    // Neither an address nor the size of a comparison's result is the code's behaviour.
    let tests = project.stored("computing.c", "test");
    for function in ["prints_address", "orders"] {
        let test = tests.iter().find(|test| test["function"] == function).unwrap();
        assert_eq!(test["expect"], json!({}), "{test}");
    }

    project.replace("computing.c", "pthread_mutex_unlock(&mutex);", "");
    project.replace("files.c", "0700", "0777");
    let checked = project.evocov(&["check"]).exits(1);
    checked.says("(tariff) failed").says("(ensures_folder) failed");
}

#[test]
fn a_name_of_the_library_is_a_stub_if_the_project_declares_it_or_the_settings_say_so() {
    let source = "#include <pthread.h>\nint stat(int channel);\nstatic pthread_mutex_t mutex;\n\
        int poll_once(void) { pthread_mutex_lock(&mutex); return stat(2); }\n";
    let settings = "[stubs]\nalways = [\"pthread_mutex_*\"]\n";
    let project = Project::of(&[("board.c", source), ("evocov.toml", settings)]);
    project.database(&["board.c"], &[]);
    generate_briefly(&project).says("2 stubs: pthread_mutex_lock, stat").never_says("unknown");
    assert_has(&project.read("evocov-suite/board.c.toml"), "stat(2)");
}

/// The results that the suite expects of a function.
fn results_of(project: &Project, unit: &str, function: &str) -> Vec<Value> {
    let tests = project.stored(unit, "test").into_iter();
    let own = tests.filter(|test| test["function"] == function);
    own.map(|test| test["expect"]["values"]["result"].clone()).collect()
}

#[test]
fn each_run_starts_with_the_usual_rounding_and_the_search_raises_no_flag() {
    let project = Project::empty().with("tests/projects/library");
    project.database(&["rounding.c"], &["-frounding-math"]);
    let generated = project.evocov(&["generate", "--budget", "5000", "--fail-under", "100"]);
    generated.exits(0).never_says("finding").never_says("stub");
    for (function, result) in [("rounds_up", 3), ("rounds_as_usual", 2), ("divides_by_zero", 7)] {
        assert_eq!(results_of(&project, "rounding.c", function), [json!(result)], "{function}");
    }
    let compared = results_of(&project, "rounding.c", "compares");
    assert!(compared.iter().all(|result| *result == 0 || *result == 1), "{compared:?}");
    project.evocov(&["check"]).exits(0);
}

#[test]
fn the_parsers_and_walkers_of_glibc_give_what_the_real_ones_do() {
    let project = Project::empty().with("tests/projects/library");
    project.database(&["extensions.c"], &[]);
    generate_briefly(&project).never_says("warning").never_says("stub");
    let expected = [
        ("price", json!("\"(12.50)\"")),
        ("finds_digits", json!(406)),
        ("counts_files", json!(21)),
        ("expands", json!(4)),
        ("shouts", json!(2)),
        ("writes_wide", json!(52)),
        ("finds_user", json!(1042)),
        ("parses_own_words", json!(17)),
    ];
    for (function, result) in expected {
        let results = results_of(&project, "extensions.c", function);
        assert!(results.contains(&result), "{function}: {results:?}");
    }
    let suite = project.read("evocov-suite/extensions.c.toml");
    for words in ["tool 1.0", "Usage: tool [OPTION...]", "tool: unrecognized option '--bad'"] {
        assert_has(&suite, words);
    }
    // A command is beyond the model, so no test has one run.
    assert!(results_of(&project, "extensions.c", "runs_command").is_empty());
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
}

#[test]
fn crypt_is_real_if_the_settings_say_so() {
    let source = "#include <crypt.h>\nint hashes(void) { return crypt(\"secret\", \"ab\")[2]; }\n";
    let settings = "[stubs]\nnever = [\"crypt\"]\n";
    let project = Project::of(&[("login.c", source), ("evocov.toml", settings)]);
    generate_briefly(&project);
    assert_eq!(results_of(&project, "login.c", "hashes"), [json!(b'N')]);
}
