//! Reads what test programs and compilers print.

use std::collections::HashMap;

use evocov_build::tool;
use evocov_model::case::Test;
use evocov_model::results::{CaseResult, Verdict};

const MOST_DETAIL_LINES: usize = 12;
/// The message of a test that is not itself to blame for not being built.
const WHOLE_PROGRAM: &str = "its program does not build";

/// What the compiler said, if the test's whole program could not be built.
pub fn build_errors(result: &CaseResult) -> Option<&str> {
    let errors = result.detail.split_once('\n').map_or("", |(_, errors)| errors);
    (result.message == WHOLE_PROGRAM).then_some(errors)
}

/// A passing test's detail is all that it printed, which is nothing unless it is an observation.
pub fn result(test: &Test, verdict: Verdict, message: String, printed: &str) -> CaseResult {
    let lines = printed.lines().filter(|line| !line.trim().is_empty()).take(MOST_DETAIL_LINES);
    let detail: Vec<_> =
        [test.scenario.to_string()].into_iter().chain(lines.map(str::to_owned)).collect();
    let detail = if verdict.is_failure() { detail.join("\n") } else { printed.to_owned() };
    CaseResult {
        name: format!("test_{}", test.name),
        function: test.function.clone(),
        verdict,
        message,
        detail,
        tags: test.tags.clone(),
        has_difference: false,
        mismatches: Vec::new(),
        cause: None,
    }
}

/// Unity ends each test with `FILE:LINE:NAME:PASS`, or with `FAIL: MESSAGE` or `IGNORE: MESSAGE`.
/// `source` is the text of that file.
pub fn results(file: &str, source: &str, printed: &str, tests: &[&Test]) -> Vec<CaseResult> {
    let (mut reports, mut before) = (HashMap::new(), String::new());
    for line in printed.lines() {
        let fields: Vec<_> =
            line.strip_prefix(file).map_or(Vec::new(), |rest| rest.splitn(5, ':').collect());
        if let ["", number, name, outcome @ ("PASS" | "FAIL" | "IGNORE"), ..] = fields[..] {
            let message = fields.get(4).map_or("", |it| it.trim());
            reports.insert(name, (number, (outcome, message), std::mem::take(&mut before)));
        } else {
            before += &format!("{line}\n");
        }
    }
    let judge = |test: &&Test| match reports.get(format!("test_{}", test.name).as_str()) {
        None => result(
            test,
            Verdict::Crashed,
            "the test program ended without running it".to_owned(),
            &before,
        ),
        Some((_, ("PASS", _), printed)) => result(test, Verdict::Passed, String::new(), printed),
        Some((_, ("IGNORE", reason), _)) => {
            result(test, Verdict::Skipped, (*reason).to_owned(), "")
        }
        Some((_, (_, message), printed)) if message.starts_with("Timed out") => {
            result(test, Verdict::TimedOut, (*message).to_owned(), printed)
        }
        Some((_, (_, message), printed)) if message.starts_with("Crashed") => {
            let cause = printed
                .lines()
                .find_map(|line| line.split_once("runtime error: ").or(line.split_once("ERROR: ")));
            // A confined emulator dies of another signal than the one that its program did.
            let cause =
                cause.or_else(|| printed.lines().find_map(|it| it.split_once("uncaught target ")));
            let cause = cause.map_or(message.trim_start_matches("Crashed: "), |(_, cause)| {
                cause.split(" on ").next().unwrap_or(cause).trim_end_matches(" - core dumped")
            });
            result(test, Verdict::Crashed, cause.to_owned(), printed)
        }
        Some((number, (_, message), printed)) => {
            let line = number
                .parse::<usize>()
                .ok()
                .and_then(|number| source.lines().nth(number.checked_sub(1)?));
            let assertion = line.map(str::trim).filter(|line| {
                ["TEST_", "EXPECT_", "ASSERT_"].iter().any(|it| line.starts_with(it))
            });
            result(
                test,
                Verdict::Failed,
                (*message).to_owned(),
                &format!("{}\n{printed}", assertion.unwrap_or_default()),
            )
        }
    };
    tests.iter().map(judge).collect()
}

/// Results for the tests that a compiler's errors point into, or for all if they point into none.
pub fn not_built(
    file: &str,
    source: &str,
    errors: &str,
    tests: &[&Test],
) -> Vec<Option<CaseResult>> {
    // For each line, the test that it is in.
    let mut current = None;
    let owners: Vec<_> = source
        .lines()
        .map(|line| {
            if !line.starts_with([' ', '{', '}', '#']) && !line.is_empty() {
                current = line
                    .strip_prefix("static void test_")
                    .and_then(|rest| rest.strip_suffix("(void)"));
                let of_cxx = line
                    .strip_prefix("TEST(")
                    .map(|it| it.trim_end_matches(')').replace(", ", "_"));
                current = current.or(of_cxx
                    .and_then(|name| Some(tests.iter().find(|it| it.name == name)?.name.as_str())));
            }
            current
        })
        .collect();
    let (mut blamed, mut error) = (HashMap::new(), "");
    for message in errors.lines() {
        // An error in a macro is followed by a note on where that was used.
        error = message.split_once("error: ").map_or(error, |(_, cause)| cause);
        let line = message
            .split_once(&format!("{file}:"))
            .and_then(|(_, rest)| rest.split(':').next()?.parse::<usize>().ok());
        // The linker names the function instead.
        if let Some(name) =
            message.split_once("in function `test_").and_then(|(_, rest)| rest.strip_suffix("':"))
        {
            blamed.extend(
                tests
                    .iter()
                    .any(|test| test.name == name)
                    .then_some((name, "it uses what this compiler does not see defined")),
            );
        }
        if let Some(name) =
            line.and_then(|line| *owners.get(line.checked_sub(1)?)?).filter(|_| !error.is_empty())
        {
            blamed.entry(name).or_insert(error);
        }
    }
    let excerpt = tool::excerpt(errors);
    let judge = |test: &&Test| match blamed.get(test.name.as_str()) {
        Some(error) => Some(result(test, Verdict::NotBuilt, (*error).to_owned(), "")),
        None => blamed
            .is_empty()
            .then(|| result(test, Verdict::NotBuilt, WHOLE_PROGRAM.to_owned(), &excerpt)),
    };
    tests.iter().map(judge).collect()
}
