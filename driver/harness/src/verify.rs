//! Replays tests as they will be emitted, with the project's own compiler, before they are kept.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use evocov_build::{Purpose, Subject};
use evocov_emit::{EmitSettings, FileKind, TestFolder, TestProgram};
use evocov_model::case::{Finding, FindingKind, Test, reproducers};
use evocov_model::ids::UnitId;
use evocov_model::results::{CaseResult, Verdict};
use evocov_model::{Problem, Result};
use evocov_project::Toolchain;

use crate::builder::Builder;
use crate::compiler::Fill;
use crate::evidence;
use crate::host::host_toolchain;
use crate::output::{LEAKED, WHOLE_PROGRAM, build_errors};
use crate::running::IN_OTHER_LAYOUT;

/// gcc compiles checks that are calls a third sooner than inline ones. clang ignores that parameter.
const SANITIZED: &str = "-O0 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
    --param=asan-instrumentation-with-call-threshold=0 -DEVOCOV_HEAP_FILL=0";

const UNFILLED: &str = "-O0 -ftrivial-auto-var-init=uninitialized";

/// How the message of a test starts that has misused memory.
const MEMORY_ERROR: &str = "AddressSanitizer: ";

const NOT_BUILT: &str = "its test does not compile";

pub struct Verifier<'a> {
    subject: &'a Subject<'a>,
    /// With sanitizers, and fresh memory that holds zeros.
    sanitized: Builder<'a>,
    /// Optimised as the project does it. Stored tests run in this one, so its fresh memory holds a
    /// pattern: zeros would hide a lost initialisation.
    plain: Builder<'a>,
    /// For each unit whose file of public tests does not build even without tests, the first error.
    public_obstacles: Mutex<BTreeMap<UnitId, String>>,
}

/// Why a new test cannot be kept.
pub struct Rejection {
    /// `None` if the test did not compile or is unsteady, which says nothing of the code under test.
    pub kind: Option<FindingKind>,
    pub detail: String,
}

impl<'a> Verifier<'a> {
    pub fn new(subject: &'a Subject<'a>, settings: EmitSettings<'a>) -> Result<Self> {
        let host = host_toolchain(subject)?;
        let builder = |flags: &str, fill: Fill| {
            let flags = flags.split_whitespace().map(String::from).collect();
            Builder::new(subject, Toolchain { flags, ..host.clone() }, settings, &Purpose::NewTests)
                .map(|builder| builder.for_verifying(fill))
        };
        Ok(Self {
            subject,
            sanitized: builder(SANITIZED, Fill::Zero)?,
            plain: builder("", Fill::Pattern)?,
            public_obstacles: Mutex::default(),
        })
    }

    /// Runs stored tests.
    pub fn replay(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        let results = self.plain.run_briefly(unit, tests)?;
        self.require_built(unit, tests, &results).map(|()| results)
    }

    /// Runs the public tests that have passed again under AddressSanitizer, as they were verified, and fails those
    /// that now misuse memory. A read of freed memory or past a buffer seldom changes a result. An internal
    /// test is left alone, since its state was valid only as far as the code of its day looked.
    pub fn fail_memory_errors(
        &self,
        unit: UnitId,
        tests: &[&Test],
        results: &mut [CaseResult],
    ) -> Result<()> {
        let (passing, places): (Vec<&Test>, Vec<_>) = tests
            .iter()
            .zip(results)
            .filter(|(test, result)| test.scenario.is_public && result.verdict == Verdict::Passed)
            .unzip();
        for (place, result) in places.into_iter().zip(self.sanitized.run_briefly(unit, &passing)?) {
            if result.message.starts_with(MEMORY_ERROR) {
                *place = result;
            }
        }
        Ok(())
    }

