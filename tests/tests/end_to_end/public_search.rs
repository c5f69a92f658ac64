//! What the public search learns of an interface, and the states that it reaches by calls alone.

use std::collections::BTreeSet;

use crate::support::{Project, assert_has};

/// Generates public tests alone, which must take `goals`, and gives the emitted file of `unit`.
fn public_tests(files: &[(&str, &str)], unit: &str, goals: &str) -> String {
    let project = Project::of(files);
    let source = format!("{unit}.c");
    project
        .evocov(&["generate", "--public-only", "--no-mutants", "--budget", "50000", &source])
        .exits(0)
        .says(goals);
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    assert!(!project.has(&format!("emitted/test_{unit}_internal.c")));
    project.read(&format!("emitted/test_{unit}.c"))
}

#[test]
fn a_parser_of_another_unit_builds_the_objects_of_a_test() {
    let header = "\
struct version;
struct version *version_parse(const char *text);
void version_free(struct version *version);
int version_is_stable(const struct version *version);
";
    let private = "struct version { int major; int is_beta; };\n";
    let parser = r#"#include <stdlib.h>
#include <string.h>
#include "version.h"
#include "version_private.h"
struct version *version_parse(const char *text)
{
    struct version *version = text && text[0] == 'v' ? malloc(sizeof *version) : NULL;
    if (version) {
        version->major = text[1];
        version->is_beta = strcmp(text + 1, "-beta") == 0;
    }
    return version;
}
void version_free(struct version *version) { free(version); }
"#;
    let user = r#"#include "version.h"
#include "version_private.h"
int version_is_stable(const struct version *version) { return version->is_beta ? 0 : 1; }
"#;
    let files = [
        ("version.h", header),
        ("version_private.h", private),
        ("parse.c", parser),
        ("stable.c", user),
    ];
    let tests = public_tests(&files, "stable", "2/2");
    assert_has(&tests, "version_parse(\"v-beta\")");
    assert_has(&tests, "version_free(");
    assert!(!tests.contains("->is_beta =") && !tests.contains(".is_beta ="), "{tests}");
}

#[test]
fn a_decoder_is_given_what_its_encoder_wrote() {
    let header = "\
#include <stddef.h>
size_t frame_encode(unsigned char kind, unsigned char *frame, size_t size);
int frame_decode(const unsigned char *frame, size_t size);
";
    let source = r#"#include "frame.h"
static unsigned char mix(unsigned char state, size_t at) { return (unsigned char)(state * 167 + at * 29 + 13); }
size_t frame_encode(unsigned char kind, unsigned char *frame, size_t size)
{
    if (size < 8)
        return 0;
    frame[0] = kind;
    for (size_t at = 1; at < 8; at++)
        frame[at] = mix(frame[at - 1], at);
    return 8;
}
int frame_decode(const unsigned char *frame, size_t size)
{
    unsigned wrong = 0;
    if (size < 8)
        return -1;
    for (size_t at = 1; at < 8; at++)
        wrong = wrong * 257 + (frame[at] ^ mix(frame[at - 1], at)) % 251;
    return wrong * 2654435761u == 0 ? 1000 : -2;
}
"#;
    let tests = public_tests(&[("frame.h", header), ("frame.c", source)], "frame", "10/10");
    assert_has(&tests, "(1000, result)");
}

#[test]
fn a_step_function_is_driven_through_its_inputs_with_the_shipped_calibration() {
    let header = "\
struct inputs { int button; };
struct outputs { int lamp; };
struct calibration { int presses; };
extern struct inputs lamp_in;
extern struct outputs lamp_out;
extern struct calibration lamp_calibration;
void lamp_initialize(void);
void lamp_step(void);
";
    let source = r#"#include "lamp.h"
struct inputs lamp_in;
struct outputs lamp_out;
struct calibration lamp_calibration = { 3 };
static int before, presses;
void lamp_initialize(void) { before = presses = 0; }
void lamp_step(void)
{
    if (lamp_in.button > before)
        presses++;
    before = lamp_in.button;
    if (presses > lamp_calibration.presses)
        lamp_out.lamp = 77;
}
"#;
    let tests = public_tests(&[("lamp.h", header), ("lamp.c", source)], "lamp", "4/4");
    assert_has(&tests, "(77, lamp_out.lamp)");
    assert!(!tests.contains("lamp_calibration.presses ="), "{tests}");
}

