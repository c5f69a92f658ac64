//! What every command starts with: the settings, the database, and the units parsed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use evocov_frontend::{Frontend, Parsed};
use evocov_link::Subject;
use evocov_model::case::{UnitSuite, is_identifier_char};
use evocov_model::{Problem, Result};
use evocov_project::{Clang, Config, Project};
use evocov_report::Progress;
use evocov_suite::{FieldChanges, Store};
use rayon::prelude::*;

use crate::arguments::Common;

const DEFAULT_SUITE: &str = "evocov-suite";
/// The front end recurses as deeply as the code nests. Only pages that are used cost memory.
const THREAD_STACK: usize = 256 << 20;

/// Each with its unit.
pub type Suites = Vec<(usize, UnitSuite)>;

pub struct Sources {
    pub config: Config,
    pub clang: Clang,
    pub suite: PathBuf,
    /// The folder of the Unity that the user named, or that the project has.
    pub unity: Option<PathBuf>,
    /// Indexes into `parsed` of the units that the user asked for.
    pub selected: Vec<usize>,
    /// Selected units that could not be read, and entries of the database that make no sense.
    pub problems: Vec<Problem>,
    pub skipped: Vec<Problem>,
    /// The names and texts of the units that could not be read.
    broken: Vec<(String, String)>,
    project: Project,
    is_whole_project: bool,
    /// Each unit that could be read, after its index in the project.
    parsed: Vec<(usize, Parsed)>,
}

impl Sources {
    /// Reads every unit, since any of them may define what a selected one calls.
    pub fn load(common: &Common, files: &[PathBuf], progress: &Progress) -> Result<Self> {
        let config = Config::load(common.config.as_deref())?;
        config.check_unity()?;
        let project = Project::load(common.database.as_deref(), &config)?;
        let wanted: BTreeSet<_> = project.select(files)?.into_iter().collect();
        let clang = Clang::find()?;
        let frontend = Frontend::new(&clang, &project.root)?;
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(common.jobs.map_or(0, usize::from))
            .stack_size(THREAD_STACK);
        pool.build_global().map_err(|error| Problem::new("--jobs", error, "ask for fewer jobs"))?;

        progress.stage("Reading", project.units.len());
        let parse = |unit: &evocov_project::Unit| {
            let parsed = frontend.parse(unit);
            progress.advance(&unit.name);
            parsed
        };
        let results: Vec<_> =
            rayon::scope(|_| project.units.par_iter().with_max_len(1).map(parse).collect());
        progress.finish();

        let (mut problems, mut skipped, mut unity) =
            (project.problems.clone(), project.skipped.clone(), config.unity.clone());
        let (mut parsed, mut selected, mut broken) = (Vec::new(), Vec::new(), Vec::new());
        for (number, (unit, result)) in project.units.iter().zip(results).enumerate() {
            if result.is_err() {
                let text = std::fs::read(&unit.source).unwrap_or_default();
                broken.push((unit.name.clone(), String::from_utf8_lossy(&text).into_owned()));
            }
            match result {
                Err(problem) if wanted.contains(&number) => problems.push(problem),
                Err(problem) => skipped.push(problem),
                Ok(read) if read.code.function("UnityBegin").is_some() => {
                    let folder = unit.source.parent().filter(|it| {
                        it.join("unity.h").exists() && unit.source.ends_with("unity.c")
                    });
                    unity = unity.or(folder.map(Path::to_owned));
                }
                Ok(read) if read.code.declared.contains_key("UnityBegin") => {
                    let problem = Problem::new(
                        &unit.name,
                        "it is itself a Unity test",
                        "evocov tests only the code that such files test",
                    );
                    skipped.extend(wanted.contains(&number).then_some(problem));
                }
                Ok(read) => {
                    selected.extend(wanted.contains(&number).then_some(parsed.len()));
                    parsed.push((number, read));
                }
            }
        }
        let suite = common
            .suite
            .clone()
            .or(config.suite.clone())
            .unwrap_or_else(|| project.root.join(DEFAULT_SUITE));
        Ok(Self {
            config,
            clang,
            suite,
            unity,
            selected,
            problems,
            skipped,
            broken,
            project,
            is_whole_project: files.is_empty(),
            parsed,
        })
    }

