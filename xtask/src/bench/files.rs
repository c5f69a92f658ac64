//! File operations whose failures are `Problem`s.

use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};
use tempfile::TempDir;

pub fn temporary_folder() -> Result<TempDir> {
    tempfile::tempdir().map_err(|error| Problem::io("write in", &std::env::temp_dir(), &error))
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    path.canonicalize().map_err(|error| Problem::io("find", path, &error))
}

pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).map_err(|error| Problem::io("read", path, &error))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    std::fs::write(path, content).map_err(|error| Problem::io("write", path, &error))
}

pub fn make_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path).map_err(|error| Problem::io("create", path, &error))
}

/// The files directly in `folder` with this extension, sorted.
pub fn list(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let listing =
        folder.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listing.map_err(|error| Problem::io("list", folder, &error))?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    Ok(paths)
}

pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
