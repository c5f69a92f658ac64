//! The command line.

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use evocov_model::criteria::Criterion;
use evocov_model::query::Route;
use evocov_model::results::Measure;
use evocov_model::specs::Guesses;
use evocov_project::{Filter, StrategyName};
use globset::Glob;

use crate::accept::Accept;
use crate::build_step::{BuildStep, Target};
use crate::capture::CaptureOptions;
use crate::check::Check;
use crate::enumerate::Enumerate;
use crate::explain::Explain;
use crate::infer::Infer;
use crate::merge::Merge;
use crate::query::QueryOptions;
use crate::reports::Reports;

const MOST_SAMPLES: i64 = 1000;

/// Generates readable regression tests for a C or C++ project from its compile_commands.json.
///
/// Exit status: 0 if all is fine, 1 if a test or a threshold failed, 2 if the job could not be done.
#[derive(Parser)]
#[command(name = "evocov", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args, Clone, Default)]
#[command(next_help_heading = "Options of every command")]
pub struct Common {
    /// compile_commands.json or its folder [default: . or build]
    #[arg(short = 'p', value_name = "PATH", global = true)]
    pub database: Option<PathBuf>,
    /// In place of -p: a Cargo.toml, whose build scripts compile the C
    #[arg(long, value_name = "FILE", global = true, conflicts_with = "database")]
    pub manifest_path: Option<PathBuf>,
    /// A package of that workspace, or a dependency of it; may be repeated [default: its own]
    #[arg(long = "package", value_name = "NAME", global = true, conflicts_with = "database")]
    pub packages: Vec<String>,
    /// Cargo features to turn on
    #[arg(long, value_name = "LIST", global = true, conflicts_with = "database")]
    pub features: Vec<String>,
    /// Turn on all cargo features
    #[arg(long, global = true, conflicts_with = "database")]
    pub all_features: bool,
    /// Turn off the default cargo features
    #[arg(long, global = true, conflicts_with = "database")]
    pub no_default_features: bool,
    /// Only the sources whose paths from the project's root match; may be repeated
    #[arg(long, value_name = "GLOB", global = true)]
    pub include: Vec<Glob>,
    /// Not the sources that match; may be repeated
    #[arg(long, value_name = "GLOB", global = true)]
    pub exclude: Vec<Glob>,
    /// Only the sources that changes since this git revision may affect
    #[arg(long, value_name = "REV", global = true)]
    pub changed_since: Option<String>,
    /// The folder of stored tests [default: evocov-suite in the project's root]
    #[arg(long, value_name = "DIR", global = true)]
    pub suite: Option<PathBuf>,
    /// The settings [default: the nearest evocov.toml from the current folder upward]
    #[arg(long, value_name = "FILE", global = true)]
    pub config: Option<PathBuf>,
    /// How many things to do at once [default: one for each core, within make's job limit]
    #[arg(long, short, value_name = "N", global = true)]
    pub jobs: Option<NonZeroUsize>,
    #[arg(skip)]
    pub target: Option<Target>,
    /// In place of those in the settings, unless there are none.
    #[arg(skip)]
    pub criteria: Vec<Criterion>,
    /// Without any in `criteria`, those that the suite was generated for count too.
    #[arg(skip)]
    pub recalls_criteria: bool,
    #[arg(skip)]
    pub route: Option<Route>,
    #[arg(skip)]
    pub guesses: Vec<Guesses>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Search for what the suite lacks, and add tests
    Generate(Generate),
    /// Run a program or its tests, and generate from the calls that it makes
    Capture(CaptureOptions),
    /// Write the suite as test sources, in a CMake project or a crate
    Emit(Emit),
    /// Build and run the suite
    Check(Check),
    /// Record today's outputs in place of those that stored tests expect
    Accept(Accept),
    /// Write what is covered, by which test, and why the rest is not
    Report(Reports),
    /// Say which tests run a line, or why none does
    Explain(Explain),
    /// Make inputs to order: for a criterion, or along given lines
    Query(QueryOptions),
    /// List every structure of a size that a predicate accepts
    Enumerate(Enumerate),
    /// Propose contracts that no run has broken
    Infer(Infer),
    /// Join the suites of shards
    Merge(Merge),
    /// Show the functions with their inputs and goals
    List(Selection),
    /// Write a commented evocov.toml to start from
    Init,
    /// Say what is missing on this machine, and how to install it
    Doctor,
    /// Print the folder to give CMake as evocov_DIR
    CmakeDir,
    #[command(hide = true)]
    BuildStep(BuildStep),
    /// Write what an installation has in `share`; for `cargo xtask dist`
    #[command(hide = true)]
    WriteShare { folder: PathBuf },
}

