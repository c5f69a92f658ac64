//! `evocov capture`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use evocov_build::{Subject, tool};
use evocov_executor::{Capture, CapturedUnit, Ending};
use evocov_model::{Problem, Result};
use serde::Deserialize;

use super::generate::{self, GenerateOptions};
use crate::console::{CommandStatus, print};
use crate::generator::Captured;
use crate::instrument::Instrumenter;
use crate::options::Common;
use crate::search_settings;
use crate::sources::{Job, Sources};

const LINES_SHOWN: usize = 5;

pub struct CaptureOptions {
    pub generate: GenerateOptions,
    /// How long the command, or each of ctest's tests, may run.
    pub timeout: Duration,
    /// A program and its arguments. It is never empty.
    pub command: Vec<OsString>,
}

pub fn run(common: &Common, options: &CaptureOptions) -> Result<CommandStatus> {
    let commands = commands(&options.command)?;
    generate::run_seeded(common, &options.generate, |sources, subject, jobs| {
        capture(sources, subject, jobs, commands, options)
    })
}

fn capture(
    sources: &Sources,
    subject: &Subject,
    jobs: &[Job],
    commands: Vec<Command>,
    options: &CaptureOptions,
) -> Result<Captured> {
    if let Some(unit) = subject.units.iter().find(|unit| unit.is_foreign || unit.is_32_bit()) {
        let cause = "it is built for another machine, and calls can be captured only from programs for this one";
        return Err(Problem::new(&unit.name, cause, "use `evocov generate`"));
    }
    let has_mutants = search_settings::has_mutants(&sources.config, &options.generate.search);
    let units = jobs.iter().map(|job| job.unit);
    let programs = Instrumenter::new(sources, subject, units, has_mutants).into_programs()?;
    let _span = tracing::info_span!("capture calls").entered();
    // The search reports a unit that has no target.
    let targets =
        Vec::from_iter(jobs.iter().filter_map(|job| Some((job, programs.target(job.unit).ok()?))));
    let parts = sources
        .with_testers()
        .map(|(unit, parsed)| CapturedUnit { source: &unit.source, parsed, objects: &unit.objects })
        .collect();
    let mut capture = Capture::new(
        parts,
        &sources.clang.program,
        targets.iter().map(|(job, target)| (target, &job.functions[..])),
    )?;
    for command in commands {
        let name = command.get_program().display().to_string();
        match capture.run(command, options.timeout)? {
            Ending::Succeeded => {}
            Ending::TimedOut => print(&format!(
                "{name} was ended at the --timeout; its calls until then are used.\n"
            )),
            Ending::Failed(printed) => {
                print(&format!("{name} failed; its calls until then are used.\n"));
                let skipped = printed.lines().count().saturating_sub(LINES_SHOWN);
                for line in printed.lines().skip(skipped) {
                    print(&format!("    {}\n", line.replace(char::is_control, " ")));
                }
            }
        }
    }
    let (place, scenarios) = (options.command[0].display(), capture.scenarios());
    if !capture.has_met_a_program() {
        let remedy = "run a program whose `main` is in a C source of the database, linked dynamically, without LTO, and not stripped";
        return Err(Problem::new(place, "it ran no program of this project", remedy));
    }
    match scenarios.iter().map(Vec::len).sum() {
        0 => {
            return Err(Problem::new(
                place,
                "it called none of the selected functions",
                "select more, or give it input that reaches them",
            ));
        }
        calls => print(&format!(
            "Captured calls: {calls}, of {} of the functions.\n",
            capture.function_count()
        )),
    }
    let by_unit = targets.iter().map(|(job, _)| job.unit).zip(scenarios);
    Ok(by_unit.filter(|(_, calls)| !calls.is_empty()).collect())
}

#[derive(Deserialize)]
struct Listing {
    tests: Vec<ListedTest>,
}

#[derive(Deserialize)]
struct ListedTest {
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: serde_json::Value,
}

/// ctest cannot work confined, so it only says what it would run.
fn commands(words: &[OsString]) -> Result<Vec<Command>> {
    let program = which::which(&words[0]).map_err(|error| {
        Problem::new(words[0].display(), error, "build it, and give its path after `--`")
    })?;
    let mut command = Command::new(&program);
    command.args(&words[1..]);
    if program.file_name() != Path::new("ctest").file_name() {
        return Ok(vec![command]);
    }
    let problem = |cause: String| {
        Problem::new("ctest", cause, "give it the options with which it runs the tests")
    };
    let listing = tool::run(command.arg("--show-only=json-v1"), "list tests").map_err(problem)?;
    // With --test-dir, some versions first say where they are going.
    let json = &listing[listing.find("{\n").unwrap_or(0)..];
    let listing: Listing =
        serde_json::from_str(json).map_err(|error| problem(error.to_string()))?;
    Ok(listing.tests.iter().filter_map(command_of).collect())
}

/// `None` for a test that is disabled, not built, or one of evocov's.
fn command_of(test: &ListedTest) -> Option<Command> {
    let (program, arguments) =
        test.command.split_first().filter(|(program, _)| Path::new(program).exists())?;
    let mut command = Command::new(program);
    command.args(arguments);
    for Property { name, value } in &test.properties {
        let mut items = value.as_array().into_iter().flatten().filter_map(|value| value.as_str());
        match name.as_str() {
            "WORKING_DIRECTORY" => _ = command.current_dir(PathBuf::from(value.as_str()?)),
            "ENVIRONMENT" => _ = command.envs(items.filter_map(|item| item.split_once('='))),
            "LABELS" if items.any(|item| item == "evocov") => return None,
            "DISABLED" if *value == true => return None,
            _ => {}
        }
    }
    Some(command)
}
