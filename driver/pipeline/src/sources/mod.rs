//! What every command starts with: the settings, the database, and the units parsed.

mod load;
mod orphans;
pub mod project;
mod reading;
mod rules;
pub mod selection;
mod test_sources;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use evocov_build::{Prebuilt, Subject};
use evocov_cache::Cache;
use evocov_frontend::{Inputs, Parsed};
use evocov_model::case::UnitSuite;
use evocov_model::code::{Function, Location};
use evocov_model::criteria::Criteria;
use evocov_model::ids::UnitId;
use evocov_model::results::Generation;
use evocov_model::unseen::Unseen;
use evocov_model::{Problem, Result};
use evocov_project::{Clang, Config, Filter, LoadedProject, Unit};
use evocov_suite::Store;

use crate::console::print;
use crate::graph::Threads;
use crate::upkeep;
pub use load::ReadOptions;
pub use orphans::orphans;

/// Stored suites, each after the index of its unit.
pub type UnitSuites = Vec<(UnitId, UnitSuite)>;

/// A unit, with those of its functions that a command is about.
#[derive(Clone)]
pub struct Job {
    pub unit: UnitId,
    pub functions: Vec<usize>,
}

impl Job {
    /// The time of a search is roughly in proportion to this.
    pub fn goal_count(&self, subject: &Subject) -> usize {
        let functions = &subject.codes[self.unit].functions;
        self.functions.iter().map(|number| functions[*number].goals.len()).sum()
    }
}

pub struct Sources {
    pub config: Config,
    pub criteria: Criteria,
    pub clang: Clang,
    prebuilt: Prebuilt,
    pub suite: PathBuf,
    /// The folder of the Unity that the user named, or that the project has.
    pub unity: Option<PathBuf>,
    /// The folder of the GoogleTest that the project builds.
    gtest: Option<PathBuf>,
    /// Indexes into `parsed` of the units that the user asked for.
    pub selected: Vec<UnitId>,
    /// Selected units that could not be read, and entries of the database that make no sense.
    pub problems: Vec<Problem>,
    pub skipped: Vec<Problem>,
    /// The selected sources that are skipped, and are no tests.
    unread: Vec<Unseen>,
    pub broken: Vec<BrokenUnit>,
    pub project: LoadedProject,
    /// The names of the database's units, whichever target they belong to.
    pub all_units: BTreeSet<String>,
    pub is_whole_project: bool,
    pub is_target: bool,
    findings_command: String,
    changed_since: Option<String>,
    /// The units of the code under test that could be read.
    parsed: Vec<ParsedUnit>,
    /// Unity, and the project's own tests.
    testers: Vec<ParsedUnit>,
    cache: Cache,
    _threads: Threads,
}

struct ParsedUnit {
    /// Its index among the project's units.
    number: usize,
    parsed: Parsed,
}

/// A unit that could not be read.
pub struct BrokenUnit {
    pub unit: Unit,
    pub inputs: Inputs,
    pub problem: Problem,
    /// It has tests from when it could be read, so its callers' tests must not come to expect stubs.
    pub is_tested: bool,
}

