//! The quality of the search over several seeds, so that no change rests on one lucky stream.

use crate::support::Project;

/// The cases that need a good search. Every branch of theirs can be taken.
#[rustfmt::skip]
const HARD_CASES: [&str; 10] = [
    "bitmix.c", "callee_flag.c", "checksum.c", "counter.c", "date.c", "flag_loop.c", "floats.c",
    "grammar.c", "nonlinear.c", "sorted.c",
];
const SEEDS: [&str; 4] = ["2", "3", "4", "5"];

/// The share of the goals, in percent, that the search takes without the solver.
fn percent_covered(project: &Project, strategy: &str, seed: &str) -> f64 {
    let suite = format!("{strategy}-{seed}");
    let search = ["--strategy", strategy, "--seed", seed, "--no-solver", "--no-mutants"];
    let outputs = ["--suite", &suite, "--stats", "stats.json"];
    project.evocov(&[&["generate"], &search[..], &outputs].concat()).exits(0);
    let stats = project.json("stats.json");
    100.0 * stats["covered"].as_f64().unwrap() / stats["goals"].as_f64().unwrap()
}

#[test]
fn every_seed_takes_nearly_all_of_the_hard_cases_and_far_more_than_chance_does() {
    let mut project = Project::empty();
    for case in HARD_CASES {
        project = project.with(&format!("tests/cases/{case}"));
    }
    project.database(&HARD_CASES, &[]);

    let percents = SEEDS.map(|seed| percent_covered(&project, "auto", seed));
    let mean = percents.iter().sum::<f64>() / percents.len() as f64;
    assert!(percents.iter().all(|percent| *percent >= 92.0), "{percents:?}");
    assert!(mean >= 95.0, "{percents:?}");

    // Random search is the baseline: were it as good, these cases would show nothing.
    let chance = percent_covered(&project, "random", SEEDS[0]);
    assert!(chance < mean - 15.0, "random search takes {chance}%, and the others {percents:?}");
}
