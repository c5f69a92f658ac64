//! How to search, from the settings and the command line.

use std::io::Read;
use std::path::PathBuf;
use std::time::Instant;

use evocov_model::lcov::Lcov;
use evocov_model::results::{Measure, Strategy};
use evocov_model::{Problem, Result};
use evocov_project::{Config, StrategyName, find_z3};
use evocov_search::{Features, LatticeShape, Settings};

use crate::options::SearchOptions;
use crate::sources::Sources;

const DEFAULT_SEED: u64 = 1;
const DEFAULT_BUDGET: u64 = 400_000;
const MOST_SAMPLES: usize = 1000;
/// Of a longer sample, the start is taken.
const LONGEST_SAMPLE: u64 = 16 << 10;

/// Each option that is given replaces the one in the settings file.
pub fn settings(sources: &Sources, options: &SearchOptions) -> Result<Settings> {
    let config = &sources.config;
    let strategy = match options.strategy.or(config.strategy) {
        None | Some(StrategyName::Auto) => None,
        Some(StrategyName::Random) => Some(Strategy::Random),
        Some(StrategyName::Lattice) => Some(Strategy::Lattice),
        Some(StrategyName::Genetic) => Some(Strategy::Genetic),
        Some(StrategyName::Swarm) => Some(Strategy::Swarm),
        Some(StrategyName::Local) => Some(Strategy::Local),
    };
    // A strategy that is asked for by name is to be measured alone.
    let has_solver = config.solver != Some(false) && !options.no_solver && strategy.is_none();
    let asked = if options.maximize.is_empty() { &config.maximize } else { &options.maximize };
    let maximize = Vec::from_iter(Measure::ALL.into_iter().filter(|cost| asked.contains(cost)));
    let pareto = config.pareto || options.pareto;
    if pareto && maximize.is_empty() {
        return Err(Problem::new(
            "pareto",
            "there is no cost to weigh against coverage",
            "add --maximize steps, heap or stack",
        ));
    }
    let sample_files = sample_files(config.samples.iter().chain(&options.samples))?;
    let lcov_file = options.lcov.as_ref().or(config.select.lcov.as_ref());
    Ok(Settings {
        holds_new_findings: options.fail_on_new_findings,
        is_for_log: false,
        maximize,
        pareto,
        seed: options.seed.or(config.seed).unwrap_or(DEFAULT_SEED),
        budget: options.budget.map(u64::from).or(config.budget).unwrap_or(DEFAULT_BUDGET),
        mutants: has_mutants(config, options),
        public_only: config.public_only,
        exhaust_budget: options.exhaust_budget,
        deadline: options.time_limit.and_then(|limit| Instant::now().checked_add(limit)),
        strategy,
        features: Features::without(options.without.iter().copied()),
        criteria: sources.criteria.clone(),
        tests_per_goal: options.tests_per_goal.or(config.tests_per_goal).unwrap_or(1),
        justifications: config.justifications.clone(),
        solver: if has_solver { find_z3().ok() } else { None },
        audits_proofs: options.audit_proofs,
        lattice: LatticeShape {
            intervals: config.lattice.intervals.map(u32::from),
            centre: config.lattice.centre.filter(|centre| centre.is_finite()),
        },
        samples: sample_files.iter().map(read_sample).collect::<Result<_>>()?,
        lcov: lcov_file.map(read_lcov).transpose()?.unwrap_or_default(),
    })
}

pub fn has_mutants(config: &Config, options: &SearchOptions) -> bool {
    config.mutants.unwrap_or(true) && !options.no_mutants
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
            if entry.file_type().is_file() {
                files.push(entry.into_path());
            }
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
