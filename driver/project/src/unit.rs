//! A unit: one source file with one way of building it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use evocov_model::deviation::Deviation;
use evocov_model::language::Language;

use crate::flags::OwnFlags;
use crate::root::Mount;

/// A C or C++ source, built one way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    /// `path`, with `@VARIANT` added when the file is built with several sets of flags.
    pub name: String,
    /// The source, relative to the root or named after one of the `mounts`.
    pub path: String,
    /// Absolute, with links to folders resolved. The file need not exist.
    pub source: PathBuf,
    /// Where the project's build runs the compiler.
    pub directory: PathBuf,
    /// An absolute path, or a name to look for on `PATH`.
    pub compiler: PathBuf,
    /// The flags that change the source's meaning, valid for gcc and clang from any folder.
    pub flags: Vec<String>,
    /// The project's other flags that matter.
    pub own_flags: OwnFlags,
    /// The compiler that builds its tests here: its own if that builds for this machine, or else
    /// `cc`.
    pub host_compiler: PathBuf,
    /// The flags that make clang, which compiles for the search, follow the dialect in `own_flags`.
    pub search_flags: Vec<String>,

    /// How the real build may behave differently from the build that the solver models.
    pub deviations: Vec<Deviation>,
    /// The flags with which its own compiler reads it as in the project's build, apart from the
    /// level of optimisation. This is `None` if that compiler is absent, or is not like gcc and
    /// clang.
    pub real_flags: Option<Vec<String>>,
    /// It is meant for another kind of processor.
    pub is_foreign: bool,
    /// Those of the folders in `flags` that hold the headers of that machine's C library.
    pub library_folders: Vec<PathBuf>,
    /// Those that hold the headers of a small machine's chips, whose C library is of no use here.
    pub chip_folders: Vec<PathBuf>,
    /// Each `-D` or `-U` here makes a macro what a vendor's compiler has. No build on this machine
    /// can take them, so a unit whose code they would change gets no proofs.
    pub vendor_macro_flags: Vec<String>,
    /// The object files that the build makes of it.
    pub objects: Vec<PathBuf>,
    pub mounts: Vec<Mount>,
    /// Other units call it for real, but it gets no tests unless it is named.
    pub is_library: bool,
    /// It holds stubs that the user wrote.
    pub is_stand_in: bool,
    /// The settings exclude it from testing.
    pub is_excluded: bool,
    pub language: Language,
    /// This is `None` unless the build says which headers it gives to other projects.
    pub exported_headers: Option<ExportedHeaders>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct ExportedHeaders {
    /// Files and folders.
    pub(crate) paths: BTreeSet<OsString>,
    /// The names of those files that the build has made, perhaps by copying a header of that name.
    pub(crate) copies: BTreeSet<OsString>,
}

impl ExportedHeaders {
    pub fn has(&self, header: &Path) -> bool {
        header.ancestors().any(|path| self.paths.contains(path.as_os_str()))
            || header.file_name().is_some_and(|name| self.copies.contains(name))
    }
}

/// A file with any other extension is a piece of a source, or a table for macros to expand.
pub fn is_header(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    ["h", "hh", "hpp", "hxx", "h++", "H"].iter().any(|known| extension == *known)
}

impl Unit {
    /// Whether the build makes it part of a library that other projects use.
    pub fn is_shipped(&self) -> bool {
        let is_for_shared_library = |flag: &String| flag.eq_ignore_ascii_case("-fpic");
        self.exported_headers.is_some() || self.own_flags.visible.iter().any(is_for_shared_library)
    }

    /// The flag that keeps clang to the `library_folders`, if there are any. Without it clang would
    /// find the C library of a cross compiler for x86, whatever root it is given.
    pub fn clang_flag(&self) -> Option<&'static str> {
        (!self.library_folders.is_empty()).then_some("-nostdlibinc")
    }

    /// The flag that has any compiler read it in its language.
    pub fn language_flag(&self) -> &'static str {
        self.language.facts().source_flag
    }

    /// A cache key for all that says how the unit is built, besides its `flags`.
    pub fn build_key(&self) -> impl serde::Serialize + use<'_> {
        let compilers = [&self.compiler, &self.host_compiler].map(|compiler| {
            let file = which::which(compiler).ok().and_then(|path| path.metadata().ok());
            (compiler.as_os_str(), file.map(|file| (file.len(), file.modified().ok())))
        });
        (compilers, &self.own_flags, &self.search_flags, &self.deviations)
    }

    pub fn is_32_bit(&self) -> bool {
        self.flags.iter().any(|flag| flag == "-m32")
    }
}
