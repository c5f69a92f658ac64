//! What every command starts with: the settings, the database, and the units parsed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use evocov_build::Subject;
use evocov_cache::Cache;
use evocov_frontend::{Aims, Frontend, Inputs, Parsed};
use evocov_model::case::UnitSuite;
use evocov_model::code::{Function, Location};
use evocov_model::criteria::Criteria;
use evocov_model::results::Generation;
use evocov_model::unseen::Unseen;
use evocov_model::{Problem, Result};
use evocov_project::{Cargo, Clang, Config, Filter, Project, Unit};
use evocov_report::Progress;
use evocov_suite::{FieldChanges, Store};
use rayon::prelude::*;

use crate::arguments::Common;
use crate::orphans::orphans;
use crate::threads::Threads;
use crate::{selection, test_sources, unseen};

/// Each with its unit.
pub type Suites = Vec<(usize, UnitSuite)>;

pub struct Sources {
    pub config: Config,
    pub criteria: Criteria,
    pub clang: Clang,
    pub suite: PathBuf,
    /// The folder of the Unity that the user named, or that the project has.
    pub unity: Option<PathBuf>,
    /// That of the GoogleTest that the project builds.
    gtest: Option<PathBuf>,
    /// Indexes into `parsed` of the units that the user asked for.
    pub selected: Vec<usize>,
    /// Selected units that could not be read, and entries of the database that make no sense.
    pub problems: Vec<Problem>,
    pub skipped: Vec<Problem>,
    /// The selected sources that are skipped, and are no tests.
    unread: Vec<Unseen>,
    pub broken: Vec<Broken>,
    pub project: Project,
    /// The names of the database's units, whichever target they belong to.
    pub all_units: BTreeSet<String>,
    pub is_whole_project: bool,
    pub is_target: bool,
    changed_since: Option<String>,
    /// Each unit that could be read, after its index in the project.
    parsed: Vec<(usize, Parsed)>,
    /// Likewise Unity and the tests that use it.
    testers: Vec<(usize, Parsed)>,
    cache: Cache,
    _threads: Threads,
}

/// A unit that could not be read.
pub struct Broken {
    pub unit: Unit,
    pub inputs: Inputs,
    pub problem: Problem,
    /// Tests were recorded while it could, so its callers' must not come to expect stubs.
    pub is_tested: bool,
}

