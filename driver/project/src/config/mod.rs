//! The user's settings, from `evocov.toml`.

#[cfg(test)]
mod damage_tests;
mod file;
mod grammars;
mod protocols;
mod rules;
mod settings_file;
mod specs;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use evocov_model::criteria::{Criterion, Justification};
use evocov_model::results::Measure;
use evocov_model::rules::Rules;
use evocov_model::{Problem, Result};
use globset::Glob;
use serde::Deserialize;

use crate::paths::{self, PathNormaliser};
use crate::target::Overrides;
use crate::toolchain::Toolchain;

use settings_file::SettingsFile;
pub use specs::MOST_NODES;

pub const FILE_NAME: &str = "evocov.toml";

/// The user's settings. All paths are absolute.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config {
    /// The file that they came from, if there is one.
    pub file: Option<PathBuf>,
    pub suite: Option<PathBuf>,
    /// The folder with `unity.c` and `unity.h`.
    pub unity: Option<PathBuf>,
    pub seed: Option<u64>,
    /// Executions for each function.
    pub budget: Option<u64>,
    /// Whether mutants and boundaries are goals.
    pub mutants: Option<bool>,
    /// Which strategy searches.
    pub strategy: Option<StrategyName>,
    /// Files, or folders of them, that buffers and strings start from.
    pub samples: Vec<PathBuf>,
    pub lattice: LatticeSettings,
    pub criteria: Vec<Criterion>,
    pub loop_bound: Option<u32>,
    pub tests_per_goal: Option<u32>,
    /// Whether Z3 is asked about what the search leaves.
    pub solver: Option<bool>,
    /// The measures of cost for which the costliest inputs are searched.
    pub maximize: Vec<Measure>,
    /// Whether that search keeps the whole Pareto front of cost against coverage.
    pub pareto: bool,
    /// The files that grammars were read from.
    pub grammar_files: Vec<PathBuf>,
    pub justifications: Vec<Justification>,
    /// Whether the comment above an emitted test gives a line number.
    pub line_numbers: Option<bool>,
    /// Internal tests are neither made nor run, emitted or counted. Those that are stored stay.
    pub public_only: bool,
    /// The tolerance for floating-point results of code that calls libm.
    pub libm_ulps: Option<u32>,
    /// The tolerance for all floating-point results, where the arithmetic is not that of the
    /// recording.
    pub toolchain_ulps: Option<u32>,
    pub toolchains: Vec<Toolchain>,
    pub select: Select,
    pub target: Overrides,
    pub rules: Rules,
    /// Static libraries that run for real.
    pub libraries: Vec<PathBuf>,
    /// C files with the user's own stubs.
    pub stub_sources: Vec<PathBuf>,
}

/// The search strategy that the settings name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StrategyName {
    /// The cheap strategies first, and then most of the budget for those that make progress.
    Auto,
    /// Random search.
    Random,
    /// The edges of intervals across each type's range.
    Lattice,
    /// A many-objective genetic algorithm.
    Genetic,
    /// Particle swarm optimisation.
    Swarm,
    /// The alternating variable method.
    Local,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(expecting = "a [search.lattice] table")]
pub struct LatticeSettings {
    pub intervals: Option<NonZeroU32>,
    pub centre: Option<f64>,
}

/// Which sources and functions get tests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, expecting = "a [select] table")]
pub struct Select {
    pub include: Vec<Glob>,
    pub exclude: Vec<Glob>,
    pub functions: Vec<Glob>,
    pub exclude_functions: Vec<Glob>,
    /// An lcov file of what the user's own tests cover, which then needs no further tests.
    pub lcov: Option<PathBuf>,
}

impl Config {
    /// Reads `explicit`, or the nearest `evocov.toml` from the current folder upward if there is
    /// one.
    pub fn load(explicit: Option<&Path>) -> Result<Config> {
        Self::load_from(explicit, &paths::current_folder()?)
    }

    /// The toolchain that `--toolchain` names.
    pub fn toolchain(&self, name: &str) -> Result<Toolchain> {
        self.toolchains.iter().find(|toolchain| toolchain.name == name).cloned().ok_or_else(|| {
            let names =
                Vec::from_iter(self.toolchains.iter().map(|toolchain| toolchain.name.as_str()));
            let remedy = match names[..] {
                [] => format!("add a [[toolchain]] table with that name to {FILE_NAME}"),
                _ => format!("name one of: {}", names.join(", ")),
            };
            Problem::new("--toolchain", format_args!("no toolchain is named `{name}`"), remedy)
        })
    }

