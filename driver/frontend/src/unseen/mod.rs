//! Lists the code that the project builds and that has no goals, so that none is skipped in
//! silence.

mod comparison;
mod goalless;
mod real;

use std::path::{Path, PathBuf};

use evocov_model::code::{Code, Location};
use evocov_model::deviation::Deviation;
use evocov_model::unseen::{Extent, Unseen};
use evocov_project::Unit;

use crate::preprocessed::Preprocessed;
use crate::wording::{Originals, Wording};
pub use comparison::compiled_out_names;

#[derive(Default)]
pub struct UnseenSurvey {
    pub unseen: Vec<Unseen>,
    /// The files that the project's own compiler reads, some of which clang may not.
    pub real_files: Vec<PathBuf>,
    /// This rules out proofs, if that compiler may read the unit differently from clang.
    pub deviation: Option<Deviation>,
}

/// `has_clang_macros` says that `source` was preprocessed without imitating the project's compiler.
pub fn find(
    unit: &Unit,
    root: &Path,
    code: &Code,
    source: &Preprocessed,
    has_clang_macros: bool,
) -> UnseenSurvey {
    let _span = tracing::info_span!("find unseen code", unit = %unit.name).entered();
    let originals = Originals::new(source);
    let wording = Wording::new(source, &originals);
    let mut survey = UnseenSurvey::default();
    for (number, function) in code.functions.iter().enumerate() {
        if !function.is_spec && !code.exposure.borrowed.contains(function.name()) {
            survey.unseen.extend(goalless::find(code, source, &wording, number));
        }
    }

    if let Some(real_flags) = &unit.real_flags {
        let mut flags = [&real_flags[..], &source.macro_flags].concat();
        // When optimising, system headers repeat their macros' arguments, which would seem to add
        // conditions. So the level is passed on only where `macro_flags` do not stand for it.
        if has_clang_macros {
            flags.extend(unit.own_flags.optimisation().map(String::from));
        }
        match real::read(unit, &flags) {
            Ok(real) => {
                let comparison = comparison::compare(unit, root, code, source, &real);
                survey.unseen.extend(comparison.unseen);
                survey.deviation = comparison.differs.then_some(Deviation::Unknown);
                survey.real_files = real.into_keys().collect();
            }
            Err(error) => {
                let description = format!("its own compiler cannot read it here: {error}");
                survey.unseen.push(of_whole_unit(unit, description));
                survey.deviation = Some(Deviation::Unknown);
            }
        }
    }
    for flag in &unit.own_flags.unknown {
        let description = format!(
            "the flag {flag} is unknown; list it under kept_flags or harmless_flags in [target]"
        );
        survey.unseen.push(of_whole_unit(unit, description));
    }
    survey
}

/// A reason why any part of the unit may be built differently from how it was read.
fn of_whole_unit(unit: &Unit, description: String) -> Unseen {
    let location = Location { file: unit.path.clone(), line: 0 };
    Unseen::new(location, description, Extent::Unit(unit.name.clone()))
}
