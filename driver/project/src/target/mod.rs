//! Makes code for another machine buildable on this one, with that machine's data model.
//!
//! The project's compiler is asked what it builds for (`probe`), or is looked up in a table
//! (`vendor`). If that is not this machine, the code is compiled for x86 with flags that give the
//! same sizes, signs and macros (`model`).

mod avr;
mod dialect;
mod model;
mod probe;
mod tabled;
mod vendor;
mod x86_32;

use std::path::PathBuf;

use evocov_model::deviation::Deviation;
use evocov_model::{Problem, Result, suggest};
use globset::Glob;

use crate::unit::Unit;
use model::{DataModel, NAMED, NamedAbi};
use probe::CompilerProbe;
use vendor::COMPILERS;

pub use probe::defined_macros;
pub(crate) use vendor::read_arguments;
pub use x86_32::{X86_32, X86_32_REMEDY};

/// This machine's compilers define these macros, which code for bare metal must not see.
const HOST_MACROS: [&str; 10] = [
    "__linux__",
    "__linux",
    "linux",
    "__gnu_linux__",
    "__unix__",
    "__unix",
    "unix",
    "__i386__",
    "__i386",
    "i386",
];

/// The `[target]` table of the settings.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overrides {
    /// The ABI that the user names in place of asking the compiler, as an index into `NAMED`.
    pub(crate) abi: Option<usize>,
    /// Flags that follow each unit's own.
    pub(crate) flags: Vec<String>,
    /// Folders that are searched for headers before each unit's own.
    pub(crate) header_folders: Vec<PathBuf>,
    /// The unknown flags that the user wants passed on to the project's own compiler.
    pub(crate) kept_flags: Vec<Glob>,
    /// The unknown flags that the user knows to be harmless.
    pub(crate) harmless_flags: Vec<Glob>,
}

/// The machine that a compiler builds for, and what it takes to imitate that machine here.
#[derive(Default)]
pub(crate) struct TargetMachine {
    /// This is `None` for the machine that evocov runs on.
    pub name: Option<String>,
    is_x86: bool,
    /// Flags that come before a unit's own.
    flags: Vec<String>,
    /// The headers of its C library, which are searched after a unit's own.
    header_folders: Vec<PathBuf>,
    /// The headers of its chips, which are searched after this machine's C library.
    chip_folders: Vec<PathBuf>,
    /// See `Unit::vendor_macro_flags`.
    vendor_macro_flags: Vec<String>,
    /// See `LoadedProject::target_notes`.
    pub notes: Vec<String>,
    deviations: Vec<Deviation>,
    /// The project's compiler builds programs that run here.
    is_host: bool,
    is_clang: bool,
    /// The compiler is there, and answers as gcc and clang do.
    is_probed: bool,
    /// The value of `-std=` that the compiler takes when it is given none.
    default_standard: Option<String>,
}

impl Overrides {
    /// Looks up the ABI that the settings name at `place`.
    pub(crate) fn abi(name: &str, place: String) -> Result<usize> {
        NAMED.iter().position(|abi| abi.name == name).ok_or_else(|| {
            let names = NAMED.map(|abi| abi.name);
            let remedy =
                format!("{} The ABIs are: {}", suggest::remedy(name, names, ""), names.join(", "));
            Problem::new(place, format!("unknown ABI `{name}`"), remedy)
        })
    }
}

impl TargetMachine {
    pub(crate) fn of(unit: &Unit, abi: Option<usize>) -> Self {
        let compiler = &unit.compiler;
        let machine = &unit.own_flags.machine;
        let named = abi.map(|abi| NAMED[abi]);
        if let Some(vendor) = unit.own_flags.vendor {
            return Self::tabled(&COMPILERS[vendor], machine, named);
        }
        if let Some(abi) = named {
            return Self::named(abi);
        }
        if let Some(probe) = CompilerProbe::new(compiler, machine) {
            return Self {
                is_probed: true,
                is_clang: probe.has("__clang__"),
                default_standard: probe.default_standard(unit.language),
                ..Self::probed(&probe)
            };
        }
        let name = compiler.file_name().unwrap_or_default().to_string_lossy();
        let abi = NAMED.into_iter().find(|abi| name.starts_with(abi.name));
        let mut target = abi.map_or_else(
            || Self { is_x86: true, deviations: vec![Deviation::Unknown], ..Self::default() },
            Self::named,
        );
        target.notes.push(format!(
            "{name} is absent or does not say what it builds for, so the code is read as for {}; `abi` in [target] names another.",
            target.name.as_deref().unwrap_or("this machine")
        ));
        target
    }

