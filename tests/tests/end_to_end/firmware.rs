//! Code for other machines: cross databases, seams, and tests on bare metal.

use serde_json::json;

use crate::support::{Project, assert_has};

const EMULATOR: &str =
    "qemu-system-arm;-M;mps2-an385;-nographic;-monitor;none;-serial;none;-semihosting;-kernel";

fn built_by(compiler: &str, source: &str) -> Project {
    let project = Project::of(&[("unit.c", source)]);
    let entry = json!([{ "directory": project.root, "file": "unit.c", "command": format!("{compiler} -c unit.c") }]);
    project.write("compile_commands.json", &entry.to_string());
    project
}

#[test]
fn the_example_is_covered_in_its_cross_build_and_passes_here_and_on_its_target() {
    let project = Project::empty().with("examples/firmware");
    assert!(project.read("evocov.toml").lines().count() < 30);
    let package =
        format!("-Devocov_DIR={}", project.evocov(&["cmake-dir"]).exits(0).stdout.trim_end());
    let toolchain =
        format!("-DCMAKE_TOOLCHAIN_FILE={}/cmake/cortex-m3.cmake", project.root.display());
    project.run("cmake", &["-B", "build", "-G", "Ninja", &package, &toolchain]).exits(0);
    project.run("cmake", &["--build", "build", "--target", "window_lift-evocov-accept"]).exits(0);
    project.ctest("build").exits(0).says("window_lift:model/lift.c:lift_step");
    let stats = project.json("build/evocov/window_lift/stats.json");
    assert!(
        stats["covered"].as_f64().unwrap() >= 0.95 * stats["goals"].as_f64().unwrap(),
        "{stats}"
    );
    assert!(project.has("evocov-suite-arm-none-eabi/model/lift.c.toml"));

    let passed = format!("{} passed, 0 failed", stats["tests"]);
    project
        .evocov(&["check"])
        .exits(0)
        .says(&format!("host: {passed}"))
        .says(&format!("cortex-m3: {passed}"));

    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    assert_has(&project.all_tests("emitted/test_src_main.c"), "RUN_TASK(evocov_subject_main());");
    assert_has(
        &project.all_tests("emitted/test_src_drivers.c"),
        "TEST_ASSERT_TRAPS(\"halt\", adc_read(",
    );
    let emulator = format!("-DCMAKE_CROSSCOMPILING_EMULATOR={EMULATOR}");
    project
        .run("cmake", &["-S", "emitted", "-B", "board", "-G", "Ninja", &toolchain, &emulator])
        .exits(0);
    project.run("cmake", &["--build", "board"]).exits(0);
    project.ctest("board").exits(0).says("test_SysTick_Handler:PASS");

    // The same values in another order.
    let writes = ["    BRIDGE->DIRECTION = direction;\n", "    BRIDGE->ENABLE |= 1u;\n"];
    project.replace("src/drivers.c", writes[0], "");
    project.replace("src/drivers.c", writes[1], &[writes[1], writes[0]].concat());
    project.run("cmake", &["--build", "board"]).fails().says("has changed since");
    project
        .evocov(&["check", "src/drivers.c", "--toolchain", "cortex-m3"])
        .exits(1)
        .says("motor_drive");
}

