//! The criteria beyond branches.

use crate::support::Project;

const DECISIONS: &str = "\
int depth(int n) { return n > 0 && depth(n - 1) < 2 && n != 9; }
int alarm_on(int heat, int door, int mode)
{
    int level = 0;
    if ((heat > 90 && door == 7) || !(mode != 3 && heat >= -40))
        level = 2;
    for (int i = 0; i < (mode & 3); i++)
        level += heat == 1000;
    return level;
}
";

#[test]
fn clang_confirms_every_pair() {
    // clang does not count a decision that has a negated one within it.
    let source = DECISIONS.replace("!(mode != 3 && heat >= -40)", "mode == 3 || heat < -40");
    let project = Project::of(&[("unit.c", &source)]);
    project
        .generate(&["--criterion", "mcdc", "-v"])
        .exits(0)
        .says("mcdc: 6/7 conditions (85.7%), 0 open, 0 reached only by a finding, 1 infeasible")
        .says("unit.c:5: shown in alarm_on: door == 7 decides\n    true in test_alarm_on_");

    let flags = "-DCMAKE_C_FLAGS=-fprofile-instr-generate -fcoverage-mapping -fcoverage-mcdc";
    project.build_emitted(&["-DCMAKE_C_COMPILER=clang-19", flags]);
    let mut ctest = project.command("ctest");
    crate::support::Run::of(
        ctest.args(["--test-dir", "built"]).env("LLVM_PROFILE_FILE", "%m.profraw"),
    )
    .exits(0);
    let script = "llvm-profdata-19 merge -o all.profdata $(find built -name '*.profraw') && \
                  llvm-cov-19 export -summary-only -instr-profile all.profdata built/test_unit \"$PWD/unit.c\" > mcdc.json";
    project.run("sh", &["-c", script]).exits(0);
    let counted = &project.json("mcdc.json")["data"][0]["totals"]["mcdc"];
    assert_eq!([&counted["covered"], &counted["count"]], [6, 7]);
}

#[test]
fn each_criterion_has_its_own_goals_and_is_named() {
    let project = Project::of(&[("unit.c", DECISIONS)]);
    let names = ["block", "condition", "mcdc-masking", "multiple-condition", "path", "def-use"];
    let mut options = Vec::from_iter(names.iter().flat_map(|name| ["--criterion", name]));
    options.extend(["--function", "alarm_on", "--stats", "stats.json", "--fail-under", "100"]);
    project
        .evocov(&[&["generate", "--no-mutants", "--budget", "40000"], &options[..]].concat())
        .exits(0);
    let stats = project.json("stats.json");
    let counts = names
        .map(|name| ["goals", "covered"].map(|key| stats["criteria"][name][key].as_u64().unwrap()));
    assert_eq!(counts, [[9, 9], [12, 12], [4, 4], [7, 6], [21, 12], [16, 16]]);
    project.evocov(&["check"]).exits(0);
    project.generate(&["--criterion", "lines"]).exits(2).says("multiple-condition");
}

#[test]
fn a_goal_gets_as_many_different_tests_as_are_asked_for() {
    let project = Project::of(&[(
        "unit.c",
        "int sign(int x, _Bool on) { if (x == 4) return on; return x < 0 ? -1 : 2; }",
    )]);
    project.generate(&["--samples", "3"]).exits(0).says("8 tests");
    let results = project
        .stored("unit.c", "test")
        .into_iter()
        .map(|test| test["expect"]["values"]["result"].as_i64().unwrap());
    let mut results = Vec::from_iter(results);
    results.sort_unstable();
    assert_eq!(results, [-1, -1, -1, 0, 1, 2, 2, 2]);
    project.generate(&["--samples", "3"]).exits(0).says("(0 new)");
}

#[test]
fn run_time_errors_are_found_with_no_hint_or_proved_impossible() {
    let source = "\
#include <assert.h>
int find_in(const int *a, int low, int high, int key)
{
    while (low <= high) {
        int middle = (low + high) / 2;
        if (a[middle] == key) return middle;
        if (a[middle] < key) low = middle + 1; else high = middle - 1;
    }
    return -1;
}
int find(const int *a, int n, int key)
{
    for (int first = 0, last = n - 1; first <= last;) {
        int middle = (first + last) / 2;
        if (a[middle] == key) return middle;
        if (a[middle] < key) first = middle + 1; else last = middle - 1;
    }
    return -1;
}
int year_of(int days)
{
    int year = 1980;
    while (days > 365) {
        if (year % 4 != 0) { days -= 365; year++; }
        else if (days > 366) { days -= 366; year++; }
    }
    return year;
}
int share(unsigned char slot, short parts)
{
    static int table[200];
    assert(parts != 4321);
    return table[slot * 7 % 201] / (parts - 12345) + table[slot & 127] % 2;
}
";
    let project = Project::of(&[("unit.c", source)]);
    let options = ["--criterion", "branch", "--criterion", "runtime-error", "-v"];
    project
        .evocov(&[&["generate", "--no-mutants", "--budget", "50000"], &options[..]].concat())
        .exits(0)
        .says(
            "unit.c:5:22: warning: undefined-behaviour in find_in: signed overflow in an addition",
        )
        .says("unit.c:14: possible in find: first + last overflows\n    with a longer buffer")
        .says("hang in year_of: does not end\n    year_of(366)")
        .says("finding-only in share: table[slot * 7 % 201] is outside its array")
        .says("(parts - 12345) divides by zero")
        .says("safe in share: table[slot & 127] is outside its array")
        .says("safe in share: parts - 12345 overflows");
    let tests = project.stored("unit.c", "test");
    assert!(tests.iter().any(|test| test["expect"]["trap"] == "assert"), "{tests:?}");
}

#[test]
fn a_whole_program_gets_its_inputs_in_the_order_that_it_reads_them() {
    let source = "\
int __VERIFIER_nondet_int(void);
unsigned char __VERIFIER_nondet_uchar(void);
void __VERIFIER_assume(int);
void abort(void), __assert_fail(const char *, const char *, unsigned, const char *);
int armed;
void reach_error(void) { __assert_fail(\"0\", \"p.c\", 1, \"reach_error\"); }
void check(int it) { if (armed && it == 30) reach_error(); }
int main(void)
{
    int first = __VERIFIER_nondet_int();
    __VERIFIER_assume(first == -10);
    armed = __VERIFIER_nondet_uchar() == 20;
    check(__VERIFIER_nondet_int());
    return 0;
}
";
    let project = Project::of(&[("p.c", source)]);
    project.evocov(&["generate", "--no-mutants", "--budget", "40000"]).exits(0).says("4/4");
    project.evocov(&["check"]).exits(0);
    project.evocov(&["emit", "--framework", "test-comp", "--out", "suite"]).exits(0);
    let options = || roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let mut errors = Vec::new();
    for (_, text) in project.files("suite").iter().filter(|(name, _)| name.ends_with(".xml")) {
        let document = roxmltree::Document::parse_with_options(text, options()).unwrap();
        let inputs = document.root_element().children().filter(|child| child.has_tag_name("input"));
        let inputs = Vec::from_iter(inputs.map(|input| input.text().unwrap().to_owned()));
        errors.extend(document.root_element().has_attribute("coversError").then_some(inputs));
    }
    assert_eq!(errors, [["-10", "20", "30"]]);
    let hash = project.run(
        "sh",
        &["-c", "grep -q \"<programhash>$(sha256sum < p.c | cut -c-64)<\" suite/metadata.xml"],
    );
    hash.exits(0);
}
