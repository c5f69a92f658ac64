//! A month in the life of a project: what fails after each edit, and how much of the suite changes.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::{Project, assert_has};

const SUITE: &str = "evocov-suite/tank.c.toml";

/// The text of each stored table and emitted test, by the function that it is about.
fn by_function(project: &Project) -> BTreeMap<String, String> {
    let mut texts = BTreeMap::<_, String>::new();
    for table in ["test", "finding"].iter().flat_map(|kind| project.stored("tank.c", kind)) {
        let called = table["calls"].as_array().and_then(|calls| calls.last()).unwrap_or(&table);
        let function = called["function"].as_str().unwrap().to_owned();
        *texts.entry(function).or_default() += &table.to_string();
    }
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    for test in project.read("emitted/test_tank.c").split("static void test_").skip(1) {
        let owner = texts.iter_mut().find(|(function, _)| test.starts_with(function.as_str()));
        if let Some((_, text)) = owner {
            *text += test.split("\n}").next().unwrap();
        }
    }
    texts
}

/// Makes a change, and gives the functions whose stored or emitted tests differ afterwards.
fn touched_by(project: &Project, change: impl FnOnce()) -> Vec<String> {
    let before = by_function(project);
    change();
    project.generate_strong(&[]).exits(0);
    let after = by_function(project);
    let functions: BTreeSet<_> = before.keys().chain(after.keys()).cloned().collect();
    functions.into_iter().filter(|function| before.get(function) != after.get(function)).collect()
}

/// The functions whose tests `check` reports, each with how they end.
fn failures(project: &Project) -> Vec<String> {
    let printed = project.evocov(&["check"]).exits(1);
    let failure = |line: &str| {
        let (function, rest) =
            line.split_once(": test_")?.1.split_once(" (")?.1.split_once(") ")?;
        Some(format!("{function} {}", rest.split(':').next()?))
    };
    Vec::from_iter(BTreeSet::from_iter(printed.stdout.lines().filter_map(failure)))
}

#[test]
fn a_month_of_edits_fails_and_changes_only_what_it_should() {
    let project = Project::empty().with("tests/projects/tank");
    project.database(&["tank.c"], &[]);
    project.generate_strong(&[]).exits(0);
    let edit = |old, new| project.replace("tank.c", old, new);
    let accept = || project.evocov(&["accept", "--yes"]).exits(0);

    // Someone adds a test by its inputs, with a requirement.
    let own = "\n[[test]]\nname = \"price_of_a_barrel\"\ntags = [\"REQ-7\"]\n\
        calls = [{ function = \"price\", arguments = { litres = 159 } }]\n";
    project.write(SUITE, &(project.read(SUITE) + own));
    project.generate_strong(&[]).exits(0).says("(0 new)");
    assert_has(&project.read(SUITE), "expect.values.result = 318");

    // Comments move every line, and with them what `__LINE__` gives.
    let stored = project.read(SUITE);
    edit("/* A water", "/* Copyright.\n *\n */\n\n/* A water");
    project.generate_strong(&["--stats", "stats.json"]).exits(0);
    assert_eq!(project.read(SUITE), stored);
    assert!(project.json("stats.json")["executions"].as_u64().unwrap() < 1000, "it searched again");

    // A refactoring breaks nothing, and changes no test.
    let touched =
        touched_by(&project, || edit("return a ^ b;", "int sum = b;\n    return sum ^ a;"));
    assert_eq!(touched, [""; 0]);

    // A change of behaviour fails until it is accepted.
    let touched = touched_by(&project, || {
        edit("litres * 2", "litres * 4");
        assert_eq!(failures(&project), ["price failed"]);
        let stored = project.read(SUITE);
        project.generate_strong(&[]).exits(1);
        project
            .evocov(&["accept", "--yes", "--function", "tank_*"])
            .exits(0)
            .says("Nothing to accept");
        assert_eq!(project.read(SUITE), stored);
        accept().says("- expect.values.result = 318").says("+ expect.values.result = 636");
    });
    assert_eq!(touched, ["price"]);

    // A new field makes stale the tests of the code that uses it.
    let touched = touched_by(&project, || {
        project.replace("tank.h", "    int limit;", "    int reserve;\n    int limit;");
        edit("tank->level < 10", "tank->level < 10 || tank->reserve == 5");
        assert_eq!(failures(&project), ["tank_is_low is stale"]);
        accept();
    });
    assert_eq!(touched, ["tank_is_low"]);
    assert_has(&project.read(SUITE), "set.\"tank.reserve\" = 5");

    // A renamed field and a new parameter keep their tests' inputs.
    let count = project.stored("tank.c", "test").len();
    edit("spills", "overflows");
    project.replace("tank.h", "spills", "overflows");
    edit("int price(short litres)", "int price(int is_member, short litres)");
    // A test of `clamp` goes through `tank_fill`, if the tests of that leave it anything to do.
    let mut stale = failures(&project);
    stale.retain(|failure| failure != "clamp is stale");
    assert_eq!(stale, ["price is stale", "tank_fill is stale"]);
    accept().says("+ expect.values.\"tank.overflows\" = 1").never_says("removed");
    assert_eq!(project.stored("tank.c", "test").len(), count);
    assert_has(&project.read(SUITE), "arguments = { is_member = 0, litres = 159 }");
    project.generate_strong(&[]).exits(0);

    // A deleted function takes its tests with it, and no others.
    let touched = touched_by(&project, || {
        let source = project.read("tank.c");
        project.write("tank.c", source.split("int checksum").next().unwrap());
        assert_eq!(failures(&project), ["checksum is stale"]);
        accept().says("there is no function `checksum`");
    });
    assert_eq!(touched, ["checksum"]);

    // A new function gets tests of its own.
    let added =
        || edit("int price(", "int twice(short n) { return n ? 2 * n : -1; }\n\nint price(");
    assert_eq!(touched_by(&project, added), ["twice"]);
    assert_has(&project.read(SUITE), "tags = [\"REQ-7\"]");
    project.evocov(&["check"]).exits(0);
}

