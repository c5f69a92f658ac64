//! No test depends on an address, on unset memory or on the processor.

use serde_json::{Value, json};

use crate::support::Project;

fn tests_of(project: &Project, unit: &str, function: &str) -> Vec<Value> {
    let mut tests = project.stored(unit, "test");
    tests.retain(|test| test["function"] == function);
    tests
}

/// The function has tests, and none says what it returns.
#[track_caller]
fn assert_result_is_not_expected(project: &Project, unit: &str, function: &str) {
    let tests = tests_of(project, unit, function);
    assert!(!tests.is_empty(), "{function} has no test");
    for test in tests {
        assert!(test["expect"]["values"]["result"].is_null(), "{function}: {test}");
    }
}

#[test]
fn no_bit_of_an_address_is_expected() {
    let mut source = String::from(
        "#include <stdint.h>
#include <stdlib.h>
#include <string.h>
static int table[4];
static int helper(void) { return 3; }
static uintptr_t punned(const void *p) { uintptr_t n; memcpy(&n, &p, sizeof n); return n; }
int of_bytes(int *p) { *p = 1; return punned(p) * 0x9E3779B97F4A7C15u >> 63; }
int is_rare(int *p) { *p = 1; return ((uintptr_t)p >> 4) * 2654435761u % 31 == 7; }
int is_lower(int *p) { static int own[4]; *p = 1; return p < own; }
long steady(int *p) { char *q = (char *)((uintptr_t)p + 4); return q - (char *)p; }
",
    );
    let mut functions = Vec::from(["of_bytes", "is_rare", "is_lower"].map(String::from));
    let places = [
        ("input", "p"),
        ("heap", "block"),
        ("stack", "&local"),
        ("global", "table"),
        ("code", "helper"),
    ];
    for (place, address) in places {
        for bit in [4, 11, 21, 37] {
            source += &format!(
                "int {place}_{bit}(int *p) {{ int local = 1; void *block = malloc(4); \
                 int bit = (uintptr_t){address} >> {bit} & 1; *p = local; free(block); return bit; }}\n"
            );
            functions.push(format!("{place}_{bit}"));
        }
    }
    let project = Project::of(&[("bits.c", &source)]);

    project.evocov(&["generate", "--budget", "600", "--no-solver"]).exits(0).never_says("warning");
    for function in &functions {
        assert_result_is_not_expected(&project, "bits.c", function);
    }
    assert_eq!(tests_of(&project, "bits.c", "steady")[0]["expect"]["values"]["result"], 4);
}

#[test]
fn a_branch_on_an_address_is_open_and_no_finding() {
    let source = "\
#include <stdint.h>
int shard(int *item, int *counts) { *item = 5; if ((uintptr_t)item >> 12 & 1) counts[0] = 1; return 2; }
int aligned(const char *text) { return ((uintptr_t)text & 7) == 0 ? 8 : 1; }
";
    let project = Project::of(&[("shard.c", source)]);

    let generated = project.generate(&["--verbose", "--no-solver"]).exits(0);
    generated.says("open in shard").never_says("finding-only").never_says("warning");
    assert!(project.read("evocov-suite/shard.c.toml").contains("result = 8"));
}

