//! The options that several commands share. docs/commands.md describes those that users give.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use evocov_model::criteria::Criterion;
use evocov_model::results::Measure;
use evocov_project::Filter;
use evocov_report::Progress;
use globset::Glob;

pub use evocov_project::{MOST_NODES, StrategyName};
pub use evocov_search::Feature;

/// The options of every command.
#[derive(Clone, Default)]
pub struct Common {
    /// `compile_commands.json` or its folder.
    pub database: Option<PathBuf>,
    pub cargo: CargoOptions,
    pub include: Vec<Glob>,
    pub exclude: Vec<Glob>,
    /// A git revision.
    pub changed_since: Option<String>,
    pub suite: Option<PathBuf>,
    /// The settings file.
    pub config: Option<PathBuf>,
    pub jobs: Option<NonZeroUsize>,
    /// It turns the setting of that name on.
    pub public_only: bool,
    /// Something else shows progress: the log, or the build that runs this step.
    pub hides_progress: bool,
    pub target: Option<BuildTarget>,
}

impl Common {
    pub(crate) fn progress(&self) -> Progress {
        if self.hides_progress { Progress::silent() } else { Progress::new() }
    }
}

/// Which C of a cargo workspace to take, in place of a database.
#[derive(Clone, Default)]
pub struct CargoOptions {
    pub manifest_path: Option<PathBuf>,
    pub packages: Vec<String>,
    pub features: Vec<String>,
    pub all_features: bool,
    pub no_default_features: bool,
}

/// The part of a CMake build that a run is confined to.
#[derive(Clone)]
pub struct BuildTarget {
    pub configuration: String,
    pub objects: Vec<PathBuf>,
    pub linked_objects: Vec<PathBuf>,
    /// The headers and the folders of headers that it and its libraries export, if it exports any.
    pub exported_headers: Vec<PathBuf>,
    pub cache: PathBuf,
    /// This is `Some` if the target has a suite of its own within a larger project.
    pub subproject: Option<Subproject>,
    /// The build runs other steps beside this one.
    pub shares_jobs: bool,
}

/// A library that a larger project adds as a subdirectory.
#[derive(Clone)]
pub struct Subproject {
    /// The folder from which its units are named.
    pub root: PathBuf,
    /// The folder from which its generated sources are named.
    pub binary_folder: PathBuf,
    pub suite: PathBuf,
}

/// The sources and functions that a command is about. An empty list stands for all.
#[derive(Default)]
pub struct Selection {
    pub files: Vec<PathBuf>,
    pub functions: Vec<Glob>,
    pub excluded_functions: Vec<Glob>,
}

impl Selection {
    /// Tells by its name whether a function is selected.
    pub(crate) fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let filter = Filter::new(&self.functions, &self.excluded_functions);
        move |name| filter.takes_name(name)
    }
}

/// How to search. What is left at its default comes from `evocov.toml`.
#[derive(Default)]
pub struct SearchOptions {
    pub seed: Option<u64>,
    /// Executions for each function.
    pub budget: Option<NonZeroU64>,
    pub exhaust_budget: bool,
    pub time_limit: Option<Duration>,
    pub strategy: Option<StrategyName>,
    /// Files, or folders of them, that seed buffers and strings.
    pub samples: Vec<PathBuf>,
    /// What other tests cover.
    pub lcov: Option<PathBuf>,
    pub tests_per_goal: Option<u32>,
    pub maximize: Vec<Measure>,
    pub pareto: bool,
    pub no_solver: bool,
    pub audit_proofs: bool,
    pub no_mutants: bool,
    pub fail_on_new_findings: bool,
    /// The parts of the search that are switched off, to measure what each is worth.
    pub without: Vec<Feature>,
}

/// What `report` and `explain` measure.
pub struct Measures {
    /// If this is empty, the criteria are those that the suite was generated for.
    pub criteria: Vec<Criterion>,
    pub no_mutants: bool,
}

/// One of several shares of the units.
#[derive(Clone, Copy)]
pub struct Shard {
    /// It counts from 1.
    pub number: usize,
    pub count: usize,
}
