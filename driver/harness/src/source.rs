//! The C file of one unit's tests.

use std::collections::BTreeSet;

use evocov_build::{Subject, va_list_wrapper};
use evocov_model::binding::{Bindings, Misfit};
use evocov_model::case::{Expected, Test, Value, is_identifier_char};
use evocov_model::code::{Code, Location};
use evocov_model::difference::toolchain_macro;
use evocov_model::hints::{self, Reach};
use evocov_model::literal;
use evocov_model::port::ITERATIONS;
use evocov_model::scope::Scope;
use evocov_templates::{Template, context};

use crate::act::act;
use crate::arrange::arrange;
use crate::assertions::{assertions, digests};
use crate::expression::Writer;
use crate::observe;
use crate::settings::Settings;
use crate::uses::{self, Use};

pub fn check(scope: &Scope, test: &Test) -> Result<(), Misfit> {
    let bindings = Bindings { scope, scenario: &test.scenario };
    bindings.check(&test.expected)?;
    for difference in &test.differences {
        let checked = bindings.check(&difference.applied_to(&test.expected));
        checked.map_err(|misfit| format!("under {}, {misfit}", difference.toolchain))?;
    }
    match &test.misfit {
        Some(misfit) => Err(misfit.clone()),
        None if test.is_unrecorded => {
            Err("it has inputs alone; `evocov generate` records its outputs".to_owned())
        }
        None => Ok(()),
    }
}

/// What a file holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Tests,
    /// These have no recording, and pass if their calls return.
    Reproducers,
    /// Tests that print their outputs in place of asserting them.
    Observations,
    /// Tests that print how long their calls take.
    Timings,
}

/// The pieces of a file of tests.
pub struct Parts {
    /// The unit's macros that stand in the way.
    pub hidden: evocov_templates::Context,
    /// The wrappers of the contracts of what is called.
    pub contracts: Vec<String>,
    /// Fakes, and wrappers of functions that take a `va_list`.
    pub helpers: Vec<String>,
    pub declarations: Vec<String>,
    /// One for each test.
    pub definitions: Vec<String>,
}

/// `file` is its own name, and `includes` the ways from it to the unit's source and side files.
pub fn test_file(
    subject: &Subject,
    unit: usize,
    tests: &[&Test],
    contents: Contents,
    file: &str,
    includes: &[String],
    settings: Settings,
) -> String {
    let Parts { hidden, contracts, helpers, declarations, definitions } =
        parts(subject, unit, tests, contents, settings);
    Template::UnityFile.render(context! {
        unit => &subject.units[unit].name,
        includes => includes.to_vec(),
        contracts,
        is_timed => contents == Contents::Timings,
        file,
        observes => contents == Contents::Observations,
        hidden,
        helpers,
        declarations,
        definitions,
        names => tests.iter().map(|test| test.name.clone()).collect::<Vec<_>>(),
    })
}

/// `reaches` are those of the unit's functions.
pub fn writer<'a>(
    subject: &Subject,
    unit: usize,
    scope: &'a Scope,
    reaches: &[Reach],
    test: &'a Test,
) -> Writer<'a> {
    let calls = test.scenario.calls.iter();
    let called = calls.filter_map(|call| reaches.get(scope.callable(&call.function)?.0));
    Writer {
        bindings: Bindings { scope, scenario: &test.scenario },
        aligns_inputs: called.clone().any(|reach| reach.tests_alignment),
        may_call_stubs: called
            .clone()
            .any(|reach| scope.stubs_in(reach).any(|(_, it)| it.name != ITERATIONS)),
        uses_libm: test.expected.values.iter().any(|(_, value)| has_float(value))
            && uses::of(subject, unit, test).contains_key(&Use::Libm),
    }
}

