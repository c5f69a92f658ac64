//! Replays tests as they will be emitted, with the project's own compiler, before they are kept.

use std::path::PathBuf;

use evocov_build::{Purpose, Subject};
use evocov_emit::{EmitSettings, TestFolder};
use evocov_model::case::{FindingKind, Test};
use evocov_model::ids::UnitId;
use evocov_model::results::{CaseResult, Verdict};
use evocov_model::{Problem, Result};
use evocov_project::Toolchain;

use crate::builder::Builder;
use crate::compiler::Fill;
use crate::host::host_toolchain;
use crate::output::build_errors;
use crate::running::IN_OTHER_LAYOUT;

/// gcc compiles checks that are calls a third sooner than inline ones. clang ignores that parameter.
const SANITIZED: &str = "-O0 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
    --param=asan-instrumentation-with-call-threshold=0 -DEVOCOV_HEAP_FILL=0";

pub struct Verifier<'a> {
    subject: &'a Subject<'a>,
    /// With sanitizers, and fresh memory that holds zeros.
    sanitized: Builder<'a>,
    /// Optimised as the project does it. Stored tests run in this one, so its fresh memory holds a
    /// pattern: zeros would hide a lost initialisation.
    plain: Builder<'a>,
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
        })
    }

    /// Runs stored tests.
    pub fn replay(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        self.require_built(unit, self.plain.run_briefly(unit, tests)?)
    }

    /// Writes a unit's tests to `test_folder`, with the program that `replay` would run beside them.
    pub fn install(
        &self,
        unit: UnitId,
        tests: &[&Test],
        test_folder: &TestFolder,
    ) -> Result<PathBuf> {
        let program = test_folder.write_tests(unit, tests)?.with_extension("");
        self.plain.install(unit, tests, &program).map(|()| program)
    }

    /// For each new test, `None` if it may be kept.
    pub fn verify(&self, unit: UnitId, tests: &[&Test]) -> Result<Vec<Option<Rejection>>> {
        let span = tracing::info_span!("verify tests", unit = %self.subject.units[unit].name);
        let (sanitized, plain) = rayon::join(
            || span.in_scope(|| self.sanitized.run_briefly(unit, tests)),
            || span.in_scope(|| self.plain.run_briefly(unit, tests)),
        );
        let (plain, sanitized) =
            (self.require_built(unit, plain?)?, self.require_built(unit, sanitized?)?);
        // `__builtin_setjmp` stores addresses as plain numbers, which the search cannot tell from others.
        let saves_addresses = self.subject.codes[unit].used.contains("__builtin_setjmp");
        let results = sanitized.iter().zip(&plain);
        Ok(results.map(|(sanitized, plain)| rejection(sanitized, plain, saves_addresses)).collect())
    }

    fn require_built(&self, unit: UnitId, results: Vec<CaseResult>) -> Result<Vec<CaseResult>> {
        let Some(errors) = results.iter().find_map(build_errors) else {
            return Ok(results);
        };
        let cause = format!("its tests cannot be built with the project's compiler\n{errors}");
        Err(Problem::new(
            &self.subject.units[unit].name,
            cause,
            "make sure that the project builds, and run `evocov doctor`",
        ))
    }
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
        Verdict::NotBuilt | Verdict::Stale => (None, "its test does not compile"),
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
