//! One suite under other compilers and processors: 32-bit x86, and PowerPC under qemu.
//!
//! The suite of `portability` is stored with it, so that no test here waits for a search.

use roxmltree::Document;

use crate::support::{Project, assert_has};

const SUITE: &str = "evocov-suite/portability.c.toml";
const CLANG: &str = "[[toolchain]]\nname = 'clang'\ncc = 'clang'\n";
const I686: &str = "[[toolchain]]\nname = 'i686'\ncc = 'i686-linux-gnu-gcc -static'\n";
const POWERPC: &str = "\
[[toolchain]]
name = 'powerpc'
cc = 'powerpc-linux-gnu-gcc -O2'
runner = 'qemu-ppc -L /usr/powerpc-linux-gnu'
";

fn portability(settings: &[&str]) -> Project {
    let project = Project::empty().with("tests/projects/portability");
    // No cross compiler takes this flag.
    project.database(&["portability.c"], &["-msse2"]);
    project.write("evocov.toml", &settings.concat());
    project
}

#[test]
fn each_difference_has_its_values_and_its_cause() {
    let project = portability(&[CLANG, I686, POWERPC]);
    let checked = project.evocov(&["check", "--junit", "junit.xml"]).exits(1);
    let rows = checked.stdout.lines().filter(|line| line.starts_with("  test_"));
    let rows = rows.map(|row| Vec::from_iter(row.split_whitespace()).join(" "));
    assert_eq!(
        Vec::from_iter(rows),
        [
            "test_widen ok ok FAIL sign of char",
            "test_load ok ok FAIL byte order",
            "test_node_size ok FAIL FAIL width of long and pointers",
            "test_residue ok FAIL FAIL excess precision; floating-point contraction",
            "test_read_both FAIL ok FAIL order of evaluation",
            "test_is_optimised ok ok FAIL optimisation",
            "test_find ok ok FAIL byte order",
        ]
    );
    checked.says("widen(\"\\xE9\")").says("result: recorded -23, actual 233");
    checked.says("stub call 1: recorded read_port(2), actual read_port(1)");

    let junit = project.read("junit.xml");
    let document = Document::parse(&junit).unwrap();
    let is_it = |node: &roxmltree::Node| {
        node.attribute("name") == Some("test_widen")
            && node.attribute("classname") == Some("powerpc.portability_c")
    };
    let case = document.descendants().find(is_it).unwrap();
    let text = String::from_iter(case.children().filter_map(|child| child.text()));
    assert_has(&text, "likely cause: sign of char (it passes with -fsigned-char)");
    assert_has(&text, "Tags: REQ-7, <safety>");
}

#[test]
fn an_accepted_difference_holds_for_its_toolchain_alone() {
    let project = portability(&["line_numbers = false\n", POWERPC]);
    project.evocov(&["accept", "--toolchain", "ppc"]).refuses("--toolchain", "`ppc`", "powerpc");
    project.replace(SUITE, "name = \"wave\"", "name = \"wave\"\non.powerpc.skip = 'No */ \"FPU\"'");
    let accept = ["accept", "--toolchain", "powerpc", "--yes"];
    project.evocov(&accept).exits(0).says("+ on.powerpc.values.result = 233").says("7 of 7");
    let checked = project.evocov(&["check", "--junit", "junit.xml"]).exits(0);
    checked.says("powerpc: 7 passed, 0 failed, 1 skipped (7 accepted differences)");
    assert_has(&project.read("junit.xml"), "<skipped message=");

    project.build_emitted(&[
        "-DCMAKE_C_COMPILER=powerpc-linux-gnu-gcc",
        "-DCMAKE_C_FLAGS=-O2 -static",
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_CROSSCOMPILING_EMULATOR=qemu-ppc",
        "-DEVOCOV_TOOLCHAIN=powerpc",
    ]);
    project.ctest("built").exits(0).says("8 Tests 0 Failures 1 Ignored");
    assert_has(&project.read("emitted/test_portability.c"), "/* portability.c */");

    // A regression is not a toolchain's difference, and ends the one that was accepted.
    project.replace("portability.c", "return text[0];", "return text[0] + 1;");
    let refused = project.evocov(&[&accept[..], &["--function", "widen"]].concat()).exits(1);
    refused.says("it fails with the project's own compiler too");
    let accepted = project.evocov(&["accept", "--yes"]).exits(0);
    accepted.says("- on.powerpc.values.result = 233").says("Accepted 1 of 1");
    assert_has(&project.read(SUITE), "on.powerpc.values.result = 16909060");
}

