//! Makes code for another machine buildable on this one, with that machine's data model.

mod dialect;
mod model;
mod probe;
mod x86_32;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use evocov_model::deviation::Deviation;
use evocov_model::{Problem, Result, suggest};
use globset::Glob;

use crate::project::{Project, Unit};
use model::{DataModel, NAMED};
use probe::Probe;

pub use probe::defined_macros;
pub use x86_32::{X86_32, X86_32_REMEDY};

/// What code for bare metal must not find defined.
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
    /// An index into the named ones.
    pub(crate) abi: Option<usize>,
    /// They follow a unit's own.
    pub(crate) flags: Vec<String>,
    /// They are searched first.
    pub(crate) header_folders: Vec<PathBuf>,
    /// The unknown flags that the user wants passed on to the project's own compiler.
    pub(crate) kept_flags: Vec<Glob>,
    /// Those that the user knows to be harmless.
    pub(crate) harmless_flags: Vec<Glob>,
}

#[derive(Default)]
struct Target {
    /// `None` for this machine.
    name: Option<String>,
    is_x86: bool,
    /// They come before a unit's own flags, and the folders after.
    flags: Vec<String>,
    header_folders: Vec<PathBuf>,
    notes: Vec<String>,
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
    pub(crate) fn abi(name: &str, place: String) -> Result<usize> {
        NAMED.iter().position(|it| it.0 == name).ok_or_else(|| {
            let names = NAMED.map(|it| it.0);
            let remedy =
                format!("{} The ABIs are: {}", suggest::remedy(name, names, ""), names.join(", "));
            Problem::new(place, format!("unknown ABI `{name}`"), remedy)
        })
    }
}

impl Target {
    fn of(unit: &Unit, abi: Option<usize>) -> Self {
        let compiler = &unit.compiler;
        if let Some(abi) = abi {
            return Self::named(abi);
        }
        if let Some(probe) = Probe::new(compiler, &unit.own_flags.machine) {
            return Self {
                is_probed: true,
                is_clang: probe.has("__clang__"),
                default_standard: probe.default_standard(unit.is_cxx),
                ..Self::probed(&probe)
            };
        }
        let name = compiler.file_name().unwrap_or_default().to_string_lossy();
        let abi = NAMED.iter().position(|it| name.starts_with(it.0));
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

    fn named(abi: usize) -> Self {
        let (name, model, macros) = NAMED[abi];
        let mut target = Self::foreign(name, model, false);
        // Without the compiler to ask, its `wchar_t` and its way with floating point are not known.
        target.deviations.extend([Deviation::WideChar, Deviation::FloatingPoint]);
        target.flags.extend(macros.split_whitespace().map(|it| format!("-D{it}")));
        target
    }

    fn probed(probe: &Probe) -> Self {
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
        // Another Linux has this machine's C library, with headers that would misdescribe it here.
        if !is_linux && model.has_matching_integers() {
            target.header_folders = probe.header_folders();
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
        // Its built-in functions become calls to stubs, which nothing declares.
        flags.push("-Wno-implicit-function-declaration".to_owned());
        flags.extend(HOST_MACROS.iter().filter(|_| !is_linux).map(|it| format!("-U{it}")));
        let note = |it| {
            format!(
                "The tests cannot match {name}: {it}. `check` on the target shows what that changes."
            )
        };
        let mut notes = Vec::from_iter(model.mismatches().into_iter().map(note));
        notes.insert(
            0,
            format!("Code for {name} cannot run here, so `cc` stands in for its compiler."),
        );
        Self {
            name: Some(name.to_owned()),
            flags,
            notes,
            deviations: model.deviations(),
            ..Self::default()
        }
    }

    fn adapt(&self, unit: &mut Unit, overrides: &Overrides) {
        self.settle_dialect(unit, overrides);
        let first = overrides.header_folders.iter().map(|it| format!("-I{}", it.display()));
        let last = self.header_folders.iter().map(|it| format!("-idirafter{}", it.display()));
        // This root has no `usr/include`, which hides this machine's C library.
        let last =
            last.chain(self.header_folders.first().map(|it| format!("--sysroot={}", it.display())));
        let flags = self.flags.iter().cloned().chain(first).chain(unit.flags.drain(..));
        unit.flags = flags.chain(overrides.flags.iter().cloned()).chain(last).collect();
        unit.is_foreign = !self.is_x86;
        unit.library_folders.clone_from(&self.header_folders);
    }
}

impl Project {
    /// Gives each unit the flags of its target. A program has one size of pointer, so the units that
    /// differ from most in that are skipped.
    pub(crate) fn adapt_to_targets(&mut self, overrides: &Overrides) {
        let (mut targets, mut names) = (BTreeMap::new(), Vec::new());
        for unit in &mut self.units {
            let target = targets
                .entry((unit.compiler.clone(), unit.own_flags.machine.clone(), unit.is_cxx))
                .or_insert_with(|| Target::of(unit, overrides.abi));
            target.adapt(unit, overrides);
            names.push((unit.is_32_bit(), target.name.clone()));
        }
        let is_32_bit = 2 * names.iter().filter(|it| it.0).count() >= names.len();
        for unit in self.units.extract_if(.., |unit| unit.is_32_bit() != is_32_bit) {
            let cause = "its pointers have another size than those of most units";
            self.skipped.push(Problem::new(
                &unit.path,
                cause,
                "give its build a database of its own",
            ));
        }
        if let Some(name) = names.into_iter().find(|it| it.0 == is_32_bit).and_then(|it| it.1) {
            self.suite.as_mut_os_string().push(format!("-{name}"));
        }
        self.target_notes = targets.into_values().flat_map(|it| it.notes).collect();
        let mut seen = BTreeSet::new();
        self.target_notes.retain(|note| seen.insert(note.clone()));
    }
}
