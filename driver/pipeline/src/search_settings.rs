//! How to search, from the settings and the command line.

use std::io::Read;
use std::path::PathBuf;
use std::time::Instant;

use evocov_model::lcov::Lcov;
use evocov_model::results::{Measure, Strategy};
use evocov_model::{Problem, Result};
use evocov_project::{Config, StrategyName, find_z3};
use evocov_search::{Lattice, Settings};

use crate::arguments::Generate;
use crate::sources::Sources;

const DEFAULT_SEED: u64 = 1;
const DEFAULT_BUDGET: u64 = 400_000;
const MOST_SAMPLES: usize = 1000;
/// Of a longer sample, the start is taken.
const LONGEST_SAMPLE: u64 = 16 << 10;

/// `options` are `None` in a step of a build.
pub fn settings(sources: &Sources, options: Option<&Generate>) -> Result<Settings> {
    let config = &sources.config;
    let has_solver = config.solver != Some(false) && !options.is_some_and(|it| it.no_solver);
    let strategy = match options.and_then(|it| it.strategy).or(config.strategy) {
        None | Some(StrategyName::Auto) => None,
        Some(StrategyName::Random) => Some(Strategy::Random),
        Some(StrategyName::Lattice) => Some(Strategy::Lattice),
        Some(StrategyName::Genetic) => Some(Strategy::Genetic),
        Some(StrategyName::Swarm) => Some(Strategy::Swarm),
        Some(StrategyName::Local) => Some(Strategy::Local),
    };
    let paths = config.samples.iter().chain(options.iter().flat_map(|it| &it.samples));
    let is_asked =
        |measure: &Measure| match options.map(|it| &it.maximize).filter(|it| !it.is_empty()) {
            Some(given) => given.contains(measure),
            None => config.maximize.contains(measure),
        };
    let maximize = Vec::from_iter(Measure::ALL.into_iter().filter(is_asked));
    let pareto = config.pareto || options.is_some_and(|it| it.pareto);
    if pareto && maximize.is_empty() {
        return Err(Problem::new(
            "pareto",
            "there is no cost to weigh against coverage",
            "add --maximize steps, heap or stack",
        ));
    }
    Ok(Settings {
        holds_new_findings: options.is_some_and(|it| it.fail_on_new_findings),
        maximize,
        pareto,
        seed: options.and_then(|it| it.seed).or(config.seed).unwrap_or(DEFAULT_SEED),
        budget: options
            .and_then(|it| it.budget)
            .map(u64::from)
            .or(config.budget)
            .unwrap_or(DEFAULT_BUDGET),
        mutants: has_mutants(config, options),
        exhaust_budget: options.is_some_and(|it| it.exhaust_budget),
        deadline: options.and_then(|it| Instant::now().checked_add(it.time_limit?)),
        strategy,
        criteria: sources.criteria.clone(),
        tests_per_goal: options
            .and_then(|it| it.tests_per_goal)
            .or(config.tests_per_goal)
            .unwrap_or(1),
        justifications: config.justifications.clone(),
        // A strategy that is asked for by name is to be measured alone.
        solver: find_z3().ok().filter(|_| has_solver && strategy.is_none()),
        audits_proofs: options.is_some_and(|it| it.audit_proofs),
        lattice: Lattice {
            intervals: config.lattice.intervals.map(u32::from),
            centre: config.lattice.centre.filter(|it| it.is_finite()),
        },
        samples: sample_files(paths)?.iter().map(read_sample).collect::<Result<_>>()?,
        lcov: options
            .and_then(|it| it.lcov.as_ref())
            .or(config.select.lcov.as_ref())
            .map(read_lcov)
            .transpose()?
            .unwrap_or_default(),
    })
}

pub fn has_mutants(config: &Config, options: Option<&Generate>) -> bool {
    config.mutants.unwrap_or(true) && !options.is_some_and(|it| it.no_mutants)
}

fn read_lcov(path: &PathBuf) -> Result<Lcov> {
    let bytes = std::fs::read(path).map_err(|error| Problem::io("read", path, &error))?;
    Lcov::parse(&String::from_utf8_lossy(&bytes)).map_err(|line| {
        Problem::new(
            format!("{}:{line}", path.display()),
            "this is no record of an lcov file",
            "give what `lcov --capture`, `gcovr --lcov` or `llvm-cov export -format=lcov` writes",
        )
    })
}

pub fn sample_files<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
            let entry = entry.map_err(|error| {
                Problem::new(path.display(), error, "name a sample file, or a folder of them")
            })?;
            files.extend(entry.file_type().is_file().then(|| entry.into_path()));
            if files.len() > MOST_SAMPLES {
                return Err(Problem::new(
                    path.display(),
                    format!("there are more than {MOST_SAMPLES} sample files"),
                    "name fewer",
                ));
            }
        }
    }
    Ok(files)
}

fn read_sample(path: &PathBuf) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path)
        .and_then(|file| file.take(LONGEST_SAMPLE).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| Problem::io("read", path, &error))
}
