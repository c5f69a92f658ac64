//! Prints the tests of a unit of C for Unity.

mod assertions;
mod objects;
mod observations;
mod statements;

use std::collections::BTreeSet;

use evocov_build::va_list_wrapper;
use evocov_model::case::Test;
use evocov_model::scope::Scope;
use evocov_plan::{Heading, Plan, Planner, Statement};
use evocov_templates::{Context, Template, context};

use crate::c::{CPrinter, ProjectNames};
use crate::clashes::clashes;
use crate::file::{FileKind, FileRequest, Printed, TestFile, indented, paragraphs};
pub use observations::{ObservedValue, observed_values};
use statements::StatementPrinter;

/// The macros that a test means when it has their names. Of any other name, it means the function, the
/// variable or the field.
const MEANT_MACROS: [&str; 7] = ["errno", "NULL", "NAN", "INFINITY", "bool", "true", "false"];

/// The C of some tests. The shim of tests in Rust has it too.
pub struct UnityParts {
    /// What the template `unity/prelude.c.j2` needs.
    pub prelude: Context,
    /// One for each test.
    pub definitions: Vec<String>,
}

pub fn test_file(request: FileRequest, name: &str) -> TestFile {
    let UnityParts { prelude, definitions } = parts(request);
    let head = Template::UnityFile.render(prelude);
    let names = Vec::from_iter(request.tests.iter().map(|test| test.name.clone()));
    let main = Template::UnityMain.render(context! { file => name, names });
    TestFile::new(name, head, &definitions, &main)
}

pub fn parts(request: FileRequest) -> UnityParts {
    let mut scope = request.subject.scope(request.program.unit);
    // A contract's wrapper would be timed with the code.
    if request.kind == FileKind::Timings {
        for callable in &mut scope.callables {
            callable.wrapper = None;
        }
    }
    let (planner, names) = (Planner::new(&scope), ProjectNames::default());
    let mut definitions = Vec::new();
    let [mut mentioned, mut called, mut scripted] = [const { BTreeSet::new() }; 3];
    for test in request.tests {
        let body = request.plan(&planner, test).and_then(|plan| {
            mentioned.extend(plan.functions.iter().copied());
            called.extend(test.scenario.all_calls().map(|call| call.function.as_str()));
            scripted.extend(test.scenario.scripts.iter().map(|script| script.stub.as_str()));
            sections(request.kind, &planner, &plan, test, &names)
        });
        let sections = body.unwrap_or_else(|refusal| {
            vec![indented([format!("TEST_FAIL_MESSAGE({});", refusal.literal("Unity"))])]
        });
        let heading = request.heading(Heading::new(&scope, test));
        definitions
            .push(Template::UnityTest.render(context! { name => &test.name, sections, ..heading }));
    }
    let used = names.into_used();
    let named = BTreeSet::from_iter(used.iter().map(String::as_str).chain(mentioned.clone()));
    let mut macros = used.clone();
    macros.retain(|name| scope.code.macros.contains(name) && !MEANT_MACROS.contains(&&**name));
    let is_public = request.program.is_public;
    let helpers = helpers(request, &scope, &mentioned);
    // The interface need not have the type of a result that no test gives.
    let declarations =
        declarations(&scope, &mentioned, if is_public { &scripted } else { &mentioned });
    let headers = library_headers(request, &scope, &named);
    let called = scope.code.functions.iter().filter(|function| called.contains(function.name()));
    let contracts = called.filter_map(|function| Some(function.contract.as_ref()?.text.clone()));
    let prelude = context! {
        headers,
        contracts => Vec::from_iter(contracts),
        is_timed => request.kind == FileKind::Timings,
        observes => request.kind == FileKind::Observations,
        hidden => clashes(scope.code, macros, helpers.iter().chain(declarations.iter().flat_map(StubDeclaration::spellings))),
        declarations => Vec::from_iter(BTreeSet::from_iter(declarations.iter().map(StubDeclaration::text))),
        helpers,
        ..request.subject_code(&named)
    };
    UnityParts { prelude, definitions }
}

