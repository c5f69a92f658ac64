//! Finds and reads `compile_commands.json`, a compilation database in clang's JSON format.

use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};
use serde::Deserialize;

use crate::command::{self, SourceKind};
use crate::flags::OwnFlags;
use crate::paths::{self, PathNormaliser};
use crate::target;

pub(crate) const FILE_NAME: &str = "compile_commands.json";
pub(crate) const HOW_TO_WRITE: &str = "write it with `cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON`, \
    `meson setup` or `bear -- make`";

/// One run of a compiler. All paths but a bare compiler name are absolute.
#[derive(Clone)]
pub(crate) struct CompileCommand {
    pub source: PathBuf,
    pub directory: PathBuf,
    pub compiler: PathBuf,
    pub kind: SourceKind,
    pub flags: Vec<String>,
    pub own_flags: OwnFlags,
    pub output: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `directory`, `file` and `arguments` or `command`")]
struct StoredCommand {
    #[serde(default)]
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
    output: Option<PathBuf>,
}

/// The database that `-p` names, or the default one.
///
/// A link is followed, since projects often link to the database from the top of their source.
pub(crate) fn locate(given: Option<&Path>, current: &Path) -> Result<PathBuf> {
    let candidates = match given.map(|path| current.join(path)) {
        Some(path) if path.is_dir() => vec![path.join(FILE_NAME)],
        Some(path) => vec![path],
        None => vec![current.join(FILE_NAME), current.join("build").join(FILE_NAME)],
    };
    match candidates.iter().find(|path| path.exists()) {
        Some(path) => path.canonicalize().map_err(|error| Problem::io("read", path, &error)),
        None => Err(Problem::new(
            candidates[0].display(),
            match given {
                Some(_) => "there is no such compilation database",
                None => "there is no compilation database here or in build/",
            },
            format!("{HOW_TO_WRITE}, and name it or its folder with -p"),
        )),
    }
}

/// Reads every entry. One that cannot be understood fails alone.
pub(crate) fn read(database: &Path) -> Result<Vec<Result<CompileCommand>>> {
    let values = parse(database)?;
    let mut paths = PathNormaliser::default();
    let entries = values.iter().enumerate().map(|(index, value)| {
        interpret(value, paths::folder_of(database), &mut paths).map_err(|cause| {
            let file = value["file"].as_str().map(|file| format!(" ({file})")).unwrap_or_default();
            Problem::new(
                database.display(),
                format_args!("entry {}{file}: {cause}", index + 1),
                "build the project and write the database again, or correct the entry",
            )
        })
    });
    Ok(entries.flat_map(without_unity_build).collect())
}

/// CMake's `UNITY_BUILD` compiles a file that only includes the real sources. They are the units,
/// so that the suite does not depend on how they were batched.
fn without_unity_build(entry: Result<CompileCommand>) -> Vec<Result<CompileCommand>> {
    if let Ok(batch) = &entry
        && let Some(sources) = unity_sources(&batch.source)
    {
        return sources
            .into_iter()
            .map(|source| Ok(CompileCommand { source, ..batch.clone() }))
            .collect();
    }
    vec![entry]
}

/// The sources that `file` includes, if it is a `CMakeFiles/TARGET.dir/Unity/NAME`.
fn unity_sources(file: &Path) -> Option<Vec<PathBuf>> {
    let folder = file.parent()?;
    if !folder.ends_with("Unity") || !folder.ancestors().nth(2)?.ends_with("CMakeFiles") {
        return None;
    }
    let text = std::fs::read_to_string(file).ok()?;
    let names = text.lines().filter_map(|line| line.strip_prefix("#include \"")?.strip_suffix('"'));
    Some(names.map(|name| PathNormaliser::default().file(&folder.join(name))).collect())
}

fn parse(database: &Path) -> Result<Vec<serde_json::Value>> {
    let bytes = std::fs::read(database).map_err(|error| Problem::io("read", database, &error))?;
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let empty = || {
        Problem::new(
            database.display(),
            "the compilation database is empty",
            "Bear records nothing when the build has nothing to do, so run `make clean` before \
             `bear -- make`; with CMake or Meson, configure again",
        )
    };
    if json.trim_ascii().is_empty() {
        return Err(empty());
    }
    let values: Vec<_> = serde_json::from_slice(json).map_err(|error| {
        Problem::new(
            format_args!("{}:{}:{}", database.display(), error.line(), error.column().max(1)),
            format_args!("malformed compilation database: {error}"),
            format!("it must be a JSON array of entries; {HOW_TO_WRITE}"),
        )
    })?;
    if values.is_empty() { Err(empty()) } else { Ok(values) }
}

/// Reads one entry, whose relative `directory` starts from `base`. The error is a cause to show to
/// the user.
pub(crate) fn interpret(
    value: &serde_json::Value,
    base: &Path,
    paths: &mut PathNormaliser,
) -> std::result::Result<CompileCommand, String> {
    let stored = StoredCommand::deserialize(value).map_err(|error| error.to_string())?;
    if stored.file.file_name().is_none() {
        return Err("`file` names no file".into());
    }
    let directory = paths.folder(&base.join(&stored.directory));
    let source = paths.file(&directory.join(&stored.file));
    let words = match (stored.arguments, stored.command) {
        (Some(arguments), _) if !arguments.is_empty() => arguments,
        (_, Some(text)) => command::split(&text).ok_or("`command` has an unclosed quote")?,
        _ => return Err("it has neither `arguments` nor `command`".into()),
    };
    let (compiler, arguments) =
        command::without_launchers(&words).ok_or("the command names no compiler")?;
    let mut found = target::read_arguments(compiler, arguments, &directory, paths)?;
    let kind = SourceKind::of(&source, compiler, found.language.as_deref());
    if let SourceKind::Unit(language) = kind {
        found.kept.retain(|flag| language.heeds(flag));
    }
    Ok(CompileCommand {
        kind,
        compiler: paths::program(Path::new(compiler), &directory),
        flags: found.kept,
        own_flags: found.own,
        output: stored.output.or(found.output).map(|output| paths.file(&directory.join(output))),
        source,
        directory,
    })
}
