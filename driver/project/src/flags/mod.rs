//! Reads a compiler's arguments, and sorts its flags by what evocov does with them.

mod kinds;

use std::path::{Path, PathBuf};

use crate::paths::PathNormaliser;
use kinds::FlagKind;

pub(crate) use kinds::{clang_spelling, deviation, is_understood_on_x86, listed};

/// Flags whose operand is the next word or the rest of this one. Longer names come first.
const WITH_OPERAND: &str = "-include-pch -isystem-after -idirafter -include -imacros -isystem -iquote \
    -D -U -I -o -x";

/// Long spellings, whose operand is the next word or follows `=`.
const LONG_NAMES: &[(&str, &str)] = &[
    ("--define-macro", "-D"),
    ("--imacros", "-imacros"),
    ("--include", "-include"),
    ("--include-directory", "-I"),
    ("--language", "-x"),
    ("--output", "-o"),
    ("--std", "-std"),
    ("--undefine-macro", "-U"),
    ("-std", "-std"),
];

/// These flags and their operands are harmless. The operand is the next word, and could be mistaken
/// for a flag.
const PASS_THROUGH: &str = "-MF -MJ -MQ -MT -Xassembler -Xlinker -mllvm -L -l -T -u -z --param \
    -aux-info -dumpbase -dumpbase-ext -dumpdir --serialize-diagnostics";

/// A compiler's arguments, sorted by what evocov does with them.
#[derive(Default)]
pub(crate) struct CompilerArguments {
    /// The flags that change the source's meaning, spelt so that gcc and clang take them from any
    /// folder.
    pub kept: Vec<String>,
    pub own: OwnFlags,
    pub output: Option<PathBuf>,
    /// The operand of `-x`.
    pub language: Option<String>,
}

/// The flags that are not for every compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct OwnFlags {
    /// They change the meaning, or what is accepted. Tests get those that their compiler takes.
    pub dialect: Vec<String>,
    /// The source can tell these, such as `-O2` and `-fPIC`, only by predefined macros.
    pub visible: Vec<String>,
    /// They tell the project's own compiler which machine and C library to build for.
    pub machine: Vec<String>,
    /// evocov can neither heed these nor tell that they are harmless.
    pub unknown: Vec<String>,
    /// The row of the table of vendors' compilers by which the flags were read, if any was needed.
    pub(crate) vendor: Option<usize>,
}

impl OwnFlags {
    /// The flag that says how far the project optimises, if it does.
    pub fn optimisation(&self) -> Option<&str> {
        let last = self.visible.iter().rfind(|flag| flag.starts_with("-O"))?;
        (last != "-O0").then_some(last)
    }
}

/// Reads the arguments of a compiler that ran in `directory`.
pub(crate) fn read(
    arguments: &[String],
    directory: &Path,
    paths: &mut PathNormaliser,
) -> CompilerArguments {
    let mut found = CompilerArguments::default();
    let mut include_folders = Vec::new();
    let mut forced_includes = Vec::new();
    let mut words = unwrap_forwarded(arguments);
    while let Some(word) = words.next() {
        if listed(PASS_THROUGH, word) {
            words.next();
        } else if listed("-target --sysroot -specs --specs", word) {
            let name = word.replace("-target", "--target");
            found.own.machine.extend(words.next().map(|operand| format!("{name}={operand}")));
        } else if let Some((flag, operand)) = with_operand(word, &mut words) {
            match flag {
                "-o" => found.output = Some(operand.into()),
                "-x" => found.language = Some(operand.into()),
                "-std" => found.kept.push(standard(operand)),
                // Fortification swaps libc's functions for others, and only when optimising.
                "-D" | "-U" if operand.split('=').next() == Some("_FORTIFY_SOURCE") => {}
                "-D" | "-U" => found.kept.push(format!("{flag}{operand}")),
                "-I" | "-isystem" | "-iquote" | "-idirafter" if operand != "-" => {
                    let folder = paths.folder(&directory.join(operand));
                    found.kept.push(format!("{flag}{}", folder.display()));
                    include_folders.push((flag, folder));
                }
                "-include" | "-imacros" => forced_includes.push((flag, operand)),
                // The header itself is named beside its precompiled form.
                "-include-pch" => {}
                _ => found.own.unknown.push(format!("{flag}{operand}")),
            }
        } else if word == "-Ofast" {
            found.own.visible.push("-O3".to_owned());
            found.kept.push("-ffast-math".to_owned());
        } else if word.starts_with('-') {
            let list = match kinds::kind(word) {
                FlagKind::Portable => &mut found.kept,
                FlagKind::Dialect => &mut found.own.dialect,
                FlagKind::Visible => &mut found.own.visible,
                FlagKind::Machine => &mut found.own.machine,
                FlagKind::Unknown => &mut found.own.unknown,
                FlagKind::Harmless => continue,
            };
            list.push(word.to_owned());
        }
    }

    // The compiler reads forced includes after all other flags, and looks for them in this order.
    include_folders.sort_by_key(|(flag, _)| {
        ["-iquote", "-I", "-isystem", "-idirafter"].iter().position(|f| f == flag)
    });
    for (flag, name) in forced_includes {
        let folders = std::iter::once(directory)
            .chain(include_folders.iter().map(|(_, folder)| folder.as_path()));
        // One that is in none of them is a system header, which each compiler finds for itself.
        let file = folders.map(|folder| folder.join(name)).find(|file| file.is_file());
        let file = file.map_or(name.to_owned(), |file| paths.file(&file).display().to_string());
        found.kept.extend(forced_include(flag, file));
    }
    found
}

