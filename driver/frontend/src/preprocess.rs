//! Runs the preprocessor, and trades its line markers for a map back to the sources.
//!
//! Without markers the text holds no absolute path, so what is compiled from it is the same in
//! any folder.

pub mod bounded;
mod predefined;
mod undeclared;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use evocov_model::code::{Abi, Code, ERRNO, Location, SUBJECT_MAIN};
use evocov_model::criteria::Exclusion;
use evocov_model::syntax::Span;
use evocov_model::{Problem, Result, literal};
use evocov_project::{Unit, X86_32};
use serde::{Deserialize, Serialize};

use crate::exclusions;
use crate::seams::PLACEHOLDER;
use bounded::{LARGEST_UNIT, Outcome};
use predefined::Predefined;

/// The library of C++ then checks indexes, marks a vector's spare capacity, and has its strings
/// compiled with the hooks.
const CHECKED_LIBRARY: [&str; 3] =
    ["-D_GLIBCXX_ASSERTIONS", "-D_GLIBCXX_SANITIZE_STD_ALLOCATOR", "-D_GLIBCXX_SANITIZE_VECTOR"];

#[derive(Serialize, Deserialize)]
pub struct Preprocessed {
    pub text: Vec<u8>,
    pub abi: Abi,
    /// `inline` has its GNU meaning rather than that of C99.
    pub gnu_inline: bool,
    /// The names that are macros at the end of the unit.
    pub macros: BTreeSet<String>,
    /// Those of `macros` that the project or its flags defined last, and not a system header.
    pub own_macros: BTreeSet<String>,
    /// See `Code::line_files`.
    pub line_files: BTreeMap<String, String>,
    /// `__LINE__`, and the macros that lead to it.
    pub line_macros: HashSet<Vec<u8>>,
    /// The first is the unit's own source.
    pub files: Vec<File>,
    /// What follows each `#define`, in order.
    #[serde(skip)]
    pub definitions: Vec<Vec<u8>>,
    /// Where those of the project's own files are.
    #[serde(skip)]
    pub definition_lines: Vec<Line>,
    pub lines: Vec<Line>,
    /// They give a build of the tests the predefined macros of the real one that the code asks for,
    /// and the headers that it [does without](undeclared).
    pub macro_flags: Vec<String>,
    /// How many lines come before any side file or wrapper.
    own_lines: u32,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub path: OsString,
    pub name: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Line {
    pub start: u32,
    pub file: usize,
    pub number: u32,
    pub is_system: bool,
}

pub fn does_not_compile(place: impl Display, cause: &str) -> Problem {
    let remedy = "fix the source, or build the project first if a header is generated; \
                  [target] in evocov.toml takes another compiler's keywords and headers";
    Problem::new(place, format_args!("does not compile with clang: {cause}"), remedy)
}

/// `appendix` is read after the source.
pub fn run(clang: &Path, unit: &Unit, root: &Path, appendix: Option<&str>) -> Result<Preprocessed> {
    if let Err(error) = std::fs::metadata(&unit.source) {
        let remedy = "build the project if it is generated, or make the database again";
        return Err(Problem::new(
            unit.source.display(),
            format_args!("cannot read it: {error}"),
            remedy,
        ));
    }
    let mut predefined = Predefined::of(unit, clang);
    let source = read(clang, unit, root, appendix, &predefined)?;
    if unit.is_cxx || unit.uses_clang_macros {
        return Ok(source);
    }
    let headers = undeclared::header_flags(&source.text);
    if headers.is_empty() {
        return Ok(source);
    }
    predefined.macro_flags.extend(headers);
    read(clang, unit, root, appendix, &predefined)
}

fn read(
    clang: &Path,
    unit: &Unit,
    root: &Path,
    appendix: Option<&str>,
    predefined: &Predefined,
) -> Result<Preprocessed> {
    let temporary = std::env::temp_dir();
    let unwritable = |error| Problem::io("write in", &temporary, &error);
    let copies = tempfile::tempdir().map_err(unwritable)?;
    let mut command = Command::new(clang);
    command
        .args([
            "-E",
            "-dD",
            unit.language_flag(),
            "-O0",
            "-Wno-everything",
            "-fno-color-diagnostics",
            "-fno-crash-diagnostics",
        ])
        .args(&unit.flags)
        .args(&unit.search_flags)
        .args(predefined.arguments(copies.path()).map_err(unwritable)?)
        .args(&X86_32::of(&unit.flags).compile)
        .args(unit.clang_flag())
        .arg(format!("-Dmain={SUBJECT_MAIN}"))
        .arg(format!("-fmacro-prefix-map={}/=", root.display()))
        .args(unit.mounts.iter().map(|mount| mount.prefix_map(&mount.folder)))
        // A worker has one thread, and undoes writes to ordinary globals only. The library of C++ needs the real thing.
        .args(["-D__thread=", "-D_Thread_local="].iter().filter(|_| !unit.is_cxx))
        .args(if unit.is_cxx { &CHECKED_LIBRARY[..] } else { &[] })
        .args(crate::Parsed::FIXED_TIME);
    match appendix {
        None => command.arg(&unit.source),
        Some(_) => command.arg("-include").arg(&unit.source).arg("-"),
    };
    let outcome = bounded::run(&mut command, appendix.unwrap_or_default());
    let mut text = match outcome.map_err(|error| Problem::io("run", clang, &error))? {
        Outcome::Text(text) => text,
        Outcome::Errors(errors) => return Err(first_error(&errors, unit, root)),
        Outcome::PastLimits => {
            let cause = format!(
                "it preprocesses to more than {} MiB, or a macro in it expands without bound",
                LARGEST_UNIT >> 20
            );
            let remedy = "split it, or leave it out of the database";
            return Err(Problem::new(&unit.path, cause, remedy));
        }
    };
    // As system headers, so that nothing in them counts as the project's.
    text.splice(..0, format!("# 1 \"/evocov\" 3\nvoid {PLACEHOLDER}(int, ...);\n").bytes());
    text.extend(
        format!("\n# 1 \"/evocov\" 3\n{}extern int {ERRNO};\n", evocov_support::FAKE_LIBC).bytes(),
    );
    Ok(Preprocessed {
        macro_flags: predefined.macro_flags.clone(),
        ..Preprocessed::new(&text, unit, root)
    })
}

/// Whether `Unit::uses_clang_macros` would make a difference.
pub fn may_need_clang_macros(unit: &Unit, clang: &Path, root: &Path) -> bool {
    Predefined::of(unit, clang).matters()
        || !unit.is_cxx
            && run(clang, unit, root, None).is_ok_and(|source| !source.macro_flags.is_empty())
}

fn first_error(errors: &str, unit: &Unit, root: &Path) -> Problem {
    let first = errors.lines().find_map(|line| line.split_once("error: "));
    let (place, cause) = first.unwrap_or(("", errors));
    let place = place.trim_end_matches("fatal ").trim_end_matches(": ");
    let place = if place.starts_with('/') { place } else { &unit.path };
    let mut problem = does_not_compile(relative(Path::new(place), root), cause);
    if unit.is_32_bit() && ["'bits/", "'gnu/"].iter().any(|it| cause.contains(it)) {
        evocov_project::X86_32_REMEDY.clone_into(&mut problem.remedy);
    }
    problem
}

/// What clang needs in order to read and compile the unit's preprocessed text.
pub fn compile_flags(unit: &Unit) -> Vec<String> {
    [remaining_flags(&unit.flags), unit.search_flags.clone()].concat()
}

impl crate::Parsed {
    /// Every build of the code under test has these, so that no test records when it was made.
    pub const FIXED_TIME: [&str; 3] = [
        "-D__DATE__=\"Jan  1 1970\"",
        "-D__TIME__=\"00:00:00\"",
        "-D__TIMESTAMP__=\"Thu Jan  1 00:00:00 1970\"",
    ];

