//! What a crate's copies of generated and downloaded sources came from. Its build fails when that
//! changes, since a stale copy would pass its tests for ever.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use evocov_build::Subject;
use evocov_model::ids::UnitId;
use evocov_project::{Mount, Unit};

/// A package that was downloaded, as a lock file has it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Pin {
    pub lock_file: PathBuf,
    pub package: String,
    /// Its lines that give the name, the version and the source.
    pub lines: String,
}

/// The folders of generated or downloaded files from which a unit reads any.
fn transient_mounts<'a>(subject: &'a Subject, unit: UnitId) -> impl Iterator<Item = &'a Mount> {
    let is_read = move |mount: &&Mount| {
        subject.parsed[unit].inputs.files().any(|file| file.starts_with(&mount.folder))
    };
    subject.units[unit].mounts.iter().filter(|mount| mount.is_transient).filter(is_read)
}

/// The project's build scripts that generate files for these units, and the files that those scripts watch.
/// C that is compiled from its original is left out.
pub fn generators(subject: &Subject, units: &BTreeSet<UnitId>) -> BTreeSet<PathBuf> {
    let mut files = BTreeSet::new();
    for &unit in units {
        for mount in transient_mounts(subject, unit) {
            files.extend(script_inputs(subject.units[unit], &mount.folder));
        }
    }
    for parsed in &subject.parsed {
        for file in parsed.inputs.files() {
            files.remove(file);
        }
    }
    files.retain(|file| file.starts_with(subject.root) && file.is_file());
    files
}

/// Cargo keeps what a script has printed beside its `OUT_DIR`.
fn script_inputs(unit: &Unit, out_dir: &Path) -> Vec<PathBuf> {
    let Ok(printed) = fs::read_to_string(out_dir.with_file_name("output")) else {
        return Vec::new();
    };
    let package = unit.directory.ancestors().find(|folder| folder.join("Cargo.toml").is_file());
    let Some(package) = package else { return Vec::new() };
    let watched = printed.lines().filter_map(|line| {
        line.strip_prefix("cargo:")?.trim_start_matches(':').strip_prefix("rerun-if-changed=")
    });
    let files =
        watched.chain(["build.rs"]).filter_map(|name| package.join(name).canonicalize().ok());
    files.filter(|file| !file.starts_with(out_dir)).collect()
}

/// The downloaded packages that these units read.
pub fn pins(subject: &Subject, units: &BTreeSet<UnitId>) -> BTreeSet<Pin> {
    let mut pins = BTreeSet::new();
    let mut lock_files = subject.root.ancestors().map(|folder| folder.join("Cargo.lock"));
    let Some(lock_file) = lock_files.find(|file| file.is_file()) else { return pins };
    let locked = fs::read_to_string(&lock_file).unwrap_or_default();
    for mount in units.iter().flat_map(|unit| transient_mounts(subject, *unit)) {
        for lines in entries(&locked, &mount.name) {
            pins.insert(Pin { lock_file: lock_file.clone(), package: mount.name.clone(), lines });
        }
    }
    pins
}

fn entries(lock_file: &str, package: &str) -> Vec<String> {
    let name = format!("name = \"{package}\"\n");
    let identify = |entry: &str| {
        let is_identifying = |line: &&str| {
            ["name = ", "version = ", "source = "].iter().any(|key| line.starts_with(key))
        };
        String::from_iter(entry.lines().filter(is_identifying).map(|line| format!("{line}\n")))
    };
    lock_file.split("[[package]]").map(identify).filter(|lines| lines.starts_with(&name)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_package_is_pinned_by_its_version_and_source() {
        let lock_file = "version = 4\n\n[[package]]\nname = \"z\"\nversion = \"1.0.0\"\r\n\
            source = \"git+a#b\"\ndependencies = [\n \"cc\",\n]\n\n[[package]]\nname = \"z-sys\"\n";
        let pinned = "name = \"z\"\nversion = \"1.0.0\"\nsource = \"git+a#b\"\n";
        assert_eq!(super::entries(lock_file, "z"), [pinned]);
    }
}
