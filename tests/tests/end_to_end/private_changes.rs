//! Edits that no caller can see: internal tests follow renamings or retire, and the suite hardly changes.

use crate::support::{Project, SIDE_FILE, assert_has};

const SUITE: &str = "evocov-suite/lock.c.toml";

/// No public function calls the static ones, so each gets internal tests.
const LOCK: &str = r#"
enum mood { CALM, ANGRY = 4 };
struct latch { int turns; enum mood mood; };
void alarm_set(int (*check)(int), int *counter);
static int misses, hits;
static int is_right(int code) { return code == 4711; }
static int (*judge)(int) = is_right;
static int penalty(void) { return misses >= 3 ? -2 : hits; }
static void reward(void) { hits += 2; alarm_set(is_right, &hits); }
static int ask(int code) { return judge(code) ? 7 : 8; }
static enum mood turn(struct latch *latch, short by)
{
    if (by > 5)
        latch->mood = ANGRY;
    latch->turns = by;
    return latch->mood;
}
#ifndef SMALL
static int extra(int size) { return size > 2; }
#endif
void *lock_parts[] = { penalty, reward, ask, turn };
int lock_version(void) { return 3; }
"#;

fn generated() -> Project {
    let project = Project::of(&[("lock.c", LOCK), ("lock.h", "int lock_version(void);\n")]);
    project.generate(&[]).exits(0);
    project
}

fn is_gap(character: char) -> bool {
    !character.is_alphanumeric() && character != '_'
}

fn count(project: &Project) -> usize {
    project.stored("lock.c", "test").len()
}

#[test]
fn internal_tests_follow_a_renaming_of_all_that_is_private() {
    let project = generated();
    let (before, tests) = (project.files("evocov-suite"), count(&project));
    let old = "mood CALM ANGRY latch turns misses hits is_right judge penalty reward ask turn by";
    let renamed = |word: &str| match old.split(' ').position(|name| name == word) {
        Some(number) => format!("n{number}"),
        None => word.to_owned(),
    };
    let words = LOCK.split_inclusive(is_gap).map(|piece| {
        let word = piece.trim_end_matches(is_gap);
        renamed(word) + &piece[word.len()..]
    });
    project.write("lock.c", &String::from_iter(words));
    project.evocov(&["check", "--fail-on-retired"]).exits(0).says(&format!("{tests} passed"));
    assert_eq!(project.files("evocov-suite"), before);

    // The expectations have come along.
    project.replace("lock.c", "? -2", "? -3");
    project.evocov(&["check"]).exits(1).says("recorded -2, actual -3").never_says("retired");
    project.replace("lock.c", "? -3", "? -2");

    project.generate(&[]).exits(0).says("(0 new)");
    assert_has(&project.read(SUITE), "set.n5 = ");
    project.evocov(&["check", "--fail-on-retired"]).exits(0);

    // A shard that still has the old names undoes nothing.
    before.iter().for_each(|(name, text)| project.write(&format!("shard/{name}"), text));
    project.evocov(&["merge", "shard", "evocov-suite", "--suite", "merged"]).exits(0);
    assert_eq!(project.files("merged"), project.files("evocov-suite"));
}

#[test]
fn an_internal_test_retires_when_what_it_names_is_gone() {
    let project = generated();
    let tests = count(&project);
    project.replace(
        "lock.c",
        "turn(struct latch *latch, short by)",
        "turn(short by, struct latch *latch)",
    );
    project.replace(
        "lock.c",
        "int penalty(void) { return misses >= 3 ? -2 : hits; }",
        "long fine(char late) { return late ? hits : misses; }",
    );
    project.replace("lock.c", "{ penalty,", "{ fine,");
    project.replace("lock.c", "ask(int code)", "ask(long code)");
    let check = project.evocov(&["check", "--junit", "junit.xml"]).exits(0);
    check.says("(penalty) is retired").says("(turn) is retired").says("(ask) is retired");
    assert_has(&project.read("junit.xml"), "<skipped message=\"retired: ");
    project.evocov(&["check", "--fail-on-retired"]).exits(1);
    project.build_emitted(&[]);
    project.ctest("built").exits(0);

    // Those of `ask` still pass, and come back. The others make way for new ones, and stay.
    project.generate(&[]).exits(0).says("Review").says("test_fine").says("test_turn");
    assert!(count(&project) > tests);
    project.evocov(&["check"]).exits(0).says("(turn) is retired").never_says("(ask)");
    project.evocov(&["accept", "--yes"]).exits(0).says("it is retired");
    project.evocov(&["check", "--fail-on-retired"]).exits(0);
    assert!(!project.read(SUITE).contains("penalty"));

    // Neither a test with a note nor one that a configuration compiles out retires.
    project.database(&["lock.c"], &["-DSMALL"]);
    project.evocov(&["check"]).exits(1).says("(extra) is stale").never_says("retired");
    project.database(&["lock.c"], &[]);
    project.replace(SUITE, "\nfunction = \"fine\"", "\nfunction = \"fine\"\nnote = \"Agreed.\"");
    project.replace("lock.c", "fine(char late) { return late ?", "fine(void) { return hits ?");
    project.evocov(&["check"]).exits(1).says("(fine) is stale").never_says("retired");
}

