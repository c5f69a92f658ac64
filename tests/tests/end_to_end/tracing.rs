//! `--trace`, `--log` and `--keep-scratch`.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::support::{Project, Run};

fn project() -> Project {
    Project::of(&[
        ("caller.c", "int twice(int x);\nint is_big(int x) { return twice(x) > 9 ? 1 : 0; }\n"),
        ("callee.c", "int twice(int x) { return x % 100 * 2; }\n"),
    ])
}

#[derive(Debug)]
struct Span {
    title: String,
    arguments: Value,
    start: f64,
    end: f64,
    /// The titles of the spans around it on its thread.
    parents: Vec<String>,
}

/// Reads a trace, and checks that each thread is named and that its spans nest and end.
fn spans(trace: &Value) -> Vec<Span> {
    let (mut stacks, mut spans) = (BTreeMap::<u64, Vec<Span>>::new(), Vec::new());
    for event in trace.as_array().unwrap() {
        let (thread, title) = (event["tid"].as_u64().unwrap(), event["name"].as_str().unwrap());
        if title == "thread_name" {
            stacks.insert(thread, Vec::new());
            continue;
        }
        let stack = stacks.get_mut(&thread).expect("the thread has a name");
        let time = event["ts"].as_f64().unwrap();
        if event["ph"] == "B" {
            let parents = stack.iter().map(|span| span.title.clone()).collect();
            let arguments = event["args"].clone();
            stack.push(Span {
                title: title.to_owned(),
                arguments,
                start: time,
                end: time,
                parents,
            });
        } else if event["ph"] == "E" {
            let span = stack.pop().expect("a span is open");
            assert_eq!(span.title, title);
            spans.push(Span { end: time, ..span });
        }
    }
    assert!(stacks.values().all(Vec::is_empty), "{stacks:?}");
    spans
}

#[track_caller]
fn find<'a>(spans: &'a [Span], title: &str) -> &'a Span {
    let titles = Vec::from_iter(spans.iter().map(|span| &span.title));
    let span = spans.iter().find(|span| span.title == title);
    span.unwrap_or_else(|| panic!("no `{title}` in {titles:?}"))
}

#[test]
fn a_trace_has_the_command_its_tasks_their_stages_and_their_processes() {
    let project = project();
    project.generate(&["--trace", "out/trace.json", "--jobs", "1"]).exits(0);
    let spans = spans(&project.json("out/trace.json"));
    let command = find(&spans, "command generate");
    assert!(spans.iter().all(|span| command.start <= span.start && span.end <= command.end));
    assert_eq!(find(&spans, "load sources").parents, ["command generate"]);
    find(&spans, "read callee.c");

    let task = find(&spans, "generate caller.c");
    for needed in ["instrument caller.c", "instrument callee.c", "compile runtime"] {
        assert!(find(&spans, needed).end <= task.start, "{needed}");
    }
    let waited_for = find(&spans, task.arguments["waited_for"].as_str().unwrap());
    assert!(waited_for.end <= task.start);

    let inner = Vec::from_iter(spans.iter().filter(|span| span.parents.contains(&task.title)));
    for purpose in ["link", "start a worker", "run confined"] {
        assert!(inner.iter().any(|span| span.arguments["purpose"] == purpose), "no {purpose}");
    }
}

#[test]
fn a_unit_is_searched_before_those_that_it_does_not_link_are_instrumented() {
    let project = Project::of(&[
        ("large.c", "int f(int x) { return x > 1 && x < 9 && x != 4 && x != 6 ? 1 : 0; }\n"),
        ("small.c", "void g(void) {}\n"),
    ]);
    project.generate(&["--trace", "trace.json", "--jobs", "1"]).exits(0);
    let spans = spans(&project.json("trace.json"));
    assert!(find(&spans, "generate large.c").end <= find(&spans, "instrument small.c").start);
}