    pub fn harness_settings(&self) -> evocov_harness::Settings<'_> {
        evocov_harness::Settings { config: &self.config, unity: self.unity.as_deref() }
    }

    pub fn parsed(&self) -> Vec<&Parsed> {
        self.parsed.iter().map(|(_, parsed)| parsed).collect()
    }

    pub fn subject(&self) -> Subject<'_> {
        let (units, codes) = self
            .parsed
            .iter()
            .map(|(number, parsed)| (&self.project.units[*number], &parsed.code))
            .unzip();
        Subject::new(&self.project.root, units, codes)
    }

    /// The names whose meaning a unit that could not be read may change, each with that unit: the
    /// stubs that it mentions, and all that is defined by units that lead to those.
    pub fn doubtful_names<'a>(&'a self, subject: &'a Subject) -> BTreeMap<&'a str, &'a str> {
        let linkage = &subject.linkage;
        let own_stubs = linkage
            .stubs
            .values()
            .filter(|(user, name)| !subject.codes[*user].declared[name].is_system);
        let missing: BTreeSet<_> = own_stubs
            .map(|(_, name)| name)
            .chain(linkage.storage.keys())
            .map(String::as_str)
            .collect();
        let mut doubtful = BTreeMap::new();
        for (unit, text) in &self.broken {
            let words =
                text.split(|c| !is_identifier_char(c)).filter(|word| missing.contains(word));
            doubtful.extend(words.map(|word| (word, unit.as_str())));
        }
        let direct: Vec<_> = subject
            .codes
            .iter()
            .map(|code| code.used.iter().find_map(|name| doubtful.get(name.as_str()).copied()))
            .collect();
        for (symbol, definer) in linkage.definers.iter().filter(|_| !self.broken.is_empty()) {
            let cause = linkage
                .closure(*definer)
                .into_iter()
                .chain([*definer])
                .find_map(|unit| direct[unit]);
            doubtful.extend(cause.map(|unit| (symbol.as_str(), unit)));
        }
        doubtful
    }

    /// Each selected unit, with its functions that `matches`. A function in a header belongs to
    /// the first unit that has it.
    pub fn functions(&self, matches: impl Fn(&str) -> bool) -> Vec<(usize, Vec<usize>)> {
        let mut seen = BTreeSet::new();
        let mut functions_of = |unit: usize| {
            let functions = self.parsed[unit].1.code.functions.iter().enumerate();
            let own = functions.filter(|(_, it)| {
                matches(it.name()) && (!it.in_header || seen.insert((it.name(), &it.location)))
            });
            own.map(|(number, _)| number).collect()
        };
        self.selected.iter().map(|unit| (*unit, functions_of(*unit))).collect()
    }

    /// The stored suites of the selected units, and what stands in the way of
    /// running all that is stored.
    pub fn suites(&self) -> Result<(Suites, Vec<Problem>)> {
        let store = Store::open(&self.suite)?;
        let (mut suites, mut problems) = (Vec::new(), self.problems.clone());
        for unit in &self.selected {
            match store.load(&self.project.units[self.parsed[*unit].0].name) {
                Ok(suite) => suites.extend(suite.map(|suite| (*unit, suite))),
                Err(problem) => problems.push(problem),
            }
        }
        let subject = self.subject();
        for (unit, suite) in &mut suites {
            let scope = subject.scope(*unit);
            FieldChanges::new(&scope, suite).mark(&mut suite.tests);
        }
        for name in store.units()?.iter().filter(|_| self.is_whole_project) {
            if self.project.units.iter().all(|unit| unit.name != *name) {
                let cause =
                    format!("these are tests of {name}, which is not in the compilation database");
                problems.push(Problem::new(
                    store.path(name).display(),
                    cause,
                    "remove the file if the source is gone, or name the right database with -p",
                ));
            }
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

/// Does `job` for each item, with no more begun than there are threads: a thread that waits for
/// the parts of one job would otherwise begin ever more, and hold the memory of them all.
pub fn each_bounded<T: Sync, R: Send>(items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = std::sync::atomic::AtomicUsize::new(0);
    let feed = || {
        let numbers =
            std::iter::repeat_with(|| next.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
        numbers
            .map_while(|number| Some((number, items.get(number)?)))
            .map(|(number, item)| (number, rayon::scope(|_| job(item))))
            .collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let feeders: Vec<_> =
            (0..rayon::current_num_threads()).map(|_| scope.spawn(feed)).collect();
        feeders
            .into_iter()
            .flat_map(|feeder| {
                feeder.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
            .collect()
    });
    results.sort_by_key(|(number, _)| *number);
    results.into_iter().map(|(_, result)| result).collect()
}
