//! The instrumentation that is left out, such as that of a function which does not compile with it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// The functions that are spared some instrumentation.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Omitted {
    /// The functions that get no mutants.
    pub mutants: BTreeSet<usize>,
    /// The functions that only report that they were entered.
    pub probes: BTreeSet<usize>,
    /// The functions that do not even report that. Their text is left as it is.
    pub entries: BTreeSet<usize>,
    /// The functions and variables that the worker's own code cannot refer to, each with the
    /// reason.
    pub references: BTreeMap<String, String>,
    /// Volatile variables, endless loops and the like are left as they are, for a program that
    /// really runs.
    pub seams: bool,
}

impl Omitted {
    /// Takes the next step back for a function: leaves out its mutants, or else its probes, or else
    /// its entry. Returns false if nothing was left to leave out.
    pub fn spare_more(&mut self, function: usize) -> bool {
        self.mutants.insert(function)
            || self.probes.insert(function)
            || self.entries.insert(function)
    }

    pub fn spare_all(&mut self, function: usize) {
        while self.spare_more(function) {}
    }
}