#[test]
fn a_trace_is_complete_after_an_error_and_replaces_only_a_trace() {
    let project = project();
    for _ in 0..2 {
        project.evocov(&["list", "-p", "nowhere", "--trace", "trace.json"]).exits(2);
        find(&spans(&project.json("trace.json")), "command list");
    }
    let database = project.read("compile_commands.json");
    project.evocov(&["init", "--trace", "compile_commands.json"]).refuses(
        "compile_commands.json",
        "did not write",
        "another file",
    );
    assert_eq!(project.read("compile_commands.json"), database);
    for unwritable in ["caller.c/trace.json", ".", "new/"] {
        project.evocov(&["init", "--trace", unwritable]).refuses(unwritable, "write", "");
    }
    assert!(!project.has("evocov.toml"));
}

#[test]
fn the_log_shows_tasks_and_at_debug_command_lines() {
    let project = project();
    project.evocov(&["list"]).exits(0).never_says("kind=read");
    let info = project.evocov(&["list", "--log", "info"]).exits(0);
    info.says("task{kind=read name=callee.c}").never_says("process{");
    assert!(!info.stdout.contains("kind=read"));
    let with_variable = |level| {
        let mut command = project.evocov_command();
        // With an empty cache, each unit needs a preprocessor.
        Run::of(command.arg("list").env("EVOCOV_LOG", level).env("EVOCOV_CACHE", "cache"))
    };
    with_variable("debug").exits(0).says("process{program=").says("running ");
    with_variable("loud").refuses("EVOCOV_LOG", "`loud`", "info or debug");
}

#[test]
fn kept_scratch_folders_are_named_and_outlive_the_next_run() {
    let project = project();
    project.write("tmp/.keep", "");
    let generate = |suite: &str, keeps: &str| {
        let mut command = project.evocov_command();
        command.args(["generate", "callee.c", "--budget", "100", "--no-mutants", "--suite", suite]);
        command.env("TMPDIR", project.root.join("tmp")).env("EVOCOV_KEEP_SCRATCH", keeps);
        // A result in the cache would spare the run its scratch folders.
        Run::of(command.arg("--exhaust-budget")).exits(0)
    };
    let printed = generate("first", "1");
    let kept = Vec::from_iter(printed.stderr.lines().filter_map(|line| line.strip_prefix("Kept ")));
    generate("second", "0").never_says("Kept ");
    assert_eq!(project.root.join("tmp").read_dir().unwrap().count(), 1 + kept.len());
    let is_worker =
        |file: std::fs::DirEntry| file.file_name().to_string_lossy().starts_with("worker_");
    let mut files = kept.iter().flat_map(|folder| Path::new(folder).read_dir().unwrap());
    assert!(files.any(|file| is_worker(file.unwrap())), "no worker in {kept:?}");
}

#[test]
fn a_folder_of_traces_gets_a_new_file_for_each_command() {
    let project = project();
    for number in 1..=2 {
        Run::of(project.evocov_command().arg("list").env("EVOCOV_TRACE_DIR", "traces")).exits(0);
        find(&spans(&project.json(&format!("traces/list-{number}.json"))), "command list");
    }
}

#[test]
fn each_command_of_the_library_has_a_trace_of_its_own() {
    let project = Project::empty();
    let path = |name: &str| project.root.join(name).to_str().unwrap().to_owned();
    let library = evocov::Project::database(path("missing"));
    assert_eq!(
        library.run(["init", "--config", &path("a.toml"), "--trace", &path("1.json")]),
        Ok(())
    );
    assert_eq!(library.run(["init", "--config", &path("b.toml")]), Ok(()));
    let failed = library.run(["list", "--config", &path("a.toml"), "--trace", &path("2.json")]);
    assert_eq!(failed, Err(evocov::Error::NotDone));
    for (file, expected) in [("1.json", "command init"), ("2.json", "command list")] {
        let titles = spans(&project.json(file)).into_iter().map(|span| span.title);
        assert_eq!(Vec::from_iter(titles.filter(|title| title.starts_with("command"))), [expected]);
    }
}
