//! Builds and runs tests with one toolchain, as the emitted project would but without CMake.

use std::collections::HashMap;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use evocov_cache::Key;
use evocov_link::Scratch;
use evocov_link::{Confinement, Purpose, Subject, cached_object, tool};
use evocov_model::binding::Bindings;
use evocov_model::case::{Expected, Test};
use evocov_model::code::Abi;
use evocov_model::difference::toolchain_macro;
use evocov_model::results::{CaseResult, Verdict};
use evocov_model::{Problem, Result};
use evocov_project::{Toolchain, X86_32, X86_32_REMEDY};
use evocov_sandbox::{Role, Streams};
use rayon::prelude::*;

use crate::copies::Copies;
use crate::expression::Writer;
use crate::platform::Platform;
use crate::project::Layout;
use crate::settings::Settings;
use crate::source::Contents;
use crate::{observe, output, source};

/// How long a test's calls take and the unit of that, or else why that is not known.
pub type Time = std::result::Result<(u64, String), Box<CaseResult>>;

/// Each test has a limit on processor time. This one is for a program that blocks.
const PATIENCE: Duration = Duration::from_secs(120);

/// Test programs run here with fixed addresses, and elsewhere with random ones. Moving the stack so
/// far changes the sign of an address that is cut to 16 bits.
const STACK_SHIFT: usize = 0x8000;

/// A file, or what the compiler said instead.
type Built = std::result::Result<PathBuf, String>;
/// A source, the unit whose code it holds, and further flags.
type Recipe = (PathBuf, Option<usize>, String);
/// An object's number, and the object once it has been built.
type Slot = (usize, Arc<OnceLock<Built>>);

pub struct Builder<'a> {
    layout: Layout<'a>,
    toolchain: Toolchain,
    /// Objects that several programs use, each built when first needed.
    objects: Mutex<HashMap<Recipe, Slot>>,
    confinement: Confinement,
    /// Without any unit's flags. `None` if the compiler will not say.
    machine: OnceLock<Option<Platform>>,
    /// Of the compiler and of what all objects are compiled with, if they may be cached.
    cached_as: Option<Key>,
    scratch: Scratch,
}

impl<'a> Builder<'a> {
    pub fn new(
        subject: &'a Subject<'a>,
        mut toolchain: Toolchain,
        settings: Settings<'a>,
        purpose: &Purpose,
    ) -> Result<Self> {
        let folder = Scratch::new()?;
        let layout = Layout::create(subject, folder.path(), settings, purpose)?;
        for (name, text) in evocov_support::PROBING {
            tool::write(&layout.folder.join("support").join(name), text)?;
        }
        if toolchain.is_named {
            toolchain.flags.push(format!("-D{}", toolchain_macro(&toolchain.name)));
        }
        // On a 32-bit target, Unity's 64-bit assertions fail without this.
        toolchain.flags.insert(0, "-DUNITY_SUPPORT_64=".to_owned());
        let ((objects, machine), confinement) =
            (Default::default(), Confinement::new(subject, purpose));
        Ok(Self {
            layout,
            toolchain,
            objects,
            confinement,
            machine,
            cached_as: None,
            scratch: folder,
        })
    }

    /// Keeps objects for later runs. That is only for flags of our own: the user's could name files
    /// that nobody watches, or ask for further outputs.
    pub(crate) fn cached(self) -> Self {
        let (compiler, flags) = (&self.toolchain.compiler, &self.toolchain.flags);
        let version = tool::run(Command::new(compiler).arg("--version"));
        let key = Key::of(&(
            Key::of_program(compiler),
            version,
            flags,
            self.subject().model_flags(),
            self.layout.settings.key(),
        ));
        Self { cached_as: Some(key), ..self }
    }

