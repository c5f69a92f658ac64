//! Builds and runs tests with one toolchain, as the emitted project would but without CMake.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use evocov_link::{Purpose, Subject, tool};
use evocov_model::case::Test;
use evocov_model::results::{CaseResult, Verdict};
use evocov_model::{Problem, Result};
use evocov_project::Toolchain;
use evocov_sandbox::Role;
use rayon::prelude::*;
use tempfile::TempDir;

use crate::project::Layout;
use crate::{output, source};

/// Each test has a limit on processor time. This one is for a program that blocks.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Builder<'a> {
    layout: Layout<'a>,
    toolchain: Toolchain,
    /// Objects that several programs use, each built when first needed: the support files, Unity,
    /// and then the units.
    objects: Vec<OnceLock<std::result::Result<PathBuf, String>>>,
    _folder: TempDir,
}

impl<'a> Builder<'a> {
    pub fn new(
        subject: &'a Subject<'a>,
        toolchain: Toolchain,
        unity: Option<&Path>,
        purpose: &Purpose,
    ) -> Result<Self> {
        let folder = tool::scratch_folder()?;
        let layout = Layout::create(subject, folder.path(), unity, purpose)?;
        let objects = vec![OnceLock::new(); layout.support.len() + 1 + subject.units.len()];
        Ok(Self { layout, toolchain, objects, _folder: folder })
    }

    /// One result for each test, in order. A test that is stale or does not compile fails alone.
    pub fn run(&self, unit: usize, tests: &[&Test]) -> Result<Vec<CaseResult>> {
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
            let text = self.layout.test_file(unit, &file, &waiting, source::Contents::Tests)?;
            tool::write(&self.layout.folder.join(&file), &text)?;
            let found = match self.build(unit) {
                Ok(program) => {
                    let printed = self.execute(&program)?;
                    output::results(&file, &text, &printed, &waiting)
                        .into_iter()
                        .map(Some)
                        .collect()
                }
                Err(errors) => output::not_built(&file, &text, &errors, &waiting),
            };
            places.into_iter().zip(found).for_each(|(place, result)| *place = result);
        }
        Ok(results.into_iter().flatten().collect())
    }

    fn build(&self, unit: usize) -> std::result::Result<PathBuf, String> {
        let (layout, linkage) = (&self.layout, &self.layout.subject.linkage);
        let first_unit = layout.support.len() + 1;
        let shared: Vec<_> = linkage
            .closure(unit)
            .into_iter()
            .map(|other| first_unit + other)
            .chain(0..first_unit)
            .collect();
        let (own, shared) = rayon::join(
            || {
                self.compile(
                    &layout.folder.join(layout.file_name(unit)),
                    Some(unit),
                    &format!("test_{unit}.o"),
                )
            },
            || {
                shared
                    .par_iter()
                    .with_max_len(1)
                    .map(|number| self.object(*number))
                    .collect::<std::result::Result<Vec<_>, _>>()
            },
        );
        let (own, program) = (own?, layout.folder.join(format!("test_{unit}")));
        let mut command = Command::new(&self.toolchain.compiler);
        command
            .arg(&own)
            .args(shared?)
            .args(&self.toolchain.flags)
            .arg("-lm")
            .arg("-o")
            .arg(&program);
        let linked = tool::run(
            command.args(linkage.has_duplicates(unit).then_some("-Wl,--allow-multiple-definition")),
        );
        let _ = std::fs::remove_file(own);
        linked.map(|_| program)
    }

    fn object(&self, number: usize) -> std::result::Result<PathBuf, String> {
        let (layout, object) = (&self.layout, format!("{number}.o"));
        let compile =
            || match (layout.support.get(number), number.checked_sub(layout.support.len() + 1)) {
                (Some(name), _) => {
                    self.compile(&layout.folder.join("support").join(name), None, &object)
                }
                (_, Some(unit)) => {
                    self.compile(&layout.subject.units[unit].source, Some(unit), &object)
                }
                _ => self.compile(&layout.unity.join("unity.c"), None, &object),
            };
        self.objects[number].get_or_init(compile).clone()
    }

    /// `unit` is given for a source that holds its code, which must then be confined.
    fn compile(
        &self,
        source: &Path,
        unit: Option<usize>,
        object: &str,
    ) -> std::result::Result<PathBuf, String> {
        let (layout, compiler) = (&self.layout, &self.toolchain.compiler);
        let (support, object) = (layout.folder.join("support"), layout.folder.join(object));
        let mut command = if unit.is_some() {
            tool::confined_compiler(&support, compiler)
        } else {
            Command::new(compiler)
        };
        command
            .args(unit.iter().flat_map(|unit| &layout.subject.units[*unit].flags))
            .args(&self.toolchain.flags);
        if unit.is_some() {
            let roots = [
                layout.subject.root.to_owned(),
                layout.folder.join(layout.relative(layout.subject.root)),
            ];
            command.arg(format!("@{}", support.join("flags.txt").display()));
            command.args(roots.map(|root| format!("-fmacro-prefix-map={}/=", root.display())));
            // A cross compiler has binutils of its own.
            for (variable, name) in [("EVOCOV_OBJCOPY", "objcopy"), ("EVOCOV_NM", "nm")] {
                let beside = compiler
                    .to_str()
                    .and_then(|it| it.rsplit_once("-gcc"))
                    .map(|(prefix, _)| format!("{prefix}-{name}"));
                command.envs(beside.filter(|it| Path::new(it).exists()).map(|it| (variable, it)));
            }
        }
        command.arg("-iquote").arg(&support).arg("-iquote").arg(&layout.unity);
        tool::run(command.args(["-w", "-xc", "-c"]).arg(source).arg("-o").arg(&object))
            .map(|_| object)
    }

    /// All that a test program prints.
    fn execute(&self, program: &Path) -> Result<String> {
        let problem = |error| Problem::io("run", program, &error);
        let mut printed = tempfile::tempfile_in(&self.layout.folder).map_err(problem)?;
        let mut words = self.toolchain.runner.iter().map(Path::new).chain([program]);
        let mut command = Command::new(words.next().unwrap_or(program));
        command.args(words).current_dir(&self.layout.folder).stdin(Stdio::null());
        command
            .stdout(printed.try_clone().map_err(problem)?)
            .stderr(printed.try_clone().map_err(problem)?);
        // The leak checker and the symbolizer need calls that confinement forbids.
        command
            .env("ASAN_OPTIONS", "detect_leaks=0:symbolize=0:disable_coredump=0")
            .env("UBSAN_OPTIONS", "symbolize=0:disable_coredump=0");
        let child = evocov_sandbox::spawn(command, Role::Tests)?;
        let (mut last_news, mut length) = (Instant::now(), 0);
        while !evocov_sandbox::has_ended(&child) && last_news.elapsed() < PATIENCE {
            std::thread::sleep(Duration::from_millis(4));
            let now = printed.metadata().map_or(length, |file| file.len());
            if std::mem::replace(&mut length, now) != now {
                last_news = Instant::now();
            }
        }
        evocov_sandbox::end(child);
        let mut bytes = Vec::new();
        printed
            .rewind()
            .and_then(|()| printed.read_to_end(&mut bytes))
            .and_then(|_| std::fs::remove_file(program))
            .map_err(problem)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