#[test]
fn a_character_gets_whole_past_a_check_of_the_encoding() {
    let source = r#"#include "text.h"
static int is_utf8(const unsigned char *text)
{
    unsigned wrong = 0;
    for (int left = 0; ; text++) {
        static const signed char lengths[16] = { 0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1, -1, 1, 1, 2, 3 };
        int length = lengths[*text >> 4];
        wrong |= (left > 0) ^ (length < 0);
        left = length + (length < 0) * left;
        if (!*text)
            return !wrong;
    }
}
int starts_with_euro(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    return is_utf8(at) && at[0] == 0xE2 && at[1] == 0x82 && at[2] == 0xAC;
}
"#;
    let header = "int starts_with_euro(const char *text);\n";
    let tests = public_tests(&[("text.h", header), ("text.c", source)], "text", "10/10");
    assert_has(&tests, "(1, result)");
}

#[test]
fn a_number_in_a_text_gets_to_the_edge_of_its_range() {
    let source = r#"#include <errno.h>
#include <stdlib.h>
#include "number.h"
int is_out_of_range(const char *text)
{
    errno = 0;
    (void)strtod(text, NULL);
    return errno == ERANGE ? 55 : 0;
}
"#;
    let header = "int is_out_of_range(const char *text);\n";
    let tests = public_tests(&[("number.h", header), ("number.c", source)], "number", "2/2");
    assert_has(&tests, "(55, result)");
}

const COUNTER_HEADER: &str = "\
typedef void *counter_t;
counter_t counter_open(int start);
int counter_next(counter_t counter);
int counter_skip(counter_t counter);
int counter_add(counter_t counter, counter_t other);
void counter_close(counter_t counter);
";
const COUNTER_SOURCE: &str = r#"#include <stdlib.h>
#include "counter.h"
struct counter { int value; };
counter_t counter_open(int start)
{
    struct counter *counter = malloc(sizeof *counter);
    if (counter)
        counter->value = start & 15;
    return counter;
}
int counter_next(counter_t handle)
{
    struct counter *counter = handle;
    if (!counter)
        return -1;
    return counter->value > 9 ? 0 : ++counter->value;
}
int counter_skip(counter_t handle) { counter_next(handle); return counter_next(handle); }
int counter_add(counter_t handle, counter_t other)
{
    return ((struct counter *)handle)->value += ((struct counter *)other)->value;
}
void counter_close(counter_t handle) { free((struct counter *)handle); }
"#;

#[test]
fn an_untyped_handle_comes_from_its_maker_and_is_neither_null_nor_passed_twice_without_need() {
    let files = [("counter.h", COUNTER_HEADER), ("counter.c", COUNTER_SOURCE)];
    let tests = public_tests(&files, "counter", "6/6");
    let makers_for = |function: &str| {
        let name = format!("static void test_{function}");
        let test = tests.split(&name).nth(1).unwrap_or_else(|| panic!("{tests}"));
        test.split("\n}\n").next().unwrap().matches("counter_open(").count()
    };
    assert_eq!((makers_for("counter_skip"), makers_for("counter_add")), (1, 2), "{tests}");
    assert_eq!(makers_for("counter_close"), 1, "{tests}");
    assert_has(&tests, "counter_next(NULL)");
    assert!(!tests.contains("struct counter"), "{tests}");
}

