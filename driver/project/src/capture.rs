//! Learns what build scripts compile, by standing in for their compilers.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

use evocov_model::{Problem, Result};
use walkdir::WalkDir;

use crate::command;
use crate::database::{self, Entry};
use crate::paths::{self, Paths};

const RECORDER: &str = include_str!("recorder.sh");
/// The folder in `OUT_DIR` that the recorder writes to.
const CALLS: &str = "evocov-calls";
/// What the `cc` crate and build scripts call unless they are told otherwise.
const USUAL_COMPILERS: [&str; 3] = ["cc", "gcc", "clang"];
/// The `cc` crate compiles these to learn about the compiler.
const PROBES: [&str; 2] = ["flag_check.c", "detect_compiler_family.c"];

/// The real compiler behind each of our stand-ins.
pub(crate) struct Capture(BTreeMap<PathBuf, PathBuf>);

impl Capture {
    /// Writes stand-ins below `folder`, and makes `cargo`'s build scripts call them.
    pub(crate) fn prepare(folder: &Path, cargo: &mut Command) -> Result<Capture> {
        let (folder, mut capture) = (folder.join("compilers"), Capture(BTreeMap::new()));
        write_script(&folder.join("recorder.sh"), RECORDER)?;
        for name in USUAL_COMPILERS {
            capture.stand_in(&folder, &folder, name)?;
        }
        let variables = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        for (name, value) in variables.filter(|(name, _)| names_compiler(name)) {
            // A launcher that finds the object in its own cache would never call the compiler.
            let words = Vec::from_iter(value.split_whitespace().map(String::from));
            if let Some((compiler, flags)) = command::without_launchers(&words)
                && let Some(stand_in) = capture.stand_in(&folder, &folder.join(&name), compiler)?
            {
                cargo.env(name, format!("{} {}", stand_in.display(), flags.join(" ")).trim_end());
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
        Ok(capture)
    }

    /// It keeps the compiler's name, from which the `cc` crate draws conclusions.
    fn stand_in(
        &mut self,
        scripts: &Path,
        folder: &Path,
        compiler: &str,
    ) -> Result<Option<PathBuf>> {
        let Ok(real) = which::which(compiler) else { return Ok(None) };
        let path = folder.join(real.file_name().unwrap_or_default());
        let words = [scripts.join("recorder.sh"), real.clone()].map(|it| it.display().to_string());
        let call = shlex::try_join(words.iter().map(String::as_str)).expect("a path holds no NUL");
        write_script(&path, &format!("#!/bin/sh\nexec {call} \"$@\"\n"))?;
        self.0.insert(path.clone(), real);
        Ok(Some(path))
    }

    /// What the build script of the package in the folder `package` has compiled.
    pub(crate) fn entries(&self, package: &Path, out_dir: &Path) -> Result<Vec<Result<Entry>>> {
        let files = WalkDir::new(out_dir).max_depth(4).sort_by_file_name().into_iter().flatten();
        let databases = files.filter(|it| it.file_name() == database::FILE_NAME);
        let databases = Vec::from_iter(databases.map(|it| it.into_path()));
        let mut entries = Vec::from_iter(
            recorded(out_dir)
                .filter(|entry| {
                    // CMake compiles only what has changed, so its own list is the one to trust.
                    !databases.iter().any(|it| entry.directory.starts_with(paths::folder_of(it)))
                })
                .map(Ok),
        );
        entries.extend(self.logged(package, out_dir).into_iter().map(Ok));
        for database in &databases {
            entries.extend(database::read(database)?);
        }
        // A database also lists the targets that were not built.
        entries.retain(|it| {
            it.as_ref().map_or(true, |it| it.output.as_ref().is_none_or(|it| it.exists()))
        });
        for entry in entries.iter_mut().flatten() {
            entry.compiler = self.0.get(&entry.compiler).unwrap_or(&entry.compiler).clone();
        }
        Ok(entries)
    }

    /// A compiler that a script names by its full path passes by the stand-ins. The `cc` crate logs its
    /// calls, and cargo keeps that log beside `OUT_DIR`.
    fn logged(&self, package: &Path, out_dir: &Path) -> Vec<Entry> {
        let log = fs::read_to_string(out_dir.with_file_name("output")).unwrap_or_default();
        let mut entries = Vec::new();
        for words in log.lines().filter_map(|line| shlex::split(line.strip_prefix("running: ")?)) {
            // Settings of the environment come first.
            let words = words.iter().map(String::as_str);
            let words = Vec::from_iter(
                words.skip_while(|word| !word.starts_with('/') && word.contains('=')),
            );
            let compiler = Path::new(words.first().unwrap_or(&""));
            if compiler.is_absolute() && !self.0.contains_key(compiler) && words.contains(&"-c") {
                entries.extend(compiled(&package.to_string_lossy(), &words));
            }
        }
        entries
    }
}

fn names_compiler(variable: &str) -> bool {
    let target = variable.strip_prefix("CC_").filter(|it| it.starts_with(char::is_lowercase));
    target.is_some() || ["CC", "HOST_CC", "TARGET_CC"].contains(&variable)
}

/// The calls of the last run in which the script compiled anything.
fn recorded(out_dir: &Path) -> impl Iterator<Item = Entry> {
    let list =
        |folder: PathBuf| folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    let calls = list(out_dir.join(CALLS)).max().into_iter().flat_map(list);
    calls.filter_map(|call| fs::read_to_string(call).ok()).flat_map(|text| {
        let mut words = text.split_terminator('\0');
        let (directory, arguments) = (words.next().unwrap_or_default(), Vec::from_iter(words));
        compiled(directory, &arguments)
    })
}

/// An entry for each source of one call of a compiler.
fn compiled(directory: &str, arguments: &[&str]) -> Vec<Entry> {
    let is_source = |word: &&&str| {
        !word.starts_with('-')
            && [".c", ".cc", ".cpp", ".cxx"].iter().any(|it| word.ends_with(it))
            && !PROBES.iter().any(|it| word.ends_with(it))
    };
    let entry = |file| {
        let entry =
            serde_json::json!({ "directory": directory, "file": file, "arguments": arguments });
        database::interpret(&entry, Path::new("/"), &mut Paths::default()).ok()
    };
    // What a configure script has tried is gone by now.
    arguments.iter().filter(is_source).filter_map(entry).filter(|it| it.source.exists()).collect()
}

/// A script that another run may be reading is left alone.
fn write_script(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    fs::create_dir_all(paths::folder_of(path))
        .and_then(|()| fs::write(path, text))
        .and_then(|()| fs::set_permissions(path, Permissions::from_mode(0o755)))
        .map_err(|error| Problem::io("write", path, &error))
}
