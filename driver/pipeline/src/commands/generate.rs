//! `evocov generate`.

use std::path::PathBuf;

use evocov_build::Subject;
use evocov_model::criteria::Criterion;
use evocov_model::ids::UnitId;
use evocov_model::results::{Generation, UnitResult};
use evocov_model::unseen::{Extent, Unseen};
use evocov_model::{Problem, Result};
use evocov_report::Detail;
use evocov_suite::Store;

use crate::console::{CommandStatus, print, report};
use crate::generator::{Captured, Generator};
use crate::options::{Common, SearchOptions, Selection, Shard};
use crate::output_file::{require_replaceable, write_output};
use crate::search_settings;
use crate::sources::{Job, ReadOptions, Sources, selection};

pub struct GenerateOptions {
    pub selection: Selection,
    /// Unless this is empty, it replaces the criteria in the settings.
    pub criteria: Vec<Criterion>,
    pub search: SearchOptions,
    /// The least coverage that passes, in percent.
    pub fail_under: Option<f64>,
    pub shard: Option<Shard>,
    /// Where to write the run's figures as JSON.
    pub stats: Option<PathBuf>,
    pub verbose: bool,
}

pub fn run(common: &Common, options: &GenerateOptions) -> Result<CommandStatus> {
    run_seeded(common, options, |_, _, _| Ok(Captured::new()))
}

/// `capture` gives calls for the search to start from.
pub(super) fn run_seeded(
    common: &Common,
    options: &GenerateOptions,
    capture: impl FnOnce(&Sources, &Subject, &[Job]) -> Result<Captured>,
) -> Result<CommandStatus> {
    options.stats.iter().try_for_each(|path| require_replaceable(path))?;
    let progress = common.progress();
    let read =
        ReadOptions { criteria: &options.criteria, ..ReadOptions::of(&options.selection.files) };
    let sources = Sources::load(common, read, &progress)?;
    let mut jobs = sources.jobs(options.selection.matcher());
    let (subject, store) = (sources.subject(), Store::open(&sources.suite)?);
    let is_emptied = |unit: UnitId| {
        subject.codes[unit].functions.is_empty() && store.path(&subject.units[unit].name).exists()
    };
    jobs.retain(|job| !job.functions.is_empty() || is_emptied(job.unit));
    if jobs.is_empty() {
        report(&sources.problems);
        return if sources.problems.is_empty() {
            Err(nothing_to_test(options))
        } else {
            Ok(CommandStatus::NotDone)
        };
    }
    sources.retain_affected(&subject, &mut jobs)?;
    if let Some(shard) = options.shard {
        jobs = selection::shard(&subject, jobs, shard);
    }

    let store = Store::lock(&sources.suite)?;
    let mut generator =
        Generator::new(&sources, &subject, search_settings::settings(&sources, &options.search)?)?;
    generator.captured = capture(&sources, &subject, &jobs)?;
    let mut generation = generator.run(&jobs, &store, &progress)?;
    generation.problems.splice(..0, sources.problems.clone());
    generation.target_notes.extend(unknown_imports(&subject));
    Ok(summarise(options, &sources, generation, !jobs.is_empty()))
}

/// A line for the summary: the stubs of these may return what the real functions never would.
fn unknown_imports(subject: &Subject) -> Option<String> {
    let is_stub = |symbol: &&str| subject.linkage.stubs.contains_key(*symbol);
    let names = Vec::from_iter(subject.library.unknown().filter(is_stub));
    if names.is_empty() {
        return None;
    }
    Some(format!(
        "These functions of system headers are unknown to evocov, so their stubs may return anything: {}.",
        names.join(", ")
    ))
}

/// Prints the summary and the gates that failed, and writes the figures.
fn summarise(
    options: &GenerateOptions,
    sources: &Sources,
    mut generation: Generation,
    has_jobs: bool,
) -> CommandStatus {
    if !options.selection.functions.is_empty() {
        let is_about_them =
            |unseen: &Unseen| unseen.function.is_some() || matches!(unseen.extent, Extent::Unit(_));
        generation.unseen.retain(is_about_them);
    }

    let mut gates = String::new();
    if !has_jobs {
        print("Nothing to generate: no unit is affected by a change, or falls to this shard.\n");
    } else {
        require_tests(&mut generation, sources);
        generation.lacks_solver &= !options.search.no_solver;
        let counted = Detail::Counted { lister: "--verbose" };
        let detail = if options.verbose { Detail::Listed } else { counted };
        print(&evocov_report::generation_summary(&generation, detail));
        gates = evocov_report::failed_gates(
            &generation,
            options.fail_under,
            options.search.fail_on_new_findings,
        );
    }
    if let Some(path) = &options.stats {
        generation
            .problems
            .extend(write_output(path, evocov_report::stats_json(&generation).as_bytes()).err());
    }
    print(&gates);
    let has_failures =
        !gates.is_empty() || generation.units.iter().any(|unit| !unit.failures.is_empty());
    report(&generation.problems).max(CommandStatus::failed_if(has_failures))
}

/// A run with no test in it has not done its job.
pub(super) fn require_tests(generation: &mut Generation, sources: &Sources) {
    let is_tested = |unit: &UnitResult| {
        unit.tests > 0 || unit.functions.iter().any(|function| function.is_tested_elsewhere)
    };
    if generation.problems.is_empty() && !generation.units.iter().any(is_tested) {
        let remedy = "the summary says why for each function; --verbose says more";
        generation.problems.push(Problem::new(
            sources.suite.display(),
            "no test could be made",
            remedy,
        ));
    }
}

fn nothing_to_test(options: &GenerateOptions) -> Problem {
    if options.selection.functions.is_empty() && options.selection.excluded_functions.is_empty() {
        Problem::new(
            "generate",
            "the selected sources define no function that the settings leave in",
            "name sources that do",
        )
    } else {
        Problem::new(
            "--function",
            "no function of the selected sources matches",
            "`evocov list` shows their names",
        )
    }
}
