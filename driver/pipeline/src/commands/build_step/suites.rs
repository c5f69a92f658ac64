//! The committed suite, and the build's own copy of it, to which tests are added.

use std::fs;
use std::path::PathBuf;

use evocov_model::case::UnitSuite;
use evocov_model::{Problem, Result};
use evocov_suite::{Store, read_if_present as read, write_if_changed};

pub struct SuiteCopies {
    pub committed: Store,
    /// The committed files as they were when the build's copy started from them.
    pub start: Store,
    pub own: Store,
}

impl SuiteCopies {
    /// Starts a unit's copy afresh if its committed file has changed, come or gone.
    pub fn follow(&self, unit: &str) -> Result<()> {
        let committed = read(&self.committed.path(unit))?;
        let is_lost = committed.is_some() && !self.own.path(unit).exists();
        if committed != read(&self.start.path(unit))? || is_lost {
            // So that a fault is reported in the file that the user can mend.
            self.committed.load(unit)?;
            for copy in [&self.own, &self.start] {
                replace(copy.path(unit), &committed)?;
                copy.set_records(unit, &self.committed.records(unit)?)?;
            }
        }
        Ok(())
    }

    /// Stores what the build has made of a unit's tests, and keeps any edit that the committed file has
    /// had since the copy started from it. Says whether that file has changed.
    pub fn commit(&self, unit: &str) -> Result<bool> {
        let Some(own) = self.own.load(unit)? else { return Ok(false) };
        let start = self.start.load(unit)?.unwrap_or_else(|| UnitSuite {
            unit: own.unit.clone(),
            abi: own.abi.clone(),
            ..UnitSuite::default()
        });
        let old = read(&self.committed.path(unit))?;
        self.committed.save(&start, &own)?;
        self.follow(unit)?;
        Ok(read(&self.committed.path(unit))? != old)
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
