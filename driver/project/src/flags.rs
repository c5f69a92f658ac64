//! The compiler flags that change what a source means.
//!
//! This is an allow-list. What it keeps is valid for the host's gcc and clang from any folder, and
//! never makes them write a file.

use std::path::{Path, PathBuf};

use crate::paths::Paths;

/// Kept as `-fNAME` and as `-fno-NAME`, since the last of the two wins.
const SWITCHES: &str = "common gnu89-inline ms-extensions pack-struct short-enums short-wchar signed-char \
    strict-aliasing strict-overflow unsigned-char wrapv";

const EXACT: &str = "-ansi -pthread -ffreestanding -fhosted -ffp-contract=fast -ffp-contract=off \
    -ffp-contract=on -fpack-struct=1 -fpack-struct=2 -fpack-struct=4 -fpack-struct=8 -fpack-struct=16";

const X86_FEATURES: &str = "adx aes avx avx2 avx512bf16 avx512bitalg avx512bw avx512cd avx512dq \
    avx512f avx512fp16 avx512ifma avx512vbmi avx512vbmi2 avx512vl avx512vnni avx512vpopcntdq avxvnni \
    bmi bmi2 clflushopt clwb crc32 cx16 f16c fma fma4 fsgsbase gfni lzcnt mmx movbe pclmul popcnt \
    prfchw rdrnd rdseed rtm sha sse sse2 sse3 sse4 sse4.1 sse4.2 sse4a ssse3 vaes vpclmulqdq xop xsave";

const X86_PROCESSORS: &str = "native x86-64 x86-64-v2 x86-64-v3 x86-64-v4 alderlake amdfam10 \
    athlon64 atom barcelona bdver1 bdver2 bdver3 bdver4 bonnell broadwell btver1 btver2 cannonlake \
    cascadelake cooperlake core-avx-i core-avx2 core2 corei7 corei7-avx goldmont goldmont-plus \
    haswell icelake-client icelake-server ivybridge k8 nehalem nocona opteron rocketlake sandybridge \
    sapphirerapids silvermont skylake skylake-avx512 tigerlake tremont westmere znver1 znver2 znver3";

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

/// Dropped together with the next word, which could be mistaken for a flag of the compiler's.
const PASS_THROUGH: &str = "-MF -MJ -MQ -MT -Xassembler -Xlinker -mllvm";

/// What a compiler's arguments say.
#[derive(Default)]
pub(crate) struct Arguments {
    pub kept: Vec<String>,
    /// Those that tell the project's own compiler which machine and C library to build for.
    pub machine: Vec<String>,
    pub output: Option<PathBuf>,
    /// The operand of `-x`.
    pub language: Option<String>,
}

/// Reads the arguments of a compiler that ran in `directory`.
pub(crate) fn read(arguments: &[String], directory: &Path, paths: &mut Paths) -> Arguments {
    let mut found = Arguments::default();
    let mut include_folders = Vec::new();
    let mut forced_includes = Vec::new();
    let mut words = unwrap_forwarded(arguments);
    while let Some(word) = words.next() {
        if listed(PASS_THROUGH, word) {
            words.next();
        } else if is_meaningful(word) {
            found.kept.push(word.to_owned());
        } else if listed("-target --sysroot -specs --specs", word) {
            found.machine.extend([word].into_iter().chain(words.next()).map(str::to_owned));
        } else if ["-m", "--target=", "--sysroot=", "-specs=", "--specs="]
            .iter()
            .any(|it| word.starts_with(it))
        {
            found.machine.push(word.to_owned());
        } else if let Some((flag, operand)) = with_operand(word, &mut words) {
            match flag {
                "-o" => found.output = Some(operand.into()),
                "-x" => found.language = Some(operand.into()),
                "-std" => found.kept.push(standard(operand)),
                // Fortification swaps libc's functions for others, and only when optimising.
                "-D" | "-U" if operand.split('=').next() != Some("_FORTIFY_SOURCE") => {
                    found.kept.push(format!("{flag}{operand}"));
                }
                "-I" | "-isystem" | "-iquote" | "-idirafter" if operand != "-" => {
                    let folder = paths.folder(&directory.join(operand));
                    found.kept.push(format!("{flag}{}", folder.display()));
                    include_folders.push((flag, folder));
                }
                "-include" | "-imacros" => forced_includes.push((flag, operand)),
                _ => {}
            }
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

fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|item| item == word)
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

fn is_meaningful(word: &str) -> bool {
    let switch =
        |prefix| word.strip_prefix(prefix).map(|name| name.strip_prefix("no-").unwrap_or(name));
    // Without SSE the host cannot pass a `double`.
    let x86 = cfg!(target_arch = "x86_64") && !matches!(word, "-mno-sse" | "-mno-sse2");
    listed(EXACT, word)
        || switch("-f").is_some_and(|name| listed(SWITCHES, name))
        || x86 && switch("-m").is_some_and(|name| listed(X86_FEATURES, name))
        || x86 && word.strip_prefix("-march=").is_some_and(|name| listed(X86_PROCESSORS, name))
}

fn standard(name: &str) -> String {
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

    use super::*;

    fn read_in(directory: &Path, text: &str) -> Arguments {
        read(&shlex::split(text).unwrap(), directory, &mut Paths::default())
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
    fn everything_else_is_dropped() {
        let dropped = "-O2 -g -Wall -Werror -pedantic -fPIC -flto -fsanitize=address -fvisibility=hidden \
            -MD -MF -Dep.d -MQ a.o -Wp,-MMD,a.d -c a.c -o a.o -mcpu=cortex-m4 -march=armv7-a -mthumb \
            -mno-sse -fconserve-stack -D_FORTIFY_SOURCE=2 -Wp,-U_FORTIFY_SOURCE -Xassembler -Iasm -I- -D";
        assert_eq!(kept(dropped), "");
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
            list.split(' ').map(|name| format!("{prefix}{name} ")).collect::<String>()
        };
        let all = [
            prefixed("-f", SWITCHES),
            prefixed("-fno-", SWITCHES),
            prefixed("-mno-", X86_FEATURES),
            prefixed("-m", X86_FEATURES),
            prefixed("-march=", X86_PROCESSORS),
            format!("{EXACT} -std=c23 -include a.h"),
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
