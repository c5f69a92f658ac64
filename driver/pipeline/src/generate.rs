//! `evocov generate`.

use evocov_build::Subject;
use evocov_model::results::{Generation, UnitResult};
use evocov_model::unseen::{Extent, Unseen};
use evocov_model::{Problem, Result};
use evocov_report::{Detail, Progress};
use evocov_suite::Store;

use crate::arguments::{Common, Generate};
use crate::generator::{Captured, Generator, Job};
use crate::output_file::{require_replaceable, write_output};
use crate::sources::Sources;
use crate::{Status, print, report, search_settings, selection};

pub fn run(common: &Common, options: &Generate) -> Result<Status> {
    run_seeded(common, options, |_, _, _| Ok(Captured::new()))
}

/// `capture` gives calls for the search to start from.
pub fn run_seeded(
    common: &Common,
    options: &Generate,
    capture: impl FnOnce(&Sources, &Subject, &[Job]) -> Result<Captured>,
) -> Result<Status> {
    options.stats.iter().try_for_each(|path| require_replaceable(path))?;
    let progress = Progress::new();
    let common = &Common { criteria: options.criteria.clone(), ..common.clone() };
    let sources = Sources::load(common, &options.selection.files, &progress)?;
    let mut jobs = sources.functions(options.selection.matcher());
    let (subject, store) = (sources.subject(), Store::open(&sources.suite)?);
    let is_emptied = |unit: usize| {
        subject.codes[unit].functions.is_empty() && store.path(&subject.units[unit].name).exists()
    };
    jobs.retain(|(unit, functions)| !functions.is_empty() || is_emptied(*unit));
    if jobs.is_empty() {
        report(&sources.problems);
        return if sources.problems.is_empty() {
            Err(nothing_to_test(options))
        } else {
            Ok(Status::NotDone)
        };
    }
    if let Some(revision) = &common.changed_since {
        let affected = selection::affected(&sources, &subject, revision)?;
        jobs.retain(|(unit, _)| affected.contains(unit));
    }
    let jobs = selection::shard(&subject, jobs, options.shard.unwrap_or((1, 1)));

    let store = Store::lock(&sources.suite)?;
    let mut generator =
        Generator::new(&sources, &subject, search_settings::settings(&sources, Some(options))?)?;
    generator.captured = capture(&sources, &subject, &jobs)?;
    let mut generation = generator.run(&jobs, &store, &progress)?;
    generation.problems.splice(..0, sources.problems.clone());

    if !options.selection.functions.is_empty() {
        let is_about_them =
            |unseen: &Unseen| unseen.function.is_some() || matches!(unseen.extent, Extent::Unit(_));
        generation.unseen.retain(is_about_them);
    }

    let mut gates = String::new();
    if jobs.is_empty() {
        print("Nothing to generate: no unit is affected by a change, or falls to this shard.\n");
    } else {
        require_tests(&mut generation, &sources);
        generation.lacks_solver &= !options.no_solver;
        let counted = Detail::Counted { lister: "--verbose" };
        let detail = if options.verbose { Detail::Listed } else { counted };
        print(&evocov_report::generation_summary(&generation, detail));
        gates = evocov_report::failed_gates(
            &generation,
            options.fail_under,
            options.fail_on_new_findings,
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
    Ok(report(&generation.problems).max(if has_failures {
        Status::TestFailed
    } else {
        Status::Fine
    }))
}

/// A run with no test in it has not done its job.
pub fn require_tests(generation: &mut Generation, sources: &Sources) {
    let is_tested = |unit: &UnitResult| {
        unit.tests > 0 || unit.functions.iter().any(|it| it.is_tested_elsewhere)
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

fn nothing_to_test(options: &Generate) -> Problem {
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
