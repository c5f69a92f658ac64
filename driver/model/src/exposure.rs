//! What a caller can name of a unit's program: the part of the project's interface that the unit sees.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::types::RecordId;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exposure {
    /// What a file of public tests includes, in order.
    pub headers: Vec<PublicHeader>,
    /// The functions that a public test may call, whichever unit defines them.
    pub functions: BTreeSet<String>,
    /// Those of them that no header declares, so that a file of public tests must.
    pub undeclared: BTreeSet<String>,
    /// The variables that the interface exports.
    pub globals: BTreeSet<String>,
    /// The structs and unions whose fields a caller can see.
    pub records: BTreeSet<RecordId>,
    /// The typedefs, tags, enum constants and macros that a public test may spell.
    pub names: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PublicHeader {
    /// A header of the system or of a library, as it stands between `<` and `>`.
    System(String),
    /// A header of the project's interface, as a `Location` names it.
    Project(String),
}
