//! The files that a unit is made from, with what they held when it was read.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use evocov_cache::Key;
use evocov_project::Unit;
use serde::{Deserialize, Serialize};

use crate::preprocess::normalised;

/// `None` stands for a file that is absent, and would be included if it were there.
#[derive(Default, Serialize, Deserialize)]
pub struct Inputs(BTreeMap<OsString, Option<Key>>);

/// Units share their headers, so each is read once.
#[derive(Default)]
pub struct Contents(Mutex<HashMap<OsString, Option<Key>>>);

impl Contents {
    fn of(&self, path: &OsStr) -> Option<Key> {
        let known = || self.0.lock().expect("no thread panics while it looks");
        if let Some(key) = known().get(path) {
            return *key;
        }
        let key = Key::of_file(Path::new(path));
        *known().entry(path.to_owned()).or_insert(key)
    }
}

impl Inputs {
    /// Follows every `#include` to every place where it may lead, whatever condition it is under:
    /// the project's own compiler may read what clang does not.
    pub(crate) fn scan(unit: &Unit, contents: &Contents) -> Inputs {
        let mut inputs = Inputs::default();
        follow_includes(unit, &["-I", "-iquote", "-isystem", "-idirafter"], |path| {
            inputs.add(path, contents).then(|| std::fs::read(path).unwrap_or_default())
        });
        inputs
    }

    /// Says whether the file is there.
    pub(crate) fn add(&mut self, path: &Path, contents: &Contents) -> bool {
        self.0.entry(path.into()).or_insert_with(|| contents.of(path.as_os_str())).is_some()
    }

    pub(crate) fn agree_with(&self, contents: &Contents) -> bool {
        self.0.iter().all(|(path, key)| contents.of(path) == *key)
    }

    /// Looks at the files anew. What was made while one of them changed must not be cached.
    pub fn are_unchanged(&self) -> bool {
        self.agree_with(&Contents::default())
    }

    /// Those that exist.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(_, key)| key.is_some()).map(|(path, _)| Path::new(path))
    }

    /// Whether it matters what this file holds, or that it exists.
    pub fn mention(&self, path: &Path) -> bool {
        self.0.contains_key(path.as_os_str())
    }
}

/// The files that the unit may include and that are no system headers, each with its text.
pub(crate) fn own_files(unit: &Unit) -> Vec<(PathBuf, Vec<u8>)> {
    let mut files = Vec::new();
    follow_includes(unit, &["-I", "-iquote"], |path| {
        // A compiler takes these for system headers even if `-I` names their folder.
        if path.starts_with("/usr/include") && path != unit.source {
            return None;
        }
        let text = std::fs::read(path).ok()?;
        files.push((path.to_owned(), text.clone()));
        Some(text)
    });
    files
}

/// Has `read` give the text of each place once, if there is one. `options` name the folders to look in.
fn follow_includes(unit: &Unit, options: &[&str], mut read: impl FnMut(&Path) -> Option<Vec<u8>>) {
    let folder =
        |flag: &String| options.iter().find_map(|it| flag.strip_prefix(it)).map(PathBuf::from);
    let folders = unit.flags.iter().filter_map(folder);
    let folders = Vec::from_iter(folders.filter(|it| !unit.library_folders.contains(it)));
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
