//! A folder of generated files that people may also put their own in, or edit.
//!
//! A manifest in the folder says what was written. Only a file that still is as the manifest says is
//! ever replaced or removed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};
use walkdir::WalkDir;

use crate::atomic::{self, write_if_changed};
use crate::manifest::{Manifest, digest};

/// Where the files of a folder without a manifest are kept, since nobody knows if they were edited.
const SET_ASIDE: &str = ".evocov-replaced";
const MOST_NAMED: usize = 10;

/// One way of filling a folder. Several may share one, and each removes only its own files.
pub struct Product {
    /// A word for the manifest.
    pub name: &'static str,
    /// What to do about a file of the user's that is in the way.
    pub remedy: &'static str,
    /// A file that it always writes. If that looks generated and the manifest does not know the
    /// product, the folder is from before there were manifests, or has lost its own.
    pub main_file: &'static str,
    /// Whether a file of this name, within the folder, and with these contents looks generated.
    pub looks_generated: fn(&str, &[u8]) -> bool,
    /// The subfolders in which it writes files that have no mark to tell them by.
    pub unmarked: &'static [&'static str],
}

/// All that a folder is to hold. Nothing is written until `write`.
pub struct Folder {
    path: PathBuf,
    product: &'static Product,
    /// By their paths within the folder.
    files: BTreeMap<PathBuf, Vec<u8>>,
    /// Those of them that the user has changed in a way that is foreseen.
    spared: BTreeSet<PathBuf>,
}

/// What `write` will do, by paths within the folder.
#[derive(Default)]
struct FolderUpdate {
    to_write: Vec<PathBuf>,
    to_remove: Vec<PathBuf>,
    to_set_aside: Vec<PathBuf>,
    /// No longer generated, but edited.
    to_leave: Vec<PathBuf>,
}

enum Found {
    Nothing,
    File(Vec<u8>),
    /// A link, which evocov never makes, with what it leads to.
    Link(Option<Vec<u8>>),
    Other,
}

impl Folder {
    pub fn new(path: &Path, product: &'static Product) -> Self {
        Self { path: path.to_owned(), product, files: BTreeMap::new(), spared: BTreeSet::new() }
    }

    /// `name` is a path within the folder.
    pub fn add(&mut self, name: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) {
        self.files.insert(name.as_ref().components().collect(), bytes.into());
    }

    /// Leaves as it is a file that was added, because what is there serves as well.
    pub fn spare(&mut self, name: &str) {
        self.spared.insert(name.into());
    }

    /// Writes what has changed, and removes what the product no longer has. If a file is in the way
    /// that evocov did not write, or that was changed since, nothing is written.
    pub fn write(self) -> Result<()> {
        let folder = &self.path;
        let _span = tracing::info_span!(
            "write folder",
            product = self.product.name,
            files = self.files.len()
        )
        .entered();
        fs::create_dir_all(folder).map_err(|error| Problem::io("create", folder, &error))?;
        // Not every file system can lock a folder, and only a second run at the same time needs it.
        let _lock = atomic::lock_folder(folder).ok();
        let mut manifest = Manifest::read(folder, self.product.remedy)?;
        let plan = self.plan(&manifest)?;

        self.set_aside(&plan.to_set_aside)?;
        // A run that is cut short leaves some old files and some new, so both are listed meanwhile.
        let digests = Vec::from_iter(self.files.iter().map(|(name, bytes)| (name, digest(bytes))));
        manifest.add(self.product.name, &digests);
        manifest.write()?;
        for name in &plan.to_remove {
            let path = folder.join(name);
            fs::remove_file(&path).map_err(|error| Problem::io("remove", &path, &error))?;
            self.remove_empty_parents(name);
        }
        for name in &plan.to_write {
            atomic::write_unsynced(&folder.join(name), &self.files[name])?;
        }
        manifest.forget(self.product.name);
        manifest.add(self.product.name, &digests);
        manifest.write()?;
        for name in &plan.to_leave {
            note(
                &folder.join(name),
                "evocov no longer writes this file; it stays, since it was changed",
            );
        }
        Ok(())
    }

