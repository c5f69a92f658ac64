//! The key under which a unit is cached. It covers all that the result depends on, apart from the
//! contents of files, which `Inputs` checks.

use evocov_cache::Key;
use evocov_model::rules::Rules;
use evocov_project::Unit;
use serde::Serialize;

use super::{Frontend, UnitAdditions};

impl Frontend {
    pub(super) fn command_key(&self, unit: &Unit, additions: &UnitAdditions) -> Key {
        let folders = [&self.root, &unit.source, &unit.directory].map(|path| path.as_os_str());
        let mounts =
            Vec::from_iter(unit.mounts.iter().map(|mount| (mount.folder.as_os_str(), &mount.name)));
        let programs = [&self.clang.program, &self.clang.library].map(|path| Key::of_program(path));
        let variables = ["CPATH", "C_INCLUDE_PATH"].map(std::env::var_os);
        let Rules { stubbed, real, traps, interface, instances, .. } = &self.rules;
        let seams = format!("{stubbed:?} {real:?} {traps:?}");
        let borrowed = Vec::from_iter(additions.headers.iter().map(|path| path.as_os_str()));
        Key::of(&(
            "unit",
            (&unit.path, folders, mounts),
            (&unit.flags, unit.language, unit.is_foreign, unit.build_key()),
            (programs, variables),
            (seams, &self.aims, self.appendix_key(unit), &additions.inlines),
            (format!("{interface:?} {instances:?}"), &unit.exported_headers, borrowed),
            &additions.device_parameters,
        ))
    }

    /// All that the unit's appendix depends on, besides the unit and the files that it reads.
    fn appendix_key(&self, unit: &Unit) -> impl Serialize {
        let Rules { specs, inputs, .. } = &self.rules;
        let side_files = specs.side_files.iter().filter(|file| file.goes_with(&unit.path));
        let side_files = Vec::from_iter(side_files.map(|file| file.path.0.as_os_str()));
        // Wrappers hold the places of the user's words, which the debug text of those leaves out.
        let mut places = Vec::new();
        for terms in &specs.terms {
            let clauses = terms.requires.iter().chain(&terms.ensures).chain(&terms.reference);
            places.extend(clauses.map(|words| words.place()));
        }
        places.extend(specs.structures.iter().map(|structure| structure.predicate.place()));
        // A reference function gets copies of buffers, whose lengths the rules may give.
        let mut lengths = Vec::new();
        if !specs.terms.is_empty() {
            lengths.extend(inputs.iter().map(|rule| (&rule.pattern, &rule.demands.length)));
        }
        let terms = format!("{:?} {:?} {lengths:?}", specs.terms, specs.structures);
        (side_files, terms, places, self.guesses(unit))
    }
}