    /// Puts the program of a unit's tests at `path`.
    pub(crate) fn install(&self, unit: usize, tests: &[&Test], path: &Path) -> Result<()> {
        let file = self.layout.file_name(unit);
        tool::write(
            &self.layout.folder.join(&file),
            self.layout.test_file(unit, &file, tests, Contents::Tests)?,
        )?;
        let program = self.build(unit, Contents::Tests, "").map_err(|errors| {
            let cause = format!("its tests cannot be built\n{}", tool::excerpt(&errors));
            Problem::new(
                &self.subject().units[unit].name,
                cause,
                "`evocov check` tells which test is at fault",
            )
        })?;
        // A program that is running cannot be overwritten.
        let _ = std::fs::remove_file(path);
        std::fs::copy(program, path).map(drop).map_err(|error| Problem::io("write", path, &error))
    }

    pub fn subject(&self) -> &'a Subject<'a> {
        self.layout.subject
    }

    pub fn toolchain(&self) -> &Toolchain {
        &self.toolchain
    }

    /// The data model that the unit is built for.
    pub fn abi(&self, unit: usize) -> Option<Abi> {
        self.platform(unit)?.abi()
    }

    pub(crate) fn platform(&self, unit: usize) -> Option<Platform> {
        Platform::probe(&self.toolchain, &self.unit_flags(unit))
    }

    /// Builds and runs a program that does nothing, so that a toolchain that cannot is one problem
    /// and not a failure of every test.
    pub fn try_out(&self) -> Result<()> {
        let (toolchain, program) = (&self.toolchain, self.layout.folder.join("trial"));
        let place = format!("toolchain {}", toolchain.name);
        let mut command = self.scratch.command(&toolchain.compiler);
        let sources = ["evocov_trial.c", "evocov_cortex_m.c"]
            .map(|it| self.layout.folder.join("support").join(it));
        command
            .arg("-xc")
            .args(sources)
            .args(self.toolchain_flags(false))
            .args(self.model_flags())
            .args(self.link_flags());
        command.arg("-iquote").arg(&self.layout.unity);
        tool::run(command.args(["-w", "-o"]).arg(&program)).map_err(|errors| {
            let cause = format!("it cannot build an empty program\n{}", tool::excerpt(&errors));
            let remedy = match self.model_flags().iter().any(|it| it == "-m32") {
                true => X86_32_REMEDY,
                false => "correct its flags, or install the C library of its target",
            };
            Problem::new(&place, cause, remedy)
        })?;
        let printed = self.execute(&program, 0).unwrap_or_else(|problem| problem.cause);
        if printed.contains("evocov-trial-ran") {
            return Ok(());
        }
        let cause = format!("its programs do not run here\n{}", tool::excerpt(&printed));
        let remedy = "give it a runner that can run them, such as \"qemu-ppc -L /usr/powerpc-linux-gnu\"; \
                      -static spares it the target's libraries";
        Err(Problem::new(place, cause.trim_end(), remedy))
    }

    /// One result for each test, in order. A test that is stale or does not compile fails alone.
    pub fn run(&self, unit: usize, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        self.run_with(unit, tests, "")
    }

    /// The same with further flags, separated by spaces.
    pub fn run_with(&self, unit: usize, tests: &[&Test], flags: &str) -> Result<Vec<CaseResult>> {
        let mut results = self.run_as(Contents::Tests, unit, tests, flags, &[0])?;
        for (result, test) in results.iter_mut().zip(tests).filter(|_| self.toolchain.is_named) {
            result.has_difference = test.difference(&self.toolchain.name).is_some();
        }
        Ok(results)
    }

    /// As `run`, but a test passes only if it does so with the stack at another address too.
    pub(crate) fn run_twice(&self, unit: usize, tests: &[&Test]) -> Result<Vec<CaseResult>> {
        self.run_as(Contents::Tests, unit, tests, "", &[0, STACK_SHIFT])
    }

