//! A compilation database as a list of named C units.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use evocov_model::deviation::Deviation;
use evocov_model::{Problem, Result, suggest};

use crate::command::Language;
use crate::config::Config;
use crate::database::{self, Entry};
use crate::flags::OwnFlags;
use crate::paths::{self, Paths};
use crate::root::Mount;
use crate::{root, variant};

pub(crate) const SUITE: &str = "evocov-suite";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Project {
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
    /// Where tests on this machine cannot be as the target is.
    pub target_notes: Vec<String>,
}

/// It lets a test of C++ set private fields.
const NO_ACCESS_CONTROL: &str = "-fno-access-control";

/// A C or C++ source, built one way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// `path`, with `@VARIANT` added when the file is built with several sets of flags.
    pub name: String,
    /// The source, relative to the root or named after one of the `mounts`.
    pub path: String,
    /// Absolute, with links to folders resolved. The file need not exist.
    pub source: PathBuf,
    /// Where the project's build runs the compiler.
    pub directory: PathBuf,
    /// An absolute path, or a name to look for on `PATH`.
    pub compiler: PathBuf,
    /// The flags that change the source's meaning, valid for gcc and clang from any folder.
    pub flags: Vec<String>,
    /// The project's other flags that matter.
    pub own_flags: OwnFlags,
    /// What builds its tests here: its own compiler if that builds for this machine, or else `cc`.
    pub host_compiler: PathBuf,
    /// What has clang, as the search's compiler, follow the dialect in `own_flags`.
    pub search_flags: Vec<String>,
    /// It does not compile with clang under its own compiler's macros, so clang's are used.
    pub uses_clang_macros: bool,
    pub deviations: Vec<Deviation>,
    /// What has its own compiler read it as in the project's build, but for the level of
    /// optimisation. `None` if that compiler is absent, or is not like gcc and clang.
    pub real_flags: Option<Vec<String>>,
    /// It is meant for another kind of processor.
    pub is_foreign: bool,
    /// Those of the folders in `flags` that hold the headers of that machine's C library.
    pub library_folders: Vec<PathBuf>,
    /// The object files that the build makes of it.
    pub objects: Vec<PathBuf>,
    pub mounts: Vec<Mount>,
    /// Other units call it for real, but it gets no tests unless it is named.
    pub is_library: bool,
    /// It has the user's own stubs.
    pub is_stand_in: bool,
    pub language: evocov_model::language::Language,
    pub is_cxx: bool,
}

impl Unit {
    /// Whatever root it is given, clang would find the C library of a cross compiler for x86.
    pub fn clang_flag(&self) -> Option<&'static str> {
        (!self.library_folders.is_empty()).then_some("-nostdlibinc")
    }

    /// The flag that has any compiler read it in its language.
    pub fn language_flag(&self) -> &'static str {
        if self.is_cxx { "-xc++" } else { "-xc" }
    }

    /// Of all that says how it is built, besides its `flags`.
    pub fn build_key(&self) -> impl serde::Serialize + use<'_> {
        let compilers = [&self.compiler, &self.host_compiler].map(|compiler| {
            let file = which::which(compiler).ok().and_then(|path| path.metadata().ok());
            (compiler.as_os_str(), file.map(|file| (file.len(), file.modified().ok())))
        });
        (compilers, &self.own_flags, &self.search_flags, &self.deviations)
    }

    pub fn is_32_bit(&self) -> bool {
        self.flags.iter().any(|flag| flag == "-m32")
    }
}

impl Project {
    /// Reads the database at or in `path`; by default the one in the current folder or in `build/`.
    pub fn load(path: Option<&Path>, config: &Config) -> Result<Project> {
        Project::load_configuration(path, None, None, config)
    }

