//! Notes what the real program may have otherwise than the model, so that no proof rests on it.

use evocov_model::code::Code;
use evocov_project::Unit;

use crate::preprocess::Preprocessed;

pub fn note(code: &mut Code, _source: &Preprocessed, unit: &Unit) {
    code.deviations = unit.deviations.iter().copied().collect();
}