    /// For each test that runs to its end, what the places that were recorded hold.
    pub fn observe(&self, unit: usize, tests: &[&Test]) -> Result<Vec<Option<Expected>>> {
        let scope = self.layout.subject.scope(unit);
        if scope.code.cxx.is_some() {
            return Ok(vec![None; tests.len()]);
        }
        let read = |(test, result): (&&Test, CaseResult)| {
            let bindings = Bindings { scope: &scope, scenario: &test.scenario };
            let writer =
                Writer { bindings, aligns_inputs: false, may_call_stubs: false, uses_libm: false };
            (result.verdict == Verdict::Passed)
                .then(|| observe::read(writer, &test.expected, &result.detail))?
        };
        Ok(tests
            .iter()
            .zip(self.run_as(Contents::Observations, unit, tests, "", &[0])?)
            .map(read)
            .collect())
    }

    pub fn time(&self, unit: usize, tests: &[&Test]) -> Result<Vec<Time>> {
        let read = |result: CaseResult| {
            let printed = result
                .detail
                .lines()
                .find_map(|it| it.strip_prefix("evocov-time ")?.trim().split_once(' '));
            printed
                .and_then(|(count, unit)| Some((count.parse().ok()?, unit.to_owned())))
                .ok_or_else(|| Box::new(result))
        };
        Ok(self.run_as(Contents::Timings, unit, tests, "", &[0])?.into_iter().map(read).collect())
    }

    fn run_as(
        &self,
        contents: Contents,
        unit: usize,
        tests: &[&Test],
        flags: &str,
        stack_shifts: &[usize],
    ) -> Result<Vec<CaseResult>> {
        let scope = self.layout.subject.scope(unit);
        let stale = |test: &&Test| {
            source::check(&scope, test)
                .err()
                .map(|misfit| output::result(test, Verdict::Stale, misfit, ""))
        };
        let mut results: Vec<_> = tests.iter().map(stale).collect();
        while results.iter().any(Option::is_none) {
            let (waiting, places): (Vec<_>, Vec<_>) = tests
                .iter()
                .zip(&mut results)
                .filter(|(_, result)| result.is_none())
                .map(|(test, result)| (*test, result))
                .unzip();
            let file = self.layout.file_name(unit);
            let text = self.layout.test_file(unit, &file, &waiting, contents)?;
            tool::write(&self.layout.folder.join(&file), &text)?;
            let found = match self.build(unit, contents, flags) {
                Ok(program) => {
                    let mut worst = vec![None::<CaseResult>; waiting.len()];
                    for shift in stack_shifts {
                        let printed = self.execute(&program, *shift)?;
                        let results = output::results(&file, &text, &printed, &waiting);
                        for (worst, result) in worst.iter_mut().zip(results) {
                            *worst = worst
                                .take()
                                .filter(|it| it.verdict != Verdict::Passed)
                                .or(Some(result));
                        }
                    }
                    let _ = std::fs::remove_file(program);
                    worst
                }
                Err(errors) => output::not_built(&file, &text, &errors, &waiting),
            };
            places.into_iter().zip(found).for_each(|(place, result)| *place = result);
        }
        Ok(results.into_iter().flatten().collect())
    }