    /// For each test, whether it fails in some layout if the compiler leaves unset variables as the stack has them.
    pub fn fails_over_noise(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<bool>> {
        let results = self.plain.run_with(unit, tests, UNFILLED)?;
        Ok(results
            .iter()
            .map(|result| matches!(result.verdict, Verdict::Failed | Verdict::Crashed))
            .collect())
    }

    /// For each finding, what the project's own build says as it runs the reproducer, if that fails as the finding says.
    pub fn reproduce(&self, unit: UnitId, findings: &[&Finding]) -> Result<Vec<Option<String>>> {
        let _span =
            tracing::info_span!("reproduce findings", unit = %self.subject.units[unit].name)
                .entered();
        let mut tests = reproducers(self.subject.codes[unit], findings.iter().copied());
        let has_public_tests = self.public_remark(unit).is_none();
        for test in &mut tests {
            test.scenario.is_public &= has_public_tests;
        }
        let results = self.sanitized.run_reproducers(unit, &Vec::from_iter(&tests))?;
        let mut all = Vec::new();
        for ((finding, test), result) in findings.iter().zip(&tests).zip(results) {
            let mut words = evidence::of(finding.kind, &result);
            // The sanitizers make frames larger, so a stack must overflow without them too.
            if finding.kind == FindingKind::StackOverflow && words.is_some() {
                let plain = self.plain.run_reproducers(unit, &[test])?;
                words.take_if(|_| plain.iter().any(|result| result.verdict != Verdict::Crashed));
            }
            all.push(words);
        }
        Ok(all)
    }

    /// Writes a program's tests to `test_folder`, with the program that `replay` would run beside them.
    pub fn install(
        &self,
        program: TestProgram,
        tests: &[&Test],
        test_folder: &TestFolder,
    ) -> Result<PathBuf> {
        let path = test_folder.write_tests(program, tests)?.with_extension("");
        self.plain.install(program, tests, &path).map(|()| path)
    }

    /// A line for the summary, if it has turned out that no public test of the unit can be built.
    pub fn public_remark(&self, unit: UnitId) -> Option<String> {
        let obstacles = self.public_obstacles.lock().unwrap_or_else(PoisonError::into_inner);
        let (name, error) = (&self.subject.units[unit].name, obstacles.get(&unit)?);
        Some(format!(
            "{name}: it gets no public tests, as they cannot be built from its headers alone: {error}"
        ))
    }

    /// For each new test, `None` if it may be kept.
    pub fn verify(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<Option<Rejection>>> {
        if self.public_remark(unit).is_none() {
            return self.verify_all(unit, tests);
        }
        let internal =
            Vec::from_iter(tests.iter().copied().filter(|test| !test.scenario.is_public));
        let mut rejections = self.verify_all(unit, &internal)?.into_iter();
        let judge = |test: &&Test| match test.scenario.is_public {
            true => Some(Rejection { kind: None, detail: format!("{NOT_BUILT}: {WHOLE_PROGRAM}") }),
            false => rejections.next().flatten(),
        };
        Ok(tests.iter().map(judge).collect())
    }

    fn verify_all(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<Option<Rejection>>> {
        let span = tracing::info_span!("verify tests", unit = %self.subject.units[unit].name);
        let (sanitized, plain) = rayon::join(
            || span.in_scope(|| self.sanitized.run_briefly(unit, tests)),
            || span.in_scope(|| self.plain.run_briefly(unit, tests)),
        );
        let (plain, sanitized) = (plain?, sanitized?);
        self.require_built(unit, tests, &plain)?;
        self.require_built(unit, tests, &sanitized)?;
        // `__builtin_setjmp` stores addresses as plain numbers, which the search cannot tell from others.
        let saves_addresses = self.subject.codes[unit].used.contains("__builtin_setjmp");
        let results = sanitized.iter().zip(&plain);
        Ok(results.map(|(sanitized, plain)| rejection(sanitized, plain, saves_addresses)).collect())
    }

    /// Only a unit whose source cannot be built is a problem. Where just its headers cannot stand
    /// alone, its public tests fail, and it can still have internal ones.
    fn require_built(&self, unit: UnitId, tests: &[&Test], results: &[CaseResult]) -> Result<()> {
        let errors_of = |is_public: bool| {
            let own = tests.iter().zip(results);
            let mut own = own.filter(|(test, _)| test.scenario.is_public == is_public);
            own.find_map(|(_, result)| build_errors(result))
        };
        let errors = match (errors_of(false), errors_of(true)) {
            (None, None) => return Ok(()),
            (None, Some(errors)) if self.builds_with_source(unit)? => {
                let mut obstacles =
                    self.public_obstacles.lock().unwrap_or_else(PoisonError::into_inner);
                obstacles.entry(unit).or_insert_with(|| first_error(errors).to_owned());
                return Ok(());
            }
            (Some(errors), _) | (None, Some(errors)) => errors,
        };
        let cause = format!("its tests cannot be built with the project's compiler\n{errors}");
        Err(Problem::new(
            &self.subject.units[unit].name,
            cause,
            "make sure that the project builds, and run `evocov doctor`",
        ))
    }

    fn builds_with_source(&self, unit: UnitId) -> Result<bool> {
        let (program, kind) = (TestProgram::with_source(unit), FileKind::Tests);
        let file = self.plain.write_tests(program, &[], kind)?;
        Ok(self.plain.build(program, &file, kind, "").is_ok())
    }
}

/// Without its place, which may be in a scratch folder.
fn first_error(errors: &str) -> &str {
    let cause = |line| {
        let start =
            ["multiple definition", "undefined reference"].map(|words| str::find(line, words));
        let of_linker = start.into_iter().flatten().next().map(|start| &line[start..]);
        of_linker.or(line.split_once("error: ").map(|(_, cause)| cause))
    };
    let cause = errors.lines().find_map(cause).unwrap_or("the build fails");
    cause.split("; ").next().unwrap_or(cause)
}

/// Why a test with these two results cannot be kept. `None` if it passes in both builds.
fn rejection(
    sanitized: &CaseResult,
    plain: &CaseResult,
    saves_addresses: bool,
) -> Option<Rejection> {
    let is_report =
        sanitized.detail.contains("runtime error") || sanitized.detail.contains("Sanitizer");
    let failure =
        [sanitized, plain].into_iter().find(|result| result.verdict != Verdict::Passed)?;
    let (kind, cause) = match failure.verdict {
        Verdict::NotBuilt | Verdict::Stale => (None, NOT_BUILT),
        Verdict::Skipped => (None, "its test would be ignored"),
        // The library may keep blocks for itself that the search's heap has never seen.
        Verdict::Failed if failure.message.ends_with(LEAKED) => (None, "its test finds a leak"),
        _ if is_report => (
            Some(FindingKind::Unportable),
            "only the project's own compiler and its sanitizers object",
        ),
        _ if sanitized.message == plain.message => (
            Some(FindingKind::Unportable),
            "clang's build passes this, and the project's own does not",
        ),
        _ if (sanitized.verdict == Verdict::Passed || plain.verdict == Verdict::Passed)
            && !plain.message.ends_with(IN_OTHER_LAYOUT) =>
        {
            (
                Some(FindingKind::Unportable),
                "the outcome depends on optimisation, or on what fresh memory holds",
            )
        }
        _ if saves_addresses => (None, "what its test would expect depends on an address"),
        _ => (
            Some(FindingKind::Uninitialised),
            "the outcome depends on what fresh memory holds, or on an address",
        ),
    };
    // Values and addresses in the message could differ from one run to the next.
    let assertion =
        if failure.verdict == Verdict::Failed { failure.detail.lines().nth(1) } else { None };
    let message = failure.message.split("0x").next().unwrap_or_default();
    Some(Rejection {
        kind,
        detail: format!("{cause}: {}", assertion.unwrap_or(message).trim_end()),
    })
}
