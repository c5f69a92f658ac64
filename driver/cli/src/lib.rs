//! Generates readable regression tests for C projects.
//!
//! This is the `evocov` program. To run its commands from an xtask, start at [`Project`].

mod api;

use std::process::ExitCode;

use clap::Parser;
use evocov_pipeline::arguments::Arguments;
use evocov_pipeline::{execute, report};

pub use api::{Error, Project};

/// Runs the command in the process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    ExitCode::from(execute(Arguments::parse()).unwrap_or_else(|problem| report(&[problem])) as u8)
}
