//! What a toolchain builds for.

use std::collections::BTreeMap;
use std::process::Command;

use evocov_build::tool;
use evocov_model::code::Abi;
use evocov_model::language::Language;
use evocov_project::{Toolchain, defined_macros};

/// The macros that a compiler defines by itself.
#[derive(Clone, Default)]
pub struct Platform {
    macros: BTreeMap<String, String>,
}

impl Platform {
    /// `flags` come before the toolchain's own. `None` if the compiler will not say.
    pub fn probe(toolchain: &Toolchain, flags: &[String]) -> Option<Self> {
        let mut command = Command::new(&toolchain.compiler);
        let for_c = flags.iter().chain(&toolchain.flags).filter(|flag| Language::C.heeds(flag));
        command.args(for_c).args(["-dM", "-E", "-xc", "-"]);
        let listing = tool::run(&mut command, "list predefined macros").ok()?;
        Some(Self { macros: defined_macros(&listing) })
    }

    pub fn has(&self, name: &str) -> bool {
        self.macros.contains_key(name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.macros.get(name).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<i64> {
        self.macros.get(name)?.parse().ok()
    }

    pub fn is_x86(&self) -> bool {
        self.has("__x86_64__") || self.has("__i386__")
    }

    /// Whether its programs need the board that comes with the tests.
    pub fn needs_board(&self) -> bool {
        matches!(self.macros.get("__ARM_ARCH_PROFILE").map(String::as_str), Some("77" | "'M'"))
            && !self.has("__unix__")
            && !self.has("EVOCOV_OWN_BOARD")
    }

    pub fn abi(&self) -> Option<Abi> {
        Some(Abi {
            pointer_bits: 8 * self.number("__SIZEOF_POINTER__")? as u32,
            long_bits: 8 * self.number("__SIZEOF_LONG__")? as u32,
            char_signed: !self.has("__CHAR_UNSIGNED__"),
            big_endian: self.macros.get("__BYTE_ORDER__")? == "__ORDER_BIG_ENDIAN__",
        })
    }
}
