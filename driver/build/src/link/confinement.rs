//! What the symbols of code under test are renamed to, and which imports may stay.
//!
//! Emitted tests build without evocov, so `confine.sh` applies these lists to them with binutils.
//! evocov's own builds apply them in memory: starting those tools costs more than a small unit does
//! to compile.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use evocov_model::language::Language;
use evocov_model::linkage::MANGLED;
use evocov_support::{Imports, Provision, library_row};
use regex_lite::Regex;

use crate::link::{Purpose, Subject, elf};

pub struct Confinement {
    /// For each symbol: its new name, and another for where it is imported. A name that starts with a dot is a section's.
    redirects: BTreeMap<String, (String, Option<String>)>,
    /// The symbols whose imports become weak. In a worker, a unit's glue refers to its companions,
    /// which the program of another unit may lack.
    optional: BTreeSet<String>,
    /// Besides those of `Imports::Runtime`.
    allowed: BTreeSet<String>,
    runtime: Regex,
    cxx: Regex,
    foreign: Regex,
    /// Patterns for what C may import although it has no stub, and the same as one expression.
    absent: Vec<String>,
    is_absent: Regex,
}

/// The imports of C++ that no unit can provide: those of C, and those of the standard library.
const FOREIGN: &str = "([^_]|_[^Z]).*|_Z(T[A-Z]|GV|Thn?[0-9]+_|Tv[0-9n_]+|Z)?(NK?)?(S[tabsiod]|9__gnu_cxx|10__cxxabiv1|11__gnu_debug).*";

/// What compilers call for large atomic objects and checked copies, or where they lack a built-in function.
const COMPILERS_CALLS: &str = "__(atomic|sync|builtin)_.*|__.*_chk";

fn whole<'a>(patterns: impl Iterator<Item = &'a str>) -> Regex {
    Regex::new(&format!("^({})$", Vec::from_iter(patterns).join("|")))
        .expect("the embedded patterns are well formed")
}

impl Confinement {
    pub fn new(subject: &Subject, purpose: &Purpose) -> Self {
        let (linkage, library) = (&subject.linkage, &subject.library);
        let missing = linkage.stubs.keys().chain(linkage.storage.keys());
        // The project's own are renamed too, or its `read` would replace the C library's in our code.
        let defined = linkage.definers.keys().filter(|symbol| {
            *symbol != evocov_model::code::SUBJECT_MAIN
                && (!symbol.starts_with(MANGLED) || linkage.stubs.contains_key(*symbol))
        });
        let mut prefixes = BTreeMap::new();
        let mut optional = BTreeSet::new();
        if *purpose == Purpose::Search {
            optional.extend(linkage.definers.keys().cloned());
            prefixes.extend(library.checked().map(|name| (name, "evocov_checked_")));
        }
        if subject.any_language(|facts| facts.has_inline_library) {
            prefixes.extend(Imports::Waiting.words().map(|name| (name, "evocov_libc_")));
        }
        prefixes.extend(library.modelled().map(|name| (name, "evocov_libc_")));
        prefixes.extend(missing.map(|symbol| (symbol.as_str(), "evocov_stub_of_")));
        prefixes.extend(defined.map(|symbol| (symbol.as_str(), "evocov_subject_")));
        // A library without source has no declarations to make wrappers of, so it calls those functions directly.
        let (computing, unprovided): (Vec<_>, Vec<_>) =
            subject.prebuilt.imports.iter().partition(|symbol| {
                library_row(symbol)
                    .is_some_and(|row| matches!(row.provision, Provision::Wrapped(_)))
            });
        let linked = subject.prebuilt.entries.iter().chain(computing).chain(&linkage.section_ends);
        let linked = linked.chain(linkage.section_renamings.values());
        let gathered =
            linkage.section_renamings.iter().map(|(old, new)| (old.clone(), (new.clone(), None)));
        let allowed = library.real().chain(linked.map(String::as_str));
        let allowed =
            allowed.filter(|name| !prefixes.contains_key(name)).map(str::to_owned).collect();
        let redirect = |(symbol, prefix): (&str, &str)| {
            let seam = linkage.seams.get(symbol).filter(|(_, name)| purpose.wants_seam(name));
            let is_replaced =
                linkage.stubs.contains_key(symbol) && linkage.definers.contains_key(symbol);
            let imported =
                seam.map(|_| "evocov_seam_").or(is_replaced.then_some("evocov_stub_of_"));
            let names =
                (format!("{prefix}{symbol}"), imported.map(|prefix| format!("{prefix}{symbol}")));
            (symbol.to_owned(), names)
        };
        let possible = subject.codes.iter().flat_map(|code| &code.possible_imports);
        let possible = BTreeSet::from_iter(possible.chain(unprovided));
        let mut absent = Vec::from_iter(possible.into_iter().map(|name| regex_lite::escape(name)));
        absent.push(COMPILERS_CALLS.to_owned());
        Self {
            is_absent: whole(absent.iter().map(String::as_str)),
            absent,
            redirects: prefixes.into_iter().map(redirect).chain(gathered).collect(),
            optional,
            allowed,
            runtime: whole(Imports::Runtime.words()),
            cxx: whole(Imports::Cxx.words()),
            foreign: whole([FOREIGN].into_iter()),
        }
    }

