//! `report`'s formats for other tools, and `explain`.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::{Project, assert_has};

const FORMATS: [&str; 9] = [
    "report",
    "--json",
    "out/r.json",
    "--lcov",
    "out/r.info",
    "--cobertura",
    "out/r.xml",
    "--sarif",
    "out/r.sarif",
];

/// With its suite.
pub fn gate() -> Project {
    let project = Project::empty().with("tests/projects/reported");
    project.database(&["gate.c"], &[]);
    project
        .generate_strong(&[])
        .exits(0)
        .says("gate.c:62:24: warning: undefined-behaviour in share: division by zero");
    project
}

fn goal<'a>(report: &'a Value, words: &str) -> &'a Value {
    let mut goals = report["functions"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|function| function["goals"].as_array().unwrap());
    goals.find(|goal| goal["description"] == words).unwrap()
}

#[test]
fn every_format_says_the_same() {
    let project = gate();
    let suite = project.files("evocov-suite");
    project.evocov(&FORMATS).exits(0).says("29/35");
    assert_eq!(project.files("evocov-suite"), suite);
    project.generate_strong(&["--stats", "stats.json"]).exits(0);

    let (report, stats) = (project.json("out/r.json"), project.json("stats.json"));
    let totals = &report["totals"];
    assert_eq!(report["format"], 1);
    for key in ["criteria", "functions", "mutants", "mutants_killed", "tests", "findings"] {
        assert_eq!(totals[key], stats[key], "{key}");
    }
    let taker = &report["tests"]
        [goal(&report, "pin == 1234 is true")["tests"][0].as_u64().unwrap() as usize];
    assert_eq!(
        taker["inputs"][1],
        json!({ "group": "may_open()", "name": "pin", "value": "1234" })
    );
    assert_eq!(
        goal(&report, "celsius % 2 is true")["why"]["nearest"]["input"],
        "heat_alarm(120, 0)"
    );
    let hash = project.run("sha256sum", &["gate.c"]).exits(0).stdout;
    assert_eq!(report["audit"]["sha256"]["gate.c"], hash[..64]);

    let (run, lines) = (&totals["lines_run"], &totals["lines"]);
    let genhtml =
        project.run("genhtml", &["--branch-coverage", "-o", "lcov", "out/r.info"]).exits(0);
    genhtml
        .says(&format!("({run} of {lines} lines)"))
        .says("(8 of 8 functions)")
        .says("(29 of 35 branches)")
        .never_says("WARNING");
    assert_has(&project.read("out/r.info"), "BRDA:45,0,0,-\n");

    let text = project.read("out/r.xml");
    let xml = roxmltree::Document::parse(&text).unwrap();
    let all =
        |name: &'static str| xml.descendants().filter(move |element| element.has_tag_name(name));
    assert_eq!(all("source").next().unwrap().text(), project.root.to_str());
    assert_eq!(
        Vec::from_iter(all("class").map(|class| class.attribute("filename"))),
        [Some("gate.c")]
    );
    assert_eq!(
        BTreeSet::from_iter(all("method").map(|method| (
            method.attribute("name").unwrap(),
            method.attribute("signature").unwrap()
        )))
        .len(),
        8
    );
    let own = Vec::from_iter(
        all("line").filter(|line| line.ancestors().nth(2).unwrap().has_tag_name("class")),
    );
    assert_eq!(
        json!([own.iter().filter(|line| line.attribute("hits") != Some("0")).count(), own.len()]),
        json!([run, lines])
    );
    let shares = Vec::from_iter(
        own.iter()
            .filter(|line| line.attribute("branch") == Some("true"))
            .map(|line| line.attribute("condition-coverage").unwrap()),
    );
    assert_eq!(
        shares[..6],
        ["100% (6/6)", "100% (3/3)", "100% (2/2)", "75% (3/4)", "50% (1/2)", "0% (0/2)"]
    );

    let sarif = project.json("out/r.sarif");
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    let warning = results.iter().find(|result| result["level"] == "warning").unwrap();
    let place = json!({ "artifactLocation": { "uri": "gate.c", "uriBaseId": "SRCROOT" }, "region": { "startLine": 62, "startColumn": 24 } });
    assert_eq!(
        (json!(results.len()), &warning["ruleId"]),
        (totals["findings"].clone(), &json!("undefined-behaviour"))
    );
    assert_eq!(warning["locations"][0]["physicalLocation"], place);
    assert_has(warning["message"]["text"].as_str().unwrap(), "share(0, 13)");

    explains(&project);
}

