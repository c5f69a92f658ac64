//! The libraries without source that run for real, because `stubs.never` names a function of theirs.
//!
//! Only a static library can be confined, since its imports must be renamed. The members that the project
//! needs are joined into one object, which is then treated as code under test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use evocov_cache::Key;
use evocov_model::code::Code;
use evocov_model::language::Language;
use evocov_model::linkage::exports;
use evocov_model::rules::Rules;
use evocov_model::{Problem, Result};
use evocov_support::library_row;
use object::read::archive::ArchiveFile;
use object::{Architecture, Object, ObjectSymbol, ReadCache};
use walkdir::WalkDir;

use crate::link::confinement::Confinement;
use crate::tool;

/// Where distributions and `make install` put libraries.
const SYSTEM_FOLDERS: [&str; 6] = [
    "/usr/local/lib",
    "/usr/lib",
    "/usr/lib64",
    "/usr/lib32",
    "/usr/lib/x86_64-linux-gnu",
    "/usr/lib/i386-linux-gnu",
];
const NAME_THEM: &str =
    "name its static library in `stubs.libraries`, with a path from the settings' folder";

#[derive(Default)]
pub struct Prebuilt {
    pub archives: Vec<PathBuf>,
    /// What the project takes from them.
    pub entries: BTreeSet<String>,
    /// What the members that are needed take from elsewhere.
    pub(super) imports: BTreeSet<String>,
    /// One for the contents of each archive.
    pub(super) keys: Vec<Key>,
}

/// What one member of an archive defines and imports.
#[derive(Default)]
struct ArchiveMember {
    defined: Vec<String>,
    imports: Vec<String>,
}

/// The static libraries in the project's folder, and then those of the system.
struct Candidates {
    groups: [Vec<PathBuf>; 2],
    machine: Architecture,
}

impl Prebuilt {
    /// `named` are the archives of the settings. Any other is looked for by what it defines.
    pub fn find(codes: &[&Code], rules: &Rules, root: &Path, named: &[PathBuf]) -> Result<Self> {
        let own = BTreeSet::from_iter(codes.iter().flat_map(|code| exports(code).into_keys()));
        let is_missing = |symbol: &String| !own.contains(symbol) && library_row(symbol).is_none();
        let mut missing = BTreeMap::new();
        for code in codes {
            for name in &code.used {
                let function =
                    code.declared.get(name).filter(|own| !own.is_static).map(|own| &own.symbol);
                let variable =
                    code.globals.get(name).filter(|own| !own.is_defined).map(|own| &own.symbol);
                missing.extend(
                    function
                        .or(variable)
                        .filter(|symbol| is_missing(symbol))
                        .map(|symbol| (symbol, name)),
                );
            }
        }
        // A pattern that fits a function of the project speaks of the project.
        let functions = || codes.iter().flat_map(|code| &code.functions);
        let patterns = rules
            .real
            .iter()
            .filter(|own| !functions().any(|function| own.matches(function.name())));
        let wanted = patterns.flat_map(|pattern| {
            missing
                .iter()
                .filter(|(_, name)| pattern.matches(name))
                .map(move |(symbol, _)| (pattern, *symbol))
        });
        let wanted = Vec::from_iter(wanted);
        if wanted.is_empty() && named.is_empty() {
            return Ok(Self::default());
        }

        let is_32_bit = codes.iter().any(|code| code.abi.pointer_bits == 32);
        let candidates = Candidates::new(
            root,
            if is_32_bit { Architecture::I386 } else { Architecture::X86_64 },
        );
        let (mut found, mut members) = (Self::default(), Vec::new());
        for archive in named {
            found.take(archive, candidates.machine, &mut members)?;
        }
        let defines = |members: &[ArchiveMember], symbol: &String| {
            members.iter().any(|own| own.defined.contains(symbol))
        };
        for (pattern, symbol) in wanted {
            if !defines(&members, symbol) {
                let archive = candidates
                    .defining(symbol)
                    .map_err(|cause| Problem::new(&pattern.place, cause, NAME_THEM))?;
                found.take(archive, candidates.machine, &mut members)?;
            }
        }
        // A library that is half real would pass its own objects to stubs.
        found.entries =
            missing.into_keys().filter(|symbol| defines(&members, symbol)).cloned().collect();
        loop {
            found.imports = imports_of(&found.entries, &members);
            let mut further = found
                .imports
                .iter()
                .filter(|symbol| is_missing(symbol) && !symbol.starts_with('_'));
            match further.find_map(|symbol| {
                candidates.defining(symbol).ok().filter(|own| !found.archives.contains(own))
            }) {
                Some(archive) => found.take(archive, candidates.machine, &mut members)?,
                None => return Ok(found),
            }
        }
    }

    fn take(
        &mut self,
        archive: &Path,
        machine: Architecture,
        members: &mut Vec<ArchiveMember>,
    ) -> Result<()> {
        let bytes = std::fs::read(archive).map_err(|error| Problem::io("read", archive, &error))?;
        members.extend(read_members(&bytes, machine).ok_or_else(|| {
            let cause = "it is no static library for the machine that the tests run on";
            Problem::new(
                archive.display(),
                cause,
                "name a `.a` file that is built for this machine, with the project's pointer size",
            )
        })?);
        self.archives.push(archive.to_owned());
        self.keys.push(Key::of(&bytes));
        Ok(())
    }