#[test]
fn private_state_that_is_kept_another_way_raises_no_alarm() {
    let project = generated();
    // All names still exist, but what the tests leave at zero now matters.
    project.replace("lock.c", "int turns;", "int turns, is_oiled;");
    project.replace("lock.c", "if (by > 5)", "if (by > 5 && latch->is_oiled)");
    project.replace("lock.c", "misses, hits;", "misses, hits, is_locked;");
    project.replace("lock.c", "misses >= 3 ?", "misses >= 3 && is_locked ?");
    project
        .evocov(&["check"])
        .exits(0)
        .says("`struct latch.is_oiled` was added")
        .says("`is_locked` was added");
}

#[test]
fn nothing_is_guessed_between_twins() {
    let source = "static int left(int x) { return x > 1; }\nstatic int right(int x) { return x > 1; }\n\
        void *both[] = { left, right };\n";
    let project = Project::of(&[("twins.c", source)]);
    project.generate(&[]).exits(0);
    project.write("twins.c", &source.replace("left", "first").replace("right", "second"));
    project.write("twins.c", &(project.read("twins.c") + "int more(void) { return 1; }\n"));
    project.generate(&[]).exits(0);
    project.evocov(&["check"]).exits(0).says("(left) is retired").says("(right) is retired");
}

#[test]
fn renaming_a_local_changes_nothing_and_the_side_file_may_go() {
    let source = "struct stop { struct stop *next; int fare; };\n\
        int price(struct stop *stop, int zone)\n{\n    struct stop *here = stop;\n    \
        if (zone * 0 + (here->fare & 1) == 2)\n        return 9;\n    return here->next->fare / zone;\n}\n";
    let project = Project::of(&[("route.c", source)]);
    project.generate(&[]).exits(0);
    let before = project.files("evocov-suite");
    let tests = &before["route.c.toml"];
    assert!(!tests.contains("search") && !tests.contains("contrived"), "{tests}");

    project.write("route.c", &source.replace("here", "current"));
    project.generate(&["--verbose"]).exits(0).says("current->fare").never_says("here->");
    assert_eq!(project.files("evocov-suite"), before);

    std::fs::remove_file(project.root.join(SIDE_FILE)).unwrap();
    project.evocov(&["check"]).exits(0);
    project.generate(&[]).exits(0).says("(0 new)");
    assert!(project.has(SIDE_FILE));
}

#[test]
fn prune_drops_only_generated_tests_that_add_nothing() {
    let project = Project::of(&[("fee.c", "int fee(int age) { return age < 12 ? 5 : 9; }\n")]);
    project.generate_strong(&[]).exits(0);
    project.evocov(&["prune"]).exits(0);
    let (file, tests) = ("evocov-suite/fee.c.toml", project.stored("fee.c", "test").len());
    let test = |name: &str, more: &str, result: i32| {
        format!(
            "\n[[test]]\nname = 'fee_{name}'\ncovers = 'fee is called'\n{more}\n\
             calls = [{{ function = 'fee', arguments = {{ age = 70 }}, result = 'r' }}]\nexpect.values.r = {result}\n"
        )
    };
    let added = [test("spare", "", 9), test("tagged", "tags = ['R1']", 9), test("failing", "", 8)];
    project.write(file, &(project.read(file) + &added.concat()));
    let before = project.read(file);
    project.evocov(&["prune", "--dry-run"]).exits(0).says("test_fee_spare").says("Would drop 1 of");
    assert_eq!(project.read(file), before);
    project.evocov(&["prune"]).exits(0).says("Dropped 1 of");
    assert_eq!(project.stored("fee.c", "test").len(), tests + 2);
    assert!(!project.read(file).contains("fee_spare"));
}

const BOX_HEADER: &str =
    "struct box;\nstruct box *box_new(void);\nint box_weight(struct box *box);\n";
/// No public call gives a box a label, so an internal test has to forge one.
const BOX: &str = r#"#include <stdlib.h>
#include "box.h"
struct box { int is_labelled; const char *label; };
struct box *box_new(void) { return calloc(1, sizeof(struct box)); }
int box_weight(struct box *box)
{
    if (box->is_labelled)
        return 5;
    return 1;
}
"#;

fn forged() -> Project {
    let project = Project::of(&[("box.h", BOX_HEADER), ("box.c", BOX)]);
    project.generate(&[]).exits(0).says(" 1 internal");
    project
}

#[test]
fn a_forged_object_retires_when_a_field_becomes_a_struct() {
    let project = forged();
    project.replace("box.c", "struct box {", "struct text { const char *chars; };\nstruct box {");
    project.replace("box.c", "const char *label;", "struct text label;");
    project.replace("box.c", "return 5;", "return box->label.chars[0];");
    project.evocov(&["check"]).exits(0).says("1 retired");
}

#[test]
fn accept_drops_a_forged_object_that_the_code_now_looks_deeper_into() {
    let project = forged();
    project.replace("box.c", "return 5;", "return box->label[0];");
    project.evocov(&["check"]).exits(1).says("crashed");
    project.evocov(&["accept", "--yes"]).exits(0).says("no longer suits the code");
    project.evocov(&["check"]).exits(0);
}

#[test]
fn an_internal_test_may_call_both_an_allocator_hook_and_a_stub() {
    let source = "#include <stddef.h>\nvoid log_error(int code);\n\
        static int grab(void *(*alloc)(size_t), int n)\n\
        { if (n == 5 && alloc(8) == NULL) { log_error(3); return -1; } return 0; }\n\
        void *parts[] = { grab };\n";
    Project::of(&[("grab.c", source)]).generate(&["--fail-under", "100"]).exits(0);
}