    fn plan(&self, manifest: &Manifest) -> Result<FolderUpdate> {
        let (product, mut plan) = (self.product, FolderUpdate::default());
        let is_unrecorded = !manifest.knows(product.name) && self.has_generated_main_file();
        let mut obstacles = Vec::new();
        for (name, wanted) in self.files.iter().filter(|(name, _)| !self.spared.contains(*name)) {
            match self.find(name)? {
                Found::Nothing => plan.to_write.push(name.clone()),
                Found::File(bytes) | Found::Link(Some(bytes))
                    if bytes == *wanted || digest(&bytes) == digest(wanted) => {}
                Found::File(bytes) if manifest.lists(name, &digest(&bytes)) => {
                    plan.to_write.push(name.clone());
                }
                Found::File(bytes) if is_unrecorded && self.may_be_generated(name, &bytes) => {
                    plan.to_set_aside.push(name.clone());
                    plan.to_write.push(name.clone());
                }
                _ => obstacles.push(name),
            }
        }
        if !obstacles.is_empty() {
            return Err(self.refusal(manifest, &obstacles));
        }
        for name in manifest.only_of(product.name) {
            if self.files.contains_key(name) {
                continue;
            }
            match self.find(name)? {
                Found::Nothing => {}
                Found::File(bytes) if manifest.lists(name, &digest(&bytes)) => {
                    plan.to_remove.push(name.to_owned());
                }
                _ => plan.to_leave.push(name.to_owned()),
            }
        }
        if is_unrecorded {
            plan.to_set_aside.extend(self.unrecorded_leftovers(manifest));
        }
        Ok(plan)
    }

