//! Generates tests for some units, and spares those for which nothing has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use evocov_build::{Purpose, Subject};
use evocov_cache::Key;
use evocov_executor::Programs;
use evocov_harness::{Verifier, host_toolchain};
use evocov_model::case::Scenario;
use evocov_model::results::{Effort, Generation, UnitResult};
use evocov_model::{Problem, Result};
use evocov_report::Progress;
use evocov_search::Settings;
use evocov_suite::Store;

use crate::doubt::Doubt;
use crate::sources::Sources;
use crate::threads::each_bounded;
use crate::unit_job::Stages;
use crate::verdicts::Verdicts;

/// A unit, with those of its functions that may get tests.
pub type Job = (usize, Vec<usize>);

pub type Captured = BTreeMap<usize, Vec<Scenario>>;

pub struct Generator<'a> {
    sources: &'a Sources,
    subject: &'a Subject<'a>,
    pub settings: Settings,
    doubt: Doubt<'a>,
    /// By unit: calls that a program of the user's has made.
    pub captured: Captured,
    /// Of all that the results of every unit depend on.
    common: Key,
    verifier: OnceLock<Result<Verifier<'a>>>,
}

impl<'a> Generator<'a> {
    pub fn new(
        sources: &'a Sources,
        subject: &'a Subject<'a>,
        mut settings: Settings,
    ) -> Result<Self> {
        let stubs = rayon::scope(|_| Key::of(&subject.files(&Purpose::NewTests)));
        let harness = sources.harness_settings().key();
        let compiler = Key::of_program(&host_toolchain(subject)?.compiler);
        let doubt = Doubt::new(&sources.broken, subject);
        let files =
            subject.codes.iter().flat_map(|it| &it.functions).map(|it| it.location.file.as_str());
        if settings.lcov.fingerprint() != 0 && !settings.lcov.assign(files) && !sources.is_target {
            let remedy = "give one whose SF: lines end in the paths of this project's sources";
            return Err(Problem::new(
                "lcov",
                "the lcov file speaks of no source of this project",
                remedy,
            ));
        }
        let solver = settings.solver.as_deref().map(Key::of_program);
        let excuses = format!("{:?}", settings.justifications);
        let search = (
            settings.seed,
            settings.budget,
            settings.fingerprint(),
            solver,
            excuses,
            settings.audits_proofs,
        );
        let common = Key::of(&(stubs, harness, compiler, search, &doubt.names, subject.key()));
        Ok(Self {
            sources,
            subject,
            settings,
            doubt,
            captured: Captured::new(),
            common,
            verifier: OnceLock::new(),
        })
    }

    /// Of all that a job's result depends on, but for the stored tests.
    pub fn key(&self, job: &Job) -> Key {
        let units = self
            .subject
            .linkage
            .linked(job.0)
            .map(|it| (&self.subject.units[it].name, self.subject.parsed[it].key));
        Key::of(&(self.common, &job.1, Vec::from_iter(units)))
    }

    pub fn verifier(&self) -> Result<&Verifier<'a>> {
        // Making one uses the thread pool, so no thread may wait for another's. A second one is dropped.
        let verifier = self.verifier.get().unwrap_or_else(|| {
            let made = Verifier::new(self.subject, self.sources.harness_settings());
            self.verifier.get_or_init(|| made)
        });
        verifier.as_ref().map_err(Clone::clone)
    }

    pub fn run(&self, jobs: &[Job], store: &Store, progress: &Progress) -> Result<Generation> {
        // A second run adds nothing to the suite that the first has left.
        let entry = |job: &Job| {
            let suite = Key::of_file(&store.path(&self.subject.units[job.0].name));
            self.subject.cache.entry(&("result", self.key(job), suite))
        };
        let recall = |job: &Job| {
            entry(job)
                .value::<UnitResult>()
                .filter(|_| !self.settings.exhaust_budget && !self.captured.contains_key(&job.0))
        };
        let known = Vec::from_iter(jobs.iter().map(recall));
        let due =
            Vec::from_iter(jobs.iter().zip(&known).filter(|it| it.1.is_none()).map(|it| it.0));
        let mut outcomes = self.generate(&due, store, progress)?.into_iter();

        let mut generation = self.sources.blank_generation();
        let verdicts = Verdicts::new(self.sources, self.subject, store)?;
        for (job, known) in jobs.iter().zip(known) {
            match known
                .map(|it| Ok((it, None)))
                .or_else(|| Some(outcomes.next()?.map(|it| (it.0, Some(it.1)))))
            {
                Some(Ok((unit, effort))) => {
                    let is_complete = effort.is_some_and(|it| !it.time_limit_reached);
                    // Findings that were held back must be found again, and a file that was edited
                    // meanwhile is not the one that this result is of.
                    let is_held = self.settings.holds_new_findings && unit.new_findings > 0;
                    let is_stored = !is_held && store.is_as_saved(&unit.name);
                    if is_complete && is_stored && verdicts.is_repeatable(job.0, &unit.failures) {
                        verdicts.keep_failures(job.0, &unit.failures);
                        entry(job).store(&UnitResult {
                            new_tests: 0,
                            new_findings: 0,
                            ..unit.clone()
                        });
                    }
                    generation.problems.extend(unit.problems.clone());
                    generation.units.push(unit);
                    generation.effort += effort.unwrap_or_default();
                }
                outcome => generation.problems.extend(outcome.and_then(Result::err)),
            }
        }
        Ok(generation)
    }

    /// For these units.
    pub fn programs(
        &self,
        units: impl Iterator<Item = usize>,
        progress: &Progress,
    ) -> Result<Programs<'a>> {
        let (subject, clang) = (self.subject, &self.sources.clang.program);
        let needed = BTreeSet::from_iter(units.flat_map(|unit| subject.linkage.linked(unit)));
        progress.stage("Instrumenting", needed.len());
        let compiled = |unit: usize| progress.advance(&subject.units[unit].name);
        rayon::scope(|_| {
            Programs::compile(subject, clang, &needed, self.settings.mutants, compiled)
        })
    }

    fn generate(
        &self,
        jobs: &[&Job],
        store: &Store,
        progress: &Progress,
    ) -> Result<Vec<Result<(UnitResult, Effort)>>> {
        if jobs.is_empty() {
            return Ok(Vec::new());
        }
        let (subject, settings) = (self.subject, &self.settings);
        let programs = self.programs(jobs.iter().map(|job| job.0), progress)?;
        progress.stage("Searching", jobs.iter().map(|(_, functions)| functions.len()).sum());
        let (verifier, doubt) = (self.verifier()?, &self.doubt);
        let stages =
            Stages { subject, programs: &programs, verifier, store, doubt, settings, progress };
        let outcomes = each_bounded(jobs, |(unit, functions)| {
            stages.generate(*unit, functions, self.captured.get(unit).map_or(&[], Vec::as_slice))
        });
        progress.finish();
        Ok(outcomes)
    }
}
