//! `--trace`, `--log` and `--keep-scratch`, and the variables that stand for them in a build.
//!
//! The other crates only open `tracing` spans. This module and its children decide who listens.

mod subscriber;
mod trace;

use std::ffi::OsString;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::{Args, ValueEnum};
use evocov_model::{Problem, Result};
use evocov_pipeline::{KeptScratch, output_file};
use tracing::level_filters::LevelFilter;

use subscriber::Listener;

const LOG_VARIABLE: &str = "EVOCOV_LOG";
const KEEP_SCRATCH_VARIABLE: &str = "EVOCOV_KEEP_SCRATCH";
const TRACE_FOLDER_VARIABLE: &str = "EVOCOV_TRACE_DIR";

#[derive(Args)]
#[command(next_help_heading = "Seeing what evocov does")]
pub struct DiagnosticArguments {
    /// Write where the time went, in Chrome's trace format
    #[arg(long, value_name = "FILE", global = true)]
    pub trace: Option<PathBuf>,
    /// Print each task to standard error, and at debug each process [default: $EVOCOV_LOG, or off]
    #[arg(long, value_name = "LEVEL", global = true, ignore_case = true)]
    log: Option<LogLevel>,
    /// Keep the temporary folders, and say where they are [also: EVOCOV_KEEP_SCRATCH=1]
    #[arg(long, global = true)]
    keep_scratch: bool,
}

// Doc comments on these values would turn the `--help` of every command into its long form.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum LogLevel {
    #[value(aliases = ["error", "warn"])]
    Off,
    Info,
    #[value(alias = "trace")]
    Debug,
}

/// The diagnostics of one command. `finish` ends them; so does a panic, by way of `drop`.
pub struct Diagnostics {
    listener: Option<Listener>,
    trace_file: Option<PathBuf>,
    kept_scratch: Option<KeptScratch>,
    has_log: bool,
    /// The subscriber belongs to the process, so commands that use it take turns.
    _turn: Option<MutexGuard<'static, ()>>,
}

impl Diagnostics {
    /// `name` tells this command's trace from the others in the folder of traces.
    pub fn start(arguments: DiagnosticArguments, name: &str) -> Result<Self> {
        static TURN: Mutex<()> = Mutex::new(());
        let level = match arguments.log.map_or_else(level_of_environment, Ok)? {
            LogLevel::Off => LevelFilter::OFF,
            LogLevel::Info => LevelFilter::INFO,
            LogLevel::Debug => LevelFilter::DEBUG,
        };
        let keeps_scratch = arguments.keep_scratch || is_on(KEEP_SCRATCH_VARIABLE)?;
        let trace_file = match (arguments.trace, variable(TRACE_FOLDER_VARIABLE)) {
            (Some(file), _) => output_file::require_writable(&file).map(|()| Some(file))?,
            (None, Some(folder)) => Some(trace::new_file_in(folder.as_ref(), name)?),
            (None, None) => None,
        };
        let has_log = level != LevelFilter::OFF;
        let needs_listener = has_log || trace_file.is_some();
        let mut diagnostics =
            Self { listener: None, trace_file: None, kept_scratch: None, has_log, _turn: None };
        if needs_listener || keeps_scratch {
            diagnostics._turn = Some(TURN.lock().unwrap_or_else(PoisonError::into_inner));
        }
        if needs_listener {
            diagnostics.listener = Some(Listener::start(level, trace_file.is_some())?);
            diagnostics.trace_file = trace_file;
        }
        if keeps_scratch {
            diagnostics.kept_scratch = Some(KeptScratch::start());
        }
        Ok(diagnostics)
    }

    pub fn has_log(&self) -> bool {
        self.has_log
    }

    /// Names the folders that were kept, and writes the trace.
    pub fn finish(&mut self) -> Result<()> {
        for folder in self.kept_scratch.take().map(KeptScratch::finish).unwrap_or_default() {
            _ = writeln!(std::io::stderr(), "Kept {}", folder.display());
        }
        match (self.listener.take().and_then(Listener::finish), self.trace_file.take()) {
            (Some(trace), Some(file)) => output_file::write_output(&file, &trace),
            _ => Ok(()),
        }
    }
}

impl Drop for Diagnostics {
    fn drop(&mut self) {
        _ = self.finish();
    }
}

/// An empty variable counts as unset.
fn variable(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

fn level_of_environment() -> Result<LogLevel> {
    let Some(value) = variable(LOG_VARIABLE) else { return Ok(LogLevel::Off) };
    LogLevel::from_str(&value.to_string_lossy(), true).map_err(|_| {
        let cause = format!("`{}` is no log level", value.display());
        Problem::new(LOG_VARIABLE, cause, "set it to off, info or debug")
    })
}

fn is_on(name: &str) -> Result<bool> {
    let value = variable(name).unwrap_or_default();
    match value.to_string_lossy().to_lowercase().as_str() {
        "" | "0" | "false" | "no" | "off" => Ok(false),
        "1" | "true" | "yes" | "on" => Ok(true),
        other => Err(Problem::new(name, format!("`{other}` is no switch"), "set it to 1 or 0")),
    }
}
