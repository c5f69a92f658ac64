//! Each of evocov's commands as a graph of tasks.

mod accept;
pub mod arguments;
mod audit;
mod build_step;
mod capture;
mod causes;
mod check;
mod differences;
mod doctor;
mod doubt;
mod emit;
mod enumerate;
mod explain;
mod generate;
mod generator;
mod infer;
mod init;
mod inputs;
mod list;
mod merge;
mod orphans;
mod output_file;
mod package;
mod query;
mod recorder;
mod reports;
mod rules;
mod search_settings;
mod selection;
mod sources;
mod survey;
mod test_comp;
mod test_sources;
mod threads;
mod unit_job;
mod unseen;
mod verdicts;

use std::io::Write;

use evocov_model::{Problem, Result};

use arguments::{Arguments, Command};

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Fine = 0,
    TestFailed = 1,
    NotDone = 2,
}

pub fn execute(Arguments { command, common }: Arguments) -> Result<Status> {
    match command {
        Command::Generate(options) => generate::run(&common, &options),
        Command::Capture(options) => capture::run(&common, &options),
        Command::Emit(options) => emit::run(&common, &options),
        Command::Check(options) => check::run(&common, &options),
        Command::Accept(options) => accept::run(&common, &options),
        Command::Report(options) => reports::run(&common, &options),
        Command::Explain(options) => explain::run(&common, &options),
        Command::List(selection) => list::run(&common, &selection),
        Command::Query(options) => query::run(&common, &options),
        Command::Enumerate(options) => enumerate::run(&common, &options),
        Command::Infer(options) => infer::run(&common, &options),
        Command::Init => init::run(&common),
        Command::Doctor => doctor::run(&common),
        Command::Merge(options) => merge::run(&common, &options),
        Command::CmakeDir => package::cmake_dir(),
        Command::WriteShare { folder } => package::write_share(&folder),
        Command::BuildStep(options) => build_step::run(&options),
    }
}

/// A reader that has gone, as after `| head`, is no reason to fail.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

/// Shows the problems, and gives the status that they call for.
pub fn report(problems: &[Problem]) -> Status {
    for problem in problems {
        let _ = writeln!(std::io::stderr(), "{problem}");
    }
    if problems.is_empty() { Status::Fine } else { Status::NotDone }
}
