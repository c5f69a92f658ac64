//! The committed suite, and the build's own copy of it, to which tests are added.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};
use evocov_suite::{Store, write_if_changed};

pub struct Suites {
    pub committed: Store,
    /// The committed files as they were when the build's copy started from them.
    pub start: Store,
    pub own: Store,
}

impl Suites {
    /// Starts a unit's copy afresh if its committed file has changed, come or gone.
    pub fn follow(&self, unit: &str) -> Result<()> {
        let committed = read(&self.committed.path(unit))?;
        let is_lost = committed.is_some() && !self.own.path(unit).exists();
        if committed != read(&self.start.path(unit))? || is_lost {
            // So that a fault is reported in the file that the user can mend.
            self.committed.load(unit)?;
            replace(self.own.path(unit), &committed)?;
            replace(self.start.path(unit), &committed)?;
        }
        Ok(())
    }

    /// Says whether the committed file has changed.
    pub fn commit(&self, unit: &str) -> Result<bool> {
        let own = read(&self.own.path(unit))?;
        let is_new = own.is_some() && own != read(&self.committed.path(unit))?;
        if is_new {
            replace(self.committed.path(unit), &own)?;
            replace(self.start.path(unit), &own)?;
        }
        Ok(is_new)
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|error| Problem::io("read", path, &error)),
    }
}

fn replace(path: PathBuf, bytes: &Option<Vec<u8>>) -> Result<()> {
    match bytes {
        Some(bytes) => write_if_changed(&path, bytes),
        None if path.exists() => {
            fs::remove_file(&path).map_err(|error| Problem::io("remove", &path, &error))
        }
        None => Ok(()),
    }
}
