//! A taint analysis: what cannot be trusted while a unit that has tests does not compile,
//! since stubs stand in for its functions.

use std::collections::{BTreeMap, BTreeSet};

use evocov_build::Subject;
use evocov_model::case::is_identifier_char;
use evocov_model::code::{Code, Function};
use evocov_model::reach::{self, Reach};

use crate::sources::BrokenUnit;

pub struct Taint<'a> {
    /// The names whose meaning a broken unit may change, each with that unit: the stubs that it
    /// mentions, and all that is defined by units that lead to those.
    pub names: BTreeMap<&'a str, &'a str>,
}

impl<'a> Taint<'a> {
    pub fn new(broken: &'a [BrokenUnit], subject: &'a Subject) -> Self {
        let linkage = &subject.linkage;
        let own_stubs = linkage
            .stubs
            .values()
            .filter(|(user, name)| !subject.codes[*user].declared[name].is_system);
        let missing: BTreeSet<_> = own_stubs
            .map(|(_, name)| name)
            .chain(linkage.storage.keys())
            .map(String::as_str)
            .collect();
        let mut tainted = BTreeMap::new();
        for BrokenUnit { unit, .. } in broken.iter().filter(|broken| broken.is_tested) {
            let bytes = std::fs::read(&unit.source).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes);
            let words = text.split(|c| !is_identifier_char(c)).filter_map(|word| missing.get(word));
            tainted.extend(words.map(|word| (*word, unit.name.as_str())));
        }
        if tainted.is_empty() {
            return Self { names: tainted };
        }
        let direct: Vec<_> = subject
            .codes
            .iter()
            .map(|code| code.used.iter().find_map(|name| tainted.get(name.as_str()).copied()))
            .collect();
        for (symbol, definer) in &linkage.definers {
            let cause = linkage.callees(*definer).find_map(|unit| direct[unit]);
            tainted.extend(cause.map(|unit| (symbol.as_str(), unit)));
        }
        Self { names: tainted }
    }

    /// The functions whose tests would hold only until another unit compiles again, with the reason.
    pub fn functions(&self, code: &Code) -> BTreeMap<String, String> {
        let reaches = if self.names.is_empty() { Vec::new() } else { reach::reaches(code) };
        let reason = |(function, reach): (&Function, Reach)| {
            let external = reach
                .globals
                .iter()
                .filter(|name| code.globals.get(*name).is_some_and(|global| !global.is_defined));
            let (name, unit) = reach
                .imports
                .iter()
                .chain(external)
                .find_map(|name| self.names.get_key_value(name.as_str()))?;
            Some((
                function.name().to_owned(),
                format!(
                    "it needs `{name}`, which may depend on {unit}; fix that unit, or leave it out of the database"
                ),
            ))
        };
        code.functions.iter().zip(reaches).filter_map(reason).collect()
    }
}
