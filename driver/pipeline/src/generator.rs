//! Generates tests for some units, and spares those for which nothing has changed.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use evocov_analysis::passed::{WholeProgram, is_whole_program};
use evocov_build::{Purpose, Subject};
use evocov_cache::{CacheEntry, Key};
use evocov_emit::EmitSettings;
use evocov_harness::{Verifier, host_toolchain};
use evocov_model::case::Scenario;
use evocov_model::ids::UnitId;
use evocov_model::results::{Effort, Generation, UnitResult};
use evocov_model::{Problem, Result};
use evocov_report::Progress;
use evocov_search::Settings;
use evocov_suite::Store;

use crate::callers_kills::CallersKills;
use crate::graph::{self, TaskLabel};
use crate::instrument::{Instrumenter, UnitPhase};
use crate::sources::{Job, Sources};
use crate::taint::Taint;
use crate::unit_job::UnitJobs;
use crate::verdicts::CachedVerdicts;

/// The calls that a program of the user's has made, by unit.
pub type Captured = BTreeMap<UnitId, Vec<Scenario>>;

pub struct Generator<'a> {
    sources: &'a Sources,
    subject: &'a Subject<'a>,
    pub settings: Settings,
    taint: Taint<'a>,
    pub captured: Captured,
    /// The key of all that the results of every unit depend on.
    common: Key,
    verifier: OnceLock<Result<Verifier<'a>>>,
    program: OnceLock<WholeProgram<'a>>,
}

impl<'a> Generator<'a> {
    pub fn new(
        sources: &'a Sources,
        subject: &'a Subject<'a>,
        mut settings: Settings,
    ) -> Result<Self> {
        let stubs = graph::run_one(TaskLabel::new("write stubs", ""), || {
            Key::of(&subject.files(&Purpose::NewTests))
        });
        let harness = sources.harness_settings().key();
        let compiler = Key::of_program(&host_toolchain(subject)?.compiler);
        let taint = Taint::new(&sources.broken, subject);
        let files = subject
            .codes
            .iter()
            .flat_map(|code| &code.functions)
            .map(|function| function.location.file.as_str());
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
        let common = Key::of(&(stubs, harness, compiler, search, &taint.names, subject.key()));
        Ok(Self {
            sources,
            subject,
            settings,
            taint,
            captured: Captured::new(),
            common,
            verifier: OnceLock::new(),
            program: OnceLock::new(),
        })
    }

    /// The key of all that a job's result depends on, apart from the stored tests.
    pub fn key(&self, job: &Job) -> Key {
        let Subject { units, parsed, linkage, .. } = self.subject;
        let linked = linkage.linked(job.unit).map(|unit| (&units[unit].name, parsed[unit].key));
        Key::of(&(self.common, &job.functions, Vec::from_iter(linked), self.passed_to(job.unit)))
    }

    /// In a whole program the findings also depend on what a unit's callers pass, and those are not linked with it.
    fn passed_to(&self, unit: UnitId) -> Option<String> {
        let codes = &self.subject.codes;
        is_whole_program(codes, codes[unit]).then(|| {
            let program = self.program.get_or_init(|| WholeProgram::of(codes));
            format!(
                "{:?}",
                Vec::from_iter(codes[unit].functions.iter().map(|own| program.passed_to(own)))
            )
        })
    }

