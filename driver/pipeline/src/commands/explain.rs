//! `evocov explain`.

use std::collections::BTreeSet;
use std::path::Path;

use evocov_build::Subject;
use evocov_model::code::Location;
use evocov_model::{Problem, Result, suggest};
use evocov_report::Report;

use crate::console::{CommandStatus, print, report};
use crate::options::{Common, Measures};
use crate::sources::{Job, ReadOptions, Sources};
use crate::survey::survey;

pub struct ExplainOptions {
    /// The file is as the user has named it.
    pub place: Location,
    pub measures: Measures,
}

pub fn run(common: &Common, options: &ExplainOptions) -> Result<CommandStatus> {
    let progress = common.progress();
    let sources = Sources::load(common, ReadOptions::measuring(&[], &options.measures), &progress)?;
    let (subject, mut jobs) = (sources.subject(), sources.jobs(|_| true));
    let file = file(&subject, &jobs, &options.place.file)
        .inspect_err(|_| _ = report(&sources.problems))?;
    let at = Location { file, ..options.place };
    jobs.retain(|Job { unit, functions }| {
        functions.iter().any(|function| {
            let start = &subject.codes[*unit].functions[*function].location;
            let lines = start.line..=subject.parsed[*unit].last_line(*function);
            start.file == at.file && lines.contains(&at.line)
        })
    });
    if jobs.is_empty() {
        let remedy = "give a line within a function; `evocov list` shows where each starts";
        return Err(Problem::new(at, "no function that gets tests has this line", remedy));
    }
    let survey = survey(&sources, &subject, &jobs, !options.measures.no_mutants, &progress)?;
    print(&evocov_report::explanation(&Report::new(&survey), &at));
    // Units that could not be read have no bearing on this line.
    Ok(report(&survey.generation.problems[sources.problems.len()..]))
}

/// The name of the file that the user means: a path from here, or else the end of one.
fn file(subject: &Subject, jobs: &[Job], given: &str) -> Result<String> {
    let all = BTreeSet::from_iter(jobs.iter().flat_map(|Job { unit, functions }| {
        let names = functions
            .iter()
            .map(|function| subject.codes[*unit].functions[*function].location.file.as_str());
        names.map(|name| (name, subject.parsed[*unit].path_of(name)))
    }));
    let real = Path::new(given).canonicalize().ok();
    let is_exact = |(name, path): &&(&str, Option<&Path>)| match &real {
        Some(_) => path.and_then(|path| path.canonicalize().ok()) == real,
        None => *name == given,
    };
    let names = all.iter().map(|(name, _)| *name);
    let endings = names.clone().filter(|name| real.is_none() && Path::new(name).ends_with(given));
    match (all.iter().find(is_exact), &Vec::from_iter(endings)[..]) {
        (Some((name, _)), _) | (_, [name]) => Ok((*name).to_owned()),
        (_, []) => {
            let remedy = suggest::remedy(given, names, "`evocov list` shows those that have");
            Err(Problem::new(given, "no such file has functions that get tests", remedy))
        }
        (_, several) => Err(Problem::new(
            given,
            "several files have this name",
            format!("give one of {}", several.join(", ")),
        )),
    }
}