    /// See `Preprocessed::macro_flags`.
    pub fn macro_flags(&self) -> &[String] {
        &self.source.macro_flags
    }
}

/// The flags that are not the preprocessor's. Only those have operands in words of their own.
fn remaining_flags(flags: &[String]) -> Vec<String> {
    let remains = |flag: &&String| {
        ["-f", "-m", "-std", "-ansi", "-trigraphs", "-Wno-"].iter().any(|it| flag.starts_with(it))
    };
    flags.iter().filter(remains).cloned().collect()
}

fn relative(path: &Path, root: &Path) -> String {
    path.strip_prefix(root).unwrap_or(path).display().to_string()
}

/// Reads `# 12 "file" 1 3` as the line, the file, and whether that is a system header.
pub fn marker(line: &[u8]) -> Option<(u32, &[u8], bool)> {
    let rest = line.strip_prefix(b"# ")?;
    let (open, close) =
        (rest.iter().position(|c| *c == b'"')?, rest.iter().rposition(|c| *c == b'"')?);
    let number = str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?;
    Some((number, &rest[open..=close], rest[close..].contains(&b'3')))
}

pub fn normalised(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}

impl Preprocessed {
    fn new(output: &[u8], unit: &Unit, root: &Path) -> Self {
        let own = File { path: unit.source.clone().into(), name: unit.path.clone() };
        let abi = Abi { char_signed: true, ..Abi::default() };
        let mut this = Self {
            text: Vec::new(),
            abi,
            gnu_inline: false,
            macros: BTreeSet::new(),
            own_macros: BTreeSet::new(),
            line_files: BTreeMap::new(),
            line_macros: HashSet::from([b"__LINE__".to_vec()]),
            files: vec![own],
            definitions: Vec::new(),
            definition_lines: Vec::new(),
            lines: Vec::new(),
            macro_flags: Vec::new(),
            own_lines: u32::MAX,
        };
        let (mut known, mut definitions) = (HashMap::new(), Vec::new());
        let mut next = Line { start: 0, file: 0, number: 1, is_system: false };
        for line in output.split_inclusive(|byte| *byte == b'\n') {
            if let Some((number, name, is_system)) = marker(line) {
                let file = *known.entry(name).or_insert_with(|| this.add_file(name, unit, root));
                next = Line { start: 0, file, number, is_system };
                continue;
            }
            if let Some(definition) = line.strip_prefix(b"#define ") {
                this.note_macro(definition.trim_ascii_end(), next.is_system);
                definitions.push(definition);
                this.definition_lines.extend((!next.is_system).then_some(next));
                if definition.starts_with(b"EVOCOV_CONTRACTS_H") {
                    this.own_lines = this.lines.len() as u32;
                }
            } else if let Some(name) = line.strip_prefix(b"#undef ") {
                let name = String::from_utf8_lossy(name.trim_ascii());
                this.macros.remove(&*name);
                this.own_macros.remove(&*name);
            } else if !line.trim_ascii().is_empty() {
                this.lines.push(Line { start: this.text.len() as u32, ..next });
                this.text.extend_from_slice(line);
            }
            next.number += 1;
        }
        this.find_line_macros(&definitions);
        this.definitions = definitions.into_iter().map(<[u8]>::to_vec).collect();
        this
    }