#[test]
fn accept_spares_the_callers_of_a_broken_unit_and_own_tests_of_a_moved_function() {
    let (limit, twice) =
        ("int limit(void) { return 60; }\n", "int twice(char x) { return 2 * x; }\n");
    let fan = "int limit(void);\nint fan(int heat) { return heat > limit() ? 2 : 1; }\n";
    let project = Project::of(&[("fan.c", &[fan, twice].concat()), ("limit.c", limit)]);
    project.generate(&[]).exits(0);
    let own = "[[test]]\nname = 'mine'\ncalls = [{ function = 'twice', arguments = { x = 21 } }]\n";
    let file = "evocov-suite/fan.c.toml";
    project.write(file, &(project.read(file) + own));
    project.generate_strong(&[]).exits(0);
    let stored = project.files("evocov-suite");

    project.write("limit.c", "int limit(void) { return 60 }\n");
    project.evocov(&["check"]).exits(2).says("may depend on limit.c").never_says("recorded");
    project.evocov(&["accept", "--yes"]).exits(2).says("Accepted 0 of");
    assert_eq!(project.files("evocov-suite"), stored);

    project.write("fan.c", fan);
    project.write("limit.c", &[limit, twice].concat());
    project.evocov(&["accept", "--yes"]).exits(1).says("`twice` is now in limit.c");
    assert_has(&project.read(file), "mine");
}

#[test]
fn a_refactoring_has_no_old_survivor_searched_for_again() {
    let source = "int larger(int one, int other) { return one > other ? one : other; }\n";
    let project = Project::of(&[("larger.c", source)]);
    let searches_for_mutants = || {
        project.generate_strong(&["--log", "info"]).exits(0).stderr.contains("kind=mutant-search")
    };
    assert!(searches_for_mutants());
    project.replace("larger.c", "return one", "(void)0; return one");
    assert!(!searches_for_mutants());
    project.replace("larger.c", "(void)0;", "if (one == 77) return 0;");
    assert!(searches_for_mutants());
}
