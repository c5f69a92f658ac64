//! A replica is one of the project's programs, built again so that it reports its calls.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_build::Scratch;
use evocov_build::tool;
use evocov_frontend::{Omitted, Parsed};
use evocov_model::code::SUBJECT_MAIN;
use evocov_model::{Problem, Result, reach};
use rayon::prelude::*;

const LIBRARY: [(&str, &str); 4] = [
    ("protocol.h", include_str!("../../worker/protocol.h")),
    ("capture.c", include_str!("../../worker/capture.c")),
    ("arguments.c", include_str!("../../worker/arguments.c")),
    ("probes.h", include_str!("../../worker/probes.h")),
];

/// A unit that may be part of a program, whether or not it gets tests.
pub struct CapturedUnit<'a> {
    pub source: &'a Path,
    pub parsed: &'a Parsed,
    /// Those that the project's build makes of it.
    pub objects: &'a [PathBuf],
}

impl CapturedUnit<'_> {
    /// Tells apart sources of one name, by what a program made from this one would show. More is better.
    fn traces_in(&self, program: &Path, bytes: &[u8]) -> impl Ord + use<> {
        let has = |text: &[u8]| memchr::memmem::find(bytes, text).is_some();
        // As CMake and Meson name the folder of a target's objects.
        let folders =
            ["dir", "p"].map(|suffix| PathBuf::from(format!("{}.{suffix}", program.display())));
        let mut objects = self.objects.iter().flat_map(|object| object.iter());
        let is_built_for_it = objects
            .any(|component| folders.iter().any(|folder| folder.file_name() == Some(component)));
        let reaches = reach::reaches(&self.parsed.code);
        let strings = BTreeSet::from_iter(reaches.iter().flat_map(|reach| &reach.literals.strings));
        let (found, missing): (Vec<_>, Vec<_>) =
            strings.into_iter().partition(|string| has(string.trim_ascii_end()));
        (
            is_built_for_it,
            found.len() as isize - missing.len() as isize,
            self.source.parent() == program.parent(),
        )
    }
}

/// Addresses by name, and for what is static by source file too.
#[derive(Default)]
pub(super) struct Symbols {
    files: BTreeSet<String>,
    addresses: BTreeMap<(String, String), u64>,
}

impl Symbols {
    /// None for a script or a stripped program.
    fn of(program: &Path) -> Self {
        let listing = tool::run(
            Command::new("nm").args(["--debug-syms", "--no-sort", "--defined-only"]).arg(program),
            "list symbols",
        );
        let (mut symbols, mut file) = (Self::default(), "");
        for line in listing.as_deref().unwrap_or_default().lines() {
            let [address, kind, name] = Vec::from_iter(line.splitn(3, ' '))[..] else { continue };
            if kind == "a" {
                file = name.rsplit('/').next().unwrap_or(name);
                symbols.files.insert(file.to_owned());
            } else if let Ok(address) = u64::from_str_radix(address, 16) {
                let owner = if kind.chars().all(char::is_lowercase) { file } else { "" };
                symbols.addresses.insert((owner.to_owned(), name.to_owned()), address);
            }
        }
        symbols
    }

    /// In a replica, as one of its parts sees the name.
    pub fn address(&self, part: usize, name: &str) -> Option<u64> {
        self.seen_from(&format!("{part}.c"), name)
    }

    fn seen_from(&self, file: &str, name: &str) -> Option<u64> {
        [file, ""]
            .into_iter()
            .find_map(|owner| self.addresses.get(&(owner.to_owned(), name.to_owned())))
            .copied()
    }

    /// Whether the program was built from a file of this name, and how many of its functions it has.
    fn likeness(&self, part: &CapturedUnit) -> (bool, usize) {
        let file = part.source.file_name().unwrap_or_default().to_string_lossy();
        let functions = part.parsed.code.functions.iter();
        (
            self.files.contains(&*file),
            functions.filter(|function| self.seen_from(&file, function.name()).is_some()).count(),
        )
    }
}

pub(super) struct Replicas<'a> {
    pub parts: Vec<CapturedUnit<'a>>,
    clang: &'a Path,
    folder: Scratch,
    first_goals: Vec<u32>,
    compiled: BTreeMap<usize, Result<()>>,
    /// By the program that was started; `None` if it is not the project's.
    by_program: BTreeMap<PathBuf, Option<PathBuf>>,
    /// By replica.
    pub symbols: BTreeMap<PathBuf, Symbols>,
}