impl Sources {
    /// Reads every unit, since any of them may define what a selected one calls.
    pub fn load(common: &Common, files: &[PathBuf], progress: &Progress) -> Result<Self> {
        let config = Config::load(common.config.as_deref())?;
        config.check_unity()?;
        let mut project = project(common, &config, progress)?;
        let unity = config.unity.clone().or_else(|| project.units.iter().find_map(unity_folder));
        let gtest = project
            .units
            .iter()
            .find(|it| it.source.ends_with("src/gtest-all.cc"))
            .and_then(|it| Some(it.source.ancestors().nth(2)?.to_owned()));
        let mut unread = Vec::new();
        if files.is_empty() && common.target.is_none() {
            let is_selected = selection::file_filter(common, &config);
            let paths = project.skipped.iter().map(|skipped| &skipped.place);
            unread.extend(
                paths
                    .filter(|path| is_selected(path))
                    .map(|path| unseen::whole_file(&project, path)),
            );
        }
        for unit in project.units.extract_if(.., |it| test_sources::is_test(it)) {
            project.skipped.push(Problem::new(
                unit.name,
                "it is itself a test, or part of GoogleTest",
                "evocov tests only the code that such files test",
            ));
        }
        if project.units.is_empty() {
            return Err(Problem::new(
                project.database.display(),
                "it lists nothing but tests",
                "name the database of the code that they test",
            ));
        }
        let all_units = project.units.iter().map(|unit| unit.name.clone()).collect();
        if let Some(target) = &common.target {
            project.narrow(&target.objects, &target.linked_objects);
        }
        let wanted = selection::by_name(&project, files, common, &config)?;
        let clang = Clang::find()?;
        let suite = common.suite.clone().or(config.suite.clone()).unwrap_or(project.suite.clone());
        let criteria = criteria(common, &config, &project, &suite)?;
        let aims = Aims {
            criteria: criteria.clone(),
            route: common.route.clone(),
            guesses: common.guesses.clone(),
        };
        let frontend = Frontend::new(&clang, &project.root, &config.rules, &aims);
        let threads =
            Threads::start(common.jobs, common.target.as_ref().is_some_and(|it| it.shares_jobs))?;
        let cache = Cache::open(common.target.as_ref().map(|it| it.cache.as_path()));

        progress.stage("Reading", project.units.len());
        let parse = |unit: &Unit| {
            let parsed = frontend.parse(unit, &cache);
            progress.advance(&unit.name);
            parsed
        };
        let mut results: Vec<_> =
            rayon::scope(|_| project.units.par_iter().with_max_len(1).map(parse).collect());
        frontend.define_inlines(&project.units, &mut results, &cache);
        progress.finish();

        let (mut problems, mut skipped) = (project.problems.clone(), project.skipped.clone());
        let (mut parsed, mut selected, mut broken) = (Vec::new(), Vec::new(), Vec::new());
        let mut testers = Vec::new();
        for (number, (unit, result)) in project.units.iter().zip(results).enumerate() {
            match result {
                Err(problem) => {
                    // A project of C may have C++ beside it that it never meant to test.
                    let is_aside = unit.is_cxx
                        && files.is_empty()
                        && project.units.iter().any(|it| !it.is_cxx)
                        && !Store::open(&suite)?.path(&unit.name).exists();
                    let list = if wanted.contains(&number) && !is_aside {
                        &mut problems
                    } else {
                        &mut skipped
                    };
                    list.push(problem.clone());
                    if wanted.contains(&number) {
                        unread.push(unseen::whole_file(&project, &unit.path));
                    }
                    broken.push(Broken {
                        unit: unit.clone(),
                        inputs: frontend.inputs(unit),
                        problem,
                        is_tested: Store::open(&suite)?.path(&unit.name).exists(),
                    });
                }
                Ok(read) if read.code.function("UnityBegin").is_some() => {
                    testers.push((number, read))
                }
                Ok(read) if test_sources::uses_framework(&read.code) => {
                    let problem = Problem::new(
                        &unit.name,
                        if unit.is_cxx {
                            "it is itself a test"
                        } else {
                            "it is itself a Unity test"
                        },
                        "evocov tests only the code that such files test",
                    );
                    skipped.extend(wanted.contains(&number).then_some(problem));
                    testers.push((number, read));
                }
                Ok(read) => {
                    selected.extend(wanted.contains(&number).then_some(parsed.len()));
                    parsed.push((number, read));
                }
            }
        }
        let is_whole_project =
            files.is_empty() && common.packages.is_empty() && common.target.is_none();
        let sources = Self {
            config,
            criteria,
            clang,
            suite,
            unity,
            gtest,
            selected,
            problems,
            skipped,
            unread,
            broken,
            project,
            all_units,
            is_whole_project,
            is_target: common.target.is_some(),
            changed_since: common.changed_since.clone(),
            parsed,
            testers,
            cache,
            _threads: threads,
        };
        let has_all = common.packages.is_empty()
            && sources.parsed.len() + sources.testers.len() == sources.all_units.len();
        crate::rules::check_justifications(&sources, has_all)?;
        crate::rules::check(&sources.config.rules, || sources.subject(), has_all).map(|()| sources)
    }

