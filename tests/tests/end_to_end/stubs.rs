//! Stubs that carry data and keep their contracts, and the link as the linker makes it.

use crate::support::{Project, assert_has};

fn emitted(project: &Project, unit: &str) -> String {
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    project.all_tests(&format!("emitted/test_{unit}.c"))
}

const DRIVER: &str = r#"#include <stddef.h>
#include <stdint.h>
struct pin { int number, mode, state; };
struct report { uint16_t kind, level; };
int wire_send(uint8_t *bytes, uint16_t size);
int wire_read(uint8_t reg, uint8_t *to, size_t length);
void pin_configure(struct pin *pin);
int modem_ask(const char *format, ...);
int queue_post(int queue, void *item);
int amplifier_gain(uint8_t gain) { uint8_t frame[3] = { 0x21, gain, 0x0D }; return wire_send(frame, sizeof frame); }
void led_start(void) { struct pin pin = { 0 }; pin.number = 13; pin.mode = 2; pin_configure(&pin); }
int report_level(uint16_t level) { struct report report = { 9, level }; return queue_post(1, &report); }
int sensor_level(void)
{
    uint8_t raw[6];
    if (wire_read(3, raw, sizeof raw) != 0)
        return -1;
    return raw[0] == 0x55 ? raw[4] << 8 | raw[5] : -2;
}
int modem_bars(void) { int power; return modem_ask("%d", &power) == 1 && power > 20 ? 4 : 0; }
"#;

#[test]
fn what_a_driver_sends_is_asserted_and_what_it_reads_is_filled() {
    let project = Project::of(&[("driver.c", DRIVER)]);
    project.generate_strong(&["--fail-under", "100"]).exits(0).never_says("finding");
    let tests = emitted(&project, "driver");
    for call in [
        "wire_send(<21 ",
        "pin_configure({.number = 13, .mode = 2})",
        "queue_post(1, {.kind = 9, ",
        "wire_read(3, ptr, 6)",
    ] {
        assert_has(&tests, call);
    }
    assert_has(&tests, "STUB_WRITES(modem_ask, 2, ");

    project.replace("driver.c", "uint8_t raw[6];", "uint8_t raw[6] = { 0 };");
    project.evocov(&["check"]).exits(0);
    project.replace("driver.c", "0x21", "0x37");
    project.replace("driver.c", "raw[4] << 8 | raw[5]", "raw[5] << 8 | raw[4]");
    project
        .evocov(&["check"])
        .exits(1)
        .says("(amplifier_gain) failed")
        .says("(sensor_level) failed");
}

#[test]
fn a_write_and_a_read_of_one_type_are_told_apart() {
    let source = "struct device { int (*read)(unsigned char *, unsigned), (*write)(const unsigned char *, unsigned); };
int reset(struct device *device) { unsigned char frame[20] = { 0xB6 }; return device->write(frame, 1); }
int level(struct device *device) { unsigned char raw[3]; device->read(raw, 3); return raw[1] << 8 | raw[2]; }
";
    let project = Project::of(&[("device.c", source)]);
    project.generate(&[]).exits(0);
    let tests = emitted(&project, "device");
    assert_has(&tests, "fake_write(<B6>, 1)");
    assert_has(&tests, "fake_read_output[3] = { 1, 2, 3 }");
}

