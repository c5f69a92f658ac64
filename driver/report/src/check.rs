//! What `check` prints when it is done.

use evocov_model::results::{CaseResult, Check, Verdict};

use crate::text::{count, paragraphs, shorten};

const DETAIL_LINES: usize = 12;
const LINE_WIDTH: usize = 200;

/// Ends with the line `N passed, N failed`. `check.problems` are left to the caller.
pub fn check_summary(check: &Check) -> String {
    let mut failures = Vec::new();
    let mut toolchains: Vec<(&str, Tally)> = Vec::new();
    let mut total = Tally::default();
    for run in &check.runs {
        let place = format!("[{}] {}", run.toolchain, run.unit);
        let failed = run.cases.iter().filter(|case| case.verdict != Verdict::Passed);
        failures.extend(failed.map(|case| failure(&place, case)));
        let known = toolchains.iter().position(|(name, _)| *name == run.toolchain);
        let at = known.unwrap_or_else(|| {
            toolchains.push((&run.toolchain, Tally::default()));
            toolchains.len() - 1
        });
        toolchains[at].1.add(&run.cases);
        total.add(&run.cases);
    }
    let lines = toolchains.iter().map(|(name, tally)| format!("{name}: {}", tally.line()));
    paragraphs(failures.into_iter().chain([lines.chain([total.line()]).collect()]))
}

/// The lines for one test that did not pass.
pub(crate) fn failure(place: &str, case: &CaseResult) -> Vec<String> {
    let outcome = match case.verdict {
        Verdict::Passed => "passed",
        Verdict::Failed => "failed",
        Verdict::Stale => "is stale",
        Verdict::Crashed => "crashed",
        Verdict::TimedOut => "timed out",
        Verdict::NotBuilt => "was not built",
    };
    let (name, function, message) =
        (&case.name, &case.function, shorten(&case.message, LINE_WIDTH));
    let colon = if message.is_empty() { "" } else { ": " };
    let mut lines = vec![format!("{place}: {name} ({function}) {outcome}{colon}{message}")];
    // A blank line would read as the end of this failure.
    let mut detail = case.detail.lines().filter(|line| !line.trim().is_empty());
    let shown = detail.by_ref().take(DETAIL_LINES);
    lines.extend(shown.map(|line| format!("    {}", shorten(line, LINE_WIDTH))));
    match detail.count() {
        0 => {}
        hidden => lines.push(format!("    ... {}", count(hidden, "more line", "more lines"))),
    }
    lines
}

#[derive(Default)]
struct Tally {
    passed: usize,
    failed: usize,
}

impl Tally {
    fn add(&mut self, cases: &[CaseResult]) {
        let passed = cases.iter().filter(|case| case.verdict == Verdict::Passed).count();
        self.passed += passed;
        self.failed += cases.len() - passed;
    }

    fn line(&self) -> String {
        format!("{} passed, {} failed", self.passed, self.failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::{case, run};

    #[test]
    fn failures_come_first_and_the_total_last() {
        let runs = vec![
            run("gcc", "a.c", &[Verdict::Passed, Verdict::Failed]),
            run("clang", "a.c", &[Verdict::Passed, Verdict::Passed]),
            run("gcc", "b.c", &[Verdict::TimedOut]),
        ];
        assert_eq!(
            check_summary(&Check { runs, problems: vec![] }),
            "\
[gcc] a.c: test_full (ring_push) failed: expected 1, was 2
    ring_push(0)

[gcc] b.c: test_full (ring_push) timed out: expected 1, was 2
    ring_push(0)

gcc: 1 passed, 2 failed
clang: 2 passed, 0 failed
3 passed, 2 failed
"
        );
        assert_eq!(check_summary(&Check::default()), "0 passed, 0 failed\n");
    }

    #[test]
    fn a_flood_of_output_is_cut_short() {
        let detail = format!("\x1b{}\n\n", "x".repeat(1000)).repeat(100);
        let lines = failure("a.c", &CaseResult { detail, ..case(Verdict::Crashed) });
        assert_eq!(lines.len(), DETAIL_LINES + 2);
        assert!(lines[1].starts_with("    \\x1Bxxx") && lines[1].len() == 4 + LINE_WIDTH);
        assert_eq!(lines[DETAIL_LINES + 1], "    ... 88 more lines");
    }
}