    fn build(&self, unit: usize, contents: Contents, flags: &str) -> Built {
        let (layout, linkage) = (&self.layout, &self.layout.subject.linkage);
        let others = linkage.closure(unit).into_iter();
        let others =
            others.map(|it| (Copies::new(layout, it).source(), Some(it), flags.to_owned()));
        let observer = match contents {
            Contents::Observations => Some(&"evocov_observe.c"),
            Contents::Timings => Some(&"evocov_timing.c"),
            _ => None,
        };
        let is_cxx = layout.subject.units[unit].is_cxx;
        let support =
            layout.support.iter().chain(observer).chain(is_cxx.then_some(&"evocov_gtest.cpp"));
        let support = support.map(|name| layout.folder.join("support").join(name));
        // Our own files heed only macros of their own, so they are not built anew for other flags.
        let own_flags =
            Vec::from_iter(flags.split(' ').filter(|it| it.starts_with("-DEVOCOV_"))).join(" ");
        let support = support.chain([layout.unity.join("unity.c")]);
        let shared = Vec::from_iter(others.chain(support.map(|it| (it, None, own_flags.clone()))));
        let own = (layout.folder.join(layout.file_name(unit)), Some(unit), flags.to_owned());
        let (own, shared) = rayon::join(
            || self.compile(&own, &format!("test_{unit}.o")),
            || {
                let objects = shared.par_iter().with_max_len(1).map(|it| self.object(it));
                objects.collect::<std::result::Result<Vec<_>, _>>()
            },
        );
        let (own, program) = (own?, layout.folder.join(format!("test_{unit}")));
        let mut command = self.scratch.command(&self.toolchain.compiler);
        command
            .arg(&own)
            .args(shared?)
            .args(&self.toolchain.flags)
            .args(flags.split_whitespace())
            .args(self.link_flags())
            .args(self.cached_as.and(tool::quick_linker()))
            .args(["-no-pie", "-lstdc++"].iter().filter(|_| is_cxx))
            .arg("-lm")
            .arg("-o")
            .arg(&program);
        let linked = tool::run(
            command.args(linkage.has_duplicates(unit).then_some("-Wl,--allow-multiple-definition")),
        );
        let _ = std::fs::remove_file(own);
        linked.map(|_| program)
    }

    fn object(&self, recipe: &Recipe) -> Built {
        let (number, object) = {
            let mut objects = self.objects.lock().unwrap_or_else(PoisonError::into_inner);
            let next = objects.len();
            objects.entry(recipe.clone()).or_insert_with(|| (next, Arc::default())).clone()
        };
        object.get_or_init(|| self.compile(recipe, &format!("{number}.o"))).clone()
    }

    /// A standard that the toolchain names is for one language alone.
    fn toolchain_flags(&self, is_cxx: bool) -> impl Iterator<Item = &String> {
        self.toolchain
            .flags
            .iter()
            .filter(move |it| !it.starts_with("-std=") || it.contains("++") == is_cxx)
    }

    fn machine(&self) -> Option<&Platform> {
        self.machine.get_or_init(|| Platform::probe(&self.toolchain, &[])).as_ref()
    }

    fn is_x86(&self) -> bool {
        self.machine().is_none_or(Platform::is_x86)
    }

    /// Those that start with `-m` are x86's, and would stop a cross compiler.
    fn unit_flags(&self, unit: usize) -> Vec<String> {
        let mut flags = Copies::new(&self.layout, unit).flags(|it| it.display().to_string());
        flags.retain(|flag| !flag.starts_with("-m") || self.is_x86());
        let is_clang = |_: &&str| self.machine().is_some_and(|it| it.has("__clang__"));
        flags.extend(self.subject().units[unit].clang_flag().filter(is_clang).map(String::from));
        [&flags[..], &X86_32::of(&flags).compile].concat()
    }

    /// Those that give a compiler for this machine the data model of the units.
    fn model_flags(&self) -> Vec<String> {
        let model = Some(self.subject().model_flags())
            .filter(|it| it.is_empty() || self.is_x86())
            .unwrap_or_default();
        [&model[..], &X86_32::of(&model).compile].concat()
    }

    fn link_flags(&self) -> Vec<String> {
        if self.machine().is_some_and(Platform::needs_board) {
            let script = self.layout.folder.join("support/evocov_cortex_m.ld");
            return vec![
                "-nostartfiles".into(),
                "-Wl,--gc-sections".into(),
                format!("-T{}", script.display()),
            ];
        }
        let model = self.model_flags();
        [&model[..], &X86_32::of(&model).link].concat()
    }