#[test]
fn tests_are_clean_under_memcheck() {
    let source = "\
#include <stdlib.h>
#include <string.h>
struct pair { char tag; int value; };
struct request { int kind, detail; };
int fetch(unsigned char *frame);
int poll_status(unsigned *status);
void submit(const struct request *request);
void send_bytes(const unsigned char *bytes, size_t length);
int both(void) { unsigned char a[4], b[4]; fetch(a); fetch(b); return a[1] == b[1] ? 1 : 2; }
int magic(void) { unsigned status; poll_status(&status); return status / 3 == 1234 ? 1 : 2; }
int text(void) { unsigned char name[4]; fetch(name); return memcmp(name, \"ok\", 2) == 0 ? 1 : 2; }
int same(const struct pair *a, const struct pair *b) { return a->tag == 'x' && a->value == 9 && memcmp(a, b, sizeof *a) == 0; }
int parity(void) { int a, b; return (a ^ b) & 1; }
void partly(int kind) { struct request request; unsigned char bytes[3]; request.kind = kind; bytes[0] = 1; submit(&request); send_bytes(bytes, 3); }
";
    let project = Project::of(&[("unset.c", source)]);

    project.generate(&["--no-solver"]).exits(0);
    for function in ["both", "magic", "text"] {
        let tests = tests_of(&project, "unset.c", function);
        assert!(tests.iter().any(|test| test["expect"]["values"]["result"] == 2), "{function}");
    }
    project.build_emitted(&[]);
    let arguments = ["-q", "--error-exitcode=9", "built/test_unset"];
    project
        .run("valgrind", &arguments)
        .exits(0)
        .says("test_partly:PASS")
        .never_says("uninitialised");
}

#[test]
fn pointers_that_are_subtracted_or_ordered_lie_in_one_object() {
    let source = "\
struct reader { const char *at, *limit; };
int sum(const int *from, const int *to) { int all = 0; while (from < to) all ^= *from++; return all == 5 ? 1 : 0; }
int take(struct reader *reader) { if (reader->limit - reader->at < 3) return -1; return reader->at[2] == 'q' ? 1 : 0; }
int is_set(const char *text) { return text > (const char *)0 ? 1 : 0; }
";
    let project = Project::of(&[("range.c", source)]);

    project.generate(&["--no-solver"]).exits(0).says("10/10");
    // The sanitizer objects to two objects, and the trap to one and a null pointer.
    project.replace("range.c", "struct reader {", "#define APART(a, b) if ((a) && (b) ? (void)((b) - (a)), 0 : (a) != (b)) __builtin_trap();\nstruct reader {");
    project.replace("range.c", "int all = 0;", "APART(from, to) int all = 0;");
    project.replace(
        "range.c",
        "{ if (reader->limit",
        "{ APART(reader->at, reader->limit) if (reader->limit",
    );
    project.build_emitted(&["-DCMAKE_C_FLAGS=-fsanitize=address,pointer-subtract"]);
    let options = "ASAN_OPTIONS=detect_invalid_pointer_pairs=2:detect_leaks=0";
    project.run("env", &[options, "built/test_range"]).exits(0).says("0 Failures");
}

#[test]
fn no_test_reads_spare_capacity() {
    let source = "\
#include <cstdlib>
#include <string>
#include <vector>
int stale_text(std::string text)
{
    if (text.size() < 4)
        return -1;
    if (text[0] == 'x')
        text.erase(1);
    CHECK(text.size() > 3);
    return text.data()[3];
}
int stale_item(std::vector<int> items)
{
    if (items.size() < 2)
        return -1;
    if (items[0] == 7)
        items.resize(1);
    CHECK(items.size() > 1);
    return items.data()[1];
}
";
    let project = Project::empty();
    project.write("spare.cpp", &format!("#define CHECK(condition)\n{source}"));
    let arguments = ["g++", "-std=c++17", "-c", "spare.cpp"];
    let entry = json!([{ "directory": project.root, "file": "spare.cpp", "arguments": arguments }]);
    project.write("compile_commands.json", &entry.to_string());

    project.generate(&["--no-solver"]).exits(0).says("6/8");
    project.replace(
        "spare.cpp",
        "CHECK(condition)",
        "CHECK(condition) if (!(condition)) std::abort()",
    );
    project.evocov(&["check"]).exits(0);
}

#[test]
fn nothing_that_the_processor_answers_is_expected() {
    let source = r#"
#include <cpuid.h>
int is_amd(void) { unsigned a, b, c, d; __cpuid(0, a, b, c, d); return b == 0x68747541; }
int family(void) { unsigned a, b, c, d; return __get_cpuid(1, &a, &b, &c, &d) ? a >> 8 & 15 : 0; }
unsigned epoch(void) { unsigned low, high; __asm__ volatile("rdtsc" : "=a"(low), "=d"(high)); return high >> 28; }
int era(void) { return __builtin_ia32_rdtsc() >> 60; }
int coin(void) { unsigned n; __asm__ volatile("rdrand %0" : "=r"(n)); return n & 1; }
int saves(void) { unsigned low, high; __asm__("xgetbv" : "=a"(low), "=d"(high) : "c"(0)); return low & 1; }
int lanes(void) { return __builtin_cpu_supports("avx512f") ? 16 : 4; }
int twice(int n) { n &= 0xFF; return __builtin_cpu_supports("sse2") ? n << 1 : n + n; }
"#;
    let project = Project::of(&[("chip.c", source)]);

    project
        .generate(&["--no-solver", "--verbose"])
        .exits(0)
        .never_says("finding-only")
        .never_says("warning");
    for function in ["is_amd", "family", "epoch", "era", "coin", "saves", "lanes"] {
        assert_result_is_not_expected(&project, "chip.c", function);
    }
    assert_eq!(tests_of(&project, "chip.c", "twice")[0]["expect"]["values"]["result"], 14);
}

#[test]
fn check_shows_a_new_dependence_on_layout_every_time() {
    let source = "\
#include <stdint.h>
#include <stdlib.h>
static int table[4];
int global(void) { return 0 /* global */; }
int heap(void) { void *block = malloc(4); int bit = 0 /* heap */; free(block); return bit; }
int stack(void) { int local = 0; return local /* stack */; }
int unset(void) { int items[600]; items[0] = 0; return items[0]; }
int sound(void) { return table[0]; }
";
    let project = Project::of(&[("later.c", source)]);
    project.generate(&["--no-solver"]).exits(0);
    project.replace("later.c", "/* global */", "+ ((uintptr_t)table >> 13 & 1)");
    project.replace("later.c", "/* heap */", "+ ((uintptr_t)block >> 25 & 1)");
    project.replace("later.c", "/* stack */", "+ ((uintptr_t)&local >> 17 & 1)");
    project.replace("later.c", "items[0] = 0;", "");

    let first = project.evocov(&["check"]).exits(1);
    first.says("1 passed, 4 failed");
    assert_eq!(project.evocov(&["check"]).exits(1).stdout, first.stdout);
}

#[test]
fn a_static_bound_is_kept() {
    let source = "\
int rows(const int pairs[static 6][2]) { /* rows */ return pairs[0][1] == 4 ? 1 : 0; }
int unread(int flag, const short cube[static 2][3][4]) { /* unread */ return flag ? 1 : 0; }
int counted(int how_many, const double items[static how_many]) { /* counted */ return how_many > 5 ? 1 : 0; }
int two(char name[static 9], char other[static 3]) { /* two */ return name == other ? 1 : 0; }
";
    let project = Project::of(&[("bound.c", source)]);

    project.generate(&["--no-solver"]).exits(0).says("8/8").never_says("finding");
    let last = [
        ("rows", "pairs[5][1]"),
        ("unread", "cube[1][2][3]"),
        ("counted", "items[how_many - 1]"),
        ("two", "name[8] + other[2]"),
    ];
    for (function, element) in last {
        let read = format!("volatile int last = {element}; (void)last;");
        project.replace("bound.c", &format!("/* {function} */"), &read);
    }
    project.evocov(&["check", "--cc", "gcc -fsanitize=address"]).exits(0);
}

#[test]
fn a_long_test_is_credited_with_each_mutant_that_it_kills() {
    let steps = String::from_iter((1..=12).map(|number| format!(" x = x * 5u + {number}u;")));
    let source = format!(
        "unsigned mix(void) {{ unsigned x = 1; for (unsigned i = 0; i != 200000; i++) x += i; {steps} return x; }}\n"
    );
    let project = Project::of(&[("mix.c", &source)]);

    let arguments = ["generate", "--budget", "500", "--no-solver", "--verbose"];
    project.evocov(&arguments).exits(0).says("mutants killed").never_says("survives in mix: x");
}

#[test]
fn a_correct_function_that_needs_many_steps_or_much_stack_is_not_blamed() {
    let source = "\
unsigned rounds(void) { unsigned x = 1; for (unsigned i = 0; i < 300000; i++) x = x * 5 + 1; return x; }
unsigned many_rounds(void) { unsigned x = 1; for (unsigned i = 0; i < 90000000; i++) x = x * 5 + 1; return x; }
int large(void) { volatile char bytes[3 << 20]; bytes[0] = 1; return bytes[0]; }
";
    let project = Project::of(&[("long.c", source)]);

    for _ in 0..2 {
        let generated = project
            .evocov(&["generate", "--budget", "500", "--no-mutants", "--no-solver", "--verbose"])
            .exits(0);
        generated.says("many_rounds: its runs make no test").says("large: its runs make no test");
        generated.never_says("crashes").never_says("finding-only").never_says("hang");
    }
    assert_eq!(project.tested_functions("long.c"), ["rounds"]);
    assert!(project.stored("long.c", "finding").is_empty());
}

#[test]
fn inputs_are_aligned_where_a_union_shows_their_address() {
    let source = "int step(const char *key) {\n union { const void *pointer; unsigned long number; } at;\n\
        at.pointer = key;\n if (key[0] == 'k' && (at.number & 3) == 0) return 4;\n return 1;\n}\n";
    let project = Project::of(&[("hash.c", source)]);
    project.generate(&[]).exits(0);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);
    let text = project.read("emitted/test_hash.c");
    assert!(text.contains("ALIGNED") && text.contains("(4, result)"), "{text}");
}

#[test]
fn neither_a_distance_from_null_nor_a_saved_frame_is_expected_or_blamed() {
    let far = "#include <stdlib.h>\nchar *start;\n\
        int is_far(void) { char *end = malloc(1); int far; if (!end) return 2;\n\
        far = start ? 0 : end - start > 1 << 20; free(end); return far; }\n";
    let jump = "unsigned long long frame[5];\nint one(void) { return 1; }\n\
        static void leave(void) { __builtin_longjmp(&frame, 1); }\n\
        int back(void) { if (__builtin_setjmp(&frame) == 0) leave(); return 3; }\n";
    let project = Project::of(&[("far.c", far), ("jump.c", jump)]);
    project.generate(&[]).exits(0).never_says("uninitialised");
    let suite = project.read("evocov-suite/far.c.toml");
    assert!(suite.contains("result = 0") && !suite.contains("result = 1"), "{suite}");
}
