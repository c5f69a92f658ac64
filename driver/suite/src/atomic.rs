//! Replaces a file so that a reader, or a crash, sees all of the old bytes or all of the new.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use evocov_model::{Problem, Result};
use tempfile::NamedTempFile;

const TEMPORARY_PREFIX: &str = ".evocov-";
const TEMPORARY_SUFFIX: &str = ".tmp";

/// Makes the file at `path` hold `bytes`, creating its folders. If that fails, the old file stays.
///
/// An identical file is left alone, so that a build tool sees nothing to redo.
pub fn write_if_changed(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = match fs::metadata(path) {
        // A rename would replace a pipe or a device instead of writing to it.
        Ok(old) if !old.is_file() => fs::write(path, bytes),
        Ok(old) if old.len() == bytes.len() as u64 && holds(path, bytes) => Ok(()),
        _ => replace(path, bytes, || true).map(drop),
    };
    written.map_err(|error| Problem::io("write", path, &error))
}

/// As `write_if_changed`, but only if the file still holds `old`, or is still missing. Says whether it did.
pub(crate) fn replace_if_unchanged(path: &Path, old: Option<&[u8]>, bytes: &[u8]) -> Result<bool> {
    let is_unchanged = || match old {
        Some(old) => holds(path, old),
        None => !path.exists(),
    };
    replace(path, bytes, is_unchanged).map_err(|error| Problem::io("write", path, &error))
}

/// For files that come in thousands and can be made again: it does not wait for the disk.
pub(crate) fn write_unsynced(path: &Path, bytes: &[u8]) -> Result<()> {
    let written = draft(path, bytes).and_then(|draft| Ok(draft.persist(path)?));
    written.map(drop).map_err(|error| Problem::io("write", path, &error))
}

/// The contents of a file, if there is one.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).map_err(|error| Problem::io("read", path, &error)),
    }
}

/// Waits until no other run holds the folder, and holds it until the result is dropped.
pub(crate) fn lock_folder(dir: &Path) -> Result<File> {
    let lock = || {
        let folder = File::open(dir)?;
        match folder.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                // A silent wait would look like a hang.
                let _ = writeln!(io::stderr(), "{}: waiting for another evocov run", dir.display());
                folder.lock()?;
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
        Ok(folder)
    };
    lock().map_err(|error| Problem::io("lock", dir, &error))
}

/// Whether a file of this name is a half-written one of ours.
pub(crate) fn is_temporary(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX)
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::read(path).is_ok_and(|old| old == bytes)
}

/// `may_replace` is asked at the last moment, after the wait for the disk.
fn replace(path: &Path, bytes: &[u8], may_replace: impl Fn() -> bool) -> io::Result<bool> {
    // A link stays a link: it is its target that is replaced.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let draft = draft(&target, bytes)?;
    draft.as_file().sync_all()?;
    if !may_replace() {
        return Ok(false);
    }
    draft.persist(&target)?;
    // Not every file system can sync a folder, and either version of the file is whole.
    let _ = File::open(folder_of(&target)).and_then(|folder| folder.sync_all());
    Ok(true)
}

/// A temporary file beside `path`, with the permissions that `path` has or would get.
fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    fs::create_dir_all(folder_of(path))?;
    let mut draft = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .suffix(TEMPORARY_SUFFIX)
        // The umask narrows this, as for any new file; the default would be 0600.
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder_of(path))?;
    draft.as_file_mut().write_all(bytes)?;
    if let Ok(old) = fs::metadata(path) {
        // Not every file system has permissions.
        let _ = draft.as_file().set_permissions(old.permissions());
    }
    Ok(draft)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_new_file_gets_its_folders_and_ordinary_permissions() {
        let dir = tempfile::tempdir().unwrap();
        let (path, plain) = (dir.path().join("a/b/file"), dir.path().join("plain"));
        write_if_changed(&path, b"one").unwrap();
        fs::write(&plain, "").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"one");
        assert_eq!(path.metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());
        assert_eq!(dir.path().join("a/b").read_dir().unwrap().count(), 1);
    }

    #[test]
    fn only_a_change_touches_the_file_and_never_in_place() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("file");
        write_if_changed(&path, b"one").unwrap();
        let mut old = File::open(&path).unwrap();
        old.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        write_if_changed(&path, b"one").unwrap();
        assert_eq!(path.metadata().unwrap().modified().unwrap(), SystemTime::UNIX_EPOCH);

        write_if_changed(&path, b"two").unwrap();
        let mut seen = String::new();
        old.read_to_string(&mut seen).unwrap();
        assert_eq!((seen.as_str(), fs::read(&path).unwrap().as_slice()), ("one", &b"two"[..]));
    }

    #[test]
    fn a_link_stays_a_link() {
        let dir = tempfile::tempdir().unwrap();
        let (link, target) = (dir.path().join("link"), dir.path().join("target"));
        fs::write(&target, "one").unwrap();
        std::os::unix::fs::symlink(&target, &link).unwrap();
        write_if_changed(&link, b"two").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(&target).unwrap(), b"two");
    }

    #[test]
    fn a_failure_names_the_file() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("file"), "").unwrap();
        for path in [dir.path().join("file/below"), dir.path().to_owned()] {
            let problem = write_if_changed(&path, b"x").unwrap_err();
            assert_eq!(problem.place, path.display().to_string());
            assert!(problem.cause.starts_with("cannot write it"), "{problem}");
        }
    }
}
