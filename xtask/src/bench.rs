//! `cargo xtask bench`: Markdown tables on stdout, progress on stderr.

mod ablation;
mod apt;
mod cases;
mod corpus;
mod database;
mod files;
mod fuzzer;
mod gcov;
mod generate;
mod imports;
mod libfuzzer;
mod speed;
mod strategies;
mod subjects;
mod table;

use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use evocov_model::{Problem, Result};

use crate::packages;
use crate::workspace::Workspace;

#[derive(Args)]
pub struct Options {
    /// What to measure [default: all parts but ablation and imports]
    part: Option<Part>,
    /// Only these cases (names in tests/cases, or paths of C files) or subjects of the corpus;
    /// for ablation, also folders with a compile_commands.json
    names: Vec<String>,
    /// How many seeds the parts strategies, ablation, libfuzzer and speed try
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
    /// For ablation: only this feature, or these together with commas between; may be repeated
    #[arg(long = "feature", value_name = "NAME")]
    features: Vec<String>,
    /// The program to measure [default: a release build of this checkout]
    #[arg(long, value_name = "PATH")]
    evocov: Option<PathBuf>,
    /// More options for `evocov generate`, in every part but speed
    #[arg(last = true, value_name = "GENERATE_OPTION")]
    generate_options: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// Coverage and cost on each case
    Cases,
    /// Each strategy by itself on the cases
    Strategies,
    /// evocov and libFuzzer on the cases that have a harness, scored by gcov
    Libfuzzer,
    /// Real projects from Debian's source packages, scored by gcov
    Corpus,
    /// Executions per CPU-second, beside libFuzzer's
    Speed,
    /// Each stage, operator and special case of the search switched off in turn
    Ablation,
    /// How much of what the programs in /usr/bin import from the C library is in evocov's table
    Imports,
}

impl Options {
    fn parts(&self) -> &[Part] {
        const USUAL: [Part; 5] =
            [Part::Cases, Part::Strategies, Part::Libfuzzer, Part::Corpus, Part::Speed];
        if self.part.is_some() { self.part.as_slice() } else { &USUAL }
    }

    /// The Debian packages that the chosen parts need.
    pub fn packages(&self) -> Result<BTreeSet<String>> {
        let mut needs = [packages::TO_RUN, &["time"]].concat();
        let mut chosen = Vec::new();
        for part in self.parts() {
            match part {
                Part::Cases | Part::Strategies | Part::Imports => {}
                Part::Libfuzzer | Part::Speed => needs.push("libclang-rt-dev"),
                Part::Corpus => chosen.extend(subjects::find(&self.names)?),
                Part::Ablation => {
                    for name in ablation::subject_names(&self.names) {
                        chosen.extend(subjects::find(&[name])?);
                    }
                }
            }
        }
        if !chosen.is_empty() {
            needs.push("dpkg-dev");
        }
        let for_subjects = chosen.into_iter().flat_map(|subject| subject.needs);
        Ok(needs.into_iter().map(str::to_owned).chain(for_subjects).collect())
    }
}

/// What the parts share.
struct Bench<'a> {
    workspace: &'a Workspace,
    options: &'a Options,
    evocov: PathBuf,
    /// Starts empty, so the first run also compiles the worker and the support files.
    cache: tempfile::TempDir,
    failures: Vec<String>,
}

impl Bench<'_> {
    fn seeds(&self) -> std::ops::RangeInclusive<u64> {
        1..=self.options.seeds
    }

    /// A failure is shown at once and counted at the end, so that it does not cost a long run.
    fn attempt<T>(&mut self, name: &str, job: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        eprintln!("bench: {name}");
        let result = job(self).inspect_err(|problem| {
            eprintln!("{problem}");
            self.failures.push(name.to_owned());
        });
        result.ok()
    }
}

pub fn run(workspace: &Workspace, options: &Options) -> Result<()> {
    let evocov = match &options.evocov {
        Some(path) => files::absolute(path)?,
        None => workspace.build_evocov()?,
    };
    let mut bench = Bench {
        workspace,
        options,
        evocov,
        cache: files::temporary_folder()?,
        failures: Vec::new(),
    };
    for part in options.parts() {
        match part {
            Part::Cases => bench.attempt("cases", cases::run),
            Part::Strategies => bench.attempt("strategies", strategies::run),
            Part::Libfuzzer => bench.attempt("libfuzzer", libfuzzer::run),
            Part::Corpus => bench.attempt("corpus", corpus::run),
            Part::Speed => bench.attempt("speed", speed::run),
            Part::Ablation => bench.attempt("ablation", ablation::run),
            Part::Imports => bench.attempt("imports", |_| imports::run()),
        };
    }
    if bench.failures.is_empty() {
        return Ok(());
    }
    Err(Problem::new(
        "cargo xtask bench",
        format_args!("these failed, and are in no total: {}", bench.failures.join(", ")),
        "correct what is reported above, and run them again by part and name",
    ))
}
