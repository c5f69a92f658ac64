//! Whatever input the search finds, the test has the least that takes its goal.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::support::Project;

/// A function with one condition, and what the test of its true side must set or pass.
#[derive(Clone, Debug)]
struct Puzzle {
    parameters: String,
    condition: String,
    least: Vec<(&'static str, Value)>,
}

fn puzzle() -> impl Strategy<Value = Puzzle> {
    let new = |parameters: &str, condition: String, least| Puzzle {
        parameters: parameters.to_owned(),
        condition,
        least,
    };
    let number =
        (1..(1i64 << 40), 0..40u32).prop_map(|(bits, shift): (i64, u32)| (bits >> shift) + 1);
    prop_oneof![
        number.clone().prop_map(move |bound| {
            new(
                "long idle, long a",
                format!("a > {bound}"),
                vec![("idle", json!(0)), ("a", json!(bound + 1))],
            )
        }),
        number.prop_map(move |bound| {
            new(
                "long a, double idle",
                format!("a <= -{bound}"),
                vec![("a", json!(-bound)), ("idle", json!(0.0))],
            )
        }),
        (1..=u32::from(u16::MAX)).prop_map(move |mask| {
            new("unsigned a", format!("(a & {mask}) == {mask}"), vec![("a", json!(mask))])
        }),
        (2..60usize).prop_map(move |length| {
            let text = json!(format!("{:?}", "a".repeat(length)));
            new("const char *text", format!("strlen(text) >= {length}"), vec![("text", text)])
        }),
    ]
}

#[test]
fn the_input_of_a_test_is_the_least() {
    let config = Config {
        cases: 2,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..Config::default()
    };
    let cases = (prop::collection::vec(puzzle(), 32), any::<u32>());
    let outcome = TestRunner::new(config).run(&cases, |(puzzles, seed)| {
        let function = |(number, puzzle): (usize, &Puzzle)| {
            format!(
                "int f{number}({}) {{ if ({}) return 1; return 0; }}\n",
                puzzle.parameters, puzzle.condition
            )
        };
        let source = String::from_iter(puzzles.iter().enumerate().map(function));
        let project = Project::of(&[("a.c", &format!("#include <string.h>\n{source}"))]);
        project.generate(&["--seed", &seed.to_string()]).exits(0);
        let tests = project.stored("a.c", "test");
        for (number, puzzle) in puzzles.iter().enumerate() {
            let test = tests.iter().find(|test| {
                test["function"] == format!("f{number}") && test["expect"]["values"]["result"] == 1
            });
            let calls = &test.unwrap_or_else(|| panic!("no test takes {puzzle:?}"))["calls"];
            prop_assert_eq!(calls.as_array().map(Vec::len), Some(1));
            for (name, least) in &puzzle.least {
                prop_assert_eq!(&calls[0]["arguments"][name], least, "{:?}", puzzle);
            }
        }
        Ok(())
    });
    outcome.unwrap();
}
