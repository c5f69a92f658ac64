//! How the addresses of devices travel from one function to another.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct PointerParameter {
    pub function: String,
    /// Counted from 0.
    pub number: u32,
}

/// A call passes on a pointer, which may have been moved by arithmetic.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AddressFlow {
    /// The caller's own parameter, or `None` for a fixed address.
    pub from: Option<PointerParameter>,
    pub to: PointerParameter,
}
