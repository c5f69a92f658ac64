//! Reads what test programs and compilers print.

use std::collections::HashMap;

use evocov_link::tool;
use evocov_model::case::Test;
use evocov_model::results::{CaseResult, Verdict};

const MOST_DETAIL_LINES: usize = 12;
/// The message of a test that is not itself to blame for not being built.
pub const WHOLE_PROGRAM: &str = "its program does not build";

pub fn result(test: &Test, verdict: Verdict, message: String, printed: &str) -> CaseResult {
    let printed = printed.lines().filter(|line| !line.trim().is_empty()).take(MOST_DETAIL_LINES);
    let detail: Vec<_> =
        [test.scenario.to_string()].into_iter().chain(printed.map(str::to_owned)).collect();
    let detail = if verdict == Verdict::Passed { String::new() } else { detail.join("\n") };
    CaseResult {
        name: format!("test_{}", test.name),
        function: test.function.clone(),
        verdict,
        message,
        detail,
    }
}

/// Unity ends each test with `FILE:LINE:NAME:PASS` or `FILE:LINE:NAME:FAIL: MESSAGE`.
/// `source` is the text of that file.
pub fn results(file: &str, source: &str, printed: &str, tests: &[&Test]) -> Vec<CaseResult> {
    let (mut reports, mut before) = (HashMap::new(), String::new());
    for line in printed.lines() {
        let fields: Vec<_> =
            line.strip_prefix(file).map_or(Vec::new(), |rest| rest.splitn(5, ':').collect());
        if let ["", number, name, outcome @ ("PASS" | "FAIL"), ..] = fields[..] {
            let failure = (outcome == "FAIL").then(|| fields.get(4).map_or("", |it| it.trim()));
            reports.insert(name, (number, failure, std::mem::take(&mut before)));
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
        Some((_, None, _)) => result(test, Verdict::Passed, String::new(), ""),
        Some((_, Some(message), printed)) if message.starts_with("Timed out") => {
            result(test, Verdict::TimedOut, (*message).to_owned(), printed)
        }
        Some((_, Some(message), printed)) if message.starts_with("Crashed") => {
            let cause = printed
                .lines()
                .find_map(|line| line.split_once("runtime error: ").or(line.split_once("ERROR: ")));
            let cause = cause.map_or(message.trim_start_matches("Crashed: "), |(_, cause)| {
                cause.split(" on ").next().unwrap_or(cause)
            });
            result(test, Verdict::Crashed, cause.to_owned(), printed)
        }
        Some((number, Some(message), printed)) => {
            let line = number
                .parse::<usize>()
                .ok()
                .and_then(|number| source.lines().nth(number.checked_sub(1)?));
            let assertion = line.map(str::trim).filter(|line| line.starts_with("TEST_"));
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
            if !line.starts_with([' ', '{', '}']) && !line.is_empty() {
                current = line
                    .strip_prefix("static void test_")
                    .and_then(|rest| rest.strip_suffix("(void)"));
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