/// The arguments, with those addressed to the preprocessor taken out of their wrappers.
fn unwrap_forwarded(arguments: &[String]) -> impl Iterator<Item = &str> {
    let words =
        arguments.iter().filter(|word| !matches!(word.as_str(), "-Xclang" | "-Xpreprocessor"));
    words.flat_map(|word| match word.strip_prefix("-Wp,") {
        Some(list) => list.split(',').collect(),
        None => vec![word.as_str()],
    })
}

/// Returns the short name and the operand of a flag that has one, which may be the next of `rest`.
fn with_operand<'a>(
    word: &'a str,
    rest: &mut impl Iterator<Item = &'a str>,
) -> Option<(&'static str, &'a str)> {
    let (name, value) = word.split_once('=').unwrap_or((word, ""));
    let (flag, joined) = match LONG_NAMES.iter().find(|(long, _)| *long == name) {
        Some((_, flag)) => (*flag, value),
        None => WITH_OPERAND.split(' ').find_map(|flag| Some((flag, word.strip_prefix(flag)?)))?,
    };
    let operand = if joined.is_empty() { rest.next()? } else { joined };
    (!operand.is_empty()).then_some((flag, operand))
}

/// The flag that selects the standard with this name.
pub(crate) fn standard(name: &str) -> String {
    // Compilers older than C23 know it only by its draft name, which newer ones still accept.
    let name = match name {
        "c23" | "iso9899:2024" => "c2x",
        "gnu23" => "gnu2x",
        "c++23" => "c++2b",
        "gnu++23" => "gnu++2b",
        _ => name,
    };
    format!("-std={name}")
}

