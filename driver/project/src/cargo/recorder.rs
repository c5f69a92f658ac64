//! Learns what build scripts compile, by putting recording wrappers in the place of their
//! compilers.
//!
//! Each wrapper calls `recorder.sh`, which writes the command into the script's `OUT_DIR` and then
//! runs the real compiler. This is the technique of Bear's wrapper mode.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use evocov_model::{Problem, Result};
use walkdir::WalkDir;

use crate::command;
use crate::database::{self, CompileCommand};
use crate::paths::{self, PathNormaliser};

const RECORDER: &str = include_str!("recorder.sh");
/// The folder in `OUT_DIR` that the recorder writes to.
const CALLS: &str = "evocov-calls";
/// What the `cc` crate and build scripts call unless they are told otherwise.
const USUAL_COMPILERS: [&str; 3] = ["cc", "gcc", "clang"];
/// The `cc` crate compiles these to learn about the compiler.
const PROBES: [&str; 2] = ["flag_check.c", "detect_compiler_family.c"];

pub(super) struct Recorder {
    /// The folder that holds `recorder.sh` and the wrappers.
    folder: PathBuf,
    /// The real compiler behind each wrapper.
    real_compilers: BTreeMap<PathBuf, PathBuf>,
}

impl Recorder {
    /// Writes wrappers below `target`, and makes `cargo`'s build scripts call them.
    pub(super) fn prepare(target: &Path, cargo: &mut Command) -> Result<Self> {
        let folder = target.join("compilers");
        let mut recorder = Self { folder: folder.clone(), real_compilers: BTreeMap::new() };
        write_script(&folder.join("recorder.sh"), RECORDER)?;
        for name in USUAL_COMPILERS {
            recorder.wrap(name, &folder)?;
        }
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        for (name, value) in variables.filter(|(name, _)| names_compiler(name)) {
            // A launcher that finds the object in its own cache would never call the compiler.
            let words = Vec::from_iter(value.split_whitespace().map(String::from));
            if let Some((compiler, flags)) = command::without_launchers(&words)
                && let Some(wrapper) = recorder.wrap(compiler, &folder.join(&name))?
            {
                cargo.env(name, format!("{} {}", wrapper.display(), flags.join(" ")).trim_end());
            }
        }
        let path = std::env::var_os("PATH").unwrap_or_default();
        let searched = [folder.clone()].into_iter().chain(std::env::split_paths(&path));
        let searched = std::env::join_paths(searched).map_err(|error| {
            Problem::new(folder.display(), error, "set CARGO_TARGET_DIR to a path without a colon")
        })?;
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
        cargo.env("PATH", searched).env("EVOCOV_PATH", path).env("EVOCOV_CAPTURE", now.to_string());
        cargo.env("CC_ENABLE_DEBUG_OUTPUT", "1");
        cargo.env("CMAKE_EXPORT_COMPILE_COMMANDS", "ON").env("RUSTC_WRAPPER", "");
        Ok(recorder)
    }

    /// Writes a wrapper for `compiler` into `folder`, and returns its path if that compiler exists.
    /// The wrapper keeps the compiler's name, from which the `cc` crate draws conclusions.
    fn wrap(&mut self, compiler: &str, folder: &Path) -> Result<Option<PathBuf>> {
        let Ok(real) = which::which(compiler) else { return Ok(None) };
        let wrapper = folder.join(real.file_name().unwrap_or_default());
        let words =
            [&self.folder.join("recorder.sh"), &real].map(|path| path.display().to_string());
        let call = shlex::try_join(words.iter().map(String::as_str)).expect("a path holds no NUL");
        write_script(&wrapper, &format!("#!/bin/sh\nexec {call} \"$@\"\n"))?;
        self.real_compilers.insert(wrapper.clone(), real);
        Ok(Some(wrapper))
    }

