//! Joins the suites of shards, each of which may also hold what it started from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use evocov_model::case::UnitSuite;
use evocov_model::{Problem, Result};

use crate::{Store, write_if_changed};

struct Version {
    path: PathBuf,
    bytes: Vec<u8>,
    suite: UnitSuite,
}

/// Gives how many files have changed. If any unit cannot be merged, none does.
pub fn merge(target: &Store, shards: &[PathBuf]) -> Result<usize> {
    let mut versions = BTreeMap::<String, Vec<Version>>::new();
    for folder in shards {
        folder.metadata().map_err(|error| Problem::io("read", folder, &error))?;
        let shard = Store::open(folder)?;
        for unit in shard.units()? {
            let version = read(&shard, &unit)?;
            versions.entry(unit).or_default().extend(version);
        }
    }
    let mut chosen = Vec::new();
    for (unit, mut versions) in versions {
        let base = read(target, &unit)?;
        versions.retain(|it| base.as_ref().is_none_or(|base| base.suite != it.suite));
        chosen.extend(choose(base, versions)?.map(|it| (target.path(&unit), it.bytes)));
    }
    chosen.iter().try_for_each(|(path, bytes)| write_if_changed(path, bytes))?;
    Ok(chosen.len())
}

fn read(store: &Store, unit: &str) -> Result<Option<Version>> {
    let (path, Some(suite)) = (store.path(unit), store.load(unit)?) else { return Ok(None) };
    let bytes = std::fs::read(&path).map_err(|error| Problem::io("read", &path, &error))?;
    Ok(Some(Version { path, bytes, suite }))
}

/// Whether `generate` could have made `new` of `old`: it adds tests, and changes no recording.
fn continues(new: &UnitSuite, old: &UnitSuite) -> bool {
    old.tests.iter().all(|old| {
        new.tests.iter().any(|new| {
            new.name == old.name
                && (old.is_unrecorded
                    || (&new.scenario, &new.expected) == (&old.scenario, &old.expected))
        })
    })
}

/// The version that continues all others. `None` if that is the base.
fn choose(base: Option<Version>, mut versions: Vec<Version>) -> Result<Option<Version>> {
    if let Some(base) = &base {
        // A shard that has only its copy of an earlier suite has nothing to add.
        versions
            .retain(|it| continues(&it.suite, &base.suite) || !continues(&base.suite, &it.suite));
    }
    versions.sort_by_key(|it| {
        (it.suite.tests.len(), it.suite.tests.iter().filter(|it| !it.is_unrecorded).count())
    });
    let Some(last) = versions.pop() else { return Ok(None) };
    let is_rival = |it: &&Version| {
        !continues(&last.suite, &it.suite)
            || (it.suite != last.suite && it.suite.tests == last.suite.tests)
    };
    match versions
        .iter()
        .find(is_rival)
        .or(base.as_ref().filter(|it| !continues(&last.suite, &it.suite)))
    {
        Some(rival) => Err(Problem::new(
            last.path.display(),
            format_args!(
                "it conflicts with {}, and neither is the other with tests added",
                rival.path.display()
            ),
            "run all shards on the same source and suite, and merge into that suite; nothing was changed",
        )),
        None => Ok(Some(last)),
    }
}
