//! A survey by file and function rather than by unit. Every format is written from this.

mod audit;
mod diagnosis;
mod function;
mod status;
mod stops;
mod toolchains;
mod values;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use evocov_model::case::{Finding, Test};
use evocov_model::criteria::Criterion;
use evocov_model::results::{CaseResult, FunctionResult, UnitResult};
use evocov_model::survey::{Source, Survey, TestEvidence, UnitEvidence};
use evocov_model::unseen::Unseen;

use crate::{merge, unseen};

pub(crate) use audit::AuditFacts;
pub(crate) use diagnosis::Diagnosis;
pub(crate) use function::{LineState, ReportedCondition, ReportedFunction, ReportedLine, Variant};
pub(crate) use status::GoalStatus;
pub(crate) use toolchains::Toolchains;
pub(crate) use values::{ValueRow, inputs, outputs};

pub struct Report<'a> {
    pub(crate) survey: &'a Survey,
    pub(crate) files: Vec<ReportedFile<'a>>,
    /// Sorted by file and line. `functions` has the same order.
    pub(crate) results: Vec<FunctionResult>,
    pub(crate) functions: Vec<ReportedFunction<'a>>,
    pub(crate) tests: Vec<ReportedTest<'a>>,
    pub(crate) unseen: Vec<&'a Unseen>,
    /// Each with its file.
    pub(crate) findings: Vec<(&'a str, &'a Finding)>,
}

pub(crate) struct ReportedFile<'a> {
    pub name: &'a str,
    pub source: &'a Source,
    pub functions: Range<usize>,
}

/// A stored test.
pub(crate) struct ReportedTest<'a> {
    pub test: &'a Test,
    pub unit: &'a str,
    pub failure: Option<&'a CaseResult>,
    /// The function that it is shown with, if that is in the report.
    pub home: Option<usize>,
    pub path: Vec<TakenGoal<'a>>,
}

/// A goal on a test's path.
#[derive(Clone, Copy)]
pub(crate) struct TakenGoal<'a> {
    pub function: usize,
    pub words: &'a str,
    pub times: u32,
}

pub(crate) struct LineCounts {
    /// The lines that some test runs.
    pub run: usize,
    pub all: usize,
}

