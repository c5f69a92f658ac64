//! Reads C through libclang into evocov's model, and splices probes into it.
//!
//! clang preprocesses a unit, libclang parses that text, and probes go into the same text, so
//! they see the branches inside macros. No other crate sees libclang.

mod addresses;
mod clang;
mod contracts;
mod criteria;
mod doubts;
mod edits;
mod endings;
mod exclusions;
mod fingerprint;
mod inlines;
mod inputs;
mod limits;
mod lower;
mod mutants;
mod outline;
mod pinpoint;
mod preprocess;
mod probes;
mod seams;
mod splice;
mod thunks;
mod tokens;
mod unread;
mod unseen;
mod wording;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use evocov_cache::{Cache, Key};
use evocov_model::case::Finding;
use evocov_model::code::{Code, Location};
use evocov_model::criteria::Criteria;
use evocov_model::outline::Outline;
use evocov_model::query::Route;
use evocov_model::rules::Rules;
use evocov_model::specs::Guesses;
use evocov_model::unseen::Unseen;
use evocov_model::{Problem, Result, flow};
use evocov_project::{Clang, Unit};
use serde::{Deserialize, Serialize};

use contracts::Appendix;
use criteria::route::{self, Insertion};
use inputs::Contents;
use lower::Lowered;
use preprocess::Preprocessed;
use seams::Seams;
use unread::UnreadBody;

pub use inputs::Inputs;

type Names = BTreeSet<String>;

/// The parser and the lowering recurse as deeply as the code nests. Only pages that are used cost memory.
const PARSER_STACK: usize = 512 << 20;

pub struct Frontend {
    clang: Clang,
    library: clang::Library,
    root: PathBuf,
    rules: Rules,
    aims: Aims,
    contents: Contents,
}

/// What the goals are for.
#[derive(Clone, Default, Serialize)]
pub struct Aims {
    pub criteria: Criteria,
    pub route: Option<Route>,
    #[serde(skip)]
    pub guesses: Vec<Guesses>,
}

/// A unit's model, with the text that its spans point into.
#[derive(Serialize, Deserialize)]
pub struct Parsed {
    pub code: Code,
    /// The unit's flags that still matter after preprocessing.
    pub flags: Vec<String>,
    pub inputs: Inputs,
    /// Of the inputs, the command and clang.
    pub key: Key,
    /// The files that have seams, each with the text that tests are built from in its place. That
    /// has the same lines, and needs the `seam_declarations` before it.
    pub rewritten: Vec<(OsString, Vec<u8>)>,
    /// Tests include these after the source.
    pub side_files: Vec<PathBuf>,
    /// For C++: what follows its text in a worker, with a function for each member that can be called.
    pub thunks: String,
    /// What the project builds of it that has no goals.
    pub unseen: Vec<Unseen>,
    source: Preprocessed,
    seams: Seams,
    unread: Vec<UnreadBody>,
}

/// The functions that are spared some instrumentation.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Omitted {
    pub mutants: BTreeSet<usize>,
    /// These only report that they were entered.
    pub probes: BTreeSet<usize>,
    /// Of those, these do not even do that: their text is left as it is.
    pub entries: BTreeSet<usize>,
    /// The functions and variables that the worker's own code cannot refer to, each with the reason.
    pub references: BTreeMap<String, String>,
    /// Volatile variables, endless loops and the like are left as they are, for a program that really runs.
    pub seams: bool,
}

impl Omitted {
    /// Spares a function its mutants, or else its probes, or else all. Says whether any was left.
    pub fn spare_more(&mut self, function: usize) -> bool {
        self.mutants.insert(function)
            || self.probes.insert(function)
            || self.entries.insert(function)
    }

    pub fn spare_all(&mut self, function: usize) {
        while self.spare_more(function) {}
    }
}

impl Frontend {
    /// Locations will be relative to `root`. Call this before other threads start: libclang's
    /// loader is told which library to take through the environment.
    pub fn new(clang: &Clang, root: &Path, rules: &Rules, aims: &Aims) -> Self {
        let library = clang::Library::choose(&clang.library);
        Self {
            clang: clang.clone(),
            library,
            root: root.to_owned(),
            rules: rules.clone(),
            aims: aims.clone(),
            contents: Contents::default(),
        }
    }

