//! Inputs that go wrong are reported, and kept out of the tests.

use crate::support::{Project, Run};

/// The kind and the function of each stored finding that is shown, in order.
fn shown(project: &Project, unit: &str) -> Vec<String> {
    let findings = project.stored(unit, "finding");
    let real = findings.iter().filter(|finding| finding["contrived"] != true);
    real.map(|finding| format!("{} {}", finding["kind"], finding["function"]).replace('"', ""))
        .collect()
}

#[test]
fn hangs_and_wild_writes_are_findings_and_their_neighbours_get_tests() {
    let project = Project::empty().with("tests/projects/faults");
    project.database(&["faults.c"], &[]);

    project
        .generate(&["--verbose"])
        .exits(0)
        .says("faults.c:11:1: warning: hang in spin")
        .says("faults.c:16:5: warning: hang in spin_on_seven")
        .says("    spin_on_seven(7)")
        .says("faults.c:24:5: warning: wild-pointer in scribble")
        .says("faults.c:30:9: warning: out-of-bounds in store")
        .says("    store(4)")
        .says("finding-only in spin_on_seven: value == 7 is true")
        .says("7/8");

    let findings = project.stored("faults.c", "finding");
    let kinds = Vec::from_iter(findings.iter().map(|finding| &finding["kind"]));
    assert_eq!(kinds, ["hang", "hang", "wild-pointer", "out-of-bounds"]);
    assert_eq!(project.tested_functions("faults.c"), ["after", "before", "spin_on_seven", "store"]);
    project.evocov(&["check"]).exits(0).says("7 passed, 0 failed");
}

#[test]
fn undefined_behaviour_that_does_not_crash_is_kept_out_of_the_tests() {
    let source = "\
int overflow(int value) { if (value == 2147483647) return value + 1; return 0; }
int unset(int value) { int result; if (value != 77) result = 1; return result; }
";
    let project = Project::of(&[("quiet.c", source)]);

    let generated = project.generate(&[]).exits(0);
    generated.says("undefined-behaviour in overflow").says("uninitialised in unset");
    let tests = project.stored("quiet.c", "test");
    let values = Vec::from_iter(tests.iter().map(|test| &test["calls"][0]["arguments"]["value"]));
    assert_eq!(values, [0, 0]);
}

#[test]
fn a_finding_goes_once_its_cause_does() {
    let source = "int unset(int value) { int result; if (value != 7) result = 1; return result; }\n\
        int divide(int value) { return 100 / value; }\n";
    let project = Project::of(&[("cured.c", source)]);
    for _ in 0..2 {
        project
            .generate(&[])
            .exits(0)
            .says("uninitialised in unset")
            .says("undefined-behaviour in divide");
    }
    project.replace("cured.c", "int result;", "int result = 0;");
    project.replace("cured.c", "100 / value", "value ? 100 / value : 0");
    project.generate(&[]).exits(0).says("4/4");
    assert_eq!(project.stored("cured.c", "finding").len(), 0);
}

#[test]
fn what_a_caller_can_meet_is_told_from_what_only_the_search_would_do() {
    let project = Project::empty().with("tests/projects/api");
    project.database(&["api.c", "session.c"], &[]);

    project.evocov(&["generate", "api.c", "--budget", "100000"]).exits(0);

    let findings = project.stored("api.c", "finding");
    assert_eq!(
        shown(&project, "api.c"),
        [
            "out-of-bounds stack_push",
            "out-of-bounds ring_put",
            "null-pointer copy_name",
            "null-pointer first_letter",
            "uninitialised is_large",
        ]
    );
    assert!(findings.iter().any(|finding| finding["function"] == "wait_until_idle"));
}

#[test]
fn a_fault_of_a_call_that_only_prepares_a_state_is_stored_with_its_own_unit_alone() {
    let header = "extern int level;\nvoid set_level(int percent);\nint is_full(void);\n";
    let setter = "#include \"tank.h\"\nint level;\nvoid set_level(int percent) { level = percent * 1000; }\n";
    let user = "#include \"tank.h\"\nint is_full(void) { return level % 2 == 1 ? 1 : 0; }\n";
    let project = Project::of(&[("tank.h", header), ("set.c", setter), ("full.c", user)]);
    project.generate(&[]).exits(0).says("undefined-behaviour in set_level");
    assert_eq!(project.stored("set.c", "finding").len(), 1);
    assert_eq!(project.stored("full.c", "finding"), Vec::<serde_json::Value>::new());
}