/// A library of two modules, whose start-up function first runs `first`.
fn library_tests(first: &str) -> String {
    let header = "void net_init(void);\nvoid route_init(void);\nint route_find(int address);\n";
    let start = format!(
        "#include \"net.h\"\n#include \"net_private.h\"\nint net_delay = 2147483647;\n\
         void net_init(void) {{ {first} pool_init(); route_init(); }}\n"
    );
    let pool =
        "#include \"net_private.h\"\nint pool_size;\nvoid pool_init(void) { pool_size = 4; }\n";
    let route = "#include \"net.h\"\n#include \"net_private.h\"\nstatic int gateway;\n\
                 void route_init(void) { gateway = 9; }\n\
                 int route_find(int address) { return address < pool_size ? address : gateway; }\n";
    let files = [
        ("net.h", header),
        ("net_private.h", "extern int pool_size;\nvoid pool_init(void);\n"),
        ("net.c", &start),
        ("pool.c", pool),
        ("route.c", route),
    ];
    public_tests(&files, "route", "2/2")
}

#[test]
fn a_test_starts_the_library_as_a_program_does_unless_that_goes_wrong() {
    assert_has(&library_tests(""), "net_init();");
    let tests = library_tests("net_delay++;");
    assert_has(&tests, "route_init();\n\n    int result = route_find(");
    assert!(!tests.contains("net_init("), "{tests}");
}

const LIST_HEADER: &str = "\
struct list;
struct list *list_new(void);
void list_free(struct list *list);
int list_add(struct list *list, int value);
int list_drop_first(struct list *list);
int list_digits(const struct list *list);
long seed_from_clock(void);
";
const LIST_SOURCE: &str = r#"#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "list.h"
struct list { int count; unsigned char items[4]; long seed; };
struct list *list_new(void)
{
    struct list *list = calloc(1, sizeof *list);
    if (list)
        list->seed = seed_from_clock();
    return list;
}
void list_free(struct list *list) { free(list); }
int list_add(struct list *list, int value)
{
    if (list->count == 4) {
        errno = ENOSPC;
        return -1;
    }
    list->items[list->count++] = (unsigned char)value;
    return 0;
}
int list_drop_first(struct list *list)
{
    if (list->count == 0)
        return -1;
    memmove(list->items, list->items + 1, (size_t)--list->count);
    return 0;
}
int list_digits(const struct list *list)
{
    int digits = 0;
    for (int at = 0; at < list->count; at++)
        digits = digits * 100 + list->items[at] % 100;
    return digits;
}
"#;

#[test]
fn a_containers_tests_show_its_order_and_nothing_of_how_it_was_prepared() {
    let project = Project::of(&[("list.h", LIST_HEADER), ("list.c", LIST_SOURCE)]);
    project.generate_strong(&["--public-only"]).exits(0);
    let tests = project.stored("list.c", "test");
    let asserting = |is_asserted: &dyn Fn(&serde_json::Value) -> bool| {
        let tests = tests.iter().filter(|test| is_asserted(&test["expect"]));
        let called = tests.map(|test| test["calls"].as_array().unwrap().last().unwrap());
        BTreeSet::from_iter(called.map(|call| call["function"].as_str().unwrap()))
    };
    assert_eq!(asserting(&|expect| !expect["stub_counts"].is_null()), ["list_new"].into());
    assert_eq!(
        asserting(&|expect| !expect["values"]["evocov_errno"].is_null()),
        ["list_add"].into()
    );

    let shifted = "memmove(list->items, list->items + 1, (size_t)--list->count);";
    project.replace("list.c", shifted, "list->items[0] = list->items[--list->count];");
    project.evocov(&["check"]).exits(1).says("(list_drop_first) failed");
}

