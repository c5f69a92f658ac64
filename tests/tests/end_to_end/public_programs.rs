//! How public tests are built, run and counted. Most start from a stored suite, so no search takes part.

use crate::golden::public_project;
use crate::support::{Project, assert_has};

#[test]
fn a_leak_fails_a_public_test() {
    let project = public_project();
    project.replace("table.c", "free(table->entries);", "");
    project.replace("tally.cpp", "~Tally() { delete sum; }", "~Tally() {}");
    let checked = project.evocov(&["check"]).exits(1);
    checked
        .says("test_table_set_count_equals_capacity (table_set) failed: Leak: 1 block of 24 bytes");
    checked.says("TEST_ASSERT_NO_LEAKS();");
    checked.says("test_Tally_add_sums (Tally::add) failed: Leak: 1 block of 4 bytes");
    checked.says("4 passed, 4 failed");
}

#[test]
fn a_call_that_allocates_less_fails_no_test() {
    let project = public_project();
    project.replace("table.c", "calloc(1, sizeof *table)", "&only");
    project.replace("table.c", "int table_limit", "static struct table only;\nint table_limit");
    project.replace(
        "table.c",
        "calloc(capacity + 1, sizeof *table->entries)",
        "(struct entry *)room",
    );
    project.replace(
        "table.c",
        "static struct table only;",
        "static struct table only;\nstatic int room[64];",
    );
    project.replace("table.c", "table->count == table->capacity", "table->count == 32");
    project.replace("table.c", "free(table->entries);\n    free(table);", "(void)table;");
    project.replace(
        "tally.cpp",
        "int *next = new int(*sum + clamped(more));",
        "*sum += clamped(more);",
    );
    project.replace("tally.cpp", "delete sum;\n    sum = next;", "");
    project.evocov(&["check", "--junit", "junit.xml"]).exits(0).says("5 passed, 0 failed");
    let junit = project.read("junit.xml");
    assert_eq!(junit.matches("<skipped").count(), 3, "{junit}");
    assert_has(&junit, "no longer makes the allocation");
    project.build_emitted(&[]);
    project
        .ctest("built")
        .exits(0)
        .says("4 Tests 0 Failures 2 Ignored")
        .says("2 Tests 0 Failures 1 Ignored");
}

#[test]
fn headers_that_cannot_stand_alone_cost_only_the_public_tests() {
    // Only the linker can tell that this header may be included just once in a program.
    let header = "__asm__(\".globl big_mark; big_mark:\");\nint is_big(int number);\n";
    let source =
        "#include \"big.h\"\nint is_big(int number) { if (number > 9) return 1; return 0; }\n";
    let project = Project::of(&[("big.h", header), ("big.c", source)]);
    let generated = project.generate(&[]).exits(0);
    generated.says("100.0%").says("big.c: it gets no public tests").says("multiple definition");
    generated.says("0 public, 2 internal").never_says("finding");
    project.build_emitted(&[]);
    assert_has(&project.read("emitted/test_big.c"), "#include \"../big.c\"");
}

#[test]
fn a_unit_keeps_its_name_from_the_internal_tests_of_another() {
    let project = public_project();
    project.write("table_internal.c", "int twice(int number) { return 2 * number; }\n");
    project.database(&["table.c", "table_internal.c"], &[]);
    std::fs::remove_file(project.root.join("evocov-suite/tally.cpp.toml")).unwrap();
    project.generate(&["table_internal.c"]).exits(0);
    project.build_emitted(&[]);
    assert_has(&project.read("emitted/test_table_internal.c"), "twice(");
    assert_has(&project.read("emitted/test_table_internal_2.c"), "grown(");
    project.ctest("built").exits(0).says("out of 3");
}

#[test]
fn public_only_neither_runs_nor_counts_nor_loses_internal_tests() {
    let project = public_project();
    std::fs::remove_file(project.root.join("evocov-suite/tally.cpp.toml")).unwrap();
    project.database(&["table.c"], &[]);
    let report = |more: &[&str]| {
        project.evocov(&[&["report", "--no-mutants", "--json", "report.json"], more].concat())
    };
    report(&[]).exits(0).says("5 tests (0 new): 4 public, 1 internal");
    let all = project.json("report.json");
    let covered = |key: &str| all["totals"]["criteria"]["branch"][key].as_u64().unwrap();
    assert_eq!(covered("covered"), covered("covered_publicly") + 1);
    assert_eq!(
        (&all["totals"]["public_tests"], &all["tests"][4]["public"]),
        (&4.into(), &false.into())
    );

    project.replace("table.c", "capacity + 1000", "capacity + 999");
    report(&[]).exits(1);
    report(&["--public-only"]).exits(0).says("4 tests (0 new): 4 public, 0 internal");
    let public = project.json("report.json");
    assert_eq!(public["totals"]["criteria"]["branch"]["covered"], covered("covered_publicly"));
    project.evocov(&["check", "--public-only"]).exits(0).says("4 passed, 0 failed");
    project.evocov(&["emit", "--public-only", "--out", "public"]).exits(0).says("Wrote 4 tests");
    assert!(!project.has("public/test_table_internal.c"));

    project.write("evocov.toml", "public_only = true\n");
    project.generate(&["--function", "table_allows"]).exits(0).says(" 0 internal");
    project.write("evocov.toml", "");
    project.evocov(&["check"]).exits(1).says("test_grown_capacity_above_1000 (grown) failed");
}

#[test]
fn a_public_test_includes_the_copy_of_a_header_that_has_seams() {
    let header = "static inline int is_ready(void) { return *(volatile int *)0x40001000 & 1; }\nint poll_port(void);\n";
    let source =
        "#include \"port.h\"\nint poll_port(void) { if (is_ready()) return 5; return 0; }\n";
    let project = Project::of(&[("port.h", header), ("port.c", source)]);
    project.generate(&[]).exits(0).says("Public coverage 100.0%").says(" 0 internal");
    project.build_emitted(&[]);
    assert_has(&project.read("emitted/test_port.c"), "#include \"seams/port/port.h\"");
    project.ctest("built").exits(0);
}