    /// `allowed.txt` and `redirects.txt`, as `confine.sh` reads them.
    pub fn files(&self) -> [(&'static str, String); 2] {
        let allowed = self.allowed.iter().map(String::as_str).chain(Imports::Runtime.words());
        let absent = self.absent.iter().map(|pattern| format!("absent {pattern}\n"));
        let redirects = self.redirects.iter().map(|(symbol, names)| match names {
            (name, Some(imported)) => format!("{symbol} {name} {imported}\n"),
            (name, None) => format!("{symbol} {name}\n"),
        });
        [
            ("allowed.txt", allowed.map(|name| format!("{name}\n")).chain(absent).collect()),
            ("redirects.txt", redirects.collect()),
        ]
    }

    /// The further lists that it reads for C++.
    pub fn cxx_files() -> [(&'static str, String); 2] {
        [
            (
                "allowed_cxx.txt",
                Imports::Cxx.words().map(|pattern| format!("{pattern}\n")).collect(),
            ),
            ("foreign_cxx.txt", format!("{FOREIGN}\n")),
        ]
    }

    /// Confines the object at `path`. If that fails, the object is removed. An import of C++ that is not allowed
    /// becomes weak and, unless a unit may define it, absent; so a call to it crashes.
    /// So does one of C that only a built-in function, assembly or unread code refers to.
    pub fn confine(&self, path: &Path, language: Language) -> Result<(), String> {
        let mut strays = BTreeSet::new();
        let new_section = |section: &str| match self.redirects.get(section) {
            Some((name, _)) if section.starts_with('.') => Some(name.clone()),
            _ => None,
        };
        let renamed = elf::rename(path, new_section, |symbol, is_import| {
            let Some((name, imported)) = self.redirects.get(symbol) else {
                if is_import && !self.allowed.contains(symbol) && !self.runtime.is_match(symbol) {
                    if language.facts().has_mangled_names {
                        let prefix =
                            if self.foreign.is_match(symbol) { "evocov_absent_" } else { "" };
                        return (!self.cxx.is_match(symbol))
                            .then(|| (format!("{prefix}{symbol}"), true));
                    }
                    if self.is_absent.is_match(symbol) {
                        return Some((format!("evocov_absent_{symbol}"), true));
                    }
                    strays.insert(symbol.to_owned());
                }
                return None;
            };
            match imported {
                Some(imported) if is_import => Some((imported.clone(), false)),
                _ => Some((name.clone(), is_import && self.optional.contains(symbol))),
            }
        });
        let result = renamed.and_then(|()| match strays.is_empty() {
            true => Ok(()),
            false => Err(format!(
                "error: the code under test has imports that these tests do not confine: {}",
                Vec::from_iter(strays).join(" ")
            )),
        });
        result.inspect_err(|_| _ = std::fs::remove_file(path))
    }
}