impl Sources {
    pub fn harness_settings(&self) -> evocov_emit::EmitSettings<'_> {
        evocov_emit::EmitSettings {
            config: &self.config,
            unity: self.unity.as_deref(),
            gtest: self.gtest.as_deref(),
        }
    }

    /// Gives the parts of the summary that do not depend on what was generated.
    pub fn blank_generation(&self) -> Generation {
        let selected = self.selected.iter().map(|unit| &self.parsed[*unit].parsed);
        let interface = selected.clone().flat_map(|parsed| &parsed.code.exposure.interface);
        let in_units =
            selected.flat_map(|parsed| unseen::of_unit(parsed, &self.config.justifications));
        Generation {
            skipped: self.skipped.clone(),
            unseen: in_units.chain(self.unread.iter().cloned()).collect(),
            rust_functions: self.project.rust_functions.clone(),
            interface: interface.cloned().collect(),
            target_notes: self.project.target_notes.clone(),
            tolerated: self.config.rules.tolerated.clone(),
            criteria: self.criteria.clone(),
            lacks_solver: self.config.solver != Some(false) && evocov_project::find_z3().is_err(),
            findings_command: self.findings_command.clone(),
            ..Generation::default()
        }
    }

    /// Every unit that could be read, the project's own tests included.
    pub fn with_testers(&self) -> impl Iterator<Item = (&Unit, &Parsed)> {
        let all = self.parsed.iter().chain(&self.testers);
        all.map(|read| (&self.project.units[read.number], &read.parsed))
    }

    pub fn subject(&self) -> Subject<'_> {
        let units = self.parsed.iter().map(|read| (&self.project.units[read.number], &read.parsed));
        let (units, parsed) = units.unzip();
        Subject::new(
            &self.project.root,
            units,
            parsed,
            &self.cache,
            &self.config.rules,
            &self.prebuilt,
        )
    }

    /// Each selected unit, with its functions that `matches`. A function in a header belongs to
    /// the first unit that has it; where macros make another function of it, to the first that has that.
    pub fn jobs(&self, matches: impl Fn(&str) -> bool) -> Vec<Job> {
        let select = &self.config.select;
        let names = Filter::new(&select.functions, &select.exclude_functions);
        let (mut homes, mut seen, mut jobs) =
            (self.homes_of_members(), BTreeSet::new(), Vec::new());
        for unit in self.selected.iter().copied() {
            let mut functions = Vec::new();
            let code = &self.parsed[unit].parsed.code;
            for (number, function) in code.functions.iter().enumerate() {
                let name = function.name();
                let is_foreign = function.is_spec || code.exposure.borrowed.contains(name);
                if is_foreign
                    || self.is_overridden(function)
                    || !matches(name)
                    || !names.takes_name(name)
                {
                    continue;
                }
                let is_own = !function.in_header
                    || (*homes.entry(identity(function)).or_insert(unit) == unit
                        && seen.insert(identity(function)));
                if is_own {
                    functions.push(number);
                }
            }
            jobs.push(Job { unit, functions });
        }
        jobs
    }

    /// Whether a function is a weak default, which the linker drops for another unit's definition.
    fn is_overridden(&self, function: &Function) -> bool {
        let mut all = self.parsed.iter().map(|read| &read.parsed.code);
        function.declaration.is_weak && all.any(|code| code.overrides(&function.declaration))
    }

    /// The members that a header defines go with the source of the same name, which knows their
    /// classes best.
    fn homes_of_members(&self) -> BTreeMap<Identity<'_>, UnitId> {
        let mut homes = BTreeMap::new();
        for unit in self.selected.iter().copied() {
            let ParsedUnit { number, parsed } = &self.parsed[unit];
            let stem = Path::new(&self.project.units[*number].path).file_stem();
            for function in &parsed.code.functions {
                if function.in_header
                    && parsed.code.member(function.name()).is_some()
                    && !parsed.code.exposure.borrowed.contains(function.name())
                    && Path::new(&function.location.file).file_stem() == stem
                {
                    homes.entry(identity(function)).or_insert(unit);
                }
            }
        }
        homes
    }

    /// Under `--changed-since`, drops the jobs that no change affects.
    pub fn retain_affected(&self, subject: &Subject, jobs: &mut Vec<Job>) -> Result<()> {
        if let Some(revision) = &self.changed_since {
            let affected = selection::affected(self, subject, revision)?;
            jobs.retain(|job| affected.contains(&job.unit));
        }
        Ok(())
    }

    /// A unit's stored tests under today's private names, with those marked that are retired or stale.
    pub fn suite_of(
        &self,
        subject: &Subject,
        store: &Store,
        unit: UnitId,
    ) -> Result<Option<UnitSuite>> {
        let mut stored = store.load(&subject.units[unit].name)?;
        if let Some(suite) = &mut stored {
            upkeep::fit(subject, unit, &subject.scope(unit), suite);
        }
        Ok(stored)
    }

    /// A run without tests would prove nothing, so if no change affects any, all are taken.
    fn to_run(&self, subject: &Subject) -> Result<Vec<UnitId>> {
        let Some(revision) = &self.changed_since else { return Ok(self.selected.clone()) };
        let (store, mut affected) =
            (Store::open(&self.suite)?, selection::affected(self, subject, revision)?);
        affected.retain(|unit| store.path(&subject.units[*unit].name).exists());
        if affected.is_empty() {
            print(&format!(
                "No change since {revision} affects a stored test, so all are taken.\n"
            ));
            return Ok(self.selected.clone());
        }
        Ok(Vec::from_iter(affected))
    }

    /// The stored suites of the selected units, and what stands in the way of
    /// running all that is stored.
    pub fn suites(&self) -> Result<(UnitSuites, Vec<Problem>)> {
        let store = Store::open(&self.suite)?;
        let (mut suites, mut problems) = (Vec::new(), self.problems.clone());
        let subject = self.subject();
        for unit in self.to_run(&subject)? {
            match self.suite_of(&subject, &store, unit) {
                Ok(suite) => suites.extend(suite.map(|suite| (unit, suite))),
                Err(problem) => problems.push(problem),
            }
        }
        if self.is_whole_project {
            problems.extend(orphans(self, &store)?);
        }
        if suites.iter().all(|(_, suite)| suite.tests.is_empty()) && problems.is_empty() {
            problems.push(Problem::new(
                self.suite.display(),
                "the suite has no tests",
                "run `evocov generate` first, with the same --suite",
            ));
        }
        Ok((suites, problems))
    }

    /// The same without what `public_only` leaves out. They must not be stored again.
    pub fn suites_in_use(&self) -> Result<(UnitSuites, Vec<Problem>)> {
        let (mut suites, mut problems) = self.suites()?;
        for (_, suite) in &mut suites {
            self.leave_out_unused(suite);
        }
        if suites.iter().all(|(_, suite)| suite.tests.is_empty()) && problems.is_empty() {
            let remedy =
                "run `evocov generate` first, or do without --public-only and `public_only`";
            problems.push(Problem::new(
                self.suite.display(),
                "the suite has no public tests",
                remedy,
            ));
        }
        Ok((suites, problems))
    }

    /// Takes the internal tests out of a copy of a suite, if only public ones are wanted.
    pub fn leave_out_unused(&self, suite: &mut UnitSuite) {
        suite.tests.retain(|test| test.scenario.is_public || !self.config.public_only);
    }
}

/// What tells a function of a header from others, whichever unit includes it.
type Identity<'a> = (&'a str, &'a Location, u64);

fn identity(function: &Function) -> Identity<'_> {
    (function.name(), &function.location, function.fingerprint)
}
