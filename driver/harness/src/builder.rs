//! Builds tests with one toolchain, as the emitted project would but without CMake.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use evocov_build::Scratch;
use evocov_build::{Confinement, Purpose, Subject, cached_object, make_file_streams, tool};
use evocov_cache::Key;
use evocov_emit::{EmitSettings, FileKind, TestFile, TestFolder, TestProgram};
use evocov_model::case::Test;
use evocov_model::code::Abi;
use evocov_model::difference::toolchain_macro;
use evocov_model::ids::UnitId;
use evocov_model::language::{Language, TestFramework};
use evocov_model::{Problem, Result};
use evocov_project::{Toolchain, X86_32, X86_32_REMEDY};
use rayon::prelude::*;

use crate::compiler::{Compiler, Fill};
use crate::platform::Platform;

/// A file, or what the compiler said instead.
pub(crate) type BuiltFile = std::result::Result<PathBuf, String>;

/// An object that several programs use.
struct SharedObject {
    /// It names the object's file.
    number: usize,
    built: OnceLock<BuiltFile>,
}

/// All that says how one object is made.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Recipe {
    source: PathBuf,
    /// The unit whose code the source holds, if any.
    unit: Option<UnitId>,
    /// An index into the builder's compilers.
    compiler: usize,
    /// Further flags, separated by spaces.
    flags: String,
    language: Language,
}

pub struct Builder<'a> {
    pub(crate) test_folder: TestFolder<'a>,
    pub(crate) toolchain: Toolchain,
    /// One, unless the toolchain is the project's own and that has several.
    compilers: Vec<Compiler>,
    /// For each unit, an index into those.
    compiler_of: Vec<usize>,
    fill: Option<Fill>,
    /// Objects that several programs use, each built when first needed. Building one never waits
    /// for the thread pool, so whoever waits for it cannot deadlock.
    objects: Mutex<HashMap<Recipe, Arc<SharedObject>>>,
    prebuilt: OnceLock<BuiltFile>,
    file_streams: OnceLock<BuiltFile>,
    confinement: Confinement,
    /// The key of what all objects are compiled with, if they may be cached.
    cached_as: Option<Key>,
    scratch: Scratch,
}