    /// What the build script of the package in the folder `package` has compiled.
    pub(super) fn entries(
        &self,
        package: &Path,
        out_dir: &Path,
    ) -> Result<Vec<Result<CompileCommand>>> {
        let files = WalkDir::new(out_dir).max_depth(4).sort_by_file_name().into_iter().flatten();
        let databases = files.filter(|file| file.file_name() == database::FILE_NAME);
        let databases = Vec::from_iter(databases.map(|file| file.into_path()));
        // CMake compiles only what has changed, so its own database is the list to trust.
        let is_cmakes = |entry: &CompileCommand| {
            databases.iter().any(|database| entry.directory.starts_with(paths::folder_of(database)))
        };
        let mut entries =
            Vec::from_iter(recorded(out_dir).filter(|entry| !is_cmakes(entry)).map(Ok));
        entries.extend(self.logged(package, out_dir).into_iter().map(Ok));
        for database in &databases {
            entries.extend(database::read(database)?);
        }
        // A database also lists the targets that were not built.
        entries.retain(|entry| match entry {
            Ok(CompileCommand { output: Some(object), .. }) => object.exists(),
            _ => true,
        });
        for entry in entries.iter_mut().flatten() {
            if let Some(real) = self.real_compilers.get(&entry.compiler) {
                entry.compiler.clone_from(real);
            }
        }
        Ok(entries)
    }

    /// The commands that bypass the wrappers, because the script names its compiler by a full path.
    /// The `cc` crate logs its calls, and cargo keeps that log beside `OUT_DIR`.
    fn logged(&self, package: &Path, out_dir: &Path) -> Vec<CompileCommand> {
        let log = fs::read_to_string(out_dir.with_file_name("output")).unwrap_or_default();
        let mut entries = Vec::new();
        for words in log.lines().filter_map(|line| shlex::split(line.strip_prefix("running: ")?)) {
            // Settings of the environment come first.
            let words = words.iter().map(String::as_str);
            let words = Vec::from_iter(
                words.skip_while(|word| !word.starts_with('/') && word.contains('=')),
            );
            let compiler = Path::new(words.first().unwrap_or(&""));
            if compiler.is_absolute()
                && !self.real_compilers.contains_key(compiler)
                && words.contains(&"-c")
            {
                entries.extend(compiled(&package.to_string_lossy(), &words));
            }
        }
        entries
    }
}

/// Whether the `cc` crate takes a compiler from this environment variable.
fn names_compiler(variable: &str) -> bool {
    let target =
        variable.strip_prefix("CC_").filter(|target| target.starts_with(char::is_lowercase));
    target.is_some() || ["CC", "HOST_CC", "TARGET_CC"].contains(&variable)
}

/// The commands of the last run in which the script compiled anything. Each run has a folder that
/// is named after its time, and each command a file of words that end in NUL.
fn recorded(out_dir: &Path) -> impl Iterator<Item = CompileCommand> {
    let list =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|file| file.path());
    let calls = list(out_dir.join(CALLS)).max().into_iter().flat_map(list);
    calls.filter_map(|call| fs::read_to_string(call).ok()).flat_map(|text| {
        let mut words = text.split_terminator('\0');
        let directory = words.next().unwrap_or_default();
        compiled(directory, &Vec::from_iter(words))
    })
}

/// An entry for each source of one call of a compiler.
fn compiled(directory: &str, arguments: &[&str]) -> Vec<CompileCommand> {
    let is_source = |word: &&&str| {
        !word.starts_with('-')
            && [".c", ".cc", ".cpp", ".cxx"].iter().any(|extension| word.ends_with(extension))
            && !PROBES.iter().any(|probe| word.ends_with(probe))
    };
    let entry = |file| {
        let entry =
            serde_json::json!({ "directory": directory, "file": file, "arguments": arguments });
        database::interpret(&entry, Path::new("/"), &mut PathNormaliser::default()).ok()
    };
    // The sources that a configure script has tried out no longer exist.
    arguments
        .iter()
        .filter(is_source)
        .filter_map(entry)
        .filter(|entry| entry.source.exists())
        .collect()
}

/// Writes an executable file. One that is up to date is left alone, since another run may be
/// reading it.
fn write_script(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    fs::create_dir_all(paths::folder_of(path))
        .and_then(|()| fs::write(path, text))
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o755)))
        .map_err(|error| Problem::io("write", path, &error))
}
