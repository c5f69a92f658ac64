//! The one file in which a suite keeps what is no test: a section of lines for each unit.
//!
//! Units are saved by several threads and, in a CMake build, by several processes. Each replaces its own
//! section under a lock, and sections are sorted, so the order of the saves cannot show in the bytes.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use evocov_model::{Problem, Result};

use crate::atomic::write_unsynced;
use crate::{names, read_if_present};

const NAME: &str = "evocov-searches.txt";
const HEADER: &str = "# What evocov remembers of its searches. It is safe to delete this file.\n";

/// The lines of each section, by the name of its unit's file.
type Sections = BTreeMap<String, String>;
/// Tells one version of the file from another.
type FileStamp = (u64, u64, i64, i64);

#[derive(Debug)]
pub(crate) struct SearchesFile {
    dir: PathBuf,
    /// Every unit asks for its section, and a large project's file must not be read for each.
    last_read: Mutex<Option<(FileStamp, Arc<Sections>)>>,
}

impl SearchesFile {
    pub fn new(dir: &Path) -> Self {
        Self { dir: dir.to_owned(), last_read: Mutex::default() }
    }

    pub fn path(&self) -> PathBuf {
        self.dir.join(NAME)
    }

    /// It is empty if the unit has none.
    pub fn section(&self, unit: &str) -> Result<String> {
        let Ok(metadata) = fs::metadata(self.path()) else { return Ok(String::new()) };
        let mut last_read = self.last_read.lock().unwrap_or_else(PoisonError::into_inner);
        let sections = match &*last_read {
            Some((known, sections)) if *known == stamp(&metadata) => sections.clone(),
            _ => last_read.insert((stamp(&metadata), Arc::new(self.read()?))).1.clone(),
        };
        Ok(sections.get(&heading(unit)).cloned().unwrap_or_default())
    }

    /// Replaces a unit's section, and drops those whose units have no file any more.
    pub fn set_section(&self, unit: &str, lines: &str) -> Result<()> {
        if self.section(unit)? == lines {
            return Ok(());
        }
        let path = self.path();
        let _lock = lock(&path).map_err(|error| Problem::io("lock", &path, &error))?;
        let mut sections = self.read()?;
        sections.insert(heading(unit), lines.to_owned());
        sections.retain(|file, lines| !lines.is_empty() && self.dir.join(file).exists());
        let written = if sections.is_empty() {
            fs::remove_file(&path).map_err(|error| Problem::io("remove", &path, &error))
        } else {
            let texts = sections.iter().map(|(file, lines)| format!("\n[{file}]\n{lines}"));
            write_unsynced(&path, (HEADER.to_owned() + &String::from_iter(texts)).as_bytes())
        };
        *self.last_read.lock().unwrap_or_else(PoisonError::into_inner) = None;
        written
    }

    fn read(&self) -> Result<Sections> {
        let bytes = read_if_present(&self.path())?.unwrap_or_default();
        let (mut sections, mut current) = (Sections::new(), None);
        for line in String::from_utf8_lossy(&bytes).lines().filter(|line| !line.is_empty()) {
            match line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
                Some(file) => current = Some(sections.entry(file.to_owned()).or_default()),
                None => current.iter_mut().for_each(|lines| lines.extend([line, "\n"])),
            }
        }
        Ok(sections)
    }
}

fn heading(unit: &str) -> String {
    names::file_of(unit)
}

fn stamp(metadata: &Metadata) -> FileStamp {
    (metadata.ino(), metadata.len(), metadata.mtime(), metadata.mtime_nsec())
}

/// Locks the file itself, since the folder's lock may be held by this very run. A writer replaces the
/// file, so a lock counts only if it is on the file that is there now.
fn lock(path: &Path) -> io::Result<File> {
    loop {
        let file = File::options().append(true).create(true).open(path)?;
        file.lock()?;
        let locked = file.metadata()?.ino();
        if fs::metadata(path).is_ok_and(|now| now.ino() == locked) {
            return Ok(file);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writers_at_once_lose_nothing_and_leave_the_same_bytes() {
        let units = Vec::from_iter((0..24).map(|number| format!("u{number}.c")));
        let texts = [true, false].map(|is_parallel| {
            let temp = tempfile::tempdir().unwrap();
            let save = |unit: &String| {
                fs::write(temp.path().join(heading(unit)), "").unwrap();
                SearchesFile::new(temp.path()).set_section(unit, &format!("of {unit}\n")).unwrap();
            };
            std::thread::scope(|scope| {
                for unit in &units {
                    if is_parallel { drop(scope.spawn(|| save(unit))) } else { save(unit) }
                }
            });
            let side = SearchesFile::new(temp.path());
            assert_eq!(side.section("u7.c").unwrap(), "of u7.c\n");
            fs::read_to_string(side.path()).unwrap()
        });
        assert_eq!(texts[0], texts[1]);
    }
}
