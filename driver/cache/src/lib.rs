//! What is kept between runs, under a key of all that it was made from.
//!
//! The cache only saves time. An entry that is damaged, or a folder that cannot be written, is
//! the same as no entry.

mod key;

use std::fs::{self, DirBuilder, File};
use std::io::{Read, Seek, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use key::Key;

const VARIABLE: &str = "EVOCOV_CACHE";
const MOST_BYTES: u64 = 1 << 30;
const TRIM_INTERVAL: Duration = Duration::from_secs(600);

pub struct Cache {
    folder: Option<PathBuf>,
    /// The key of this program, since another version may make anything differently.
    program: Key,
}

/// One place in the cache. While it is held, others who want it wait, and so need not make it too.
pub struct CacheEntry {
    /// It is `None` if the cache keeps nothing.
    file: Option<File>,
}

impl Cache {
    /// Opens the cache in `$EVOCOV_CACHE`, else in `preferred`, else in the user's own cache folder.
    pub fn open(preferred: Option<&Path>) -> Cache {
        let variable =
            |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let users =
            || variable("XDG_CACHE_HOME").or(std::env::home_dir().map(|home| home.join(".cache")));
        let folder = variable(VARIABLE).or(preferred.map(Path::to_owned));
        Cache::at(folder.or_else(|| Some(users()?.join("evocov"))))
    }

    /// With no folder, it keeps nothing.
    pub fn at(folder: Option<PathBuf>) -> Cache {
        // Objects from here are run, so nobody else may put them there.
        let create =
            |path: &PathBuf| DirBuilder::new().recursive(true).mode(0o700).create(path).is_ok();
        let folder = folder.filter(create);
        if let Some(folder) = folder.as_ref().filter(|path| is_due_for_trimming(path)) {
            trim(folder, MOST_BYTES);
        }
        Cache { folder, program: Key::of_program(&std::env::current_exe().unwrap_or_default()) }
    }

    /// The holder must not wait for a thread that may want the same entry.
    pub fn entry(&self, key: &impl Serialize) -> CacheEntry {
        let open = |folder: &PathBuf| {
            let path = folder.join(Key::of(&(self.program, key)).to_string());
            let mut options = File::options();
            let file =
                options.read(true).write(true).create(true).truncate(false).open(path).ok()?;
            file.lock().ok().map(|()| file)
        };
        CacheEntry { file: self.folder.as_ref().and_then(open) }
    }
}

impl CacheEntry {
    pub fn bytes(&mut self) -> Option<Vec<u8>> {
        let (file, mut bytes) = (self.file.as_mut()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(size_of::<Key>())?);
        let _ = file.set_modified(SystemTime::now());
        (Key::of_bytes(&bytes).0[..] == checksum).then_some(bytes)
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Option<T> {
        decode(&self.bytes()?)
    }

    pub fn store_bytes(self, bytes: &[u8]) {
        let write = |mut file: File| {
            file.set_len(0)?;
            file.rewind()?;
            file.write_all(bytes)?;
            file.write_all(&Key::of_bytes(bytes).0)
        };
        let _ = self.file.map(write);
    }

    pub fn store(self, value: &impl Serialize) {
        self.store_bytes(&encode(value));
    }
}

/// For this very program to read back: the layout is no format.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("cached types have known lengths, and paths are OsStrings")
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

/// The items in an order of this process's own. Runs that need the same entries at once then
/// share the work, rather than queue for each entry in turn.
pub fn scattered<T: Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    Vec::from_iter(std::collections::HashSet::<T>::from_iter(items))
}

fn is_due_for_trimming(folder: &Path) -> bool {
    let marker = folder.join("trimmed");
    let age = marker
        .metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
        .and_then(|time| time.elapsed().ok());
    // Only its time is set, in case the folder is the user's and so is a file of this name.
    let touch =
        || File::options().append(true).create(true).open(&marker)?.set_modified(SystemTime::now());
    age.is_none_or(|age| age > TRIM_INTERVAL) && touch().is_ok()
}

/// Removes the entries that were used longest ago. Other files are not ours, even if a hash is their name.
fn trim(folder: &Path, most_bytes: u64) {
    let describe = |entry: fs::DirEntry| {
        blake3::Hash::from_hex(entry.file_name().as_encoded_bytes()).ok()?;
        let file = entry.metadata().ok()?;
        Some((file.modified().ok()?, file.len().max(4096), entry.path()))
    };
    let mut entries =
        Vec::from_iter(folder.read_dir().into_iter().flatten().flatten().filter_map(describe));
    entries.sort_unstable();
    let mut kept = 0;
    for (_, size, path) in entries.into_iter().rev() {
        kept += size;
        let is_entry = || {
            path.metadata().is_ok_and(|file| file.len() == 0)
                || CacheEntry { file: File::open(&path).ok() }.bytes().is_some()
        };
        if kept > most_bytes && is_entry() {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entries(folder: &Path) -> Vec<PathBuf> {
        let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        paths.filter(|path| path.file_name().unwrap().len() == 64).collect()
    }

    #[test]
    fn a_value_comes_back_unless_it_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(Some(folder.path().into()));
        cache.entry(&"a").store(&(1u8, "one"));
        assert_eq!(cache.entry(&"a").value(), Some((1u8, "one".to_owned())));
        let path = &entries(folder.path())[0];
        let mut bytes = fs::read(path).unwrap();
        bytes[0] = 2;
        fs::write(path, bytes).unwrap();
        assert_eq!(cache.entry(&"a").bytes(), None);
        assert_eq!(cache.entry(&"b").bytes(), None);
    }

    #[test]
    fn a_folder_that_cannot_be_made_keeps_nothing() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let cache = Cache::at(Some(file.path().join("below")));
        cache.entry(&1).store(&2);
        assert_eq!(cache.entry(&1).bytes(), None);
    }

    #[test]
    fn trimming_keeps_what_was_used_last_and_what_is_not_ours() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::at(Some(folder.path().into()));
        for key in 0..3 {
            cache.entry(&key).store(&key);
        }
        fs::write(folder.path().join("notes.txt"), "mine").unwrap();
        for path in entries(folder.path()) {
            File::open(path).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        let blob = folder.path().join("a".repeat(64));
        fs::write(&blob, "mine").unwrap();
        File::open(&blob).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        cache.entry(&1).bytes().unwrap();
        trim(folder.path(), 5000);
        fs::remove_file(blob).unwrap();
        assert_eq!(entries(folder.path()).len(), 1);
        assert_eq!(cache.entry(&1).value(), Some(1));
        assert!(folder.path().join("notes.txt").exists());
    }
}
