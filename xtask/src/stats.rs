//! The figures that `evocov generate --stats` writes.

use std::collections::BTreeMap;
use std::path::Path;

use evocov_model::{Problem, Result};
use serde::Deserialize;

#[derive(Default, Deserialize)]
pub struct Stats {
    pub goals: u64,
    pub covered: u64,
    pub mutants: u64,
    pub mutants_killed: u64,
    pub tests: u64,
    pub findings: u64,
    pub executions: u64,
    pub search_cpu_seconds: f64,
    pub executions_to_cover: u64,
    /// For each strategy, the goals that it was the first to meet.
    pub found_by: BTreeMap<String, u64>,
}

impl Stats {
    pub fn read(file: &Path) -> Result<Self> {
        let json = std::fs::read(file).map_err(|error| Problem::io("read", file, &error))?;
        serde_json::from_slice(&json).map_err(|error| {
            Problem::new(file.display(), error, "make xtask and `generate --stats` agree")
        })
    }

    pub fn percent(&self) -> f64 {
        percent(self.covered, self.goals)
    }
}

/// Rounded down, so that 100.0 means all.
pub fn percent(part: u64, all: u64) -> f64 {
    (part * 1000).checked_div(all).unwrap_or(1000) as f64 / 10.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nearly_all_is_not_shown_as_all() {
        let stats = Stats { goals: 10_000, covered: 9_999, ..Stats::default() };
        assert_eq!(stats.percent(), 99.9);
        assert_eq!(Stats { goals: 0, covered: 0, ..stats }.percent(), 100.0);
    }
}
