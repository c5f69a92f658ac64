//! Contracts, structures, grammars, protocols, `infer` and worst cases: the examples of docs/specifications.md.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{Project, assert_has};

fn example() -> Project {
    let project = Project::empty().with("examples/specified");
    project.run("cmake", &["-B", "build"]).exits(0);
    project
}

fn breaches(project: &Project, unit: &str) -> Vec<Value> {
    let mut all = project.stored(unit, "finding");
    all.retain(|finding| finding["kind"] == "postcondition" && finding["contrived"] != true);
    all
}

#[test]
fn a_broken_postcondition_is_a_finding_and_emitted_tests_assert_the_contract() {
    let project = example();
    project
        .generate(&["src/numbers.c"])
        .exits(0)
        .says("postcondition in midpoint: `low <= result && result <= high` does not hold")
        .says("count_bits(0xFFFFFFFFu);")
        .never_says("in deposit");
    for test in
        project.stored("src/numbers.c", "test").iter().filter(|test| test["function"] == "midpoint")
    {
        let [low, high] =
            ["low", "high"].map(|name| test["calls"][0]["arguments"][name].as_u64().unwrap());
        assert!(low <= high, "{test}");
    }
    project.evocov(&["check", "src/numbers.c", "--cc", "clang -O2"]).exits(0);
    project.evocov(&["emit", "--framework", "rust", "--out", "crate", "src/numbers.c"]).exits(0);
    project.cargo_in("crate", &["test"]).exits(0);
    project.replace("evocov.toml", "(result ? amount : 0)", "(result ? amount : 0) + 1");
    project.evocov(&["check", "src/numbers.c"]).exits(1).says("The postcondition does not hold");
}

#[test]
fn a_specification_that_is_wrong_is_reported_where_it_stands() {
    let project = Project::of(&[
        ("a.c", "int twice(int n) { return 2 * n; }\n"),
        ("spec.h", "static int odd(int n)\n{\n    return m % 2;\n}\n"),
    ]);
    let with = |settings: &str| {
        project.write("evocov.toml", settings);
        project.generate(&[])
    };
    with("[contracts.twice]\n\nrequires = \"m > 0\"\n").refuses(
        "evocov.toml:3",
        "undeclared identifier 'm'",
        "correct it",
    );
    with("[side_files]\n\"a.c\" = \"spec.h\"\n").refuses(
        "spec.h:3",
        "undeclared identifier 'm'",
        "correct it",
    );
    with("[contracts.twise]\nensures = \"result > 0\"\n").refuses(
        "evocov.toml:1",
        "`twise`",
        "twice",
    );
    with("[protocols]\np = \"twice thrice\"\n").refuses("evocov.toml:2", "`thrice`", "twice");
    for _ in 0..2 {
        with("[contracts.twice]\nrequires = [\n  \"n > 5\",\n  \"n < 3\",\n]\n").refuses(
            "evocov.toml:4",
            "satisfies `n < 3`",
            "correct it",
        );
    }
    with("[contracts.twice]\nrequires = \"n / 1000 == 77 && n % 1000 == 123\"\n").exits(0);
    assert_eq!(project.stored("a.c", "test")[0]["calls"][0]["arguments"]["n"], 77123);
}