    /// A source that comes with a unit holds its code, which must then be confined.
    fn compile(&self, recipe @ (source, unit, flags): &Recipe, object: &str) -> Built {
        let (layout, subject) = (&self.layout, self.layout.subject);
        let (support, object) = (layout.folder.join("support"), layout.folder.join(object));
        let parsed = unit.map(|unit| subject.parsed[unit]);
        unit.map(|unit| Copies::new(layout, unit).write())
            .transpose()
            .map_err(|it| it.to_string())?;
        let key = self.cached_as.map(|common| {
            let with_unit = parsed.map(|it| (it.key, Key::of_file(&support.join("flags.txt"))));
            Key::of(&(
                common,
                Key::of_file(source),
                source.starts_with(&layout.folder),
                with_unit,
                flags,
            ))
        });
        let compile = || tool::run(self.compiler(recipe).arg("-o").arg(&object)).map(drop);
        let are_unchanged = || parsed.is_none_or(|it| it.inputs.are_unchanged());
        key.map_or_else(compile, |key| {
            cached_object(subject.cache, &key, &object, are_unchanged, compile)
        })?;
        if let Some(unit) = unit {
            self.confinement.apply(&object, subject.units[*unit].is_cxx)?;
        }
        Ok(object)
    }

    fn compiler(&self, (source, unit, flags): &Recipe) -> Command {
        let (layout, support) = (&self.layout, self.layout.folder.join("support"));
        let mut command = self.scratch.command(&self.toolchain.compiler);
        let is_cxx =
            unit.map_or(source.ends_with("evocov_gtest.cpp"), |it| layout.subject.units[it].is_cxx);
        command
            .args(unit.map_or_else(|| self.model_flags(), |unit| self.unit_flags(unit)))
            .args(self.toolchain_flags(is_cxx))
            .args(flags.split_whitespace());
        if let Some(unit) = unit {
            let spellings =
                |folder: &Path| [folder.to_owned(), layout.folder.join(layout.relative(folder))];
            command.arg(format!("@{}", support.join("flags.txt").display()));
            command.args(
                spellings(layout.subject.root)
                    .map(|root| format!("-fmacro-prefix-map={}/=", root.display())),
            );
            for mount in &layout.subject.units[*unit].mounts {
                command.args(spellings(&mount.folder).map(|folder| mount.prefix_map(&folder)));
            }
        }
        command.arg("-iquote").arg(&support).arg("-iquote").arg(&layout.unity);
        if is_cxx {
            // First, or a GoogleTest among the project's folders would be found.
            let mut first = self.scratch.command(&self.toolchain.compiler);
            first.arg("-I").arg(support.join("own")).args(command.get_args()).arg("-U__thread");
            // Only as clang++ does clang link what these two checks need.
            let is_clang = self.machine().is_some_and(|it| it.has("__clang__"));
            first.args(is_clang.then_some("-fno-sanitize=function,vptr"));
            command = first;
        }
        command.args(["-w", if is_cxx { "-xc++" } else { "-xc" }, "-c"]).arg(source);
        command
    }

    /// All that a test program prints.
    fn execute(&self, program: &Path, stack_shift: usize) -> Result<String> {
        let problem = |error| Problem::io("run", program, &error);
        let mut printed = tempfile::tempfile_in(&self.layout.folder).map_err(problem)?;
        let mut words = self.toolchain.runner.iter().map(Path::new).chain([program]);
        let mut command = Command::new(words.next().unwrap_or(program));
        command.args(words).current_dir(&self.layout.folder);
        // The leak checker and the symbolizer need calls that confinement forbids.
        command
            .env("ASAN_OPTIONS", "detect_leaks=0:symbolize=0:disable_coredump=0")
            .env("UBSAN_OPTIONS", "symbolize=0:disable_coredump=0");
        // The environment lies above the stack.
        command.env("EVOCOV_PADDING", " ".repeat(stack_shift));
        let child = evocov_sandbox::spawn(&command, Streams::into_file(&printed), Role::Tests)?;
        let (mut last_news, mut length) = (Instant::now(), 0);
        while child.status().is_none() && last_news.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(4));
            let now = printed.metadata().map_or(length, |file| file.len());
            if std::mem::replace(&mut length, now) != now {
                last_news = Instant::now();
            }
        }
        child.end();
        let mut bytes = Vec::new();
        printed.rewind().and_then(|()| printed.read_to_end(&mut bytes)).map_err(problem)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