const MODEL: &str = "\
#include <ctype.h>
#include <stdint.h>
#include <string.h>
enum small { ONLY };
struct node { char tag; struct node *next; long long sum; };
_Static_assert(sizeof(long) == 4 && sizeof(void *) == 4 && sizeof(enum small) == 1, \"sizes\");
_Static_assert((char)-1 > 0 && sizeof(struct node) == 16, \"char and layout\");
#ifndef __arm__
#error not the target
#endif
int second_is_digit(const struct node *list, const char *name)
{
    if (list == NULL || list->next == NULL || strcmp(name, \"adc\") != 0)
        return -1;
    return isdigit((int)list->next->tag) ? 1 : 0;
}
";

#[test]
fn a_cross_compiler_gives_its_data_model_and_so_does_the_name_of_its_abi() {
    let project = built_by(
        "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb",
        &format!("{MODEL}#ifndef _NEWLIB_VERSION\n#error not its headers\n#endif\n"),
    );
    // `isdigit` reads a table, which gives no distance, so this takes the default budget.
    project.evocov(&["generate", "--no-mutants"]).exits(0).says("8/8");
    project.build_emitted(&[]);
    project.ctest("built").exits(0);

    let project = built_by("/opt/vendor/cc_arm --cpu M4", &format!("{MODEL}__far int far_away;\n"));
    project.generate(&[]).exits(2).says("unit.c:");
    project.write("evocov.toml", "[target]\nabi = 'arm-none-eabi'\nkeywords = ['__far']\n");
    project.evocov(&["generate", "--no-mutants"]).exits(0).says("8/8");
    project.evocov(&["check"]).exits(0);
}

#[test]
fn what_cannot_be_matched_is_stated() {
    let project = built_by("msp430-elf-gcc", "int twice(short n) { return n > 3 ? 2 * n : 0; }\n");
    project.generate(&[]).exits(0).says("is absent").says("int has 16 bits there and 32 here");
}

#[test]
fn a_unit_that_cannot_be_built_is_reported_and_stubbed() {
    let caller = "int sense(void);\nint is_hot(void) { return sense() > 80 ? 1 : 0; }\n";
    let project =
        Project::of(&[("fan.c", caller), ("port.c", "int sense(void) { return @P1; }\n")]);
    project.generate(&[]).exits(2).says("port.c:1").says("2/2").says("1 stub: sense");
}

#[test]
fn a_long_debounce_is_a_loop_over_a_table_and_a_late_answer_is_a_run_of_reads() {
    let source = "\
int pedal;
volatile int ready;
int step(void)
{
    static int held;
    if (pedal > 50) {
        if (held < 1500)
            held++;
        return 0;
    }
    if (held >= 1500)
        return 2;
    held = 0;
    return 1;
}
int wait(void)
{
    int polls = 0;
    while (!ready && polls < 1000)
        polls++;
    if (polls == 300)
        return 1;
    return 0;
}
";
    let project = Project::of(&[("unit.c", source)]);
    project.evocov(&["generate", "--no-mutants"]).exits(0).says("12/12");
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
    let tests = project.read("emitted/test_unit.c");
    assert_has(&tests, "steps[step_].pedal");
    assert_has(&tests, "VOLATILE_READS(ready, FROM_TO(1, 300, 0), 1);");
}

#[test]
fn using_another_peripheral_or_losing_a_write_fails_a_test() {
    let source = "\
typedef struct { volatile unsigned SR, DR; } uart_t;
typedef union { unsigned word; struct { unsigned on : 1, mode : 3; } bits; } control_t;
#define UART1 ((uart_t *)0x40011000u)
#define UART2 ((uart_t *)0x40004400u)
#define CONTROL (*(volatile control_t *)0x40006400u)
struct handle { uart_t *instance; } console;
void reset(const uart_t *uart);
void *volatile owner;
void start(void) { console.instance = UART1; reset(UART2); }
int clock_of(struct handle *handle) { return handle->instance == UART2 ? 42 : 84; }
int toggle(void) { control_t c = CONTROL; c.bits.on = 1; CONTROL = c; return c.bits.mode == 5 ? 1 : 2; }
int version(void) { const unsigned short *flash = (const unsigned short *)0x08004000u; return flash[1] == 7 ? 3 : 4; }
void take(void) { while (owner != 0) { } }
";
    let project = built_by("arm-none-eabi-gcc -mcpu=cortex-m3 -mthumb", source);
    project.generate(&[]).exits(0).says("8/8");
    project.evocov(&["check", "--cc", "clang"]).exits(0);
    for (old, new, function) in [
        ("instance = UART1", "instance = UART2", "start"),
        ("reset(UART2)", "reset(UART1)", "start"),
        ("CONTROL = c;", "", "toggle"),
        ("0x40006400u", "0x40006404u", "toggle"),
    ] {
        project.write("unit.c", &source.replace(old, new));
        project.evocov(&["check"]).exits(1).says(&format!("({function})"));
    }
}