#[test]
fn a_state_that_no_call_builds_is_filled_by_hand_past_a_check_that_public_inputs_meet() {
    let source = r#"#include <stddef.h>
#include "lease.h"
struct lease { int holders; void *self; struct ticket ticket; };
struct ticket *lease_take(void)
{
    static struct lease only;
    only.self = &only;
    only.holders = 1;
    return &only.ticket;
}
int lease_end(void *ticket)
{
    struct lease *lease = (struct lease *)((char *)ticket - offsetof(struct lease, ticket));
    if (lease->self != lease)
        return -1;
    return lease->holders > 1 ? 77 : 0;
}
"#;
    let header = "struct ticket { long number; };\nstruct ticket *lease_take(void);\nint lease_end(void *ticket);\n";
    let project = Project::of(&[("lease.h", header), ("lease.c", source)]);
    project.evocov(&["generate", "--no-mutants", "--no-solver", "--fail-under", "100"]).exits(0);
}

#[test]
fn a_read_of_freed_memory_fails_check_although_the_result_is_the_same() {
    let source = "#include <stdlib.h>\nint twice(unsigned char n)\n{\n    int *cell = calloc(8, sizeof *cell);\n\
        if (!cell) return -1;\n    int spare = cell[7];\n    free(cell);\n    return 2 * n + (spare & 0);\n}\n";
    let project = Project::of(&[("twice.c", source)]);
    project.generate(&[]).exits(0);
    project.evocov(&["check"]).exits(0);
    project.replace("twice.c", "free(cell);", "free(cell);\n    spare = cell[7];");
    project.evocov(&["check"]).exits(1).says("heap-use-after-free");
    project.evocov(&["accept", "--yes"]).exits(1).says("--remove-crashing");
}

#[test]
fn a_guard_that_changes_the_result_only_for_some_inputs_gets_a_test_that_needs_it() {
    let source = "int rate(int is_member, int age)\n{\n    if (is_member == 0)\n        return 10;\n\
        return age == 70 ? 5 : 10;\n}\n";
    let project = Project::of(&[("rate.c", source)]);
    project.generate_strong(&[]).exits(0);
    project.replace("rate.c", "is_member == 0", "0");
    project.evocov(&["check"]).exits(1);
}

#[test]
fn a_parser_that_goes_on_where_it_stopped_starts_from_its_initialiser() {
    let header = "struct lexer { int state, depth, lines, words; };\n\
        void lexer_init(struct lexer *lexer);\nint lexer_feed(struct lexer *lexer, char next);\n";
    let source = r#"#include "lexer.h"
void lexer_init(struct lexer *lexer) { lexer->state = 1; lexer->depth = lexer->lines = lexer->words = 0; }
int lexer_feed(struct lexer *lexer, char next)
{
    int was = lexer->state;
    lexer->depth = next;
    lexer->lines = lexer->words = 1;
    lexer->state = next == '"' ? 62 : 1;
    return was == 62 ? 5 : 0;
}
"#;
    let tests = public_tests(&[("lexer.h", header), ("lexer.c", source)], "lexer", "4/4");
    assert_has(&tests, "lexer_feed(&lexer, '\"');");
    assert!(!tests.contains(".state = "), "{tests}");
}

#[test]
fn a_test_that_hands_over_half_an_allocator_hands_over_the_rest() {
    let source = r#"#include <stdlib.h>
#include "pool.h"
static void *(*get)(size_t) = malloc;
static void (*put)(void *) = free;
void pool_use(void *(*new_get)(size_t), void (*new_put)(void *)) { get = new_get; put = new_put; }
int pool_is_custom(void) { if (get != malloc) return 1; return 0; }
void pool_cycle(void) { put(get(1)); }
"#;
    let header = "#include <stddef.h>
void pool_use(void *(*new_get)(size_t), void (*new_put)(void *));
int pool_is_custom(void);
void pool_cycle(void);
";
    let project = Project::of(&[("pool.c", source), ("pool.h", header)]);
    project.generate(&["--public-only"]).exits(0).says("2/2");

    let tests = project.stored("pool.c", "test");
    let custom = tests.iter().find(|test| test["expect"]["values"]["result"] == 1).unwrap();
    let hooks = &custom["calls"][0]["arguments"];
    assert_eq!(hooks["new_get"] == "NULL", hooks["new_put"] == "NULL", "{custom}");
}
