//! How a public test ends: with observers, assertions of what a caller can see, and a clean-up.

use serde_json::Value;

use crate::support::{Project, assert_has};

const HEADER: &str = "
struct bag;
struct item;
struct bag *bag_new(void);
struct item *item_new(void);
int bag_add(struct bag *bag, struct item *item);
struct item *bag_first(const struct bag *bag);
int bag_drop(struct bag *bag);
void bag_stamp(struct bag *bag);
int bag_time(const struct bag *bag);
char *bag_print(const struct bag *bag);
void item_destroy(struct item *item);
void bag_destroy(struct bag *bag);
void text_free(void *text);
int clock_now(void);
";

const SOURCE: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include "bag.h"
struct item { int is_held; volatile int uses; };
struct bag { struct item *items[2]; int count, time; };
struct bag *bag_new(void) { return calloc(1, sizeof(struct bag)); }
struct item *item_new(void) { return calloc(1, sizeof(struct item)); }
int bag_add(struct bag *bag, struct item *item)
{
    if (bag->count == 2)
        return -1;
    if (item->is_held)
        bag->time = 1;
    item->is_held = 1;
    item->uses = 1;
    bag->items[bag->count++] = item;
    return 0;
}
struct item *bag_first(const struct bag *bag) { return bag->count ? bag->items[0] : NULL; }
int bag_drop(struct bag *bag)
{
    if (bag->count == 0)
        return 0;
    free(bag->items[--bag->count]);
    bag->items[bag->count] = NULL;
    return 1;
}
void bag_stamp(struct bag *bag) { bag->time = clock_now(); }
int bag_time(const struct bag *bag) { return bag->time; }
char *bag_print(const struct bag *bag)
{
    char *text = malloc(24);
    if (text)
        snprintf(text, 24, "%d items", bag->count);
    return text;
}
void item_destroy(struct item *item) { free(item); }
void bag_destroy(struct bag *bag)
{
    for (int i = 0; i < bag->count; i++)
        free(bag->items[i]);
    free(bag);
}
void text_free(void *text) { free(text); }
"#;

fn public_tests(project: &Project) -> Vec<Value> {
    let mut tests = project.stored("bag.c", "test");
    tests.retain(|test| test["public"] == true);
    tests
}

/// The emitted public tests whose tested call is to this function.
fn emitted_tests_of(project: &Project, function: &str) -> Vec<String> {
    let (file, start) = (project.read("emitted/test_bag.c"), format!("test_{function}"));
    let tests = file.split("static void ").filter(|test| test.starts_with(&start));
    tests.map(|test| test.split("\n}").next().unwrap().to_owned()).collect()
}

#[test]
fn a_public_test_observes_and_cleans_up_as_a_caller_would() {
    let project = Project::of(&[("bag.h", HEADER), ("bag.c", SOURCE)]);

    project.generate(&[]).exits(0);

    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    let adding = emitted_tests_of(&project, "bag_add");
    let added =
        adding.iter().find(|test| test.contains("\"1 items\"")).expect("a printer shows it");
    assert_has(added, "text_free(text);");
    assert_has(added, "bag_destroy(bag);");
    assert_has(added, "TEST_ASSERT_NO_LEAKS();");
    assert!(!added.contains("VOLATILE"), "a volatile field is as private as any other:\n{added}");
    assert!(!added.contains("item_destroy"), "the bag has taken the item over:\n{added}");
    // One item in a bag twice is a misuse, since nothing can then destroy the bag.
    assert!(public_tests(&project).iter().all(|test| test["covers"] != "item->is_held is true"));
    for test in emitted_tests_of(&project, "bag_first") {
        assert!(!test.contains("item_destroy(result)"), "it is borrowed:\n{test}");
    }
    let stamping = emitted_tests_of(&project, "bag_stamp").concat();
    assert_has(&stamping, "STUB_RETURNS(clock_now, 7);");
    assert_has(&stamping, "TEST_ASSERT_EQUAL_INT(7, bag_time(bag));");
    // It changes the bag, even in a run where it finds nothing to drop.
    assert!(
        public_tests(&project)
            .iter()
            .all(|test| !test["observers"].to_string().contains("bag_drop"))
    );

    // A new leak fails, and `accept` gives up the assertion of those tests alone.
    let asserting = |project: &Project| {
        public_tests(project).iter().filter(|test| test["expect"]["frees_all"] == true).count()
    };
    let before = asserting(&project);
    project.replace("bag.c", "    free(bag->items[--bag->count]);", "    --bag->count;");
    project.evocov(&["check"]).exits(1).says("bag_drop");
    project.evocov(&["accept", "--yes"]).exits(0);
    project.evocov(&["check"]).exits(0);
    assert!(asserting(&project) + 1 >= before);

    // When a bag stops owning its items, the tests are given their destructor.
    project.replace("bag.c", "        free(bag->items[i]);", "        bag->items[i] = NULL;");
    project.evocov(&["check"]).exits(1);
    project.evocov(&["accept", "--yes"]).exits(0);
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    let adding = emitted_tests_of(&project, "bag_add");
    let added = adding.iter().find(|test| test.contains("\"1 items\"")).unwrap();
    assert_has(added, "item_destroy(item);");
    assert_has(added, "TEST_ASSERT_NO_LEAKS();");
}
