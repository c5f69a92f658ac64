//! Prints the tests of a unit of C++ for GoogleTest.

mod assertions;
mod calls;
mod inputs;
mod statements;

use std::cell::RefCell;
use std::collections::BTreeSet;

use evocov_model::case::Test;
use evocov_model::code::Code;
use evocov_model::cxx::How;
use evocov_plan::{Heading, Plan, Planner, Statement};
use evocov_templates::{Template, context};

use crate::c::{CPrinter, ProjectNames};
use crate::clashes::{GTEST_NAMESPACE, clashes, takes_gtest_namespace};
use crate::file::{FileKind, FileRequest, Printed, TestFile, indented};

/// Within a test, these members of GoogleTest's fixture hide the project's own names.
const FIXTURE_MEMBERS: [&str; 10] = [
    "Run",
    "Test",
    "Setup",
    "SetUp",
    "TearDown",
    "TestBody",
    "HasFailure",
    "HasFatalFailure",
    "IsSkipped",
    "RecordProperty",
];

/// Prints one test.
#[derive(Clone, Copy)]
struct GtestPrinter<'a> {
    c: CPrinter<'a>,
    plan: &'a Plan<'a>,
    /// The standard headers that the printer's own words need.
    headers: &'a RefCell<BTreeSet<&'static str>>,
    /// It does not where a wrapper would be timed with the code.
    asserts_contracts: bool,
}

pub fn test_file(request: FileRequest, name: &str) -> TestFile {
    let scope = request.subject.scope(request.program.unit);
    let (code, planner) = (scope.code, Planner::new(&scope));
    let replaced = if takes_gtest_namespace(code) { Some(GTEST_NAMESPACE) } else { None };
    let (names, headers) = (ProjectNames::new(&FIXTURE_MEMBERS, replaced), RefCell::default());
    let (mut definitions, mut stubs, mut fakes) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let (mut mentioned, asserts_contracts) = (BTreeSet::new(), request.kind != FileKind::Timings);
    for test in request.tests {
        let body = request.plan(&planner, test).and_then(|plan| {
            stubs.extend(plan.functions.iter().copied().filter(|name| scope.stub(name).is_some()));
            mentioned.extend(plan.functions.iter().copied());
            fakes.extend(fake_classes(code, test));
            let c = CPrinter { bindings: plan.bindings, names: &names };
            GtestPrinter { c, plan: &plan, headers: &headers, asserts_contracts }
                .sections(request.kind)
        });
        let sections = body.unwrap_or_else(|refusal| {
            vec![indented([format!(
                "evocov_leave(1, __LINE__, {});",
                refusal.literal("GoogleTest")
            )])]
        });
        let (suite, name) = suite_and_name(code, test);
        let heading = request.heading(Heading::new(&scope, test));
        definitions.push(Template::GtestTest.render(context! { suite, name, sections, ..heading }));
    }
    let (used, mut headers) = (names.into_used(), headers.into_inner());
    headers.extend(used.iter().filter_map(|name| header_of(name)));
    let named = BTreeSet::from_iter(used.iter().map(String::as_str).chain(mentioned));
    let head = Template::GtestFile.render(context! {
        contracts => contracts(code, request.tests),
        hidden => clashes(code, BTreeSet::new(), fakes.iter().copied().chain(&used)),
        headers => Vec::from_iter(headers),
        stubs => Vec::from_iter(stubs.into_iter().map(str::to_owned)),
        fakes => Vec::from_iter(fakes.into_iter().cloned()),
        ..request.subject_code(&named)
    });
    TestFile::new(name, head, &definitions, "")
}

/// The wrappers of the functions that these tests call.
fn contracts(code: &Code, tests: &[&Test]) -> Vec<String> {
    let calls = tests.iter().flat_map(|test| test.scenario.all_calls());
    let called = calls.filter_map(|call| code.member(&call.function)?.function.as_deref());
    let called = BTreeSet::from_iter(called);
    let functions = code.functions.iter().filter(|function| called.contains(function.name()));
    functions.filter_map(|function| Some(function.contract.as_ref()?.text.clone())).collect()
}

/// The definitions of the fakes that a test makes.
fn fake_classes<'a>(code: &'a Code, test: &Test) -> impl Iterator<Item = &'a String> {
    test.scenario.all_calls().filter_map(|call| {
        let made = code.member(&call.function)?.output.handle()?;
        code.cxx.classes[made.class].definition.as_ref()
    })
}

/// The standard header that a name needs, if the unit may have had no reason to include it.
fn header_of(name: &str) -> Option<&'static str> {
    match name {
        "errno" => Some("cerrno"),
        "vector" => Some("vector"),
        "unique_ptr" | "shared_ptr" | "weak_ptr" => Some("memory"),
        _ if name.ends_with("stringstream") => Some("sstream"),
        _ => None,
    }
}

/// A test's suite, which is its function's class or namespace, and its name in that. An underscore
/// joins them to its stored name.
fn suite_and_name(code: &Code, test: &Test) -> (String, String) {
    let name = &test.name;
    let after_scope = code.member(test.called()).and_then(|member| match &member.how {
        How::Method(called) | How::Function(called) => {
            member.id.strip_suffix(called.rsplit(':').next()?)?.len().checked_sub(1)
        }
        _ => None,
    });
    let after_scope = after_scope.filter(|index| name.as_bytes().get(*index) == Some(&b'_'));
    match after_scope.or(name.find('_')) {
        Some(index) if (1..name.len() - 1).contains(&index) => {
            (name[..index].to_owned(), name[index + 1..].to_owned())
        }
        _ => (name.clone(), "test".to_owned()),
    }
}

impl GtestPrinter<'_> {
    /// The paragraphs of the test's body, with their lines indented.
    fn sections(&self, kind: FileKind) -> Printed<Vec<Vec<String>>> {
        let Plan { set_up, earlier_calls, calls, observers, assertions, clean_up, .. } = self.plan;
        let mut before = [self.statements(set_up)?, self.statements(earlier_calls)?].concat();
        let mut calls = self.statements(calls)?;
        if kind == FileKind::Timings {
            calls.insert(0, "evocov_timing_starts();".to_owned());
            calls.push("evocov_timing_ends();".to_owned());
            let ending =
                clean_up.iter().filter(|own| matches!(own, Statement::EndWithoutDestructors));
            calls.extend(self.statements(&Vec::from_iter(ending.cloned()))?);
            return Ok(vec![indented(before), indented(calls)]);
        }
        // The check must wait for the destructors, so it is the variable that is declared first.
        if clean_up.iter().any(|statement| matches!(statement, Statement::AssertNoLeaks)) {
            before.insert(0, "EXPECT_NO_LEAKS_AT_END();".to_owned());
        }
        let checks = [indented(self.statements(observers)?), self.assertions(assertions)?].concat();
        Ok(vec![indented(before), indented(calls), checks, indented(self.statements(clean_up)?)])
    }

    fn include(&self, header: &'static str) {
        self.headers.borrow_mut().insert(header);
    }
}
