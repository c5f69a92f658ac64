//! Runs the programs that a `Builder` makes, and reads what became of each test.

use std::io::{Read, Seek};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use evocov_link::tool;
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Test};
use evocov_model::results::{CaseResult, Verdict};
use evocov_model::{Problem, Result};
use evocov_sandbox::{Role, Streams};

use crate::builder::Builder;
use crate::expression::Writer;
use crate::source::Contents;
use crate::{observe, output, source};

/// How long a test's calls take and the unit of that, or else why that is not known.
pub type Time = std::result::Result<(u64, String), Box<CaseResult>>;

/// Each test has a limit on processor time. This one is for a program that blocks.
const PATIENCE: Duration = Duration::from_secs(120);

/// Test programs run here with fixed addresses, and elsewhere with random ones. Moving the stack so
/// far changes the sign of an address that is cut to 16 bits.
const STACK_SHIFT: usize = 0x8000;

impl Builder<'_> {
    /// One result for each test, in order. A test that is stale or does not compile fails alone.
    pub fn run(&self, unit: usize, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        self.run_with(unit, tests, "")
    }

    /// The same with further flags, separated by spaces.
    pub fn run_with(&self, unit: usize, tests: &[&Test], flags: &str) -> Result<Vec<CaseResult>> {
        let mut results = self.run_as(Contents::Tests, unit, tests, flags, &[0])?;
        for (result, test) in results.iter_mut().zip(tests).filter(|_| self.toolchain.is_named) {
            result.has_difference = test.difference(&self.toolchain.name).is_some();
        }
        Ok(results)
    }

    /// As `run`, but a test passes only if it does so with the stack at another address too.
    pub(crate) fn run_twice(&self, unit: usize, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        self.run_as(Contents::Tests, unit, tests, "", &[0, STACK_SHIFT])
    }

    /// For each test that runs to its end, what the places that were recorded hold.
    pub fn observe(&self, unit: usize, tests: &[&Test]) -> Result<Vec<Option<Expected>>> {
        let scope = self.layout.subject.scope(unit);
        if scope.code.cxx.is_some() {
            return Ok(vec![None; tests.len()]);
        }
        let read = |(test, result): (&&Test, CaseResult)| {
            let bindings = Bindings { scope: &scope, scenario: &test.scenario };
            let writer =
                Writer { bindings, aligns_inputs: false, may_call_stubs: false, uses_libm: false };
            (result.verdict == Verdict::Passed)
                .then(|| observe::read(writer, &test.expected, &result.detail))?
        };
        Ok(tests
            .iter()
            .zip(self.run_as(Contents::Observations, unit, tests, "", &[0])?)
            .map(read)
            .collect())
    }

    pub fn time(&self, unit: usize, tests: &[&Test]) -> Result<Vec<Time>> {
        let read = |result: CaseResult| {
            let printed = result
                .detail
                .lines()
                .find_map(|it| it.strip_prefix("evocov-time ")?.trim().split_once(' '));
            printed
                .and_then(|(count, unit)| Some((count.parse().ok()?, unit.to_owned())))
                .ok_or_else(|| Box::new(result))
        };
        Ok(self.run_as(Contents::Timings, unit, tests, "", &[0])?.into_iter().map(read).collect())
    }

    fn run_as(
        &self,
        contents: Contents,
        unit: usize,
        tests: &[&Test],
        flags: &str,
        stack_shifts: &[usize],
    ) -> Result<Vec<CaseResult>> {
        let scope = self.layout.subject.scope(unit);
        let stale = |test: &&Test| {
            source::check(&scope, test)
                .err()
                .map(|misfit| output::result(test, Verdict::Stale, misfit, ""))
        };
        let mut results: Vec<_> = tests.iter().map(stale).collect();
        while results.iter().any(Option::is_none) {
            let (waiting, places): (Vec<_>, Vec<_>) = tests
                .iter()
                .zip(&mut results)
                .filter(|(_, result)| result.is_none())
                .map(|(test, result)| (*test, result))
                .unzip();
            let file = self.layout.file_name(unit);
            let text = self.layout.test_file(unit, &file, &waiting, contents)?;
            tool::write(&self.layout.folder.join(&file), &text)?;
            let found = match self.build(unit, contents, flags) {
                Ok(program) => {
                    let mut worst = vec![None::<CaseResult>; waiting.len()];
                    for shift in stack_shifts {
                        let printed = self.execute(&program, *shift)?;
                        let results = output::results(&file, &text, &printed, &waiting);
                        for (worst, result) in worst.iter_mut().zip(results) {
                            *worst = worst
                                .take()
                                .filter(|it| it.verdict != Verdict::Passed)
                                .or(Some(result));
                        }
                    }
                    let _ = std::fs::remove_file(program);
                    worst
                }
                Err(errors) => {
                    tool::blame_machine(&errors)?;
                    output::not_built(&file, &text, &errors, &waiting)
                }
            };
            if found.iter().flatten().any(|result| result.verdict == Verdict::Crashed) {
                self.require_working(unit)?;
            }
            places.into_iter().zip(found).for_each(|(place, result)| *place = result);
        }
        Ok(results.into_iter().flatten().collect())
    }

    /// All that a test program prints.
    pub(crate) fn execute(&self, program: &Path, stack_shift: usize) -> Result<String> {
        let problem = |error| Problem::io("run", program, &error);
        let mut printed = tempfile::tempfile_in(&self.layout.folder).map_err(problem)?;
        let mut words = self.toolchain.runner.iter().map(Path::new).chain([program]);
        let mut command = Command::new(words.next().unwrap_or(program));
        command.args(words).current_dir(&self.layout.folder);
        // The leak checker and the symbolizer need calls that confinement forbids.
        command
            .env("ASAN_OPTIONS", "detect_leaks=0:symbolize=0:disable_coredump=0")
            .env("UBSAN_OPTIONS", "symbolize=0:disable_coredump=0");
        // The environment lies above the stack.
        command.env("EVOCOV_PADDING", " ".repeat(stack_shift));
        let child = evocov_sandbox::spawn(&command, Streams::into_file(&printed), Role::Tests)?;
        let (mut last_news, mut length) = (Instant::now(), 0);
        while child.status().is_none() && last_news.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(4));
            let now = printed.metadata().map_or(length, |file| file.len());
            if std::mem::replace(&mut length, now) != now {
                last_news = Instant::now();
            }
        }
        child.end();
        let mut bytes = Vec::new();
        printed.rewind().and_then(|()| printed.read_to_end(&mut bytes)).map_err(problem)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