    fn find(&self, name: &Path) -> Result<Found> {
        let path = self.path.join(name);
        let unreadable = |error| Problem::io("read", &path, &error);
        match fs::symlink_metadata(&path) {
            Ok(found) if found.is_file() => fs::read(&path).map(Found::File).map_err(unreadable),
            Ok(found) if found.is_symlink() && path.is_file() => {
                Ok(Found::Link(fs::read(&path).ok()))
            }
            Ok(_) => Ok(Found::Other),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Found::Nothing),
            Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(Found::Other),
            Err(error) => Err(unreadable(error)),
        }
    }

    fn has_generated_main_file(&self) -> bool {
        let main = Path::new(self.product.main_file);
        let is_generated = |name: &Path| match self.find(name) {
            Ok(Found::File(bytes)) => self.looks_generated(name, &bytes),
            _ => false,
        };
        self.files.keys().any(|name| name.ends_with(main) && is_generated(name))
    }

    fn looks_generated(&self, name: &Path, bytes: &[u8]) -> bool {
        (self.product.looks_generated)(&name.to_string_lossy(), bytes)
    }

    fn may_be_generated(&self, name: &Path, bytes: &[u8]) -> bool {
        self.looks_generated(name, bytes)
            || self.product.unmarked.iter().any(|folder| name.starts_with(folder))
    }

    /// The files that look generated, and that are neither wanted nor known to the manifest.
    fn unrecorded_leftovers(&self, manifest: &Manifest) -> Vec<PathBuf> {
        let subfolders =
            BTreeSet::from_iter(self.files.keys().filter_map(|name| name.iter().next()));
        let is_ours = |entry: &walkdir::DirEntry| {
            entry.depth() != 1
                || entry.file_type().is_file()
                || subfolders.contains(entry.file_name())
        };
        let mut leftovers = Vec::new();
        for entry in WalkDir::new(&self.path).into_iter().filter_entry(is_ours).flatten() {
            let Ok(name) = entry.path().strip_prefix(&self.path) else { continue };
            if !self.files.contains_key(name)
                && !manifest.has(name)
                && let Ok(Found::File(bytes)) = self.find(name)
                && self.looks_generated(name, &bytes)
            {
                leftovers.push(name.to_owned());
            }
        }
        leftovers
    }

    fn refusal(&self, manifest: &Manifest, obstacles: &[&PathBuf]) -> Problem {
        let (mut cause, remedy) = if manifest.has(obstacles[0]) {
            let cause = "this file was changed after evocov wrote it, so nothing was written";
            let remedy = "move what you want to keep to another file, and delete this one";
            (cause.to_owned(), remedy)
        } else {
            let cause =
                "evocov did not write this file and will not replace it, so nothing was written";
            (cause.to_owned(), self.product.remedy)
        };
        for name in obstacles.iter().skip(1).take(MOST_NAMED) {
            cause += &format!("\nalso in the way: {}", self.path.join(name).display());
        }
        if obstacles.len() > 1 + MOST_NAMED {
            cause += &format!("\nand {} more", obstacles.len() - 1 - MOST_NAMED);
        }
        Problem::new(self.path.join(obstacles[0]).display(), cause, remedy)
    }

    fn set_aside(&self, names: &[PathBuf]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let is_free = |name: &String| fs::symlink_metadata(self.path.join(name)).is_err();
        let shelf = self.path.join(evocov_model::free_name(SET_ASIDE, "-", is_free));
        // They are copied, so that the folder still looks generated if this run is cut short.
        for name in names {
            let path = self.path.join(name);
            let bytes = fs::read(&path).map_err(|error| Problem::io("read", &path, &error))?;
            write_if_changed(&shelf.join(name), &bytes)?;
        }
        let is_main = |name: &&PathBuf| name.ends_with(self.product.main_file);
        let (main, others): (Vec<_>, Vec<_>) = names.iter().partition(is_main);
        for name in others.into_iter().chain(main) {
            let path = self.path.join(name);
            fs::remove_file(&path).map_err(|error| Problem::io("remove", &path, &error))?;
            self.remove_empty_parents(name);
        }
        let text = "no record says whether the files that were replaced had been edited, so they \
            are kept here; delete this folder if you need none of them";
        note(&shelf, text);
        Ok(())
    }

    fn remove_empty_parents(&self, name: &Path) {
        for parent in name.ancestors().skip(1).filter(|parent| *parent != Path::new("")) {
            // This fails, as it should, unless the folder is empty.
            let _ = fs::remove_dir(self.path.join(parent));
        }
    }
}

