//! Asks a compiler what it builds for.

use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use evocov_model::deviation::Deviation;

use super::model::DataModel;

/// How the macros start that describe a compiler or a data model, of which the host has its own; and
/// those of vector units, whose headers no other processor's compiler has.
const NOT_PASSED_ON: &str = "__clang __CLANG __llvm __GNU __GCC __GXX __STDC _STDC __VERSION __has __OBJC __OPENCL \
    __CONSTANT __PRAGMA __NO_ __FINITE __REGISTER __USER_LABEL __ELF __PIC __pic __PIE __pie __HAVE __MEMORY __ATOMIC \
    __FLT __DBL __LDBL __DEC __BFLT __FLOAT __FP __INT __UINT __SIZE __CHAR __SCHAR __WCHAR __WINT __SHRT __LONG \
    __LLONG __BOOL __BITINT __POINTER __PTRDIFF __SIG_ __BIGGEST __ILP32 _ILP32 __LP64 _LP64 __ORDER __BYTE_ORDER \
    __BIG_ENDIAN _BIG_ENDIAN __LITTLE_ENDIAN __ARM_BIG __ARMEB __ARM_NEON __ARM_FEATURE_MVE __ARM_FEATURE_SVE \
    __ALTIVEC __VSX __VEC __linux linux __gnu_linux __unix unix";
/// Those from which a C library's headers make `uint32_t` and its kin, which may be `long` there.
const INTEGER_TYPES: &str =
    "__INT32_ __UINT32_ __INT_LEAST32_ __UINT_LEAST32_ __INT_FAST __UINT_FAST";

pub struct Probe<'a> {
    compiler: &'a Path,
    flags: &'a [String],
    macros: BTreeMap<String, String>,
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

fn compile(compiler: &Path, flags: &[String], options: &[&str], text: &str) -> Option<Output> {
    let mut input = tempfile::tempfile().ok()?;
    input.write_all(text.as_bytes()).and_then(|()| input.rewind()).ok()?;
    let mut command = Command::new(compiler);
    command.args(flags).arg("-xc").args(options).arg("-").env("LC_ALL", "C").stdin(input);
    command.output().ok().filter(|it| it.status.success())
}

impl<'a> Probe<'a> {
    /// `None` if the compiler is absent, or does not answer as gcc and clang do.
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
        self.log.lines().find_map(|it| it.strip_prefix("Target: ")).unwrap_or("cross").trim()
    }

    /// What follows `-std=` for the standard that it takes when it is given none.
    pub fn default_standard(&self, is_cxx: bool) -> Option<String> {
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
        let (macros, name, standards) = if is_cxx {
            let output = compile(self.compiler, self.flags, &["-xc++", "-dM", "-E"], "")?;
            for_cxx = defined_macros(&String::from_utf8_lossy(&output.stdout));
            (&for_cxx, "__cplusplus", &OF_CXX[..])
        } else {
            (&self.macros, "__STDC_VERSION__", &OF_C[..])
        };
        let date = macros.get(name).and_then(|date| date.trim_end_matches('L').parse().ok());
        let (_, year) = standards.iter().find(|(earliest, _)| date.unwrap_or(0) >= *earliest)?;
        let family = if macros.contains_key("__STRICT_ANSI__") { "c" } else { "gnu" };
        Some(format!("{family}{year}"))
    }

    /// Those that its data model does not show.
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
            8 * self
                .macros
                .get(&format!("__SIZEOF_{name}__"))
                .and_then(|it| it.parse().ok())
                .unwrap_or(4)
        };
        let holds = |ty: &str, size: u32| {
            let text = format!("typedef char holds[sizeof({ty}) == {size} ? 1 : -1];");
            compile(self.compiler, self.flags, &["-fsyntax-only"], &text).is_some()
        };
        DataModel {
            int: bits("INT"),
            long: bits("LONG"),
            pointer: bits("POINTER"),
            double: bits("DOUBLE"),
            long_double: bits("LONG_DOUBLE"),
            char_signed: !self.has("__CHAR_UNSIGNED__"),
            short_enums: holds("enum { ONLY }", 1),
            aligns_wide: holds("struct { char first; long long second; }", 16),
            big_endian: self.macros.get("__BYTE_ORDER__").is_some_and(|it| it.contains("BIG")),
        }
    }

    /// Those of its C library. The compiler's own, which has `stdarg.h`, are of no use to another.
    pub fn header_folders(&self) -> Vec<PathBuf> {
        let lines = self.log.lines().skip_while(|it| !it.starts_with("#include <...>")).skip(1);
        let folders = lines
            .map_while(|it| it.strip_prefix(' '))
            .filter_map(|it| Path::new(it).canonicalize().ok());
        folders
            .filter(|it| !it.join("stdarg.h").exists() && !it.ends_with("include-fixed"))
            .collect()
    }

    /// As flags: the macros that tell its processor and system, and its integer types if they are wanted.
    pub fn macro_flags(&self, with_types: bool) -> Vec<String> {
        let mut flags = Vec::new();
        for (name, value) in &self.macros {
            let is_fixed_point = ["FRACT", "ACCUM", "BIT__"].iter().any(|it| name.contains(it));
            let is_type =
                with_types && starts_with_any(name, INTEGER_TYPES) && !name.contains("FMT");
            flags.extend(is_type.then(|| format!("-U{}", name.split('(').next().unwrap_or(name))));
            if is_type || !(is_fixed_point || starts_with_any(name, NOT_PASSED_ON)) {
                flags.push(format!("-D{name}={value}"));
            }
        }
        flags
    }
}
