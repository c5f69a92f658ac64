//! Asks a compiler what it builds for, by reading its predefined macros and by compiling small
//! tests, as a configure script does.

use std::collections::BTreeMap;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use evocov_model::deviation::Deviation;
use evocov_model::language::Language;

use super::model::DataModel;
use crate::process;

/// The prefixes of the macros that are not passed on to this machine's compiler. Some describe a
/// compiler or a data model, of which this machine has its own. The others announce vector units,
/// whose headers no other processor's compiler has.
const NOT_PASSED_ON: &str = "__clang __CLANG __llvm __GNU __GCC __GXX __STDC _STDC __VERSION __has __OBJC __OPENCL \
    __CONSTANT __PRAGMA __NO_ __FINITE __REGISTER __USER_LABEL __ELF __PIC __pic __PIE __pie __HAVE __MEMORY __ATOMIC \
    __FLT __DBL __LDBL __DEC __BFLT __FLOAT __FP __INT __UINT __SIZE __CHAR __SCHAR __WCHAR __WINT __SHRT __LONG \
    __LLONG __BOOL __BITINT __POINTER __PTRDIFF __SIG_ __BIGGEST __ILP32 _ILP32 __LP64 _LP64 __ORDER __BYTE_ORDER \
    __BIG_ENDIAN _BIG_ENDIAN __LITTLE_ENDIAN __ARM_BIG __ARMEB __ARM_NEON __ARM_FEATURE_MVE __ARM_FEATURE_SVE \
    __ALTIVEC __VSX __VEC __linux linux __gnu_linux __unix unix";
/// The prefixes of the macros from which a C library's headers make `uint32_t` and similar types,
/// which may be `long` on the target.
const INTEGER_TYPES: &str =
    "__INT32_ __UINT32_ __INT_LEAST32_ __UINT_LEAST32_ __INT_FAST __UINT_FAST";

pub struct CompilerProbe<'a> {
    compiler: &'a Path,
    flags: &'a [String],
    macros: BTreeMap<String, String>,
    /// What the compiler prints for `-v`.
    log: String,
}