    pub fn harness_settings(&self) -> evocov_harness::Settings<'_> {
        evocov_harness::Settings {
            config: &self.config,
            unity: self.unity.as_deref(),
            gtest: self.gtest.as_deref(),
        }
    }

    /// With all that the summary states whatever was generated.
    pub fn blank_generation(&self) -> Generation {
        let selected = self.selected.iter().map(|unit| &self.parsed[*unit].1);
        let in_units =
            selected.flat_map(|parsed| unseen::of_unit(parsed, &self.config.justifications));
        Generation {
            skipped: self.skipped.clone(),
            unseen: in_units.chain(self.unread.iter().cloned()).collect(),
            rust_functions: self.project.rust_functions.clone(),
            target_notes: self.project.target_notes.clone(),
            tolerated: self.config.rules.tolerated.clone(),
            criteria: self.criteria.clone(),
            lacks_solver: self.config.solver != Some(false) && evocov_project::find_z3().is_err(),
            ..Generation::default()
        }
    }

    pub fn with_testers(&self) -> impl Iterator<Item = (&Unit, &Parsed)> {
        self.parsed
            .iter()
            .chain(&self.testers)
            .map(|(number, parsed)| (&self.project.units[*number], parsed))
    }

    pub fn subject(&self) -> Subject<'_> {
        let units =
            self.parsed.iter().map(|(number, parsed)| (&self.project.units[*number], parsed));
        let (units, parsed) = units.unzip();
        Subject::new(&self.project.root, units, parsed, &self.cache, &self.config.rules)
    }

    /// Each selected unit, with its functions that `matches`. A function in a header belongs to
    /// the first unit that has it; where macros make another function of it, to the first that has that.
    pub fn functions(&self, matches: impl Fn(&str) -> bool) -> Vec<(usize, Vec<usize>)> {
        let (mut seen, select) = (BTreeSet::new(), &self.config.select);
        let names = Filter::new(&select.functions, &select.exclude_functions);
        let matches = |name: &str| matches(name) && names.takes_name(name);
        // In C++, a header's functions go with the source of the same name, which knows their classes best.
        let stem = |file: &str| Path::new(file).file_stem().map(ToOwned::to_owned);
        let mut homes = std::collections::BTreeMap::new();
        for (unit, (number, parsed)) in self
            .selected
            .iter()
            .map(|it| (*it, &self.parsed[*it]))
            .filter(|it| it.1.1.code.cxx.is_some())
        {
            let own = parsed.code.functions.iter().filter(|it| {
                it.in_header && stem(&it.location.file) == stem(&self.project.units[*number].path)
            });
            own.for_each(|it| _ = homes.entry(identity(it)).or_insert(unit));
        }
        let mut functions_of = |unit: usize| {
            let functions = self.parsed[unit].1.code.functions.iter().enumerate();
            let own = functions.filter(|(_, it)| {
                !it.is_spec
                    && matches(it.name())
                    && (!it.in_header
                        || (homes.get(&identity(it)).is_none_or(|it| *it == unit))
                            && seen.insert(identity(it)))
            });
            own.map(|(number, _)| number).collect()
        };
        self.selected.iter().map(|unit| (*unit, functions_of(*unit))).collect()
    }

    /// A unit's stored tests, with those marked that changed fields have made stale.
    pub fn suite_of(
        &self,
        subject: &Subject,
        store: &Store,
        unit: usize,
    ) -> Result<Option<UnitSuite>> {
        let mut stored = store.load(&subject.units[unit].name)?;
        if let Some(suite) = &mut stored {
            FieldChanges::new(&subject.scope(unit), suite).mark(&mut suite.tests);
        }
        Ok(stored)
    }

    /// A run without tests would prove nothing, so if no change affects any, all are taken.
    fn to_run(&self, subject: &Subject) -> Result<Vec<usize>> {
        let Some(revision) = &self.changed_since else { return Ok(self.selected.clone()) };
        let (store, mut affected) =
            (Store::open(&self.suite)?, selection::affected(self, subject, revision)?);
        affected.retain(|unit| store.path(&subject.units[*unit].name).exists());
        if affected.is_empty() {
            crate::print(&format!(
                "No change since {revision} affects a stored test, so all are taken.\n"
            ));
            return Ok(self.selected.clone());
        }
        Ok(Vec::from_iter(affected))
    }

    /// The stored suites of the selected units, and what stands in the way of
    /// running all that is stored.
    pub fn suites(&self) -> Result<(Suites, Vec<Problem>)> {
        let store = Store::open(&self.suite)?;
        let (mut suites, mut problems) = (Vec::new(), self.problems.clone());
        let subject = self.subject();
        for unit in self.to_run(&subject)? {
            match self.suite_of(&subject, &store, unit) {
                Ok(suite) => suites.extend(suite.map(|suite| (unit, suite))),
                Err(problem) => problems.push(problem),
            }
        }
        if self.is_whole_project {
            problems.extend(orphans(self, &store)?);
        }
        if suites.iter().all(|(_, suite)| suite.tests.is_empty()) && problems.is_empty() {
            problems.push(Problem::new(
                self.suite.display(),
                "the suite has no tests",
                "run `evocov generate` first, with the same --suite",
            ));
        }
        Ok((suites, problems))
    }
}