#[test]
fn faults_without_a_branch_are_hunted_and_each_fails_in_the_projects_own_build() {
    let project = Project::empty().with("tests/projects/hunted");
    project.database(&["notes.c"], &[]);

    let generated = project.evocov(&["generate", "--no-mutants", "--budget", "60000"]).exits(0);
    assert_eq!(
        shown(&project, "notes.c"),
        [
            "use-after-free copy_of",
            "use-after-free book_free",
            "use-after-free book_title_length",
            "out-of-bounds count_fields",
            "out-of-bounds count_escapes",
            "out-of-bounds is_command",
            "out-of-bounds tag_add",
            "leak read_pair",
            "hang count_down",
        ]
    );
    generated
        .says("    note_rename(note, note->name);\n    /* AddressSanitizer: heap-use-after-free, READ of size")
        .says("notes.c:137:9: warning: leak in read_pair: a block that copy_of allocates")
        .says("notes.c:153:9: warning: hang in")
        .says("To run them under the sanitizers: evocov findings\n");
    project.evocov(&["findings"]).exits(1).says("Reproducers that fail: 9 of 9.");

    project.build_emitted(&["-DEVOCOV_FINDINGS=ON"]);
    let emitted = project.read("emitted/findings_notes.c");
    let tests = emitted.split("\n/* ").filter(|test| !test.contains("(contrived)"));
    let names = Vec::from_iter(
        tests.filter_map(|test| Some(test.split_once("static void ")?.1.split_once('(')?.0)),
    );
    assert_eq!(names.len(), 9);
    for name in names {
        let mut command = project.command("built/findings_notes");
        Run::of(command.arg(name).env("EVOCOV_SECONDS_PER_TEST", "1"))
            .fails()
            .says(&format!("{name}:FAIL"));
    }

    project.replace("notes.c", "        return -2;", "        return free(key), -2;");
    project
        .evocov(&["findings", "--function", "read_*"])
        .exits(0)
        .says("Reproducers that fail: 0 of 1.");
}

#[test]
fn a_finding_stays_the_same_when_its_line_and_its_helper_are_edited() {
    let source = "static int slot(int day) { return day % 8; }\n\
        int hours(unsigned char day)\n{\n    static const int table[7] = { 8 };\n    return table[slot(day)];\n}\n";
    let project = Project::of(&[("week.c", source)]);
    project.generate(&[]).exits(0).says("week.c:5:12: warning: out-of-bounds in hours");
    project.write(
        "week.c",
        &format!(
            "\n{}",
            source.replace("slot", "index_of").replace("return table", "return 0 + table")
        ),
    );
    project.generate(&["--fail-on-new-findings"]).exits(0).says("1 finding:\nweek.c:6:");
}

#[test]
fn one_missing_check_is_one_finding() {
    let source = "int order(int major, int minor)\n{\n    if (major != 2)\n        return 2 - major;\n    return 14 - minor;\n}\n";
    let project = Project::of(&[("order.c", source)]);
    for _ in 0..2 {
        project.generate(&["--criterion", "runtime-error"]).exits(0).says("2/2 risks can happen");
        assert_eq!(shown(&project, "order.c"), ["undefined-behaviour order"]);
    }
}

#[test]
fn in_a_whole_program_only_what_its_callers_pass_is_valid() {
    let gains = "static const int gains[3] = { 2, 3, 1 };\n\
        int gain_of(unsigned char row) { return gains[row]; }\n\
        int request(const unsigned char frame[2]) { return gains[frame[1] & 3]; }\n";
    let main = "int gain_of(unsigned char row);\nint request(const unsigned char frame[2]);\n\
        void receive(unsigned char frame[2]);\n\
        int main(void) { unsigned char frame[2] = { 0 }; receive(frame); return gain_of(2) + request(frame); }\n";
    let project = Project::of(&[("gains.c", gains), ("main.c", main)]);
    project
        .generate(&["gains.c", "--verbose"])
        .exits(0)
        .says("no caller in the program is seen to pass");
    assert_eq!(shown(&project, "gains.c"), ["out-of-bounds request"]);

    // The unit itself is as it was, so this also shows that no earlier result is taken for today's.
    project.replace("main.c", "gain_of(2)", "gain_of(frame[0])");
    project.generate(&["gains.c"]).exits(0).says("warning: out-of-bounds in gain_of");

    let library = Project::of(&[("gains.c", gains), ("main.c", main)]);
    library.database(&["gains.c", "main.c"], &["-fPIC"]);
    library.generate(&["gains.c"]).exits(0);
    assert_eq!(shown(&library, "gains.c"), ["out-of-bounds gain_of", "out-of-bounds request"]);
}