    fn named(NamedAbi { name, model, macros }: NamedAbi) -> Self {
        let mut target = Self::foreign(name, model, false);
        // Without the compiler to ask, its `wchar_t` and its way with floating point are not known.
        target.deviations.extend([Deviation::WideChar, Deviation::FloatingPoint]);
        target.flags.extend(macros.split_whitespace().map(|definition| format!("-D{definition}")));
        target
    }

    fn probed(probe: &CompilerProbe) -> Self {
        let is_linux = probe.has("__linux__");
        if probe.has("__x86_64__") {
            let mut deviations = probe.deviations();
            // Windows has a `long` of 32 bits and its own layout of bit-fields.
            if probe.has("_WIN64") {
                deviations.extend([Deviation::LongWidth, Deviation::Layout]);
            }
            return Self { is_x86: true, is_host: is_linux, deviations, ..Self::default() };
        }
        if probe.has("__i386__") && is_linux {
            return Self {
                name: Some("i686".into()),
                is_x86: true,
                flags: vec!["-m32".into()],
                // A compiler for i686 alone takes `-m32` too, but lacks the sanitizers' libraries.
                is_host: probe.triple().starts_with("x86_64"),
                deviations: probe.deviations(),
                ..Self::default()
            };
        }
        let model = probe.model();
        let mut target = Self::foreign(probe.triple(), model, is_linux);
        // Code for another Linux runs with this machine's C library, which the other machine's
        // headers would misdescribe.
        if !is_linux && model.has_matching_integers() {
            target.header_folders = probe.header_folders();
        } else if !is_linux {
            // That C library makes `int16_t` an `int`, so only what this one lacks comes from there.
            target.chip_folders = probe.header_folders();
        }
        target.deviations.extend(probe.deviations());
        if target.deviations.contains(&Deviation::WideChar) {
            target.notes[0] += " Its wchar_t has another width or sign.";
        }
        target.flags.extend(probe.macro_flags(!target.header_folders.is_empty()));
        target
    }

    fn foreign(name: &str, model: DataModel, is_linux: bool) -> Self {
        let mut flags = model.flags();
        // The other compiler's built-in functions become calls to stubs, which nothing declares.
        flags.push("-Wno-implicit-function-declaration".to_owned());
        if !is_linux {
            flags.extend(HOST_MACROS.map(|name| format!("-U{name}")));
        }
        let mut notes =
            vec![format!("Code for {name} cannot run here, so `cc` stands in for its compiler.")];
        for mismatch in model.mismatches() {
            notes.push(format!(
                "The tests cannot match {name}: {mismatch}. `check` on the target shows what that changes."
            ));
        }
        Self {
            name: Some(name.to_owned()),
            flags,
            notes,
            deviations: model.deviations(),
            ..Self::default()
        }
    }

    /// Gives `unit` the flags with which it builds here as it would for this machine.
    pub(crate) fn adapt(&self, unit: &mut Unit, overrides: &Overrides) {
        self.settle_dialect(unit, overrides);
        let mut flags = self.flags.clone();
        if avr::is_in(&self.chip_folders) && !avr::is_in(&overrides.header_folders) {
            flags.extend(avr::flags());
        }
        flags.extend(
            overrides.header_folders.iter().map(|folder| format!("-I{}", folder.display())),
        );
        flags.append(&mut unit.flags);
        flags.extend_from_slice(&overrides.flags);
        let last_folders = self.header_folders.iter().chain(&self.chip_folders);
        flags.extend(last_folders.map(|folder| format!("-idirafter{}", folder.display())));
        if let Some(folder) = self.header_folders.first() {
            // This root has no `usr/include`, so it hides this machine's C library.
            flags.push(format!("--sysroot={}", folder.display()));
        }
        unit.flags = flags;
        unit.is_foreign = !self.is_x86;
        unit.library_folders.clone_from(&self.header_folders);
        unit.chip_folders.clone_from(&self.chip_folders);
        unit.vendor_macro_flags.clone_from(&self.vendor_macro_flags);
    }
}