fn explains(project: &Project) {
    let explain = |place: &str| project.evocov(&["explain", place]);
    explain("gate.c:20").exits(0).says("gate.c:20: in may_open, run by test_may_open_");
    explain("gate.c:19").exits(0).says("covered (mcdc): pin == 1234 decides\n    true in test_");
    explain("gate.c:44")
        .exits(0)
        .says("nearest input: heat_alarm(120, 0)")
        .says("`(int)hypot(celsius, 90)` = 150, `160 + (int)limit` = 160, distance 11")
        .says("a bound in the settings forbids it");
    explain("gate.c:46")
        .exits(0)
        .says("run by no test")
        .says("open: celsius % 2 is true")
        .says("1 condition earlier");
    explain("./gate.c:34").exits(0).says("gate.c:33: infeasible: wanted < 5 is true");
    explain("gate.c:62:24:")
        .exits(0)
        .says("finding-only: people == 13 is true")
        .says("share(0, 13)");
    explain("gate.c:82").exits(0).says("justified").says("A <b>hypotenuse</b>");
    explain("gate.c:3").refuses("gate.c:3", "no function", "within a function");
    explain("gaet.c:3").refuses("gaet.c", "no such file", "did you mean `gate.c`");
    explain("gate.c").exits(2).says("give FILE:LINE");
}

#[test]
fn a_report_follows_edits_and_keeps_to_its_own_files() {
    let name = "a <&'> é/odd #1.c";
    let source = "\u{feff}int sign(int n, int m)\r\n{\r\n\tif (n > 3 && n < 2)\r\n\t\treturn 5;\r\n\tif (m < 0 || n < 0)\r\n\t\treturn -1;\r\n\treturn 1;\r\n}\r\n\
                  int one(void) { return 1; }\r\n";
    let project = Project::of(&[(name, source)]);
    let report = || project.evocov(&[&FORMATS[..], &["--html", "site", "--no-mutants"]].concat());
    report().refuses("evocov-suite", "no tests", "evocov generate");

    // What it was generated with need not be said again.
    project.generate(&["--seed", "5", "--criterion", "mcdc"]).exits(0);
    report().exits(0).says("mcdc: 2/4");
    let first = (project.files("out"), project.files("site"));
    assert_eq!(goal(&project.json("out/r.json"), "n < 2 is true")["status"], "infeasible");
    assert_eq!(project.json("out/r.json")["audit"]["seeds"], json!([5]));
    let text = project.read("out/r.xml");
    let xml = roxmltree::Document::parse(&text).unwrap();
    assert!(xml.descendants().any(|element| element.attribute("filename") == Some(name)));
    project.run("genhtml", &["-o", "lcov", "out/r.info"]).exits(0);
    let mut cold = project.evocov_command();
    cold.args(FORMATS)
        .args(["--html", "site", "--no-mutants", "--jobs", "1"])
        .env("EVOCOV_CACHE", project.root.join("cold"));
    crate::support::Run::of(&mut cold).exits(0);
    assert!(first == (project.files("out"), project.files("site")));

    // A proof does not outlive its code, a failing test covers nothing, and no page outlives its function.
    project.replace(name, "n < 2", "n  <  2 + m * 0");
    project.replace(name, "return -1", "return -2");
    project.replace(name, "int one(", "int two(");
    project.write("site/function/mine.html", "<p>Mine</p>");
    report().exits(1).says("stored tests fail");
    let json = project.json("out/r.json");
    assert_eq!(goal(&json, "n < 2 + m * 0 is true")["status"], "open");
    assert_eq!(goal(&json, "m < 0 is true")["tests"], json!([]));
    let pages =
        Vec::from_iter(project.files("site/function").into_keys().map(|page| page[..3].to_owned()));
    assert_eq!(pages, ["min", "sig", "two"]);

    project.write("site/style.css", "p { color: red }");
    report().refuses("style.css", "was changed", "delete this one");
}

#[test]
fn build_variants_share_only_the_code_that_both_have() {
    let source = "int f(int a)\n{\n#ifdef FAST\n    if (a == 77)\n        return 9;\n#else\n    if (a == 77)\n        return 8;\n#endif\n    return 0;\n}\n";
    let project = Project::of(&[("v.c", source)]);
    let entry = |flag| json!({ "directory": project.root, "file": "v.c", "arguments": ["gcc", "-c", "v.c", flag] });
    project.write("compile_commands.json", &json!([entry("-DFAST"), entry("-DSLOW")]).to_string());
    project.generate(&["--shard", "1/2"]).exits(0);
    project.evocov(&FORMATS).exits(0).says("2/4");
    assert_has(&project.read("out/r.info"), "BRF:4\nBRH:2\n");
    assert_has(&project.read("out/r.info"), "LF:6\nLH:4\n");
}
