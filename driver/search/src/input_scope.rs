//! How far an input goes beyond what a caller of the project's interface would do.

use evocov_executor::{ENVIRONMENT, Input, Target};

/// What an input may set. Each scope includes those before it. The schedule widens the scope from
/// phase to phase, and of two tests the one with the narrower scope is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum InputScope {
    /// Public calls with their arguments, the environment, and the variables that only callers write.
    /// The interface's objects come from calls, and shipped data stays as it is.
    Calls,
    /// Also the other variables that the interface exports, unless they start with a value.
    Exported,
    /// Also the fields of any struct, and all external variables. From here on a test is internal.
    Fields,
    /// Also file-scope statics.
    Statics,
    /// Also the results of other units' functions.
    Seams,
}

impl InputScope {
    pub fn is_public(self) -> bool {
        self <= InputScope::Exported
    }

    /// The narrowest internal scope that may set the word at an address.
    pub fn at(target: &Target, address: u32) -> Self {
        if target.seam_at(address).is_some() {
            InputScope::Seams
        } else if address < ENVIRONMENT
            && target.global_at(address.into()).is_some_and(|global| global.is_static)
        {
            InputScope::Statics
        } else {
            InputScope::Fields
        }
    }

    /// The narrowest scope, from `Exported` on, that holds all that an input sets.
    pub fn of(target: &Target, input: &Input) -> Self {
        if input.is_public {
            return InputScope::Exported;
        }
        let words = input.set_words(0..evocov_executor::slot_address(1));
        let words = words.chain(input.feeds().map(|(_, _, to)| to));
        words.map(|address| Self::at(target, address)).max().unwrap_or(InputScope::Fields)
    }
}

/// How many words of the project's variables an input sets.
pub fn invented_words(target: &Target, input: &Input) -> usize {
    input.set_words(0..ENVIRONMENT).filter(|address| !target.fake_libc.contains(address)).count()
}