    /// Fails if the `unity` setting names a folder that lacks Unity.
    pub fn check_unity(&self) -> Result<()> {
        let Some(folder) = &self.unity else { return Ok(()) };
        if ["unity.c", "unity.h"].iter().all(|file| folder.join(file).is_file()) {
            return Ok(());
        }
        let remedy = format!(
            "set `unity` in {FILE_NAME} to the folder that has them, or remove it to use evocov's own"
        );
        Err(Problem::new(folder.display(), "this folder has no unity.c and unity.h", remedy))
    }

    fn load_from(explicit: Option<&Path>, current: &Path) -> Result<Config> {
        let nearest =
            || current.ancestors().map(|folder| folder.join(FILE_NAME)).find(|file| file.is_file());
        let Some(file) = explicit.map(|file| current.join(file)).or_else(nearest) else {
            return Ok(Config::default());
        };
        let file = PathNormaliser::default().file(&file);
        let bytes = std::fs::read(&file).map_err(|error| Problem::io("read", &file, &error))?;
        let text = String::from_utf8(bytes)
            .map_err(|error| Problem::new(file.display(), error, "save the file as UTF-8"))?;
        SettingsFile { file: &file, text: text.trim_start_matches('\u{feff}') }.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config> {
        SettingsFile { file: Path::new("/no/such/evocov.toml"), text }.parse()
    }

    #[test]
    fn every_setting_is_read() {
        let config = parse(
            "suite = 'tests/suite'\nunity = '../unity'\nline_numbers = false\npublic_only = true\n\
             [select]\nexclude = ['vendor/**']\n\
             [floats]\nlibm_ulps = 1\ntoolchain_ulps = 2\n[search]\nseed = 7\nbudget = 1_000\n\
             [[toolchain]]\nname = 'ppc'\ncc = 'bin/gcc -O2'\nrunner = 'qemu-ppc -L /x'\nulps = 3",
        );
        let toolchain = Toolchain {
            name: "ppc".into(),
            compiler: "/no/such/bin/gcc".into(),
            flags: vec!["-O2".into()],
            runner: vec!["qemu-ppc".into(), "-L".into(), "/x".into()],
            is_named: true,
            is_own: false,
            ulps: Some(3),
        };
        let expected = Config {
            file: Some("/no/such/evocov.toml".into()),
            suite: Some("/no/such/tests/suite".into()),
            unity: Some("/no/unity".into()),
            seed: Some(7),
            budget: Some(1000),
            line_numbers: Some(false),
            public_only: true,
            libm_ulps: Some(1),
            toolchain_ulps: Some(2),
            toolchains: vec![toolchain],
            rules: Rules { libm_ulps: Some(1), ..Rules::default() },
            select: Select { exclude: vec![Glob::new("vendor/**").unwrap()], ..Select::default() },
            ..Config::default()
        };
        assert_eq!(config, Ok(expected));
    }

    #[test]
    fn mistakes_are_placed_on_their_line() {
        let toolchain = "[[toolchain]]\nname = 'a'\ncc = 'gcc'\n";
        for (text, line, expected) in [
            ("\nsuit = 'x'", 2, "did you mean `suite`"),
            ("[search]\nseed = 1\nbugdet = 2", 3, "did you mean `budget`"),
            (&format!("{toolchain}runer = 'x'"), 4, "did you mean `runner`"),
            ("seed = 1", 1, "into the `search` table"),
            ("[search]\nsuite = 'x'", 2, "above the first table"),
            ("[search]\nseed = -1", 2, "-1"),
            ("[floats]\nlibm_ulps = -1", 2, "-1"),
            ("[select]\ninclude = ['a[']", 2, "unclosed character class"),
            ("[search]\nbudget = 0", 2, "nonzero"),
            ("\n\nsuite = ", 3, "TOML syntax"),
            ("\n[[toolchain]]\nname = 'a'", 2, "`cc`"),
            ("[[toolchain]]\nname = 'a'\ncc = ''", 3, "no compiler"),
            (&toolchain.repeat(2), 5, "already in use"),
        ] {
            let problem = parse(text).unwrap_err();
            assert_eq!(problem.place, format!("/no/such/evocov.toml:{line}"), "{problem}");
            assert!(problem.to_string().contains(expected), "{problem}");
        }
    }

    #[test]
    fn the_file_is_optional_and_looked_for_upward() {
        let temp = tempfile::tempdir().unwrap();
        let below = temp.path().join("a/b");
        std::fs::create_dir_all(&below).unwrap();
        assert_eq!(Config::load_from(None, &below), Ok(Config::default()));
        std::fs::write(temp.path().join(FILE_NAME), "\u{feff}[search]\r\nseed = 3\r\n").unwrap();
        assert_eq!(Config::load_from(None, &below).unwrap().seed, Some(3));
        let missing = Config::load_from(Some(Path::new("other.toml")), &below).unwrap_err();
        assert!(missing.place.ends_with("a/b/other.toml"), "{missing}");
    }
}
