//! Makes `Sources`: finds the units, reads them, and sorts them by what they turn out to be.

use std::path::{Path, PathBuf};

use evocov_analysis::names;
use evocov_build::Prebuilt;
use evocov_cache::Cache;
use evocov_frontend::{Frontend, GoalSources};
use evocov_model::code::Code;
use evocov_model::criteria::{Criteria, Criterion};
use evocov_model::ids::UnitId;
use evocov_model::language::{Language, TestFramework};
use evocov_model::query::Route;
use evocov_model::specs::Guesses;
use evocov_model::unseen::Unseen;
use evocov_model::{Problem, Result};
use evocov_project::{Clang, Config, LoadedProject, Unit};
use evocov_report::Progress;
use evocov_suite::Store;

use super::reading::read_units;
use super::{BrokenUnit, ParsedUnit, Sources, project, rules, selection, test_sources, unseen};
use crate::graph::Threads;
use crate::options::{Common, Measures};

const ONLY_TESTED_CODE: &str = "evocov tests only the code that such files test";

/// Which sources a command selects, and which goals it wants in them.
#[derive(Default)]
pub struct ReadOptions<'a> {
    /// Sources or folders of them. An empty list stands for all.
    pub files: &'a [PathBuf],
    /// Unless this is empty, it replaces the criteria in the settings.
    pub criteria: &'a [Criterion],
    /// If `criteria` is empty, those that the suite was generated for count too.
    pub recalls_criteria: bool,
    /// The lines that a query leads through.
    pub route: Option<Route>,
    /// The contracts that `infer` is trying.
    pub guesses: Vec<Guesses>,
}

impl<'a> ReadOptions<'a> {
    pub fn of(files: &'a [PathBuf]) -> Self {
        Self { files, ..Self::default() }
    }

    pub fn measuring(files: &'a [PathBuf], measures: &'a Measures) -> Self {
        Self { files, criteria: &measures.criteria, recalls_criteria: true, ..Self::default() }
    }
}

impl Sources {
    /// Reads every unit, since any of them may define what a selected one calls.
    pub fn load(common: &Common, options: ReadOptions, progress: &Progress) -> Result<Self> {
        let _span = tracing::info_span!("load sources").entered();
        let (files, target) = (options.files, common.target.as_ref());
        let mut config = Config::load(common.config.as_deref())?;
        config.public_only |= common.public_only;
        config.check_unity()?;
        let mut project = project::load(common, &config, progress)?;
        let unity = config.unity.clone().or_else(|| project::unity_folder(&project));
        let gtest = project::gtest_folder(&project);
        let takes_all_files = files.is_empty() && target.is_none();
        let unread =
            if takes_all_files { skipped_files(&project, common, &config) } else { Vec::new() };
        set_tests_aside(&mut project)?;
        let all_units = project.units.iter().map(|unit| unit.name.clone()).collect();
        if let Some(target) = target {
            project.narrow(&target.objects, &target.linked_objects);
            project.export_from_target(&target.exported_headers);
        }
        selection::mark_excluded(&mut project, &config);
        let wanted = selection::by_name(&project, files, common, &config)?;
        let clang = Clang::find()?;
        let suite = common.suite.clone().or(config.suite.clone()).unwrap_or(project.suite.clone());
        let criteria = criteria(&options, &config, &project, &suite)?;
        let aims = GoalSources {
            criteria: criteria.clone(),
            route: options.route,
            guesses: options.guesses,
        };
        let frontend = Frontend::new(&clang, &project.root, &config.rules, &aims);
        let threads = Threads::start(common.jobs, target.is_some_and(|target| target.shares_jobs))?;
        let cache = Cache::open(target.map(|target| target.cache.as_path()));

        let results = read_units(&frontend, &project.units, &suite, &cache, progress);
        let mut sorted = SortedUnits {
            problems: project.problems.clone(),
            skipped: project.skipped.clone(),
            unread,
            ..SortedUnits::default()
        };
        for (number, (unit, result)) in project.units.iter().zip(results).enumerate() {
            let is_wanted = wanted.contains(&number);
            match result {
                Ok(parsed) if replaces_allocation(&parsed.code) => {
                    sorted.add_allocator(&project, unit, is_wanted);
                }
                Ok(parsed) => sorted.add_parsed(unit, ParsedUnit { number, parsed }, is_wanted),
                Err(problem) => {
                    let is_tested = Store::open(&suite)?.path(&unit.name).exists();
                    let inputs = frontend.inputs(unit);
                    let broken = BrokenUnit { unit: unit.clone(), inputs, problem, is_tested };
                    sorted.add_broken(&project, broken, is_wanted, !files.is_empty());
                }
            }
        }
        let has_all_packages = common.cargo.packages.is_empty();
        let SortedUnits { parsed, testers, selected, broken, problems, skipped, unread } = sorted;
        let codes = Vec::from_iter(parsed.iter().map(|read| &read.parsed.code));
        let prebuilt = Prebuilt::find(&codes, &config.rules, &project.root, &config.libraries)?;
        let sources = Self {
            prebuilt,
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
            is_whole_project: takes_all_files && has_all_packages,
            is_target: target.is_some(),
            findings_command: crate::findings::command(common),
            changed_since: common.changed_since.clone(),
            parsed,
            testers,
            cache,
            _threads: threads,
        };
        let has_all = has_all_packages && sources.with_testers().count() == sources.all_units.len();
        rules::check_justifications(&sources, has_all)?;
        rules::check(&sources.config.rules, || sources.subject(), has_all)?;
        Ok(sources)
    }
}