#[test]
fn every_shape_of_a_tree_is_listed_once() {
    let project = example();
    let enumerate = |nodes: &str, how: &[&str]| {
        let output = project
            .evocov_command()
            .args(["enumerate", "--function", "is_tree", "--nodes", nodes])
            .args(how)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(
        ["5", "8", "10"].map(|nodes| enumerate(nodes, &["--count"])),
        ["42\n", "1430\n", "16796\n"]
    );
    assert_eq!(BTreeSet::from_iter(enumerate("5", &[]).lines()).len(), 42);
    let graphs = enumerate("2", &["--dot"]);
    assert_eq!((graphs.matches("digraph").count(), graphs.matches("->").count()), (2, 4));
    project.evocov(&["enumerate", "--function", "midpoint", "--nodes", "1"]).refuses(
        "numbers.c",
        "no predicate",
        "one pointer",
    );
}

#[test]
fn bugs_in_removal_are_found_from_predicates_alone() {
    let project = example();
    project.generate(&["src/list.c", "src/map.c"]).exits(0);
    for (unit, function) in [("src/list.c", "list_remove"), ("src/map.c", "map_remove")] {
        assert_eq!(
            Vec::from_iter(breaches(&project, unit).iter().map(|breach| &breach["function"])),
            [function]
        );
    }
    project.replace("src/list.c", "else if (link->previous != NULL)", "else");
    project.replace(
        "src/map.c",
        "/* BUG: the far nephew should turn black here. */",
        "sibling->child[!side]->is_red = false;",
    );
    project
        .generate(&["--suite", "mended", "src/list.c", "src/map.c"])
        .exits(0)
        .never_says("warning");
}

#[test]
fn every_rule_of_a_grammar_gets_a_test_and_a_strict_one_is_never_left() {
    let project = example();
    project.generate(&["src/setting.c"]).exits(0).says("18/18");
    let stored = project.read("evocov-suite/src/setting.c.toml");
    for part in ["timeout=", "interval=", "delay=", "=off"] {
        assert_has(&stored, part);
    }
    project.write("evocov.toml", "[inputs.parameters]\n\"parse_setting.text\" = { regex = \"[a-c]{2}=[1-9](s|min)\", near_misses = false, non_null = true }\n");
    project.generate(&["--suite", "strict", "src/setting.c"]).exits(0);
    let texts = project.read("strict/src/setting.c.toml");
    assert!(
        ["s\"'", "min\"'"].iter().all(|part| texts.contains(part)) && !texts.contains("=off\"'"),
        "{texts}"
    );
}

#[test]
fn calls_keep_to_the_protocol() {
    let project = example();
    project.generate(&["src/channel.c"]).exits(0).says("4/4");
    for test in project.stored("src/channel.c", "test") {
        let calls = Vec::from_iter(
            test["calls"].as_array().unwrap().iter().map(|call| call["function"].as_str().unwrap()),
        );
        assert!(
            calls[0] == "channel_open"
                && !calls[1..].contains(&"channel_open")
                && !calls[..calls.len() - 1].contains(&"channel_close"),
            "{calls:?}"
        );
    }
}

#[test]
fn inferred_contracts_can_be_pasted_and_hold() {
    let project = example();
    project.write("evocov.toml", "");
    let output = project
        .evocov_command()
        .args([
            "infer",
            "--budget",
            "10000",
            "src/numbers.c",
            "--function",
            "percent",
            "--function",
            "deposit",
        ])
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    for words in [
        "Likely, not proved",
        "\"result >= 0\"",
        "\"result <= 100\"",
        "\"account != NULL\"",
        "account->limit == old(account->limit)",
    ] {
        assert_has(&text, words);
    }
    assert!(!text.contains("part") && !text.contains("balance == old"), "{text}");
    project.write("evocov.toml", &text);
    project.generate(&["src/numbers.c"]).exits(0).never_says("postcondition");
}

/// Those that the example's quicksort makes.
fn comparisons(items: &mut [i64]) -> usize {
    let (count, mut below) = (items.len(), 0);
    if count < 2 {
        return 0;
    }
    items.swap(count / 2, count - 1);
    for at in 0..count - 1 {
        if items[at] < items[count - 1] || (items[at] == items[count - 1] && at % 2 == 0) {
            items.swap(at, below);
            below += 1;
        }
    }
    items.swap(below, count - 1);
    count - 1 + comparisons(&mut items[..below]) + comparisons(&mut items[below + 1..])
}

#[test]
fn the_worst_case_of_a_quicksort_is_quadratic_and_is_timed() {
    let project = example();
    let generate = || {
        project
            .evocov(&[
                "generate",
                "src/sort.c",
                "--function",
                "sort_samples",
                "--no-mutants",
                "--maximize",
                "steps",
            ])
            .exits(0)
    };
    generate().says("steps in test_sort_samples_most_steps");
    generate().says("(0 new)");
    let tests = project.stored("src/sort.c", "test");
    let worst = tests.iter().find(|test| test["name"] == "sort_samples_most_steps").unwrap();
    let given = worst["set"].as_object().unwrap().values().next().unwrap().as_array().unwrap();
    let mut items = Vec::from_iter(given.iter().map(|item| item.as_i64().unwrap()));
    items.resize(32, 0);
    // Random items take about 140, and the most is 496.
    assert!(comparisons(&mut items) > 400, "{worst}");

    project.evocov(&["check", "--times", "times.csv"]).exits(0);
    let times = project.read("times.csv");
    let row =
        Vec::from_iter(times.lines().find(|line| line.contains("most_steps")).unwrap().split(','));
    assert!(
        row[2] == "sort_samples" && row[5].parse::<u64>().unwrap() > 0 && row[6] == "ns",
        "{times}"
    );
}

#[test]
fn a_front_trades_cost_against_coverage() {
    let source = "#include <stdlib.h>\nint work(int mode, int a)\n{\n    if (mode == 1) {\n        free(malloc(5000));\n        return 0;\n    }\n    if (a > 1 && a < 9)\n        free(malloc(100 * a));\n    return 1;\n}\n";
    let project = Project::of(&[("a.c", source)]);
    project.generate(&["--pareto"]).refuses("pareto", "no cost", "--maximize");
    project
        .generate(&["--maximize", "heap", "--pareto"])
        .exits(0)
        .says("5000 bytes of heap with 1 branch ")
        .says("800 bytes of heap with 3 branches");
}

#[test]
fn correct_code_is_not_accused() {
    let source = r#"#include <stdlib.h>
struct link { int value; struct link *next; };
int is_sorted(const struct link *it)
{
    for (int count = 0; it != NULL; it = it->next)
        if (++count > 8 || (it->next != NULL && it->value >= it->next->value))
            return 0;
    return 1;
}
void drop(struct link **head) { if (*head != NULL) *head = (*head)->next; }
struct link *last(struct link *it, int value)
{
    if (it == NULL && (it = malloc(sizeof *it)) != NULL) { it->value = value; it->next = NULL; }
    return it;
}
static unsigned total;
unsigned next_id(void) { return ++total; }
unsigned next_id_slowly(void) { return total += 1; }
char *start(char *text, unsigned length) { return length > 0 ? text : NULL; }
char *start_slowly(char *text, unsigned length) { return length == 0 ? NULL : text; }
struct db { int steps; };
int db_open(struct db **out) { return (*out = calloc(1, sizeof **out)) != NULL; }
int db_step(struct db *db) { return db->steps++ == 1 ? 5 : 6; }
"#;
    let settings = "[structures.link]\nvalid = \"is_sorted\"\n[contracts.next_id]\nreference = \"next_id_slowly\"\n\
        [contracts.start]\nreference = \"start_slowly\"\n[protocols]\ndb = \"db_open db_step*\"\n";
    let project = Project::of(&[("a.c", source), ("evocov.toml", settings)]);
    project.generate(&["--verbose"]).exits(0).never_says("postcondition in");
    let steps =
        project.stored("a.c", "test").into_iter().filter(|test| test["function"] == "db_step");
    assert_eq!(
        Vec::from_iter(steps.map(|test| test["calls"][1]["arguments"]["db"].clone())),
        ["out", "out"]
    );
    project.write("evocov.toml", "[contracts.start]\nrequires = \"length = 5\"\n");
    project.generate(&[]).refuses("evocov.toml:2", "changes a value", "==");
}

#[test]
fn the_length_of_a_strict_text_counts_no_terminator() {
    let project = Project::of(&[
        (
            "a.c",
            "int is_long(const unsigned char *bytes, unsigned n) { return bytes && n > 3 ? 1 : 0; }\n",
        ),
        (
            "evocov.toml",
            "[inputs.parameters]\n\"is_long.bytes\" = { regex = \"abc\", length = \"n\", near_misses = false }\n",
        ),
    ]);
    project.generate(&[]).exits(0).says("3/4");
}

#[test]
fn the_invariant_of_a_class_finds_its_bug_and_nothing_once_that_is_mended() {
    let project = example();
    project.evocov(&["generate", "--no-mutants", "src/tree.cpp"]).exits(0);
    let found = breaches(&project, "src/tree.cpp");
    assert_eq!(Vec::from_iter(found.iter().map(|breach| &breach["function"])), ["Tree::remove"]);

    let bug = "// BUG: the far nephew should turn black here.";
    project.replace("src/tree.cpp", bug, "sibling->child[!side]->is_red = false;");
    project.evocov(&["generate", "--no-mutants", "src/tree.cpp"]).exits(0);
    assert!(breaches(&project, "src/tree.cpp").is_empty());
}
