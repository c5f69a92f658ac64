//! Reads what test programs and compilers print.

use std::collections::HashMap;

use evocov_build::tool;
use evocov_emit::TestFile;
use evocov_model::case::Test;
use evocov_model::results::{CaseResult, Verdict};

const MOST_DETAIL_LINES: usize = 12;
/// The message of a test that is not itself to blame for not being built.
pub const WHOLE_PROGRAM: &str = "its program does not build";
/// The message with which a public test retires if its call no longer makes the allocation that
/// was to fail. `evocov_test.c` prints it.
const ALLOCATES_LESS: &str = "The call no longer makes the allocation that this test lets fail";
/// How the message of a test ends that has left memory allocated. `evocov_heap.c` prints it.
pub const LEAKED: &str = "not freed by the end of the test";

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
pub fn results(file: &TestFile, printed: &str, tests: &[&Test]) -> Vec<CaseResult> {
    let (mut reports, mut before) = (HashMap::new(), String::new());
    for line in printed.lines() {
        let fields: Vec<_> =
            line.strip_prefix(&file.name).map_or(Vec::new(), |rest| rest.splitn(5, ':').collect());
        if let ["", line, name, outcome @ ("PASS" | "FAIL" | "IGNORE"), ..] = fields[..] {
            let message = fields.get(4).map_or("", |message| message.trim());
            let (line, printed) = (line.parse().ok(), std::mem::take(&mut before));
            reports.insert(name, UnityReport { line, outcome, message, printed });
        } else {
            before += &format!("{line}\n");
        }
    }
    let judge = |test: &&Test| match reports.get(format!("test_{}", test.name).as_str()) {
        Some(report) => report.result(file, test),
        None => {
            let message = "the test program ended without running it".to_owned();
            result(test, Verdict::Crashed, message, &before)
        }
    };
    tests.iter().map(judge).collect()
}

/// The line with which Unity ends a test.
struct UnityReport<'a> {
    line: Option<usize>,
    outcome: &'a str,
    message: &'a str,
    /// All that the test printed before it.
    printed: String,
}

impl UnityReport<'_> {
    fn result(&self, file: &TestFile, test: &Test) -> CaseResult {
        let (message, printed) = (self.message.to_owned(), &self.printed);
        match self.outcome {
            "PASS" => result(test, Verdict::Passed, String::new(), printed),
            "IGNORE" if message == ALLOCATES_LESS => result(test, Verdict::Retired, message, ""),
            "IGNORE" => result(test, Verdict::Skipped, message, ""),
            _ if message.starts_with("Timed out") => {
                result(test, Verdict::TimedOut, message, printed)
            }
            _ if message.starts_with("Crashed") => {
                result(test, Verdict::Crashed, self.cause_of_crash().to_owned(), printed)
            }
            _ => {
                let assertion = self.failed_assertion(file).unwrap_or_default();
                result(test, Verdict::Failed, message, &format!("{assertion}\n{printed}"))
            }
        }
    }

    /// A sanitizer or an emulator may have said more than the signal does.
    fn cause_of_crash(&self) -> &str {
        let lines = || self.printed.lines();
        let of_sanitizer = lines()
            .find_map(|line| line.split_once("runtime error: ").or(line.split_once("ERROR: ")));
        // A confined emulator dies of another signal than the one that its program did.
        match of_sanitizer.or_else(|| lines().find_map(|line| line.split_once("uncaught target ")))
        {
            Some((_, cause)) => {
                cause.split(" on ").next().unwrap_or(cause).trim_end_matches(" - core dumped")
            }
            None => self.message.trim_start_matches("Crashed: "),
        }
    }

    /// The line that the report points to, if an assertion starts there.
    fn failed_assertion<'f>(&self, file: &'f TestFile) -> Option<&'f str> {
        let line = file.text.lines().nth(self.line?.checked_sub(1)?)?.trim();
        ["TEST_", "EXPECT_", "ASSERT_"].iter().any(|start| line.starts_with(start)).then_some(line)
    }
}

/// Results for the tests that a compiler's errors point into, or for all if they point into none.
pub fn not_built(file: &TestFile, errors: &str, tests: &[&Test]) -> Vec<Option<CaseResult>> {
    let (mut blamed, mut error) = (HashMap::new(), "");
    for message in errors.lines() {
        // An error in a macro is followed by a note on where that was used.
        error = message.split_once("error: ").map_or(error, |(_, cause)| cause);
        let line = message
            .split_once(&format!("{}:", file.name))
            .and_then(|(_, rest)| rest.split(':').next()?.parse::<usize>().ok());
        // The linker names the function instead.
        if let Some((_, rest)) = message.split_once("in function `test_")
            && let Some(name) = rest.strip_suffix("':")
            && tests.iter().any(|test| test.name == name)
        {
            blamed.insert(name, "it uses what this compiler does not see defined");
        }
        if !error.is_empty()
            && let Some(number) = line.and_then(|line| file.test_at(line))
        {
            blamed.entry(&tests[number].name).or_insert(error);
        }
    }
    let excerpt = tool::excerpt(errors);
    let judge = |test: &&Test| match blamed.get(test.name.as_str()) {
        Some(error) => Some(result(test, Verdict::NotBuilt, (*error).to_owned(), "")),
        None if blamed.is_empty() => {
            Some(result(test, Verdict::NotBuilt, WHOLE_PROGRAM.to_owned(), &excerpt))
        }
        None => None,
    };
    tests.iter().map(judge).collect()
}
