//! What evocov is pointed at: a compilation database, `evocov.toml`, and the tools of this machine.

mod capture;
mod cargo;
mod changes;
mod clang;
mod command;
mod config;
mod database;
mod doctor;
mod filter;
mod flags;
mod paths;
pub mod process;
mod project;
mod root;
mod target;
mod tool;
mod toolchain;
mod variant;
mod workspace;

pub use cargo::Cargo;
pub use changes::{Changes, changed_since};
pub use clang::Clang;
pub use config::{Config, FILE_NAME as CONFIG_FILE, MOST_NODES, StrategyName};
pub use doctor::{Requirement, SANITIZER_REMEDY, diagnose, find_z3};
pub use filter::Filter;
pub use flags::OwnFlags;
pub use project::{Project, Unit};
pub use root::{Mount, name_of};
pub use target::{X86_32, X86_32_REMEDY, defined_macros};
pub use toolchain::Toolchain;
pub use workspace::is_workspace_member;
