//! The file of one C++ unit's tests, for GoogleTest.

mod assertions;
mod calls;
mod objects;
mod values;

use std::collections::{BTreeMap, BTreeSet};

use evocov_build::Subject;
use evocov_model::binding::Bindings;
use evocov_model::case::{Path, Test, Value, is_identifier_char};
use evocov_model::code::Code;
use evocov_model::cxx::{Cxx, Holding, How, Member};
use evocov_model::difference::toolchain_macro;
use evocov_model::literal;
use evocov_templates::{Template, context};

use crate::clashes::{GTEST_NAMESPACE, clashes, takes_gtest_namespace};
use crate::expression::Writer;
use crate::settings::Settings;
use crate::source::{self, Contents};

/// Each with the words that need it.
const HEADERS: [(&str, &[&str]); 5] = [
    ("cerrno", &["errno"]),
    ("iterator", &["std::next"]),
    ("memory", &["_ptr<", "std::make_"]),
    ("sstream", &["stringstream"]),
    ("utility", &["std::move"]),
];

/// Writes one test, which must have passed `Bindings::check`.
struct Author<'a> {
    writer: Writer<'a>,
    cxx: &'a Cxx,
    /// Every single value that the scenario sets.
    values: BTreeMap<Path, Value>,
    /// The objects that are variables, in the order in which they were met. The others are images, which become expressions.
    declared: Vec<String>,
    /// The variable of each call that has one, and how that holds an object.
    results: BTreeMap<usize, (String, Option<Holding>)>,
}

impl<'a> Author<'a> {
    fn member(&self, call: usize) -> &'a Member {
        let callable = self.writer.bindings.callable(&self.writer.bindings.scenario.calls[call]);
        callable.ok().and_then(|it| it.member.as_ref()).expect("the test was checked")
    }
}

pub fn test_file(
    subject: &Subject,
    unit: usize,
    tests: &[&Test],
    contents: Contents,
    includes: &[String],
    settings: Settings,
) -> String {
    let scope = subject.scope(unit);
    let cxx = scope.code.cxx.as_ref().expect("the unit is of C++");
    let (mut written, mut text, mut stubs, mut fakes) =
        (Vec::new(), String::new(), BTreeSet::new(), BTreeSet::new());
    for test in tests {
        let writer = Writer {
            bindings: Bindings { scope: &scope, scenario: &test.scenario },
            aligns_inputs: false,
            may_call_stubs: false,
            uses_libm: false,
        };
        let mut notes = source::notes(&scope, test);
        let sections = match source::check(&scope, test) {
            Ok(()) => {
                let mut author = Author {
                    writer,
                    cxx,
                    values: values::flattened(writer),
                    declared: Vec::new(),
                    results: BTreeMap::new(),
                };
                let members =
                    Vec::from_iter((0..test.scenario.calls.len()).map(|it| author.member(it)));
                fakes.extend(
                    members
                        .iter()
                        .filter_map(|it| cxx.classes[it.output.handle()?.class].definition.clone()),
                );
                let private = members.iter().filter_map(|it| {
                    if let How::Setter { field, is_private: true } = &it.how {
                        Some(field.as_str())
                    } else {
                        None
                    }
                });
                let private = Vec::from_iter(BTreeSet::from_iter(private));
                notes.extend(
                    (!private.is_empty())
                        .then(|| format!("Sets private state directly: {}.", private.join(", "))),
                );
                stubs.extend(
                    test.scenario
                        .scripts
                        .iter()
                        .map(|it| &it.stub)
                        .chain(test.expected.stub_counts.iter().map(|it| &it.0)),
                );
                author.sections(test, contents)
            }
            Err(misfit) => vec![vec![format!(
                "evocov_leave(1, __LINE__, {});",
                literal::string(format!("Stale: {misfit}").as_bytes())
            )]],
        };
        let sections = Vec::from_iter(
            sections
                .iter()
                .map(|lines| Vec::from_iter(lines.iter().map(|it| unhidden(scope.code, it)))),
        );
        text.extend(sections.iter().flatten().map(String::as_str));
        let skips = test.differences.iter().filter_map(|it| {
            Some(context! { symbol => toolchain_macro(&it.toolchain), reason => literal::string(it.skip.as_ref()?.replace(char::is_control, " ").as_bytes()) })
        });
        let (suite, name) = split(&test.name, scope.code.member(test.called()));
        let comment = source::comment(scope.code, test, settings.has_line_numbers());
        written.push(
            context! { suite, name, comment, notes, skips => Vec::from_iter(skips), sections },
        );
    }
    let texts = Vec::from_iter(fakes.iter().cloned().chain([text.clone()]));
    Template::GtestFile.render(context! {
        hidden => clashes(scope.code, BTreeSet::new(), &texts),
        unit => &subject.units[unit].name,
        includes => includes.to_vec(),
        headers => Vec::from_iter(HEADERS.iter().filter(|it| it.1.iter().any(|words| text.contains(words))).map(|it| it.0)),
        declarations => Vec::from_iter(stubs.into_iter().map(|it| format!("DECLARE_STUB({it});"))),
        fakes => Vec::from_iter(fakes),
        tests => written,
    })
}

/// Within a test, the members of GoogleTest's fixture and its namespace hide the project's own names.
fn unhidden(code: &Code, line: &str) -> String {
    const MEMBERS: [&str; 10] = [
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
    let (mut text, mut is_quoted, mut is_escaped) = (String::new(), false, false);
    for piece in line.split_inclusive(|it| !is_identifier_char(it)) {
        let word = piece.trim_end_matches(|it| !is_identifier_char(it));
        if !is_quoted && word == GTEST_NAMESPACE && takes_gtest_namespace(code) {
            text += "evocov_subject_";
        } else if !is_quoted
            && MEMBERS.contains(&word)
            && !text.ends_with([':', '.'])
            && !text.ends_with("->")
        {
            text += "::";
        }
        is_quoted ^= piece.ends_with('"')
            && !(is_escaped && word.is_empty())
            && (is_quoted || !text.ends_with('\''));
        is_escaped = piece.ends_with('\\') && !(is_escaped && word.is_empty());
        text += piece;
    }
    text
}

/// Its suite and its name in that, which an underscore joins again.
fn split(name: &str, called: Option<&Member>) -> (String, String) {
    let own = called.and_then(|it| match &it.how {
        How::Method(method) | How::Function(method) => {
            it.id.strip_suffix(method.rsplit(':').next()?)?.len().checked_sub(1)
        }
        _ => None,
    });
    let at = own
        .filter(|it| name.as_bytes().get(*it) == Some(&b'_'))
        .or(name.find('_'))
        .filter(|it| (1..name.len() - 1).contains(it));
    at.map_or((name.to_owned(), "test".to_owned()), |at| {
        (name[..at].to_owned(), name[at + 1..].to_owned())
    })
}

impl Author<'_> {
    fn sections(&mut self, test: &Test, contents: Contents) -> Vec<Vec<String>> {
        let (before, mut last) = self.calls(&test.expected);
        let state = self.state();
        let mut arranged = self.declarations();
        arranged.extend(state.into_iter().chain(before));
        let mut assertions = self.assertions(&test.expected);
        if contents == Contents::Timings {
            last.insert(0, "evocov_timing_starts();".to_owned());
            assertions = vec!["evocov_timing_ends();".to_owned()];
        }
        vec![arranged, last, assertions]
    }
}