fn identity(function: &Function) -> (&str, &Location, u64) {
    (function.name(), &function.location, function.fingerprint)
}

fn criteria(common: &Common, config: &Config, project: &Project, suite: &Path) -> Result<Criteria> {
    let mut chosen =
        if common.criteria.is_empty() { &config.criteria } else { &common.criteria }.clone();
    if common.recalls_criteria && common.criteria.is_empty() {
        let store = Store::open(suite)?;
        // A file that cannot be read is reported with its unit.
        let suites = project.units.iter().filter_map(|unit| store.load(&unit.name).ok()?);
        for search in suites.flat_map(|it| it.searches) {
            chosen.extend(Criteria::new(&search.criteria, None).chosen);
        }
    }
    Ok(Criteria::new(&chosen, config.loop_bound))
}

/// From the database, or from cargo if the options or the current folder call for that.
pub fn project(common: &Common, config: &Config, progress: &Progress) -> Result<Project> {
    let mut project = read_project(common, config, progress)?;
    project.configure(config);
    Ok(project)
}

fn read_project(common: &Common, config: &Config, progress: &Progress) -> Result<Project> {
    let features = common.features.iter().map(|list| format!("--features={list}"));
    let switches = [
        (common.all_features, "--all-features"),
        (common.no_default_features, "--no-default-features"),
    ];
    let switches = switches.into_iter().filter(|it| it.0).map(|it| it.1.to_owned());
    let options = Vec::from_iter(features.chain(switches));
    let exists = |path: &str| Path::new(path).exists();
    let is_cargo = common.manifest_path.is_some()
        || !(common.packages.is_empty() && options.is_empty())
        || (common.database.is_none()
            && exists("Cargo.toml")
            && !exists("compile_commands.json")
            && !exists("build/compile_commands.json"));
    if !is_cargo {
        let configuration = common.target.as_ref().map(|it| it.configuration.as_str());
        let subproject = common.target.as_ref().and_then(|target| target.subproject.as_ref());
        let folders = subproject.map(|part| (part.root.as_path(), part.binary_folder.as_path()));
        return Project::load_configuration(
            common.database.as_deref(),
            configuration,
            folders,
            config,
        );
    }
    progress.stage("Running build scripts", 1);
    let manifest = common.manifest_path.as_deref().unwrap_or(Path::new("Cargo.toml"));
    Cargo { manifest, packages: &common.packages, options }.project()
}

fn unity_folder(unit: &Unit) -> Option<PathBuf> {
    let folder = unit.source.parent().filter(|_| unit.source.ends_with("unity.c"))?;
    let header = std::fs::read(folder.join("unity.h")).ok()?;
    String::from_utf8_lossy(&header).contains("UnityBegin").then(|| folder.to_owned())
}
