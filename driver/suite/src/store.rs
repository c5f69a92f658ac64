//! The folder that holds a suite.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use evocov_model::case::UnitSuite;
use evocov_model::{Problem, Result};
use walkdir::WalkDir;

use crate::rebase::rebase;
use crate::side_file::SearchesFile;
use crate::{HEADER, atomic, names, read, read_if_present, records, write};

#[derive(Debug)]
pub struct Store {
    dir: PathBuf,
    side_file: SearchesFile,
    /// The folder itself, locked until this is dropped. A lock file would end up committed.
    _lock: Option<File>,
    /// By unit, the hash of the file as `save` left it, if nobody had edited it meanwhile.
    saved: Mutex<BTreeMap<String, blake3::Hash>>,
}

impl Store {
    /// For readers, who need no lock because files are replaced whole. A missing folder is an empty
    /// suite, and is not created.
    pub fn open(dir: &Path) -> Result<Store> {
        match fs::metadata(dir) {
            Ok(found) if !found.is_dir() => Err(Problem::new(
                dir.display(),
                "this is not a folder",
                "give `--suite` the folder that holds the suite",
            )),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(Problem::io("read", dir, &error))
            }
            _ => Ok(Store {
                dir: dir.to_owned(),
                side_file: SearchesFile::new(dir),
                _lock: None,
                saved: Mutex::default(),
            }),
        }
    }

    /// For writers. Creates the folder, and waits until no other run holds it.
    pub fn lock(dir: &Path) -> Result<Store> {
        let store = Store::open(dir)?;
        fs::create_dir_all(dir).map_err(|error| Problem::io("create", dir, &error))?;
        let lock = atomic::lock_folder(dir)?;
        // With the lock held, any temporary file is one that a killed run left.
        for file in store.files()? {
            if file.file_name().is_some_and(atomic::is_temporary) {
                fs::remove_file(&file).map_err(|error| Problem::io("remove", &file, &error))?;
            }
        }
        Ok(Store { _lock: Some(lock), ..store })
    }

    /// The sorted names of the stored units.
    pub fn units(&self) -> Result<Vec<String>> {
        let unit = |file: &PathBuf| {
            let unit = names::unit_of(file.strip_prefix(&self.dir).ok()?.to_str()?)?;
            // With `-x c` a source can have any name, and only the contents tell.
            (names::is_c_source(&unit) || has_header(file)).then_some(unit)
        };
        let mut units: Vec<_> = self.files()?.iter().filter_map(unit).collect();
        units.sort();
        Ok(units)
    }

    /// Where `unit` is or would be stored: always inside the folder.
    pub fn path(&self, unit: &str) -> PathBuf {
        self.dir.join(names::file_of(unit))
    }

    pub fn load(&self, unit: &str) -> Result<Option<UnitSuite>> {
        let _span = tracing::info_span!("load suite", unit).entered();
        let path = self.path(unit);
        let Some(bytes) = read_if_present(&path)? else { return Ok(None) };
        let mut suite = read::suite(&path, &bytes, unit)?;
        records::add_to(&mut suite, &self.records(unit)?);
        Ok(Some(suite))
    }

    /// The unit's lines in the side file.
    pub fn records(&self, unit: &str) -> Result<String> {
        self.side_file.section(unit)
    }

    /// For a unit whose file has been copied from the store that gave these `records`.
    pub fn set_records(&self, unit: &str, records: &str) -> Result<()> {
        self.side_file.set_section(unit, records)
    }

    /// Stores what a run has changed from `before`, which it loaded, to `after`. What someone has saved in
    /// the file meanwhile stays.
    ///
    /// Never replaces a file that `load` refuses, nor writes one. A file that already means the
    /// same keeps its bytes, with any comments and line endings that people gave it.
    pub fn save(&self, before: &UnitSuite, after: &UnitSuite) -> Result<()> {
        let (unit, path) = (&after.unit, self.path(&after.unit));
        let _span = tracing::info_span!("save suite", unit = %unit).entered();
        let records = records::text(after);
        let has_new_records = records != records::text(before);
        loop {
            let bytes = read_if_present(&path)?;
            let stored = match &bytes {
                Some(bytes) => read::suite(&path, bytes, unit)?,
                None => UnitSuite {
                    unit: unit.clone(),
                    abi: before.abi.clone(),
                    ..UnitSuite::default()
                },
            };
            let stored_text = write::suite(&stored);
            let is_edited = stored_text != write::suite(before);
            if is_edited && stored.abi != before.abi {
                let cause = "it was replaced during the run by tests of another data model";
                return Err(Problem::new(path.display(), cause, "run the command again"));
            }
            let text = if is_edited {
                write::suite(&rebase(before, after, &stored))
            } else {
                write::suite(after)
            };
            // A file of format 1 keeps its records for as long as nothing changes.
            let holds_records = !records::text(&stored).is_empty();
            let is_kept = text == stored_text && !(holds_records && has_new_records);
            let left = match &bytes {
                Some(bytes) if is_kept => bytes,
                _ => {
                    require_readable(&path, &text, unit)?;
                    if !atomic::replace_if_unchanged(&path, bytes.as_deref(), text.as_bytes())? {
                        continue;
                    }
                    text.as_bytes()
                }
            };
            if !(is_kept && holds_records) {
                self.set_records(unit, &records)?;
            }
            let mut saved = self.saved.lock().unwrap_or_else(PoisonError::into_inner);
            if is_edited {
                saved.remove(unit);
            } else {
                saved.insert(unit.clone(), blake3::hash(left));
            }
            return Ok(());
        }
    }

    /// Whether the file holds just what this run has saved, so that the run's results are true of it.
    pub fn is_as_saved(&self, unit: &str) -> bool {
        let now = fs::read(self.path(unit)).map(|bytes| blake3::hash(&bytes));
        let saved = self.saved.lock().unwrap_or_else(PoisonError::into_inner);
        now.is_ok_and(|now| saved.get(unit) == Some(&now))
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in WalkDir::new(&self.dir).min_depth(1) {
            match entry {
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => files.push(entry.into_path()),
                Err(error) => match error.io_error() {
                    Some(cause) if cause.kind() != io::ErrorKind::NotFound => {
                        return Err(Problem::io("read", error.path().unwrap_or(&self.dir), cause));
                    }
                    _ => {}
                },
            }
        }
        Ok(files)
    }
}

