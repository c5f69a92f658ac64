//! Builds worker programs: each unit is compiled once with probes and hooks, and linked with the
//! worker's own code and the units that it calls.

mod fallback;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use evocov_build::Scratch;
use evocov_build::{
    Confinement, Purpose, Subject, cached_object, make_file_streams, rename_symbols, tool,
};
use evocov_cache::Key;
use evocov_frontend::Omitted;
use evocov_model::code::Location;
use evocov_model::ids::UnitId;
use evocov_model::syntax::Span;
use evocov_model::{Problem, Result};
use evocov_project::{X86_32, X86_32_REMEDY};
use evocov_support::{MODELS, Provision, library_row};
use rayon::prelude::*;

use crate::glue::{glue, usable_scope};
use crate::runtime::{BOUNDS, HOOK_FLAGS, PREBUILT_RUNTIME, RUNTIME_FLAGS, THUNK_RUNTIME, WORKER};
use crate::target::{FirstGoal, Target};
use fallback::{compile_sparingly, error_lines};

const PREBUILT_OBJECT: &str = "library.o";
const FILE_STREAMS_OBJECT: &str = "file_streams.o";

/// Faults are traced to the code under test through frame pointers.
const COMMON_FLAGS: &str = "-c -fno-pic -fno-pie -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer \
    -fno-stack-protector -fno-color-diagnostics";

pub struct Programs<'a> {
    subject: &'a Subject<'a>,
    clang: PathBuf,
    confinement: Confinement,
    folder: Scratch,
    has_mutants: bool,
    /// The worker's own sources, and the models and stubs that it is linked with.
    sources: Vec<RuntimeSource>,
    /// The objects of those, once they are compiled.
    runtime: OnceLock<Result<Vec<String>>>,
    /// For each wanted unit, once it is compiled: the functions that lack some instrumentation.
    omitted: BTreeMap<UnitId, OnceLock<Result<Omitted>>>,
}

struct RuntimeSource {
    name: &'static str,
    text: String,
}

/// Where in the source an instruction is.
#[derive(Clone, Debug)]
pub struct SourcePlace {
    pub unit: UnitId,
    pub function: String,
    pub location: Location,
    /// The text of the line.
    pub code: String,
}

impl<'a> Programs<'a> {
    /// The `wanted` units must include all that they are linked with. Nothing is compiled yet.
    pub fn new(
        subject: &'a Subject<'a>,
        clang: &Path,
        wanted: &BTreeSet<UnitId>,
        has_mutants: bool,
    ) -> Result<Self> {
        let folder = Scratch::new()?;
        let has_thunks = wanted.iter().any(|unit| subject.units[*unit].language.facts().has_thunks);
        let own = worker_sources(has_thunks, subject.prebuilt.is_used());
        let own = own.into_iter().map(|(name, text)| (name, text.to_owned()));
        let mut sources = Vec::new();
        for (name, text) in own.chain(subject.files(&Purpose::Search)) {
            tool::write(&folder.path().join(name), &text)?;
            if name.ends_with(".c") || name.ends_with(".cpp") {
                sources.push(RuntimeSource { name, text });
            }
        }
        let confinement = Confinement::new(subject, &Purpose::Search);
        if subject.prebuilt.is_used() {
            let mut command = folder.command("cc");
            command.args(subject.model_flags());
            subject
                .prebuilt
                .join(command, &folder.path().join(PREBUILT_OBJECT), &confinement)
                .map_err(|errors| {
                    let cause =
                        format!("it cannot be linked for the search\n{}", tool::excerpt(&errors));
                    Problem::new(
                        subject.prebuilt.archives[0].display(),
                        cause,
                        "name another in `stubs.libraries`",
                    )
                })?;
        }
        if has_thunks && subject.library.has_file_streams {
            let compiler = [vec!["cc".to_owned()], subject.model_flags()].concat();
            let object = folder.path().join(FILE_STREAMS_OBJECT);
            make_file_streams(&folder, folder.path(), compiler, &object, &confinement).map_err(
                |errors| {
                    let cause =
                        format!("its file streams cannot be confined\n{}", tool::excerpt(&errors));
                    Problem::new("libstdc++.a", cause, "run `evocov doctor`")
                },
            )?;
        }
        Ok(Self {
            subject,
            clang: clang.to_owned(),
            confinement,
            folder,
            has_mutants,
            sources,
            runtime: OnceLock::new(),
            omitted: wanted.iter().map(|unit| (*unit, OnceLock::new())).collect(),
        })
    }

