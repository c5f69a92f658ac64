//! `evocov.toml`.

#[cfg(test)]
mod damage_tests;
mod grammars;
mod protocols;
mod rules;
mod specs;

use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use evocov_model::criteria::{Criterion, Justification};
use evocov_model::difference::toolchain_macro;
use evocov_model::results::Measure;
use evocov_model::rules::Rules;
use evocov_model::{Problem, Result, suggest};
use globset::Glob;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::paths::{self, Paths};
use crate::target::Overrides;
use crate::toolchain::Toolchain;

pub use specs::MOST_NODES;

pub const FILE_NAME: &str = "evocov.toml";

/// The keys of each table, as the `Stored` types below have them. The top level has no name.
const KEYS: &[(&str, &[&str])] = &[
    (
        "",
        &[
            "suite",
            "unity",
            "line_numbers",
            "select",
            "search",
            "floats",
            "toolchain",
            "target",
            "inputs",
            "stubs",
            "tests",
            "justify",
            "side_files",
            "contracts",
            "structures",
            "protocols",
        ],
    ),
    ("select", &["include", "exclude", "functions", "exclude_functions", "lcov"]),
    ("target", &["abi", "flags", "defines", "undefines", "keywords", "header_folders", "headers"]),
    ("inputs", &["parameters", "globals", "fields", "types", "results", "volatiles"]),
    ("stubs", &["always", "never", "other_units", "sources"]),
    ("tests", &["set_up", "tear_down", "traps", "tolerate", "private_state"]),
    (
        "search",
        &[
            "seed",
            "budget",
            "mutants",
            "strategy",
            "samples",
            "lattice",
            "criteria",
            "loop_bound",
            "tests_per_goal",
            "solver",
            "maximize",
            "pareto",
        ],
    ),
    ("justify", &["function", "goal", "reason"]),
    ("lattice", &["intervals", "centre"]),
    ("floats", &["libm_ulps", "toolchain_ulps"]),
    ("toolchain", &["name", "cc", "runner", "ulps"]),
];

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
    pub strategy: Option<StrategyName>,
    /// Files, or folders of them, that buffers and strings start from.
    pub samples: Vec<PathBuf>,
    pub lattice: Lattice,
    pub criteria: Vec<Criterion>,
    pub loop_bound: Option<u32>,
    pub tests_per_goal: Option<u32>,
    /// Whether Z3 is asked about what the search leaves.
    pub solver: Option<bool>,
    /// What the costliest inputs are searched for by, and whether against coverage.
    pub maximize: Vec<Measure>,
    pub pareto: bool,
    /// The files that grammars were read from.
    pub grammar_files: Vec<PathBuf>,
    pub justifications: Vec<Justification>,
    /// Whether the comment above an emitted test has one.
    pub line_numbers: Option<bool>,
    /// The tolerance for floating-point results of code that calls libm.
    pub libm_ulps: Option<u32>,
    /// The tolerance for all of them, where the arithmetic is not that of the recording.
    pub toolchain_ulps: Option<u32>,
    pub toolchains: Vec<Toolchain>,
    pub select: Select,
    pub target: Overrides,
    pub rules: Rules,
    /// C files with the user's own stubs.
    pub stub_sources: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum StrategyName {
    /// Cheap ones first, then most for those that make progress
    Auto,
    /// New values for all that a run has read
    Random,
    /// The edges of intervals across each type's range
    Lattice,
    /// Mutation and crossover toward many goals at once
    Genetic,
    /// A particle swarm for each goal
    Swarm,
    /// One number at a time, in growing steps
    Local,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(expecting = "a [search.lattice] table")]
pub struct Lattice {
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
    /// What the user's own tests cover, and so needs no more.
    pub lcov: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Stored {
    suite: Option<PathBuf>,
    unity: Option<PathBuf>,
    line_numbers: Option<bool>,
    #[serde(default)]
    search: StoredSearch,
    #[serde(default)]
    select: Select,
    #[serde(default)]
    floats: StoredFloats,
    #[serde(default)]
    toolchain: Vec<StoredToolchain>,
    #[serde(default)]
    target: StoredTarget,
    #[serde(default)]
    stubs: rules::StoredStubs,
    #[serde(default)]
    tests: rules::StoredTests,
    #[serde(default)]
    justify: Vec<StoredJustification>,
}

#[derive(Deserialize)]
#[serde(expecting = "a [[justify]] table")]
struct StoredJustification {
    function: Spanned<String>,
    goal: Option<String>,
    reason: Spanned<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a [target] table")]
struct StoredTarget {
    abi: Option<Spanned<String>>,
    flags: Vec<String>,
    defines: Vec<String>,
    undefines: Vec<String>,
    keywords: Vec<String>,
    header_folders: Vec<Spanned<PathBuf>>,
    headers: Vec<Spanned<PathBuf>>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "a [search] table")]
struct StoredSearch {
    seed: Option<u64>,
    budget: Option<NonZeroU64>,
    mutants: Option<bool>,
    strategy: Option<StrategyName>,
    #[serde(default)]
    samples: Vec<PathBuf>,
    #[serde(default)]
    lattice: Lattice,
    #[serde(default)]
    criteria: Vec<Criterion>,
    loop_bound: Option<NonZeroU32>,
    tests_per_goal: Option<NonZeroU32>,
    solver: Option<bool>,
    #[serde(default)]
    maximize: Vec<Measure>,
    #[serde(default)]
    pareto: bool,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "a [floats] table")]
