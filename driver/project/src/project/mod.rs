//! A project: the units of a compilation database, named from the top of its source tree.

mod configure;
mod exports;
mod selection;
mod units;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use evocov_model::language::Language;
use evocov_model::{Problem, Result};

use crate::command::SourceKind;
use crate::config::Config;
use crate::database::{self, CompileCommand};
use crate::root::Mount;
use crate::unit::Unit;
use crate::{paths, root, variant};

pub(crate) const SUITE: &str = "evocov-suite";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LoadedProject {
    /// The top of the source tree.
    pub root: PathBuf,
    /// The `compile_commands.json` or `Cargo.toml` that was read.
    pub database: PathBuf,
    /// Where the suite is unless the user says otherwise.
    pub suite: PathBuf,
    /// The functions that Rust code defines for C to call.
    pub rust_functions: BTreeSet<String>,
    /// Sorted by name, and never empty.
    pub units: Vec<Unit>,
    /// Sources in other languages.
    pub skipped: Vec<Problem>,
    /// Entries of the database that could not be understood.
    pub problems: Vec<Problem>,
    /// Sentences that say how tests on this machine differ from the target machine.
    pub target_notes: Vec<String>,
    /// The files of CMake that were read for the headers that it installs.
    pub install_scripts: Vec<PathBuf>,
}

impl LoadedProject {
    /// Reads the database at or in `path`; by default the one in the current folder or in `build/`.
    pub fn load(path: Option<&Path>, config: &Config) -> Result<LoadedProject> {
        LoadedProject::load_configuration(path, None, None, config)
    }

    /// Like `load`, but takes only the named one of CMake's configurations, if the database has
    /// several. `subproject` is the top folder and the binary folder of a library that keeps its
    /// own suite.
    pub fn load_configuration(
        path: Option<&Path>,
        configuration: Option<&str>,
        subproject: Option<(&Path, &Path)>,
        config: &Config,
    ) -> Result<LoadedProject> {
        let database = database::locate(path, &paths::current_folder()?)?;
        let mut entries = database::read(&database)?;
        if let Some(wanted) = configuration {
            let is_other = |entry: &CompileCommand| {
                variant::configuration(entry).is_some_and(|own| own.trim_matches('"') != wanted)
            };
            entries.retain(|entry| !entry.as_ref().is_ok_and(is_other));
        }
        let build = paths::folder_of(&database);
        // If there is any C, it alone decides the root, so that its units keep their names when C++
        // joins them.
        let mut sources = sources_in(Language::C, &entries);
        if sources.is_empty() {
            sources = sources_in(Language::Cxx, &entries);
        }
        let settings_folder = config.file.as_deref().map(paths::folder_of);
        let (root, generated) = match subproject {
            Some((root, binary_folder)) => (root.to_owned(), binary_folder),
            None => (root::find(&sources, build, settings_folder), build),
        };
        let mounts = Vec::from_iter(root::build_mount(&root, generated));
        LoadedProject::new(&database, entries, root, generated, &mounts)
    }

    pub(crate) fn new(
        database: &Path,
        all: Vec<Result<CompileCommand>>,
        root: PathBuf,
        build: &Path,
        mounts: &[Mount],
    ) -> Result<LoadedProject> {
        let mut entries = Vec::new();
        let mut unsupported = Vec::new();
        let mut problems = Vec::new();
        for entry in all {
            match entry {
                Ok(entry) => match entry.kind {
                    SourceKind::Unit(_) => entries.push(entry),
                    SourceKind::Header => {}
                    SourceKind::Assembly | SourceKind::Other => unsupported.push(entry),
                },
                Err(problem) => problems.push(problem),
            }
        }
        if entries.is_empty() {
            return Err(no_units(database, &problems));
        }
        Ok(LoadedProject {
            database: database.to_owned(),
            suite: root.join(SUITE),
            rust_functions: BTreeSet::new(),
            units: units::group(entries, &root, build, mounts),
            skipped: skipped(&unsupported, &root),
            problems,
            target_notes: Vec::new(),
            install_scripts: Vec::new(),
            root,
        })
    }
}

fn sources_in(language: Language, entries: &[Result<CompileCommand>]) -> Vec<&Path> {
    let own = entries.iter().flatten().filter(|entry| entry.kind == SourceKind::Unit(language));
    own.map(|entry| entry.source.as_path()).collect()
}

/// Says, once for each file, why the sources of these commands get no tests.
fn skipped(entries: &[CompileCommand], root: &Path) -> Vec<Problem> {
    let mut files = BTreeSet::new();
    for entry in entries {
        let cause = match entry.kind {
            SourceKind::Assembly => "assembly is not supported",
            _ => "its language is not supported",
        };
        files.insert((entry.source.strip_prefix(root).unwrap_or(&entry.source), cause));
    }
    let remedy = "evocov tests C and C++ only; test this file by other means";
    files.into_iter().map(|(file, cause)| Problem::new(file.display(), cause, remedy)).collect()
}

fn no_units(database: &Path, problems: &[Problem]) -> Problem {
    let mut cause = String::from("the compilation database has no usable C or C++ source");
    if let Some(first) = problems.first() {
        cause.push_str(&format!("\n{}", first.cause));
    }
    let remedy =
        format!("name the database of a C or C++ project with -p; {}", database::HOW_TO_WRITE);
    Problem::new(database.display(), cause, remedy)
}
