//! How much of the C library, as real programs use it, is in evocov's table.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_build::tool;
use evocov_model::{Problem, Result};
use evocov_support::{Imports, Provision, library_row};

use super::table::{Table, number};

const PROGRAMS: &str = "/usr/bin";
const LIBRARIES: [&str; 2] = ["libc.so.6", "libm.so.6"];
const LACKING: &str = "not in the table";
const MOST_NAMED: usize = 20;

pub fn run() -> Result<()> {
    let mut exported = BTreeSet::new();
    for library in LIBRARIES {
        let path = output_of(Command::new("cc").arg(format!("-print-file-name={library}")))?;
        exported.extend(symbols(&[PathBuf::from(path.trim())], "--defined-only")?);
    }
    let programs = programs()?;
    // Each program that imports a name counts once for it.
    let mut weights = BTreeMap::<String, u64>::new();
    for name in symbols(&programs, "--undefined-only")? {
        if exported.contains(&name) {
            *weights.entry(name).or_default() += 1;
        }
    }

    let total: u64 = weights.values().sum();
    let title = format!("Imports from the C library by {} programs in {PROGRAMS}", programs.len());
    let mut table = Table::new(title, &["provided as", "names", "imports", "share"]);
    for kind in BTreeSet::from_iter(weights.keys().map(|name| kind_of(name))) {
        let own = weights.iter().filter(|(name, _)| kind_of(name) == kind);
        let own = Vec::from_iter(own.map(|(_, weight)| *weight));
        let sum: u64 = own.iter().sum();
        let share = format!("{:.1}%", 100.0 * sum as f64 / total as f64);
        table.row(kind, [number(own.len() as u64), number(sum), share]);
    }
    let mut lacking = Vec::from_iter(weights.iter().filter(|(name, _)| kind_of(name) == LACKING));
    lacking.sort_by_key(|(_, weight)| std::cmp::Reverse(**weight));
    let names = Vec::from_iter(lacking.iter().take(MOST_NAMED).map(|(name, _)| name.as_str()));
    println!("{table}\nThe most used that the table lacks: {}.", names.join(", "));
    Ok(())
}

fn kind_of(name: &str) -> &'static str {
    match library_row(name).map(|row| &row.provision) {
        Some(Provision::Pure | Provision::Checked | Provision::Wrapped(_)) => "real",
        Some(Provision::Modelled(_)) => "model",
        Some(Provision::Stub(_)) => "stub",
        None if is_of_runtime(name) => "real",
        None => LACKING,
    }
}

/// Whether it is one of the few names of the C library that the lists for compilers and for C++ allow.
fn is_of_runtime(name: &str) -> bool {
    let mut patterns = Imports::Runtime.words().chain(Imports::Cxx.words());
    patterns.any(|pattern| match pattern.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
        Some((start, endings)) => {
            endings.split('|').any(|end| name.strip_prefix(start) == Some(end))
        }
        None => pattern == name,
    })
}

/// The ELF files of the folder, each once however many names it has.
fn programs() -> Result<Vec<PathBuf>> {
    let folder = Path::new(PROGRAMS);
    let entries = folder.read_dir().map_err(|error| Problem::io("list", folder, &error))?;
    let paths =
        BTreeSet::from_iter(entries.flatten().flat_map(|entry| entry.path().canonicalize()));
    let is_elf = |path: &PathBuf| {
        let mut start = [0; 4];
        let read = std::fs::File::open(path).and_then(|mut file| file.read_exact(&mut start));
        read.is_ok() && start == *b"\x7fELF"
    };
    Ok(paths.into_iter().filter(is_elf).collect())
}

/// The dynamic symbols of each file in turn, without their versions.
fn symbols(files: &[PathBuf], which: &str) -> Result<Vec<String>> {
    let listing =
        output_of(Command::new("nm").args(["--dynamic", "--portability", which]).args(files))?;
    Ok(listing
        .lines()
        .filter_map(|line| line.split([' ', '@']).next())
        .map(str::to_owned)
        .collect())
}

fn output_of(command: &mut Command) -> Result<String> {
    tool::run(command, "list symbols")
        .map_err(|errors| Problem::new("bench imports", errors, "install gcc and binutils"))
}
