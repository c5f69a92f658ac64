//! `evocov explain`.

use std::collections::BTreeSet;
use std::path::Path;

use clap::Args;
use evocov_build::Subject;
use evocov_model::code::Location;
use evocov_model::{Problem, Result, suggest};
use evocov_report::{Progress, Report};

use crate::arguments::Common;
use crate::generator::Job;
use crate::reports::Measures;
use crate::survey::survey;
use crate::{Status, print, report};

#[derive(Args)]
pub struct Explain {
    /// A line of a source or a header, such as src/ring.c:41
    #[arg(value_name = "FILE:LINE", value_parser = place)]
    place: Location,
    #[command(flatten)]
    measures: Measures,
}

/// A column may follow, as in a compiler's message.
fn place(text: &str) -> std::result::Result<Location, &'static str> {
    let split = |text: &str| {
        let (file, line) = text.trim_end_matches(':').rsplit_once(':')?;
        Some(Location { file: file.to_owned(), line: line.parse().ok()? })
    };
    let last = split(text).ok_or("give FILE:LINE, such as src/ring.c:41")?;
    Ok(split(&last.file).unwrap_or(last))
}

pub fn run(common: &Common, options: &Explain) -> Result<Status> {
    let progress = Progress::new();
    let sources = options.measures.sources(common, &[], &progress)?;
    let (subject, mut jobs) = (sources.subject(), sources.functions(|_| true));
    let file = file(&subject, &jobs, &options.place.file)
        .inspect_err(|_| _ = report(&sources.problems))?;
    let at = Location { file, ..options.place };
    jobs.retain(|(unit, functions)| {
        functions.iter().any(|it| {
            let start = &subject.codes[*unit].functions[*it].location;
            start.file == at.file
                && (start.line..=subject.parsed[*unit].last_line(*it)).contains(&at.line)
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
    let all = BTreeSet::from_iter(jobs.iter().flat_map(|(unit, functions)| {
        let names =
            functions.iter().map(|it| subject.codes[*unit].functions[*it].location.file.as_str());
        names.map(|name| (name, subject.parsed[*unit].path_of(name)))
    }));
    let real = Path::new(given).canonicalize().ok();
    let is_exact = |(name, path): &&(&str, Option<&Path>)| match &real {
        Some(_) => path.and_then(|it| it.canonicalize().ok()) == real,
        None => *name == given,
    };
    let names = all.iter().map(|it| it.0);
    let endings = names.clone().filter(|it| real.is_none() && Path::new(it).ends_with(given));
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