#[test]
fn stubs_of_the_library_fail_with_an_errno_and_log_a_command_line() {
    let source = r#"#include <regex.h>
#include <stdio.h>
#include <unistd.h>
regex_t pattern;
int prepare(void) { return regcomp(&pattern, "^(a+)$", REG_EXTENDED); }
void spawn(void) { if (fork() < 0) perror("fork"); }
void list(void) { char *arguments[] = { "ls", "-l", NULL }; execv("/bin/ls", arguments); }
"#;
    let project = Project::of(&[("run.c", source)]);
    project.generate(&[]).exits(0);
    let tests = emitted(&project, "run");
    assert_has(&tests, "fork: Cannot allocate memory");
    assert_has(&tests, r#"{\"ls\", \"-l\", NULL})"#);
    assert_has(&tests, "pattern.re_nsub");
    assert!(!tests.contains("pattern.__"), "{tests}");
}

#[test]
fn signals_and_their_handlers_are_asserted() {
    let source = r#"#include <signal.h>
#include <stddef.h>
static int stops;
static void on_stop(int number) { if (number == SIGHUP) stops += 41; }
static void on_other(int number) { (void)number; }
void block(void) { sigset_t set; sigemptyset(&set); sigaddset(&set, SIGINT); sigprocmask(SIG_BLOCK, &set, NULL); }
void ignore(void) { struct sigaction action = { .sa_handler = SIG_IGN }; sigfillset(&action.sa_mask); sigaction(SIGPIPE, &action, NULL); }
int install(void)
{
    struct sigaction action;
    action.sa_handler = on_stop;
    action.sa_flags = SA_RESTART;
    sigemptyset(&action.sa_mask);
    sigaction(SIGHUP, &action, NULL);
    return stops;
}
"#;
    let project = Project::of(&[("traps.c", source)]);
    project.generate(&[]).exits(0);
    let tests = emitted(&project, "traps");
    assert_has(&tests, ", {2}, NULL)");
    assert_has(&tests, "{.sa_handler = SIG_IGN, .sa_mask = {1..31, 34..64}, .sa_flags = 0");
    assert_has(&tests, "(41, result)");
    let changes = [
        ("SIGINT", "SIGTERM", "(block) failed"),
        ("SIG_IGN", "SIG_DFL", "(ignore) failed"),
        ("SA_RESTART", "SA_NODEFER", "(install) failed"),
        ("= on_stop", "= on_other", "(install) failed"),
    ];
    for (old, new, failure) in changes {
        project.write("traps.c", &source.replace(old, new));
        project.evocov(&["check"]).exits(1).says(failure);
    }
}

#[test]
fn a_signal_s_action_is_logged_for_cxx_too() {
    let source = "#include <csignal>\nvoid ignore() { struct sigaction action{}; action.sa_handler = SIG_IGN; \
        sigaddset(&action.sa_mask, SIGTERM); sigaction(SIGPIPE, &action, nullptr); }\n";
    let project = Project::of(&[("traps.cpp", source)]);
    project.database(&["traps.cpp"], &[]);
    project.generate(&[]).exits(0);
    let suite = project.read("evocov-suite/traps.cpp.toml");
    assert_has(&suite, "{.sa_handler = SIG_IGN, .sa_mask = {15}, .sa_flags = 0");
}

#[test]
fn a_wait_gives_zero_only_if_it_need_not_block() {
    let source = "#include <stddef.h>\n#include <sys/wait.h>\n\
        int waits(void) { return waitpid(-1, NULL, 0) == 0 ? 71 : 1; }\n\
        int polls(void) { return waitpid(-1, NULL, WNOHANG) == 0 ? 72 : 1; }\n";
    let project = Project::of(&[("child.c", source)]);
    project.generate(&[]).exits(0);
    let tests = emitted(&project, "child");
    assert_has(&tests, "(72, result)");
    assert!(!tests.contains("(71, result)"), "{tests}");
}

#[test]
fn a_library_s_struct_is_a_handle_and_each_call_gives_its_own_event() {
    let source = "struct parser { int state[9]; };
struct event { int kind, marks[30]; };
void parser_start(struct parser *);
void parser_next(struct parser *, struct event *);
int is_list(void)
{
    struct parser parser;
    struct event event;
    parser_start(&parser);
    parser_next(&parser, &event);
    if (event.kind != 1) return 0;
    parser_next(&parser, &event);
    if (event.kind != 3) return 0;
    parser_next(&parser, &event);
    return event.kind == 7 ? 1 : 0;
}
";
    let project = Project::of(&[("list.c", source)]);
    project.generate(&["--fail-under", "100"]).exits(0);
    assert_has(&emitted(&project, "list"), "\"parser_next(ptr, ptr)\"");
}

#[test]
fn a_stub_gives_only_what_the_real_function_can() {
    let source = r#"#include <stddef.h>
enum link { LINK_DOWN = 1, LINK_UP };
struct session { int retries; };
enum link link_state(void);
long port_read(char *to, size_t room);
void session_touch(struct session *session);
__attribute__((returns_nonnull)) const char *host_name(void);
int state_is_odd(void) { enum link state = link_state(); return state != LINK_DOWN && state != LINK_UP ? 1 : 0; }
int line_length(void)
{
    char line[9];
    long count = port_read(line, 8);
    if (count < 0)
        return -1;
    line[count] = '\0';
    return (int)count;
}
int has_changed(struct session *session) { int before = session->retries; session_touch(session); return session->retries != before ? 1 : 0; }
int host_letter(void) { return host_name()[0]; }
"#;
    let project = Project::of(&[("link.c", source)]);
    let summary = project.generate(&["--verbose", "--no-solver"]).exits(0);
    summary.says("open in state_is_odd: state != LINK_UP is true").says("open in has_changed");
    summary.says("2 branches open").never_says("in line_length").never_says("in host_letter");
}

#[test]
fn a_stub_calls_back_at_once_or_later() {
    let source = r#"void timer_start(void (*expired)(void *, int), void *context);
void idle(void);
static void on_expiry(void *context, int cause) { *(int *)context = cause == 7 ? 2 : 1; }
int wait_for_timer(void)
{
    int state = 0;
    timer_start(on_expiry, &state);
    if (state != 0)
        return -1;
    idle();
    return state == 2 ? 1 : 0;
}
"#;
    let project = Project::of(&[("wait.c", source)]);
    project.evocov(&["generate", "--public-only", "--no-mutants", "--fail-under", "100"]).exits(0);
    let tests = emitted(&project, "wait");
    for line in ["callbacks[0].when = 1;", "callbacks[0].when = 2;", "callbacks[0].numbers[0] = 7;"]
    {
        assert_has(&tests, line);
    }
}

#[test]
fn time_passes_while_the_code_waits() {
    let source = "volatile unsigned ticks;\nunsigned uptime_now(void);\nvoid tick_handler(void) { ticks++; }\n\
        static void wait(unsigned span) { unsigned start = ticks; while (ticks - start < span) {} }\n\
        void beep(void) { wait(100); wait(60000); }\n\
        int goes_back(void) { unsigned first = uptime_now(); return (int)(uptime_now() - first) < 0 ? 1 : 0; }\n";
    let project = Project::of(&[("clock.c", source)]);
    let summary = project.generate(&["--verbose", "--no-solver"]).exits(0);
    summary.never_says("hang").says("1 branch open").says("open in goes_back");
    assert!(project.tested_functions("clock.c").contains(&"beep".to_owned()));
}

#[test]
fn an_excluded_driver_is_a_boundary_and_an_excluded_computation_runs() {
    let driver = "struct bus { volatile unsigned status, data; };\n\
        int bus_send(unsigned byte) { ((struct bus *)0x40005400)->data = byte; return 0; }\n";
    let user = "int bus_send(unsigned byte);\nunsigned mix(unsigned n);\nint wake(void) { return bus_send(mix(4)); }\n";
    let project = Project::of(&[
        ("vendor/bus.c", driver),
        ("vendor/mix.c", "unsigned mix(unsigned n) { return n * 11; }\n"),
        ("display.c", user),
        ("evocov.toml", "[select]\nexclude = [\"vendor\"]\n"),
    ]);
    project.generate(&[]).exits(0);
    let tests = emitted(&project, "display");
    assert_has(&tests, "\"bus_send(44)\"");
    assert!(!tests.contains("0x400054"), "{tests}");
}

#[test]
fn weak_definitions_and_section_tables_are_as_the_linker_makes_them() {
    let entry = |value: u32| {
        format!("static const int entry __attribute__((used, section(\"rates\"))) = {value};\n")
    };
    let user = "extern const int __start_rates[], __stop_rates[];\n\
        __attribute__((weak)) int base = 1;\n__attribute__((weak)) int bonus(void) { return 0; }\n\
        int total(void) { int sum = base + bonus(); \
        for (const int *at = __start_rates; at < __stop_rates; at++) sum += *at; return sum; }\n";
    let board = "int base = 4000;\nint bonus(void) { return 300; }\n";
    let project = Project::of(&[
        ("total.c", &(entry(20) + user)),
        ("other.c", &entry(1)),
        ("board.c", board),
    ]);
    project.generate(&["--fail-under", "100", "total.c"]).exits(0).says("override its weak bonus");
    assert_has(&emitted(&project, "total"), "(4321, result)");
}

#[test]
fn a_table_that_a_linker_script_would_gather_has_its_entries() {
    let entry = |value: u32| {
        format!(
            "struct step {{ int cost; }};\n\
            static const struct step entry __attribute__((used, section(\".init_table\"))) = {{ {value} }};\n"
        )
    };
    let user = "extern const struct step __init_start[], __init_end[];\nextern char _sdata[], _edata[];\n\
        int total(void) { int sum = (int)(_edata - _sdata); \
        for (const struct step *at = __init_start; at < __init_end; at++) sum += at->cost; return sum; }\n";
    for compiler in ["gcc", "clang"] {
        let project = Project::of(&[("total.c", &(entry(4000) + user)), ("other.c", &entry(321))]);
        let database = project.read("compile_commands.json");
        project
            .write("compile_commands.json", &database.replace("\"gcc\"", &format!("{compiler:?}")));
        project.generate(&["--fail-under", "100", "total.c"]).exits(0).never_says("finding");
        assert_has(&emitted(&project, "total"), "(4321, result)");
        project.build_emitted(&[]);
        project.ctest("built").exits(0);
    }
}

#[test]
fn a_library_without_source_runs_confined() {
    let library = "#include <stdlib.h>\n#include <unistd.h>\nstatic int calls;\n\
        int fold(const char *text, unsigned char *sum) { char *work = malloc(8); if (!work) return -1; \
        *sum = (unsigned char)(text[0] + 100 + calls++); free(work); unlink(\"kept.txt\"); return 0; }\n";
    let user = "int fold(const char *text, unsigned char *sum);\n\
        int is_special(const char *text) { unsigned char sum = 0; fold(text, &sum); return sum == 222 ? 1 : 0; }\n";
    let project =
        Project::of(&[("ticket.c", user), ("evocov.toml", "[stubs]\nnever = [\"fold\"]\n")]);
    project.evocov(&["generate"]).refuses("evocov.toml", "defines `fold`", "stubs.libraries");

    project.write("vendor/fold.txt", library);
    project.write("kept.txt", "");
    project.run("gcc", &["-O2", "-xc", "-c", "vendor/fold.txt"]).exits(0);
    project.run("ar", &["rc", "vendor/libfold.a", "fold.o"]).exits(0);
    project.evocov(&["generate", "--no-mutants", "--fail-under", "100"]).exits(0);
    project.build_emitted(&[]);
    let tests = project.read("emitted/test_ticket.c");
    assert_has(&tests, "is_special(\"z\")");
    assert!(!tests.contains("text[0]"), "an input that is only read is not asserted:\n{tests}");
    project.run("built/test_ticket", &[]).exits(0);
    assert!(project.has("kept.txt"));
}

#[test]
fn a_test_of_format_1_keeps_its_plain_stubs() {
    let source = "int wire_read(unsigned char *to, unsigned size);\nint wire_send(unsigned char *bytes, unsigned size);\n\
        unsigned char inbox[2];\nint answer(void) { wire_read(inbox, 2); unsigned char reply[] = { inbox[0] }; wire_send(reply, 1); return inbox[0]; }\n";
    let suite = r#"format = 1
unit = "echo.c"
abi = { pointer_bits = 64, long_bits = 64, char_signed = true, big_endian = false }

[[test]]
name = "answer_is_seven"
set."inbox[0]" = 7
calls = [{ function = "answer", result = "result" }]
expect.values.result = 7
expect.stub_counts.wire_read = 1
expect.stub_counts.wire_send = 1
expect.stub_calls = ["wire_read(ptr, 2)", "wire_send(ptr, 1)"]
"#;
    let project = Project::of(&[("echo.c", source), ("evocov-suite/echo.c.toml", suite)]);
    project.evocov(&["check"]).exits(0).says("1 passed");
    project.generate_strong(&[]).exits(0);
    project.evocov(&["check"]).exits(0);
}
