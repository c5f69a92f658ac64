//! A file of tests, and what is the same in those of all printers.

use std::collections::BTreeSet;
use std::ops::Range;

use evocov_build::Subject;
use evocov_model::binding::Misfit;
use evocov_model::case::Test;
use evocov_model::difference::toolchain_macro;
use evocov_model::literal;
use evocov_plan::{Heading, Plan, Planner, Statement};
use evocov_templates::{Context, context};

use crate::program::TestProgram;
use crate::settings::EmitSettings;

/// What a file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Tests,
    /// These have no recording, and pass if their calls return.
    Reproducers,
    /// Tests that print their outputs in place of asserting them.
    Observations,
    /// Tests that print how long their calls take.
    Timings,
}

/// What a printer makes a file of.
#[derive(Clone, Copy)]
pub struct FileRequest<'a> {
    pub subject: &'a Subject<'a>,
    pub settings: EmitSettings<'a>,
    pub program: TestProgram,
    pub tests: &'a [&'a Test],
    pub kind: FileKind,
    /// With their quotes or brackets: the headers for public tests, and for others the unit's source
    /// and then its side files.
    pub includes: &'a [String],
}

pub struct TestFile {
    pub name: String,
    pub text: String,
    /// The lines of each test, counted from 1.
    tests: Vec<Range<usize>>,
}

/// Why a test's body is not printed. The test then fails with this reason.
pub enum Refusal {
    Stale(Misfit),
    /// The framework has no way to say this.
    Unprintable(&'static str),
}

pub type Printed<T = Vec<String>> = Result<T, Refusal>;

impl FileRequest<'_> {
    pub fn plan<'a>(&self, planner: &Planner<'a>, test: &'a Test) -> Printed<Plan<'a>> {
        let planned = match self.kind {
            FileKind::Reproducers => planner.plan_reproducer(test),
            _ => planner.plan(test),
        };
        let mut plan = planned.map_err(Refusal::Stale)?;
        match self.kind {
            // Digests of calls would be timed with the code.
            FileKind::Timings => plan.set_up.retain(|statement| !asks_for_digest(statement)),
            FileKind::Tests => plan.put_observers_in_assertions(),
            FileKind::Reproducers | FileKind::Observations => {}
        }
        Ok(plan)
    }

    /// What the templates of C and C++ need in order to bring in the code under test. `named` are
    /// the names that the tests use.
    pub fn subject_code(&self, named: &BTreeSet<&str>) -> Context {
        let TestProgram { unit, is_public, is_second } = self.program;
        let undeclared = self.subject.codes[unit].exposure.declarations.iter();
        // A qualified variable is printed word by word.
        let is_named =
            |name: &str| named.contains(name) || name.split("::").all(|word| named.contains(word));
        let undeclared = undeclared.filter(|(name, _)| is_named(name));
        context! {
            unit => &self.subject.units[unit].name,
            includes => self.includes.to_vec(),
            undeclared => Vec::from_iter(undeclared.map(|(_, text)| text.clone())),
            is_public,
            is_second,
        }
    }

    /// What the templates of C and C++ need of a test's heading.
    pub fn heading(&self, heading: Heading) -> Context {
        let skips = heading.skips.iter().map(|skip| {
            let reason = literal::string(skip.reason.as_bytes());
            context! { symbol => toolchain_macro(&skip.toolchain), reason }
        });
        context! {
            comment => heading.title(self.settings.has_line_numbers()),
            skips => Vec::from_iter(skips),
            notes => heading.notes,
        }
    }
}

impl TestFile {
    /// An empty line comes before each test's definition.
    pub(crate) fn new(name: &str, head: String, definitions: &[String], tail: &str) -> Self {
        let (mut next_line, mut text, mut tests) = (head.lines().count() + 1, head, Vec::new());
        for definition in definitions {
            let end = next_line + 1 + definition.lines().count();
            tests.push(next_line + 1..end);
            next_line = end;
            text += "\n";
            text += definition;
        }
        Self { name: name.to_owned(), text: text + tail, tests }
    }

    /// The statements of the test with this number, apart from one that only says that it has passed.
    pub(crate) fn statements(&self, number: usize) -> String {
        let Range { start, end } = self.tests[number];
        let definition = self.text.lines().take(end - 1).skip(start - 1);
        let body = definition.skip_while(|line| !line.ends_with('{')).skip(1);
        let body =
            body.take_while(|line| *line != "}").filter_map(|line| line.strip_prefix("    "));
        let is_verdict =
            |line: &&str| line.starts_with("TEST_PASS(") || line.starts_with("SUCCEED(");
        body.filter(|line| !is_verdict(line)).map(|line| format!("{line}\n")).collect()
    }

    /// The number of the test that has this line, which is counted from 1.
    pub fn test_at(&self, line: usize) -> Option<usize> {
        self.tests.iter().position(|lines| lines.contains(&line))
    }
}

impl Refusal {
    /// The message of the failing test, as a literal of C.
    pub fn literal(&self, framework: &str) -> String {
        let message = match self {
            Self::Stale(misfit) => format!("Stale: {misfit}"),
            Self::Unprintable(what) => format!("Not emitted: {framework} cannot express {what}"),
        };
        literal::string(message.as_bytes())
    }
}

fn asks_for_digest(statement: &Statement) -> bool {
    matches!(statement, Statement::DigestCalls { .. })
}

/// A set-up in paragraphs: the requests for digests stand apart, since they set no input.
pub fn paragraphs<'s, 'a>(
    set_up: &'s [Statement<'a>],
) -> impl Iterator<Item = &'s [Statement<'a>]> {
    set_up.chunk_by(|before, after| asks_for_digest(before) == asks_for_digest(after))
}

pub fn indented(lines: impl IntoIterator<Item = String>) -> Vec<String> {
    lines.into_iter().map(|line| format!("    {line}")).collect()
}

#[cfg(test)]
mod tests {
    use super::TestFile;

    #[test]
    fn a_file_knows_the_lines_of_its_tests() {
        let definitions = ["a\nb\n".to_owned(), "c\n".to_owned()];
        let file = TestFile::new("test.c", "head\n".to_owned(), &definitions, "\ntail\n");
        assert_eq!(file.text, "head\n\na\nb\n\nc\n\ntail\n");
        let owners = Vec::from_iter((1..=8).map(|line| file.test_at(line)));
        assert_eq!(owners, [None, None, Some(0), Some(0), None, Some(1), None, None]);
    }
}
