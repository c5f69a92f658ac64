//! A library that a larger project adds as a subdirectory keeps the suite that it was committed with.
//!
//! That suite names sources from the library's own top folder, not from the larger project's. So the
//! folder is looked for from which a suite has the names of the target's sources.

use std::collections::BTreeSet;
use std::path::Path;

use evocov_model::Result;
use evocov_project::Config;
use evocov_suite::Store;

use super::settings::StepSettings;
use crate::options::Subproject;

const DEFAULT_SUITE: &str = "evocov-suite";

/// Each place where the target's committed suite could be, the innermost first.
pub fn candidates(settings: &StepSettings) -> Result<Vec<Subproject>> {
    let real = |key: &str| {
        let paths = settings.paths(key).into_iter();
        Vec::from_iter(paths.map(|path| path.canonicalize().unwrap_or(path)))
    };
    // From the target's own CMakeLists.txt up to the top one.
    let folders = Vec::from_iter(real("source_folders").into_iter().zip(real("binary_folders")));
    let [inner @ .., (top, top_binary)] = &folders[..] else { return Ok(Vec::new()) };
    let config_file = settings.path("config");
    let configured = match &config_file {
        Some(file) => Config::load(Some(file))?.suite,
        None => None,
    };
    let named =
        settings.path("suite").or(configured).map(|suite| suite.canonicalize().unwrap_or(suite));

    let mut roots = Vec::new();
    for folder in inner.iter().flat_map(|(source, _)| source.ancestors()) {
        if !top.starts_with(folder) || inner.iter().any(|(source, _)| source == folder) {
            roots.push(folder);
        }
    }
    let mut candidates = Vec::new();
    for root in BTreeSet::from_iter(roots).into_iter().rev() {
        let suite = match &named {
            Some(suite) if suite.starts_with(root) => suite.clone(),
            // The larger project's settings do not speak for the library, but the call of evocov_add_tests does.
            Some(_) if settings.path("suite").is_some() => continue,
            _ => root.join(DEFAULT_SUITE),
        };
        let outermost = inner.iter().rfind(|(source, _)| source.starts_with(root));
        let binary_folder = outermost.map_or(top_binary, |(_, binary)| binary).clone();
        candidates.push(Subproject { root: root.to_owned(), binary_folder, suite });
    }
    Ok(candidates)
}

/// `None` if the target's tests belong to the suite of the project as a whole.
pub fn find(settings: &StepSettings) -> Result<Option<Subproject>> {
    let mut stored = Vec::new();
    for candidate in candidates(settings)? {
        let units = Store::open(&candidate.suite)?.units()?;
        stored.push((candidate, units));
    }
    let sources = settings.paths("sources").into_iter();
    let sources = BTreeSet::from_iter(sources.filter_map(|source| source.canonicalize().ok()));
    let source_of = |root: &Path, unit: &str| {
        let paths = [unit, unit.rsplit_once('@').map_or(unit, |(path, _)| path)];
        paths.into_iter().find_map(|path| root.join(path).canonicalize().ok())
    };
    let has_target = stored.iter().position(|(candidate, units)| {
        let mut files = units.iter().filter_map(|unit| source_of(&candidate.root, unit));
        files.any(|file| sources.contains(&file))
    });
    // A suite in the default place is the library's even if the target's sources are new or have moved.
    let is_libraries = |(candidate, units): &(Subproject, Vec<String>)| {
        !units.is_empty() && candidate.suite == candidate.root.join(DEFAULT_SUITE)
    };
    let chosen = has_target.or_else(|| stored.iter().position(is_libraries));
    Ok(chosen.map(|place| stored.swap_remove(place).0))
}
