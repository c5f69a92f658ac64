//! The frontend's entry point, which reads a unit or recalls it from the cache.

mod additions;
mod cache_key;
mod device_parameters;
mod public_file;
mod reading;

use std::path::{Path, PathBuf};

use evocov_cache::{Cache, Key};
use evocov_model::rules::Rules;
use evocov_model::specs::Guesses;
use evocov_model::{Problem, Result};
use evocov_project::{Clang, Unit};

use crate::aims::GoalSources;
use crate::clang::Library;
use crate::inputs::{FileHashes, Inputs};
use crate::parsed::Parsed;
use crate::preprocess::Preprocessor;
use crate::tokens;
pub use additions::UnitAdditions;
use public_file::KnownInventories;
use reading::UnitReader;

/// The parser and the lowering recurse as deeply as the code nests. Only pages that are used cost
/// memory.
const PARSER_STACK: usize = 512 << 20;

pub struct Frontend {
    clang: Clang,
    library: Library,
    root: PathBuf,
    rules: Rules,
    aims: GoalSources,
    hashes: FileHashes,
    inventories: KnownInventories,
}

impl Frontend {
    /// Locations will be relative to `root`. Call this before other threads start: libclang's
    /// loader is told which library to take through the environment.
    pub fn new(clang: &Clang, root: &Path, rules: &Rules, aims: &GoalSources) -> Self {
        Self {
            clang: clang.clone(),
            library: Library::choose(&clang.library),
            root: root.to_owned(),
            rules: rules.clone(),
            aims: aims.clone(),
            hashes: FileHashes::default(),
            inventories: KnownInventories::default(),
        }
    }

    pub fn parse(&self, unit: &Unit, cache: &Cache) -> Result<Parsed> {
        self.parse_with(unit, &UnitAdditions::default(), cache)
    }

    /// The files that a unit may be made from, as far as they can be told without parsing it.
    pub fn inputs(&self, unit: &Unit) -> Inputs {
        Inputs::scan(unit, &self.hashes)
    }

    /// Estimates the number of goals of a source that cannot be read, from its own text alone.
    pub fn estimated_goals(source: &Path) -> usize {
        let text = std::fs::read(source).unwrap_or_default();
        tokens::estimated_goals(&tokens::split(&text))
    }

    /// Reads the unit on a thread with a large stack.
    fn parse_with(&self, unit: &Unit, additions: &UnitAdditions, cache: &Cache) -> Result<Parsed> {
        let span = tracing::info_span!("read unit", unit = %unit.name);
        let read = || span.in_scope(|| self.recall_or_read(unit, additions, cache));
        std::thread::scope(|scope| {
            // Under the name of the thread that waits for it, it shares that one's row in a trace.
            let mut thread = std::thread::Builder::new().stack_size(PARSER_STACK);
            if let Some(name) = std::thread::current().name() {
                thread = thread.name(name.to_owned());
            }
            let parser = thread.spawn_scoped(scope, read).map_err(|error| {
                let cause = format!("cannot start a thread to read it: {error}");
                Problem::new(&unit.name, cause, "ask for fewer --jobs, or allow more memory")
            })?;
            parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn recall_or_read(
        &self,
        unit: &Unit,
        additions: &UnitAdditions,
        cache: &Cache,
    ) -> Result<Parsed> {
        let command = self.command_key(unit, additions);
        let mut entry = cache.entry(&command);
        if let Some(parsed) = entry.value::<Parsed>()
            && parsed.inputs.agree_with(&self.hashes)
        {
            return Ok(parsed);
        }
        let parsed = self.read(unit, additions, command)?;
        if parsed.inputs.are_unchanged() {
            entry.store(&parsed);
        }
        Ok(parsed)
    }

    /// Reads the unit as its own compiler would. Code that is meant for that compiler alone may be
    /// beyond clang. The unit is then read with clang's macros, and that code is listed as unseen.
    fn read(&self, unit: &Unit, additions: &UnitAdditions, command: Key) -> Result<Parsed> {
        let read_with = |preprocessor: &Preprocessor| {
            UnitReader::new(self, unit, preprocessor, additions)?.read(command)
        };
        let imitating = Preprocessor::imitating(&self.clang.program, unit, &self.root);
        let first = read_with(&imitating);
        let is_whole = first.as_ref().is_ok_and(|parsed| parsed.unread.is_empty());
        if is_whole || !imitating.has_differed_from_plain() {
            return first;
        }
        tracing::debug!("reading {} again with clang's own macros", unit.name);
        let second = read_with(&Preprocessor::plain(&self.clang.program, unit, &self.root));
        if second.is_err() && first.is_ok() { first } else { second }
    }

    fn guesses(&self, unit: &Unit) -> Vec<&Guesses> {
        self.aims.guesses.iter().filter(|guesses| guesses.unit == unit.name).collect()
    }
}