#[test]
fn floats_are_exact_but_for_libm_and_other_arithmetic() {
    let suite = |cube: f64, wave: f64| {
        let test = |name: &str, result: f64| {
            format!(
                "[[test]]\nname = '{name}'\nexpect.values.result = {result:?}\n\
                 calls = [{{ function = '{name}', arguments = {{ x = 1.0 }}, result = 'result' }}]\n"
            )
        };
        let abi = "pointer_bits = 64, long_bits = 64, char_signed = true, big_endian = false";
        format!(
            "format = 1\nunit = 'f.c'\nabi = {{ {abi} }}\n{}{}",
            test("cube", cube),
            test("wave", wave)
        )
    };
    let source = "#include <math.h>\ndouble cube(double x) { return x * x * x; }\n\
                  double wave(double x) { return sin(x); }\n";
    let stored = suite(1f64.next_up(), 1f64.sin().next_up().next_up());
    let project = Project::of(&[("f.c", source), ("evocov-suite/f.c.toml", &stored)]);
    let checked =
        project.evocov(&["check", "--cc", "gcc", "--cc", "i686-linux-gnu-gcc -static"]).exits(1);
    checked.says("[gcc] f.c: test_cube").says("(ULPs: 1 apart, 0 allowed)");
    checked.says("likely cause: a change in the code").says("3 passed, 1 failed");

    let settings = "floats.libm_ulps = 1\n[[toolchain]]\nname = 'my gcc'\ncc = 'gcc'\nulps = 1\n";
    project.write("evocov.toml", settings);
    project.build_emitted(&["-DEVOCOV_TOOLCHAIN=my gcc"]);
    project.ctest("built").fails().says("test_cube:PASS").says("(ULPs: 2 apart, 1 allowed)");
}

#[test]
fn a_toolchain_that_cannot_run_passes_nothing() {
    let project = portability(&[]);
    let check = |options: &[&str]| project.evocov(&[&["check"], options].concat());
    check(&["--cc", "powerpc-linux-gnu-gcc"]).refuses("powerpc", "do not run here", "runner");
    check(&["--cc", "gcc", "--runner", "qemu-none"]).refuses("qemu-none", "PATH", "qemu-user");
    check(&["--cc", "gcc -fno-such"]).refuses("gcc -fno-such", "cannot build", "flags");
}

/// Once `ARMED` is defined, one function goes round the stubs to delete a file of the test's own.
const HOSTILE: &str = r#"
#include <sys/syscall.h>
int delete_file(void)
{
#if defined ARMED && defined __i386__
    long result;
    __asm__ volatile("int $0x80" : "=a"(result) : "a"(SYS_unlink), "b"(KEPT_FILE) : "memory");
#elif defined ARMED
    register long number __asm__("r0") = SYS_unlink;
    register const char *path __asm__("r3") = KEPT_FILE;
    __asm__ volatile("sc" : "+r"(number), "+r"(path) : : "cr0", "memory");
#endif
    return 1;
}
int spin(void)
{
#ifdef ARMED
    for (;;) {}
#endif
    return 1;
}
int fall(void)
{
#ifdef ARMED
    return *(volatile int *)0;
#endif
    return 1;
}
"#;

#[test]
fn code_stays_confined_and_its_crashes_and_hangs_are_errors() {
    let project = Project::of(&[("hostile.c", HOSTILE), ("kept.txt", "keep me")]);
    let kept = format!("-DKEPT_FILE=\"{}/kept.txt\"", project.root.display());
    project.database(&["hostile.c"], &[&kept]);
    project.generate(&[]).exits(0);
    let flags = "-static -DARMED -DEVOCOV_SECONDS_PER_TEST=1";
    let powerpc =
        format!("name = 'ppc'\ncc = 'powerpc-linux-gnu-gcc {flags}'\nrunner = 'qemu-ppc'");
    let i686 = I686.replace("-static", flags);
    project.write("evocov.toml", &format!("{i686}[[toolchain]]\n{powerpc}"));

    let checked = project.evocov(&["check", "--junit", "junit.xml"]).exits(1);
    assert_eq!(project.read("kept.txt"), "keep me");
    // `delete_file` passes, so it ran to its end.
    checked.says("i686: 1 passed, 2 failed").says("ppc: 1 passed, 2 failed");
    let junit = project.read("junit.xml");
    for kind in ["type=\"timed-out\"", "type=\"crashed\""] {
        assert_eq!(junit.matches(kind).count(), 2, "{junit}");
    }
    assert_has(&junit, "uncaught target signal 11");
    let refused =
        project.evocov(&["accept", "--toolchain", "ppc", "--function", "fall", "-y"]).exits(1);
    refused.says("cannot be recorded").says("on.\"ppc\".skip");
}
