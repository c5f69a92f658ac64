//! How far an input goes beyond what a caller of the unit's API could do.

use evocov_executor::{ENVIRONMENT, Input, Target};

/// Each round of the search may take more liberties than the one before, and a test that takes
/// fewer is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liberty {
    /// Arguments, calls, external variables and the environment.
    Api,
    /// Also file-scope statics.
    Statics,
    /// Also the results of other units' functions.
    Seams,
}

impl Liberty {
    /// What it takes to set the word at an address.
    pub fn at(target: &Target, address: u32) -> Self {
        if target.is_seam_channel(address) {
            Liberty::Seams
        } else if address < ENVIRONMENT
            && target.global_at(address.into()).is_some_and(|global| global.is_static)
        {
            Liberty::Statics
        } else {
            Liberty::Api
        }
    }

    pub fn of(target: &Target, input: &Input) -> Self {
        let words = input.set_words(0..evocov_executor::slot_address(1));
        words.map(|address| Self::at(target, address)).max().unwrap_or(Liberty::Api)
    }
}

/// How many words of the project's variables an input sets.
pub fn invented_words(target: &Target, input: &Input) -> usize {
    input.set_words(0..ENVIRONMENT).filter(|address| !target.fake_libc.contains(address)).count()
}
