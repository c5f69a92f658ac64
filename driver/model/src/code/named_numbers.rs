//! The names that a unit has for numbers.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::syntax::Span;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Vocabulary {
    /// The object-like macros that stand for integers after the unit's last line.
    pub macros: BTreeMap<String, IntegerMacro>,
    /// The terms of each constant expression or case label that the source writes by name.
    pub spellings: BTreeMap<Span, Vec<String>>,
    /// The names that constant expressions calculate with, as in `LIMIT - 1`.
    pub operands: BTreeSet<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IntegerMacro {
    pub value: i128,
    /// Its type, after promotion.
    pub bits: u32,
    pub is_signed: bool,
}
