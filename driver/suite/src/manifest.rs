//! The record of the files that evocov has written in a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use evocov_model::{Problem, Result};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

use crate::write_if_changed;

const FILE_NAME: &str = ".evocov-manifest";
const HEADER: &str = "# The files that evocov wrote here, and may replace. Commit this with them.";
const ESCAPED: &AsciiSet = &CONTROLS.add(b'%').add(b' ');

/// Its lines have the form `DIGEST PRODUCT PATH`.
pub(crate) struct Manifest {
    path: PathBuf,
    files: BTreeMap<PathBuf, BTreeSet<WrittenFile>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct WrittenFile {
    product: String,
    digest: String,
}

/// The same for both kinds of line ending, since git may convert them.
pub(crate) fn digest(bytes: &[u8]) -> String {
    let mut hasher = blake3::Hasher::new();
    for line in bytes.split_inclusive(|byte| *byte == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(text) => hasher.update(text).update(b"\n"),
            None => hasher.update(line),
        };
    }
    hasher.finalize().to_hex()[..32].to_owned()
}

impl Manifest {
    /// A line that makes no sense, as after a merge, vouches for no file.
    pub fn read(folder: &Path, remedy: &str) -> Result<Self> {
        let path = folder.join(FILE_NAME);
        let text = match std::fs::read(&path) {
            Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            Err(error) => return Err(Problem::io("read", &path, &error)),
        };
        if !text.is_empty() && !text.contains(HEADER) {
            return Err(Problem::new(path.display(), "evocov did not write this file", remedy));
        }
        let mut files = BTreeMap::<_, BTreeSet<_>>::new();
        for line in text.lines() {
            let [digest, product, name] = Vec::from_iter(line.split(' '))[..] else { continue };
            let name = PathBuf::from(OsStr::from_bytes(&Vec::from_iter(percent_decode_str(name))));
            if name.components().all(|part| matches!(part, Component::Normal(_))) {
                let version =
                    WrittenFile { product: product.to_owned(), digest: digest.to_owned() };
                files.entry(name).or_default().insert(version);
            }
        }
        Ok(Self { path, files })
    }

    pub fn write(&self) -> Result<()> {
        let mut text = format!("{HEADER}\n");
        for (name, versions) in &self.files {
            let name = percent_encode(name.as_os_str().as_bytes(), ESCAPED);
            for WrittenFile { product, digest } in versions {
                text += &format!("{digest} {product} {name}\n");
            }
        }
        let is_current =
            std::fs::read(&self.path).is_ok_and(|old| digest(&old) == digest(text.as_bytes()));
        if is_current { Ok(()) } else { write_if_changed(&self.path, text.as_bytes()) }
    }

    pub fn knows(&self, product: &str) -> bool {
        self.files.values().flatten().any(|version| version.product == product)
    }

    pub fn has(&self, name: &Path) -> bool {
        self.files.contains_key(name)
    }

    pub fn lists(&self, name: &Path, digest: &str) -> bool {
        self.files.get(name).into_iter().flatten().any(|version| version.digest == digest)
    }

    /// The files that no other product has.
    pub fn only_of(&self, product: &str) -> impl Iterator<Item = &Path> {
        let is_alone = move |versions: &BTreeSet<WrittenFile>| {
            versions.iter().all(|version| version.product == product)
        };
        self.files.iter().filter(move |(_, versions)| is_alone(versions)).map(|(name, _)| &**name)
    }

    pub fn add(&mut self, product: &str, digests: &[(&PathBuf, String)]) {
        for (name, digest) in digests {
            let version = WrittenFile { product: product.to_owned(), digest: digest.clone() };
            self.files.entry((*name).clone()).or_default().insert(version);
        }
    }

    pub fn forget(&mut self, product: &str) {
        for versions in self.files.values_mut() {
            versions.retain(|version| version.product != product);
        }
        self.files.retain(|_, versions| !versions.is_empty());
    }
}