impl<'a> Builder<'a> {
    pub fn new(
        subject: &'a Subject<'a>,
        mut toolchain: Toolchain,
        settings: EmitSettings<'a>,
        purpose: &Purpose,
    ) -> Result<Self> {
        let folder = Scratch::new()?;
        let test_folder = TestFolder::create(subject, folder.path(), settings, purpose)?;
        for (name, text) in evocov_support::PROBING {
            tool::write(&test_folder.folder.join("support").join(name), text)?;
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
            test_folder,
            toolchain,
            compilers,
            compiler_of,
            fill: None,
            objects: Mutex::default(),
            prebuilt: OnceLock::new(),
            file_streams: OnceLock::new(),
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
            self.test_folder.settings.key(),
        ));
        Self { cached_as: Some(key), fill: Some(fill), ..self }
    }

    /// Builds a program of these tests, and puts it at `path`.
    pub(crate) fn install(&self, program: TestProgram, tests: &[&Test], path: &Path) -> Result<()> {
        let file = self.write_tests(program, tests, FileKind::Tests)?;
        let built = self.build(program, &file, FileKind::Tests, "").map_err(|errors| {
            let cause = format!("its tests cannot be built\n{}", tool::excerpt(&errors));
            Problem::new(
                &self.subject().units[program.unit].name,
                cause,
                "`evocov check` tells which test is at fault",
            )
        })?;
        // A program that is running cannot be overwritten.
        let _ = std::fs::remove_file(path);
        std::fs::copy(built, path).map(drop).map_err(|error| Problem::io("write", path, &error))
    }

    pub(crate) fn write_tests(
        &self,
        program: TestProgram,
        tests: &[&Test],
        kind: FileKind,
    ) -> Result<TestFile> {
        let file = self.test_folder.test_file(program, tests, kind)?;
        tool::write(&self.test_folder.folder.join(&file.name), &file.text)?;
        Ok(file)
    }

    pub fn subject(&self) -> &'a Subject<'a> {
        self.test_folder.subject
    }

    pub fn toolchain(&self) -> &Toolchain {
        &self.toolchain
    }

    /// The data model that the unit is built for.
    pub fn abi(&self, unit: UnitId) -> Option<Abi> {
        self.platform(unit)?.abi()
    }

    pub(crate) fn platform(&self, unit: UnitId) -> Option<Platform> {
        self.compilers[self.compiler_of[unit]].platform(&self.unit_flags(unit))
    }

    /// Builds and runs a program that does nothing, so that a toolchain that cannot is one problem
    /// and not a failure of every test.
    pub fn try_out(&self) -> Result<()> {
        self.try_out_compiler(0)
    }

    /// The same for the compiler of one unit, before a crash is blamed on its code.
    pub(crate) fn require_working(&self, unit: UnitId) -> Result<()> {
        self.try_out_compiler(self.compiler_of[unit])
    }

    fn try_out_compiler(&self, number: usize) -> Result<()> {
        self.compilers[number].trial.get_or_init(|| self.trial(number)).clone()
    }

    fn trial(&self, number: usize) -> Result<()> {
        let (compiler, support) =
            (&self.compilers[number], self.test_folder.folder.join("support"));
        let program = self.test_folder.folder.join(format!("trial_{number}"));
        let is_sanitized = self.toolchain.flags.iter().any(|flag| flag.starts_with("-fsanitize="));
        let place = if self.toolchain.is_own {
            compiler.program().display().to_string()
        } else {
            format!("toolchain {}", self.toolchain.name)
        };
        let mut command = self.scratch.command(compiler.program());
        command
            .arg("-xc")
            .args(["evocov_trial.c", "evocov_cortex_m.c"].map(|name| support.join(name)))
            .args(self.toolchain_flags(Language::C))
            .args(self.model_flags())
            .args(self.link_flags());
        command.arg("-iquote").arg(&self.test_folder.unity);
        tool::run(command.args(["-w", "-o"]).arg(&program), "try the toolchain").map_err(
            |errors| {
                let cause = format!("it cannot build an empty program\n{}", tool::excerpt(&errors));
                let remedy = if self.model_flags().iter().any(|flag| flag == "-m32") {
                    X86_32_REMEDY
                } else {
                    "correct its flags, or install the C library of its target"
                };
                Problem::new(&place, cause, remedy)
            },
        )?;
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

    /// Builds the program of a file of a unit's tests, which has been written.
    pub(crate) fn build(
        &self,
        program: TestProgram,
        file: &TestFile,
        kind: FileKind,
        flags: &str,
    ) -> BuiltFile {
        let (unit, stem) = (program.unit, format!("test_{}", self.test_folder.id(program)));
        let name = &self.subject().units[unit].name;
        let span = tracing::info_span!("compile tests", unit = %name);
        let own = self.unit_recipe(self.test_folder.folder.join(&file.name), unit, unit, flags);
        let shared = self.shared_recipes(program, kind, flags);
        // The closures may run on other threads, which must enter the span themselves.
        let (own, shared) = rayon::join(
            || span.in_scope(|| self.compile(&own, &format!("{stem}.o"))),
            || {
                let recipes = shared.par_iter().with_max_len(1);
                let objects = recipes.map(|recipe| span.in_scope(|| self.object(recipe)));
                objects.collect::<std::result::Result<Vec<_>, _>>()
            },
        );
        drop(span);
        let _span = tracing::info_span!("link tests", unit = %name).entered();
        let own = own?;
        let linked = self.link(unit, &own, &shared?, flags);
        discard(&own);
        linked
    }

    /// For a source with the code of `unit`, in the program of the unit `tested`.
    fn unit_recipe(&self, source: PathBuf, unit: UnitId, tested: UnitId, flags: &str) -> Recipe {
        let (compiler, linker) = (self.compiler_of[unit], self.compiler_of[tested]);
        // A program has the sanitizers' libraries of one compiler alone.
        let flags = if self.compilers[compiler].is_like(&self.compilers[linker]) {
            flags.to_owned()
        } else {
            format!("{flags} -fno-sanitize=all")
        };
        Recipe { source, unit: Some(unit), compiler, flags, language: self.language(unit) }
    }

    /// For the units and the support files that a program is linked with.
    fn shared_recipes(&self, program: TestProgram, kind: FileKind, flags: &str) -> Vec<Recipe> {
        let (test_folder, unit, mut recipes) = (&self.test_folder, program.unit, Vec::new());
        for other in test_folder.linked_units(program) {
            recipes.push(self.unit_recipe(test_folder.copies(other).source(), other, unit, flags));
        }
        // Our own files heed only macros of their own, so they are not built anew for other flags.
        let own_flags = flags.split(' ').filter(|flag| flag.starts_with("-DEVOCOV_"));
        let own_flags = Vec::from_iter(own_flags).join(" ");
        let linker = &self.compilers[self.compiler_of[unit]];
        let compiler = self.compilers.iter().position(|other| other.is_like(linker)).unwrap_or(0);
        let mut add = |source: PathBuf, language: Language| {
            recipes.push(Recipe {
                source,
                unit: None,
                compiler,
                flags: own_flags.clone(),
                language,
            });
        };
        let support = test_folder.folder.join("support");
        for name in &test_folder.support {
            add(support.join(name), Language::C);
        }
        match kind {
            FileKind::Observations => add(support.join("evocov_observe.c"), Language::C),
            FileKind::Timings => add(support.join("evocov_timing.c"), Language::C),
            FileKind::Tests | FileKind::Reproducers => {}
        }
        if test_folder.framework(unit) == TestFramework::GoogleTest {
            add(support.join("evocov_gtest.cpp"), Language::Cxx);
        }
        add(test_folder.unity.join("unity.c"), Language::C);
        recipes
    }

    fn link(&self, unit: UnitId, own: &Path, shared: &[PathBuf], flags: &str) -> BuiltFile {
        let program = own.with_extension("");
        let mut command = self.scratch.command(self.compilers[self.compiler_of[unit]].program());
        command
            .arg(own)
            .args(shared)
            .args(self.prebuilt_object()?)
            .args(&self.toolchain.flags)
            .args(flags.split_whitespace());
        command.args(self.link_flags()).args(self.cached_as.and(tool::quick_linker()));
        let runtime = self.language(unit).facts().link_flags;
        if !runtime.is_empty() {
            command.args(self.file_streams_object(unit)?).arg("-no-pie").args(runtime);
        }
        command.args(["-lm", "-o"]).arg(&program);
        if self.subject().linkage.has_duplicates(unit) {
            command.arg("-Wl,--allow-multiple-definition");
        }
        tool::run(&mut command, "link").map(|_| program)
    }

    /// The libraries without source as one confined object, if the project has any.
    fn prebuilt_object(&self) -> std::result::Result<Option<PathBuf>, String> {
        let join = || {
            let (mut command, object) = (
                self.scratch.command(self.compilers[0].program()),
                self.test_folder.folder.join("library.o"),
            );
            command.args(self.model_flags());
            self.subject().prebuilt.join(command, &object, &self.confinement).map(|()| object)
        };
        self.subject()
            .prebuilt
            .is_used()
            .then(|| self.prebuilt.get_or_init(join).clone())
            .transpose()
    }

    /// The same for the parts of the C++ library that work on files.
    fn file_streams_object(&self, unit: UnitId) -> std::result::Result<Option<PathBuf>, String> {
        let make = || {
            let folder = &self.test_folder.folder;
            let (support, object) = (folder.join("support"), folder.join("file_streams.o"));
            let program = self.compilers[self.compiler_of[unit]].program().display().to_string();
            let last = vec!["-fno-sanitize=all".to_owned()];
            let words = [vec![program], self.toolchain.flags.clone(), self.model_flags(), last];
            make_file_streams(&self.scratch, &support, words.concat(), &object, &self.confinement)
                .map(|()| object)
        };
        let is_needed = self.subject().library.has_file_streams;
        is_needed.then(|| self.file_streams.get_or_init(make).clone()).transpose()
    }

    fn language(&self, unit: UnitId) -> Language {
        self.subject().units[unit].language
    }

    fn object(&self, recipe: &Recipe) -> BuiltFile {
        let object = {
            let mut objects = self.objects.lock().unwrap_or_else(PoisonError::into_inner);
            let number = objects.len();
            let new = || Arc::new(SharedObject { number, built: OnceLock::new() });
            objects.entry(recipe.clone()).or_insert_with(new).clone()
        };
        object.built.get_or_init(|| self.compile(recipe, &format!("{}.o", object.number))).clone()
    }

    /// A standard that the toolchain names is for one language alone.
    fn toolchain_flags(&self, language: Language) -> impl Iterator<Item = &String> {
        self.toolchain.flags.iter().filter(move |flag| language.heeds(flag))
    }

    /// All the compilers of one toolchain build for the same kind of machine.
    fn machine(&self) -> Option<&Platform> {
        self.compilers[0].machine()
    }

    fn is_x86(&self) -> bool {
        self.machine().is_none_or(Platform::is_x86)
    }

    /// A unit's flags for this toolchain. Those that start with `-m` are x86's, and would stop a cross compiler.
    fn unit_flags(&self, unit: UnitId) -> Vec<String> {
        let mut flags = self.test_folder.copies(unit).flags(|path| path.display().to_string());
        flags.retain(|flag| !flag.starts_with("-m") || self.is_x86());
        let (own, compiler) = (self.subject().units[unit], &self.compilers[self.compiler_of[unit]]);
        if compiler.is_clang() {
            flags.extend(own.clang_flag().map(String::from));
            // Its sanitizer would put a gap after each entry of a table whose section has no C name.
            if self.subject().linkage.renames_sections() {
                flags.extend(["-mllvm", "-asan-globals=0"].map(String::from));
            }
        }
        let dialect = own.own_flags.dialect.iter();
        flags.extend(dialect.filter(|flag| compiler.accepts(flag, own.language)).cloned());
        flags.extend_from_slice(self.subject().parsed[unit].macro_flags());
        // The toolchain's flags come later, so the sanitizers' `-O0` wins.
        if self.toolchain.is_own
            && let Some(level) = own.own_flags.optimisation()
        {
            flags.extend([level, "-DEVOCOV_UNOPTIMISED_TESTS"].map(String::from));
        }
        [&flags[..], &X86_32::of(&flags).compile].concat()
    }

    /// The flags that give a compiler for this machine the data model of the units.
    fn model_flags(&self) -> Vec<String> {
        let model = self.subject().model_flags();
        if model.is_empty() || !self.is_x86() {
            return Vec::new();
        }
        [&model[..], &X86_32::of(&model).compile].concat()
    }

    fn link_flags(&self) -> Vec<String> {
        if self.machine().is_some_and(Platform::needs_board) {
            let script = self.test_folder.folder.join("support/evocov_cortex_m.ld");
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
    fn compile(&self, recipe: &Recipe, object: &str) -> BuiltFile {
        let Recipe { source, unit, compiler, flags, language } = recipe;
        let (test_folder, subject) = (&self.test_folder, self.test_folder.subject);
        let (support, object) =
            (test_folder.folder.join("support"), test_folder.folder.join(object));
        let parsed = unit.map(|unit| subject.parsed[unit]);
        if let Some(unit) = unit {
            test_folder.copies(*unit).write().map_err(|problem| problem.to_string())?;
        }
        let key = self.cached_as.map(|common| {
            let with_unit =
                parsed.map(|parsed| (parsed.key, Key::of_file(&support.join("flags.txt"))));
            Key::of(&(
                common,
                self.compilers[*compiler].key(),
                Key::of_file(source),
                source.starts_with(&test_folder.folder),
                with_unit,
                flags,
            ))
        });
        let compile = || {
            let mut command = self.command(recipe);
            match tool::run(command.arg("-o").arg(&object), "compile") {
                // gcc cannot fill a struct whose size is known only at run time.
                Err(errors)
                    if self.fill.is_some() && errors.contains("__builtin_clear_padding") =>
                {
                    tool::run(command.arg("-ftrivial-auto-var-init=uninitialized"), "compile")
                        .map(drop)
                }
                outcome => outcome.map(drop),
            }
        };
        let are_unchanged = || parsed.is_none_or(|parsed| parsed.inputs.are_unchanged());
        key.map_or_else(compile, |key| {
            cached_object(subject.cache, &key, &object, are_unchanged, compile)
        })?;
        if unit.is_some() {
            self.confinement.confine(&object, *language)?;
        }
        Ok(object)
    }

    fn command(&self, Recipe { source, unit, compiler, flags, language }: &Recipe) -> Command {
        let compiler = &self.compilers[*compiler];
        let (test_folder, support) = (&self.test_folder, self.test_folder.folder.join("support"));
        let mut command = self.scratch.command(compiler.program());
        command
            .args(unit.map_or_else(|| self.model_flags(), |unit| self.unit_flags(unit)))
            .args(self.toolchain_flags(*language))
            .args(self.fill.map_or("", |fill| compiler.fill_flags(fill)).split_whitespace())
            .args(flags.split_whitespace());
        if let Some(unit) = unit {
            let spellings = |folder: &Path| {
                [folder.to_owned(), test_folder.folder.join(test_folder.relative(folder))]
            };
            command.arg(format!("@{}", support.join("flags.txt").display()));
            command.args(
                spellings(test_folder.subject.root)
                    .map(|root| format!("-fmacro-prefix-map={}/=", root.display())),
            );
            for mount in &test_folder.subject.units[*unit].mounts {
                command.args(spellings(&mount.folder).map(|folder| mount.prefix_map(&folder)));
            }
        }
        command.arg("-iquote").arg(&support).arg("-iquote").arg(&test_folder.unity);
        if language.facts().framework == TestFramework::GoogleTest {
            // First, or a GoogleTest among the project's folders would be found.
            let mut first = self.scratch.command(compiler.program());
            first.arg("-I").arg(support.join("own")).args(command.get_args()).arg("-U__thread");
            // Only as clang++ does clang link what these two checks need.
            first.args(compiler.is_clang().then_some("-fno-sanitize=function,vptr"));
            command = first;
        }
        command.args(["-w", language.facts().source_flag, "-c"]).arg(source);
        command
    }
}

/// Removes a file that has served, so that many programs take little room.
pub(crate) fn discard(file: &Path) {
    if !Scratch::keeps_files() {
        let _ = std::fs::remove_file(file);
    }
}
