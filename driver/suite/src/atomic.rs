//! Replaces a file so that a reader, or a crash, sees all of the old bytes or all of the new.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use evocov_model::{Problem, Result};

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
        // A link stays a link: it is its target that is replaced.
        Ok(_) => fs::canonicalize(path).and_then(|target| replace(&target, bytes)),
        Err(_) => replace(path, bytes),
    };
    written.map_err(|error| Problem::io("write", path, &error))
}

/// Whether a file of this name is a half-written one of ours.
pub(crate) fn is_temporary(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    name.starts_with(TEMPORARY_PREFIX) && name.ends_with(TEMPORARY_SUFFIX)
}

fn holds(path: &Path, bytes: &[u8]) -> bool {
    fs::read(path).is_ok_and(|old| old == bytes)
}

fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut temporary = tempfile::Builder::new()
        .prefix(TEMPORARY_PREFIX)
        .suffix(TEMPORARY_SUFFIX)
        // The umask narrows this, as for any new file; the default would be 0600.
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    temporary.as_file_mut().write_all(bytes)?;
    temporary.as_file().sync_all()?;
    temporary.persist(path)?;
    // Not every file system can sync a folder, and either version of the file is whole.
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
    Ok(())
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