#[test]
fn sound_code_is_not_blamed_for_its_fakes_its_stubs_or_an_invalid_argument() {
    let source = r#"#include <stdlib.h>
#include <string.h>
unsigned clock_rate(void);
int has_blank_line(char *(*next)(char *line, int size))
{
    char line[32];
    int has_blank = 0;
    while (next(line, sizeof line) != NULL)
        has_blank |= strlen(line) == 0;
    return has_blank;
}
unsigned period(void) { return 1000000 / clock_rate(); }
int last_of_four(const int *numbers) { return numbers[3]; }
int fits(const char *name, size_t size) { return size > 0 && strlen(name) < size; }
int *made_by(void *(*allocate)(size_t)) { int *all = allocate(64 * sizeof *all); if (all) all[63] = 1; return all; }
static int strict(const int *number) { return number == NULL ? *number : 1; }
int checked(void) { int number = 0; return strict(&number); }
"#;
    let project = Project::of(&[("sound.c", source)]);
    project
        .generate(&["--verbose", "--fail-on-new-findings"])
        .exits(0)
        .never_says("warning")
        .says("Contrived: a stub or a fake does what the real function may never do.")
        .says("open in strict: number == NULL is true\n    only contrived inputs took it");
    project.evocov(&["explain", "sound.c:16"]).exits(0).says("correct caller").never_says("Mend");
    project.evocov(&["findings", "--contrived"]).exits(0).says("note: null-pointer in strict");
}

#[test]
fn a_stack_that_overflows_only_in_the_search_is_not_shown() {
    let source = "static int depth(unsigned left)\n{\n    char a[4] = { 1 }, b[4] = { 1 }, c[4] = { 1 }, d[4] = { 1 };\n\
        return left == 0 ? a[left] + b[left] + c[left] + d[left] : 1 + depth(left - 1);\n}\n\
        int bounded(int is_deep) { return is_deep == 7 ? depth(80000) : 0; }\n\
        int endless(int is_deep) { return is_deep == 7 ? 1 + endless(is_deep) : 0; }\n";
    let project = Project::of(&[("deep.c", source)]);
    project.generate(&["--verbose"]).exits(0).says("note: stack-overflow in depth");
    assert_eq!(shown(&project, "deep.c"), ["stack-overflow endless"]);
}

#[test]
fn each_finding_that_the_example_of_contracts_shows_fails_in_its_own_build() {
    let project = Project::empty().with("examples/specified");
    project.run("cmake", &["-B", "build", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]).exits(0);
    project
        .generate(&["-p", "build", "--exclude", "**/*.cpp"])
        .exits(0)
        .says("4 findings:")
        .says("evocov findings -p build\n");
    project.evocov(&["findings", "-p", "build"]).exits(1).says("Reproducers that fail: 4 of 4.");
}

#[test]
fn a_caller_answers_for_sizes_places_untyped_tables_and_further_arguments() {
    let project = Project::empty().with("tests/projects/answered");
    project.database(&["list.c"], &[]);

    project.evocov(&["generate", "--no-mutants", "--budget", "60000"]).exits(0);

    assert_eq!(shown(&project, "list.c"), ["out-of-bounds list_get"]);
    // The cells lie behind the struct in one block, and are not a second struct.
    assert!(!project.read("evocov-suite/list.c.toml").contains("[1].count"));
}

#[test]
fn failed_set_ups_shared_streams_and_waits_are_no_faults_and_an_unchecked_allocation_is_one() {
    let project = Project::empty().with("tests/projects/misused");
    project.database(&["misused.c"], &[]);

    project.evocov(&["generate", "--no-mutants", "--budget", "60000"]).exits(0);

    assert_eq!(shown(&project, "misused.c"), ["null-pointer spell"]);
}