impl<'a> Replicas<'a> {
    pub fn new(parts: Vec<CapturedUnit<'a>>, clang: &'a Path) -> Result<Self> {
        let counts = parts.iter().map(|part| part.parsed.code.goals.len() as u32);
        let first_goals =
            counts.scan(0, |next, count| Some(std::mem::replace(next, *next + count))).collect();
        let (compiled, by_program, symbols) = Default::default();
        let replicas = Self {
            parts,
            clang,
            folder: Scratch::new()?,
            first_goals,
            compiled,
            by_program,
            symbols,
        };
        for (name, text) in LIBRARY {
            tool::write(&replicas.folder.path().join(name), text)?;
        }
        let mut command = replicas.compiler();
        command
            .args([
                "-O1",
                "-U_FORTIFY_SOURCE",
                "-shared",
                "-fPIC",
                "capture.c",
                "arguments.c",
                "-o",
            ])
            .arg(replicas.library());
        tool::run(&mut command, "compile and link")
            .map_err(|errors| Problem::new(clang.display(), errors, "run `evocov doctor`"))?;
        Ok(replicas)
    }

    pub fn library(&self) -> PathBuf {
        self.folder.path().join("capture.so")
    }

    fn compiler(&self) -> Command {
        let mut command = Command::new(self.clang);
        command.current_dir(self.folder.path());
        command
    }

    /// The part and the function that a goal is the entry of.
    pub fn function(&self, goal: u64) -> Option<(usize, usize)> {
        let part =
            self.first_goals.partition_point(|first| u64::from(*first) <= goal).checked_sub(1)?;
        let mut functions = self.parts[part].parsed.code.functions.iter();
        Some((
            part,
            functions.position(|function| {
                u64::from(self.first_goals[part] + function.goals.start) == goal
            })?,
        ))
    }

    pub fn replica_of(&mut self, program: &Path) -> Result<Option<PathBuf>> {
        if !self.by_program.contains_key(program) && !self.symbols.contains_key(program) {
            let replica = self.build(program)?;
            self.symbols.extend(replica.iter().map(|path| (path.clone(), Symbols::of(path))));
            self.by_program.insert(program.to_owned(), replica);
        }
        Ok(self.by_program.get(program).cloned().flatten())
    }

    /// The database does not say what a program is linked from, but the program's symbols do.
    fn build(&mut self, program: &Path) -> Result<Option<PathBuf>> {
        let symbols = Symbols::of(program);
        let mut order = Vec::from_iter(0..self.parts.len());
        order.sort_by_cached_key(|part| Reverse(symbols.likeness(&self.parts[*part])));
        let (mains, others): (Vec<_>, Vec<_>) = order
            .into_iter()
            .partition(|part| self.parts[*part].parsed.code.function("main").is_some());
        let Some(main) = self.main_of(program, &symbols, mains)? else { return Ok(None) };
        let mut all = Vec::from_iter([main].into_iter().chain(others));
        let due = all.par_iter().filter(|part| !self.compiled.contains_key(part));
        let parent = tracing::Span::current();
        let compile = |part: &usize| {
            let _span = tracing::info_span!(parent: &parent, "part").entered();
            (*part, self.compile(*part))
        };
        let compiled: Vec<_> = due.map(compile).collect();
        self.compiled.extend(compiled);
        self.compiled[&main].clone()?;
        // A part that does not compile matters only if the program needs it.
        let is_suspect = |part: &&usize| symbols.likeness(&self.parts[**part]).0;
        let suspect =
            all.iter().filter(is_suspect).find_map(|part| self.compiled[part].clone().err());
        all.retain(|part| self.compiled[part].is_ok());

        let replica = self.folder.path().join(format!("replica_{}", self.symbols.len()));
        let (archive, objects) =
            (replica.with_extension("a"), all[1..].iter().map(|part| format!("{part}.o")));
        let mut linker = self.compiler();
        linker
            .arg(format!("{main}.o"))
            .arg(&archive)
            .arg(self.library())
            .args(self.libraries(program));
        linker.args(all.iter().map(|part| {
            format!("-Wl,--defsym=evocov_first_goal_{part}={}", self.first_goals[*part])
        }));
        linker.args(["-no-pie", "-lm", "-Wl,--allow-multiple-definition", "-o"]).arg(&replica);
        tool::run(
            Command::new("ar")
                .current_dir(self.folder.path())
                .arg("qcs")
                .arg(&archive)
                .args(objects),
            "archive",
        )
        .and_then(|_| tool::run(&mut linker, "link"))
        .map_err(|errors| {
            let cause =
                format!("it cannot be linked again with probes\n{}", tool::excerpt(&errors));
            Problem::new(
                program.display(),
                cause,
                "have all of its sources in the database, and all in C",
            )
        })
        .map_err(|problem| suspect.unwrap_or(problem))?;
        replica.canonicalize().map(Some).map_err(|error| Problem::io("read", &replica, &error))
    }