pub fn parts(
    subject: &Subject,
    unit: usize,
    tests: &[&Test],
    contents: Contents,
    settings: Settings,
) -> Parts {
    let mut scope = subject.scope(unit);
    if contents == Contents::Timings {
        scope.callables.iter_mut().for_each(|it| it.wrapper = None);
    }
    let (mut definitions, mut mentioned, mut hidden) =
        (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let (reaches, mut called_names) = (hints::reaches(scope.code), BTreeSet::new());
    for test in tests {
        let mut writer = writer(subject, unit, &scope, &reaches, test);
        writer.may_call_stubs &= contents == Contents::Tests;
        let sections = match check(&scope, test) {
            Ok(()) => {
                mentioned.extend(names(test));
                called_names.extend(test.scenario.calls.iter().map(|it| it.function.as_str()));
                let last = match contents {
                    Contents::Observations => observe::statements(writer, &test.expected),
                    Contents::Timings => vec!["evocov_timing_ends();".to_owned()],
                    _ => assertions(writer, test),
                };
                let start = match contents {
                    Contents::Timings => vec!["evocov_timing_starts();".to_owned()],
                    _ => digests::digested_calls(&test.expected),
                };
                let sections =
                    vec![arrange(writer), start, act(writer, &ever_expected(test)), last];
                let code = sections.iter().flatten().filter(|line| !line.starts_with('#'));
                hidden.extend(code.flat_map(|line| macros_in(scope.code, line)));
                sections
            }
            Err(misfit) => vec![vec![format!(
                "TEST_FAIL_MESSAGE({});",
                literal::string(format!("Stale: {misfit}").as_bytes())
            )]],
        };
        let skips = test.differences.iter().filter_map(|it| {
            let reason =
                literal::string(it.skip.as_ref()?.replace(char::is_control, " ").as_bytes());
            Some(context! { symbol => toolchain_macro(&it.toolchain), reason })
        });
        definitions.push(Template::UnityTest.render(context! {
            name => &test.name,
            comment => comment(scope.code, test, settings.has_line_numbers()),
            notes => notes(&scope, test),
            skips => Vec::from_iter(skips),
            sections,
        }));
    }
    let stubs = || {
        scope.stubs.iter().enumerate().filter(|(_, stub)| mentioned.contains(stub.name.as_str()))
    };
    let fakes = stubs()
        .filter(|(_, stub)| stub.fake.is_some())
        .map(|(number, _)| subject.fake(&scope, number));
    let called =
        scope.callables.iter().filter(|it| mentioned.contains(it.declaration.shown_name()));
    let helpers: Vec<_> =
        fakes.chain(called.filter_map(|it| va_list_wrapper(&scope.types, it))).collect();
    let declarations = stubs().map(|(_, stub)| {
        let result = stub
            .signature
            .as_ref()
            .map(|it| scope.types[it.result].plain)
            .filter(|ty| scope.types[*ty].size > 0);
        match result.and_then(|ty| scope.types.spell(ty)) {
            Some(result) => format!("DECLARE_STUB_RETURNING({}, {result});", stub.name),
            None => format!("DECLARE_STUB({});", stub.name),
        }
    });
    let declarations = Vec::from_iter(BTreeSet::from_iter(declarations));
    let called = scope.code.functions.iter().filter(|it| called_names.contains(it.name()));
    let contracts = called.filter_map(|it| Some(it.contract.as_ref()?.text.clone())).collect();
    let hidden =
        crate::clashes::clashes(scope.code, hidden, &[&helpers[..], &declarations].concat());
    Parts { hidden, contracts, helpers, declarations, definitions }
}

fn has_float(value: &Value) -> bool {
    match value {
        Value::List(items) => items.iter().any(has_float),
        Value::Digest(digest) => digest.hash.is_of_reals(),
        _ => matches!(value, Value::Float(_) | Value::LongDouble(_)),
    }
}

/// The recording, with the values that any toolchain expects besides.
fn ever_expected(test: &Test) -> Expected {
    let mut all = test.expected.clone();
    all.values.extend(test.differences.iter().flat_map(|it| it.values.clone()));
    all
}

/// The names in a line of a test that the unit has also made macros of. A test means the function
/// or the field itself.
fn macros_in(code: &Code, line: &str) -> Vec<String> {
    const MEANT: [&str; 7] = ["errno", "NULL", "NAN", "INFINITY", "bool", "true", "false"];
    let line = line.replace("\\\\", "").replace("\\\"", "");
    let words = line.split('"').step_by(2).flat_map(|code| code.split(|c| !is_identifier_char(c)));
    words
        .filter(|word| code.macros.contains(*word) && !MEANT.contains(word))
        .map(str::to_owned)
        .collect()
}

/// All the names in a test that may be those of stubs or functions.
fn names(test: &Test) -> impl Iterator<Item = &str> {
    let (scenario, expected) = (&test.scenario, &test.expected);
    let elsewhere = test.differences.iter().flat_map(|it| &it.values);
    let given =
        scenario.assignments.iter().chain(&expected.values).chain(elsewhere).map(|it| &it.1);
    let counted = test.differences.iter().flat_map(|it| it.stub_counts.iter().flatten());
    let passed = scenario.calls.iter().flat_map(|call| &call.arguments).map(|it| &it.1);
    let values =
        given.chain(passed).chain(scenario.scripts.iter().flat_map(|script| &script.returns));
    let items = values.flat_map(|value| {
        if let Value::List(items) = value { &items[..] } else { std::slice::from_ref(value) }
    });
    let functions =
        items.filter_map(|value| if let Value::Name(name) = value { Some(name) } else { None });
    let stubs = scenario
        .scripts
        .iter()
        .map(|script| &script.stub)
        .chain(expected.stub_counts.iter().chain(counted).map(|it| &it.0));
    functions
        .chain(stubs)
        .chain(scenario.calls.iter().map(|call| &call.function))
        .map(String::as_str)
}

/// The test's goal, and where that is today.
pub fn comment(code: &Code, test: &Test, has_line: bool) -> String {
    let location = code.function(&test.function).map(|function| {
        let goal = code.describe_goals(function).iter().position(|goal| *goal == test.covers);
        goal.map_or(&function.location, |goal| {
            code.goal_location(function.goals.start + goal as u32)
        })
    });
    match location {
        Some(Location { file, line }) => {
            let file = file.rsplit('/').next().unwrap_or_default();
            let line = if has_line { format!(":{line}") } else { String::new() };
            format!("{file}{line}  {}", test.covers).trim_end().to_owned()
        }
        None => test.covers.clone(),
    }
}

/// What a reviewer should know: the user's words, and where the test does what no caller of the API could.
pub fn notes(scope: &Scope, test: &Test) -> Vec<String> {
    let roots = test.scenario.assignments.iter().map(|(path, _)| path.root.as_str());
    let statics: BTreeSet<_> =
        roots.filter(|name| scope.code.globals.get(*name).is_some_and(|it| it.is_static)).collect();
    let scripted = test.scenario.scripts.iter().map(|script| script.stub.as_str());
    let (skipped, seams): (BTreeSet<_>, BTreeSet<_>) =
        scripted.filter(|name| scope.stub(name).is_some_and(|(_, stub)| stub.is_seam)).partition(
            |name| scope.stub(name).is_some_and(|(_, stub)| stub.is_void_seam(&scope.types)),
        );
    let rows = [
        ("Tags", test.tags.iter().map(String::as_str).collect()),
        ("Sets internal state directly", statics),
        ("Scripts the results of a real function, which is not run", seams),
        ("Keeps a real function from running", skipped),
    ];
    let rows = rows
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(note, names)| format!("{note}: {}.", Vec::from_iter(names).join(", ")));
    test.note.lines().map(str::to_owned).chain(rows).collect()
}
