//! Finds the test that keeps a program from building, by bisection, where the errors do not point into one.

use evocov_emit::{FileKind, TestProgram};
use evocov_model::case::Test;
use evocov_model::results::{CaseResult, Verdict};

use crate::builder::Builder;
use crate::output;

impl Builder<'_> {
    /// `found` is what `output::not_built` has made of the errors. If that blames the whole program,
    /// but it builds without tests, then only the first test that breaks it gets a result.
    pub(crate) fn narrow_blame(
        &self,
        program: TestProgram,
        tests: &[&Test],
        kind: FileKind,
        flags: &str,
        found: Vec<Option<CaseResult>>,
    ) -> Vec<Option<CaseResult>> {
        let Some(errors) = found.iter().flatten().find_map(output::build_errors) else {
            return found;
        };
        let builds = |count: usize| {
            let file = self.write_tests(program, &tests[..count], kind);
            file.is_ok_and(|file| self.build(program, &file, kind, flags).is_ok())
        };
        if !builds(0) {
            return found;
        }
        // All of them together are known not to build.
        let culprit = Vec::from_iter(1..tests.len()).partition_point(|count| builds(*count));
        let message = errors.lines().next().unwrap_or_default().to_owned();
        let mut results = vec![None; tests.len()];
        results[culprit] = Some(output::result(tests[culprit], Verdict::NotBuilt, message, errors));
        results
    }
}
