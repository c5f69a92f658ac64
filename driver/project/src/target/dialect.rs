//! Settles which compiler verifies a unit, in which standard, and what becomes of its odd flags.

use evocov_model::deviation::Deviation;
use globset::Glob;

use super::{Overrides, Target};
use crate::project::Unit;
use crate::{flags, tool};

/// The standard of C that gcc 8 to 14 and every supported clang take by default.
const USUAL_C: &str = "gnu17";
/// That of C++ for a compiler that cannot be asked.
const USUAL_CXX: &str = "gnu++17";

fn matches(globs: &[Glob], flag: &str) -> bool {
    globs.iter().any(|glob| glob.compile_matcher().is_match(flag))
}

impl Target {
    pub(super) fn settle_dialect(&self, unit: &mut Unit, overrides: &Overrides) {
        // One that is absent is reported by whoever needs it.
        let host = if self.is_host { unit.compiler.clone() } else { "cc".into() };
        unit.host_compiler = tool::locate(&host).unwrap_or(host);
        if !unit.flags.iter().any(|flag| flag.starts_with("-std=") || flag == "-ansi") {
            let usual = if unit.is_cxx { USUAL_CXX } else { USUAL_C };
            let standard = self.default_standard.as_deref().unwrap_or(usual);
            // Older compilers for other targets do not know that name, so it is left unsaid.
            if standard != USUAL_C {
                unit.flags.push(flags::standard(standard));
            }
        }

        let own = &mut unit.own_flags;
        if self.is_x86 {
            let odd = own.machine.iter().filter(|flag| !flags::is_understood_on_x86(flag));
            own.unknown.extend(odd.cloned());
        }
        own.unknown.retain(|flag| !matches(&overrides.harmless_flags, flag));
        unit.deviations.clone_from(&self.deviations);
        // Passing a flag on tells the solver nothing about it.
        if !own.unknown.is_empty() {
            unit.deviations.push(Deviation::Unknown);
        }
        own.dialect.extend(own.unknown.extract_if(.., |flag| matches(&overrides.kept_flags, flag)));

        if self.is_probed {
            let visible = own.visible.iter().filter(|flag| !flag.starts_with("-O"));
            let flags = own.machine.iter().chain(&unit.flags).chain(&own.dialect).chain(visible);
            // The user may have supplied headers that only the project's build machine has.
            let supplied = overrides.header_folders.iter();
            let supplied = supplied.map(|folder| format!("-idirafter{}", folder.display()));
            unit.real_flags = Some(flags.cloned().chain(supplied).collect());
        }

        let heeded = unit.flags.iter().chain(&own.dialect).chain(&overrides.flags);
        unit.deviations.extend(heeded.filter_map(|flag| flags::deviation(flag)));
        unit.deviations.sort();
        unit.deviations.dedup();

        for flag in own.dialect.iter().filter(|flag| !flag.starts_with("-W")) {
            if self.is_clang {
                unit.search_flags.push(flag.clone());
            }
            unit.search_flags.extend(flags::clang_spelling(flag).iter().map(|&word| word.into()));
        }
    }
}