/// The standard headers that the tests need for their own words, and that the interface or the source
/// may have had no reason to include.
fn library_headers(request: FileRequest, scope: &Scope, named: &BTreeSet<&str>) -> Vec<String> {
    let (code, is_public, mut headers) = (scope.code, request.program.is_public, BTreeSet::new());
    for name in named.iter().copied() {
        headers.insert(match name {
            _ if code.own_names.contains_key(name) || code.own_macros.contains(name) => continue,
            "errno" if is_public => "<errno.h>",
            "bool" | "true" | "false" if is_public => "<stdbool.h>",
            "malloc" | "realloc" | "free" if is_public || !code.identifiers.contains(name) => {
                "<stdlib.h>"
            }
            _ => continue,
        });
    }
    headers.into_iter().map(str::to_owned).filter(|own| !request.includes.contains(own)).collect()
}

/// The paragraphs of a test's body, with their lines indented.
fn sections(
    kind: FileKind,
    planner: &Planner,
    plan: &Plan,
    test: &Test,
    names: &ProjectNames,
) -> Printed<Vec<Vec<String>>> {
    let printer = CPrinter { bindings: plan.bindings, names };
    let (mut statements, mut sections) = (StatementPrinter::new(printer, plan), Vec::new());
    for paragraph in paragraphs(&plan.set_up) {
        sections.push(statements.paragraph(paragraph)?);
    }
    if kind == FileKind::Timings {
        sections.push(indented(["evocov_timing_starts();".to_owned()]));
    }
    // The calls that prepare the state go on from the set-up, whose objects they take.
    let earlier_calls = statements.paragraph(&plan.earlier_calls)?;
    match sections.last_mut() {
        Some(set_up) => set_up.extend(earlier_calls),
        None => sections.push(earlier_calls),
    }
    sections.push(statements.paragraph(&plan.calls)?);
    if kind == FileKind::Timings {
        sections.push(indented(["evocov_timing_ends();".to_owned()]));
        return Ok(sections);
    }
    let mut checks = statements.paragraph(&plan.observers)?;
    if kind == FileKind::Observations {
        let tolerance = planner.tolerance(&test.scenario, &test.expected);
        checks.extend(indented(observations::statements(printer, &test.expected, tolerance)));
    } else {
        let calls = plan.asserted_calls.iter().map(|call| statements.expression(call));
        let calls = calls.collect::<Printed>()?;
        checks.extend(assertions::lines(printer, &plan.assertions, &calls)?);
    }
    let mut clean_up = statements.paragraph(&plan.clean_up)?;
    // With nothing to give back, the check for leaks is one more assertion.
    if matches!(plan.clean_up[..], [Statement::AssertNoLeaks]) {
        checks.append(&mut clean_up);
    }
    sections.extend([checks, clean_up]);
    Ok(sections)
}

/// The fakes that the tests name, and the wrappers of their functions that take a `va_list`.
fn helpers(request: FileRequest, scope: &Scope, mentioned: &BTreeSet<&str>) -> Vec<String> {
    let mut helpers = Vec::new();
    for (number, stub) in scope.stubs.iter().enumerate() {
        if stub.fake.is_some() && mentioned.contains(stub.name.as_str()) {
            helpers.push(request.subject.fake(scope, number));
        }
    }
    for callable in &scope.callables {
        if mentioned.contains(callable.declaration.shown_name()) {
            helpers.extend(va_list_wrapper(&scope.types, callable));
        }
    }
    helpers
}

struct StubDeclaration {
    name: String,
    /// The spelling of its result's type, if a test can script that.
    result: Option<String>,
}

/// Only the stubs that are `typed` are declared with the types of their results.
fn declarations(
    scope: &Scope,
    mentioned: &BTreeSet<&str>,
    typed: &BTreeSet<&str>,
) -> Vec<StubDeclaration> {
    let (types, mut declarations) = (&scope.types, Vec::new());
    for stub in scope.stubs.iter().filter(|stub| mentioned.contains(stub.name.as_str())) {
        let result = stub.signature.as_ref().map(|signature| types[signature.result].plain);
        let result = result.filter(|ty| types[*ty].size > 0 && typed.contains(stub.name.as_str()));
        let result = result.and_then(|ty| types.spell(ty));
        declarations.push(StubDeclaration { name: stub.name.clone(), result });
    }
    declarations
}

impl StubDeclaration {
    fn text(&self) -> String {
        match &self.result {
            Some(result) => format!("DECLARE_STUB_RETURNING({}, {result});", self.name),
            None => format!("DECLARE_STUB({});", self.name),
        }
    }

    fn spellings(&self) -> impl Iterator<Item = &String> {
        [&self.name].into_iter().chain(&self.result)
    }
}
