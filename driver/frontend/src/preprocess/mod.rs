//! Runs clang's preprocessor on a unit, so that it keeps what the project's own compiler would.

mod intrinsics;
mod output;
mod predefined;
mod undeclared;
mod vendor_macros;

use std::cell::Cell;
use std::path::Path;
use std::process::Command;

use evocov_cache::Key;
use evocov_model::code::{ERRNO, SUBJECT_MAIN};
use evocov_model::{Problem, Result};
use evocov_project::{Unit, X86_32};
use tempfile::TempDir;

use crate::bounded::{self, BoundedOutput, LARGEST_UNIT};
use crate::flags::FIXED_TIME;
use crate::foreign::PLACEHOLDER;
use crate::preprocessed::Preprocessed;
use crate::problems::does_not_compile;
use crate::semantics;
use predefined::Predefined;

/// With these, the library of C++ checks indexes, marks a vector's spare capacity, and has its
/// strings compiled into the unit, where they get the hooks.
const CHECKED_LIBRARY: [&str; 3] =
    ["-D_GLIBCXX_ASSERTIONS", "-D_GLIBCXX_SANITIZE_STD_ALLOCATOR", "-D_GLIBCXX_SANITIZE_VECTOR"];

/// A worker has one thread, and undoes writes to ordinary globals only.
const NO_THREAD_LOCALS: [&str; 2] = ["-D__thread=", "-D_Thread_local="];

#[derive(Clone, Copy)]
enum PreprocessorInput<'a> {
    Source,
    /// The unit's source, and then this text.
    Appended(&'a str),
    /// This text in place of the source.
    Alone(&'a str),
}

/// Preprocesses one unit, as often as its appendix changes.
pub struct Preprocessor<'a> {
    clang: &'a Path,
    unit: &'a Unit,
    root: &'a Path,
    /// This is `None` if the unit is read with clang's own macros.
    predefined: Option<Predefined>,
    has_added_headers: Cell<bool>,
}

impl<'a> Preprocessor<'a> {
    /// A preprocessor that imitates the project's compiler. It has that compiler's predefined
    /// macros, and declares the library functions that the compiler would know by itself.
    pub fn imitating(clang: &'a Path, unit: &'a Unit, root: &'a Path) -> Self {
        Self { predefined: Some(Predefined::of(unit, clang)), ..Self::plain(clang, unit, root) }
    }

    /// A preprocessor that reads the unit as clang does.
    pub fn plain(clang: &'a Path, unit: &'a Unit, root: &'a Path) -> Self {
        Self { clang, unit, root, predefined: None, has_added_headers: Cell::new(false) }
    }

    pub fn is_plain(&self) -> bool {
        self.predefined.is_none()
    }

    /// Whether a `plain` preprocessor could have given another text than this one has so far.
    pub fn has_differed_from_plain(&self) -> bool {
        self.predefined.as_ref().is_some_and(Predefined::matters) || self.has_added_headers.get()
    }

    /// Preprocesses the unit's source, and then the `appendix`.
    pub fn run(&self, appendix: Option<&str>) -> Result<Preprocessed> {
        let unit = self.unit;
        let _span = tracing::info_span!("preprocess", unit = %unit.name).entered();
        if let Err(error) = std::fs::metadata(&unit.source) {
            let cause = format!("cannot read it: {error}");
            let remedy = "build the project if it is generated, or make the database again";
            return Err(Problem::new(unit.source.display(), cause, remedy));
        }
        let input = appendix.map_or(PreprocessorInput::Source, PreprocessorInput::Appended);
        let source = self.run_with(&[], input)?;
        // A language with overloading allows no call of an undeclared function.
        if self.is_plain() || semantics::of(unit.language).has_overloading {
            return Ok(source);
        }
        let header_flags = undeclared::header_flags(&source.text);
        if header_flags.is_empty() {
            return Ok(source);
        }
        self.has_added_headers.set(true);
        self.run_with(&header_flags, input)
    }

    /// Preprocesses a text with the unit's flags, and without its source.
    pub fn run_alone(&self, text: &str) -> Result<Preprocessed> {
        self.run_with(&[], PreprocessorInput::Alone(text))
    }

