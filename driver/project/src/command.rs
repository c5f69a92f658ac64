//! Takes apart a command that a build system has recorded: the compiler, its arguments and the kind
//! of source that it reads.

use std::ffi::OsStr;
use std::path::Path;

use evocov_model::language::Language;

/// Programs that stand before the compiler in a command, and run it.
const LAUNCHERS: &[&str] =
    &["buildcache", "cachepot", "ccache", "distcc", "env", "icecc", "sccache"];

/// No real build nests response files this deeply, so reaching this depth means a cycle.
pub(crate) const RESPONSE_FILE_DEPTH: usize = 16;

/// Splits a `command` as a POSIX shell would, without expansion.
pub(crate) fn split(command: &str) -> Option<Vec<String>> {
    // CMake escapes `$` for the shell and then again for Make or Ninja.
    shlex::split(&command.replace(r"\$$", r"\$"))
}

/// The compiler and its arguments, past any launchers and their settings.
pub(crate) fn without_launchers(mut words: &[String]) -> Option<(&str, &[String])> {
    let mut launcher = None;
    loop {
        let (word, rest) = words.split_first()?;
        let name = file_name(Path::new(word));
        words = match (launcher, word.as_str()) {
            _ if is_assignment(word) => rest,
            (Some("env"), "-u" | "--unset") => rest.get(1..)?,
            (Some("env"), option) if option.starts_with('-') => rest,
            // These two run `cc` when they are given no compiler.
            (Some("distcc" | "icecc"), option) if option.starts_with('-') => {
                return Some(("cc", words));
            }
            _ if word.is_empty() || word.starts_with('-') => return None,
            _ if LAUNCHERS.contains(&name) => {
                launcher = Some(name);
                rest
            }
            _ => return Some((word, rest)),
        };
    }
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=')
        .is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(OsStr::to_str).unwrap_or_default()
}

/// Replaces each `@FILE` with the words in that file. The error is a cause to show to the user.
pub(crate) fn expand_response_files(
    words: &[String],
    directory: &Path,
) -> Result<Vec<String>, String> {
    expand(words, directory, RESPONSE_FILE_DEPTH)
}

fn expand(words: &[String], directory: &Path, depth_left: usize) -> Result<Vec<String>, String> {
    let mut expanded = Vec::new();
    for word in words {
        let Some(name) = word.strip_prefix('@') else {
            expanded.push(word.clone());
            continue;
        };
        let path = directory.join(name);
        let fault = |what: &str| format!("the response file {} {what}", path.display());
        if depth_left == 0 {
            return Err(fault("includes itself"));
        }
        let text = std::fs::read_to_string(&path)
            .map_err(|error| fault(&format!("cannot be read: {error}")))?;
        let inner = shlex::split(&text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
            .ok_or_else(|| fault("has an unclosed quote"))?;
        expanded.extend(expand(&inner, directory, depth_left - 1)?);
    }
    Ok(expanded)
}

/// What a compiler takes a file for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SourceKind {
    /// A source that evocov can test.
    Unit(Language),
    Assembly,
    /// A header being precompiled, or the source that a build system makes up for that.
    Header,
    Other,
}

impl SourceKind {
    /// Decides as the compiler does: by `-x` if it is given, else by the file's extension.
    pub(crate) fn of(source: &Path, compiler: &str, forced: Option<&str>) -> Self {
        match forced {
            Some("c") => Self::Unit(Language::C),
            Some("c++") => Self::Unit(Language::Cxx),
            Some("assembler" | "assembler-with-cpp") => Self::Assembly,
            Some(name) if name.ends_with("-header") => Self::Header,
            Some(name) if name != "none" => Self::Other,
            _ => match source.extension().and_then(OsStr::to_str).unwrap_or_default() {
                "c" if file_name(Path::new(compiler)).contains("++") => Self::Unit(Language::Cxx),
                "c" => Self::Unit(Language::C),
                "cc" | "cp" | "cpp" | "cxx" | "c++" | "C" | "CPP" | "cppm" | "ixx" => {
                    Self::Unit(Language::Cxx)
                }
                "s" | "S" | "sx" | "asm" => Self::Assembly,
                "h" | "hh" | "hpp" | "hxx" | "H" => Self::Header,
                _ => Self::Other,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launched(command: &str) -> Option<String> {
        let words = split(command).unwrap();
        without_launchers(&words).map(|(compiler, rest)| format!("{compiler}: {}", rest.join(" ")))
    }

    #[test]
    fn splits_the_quoting_of_cmake_and_meson() {
        let words = split(r#"cc -DA=\"x\" '-DB="y z"' -DC="\"\$$5\"" '-DD=$$'"#).unwrap();
        assert_eq!(words, ["cc", r#"-DA="x""#, r#"-DB="y z""#, r#"-DC="$5""#, "-DD=$$"]);
        assert_eq!(split("cc 'open"), None);
    }

    #[test]
    fn launchers_are_passed_over() {
        assert_eq!(launched("/usr/bin/ccache distcc gcc -c").unwrap(), "gcc: -c");
        assert_eq!(launched("A=1 env -i -u B C=/bin/env sccache clang -c").unwrap(), "clang: -c");
        assert_eq!(launched("distcc -c a.c").unwrap(), "cc: -c a.c");
        assert_eq!(launched("/usr/lib/ccache/gcc -c").unwrap(), "/usr/lib/ccache/gcc: -c");
        for no_compiler in ["", "ccache", "env -u", "-c a.c", "'' -c"] {
            assert_eq!(launched(no_compiler), None, "{no_compiler}");
        }
    }

    #[test]
    fn response_files_nest_but_may_not_cycle() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name, text| std::fs::write(folder.path().join(name), text).unwrap();
        let expand = |word: &str| expand_response_files(&[word.into(), "-c".into()], folder.path());
        write("outer", "\u{feff}-DA\r\n@inner\r\n");
        write("inner", "\"-Ib c\"");
        write("cycle", "@cycle @cycle");
        assert_eq!(expand("@outer").unwrap(), ["-DA", "-Ib c", "-c"]);
        assert!(expand("@cycle").unwrap_err().contains("includes itself"));
        assert!(expand("@absent").unwrap_err().contains("absent cannot be read"));
    }

    #[test]
    fn language_is_decided_as_the_compiler_does() {
        for (file, compiler, forced, language) in [
            ("a.c", "/opt/c++/gcc", None, SourceKind::Unit(Language::C)),
            ("a.c", "g++-12", None, SourceKind::Unit(Language::Cxx)),
            ("a.inc", "g++", Some("c"), SourceKind::Unit(Language::C)),
            ("a.C", "gcc", Some("none"), SourceKind::Unit(Language::Cxx)),
            ("a.S", "gcc", None, SourceKind::Assembly),
            ("cmake_pch.h.c", "gcc", Some("c-header"), SourceKind::Header),
            ("pch.h", "gcc", None, SourceKind::Header),
            ("a.f90", "gfortran", None, SourceKind::Other),
        ] {
            assert_eq!(SourceKind::of(Path::new(file), compiler, forced), language, "{file}");
        }
    }
}
