//! The command line, as clap reads it. Doc comments here are the text of `--help` and the man pages.

use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use evocov_model::code::Location;
use evocov_model::criteria::Criterion;
use evocov_model::results::Measure;
use evocov_pipeline::options::{Feature, MOST_NODES, Shard, StrategyName};
use globset::Glob;

use crate::diagnostics::DiagnosticArguments;
use crate::values::{criterion, feature, measure, percent, place, seconds, shard, strategy};

const MOST_SAMPLES: i64 = 1000;

/// Generates readable regression tests for a C or C++ project from its compile_commands.json.
///
/// Exit status: 0 if all is fine, 1 if a test or a threshold failed, 2 if the job could not be done.
#[derive(Parser)]
#[command(name = "evocov", version)]
pub struct ProgramArguments {
    #[command(subcommand)]
    pub command: Action,
    #[command(flatten)]
    pub common: CommonArguments,
    #[command(flatten)]
    pub diagnostics: DiagnosticArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Options of every command")]
pub struct CommonArguments {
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
}

#[derive(Subcommand)]
pub enum Action {
    /// Search for what the suite lacks, and add tests
    Generate(GenerateArguments),
    /// Run a program or its tests, and generate from the calls that it makes
    Capture(CaptureArguments),
    /// Write the suite as test sources, in a CMake project or a crate
    Emit(EmitArguments),
    /// Build and run the suite
    Check(CheckArguments),
    /// Record today's outputs in place of those that stored tests expect
    Accept(AcceptArguments),
    /// Drop generated tests that add no goal and no mutant
    Prune {
        #[command(flatten)]
        selection: SelectionArguments,
        /// List them, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Write what is covered, by which test, and why the rest is not
    Report(ReportArguments),
    /// Say which tests run a line, or why none does
    Explain(ExplainArguments),
    /// Run the reproducers of the stored findings under the sanitizers
    Findings {
        #[command(flatten)]
        selection: SelectionArguments,
        /// Also list those that need an invalid input, each with the reason
        #[arg(long)]
        contrived: bool,
    },
    /// Search for calls that fail as a log says
    Reproduce(ReproduceArguments),
    /// Make inputs to order: for a criterion, or along given lines
    Query(QueryArguments),
    /// List every structure of a size that a predicate accepts
    Enumerate(EnumerateArguments),
    /// Propose contracts that no run has broken
    Infer(InferArguments),
    /// Join the suites of shards
    Merge {
        /// The suites of the shards; the result goes to --suite
        #[arg(value_name = "DIR", required = true)]
        shards: Vec<PathBuf>,
    },
    /// Show the functions with their inputs and goals
    List(SelectionArguments),
    /// Write a commented evocov.toml to start from
    Init,
    /// Say what is missing on this machine, and how to install it
    Doctor,
    /// Print the folder to give CMake as evocov_DIR
    CmakeDir,
    #[command(hide = true)]
    BuildStep {
        settings: PathBuf,
        #[command(subcommand)]
        step: StepArguments,
    },
    /// List what `generate --without` can switch off
    #[command(hide = true)]
    Features,
    /// Write what an installation has in `share`; for `cargo xtask dist`
    #[command(hide = true)]
    WriteShare { folder: PathBuf },
}

#[derive(Args)]
pub struct SelectionArguments {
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

#[derive(Args)]
pub struct EffortArguments {
    /// Where the random streams start [default: 1]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Executions for each function [default: 400000]
    #[arg(long, value_name = "N")]
    pub budget: Option<NonZeroU64>,
}

#[derive(Args)]
pub struct GenerateArguments {
    #[command(flatten)]
    pub selection: SelectionArguments,
    #[command(flatten)]
    pub effort: EffortArguments,
    /// Spend the whole budget even when nothing is left to find
    #[arg(long)]
    pub exhaust_budget: bool,
    /// Stop searching after so many seconds; the tests may then differ from run to run
    #[arg(long, value_name = "S", value_parser = seconds)]
    pub time_limit: Option<Duration>,
    /// How to search [default: auto]
    #[arg(long, value_name = "NAME", value_parser = strategy())]
    pub strategy: Option<StrategyName>,
    /// Switch off a part of the search that `evocov features` lists; may be repeated
    #[arg(long, value_name = "NAME", value_parser = feature(), hide = true)]
    pub without: Vec<Feature>,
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
    /// Make and run only tests that use the project's interface
    #[arg(long)]
    pub public_only: bool,
    /// Exit with status 1 if less than this of a criterion's goals is covered
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub fail_under: Option<f64>,
    /// Exit with status 1 on a finding that is not stored yet and is not contrived
    #[arg(long)]
    pub fail_on_new_findings: bool,
    /// Only the Kth of N shares of the units, balanced by their goals and counted from 1
    #[arg(long, value_name = "K/N", value_parser = shard)]
    pub shard: Option<Shard>,
    /// Write the run's figures as JSON
    #[arg(long, value_name = "FILE")]
    pub stats: Option<PathBuf>,
    /// Also list every open goal, surviving mutant and finding
    #[arg(long, short)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct EmitArguments {
    /// Sources or folders of them [default: all]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The folder to write
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// The test framework
    #[arg(long, value_name = "NAME", default_value = "unity")]
    pub framework: Framework,
    /// Write only the tests that use the project's interface
    #[arg(long)]
    pub public_only: bool,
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

#[derive(Args)]
pub struct CaptureArguments {
    #[command(flatten)]
    pub generate: GenerateArguments,
    /// End the command, or each of ctest's tests, after so many seconds
    #[arg(long, value_name = "S", value_parser = seconds, default_value = "60")]
    pub timeout: Duration,
    /// A program of the project, a script that runs some, or ctest
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

#[derive(Args)]
pub struct CheckArguments {
    /// Sources or folders of them [default: all]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// A compiler and its flags; may be repeated [default: those in evocov.toml, or the project's]
    #[arg(long, value_name = "COMPILER FLAGS")]
    pub cc: Vec<String>,
    /// Only this toolchain of evocov.toml; may be repeated
    #[arg(long, value_name = "NAME", conflicts_with = "cc")]
    pub toolchain: Vec<String>,
    /// The command that runs each test program, such as an emulator
    #[arg(long, value_name = "CMD")]
    pub runner: Option<String>,
    /// Run only the tests that use the project's interface
    #[arg(long)]
    pub public_only: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write how long the calls of each test take, as CSV
    #[arg(long, value_name = "FILE")]
    pub times: Option<PathBuf>,
    /// Exit with status 1 if a test is retired
    #[arg(long)]
    pub fail_on_retired: bool,
}

#[derive(Args)]
pub struct AcceptArguments {
    #[command(flatten)]
    pub selection: SelectionArguments,
    /// Record what this toolchain of evocov.toml gives, for it alone
    #[arg(long, value_name = "NAME")]
    pub toolchain: Option<String>,
    /// Take every change without asking
    #[arg(long, short)]
    pub yes: bool,
    /// Also remove generated tests whose inputs now crash, hang or have undefined behaviour
    #[arg(long)]
    pub remove_crashing: bool,
}

#[derive(Args)]
pub struct ReportArguments {
    #[command(flatten)]
    pub selection: SelectionArguments,
    /// Write a site that opens from disk, and needs no scripts
    #[arg(long, value_name = "DIR")]
    pub html: Option<PathBuf>,
    /// Write all of it as JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write the coverage as an lcov tracefile
    #[arg(long, value_name = "FILE")]
    pub lcov: Option<PathBuf>,
    /// Write the coverage as Cobertura XML
    #[arg(long, value_name = "FILE")]
    pub cobertura: Option<PathBuf>,
    /// Write the findings as SARIF
    #[arg(long, value_name = "FILE")]
    pub sarif: Option<PathBuf>,
    /// Count only the tests that use the project's interface
    #[arg(long)]
    pub public_only: bool,
    #[command(flatten)]
    pub measures: MeasuresArguments,
    /// Also list every open goal, surviving mutant and finding
    #[arg(long, short)]
    pub verbose: bool,
}

#[derive(Args)]
pub struct MeasuresArguments {
    /// What to measure; may be repeated [default: what the suite was generated for]
    #[arg(long = "criterion", value_name = "NAME", value_parser = criterion())]
    pub criteria: Vec<Criterion>,
    /// Leave out boundaries and mutants
    #[arg(long)]
    pub no_mutants: bool,
}

#[derive(Args)]
pub struct ExplainArguments {
    /// A line of a source or a header, such as src/ring.c:41
    #[arg(value_name = "FILE:LINE", value_parser = place)]
    pub place: Location,
    #[command(flatten)]
    pub measures: MeasuresArguments,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  cover mcdc in ring_push
  cover branch in src/ring.c:40-60 count 3
  from ring_push through 41 if (rb->count > 3) through 50 avoid 44 count 100")]
pub struct QueryArguments {
    /// [default: one from each line of the standard input]
    pub query: Option<String>,
    /// Read one query from each line of this file
    #[arg(long, value_name = "FILE", conflicts_with = "query")]
    pub file: Option<PathBuf>,
    /// Print each input as a line of JSON
    #[arg(long)]
    pub json: bool,
    /// Record the inputs, and add them to the suite
    #[arg(long)]
    pub add: bool,
    #[command(flatten)]
    pub effort: EffortArguments,
}

#[derive(Args)]
pub struct ReproduceArguments {
    /// What a sanitizer, Valgrind, gdb or a failed assert has printed; - is the standard input
    #[arg(value_name = "LOG")]
    pub file: PathBuf,
    /// Store the reproducer in the suite, as a finding
    #[arg(long)]
    pub add: bool,
    #[command(flatten)]
    pub effort: EffortArguments,
    /// A file, or a folder of them, to start buffers and strings from; may be repeated
    #[arg(long = "sample", value_name = "PATH")]
    pub samples: Vec<PathBuf>,
}

#[derive(Args)]
pub struct EnumerateArguments {
    /// Sources or folders of them in which to look for the predicate [default: all]
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// It takes a pointer to the structure, and returns whether that is valid
    #[arg(long, value_name = "PREDICATE")]
    pub function: String,
    /// Exactly so many, besides the object that is passed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MOST_NODES)))]
    pub nodes: u32,
    /// Print only their number
    #[arg(long)]
    pub count: bool,
    /// Print a Graphviz graph of each
    #[arg(long, conflicts_with = "count")]
    pub dot: bool,
}

#[derive(Args)]
pub struct InferArguments {
    #[command(flatten)]
    pub selection: SelectionArguments,
    #[command(flatten)]
    pub effort: EffortArguments,
}

#[derive(Subcommand)]
pub enum StepArguments {
    Plan { depfile: PathBuf },
    Source { name: String, depfile: PathBuf },
    Finish { depfile: PathBuf },
    Accept,
    Check,
    Report,
}
