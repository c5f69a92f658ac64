//! How far an input goes beyond what a caller of the unit's API could do.

use evocov_executor::{ENVIRONMENT, Input, Target};

/// What an input may set. Each scope includes those before it. The schedule widens the scope from
/// phase to phase, and of two tests the one with the narrower scope is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputScope {
    /// Arguments, calls and the environment. Structs are filled by the API alone.
    Calls,
    /// Also the fields of structs, and external variables.
    Api,
    /// Also file-scope statics.
    Statics,
    /// Also the results of other units' functions.
    Seams,
}

impl InputScope {
    /// The narrowest scope, from `Api` on, that may set the word at an address.
    fn at(target: &Target, address: u32) -> Self {
        if target.seam_at(address).is_some() {
            InputScope::Seams
        } else if address < ENVIRONMENT
            && target.global_at(address.into()).is_some_and(|global| global.is_static)
        {
            InputScope::Statics
        } else {
            InputScope::Api
        }
    }

    /// Whether an input of this scope may set the word at an address.
    pub fn allows(self, target: &Target, input: &Input, address: u32) -> bool {
        if self > InputScope::Calls {
            return Self::at(target, address) <= self;
        }
        match input.object_at(address.into()) {
            Some(object) => !object.is_variable() || target.types().as_record(object.ty).is_none(),
            None if address >= ENVIRONMENT => target.seam_at(address).is_none(),
            None => target.fake_libc.contains(&address),
        }
    }

    /// The narrowest scope, from `Api` on, that holds all that an input sets.
    pub fn of(target: &Target, input: &Input) -> Self {
        let words = input.set_words(0..evocov_executor::slot_address(1));
        let words = words.chain(input.feeds().map(|(_, _, to)| to));
        words.map(|address| Self::at(target, address)).max().unwrap_or(InputScope::Api)
    }
}

/// How many words of the project's variables an input sets.
pub fn invented_words(target: &Target, input: &Input) -> usize {
    input.set_words(0..ENVIRONMENT).filter(|address| !target.fake_libc.contains(address)).count()
}
