//! evocov as a library, for a project's own xtask.

use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::Path;

use evocov_pipeline::console::CommandStatus;

use crate::dispatch;

/// A project on which to run evocov's commands in this process. They print as the program does.
///
/// The first command sets `LIBCLANG_PATH` and fixes the number of threads, so run it before the
/// process starts threads that read the environment.
///
/// `--trace`, `--log` and `--keep-scratch` apply to the command that they are given to. The first
/// two set the process's `tracing` subscriber, unless it has one, which then gets evocov's spans.
///
/// ```no_run
/// # fn main() -> Result<(), evocov::Error> {
/// let project = evocov::Project::cargo("Cargo.toml").option("--package", "crc-sys");
/// project.generate()?;
/// project.run(["check", "--junit", "junit.xml"])?;
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Project {
    options: Vec<OsString>,
}

/// A command did not succeed. It has printed why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A test or a threshold failed: the program's exit status 1.
    Failed,
    /// The job could not be done: the program's exit status 2.
    NotDone,
}

impl Project {
    /// The C that the build scripts of a cargo workspace compile, as with `--manifest-path`.
    pub fn cargo(manifest: impl AsRef<Path>) -> Self {
        Self { options: Vec::new() }.option("--manifest-path", manifest.as_ref())
    }

    /// The C in a `compile_commands.json`, given the file or its folder, as with `-p`.
    pub fn database(path: impl AsRef<Path>) -> Self {
        Self { options: Vec::new() }.option("-p", path.as_ref())
    }

    /// Adds one of the options that every command takes, such as `--suite` or `--package`.
    #[must_use]
    pub fn option(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.options.extend([name.into(), value.as_ref().into()]);
        self
    }

    /// Searches for what the suite lacks, and adds tests.
    pub fn generate(&self) -> Result<(), Error> {
        self.run(["generate"])
    }

    /// Builds and runs the suite.
    pub fn check(&self) -> Result<(), Error> {
        self.run(["check"])
    }

    /// Any command, with its own options as the command line has them.
    pub fn run(&self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<(), Error> {
        let words = words.into_iter().map(|word| word.as_ref().to_owned());
        let words = ["evocov".into()].into_iter().chain(words).chain(self.options.clone());
        match dispatch::run(words) {
            CommandStatus::Fine => Ok(()),
            CommandStatus::TestFailed => Err(Error::Failed),
            CommandStatus::NotDone => Err(Error::NotDone),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Error::Failed => "a test or a threshold failed",
            Error::NotDone => "evocov could not do the job",
        })
    }
}

impl std::error::Error for Error {}
