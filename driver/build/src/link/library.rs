//! Which rows of the C library's table hold for a project, and which files of models it needs.

use std::collections::{BTreeMap, BTreeSet};

use evocov_model::code::Code;
use evocov_model::ids::UnitId;
use evocov_model::linkage::{BUILT_IN, MANGLED};
use evocov_model::rules::Rules;
use evocov_project::Unit;
use evocov_support::{
    Imports, LibraryRow, MODELS, Provision, StubContract, library_row, library_rows, stub_contract,
};

use crate::link::{Purpose, miscalled, wrappers};

pub struct CLibrary {
    /// The symbols whose rows do not hold: some unit declares them otherwise, or the settings ask for stubs.
    withheld: BTreeSet<String>,
    /// For each function that needs a generated wrapper, the first unit that uses it and its name there.
    wrapped: BTreeMap<&'static str, (UnitId, String)>,
    model_files: BTreeSet<&'static str>,
    /// The functions of this machine's system headers that the table lacks.
    unknown: BTreeSet<String>,
    /// Programs of C++ are linked with the object that `file_streams.sh` makes.
    pub has_file_streams: bool,
}

impl CLibrary {
    pub fn new(units: &[&Unit], codes: &[&Code], rules: &Rules) -> Self {
        let mut library = Self {
            withheld: miscalled::miscalled(codes).into_iter().map(str::to_owned).collect(),
            wrapped: BTreeMap::new(),
            model_files: BTreeSet::new(),
            unknown: BTreeSet::new(),
            has_file_streams: false,
        };
        let mut imported = BTreeSet::new();
        for (unit, code) in UnitId::each(codes) {
            let has_our_headers =
                units[unit].library_folders.is_empty() && code.macros.contains("__GLIBC__");
            for name in &code.used {
                let function = code.declared.get(name).filter(|function| !function.is_static);
                let variable = code.globals.get(name).filter(|global| !global.is_defined);
                let (symbol, is_system) = match (function, variable) {
                    (Some(function), _) => (&function.symbol, function.is_system),
                    (None, Some(global)) => (&global.symbol, global.is_system),
                    (None, None) => continue,
                };
                // A project may repeat the declaration of a system header.
                let is_repeated =
                    code.identifiers.contains(name) && !code.own_names.contains_key(name);
                let is_ours = has_our_headers && (is_system || is_repeated);
                let Some(row) = library_row(symbol) else {
                    let is_of_c = !symbol.starts_with(MANGLED) && !symbol.starts_with(BUILT_IN);
                    if has_our_headers && is_system && is_of_c {
                        library.unknown.insert(symbol.clone());
                    }
                    continue;
                };
                let wants_stub =
                    rules.is_stubbed(name, false) && !matches!(row.provision, Provision::Stub(_));
                if !row.is_portable && (!is_ours || wants_stub) {
                    library.withheld.insert(symbol.clone());
                }
                if matches!(row.provision, Provision::Wrapped(_)) {
                    library.wrapped.entry(row.name).or_insert_with(|| (unit, name.clone()));
                }
                imported.insert(row.name);
            }
        }
        library.wrapped.retain(|symbol, _| !library.withheld.contains(*symbol));
        library.choose_files(codes, &imported);
        // These macros guard the headers of libstdc++ whose code calls the C library unseen.
        let has = |guards: &[&str]| {
            codes.iter().any(|code| guards.iter().any(|guard| code.macros.contains(*guard)))
        };
        if has(&["_GLIBCXX_MUTEX_H", "_GLIBCXX_SHARED_MUTEX"]) {
            library.add_models_of(["pthread_mutex_lock"]);
        }
        if has(&["_GLIBCXX_FSTREAM", "_GLIBCXX_FILESYSTEM"]) {
            library.has_file_streams = true;
            library.add_models_of(Imports::FileStreams.words());
        }
        library
    }

    fn choose_files(&mut self, codes: &[&Code], imported: &BTreeSet<&str>) {
        // The inline code of the C++ library imports what no unit names.
        let has_unseen_imports = codes.iter().any(|code| code.language.facts().has_inline_library);
        let possible = codes.iter().flat_map(|code| &code.possible_imports);
        let possible = BTreeSet::from_iter(possible.map(String::as_str));
        for row in library_rows() {
            let Provision::Modelled(file) = &row.provision else { continue };
            let is_named = imported.contains(row.name) && !self.withheld.contains(row.name);
            let may_be_used =
                row.is_portable && (has_unseen_imports || possible.contains(row.name));
            if file.is_always_linked || is_named || may_be_used {
                self.model_files.insert(file.name);
                self.model_files.extend(&file.needs);
            }
        }
    }

    /// Links the models of what a library without source imports.
    pub(super) fn add_models_of<'s>(&mut self, imports: impl IntoIterator<Item = &'s str>) {
        for row in imports.into_iter().filter_map(library_row) {
            if let Provision::Modelled(file) = &row.provision {
                self.model_files.insert(file.name);
                self.model_files.extend(&file.needs);
            }
        }
    }

    /// Whether the real library or a model supplies a symbol that the project does not define.
    pub fn provides(&self, symbol: &str) -> bool {
        !self.withheld.contains(symbol)
            && library_row(symbol).is_some_and(|row| self.is_linked(row))
    }

    /// What a stub may return, if it stands for a function of this machine's library.
    pub fn contract(&self, symbol: &str) -> Option<StubContract> {
        if self.withheld.contains(symbol) { None } else { stub_contract(symbol) }
    }

    /// The functions of this machine's system headers that the table lacks.
    pub fn unknown(&self) -> impl Iterator<Item = &str> {
        self.unknown.iter().map(String::as_str)
    }

    fn is_linked(&self, row: &LibraryRow) -> bool {
        match &row.provision {
            Provision::Pure | Provision::Checked => true,
            Provision::Wrapped(_) => self.wrapped.contains_key(row.name),
            Provision::Modelled(file) => self.model_files.contains(file.name),
            Provision::Stub(_) => false,
        }
    }

    fn names<'a>(&self, is_wanted: fn(&Provision) -> bool) -> impl Iterator<Item = &'a str> {
        let rows =
            library_rows().filter(move |row| is_wanted(&row.provision) && self.is_linked(row));
        rows.map(|row| row.name)
    }

    /// What tests import from the real library.
    pub(super) fn real<'a>(&self) -> impl Iterator<Item = &'a str> {
        self.names(|provision| !matches!(provision, Provision::Modelled(_)))
    }

    /// Those of them that the search sends to `evocov_checked_NAME`.
    pub(super) fn checked<'a>(&self) -> impl Iterator<Item = &'a str> {
        self.names(|provision| matches!(provision, Provision::Checked | Provision::Wrapped(_)))
    }

    /// What goes to `evocov_libc_NAME`.
    pub(super) fn modelled<'a>(&self) -> impl Iterator<Item = &'a str> {
        self.names(|provision| matches!(provision, Provision::Modelled(_)))
    }

    /// The models with their headers, and for the search the generated wrappers.
    pub(super) fn files(&self, codes: &[&Code], purpose: &Purpose) -> Vec<(&'static str, String)> {
        let mut files = Vec::new();
        for (name, text) in MODELS {
            if name.ends_with(".h") || self.model_files.contains(name) {
                files.push((*name, (*text).to_owned()));
            }
        }
        if *purpose == Purpose::Search && !self.wrapped.is_empty() {
            files.push(("wrappers.c", wrappers::file(codes, &self.wrapped)));
        }
        files
    }
}