impl<'a> Report<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let _span = tracing::info_span!("arrange report").entered();
        let generation = &survey.generation;
        let results = merge::functions(generation);
        let mut variants = vec![Vec::new(); results.len()];
        let mut tests = Vec::new();
        let mut stops = stops::Stops::new();
        for (unit, evidence) in generation.units.iter().zip(&survey.evidence) {
            stops.extend(stops::find(evidence, tests.len()));
            let numbers = Vec::from_iter(unit.functions.iter().map(|own| {
                results.partition_point(|result| {
                    (&result.location, &result.name) < (&own.location, &own.name)
                })
            }));
            for (at, number) in numbers.iter().enumerate() {
                variants[*number].push(Variant {
                    outline: &evidence.outlines[at],
                    evidence: &evidence.functions[at],
                    stubs: &unit.stubs,
                    first_test: tests.len(),
                });
            }
            tests.extend(tests_of_unit(unit, evidence, &numbers));
        }
        let criteria = &generation.criteria.chosen;
        let functions = results
            .iter()
            .zip(variants)
            .map(|(result, variants)| ReportedFunction::new(result, variants, criteria, &stops));
        let mut functions = Vec::from_iter(functions);
        let unseen = unseen::of(generation, &results);
        for (function, result) in functions.iter_mut().zip(&results) {
            let own = unseen.iter().filter(|unseen| {
                unseen.function.as_ref() == Some(&result.name)
                    && unseen.location.file == result.location.file
            });
            for unseen in own {
                function.add_dead_lines(unseen);
            }
        }
        for (number, case) in tests.iter().enumerate() {
            if let Some(home) = case.home {
                functions[home].tests.push(number);
            }
        }
        let mut files = Vec::new();
        for (name, source) in &survey.sources {
            let start = results.partition_point(|result| result.location.file < *name);
            let end = results.partition_point(|result| result.location.file <= *name);
            if start < end {
                files.push(ReportedFile { name, source, functions: start..end });
            }
        }
        Self {
            survey,
            files,
            results,
            functions,
            tests,
            unseen,
            findings: merge::findings(generation),
        }
    }

    pub(crate) fn criteria(&self) -> impl Iterator<Item = Criterion> {
        self.survey.generation.criteria.chosen.iter().copied()
    }

    pub(crate) fn public_tests(&self) -> usize {
        self.tests.iter().filter(|case| case.test.scenario.is_public).count()
    }

    /// The lines of a file that have code. Several functions may share one, as those of a macro do.
    pub(crate) fn lines(&self, file: &ReportedFile) -> BTreeMap<u32, ReportedLine> {
        let mut all = BTreeMap::<u32, ReportedLine>::new();
        for (number, line) in
            self.functions[file.functions.clone()].iter().flat_map(|function| &function.lines)
        {
            all.entry(*number).or_default().absorb(line);
        }
        all
    }

    pub(crate) fn line_counts(&self, files: &[ReportedFile]) -> LineCounts {
        let lines = Vec::from_iter(files.iter().flat_map(|file| self.lines(file).into_values()));
        LineCounts {
            run: lines.iter().filter(|line| !line.tests.is_empty()).count(),
            all: lines.len(),
        }
    }

    /// A unique name for each of a file's functions. Build variants may define one name in two
    /// places, which the readers of lcov and Cobertura refuse.
    pub(crate) fn distinct_names(&self, file: &ReportedFile) -> Vec<String> {
        let mut seen = HashSet::new();
        let name = |result: &'_ FunctionResult| match seen.insert(result.name.clone()) {
            true => result.name.clone(),
            false => format!("{}@{}", result.name, result.location.line),
        };
        self.results[file.functions.clone()].iter().map(name).collect()
    }

    /// The function that a finding is in.
    pub(crate) fn site_of(&self, file: &str, finding: &Finding) -> Option<usize> {
        let mut functions = self.files.iter().find(|known| known.name == file)?.functions.clone();
        functions.find(|index| self.results[*index].name == finding.function)
    }

    /// Sorts tests so that those shown with the function come first.
    pub(crate) fn own_first(
        &self,
        function: usize,
        tests: impl IntoIterator<Item = usize>,
    ) -> Vec<usize> {
        let mut tests = Vec::from_iter(tests);
        tests.sort_by_key(|test| self.tests[*test].home != Some(function));
        tests
    }
}

/// `numbers` has the place in the report of each of the unit's functions.
fn tests_of_unit<'a>(
    unit: &'a UnitResult,
    evidence: &'a UnitEvidence,
    numbers: &[usize],
) -> Vec<ReportedTest<'a>> {
    let mut by_name = HashMap::new();
    let mut goals = HashMap::new();
    for (at, &function) in numbers.iter().enumerate() {
        by_name.insert(unit.functions[at].name.as_str(), function);
        for (number, goal) in &evidence.functions[at].goals {
            goals.insert(*number, TakenGoal { function, words: &goal.description, times: 0 });
        }
    }
    let mut cases = Vec::new();
    for TestEvidence { test, path, .. } in &evidence.tests {
        let taken =
            |(goal, times): &(u32, u32)| Some(TakenGoal { times: *times, ..*goals.get(goal)? });
        let homes = [test.function.as_str(), test.called()];
        cases.push(ReportedTest {
            test,
            unit: &unit.name,
            failure: unit
                .failures
                .iter()
                .find(|case| case.name.strip_prefix("test_") == Some(&test.name)),
            home: homes.iter().find_map(|name| by_name.get(name).copied()),
            path: path.iter().filter_map(taken).collect(),
        });
    }
    cases
}

impl ReportedTest<'_> {
    /// The name under which the test is emitted.
    pub fn name(&self) -> String {
        format!("test_{}", self.test.name)
    }
}
