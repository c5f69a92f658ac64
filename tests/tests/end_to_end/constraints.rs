//! What the user says in `evocov.toml` about inputs, stubs, undefined behaviour and other tests.

use crate::support::{Project, assert_has};

/// Each `broken` branch is taken only by an input that breaks a constraint.
const PLANT: &str = r#"
#include <stddef.h>
#include <stdlib.h>
typedef unsigned char percent_t;
enum gear { PARK, DRIVE, REVERSE };
struct frame { unsigned char *data; int size; float gain; };
typedef struct motor { int magic; } motor_t;
int broken(void);
int adc(void);
int limit = 70, mode;
volatile int level;

motor_t *motor_open(void) { static motor_t only; only.magic = 77; return &only; }
int motor_run(motor_t *motor, percent_t duty)
{
    if (motor == NULL || motor->magic != 77 || duty > 100) return broken();
    return duty == 100 ? 1 : 0;
}
int shift(enum gear gear, int rpm)
{
    if (gear == PARK || gear > REVERSE || rpm < 500 || rpm > 8000 || limit != 70 || mode < 2 || mode > 3) return broken();
    return gear == REVERSE && rpm == 7777 && mode == 3 ? 1 : 0;
}
int last(const struct frame *frame)
{
    if (!frame || !frame->data || frame->size < 1 || frame->size > 8 || !(frame->gain >= 0.5f)) return broken();
    return frame->data[frame->size - 1] == 9 && frame->size == 8 ? 1 : 0;
}
int sense(void)
{
    int raw = adc(), polls = 0;
    while (level == 1 && polls < 50) polls++;
    if (raw < 10 || raw > 20 || level > 2 || (polls > 3 && polls < 50)) return broken();
    return raw == 15 && polls == 3 ? 1 : 0;
}
"#;

const RULES: &str = r#"
[inputs.parameters]
"shift.gear" = { values = ["DRIVE", "REVERSE"] }
"*.rpm" = { min = 500, max = 8000 }
"last.frame" = { non_null = true }
[inputs.globals]
limit = { fixed = true }
mode = { min = 2, max = 3 }
[inputs.fields]
"frame.data" = { non_null = true, length = "size" }
"frame.size" = { min = 1, max = 8 }
"frame.gain" = { min = 0.5 }
[inputs.types]
percent_t = { max = 100 }
motor_t = { factory = "motor_open" }
[inputs.results]
adc = { min = 10, max = 20 }
[inputs.volatiles]
level = { max = 2, max_delay = 3 }
"#;

#[test]
fn no_test_breaks_a_constraint_and_what_they_allow_is_still_covered() {
    let project = Project::of(&[("plant.c", PLANT)]);
    project.generate(&[]).exits(0);
    assert_has(&project.read("evocov-suite/plant.c.toml"), "broken()");

    project.write("evocov.toml", RULES);
    project.evocov(&["check"]).exits(1).says("breaks the constraint at evocov.toml:");
    project.evocov(&["accept", "--yes"]).exits(0);
    let printed = project.evocov(&["generate", "--budget", "40000", "--verbose"]).exits(0);
    for goal in ["duty == 100", "mode == 3", "frame->size == 8", "polls == 3"] {
        printed.never_says(&format!("{goal} is true\n"));
    }
    project.evocov(&["check"]).exits(0);
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    let tests = project.read("emitted/test_plant.c");
    assert!(!tests.contains("STUB_CALLS(broken)"), "{tests}");

    let listed = project.evocov(&["list"]).exits(0);
    listed.says("parameter int rpm: 500 to 8000 (evocov.toml:4)");
    listed.says("field frame->data: not null; size elements (evocov.toml:10)");
    listed.says("global limit: fixed at its initial value").says("a result of motor_open");
}

#[test]
fn a_rule_that_cannot_hold_is_refused_with_its_line_and_the_nearest_name() {
    let project = Project::of(&[("plant.c", PLANT)]);
    for (text, cause, remedy) in [
        ("[inputs.parameters]\n'shift.rmp' = { max = 3 }", "no parameter", "`shift.rpm`"),
        ("[inputs.globals]\nmode = { mx = 3 }", "unknown key", "`max`"),
        ("[inputs.globals]\nmode = { min = 4, max = 3 }", "empty", "swap"),
        ("[inputs.types]\npercent_t = { min = 300 }", "empty", "its type"),
        ("[inputs.fields]\n'frame.data' = { length = 'sise' }", "no integer", "`size`"),
        ("[inputs.globals]\nmode = { non_null = true }", "makes no sense", "pointers"),
        ("[stubs]\nalways = ['motor_opn']", "no function", "`motor_open`"),
        ("[tests]\nset_up = 'sens'", "no function", "`sense`"),
        ("[tests]\ntolerate = ['signed-shifts']", "unknown class", "`signed-shift`"),
        ("[target]\nabi = 'arm-none'", "unknown ABI", "`arm-none-eabi`"),
    ] {
        project.write("evocov.toml", text);
        project.generate(&[]).refuses("evocov.toml:2", cause, remedy);
    }
    assert!(!project.has("evocov-suite"));
}