    /// Compiles the worker's own sources, unless that has been done. Call it before `target`.
    pub fn compile_runtime(&self) -> Result<()> {
        // Not within `get_or_init`: a thread that waits for the others may take up any task.
        if self.runtime.get().is_none() {
            let sources = self.sources.par_iter().with_max_len(1);
            let parent = tracing::Span::current();
            let objects = sources.map(|source| {
                let _span = tracing::info_span!(parent: &parent, "part").entered();
                self.runtime_object(source.name, &source.text)
            });
            let objects = objects.collect();
            self.runtime.get_or_init(|| objects);
        }
        self.runtime().map(drop)
    }

    /// Compiles a wanted unit with its probes, unless that has been done. `omitted` and `target` say
    /// if it has failed.
    pub fn instrument(&self, unit: UnitId) {
        if self.omitted[&unit].get().is_none() {
            let omitted = self.unit_object(unit, self.has_mutants);
            self.omitted[&unit].get_or_init(|| omitted);
        }
    }

    fn runtime(&self) -> Result<&Vec<String>> {
        self.runtime.get().expect("the runtime is compiled first").as_ref().map_err(Problem::clone)
    }

    fn compiler(&self) -> Command {
        let mut command = self.folder.command(&self.clang);
        command.current_dir(self.folder.path()).args(COMMON_FLAGS.split_whitespace());
        command
    }

    fn runtime_object(&self, source: &str, text: &str) -> Result<String> {
        let key = (Key::of_program(&self.clang), source, text, self.subject.model_flags());
        let object = format!("{source}.o");
        let (path, make) =
            (self.folder.path().join(&object), || self.compile_source(source, &object));
        cached_object(self.subject.cache, &key, &path, || true, make).map(|()| object.clone())
    }

    fn compile_source(&self, source: &str, object: &str) -> Result<()> {
        let mut command = self.compiler();
        // Models touch the memory of the code under test, and stubs.c has stand-ins for its variables.
        let is_model = source == "evocov_seams.c" || MODELS.iter().any(|(name, _)| *name == source);
        let is_checked = source == "stubs.c" || is_model;
        command.args(if is_checked { HOOK_FLAGS } else { RUNTIME_FLAGS }.split_whitespace());
        command.args(source.ends_with(".cpp").then_some("-std=gnu++14"));
        let model = self.subject.model_flags();
        command.args(&model).args(&X86_32::of(&model).compile);
        tool::run(command.args([source, "-o", object]), "compile").map_err(|errors| {
            let cause = format!("it cannot compile evocov's {source}\n{}", tool::excerpt(&errors));
            Problem::new(
                self.clang.display(),
                cause,
                if self.subject.units[0].is_32_bit() {
                    X86_32_REMEDY
                } else {
                    "run `evocov doctor`; the search needs an x86-64 Linux host"
                },
            )
        })?;
        if is_model {
            let checked = |name: &str, _| {
                library_row(name)
                    .is_some_and(|row| row.provision == Provision::Checked)
                    .then(|| (format!("evocov_checked_{name}"), false))
            };
            rename_symbols(&self.folder.path().join(object), checked)
                .map_err(|errors| Problem::new(object, errors, "run `evocov doctor`"))?;
        }
        Ok(())
    }

    fn unit_object(&self, unit: UnitId, has_mutants: bool) -> Result<Omitted> {
        let (cache, glue) = (
            self.subject.cache,
            self.subject
                .remembered(&("glue", unit), || glue(self.subject, unit, &Omitted::default())),
        );
        let key = Key::of(&(
            "probed",
            self.subject.parsed[unit].key,
            has_mutants,
            &glue,
            self.subject.rules.tolerating_flags(),
        ));
        let object = self.folder.path().join(format!("{unit}.o"));
        let mut entry = cache.entry(&key);
        let (omitted, bytes): (Omitted, Vec<u8>) = match entry.value() {
            Some(compiled) => compiled,
            None => {
                let omitted = self.compile_unit(unit, has_mutants, &glue)?;
                let bytes =
                    std::fs::read(&object).map_err(|error| Problem::io("read", &object, &error))?;
                let compiled = (omitted, bytes);
                entry.store(&compiled);
                compiled
            }
        };
        tool::write(&object, bytes)?;
        let confined = self.confinement.confine(&object, self.subject.units[unit].language);
        confined.map_err(|errors| not_compiled(&self.subject.units[unit].path, &errors))?;
        Ok(omitted)
    }