/// Reads what `-dM -E` prints. The name of a macro with parameters has them too.
pub fn defined_macros(listing: &str) -> BTreeMap<String, String> {
    let definitions = listing.lines().filter_map(|line| line.strip_prefix("#define "));
    let pairs =
        definitions.map(|definition| definition.split_once(' ').unwrap_or((definition, "")));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn starts_with_any(name: &str, starts: &str) -> bool {
    starts.split_whitespace().any(|start| name.starts_with(start))
}

/// Runs the compiler on `text`, and returns its output if it succeeds.
fn compile(compiler: &Path, flags: &[String], options: &[&str], text: &str) -> Option<Output> {
    let input = process::input(text.as_bytes()).ok()?;
    let mut command = Command::new(compiler);
    command.args(flags).arg("-xc").args(options).arg("-").env("LC_ALL", "C").stdin(input);
    let output = process::output(&mut command, "probe the target").ok()?;
    output.status.success().then_some(output)
}

impl<'a> CompilerProbe<'a> {
    /// The result is `None` if the compiler is absent, or does not answer as gcc and clang do.
    pub fn new(compiler: &'a Path, flags: &'a [String]) -> Option<Self> {
        let output = compile(compiler, flags, &["-dM", "-E", "-v"], "")?;
        let macros = defined_macros(&String::from_utf8_lossy(&output.stdout));
        let probe =
            Self { compiler, flags, macros, log: String::from_utf8_lossy(&output.stderr).into() };
        probe.has("__SIZEOF_POINTER__").then_some(probe)
    }

    pub fn has(&self, name: &str) -> bool {
        self.macros.contains_key(name)
    }

    pub fn triple(&self) -> &str {
        self.log.lines().find_map(|line| line.strip_prefix("Target: ")).unwrap_or("cross").trim()
    }

    /// The value of `-std=` that the compiler takes for `language` when it is given none.
    pub fn default_standard(&self, language: Language) -> Option<String> {
        // Each standard stands with the earliest date that a draft of it may report.
        const OF_C: [(u32, &str); 5] =
            [(201711, "23"), (201113, "17"), (199902, "11"), (199901, "99"), (0, "89")];
        const OF_CXX: [(u32, &str); 6] = [
            (202003, "++23"),
            (201704, "++20"),
            (201403, "++17"),
            (201104, "++14"),
            (199712, "++11"),
            (0, "++98"),
        ];
        let for_cxx;
        let (macros, name, standards) = match language {
            Language::C => (&self.macros, "__STDC_VERSION__", &OF_C[..]),
            Language::Cxx => {
                let output = compile(self.compiler, self.flags, &["-xc++", "-dM", "-E"], "")?;
                for_cxx = defined_macros(&String::from_utf8_lossy(&output.stdout));
                (&for_cxx, "__cplusplus", &OF_CXX[..])
            }
        };
        let date = macros.get(name).and_then(|date| date.trim_end_matches('L').parse().ok());
        let (_, year) = standards.iter().find(|(earliest, _)| date.unwrap_or(0) >= *earliest)?;
        let family = if macros.contains_key("__STRICT_ANSI__") { "c" } else { "gnu" };
        Some(format!("{family}{year}"))
    }

    /// The differences from this machine that the data model does not show.
    pub fn deviations(&self) -> Vec<Deviation> {
        let differs = |name, here| self.macros.get(name).is_some_and(|there| there != here);
        let mut deviations = Vec::new();
        if differs("__SIZEOF_WCHAR_T__", "4")
            || self.macros.get("__WCHAR_TYPE__").is_some_and(|name| name.contains("unsigned"))
        {
            deviations.push(Deviation::WideChar);
        }
        let fusing = ["__FP_FAST_FMA", "__FP_FAST_FMAF", "__FMA__", "__ARM_FEATURE_FMA"];
        if differs("__FLT_EVAL_METHOD__", "0") || fusing.iter().any(|name| self.has(name)) {
            deviations.push(Deviation::FloatingPoint);
        }
        deviations
    }

    pub fn model(&self) -> DataModel {
        let bits = |name: &str| {
            let bytes = self.macros.get(&format!("__SIZEOF_{name}__"));
            8 * bytes.and_then(|bytes| bytes.parse().ok()).unwrap_or(4)
        };
        let has_size = |ty: &str, size: u32| {
            let text = format!("typedef char holds[sizeof({ty}) == {size} ? 1 : -1];");
            compile(self.compiler, self.flags, &["-fsyntax-only"], &text).is_some()
        };
        DataModel {
            byte: 8,
            int: bits("INT"),
            long: bits("LONG"),
            pointer: bits("POINTER"),
            double: bits("DOUBLE"),
            long_double: bits("LONG_DOUBLE"),
            char_signed: !self.has("__CHAR_UNSIGNED__"),
            short_enums: has_size("enum { ONLY }", 1),
            aligns_wide: has_size("struct { char first; long long second; }", 16),
            big_endian: self
                .macros
                .get("__BYTE_ORDER__")
                .is_some_and(|order| order.contains("BIG")),
        }
    }

    /// The folders of the target's C library. The compiler's own folder, which has `stdarg.h`, is
    /// of no use to another compiler.
    pub fn header_folders(&self) -> Vec<PathBuf> {
        let lines = self.log.lines().skip_while(|line| !line.starts_with("#include <...>")).skip(1);
        lines
            .map_while(|line| line.strip_prefix(' '))
            .filter_map(|folder| Path::new(folder).canonicalize().ok())
            .filter(|folder| {
                !folder.join("stdarg.h").exists() && !folder.ends_with("include-fixed")
            })
            .collect()
    }

    /// The flags that define the macros of the target's processor and system, and also those of its
    /// integer types if `with_types` is set.
    pub fn macro_flags(&self, with_types: bool) -> Vec<String> {
        let mut flags = Vec::new();
        for (name, value) in &self.macros {
            let is_fixed_point = ["FRACT", "ACCUM", "BIT__"].iter().any(|part| name.contains(part));
            let is_type =
                with_types && starts_with_any(name, INTEGER_TYPES) && !name.contains("FMT");
            if is_type {
                flags.push(format!("-U{}", name.split('(').next().unwrap_or(name)));
            }
            if is_type || !(is_fixed_point || starts_with_any(name, NOT_PASSED_ON)) {
                flags.push(format!("-D{name}={value}"));
            }
        }
        flags
    }
}
