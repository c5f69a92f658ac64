//! evocov's own build tasks: `cargo xtask --help`.

mod bench;
mod ci;
mod codegen;
mod demo;
mod dist;
mod packages;
mod process;
mod stats;
mod tidy;
mod workspace;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser};
use evocov_model::Result;

use crate::workspace::Workspace;

/// evocov's own build tasks. Exit status: 1 the task failed, 2 something that it needs is missing.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run rustfmt, the house rules, clippy and all tests
    Ci(Setup),
    /// Write the Rust side of the worker's protocol from its C header
    Codegen {
        /// Only check that the file is up to date
        #[arg(long)]
        check: bool,
    },
    /// Generate, build and run tests for examples/door_control, through CMake
    Demo(Setup),
    /// Build an archive with the program, its CMake package, man pages and shell completions
    Dist,
    /// List import circles, type names that are defined twice, and idioms that are hard to read
    Tidy {
        /// Only what concerns this folder, such as driver/search
        folder: Option<PathBuf>,
    },
    /// Measure coverage and speed: on tests/cases, by strategy, beside libFuzzer, and on a corpus
    Bench {
        #[command(flatten)]
        options: bench::Options,
        #[command(flatten)]
        setup: Setup,
    },
}

#[derive(Args)]
struct Setup {
    /// Install the Debian packages that are missing
    #[arg(long)]
    install_deps: bool,
}

impl Task {
    fn prepare(&self) -> Result<()> {
        match self {
            Task::Ci(setup) => {
                ci::require_components()?;
                packages::require(
                    &[packages::TO_RUN, packages::TO_TEST].concat(),
                    setup.install_deps,
                )
            }
            Task::Codegen { .. } => Ok(()),
            Task::Demo(setup) => packages::require(packages::TO_RUN, setup.install_deps),
            Task::Dist | Task::Tidy { .. } => Ok(()),
            Task::Bench { options, setup } => {
                let needs = options.packages()?;
                packages::require(
                    &Vec::from_iter(needs.iter().map(String::as_str)),
                    setup.install_deps,
                )
            }
        }
    }

    fn run(&self) -> Result<()> {
        let workspace = Workspace::find()?;
        match self {
            Task::Ci(_) => ci::run(&workspace),
            Task::Codegen { check: false } => codegen::run(&workspace, codegen::Mode::Write),
            Task::Codegen { check: true } => codegen::run(&workspace, codegen::Mode::Check),
            Task::Demo(_) => demo::run(&workspace),
            Task::Dist => dist::run(&workspace),
            Task::Tidy { folder } => tidy::run(&workspace, folder.as_deref()),
            Task::Bench { options, .. } => bench::run(&workspace, options),
        }
    }
}

fn main() -> ExitCode {
    let task = Task::parse();
    let prepared = task.prepare().map_err(|problem| (problem, 2));
    match prepared.and_then(|()| task.run().map_err(|problem| (problem, 1))) {
        Ok(()) => ExitCode::SUCCESS,
        Err((problem, status)) => {
            eprintln!("{problem}");
            ExitCode::from(status)
        }
    }
}
