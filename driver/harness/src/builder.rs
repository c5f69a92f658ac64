//! Builds tests with one toolchain, as the emitted project would but without CMake.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use evocov_build::Scratch;
use evocov_build::{Confinement, Purpose, Subject, cached_object, tool};
use evocov_cache::Key;
use evocov_model::case::Test;
use evocov_model::code::Abi;
use evocov_model::difference::toolchain_macro;
use evocov_model::{Problem, Result};
use evocov_project::{Toolchain, X86_32, X86_32_REMEDY};
use rayon::prelude::*;

use crate::compiler::{Compiler, Fill};
use crate::copies::Copies;
use crate::platform::Platform;
use crate::project::Layout;
use crate::settings::Settings;
use crate::source::Contents;

/// A file, or what the compiler said instead.
pub(crate) type Built = std::result::Result<PathBuf, String>;
/// An object's number, and the object once it has been built.
type Slot = (usize, Arc<OnceLock<Built>>);

/// All that says how one object is made.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Recipe {
    source: PathBuf,
    /// The unit whose code the source holds, if any.
    unit: Option<usize>,
    /// An index into the builder's compilers.
    compiler: usize,
    /// Further flags, separated by spaces.
    flags: String,
}

pub struct Builder<'a> {
    pub(crate) layout: Layout<'a>,
    pub(crate) toolchain: Toolchain,
    /// One, unless the toolchain is the project's own and that has several.
    compilers: Vec<Compiler>,
    /// For each unit, an index into those.
    compiler_of: Vec<usize>,
    fill: Option<Fill>,
    /// Objects that several programs use, each built when first needed. Building one never waits
    /// for the thread pool, so whoever waits for it cannot deadlock.
    objects: Mutex<HashMap<Recipe, Slot>>,
    confinement: Confinement,
    /// Of what all objects are compiled with, if they may be cached.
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

        let mut compilers = vec![Compiler::new(&toolchain, &toolchain.compiler)];
        let mut compiler_of = Vec::new();
        for unit in &subject.units {
            let program = if toolchain.is_own { &unit.host_compiler } else { &toolchain.compiler };
            let known = compilers.iter().position(|compiler| compiler.program() == program);
            compiler_of.push(known.unwrap_or(compilers.len()));
            if known.is_none() {
                compilers.push(Compiler::new(&toolchain, program));
            }
        }
        Ok(Self {
            layout,
            toolchain,
            compilers,
            compiler_of,
            fill: None,
            objects: Mutex::default(),
            confinement: Confinement::new(subject, purpose),
            cached_as: None,
            scratch: folder,
        })
    }

    /// Has the compilers fill fresh variables, and keeps objects for later runs. That is only for
    /// flags of our own: the user's could name files that nobody watches, or ask for further outputs.
    pub(crate) fn for_verifying(self, fill: Fill) -> Self {
        let key = Key::of(&(
            &self.toolchain.flags,
            fill as u8,
            self.subject().model_flags(),
            self.layout.settings.key(),
        ));
        Self { cached_as: Some(key), fill: Some(fill), ..self }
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
        self.compilers[self.compiler_of[unit]].platform(&self.unit_flags(unit))
    }

    /// Builds and runs a program that does nothing, so that a toolchain that cannot is one problem
    /// and not a failure of every test.
    pub fn try_out(&self) -> Result<()> {
        self.try_out_compiler(0)
    }

    /// The same for the compiler of one unit, before a crash is blamed on its code.
    pub(crate) fn require_working(&self, unit: usize) -> Result<()> {
        self.try_out_compiler(self.compiler_of[unit])
    }

    fn try_out_compiler(&self, number: usize) -> Result<()> {
        self.compilers[number].trial.get_or_init(|| self.trial(number)).clone()
    }

    fn trial(&self, number: usize) -> Result<()> {
        let (compiler, support) = (&self.compilers[number], self.layout.folder.join("support"));
        let program = self.layout.folder.join(format!("trial_{number}"));
        let is_sanitized = self.toolchain.flags.iter().any(|flag| flag.starts_with("-fsanitize="));
        let place = match self.toolchain.is_own {
            true => compiler.program().display().to_string(),
            false => format!("toolchain {}", self.toolchain.name),
        };
        let mut command = self.scratch.command(compiler.program());
        command
            .arg("-xc")
            .args(["evocov_trial.c", "evocov_cortex_m.c"].map(|name| support.join(name)))
            .args(self.toolchain_flags(false))
            .args(self.model_flags())
            .args(self.link_flags());
        command.arg("-iquote").arg(&self.layout.unity);
        tool::run(command.args(["-w", "-o"]).arg(&program)).map_err(|errors| {
            let cause = format!("it cannot build an empty program\n{}", tool::excerpt(&errors));
            let remedy = match self.model_flags().iter().any(|flag| flag == "-m32") {
                true => X86_32_REMEDY,
                false => "correct its flags, or install the C library of its target",
            };
            Problem::new(&place, cause, remedy)
        })?;
        let printed = self.execute(&program, 0).unwrap_or_else(|problem| problem.cause);
        if printed.contains("evocov-trial-ran") {
            return Ok(());
        }
        let (what, remedy) = if is_sanitized && self.toolchain.runner.is_empty() {
            ("its sanitizers cannot start on this machine", evocov_project::SANITIZER_REMEDY)
        } else {
            let remedy = "give it a runner that can run them, such as \
                \"qemu-ppc -L /usr/powerpc-linux-gnu\"; -static spares it the target's libraries";
            ("its programs do not run here", remedy)
        };
        Err(Problem::new(place, format!("{what}\n{}", tool::excerpt(&printed)).trim_end(), remedy))
    }

    pub(crate) fn build(&self, unit: usize, contents: Contents, flags: &str) -> Built {
        let (layout, linkage) = (&self.layout, &self.layout.subject.linkage);
        let linker = &self.compilers[self.compiler_of[unit]];
        let of_unit = |source: PathBuf, unit: usize| {
            let compiler = self.compiler_of[unit];
            // A program has the sanitizers' libraries of one compiler alone.
            let flags = match self.compilers[compiler].is_like(linker) {
                true => flags.to_owned(),
                false => format!("{flags} -fno-sanitize=all"),
            };
            Recipe { source, unit: Some(unit), compiler, flags }
        };
        let others = linkage.closure(unit).into_iter();
        let others = others.map(|other| of_unit(Copies::new(layout, other).source(), other));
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
        let compiler = self.compilers.iter().position(|other| other.is_like(linker)).unwrap_or(0);
        let support = support.chain([layout.unity.join("unity.c")]).map(|source| Recipe {
            source,
            unit: None,
            compiler,
            flags: own_flags.clone(),
        });
        let shared = Vec::from_iter(others.chain(support));
        let own = of_unit(layout.folder.join(layout.file_name(unit)), unit);
        let (own, shared) = rayon::join(
            || self.compile(&own, &format!("test_{unit}.o")),
            || {
                let objects = shared.par_iter().with_max_len(1).map(|it| self.object(it));
                objects.collect::<std::result::Result<Vec<_>, _>>()
            },
        );
        let (own, program) = (own?, layout.folder.join(format!("test_{unit}")));
        let mut command = self.scratch.command(linker.program());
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

    /// All the compilers of one toolchain build for the same kind of machine.
    fn machine(&self) -> Option<&Platform> {
        self.compilers[0].machine()
    }

    fn is_x86(&self) -> bool {
        self.machine().is_none_or(Platform::is_x86)
    }

    /// Those that start with `-m` are x86's, and would stop a cross compiler.
    fn unit_flags(&self, unit: usize) -> Vec<String> {
        let mut flags = Copies::new(&self.layout, unit).flags(|it| it.display().to_string());
        flags.retain(|flag| !flag.starts_with("-m") || self.is_x86());
        let (own, compiler) = (self.subject().units[unit], &self.compilers[self.compiler_of[unit]]);
        if compiler.is_clang() {
            flags.extend(own.clang_flag().map(String::from));
        }
        let dialect = own.own_flags.dialect.iter();
        flags.extend(dialect.filter(|flag| compiler.accepts(flag, own.is_cxx)).cloned());
        flags.extend_from_slice(self.subject().parsed[unit].macro_flags());
        // The toolchain's flags come later, so the sanitizers' `-O0` wins.
        if let Some(level) = own.own_flags.optimisation().filter(|_| self.toolchain.is_own) {
            flags.extend([level, "-DEVOCOV_UNOPTIMISED_TESTS"].map(String::from));
        }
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
    fn compile(&self, recipe: &Recipe, object: &str) -> Built {
        let Recipe { source, unit, compiler, flags } = recipe;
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
                self.compilers[*compiler].key(),
                Key::of_file(source),
                source.starts_with(&layout.folder),
                with_unit,
                flags,
            ))
        });
        let compile = || {
            let mut command = self.command(recipe);
            match tool::run(command.arg("-o").arg(&object)) {
                // gcc cannot fill a struct whose size is known only at run time.
                Err(errors)
                    if self.fill.is_some() && errors.contains("__builtin_clear_padding") =>
                {
                    tool::run(command.arg("-ftrivial-auto-var-init=uninitialized")).map(drop)
                }
                outcome => outcome.map(drop),
            }
        };
        let are_unchanged = || parsed.is_none_or(|it| it.inputs.are_unchanged());
        key.map_or_else(compile, |key| {
            cached_object(subject.cache, &key, &object, are_unchanged, compile)
        })?;
        if let Some(unit) = unit {
            self.confinement.apply(&object, subject.units[*unit].is_cxx)?;
        }
        Ok(object)
    }

    fn command(&self, Recipe { source, unit, compiler, flags }: &Recipe) -> Command {
        let compiler = &self.compilers[*compiler];
        let (layout, support) = (&self.layout, self.layout.folder.join("support"));
        let mut command = self.scratch.command(compiler.program());
        let is_cxx =
            unit.map_or(source.ends_with("evocov_gtest.cpp"), |it| layout.subject.units[it].is_cxx);
        command
            .args(unit.map_or_else(|| self.model_flags(), |unit| self.unit_flags(unit)))
            .args(self.toolchain_flags(is_cxx))
            .args(self.fill.map_or("", |fill| compiler.fill_flags(fill)).split_whitespace())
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
            let mut first = self.scratch.command(compiler.program());
            first.arg("-I").arg(support.join("own")).args(command.get_args()).arg("-U__thread");
            // Only as clang++ does clang link what these two checks need.
            first.args(compiler.is_clang().then_some("-fno-sanitize=function,vptr"));
            command = first;
        }
        command.args(["-w", if is_cxx { "-xc++" } else { "-xc" }, "-c"]).arg(source);
        command
    }
}
