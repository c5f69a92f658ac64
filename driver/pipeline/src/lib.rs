//! Each of evocov's commands as a graph of tasks. It takes typed options, and knows no command line.
//!
//! The files stand in layers, and each imports only from those below it:
//!
//! 1. `commands`: one module for each command.
//! 2. The steps that commands share: `survey`, `generator`, `callers_kills`, `unit_job`, `instrument`,
//!    `toolchains` and their helpers.
//! 3. `sources`: the project, read and parsed.
//! 4. `graph`, which runs tasks; and `options`, `console` and `output_file`.

mod as_emitted;
mod callers_kills;
pub mod commands;
pub mod console;
mod findings;
mod generator;
mod graph;
mod instrument;
pub mod options;
pub mod output_file;
mod recorder;
mod search_settings;
mod sources;
mod survey;
mod taint;
mod toolchains;
mod unit_job;
mod upkeep;
mod verdicts;

pub use evocov_build::KeptScratch;
pub use evocov_project::CONFIG_FILE;
pub use graph::start_critical_path;