struct StoredFloats {
    libm_ulps: Option<u32>,
    toolchain_ulps: Option<u32>,
}

#[derive(Deserialize)]
#[serde(expecting = "a [[toolchain]] table")]
struct StoredToolchain {
    name: Spanned<String>,
    cc: Spanned<String>,
    runner: Option<String>,
    ulps: Option<u32>,
}

impl Config {
    /// Reads `explicit`, or the nearest `evocov.toml` from the current folder upward if there is one.
    pub fn load(explicit: Option<&Path>) -> Result<Config> {
        Self::load_from(explicit, &paths::current_folder()?)
    }

    /// The toolchain that `--toolchain` names.
    pub fn toolchain(&self, name: &str) -> Result<Toolchain> {
        self.toolchains.iter().find(|it| it.name == name).cloned().ok_or_else(|| {
            let names = Vec::from_iter(self.toolchains.iter().map(|it| it.name.as_str()));
            let remedy = match names[..] {
                [] => format!("add a [[toolchain]] table with that name to {FILE_NAME}"),
                _ => format!("name one of: {}", names.join(", ")),
            };
            Problem::new("--toolchain", format_args!("no toolchain is named `{name}`"), remedy)
        })
    }

    /// Whether the folder that the `unity` setting names has Unity in it.
    pub fn check_unity(&self) -> Result<()> {
        match self
            .unity
            .as_ref()
            .filter(|folder| !["unity.c", "unity.h"].iter().all(|it| folder.join(it).is_file()))
        {
            Some(folder) => {
                let remedy = format!(
                    "set `unity` in {FILE_NAME} to the folder that has them, or remove it to use evocov's own"
                );
                Err(Problem::new(
                    folder.display(),
                    "this folder has no unity.c and unity.h",
                    remedy,
                ))
            }
            None => Ok(()),
        }
    }

    fn load_from(explicit: Option<&Path>, current: &Path) -> Result<Config> {
        let nearest =
            || current.ancestors().map(|folder| folder.join(FILE_NAME)).find(|file| file.is_file());
        let Some(file) = explicit.map(|file| current.join(file)).or_else(nearest) else {
            return Ok(Config::default());
        };
        let file = Paths::default().file(&file);
        let bytes = std::fs::read(&file).map_err(|error| Problem::io("read", &file, &error))?;
        let text = String::from_utf8(bytes)
            .map_err(|error| Problem::new(file.display(), error, "save the file as UTF-8"))?;
        Source { file: &file, text: text.trim_start_matches('\u{feff}') }.parse()
    }
}

struct Source<'a> {
    file: &'a Path,
    text: &'a str,
}