    /// `mains` are sorted by their likeness.
    fn main_of(
        &self,
        program: &Path,
        symbols: &Symbols,
        mut mains: Vec<usize>,
    ) -> Result<Option<usize>> {
        let likeness = |part: &usize| symbols.likeness(&self.parts[*part]);
        let Some(best) = mains.first().map(likeness).filter(|(has_file, _)| *has_file) else {
            return Ok(None);
        };
        mains.retain(|part| likeness(part) == best);
        let bytes = std::fs::read(program).map_err(|error| Problem::io("read", program, &error))?;
        let traces = |part: &usize| self.parts[*part].traces_in(program, &bytes);
        mains.sort_by_cached_key(|part| Reverse(traces(part)));
        let source = |part: usize| self.parts[part].source;
        match mains[..] {
            [a, b, ..] if traces(&a) == traces(&b) && source(a) != source(b) => Err(Problem::new(
                program.display(),
                format!(
                    "its `main` could be that of {} or of {}",
                    source(a).display(),
                    source(b).display()
                ),
                "leave the other out of the database",
            )),
            _ => Ok(mains.first().copied()),
        }
    }

    fn compile(&self, number: usize) -> Result<()> {
        let (CapturedUnit { source, parsed, .. }, file) =
            (&self.parts[number], format!("{number}.c"));
        let omitted = Omitted {
            probes: BTreeSet::from_iter(0..parsed.code.functions.len()),
            seams: true,
            ..Omitted::default()
        };
        tool::write(&self.folder.path().join(&file), parsed.instrument(&omitted))?;
        let mut command = self.compiler();
        command.args(&parsed.flags).args([
            "-c", "-O0", "-w", "-fno-pie", "-Ulinux", "-Uunix", "-include", "probes.h", &file,
        ]);
        command
            .arg(format!("-D{SUBJECT_MAIN}=main"))
            .arg(format!("-D__EVOCOV_FIRST_GOAL=evocov_first_goal_{number}"));
        tool::run(&mut command, "compile").map(drop).map_err(|errors| {
            let cause = format!("clang cannot compile it with probes\n{}", tool::excerpt(&errors));
            Problem::new(
                source.display(),
                cause,
                "make it compile for this machine, or leave it out of the database",
            )
        })
    }

    /// The options that link a program's shared libraries. One that is not found may be the project's.
    fn libraries(&self, program: &Path) -> Vec<String> {
        let headers = tool::run(
            Command::new("objdump").arg("--private-headers").arg(program),
            "list libraries",
        )
        .unwrap_or_default();
        let values = |tag: &'static str| {
            headers.lines().filter_map(move |line| Some(line.trim().strip_prefix(tag)?.trim()))
        };
        let origin = program.parent().unwrap_or(program).to_string_lossy();
        let folders = values("RUNPATH").chain(values("RPATH")).flat_map(|list| list.split(':'));
        let folders = Vec::from_iter(folders.map(|folder| folder.replace("$ORIGIN", &origin)));
        let find = |name: &str| {
            let system = tool::run(
                self.compiler().arg(format!("-print-file-name={name}")),
                "find a library",
            );
            let mut paths = folders
                .iter()
                .map(|folder| format!("{folder}/{name}"))
                .chain(system.map(|path| path.trim().to_owned()));
            paths.find(|path| Path::new(path).is_absolute() && Path::new(path).exists())
        };
        let run_paths = folders
            .iter()
            .flat_map(|folder| ["-Xlinker", "-rpath", "-Xlinker", folder].map(String::from));
        let needed = values("NEEDED").filter(|name| !name.contains("san.so")).filter_map(find);
        ["-Wl,--as-needed".to_owned()].into_iter().chain(needed).chain(run_paths).collect()
    }
}
