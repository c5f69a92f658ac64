//! The languages that a unit may be written in, and how each is compiled and linked.
//!
//! What C++ adds to a unit is part of the model (see `cxx`), and a unit of C simply has none of it. So
//! the search and the tests ask a function or a variable what it is, and never ask for the language.

use serde::{Deserialize, Serialize};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub enum Language {
    #[default]
    C,
    Cxx,
}

/// The framework that a language's tests are written for, unless the user asks for another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestFramework {
    Unity,
    GoogleTest,
}

#[derive(Debug)]
pub struct LanguageFacts {
    /// Its name in messages.
    pub name: &'static str,
    /// The extension of the source files that evocov writes.
    pub extension: &'static str,
    /// What follows a compiler's `-x`.
    pub x_name: &'static str,
    /// The flag that has any compiler read a source in this language.
    pub source_flag: &'static str,
    /// The same flag for a source that is already preprocessed.
    pub preprocessed_flag: &'static str,
    /// Its name in CMake's `project()` and in variables such as `CMAKE_C_COMPILER`.
    pub cmake_name: &'static str,
    /// What a C compiler's driver needs in order to link a program in this language.
    pub link_flags: &'static [&'static str],
    /// What lets a test name private members.
    pub private_access_flags: &'static [&'static str],
    /// The worker's headers that an instrumented unit includes.
    pub probe_headers: &'static [&'static str],
    pub framework: TestFramework,

    /// A symbol differs from the name in the source, and the unit imports symbols that its source
    /// never names, such as destructors and the variables that inline code refers to.
    pub has_mangled_names: bool,
    /// Much of the standard library is compiled into the unit, so its reads and writes are hooked
    /// too. The worker must then restore all variables between runs.
    pub has_inline_library: bool,

    /// The worker calls each function through a thunk with a signature in C, which converts the
    /// arguments and copies the results (see `cxx`). The thunks need a runtime of their own.
    pub has_thunks: bool,
    /// A test may replace real functions: by seams, by fakes behind function pointers, and by ports.
    pub has_seams: bool,
}

const C: LanguageFacts = LanguageFacts {
    name: "C",
    extension: "c",
    x_name: "c",
    source_flag: "-xc",
    preprocessed_flag: "-xcpp-output",
    cmake_name: "C",
    link_flags: &[],
    private_access_flags: &[],
    probe_headers: &["probes.h", "evocov_environment.h", "evocov_seams.h"],
    framework: TestFramework::Unity,
    has_mangled_names: false,
    has_inline_library: false,
    has_thunks: false,
    has_seams: true,
};

const CXX: LanguageFacts = LanguageFacts {
    name: "C++",
    extension: "cpp",
    x_name: "c++",
    source_flag: "-xc++",
    preprocessed_flag: "-xc++-cpp-output",
    cmake_name: "CXX",
    link_flags: &["-lstdc++"],
    private_access_flags: &["-fno-access-control"],
    probe_headers: &["probes.hpp"],
    framework: TestFramework::GoogleTest,
    has_mangled_names: true,
    has_inline_library: true,
    has_thunks: true,
    has_seams: false,
};

impl Language {
    pub const fn facts(self) -> &'static LanguageFacts {
        match self {
            Self::C => &C,
            Self::Cxx => &CXX,
        }
    }

    /// Whether a compiler heeds `flag` for this language. It passes over another language's standard.
    pub fn heeds(self, flag: &str) -> bool {
        match flag.strip_prefix("-std=") {
            Some(standard) if standard.contains("++") => self == Self::Cxx,
            Some(_) => self == Self::C,
            None => true,
        }
    }

    /// Whether a test program in this language has the runtime that a unit in `other` needs.
    pub fn can_link(self, other: Self) -> bool {
        other.facts().link_flags.iter().all(|flag| self.facts().link_flags.contains(flag))
    }
}

#[cfg(test)]
mod tests {
    use super::Language::{C, Cxx};

    #[test]
    fn a_standard_is_for_one_language() {
        assert!(C.heeds("-std=gnu11") && !Cxx.heeds("-std=gnu11"));
        assert!(Cxx.heeds("-std=c++17") && !C.heeds("-std=c++17"));
        assert!(C.heeds("-DX=a++") && Cxx.heeds("-O2"));
    }

    #[test]
    fn only_a_program_of_cxx_has_room_for_both() {
        assert!(C.can_link(C) && Cxx.can_link(C) && Cxx.can_link(Cxx));
        assert!(!C.can_link(Cxx));
    }
}
