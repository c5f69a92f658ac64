//! What a constant holds, in a form that needs none of its unit's types.

use serde::{Deserialize, Serialize};

use crate::syntax::Span;

/// Some bytes of a constant. Only those of unknown value may be more than 8.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TableBytes {
    pub offset: u64,
    pub size: u64,
    pub value: TableValue,
    /// The item of the initialiser that gives it.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TableValue {
    Bits(u64),
    /// A pointer that is not null: into the function or the variable of this name, or to a string.
    Address(Option<String>),
    Unknown,
}