fn note(place: &Path, text: &str) {
    let _ = writeln!(std::io::stderr(), "{}: note: {text}", place.display());
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    const fn product(name: &'static str) -> Product {
        Product {
            name,
            remedy: "choose another folder",
            main_file: "main",
            looks_generated: |_, bytes| bytes.starts_with(b"generated"),
            unmarked: &["support"],
        }
    }
    const TESTS: Product = product("tests");
    const SITE: Product = product("site");

    fn write(dir: &TempDir, product: &'static Product, files: &[(&str, &str)]) -> Result<()> {
        let mut folder = Folder::new(dir.path(), product);
        for (name, text) in files {
            folder.add(name, *text);
        }
        folder.write()
    }

    fn put(dir: &TempDir, name: &str, text: &str) {
        write_if_changed(&dir.path().join(name), text.as_bytes()).unwrap();
    }

    fn read(dir: &TempDir, name: &str) -> Option<String> {
        fs::read_to_string(dir.path().join(name)).ok()
    }

    #[test]
    fn its_own_files_are_replaced_and_removed_whatever_their_line_endings() {
        let dir = TempDir::new().unwrap();
        write(&dir, &TESTS, &[("a", "1\n"), ("old/b", "1\n"), ("old/odd\n\\name", "")]).unwrap();
        for name in ["a", "old/b", ".evocov-manifest"] {
            put(&dir, name, &read(&dir, name).unwrap().replace('\n', "\r\n"));
        }
        put(&dir, "mine", "generated, it says");
        write(&dir, &TESTS, &[("a", "2\n")]).unwrap();
        assert_eq!(read(&dir, "a").unwrap(), "2\n");
        assert!(!dir.path().join("old").exists() && dir.path().join("mine").exists());
    }

    #[test]
    fn a_file_in_the_way_stops_all_writing() {
        let dir = TempDir::new().unwrap();
        write(&dir, &TESTS, &[("a", "1"), ("edited", "1"), ("linked", "1")]).unwrap();
        put(&dir, "edited", "better");
        put(&dir, "mine", "mine");
        fs::rename(dir.path().join("linked"), dir.path().join("target")).unwrap();
        symlink("target", dir.path().join("linked")).unwrap();
        symlink("nowhere", dir.path().join("dangling")).unwrap();
        for (name, cause) in [
            ("edited", "was changed"),
            ("linked", "was changed"),
            ("mine", "did not write"),
            ("mine/below", "did not write"),
            ("dangling", "did not write"),
        ] {
            let problem = write(&dir, &TESTS, &[("a", "2"), (name, "2")]).unwrap_err();
            assert!(problem.place.ends_with(name) && problem.cause.contains(cause), "{problem}");
            assert_eq!(read(&dir, "a").unwrap(), "1");
        }
        write(&dir, &TESTS, &[("a", "2")]).unwrap();
        assert_eq!(read(&dir, "edited").unwrap(), "better");
        assert_eq!(read(&dir, "linked").unwrap(), "1");
    }

    #[test]
    fn products_share_a_folder_and_its_files() {
        let dir = TempDir::new().unwrap();
        write(&dir, &TESTS, &[("a", "1"), ("shared", "1")]).unwrap();
        write(&dir, &SITE, &[("b", "1"), ("shared", "2")]).unwrap();
        write(&dir, &TESTS, &[]).unwrap();
        let texts = ["a", "b", "shared"].map(|name| read(&dir, name));
        assert_eq!(texts, [None, Some("1".into()), Some("2".into())]);
    }

    #[test]
    fn a_run_that_was_cut_short_is_no_obstacle() {
        let dir = TempDir::new().unwrap();
        write(&dir, &TESTS, &[("a", "1"), ("c", "1")]).unwrap();
        // `b/x` cannot be written once `b` is a file, which is after `a` and before `c`.
        write(&dir, &TESTS, &[("a", "2"), ("b", "2"), ("b/x", "2"), ("c", "2")]).unwrap_err();
        assert_eq!([read(&dir, "a").unwrap(), read(&dir, "c").unwrap()], ["2", "1"]);
        write(&dir, &TESTS, &[("a", "3"), ("c", "3")]).unwrap();
        assert_eq!([read(&dir, "a"), read(&dir, "b")], [Some("3".into()), None]);
    }

    #[test]
    fn a_folder_without_a_manifest_is_taken_over_and_nothing_is_lost() {
        let dir = TempDir::new().unwrap();
        let old = [("main", "generated 1"), ("stale", "generated 1"), ("support/x", "patched")];
        for (name, text) in old {
            put(&dir, name, text);
        }
        put(&dir, "support/mine", "mine");
        write(&dir, &TESTS, &[("main", "generated 2"), ("support/x", "2")]).unwrap();
        for (name, text) in old {
            assert_eq!(read(&dir, &format!("{SET_ASIDE}/{name}")).unwrap(), text);
        }
        let texts = ["stale", "support/x", "support/mine"].map(|name| read(&dir, name));
        assert_eq!(texts, [None, Some("2".into()), Some("mine".into())]);
    }

    #[test]
    fn a_manifest_cannot_lead_out_of_its_folder() {
        let outer = TempDir::new().unwrap();
        let dir = TempDir::new_in(outer.path()).unwrap();
        put(&outer, "mine", "1");
        write(&dir, &TESTS, &[("a", "1")]).unwrap();
        let manifest = read(&dir, ".evocov-manifest").unwrap();
        put(&dir, ".evocov-manifest", &manifest.replace(" a\n", " ../mine\n"));
        write(&dir, &TESTS, &[]).unwrap();
        assert_eq!(read(&outer, "mine").unwrap(), "1");
    }
}