    /// Of a database that has several of CMake's configurations, takes the one that is named.
    /// `subproject` is the top folder and the binary folder of a library that keeps its own suite.
    pub fn load_configuration(
        path: Option<&Path>,
        configuration: Option<&str>,
        subproject: Option<(&Path, &Path)>,
        config: &Config,
    ) -> Result<Project> {
        let database = database::locate(path, &paths::current_folder()?)?;
        let mut entries = database::read(&database)?;
        let is_other = |it: &Entry| {
            variant::configuration(it)
                .zip(configuration)
                .is_some_and(|(own, wanted)| own.trim_matches('"') != wanted)
        };
        entries.retain(|entry| !entry.as_ref().is_ok_and(is_other));
        let build = paths::folder_of(&database);
        // C alone decides the root where there is any, so that its units keep their names as C++ joins them.
        let of = |language| {
            Vec::from_iter(
                entries
                    .iter()
                    .flatten()
                    .filter(|it| it.language == language)
                    .map(|it| it.source.as_path()),
            )
        };
        let sources =
            Some(of(Language::C)).filter(|it| !it.is_empty()).unwrap_or_else(|| of(Language::Cxx));
        let settings_folder = config.file.as_deref().map(paths::folder_of);
        let (root, generated) = match subproject {
            Some((root, binary_folder)) => (root.to_owned(), binary_folder),
            None => (root::find(&sources, build, settings_folder), build),
        };
        let mounts = Vec::from_iter(root::build_mount(&root, generated));
        Project::new(&database, entries, root, generated, &mounts)
    }

    pub(crate) fn new(
        database: &Path,
        all: Vec<Result<Entry>>,
        root: PathBuf,
        build: &Path,
        mounts: &[Mount],
    ) -> Result<Project> {
        let (mut entries, mut foreign, mut problems) = (Vec::new(), Vec::new(), Vec::new());
        for entry in all {
            match entry {
                Ok(entry) if [Language::C, Language::Cxx].contains(&entry.language) => {
                    entries.push(entry)
                }
                Ok(entry) if entry.language == Language::Header => {}
                Ok(entry) => foreign.push(entry),
                Err(problem) => problems.push(problem),
            }
        }
        if entries.is_empty() {
            return Err(no_units(database, &problems));
        }
        Ok(Project {
            database: database.to_owned(),
            suite: root.join(SUITE),
            rust_functions: BTreeSet::new(),
            units: units(entries, &root, build, mounts),
            skipped: skipped(&foreign, &root),
            problems,
            target_notes: Vec::new(),
            root,
        })
    }

    /// Applies what the settings say about the target and the user's own stubs.
    pub fn configure(&mut self, config: &Config) {
        for source in &config.stub_sources {
            // It may use the headers of any unit.
            let like = self.units.iter().find(|it| !it.is_cxx).unwrap_or(&self.units[0]).clone();
            let folders =
                self.units.iter().flat_map(|unit| &unit.flags).filter(|it| it.starts_with("-I"));
            let folders =
                BTreeSet::from_iter(folders.filter(|it| !like.flags.contains(it)).cloned());
            let (path, flags) = (
                root::name_of(source, &self.root, &like.mounts),
                like.flags.iter().cloned().chain(folders).collect(),
            );
            self.units.retain(|unit| unit.source != *source);
            let (name, source, is_library, is_stand_in) =
                (path.clone(), source.clone(), true, true);
            self.units.push(Unit { name, path, source, flags, is_library, is_stand_in, ..like });
        }
        self.units.sort_by(|a, b| a.name.cmp(&b.name));
        self.adapt_to_targets(&config.target);
        for unit in self.units.iter_mut().filter(|it| it.is_cxx && config.rules.sets_private_state)
        {
            unit.flags.push(NO_ACCESS_CONTROL.to_owned());
        }
    }

    /// Keeps the units of one of a build's targets, given its object files and those of its libraries.
    pub fn narrow(&mut self, own: &[PathBuf], linked: &[PathBuf]) {
        let mut paths = Paths::default();
        let [own, linked] = [own, linked]
            .map(|objects| BTreeSet::from_iter(objects.iter().map(|it| paths.file(it))));
        self.units.retain_mut(|unit| {
            unit.is_library = unit.is_stand_in || !unit.objects.iter().any(|it| own.contains(it));
            !unit.is_library
                || unit.is_stand_in
                || unit.objects.iter().any(|it| linked.contains(it))
        });
        self.skipped.clear();
    }

    /// Whether the source of a stored unit has gone. A generated one may only be switched off.
    pub fn has_lost(&self, unit: &str) -> bool {
        let paths = [unit, unit.rsplit_once('@').map_or(unit, |it| it.0)];
        !Path::new(unit).starts_with(root::GENERATED)
            && !paths.iter().any(|path| self.root.join(path).exists())
    }

