//! How far an input goes beyond what a caller of the unit's API could do.

use evocov_executor::{ENVIRONMENT, Input, Role, Target};

/// Each round of the search may take more liberties than the one before, and a test that takes
/// fewer is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Liberty {
    /// Arguments, calls and the environment. Structs are filled by the API alone.
    Calls,
    /// Also the fields of structs, and external variables.
    Api,
    /// Also file-scope statics.
    Statics,
    /// Also the results of other units' functions.
    Seams,
}

impl Liberty {
    /// What it takes, from `Api` on, to set the word at an address.
    fn at(target: &Target, address: u32) -> Self {
        if target.seam_at(address).is_some() {
            Liberty::Seams
        } else if address < ENVIRONMENT
            && target.global_at(address.into()).is_some_and(|global| global.is_static)
        {
            Liberty::Statics
        } else {
            Liberty::Api
        }
    }

    pub fn allows(self, target: &Target, input: &Input, address: u32) -> bool {
        if self > Liberty::Calls {
            return Self::at(target, address) <= self;
        }
        match input.object_at(address.into()) {
            Some(it) => it.role != Role::Data || target.types().as_record(it.ty).is_none(),
            None if address >= ENVIRONMENT => target.seam_at(address).is_none(),
            None => target.fake_libc.contains(&address),
        }
    }

    pub fn of(target: &Target, input: &Input) -> Self {
        let words = input.set_words(0..evocov_executor::slot_address(1));
        let words = words.chain(input.feeds().map(|(_, _, to)| to));
        words.map(|address| Self::at(target, address)).max().unwrap_or(Liberty::Api)
    }
}

/// How many words of the project's variables an input sets.
pub fn invented_words(target: &Target, input: &Input) -> usize {
    input.set_words(0..ENVIRONMENT).filter(|address| !target.fake_libc.contains(address)).count()
}
