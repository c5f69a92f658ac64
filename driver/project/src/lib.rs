//! What evocov is pointed at: a compilation database, `evocov.toml`, and the tools of this machine.

mod clang;
mod command;
mod config;
mod database;
mod doctor;
mod flags;
mod paths;
mod project;
mod root;
mod suggest;
mod tool;
mod toolchain;
mod variant;

pub use clang::Clang;
pub use config::Config;
pub use doctor::{Requirement, diagnose};
pub use project::{Project, Unit};
pub use toolchain::Toolchain;
