//! `evocov infer`: dynamic detection of likely invariants, as in Daikon, with a search to refute them.
//!
//! Guesses are tried as postconditions that end no run. A first search pushes each number as far as
//! it will go; a second, with the solver, tries to break what is left and the bounds that the first saw.

mod guesses;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use evocov_executor::Programs;
use evocov_model::criteria::Criterion;
use evocov_model::ids::UnitId;
use evocov_model::specs::Guesses;
use evocov_model::{Problem, Result};
use evocov_search::Settings;
use evocov_search::engine::{Aims, SearchState};
use evocov_search::unit::UnitUnderTest;

use crate::console::{CommandStatus, print, report};
use crate::graph::{self, TaskLabel};
use crate::instrument::{Instrumenter, UnitPhase};
use crate::options::{Common, SearchOptions, Selection};
use crate::search_settings;
use crate::sources::{Job, ReadOptions, Sources};
use guesses::Guess;

pub struct InferOptions {
    pub selection: Selection,
    pub seed: Option<u64>,
    /// Executions for each function, in each of the two searches.
    pub budget: Option<NonZeroU64>,
}

/// The guesses that still stand, by the names of their unit and function.
type Open = BTreeMap<(String, String), Vec<Guess>>;

pub fn run(common: &Common, options: &InferOptions) -> Result<CommandStatus> {
    let (mut open, mut problems) = first_guesses(common, options)?;
    let all = Vec::from_iter(open.keys().cloned());
    for has_solver in [false, true] {
        problems.extend(refute(common, options, &mut open, has_solver)?);
        open.retain(|_, guesses| !guesses.is_empty());
    }
    let (mut text, mut named) = (
        "# Likely, not proved: no run that returned broke these. Read each before you keep it.\n"
            .to_owned(),
        BTreeSet::new(),
    );
    for key @ (unit, function) in &all {
        let Some(guesses) = open.get(key) else {
            text += &format!("\n# {unit}: nothing was found for {function}\n");
            continue;
        };
        // A table would apply to both functions of a name.
        let mark = if named.insert(function) { "" } else { "# " };
        text += &format!("\n# {unit}\n");
        text.extend(table(function, guesses).lines().map(|line| format!("{mark}{line}\n")));
    }
    print(&text);
    Ok(report(&problems))
}

fn table(function: &str, guesses: &[Guess]) -> String {
    let is_bare =
        function.chars().all(|character| character.is_ascii_alphanumeric() || character == '_');
    let mut text = if is_bare {
        format!("[contracts.{function}]\n")
    } else {
        format!("[contracts.\"{function}\"]\n")
    };
    for (key, is_precondition) in [("requires", true), ("ensures", false)] {
        let clauses = guesses::clauses(guesses, is_precondition);
        if !clauses.is_empty() {
            text += &format!(
                "{key} = [\n{}]\n",
                String::from_iter(clauses.iter().map(|clause| format!("    \"{clause}\",\n")))
            );
        }
    }
    text
}

fn first_guesses(common: &Common, options: &InferOptions) -> Result<(Open, Vec<Problem>)> {
    let sources =
        Sources::load(common, ReadOptions::of(&options.selection.files), &common.progress())?;
    let (subject, mut open) = (sources.subject(), Open::new());
    for Job { unit, functions } in sources.jobs(options.selection.matcher()) {
        let (code, name) = (subject.codes[unit], &subject.units[unit].name);
        let reaches =
            graph::run_one(TaskLabel::new("analyse", name), || evocov_model::reach::reaches(code));
        for function in functions {
            open.insert(
                (name.clone(), code.functions[function].name().to_owned()),
                guesses::about(code, &code.functions[function], &reaches[function]),
            );
        }
    }
    if open.is_empty() && sources.problems.is_empty() {
        return Err(Problem::new(
            "infer",
            "no function of the selected sources matches",
            "`evocov list` shows their names",
        ));
    }
    Ok((open, sources.problems.clone()))
}

/// Keeps the guesses that a search cannot break.
fn refute(
    common: &Common,
    options: &InferOptions,
    open: &mut Open,
    has_solver: bool,
) -> Result<Vec<Problem>> {
    let texts = |((unit, function), guesses): (&(String, String), &Vec<Guess>)| Guesses {
        unit: unit.clone(),
        function: function.clone(),
        texts: guesses.iter().map(Guess::tried).collect(),
    };
    let read = ReadOptions {
        criteria: &[Criterion::Branch],
        guesses: open.iter().map(texts).collect(),
        ..ReadOptions::of(&options.selection.files)
    };
    let progress = &common.progress();
    let sources = Sources::load(common, read, progress)?;
    let search = SearchOptions {
        seed: options.seed,
        budget: options.budget,
        no_mutants: true,
        no_solver: !has_solver,
        ..SearchOptions::default()
    };
    let settings =
        Settings { lcov: Default::default(), ..search_settings::settings(&sources, &search)? };
    let (subject, mut jobs, mut problems) = (sources.subject(), sources.jobs(|_| true), Vec::new());
    let key = |unit: UnitId, function: usize| {
        (
            subject.units[unit].name.clone(),
            subject.codes[unit].functions[function].name().to_owned(),
        )
    };
    for job in &mut jobs {
        job.functions.retain(|function| open.contains_key(&key(job.unit, *function)));
    }
    jobs.retain(|job| !job.functions.is_empty());
    let search_unit = |programs: &Programs, Job { unit, functions }: &Job| {
        let target = programs.target(*unit)?;
        let unit = UnitUnderTest::new(&subject.units[*unit].name, &target, &settings);
        let (code, aims) = (unit.code, Aims::of(unit.id, functions));
        let refutation = evocov_testgen::refute(SearchState::new(unit, aims), &|function| {
            progress.advance(code.functions[function.index()].name())
        })?;
        Ok((refutation.margins, refutation.problems))
    };
    let mut instrumenter =
        Instrumenter::new(&sources, &subject, jobs.iter().map(|job| job.unit), false);
    let phase = UnitPhase {
        task_kind: "refute",
        progress_name: "Refuting",
        progress_total: open.len(),
        progress,
    };
    let mut left = Open::new();
    for (job, outcome) in
        jobs.iter().zip(instrumenter.run_jobs(phase, &jobs, || Ok(()), search_unit)?)
    {
        let (margins, unsatisfied) = outcome?;
        problems.extend(unsatisfied);
        for (function, margins) in job.functions.iter().zip(margins) {
            let key = key(job.unit, *function);
            let guesses = open.remove(&key).into_iter().flatten().zip(margins);
            left.insert(
                key,
                guesses.filter_map(|(guess, margin)| guess.tightened(margin?)).collect(),
            );
        }
    }
    *open = left;
    Ok(problems)
}
