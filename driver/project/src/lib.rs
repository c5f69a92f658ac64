//! What evocov is pointed at: a compilation database or a cargo workspace, `evocov.toml`, and the
//! tools of this machine.
//!
//! [`LoadedProject::load`] reads the database into [`Unit`]s, each with the flags that decide what its
//! source means. [`LoadedProject::configure`] then adapts them to the settings and to the machine that
//! they are built for. Nothing here reads C.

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
mod scratch;
mod target;
mod tool;
mod toolchain;
mod unit;
mod variant;

pub use cargo::{Cargo, is_workspace_member};
pub use changes::{Changes, changed_since};
pub use clang::Clang;
pub use config::{Config, FILE_NAME as CONFIG_FILE, MOST_NODES, StrategyName};
pub use doctor::{Requirement, SANITIZER_REMEDY, diagnose, find_z3};
pub use filter::Filter;
pub use flags::OwnFlags;
pub use project::LoadedProject;
pub use root::{Mount, name_of};
pub use scratch::{KeptScratch, Scratch};
pub use target::{X86_32, X86_32_REMEDY, defined_macros};
pub use toolchain::Toolchain;
pub use unit::{ExportedHeaders, Unit, is_header};
