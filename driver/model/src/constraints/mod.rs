//! The user's rules as they apply to the inputs of one unit.

mod check;
mod domain;
mod resolve;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::Problem;
use crate::grammar::Grammar;
use crate::layout::Leaf;
use crate::rules::InputKind;
use crate::types::TypeId;

pub use domain::Domain;

/// How the reasons are worded for which the user's rules turn an input away.
pub const BREAKS_CONSTRAINT: &str = "breaks the constraint at";
pub const BREAKS_PRECONDITION: &str = "it breaks the precondition";

/// All that holds for one scalar.
#[derive(Clone, Debug, Default)]
pub struct Constraint {
    /// For a pointer, that of the numbers that it points to.
    pub domain: Option<Domain>,
    pub is_fixed: bool,
    pub non_null: bool,
    /// It is a struct that a stub returns, and one of its fields must not be zero.
    pub has_nonzero_part: bool,
    pub length: Option<Length>,
    /// The callable whose result it must be.
    pub factory: Option<usize>,
    /// The most reads for which a volatile keeps a value that it goes on to change.
    pub max_delay: Option<u32>,
    /// The grammar of the text that it points to.
    pub grammar: Option<Arc<Grammar>>,
    /// Every test must keep to that grammar.
    pub has_no_near_misses: bool,
    /// Where the rules are that say so.
    pub places: Vec<String>,
}

/// How many elements a buffer has.
#[derive(Clone, Copy, Debug)]
pub enum Length {
    Constant(u64),
    Parameter(usize),
    /// Within the same object as the pointer.
    Member(Leaf),
}

#[derive(Clone, Debug)]
pub struct Part {
    /// A scalar, or anything that is fixed.
    pub leaf: Leaf,
    /// Its fields from the whole on, such as `.limits.high`.
    pub fields: Arc<str>,
    pub constraint: Arc<Constraint>,
}

/// Only what is constrained has an entry.
#[derive(Default)]
pub struct Constraints {
    /// For any object of a type.
    pub of_types: BTreeMap<TypeId, Vec<Part>>,
    pub of_globals: BTreeMap<String, Vec<Part>>,
    /// For each of the unit's functions, the constrained variables that it uses and that start as zero.
    pub zeroed: Vec<Vec<String>>,
    /// By callable and parameter.
    pub of_parameters: BTreeMap<(usize, usize), Arc<Constraint>>,
    /// By stub, for its result.
    pub of_stubs: BTreeMap<usize, Arc<Constraint>>,
    /// The protocols that bear on the unit, by number, each with the callables of its functions.
    pub protocols: Vec<(usize, Vec<Option<u32>>)>,
    /// The grammars that some text is tied to.
    pub grammars: Vec<Arc<Grammar>>,
    /// The rules that apply to something, by number.
    pub used: BTreeSet<usize>,
    /// Every name that the rules were tried on.
    pub names: BTreeSet<(InputKind, String)>,
    pub problems: Vec<Problem>,
}

impl Constraints {
    pub fn is_empty(&self) -> bool {
        self.used.is_empty() && self.protocols.is_empty()
    }
}

impl Constraint {
    /// Whether what a test leaves unset breaks it.
    pub fn forbids_zero(&self, is_pointer: bool) -> bool {
        if is_pointer {
            self.non_null
        } else {
            self.has_nonzero_part || self.domain.as_ref().is_some_and(|domain| !domain.has_zero())
        }
    }
}
