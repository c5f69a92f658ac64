//! Gives each path one spelling, so that paths can be compared.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

use evocov_model::{Problem, Result};

/// Normalises absolute paths, which need not exist.
///
/// Links to folders are resolved, as they are in the current folder that the system reports. A link
/// to a file is kept: `#include "x.h"` looks beside the link, not beside its target.
#[derive(Default)]
pub(crate) struct PathNormaliser {
    /// The folders that have been resolved. A large database repeats the same ones thousands of
    /// times.
    folders: HashMap<PathBuf, PathBuf>,
}

impl PathNormaliser {
    pub(crate) fn folder(&mut self, path: &Path) -> PathBuf {
        self.folders.entry(path.to_owned()).or_insert_with(|| resolve(path)).clone()
    }

    pub(crate) fn file(&mut self, path: &Path) -> PathBuf {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => self.folder(parent).join(name),
            _ => self.folder(path),
        }
    }
}

fn resolve(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            resolved.pop();
        } else {
            resolved.push(component);
            if resolved.is_symlink() {
                resolved = resolved.canonicalize().unwrap_or(resolved);
            }
        }
    }
    resolved
}

pub(crate) fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().map_err(|error| {
        Problem::new("the current folder", error, "change to a folder that exists")
    })
}

/// The folder that holds `file`.
pub(crate) fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// A program as a shell in `folder` would read its name: only a name with a slash is a path.
pub(crate) fn program(name: &Path, folder: &Path) -> PathBuf {
    if name.is_relative() && name.components().count() > 1 {
        PathNormaliser::default().file(&folder.join(name))
    } else {
        name.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn missing_paths_are_normalised_by_their_text() {
        let file = PathNormaliser::default().file(Path::new("/no/such/./build/../src//a.c"));
        assert_eq!(file.to_str(), Some("/no/such/src/a.c"));
    }

    #[test]
    fn links_to_folders_are_resolved_and_links_to_files_are_kept() {
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path().canonicalize().unwrap();
        std::fs::create_dir_all(top.join("real/build")).unwrap();
        std::fs::write(top.join("b.c"), "").unwrap();
        symlink(top.join("real/build"), top.join("link")).unwrap();
        symlink(top.join("b.c"), top.join("real/a.c")).unwrap();
        assert_eq!(PathNormaliser::default().file(&top.join("link/../a.c")), top.join("real/a.c"));
    }

    #[test]
    fn only_a_program_with_a_slash_is_a_path() {
        let folder = Path::new("/no/such/build");
        assert_eq!(program(Path::new("gcc"), folder), Path::new("gcc"));
        assert_eq!(program(Path::new("./cc"), folder), Path::new("/no/such/build/cc"));
        assert_eq!(program(Path::new("../bin/cc"), folder), Path::new("/no/such/bin/cc"));
    }
}