/// The fields have the meanings of those of `Sources`.
#[derive(Default)]
struct SortedUnits {
    parsed: Vec<ParsedUnit>,
    testers: Vec<ParsedUnit>,
    selected: Vec<UnitId>,
    broken: Vec<BrokenUnit>,
    problems: Vec<Problem>,
    skipped: Vec<Problem>,
    unread: Vec<Unseen>,
}

impl SortedUnits {
    fn add_parsed(&mut self, unit: &Unit, read: ParsedUnit, is_wanted: bool) {
        let is_unity = read.parsed.code.function("UnityBegin").is_some();
        if is_unity {
            self.testers.push(read);
        } else if names::uses_test_framework(&read.parsed.code) {
            let cause = match unit.language.facts().framework {
                TestFramework::Unity => "it is itself a Unity test",
                TestFramework::GoogleTest => "it is itself a test",
            };
            if is_wanted {
                self.skipped.push(Problem::new(&unit.name, cause, ONLY_TESTED_CODE));
            }
            self.testers.push(read);
        } else {
            if is_wanted {
                self.selected.push(UnitId::new(self.parsed.len()));
            }
            self.parsed.push(read);
        }
    }

    /// It stays out of every link, so that no test records what its functions would say of allocations that they never saw.
    fn add_allocator(&mut self, project: &LoadedProject, unit: &Unit, is_wanted: bool) {
        if is_wanted {
            let cause =
                "it replaces the global `operator new` or `delete`, and tests have their own";
            let remedy = "move those to a source of their own, and the rest gets tests";
            self.skipped.push(Problem::new(&unit.name, cause, remedy));
            self.unread.push(unseen::whole_file(project, &unit.path));
        }
    }

    fn add_broken(
        &mut self,
        project: &LoadedProject,
        broken: BrokenUnit,
        is_wanted: bool,
        has_named_files: bool,
    ) {
        // A project of C may have C++ beside it that it never meant to test.
        let is_aside = broken.unit.language == Language::Cxx
            && !has_named_files
            && !broken.is_tested
            && project.units.iter().any(|unit| unit.language == Language::C);
        let list = if is_wanted && !is_aside { &mut self.problems } else { &mut self.skipped };
        list.push(broken.problem.clone());
        if is_wanted {
            self.unread.push(unseen::whole_file(project, &broken.unit.path));
        }
        self.broken.push(broken);
    }
}

/// Whether a unit defines one of the forms of `new` or `delete` that a program may replace.
fn replaces_allocation(code: &Code) -> bool {
    const PLAIN_FORMS: [&str; 6] = ["_Znwm", "_Znwj", "_Znam", "_Znaj", "_ZdlPv", "_ZdaPv"];
    let mut symbols = code.functions.iter().map(|function| function.declaration.symbol.as_str());
    symbols.any(|symbol| PLAIN_FORMS.contains(&symbol))
}

/// The selected sources that the database lists, but that make no unit.
fn skipped_files(project: &LoadedProject, common: &Common, config: &Config) -> Vec<Unseen> {
    let is_selected = selection::file_filter(common, config);
    let paths = project.skipped.iter().map(|skipped| &skipped.place);
    paths.filter(|path| is_selected(path)).map(|path| unseen::whole_file(project, path)).collect()
}

/// Drops the units that are plainly the project's own tests, so that they need not be read.
fn set_tests_aside(project: &mut LoadedProject) -> Result<()> {
    for unit in project.units.extract_if(.., |unit| test_sources::is_test(unit)) {
        let cause = "it is itself a test, or part of GoogleTest";
        project.skipped.push(Problem::new(unit.name, cause, ONLY_TESTED_CODE));
    }
    if project.units.is_empty() {
        return Err(Problem::new(
            project.database.display(),
            "it lists nothing but tests",
            "name the database of the code that they test",
        ));
    }
    Ok(())
}

fn criteria(
    options: &ReadOptions,
    config: &Config,
    project: &LoadedProject,
    suite: &Path,
) -> Result<Criteria> {
    if !options.criteria.is_empty() {
        return Ok(Criteria::new(options.criteria, config.loop_bound));
    }
    let mut chosen = config.criteria.clone();
    if options.recalls_criteria {
        let store = Store::open(suite)?;
        // A file that cannot be read is reported with its unit.
        let suites = project.units.iter().filter_map(|unit| store.load(&unit.name).ok()?);
        for search in suites.flat_map(|suite| suite.searches) {
            chosen.extend(Criteria::new(&search.criteria, None).chosen);
        }
    }
    Ok(Criteria::new(&chosen, config.loop_bound))
}
