//! JUnit XML that both Jenkins plugins take: junit, and xunit with its `junit-10.xsd`.

use std::time::Duration;

use evocov_model::Problem;
use evocov_model::results::{CaseResult, Check, SuiteRun, Verdict};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::check::{cause, mismatch};
use crate::text::{one_line, printable};

/// One suite for each toolchain and unit, and one more if there are problems.
pub fn junit(check: &Check) -> String {
    let mut report = Report::new("evocov");
    report.set_time(duration(check.runs.iter().map(|run| run.seconds).sum()));
    report.add_test_suites(check.runs.iter().map(suite));
    if !check.problems.is_empty() {
        let mut problems = TestSuite::new("evocov: problems");
        problems.add_test_cases(check.problems.iter().map(problem));
        report.add_test_suite(problems);
    }
    let xml = report.to_string().expect("writing strings to memory cannot fail");
    // quick-junit always gives the root, which comes first, an attribute that the schema forbids.
    let cases = check.runs.iter().flat_map(|run| &run.cases);
    let skipped = cases.filter(|case| case.verdict.is_excused()).count();
    xml.replacen(&format!(" skipped=\"{skipped}\""), "", 1)
}

fn suite(run: &SuiteRun) -> TestSuite {
    // Jenkins splits a class name at its last dot, which would make `src/ring.c` the class `c`.
    let undotted = |name: &str| one_line(name).replace('.', "_");
    let class = format!("{}.{}", undotted(&run.toolchain), undotted(&run.unit));
    let mut suite = TestSuite::new(one_line(&format!("{}: {}", run.toolchain, run.unit)));
    suite.set_time(duration(run.seconds));
    for result in &run.cases {
        let mut case = case(&result.name, &class, status(result));
        // The schema allows a test no properties, and Jenkins shows its output.
        if !result.tags.is_empty() {
            case.set_system_out(one_line(&format!("Tags: {}", result.tags.join(", "))));
        }
        suite.add_test_case(case);
    }
    suite
}

fn status(case: &CaseResult) -> TestCaseStatus {
    let (kind, label) = match case.verdict {
        Verdict::Passed => return TestCaseStatus::success(),
        Verdict::Skipped => {
            let mut status = TestCaseStatus::skipped();
            status.set_message(one_line(&case.message));
            return status;
        }
        Verdict::Retired => {
            let mut status = TestCaseStatus::skipped();
            status.set_message(one_line(&format!("retired: {}", case.message)));
            return status;
        }
        Verdict::Failed => (NonSuccessKind::Failure, "failed"),
        Verdict::Stale => (NonSuccessKind::Failure, "stale"),
        Verdict::Crashed => (NonSuccessKind::Error, "crashed"),
        Verdict::TimedOut => (NonSuccessKind::Error, "timed-out"),
        Verdict::NotBuilt => (NonSuccessKind::Error, "not-built"),
    };
    let values = case.mismatches.iter().map(|wrong| mismatch(wrong, usize::MAX));
    let lines = [case.detail.clone()].into_iter().chain(values).chain(case.cause.iter().map(cause));
    non_success(kind, label, &case.message, &Vec::from_iter(lines).join("\n"))
}

fn problem(problem: &Problem) -> TestCase {
    let message = problem.cause.lines().next().unwrap_or_default();
    let status = non_success(NonSuccessKind::Error, "problem", message, &problem.to_string());
    case(&problem.place, "evocov.problems", status)
}

fn non_success(kind: NonSuccessKind, label: &str, message: &str, detail: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(label).set_message(one_line(message)).set_description(printable(detail));
    status
}

