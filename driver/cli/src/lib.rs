//! Generates readable regression tests for C projects.
//!
//! This is the `evocov` program. To run its commands from an xtask, start at [`Project`].

mod api;
mod arguments;
mod diagnostics;
mod dispatch;
mod outputs;
mod share;
mod values;

use std::process::ExitCode;

pub use api::{Error, Project};

/// Runs the command in the process's arguments.
#[doc(hidden)]
pub fn main() -> ExitCode {
    ExitCode::from(dispatch::run(std::env::args_os()) as u8)
}
