//! Runs the programs that a `Builder` makes, and reads what became of each test.

mod layouts;

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use evocov_build::sandbox::{ConfinedRole, Streams};
use evocov_build::tool;
use evocov_emit::{FileKind, TestProgram};
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Test};
use evocov_model::ids::UnitId;
use evocov_model::language::TestFramework;
use evocov_model::results::{CaseResult, Verdict};
use evocov_model::{Problem, Result};
use rayon::prelude::*;

use crate::builder::{Builder, discard};
use crate::{observe, output};
use layouts::{LAYOUTS, MemoryLayout};

/// How long a test's calls take and the unit of that, or else why that is not known.
pub type Time = std::result::Result<(u64, String), Box<CaseResult>>;

/// Each test has a limit on processor time. This one is for a program that blocks.
const PATIENCE: Duration = Duration::from_secs(120);

/// The search has seen no end in sight for a hang, so this only has to show that the real build does not return at once.
const SECONDS_PER_REPRODUCER: u32 = 1;

/// In `generate` a test must pass in only so many layouts, since the search has tried hundreds.
const LAYOUTS_WHEN_VERIFYING: usize = 3;
/// Ends the message of a test that passes in the first layout.
pub(crate) const IN_OTHER_LAYOUT: &str = " (at other addresses, or over other unset memory)";

