//! Chooses among a project's units: those of one build target, or those that the user names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result, suggest};

use super::LoadedProject;
use crate::paths::{self, PathNormaliser};
use crate::root::GENERATED;
use crate::unit::Unit;

impl LoadedProject {
    /// Keeps the units of one of a build's targets, given its object files and those of its
    /// libraries.
    pub fn narrow(&mut self, own: &[PathBuf], linked: &[PathBuf]) {
        let mut paths = PathNormaliser::default();
        let [own, linked] = [own, linked]
            .map(|objects| BTreeSet::from_iter(objects.iter().map(|object| paths.file(object))));
        self.units.retain_mut(|unit| {
            let is_own = unit.objects.iter().any(|object| own.contains(object));
            let is_linked = unit.objects.iter().any(|object| linked.contains(object));
            unit.is_library = unit.is_stand_in || !is_own;
            is_own || is_linked || unit.is_stand_in
        });
        self.skipped.clear();
    }

    /// Whether the source of a stored unit has been deleted. This is never said of a generated
    /// source, which may only be switched off in this build.
    pub fn has_lost(&self, unit: &str) -> bool {
        let without_variant = unit.rsplit_once('@').map_or(unit, |(path, _)| path);
        !Path::new(unit).starts_with(GENERATED)
            && ![unit, without_variant].iter().any(|path| self.root.join(path).exists())
    }

    /// The indexes, in order, of the units for these sources or folders; of all units if none is
    /// given.
    pub fn select(&self, files: &[PathBuf]) -> Result<Vec<usize>> {
        if files.is_empty() {
            return Ok((0..self.units.len())
                .filter(|index| !self.units[*index].is_library)
                .collect());
        }
        let current = paths::current_folder()?;
        let mut paths = PathNormaliser::default();
        let mut selected = BTreeSet::new();
        for file in files {
            let wanted = current.join(file);
            let wanted = if wanted.is_dir() { paths.folder(&wanted) } else { paths.file(&wanted) };
            let matches: Vec<_> = (0..self.units.len())
                .filter(|&index| self.units[index].source.starts_with(&wanted))
                .collect();
            if matches.is_empty() {
                return Err(self.no_unit_for(file, &wanted));
            }
            selected.extend(matches);
        }
        Ok(selected.into_iter().collect())
    }

    fn no_unit_for(&self, given: &Path, wanted: &Path) -> Problem {
        if let Some(skipped) =
            self.skipped.iter().find(|problem| self.root.join(&problem.place) == wanted)
        {
            return skipped.clone();
        }
        // The right name in the wrong folder is the likeliest mistake.
        let namesakes =
            self.units.iter().filter(|unit| unit.source.file_name() == wanted.file_name());
        let nearest = |units: Vec<&Unit>| {
            let sources = units.iter().filter_map(|unit| unit.source.to_str());
            suggest::nearest(&wanted.to_string_lossy(), sources).map(str::to_owned)
        };
        let nearest = nearest(namesakes.collect()).or_else(|| nearest(self.units.iter().collect()));
        Problem::new(
            given.display(),
            format_args!("{} has no C source at this path", self.database.display()),
            format!(
                "the nearest is {}; if the file is new, write the database again",
                nearest.unwrap_or_default()
            ),
        )
    }
}
