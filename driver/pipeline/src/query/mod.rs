//! `evocov query`.

mod join;
mod language;

use std::collections::BTreeSet;
use std::io::{BufRead, BufWriter, IsTerminal, Write};
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use clap::Args;
use evocov_executor::Programs;
use evocov_model::case::{Scenario, Test};
use evocov_model::code::{Code, Role};
use evocov_model::criteria::Criterion;
use evocov_model::{Problem, Result, suggest};
use evocov_report::{Progress, input_json, input_line};
use evocov_search::{Campaign, Settings};

use crate::arguments::{Common, Generate};
use crate::sources::Sources;
use crate::{Status, report, search_settings};
use language::{Aim, Query, Within};

/// Each is built and run twice before it is stored.
const MOST_ADDED: u64 = 1000;

#[derive(Args)]
#[command(after_help = "\
Examples:
  cover mcdc in ring_push
  cover branch in src/ring.c:40-60 count 3
  from ring_push through 41 if (rb->count > 3) through 50 avoid 44 count 100")]
pub struct QueryOptions {
    /// [default: one from each line of the standard input]
    query: Option<String>,
    /// Read one query from each line of this file
    #[arg(long, value_name = "FILE", conflicts_with = "query")]
    file: Option<PathBuf>,
    /// Print each input as a line of JSON
    #[arg(long)]
    json: bool,
    /// Record the inputs, and add them to the suite
    #[arg(long)]
    add: bool,
    /// Where the random streams start [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Executions for each function [default: 400000]
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroU64>,
}

pub fn run(common: &Common, options: &QueryOptions) -> Result<Status> {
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
    let prompt = || has_prompt.then(|| write!(std::io::stderr(), "evocov> "));
    let mut status = Status::Fine;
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
fn ask(common: &Common, options: &QueryOptions, origin: &str, text: &str) -> Result<Status> {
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
        Aim::Cover(criterion, _) => (*criterion, None),
        Aim::Route(route) => (Criterion::Branch, Some(route.clone())),
    };
    let sources = Sources::load(
        &Common { criteria: vec![criterion], route, ..common.clone() },
        &[],
        &Progress::new(),
    )?;
    let jobs = jobs(&sources, &query)?;
    let search = Generate {
        seed: options.seed,
        budget: options.budget,
        no_mutants: true,
        ..Generate::default()
    };
    let settings = Settings {
        lcov: Default::default(),
        ..search_settings::settings(&sources, Some(&search))?
    };
    let subject = sources.subject();
    let needed = BTreeSet::from_iter(jobs.iter().flat_map(|job| subject.linkage.linked(job.0)));
    let programs = rayon::scope(|_| {
        Programs::compile(&subject, &sources.clang.program, &needed, false, |_| {})
    })?;

    let mut answers = Answers {
        options,
        output: BufWriter::new(std::io::stdout()),
        count: 0,
        tests: Vec::new(),
        lacking: Vec::new(),
    };
    for (unit, functions) in &jobs {
        let (name, target) = (&subject.units[*unit].name, programs.target(*unit)?);
        let code = target.scope.code;
        let mut campaign = Campaign::new(&target, name, functions, |_| false, &settings);
        campaign.narrow(|goal| is_asked(code, &query, goal));
        rayon::scope(|_| {
            campaign.search(&|_| {}).and_then(|()| answers.take(&mut campaign, name, &query))
        })?;
    }
    _ = answers.output.flush();
    let Answers { count, tests, lacking, .. } = answers;
    let mut notes = vec![format!("{count} input{}", if count == 1 { "" } else { "s" })];
    let status = if lacking.is_empty() { Status::Fine } else { Status::TestFailed };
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
        Aim::Route(_) => Some(goal) == code.closing,
        Aim::Cover(_, Within::File(file, lines)) => {
            Path::new(&location.file).ends_with(file) && lines.contains(&location.line)
        }
        Aim::Cover(..) => true,
    }
}

/// Each unit that has something of the query, with the functions to call.
fn jobs(sources: &Sources, query: &Query) -> Result<Vec<(usize, Vec<usize>)>> {
    let name = match &query.aim {
        Aim::Route(route) => Some(&route.function),
        Aim::Cover(_, Within::Function(name)) => Some(name),
        Aim::Cover(..) => None,
    };
    let subject = sources.subject();
    let mut jobs = sources.functions(|it| name.is_none_or(|name| name == it));
    for (unit, functions) in &mut jobs {
        let code = subject.codes[*unit];
        let is_goal = |goal: u32| {
            !matches!(code.goals[goal as usize].role, Role::Mutant | Role::Boundary)
                && is_asked(code, query, goal)
        };
        functions.retain(|it| code.functions[*it].goals.clone().any(is_goal));
    }
    jobs.retain(|it| !it.1.is_empty());
    if let Some(problem) = sources.problems.first().filter(|_| jobs.is_empty()) {
        return Err(problem.clone());
    }
    let names = subject.codes.iter().flat_map(|it| &it.functions).map(|it| it.name());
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

struct Answers<'a> {
    options: &'a QueryOptions,
    output: BufWriter<std::io::Stdout>,
    count: u64,
    /// Those to add, each with the name of its unit.
    tests: Vec<(String, Test)>,
    /// In words: the goals that have too few inputs.
    lacking: Vec<String>,
}

impl Answers<'_> {
    fn take(&mut self, campaign: &mut Campaign, unit: &str, query: &Query) -> Result<()> {
        for proposal in campaign.propose()? {
            let (test, mut count) = (&proposal.test, 0);
            let mut take = |scenario: Scenario| {
                let line = if self.options.json { input_json } else { input_line }(
                    &test.covers,
                    &scenario,
                );
                self.tests.extend(
                    self.options.add.then(|| (unit.to_owned(), Test { scenario, ..test.clone() })),
                );
                count += 1;
                // A reader that has gone, as after `| head`, has had enough.
                count = if self.output.write_all(line.as_bytes()).is_ok() {
                    count
                } else {
                    query.count
                };
                count == query.count
            };
            if !take(test.scenario.clone()) {
                campaign.more_like(&proposal, take)?;
            }
            self.count += count;
            self.lacking.extend(
                (count < query.count).then(|| {
                    format!("only {count} found in {} for: {}", test.function, test.covers)
                }),
            );
            campaign.accept(proposal);
        }
        self.lacking.extend(
            campaign
                .unmet()
                .into_iter()
                .map(|(place, goal)| format!("{place}: none found for: {goal}")),
        );
        Ok(())
    }
}