#[derive(Args, Default)]
pub struct Selection {
    /// Sources or folders of them [default: all]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Only the functions whose names match; may be repeated
    #[arg(long = "function", value_name = "GLOB")]
    pub functions: Vec<Glob>,
    /// Not the functions whose names match; may be repeated
    #[arg(long = "exclude-function", value_name = "GLOB")]
    pub excluded_functions: Vec<Glob>,
}

#[derive(Args, Default)]
pub struct Generate {
    #[command(flatten)]
    pub selection: Selection,
    /// Where the random streams start [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Executions for each function [default: 400000]
    #[arg(long, value_name = "N")]
    pub budget: Option<NonZeroU64>,
    /// Spend the whole budget even when nothing is left to find
    #[arg(long)]
    pub exhaust_budget: bool,
    /// Stop searching after so many seconds; the tests may then differ from run to run
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// How to search [default: auto]
    #[arg(long, value_name = "NAME")]
    pub strategy: Option<StrategyName>,
    /// A file, or a folder of them, for buffers and strings to start from; may be repeated
    #[arg(long = "sample", value_name = "PATH")]
    pub samples: Vec<PathBuf>,
    /// What other tests cover, so that only the gaps get new ones
    #[arg(long, value_name = "FILE")]
    pub lcov: Option<PathBuf>,
    /// What to cover; may be repeated [default: branch]
    #[arg(long = "criterion", value_name = "NAME", value_parser = criterion())]
    pub criteria: Vec<Criterion>,
    /// Keep so many different tests for each goal [default: 1]
    #[arg(long = "samples", visible_alias = "tests-per-goal", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=MOST_SAMPLES))]
    pub tests_per_goal: Option<u32>,
    /// Also keep the inputs that cost most by this; may be repeated
    #[arg(long, value_name = "MEASURE", value_parser = measure())]
    pub maximize: Vec<Measure>,
    /// Keep the costliest for each amount of coverage that no other input beats in both
    #[arg(long)]
    pub pareto: bool,
    /// Do without Z3: neither solve for what the search leaves nor prove it infeasible
    #[arg(long)]
    pub no_solver: bool,
    /// Try to prove every goal infeasible, and fail if a run takes one that is
    #[arg(long, hide = true)]
    pub audit_proofs: bool,
    /// Add no tests for boundaries and mutants
    #[arg(long)]
    pub no_mutants: bool,
    /// Exit with status 1 if less than this of a criterion's goals is covered
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_under: Option<f64>,
    /// Exit with status 1 on a finding that is not stored yet and is not contrived
    #[arg(long)]
    pub fail_on_new_findings: bool,
    /// Only the Kth of N shares of the units, balanced by their goals and counted from 1
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<(usize, usize)>,
    /// Write the run's figures as JSON
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    /// Also list every open goal, surviving mutant and finding
    #[arg(long, short)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct Emit {
    /// Sources or folders of them [default: all]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// The test framework
    #[arg(long, value_name = "NAME", default_value = "unity")]
    pub framework: Framework,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Framework {
    /// A CMake project of tests
    Unity,
    /// The same project: tests of C++ use GoogleTest, and those of C Unity
    Gtest,
    /// A crate for cargo test
    Rust,
    /// Test-Comp's XML, for a program that reads __VERIFIER_nondet_*
    TestComp,
}

impl Selection {
    pub fn matcher(&self) -> impl Fn(&str) -> bool + use<> {
        let filter = Filter::new(&self.functions, &self.excluded_functions);
        move |name| filter.takes_name(name)
    }
}

pub fn criterion() -> impl TypedValueParser<Value = Criterion> {
    PossibleValuesParser::new(Criterion::names()).try_map(|it| it.parse::<Criterion>())
}

fn measure() -> impl TypedValueParser<Value = Measure> {
    let named = |name: String| {
        Measure::ALL.into_iter().find(|it| it.name() == name).ok_or("there is no such measure")
    };
    PossibleValuesParser::new(Measure::ALL.map(Measure::name)).try_map(named)
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|it| !it.is_zero()).ok_or("give a positive number of seconds")
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|it| (0.0..=100.0).contains(it)).ok_or("give a number from 0 to 100")
}

fn shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(k, n)| k.parse().ok().zip(n.parse().ok()));
    numbers.filter(|(k, n)| (1..=*n).contains(k)).ok_or("give K/N with K from 1 to N, such as 2/4")
}