    fn find_line_macros(&mut self, definitions: &[&[u8]]) {
        let mut known = 0;
        while std::mem::replace(&mut known, self.line_macros.len()) != self.line_macros.len() {
            for definition in definitions {
                let mut words = definition.split(|c| !c.is_ascii_alphanumeric() && *c != b'_');
                let name = words.next().unwrap_or_default();
                if words.any(|word| word.len() > 1 && self.line_macros.contains(word)) {
                    self.line_macros.insert(name.to_vec());
                }
            }
        }
    }

    fn add_file(&mut self, quoted: &[u8], unit: &Unit, root: &Path) -> usize {
        let name = literal::parse_string(quoted).unwrap_or_default();
        let path = normalised(&unit.directory.join(OsStr::from_bytes(&name)));
        if !name.starts_with(b"/") && path.is_file() {
            self.line_files.insert(String::from_utf8_lossy(&name).into(), relative(&path, root));
        }
        self.files.iter().position(|file| Path::new(&file.path) == path).unwrap_or_else(|| {
            self.files.push(File {
                name: evocov_project::name_of(&path, root, &unit.mounts),
                path: path.into(),
            });
            self.files.len() - 1
        })
    }

    fn note_macro(&mut self, definition: &[u8], is_system: bool) {
        let definition = String::from_utf8_lossy(definition);
        let (name, value) = definition.split_once([' ', '(']).unwrap_or((&definition, ""));
        self.macros.insert(name.to_owned());
        if is_system {
            self.own_macros.remove(name);
        } else {
            self.own_macros.insert(name.to_owned());
        }
        let bits = || value.parse::<u32>().unwrap_or(0) * 8;
        match name {
            "__SIZEOF_POINTER__" => self.abi.pointer_bits = bits(),
            "__SIZEOF_LONG__" => self.abi.long_bits = bits(),
            "__CHAR_UNSIGNED__" => self.abi.char_signed = false,
            "__BIG_ENDIAN__" => self.abi.big_endian = true,
            "__GNUC_GNU_INLINE__" => self.gnu_inline = true,
            _ => {}
        }
    }