impl Builder<'_> {
    /// One result for each test, in order. A test that is stale or does not compile fails alone.
    pub fn run(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        self.run_with(unit, tests, "")
    }

    /// The same with further flags, separated by spaces.
    pub fn run_with(&self, unit: UnitId, tests: &[&Test], flags: &str) -> Result<Vec<CaseResult>> {
        // An emulator takes too long to start, and has a layout of its own.
        let layouts = if self.toolchain.runner.is_empty() { LAYOUTS.len() } else { 1 };
        let mut results = self.run_as(FileKind::Tests, unit, tests, flags, layouts)?;
        if self.toolchain.is_named {
            for (result, test) in results.iter_mut().zip(tests) {
                result.has_difference = test.difference(&self.toolchain.name).is_some();
            }
        }
        Ok(results)
    }

    /// As `run`, in fewer layouts.
    pub(crate) fn run_briefly(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        let layouts = if self.has_sanitizer("") { 1 } else { LAYOUTS_WHEN_VERIFYING };
        self.run_as(FileKind::Tests, unit, tests, "", layouts)
    }

    /// Each passes if its fault is gone.
    pub(crate) fn run_reproducers(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        self.run_as(FileKind::Reproducers, unit, tests, "", 1)
    }

    /// For each test that runs to its end, what the places that were recorded hold.
    pub fn observe(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<Option<Expected>>> {
        // Only Unity's printer can show values in place of asserting them.
        if self.test_folder.framework(unit) != TestFramework::Unity {
            return Ok(vec![None; tests.len()]);
        }
        let scope = self.test_folder.subject.scope(unit);
        let read = |(test, result): (&&Test, CaseResult)| {
            let bindings = Bindings { scope: &scope, scenario: &test.scenario };
            match result.verdict {
                Verdict::Passed => observe::read(bindings, &test.expected, &result.detail),
                _ => None,
            }
        };
        Ok(tests
            .iter()
            .zip(self.run_as(FileKind::Observations, unit, tests, "", 1)?)
            .map(read)
            .collect())
    }

    pub fn time(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<Time>> {
        let read = |result: CaseResult| {
            let printed = result
                .detail
                .lines()
                .find_map(|line| line.strip_prefix("evocov-time ")?.trim().split_once(' '));
            printed
                .and_then(|(count, unit)| Some((count.parse().ok()?, unit.to_owned())))
                .ok_or_else(|| Box::new(result))
        };
        Ok(self.run_as(FileKind::Timings, unit, tests, "", 1)?.into_iter().map(read).collect())
    }

    /// Runs each test in the program that it belongs to.
    fn run_as(
        &self,
        kind: FileKind,
        unit: UnitId,
        tests: &[&Test],
        flags: &str,
        layouts: usize,
    ) -> Result<Vec<CaseResult>> {
        let span = tracing::Span::current();
        let run = |(program, own): (TestProgram, Vec<&Test>)| {
            let results =
                span.in_scope(|| self.run_program(kind, program, &own, flags, layouts))?;
            Ok((program.is_public, results.into_iter()))
        };
        let programs = TestProgram::split(unit, tests).into_par_iter();
        let mut by_publicity = programs.map(run).collect::<Result<BTreeMap<_, _>>>()?;
        let code = self.subject().codes[unit];
        let next = |test: &&Test| {
            let mut result = by_publicity.get_mut(&test.scenario.is_public)?.next()?;
            // What the user has put words on never retires.
            if result.verdict == Verdict::Retired && test.is_users(code) {
                result.verdict = Verdict::Stale;
            }
            Some(result)
        };
        Ok(tests.iter().filter_map(next).collect())
    }

    fn run_program(
        &self,
        kind: FileKind,
        program: TestProgram,
        tests: &[&Test],
        flags: &str,
        layouts: usize,
    ) -> Result<Vec<CaseResult>> {
        let unit = program.unit;
        let scope = self.test_folder.subject.scope(unit);
        let without_run = |test: &&Test| match &test.retired {
            Some(reason) => Some(output::result(test, Verdict::Retired, reason.clone(), "")),
            None => evocov_plan::check(&scope, test)
                .err()
                .map(|misfit| output::result(test, Verdict::Stale, misfit, "")),
        };
        let mut results: Vec<_> = tests.iter().map(without_run).collect();
        while results.iter().any(Option::is_none) {
            let (waiting, places): (Vec<_>, Vec<_>) = tests
                .iter()
                .zip(&mut results)
                .filter(|(_, result)| result.is_none())
                .map(|(test, result)| (*test, result))
                .unzip();
            let file = self.write_tests(program, &waiting, kind)?;
            let found = match self.build(program, &file, kind, flags) {
                Ok(built) => {
                    let name = &self.subject().units[unit].name;
                    let _span = tracing::info_span!("run tests", unit = %name).entered();
                    let read = |printed: &str| output::results(&file, printed, &waiting);
                    let results = match kind {
                        FileKind::Reproducers => self
                            .start(
                                std::slice::from_ref(&built),
                                LAYOUTS[0],
                                Some(SECONDS_PER_REPRODUCER),
                            )
                            .map(|printed| read(&printed)),
                        _ => self.run_in_layouts(&built, flags, layouts, read),
                    };
                    discard(&built);
                    results?.into_iter().map(Some).collect()
                }
                Err(errors) => {
                    tool::blame_machine(&errors)?;
                    let found = output::not_built(&file, &errors, &waiting);
                    self.narrow_blame(program, &waiting, kind, flags, found)
                }
            };
            if found.iter().flatten().any(|result| result.verdict == Verdict::Crashed) {
                self.require_working(unit)?;
            }
            for (place, result) in places.into_iter().zip(found) {
                *place = result;
            }
        }
        Ok(results.into_iter().flatten().collect())
    }

    /// Each test's first failure in so many layouts, or else its first result.
    fn run_in_layouts(
        &self,
        program: &Path,
        flags: &str,
        layouts: usize,
        read: impl Fn(&str) -> Vec<CaseResult>,
    ) -> Result<Vec<CaseResult>> {
        let mut results = read(&self.execute(program, 0)?);
        for layout in &LAYOUTS[1..layouts] {
            // A test that is out of time would take as long again in each.
            if results.iter().any(|result| result.verdict == Verdict::TimedOut)
                || results.iter().all(|result| result.verdict != Verdict::Passed)
            {
                break;
            }
            let copy = program.with_extension("moved");
            // A sanitizer insists on where things are.
            let moved = if self.has_sanitizer(flags) { None } else { layout.moved(program, &copy) };
            let printed =
                self.start(&moved.unwrap_or_else(|| vec![program.to_owned()]), *layout, None);
            discard(&copy);
            for (result, other) in results.iter_mut().zip(read(&printed?)) {
                if result.verdict == Verdict::Passed && other.verdict.is_failure() {
                    *result = CaseResult { message: other.message + IN_OTHER_LAYOUT, ..other };
                }
            }
        }
        Ok(results)
    }

    fn has_sanitizer(&self, flags: &str) -> bool {
        let mut all = self.toolchain.flags.iter().map(String::as_str).chain(flags.split(' '));
        all.any(|flag| flag.starts_with("-fsanitize="))
    }

    /// All that a test program prints in the layout with this number, if only its stack moves.
    pub(crate) fn execute(&self, program: &Path, layout: usize) -> Result<String> {
        self.start(&[program.to_owned()], LAYOUTS[layout], None)
    }

    /// `words` end in the program. `seconds` takes the place of its own limit for each test.
    fn start(
        &self,
        words: &[PathBuf],
        layout: MemoryLayout,
        seconds: Option<u32>,
    ) -> Result<String> {
        let program = &words[words.len() - 1];
        let problem = |error| Problem::io("run", program, &error);
        let mut printed = tempfile::tempfile_in(&self.test_folder.folder).map_err(problem)?;
        let mut words =
            self.toolchain.runner.iter().map(Path::new).chain(words.iter().map(PathBuf::as_path));
        let mut command = Command::new(words.next().unwrap_or(program));
        command.args(words).current_dir(&self.test_folder.folder);
        // The leak checker and the symbolizer need calls that confinement forbids.
        command
            .env("ASAN_OPTIONS", "detect_leaks=0:symbolize=0:disable_coredump=0")
            .env("UBSAN_OPTIONS", "symbolize=0:disable_coredump=0");
        command.envs(seconds.map(|seconds| ("EVOCOV_SECONDS_PER_TEST", seconds.to_string())));
        layout.arrange_stack(&mut command);
        let child = evocov_build::sandbox::spawn(
            &command,
            Streams::into_file(&printed),
            ConfinedRole::Tests,
        )?;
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
