//! `evocov query`.

mod join;
mod language;

use std::io::{BufRead, BufWriter, IsTerminal, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use evocov_model::case::{Scenario, Test};
use evocov_model::code::{Code, Role};
use evocov_model::criteria::Criterion;
use evocov_model::{Problem, Result, suggest};
use evocov_report::{input_json, input_line};
use evocov_search::Settings;
use evocov_search::engine::{Aims, SearchState};
use evocov_search::unit::UnitUnderTest;
use evocov_testgen::{GoalInputs, UnmetGoal};

use crate::console::{CommandStatus, report};
use crate::graph::{self, TaskLabel};
use crate::instrument::Instrumenter;
use crate::options::{Common, SearchOptions};
use crate::search_settings;
use crate::sources::{Job, ReadOptions, Sources};
use language::{Query, QueryAim, QueryRegion};

/// Each is built and run twice before it is stored.
const MOST_ADDED: u64 = 1000;

pub struct QueryOptions {
    /// Without it, each line of `file` or else of the standard input is a query.
    pub query: Option<String>,
    pub file: Option<PathBuf>,
    /// Print each input as a line of JSON.
    pub json: bool,
    /// Record the inputs, and add them to the suite.
    pub add: bool,
    pub seed: Option<u64>,
    pub budget: Option<NonZeroU64>,
}

pub fn run(common: &Common, options: &QueryOptions) -> Result<CommandStatus> {
    if let Some(text) = &options.query {
        return ask(common, options, "query:1", text);
    }
    let (path, has_prompt) =
        (options.file.as_deref(), options.file.is_none() && std::io::stdin().is_terminal());
    let name = path.unwrap_or(Path::new("query"));
    let input: Box<dyn BufRead> = match path.map(std::fs::File::open) {
        Some(file) => Box::new(std::io::BufReader::new(
            file.map_err(|error| Problem::io("read", name, &error))?,
        )),
        None => Box::new(std::io::stdin().lock()),
    };
    let prompt = || {
        if has_prompt {
            _ = write!(std::io::stderr(), "evocov> ");
        }
    };
    let mut status = CommandStatus::Fine;
    prompt();
    for (line, number) in input.lines().zip(1..) {
        let line = line.map_err(|error| Problem::io("read", name, &error))?;
        let text = line.trim_start_matches('\u{feff}');
        if !text.trim().is_empty() && !text.trim_start().starts_with('#') {
            let own = ask(common, options, &format!("{}:{number}", name.display()), text);
            status = status.max(own.unwrap_or_else(|problem| report(&[problem])));
        }
        prompt();
    }
    Ok(status)
}

/// The status says whether every goal got all its inputs, or is accounted for.
fn ask(common: &Common, options: &QueryOptions, origin: &str, text: &str) -> Result<CommandStatus> {
    let query = language::parse(origin, text)?;
    if options.add && query.count > MOST_ADDED {
        let cause = format!("--add takes at most {MOST_ADDED} tests for a goal");
        return Err(Problem::new(
            origin,
            cause,
            "lower the count, or stream the inputs with --json",
        ));
    }
    let (criterion, route) = match &query.aim {
        QueryAim::Cover(criterion, _) => (*criterion, None),
        QueryAim::Route(route) => (Criterion::Branch, Some(route.clone())),
    };
    let read = ReadOptions { criteria: &[criterion], route, ..ReadOptions::default() };
    let sources = Sources::load(common, read, &common.progress())?;
    let jobs = jobs(&sources, &query)?;
    let search = SearchOptions {
        seed: options.seed,
        budget: options.budget,
        no_mutants: true,
        ..SearchOptions::default()
    };
    let settings =
        Settings { lcov: Default::default(), ..search_settings::settings(&sources, &search)? };
    let subject = sources.subject();
    let units = jobs.iter().map(|job| job.unit);
    let programs = Instrumenter::new(&sources, &subject, units, false).into_programs()?;

    let mut answers = QueryAnswers {
        options,
        output: BufWriter::new(std::io::stdout()),
        count: 0,
        tests: Vec::new(),
        lacking: Vec::new(),
    };
    // Answers are printed as they are found, so the units take turns.
    for Job { unit, functions } in &jobs {
        let (name, target) = (&subject.units[*unit].name, programs.target(*unit)?);
        let unit = UnitUnderTest::new(name, &target, &settings);
        let (code, aims) = (unit.code, Aims::of(unit.id, functions));
        let unmet = graph::run_one(TaskLabel::new("answer", name), || {
            evocov_testgen::query(
                SearchState::new(unit, aims),
                |goal| is_asked(code, &query, goal.number),
                |inputs| answers.take(&inputs, name, &query),
            )
        })?;
        for UnmetGoal { location, description } in unmet {
            answers.lacking.push(format!("{location}: none found for: {description}"));
        }
    }
    _ = answers.output.flush();
    let QueryAnswers { count, tests, lacking, .. } = answers;
    let mut notes = vec![format!("{count} input{}", if count == 1 { "" } else { "s" })];
    let status = if lacking.is_empty() { CommandStatus::Fine } else { CommandStatus::TestFailed };
    notes.extend(lacking);
    drop(programs);
    if options.add {
        notes.extend(join::add(common, text, tests)?);
    }
    _ = writeln!(std::io::stderr(), "{}", notes.join("\n"));
    Ok(status)
}

fn is_asked(code: &Code, query: &Query, goal: u32) -> bool {
    let location = code.goal_location(goal);
    match &query.aim {
        QueryAim::Route(_) => Some(goal) == code.closing,
        QueryAim::Cover(_, QueryRegion::File(file, lines)) => {
            Path::new(&location.file).ends_with(file) && lines.contains(&location.line)
        }
        QueryAim::Cover(..) => true,
    }
}

/// Each unit that has something of the query, with the functions to call.
fn jobs(sources: &Sources, query: &Query) -> Result<Vec<Job>> {
    let name = match &query.aim {
        QueryAim::Route(route) => Some(&route.function),
        QueryAim::Cover(_, QueryRegion::Function(name)) => Some(name),
        QueryAim::Cover(..) => None,
    };
    let subject = sources.subject();
    let mut jobs = sources.jobs(|candidate| name.is_none_or(|name| name == candidate));
    for Job { unit, functions } in &mut jobs {
        let code = subject.codes[*unit];
        let is_goal = |goal: u32| {
            !matches!(code.goals[goal as usize].role, Role::Mutant | Role::Boundary)
                && is_asked(code, query, goal)
        };
        functions.retain(|function| code.functions[*function].goals.clone().any(is_goal));
    }
    jobs.retain(|job| !job.functions.is_empty());
    if jobs.is_empty()
        && let Some(problem) = sources.problems.first()
    {
        return Err(problem.clone());
    }
    let names =
        subject.codes.iter().flat_map(|code| &code.functions).map(|function| function.name());
    match name {
        _ if !jobs.is_empty() => Ok(jobs),
        Some(name) => {
            let remedy = suggest::remedy(name, names, "`evocov list` shows the functions");
            Err(Problem::new(&query.place, format!("no selected source defines `{name}`"), remedy))
        }
        None => Err(Problem::new(
            &query.place,
            "there is nothing to cover there",
            "`evocov list` shows each function's file and line",
        )),
    }
}

struct QueryAnswers<'a> {
    options: &'a QueryOptions,
    output: BufWriter<std::io::Stdout>,
    count: u64,
    /// Those to add, each with the name of its unit.
    tests: Vec<(String, Test)>,
    /// In words: the goals that have too few inputs.
    lacking: Vec<String>,
}

impl QueryAnswers<'_> {
    fn take(&mut self, inputs: &GoalInputs, unit: &str, query: &Query) -> Result<()> {
        let (test, mut count) = (inputs.test(), 0);
        let print = if self.options.json { input_json } else { input_line };
        inputs.offer(|scenario: Scenario| {
            let line = print(&test.covers, &scenario);
            if self.options.add {
                self.tests.push((unit.to_owned(), Test { scenario, ..test.clone() }));
            }
            count += 1;
            // A reader that has gone, as after `| head`, has had enough.
            if self.output.write_all(line.as_bytes()).is_err() {
                count = query.count;
            }
            count == query.count
        })?;
        self.count += count;
        if count < query.count {
            self.lacking
                .push(format!("only {count} found in {} for: {}", test.function, test.covers));
        }
        Ok(())
    }
}
