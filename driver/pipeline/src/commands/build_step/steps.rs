//! The steps of one target.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use evocov_build::{Purpose, Subject};
use evocov_cache::Key;
use evocov_emit::{TestFolder, TestProgram};
use evocov_model::case::Test;
use evocov_model::results::Generation;
use evocov_model::{Problem, Result};
use evocov_project::Unit;
use evocov_report::{Detail, Progress};
use evocov_suite::{Store, write_if_changed};
use evocov_templates::{Context, Template, context};

use super::depfile;
use super::settings::StepSettings;
use super::subproject;
use super::suites::SuiteCopies;
use crate::commands::generate::require_tests;
use crate::console::{CommandStatus, print, report};
use crate::generator::Generator;
use crate::graph::{self, TaskLabel};
use crate::options::SearchOptions;
use crate::search_settings;
use crate::sources::{Job, Sources, orphans};

const FINISH: &str = "finish";

pub struct Steps<'a> {
    settings: &'a StepSettings,
    sources: &'a Sources,
    subject: &'a Subject<'a>,
    generator: Generator<'a>,
    suites: SuiteCopies,
    /// The name of each source's step, by the source's real path.
    names: BTreeMap<PathBuf, String>,
    jobs: Vec<Job>,
}

impl<'a> Steps<'a> {
    pub fn new(
        settings: &'a StepSettings,
        sources: &'a Sources,
        subject: &'a Subject<'a>,
    ) -> Result<Self> {
        let suites = SuiteCopies {
            committed: Store::open(&settings.committed_folder(sources))?,
            start: Store::open(&settings.work("committed"))?,
            own: Store::open(&sources.suite)?,
        };
        if sources.selected.is_empty() && sources.problems.is_empty() {
            let remedy = "call evocov_add_tests on the target that compiles them";
            return Err(Problem::new(
                settings.text("target"),
                "this target has no C sources to test",
                remedy,
            ));
        }
        let files =
            settings.paths("sources").into_iter().map(|path| path.canonicalize().unwrap_or(path));
        let names = files.zip(settings.text("steps").split(';').map(String::from)).collect();
        let mut jobs = sources.jobs(|_| true);
        jobs.retain(|Job { unit, functions }| {
            !functions.is_empty() || suites.committed.path(&subject.units[*unit].name).exists()
        });
        let generator = Generator::new(
            sources,
            subject,
            search_settings::settings(sources, &SearchOptions::default())?,
        )?;
        Ok(Self { settings, sources, subject, generator, suites, names, jobs })
    }

    fn step_of(&self, unit: &Unit) -> &str {
        unit.source
            .canonicalize()
            .ok()
            .and_then(|path| self.names.get(&path))
            .map_or(FINISH, String::as_str)
    }

    fn jobs_of(&self, step: &str) -> Vec<Job> {
        self.jobs
            .iter()
            .filter(|job| self.step_of(self.subject.units[job.unit]) == step)
            .cloned()
            .collect()
    }

    fn all_steps(&self) -> impl Iterator<Item = &str> {
        self.settings.text("steps").split(';').filter(|part| !part.is_empty()).chain([FINISH])
    }

    fn file(&self, step: &str, kind: &str) -> PathBuf {
        self.settings.work(&format!("steps/{step}.{kind}"))
    }

    fn name(&self, job: &Job) -> &str {
        &self.subject.units[job.unit].name
    }

    pub fn plan(&self, depfile: &Path) -> Result<CommandStatus> {
        if report(&orphans(self.sources, &self.suites.committed)?) != CommandStatus::Fine {
            return Ok(CommandStatus::NotDone);
        }
        for step in self.all_steps() {
            let mut keys = Vec::new();
            for job in &self.jobs_of(step) {
                self.suites.follow(self.name(job))?;
                keys.push((
                    self.generator.key(job),
                    Key::of_file(&self.suites.start.path(self.name(job))),
                ));
            }
            let remarks =
                (step == FINISH).then_some((&self.sources.problems, &self.sources.skipped));
            write_if_changed(
                &self.file(step, "key"),
                format!("{}\n", Key::of(&(keys, remarks))).as_bytes(),
            )?;
        }
        depfile::finish(&self.file("plan", "stamp"), depfile, self.plan_inputs()?)?;
        Ok(CommandStatus::Fine)
    }