#[test]
fn init_writes_settings_whose_every_example_is_well_formed() {
    let project = Project::of(&[
        ("plant.c", PLANT),
        ("tests/hal_stubs.c", ""),
        ("tests/tree_spec.c", ""),
        ("tests/json.abnf", "json = \"1\"\n"),
        ("tests/vendor-headers/a.h", ""),
    ]);
    project.evocov(&["init"]).exits(0);
    project.evocov(&["list"]).exits(0);
    project.evocov(&["init"]).refuses("evocov.toml", "exists", "edit it");

    let text = project.read("evocov.toml");
    let lines = text
        .lines()
        .map(|line| line.strip_prefix('#').filter(|rest| !rest.starts_with(' ')).unwrap_or(line));
    project.write("evocov.toml", &Vec::from_iter(lines).join("\n"));
    project.evocov(&["doctor"]).exits(0).says("ok       cortex-m3");
}

#[test]
fn stubs_and_fixtures_are_the_users_to_choose() {
    let app = "int scale(void), offset(void), sensor(void);\nextern int is_up;\nvoid fail(int);\n\
        static int trace(void) { return 5; }\n\
        int run(int n) { if (n == 3) fail(n); return is_up * 1000 + scale() + offset() + sensor() + trace(); }\n";
    let lib = "int is_up;\nint scale(void) { return 100; }\nint offset(void) { return 20; }\nint sensor(void) { return 9; }\n\
        void fail(int n) { is_up = n; }\nvoid boot(void) { is_up = 2; }\n";
    let project = Project::of(&[("app.c", app), ("lib.c", lib)]);
    project.write("own.c", "int sensor(void) { return 3; }\n");
    let settings = "[stubs]\nother_units = true\nnever = ['scale']\nalways = ['trace']\nsources = ['own.c']\n\
        [tests]\nset_up = 'boot'\ntraps = ['fail']\n";
    project.write("evocov.toml", settings);
    project.generate(&["app.c"]).exits(0);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
    let tests = project.read("emitted/test_app.c");
    for words in [
        "INT(2103, result)",
        "STUB_CALLS(offset)",
        "STUB_CALLS(stub_trace)",
        "TEST_ASSERT_TRAPS(\"fail\", run(3))",
    ] {
        assert_has(&tests, words);
    }
}

#[test]
fn the_summary_says_what_tolerance_would_unlock_and_then_states_it() {
    let project = Project::of(&[("q.c", "int q8(short n) { return n < 0 ? n << 8 : 0; }\n")]);
    project
        .generate(&[])
        .exits(0)
        .says("1/2")
        .says("[\"signed-shift\"] in [tests] could unlock up to 1 branch");
    project.write("evocov.toml", "[tests]\ntolerate = ['signed-shift']\n");
    project
        .generate(&[])
        .exits(0)
        .says("2/2")
        .says("Tolerated undefined behaviour: signed-shift")
        .never_says("finding");
}

#[test]
fn only_the_gaps_of_an_lcov_file_get_tests() {
    let source = "int done(int n) { return n > 3 ? 1 : 2; }\nint half(int n)\n{\n    if (n == 1)\n        return 4;\n    return n == 7 ? 5 : 6;\n}\n";
    let project = Project::of(&[("src/a.c", source)]);
    let records = "SF:/ci/src/a.c\nDA:1,2\nBRDA:1,0,0,1\nBRDA:1,0,1,1\nDA:4,2\nBRDA:4,0,0,1\nBRDA:4,0,1,1\nDA:5,1\nDA:6,1\nBRDA:6,0,0,0\nBRDA:6,0,1,1\nend_of_record\n";
    project.write("old.info", records);
    project
        .generate_strong(&["--lcov", "old.info", "--fail-under", "100"])
        .exits(0)
        .says("3 more branches");
    let tests = project.stored("src/a.c", "test");
    assert!(
        tests.iter().all(|test| test["covers"].as_str().unwrap().starts_with("n == 7")),
        "{tests:?}"
    );

    project.write("old.info", &records.replace("a.c", "b.c"));
    project.generate(&["--lcov", "old.info"]).refuses("lcov", "no source", "SF:");
}