    pub fn parse(&self, unit: &Unit, cache: &Cache) -> Result<Parsed> {
        self.parse_defining(unit, &BTreeSet::new(), cache)
    }

    /// `inlines` are those of `Code::inline_only` that the unit is made to define.
    fn parse_defining(&self, unit: &Unit, inlines: &Names, cache: &Cache) -> Result<Parsed> {
        std::thread::scope(|scope| {
            let parser = std::thread::Builder::new()
                .stack_size(PARSER_STACK)
                .spawn_scoped(scope, || self.parse_or_recall(unit, inlines, cache))
                .map_err(|error| {
                    let cause = format!("cannot start a thread to read it: {error}");
                    Problem::new(&unit.name, cause, "ask for fewer --jobs, or allow more memory")
                })?;
            parser.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }

    fn parse_or_recall(&self, unit: &Unit, inlines: &Names, cache: &Cache) -> Result<Parsed> {
        let Unit { path, source, directory, flags, mounts, .. } = unit;
        let folders = [&self.root, source, directory].map(|it| it.as_os_str());
        let mounts = Vec::from_iter(mounts.iter().map(|it| (it.folder.as_os_str(), &it.name)));
        let programs = [&self.clang.program, &self.clang.library].map(|it| Key::of_program(it));
        let variables = ["CPATH", "C_INCLUDE_PATH"].map(std::env::var_os);
        let Rules { stubbed, real, traps, .. } = &self.rules;
        let seams =
            (format!("{stubbed:?} {real:?} {traps:?}"), unit.is_foreign, unit.is_cxx, &self.aims);
        let command = Key::of(&(
            "unit",
            path,
            folders,
            mounts,
            flags,
            programs,
            variables,
            seams,
            self.specs(unit),
            unit.build_key(),
            inlines,
        ));
        let mut entry = cache.entry(&command);
        if let Some(parsed) =
            entry.value::<Parsed>().filter(|it| it.inputs.agree_with(&self.contents))
        {
            return Ok(parsed);
        }
        // Code that is meant for the project's compiler alone may be beyond clang. It is then listed as unseen.
        let mut parsed = self.parse_anew(unit, inlines, command);
        let is_whole = parsed.as_ref().is_ok_and(|parsed| parsed.unread.is_empty());
        if !is_whole && preprocess::may_need_clang_macros(unit, &self.clang.program, &self.root) {
            let as_clang = Unit { uses_clang_macros: true, ..unit.clone() };
            let other = self.parse_anew(&as_clang, inlines, command);
            if other.is_ok() || parsed.is_err() {
                parsed = other;
            }
        }
        let parsed = parsed?;
        if parsed.inputs.are_unchanged() {
            entry.store(&parsed);
        }
        Ok(parsed)
    }

    fn guesses(&self, unit: &Unit) -> Vec<&Guesses> {
        self.aims.guesses.iter().filter(|it| it.unit == unit.name).collect()
    }

    /// All that the unit's appendix depends on, besides the unit and the files that it reads.
    fn specs(&self, unit: &Unit) -> impl Serialize {
        let Rules { specs, inputs, .. } = &self.rules;
        let side_files = specs.side_files.iter().filter(|it| it.goes_with(&unit.path));
        let words = specs
            .terms
            .iter()
            .flat_map(|it| it.requires.iter().chain(&it.ensures).chain(&it.reference));
        let places =
            words.chain(specs.structures.iter().map(|it| &it.predicate)).map(|it| it.place());
        let lengths = inputs
            .iter()
            .filter(|_| !specs.terms.is_empty())
            .map(|it| (&it.pattern, &it.demands.length));
        let terms =
            format!("{:?} {:?} {:?}", specs.terms, specs.structures, Vec::from_iter(lengths));
        (
            Vec::from_iter(side_files.map(|it| it.path.0.as_os_str())),
            terms,
            Vec::from_iter(places),
            self.guesses(unit),
        )
    }

    /// What can be told of a unit's inputs without reading it as C.
    pub fn inputs(&self, unit: &Unit) -> Inputs {
        Inputs::scan(unit, &self.contents)
    }

    fn tree(&self, unit: &Unit, text: &[u8]) -> Result<clang::Tree> {
        let tree = self
            .library
            .parse(text, unit.language_flag(), &preprocess::compile_flags(unit))
            .map_err(|error| {
                let remedy =
                    format!("install libclang (Debian: libclang-{}-dev)", self.clang.major);
                Problem::new(self.clang.library.display(), error, remedy)
            })?;
        tree.ok_or_else(|| preprocess::does_not_compile(&unit.path, "libclang gave up"))
    }

    fn lower(
        &self,
        unit: &Unit,
        inputs: &Inputs,
        inlines: &Names,
        appendix: &Appendix,
        insertions: &[Insertion],
    ) -> Result<(Lowered, Preprocessed, seams::Foreign)> {
        let read = |appendix: Option<&str>| {
            preprocess::run(&self.clang.program, unit, &self.root, appendix)
        };
        let mut source = read(appendix.text().as_deref())?;
        if unit.is_cxx && source.mentions(b"stream") {
            source = read(Some("#include <sstream>\n"))?;
        }
        limits::check(&unit.path, &source)?;
        insertions.iter().for_each(|it| source.insert(it.line, it.column, &it.text));
        let foreign = seams::Foreign::set_aside(&mut source, inputs, unit, &self.clang.program);
        let (mut tree, mut unread) = (self.tree(unit, &source.text)?, Vec::new());
        // What a query inserts is the user's to correct.
        if tree.first_error().is_some()
            && insertions.is_empty()
            && let Some(rest) =
                unread::leave_out_errors(unit, &source, &tree, |text| self.tree(unit, text))
        {
            (tree, unread) = rest;
        }
        if let Some((offset, message)) = tree.first_error() {
            let blamed = insertions
                .iter()
                .find(|it| it.line <= source.line_of(offset) && it.point.condition.is_some());
            return Err(match blamed {
                Some(it) => Problem::new(
                    &it.point.place,
                    message,
                    "give a C condition on what is in scope at that line",
                ),
                None if source.is_spec(offset) => Problem::new(
                    source.location(offset),
                    format!("this specification does not compile with {}: {message}", unit.name),
                    "correct it; it can use what is declared at the end of that unit",
                ),
                None => preprocess::does_not_compile(source.location(offset), &message),
            });
        }
        let options = lower::Options {
            is_cxx: unit.is_cxx,
            sets_private_state: self.rules.sets_private_state,
            inlines,
            unread: &unread,
        };
        let lowered = lower::unit(&tree, &source, options)?;
        if lowered.code.functions.is_empty()
            && let Some(body) = unread.first()
        {
            return Err(preprocess::does_not_compile(
                source.location(body.error_offset),
                &body.error,
            ));
        }
        Ok((lowered, source, foreign))
    }

    fn parse_anew(&self, unit: &Unit, inlines: &Names, command: Key) -> Result<Parsed> {
        let (mut inputs, flags) = (self.inputs(unit), preprocess::compile_flags(unit));
        let mut appendix =
            if unit.is_cxx { Appendix::default() } else { Appendix::new(unit, &self.rules)? };
        let mut read = self.lower(unit, &inputs, inlines, &appendix, &[])?;
        if !unit.is_cxx && appendix.add_wrappers(&read.0.code, &self.rules, &self.guesses(unit))? {
            read = self.lower(unit, &inputs, inlines, &appendix, &[])?;
        }
        if let Some(route) = &self.aims.route {
            let insertions = route::insertions(route, &read.0, &read.1, &self.clang.program)?;
            read = if insertions.is_empty() {
                read
            } else {
                self.lower(unit, &inputs, inlines, &appendix, &insertions)?
            };
        }
        let (
            Lowered { mut code, untested, inline_keywords, unread, unread_functions, .. },
            source,
            foreign,
        ) = read;
        source.files.iter().for_each(|file| _ = inputs.add(Path::new(&file.path), &self.contents));
        let errors = |text: &[u8]| Ok(self.tree(unit, &unread::emptied(text, &unread))?.errors());
        let thunks = thunks::write(&mut code, &source, errors)?;
        for (name, keyword) in &inline_keywords {
            if !inlines.contains(name) && foreign.can_rewrite(&source, keyword.start) {
                code.inline_only.insert(name.clone());
            }
        }
        let mut seams = if unit.is_cxx {
            Seams::default()
        } else {
            Seams::place(&mut code, untested, &source, &foreign, &self.rules)
        };
        for keyword in inlines.iter().filter_map(|name| inline_keywords.get(name)) {
            seams.edits.replace(*keyword, "");
        }
        let rewritten = seams.rewrite(&source, &foreign);
        doubts::note(&mut code, &source, unit);
        probes::place(&mut code, &source, &self.aims, &self.rules.traps);
        flow::analyse(&mut code);
        self.aims.route.iter().for_each(|route| route::connect(&mut code, &source, route));
        code.transitions.sort_by_key(|it| (it.on, it.monitor));
        code.exclusions = source.exclusions(&code);
        let side_files = appendix.side_files.clone();
        appendix.attach(&mut code, &source);
        let mut unseen = self.unseen(unit, &mut code, &source, &mut inputs);
        unseen.extend(unread_functions);
        Ok(Parsed {
            unseen,
            unread,
            side_files,
            thunks,
            code,
            flags,
            key: Key::of(&(command, &inputs)),
            inputs,
            rewritten,
            source,
            seams,
        })
    }
}

impl Parsed {
    /// The unit's text with probes, line for line.
    pub fn instrument(&self, omitted: &Omitted) -> Vec<u8> {
        let seams = if omitted.seams { &Seams::default() } else { &self.seams };
        splice::instrument(&self.code, &self.source.text, seams, &self.unread, omitted)
    }

    pub fn seam_declarations(&self) -> String {
        self.seams.preamble()
    }

    /// Where a line of the instrumented text, counted from 1, came from.
    pub fn locate(&self, line: u32) -> Option<Location> {
        self.source.line_start(line).map(|offset| self.source.location(offset))
    }

    /// The function that a line of the instrumented text is in.
    pub fn function_at(&self, line: u32) -> Option<usize> {
        // The last, since a lambda comes after the function that it is in.
        self.functions_at(line).pop()
    }

    /// All the functions that have code on that line, in order.
    pub fn functions_at(&self, line: u32) -> Vec<usize> {
        let mut found = Vec::new();
        for (number, function) in self.code.functions.iter().enumerate() {
            let first = self.source.line_of(function.code_start);
            if (first..=self.source.line_of(function.body_span.end)).contains(&line) {
                found.push(number);
            }
        }
        found
    }

    /// The file that a `Location` names.
    pub fn path_of(&self, file: &str) -> Option<&Path> {
        self.source.files.iter().find(|it| it.name == file).map(|it| Path::new(&it.path))
    }

    /// The line of its closing brace.
    pub fn last_line(&self, function: usize) -> u32 {
        outline::last_line(&self.code.functions[function], &self.source)
    }

    pub fn outlines(&self, functions: &[usize]) -> Vec<Outline> {
        outline::all(&self.code, &self.source, functions)
    }

    /// Gives those findings their columns that lie in this unit and have none.
    pub fn pinpoint(&self, findings: &mut [Finding]) {
        let originals = wording::Originals::new(&self.source);
        let wording = wording::Wording::new(&self.source, &originals);
        for finding in findings.iter_mut().filter(|it| it.column.is_none()) {
            finding.column = pinpoint::column(&self.code, &self.source, &wording, finding);
        }
    }

    /// The original text of some lines of the instrumented text, without comments.
    pub fn original_lines(&self, lines: &[u32]) -> Vec<String> {
        let originals = wording::Originals::new(&self.source);
        let wording = wording::Wording::new(&self.source, &originals);
        let starts = lines.iter().map(|line| self.source.line_start(*line));
        starts.map(|start| start.map(|start| wording.line(start)).unwrap_or_default()).collect()
    }
}

#[cfg(test)]
mod tests;
