//! What `check` prints when it is done.

use std::collections::BTreeSet;

use evocov_model::results::{CaseResult, Cause, Check, Mismatch, Verdict};

use crate::matrix::matrix;
use crate::text::{count, paragraphs, shorten};

const DETAIL_LINES: usize = 12;
const MISMATCH_LINES: usize = 8;
const LINE_WIDTH: usize = 200;
const RETIRED_HELP: &str = "  help: `evocov generate` adds tests in place of retired ones, and `evocov accept` removes those";

/// A test that fails alike under several toolchains is shown once.
struct SharedFailure<'a> {
    toolchains: Vec<&'a str>,
    unit: &'a str,
    case: &'a CaseResult,
}

/// Ends with the line `N passed, N failed`. `check.problems` are left to the caller.
pub fn check_summary(check: &Check) -> String {
    let mut failures: Vec<SharedFailure> = Vec::new();
    let (mut names, mut tallies, mut total) = (Vec::new(), Vec::new(), VerdictCounts::default());
    for run in &check.runs {
        for case in run.cases.iter().filter(|case| case.verdict.is_failure()) {
            match failures.iter_mut().find(|known| known.unit == run.unit && known.case == case) {
                Some(known) => known.toolchains.push(&run.toolchain),
                None => failures.push(SharedFailure {
                    toolchains: vec![&run.toolchain],
                    unit: &run.unit,
                    case,
                }),
            }
        }
        let at = names.iter().position(|name| *name == run.toolchain).unwrap_or_else(|| {
            names.push(run.toolchain.as_str());
            tallies.push(VerdictCounts::default());
            names.len() - 1
        });
        tallies[at].add(&run.cases);
        total.add(&run.cases);
    }
    let failures = failures.into_iter().map(|SharedFailure { toolchains, unit, case }| {
        failure(&format!("[{}] {unit}", toolchains.join(", ")), case)
    });
    let lines = names
        .iter()
        .zip(&tallies)
        .map(|(name, tally)| format!("{name}: {}{}", tally.line(), tally.remarks()));
    let last = [matrix(check, &names), lines.chain([total.line()]).collect()];
    paragraphs([retired(check)].into_iter().chain(failures).chain(last))
}

/// A line for each retired test, whatever the toolchain.
fn retired(check: &Check) -> Vec<String> {
    let (mut seen, mut lines) = (BTreeSet::new(), Vec::new());
    for run in &check.runs {
        for CaseResult { name, function, verdict, message, .. } in &run.cases {
            if *verdict == Verdict::Retired && seen.insert((&run.unit, name)) {
                lines.push(format!("{}: {name} ({function}) is retired: {message}", run.unit));
            }
        }
    }
    if !lines.is_empty() {
        lines.push(RETIRED_HELP.to_owned());
    }
    lines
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
        Verdict::Skipped => "was skipped",
        Verdict::Retired => "is retired",
    };
    let (name, function, message) =
        (&case.name, &case.function, shorten(&case.message, LINE_WIDTH));
    let colon = if message.is_empty() { "" } else { ": " };
    let mut lines = vec![format!("{place}: {name} ({function}) {outcome}{colon}{message}")];
    let (inputs, rest) = case.detail.split_once('\n').unwrap_or((&case.detail, ""));
    lines.extend(
        input_lines(inputs).iter().map(|line| format!("    {}", shorten(line, LINE_WIDTH))),
    );
    // A blank line would read as the end of this failure.
    let mut detail = rest.lines().filter(|line| !line.trim().is_empty());
    let shown = detail.by_ref().take(DETAIL_LINES - 1);
    lines.extend(shown.map(|line| format!("    {}", shorten(line, LINE_WIDTH))));
    match detail.count() {
        0 => {}
        hidden => lines.push(format!("    ... {}", count(hidden, "more line", "more lines"))),
    }
    for shown in case.mismatches.iter().take(MISMATCH_LINES) {
        lines.push(format!("    {}", mismatch(shown, LINE_WIDTH / 2)));
    }
    let hidden = case.mismatches.len().saturating_sub(MISMATCH_LINES);
    if hidden > 0 {
        lines.push(format!("    ... {}", count(hidden, "more value", "more values")));
    }
    if let Some(likely) = &case.cause {
        lines.push(format!("    {}", cause(likely)));
    }
    lines
}

/// Long inputs are broken between their statements. Of very many, the last ones and the call stay.
fn input_lines(inputs: &str) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for statement in inputs.split_inclusive("; ") {
        match lines.last_mut().filter(|line| line.len() + statement.len() <= LINE_WIDTH) {
            Some(line) => *line += statement,
            None => lines.push(statement.to_owned()),
        }
    }
    if lines.len() > DETAIL_LINES {
        lines.splice(..=lines.len() - DETAIL_LINES, ["...".to_owned()]);
    }
    lines
}

/// Each value is cut to `width`.
pub(crate) fn mismatch(mismatch: &Mismatch, width: usize) -> String {
    let (recorded, actual) = (shorten(&mismatch.recorded, width), shorten(&mismatch.actual, width));
    format!("{}: recorded {recorded}, actual {actual}", mismatch.place)
}

pub(crate) fn cause(cause: &Cause) -> String {
    format!("likely cause: {} ({})", cause.name, cause.evidence)
}

#[derive(Default)]
struct VerdictCounts {
    passed: usize,
    failed: usize,
    skipped: usize,
    retired: usize,
    /// Those of the passed that expect something of their own under the toolchain.
    accepted: usize,
}

impl VerdictCounts {
    fn add(&mut self, cases: &[CaseResult]) {
        for case in cases {
            match case.verdict {
                Verdict::Passed => self.passed += 1,
                Verdict::Skipped => self.skipped += 1,
                Verdict::Retired => self.retired += 1,
                _ => self.failed += 1,
            }
            self.accepted += usize::from(case.verdict == Verdict::Passed && case.has_difference);
        }
    }

    fn remarks(&self) -> String {
        let mut remarks = String::new();
        if self.skipped > 0 {
            remarks += &format!(", {} skipped", self.skipped);
        }
        if self.retired > 0 {
            remarks += &format!(", {} retired", self.retired);
        }
        if self.accepted > 0 {
            remarks += &format!(
                " ({})",
                count(self.accepted, "accepted difference", "accepted differences")
            );
        }
        remarks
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
    fn failures_come_first_then_the_rows_that_differ_and_the_total_last() {
        let mut runs = vec![
            run("gcc", "a.c", &[Verdict::Failed]),
            run("clang", "a.c", &[Verdict::Passed]),
            run("gcc", "b.c", &[Verdict::TimedOut]),
            run("clang", "b.c", &[Verdict::TimedOut]),
        ];
        let [place, recorded, actual] = ["result", "1", "2"].map(String::from);
        runs[0].cases[0].mismatches.push(Mismatch { place, recorded, actual });
        runs[0].cases[0].cause =
            Some(Cause { name: "libm".into(), evidence: "f calls sin".into() });
        assert_eq!(
            check_summary(&Check { timings: Vec::new(), runs, problems: vec![] }),
            "\
[gcc] a.c: test_full (ring_push) failed: expected 1, was 2
    ring_push(0)
    result: recorded 1, actual 2
    likely cause: libm (f calls sin)

[gcc, clang] b.c: test_full (ring_push) timed out: expected 1, was 2
    ring_push(0)

Test         gcc   clang  Likely cause
a.c
  test_full  FAIL  ok     libm

gcc: 0 passed, 2 failed
clang: 1 passed, 1 failed
1 passed, 3 failed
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
