//! One compiler of a toolchain, and what it has answered.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};

use evocov_build::tool;
use evocov_cache::Key;
use evocov_model::Result;
use evocov_model::language::Language;
use evocov_project::Toolchain;

use crate::platform::Platform;

/// What a variable holds before it is set.
#[derive(Clone, Copy)]
pub(crate) enum Fill {
    Pattern,
    Zero,
}

/// Each question is asked once, when its answer is first needed.
pub(crate) struct Compiler {
    toolchain: Toolchain,
    machine: OnceLock<Option<Platform>>,
    accepted: Mutex<HashMap<(String, Language), bool>>,
    /// Whether it has built a program that ran.
    pub trial: OnceLock<Result<()>>,
}

impl Compiler {
    pub fn new(toolchain: &Toolchain, program: &Path) -> Self {
        Self {
            toolchain: Toolchain { compiler: program.to_owned(), ..toolchain.clone() },
            machine: OnceLock::new(),
            accepted: Mutex::default(),
            trial: OnceLock::new(),
        }
    }

    pub fn program(&self) -> &Path {
        &self.toolchain.compiler
    }

    /// What it builds for with these flags before the toolchain's. `None` if the compiler will not say.
    pub fn platform(&self, flags: &[String]) -> Option<Platform> {
        Platform::probe(&self.toolchain, flags)
    }

    /// What it builds for without any unit's flags.
    pub fn machine(&self) -> Option<&Platform> {
        self.machine.get_or_init(|| self.platform(&[])).as_ref()
    }

    pub fn is_clang(&self) -> bool {
        self.machine().is_some_and(|machine| machine.has("__clang__"))
    }

    fn version(&self) -> Option<&str> {
        self.machine()?.value("__VERSION__")
    }

    /// Whether both are one release of one compiler, as `gcc` and `g++` are.
    pub fn is_like(&self, other: &Compiler) -> bool {
        self.program() == other.program() || self.version() == other.version()
    }

    /// The version is part of it, since the program may be a wrapper that stays as it is.
    pub fn key(&self) -> Key {
        Key::of(&(Key::of_program(self.program()), self.version()))
    }

    /// `flags` are separated by spaces.
    pub fn accepts(&self, flags: &str, language: Language) -> bool {
        let mut answers = self.accepted.lock().unwrap_or_else(PoisonError::into_inner);
        *answers.entry((flags.to_owned(), language)).or_insert_with(|| {
            let mut command = Command::new(self.program());
            tool::run(
                command.args(flags.split(' ')).args([
                    "-fsyntax-only",
                    language.facts().source_flag,
                    "-",
                ]),
                "try flags",
            )
            .is_ok()
        })
    }

    /// Empty for gcc before 12, which cannot fill the stack; the search's own build still does.
    pub fn fill_flags(&self, fill: Fill) -> &'static str {
        let spellings: &[&str] = match fill {
            Fill::Pattern => &["-ftrivial-auto-var-init=pattern"],
            // Before version 16, clang wants the second flag too.
            Fill::Zero => &[
                "-ftrivial-auto-var-init=zero",
                "-ftrivial-auto-var-init=zero -enable-trivial-auto-var-init-zero-knowing-it-will-be-removed-from-clang",
            ],
        };
        spellings.iter().copied().find(|flags| self.accepts(flags, Language::C)).unwrap_or_default()
    }
}