    /// Within one run of evocov, `run_alone` gives the same for the same key.
    pub fn key_alone(&self, text: &str) -> Key {
        let Unit { flags, search_flags, language, library_folders, is_foreign, .. } = self.unit;
        let predefined = self.predefined.as_ref().map(Predefined::key);
        Key::of(&(
            text,
            flags,
            search_flags,
            language,
            library_folders.len(),
            is_foreign,
            predefined,
        ))
    }

    fn run_with(&self, header_flags: &[String], input: PreprocessorInput) -> Result<Preprocessed> {
        let unit = self.unit;
        let none = Predefined::default();
        let predefined = self.predefined.as_ref().unwrap_or(&none);
        let macro_flags = [&predefined.macro_flags, header_flags].concat();
        let copies = predefined.write_copies()?;
        let mut command = Command::new(self.clang);
        command
            .args(["-E", "-dD", "-dI", unit.language_flag(), "-O0"])
            .args(["-Wno-everything", "-fno-color-diagnostics", "-fno-crash-diagnostics"])
            .args(&unit.flags)
            .args(&unit.search_flags)
            .args(&macro_flags)
            .args(&copies.arguments)
            .args(&X86_32::of(&unit.flags).compile)
            .args(unit.clang_flag())
            .arg(format!("-Dmain={SUBJECT_MAIN}"))
            .arg(format!("-fmacro-prefix-map={}/=", self.root.display()))
            .args(unit.mounts.iter().map(|mount| mount.prefix_map(&mount.folder)));
        // A library that is compiled into the unit needs its thread-local variables as they are.
        if unit.language.facts().has_inline_library {
            command.args(CHECKED_LIBRARY);
        } else {
            command.args(NO_THREAD_LOCALS);
        }
        command.args(FIXED_TIME);
        let stand_ins = unit.is_foreign.then(intrinsics::write_headers).transpose()?;
        let stand_ins = stand_ins.as_ref().map(TempDir::path);
        if let Some(folder) = stand_ins {
            command.arg("-idirafter").arg(folder);
        }
        let (command, text) = match input {
            PreprocessorInput::Source => (command.arg(&unit.source), ""),
            PreprocessorInput::Appended(text) => {
                (command.arg("-include").arg(&unit.source).arg("-"), text)
            }
            PreprocessorInput::Alone(text) => (command.arg("-"), text),
        };
        let output = bounded::run(command, text, "preprocess");
        match output.map_err(|error| Problem::io("run", self.clang, &error))? {
            BoundedOutput::Text(text) => {
                let source = output::read(&with_own_declarations(text), unit, self.root, stand_ins);
                Ok(Preprocessed { macro_flags, ..source })
            }
            BoundedOutput::Errors(errors) => Err(first_error(&errors, unit, self.root)),
            BoundedOutput::PastLimits => {
                let cause = format!(
                    "it preprocesses to more than {} MiB, or a macro in it expands without bound",
                    LARGEST_UNIT >> 20
                );
                Err(Problem::new(&unit.path, cause, "split it, or leave it out of the database"))
            }
        }
    }
}

/// Adds the declarations that evocov needs in every unit. They are marked as a system header, so
/// that nothing in them counts as the project's.
fn with_own_declarations(mut text: Vec<u8>) -> Vec<u8> {
    text.splice(..0, format!("# 1 \"/evocov\" 3\nvoid {PLACEHOLDER}(int, ...);\n").bytes());
    text.extend(
        format!("\n# 1 \"/evocov\" 3\n{}extern int {ERRNO};\n", evocov_support::FAKE_LIBC).bytes(),
    );
    text
}

fn first_error(errors: &str, unit: &Unit, root: &Path) -> Problem {
    let first = errors.lines().find_map(|line| line.split_once("error: "));
    let (place, cause) = first.unwrap_or(("", errors));
    let place = place.trim_end_matches("fatal ").trim_end_matches(": ");
    let place = if place.starts_with('/') { place } else { &unit.path };
    let mut problem = does_not_compile(relative(Path::new(place), root), cause);
    if unit.is_32_bit() && ["'bits/", "'gnu/"].iter().any(|folder| cause.contains(folder)) {
        evocov_project::X86_32_REMEDY.clone_into(&mut problem.remedy);
    }
    problem
}

fn relative(path: &Path, root: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).display().to_string()
}
