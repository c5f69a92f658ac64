//! Applies the settings to a project's units: the user's own stubs, and the target machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use evocov_model::Problem;
use evocov_model::language::Language;

use super::LoadedProject;
use crate::config::Config;
use crate::root;
use crate::target::{Overrides, TargetMachine};
use crate::unit::Unit;

impl LoadedProject {
    /// Applies what the settings say about the target and the user's own stubs, and what the build
    /// says about the interface.
    pub fn configure(&mut self, config: &Config) {
        self.read_install_rules();
        for source in &config.stub_sources {
            self.add_stand_in(source);
        }
        self.units.sort_by(|a, b| a.name.cmp(&b.name));
        self.adapt_to_targets(&config.target);
        for unit in &mut self.units {
            if config.rules.sets_private_state {
                let flags = unit.language.facts().private_access_flags;
                unit.flags.extend(flags.iter().map(|flag| (*flag).to_owned()));
            }
        }
    }

    /// Adds a unit for a file of the user's stubs. It is built like the project's first unit of C,
    /// and may use the headers of any unit.
    fn add_stand_in(&mut self, source: &Path) {
        let first_of_c = self.units.iter().find(|unit| unit.language == Language::C);
        let mut stand_in = first_of_c.unwrap_or(&self.units[0]).clone();
        let flags = self.units.iter().flat_map(|unit| &unit.flags);
        let folders = flags.filter(|flag| flag.starts_with("-I") && !stand_in.flags.contains(flag));
        let folders = BTreeSet::from_iter(folders.cloned());
        stand_in.flags.extend(folders);
        let path = root::name_of(source, &self.root, &stand_in.mounts);
        self.units.retain(|unit| unit.source != source);
        self.units.push(Unit {
            name: path.clone(),
            path,
            source: source.to_owned(),
            is_library: true,
            is_stand_in: true,
            ..stand_in
        });
    }

    /// Gives each unit the flags of its target machine. A program has one size of pointer, so the
    /// units that differ from the majority in that are skipped.
    fn adapt_to_targets(&mut self, overrides: &Overrides) {
        let mut targets = BTreeMap::new();
        // The name of the first unit's machine, among the 32-bit units and among the others.
        let mut first_names = BTreeMap::new();
        for unit in &mut self.units {
            let own = &unit.own_flags;
            let target = targets
                .entry((unit.compiler.clone(), own.machine.clone(), own.vendor, unit.language))
                .or_insert_with(|| TargetMachine::of(unit, overrides.abi));
            target.adapt(unit, overrides);
            first_names.entry(unit.is_32_bit()).or_insert(target.name.clone());
        }
        let narrow_units = self.units.iter().filter(|unit| unit.is_32_bit()).count();
        let is_32_bit = 2 * narrow_units >= self.units.len();
        for unit in self.units.extract_if(.., |unit| unit.is_32_bit() != is_32_bit) {
            let cause = "its pointers have another size than those of most units";
            self.skipped.push(Problem::new(
                &unit.path,
                cause,
                "give its build a database of its own",
            ));
        }
        if let Some(Some(name)) = first_names.get(&is_32_bit) {
            self.suite.as_mut_os_string().push(format!("-{name}"));
        }
        self.target_notes = targets.into_values().flat_map(|target| target.notes).collect();
        let mut seen = BTreeSet::new();
        self.target_notes.retain(|note| seen.insert(note.clone()));
    }
}
