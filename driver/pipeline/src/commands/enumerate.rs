//! `evocov enumerate`.

use std::io::Write;
use std::path::PathBuf;

use evocov_build::Subject;
use evocov_model::ids::UnitId;
use evocov_model::{Problem, Result, suggest};
use evocov_report::{structure_dot, structure_line};
use evocov_search::{Bounds, enumerate};

use crate::console::{CommandStatus, print, report};
use crate::graph::{self, TaskLabel};
use crate::instrument::Instrumenter;
use crate::options::Common;
use crate::sources::{ReadOptions, Sources};

const MOST_RUNS: u64 = 30_000_000;

pub struct EnumerateOptions {
    /// Where to look for the predicate.
    pub files: Vec<PathBuf>,
    /// The name of the predicate.
    pub function: String,
    pub nodes: u32,
    /// Print only how many structures there are.
    pub count: bool,
    /// Print each structure as a Graphviz graph.
    pub dot: bool,
}

pub fn run(common: &Common, options: &EnumerateOptions) -> Result<CommandStatus> {
    let sources = Sources::load(common, ReadOptions::of(&options.files), &common.progress())?;
    let (subject, name) = (sources.subject(), &options.function);
    let (unit, predicate) = predicate(&subject, &sources.selected, name)
        .inspect_err(|_| _ = report(&sources.problems))?;
    let bounds = Bounds { nodes: options.nodes, highest: options.nodes, most_runs: MOST_RUNS };
    let programs = Instrumenter::new(&sources, &subject, [unit], false).into_programs()?;
    let census = graph::run_one(TaskLabel::new("enumerate", name), || {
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
    Ok(CommandStatus::Fine)
}

/// Finds the predicate, and gives its unit and its number there.
fn predicate(subject: &Subject, units: &[UnitId], name: &str) -> Result<(UnitId, usize)> {
    let all = || {
        units.iter().flat_map(|unit| {
            subject.codes[*unit]
                .functions
                .iter()
                .enumerate()
                .map(|(at, function)| (*unit, at, function))
        })
    };
    let (unit, number, function) =
        all().find(|(_, _, function)| function.name() == name).ok_or_else(|| {
            let remedy = suggest::remedy(
                name,
                all().map(|(_, _, function)| function.name()),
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
