//! `evocov generate`.

use std::collections::BTreeSet;
use std::time::Instant;

use evocov_executor::Programs;
use evocov_harness::Verifier;
use evocov_model::results::Generation;
use evocov_model::{Problem, Result};
use evocov_report::Progress;
use evocov_search::Settings;
use evocov_suite::{Store, write_if_changed};

use crate::arguments::{Common, Generate};
use crate::sources::{Sources, each_bounded};
use crate::unit_job::Stages;
use crate::{Status, print, report};

const DEFAULT_SEED: u64 = 1;
const DEFAULT_BUDGET: u64 = 400_000;

pub fn run(common: &Common, options: &Generate) -> Result<Status> {
    let progress = Progress::new();
    let sources = Sources::load(common, &options.selection.files, &progress)?;
    let mut jobs = sources.functions(options.selection.matcher());
    jobs.retain(|(_, functions)| !functions.is_empty());
    if jobs.is_empty() {
        report(&sources.problems);
        return if sources.problems.is_empty() {
            Err(nothing_to_test(options))
        } else {
            Ok(Status::NotDone)
        };
    }
    let (shard, shards) = options.shard.unwrap_or((1, 1));
    let jobs: Vec<_> = jobs.into_iter().skip(shard - 1).step_by(shards).collect();

    if jobs.is_empty() {
        return Err(Problem::new(
            "--shard",
            format_args!("there are fewer than {shard} units to test"),
            "use fewer shards",
        ));
    }

    let store = Store::lock(&sources.suite)?;
    let (subject, parsed) = (sources.subject(), sources.parsed());
    let needed: BTreeSet<_> = jobs
        .iter()
        .flat_map(|(unit, _)| subject.linkage.closure(*unit).into_iter().chain([*unit]))
        .collect();
    progress.stage("Instrumenting", needed.len());
    let compiled = |unit: usize| progress.advance(&subject.units[unit].name);
    let mutants = !options.no_mutants && sources.config.mutants.unwrap_or(true);
    let mutated = jobs.iter().map(|(unit, _)| *unit).filter(|_| mutants).collect();
    let programs = rayon::scope(|_| {
        Programs::compile(&subject, &parsed, &sources.clang.program, &needed, &mutated, compiled)
    })?;
    let verifier = Verifier::new(&subject, sources.harness_settings())?;
    let settings = Settings {
        seed: options.seed.or(sources.config.seed).unwrap_or(DEFAULT_SEED),
        budget: options.budget.map(u64::from).or(sources.config.budget).unwrap_or(DEFAULT_BUDGET),
        exhaust_budget: options.exhaust_budget,
        mutants,
        deadline: options.time_limit.and_then(|limit| Instant::now().checked_add(limit)),
    };

    progress.stage("Searching", jobs.iter().map(|(_, functions)| functions.len()).sum());
    let stages = Stages {
        subject: &subject,
        programs: &programs,
        verifier: &verifier,
        store: &store,
        doubtful: sources.doubtful_names(&subject),
        settings,
        progress: &progress,
    };
    let outcomes = each_bounded(&jobs, |(unit, functions)| stages.generate(*unit, functions));
    progress.finish();

    let mut generation = Generation {
        problems: sources.problems.clone(),
        skipped: sources.skipped.clone(),
        ..Generation::default()
    };
    for outcome in outcomes {
        match outcome {
            Ok((unit, effort)) => {
                generation.units.push(unit);
                generation.effort.executions += effort.executions;
                generation.effort.search_cpu_seconds += effort.search_cpu_seconds;
                generation.effort.time_limit_reached |= effort.time_limit_reached;
            }
            Err(problem) => generation.problems.push(problem),
        }
    }
    if generation.problems.is_empty() && generation.units.iter().all(|unit| unit.tests == 0) {
        let remedy = "the summary says why for each function; --verbose says more";
        generation.problems.push(Problem::new(
            sources.suite.display(),
            "no test could be made",
            remedy,
        ));
    }
    print(&evocov_report::generation_summary(&generation, options.verbose));
    if let Some(path) = &options.stats {
        generation.problems.extend(
            write_if_changed(path, evocov_report::stats_json(&generation).as_bytes()).err(),
        );
    }
    let gates =
        evocov_report::failed_gates(&generation, options.fail_under, options.fail_on_new_findings);
    print(&gates);
    let has_failures =
        !gates.is_empty() || generation.units.iter().any(|unit| !unit.failures.is_empty());
    Ok(report(&generation.problems).max(if has_failures {
        Status::TestFailed
    } else {
        Status::Fine
    }))
}

fn nothing_to_test(options: &Generate) -> Problem {
    if options.selection.functions.is_empty() {
        Problem::new("generate", "the selected sources define no function", "name sources that do")
    } else {
        Problem::new(
            "--function",
            "no function of the selected sources matches",
            "`evocov list` shows their names",
        )
    }
}
