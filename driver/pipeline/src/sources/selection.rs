//! Which units a run is about: by name, by what has changed, and by shard.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use evocov_build::Subject;
use evocov_model::ids::UnitId;
use evocov_model::{Problem, Result};
use evocov_project::{Changes, Config, Filter, LoadedProject, changed_since};
use evocov_suite::Store;

use super::{Job, Sources};
use crate::options::{Common, Shard};

/// Whether the globs of the options and the settings take a path.
pub fn file_filter(common: &Common, config: &Config) -> impl Fn(&str) -> bool + use<> {
    let filters = [
        Filter::new(&common.include, &common.exclude),
        Filter::new(&config.select.include, &config.select.exclude),
    ];
    move |path| filters.iter().all(|filter| filter.takes_file(path))
}

/// Only the settings count, since a suite must run alike whatever part of it a command's options choose.
pub fn mark_excluded(project: &mut LoadedProject, config: &Config) {
    let filter = Filter::new(&config.select.include, &config.select.exclude);
    for unit in &mut project.units {
        unit.is_excluded = !unit.is_stand_in && !filter.takes_file(&unit.path);
    }
}

/// Gives places among the project's units, which have no ids until it is known which can be read.
pub fn by_name(
    project: &LoadedProject,
    files: &[PathBuf],
    common: &Common,
    config: &Config,
) -> Result<BTreeSet<usize>> {
    let is_selected = file_filter(common, config);
    let is_taken = |unit: &usize| is_selected(&project.units[*unit].path);
    let named = project.select(files)?;
    let wanted = BTreeSet::from_iter(named.iter().copied().filter(is_taken));
    match named.first() {
        Some(unit) if wanted.is_empty() => Err(Problem::new(
            "--include, --exclude and [select]",
            "the globs leave no source",
            format!("match paths from the project's root, such as {}", project.units[*unit].path),
        )),
        _ => Ok(wanted),
    }
}

/// The units whose files, stored tests or settings differ from a git revision, or that may have
/// lost a callee since, and those that are linked with a changed source.
pub fn affected(sources: &Sources, subject: &Subject, revision: &str) -> Result<BTreeSet<UnitId>> {
    let Changes { files: changed, tracked, removed_words } = changed_since(subject.root, revision)?;
    let store = Store::open(&sources.suite)?;
    let is_changed = |file: &PathBuf| file.canonicalize().is_ok_and(|path| changed.contains(&path));
    let config = &sources.config;
    let mut settings = config.file.iter().chain(&config.grammar_files).chain(&config.select.lcov);
    if settings.any(is_changed) || tracked.iter().any(|file| is_build_file(file)) {
        return Ok(sources.selected.iter().copied().collect());
    }
    // Nothing says what a generated file is made from, so any file that no compiler reads may be its source.
    let suite = sources.suite.canonicalize().unwrap_or(sources.suite.clone());
    let may_have_generated = tracked.iter().any(|file| {
        !file.starts_with(&suite)
            && !subject.parsed.iter().any(|parsed| parsed.inputs.mention(file))
    });
    let reads_generated = |unit: UnitId| {
        let mut mounts = subject.units[unit].mounts.iter().filter(|mount| mount.is_transient);
        mounts.any(|mount| {
            subject.parsed[unit].inputs.files().any(|file| file.starts_with(&mount.folder))
        })
    };
    let has_lost_callee = |unit: UnitId| {
        let code = subject.codes[unit];
        code.used.iter().any(|name| {
            removed_words.contains(name)
                && !subject.linkage.definers.contains_key(name)
                && code.function(name).is_none()
                && code.globals.get(name).is_none_or(|global| !global.is_defined)
                && code.declared.get(name).is_none_or(|declaration| !declaration.is_system)
        })
    };
    let is_edited = |unit: UnitId| {
        changed.iter().any(|file| subject.parsed[unit].inputs.mention(file))
            || has_lost_callee(unit)
            || (may_have_generated && reads_generated(unit))
    };
    let edited =
        BTreeSet::from_iter(UnitId::all(subject.units.len()).filter(|unit| is_edited(*unit)));
    let is_affected = |unit: &UnitId| {
        subject.linkage.linked(*unit).any(|other| edited.contains(&other))
            || is_changed(&store.path(&subject.units[*unit].name))
    };
    Ok(sources.selected.iter().copied().filter(is_affected).collect())
}

/// Whether a file may decide any unit's flags. Those of the revision cannot be known without building it.
fn is_build_file(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let starts = "cmakelists.txt cmakepresets.json makefile gnumakefile meson configure kconfig .config \
        sconstruct sconscript build.rs cargo. compile_commands.json platformio.ini project.yml prj.conf sdkconfig";
    let extensions = "cmake mk mak am ac m4 in ninja bazel bzl gn gni pro pri rsp";
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    let is_code = ["c", "h", "cc", "cpp", "cxx", "hh", "hpp"].contains(&extension);
    name == "build"
        || extensions.split_whitespace().any(|known| known == extension)
        || (!is_code && starts.split_whitespace().any(|start| name.starts_with(start)))
}

/// Keeps the jobs that fall to one shard.
pub fn shard(subject: &Subject, jobs: Vec<Job>, shard: Shard) -> Vec<Job> {
    let sizes = Vec::from_iter(jobs.iter().map(|job| job.goal_count(subject)));
    let shares = jobs.into_iter().zip(balanced(&sizes, shard.count));
    shares.filter(|(_, share)| share + 1 == shard.number).map(|(job, _)| job).collect()
}

/// Gives the share of each item, by longest-processing-time scheduling: the largest go first, each
/// to the share that has least.
fn balanced(sizes: &[usize], shares: usize) -> Vec<usize> {
    let mut order = Vec::from_iter(0..sizes.len());
    order.sort_by_key(|item| Reverse(sizes[*item]));
    let (mut loads, mut chosen) = (vec![0; shares.min(sizes.len())], vec![0; sizes.len()]);
    for item in order {
        chosen[item] = (0..loads.len()).min_by_key(|share| loads[*share]).unwrap_or(0);
        loads[chosen[item]] += sizes[item];
    }
    chosen
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_large_unit_has_a_shard_to_itself() {
        assert_eq!(super::balanced(&[3, 10, 3, 4], 2), [1, 0, 1, 1]);
        assert_eq!(super::balanced(&[1, 2], usize::MAX), [1, 0]);
    }
}