    pub fn emit_settings(&self) -> EmitSettings<'a> {
        self.sources.harness_settings()
    }

    pub fn verifier(&self) -> Result<&Verifier<'a>> {
        // Making one uses the thread pool, so no thread may wait for another's. A second one is dropped.
        let verifier = self.verifier.get().unwrap_or_else(|| {
            let made = Verifier::new(self.subject, self.sources.harness_settings());
            self.verifier.get_or_init(|| made)
        });
        verifier.as_ref().map_err(Clone::clone)
    }

    /// Generates for each job whose result is not in the cache. Results keep the order of the jobs.
    pub fn run(&self, jobs: &[Job], store: &Store, progress: &Progress) -> Result<Generation> {
        let recalled = Vec::from_iter(jobs.iter().map(|job| self.recall(job, store)));
        let due = jobs.iter().zip(&recalled).filter(|(_, result)| result.is_none());
        let due = Vec::from_iter(due.map(|(job, _)| job.clone()));
        let mut instrumenter = self.instrumenter(jobs);
        let mut outcomes = self.generate(&mut instrumenter, &due, store, progress)?.into_iter();

        let mut generation = self.sources.blank_generation();
        let verdicts = CachedVerdicts::new(self.sources, self.subject, store)?;
        for (job, recalled) in jobs.iter().zip(recalled) {
            let result = match recalled {
                Some(result) => result,
                None => match outcomes.next().expect("each job that is due has an outcome") {
                    Ok((result, effort)) => {
                        if !effort.time_limit_reached {
                            self.remember(job, &result, store, &verdicts);
                        }
                        generation.effort += effort;
                        result
                    }
                    Err(problem) => {
                        generation.problems.push(problem);
                        continue;
                    }
                },
            };
            generation.problems.extend(result.problems.clone());
            generation.units.push(result);
        }
        self.count_callers_kills(&mut instrumenter, jobs, store, &mut generation, progress)?;
        Ok(generation)
    }

    /// Marks the mutants that the tests of the `jobs` kill in each other's units.
    pub fn count_callers_kills(
        &self,
        instrumenter: &mut Instrumenter,
        jobs: &[Job],
        store: &Store,
        generation: &mut Generation,
        progress: &Progress,
    ) -> Result<()> {
        let (subject, settings, key_of) =
            (self.subject, &self.settings, &|job: &Job| self.key(job));
        CallersKills { subject, settings, store, key_of }.count(
            instrumenter,
            jobs,
            generation,
            progress,
        )
    }

    /// A result is kept under the suite that its run has left, since a second run adds nothing to it.
    fn result_entry(&self, job: &Job, store: &Store) -> CacheEntry {
        let name = &self.subject.units[job.unit].name;
        let suite = (Key::of_file(&store.path(name)), store.records(name).ok());
        self.subject.cache.entry(&("result", self.key(job), suite))
    }

    fn recall(&self, job: &Job, store: &Store) -> Option<UnitResult> {
        if self.settings.exhaust_budget || self.captured.contains_key(&job.unit) {
            return None;
        }
        self.result_entry(job, store).value()
    }

    fn remember(&self, job: &Job, result: &UnitResult, store: &Store, verdicts: &CachedVerdicts) {
        // Findings that were held back must be found again, and a file that was edited meanwhile
        // is not the one that this result is of.
        let is_held = self.settings.holds_new_findings && result.new_findings > 0;
        let is_stored = !is_held && store.is_as_saved(&result.name);
        if is_stored && verdicts.is_repeatable(job.unit, &result.failures) {
            verdicts.keep_failures(job.unit, &[&result.failures[..], &result.retired].concat());
            let repeated = UnitResult {
                new_tests: 0,
                new_findings: 0,
                successors: Vec::new(),
                ..result.clone()
            };
            self.result_entry(job, store).store(&repeated);
        }
    }

    pub fn instrumenter(&self, jobs: &[Job]) -> Instrumenter<'a> {
        let units = jobs.iter().map(|job| job.unit);
        Instrumenter::new(self.sources, self.subject, units, self.settings.mutants)
    }

    fn generate(
        &self,
        instrumenter: &mut Instrumenter,
        jobs: &[Job],
        store: &Store,
        progress: &Progress,
    ) -> Result<Vec<Result<(UnitResult, Effort)>>> {
        let (subject, settings, taint) = (self.subject, &self.settings, &self.taint);
        let phase = UnitPhase {
            task_kind: "generate",
            progress_name: "Searching",
            progress_total: jobs.iter().map(|job| job.functions.len()).sum(),
            progress,
        };
        let make_verifier = || self.verifier().map(drop);
        instrumenter.run_jobs(phase, jobs, make_verifier, |programs, job| {
            let verifier = self.verifier()?;
            let emit_settings = self.emit_settings();
            let stages = UnitJobs {
                subject,
                programs,
                verifier,
                store,
                taint,
                settings,
                emit_settings,
                progress,
            };
            let captured = self.captured.get(&job.unit).map_or(&[][..], Vec::as_slice);
            stages.generate(job.unit, &job.functions, captured)
        })
    }
}
