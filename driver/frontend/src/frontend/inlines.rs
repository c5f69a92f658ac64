//! Inline functions of C that no unit gives an external definition.
//!
//! Such a project links only because its compiler inlines every call. Tests are also built without
//! optimisation, where the calls would go to a stub, so each unit that uses one is made to define
//! it.

use std::collections::BTreeSet;

use evocov_cache::Cache;
use evocov_model::Result;
use evocov_model::linkage::exports;
use evocov_project::Unit;

use super::Frontend;
use crate::parsed::Parsed;

impl Frontend {
    /// Reads those units again that use such a function. `parsed` has one result for each unit.
    pub fn define_inlines(&self, units: &[Unit], parsed: &mut [Result<Parsed>], cache: &Cache) {
        if parsed.iter().flatten().all(|unit| unit.code.inline_only.is_empty()) {
            return;
        }
        let mut defined = BTreeSet::new();
        for unit in parsed.iter().flatten() {
            defined.extend(exports(&unit.code).into_keys());
        }
        for (unit, result) in units.iter().zip(parsed) {
            let Ok(Parsed { code, .. }) = result else { continue };
            let mut missing = code.inline_only.clone();
            missing.retain(|name| {
                !defined.contains(&code.declared[name].symbol) && !self.rules.is_stubbed(name, true)
            });
            if !missing.is_empty() {
                *result = self.parse_defining(unit, &missing, cache);
            }
        }
    }
}
