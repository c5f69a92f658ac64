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
fn a_trace_has_the_command_its_tasks_their_steps_and_their_processes() {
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

/// Checks what holds of every trace of a run with two jobs.
fn check_trace(trace: &Value, first_task: &str) {
    for row in trace.as_array().unwrap().iter().filter(|event| event["ph"] == "M") {
        let name = row["args"]["name"].as_str().unwrap();
        assert!(["main", "job 1", "job 2"].contains(&name), "a row `{name}`");
    }
    assert!(trace.as_array().unwrap().iter().filter(|event| event["ph"] == "M").count() <= 3);

    let spans = spans(trace);
    assert_eq!(find(&spans, "read unit callee.c").parents, ["read callee.c"]);
    for process in spans.iter().filter(|span| span.title.starts_with("process ")) {
        assert!(
            !process.parents.is_empty() && process.arguments["purpose"] != "tool",
            "{process:?}"
        );
    }

    // The phases of a search have a kind too.
    let is_task =
        |span: &&Span| span.arguments["kind"].is_string() && span.arguments["stage"].is_null();
    let tasks = Vec::from_iter(spans.iter().filter(is_task));
    let page = include_str!("../../../docs/tracing.md");
    for last in &tasks {
        let kind = last.arguments["kind"].as_str().unwrap();
        let is_listed = [kind, &last.title].iter().any(|name| page.contains(&format!("`{name}`")));
        assert!(is_listed, "the page lacks `{}`", last.title);

        let mut task = last;
        while let Some(title) = task.arguments["waited_for"].as_str() {
            let earlier = tasks.iter().rfind(|span| span.title == title && span.end <= task.start);
            task = earlier.unwrap_or_else(|| panic!("no `{title}` before {task:?}"));
        }
        assert_eq!(task.arguments["kind"], first_task, "the path from {last:?}");
    }
}

#[test]
fn with_several_jobs_all_work_has_its_row_its_parent_and_a_path_to_the_start() {
    let project = project();
    let options = ["--trace", "trace.json", "--jobs", "2", "--log", "debug"];
    let printed = project.generate_strong(&options).exits(0);
    let trace = project.json("trace.json");
    check_trace(&trace, "read");
    find(&spans(&trace), "part of compile runtime");
    printed.says("task{kind=compile runtime");
    for line in printed.stderr.lines() {
        let Some((time, within)) = line.split_once(" INFO ").or(line.split_once(" DEBUG ")) else {
            continue;
        };
        assert!(within.starts_with("command{name=generate}"), "{line}");
        assert_eq!(time.trim().split_once('.').unwrap().1.len(), "412s".len(), "{line}");
    }
    for command in [&["report", "--no-mutants", "--json", "report.json"][..], &["list"]] {
        project.evocov(&[command, &options[..4]].concat()).exits(0);
        check_trace(&project.json("trace.json"), "read");
    }
}

#[test]
fn two_outputs_in_one_place_are_refused_before_any_work() {
    let project = project();
    std::os::unix::fs::symlink("x", project.root.join("link")).unwrap();
    std::os::unix::fs::symlink(".", project.root.join("here")).unwrap();
    let entries = || project.root.read_dir().unwrap().count();
    let before = entries();
    for (command, options) in [
        ("generate --stats x --trace x", "--stats and --trace"),
        ("generate --stats x --trace link", "--stats and --trace"),
        ("generate --suite x --trace x", "--suite and --trace"),
        ("report --json ./x --trace new/../x", "--json and --trace"),
        ("report --lcov x --sarif here/x", "--lcov and --sarif"),
        ("report --json x --cobertura x/y", "--json and --cobertura"),
        ("report --html x --json x/index.html", "--html and --json"),
        ("check --junit x --times x", "--junit and --times"),
        ("emit --out x/y --trace x", "--out and --trace"),
        ("init --trace evocov.toml", "init and --trace"),
    ] {
        let words = Vec::from_iter(command.split(' '));
        project.evocov(&words).refuses(words[words.len() - 1], options, "a path of its own");
        assert_eq!(entries(), before, "{command}");
    }
    // These get as far as to miss the suite.
    for command in [
        "report --json /dev/null --trace /dev/null",
        "report --json /dev/stdout --lcov /dev/stdout",
        "report --html site --trace site/trace.json",
    ] {
        project.evocov(&Vec::from_iter(command.split(' '))).exits(2).says("the suite has no tests");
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