impl Source<'_> {
    fn parse(&self) -> Result<Config> {
        let table = DeTable::parse(self.text)
            .map_err(|error| self.invalid(&error, "correct the TOML syntax"))?;
        self.check_keys("", table.get_ref())?;
        let (inputs, specs) = (self.inputs(table.get_ref())?, self.specs(table.get_ref())?);
        let stored = Stored::deserialize(toml::Deserializer::from(table))
            .map_err(|error| self.invalid(&error, "correct or remove the setting"))?;
        let resolve =
            |path: PathBuf| Paths::default().folder(&paths::folder_of(self.file).join(path));
        Ok(Config {
            file: Some(self.file.to_owned()),
            suite: stored.suite.map(resolve),
            unity: stored.unity.map(resolve),
            seed: stored.search.seed,
            budget: stored.search.budget.map(NonZeroU64::get),
            mutants: stored.search.mutants,
            strategy: stored.search.strategy,
            samples: stored.search.samples.into_iter().map(resolve).collect(),
            lattice: stored.search.lattice,
            criteria: stored.search.criteria,
            loop_bound: stored.search.loop_bound.map(u32::from),
            tests_per_goal: stored.search.tests_per_goal.map(u32::from),
            solver: stored.search.solver,
            maximize: stored.search.maximize,
            pareto: stored.search.pareto,
            grammar_files: inputs.grammar_files,
            justifications: stored
                .justify
                .into_iter()
                .map(|it| self.justification(it))
                .collect::<Result<_>>()?,
            line_numbers: stored.line_numbers,
            libm_ulps: stored.floats.libm_ulps,
            toolchain_ulps: stored.floats.toolchain_ulps,
            toolchains: self.toolchains(stored.toolchain)?,
            select: Select { lcov: stored.select.lcov.map(resolve), ..stored.select },
            target: self.target(stored.target)?,
            stub_sources: self.existing(&stored.stubs.sources)?,
            rules: self.rules(inputs.rules, specs, stored.stubs, stored.tests)?,
        })
    }

    fn justification(
        &self,
        StoredJustification { function, goal, reason }: StoredJustification,
    ) -> Result<Justification> {
        if reason.get_ref().trim().is_empty() {
            return Err(Problem::new(
                self.place(reason.span().start),
                "the reason is empty",
                "say why no test is needed",
            ));
        }
        Ok(Justification {
            function: self.pattern(function.get_ref(), function.span().start)?,
            goal,
            reason: reason.into_inner(),
        })
    }

    fn existing(&self, paths: &[Spanned<PathBuf>]) -> Result<Vec<PathBuf>> {
        let find = |path: &Spanned<PathBuf>| {
            paths::folder_of(self.file).join(path.get_ref()).canonicalize().map_err(|error| {
                let cause = format!("cannot find {}: {error}", path.get_ref().display());
                Problem::new(
                    self.place(path.span().start),
                    cause,
                    "give a path from this file's folder",
                )
            })
        };
        paths.iter().map(find).collect()
    }

    fn target(&self, stored: StoredTarget) -> Result<Overrides> {
        let named = |it: Spanned<String>| Overrides::abi(it.get_ref(), self.place(it.span().start));
        let mut flags = stored.flags;
        flags.extend(stored.undefines.iter().map(|name| format!("-U{name}")));
        flags.extend(stored.defines.iter().map(|definition| format!("-D{definition}")));
        flags.extend(stored.keywords.iter().map(|word| format!("-D{word}=")));
        for header in self.existing(&stored.headers)? {
            flags.extend(["-include".to_owned(), header.display().to_string()]);
        }
        let header_folders = self.existing(&stored.header_folders)?;
        Ok(Overrides { abi: stored.abi.map(named).transpose()?, flags, header_folders })
    }

    fn check_keys(&self, name: &str, table: &DeTable) -> Result<()> {
        let Some((_, valid)) = KEYS.iter().find(|(table, _)| *table == name) else { return Ok(()) };
        for (key, value) in table {
            let text: &str = key.get_ref();
            if !valid.contains(&text) {
                let place = self.place(key.span().start);
                return Err(Problem::new(
                    place,
                    format_args!("unknown key `{text}`"),
                    key_remedy(text, valid),
                ));
            }
            let values =
                value.get_ref().as_array().map_or(std::slice::from_ref(value), |array| array);
            for value in values {
                if let DeValue::Table(inner) = value.get_ref() {
                    self.check_keys(text, inner)?;
                }
            }
        }
        Ok(())
    }

    fn toolchains(&self, stored: Vec<StoredToolchain>) -> Result<Vec<Toolchain>> {
        let folder = paths::folder_of(self.file);
        let mut toolchains: Vec<Toolchain> = Vec::new();
        for StoredToolchain { name, cc, runner, ulps } in stored {
            let (place, name) = (self.place(name.span().start), name.into_inner());
            let is_alike =
                |other: &Toolchain| toolchain_macro(&other.name) == toolchain_macro(&name);
            if name.is_empty() || toolchains.iter().any(is_alike) {
                let cause = format!("the toolchain name `{name}` is empty or already in use");
                let remedy = "give each toolchain a name of its own, apart from punctuation";
                return Err(Problem::new(place, cause, remedy));
            }
            let mut toolchain = Toolchain::parse(cc.get_ref(), runner.as_deref())
                .map_err(|problem| Problem { place: self.place(cc.span().start), ..problem })?;
            toolchain.compiler = paths::program(&toolchain.compiler, folder);
            if let Some(program) = toolchain.runner.first_mut() {
                *program = paths::program(Path::new(program), folder).display().to_string();
            }
            toolchains.push(Toolchain { name, is_named: true, ulps, ..toolchain });
        }
        Ok(toolchains)
    }

    fn invalid(&self, error: &toml::de::Error, remedy: &str) -> Problem {
        Problem::new(self.place(error.span().map_or(0, |span| span.start)), error.message(), remedy)
    }

    fn line(&self, offset: usize) -> u32 {
        1 + self.text.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u32
    }

    fn place(&self, offset: usize) -> String {
        format!("{}:{}", self.file.display(), self.line(offset))
    }
}

fn key_remedy(key: &str, valid: &[&str]) -> String {
    match KEYS.iter().find(|(_, keys)| keys.contains(&key)) {
        Some(("", _)) => format!("move `{key}` above the first table"),
        Some((table, _)) => format!("move `{key}` into the `{table}` table"),
        None => {
            let nearest = suggest::nearest(key, valid.iter().copied()).unwrap_or_default();
            format!("did you mean `{nearest}`? The keys here are: {}", valid.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config> {
        Source { file: Path::new("/no/such/evocov.toml"), text }.parse()
    }

    #[test]
    fn every_setting_is_read() {
        let config = parse(
            "suite = 'tests/suite'\nunity = '../unity'\nline_numbers = false\n\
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
            ulps: Some(3),
        };
        let expected = Config {
            file: Some("/no/such/evocov.toml".into()),
            suite: Some("/no/such/tests/suite".into()),
            unity: Some("/no/unity".into()),
            seed: Some(7),
            budget: Some(1000),
            line_numbers: Some(false),
            libm_ulps: Some(1),
            toolchain_ulps: Some(2),
            toolchains: vec![toolchain],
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
