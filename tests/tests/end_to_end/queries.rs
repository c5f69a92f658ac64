//! `evocov query`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::Project;

const SOURCE: &str = "\
#define FULL 40
static int clamp(int level)
{
    if (level > FULL)
        return FULL;
    return level;
}
int fill(int first, int second)
{
    int level = 0;
    for (int round = 0; round < 2; round++) {
        int amount = round ? second : first;
        if (amount < 0)
            level = 0;
        else
            level = clamp(level + amount % 1000);
    }
    return level;
}
";

fn arguments(project: &Project, query: &str) -> Vec<[i64; 2]> {
    let output = project
        .evocov_command()
        .args(["query", "--budget", "40000", "--json", query])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let read = |line| {
        let input: Value = serde_json::from_str(line).unwrap();
        ["first", "second"].map(|name| input["calls"][0]["arguments"][name].as_i64().unwrap())
    };
    String::from_utf8(output.stdout).unwrap().lines().map(read).collect()
}

#[test]
fn each_input_passes_the_points_in_order_and_avoids_the_others() {
    let project = Project::of(&[("tank.c", SOURCE)]);
    let inputs = arguments(
        &project,
        "from fill through 14 through tank.c:4 if (level == FULL - 3) count 500",
    );
    assert_eq!(BTreeSet::from_iter(&inputs).len(), 500);
    assert!(inputs.iter().all(|[first, second]| *first < 0 && second % 1000 == 37), "{inputs:?}");

    let inputs = arguments(&project, "from fill through 5 if (1) avoid 14 avoid 6 count 50");
    assert!(
        inputs.iter().all(|[first, second]| first % 1000 > 40 && *second > 0 && second % 1000 > 0),
        "{inputs:?}"
    );

    let query = |text| project.evocov(&["query", "--budget", "5000", text]);
    query("from fill through 14 avoid 13").exits(1).says("none found");
    query("from fill through 9").refuses("query:1:19", "no statement", "first line");
    query("from fill through 13 if (amont > 0)").refuses("query:1:19", "amont", "in scope");
    query("from fil").refuses("query:1:6", "defines `fil`", "fill");
    assert!(!project.has("evocov-suite"));
}

#[test]
fn the_answers_to_a_file_of_queries_join_the_suite_once() {
    let queries = "\u{feff}# Requirement 7\r\nfrom fill through 18 if (level == 17)\r\n\r\ncover branch in tank.c:4-4 count 2\r\n";
    let project = Project::of(&[("tank.c", SOURCE), ("queries", queries)]);
    let add =
        || project.evocov(&["query", "--budget", "20000", "--file", "queries", "--add"]).exits(0);
    // One run of `fill` takes both ways of the branch, so two inputs answer the second query.
    add().says("1 added").says("2 added");
    add().never_says("1 added").never_says("2 added");
    let tests = project.stored("tank.c", "test");
    let own = tests.iter().find(|test| test["function"] == "fill").unwrap();
    assert_eq!(own["expect"]["values"]["result"], 17);
    assert_eq!(own["note"], "query: from fill through 18 if (level == 17)");
    project.evocov(&["check"]).exits(0).says("3 passed");
}
