//! The process's `tracing` subscriber.
//!
//! It is global, because the pool's threads outlive a command. A process can set one only once, yet
//! may run many commands through the library, so each command switches its layers on and off. Until
//! one does there is no subscriber, and a span costs the load of one number.

use std::sync::{Mutex, OnceLock, PoisonError, RwLock};
use std::time::Instant;

use evocov_model::{Problem, Result};
use tracing::level_filters::LevelFilter;
use tracing::{Level, Metadata};
use tracing_subscriber::filter::dynamic_filter_fn;
use tracing_subscriber::fmt::format::{FmtSpan, Writer};
use tracing_subscriber::fmt::time::FormatTime;
use tracing_subscriber::layer::{Layer, SubscriberExt};

use super::trace::{self, TraceRecorder};

#[derive(Clone, Copy)]
struct Switches {
    log: LevelFilter,
    trace: bool,
}

const ALL_OFF: Switches = Switches { log: LevelFilter::OFF, trace: false };
static SWITCHES: RwLock<Switches> = RwLock::new(ALL_OFF);

/// Listens to the spans of one command.
pub struct Listener {
    recorder: &'static Mutex<TraceRecorder>,
}

impl Listener {
    pub fn start(log: LevelFilter, trace: bool) -> Result<Self> {
        static RECORDER: OnceLock<Result<Mutex<TraceRecorder>>> = OnceLock::new();
        let recorder = RECORDER.get_or_init(install).as_ref().map_err(Problem::clone)?;
        set_switches(Switches { log, trace });
        Ok(Self { recorder })
    }

    /// Gives the text of the trace, if one was asked for.
    pub fn finish(self) -> Option<Vec<u8>> {
        let has_trace = switches().trace;
        set_switches(ALL_OFF);
        if !has_trace {
            return None;
        }
        Some(self.recorder.lock().unwrap_or_else(PoisonError::into_inner).take())
    }
}

fn install() -> Result<Mutex<TraceRecorder>> {
    let (trace_layer, recorder) = trace::layer();
    let log_layer = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_timer(SecondsSince(Instant::now()))
        .with_target(false)
        .with_ansi(false)
        .with_span_events(FmtSpan::NEW | FmtSpan::CLOSE)
        // A closed standard error is no reason to stop.
        .log_internal_errors(false);
    let is_traced = dynamic_filter_fn(|metadata, _| is_ours(metadata) && switches().trace);
    let is_logged =
        dynamic_filter_fn(|metadata, _| is_ours(metadata) && log_level(metadata) <= switches().log);
    let subscriber = tracing_subscriber::registry()
        .with(trace_layer.with_filter(is_traced))
        .with(log_layer.with_filter(is_logged));
    tracing::subscriber::set_global_default(subscriber).map_err(|_| {
        Problem::new(
            "--trace and --log",
            "this program has a `tracing` subscriber of its own, which already gets evocov's spans",
            "use that one, or run evocov as a separate process",
        )
    })?;
    Ok(Mutex::new(recorder))
}

/// The time at the head of a line of the log, to the millisecond.
struct SecondsSince(Instant);

impl FormatTime for SecondsSince {
    fn format_time(&self, line: &mut Writer) -> std::fmt::Result {
        let Self(start) = self;
        write!(line, "{:.3}s", start.elapsed().as_secs_f64())
    }
}

/// A program that calls the library may have spans of its own.
fn is_ours(metadata: &Metadata) -> bool {
    metadata.target().starts_with("evocov")
}

/// Processes are many, so the log shows them only beside their command lines.
fn log_level(metadata: &Metadata) -> Level {
    if metadata.name() == "process" { Level::DEBUG } else { *metadata.level() }
}

fn switches() -> Switches {
    *SWITCHES.read().unwrap_or_else(PoisonError::into_inner)
}

fn set_switches(switches: Switches) {
    *SWITCHES.write().unwrap_or_else(PoisonError::into_inner) = switches;
}
