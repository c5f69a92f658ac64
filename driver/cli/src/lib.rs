//! The `evocov` program: reads its arguments and calls the stages in order.

mod accept;
mod arguments;
mod check;
mod differences;
mod doctor;
mod emit;
mod explain;
mod generate;
mod list;
mod package;
mod recorder;
mod sources;
mod unit_job;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use evocov_model::Problem;

use arguments::{Arguments, Command};

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Fine = 0,
    TestFailed = 1,
    NotDone = 2,
}

/// Runs the command in the process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    let Arguments { command, common } = Arguments::parse();
    let status = match command {
        Command::Generate(options) => generate::run(&common, &options),
        Command::Emit(options) => emit::run(&common, &options),
        Command::Check(options) => check::run(&common, &options),
        Command::Accept(options) => accept::run(&common, &options),
        Command::List(selection) => list::run(&common, &selection),
        Command::Doctor => doctor::run(&common),
        Command::CmakeDir => package::run(),
    };
    ExitCode::from(status.unwrap_or_else(|problem| report(&[problem])) as u8)
}

/// A reader that has gone, as after `| head`, is no reason to fail.
fn print(text: &str) {
    let _ = std::io::stdout().write_all(text.as_bytes());
}

/// Shows the problems, and gives the status that they call for.
fn report(problems: &[Problem]) -> Status {
    for problem in problems {
        let _ = writeln!(std::io::stderr(), "{problem}");
    }
    if problems.is_empty() { Status::Fine } else { Status::NotDone }
}
