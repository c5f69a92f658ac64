//! Each killed mutant fails the emitted tests, and each survivor passes them.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::json;

use super::schemata::{Mutant, with_mutants};
use crate::support::Project;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verdict {
    Killed,
    Survives,
    Undecided,
}

struct Reported {
    file: String,
    mutant: Mutant,
    verdict: Verdict,
}

/// Generates tests, and gives what the report says of each mutant.
fn generate(project: &Project) -> Vec<Reported> {
    project.generate_strong(&["--stats", "stats.json"]).exits(0);
    project.evocov(&["report", "--json", "report.json"]).exits(0);
    let (report, stats) = (project.json("report.json"), project.json("stats.json"));
    for key in ["mutants", "mutants_killed", "mutants_undecided"] {
        assert_eq!(report["totals"][key], stats[key], "{key}");
    }
    let mut all = Vec::new();
    for function in report["functions"].as_array().unwrap() {
        for mutant in function["mutants"].as_array().unwrap() {
            let verdict = match (mutant["met"] == true, mutant["undecided"] == true) {
                (true, _) => Verdict::Killed,
                (false, false) => Verdict::Survives,
                (false, true) => Verdict::Undecided,
            };
            let mutant = Mutant {
                number: all.len() + 1,
                line: mutant["line"].as_u64().unwrap() as usize,
                description: mutant["description"].as_str().unwrap().to_owned(),
            };
            all.push(Reported {
                file: function["file"].as_str().unwrap().to_owned(),
                mutant,
                verdict,
            });
        }
    }
    all
}

/// Builds the emitted project from sources that have all the mutants, and tries each that has a verdict.
fn assert_verdicts_are_true(project: &Project, reported: &[Reported], sources: &[&str]) {
    project.evocov(&["emit", "--out", "emitted"]).exits(0);
    for source in sources {
        let own = reported.iter().filter(|reported| reported.file == *source);
        let own = Vec::from_iter(own.map(|reported| &reported.mutant));
        project.write(source, &with_mutants(&project.read(source), &own));
    }
    let limit = "-DCMAKE_C_FLAGS=-DEVOCOV_SECONDS_PER_TEST=1";
    project.run("cmake", &["-S", "emitted", "-B", "built", "-G", "Ninja", limit]).exits(0);
    project.run("cmake", &["--build", "built"]).exits(0);
    let fails = |number| {
        let stems = sources.iter().map(|source| source.split('.').next().unwrap());
        let mut programs = stems
            .flat_map(|stem| [format!("built/test_{stem}"), format!("built/test_{stem}_internal")]);
        programs.any(|program| project.has(&program) && a_test_fails(project, &program, number))
    };

    assert!(!fails(0), "the tests fail without a mutant");
    let mut untrue = Vec::new();
    for Reported { file, mutant, verdict } in reported {
        if *verdict != Verdict::Undecided && fails(mutant.number) != (*verdict == Verdict::Killed) {
            untrue.push(format!("{file}:{}: {verdict:?}: {}", mutant.line, mutant.description));
        }
    }
    assert!(untrue.is_empty(), "these verdicts are untrue:\n{}", untrue.join("\n"));
}

/// It stops at the first failure, since each test that hangs takes a second.
fn a_test_fails(project: &Project, program: &str, mutant: usize) -> bool {
    let mut command = project.command(project.root.join(program).to_str().unwrap());
    command.env("MUTANT", mutant.to_string()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).split(b'\n');
    if lines.any(|line| String::from_utf8_lossy(&line.unwrap()).contains("FAIL")) {
        child.kill().unwrap();
        child.wait().unwrap();
        return true;
    }
    !child.wait().unwrap().success()
}

/// These have the verdicts given, and few mutants escape the test by being undecided.
#[track_caller]
fn assert_has_verdicts(reported: &[Reported], expected: &[(&str, Verdict)]) {
    for (words, verdict) in expected {
        let found = reported.iter().find(|reported| reported.mutant.description.ends_with(words));
        assert_eq!(found.map(|reported| reported.verdict), Some(*verdict), "{words}");
    }
    let count = |verdict| reported.iter().filter(|reported| reported.verdict == verdict).count();
    assert!(count(Verdict::Killed) >= 20 && 5 * count(Verdict::Undecided) <= reported.len());
}

#[test]
fn each_verdict_on_a_project_of_c_is_true() {
    let (project, sources) =
        (Project::empty().with("tests/projects/mutants/c"), ["parts.c", "caller.c"]);
    project.database(&sources, &[]);

    let reported = generate(&project);

    assert_verdicts_are_true(&project, &reported, &sources);
    assert_has_verdicts(
        &reported,
        &[
            ("a > b with >= for >", Verdict::Survives),
            // It shows only in a static buffer that the result points to.
            ("with 18 for 19", Verdict::Killed),
            (r##"with "#%02X" for "#%02x""##, Verdict::Killed),
            (r#"with "+" for "+-""#, Verdict::Killed),
            // Only the test of another unit sees it.
            ("value + 3 with 2 for 3", Verdict::Killed),
            // The heap of a test has a known fill, and its stack has none.
            ("node->next = NULL left out", Verdict::Killed),
            ("bits = whole % 7 left out", Verdict::Undecided),
            // It leaves its buffer, and may or may not run on into a crash.
            ("in + n with - for +", Verdict::Undecided),
            // One loop is endless, and the other only takes the long way round.
            ("turn += 1 left out", Verdict::Killed),
            ("turn += 1 with -= for +=", Verdict::Survives),
        ],
    );
}

#[test]
fn each_verdict_on_an_opaque_type_is_true() {
    let project = Project::empty().with("tests/projects/mutants/opaque");
    project.database(&["shelf.c"], &[]);

    let reported = generate(&project);

    assert!(project.stored("shelf.c", "test").iter().all(|test| test["public"] == true));
    assert_verdicts_are_true(&project, &reported, &["shelf.c"]);
    assert_has_verdicts(
        &reported,
        &[
            // Each shows only through an observer of its own.
            ("shelf->load += weight left out", Verdict::Killed),
            ("box->weight = weight left out", Verdict::Killed),
            // These only leak: in the tested call, and in the clean-up.
            ("free(shelf) left out", Verdict::Killed),
            ("free(box) left out", Verdict::Killed),
            // No caller can see a private counter, or the size of a block.
            ("shelf->changes++ left out", Verdict::Survives),
            ("with 9 for 8", Verdict::Survives),
        ],
    );
}

#[test]
fn each_verdict_on_a_project_of_cxx_is_true() {
    let project = Project::empty().with("tests/projects/mutants/cxx");
    let arguments = ["g++", "-c", "tank.cpp"];
    let database =
        json!([{ "directory": project.root, "file": "tank.cpp", "arguments": arguments }]);
    project.write("compile_commands.json", &database.to_string());

    let reported = generate(&project);

    assert_verdicts_are_true(&project, &reported, &["tank.cpp"]);
    assert_has_verdicts(
        &reported,
        &[
            ("pours++ left out", Verdict::Survives),
            ("with 31 for 30", Verdict::Killed),
            ("value * 2 with 3 for 2", Verdict::Killed),
            ("one + 2.3e-16 with - for +", Verdict::Survives),
        ],
    );
}