fn forced_include(flag: &str, file: String) -> Vec<String> {
    // clang's driver swaps the header for a precompiled one beside it, and then fails because that
    // was built with other flags or by gcc. It does not look inside `-Wp`.
    let precompiled =
        ["gch", "pch"].iter().any(|suffix| Path::new(&format!("{file}.{suffix}")).exists());
    if precompiled && !file.contains(',') {
        vec![format!("-Wp,{flag},{file}")]
    } else {
        vec![flag.to_owned(), file]
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::kinds::{PORTABLE, PORTABLE_SWITCHES, X86_FEATURES, X86_PROCESSORS};
    use super::*;

    fn read_in(directory: &Path, text: &str) -> CompilerArguments {
        read(&shlex::split(text).unwrap(), directory, &mut PathNormaliser::default())
    }

    fn kept(text: &str) -> String {
        read_in(Path::new("/no/such/build"), text).kept.join(" ")
    }

    #[test]
    fn each_flag_has_one_spelling() {
        assert_eq!(
            kept("-D A=1 -DB --define-macro=C=2 -U D -Wp,-DE,-UF"),
            "-DA=1 -DB -DC=2 -UD -DE -UF"
        );
        assert_eq!(kept("-I . -I../a/ -isystem /b"), "-I/no/such/build -I/no/such/a -isystem/b");
        assert_eq!(
            kept("-iquote/a -idirafter /b --include-directory=/c"),
            "-iquote/a -idirafter/b -I/c"
        );
        assert_eq!(kept("--std c99 -std=gnu23 -std=c++23"), "-std=c99 -std=gnu2x -std=c++2b");
    }

    #[test]
    fn each_flag_is_heeded_harmless_or_unknown() {
        let harmless = "-g -Wall -Werror -Wno-unused -pedantic -flto=auto -fsanitize=address \
            -fvisibility=hidden -MD -MF -Dep.d -MQ a.o -Wp,-MMD,a.d -c a.c -o a.o -fconserve-stack \
            -D_FORTIFY_SOURCE=2 -Wp,-U_FORTIFY_SOURCE -Xassembler -Iasm --param ssp-buffer-size=4";
        let others = "-fwrapv -fpermissive -Wno-error=int-conversion -O1 -fPIC -fno-exceptions -Ofast \
            -mthumb -target arm -fplugin=x.so -undef -I- -fnovel";
        let found = read_in(Path::new("/"), &format!("{harmless} {others}"));
        assert_eq!(found.kept, ["-fwrapv", "-ffast-math"]);
        assert_eq!(found.own.dialect, ["-fpermissive", "-Wno-error=int-conversion"]);
        assert_eq!(found.own.visible, ["-O1", "-fPIC", "-fno-exceptions", "-O3"]);
        assert_eq!(found.own.machine, ["-mthumb", "--target=arm"]);
        assert_eq!(found.own.unknown, ["-fplugin=x.so", "-undef", "-I-", "-fnovel"]);
        assert_eq!(found.own.optimisation(), Some("-O3"));
    }

    #[test]
    fn output_and_language_are_noted() {
        let found = read_in(Path::new("/"), "-x c-header -o out/a.o");
        assert_eq!(found.output.unwrap(), Path::new("out/a.o"));
        assert_eq!(found.language.unwrap(), "c-header");
    }

    #[test]
    fn forced_includes_are_found_as_the_compiler_finds_them() {
        let temp = tempfile::tempdir().unwrap();
        let top = temp.path().canonicalize().unwrap();
        std::fs::create_dir(top.join("inc")).unwrap();
        for file in ["a.h", "inc/a.h", "inc/b.h"] {
            std::fs::write(top.join(file), "").unwrap();
        }
        let text = "-Xclang -include-pch -Xclang a.pch -Xclang -include -Xclang a.h -imacros b.h \
            -include stdint.h -Iinc";
        assert_eq!(
            read_in(&top, text).kept.join(" ").replace(top.to_str().unwrap(), ""),
            "-I/inc -include /a.h -imacros /inc/b.h -include stdint.h"
        );
    }

    #[test]
    fn gcc_and_clang_accept_all_that_is_kept() {
        let temp = tempfile::tempdir().unwrap();
        for (file, text) in
            [("a.c", "number n;\n"), ("a.h", "typedef int number;\n"), ("a.h.gch", "stale")]
        {
            std::fs::write(temp.path().join(file), text).unwrap();
        }
        let prefixed = |prefix, list: &str| {
            list.split_whitespace().map(|name| format!("{prefix}{name} ")).collect::<String>()
        };
        let all = [
            prefixed("-f", PORTABLE_SWITCHES),
            prefixed("-fno-", PORTABLE_SWITCHES),
            prefixed("-mno-", X86_FEATURES),
            prefixed("-m", X86_FEATURES),
            prefixed("-march=", X86_PROCESSORS),
            format!("{PORTABLE} -std=c23 -include a.h"),
        ];
        let flags = read_in(temp.path(), &all.concat()).kept;
        assert!(flags.iter().any(|flag| flag == "-fno-strict-aliasing"));
        for compiler in ["gcc", "clang"] {
            let output = Command::new(compiler)
                .args(&flags)
                .arg("-fsyntax-only")
                .arg(temp.path().join("a.c"))
                .output()
                .unwrap();
            assert!(
                output.status.success(),
                "{compiler}: {}",
                String::from_utf8_lossy(&output.stderr)
            );
        }
    }
}