    /// `line` counts from 1, and `text` has no line break.
    pub fn insert(&mut self, line: u32, column: u32, text: &str) {
        let at = (self.lines[line as usize - 1].start + column) as usize;
        self.text.splice(at..at, text.bytes());
        self.lines[line as usize..].iter_mut().for_each(|it| it.start += text.len() as u32);
    }

    /// What the project's own files that have functions exclude from coverage.
    pub fn exclusions(&self, code: &Code) -> Vec<Exclusion> {
        let own = self
            .files
            .iter()
            .filter(|file| code.functions.iter().any(|it| it.location.file == file.name));
        let read = |file: &File| std::fs::read(&file.path).unwrap_or_default();
        own.flat_map(|file| exclusions::find(&file.name, &String::from_utf8_lossy(&read(file))))
            .collect()
    }

    /// Whether the project's own text has these letters.
    pub fn mentions(&self, letters: &[u8]) -> bool {
        let mut own =
            self.lines.iter().filter(|it| !it.is_system).map(|it| self.line_span(it.start));
        own.any(|it| self.slice(it.start, it.end).windows(letters.len()).any(|it| it == letters))
    }

    /// The line that holds `offset`, counted from 1.
    pub fn line_of(&self, offset: u32) -> u32 {
        self.lines.partition_point(|line| line.start <= offset).max(1) as u32
    }

    /// Whether `offset` is in a side file or in the wrapper of a contract.
    pub fn is_spec(&self, offset: u32) -> bool {
        self.line_of(offset) > self.own_lines && !self.line(offset).is_system
    }

    pub fn line_start(&self, line: u32) -> Option<u32> {
        Some(self.lines.get(line.checked_sub(1)? as usize)?.start)
    }

    pub fn line(&self, offset: u32) -> Line {
        let none = Line { start: 0, file: 0, number: 1, is_system: false };
        self.lines.get(self.line_of(offset) as usize - 1).copied().unwrap_or(none)
    }

    pub fn line_span(&self, offset: u32) -> Span {
        let end = self.line_start(self.line_of(offset) + 1).unwrap_or(self.text.len() as u32);
        Span { start: self.line(offset).start, end }
    }

    pub fn location(&self, offset: u32) -> Location {
        let line = self.line(offset);
        Location { file: self.files[line.file].name.clone(), line: line.number }
    }

    /// Empty if the span is not within the text, as for what the compiler declares itself.
    pub fn slice(&self, start: u32, end: u32) -> &[u8] {
        self.text.get(start as usize..end as usize).unwrap_or_default()
    }
}
