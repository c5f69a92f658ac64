//! `evocov report`.

use std::path::{Path, PathBuf};

use clap::Args;
use evocov_model::criteria::Criterion;
use evocov_model::{Problem, Result};
use evocov_report::{Detail, PAGE_START, Progress, Report, STYLE_START};
use evocov_suite::{Folder, Product, Store};

use crate::arguments::{Common, Selection, criterion};
use crate::audit::audit;
use crate::orphans::orphans;
use crate::output_file::{require_replaceable, write_output};
use crate::sources::Sources;
use crate::survey::survey;
use crate::{Status, print, report, selection};

type Format = fn(&Report) -> String;

const SITE: Product = Product {
    name: "report",
    remedy: "give --html a folder of its own",
    main_file: "index.html",
    looks_generated: |_, bytes| {
        [PAGE_START, STYLE_START].iter().any(|mark| bytes.starts_with(mark.as_bytes()))
    },
    unmarked: &[],
};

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
    let files = [&options.json, &options.lcov, &options.cobertura, &options.sarif];
    files.into_iter().flatten().try_for_each(|path| require_replaceable(path))?;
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
    if let Some(folder) = &options.html {
        // It comes first, so that a refusal leaves everything as it was.
        let written = write_site(folder, rayon::scope(|_| evocov_report::site(&view)));
        written.inspect_err(|_| _ = report(&problems))?;
        print(&format!("\nWrote {}\n", folder.join("index.html").display()));
    }
    let formats: [(_, Format); 4] = [
        (&options.json, evocov_report::json),
        (&options.lcov, evocov_report::lcov),
        (&options.cobertura, evocov_report::cobertura),
        (&options.sarif, evocov_report::sarif),
    ];
    for (path, format) in formats {
        problems
            .extend(path.iter().filter_map(|it| write_output(it, format(&view).as_bytes()).err()));
    }
    let has_failures = survey.generation.units.iter().any(|unit| !unit.failures.is_empty());
    Ok(report(&problems).max(if has_failures { Status::TestFailed } else { Status::Fine }))
}

/// Also removes the pages of an earlier report that this one does not have.
fn write_site(folder: &Path, files: Vec<(String, String)>) -> Result<()> {
    let mut site = Folder::new(folder, &SITE);
    for (name, text) in files {
        site.add(name, text);
    }
    site.write()
}
