//! Records spans in Chrome's trace format, by way of `tracing-chrome`.
//!
//! A trace is gathered in memory, so that it can be written as a whole like any other output file.

use std::collections::HashMap;
use std::fmt::Debug;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};

use evocov_model::{Problem, Result};
use serde_json::Value;
use tracing::field::Field;
use tracing::span::{Attributes, Id};
use tracing_chrome::{ChromeLayerBuilder, EventOrSpan, FlushGuard};
use tracing_subscriber::Registry;
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::SpanRef;

/// The first of these fields that a span has follows its name in a viewer.
const SUBJECT_FIELDS: [&str; 4] = ["program", "function", "unit", "name"];

pub struct TraceRecorder {
    writer_thread: FlushGuard,
    sender: Sender<Vec<u8>>,
    finished: Receiver<Vec<u8>>,
}

impl TraceRecorder {
    /// Ends the trace so far and gives its text. Later spans go into a new one.
    pub fn take(&mut self) -> Vec<u8> {
        let next = TraceBuffer { bytes: Vec::new(), finished: self.sender.clone() };
        self.writer_thread.start_new(Some(Box::new(next)));
        let text = self.finished.recv().unwrap_or_default();
        serde_json::from_slice(&text).map_or(text, with_one_row_for_each_name)
    }
}

/// Writes the events so that threads of one name share a row. A thread that another starts and
/// then only waits for takes that one's name, so their spans nest.
fn with_one_row_for_each_name(events: Vec<Value>) -> Vec<u8> {
    let (mut row_of_name, mut row_of_thread) = (HashMap::new(), HashMap::new());
    let mut lines = Vec::new();
    for mut event in events {
        let thread = event["tid"].as_u64();
        if event["ph"] == "M" {
            let row = *row_of_name.entry(event["args"]["name"].to_string()).or_insert(thread);
            if row != thread {
                row_of_thread.insert(thread, row);
                continue;
            }
        } else if let Some(row) = row_of_thread.get(&thread) {
            event["tid"] = (*row).into();
        }
        lines.push(event.to_string());
    }
    format!("[\n{}\n]", lines.join(",\n")).into_bytes()
}

pub fn layer() -> (impl Layer<Registry>, TraceRecorder) {
    let (sender, finished) = channel();
    let (chrome, writer_thread) = ChromeLayerBuilder::new()
        .writer(TraceBuffer { bytes: Vec::new(), finished: sender.clone() })
        .include_args(true)
        .include_locations(false)
        .name_fn(Box::new(title))
        .build();
    (Titles.and_then(chrome), TraceRecorder { writer_thread, sender, finished })
}

/// Makes an empty file whose name no other has, even if the steps of a build ask at once.
pub fn new_file_in(folder: &Path, name: &str) -> Result<PathBuf> {
    let problem = |error| Problem::io("write in", folder, &error);
    std::fs::create_dir_all(folder).map_err(problem)?;
    let mut number = 1;
    loop {
        let path = folder.join(format!("{name}-{number}.json"));
        match File::create_new(&path) {
            Ok(_) => return Ok(path),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(problem(error)),
        }
    }
}

/// `tracing-chrome` drops its writer once a trace is complete, and this one then hands the text over.
struct TraceBuffer {
    bytes: Vec<u8>,
    finished: Sender<Vec<u8>>,
}

impl Write for TraceBuffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for TraceBuffer {
    fn drop(&mut self) {
        _ = self.finished.send(std::mem::take(&mut self.bytes));
    }
}

/// What a viewer writes on a span, such as `search src/ring.c` or `process clang`.
struct Title(String);

/// Gives each new span its `Title`. A field `kind` stands in for the span's name, which cannot vary.
/// A `part`, which is work that a span shares with other threads, is named after that span.
struct Titles;

impl Layer<Registry> for Titles {
    fn on_new_span(&self, attributes: &Attributes, id: &Id, context: Context<Registry>) {
        let text_of = |name: &str| {
            let mut text = None;
            attributes.record(&mut |field: &Field, value: &dyn Debug| {
                if field.name() == name {
                    text = Some(format!("{value:?}").trim_matches('"').to_owned());
                }
            });
            text
        };
        let Some(span) = context.span(id) else { return };
        let kind = text_of("kind").unwrap_or(attributes.metadata().name().to_owned());
        let title = match SUBJECT_FIELDS.into_iter().find_map(text_of) {
            Some(subject) => format!("{kind} {subject}"),
            None => match span.parent() {
                Some(whole) if kind == "part" => format!("part of {}", title_of(&whole)),
                _ => kind,
            },
        };
        span.extensions_mut().insert(Title(title));
    }
}

fn title(item: &EventOrSpan<Registry>) -> String {
    match item {
        EventOrSpan::Event(_) => "message".to_owned(),
        EventOrSpan::Span(span) => title_of(span),
    }
}

fn title_of(span: &SpanRef<Registry>) -> String {
    match span.extensions().get::<Title>() {
        Some(Title(title)) => title.clone(),
        None => span.name().to_owned(),
    }
}
