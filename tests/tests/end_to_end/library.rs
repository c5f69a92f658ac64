//! The C library: tests expect what the real program gives. `generated-harness/tests` compares each
//! model with the real function.

use serde_json::json;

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
