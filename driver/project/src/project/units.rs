//! Groups the commands of a database into units. A file has one unit for each set of flags that
//! gives it another meaning.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::command::SourceKind;
use crate::database::CompileCommand;
use crate::root::{self, Mount};
use crate::unit::Unit;
use crate::variant;

/// The commands that compile one file, by the flags that decide what it means.
type Variants = BTreeMap<Vec<String>, Vec<CompileCommand>>;

/// Returns the units in the order of their names.
pub(super) fn group(
    entries: Vec<CompileCommand>,
    root: &Path,
    build: &Path,
    mounts: &[Mount],
) -> Vec<Unit> {
    let mut files = BTreeMap::<PathBuf, Variants>::new();
    for entry in entries {
        let dialect = entry.own_flags.dialect.iter().filter(|flag| !flag.starts_with("-W"));
        let meaning = entry.flags.iter().chain(dialect).cloned().collect();
        files.entry(entry.source.clone()).or_default().entry(meaning).or_default().push(entry);
    }
    let mut units = Vec::new();
    for (source, variants) in files {
        let path = root::name_of(&source, root, mounts);
        let variants = Vec::from_iter(variants.into_values());
        let names = if variants.len() == 1 {
            vec![path.clone()]
        } else {
            let names = variant::names(&variants, root, build);
            names.iter().map(|name| format!("{path}@{name}")).collect()
        };
        for (name, entries) in names.into_iter().zip(variants) {
            units.extend(unit(name, &path, entries, mounts));
        }
    }
    units.sort_by(|a, b| a.name.cmp(&b.name));
    units
}

/// Makes one unit of the commands of one variant.
fn unit(name: String, path: &str, entries: Vec<CompileCommand>, mounts: &[Mount]) -> Option<Unit> {
    let objects = entries.iter().filter_map(|entry| entry.output.clone()).collect();
    // The least is taken rather than the first, so that the order of the database does not matter.
    let entry = entries.into_iter().min_by_key(|entry| {
        (entry.compiler.clone(), entry.directory.clone(), entry.own_flags.clone())
    })?;
    let SourceKind::Unit(language) = entry.kind else { return None };
    Some(Unit {
        name,
        path: path.to_owned(),
        language,
        source: entry.source,
        directory: entry.directory,
        compiler: entry.compiler,
        flags: entry.flags,
        own_flags: entry.own_flags,
        objects,
        mounts: mounts.to_vec(),
        ..Unit::default()
    })
}
