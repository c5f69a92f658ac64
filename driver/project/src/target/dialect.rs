//! Settles which compiler verifies a unit, in which standard, and what becomes of the flags that
//! not every compiler takes.

use evocov_model::deviation::Deviation;
use evocov_model::language::Language;
use globset::Glob;

use super::{Overrides, TargetMachine};
use crate::unit::Unit;
use crate::{flags, tool};

/// The standard of C that gcc 8 to 14 and every supported clang take by default.
const USUAL_C: &str = "gnu17";
/// The standard of C++ that is assumed for a compiler that cannot be asked.
const USUAL_CXX: &str = "gnu++17";

fn matches(globs: &[Glob], flag: &str) -> bool {
    globs.iter().any(|glob| glob.compile_matcher().is_match(flag))
}

impl TargetMachine {
    pub(super) fn settle_dialect(&self, unit: &mut Unit, overrides: &Overrides) {
        // A compiler that is absent is reported later, by whoever needs it.
        let host = if self.is_host { unit.compiler.clone() } else { "cc".into() };
        unit.host_compiler = tool::locate(&host).unwrap_or(host);
        self.name_standard(unit);
        self.sort_own_flags(unit, overrides);
        self.choose_search_flags(unit);
    }

    /// Names the standard that the project's compiler takes by default, so that all builds agree.
    fn name_standard(&self, unit: &mut Unit) {
        if unit.flags.iter().any(|flag| flag.starts_with("-std=") || flag == "-ansi") {
            return;
        }
        let usual = match unit.language {
            Language::C => USUAL_C,
            Language::Cxx => USUAL_CXX,
        };
        let standard = self.default_standard.as_deref().unwrap_or(usual);
        // Older compilers for other targets do not know that name, so it is left unsaid.
        if standard != USUAL_C {
            unit.flags.push(flags::standard(standard));
        }
    }

    /// Applies the user's word on unknown flags, and derives `real_flags` and `deviations`.
    fn sort_own_flags(&self, unit: &mut Unit, overrides: &Overrides) {
        let own = &mut unit.own_flags;
        if self.is_x86 {
            let odd = own.machine.iter().filter(|flag| !flags::is_understood_on_x86(flag));
            own.unknown.extend(odd.cloned());
        }
        own.unknown.retain(|flag| !matches(&overrides.harmless_flags, flag));
        unit.deviations.clone_from(&self.deviations);
        // An unknown flag rules out proofs even if the user has it passed on, since the solver
        // still does not know its effect.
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
    }

    fn choose_search_flags(&self, unit: &mut Unit) {
        for flag in unit.own_flags.dialect.iter().filter(|flag| !flag.starts_with("-W")) {
            if self.is_clang {
                unit.search_flags.push(flag.clone());
            }
            unit.search_flags.extend(flags::clang_spelling(flag).iter().map(|&word| word.into()));
        }
    }
}