    /// The arguments with which a compiler joins the needed members. `spell` gives the way to an archive.
    pub fn arguments(&self, spell: impl Fn(&Path) -> String) -> Vec<String> {
        let mut words = ["-r", "-nostdlib"].map(String::from).to_vec();
        words.extend(self.entries.iter().map(|symbol| format!("-Wl,-u,{symbol}")));
        words.push("-Wl,--start-group".to_owned());
        words.extend(self.archives.iter().map(|archive| spell(archive)));
        words.push("-Wl,--end-group".to_owned());
        words
    }

    /// Has a compiler join them into `object`, and confines that. The error is what went wrong.
    pub fn join(
        &self,
        mut compiler: Command,
        object: &Path,
        confinement: &Confinement,
    ) -> std::result::Result<(), String> {
        compiler
            .args(self.arguments(|archive| archive.display().to_string()))
            .arg("-o")
            .arg(object);
        tool::run(&mut compiler, "link")?;
        confinement.confine(object, Language::C)
    }

    pub fn is_used(&self) -> bool {
        !self.entries.is_empty()
    }

    pub fn is_used_by(&self, code: &Code) -> bool {
        let symbol = |name| code.declared.get(name).map_or(name, |function| &function.symbol);
        self.is_used() && code.used.iter().any(|name| self.entries.contains(symbol(name)))
    }
}

fn read_members(bytes: &[u8], machine: Architecture) -> Option<Vec<ArchiveMember>> {
    let mut members = Vec::new();
    for member in ArchiveFile::parse(bytes).ok()?.members() {
        let file = object::File::parse(member.ok()?.data(bytes).ok()?).ok()?;
        if file.architecture() != machine {
            return None;
        }
        let mut member = ArchiveMember::default();
        for symbol in file.symbols().filter(ObjectSymbol::is_global) {
            let list =
                if symbol.is_undefined() { &mut member.imports } else { &mut member.defined };
            list.push(symbol.name().ok()?.to_owned());
        }
        members.push(member);
    }
    Some(members)
}

/// What is still undefined once a linker has taken the members for these symbols.
fn imports_of(entries: &BTreeSet<String>, members: &[ArchiveMember]) -> BTreeSet<String> {
    let definitions = members
        .iter()
        .rev()
        .flat_map(|member| member.defined.iter().map(move |symbol| (symbol, member)));
    let definers = BTreeMap::from_iter(definitions);
    let (mut pending, mut seen, mut imports) =
        (Vec::from_iter(entries), BTreeSet::new(), BTreeSet::new());
    while let Some(symbol) = pending.pop() {
        match definers.get(symbol) {
            Some(member) if seen.insert(symbol) => pending.extend(&member.imports),
            Some(_) => {}
            None => _ = imports.insert(symbol.clone()),
        }
    }
    imports
}

impl Candidates {
    fn new(root: &Path, machine: Architecture) -> Self {
        let archives = |walk: WalkDir| {
            let entries = walk.sort_by_file_name().into_iter().filter_map(|entry| entry.ok());
            entries.filter(|entry| entry.path().extension().is_some_and(|own| own == "a"))
        };
        let distinct = |found: Vec<walkdir::DirEntry>| {
            Vec::from_iter(BTreeSet::from_iter(
                found.iter().filter_map(|entry| entry.path().canonicalize().ok()),
            ))
        };
        let of_system =
            SYSTEM_FOLDERS.iter().flat_map(|folder| archives(WalkDir::new(folder).max_depth(1)));
        Self {
            groups: [
                distinct(archives(WalkDir::new(root)).collect()),
                distinct(of_system.collect()),
            ],
            machine,
        }
    }

    /// The one archive that defines a symbol, or else the cause to show.
    fn defining(&self, symbol: &str) -> std::result::Result<&PathBuf, String> {
        for group in &self.groups {
            let mut found = Vec::from_iter(
                group.iter().filter(|archive| self.defines(archive, symbol).unwrap_or(false)),
            );
            // A build often leaves a copy of a library beside its programs.
            found.dedup_by_key(|archive| Key::of_file(archive));
            match found[..] {
                [] => {}
                [only] => return Ok(only),
                [first, second, ..] => {
                    return Err(format!(
                        "both {} and {} define `{symbol}`",
                        first.display(),
                        second.display()
                    ));
                }
            }
        }
        Err(format!(
            "neither the project nor a static library in it or in the system's folders defines `{symbol}`"
        ))
    }

    /// It reads only the archive's index and one member. `None` if that is no archive.
    fn defines(&self, archive: &Path, symbol: &str) -> Option<bool> {
        let data = ReadCache::new(std::fs::File::open(archive).ok()?);
        let file = ArchiveFile::parse(&data).ok()?;
        let entry =
            file.symbols().ok()??.flatten().find(|entry| entry.name() == symbol.as_bytes())?;
        let member = file.member(entry.offset()).ok()?.data(&data).ok()?;
        Some(object::File::parse(member).ok()?.architecture() == self.machine)
    }
}
