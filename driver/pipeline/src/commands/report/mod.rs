//! `evocov report`.

mod audit;

use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};
use evocov_report::{Detail, PAGE_START, Report, STYLE_START};
use evocov_suite::{Folder, Product, Store};

use crate::console::{CommandStatus, print, report};
use crate::graph::{self, Graph, TaskLabel};
use crate::options::{Common, Measures, Selection};
use crate::output_file::{require_replaceable, write_output};
use crate::sources::{ReadOptions, Sources, orphans};
use crate::survey::survey;
use audit::audit;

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

/// Each path is where to write one format, if at all.
pub struct ReportOptions {
    pub selection: Selection,
    pub measures: Measures,
    pub html: Option<PathBuf>,
    pub json: Option<PathBuf>,
    pub lcov: Option<PathBuf>,
    pub cobertura: Option<PathBuf>,
    pub sarif: Option<PathBuf>,
    pub verbose: bool,
}

pub fn run(common: &Common, options: &ReportOptions) -> Result<CommandStatus> {
    let files = [&options.json, &options.lcov, &options.cobertura, &options.sarif];
    files.into_iter().flatten().try_for_each(|path| require_replaceable(path))?;
    let progress = common.progress();
    let read = ReadOptions::measuring(&options.selection.files, &options.measures);
    let sources = Sources::load(common, read, &progress)?;
    let (subject, store) = (sources.subject(), Store::open(&sources.suite)?);
    let mut jobs = sources.jobs(options.selection.matcher());
    jobs.retain(|job| !job.functions.is_empty());
    sources.retain_affected(&subject, &mut jobs)?;
    if !jobs.iter().any(|job| store.path(&subject.units[job.unit].name).exists()) {
        report(&sources.problems);
        let remedy = "run `evocov generate` first, with the same --suite; `evocov list` shows what is selected";
        return Err(Problem::new(
            sources.suite.display(),
            "the suite has no tests of what is selected",
            remedy,
        ));
    }
    let mut survey = survey(&sources, &subject, &jobs, !options.measures.no_mutants, &progress)?;
    survey.audit =
        graph::run_one(TaskLabel::new("audit", ""), || audit(&sources, &subject, &jobs))?;
    if sources.is_whole_project {
        survey.generation.problems.extend(orphans(&sources, &store)?);
    }
    let detail =
        if options.verbose { Detail::Listed } else { Detail::Counted { lister: "--verbose" } };
    print(&evocov_report::generation_summary(&survey.generation, detail));

    let mut problems = survey.generation.problems.clone();
    let unwritten = write_formats(options, &Report::new(&survey));
    problems.extend(unwritten);
    let has_failures = survey.generation.units.iter().any(|unit| !unit.failures.is_empty());
    Ok(report(&problems).max(CommandStatus::failed_if(has_failures)))
}

/// Renders the formats side by side, and gives the problems of those that could not be written.
fn write_formats(options: &ReportOptions, view: &Report) -> Vec<Problem> {
    let mut graph = Graph::default();
    let site = options.html.as_ref().map(|folder| {
        let render = || Ok(evocov_report::site(view));
        (folder, graph.add(TaskLabel::new("render", "html"), [], render))
    });
    let formats: [(_, _, Format); 4] = [
        ("json", &options.json, evocov_report::json),
        ("lcov", &options.lcov, evocov_report::lcov),
        ("cobertura", &options.cobertura, evocov_report::cobertura),
        ("sarif", &options.sarif, evocov_report::sarif),
    ];
    let mut files = Vec::new();
    for (name, path, format) in formats {
        if let Some(path) = path {
            files.push((
                path,
                graph.add(TaskLabel::new("render", name), [], move || Ok(format(view))),
            ));
        }
    }
    graph.run();

    // The site is written first, so that a refusal of its folder leaves everything as it was.
    if let Some((folder, pages)) = site {
        if let Err(problem) = pages.into_result().and_then(|pages| write_site(folder, pages)) {
            return vec![problem];
        }
        print(&format!("\nWrote {}\n", folder.join("index.html").display()));
    }
    let mut problems = Vec::new();
    for (path, text) in files {
        problems.extend(text.result().and_then(|text| write_output(path, text.as_bytes())).err());
    }
    problems
}

/// Also removes the pages of an earlier report that this one does not have.
fn write_site(folder: &Path, files: Vec<(String, String)>) -> Result<()> {
    let mut site = Folder::new(folder, &SITE);
    for (name, text) in files {
        site.add(name, text);
    }
    site.write()
}