fn require_readable(path: &Path, text: &str, unit: &str) -> Result<()> {
    read::suite(path, text.as_bytes(), unit).map(drop).map_err(|problem| {
        Problem::new(
            path.display(),
            format_args!("the new tests cannot be stored: {}", problem.cause),
            "report this as a bug in evocov; the stored tests are unchanged",
        )
    })
}

fn has_header(file: &Path) -> bool {
    let mut start = Vec::new();
    let read = File::open(file).and_then(|file| file.take(64).read_to_end(&mut start));
    read.is_ok() && read::without_bom(&start).starts_with(HEADER.as_bytes())
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;
    use std::time::Duration;

    use evocov_model::case::Test;

    use super::*;

    fn suite(unit: &str) -> UnitSuite {
        UnitSuite { unit: unit.to_owned(), ..UnitSuite::default() }
    }

    #[test]
    fn a_missing_folder_is_empty_and_stays_missing() {
        let temp = tempfile::tempdir().unwrap();
        let dir = temp.path().join("suite");
        let store = Store::open(&dir).unwrap();
        assert_eq!((store.units(), store.load("a.c")), (Ok(vec![]), Ok(None)));
        assert!(!dir.exists());
        fs::write(&dir, "").unwrap();
        assert_eq!(Store::lock(&dir).unwrap_err().cause, "this is not a folder");
    }

    #[test]
    fn units_are_stored_inside_and_listed_without_other_files() {
        let temp = tempfile::tempdir().unwrap();
        let dir = temp.path().join("suite");
        let store = Store::lock(&dir).unwrap();
        let absolute = temp.path().join("abs.c").display().to_string();
        let units = ["../up.c", &absolute, "src/ring.c", "src/ring.c@debug", "table.inc"];
        for unit in units.iter().rev() {
            store.save(&suite(unit), &suite(unit)).unwrap();
            assert_eq!(store.load(unit), Ok(Some(suite(unit))));
        }
        for other in ["evocov.toml", "src/Cargo.toml", "ci.local.toml", "src/ring.c.toml.orig"] {
            fs::write(dir.join(other), "x = 1").unwrap();
        }
        assert_eq!(store.units().unwrap(), units);
        assert_eq!(store.path("src/ring.c"), dir.join("src/ring.c.toml"));
        assert_eq!(temp.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn saving_keeps_a_file_that_is_equivalent_or_damaged() {
        let temp = tempfile::tempdir().unwrap();
        let store = Store::lock(temp.path()).unwrap();
        let edited = write::suite(&suite("a.c")).replace('\n', "  \r\n");
        for (text, is_saved) in [(edited.as_str(), true), ("format = 99", false), ("", false)] {
            fs::write(store.path("a.c"), text).unwrap();
            assert_eq!(store.save(&suite("a.c"), &suite("a.c")).is_ok(), is_saved);
            assert_eq!(fs::read_to_string(store.path("a.c")).unwrap(), text);
        }
    }

    #[test]
    fn records_leave_a_file_of_format_1_once_they_change() {
        let temp = tempfile::tempdir().unwrap();
        let (store, unit) = (Store::lock(temp.path()).unwrap(), "src/ring.c");
        let old_text = include_str!("format_1_upkeep.toml");
        crate::write_if_changed(&store.path(unit), old_text.as_bytes()).unwrap();
        let before = store.load(unit).unwrap().unwrap();
        store.save(&before, &before).unwrap();
        assert_eq!(fs::read_to_string(store.path(unit)).unwrap(), old_text);
        assert!(!store.side_file.path().exists());

        let mut after = before.clone();
        after.searches.reverse();
        after.searches[0].budget += 1;
        store.save(&before, &after).unwrap();
        assert!(!fs::read_to_string(store.path(unit)).unwrap().contains("search"));
        assert_eq!(store.load(unit).unwrap().unwrap(), after);

        // Records that are not as they were written count for nothing, and the tests stay.
        let side = fs::read_to_string(store.side_file.path()).unwrap();
        fs::write(store.side_file.path(), side.replace("distance = 3.0", "infeasible = true"))
            .unwrap();
        assert_eq!(store.load(unit).unwrap().unwrap(), UnitSuite { searches: Vec::new(), ..after });
    }

    #[test]
    fn what_could_not_be_loaded_is_not_saved() {
        let temp = tempfile::tempdir().unwrap();
        let store = Store::lock(temp.path()).unwrap();
        store.save(&suite("a.c"), &suite("a.c")).unwrap();
        let problem =
            store.save(&suite("a.c"), &UnitSuite { tests: vec![Test::default()], ..suite("a.c") });
        assert!(problem.unwrap_err().cause.contains("`name` must be a C identifier"));
        assert_eq!(store.load("a.c"), Ok(Some(suite("a.c"))));
    }

    #[test]
    fn a_second_writer_waits_and_then_clears_up() {
        let temp = tempfile::tempdir().unwrap();
        let first = Store::lock(temp.path()).unwrap();
        let leftover = temp.path().join(".evocov-Ab12Cd.tmp");
        fs::write(&leftover, "half").unwrap();
        let (locked, second) = mpsc::channel();
        std::thread::scope(|scope| {
            scope.spawn(|| locked.send(Store::lock(temp.path())).is_ok());
            assert!(second.recv_timeout(Duration::from_millis(200)).is_err());
            assert_eq!(Store::open(temp.path()).unwrap().units(), Ok(vec![]));
            assert!(leftover.exists());
            drop(first);
            second.recv().unwrap().unwrap();
        });
        assert_eq!(temp.path().read_dir().unwrap().count(), 0);
    }
}