    fn compile_unit(&self, unit: UnitId, has_mutants: bool, whole_glue: &str) -> Result<Omitted> {
        let (parsed, file) = (self.subject.parsed[unit], format!("{unit}.c"));
        let mut least = Omitted::default();
        for (number, function) in parsed.code.functions.iter().enumerate() {
            if function.is_naked {
                least.spare_all(number);
            } else if !has_mutants {
                least.mutants.insert(number);
            }
        }
        let compile = |omitted: &Omitted| {
            // As a system header, which is how the frontend has read it.
            let mut text = format!("# 1 \"{file}\" 3\n").into_bytes();
            text.extend(parsed.instrument(omitted));
            text.extend(parsed.thunks.bytes());
            if omitted.references.is_empty() {
                text.extend(whole_glue.bytes());
            } else {
                text.extend(glue(self.subject, unit, omitted).bytes());
            }
            tool::write(&self.folder.path().join(&file), text).map_err(|problem| problem.cause)?;
            let mut command = self.unit_compiler(unit);
            tool::run(command.args([&file, "-o", &format!("{unit}.o")]), "compile").map(drop)
        };
        compile_sparingly(parsed, &file, &least, compile).map_err(|errors| {
            let place = error_lines(&file, &errors).next().and_then(|line| parsed.locate(line));
            let place = place
                .map_or(self.subject.units[unit].path.clone(), |location| location.to_string());
            not_compiled(&place, &errors)
        })
    }

    fn unit_compiler(&self, unit: UnitId) -> Command {
        let (own, mut command) = (self.subject.units[unit], self.compiler());
        command.arg(format!("-D__EVOCOV_FIRST_GOAL=evocov_first_goal_{unit}"));
        command.args(&self.subject.parsed[unit].flags).args(HOOK_FLAGS.split_whitespace());
        command.args(self.subject.rules.tolerating_flags()).arg("-Ui386");
        let headers = own.language.facts().probe_headers;
        command
            .arg(own.language_flag())
            .args(headers.iter().flat_map(|header| ["-include", header]));
        command
    }

    pub fn omitted(&self, unit: UnitId) -> Result<&Omitted> {
        let omitted = self.omitted[&unit].get().expect("a unit is instrumented before it is used");
        omitted.as_ref().map_err(Problem::clone)
    }