fn case(name: &str, class: &str, status: TestCaseStatus) -> TestCase {
    let mut case = TestCase::new(one_line(name), status);
    case.set_classname(class);
    case
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use roxmltree::{Document, Node};

    use super::*;
    use crate::samples::run;

    fn check() -> Check {
        use Verdict::*;
        let runs = vec![
            run("gcc-12.2", "src/ring.c", &[Passed, Failed, Stale, Crashed, TimedOut, NotBuilt]),
            SuiteRun { seconds: 1234.5, ..run("clang -O2", "src/ring.c@v1.0", &[Passed]) },
        ];
        Check {
            timings: Vec::new(),
            runs,
            problems: vec![Problem::new("tcc", "not found\nin PATH", "install it")],
        }
    }

    fn all<'a>(document: &'a Document, tag: &str) -> Vec<Node<'a, 'a>> {
        document.descendants().filter(|node| node.has_tag_name(tag)).collect()
    }

    fn attributes<'a>(document: &'a Document, tag: &str, name: &str) -> Vec<&'a str> {
        all(document, tag).iter().filter_map(|node| node.attribute(name)).collect()
    }

    #[test]
    fn only_what_the_schema_allows_is_written() {
        let xml = junit(&check());
        for node in Document::parse(&xml).unwrap().descendants().filter(Node::is_element) {
            let (required, optional): (&[&str], &[&str]) = match node.tag_name().name() {
                "testsuites" => (&[], &["name", "time", "tests", "failures", "errors"]),
                "testsuite" => (&["name", "tests", "failures", "errors"], &["time", "skipped"]),
                "testcase" => (&["name"], &["classname", "time"]),
                "failure" | "error" => (&[], &["type", "message"]),
                other => panic!("unexpected element {other}"),
            };
            assert!(required.iter().all(|name| node.has_attribute(*name)), "{node:?}");
            for name in node.attributes().map(|attribute| attribute.name()) {
                assert!(required.contains(&name) || optional.contains(&name), "{node:?}");
            }
        }
    }

    #[test]
    fn verdicts_and_problems_are_sorted_into_failures_and_errors() {
        let xml = junit(&check());
        let document = Document::parse(&xml).unwrap();
        let of = |tag, name| attributes(&document, tag, name);
        assert_eq!(of("failure", "type"), ["failed", "stale"]);
        assert_eq!(of("error", "type"), ["crashed", "timed-out", "not-built", "problem"]);
        assert_eq!(
            ["tests", "failures", "errors"].map(|attribute| of("testsuites", attribute)[0]),
            ["8", "2", "4"]
        );
        assert_eq!(of("testsuite", "time"), ["0.500", "1234.500"]);
        assert_eq!(of("testsuite", "name")[0], "gcc-12.2: src/ring.c");
        assert_eq!(
            of("testcase", "classname")[5..],
            ["gcc-12_2.src/ring_c", "clang -O2.src/ring_c@v1_0", "evocov.problems"]
        );
        let errors = all(&document, "error");
        assert_eq!(errors[0].text(), Some("ring_push(0)"));
        assert_eq!(errors[3].attribute("message"), Some("not found"));
        assert!(errors[3].text().unwrap().ends_with("in PATH\n  help: install it"));
    }

    fn awkward_text() -> impl Strategy<Value = String> {
        let markup = "]]>|&amp;|[<\"\\x1b\\x{ffff}\\x{fffe}]| skipped=\"0\"";
        let piece = prop_oneof![any::<char>().prop_map(String::from), markup];
        prop::collection::vec(piece, 1..10).prop_map(|pieces| pieces.concat())
    }

    proptest! {
        #[test]
        fn any_text_stays_text(text in awkward_text(), seconds in prop::num::f64::ANY) {
            let mut run = SuiteRun { seconds, ..run(&text, &text, &[Verdict::Failed]) };
            let case = &mut run.cases[0];
            (case.name, case.message, case.detail) = (text.clone(), text.clone(), text.clone());
            let problems = vec![Problem::new(&text, &text, &text)];
            let xml = junit(&Check { timings: Vec::new(), runs: vec![run], problems });
            let document = Document::parse(&xml).unwrap();
            let failure = all(&document, "failure")[0];
            prop_assert_eq!(failure.attribute("message").unwrap(), one_line(&text));
            prop_assert_eq!(failure.text().unwrap(), printable(&text));
            prop_assert_eq!(attributes(&document, "testcase", "classname")[0].matches('.').count(), 1);
        }
    }
}
