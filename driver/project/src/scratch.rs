//! Temporary folders. One that a killed run has left is removed by the next, unless the user
//! has asked to keep it.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use evocov_model::{Problem, Result};
use tempfile::TempDir;

const PREFIX: &str = "evocov-";
/// The file on which a folder's owner holds a lock. It gets this name only once it is locked.
const MARK: &str = ".evocov-scratch";

/// While this lives, new scratch folders are never removed, by this run or by a later one.
pub struct KeptScratch(());

impl KeptScratch {
    pub fn start() -> Self {
        *kept_folders() = Some(Vec::new());
        Self(())
    }

    /// Gives the folders that were kept.
    pub fn finish(self) -> Vec<PathBuf> {
        kept_folders().take().unwrap_or_default()
    }
}

impl Drop for KeptScratch {
    fn drop(&mut self) {
        *kept_folders() = None;
    }
}

/// Holds `None` unless folders are being kept.
fn kept_folders() -> MutexGuard<'static, Option<Vec<PathBuf>>> {
    static KEPT: Mutex<Option<Vec<PathBuf>>> = Mutex::new(None);
    KEPT.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    /// A folder from which programs can be run.
    pub fn new() -> Result<Self> {
        Self::create(true)
    }

    /// A folder for files that are only read, which may be on any file system.
    pub fn for_data() -> Result<Self> {
        Self::create(false)
    }

    fn create(must_run_programs: bool) -> Result<Self> {
        static SWEEP: Once = Once::new();
        SWEEP.call_once(|| remove_abandoned(&std::env::temp_dir()));
        let make = || {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
            let mode = Permissions::from_mode(0o700);
            let mark = tempfile::Builder::new().permissions(mode).tempfile_in(&folder)?;
            mark.as_file().lock()?;
            Ok(Self { _lock: mark.persist(folder.path().join(MARK))?, folder })
        };
        let parent = std::env::temp_dir();
        let mut scratch = make().map_err(|error| Problem::io("write in", &parent, &error))?;
        // The mark may be executed by its mode, so only the file system can forbid that.
        if must_run_programs && which::which(scratch.path().join(MARK)).is_err() {
            return Err(Problem::new(
                parent.display(),
                "programs may not run from this folder, as its file system is mounted with noexec",
                "point TMPDIR at a folder where they may",
            ));
        }
        if let Some(kept) = &mut *kept_folders() {
            // Without its mark, no later run takes the folder for an abandoned one.
            let mark = scratch.path().join(MARK);
            std::fs::remove_file(&mark).map_err(|error| Problem::io("remove", &mark, &error))?;
            scratch.folder.disable_cleanup(true);
            kept.push(scratch.path().to_owned());
        }
        Ok(scratch)
    }

    /// Whether the user has asked to keep scratch files. One that is removed early to save space
    /// must then stay.
    pub fn keeps_files() -> bool {
        kept_folders().is_some()
    }

    /// A command whose own temporary files go into this folder, since a compiler that is killed
    /// leaves them behind.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env("TMPDIR", self.path());
        command
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_abandoned(parent: &Path) {
    for entry in std::fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry.file_type().is_ok_and(|kind| kind.is_dir());
        let mark = entry.path().join(MARK);
        if is_ours && mark.is_file() && File::open(mark).is_ok_and(|file| file.try_lock().is_ok()) {
            // What cannot be removed is another user's.
            _ = std::fs::remove_dir_all(entry.path());
        }
    }
}