    /// Every file whose change may alter the key of some step.
    fn plan_inputs(&self) -> Result<Vec<PathBuf>> {
        let Sources { config, broken, unity, project, .. } = self.sources;
        let mut files = vec![project.database.clone()];
        files.extend(project.install_scripts.iter().cloned());
        let read = self.subject.parsed.iter().map(|parsed| &parsed.inputs);
        for inputs in read.chain(broken.iter().map(|unit| &unit.inputs)) {
            files.extend(inputs.files().map(Path::to_owned));
        }
        files.extend(self.jobs.iter().map(|job| self.suites.committed.path(self.name(job))));
        if let Some(folder) = unity {
            files.extend(["unity.c", "unity.h"].map(|name| folder.join(name)));
        }
        files.extend(config.select.lcov.clone());
        files.extend(config.grammar_files.clone());
        files.extend(config.samples.clone());
        files.extend(search_settings::sample_files(config.samples.iter())?);
        // A library's own suite may come later, with a newer version of it.
        for candidate in subproject::candidates(self.settings)? {
            if candidate.root.join("CMakeLists.txt").exists() {
                files.push(candidate.suite);
            }
        }
        Ok(files)
    }

    /// A test that fails does not stop the build: it is for ctest to show.
    pub fn source(&self, step: &str, depfile: &Path) -> Result<CommandStatus> {
        let status = report(&self.build(step)?.problems);
        if status == CommandStatus::Fine {
            depfile::finish(&self.file(step, "stamp"), depfile, self.inputs(step))?;
        }
        Ok(status)
    }

    pub fn finish(&self, depfile: &Path) -> Result<CommandStatus> {
        let problems = self.build(FINISH)?.problems;
        let status = self.summarise(problems)?;
        if status == CommandStatus::Fine {
            depfile::finish(&self.settings.work("finish.stamp"), depfile, self.inputs(FINISH))?;
        }
        Ok(status)
    }

    /// Adds the tests that failing ones have held back, and stores all in the source tree.
    pub fn commit(&self) -> Result<CommandStatus> {
        let steps = Vec::from_iter(self.all_steps());
        let built =
            graph::map(&steps, |step| TaskLabel::new("step", *step), |step| self.build(step));
        let problems = built.into_iter().flat_map(|outcome| match outcome {
            Ok(generation) => generation.problems,
            Err(problem) => vec![problem],
        });
        if report(&Vec::from_iter(problems)) != CommandStatus::Fine {
            return Ok(CommandStatus::NotDone);
        }
        let folder = self.settings.committed_folder(self.sources);
        let _lock = Store::lock(&folder)?;
        let mut changed = 0;
        for job in &self.jobs {
            changed += usize::from(self.suites.commit(self.name(job))?);
        }
        print(&format!(
            "Stored in {}: {changed} of {} files changed.\n",
            folder.display(),
            self.jobs.len()
        ));
        Ok(CommandStatus::Fine)
    }

    pub fn report(&self) -> Result<CommandStatus> {
        let text = evocov_report::generation_summary(&self.results()?, Detail::Listed);
        let path = self.settings.work("report.txt");
        write_if_changed(&path, text.as_bytes())?;
        print(&format!("{text}\nThis report is also in {}\n", path.display()));
        Ok(CommandStatus::Fine)
    }

    fn inputs(&self, step: &str) -> Vec<PathBuf> {
        let files = |job: &Job| {
            let files = self.subject.parsed[job.unit].inputs.files().map(Path::to_owned);
            Vec::from_iter(files.chain([self.suites.own.path(self.name(job))]))
        };
        self.jobs_of(step).iter().flat_map(files).chain([self.file(step, "key")]).collect()
    }

