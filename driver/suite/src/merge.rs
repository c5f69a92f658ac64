//! Joins the suites of shards, each of which may also hold what it started from.

use std::collections::BTreeMap;
use std::path::PathBuf;

use evocov_model::case::{Scenario, Test, UnitSuite, without_names};
use evocov_model::{Problem, Result};

use crate::atomic::replace_if_unchanged;
use crate::rebase::named;
use crate::{Store, read, read_if_present, records, write};

#[derive(Clone)]
struct SuiteFile {
    path: PathBuf,
    bytes: Vec<u8>,
    /// What the bytes say.
    suite: UnitSuite,
    /// The unit's lines in the side file.
    records: String,
}

/// Returns how many files have changed. If any unit cannot be merged, no file is changed.
pub fn merge(target: &Store, shards: &[PathBuf]) -> Result<usize> {
    let mut versions = BTreeMap::<String, Vec<SuiteFile>>::new();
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
        let stored = read(target, &unit)?;
        let mut base = stored.clone();
        share_annotations(&mut Vec::from_iter(base.iter_mut().chain(&mut versions)))?;
        versions.retain(|version| {
            let is_same = |base: &SuiteFile| {
                base.suite == version.suite
                    && (version.records.is_empty() || base.records == version.records)
            };
            !base.as_ref().is_some_and(is_same)
        });
        let Some(winner) = choose(base.as_ref(), versions)?.or(base) else { continue };
        chosen.push((unit, stored, winner));
    }
    let mut changed = 0;
    for (unit, stored, winner) in &chosen {
        let (path, old) = (target.path(unit), stored.as_ref().map(|stored| &stored.bytes[..]));
        let is_same = stored.as_ref().is_some_and(|stored| stored.suite == winner.suite);
        changed += usize::from(!is_same);
        if !is_same && !replace_if_unchanged(&path, old, &winner.bytes)? {
            let cause = "it was saved during the merge, and is left as it is";
            return Err(Problem::new(path.display(), cause, "merge again"));
        }
        target.set_records(unit, &winner.records)?;
    }
    Ok(changed)
}

fn read(store: &Store, unit: &str) -> Result<Option<SuiteFile>> {
    let path = store.path(unit);
    let Some(bytes) = read_if_present(&path)? else { return Ok(None) };
    let (suite, records) = (read::suite(&path, &bytes, unit)?, store.records(unit)?);
    Ok(Some(SuiteFile { path, bytes, suite, records }))
}

/// Gives each version what people have written in any: notes, tags, comments and toolchains' differences.
/// Nothing says which version is the later one, so what only some have counts as added.
fn share_annotations(versions: &mut [&mut SuiteFile]) -> Result<()> {
    let originals = Vec::from_iter(versions.iter().map(|version| (**version).clone()));
    for (version, original) in versions.iter_mut().zip(&originals) {
        let suite = &mut version.suite;
        suite.comments = union(originals.iter().map(|other| &other.suite.comments));
        for test in &mut suite.tests {
            let namesakes = originals
                .iter()
                .filter_map(|other| Some((&other.path, named(&other.suite.tests, &test.name)?)));
            let namesakes = Vec::from_iter(namesakes);
            test.tags = union(namesakes.iter().map(|(_, namesake)| &namesake.tags));
            test.comments = union(namesakes.iter().map(|(_, namesake)| &namesake.comments));
            test.differences = union(namesakes.iter().map(|(_, namesake)| &namesake.differences));
            for (path, namesake) in namesakes {
                if test.note.is_empty() {
                    test.note.clone_from(&namesake.note);
                }
                let has_other_note = !namesake.note.is_empty() && namesake.note != test.note;
                let has_other_difference = namesake
                    .differences
                    .iter()
                    .any(|own| test.difference(&own.toolchain) != Some(own));
                if has_other_note || has_other_difference {
                    let key = if has_other_note { "note" } else { "on" };
                    return Err(Problem::new(
                        path.display(),
                        format_args!(
                            "another version of test_{} has a different `{key}`",
                            test.name
                        ),
                        "make them the same, or delete it in the shards; nothing was changed",
                    ));
                }
            }
        }
        if *suite != original.suite {
            version.bytes = write::suite(suite).into_bytes();
            // Those that a file of format 1 held are not written back to it.
            records::add_to(suite, &version.records);
            version.records = records::text(suite);
            *suite = read::suite(&version.path, &version.bytes, &original.suite.unit)?;
        }
    }
    Ok(())
}

/// The items of all the lists in order, each as often as the list that has it most often.
fn union<'a, T: Clone + PartialEq + 'a>(lists: impl Iterator<Item = &'a Vec<T>>) -> Vec<T> {
    let mut all = Vec::new();
    for list in lists {
        let mut unmatched = all.clone();
        for item in list {
            match unmatched.iter().position(|known| known == item) {
                Some(place) => _ = unmatched.remove(place),
                None => all.push(item.clone()),
            }
        }
    }
    all
}

/// Whether `generate` could have made `new` of `old`: it adds tests, follows renamings, and changes no
/// recording.
fn continues(new: &UnitSuite, old: &UnitSuite) -> bool {
    let has_followed_renaming = new.renamings > old.renamings;
    new.renamings >= old.renamings
        && old.tests.iter().all(|old| {
            named(&new.tests, &old.name).is_some_and(|new| {
                if has_followed_renaming {
                    old.is_unrecorded || nameless(new) == nameless(old)
                } else if old.is_unrecorded {
                    given_inputs(new) == given_inputs(old)
                } else {
                    !new.is_unrecorded
                        && (&new.scenario, &new.expected) == (&old.scenario, &old.expected)
                }
            })
        })
}

/// What is left of a test's inputs and values when any name may have changed.
fn nameless(test: &Test) -> String {
    let values = test.expected.values.iter().map(|(path, value)| format!("{path} = {value};"));
    without_names(&format!("{}; {}", test.scenario, String::from_iter(values)))
}

/// A test's inputs, without what recording it adds to them.
fn given_inputs(test: &Test) -> Scenario {
    let mut scenario = Scenario { is_public: false, ..test.scenario.clone() };
    for object in &mut scenario.objects {
        object.on_heap = false;
    }
    for call in scenario.calls.last_mut().into_iter().chain(&mut scenario.observers) {
        call.result = None;
    }
    scenario
}

/// The version that continues all others. `None` if that is the base.
fn choose(base: Option<&SuiteFile>, mut versions: Vec<SuiteFile>) -> Result<Option<SuiteFile>> {
    if let Some(base) = base {
        // A shard that has only its copy of an earlier suite has nothing to add.
        versions.retain(|version| {
            continues(&version.suite, &base.suite) || !continues(&base.suite, &version.suite)
        });
    }
    versions.sort_by_key(|version| {
        (
            version.suite.renamings,
            version.suite.tests.len(),
            version.suite.tests.iter().filter(|test| !test.is_unrecorded).count(),
            version.suite.tests.iter().filter(|test| test.retired.is_some()).count(),
            // Of equal files, the records that say most are taken, in whatever order the shards come.
            (version.records.len(), version.records.clone()),
        )
    });
    let Some(last) = versions.pop() else { return Ok(None) };
    let is_rival = |version: &&SuiteFile| {
        !continues(&last.suite, &version.suite)
            || (version.suite.findings != last.suite.findings
                && version.suite.tests == last.suite.tests)
    };
    match versions
        .iter()
        .find(is_rival)
        .or(base.filter(|base| !continues(&last.suite, &base.suite)))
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
