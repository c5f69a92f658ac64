//! Tests are written in the code's own words: its constants, its members and its callbacks.

use crate::support::{Project, assert_has};

const VALVE: &str = "#define BIT(n) (1u << (n))
#define KIND_GATE 1
#define KIND_BALL 2
#define IS_LOCKED BIT(8)
#define E_KIND (-22)
#define MOST_TURNS 7
#define UNRELATED 5
enum drive { DRIVE_OFF, DRIVE_FAST };
struct valve { unsigned type; };
void set_drive(enum drive drive, const char *why);
int valve_lock(struct valve *valve, int kind);
int valve_turns(int turns);
";

const VALVE_SOURCE: &str = r#"#include "valve.h"
int valve_lock(struct valve *valve, int kind)
{
    if (kind != KIND_BALL)
        return E_KIND;
    valve->type = kind;
    valve->type |= IS_LOCKED;
    set_drive(DRIVE_FAST, "100%d");
    return 5;
}
int valve_turns(int turns) { return turns > MOST_TURNS ? MOST_TURNS : UNRELATED - 1; }
"#;

fn emitted(project: &Project) -> String {
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    let files = project.files("emitted").into_iter();
    files.filter(|(name, _)| name.starts_with("test_")).map(|(_, text)| text).collect()
}

#[test]
fn renumbering_a_label_fails_no_test_and_moving_a_limit_does() {
    let project = Project::of(&[("valve.h", VALVE), ("valve.c", VALVE_SOURCE)]);
    project.generate_strong(&[]).exits(0);

    let tests = emitted(&project);
    for words in [
        "test_valve_lock_returns_e_kind_when_kind_is_not_kind_ball(",
        "valve_lock(&valve, KIND_BALL)",
        "(KIND_BALL | IS_LOCKED, valve.type)",
        r#"CALL_TEXT("set_drive(%d, \"100%d\")", DRIVE_FAST)"#,
        "TEST_ASSERT_EQUAL_INT(5, result)",
    ] {
        assert_has(&tests, words);
    }
    for (old, new) in
        [("BALL 2", "BALL 4"), ("BIT(8)", "BIT(9)"), ("-22", "-9"), ("OFF,", "OFF, DRIVE_SLOW,")]
    {
        project.replace("valve.h", old, new);
    }
    project.evocov(&["check"]).exits(0);

    project.replace("valve.h", "MOST_TURNS 7", "MOST_TURNS 6");
    project.evocov(&["check"]).exits(1).says("valve_turns").never_says("valve_lock");
}

#[test]
fn a_log_of_calls_with_numbers_still_passes() {
    let project = Project::of(&[("valve.h", VALVE), ("valve.c", VALVE_SOURCE)]);
    project.generate(&[]).exits(0);

    project.replace("evocov-suite/valve.c.toml", "set_drive(DRIVE_FAST", "set_drive(1");

    project.evocov(&["check"]).exits(0);
}

#[test]
fn googletest_spells_constants_with_the_types_of_their_places() {
    let header = "#define MODE_READ 1
        #define MODE_SYNC 8
        enum class Tone { low, high };
        void beep(Tone tone);
        unsigned open_mode(int mode);";
    let source = "#include \"mode.hpp\"
        unsigned open_mode(int mode) {
            if (mode != MODE_READ) return 0;
            beep(Tone::high);
            return MODE_READ | MODE_SYNC;
        }";
    let project = Project::of(&[("mode.hpp", header), ("mode.cpp", source)]);
    let arguments = ["g++", "-c", "mode.cpp"];
    let entry = serde_json::json!([{ "directory": project.root, "file": "mode.cpp", "arguments": arguments }]);
    project.write("compile_commands.json", &entry.to_string());
    project.generate(&[]).exits(0);

    let tests = emitted(&project);
    assert_has(&tests, "open_mode(MODE_READ)");
    assert_has(&tests, "static_cast<unsigned>(MODE_READ | MODE_SYNC)");
    assert_has(&tests, r#"CALL_TEXT("beep(%d)", Tone::high)"#);
}

#[test]
fn a_union_is_set_and_asserted_through_the_members_that_the_code_uses() {
    let source = "struct span { int from, to; };
        struct cell { int kind; union { const char *text; struct span *span; long id, serial; } as; };
        int is_forward(const struct cell *cell) {
            if (cell->kind == 1) return cell->as.text[0] == '#';
            return cell->as.span->from < cell->as.span->to ? 2 : 3;
        }
        void stamp(struct cell *cell) { cell->as.serial = 77; }";
    let project = Project::of(&[("cell.c", source)]);
    project.generate(&[]).exits(0);

    let tests = emitted(&project);
    assert_has(&tests, ".as.span = &span");
    assert_has(&tests, "(77, cell.as.serial)");
    assert_eq!(tests.matches(".as.text").count(), tests.matches(".kind = 1").count(), "{tests}");
}

#[test]
fn each_callback_gets_the_fake_of_its_own_name() {
    let source = "struct settings { int (*on_url)(int); int (*on_body)(int); };
        int twice(int n) { return n % 100 * 2; }
        int feed(const struct settings *settings) {
            if (settings->on_url(1)) return 1;
            return settings->on_body(2) ? 2 : 0;
        }";
    let project = Project::of(&[("feed.c", source)]);
    project.generate_strong(&[]).exits(0);

    let tests = emitted(&project);
    for field in ["on_url", "on_body"] {
        let own = tests.matches(&format!(".{field} = fake_{field}")).count();
        assert!(own > 0 && own == tests.matches(&format!(".{field} = ")).count(), "{tests}");
    }
}

#[test]
fn a_text_whose_contents_do_not_matter_is_a_word() {
    let source =
        "const char *last;\nint remember(const char *key) { last = key; return key ? 1 : 0; }";
    let project = Project::of(&[("memo.c", source)]);
    project.generate(&[]).exits(0);

    assert_has(&emitted(&project), "\"alpha\"");
}
