//! `evocov report`.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use clap::Args;
use evocov_model::criteria::Criterion;
use evocov_model::{Problem, Result};
use evocov_report::{Detail, PAGE_START, Progress, Report, STYLE_START};
use evocov_suite::{Store, write_if_changed};

use crate::arguments::{Common, Selection, criterion};
use crate::audit::audit;
use crate::orphans::orphans;
use crate::sources::Sources;
use crate::survey::survey;
use crate::{Status, print, report, selection};

type Format = fn(&Report) -> String;

#[derive(Args)]
pub struct Reports {
    #[command(flatten)]
    selection: Selection,
    /// Write a site that opens from disk, and needs no scripts
    #[arg(long, value_name = "DIR")]
    html: Option<PathBuf>,
    /// Write all of it as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the coverage as an lcov tracefile
    #[arg(long, value_name = "FILE")]
    lcov: Option<PathBuf>,
    /// Write the coverage as Cobertura XML
    #[arg(long, value_name = "FILE")]
    cobertura: Option<PathBuf>,
    /// Write the findings as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
    #[command(flatten)]
    measures: Measures,
    /// Also list every open goal, surviving mutant and finding
    #[arg(long, short)]
    verbose: bool,
}

#[derive(Args)]
pub struct Measures {
    /// What to measure; may be repeated [default: what the suite was generated for]
    #[arg(long = "criterion", value_name = "NAME", value_parser = criterion())]
    criteria: Vec<Criterion>,
    /// Leave out boundaries and mutants
    #[arg(long)]
    pub no_mutants: bool,
}

impl Measures {
    pub fn sources(
        &self,
        common: &Common,
        files: &[PathBuf],
        progress: &Progress,
    ) -> Result<Sources> {
        let common =
            Common { criteria: self.criteria.clone(), recalls_criteria: true, ..common.clone() };
        Sources::load(&common, files, progress)
    }
}

pub fn run(common: &Common, options: &Reports) -> Result<Status> {
    options.html.iter().try_for_each(|folder| require_ours(&folder.join("index.html")))?;
    let progress = Progress::new();
    let sources = options.measures.sources(common, &options.selection.files, &progress)?;
    let (subject, store) = (sources.subject(), Store::open(&sources.suite)?);
    let mut jobs = sources.functions(options.selection.matcher());
    jobs.retain(|(_, functions)| !functions.is_empty());
    if let Some(revision) = &common.changed_since {
        let affected = selection::affected(&sources, &subject, revision)?;
        jobs.retain(|(unit, _)| affected.contains(unit));
    }
    if !jobs.iter().any(|job| store.path(&subject.units[job.0].name).exists()) {
        report(&sources.problems);
        let remedy = "run `evocov generate` first, with the same --suite; `evocov list` shows what is selected";
        return Err(Problem::new(
            sources.suite.display(),
            "the suite has no tests of what is selected",
            remedy,
        ));
    }
    let mut survey = survey(&sources, &subject, &jobs, !options.measures.no_mutants, &progress)?;
    survey.audit = audit(&sources, &subject, &jobs)?;
    if sources.is_whole_project {
        survey.generation.problems.extend(orphans(&sources, &store)?);
    }
    let detail =
        if options.verbose { Detail::Listed } else { Detail::Counted { lister: "--verbose" } };
    print(&evocov_report::generation_summary(&survey.generation, detail));

    let (view, mut problems) = (Report::new(&survey), survey.generation.problems.clone());
    let formats: [(_, Format); 4] = [
        (&options.json, evocov_report::json),
        (&options.lcov, evocov_report::lcov),
        (&options.cobertura, evocov_report::cobertura),
        (&options.sarif, evocov_report::sarif),
    ];
    for (path, format) in formats {
        problems.extend(
            path.iter().filter_map(|it| write_if_changed(it, format(&view).as_bytes()).err()),
        );
    }
    if let Some(folder) = &options.html {
        match write_site(folder, &rayon::scope(|_| evocov_report::site(&view))) {
            Ok(()) => print(&format!("\nWrote {}\n", folder.join("index.html").display())),
            Err(problem) => problems.push(problem),
        }
    }
    let has_failures = survey.generation.units.iter().any(|unit| !unit.failures.is_empty());
    Ok(report(&problems).max(if has_failures { Status::TestFailed } else { Status::Fine }))
}

fn is_ours(path: &Path) -> bool {
    let mark =
        if path.extension().is_some_and(|it| it == "css") { STYLE_START } else { PAGE_START };
    let mut start = vec![0; mark.len()];
    fs::File::open(path).and_then(|mut it| it.read_exact(&mut start)).is_ok()
        && start == mark.as_bytes()
}

fn require_ours(path: &Path) -> Result<()> {
    if path.exists() && !is_ours(path) {
        return Err(Problem::new(
            path.display(),
            "evocov did not write this file",
            "give --html a folder of its own",
        ));
    }
    Ok(())
}

/// Also removes the pages of an earlier report that this one does not have.
fn write_site(folder: &Path, files: &[(String, String)]) -> Result<()> {
    let paths = BTreeSet::from_iter(files.iter().map(|it| folder.join(&it.0)));
    paths.iter().try_for_each(|it| require_ours(it))?;
    for parent in BTreeSet::from_iter(paths.iter().filter_map(|it| it.parent())) {
        fs::create_dir_all(parent).map_err(|error| Problem::io("create", parent, &error))?;
        let present = parent.read_dir().map_err(|error| Problem::io("read", parent, &error))?;
        for old in present
            .flatten()
            .map(|it| it.path())
            .filter(|it| !paths.contains(it) && it.is_file() && is_ours(it))
        {
            fs::remove_file(&old).map_err(|error| Problem::io("remove", &old, &error))?;
        }
    }
    files.iter().try_for_each(|(name, text)| evocov_link::tool::write(&folder.join(name), text))
}
