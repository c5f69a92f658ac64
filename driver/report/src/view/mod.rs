//! A survey by file and function rather than by unit. Every format is written from this.

mod audit;
mod diagnosis;
mod function;
mod stops;
mod toolchains;
mod values;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use evocov_model::case::{Finding, Test};
use evocov_model::criteria::Criterion;
use evocov_model::results::{CaseResult, FunctionResult};
use evocov_model::survey::{Source, Survey};
use evocov_model::unseen::Unseen;

use crate::{merge, unseen};

pub(crate) use audit::Audit;
pub(crate) use diagnosis::{Diagnosis, Status};
pub(crate) use function::{Condition, Function, Line, State, Variant};
pub(crate) use toolchains::Toolchains;
pub(crate) use values::{Row, inputs, outputs};

pub struct Report<'a> {
    pub(crate) survey: &'a Survey,
    pub(crate) files: Vec<File<'a>>,
    /// By file and line, and one of each for each function.
    pub(crate) results: Vec<FunctionResult>,
    pub(crate) functions: Vec<Function<'a>>,
    pub(crate) tests: Vec<Case<'a>>,
    pub(crate) unseen: Vec<&'a Unseen>,
    /// Each with its file.
    pub(crate) findings: Vec<(&'a str, &'a Finding)>,
}

pub(crate) struct File<'a> {
    pub name: &'a str,
    pub source: &'a Source,
    pub functions: Range<usize>,
}

/// A stored test.
pub(crate) struct Case<'a> {
    pub test: &'a Test,
    pub unit: &'a str,
    pub failure: Option<&'a CaseResult>,
    /// The function that it is shown with, if that is in the report.
    pub home: Option<usize>,
    /// Functions, each with the words of one of its goals and how often that was taken.
    pub path: Vec<(usize, &'a str, u32)>,
}

impl<'a> Report<'a> {
    pub fn new(survey: &'a Survey) -> Self {
        let (generation, results) = (&survey.generation, merge::functions(&survey.generation));
        let (mut variants, mut tests) = (vec![Vec::new(); results.len()], Vec::new());
        let mut stops = stops::Stops::new();
        for (unit, evidence) in generation.units.iter().zip(&survey.evidence) {
            let (mut numbers, mut goals) = (HashMap::new(), HashMap::new());
            stops.extend(stops::find(evidence, tests.len()));
            for (at, own) in unit.functions.iter().enumerate() {
                let key = (&own.location, &own.name);
                let number = results.partition_point(|it| (&it.location, &it.name) < key);
                let (outline, evidence) = (&evidence.outlines[at], &evidence.functions[at]);
                let words =
                    evidence.goals.iter().map(|(goal, it)| (*goal, (number, &*it.description)));
                goals.extend(words);
                numbers.insert(own.name.as_str(), number);
                let (stubs, first_test) = (&unit.stubs[..], tests.len());
                variants[number].push(Variant { outline, evidence, stubs, first_test });
            }
            tests.extend(evidence.tests.iter().map(|it| {
                let step =
                    |(goal, times): &(u32, u32)| goals.get(goal).map(|it| (it.0, it.1, *times));
                let homes = [it.test.function.as_str(), it.test.called()];
                Case {
                    test: &it.test,
                    unit: &unit.name,
                    failure: unit
                        .failures
                        .iter()
                        .find(|case| case.name.strip_prefix("test_") == Some(&it.test.name)),
                    home: homes.iter().find_map(|name| numbers.get(name).copied()),
                    path: it.path.iter().filter_map(step).collect(),
                }
            }));
        }
        let criteria = &generation.criteria.chosen;
        let functions = results
            .iter()
            .zip(variants)
            .map(|(it, variants)| Function::new(it, variants, criteria, &stops));
        let mut functions = Vec::from_iter(functions);
        let unseen = unseen::of(generation, &results);
        for (function, result) in functions.iter_mut().zip(&results) {
            let own = unseen.iter().filter(|unseen| {
                unseen.function.as_ref() == Some(&result.name)
                    && unseen.location.file == result.location.file
            });
            own.for_each(|unseen| function.add_dead_lines(unseen));
        }
        for (number, case) in tests.iter().enumerate() {
            case.home.into_iter().for_each(|home| functions[home].tests.push(number));
        }
        let file = |(name, source): (&'a String, &'a Source)| {
            let before = |end: bool| {
                results.partition_point(|it| {
                    it.location.file < *name || (end && it.location.file == *name)
                })
            };
            Some(File { name, source, functions: before(false)..before(true) })
                .filter(|it| !it.functions.is_empty())
        };
        let files = survey.sources.iter().filter_map(file).collect();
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

    /// Those that have code. Several functions may share one, as those of a macro do.
    pub(crate) fn lines(&self, file: &File) -> BTreeMap<u32, Line> {
        let mut all = BTreeMap::<u32, Line>::new();
        for (number, line) in self.functions[file.functions.clone()].iter().flat_map(|it| &it.lines)
        {
            all.entry(*number).or_default().absorb(line);
        }
        all
    }

    /// How many lines a test runs, and how many there are.
    pub(crate) fn line_counts(&self, files: &[File]) -> (usize, usize) {
        let lines = Vec::from_iter(files.iter().flat_map(|it| self.lines(it).into_values()));
        (lines.iter().filter(|it| !it.tests.is_empty()).count(), lines.len())
    }

    /// Of a file's functions. Build variants may define one name in two places, and readers refuse that.
    pub(crate) fn distinct_names(&self, file: &File) -> Vec<String> {
        let mut seen = HashSet::new();
        let name = |it: &'_ FunctionResult| match seen.insert(it.name.clone()) {
            true => it.name.clone(),
            false => format!("{}@{}", it.name, it.location.line),
        };
        self.results[file.functions.clone()].iter().map(name).collect()
    }

    /// The function that a finding is in.
    pub(crate) fn site_of(&self, file: &str, finding: &Finding) -> Option<usize> {
        let mut functions = self.files.iter().find(|it| it.name == file)?.functions.clone();
        functions.find(|it| self.results[*it].name == finding.function)
    }

    /// Of those that take a goal, the function's own come first.
    pub(crate) fn own_first(
        &self,
        function: usize,
        tests: impl IntoIterator<Item = usize>,
    ) -> Vec<usize> {
        let mut tests = Vec::from_iter(tests);
        tests.sort_by_key(|it| self.tests[*it].home != Some(function));
        tests
    }
}

impl Case<'_> {
    /// As it is emitted.
    pub fn name(&self) -> String {
        format!("test_{}", self.test.name)
    }
}
