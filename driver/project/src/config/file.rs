//! Turns the text of `evocov.toml` into a `Config`. Tables with fixed keys are deserialised into
//! the `Stored` types here; those with the user's own keys are read by `rules` and `specs`.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use evocov_model::criteria::{Criterion, Justification};
use evocov_model::difference::toolchain_macro;
use evocov_model::results::Measure;
use evocov_model::{Problem, Result, suggest};
use globset::Glob;
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::settings_file::SettingsFile;
use super::{Config, LatticeSettings, Select, StrategyName, rules};
use crate::paths::{self, PathNormaliser};
use crate::target::Overrides;
use crate::toolchain::Toolchain;

/// The keys of each table, as the `Stored` types below have them. The top level has no name.
const KEYS: &[(&str, &[&str])] = &[
    (
        "",
        &[
            "suite",
            "unity",
            "line_numbers",
            "public_only",
            "select",
            "interface",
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
    (
        "target",
        &[
            "abi",
            "flags",
            "defines",
            "undefines",
            "keywords",
            "header_folders",
            "headers",
            "kept_flags",
            "harmless_flags",
        ],
    ),
    ("interface", &["headers", "instances"]),
    ("inputs", &["parameters", "globals", "fields", "types", "results", "volatiles"]),
    ("stubs", &["always", "never", "other_units", "sources", "libraries"]),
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

#[derive(Deserialize)]
struct Stored {
    suite: Option<PathBuf>,
    unity: Option<PathBuf>,
    line_numbers: Option<bool>,
    #[serde(default)]
    public_only: bool,
    #[serde(default)]
    search: StoredSearch,
    #[serde(default)]
    select: Select,
    #[serde(default)]
    interface: rules::StoredInterface,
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
    kept_flags: Vec<Glob>,
    harmless_flags: Vec<Glob>,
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
    lattice: LatticeSettings,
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

impl SettingsFile<'_> {
    pub(super) fn parse(&self) -> Result<Config> {
        let table = DeTable::parse(self.text)
            .map_err(|error| self.invalid(&error, "correct the TOML syntax"))?;
        self.check_keys("", table.get_ref())?;
        let inputs = self.inputs(table.get_ref())?;
        let specs = self.specs(table.get_ref())?;
        let stored = Stored::deserialize(toml::Deserializer::from(table))
            .map_err(|error| self.invalid(&error, "correct or remove the setting"))?;
        let resolve = |path: PathBuf| {
            PathNormaliser::default().folder(&paths::folder_of(self.file).join(path))
        };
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
                .map(|justification| self.justification(justification))
                .collect::<Result<_>>()?,
            line_numbers: stored.line_numbers,
            public_only: stored.public_only,
            libm_ulps: stored.floats.libm_ulps,
            toolchain_ulps: stored.floats.toolchain_ulps,
            toolchains: self.toolchains(stored.toolchain)?,
            select: Select { lcov: stored.select.lcov.map(resolve), ..stored.select },
            target: self.target(stored.target)?,
            stub_sources: self.existing(&stored.stubs.sources)?,
            libraries: self.existing(&stored.stubs.libraries)?,
            rules: self.rules(
                inputs.rules,
                specs,
                stored.stubs,
                stored.tests,
                stored.interface,
                stored.floats.libm_ulps,
            )?,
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

    /// Makes paths absolute that start from the settings' folder. Each must exist.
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
        let abi =
            |name: Spanned<String>| Overrides::abi(name.get_ref(), self.place(name.span().start));
        let mut flags = stored.flags;
        flags.extend(stored.undefines.iter().map(|name| format!("-U{name}")));
        flags.extend(stored.defines.iter().map(|definition| format!("-D{definition}")));
        flags.extend(stored.keywords.iter().map(|word| format!("-D{word}=")));
        for header in self.existing(&stored.headers)? {
            flags.extend(["-include".to_owned(), header.display().to_string()]);
        }
        let header_folders = self.existing(&stored.header_folders)?;
        Ok(Overrides {
            abi: stored.abi.map(abi).transpose()?,
            flags,
            header_folders,
            kept_flags: stored.kept_flags,
            harmless_flags: stored.harmless_flags,
        })
    }

    /// Refuses any unknown key in the table with this `name`, or in a table within it.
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
            let place = self.place(name.span().start);
            let name = name.into_inner();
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