    /// Generates and builds a step's tests, and leaves its results and its list for ctest.
    fn build(&self, step: &str) -> Result<Generation> {
        let (jobs, mut tests) = (self.jobs_of(step), Vec::new());
        let mut generation = self.generator.run(&jobs, &self.suites.own, &Progress::silent())?;
        let broken = self
            .sources
            .broken
            .iter()
            .filter(|broken| self.step_of(&broken.unit) == step && step != FINISH);
        generation.problems.extend(
            broken
                .map(|broken| broken.problem.clone())
                .filter(|problem| self.sources.problems.contains(problem)),
        );
        let sound_jobs = if generation.problems.is_empty() { &jobs[..] } else { &[] };
        for job in sound_jobs {
            let Some(mut suite) =
                self.sources.suite_of(self.subject, &self.suites.own, job.unit)?
            else {
                continue;
            };
            self.sources.leave_out_unused(&mut suite);
            suite.tests.retain(|test| test.retired.is_none());
            let settings = self.sources.harness_settings();
            let layout = TestFolder::create(
                self.subject,
                &self.settings.work("tests"),
                settings,
                &Purpose::NewTests,
            )?;
            for (program, own) in TestProgram::split(job.unit, &Vec::from_iter(&suite.tests)) {
                tests.extend(self.install(program, &own, &layout)?);
            }
        }
        write_if_changed(
            &self.file(step, "cmake"),
            Template::CtestList.render(context! { tests }).as_bytes(),
        )?;
        write_if_changed(&self.file(step, "result"), &evocov_cache::encode(&generation))?;
        Ok(generation)
    }

    /// Builds a program, and gives ctest's entries for it: one for each function that it tests.
    fn install(
        &self,
        program: TestProgram,
        tests: &[&Test],
        folder: &TestFolder,
    ) -> Result<Vec<Context>> {
        let (unit, verifier) = (&self.subject.units[program.unit].name, self.generator.verifier()?);
        let path = graph::run_one(TaskLabel::new("install tests", unit), || {
            verifier.install(program, tests, folder)
        })?;
        let mut by_function = BTreeMap::<_, Vec<&Test>>::new();
        for test in tests {
            by_function.entry(test.called()).or_default().push(test);
        }
        let entries = by_function.into_iter().map(|(function, own)| {
            let tags = BTreeSet::from_iter(own.iter().flat_map(|test| test.tags.clone()));
            context! {
                name => format!("{}:{unit}:{function}{}", self.settings.text("target"), program.label()),
                program => path.to_string_lossy(),
                tests => Vec::from_iter(own.iter().map(|test| test.name.clone())),
                tags => Vec::from_iter(tags),
            }
        });
        Ok(entries.collect())
    }

    fn result(&self, step: &str) -> Option<Generation> {
        evocov_cache::decode(&std::fs::read(self.file(step, "result")).ok()?)
    }

    /// Joins the results of all steps.
    fn results(&self) -> Result<Generation> {
        let mut all = self.sources.blank_generation();
        for result in self.all_steps().filter_map(|step| self.result(step)) {
            all.units.extend(result.units);
            all.effort += result.effort;
        }
        // No single step has seen the tests of one source together with the mutants of another.
        let (jobs, store) = (&self.jobs, &self.suites.own);
        let instrumenter = &mut self.generator.instrumenter(jobs);
        self.generator.count_callers_kills(
            instrumenter,
            jobs,
            store,
            &mut all,
            &Progress::silent(),
        )?;
        Ok(all)
    }

    fn summarise(&self, problems: Vec<Problem>) -> Result<CommandStatus> {
        let mut all = self.results()?;
        all.problems.splice(..0, self.sources.problems.iter().cloned().chain(problems));
        require_tests(&mut all, self.sources);
        let target = self.settings.text("target");
        let lister = format!("the target {target}-evocov-report");
        print(&evocov_report::generation_summary(&all, Detail::Counted { lister: &lister }));
        if all.units.iter().any(|unit| !unit.failures.is_empty()) {
            print(&format!(
                "A stored test of {target} fails, as ctest will show. If the change is intended, build {target}-evocov-accept.\n"
            ));
        }
        write_if_changed(
            &self.settings.work("stats.json"),
            evocov_report::stats_json(&all).as_bytes(),
        )?;
        // What is new has now been told.
        for (step, mut result) in
            self.all_steps().filter_map(|step| Some((step, self.result(step)?)))
        {
            result.effort = Default::default();
            for unit in &mut result.units {
                (unit.new_tests, unit.new_findings) = (0, 0);
                unit.successors.clear();
            }
            write_if_changed(&self.file(step, "result"), &evocov_cache::encode(&result))?;
        }
        Ok(report(&all.problems))
    }
}
