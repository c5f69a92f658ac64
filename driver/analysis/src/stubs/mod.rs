//! What a function that nobody defines does with its arguments, as far as its declaration and its callers show.
//! Its stub logs, fills and returns accordingly.

mod history;
mod pointers;
mod results;
mod sites;

pub use crate::names::Direction;
pub use history::{History, target_of};
pub use pointers::{BufferSize, PointerUse, declared_length, known_count};
pub use results::{counted_length, is_tick_counter};
pub use sites::{CallInCode, CallSites};

use evocov_model::code::{Code, Parameter};
use evocov_model::types::{Signature, Types};

/// A function as one unit declares it, with all the calls of it.
pub struct Callee<'a> {
    pub name: &'a str,
    pub code: &'a Code,
    /// Those of that unit, and perhaps a few more.
    pub types: &'a Types,
    pub signature: &'a Signature,
    /// It is empty if their names are not known.
    pub parameters: &'a [Parameter],
    pub sites: &'a [CallInCode<'a>],
    /// All named calls, through which an argument is followed to where it was made.
    pub all_sites: &'a CallSites<'a>,
}

impl Callee<'_> {
    /// `at` counts from 0.
    pub fn parameter_name(&self, at: usize) -> &str {
        self.parameters.get(at).map_or("", |parameter| &parameter.name)
    }
}
