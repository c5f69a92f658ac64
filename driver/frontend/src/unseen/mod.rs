//! Lists the code that the project builds and that has no goals, so that none is skipped in silence.

mod comparison;
mod goalless;
mod real;

use std::path::Path;

use evocov_model::code::{Code, Location};
use evocov_model::deviation::Deviation;
use evocov_model::unseen::{Extent, Unseen};
use evocov_project::Unit;

use crate::inputs::Inputs;
use crate::preprocess::Preprocessed;
use crate::wording::{Originals, Wording};
use crate::{Frontend, tokens};

impl Frontend {
    /// Also adds to `inputs` the files that only the project's own compiler reads, and rules out
    /// proofs if that compiler reads the unit otherwise than clang has.
    pub(crate) fn unseen(
        &self,
        unit: &Unit,
        code: &mut Code,
        source: &Preprocessed,
        inputs: &mut Inputs,
    ) -> Vec<Unseen> {
        let originals = Originals::new(source);
        let wording = Wording::new(source, &originals);
        let tested = (0..code.functions.len()).filter(|number| !code.functions[*number].is_spec);
        let mut found = Vec::from_iter(
            tested.flat_map(|number| goalless::find(code, source, &wording, number)),
        );

        let whole_file = Location { file: unit.path.clone(), line: 0 };
        let doubt = |description| {
            Unseen::new(whole_file.clone(), description, Extent::Unit(unit.name.clone()))
        };
        if let Some(flags) = &unit.real_flags {
            // When optimising, system headers repeat their macros' arguments, which would seem to add
            // conditions. So the level is passed on only where `macro_flags` do not stand for it.
            let level = unit.own_flags.optimisation().filter(|_| unit.uses_clang_macros);
            let flags =
                [flags, &source.macro_flags, &Vec::from_iter(level.map(String::from))[..]].concat();
            match real::read(unit, &flags) {
                Ok(real) => {
                    for file in real.keys() {
                        inputs.add(file, &self.contents);
                    }
                    let comparison = comparison::compare(unit, &self.root, code, source, &real);
                    found.extend(comparison.unseen);
                    code.deviations.extend(comparison.differs.then_some(Deviation::Unknown));
                }
                Err(error) => {
                    found.push(doubt(format!("its own compiler cannot read it here: {error}")));
                    code.deviations.insert(Deviation::Unknown);
                }
            }
        }
        for flag in &unit.own_flags.unknown {
            found.push(doubt(format!(
                "the flag {flag} is unknown; list it under kept_flags or harmless_flags in [target]"
            )));
        }
        found
    }

    /// About how many goals a source has that is not read, by its own text alone.
    pub fn estimated_goals(source: &Path) -> usize {
        let text = std::fs::read(source).unwrap_or_default();
        2 * tokens::branching(&tokens::split(&text)).count()
    }
}
