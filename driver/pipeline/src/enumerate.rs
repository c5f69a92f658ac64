//! `evocov enumerate`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use evocov_build::Subject;
use evocov_executor::Programs;
use evocov_model::{Problem, Result, suggest};
use evocov_project::MOST_NODES;
use evocov_report::{Progress, structure_dot, structure_line};
use evocov_search::{Bounds, enumerate};

use crate::arguments::Common;
use crate::sources::Sources;
use crate::{Status, print, report};

const MOST_RUNS: u64 = 30_000_000;

#[derive(Args)]
pub struct Enumerate {
    /// Sources or folders of them in which to look for the predicate [default: all]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// It takes a pointer to the structure, and returns whether that is valid
    #[arg(long, value_name = "PREDICATE")]
    function: String,
    /// Exactly so many, besides the object that is passed
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=i64::from(MOST_NODES)))]
    nodes: u32,
    /// Print only their number
    #[arg(long)]
    count: bool,
    /// Print a Graphviz graph of each
    #[arg(long, conflicts_with = "count")]
    dot: bool,
}

pub fn run(common: &Common, options: &Enumerate) -> Result<Status> {
    let sources = Sources::load(common, &options.files, &Progress::new())?;
    let (subject, name) = (sources.subject(), &options.function);
    let (unit, predicate) = predicate(&subject, &sources.selected, name)
        .inspect_err(|_| _ = report(&sources.problems))?;
    let bounds = Bounds { nodes: options.nodes, highest: options.nodes, most_runs: MOST_RUNS };
    let census = rayon::scope(|_| {
        let programs = Programs::compile(
            &subject,
            &sources.clang.program,
            &subject.linkage.linked(unit).collect(),
            false,
            |_| {},
        )?;
        enumerate(&programs.target(unit)?, predicate, bounds, !options.count)
    })?;
    let census = census.ok_or_else(|| {
        let cause = format!("`{name}` would have to be run more than {MOST_RUNS} times");
        Problem::new(
            "--nodes",
            cause,
            "give fewer, bound the numbers in [inputs.fields], or have it return as soon as it can",
        )
    })?;
    if options.count {
        print(&format!("{}\n", census.valid.len()));
    }
    for (scenario, number) in census.valid.iter().flatten().zip(1..) {
        print(&if options.dot {
            structure_dot(number, scenario)
        } else {
            structure_line(scenario)
        });
    }
    if census.faults > 0 {
        _ = writeln!(
            std::io::stderr(),
            "note: `{name}` crashed or did not end on {} candidates, which count as invalid",
            census.faults
        );
    }
    Ok(Status::Fine)
}

/// Its unit, and its number there.
fn predicate(subject: &Subject, units: &[usize], name: &str) -> Result<(usize, usize)> {
    let all = || {
        units.iter().flat_map(|unit| {
            subject.codes[*unit].functions.iter().enumerate().map(|(at, it)| (*unit, at, it))
        })
    };
    let (unit, number, function) = all().find(|it| it.2.name() == name).ok_or_else(|| {
        let remedy = suggest::remedy(
            name,
            all().map(|it| it.2.name()),
            "define it in a source or a side file",
        );
        Problem::new("--function", format!("no selected source defines `{name}`"), remedy)
    })?;
    let (types, signature) =
        (&subject.codes[unit].types, subject.codes[unit].signature(&function.declaration));
    let is_struct =
        |to| types.as_record(to).is_some() && types[to].size > 0 && types.spell(to).is_some();
    match signature.parameters[..] {
        [only]
            if types.pointee(only).is_some_and(is_struct) && types.is_integer(signature.result) =>
        {
            Ok((unit, number))
        }
        _ => Err(Problem::new(
            &function.location,
            format!("`{name}` is no predicate"),
            "it must take one pointer to a struct, and return an integer or a bool",
        )),
    }
}
