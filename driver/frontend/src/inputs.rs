//! The files that a unit is made from, with hashes of what they held when it was read. They
//! decide whether a cached result is still valid.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use evocov_cache::Key;
use evocov_project::Unit;
use serde::{Deserialize, Serialize};

use crate::line_markers::normalised;

#[derive(Default, Serialize, Deserialize)]
pub struct Inputs {
    /// `None` stands for a file that is absent, and that would be included if it were there.
    files: BTreeMap<OsString, Option<Key>>,
}

/// The hashes of the files that this run has looked at. Units share headers, so each is read once.
#[derive(Default)]
pub struct FileHashes {
    known: Mutex<HashMap<OsString, Option<Key>>>,
}

/// One of the project's own files, as opposed to a system header.
pub(crate) struct ProjectFile {
    pub path: PathBuf,
    pub text: Vec<u8>,
}

impl FileHashes {
    fn of(&self, path: &OsStr) -> Option<Key> {
        let known = || self.known.lock().expect("no thread panics while it looks");
        if let Some(key) = known().get(path) {
            return *key;
        }
        let key = Key::of_file(Path::new(path));
        *known().entry(path.to_owned()).or_insert(key)
    }
}

impl Inputs {
    /// Follows every `#include` to every place where it may lead, whatever condition it is under,
    /// since the project's own compiler may read what clang does not.
    pub(crate) fn scan(unit: &Unit, hashes: &FileHashes) -> Inputs {
        let mut inputs = Inputs::default();
        follow_includes(unit, &["-I", "-iquote", "-isystem", "-idirafter"], |path| {
            let exists = inputs.add(path, hashes);
            if exists { Some(std::fs::read(path).unwrap_or_default()) } else { None }
        });
        inputs
    }

    /// Adds a file, and returns whether it exists.
    pub(crate) fn add(&mut self, path: &Path, hashes: &FileHashes) -> bool {
        self.files.entry(path.into()).or_insert_with(|| hashes.of(path.as_os_str())).is_some()
    }

    pub(crate) fn agree_with(&self, hashes: &FileHashes) -> bool {
        self.files.iter().all(|(path, key)| hashes.of(path) == *key)
    }

    /// Looks at the files anew. What was made while one of them changed must not be cached.
    pub fn are_unchanged(&self) -> bool {
        self.agree_with(&FileHashes::default())
    }

    /// The inputs that exist.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.files.iter().filter(|(_, key)| key.is_some()).map(|(path, _)| Path::new(path))
    }

    /// Whether it matters what this file holds, or that it exists.
    pub fn mention(&self, path: &Path) -> bool {
        self.files.contains_key(path.as_os_str())
    }
}

/// The files that the unit may include, apart from system headers.
pub(crate) fn own_files(unit: &Unit) -> Vec<ProjectFile> {
    let mut files = Vec::new();
    follow_includes(unit, &["-I", "-iquote"], |path| {
        // A compiler takes these for system headers even if `-I` names their folder.
        if path.starts_with("/usr/include") && path != unit.source {
            return None;
        }
        let text = std::fs::read(path).ok()?;
        files.push(ProjectFile { path: path.to_owned(), text: text.clone() });
        Some(text)
    });
    files
}

/// Calls `read` once for each path that an `#include` may lead to, and follows the text that it
/// returns. `options` are the flags, such as `-I`, that name the folders to look in.
fn follow_includes(unit: &Unit, options: &[&str], mut read: impl FnMut(&Path) -> Option<Vec<u8>>) {
    let folder = |flag: &String| {
        options.iter().find_map(|option| flag.strip_prefix(option)).map(PathBuf::from)
    };
    let folders = unit.flags.iter().filter_map(folder);
    let is_system = |folder: &PathBuf| {
        unit.library_folders.contains(folder) || unit.chip_folders.contains(folder)
    };
    let folders = Vec::from_iter(folders.filter(|folder| !is_system(folder)));
    let forced = unit.flags.iter().filter(|flag| flag.starts_with('/')).map(PathBuf::from);
    let mut pending = Vec::from_iter(forced.chain([unit.source.clone()]));
    let mut seen = HashSet::new();
    while let Some(path) = pending.pop() {
        if seen.insert(path.clone())
            && let Some(text) = read(&path)
        {
            for name in included_names(&text) {
                let places = path.parent().into_iter().chain(folders.iter().map(Path::new));
                pending.extend(places.map(|place| normalised(&place.join(name))));
            }
        }
    }
}

/// The operands of `#include`, `#include_next` and `__has_include`.
fn included_names(text: &[u8]) -> impl Iterator<Item = &Path> {
    let directives = text.split(|byte| *byte == b'\n').filter(|line| line.contains(&b'#'));
    directives.filter_map(|line| {
        let rest = &line[line.windows(7).position(|word| word == b"include")?..];
        let name = rest.split(|byte| b"\"<>".contains(byte)).nth(1)?;
        Some(Path::new(OsStr::from_bytes(name)))
    })
}
