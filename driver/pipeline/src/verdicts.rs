//! What runs of the stored tests have shown, kept in the cache so that a report need not build them again.

use evocov_build::Subject;
use evocov_cache::{CacheEntry, Key};
use evocov_harness::host_toolchain;
use evocov_model::Result;
use evocov_model::ids::UnitId;
use evocov_model::results::{CaseResult, SuiteRun, Verdict};
use evocov_suite::Store;

use crate::sources::Sources;

pub struct CachedVerdicts<'a> {
    subject: &'a Subject<'a>,
    store: &'a Store,
    /// Of all that every unit's tests depend on.
    common: Key,
}

impl<'a> CachedVerdicts<'a> {
    pub fn new(sources: &Sources, subject: &'a Subject<'a>, store: &'a Store) -> Result<Self> {
        let compiler = Key::of_program(&host_toolchain(subject)?.compiler);
        let stubs = Vec::from_iter(subject.linkage.stubs.keys());
        let settings = (sources.harness_settings().key(), sources.config.public_only);
        let common = Key::of(&(compiler, settings, subject.key(), stubs));
        Ok(Self { subject, store, common })
    }

    /// It holds for the unit's suite as it is stored now, whatever the criteria.
    fn entry(&self, kind: &str, unit: UnitId) -> CacheEntry {
        let Subject { units, parsed, linkage, cache, .. } = self.subject;
        let linked = linkage.linked(unit).map(|other| {
            (
                &units[other].name,
                &units[other].flags,
                units[other].build_key(),
                &parsed[other].inputs,
            )
        });
        let suite = Key::of_file(&self.store.path(&units[unit].name));
        cache.entry(&(kind, self.common, &units[unit].name, Vec::from_iter(linked), suite))
    }

    /// The stored tests that do not pass with the project's own compiler.
    pub fn failures(&self, unit: UnitId) -> Option<Vec<CaseResult>> {
        self.entry("failures", unit).value()
    }

    pub fn keep_failures(&self, unit: UnitId, failures: &[CaseResult]) {
        if self.is_repeatable(unit, failures) {
            self.entry("failures", unit).store(&failures);
        }
    }

    /// A test that timed out may pass on a quieter machine, and a source may have changed meanwhile.
    pub fn is_repeatable(&self, unit: UnitId, failures: &[CaseResult]) -> bool {
        let mut linked = self.subject.linkage.linked(unit);
        failures.iter().all(|result| {
            matches!(result.verdict, Verdict::Failed | Verdict::Stale | Verdict::Retired)
        }) && linked.all(|other| self.subject.parsed[other].inputs.are_unchanged())
    }

    /// The last run under each toolchain.
    pub fn checks(&self, unit: UnitId) -> Vec<SuiteRun> {
        self.entry("checks", unit).value().unwrap_or_default()
    }

    pub fn keep_check(&self, unit: UnitId, run: &SuiteRun) {
        let mut entry = self.entry("checks", unit);
        let mut runs: Vec<SuiteRun> = entry.value().unwrap_or_default();
        runs.retain(|other| other.toolchain != run.toolchain);
        runs.push(run.clone());
        runs.sort_by(|a, b| a.toolchain.cmp(&b.toolchain));
        entry.store(&runs);
    }
}
