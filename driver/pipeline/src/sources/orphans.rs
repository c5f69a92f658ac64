//! Stored tests that no unit answers to, and that would otherwise silently stop running.

use evocov_model::{Problem, Result};
use evocov_project::Unit;
use evocov_suite::Store;

use super::Sources;

/// A part of a project shares its suite with the other parts, and with other configurations. So
/// there a file counts only if its source has gone, or now makes a unit that has no file.
pub fn orphans(sources: &Sources, store: &Store) -> Result<Vec<Problem>> {
    let (project, mut problems) = (&sources.project, Vec::new());
    for name in store.units()?.iter().filter(|name| !sources.all_units.contains(*name)) {
        let is_heir = |unit: &&Unit| {
            let variant = name.strip_prefix(&unit.path);
            variant.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('@'))
                && !unit.is_library
                && !store.path(&unit.name).exists()
        };
        let (cause, remedy) = match project.units.iter().find(is_heir) {
            Some(heir) => (
                format!("which is now built as the unit {}", heir.name),
                format!(
                    "rename the file to {}, and change its `unit` to match",
                    store.path(&heir.name).display()
                ),
            ),
            None if sources.is_whole_project => (
                "which is not in the compilation database".to_owned(),
                format!("name the right database with -p; or {IF_GONE}"),
            ),
            None if sources.is_target && project.has_lost(name) => {
                ("which no longer exists".to_owned(), IF_GONE.to_owned())
            }
            None => continue,
        };
        let cause = format!("these are tests of {name}, {cause}");
        problems.push(Problem::new(store.path(name).display(), cause, remedy));
    }
    Ok(problems)
}

const IF_GONE: &str = "remove the file if the source is gone, and if the source has moved, move \
    the file too and change its `unit`";
