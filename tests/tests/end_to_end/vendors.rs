//! Firmware as vendors' compilers and small targets have it: their flags, syntax and headers, flash
//! behind a pointer, and constant tables.

use serde_json::json;

use crate::support::{Project, assert_has};

/// A project in which `command` compiles each of these files that is a C source.
fn built_by(command: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::of(files);
    let sources = files.iter().map(|(name, _)| name).filter(|name| name.ends_with(".c"));
    let entries = Vec::from_iter(sources.map(|name| {
        json!({ "directory": project.root, "file": name, "command": format!("{command} {name}") })
    }));
    project.write("compile_commands.json", &json!(entries).to_string());
    project
}

#[test]
fn a_database_of_an_absent_ti_compiler_needs_no_settings() {
    let source = "\
#include \"limit.h\"
enum position { SHUT, WIDE };
_Static_assert(sizeof(enum position) == 1 && (char)-1 > 0, \"model\");
#pragma WEAK(vent)
interrupt void vent(void) { asm(\" nop\"); }
#if defined __TI_ARM__ && TWIN
int must_vent(int pressure) { return pressure > LIMIT ? 1 : 0; }
#endif
";
    let project = built_by(
        "/opt/ti/armcl -mv7R5 --c11 --enum_type=packed --cmd_file=options --diag_wrap=off --novel",
        &[
            ("valve.c", source),
            ("config/limit.h", "#define LIMIT 900\n"),
            ("options", "--include_path=config /* two tanks */ --define=TWIN\n"),
        ],
    );
    let printed = project.generate(&[]).exits(0);
    printed.says("1 stub: asm_nop").says("big-endian").says("--novel").never_says("--diag_wrap");
}

#[test]
fn placement_packing_and_assembly_are_read_in_vendors_syntax() {
    let source = "\
#include <intrinsics.h>
#pragma push
#pragma pack(1)
struct tight { char tag; int value; };
#pragma pop
struct loose { char tag; int value; };
typedef __packed struct { char tag; int value; } frame;
_Static_assert(sizeof(struct tight) + sizeof(struct loose) + sizeof(frame) == 18, \"packing\");
static __asm int swap(int value)
{
    add r0, #1
    bx lr
}
__no_init const unsigned serial @ 0x1FFF0000;
__root int kept @ \".kept\" = 2;
__irq void handler(void)
{
    __disable_interrupt();
    __asm { NOP }
    if (swap(3) == 7)
        kept++;
}
int is_early(void) { return serial < 100 ? kept : 0; }
";
    let project = built_by("iccarm.exe -e --cpu Cortex-M4 --no_cse", &[("boot.c", source)]);
    project.generate(&["--fail-under", "100"]).exits(0).says("__disable_interrupt, asm_nop, swap");
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
}

#[test]
fn avr_keeps_its_chip_headers_and_reads_its_flash() {
    let source = "\
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <util/delay.h>
static const uint8_t steps[] PROGMEM = { 3, 9 };
volatile uint8_t ticks;
ISR(TIMER0_OVF_vect) { ticks++; }
int is_steep(uint8_t at) { return pgm_read_byte(&steps[at & 1]) > 5 ? 1 : 0; }
void blink(void)
{
    if (PINB & _BV(PB0)) {
        PORTB = _BV(PB5);
        _delay_ms(500);
    }
    sei();
}
";
    let project =
        built_by("avr-gcc -mmcu=atmega328p -Os -DF_CPU=16000000 -c", &[("led.c", source)]);
    project.generate(&["--fail-under", "100"]).exits(0).says("2 stubs: _delay_ms, asm_sei");
    let suite = project.read("evocov-suite-avr/led.c.toml");
    assert_has(&suite, "PORTB at 0x25 = 0x20");
    assert_has(&suite, "_delay_ms(500)");
}

#[test]
fn flash_is_an_input_through_walking_pointers_in_any_unit_and_keeps_its_value() {
    let boot = "\
#include <string.h>
#define IMAGE ((const unsigned char *)0x08004000u)
struct __attribute__((packed)) header { char kind; int size; };
unsigned char sum(const unsigned char *data, unsigned length);
void erase(const void *page);
int is_sound(void) { return sum(IMAGE + 8, 4) == 0x5A ? 1 : 0; }
int is_signed(void) { return memcmp(IMAGE, \"OK\", 2) == 0 ? 1 : 0; }
int find(void)
{
    const struct header *at = (const struct header *)IMAGE;
    at++;
    if (at->size != 77)
        return 0;
    erase(at - 1);
    return at->size == 77 ? 1 : 2;
}
";
    let sum = "\
static unsigned char first(const unsigned char data[]) { return data[0]; }
unsigned char sum(const unsigned char *data, unsigned length)
{
    unsigned char total = 0;
    while (length-- > 0)
        total += first(data++);
    return total;
}
";
    let project = Project::of(&[("boot.c", boot), ("sum.c", sum)]);
    let printed = project.generate(&["boot.c", "-v"]).exits(0);
    printed.says("7/8").says(" 0 internal").says("open in find: at->size == 77 is false");
    assert_has(&project.read("evocov-suite/boot.c.toml"), "erase(0x8004000)");
    project.replace("sum.c", "total +=", "total -=");
    project.evocov(&["check"]).exits(1).says("(is_sound)");
}

#[test]
fn a_proof_uses_another_unit_s_table_until_that_changes() {
    let row = "struct row { const char *name; int width; };\n";
    let lookup = format!(
        "{row}extern const struct row rows[];\n\
         int is_odd(unsigned char at) {{ return rows[at].width == 4 || !rows[at].name ? 1 : 0; }}\n"
    );
    // A read past the table would find a 4.
    let rows = format!(
        "{row}const struct row rows[] = {{ [1] = {{ .width = 2, .name = \"b\" }}, [0] = {{ \"a\" }} }};\n\
         const int beyond[512] = {{ [0 ... 511] = 4 }};\n"
    );
    let project = Project::of(&[("lookup.c", &lookup), ("rows.c", &rows)]);
    project.generate(&["--fail-under", "100"]).exits(0).says("2 infeasible");
    project.replace("rows.c", ".width = 2", ".width = 4");
    project.evocov(&["report", "--no-mutants"]).exits(0).says("1 infeasible");
}
