//! `evocov infer`.
//!
//! Guesses are tried as postconditions that end no run. A first search pushes each number as far as
//! it will go; a second, with the solver, tries to break what is left and the bounds that the first saw.

mod guesses;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU64;

use clap::Args;
use evocov_executor::Programs;
use evocov_model::criteria::Criterion;
use evocov_model::specs::Guesses;
use evocov_model::{Problem, Result};
use evocov_report::Progress;
use evocov_search::{Campaign, Settings};

use crate::arguments::{Common, Generate, Selection};
use crate::sources::Sources;
use crate::{Status, print, report, search_settings};
use guesses::Guess;

#[derive(Args)]
pub struct Infer {
    #[command(flatten)]
    selection: Selection,
    /// Where the random streams start [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Executions for each function, in each of two searches [default: 400000]
    #[arg(long, value_name = "N")]
    budget: Option<NonZeroU64>,
}

/// By unit and function.
type Open = BTreeMap<(String, String), Vec<Guess>>;

pub fn run(common: &Common, options: &Infer) -> Result<Status> {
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
    let is_bare = function.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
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
                String::from_iter(clauses.iter().map(|it| format!("    \"{it}\",\n")))
            );
        }
    }
    text
}

fn first_guesses(common: &Common, options: &Infer) -> Result<(Open, Vec<Problem>)> {
    let sources = Sources::load(common, &options.selection.files, &Progress::new())?;
    let (subject, mut open) = (sources.subject(), Open::new());
    for (unit, functions) in sources.functions(options.selection.matcher()) {
        let (code, name) = (subject.codes[unit], &subject.units[unit].name);
        let reaches = rayon::scope(|_| evocov_model::hints::reaches(code));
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
    options: &Infer,
    open: &mut Open,
    has_solver: bool,
) -> Result<Vec<Problem>> {
    let texts = |((unit, function), guesses): (&(String, String), &Vec<Guess>)| Guesses {
        unit: unit.clone(),
        function: function.clone(),
        texts: guesses.iter().map(Guess::tried).collect(),
    };
    let (common, progress) = (
        Common {
            guesses: open.iter().map(texts).collect(),
            criteria: vec![Criterion::Branch],
            ..common.clone()
        },
        Progress::new(),
    );
    let sources = Sources::load(&common, &options.selection.files, &progress)?;
    let search = Generate {
        seed: options.seed,
        budget: options.budget,
        no_mutants: true,
        no_solver: !has_solver,
        ..Generate::default()
    };
    let settings = Settings {
        lcov: Default::default(),
        ..search_settings::settings(&sources, Some(&search))?
    };
    let (subject, mut jobs, mut problems) =
        (sources.subject(), sources.functions(|_| true), Vec::new());
    let key = |unit: usize, function: usize| {
        (
            subject.units[unit].name.clone(),
            subject.codes[unit].functions[function].name().to_owned(),
        )
    };
    jobs.iter_mut()
        .for_each(|(unit, functions)| functions.retain(|it| open.contains_key(&key(*unit, *it))));
    jobs.retain(|it| !it.1.is_empty());
    let needed = BTreeSet::from_iter(jobs.iter().flat_map(|job| subject.linkage.linked(job.0)));
    let programs = rayon::scope(|_| {
        Programs::compile(&subject, &sources.clang.program, &needed, false, |_| {})
    })?;
    progress.stage("Refuting", open.len());
    let mut left = Open::new();
    for (unit, functions) in &jobs {
        let target = programs.target(*unit)?;
        let mut campaign =
            Campaign::new(&target, &subject.units[*unit].name, functions, |_| false, &settings);
        rayon::scope(|_| {
            campaign.search(&|it| progress.advance(target.scope.code.functions[it].name()))
        })?;
        problems.extend(campaign.unsatisfied_preconditions());
        for function in functions {
            let guesses = open
                .remove(&key(*unit, *function))
                .into_iter()
                .flatten()
                .zip(campaign.margins(*function));
            left.insert(
                key(*unit, *function),
                guesses.filter_map(|(guess, margin)| guess.tightened(margin?)).collect(),
            );
        }
    }
    progress.finish();
    *open = left;
    Ok(problems)
}
