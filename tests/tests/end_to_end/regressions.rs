//! What happens to recorded tests when the source changes.

use crate::support::{Project, Run};

const HEADER: &str = "\
struct order { int count; };
int fee(int amount);
int is_bulk(const struct order *order);
";
const SOURCE: &str = "\
#include \"shop.h\"

int fee(int amount) { return amount > 100 ? 5 : 2; }
int is_bulk(const struct order *order) { return order->count == 12 ? 3 : 4; }
";

fn recorded() -> Project {
    let project = Project::of(&[("shop.h", HEADER), ("shop.c", SOURCE)]);
    project.generate(&[]).exits(0).says("4 tests (4 new)");
    project
}

#[test]
fn a_changed_result_fails_and_is_not_recorded() {
    let project = recorded();
    let suite = project.files("evocov-suite");
    // The new branch would earn a new test, if a function with a failing one could get any.
    project.replace("shop.c", "? 5 : 2", "? 6 : amount == 50 ? 9 : 2");

    let checked = project.evocov(&["check"]).exits(1);
    checked.says("(fee) failed: Expected 5 Was 6").says("3 passed, 1 failed");
    project.generate(&[]).exits(1).says("1 stored test fails").says("Expected 5 Was 6");
    assert_eq!(project.files("evocov-suite"), suite);

    // With the result put right, the new branch gets its test and the old ones stay.
    let old = project.stored("shop.c", "test");
    project.replace("shop.c", "? 6", "? 5");
    project.generate(&[]).exits(0).says("5 tests (1 new)");
    let new = project.stored("shop.c", "test");
    assert_eq!([&new[..2], &new[3..]].concat(), old);
    assert_eq!(new[2]["expect"]["values"]["result"], 9);
}

#[test]
fn a_stale_test_fails_alone() {
    let project = recorded();
    let suite = project.files("evocov-suite");
    // Only the test that sets the field to 12 names it.
    project.replace("shop.h", "count", "items");
    project.replace("shop.c", "count", "items");

    let checked = project.evocov(&["check"]).exits(1);
    checked.says("(is_bulk) is stale").says("`order.count`").says("3 passed, 1 failed");
    project.generate(&[]).exits(1).says("(is_bulk) is stale");
    assert_eq!(project.files("evocov-suite"), suite);

    project.build_emitted(&[]);
    project.ctest("built").fails().says("Stale").says("4 Tests 1 Failures");
}

#[test]
fn accept_asks_about_each_change() {
    let project = recorded();
    project.replace("shop.c", "? 5 : 2", "? 6 : 1");
    let answering = |answers: &str| {
        project.write("answers", answers);
        let answers = std::fs::File::open(project.root.join("answers")).unwrap();
        Run::of(project.evocov_command().arg("accept").stdin(answers))
    };

    answering("").exits(1).says("--yes takes every change").says("Accepted 0 of 2");
    answering("what\nn\ny\n").exits(1).says("Accepted 1 of 2");
    project.evocov(&["check"]).exits(1).says("3 passed, 1 failed");
}

#[test]
fn thresholds_gate_a_build() {
    let project = recorded();
    let gates = ["--fail-under", "100", "--fail-on-new-findings"];
    let added = "int share(int n) { return n == 1 ? 1 / (n - 1) : 2; }\nint fee(";
    project.replace("shop.c", "int fee(", added);

    let generated = project.generate(&gates).exits(1);
    generated.says("5 of 6 branches is less than 100%").says("1 finding is new");
    project.generate(&["--fail-under", "83"]).exits(0);
}

#[test]
fn no_test_hangs_on_the_bytes_of_an_address() {
    let source = "\
struct node { struct node *next; };
int peek(struct node *node) { if (node && node->next && *(unsigned char *)node != 1) return 1; return 0; }
";
    let project = Project::of(&[("unit.c", source)]);
    project.generate(&[]).exits(0).says("3/6");
}

#[test]
fn no_test_hangs_on_the_sign_of_a_shortened_address() {
    let source = "\
#include <stdlib.h>
struct frame { char *payload, *header; };
int is_behind(const struct frame *frame) {
    if (frame->payload != NULL && frame->header == NULL)
        return (short)(frame->payload - frame->header) < 0;
    return 2;
}
int is_high(void) { char *block = malloc(1); short low = (short)(long)block; free(block); return low < 0; }
";
    let project = Project::of(&[("unit.c", source)]);
    // Subtracting a null pointer from another is undefined, so that branch gets no test.
    project.generate(&[]).exits(0).says("3/4").never_says("uninitialised");
    let suite = project.read("evocov-suite/unit.c.toml");
    assert!(
        suite.contains("result = 2")
            && !suite.contains("result = 0")
            && !suite.contains("result = 1"),
        "{suite}"
    );
}

#[test]
fn no_test_hangs_on_where_the_stack_lies() {
    let source = "int is_high(void) { char local; return (short)(long)&local < 0; }\n\
        int one(void) { return 1; }\n";
    let project = Project::of(&[("unit.c", source)]);
    project.generate(&[]).exits(0).never_says("finding");
    let tests = project.stored("unit.c", "test");
    let results = tests
        .iter()
        .map(|test| (test["function"].as_str(), test["expect"]["values"]["result"].as_i64()));
    assert_eq!(Vec::from_iter(results), [(Some("is_high"), None), (Some("one"), Some(1))]);
}