    /// The indexes, in order, of the units for these sources or folders; of all units if none is given.
    pub fn select(&self, files: &[PathBuf]) -> Result<Vec<usize>> {
        if files.is_empty() {
            return Ok((0..self.units.len()).filter(|it| !self.units[*it].is_library).collect());
        }
        let current = paths::current_folder()?;
        let mut paths = Paths::default();
        let mut selected = BTreeSet::new();
        for file in files {
            let wanted = current.join(file);
            let wanted = if wanted.is_dir() { paths.folder(&wanted) } else { paths.file(&wanted) };
            let matches: Vec<_> = (0..self.units.len())
                .filter(|&index| self.units[index].source.starts_with(&wanted))
                .collect();
            if matches.is_empty() {
                return Err(self.no_unit_for(file, &wanted));
            }
            selected.extend(matches);
        }
        Ok(selected.into_iter().collect())
    }

    fn no_unit_for(&self, given: &Path, wanted: &Path) -> Problem {
        if let Some(skipped) =
            self.skipped.iter().find(|problem| self.root.join(&problem.place) == wanted)
        {
            return skipped.clone();
        }
        // The right name in the wrong folder is the likeliest mistake.
        let namesakes =
            self.units.iter().filter(|unit| unit.source.file_name() == wanted.file_name());
        let nearest = |units: Vec<&Unit>| {
            let sources = units.iter().filter_map(|unit| unit.source.to_str());
            suggest::nearest(&wanted.to_string_lossy(), sources).map(str::to_owned)
        };
        let nearest = nearest(namesakes.collect()).or_else(|| nearest(self.units.iter().collect()));
        Problem::new(
            given.display(),
            format_args!("{} has no C source at this path", self.database.display()),
            format!(
                "the nearest is {}; if the file is new, write the database again",
                nearest.unwrap_or_default()
            ),
        )
    }
}

fn units(entries: Vec<Entry>, root: &Path, build: &Path, mounts: &[Mount]) -> Vec<Unit> {
    let mut files: BTreeMap<PathBuf, BTreeMap<Vec<String>, Vec<Entry>>> = BTreeMap::new();
    for entry in entries {
        let dialect = entry.own_flags.dialect.iter().filter(|flag| !flag.starts_with("-W"));
        let meaning = entry.flags.iter().chain(dialect).cloned().collect();
        files.entry(entry.source.clone()).or_default().entry(meaning).or_default().push(entry);
    }
    let mut units = Vec::new();
    for (source, variants) in files {
        let path = root::name_of(&source, root, mounts);
        let variants: Vec<_> = variants.into_values().collect();
        let names = match variants.len() {
            1 => vec![path.clone()],
            _ => variant::names(&variants, root, build)
                .iter()
                .map(|name| format!("{path}@{name}"))
                .collect(),
        };
        for (name, entries) in names.into_iter().zip(variants) {
            let objects = entries.iter().filter_map(|entry| entry.output.clone()).collect();
            // The least rather than the first, so that the order of the database does not matter.
            let least = entries.into_iter().min_by_key(|entry| {
                (entry.compiler.clone(), entry.directory.clone(), entry.own_flags.clone())
            });
            units.extend(least.map(
                |Entry { source, directory, compiler, flags, own_flags, language, .. }| Unit {
                    is_cxx: language == Language::Cxx,
                    language: if language == Language::Cxx {
                        evocov_model::language::Language::Cxx
                    } else {
                        evocov_model::language::Language::C
                    },
                    name,
                    path: path.clone(),
                    source,
                    directory,
                    compiler,
                    flags,
                    own_flags,
                    objects,
                    mounts: mounts.to_vec(),
                    ..Unit::default()
                },
            ));
        }
    }
    units.sort_by(|a, b| a.name.cmp(&b.name));
    units
}

fn skipped(entries: &[Entry], root: &Path) -> Vec<Problem> {
    let cause = |language| match language {
        Language::Assembly => "assembly is not supported",
        _ => "its language is not supported",
    };
    let files: BTreeSet<_> = entries
        .iter()
        .map(|entry| {
            (entry.source.strip_prefix(root).unwrap_or(&entry.source), cause(entry.language))
        })
        .collect();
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