    /// Links the worker for one unit, and starts it once to learn its addresses.
    pub fn target(&self, unit: UnitId) -> Result<Target<'a>> {
        let (linkage, name) = (&self.subject.linkage, &self.subject.units[unit].name);
        let units = Vec::from_iter(linkage.linked(unit));
        let omitted = self.omitted(unit)?;
        if let Some(broken) = units.iter().find(|other| self.omitted(**other).is_err()) {
            let cause = format!(
                "it is linked with {}, which does not compile for the search",
                self.subject.units[*broken].name
            );
            return Err(Problem::new(
                name,
                cause,
                "fix that unit, or leave it out of the database to have it stubbed",
            ));
        }
        let program = self.folder.path().join(format!("worker_{unit}"));
        let facts = self.subject.units[unit].language.facts();
        let has_library =
            units.iter().any(|unit| self.subject.prebuilt.is_used_by(self.subject.codes[*unit]));
        let has_file_streams = facts.has_thunks && self.subject.library.has_file_streams;
        let (all, needed) =
            (worker_sources(true, true), worker_sources(facts.has_thunks, has_library));
        let is_of = |sources: &[(&str, &str)], object: &str| {
            sources.iter().any(|(name, _)| object.strip_suffix(".o") == Some(name))
        };
        // Any driver will do, and clang's takes longer to start than the linker does to link.
        let mut command = self.folder.command("cc");
        command
            .current_dir(self.folder.path())
            .args(tool::quick_linker())
            .args(self.subject.model_flags())
            .args(&X86_32::of(&self.subject.model_flags()).link)
            .args(units.iter().map(|unit| format!("{unit}.o")))
            .args(has_library.then_some(PREBUILT_OBJECT))
            .args(has_file_streams.then_some(FILE_STREAMS_OBJECT))
            .args(
                self.runtime()?
                    .iter()
                    .filter(|object| is_of(&needed, object) || !is_of(&all, object)),
            )
            .args(facts.link_flags);
        command.args([
            "-no-pie",
            "-Wl,-z,now",
            "-lm",
            &format!("-Wl,--defsym=evocov_unit=evocov_unit_{unit}"),
        ]);
        // Goals are numbered within each program, so that a search costs no more in a larger project.
        let (mut goal_count, mut first_goals) = (0, Vec::new());
        for unit in &units {
            command.arg(format!("-Wl,--defsym=evocov_first_goal_{unit}={goal_count}"));
            first_goals.push(FirstGoal { unit: *unit, number: goal_count });
            goal_count += self.subject.codes[*unit].goals.len() as u32;
        }
        command.args(linkage.has_duplicates(unit).then_some("-Wl,--allow-multiple-definition"));
        tool::run(command.arg("-o").arg(&program), "link").map_err(|errors| {
            let cause = format!("it cannot be linked for the search\n{}", tool::excerpt(&errors));
            Problem::new(
                name,
                cause,
                "check that the database lists the sources that it depends on",
            )
        })?;
        let scope = usable_scope(self.subject, unit, omitted);
        let channels = self.subject.channels(&scope);
        let target = Target::load(scope, channels, first_goals, goal_count, program);
        target.map_err(|problem| Problem { place: name.clone(), ..problem })
    }

    /// The source of each instruction, if it is in the code under test.
    pub fn locate(&self, target: &Target, addresses: &[u32]) -> Result<Vec<Option<SourcePlace>>> {
        let distinct: Vec<_> = BTreeSet::from_iter(addresses).into_iter().copied().collect();
        let mut by_unit = BTreeMap::<UnitId, (Vec<u32>, Vec<u32>)>::new();
        for chunk in distinct.chunks(4096) {
            let mut command = Command::new("addr2line");
            command
                .args(["--basenames", "-e"])
                .arg(&target.program)
                .args(chunk.iter().map(|address| format!("{address:x}")));
            let answers = tool::run(&mut command, "find source lines")
                .map_err(|errors| Problem::new("addr2line", errors, "run `evocov doctor`"))?;
            for (address, answer) in chunk.iter().zip(answers.lines()) {
                let numbers = answer.split(' ').next().and_then(|part| part.split_once(".c:"));
                if let Some((unit, line)) = numbers.and_then(|(unit, line)| {
                    unit.parse().ok().map(UnitId::new).zip(line.parse::<u32>().ok())
                }) {
                    by_unit.entry(unit).or_default().extend([(*address, line)]);
                }
            }
        }
        let mut places = BTreeMap::new();
        for (unit, (addresses, lines)) in by_unit {
            places.extend(addresses.into_iter().zip(self.locate_lines(unit, &lines)));
        }
        Ok(addresses.iter().map(|address| places.get(address).cloned().flatten()).collect())
    }

    /// The line on which a part of a unit's text starts.
    pub fn locate_span(&self, unit: UnitId, span: Span) -> Option<SourcePlace> {
        self.locate_lines(unit, &[self.subject.parsed[unit].line_of(span)]).pop()?
    }

    /// The lines are those of the unit's instrumented text.
    fn locate_lines(&self, unit: UnitId, lines: &[u32]) -> Vec<Option<SourcePlace>> {
        let parsed = self.subject.parsed[unit];
        let place = |(line, code): (&u32, String)| {
            let (function, location) = parsed.function_at(*line).zip(parsed.locate(*line))?;
            let (function, location, code) = match parsed.code.wrapped_by(function) {
                Some((own, contract)) => {
                    let clause = contract.clauses.iter().find(|clause| clause.line == *line);
                    let text = clause.map(|clause| clause.text.clone()).unwrap_or_default();
                    (own, own.location.clone(), text)
                }
                None => (&parsed.code.functions[function], location, code),
            };
            Some(SourcePlace { unit, function: function.name().to_owned(), location, code })
        };
        lines.iter().zip(parsed.original_lines(lines)).map(place).collect()
    }

    /// The head of the function that the unit `own` calls by this name, which another unit may define.
    pub fn locate_function(&self, own: UnitId, name: &str) -> Option<SourcePlace> {
        let all = (0..self.subject.codes.len()).map(UnitId::new);
        for unit in std::iter::once(own).chain(all) {
            if let Some(function) = self.subject.codes[unit].function(name)
                && (unit == own || !function.declaration.is_static)
            {
                let (function, location) = (name.to_owned(), function.location.clone());
                return Some(SourcePlace { unit, function, location, code: String::new() });
            }
        }
        None
    }
}

/// In the order in which they are linked.
fn worker_sources(has_thunks: bool, has_library: bool) -> Vec<(&'static str, &'static str)> {
    let groups = [
        (has_thunks || has_library, BOUNDS),
        (has_thunks, THUNK_RUNTIME),
        (true, WORKER),
        (has_library, PREBUILT_RUNTIME),
    ];
    groups
        .into_iter()
        .filter(|(is_needed, _)| *is_needed)
        .flat_map(|(_, files)| files.iter().copied())
        .collect()
}

fn not_compiled(place: &str, errors: &str) -> Problem {
    let cause = format!("clang cannot compile it for the search\n{}", tool::excerpt(errors));
    Problem::new(place, cause, "make it compile for this machine, or leave it out of the database")
}
