//! Replays tests as they will be emitted, with the project's own compiler, before they are kept.

use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_link::{Purpose, Subject, tool};
use evocov_model::case::{FindingKind, Test};
use evocov_model::results::{CaseResult, Verdict};
use evocov_model::{Problem, Result};
use evocov_project::Toolchain;

use crate::builder::Builder;
use crate::output::build_errors;
use crate::project::Layout;
use crate::settings::Settings;

/// gcc compiles checks that are calls a third sooner than inline ones. clang ignores that parameter.
const SANITIZED: &str = "-O0 -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all \
    --param=asan-instrumentation-with-call-threshold=0";
const PLAIN: &str = "-O0 -DEVOCOV_HEAP_FILL=0";
const PATTERN_FILL: &str = "-ftrivial-auto-var-init=pattern";
/// Before version 16, clang wants the second flag too.
const ZERO_FILLS: [&str; 2] = [
    "-ftrivial-auto-var-init=zero",
    "-ftrivial-auto-var-init=zero -enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang",
];

pub struct Verifier<'a> {
    subject: &'a Subject<'a>,
    /// With sanitizers, and fresh memory that holds a pattern.
    sanitized: Builder<'a>,
    /// Without them, and fresh memory that holds zeros.
    plain: Builder<'a>,
}

/// Why a new test cannot be kept.
pub struct Rejection {
    /// `None` if the test did not compile, which says nothing of the code under test.
    pub kind: Option<FindingKind>,
    pub detail: String,
}

/// The project's compiler if it builds for this machine, and otherwise `cc`.
pub fn host_toolchain(subject: &Subject) -> Result<Toolchain> {
    let located = |compiler: &Path| {
        Toolchain {
            name: compiler.file_name().unwrap_or_default().display().to_string(),
            compiler: compiler.into(),
            ..Toolchain::default()
        }
        .locate()
    };
    let is_for_host = |toolchain: &Toolchain| {
        let machine = tool::run(Command::new(&toolchain.compiler).arg("-dumpmachine"));
        machine.is_ok_and(|machine| {
            machine.starts_with(std::env::consts::ARCH) && machine.contains("linux")
        })
    };
    let own = subject
        .units
        .first()
        .filter(|unit| !unit.is_foreign)
        .and_then(|unit| located(&unit.compiler).ok());
    own.filter(is_for_host).map_or_else(|| located(Path::new("cc")), Ok)
}

impl<'a> Verifier<'a> {
    pub fn new(subject: &'a Subject<'a>, settings: Settings<'a>) -> Result<Self> {
        let host = host_toolchain(subject)?;
        let accepts = |flags: &&str| {
            tool::run(Command::new(&host.compiler).args(flags.split(' ')).args([
                "-fsyntax-only",
                "-xc",
                "-",
            ]))
            .is_ok()
        };
        let builder = |flags: &str, fills: &[&str]| {
            // gcc before 12 cannot fill the stack; the search's own build still did.
            let fill = fills.iter().copied().find(accepts).unwrap_or_default();
            let flags =
                flags.split_whitespace().chain(fill.split_whitespace()).map(String::from).collect();
            Builder::new(subject, Toolchain { flags, ..host.clone() }, settings, &Purpose::NewTests)
                .map(Builder::cached)
        };
        Ok(Self {
            subject,
            sanitized: builder(SANITIZED, &[PATTERN_FILL])?,
            plain: builder(PLAIN, &ZERO_FILLS)?,
        })
    }

    /// Runs stored tests.
    pub fn replay(&self, unit: usize, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        self.require_built(unit, self.plain.run(unit, tests)?)
    }

    /// Writes a unit's tests to `layout`, with the program that `replay` would run beside them.
    pub fn install(&self, unit: usize, tests: &[&Test], layout: &Layout) -> Result<PathBuf> {
        let program = layout.write_tests(unit, tests)?.with_extension("");
        self.plain.install(unit, tests, &program).map(|()| program)
    }

    /// For each new test, `None` if it may be kept.
    pub fn verify(&self, unit: usize, tests: &[&Test]) -> Result<Vec<Option<Rejection>>> {
        let (sanitized, plain) =
            rayon::join(|| self.sanitized.run(unit, tests), || self.plain.run_twice(unit, tests));
        let (plain, sanitized) =
            (self.require_built(unit, plain?)?, self.require_built(unit, sanitized?)?);
        let judge = |(sanitized, plain): (CaseResult, CaseResult)| {
            let is_report = sanitized.detail.contains("runtime error")
                || sanitized.detail.contains("Sanitizer");
            let failure =
                [&sanitized, &plain].into_iter().find(|it| it.verdict != Verdict::Passed)?;
            let (kind, cause) = match failure.verdict {
                Verdict::NotBuilt | Verdict::Stale => (None, "its test does not compile"),
                _ if is_report => (
                    Some(FindingKind::Unportable),
                    "only the project's own compiler and its sanitizers object",
                ),
                _ if sanitized.message == plain.message => {
                    (Some(FindingKind::Unportable), "the project's compiler and clang disagree")
                }
                _ => (
                    Some(FindingKind::Uninitialised),
                    "the outcome depends on what fresh memory holds, or on an address",
                ),
            };
            // Values and addresses in the message could differ from one run to the next.
            let assertion =
                failure.detail.lines().nth(1).filter(|_| failure.verdict == Verdict::Failed);
            let message = failure.message.split("0x").next().unwrap_or_default();
            Some(Rejection {
                kind,
                detail: format!("{cause}: {}", assertion.unwrap_or(message).trim_end()),
            })
        };
        Ok(sanitized.into_iter().zip(plain).map(judge).collect())
    }

    fn require_built(&self, unit: usize, results: Vec<CaseResult>) -> Result<Vec<CaseResult>> {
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
