//! The clang that preprocesses and compiles for the search, and its own libclang.

use std::path::{Path, PathBuf};

use evocov_model::{Problem, Result};

use crate::tool;

const VARIABLE: &str = "EVOCOV_CLANG";
const OLDEST: u32 = 14;
/// The highest `clang-NN` that is looked for on `PATH`.
const NEWEST: u32 = 60;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Clang {
    pub program: PathBuf,
    pub major: u32,
    /// The libclang of the same installation. Another version may not parse what `program` has
    /// preprocessed.
    pub library: PathBuf,
}

impl Clang {
    /// Takes `$EVOCOV_CLANG`, else `clang`, else the newest `clang-NN` on `PATH`.
    pub fn find() -> Result<Clang> {
        let (program, major) = find_program()?;
        let library = find_library(&program, major)?;
        Ok(Clang { program, major, library })
    }
}

fn remedy() -> String {
    format!(
        "install clang {OLDEST} or later (on Debian: apt-get install clang libclang-dev), or set {VARIABLE} to one"
    )
}

/// Returns the path of clang and its major version.
pub(crate) fn find_program() -> Result<(PathBuf, u32)> {
    let program = match std::env::var_os(VARIABLE).filter(|name| !name.is_empty()) {
        Some(name) => which::which(&name).map_err(|_| {
            let cause = format!("there is no such program, but {VARIABLE} names it");
            Problem::new(Path::new(&name).display(), cause, remedy())
        })?,
        None => std::iter::once("clang".to_owned())
            .chain((OLDEST..=NEWEST).rev().map(|major| format!("clang-{major}")))
            .find_map(|name| which::which(name).ok())
            .ok_or_else(|| Problem::new("clang", "it is not on PATH", remedy()))?,
    };
    let major = major_version(&program)?;
    Ok((program, major))
}

fn major_version(program: &Path) -> Result<u32> {
    let banner = tool::output(program, &["--version"], "ask for the version", &remedy())?;
    let version = if banner.contains("clang") { tool::version_in(&banner) } else { None };
    let cause = match version {
        Some((major, _)) if major >= OLDEST => return Ok(major),
        Some((major, _)) => format!("clang {major} is too old"),
        None => "this is not clang".into(),
    };
    Err(Problem::new(program.display(), cause, remedy()))
}

pub(crate) fn find_library(program: &Path, major: u32) -> Result<PathBuf> {
    // The resource folder is PREFIX/lib/clang/VERSION. Unlike the program's own path, it leads to
    // the installation even when the program is a wrapper such as ccache.
    let resources = tool::output(program, &["-print-resource-dir"], "find libclang", &remedy())?;
    let prefix = Path::new(&resources).ancestors().nth(3).unwrap_or(Path::new("/"));
    library_under(prefix, major).ok_or_else(|| {
        Problem::new(
            "libclang",
            format_args!(
                "{} has no libclang in {}",
                program.display(),
                prefix.join("lib").display()
            ),
            tool::install(&format!("libclang-{major}-dev")),
        )
    })
}

fn library_under(prefix: &Path, major: u32) -> Option<PathBuf> {
    // Names with the version come first, since a prefix may hold several. 13 is the version of the
    // interface, which some distributions use for all later releases.
    let names = [
        format!("libclang-{major}.so.1"),
        format!("libclang.so.{major}"),
        format!("libclang.so.{major}.1"),
        "libclang.so".into(),
        "libclang.so.1".into(),
        "libclang.so.13".into(),
    ];
    let mut files =
        names.iter().flat_map(|name| ["lib64", "lib"].map(|folder| prefix.join(folder).join(name)));
    files.find(|file| file.is_file())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_installed_clang_is_found() {
        let clang = Clang::find().unwrap();
        assert!(
            clang.major >= OLDEST && clang.program.is_absolute() && clang.library.is_file(),
            "{clang:?}"
        );
    }

    #[test]
    fn gcc_is_not_taken_for_clang() {
        assert_eq!(major_version(Path::new("gcc")).unwrap_err().cause, "this is not clang");
    }

    #[test]
    fn the_library_of_the_same_version_is_preferred() {
        let prefix = tempfile::tempdir().unwrap();
        let lib = prefix.path().join("lib");
        std::fs::create_dir(&lib).unwrap();
        for name in ["libclang-cpp.so.17", "libclang.so.16"] {
            std::fs::write(lib.join(name), "").unwrap();
        }
        assert_eq!(library_under(prefix.path(), 17), None);
        std::fs::write(lib.join("libclang.so"), "").unwrap();
        assert_eq!(library_under(prefix.path(), 16), Some(lib.join("libclang.so.16")));
    }
}
