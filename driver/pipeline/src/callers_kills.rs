//! Tries the mutants that a unit's own tests leave alive with the tests of the units that call it.
//!
//! A survivor must fail no test at all. What survives is known only once every unit has its result,
//! so this stage is a graph of its own, after that of `generate` or of a survey.

use std::collections::{BTreeMap, BTreeSet};

use evocov_build::Subject;
use evocov_cache::{CacheEntry, Key};
use evocov_executor::Programs;
use evocov_model::Result;
use evocov_model::results::{Generation, UnitResult};
use evocov_report::Progress;
use evocov_search::Settings;
use evocov_search::unit::UnitUnderTest;
use evocov_suite::Store;
use evocov_testgen::across_units::{self, MutantName, Verdicts};

use crate::instrument::{Instrumenter, UnitPhase};
use crate::sources::Job;
use crate::unit_job::load;
use crate::upkeep;

pub struct CallersKills<'a> {
    pub subject: &'a Subject<'a>,
    pub settings: &'a Settings,
    pub store: &'a Store,
    /// Gives the key of all that a job's result depends on, apart from the stored tests.
    pub key_of: &'a (dyn Fn(&Job) -> Key + Sync),
}

/// What one unit's tests are to be tried on.
struct CalleeMutants {
    /// The mutants of other units that are alive, and in code that this unit is linked with.
    open: BTreeSet<MutantName>,
    /// The names of its tests that fail or are retired, and so kill nothing.
    failing: BTreeSet<String>,
}

impl CallersKills<'_> {
    /// Marks in `generation` the mutants that the tests of the `jobs` kill in each other's units.
    pub fn count(
        &self,
        instrumenter: &mut Instrumenter,
        jobs: &[Job],
        generation: &mut Generation,
        progress: &Progress,
    ) -> Result<()> {
        if !self.settings.mutants {
            return Ok(());
        }
        let (mut verdicts, mut due, mut assignments) = (Vec::new(), Vec::new(), BTreeMap::new());
        for job in jobs {
            let Some(assignment) = self.assignment(job, &generation.units) else { continue };
            match self.entry(job, &assignment).value() {
                Some(known) => verdicts.push(known),
                None => {
                    due.push(job.clone());
                    assignments.insert(job.unit, assignment);
                }
            }
        }
        let phase = UnitPhase {
            task_kind: "judge callees of",
            progress_name: "Mutating callees",
            progress_total: due.len(),
            progress,
        };
        let judge = |programs: &Programs, job: &Job| {
            let outcome = self.judge(programs, job, &assignments[&job.unit]);
            progress.advance(&self.subject.units[job.unit].name);
            outcome
        };
        for outcome in instrumenter.run_jobs(phase, &due, || Ok(()), judge)? {
            match outcome {
                Ok(found) => verdicts.push(found),
                Err(problem) => generation.problems.push(problem),
            }
        }
        for function in generation.units.iter_mut().flat_map(|unit| &mut unit.functions) {
            for found in &verdicts {
                across_units::apply(found, function);
            }
        }
        Ok(())
    }

    /// Gives `None` if the unit has no passing test, or nothing to try its tests on.
    fn assignment(&self, job: &Job, results: &[UnitResult]) -> Option<CalleeMutants> {
        let Subject { units, codes, linkage, .. } = self.subject;
        let name = &units[job.unit].name;
        let own = results.iter().find(|result| result.name == *name)?;
        if own.tests <= own.failures.len() {
            return None;
        }
        let linked = Vec::from_iter(linkage.linked(job.unit).map(|unit| codes[unit]));
        let others = results.iter().filter(|result| result.name != *name);
        let open = across_units::open_mutants(&linked, others.flat_map(|result| &result.functions));
        if open.is_empty() {
            return None;
        }
        let failing = own
            .failures
            .iter()
            .chain(&own.retired)
            .filter_map(|failure| failure.name.strip_prefix("test_"));
        Some(CalleeMutants { open, failing: failing.map(str::to_owned).collect() })
    }

    fn entry(&self, job: &Job, CalleeMutants { open, failing }: &CalleeMutants) -> CacheEntry {
        let suite = Key::of_file(&self.store.path(&self.subject.units[job.unit].name));
        // All the tests of the unit judge, whichever of its functions are selected.
        let code = (self.key_of)(&Job { unit: job.unit, functions: Vec::new() });
        self.subject.cache.entry(&("callers' kills", code, suite, open, failing))
    }

    fn judge(
        &self,
        programs: &Programs,
        job: &Job,
        assignment: &CalleeMutants,
    ) -> Result<Verdicts> {
        let (mut suite, target) =
            (load(self.subject, self.store, job.unit)?, programs.target(job.unit)?);
        upkeep::fit(self.subject, job.unit, &target.scope, &mut suite);
        let used = suite.tests.iter().filter(|test| self.settings.uses(test));
        let passing = used.filter(|test| !assignment.failing.contains(&test.name));
        let unit = UnitUnderTest::new(&self.subject.units[job.unit].name, &target, self.settings);
        let verdicts = across_units::judge(&unit, &Vec::from_iter(passing), &assignment.open)?;
        self.entry(job, assignment).store(&verdicts);
        Ok(verdicts)
    }
}
