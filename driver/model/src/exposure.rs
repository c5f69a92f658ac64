//! What a caller can name of a unit's program: the part of the project's interface that the unit sees.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::types::{Kind, RecordId, TypeId, Types};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Exposure {
    /// What a file of public tests includes, in order.
    pub headers: Vec<PublicHeader>,
    /// The functions that a public test may call, whichever unit defines them, by their shown names.
    pub functions: BTreeSet<String>,
    /// Those of them that no header declares, so that a file of public tests must.
    pub undeclared: BTreeSet<String>,
    /// The text that declares each of those, and each of the `globals` that no header declares.
    pub declarations: BTreeMap<String, String>,
    /// The variables that the interface exports.
    pub globals: BTreeSet<String>,
    /// The structs and unions whose fields a caller can see.
    pub records: BTreeSet<RecordId>,
    /// Those of which a caller can declare an object. A private header may define one, if the
    /// interface includes that header.
    pub complete_records: BTreeSet<RecordId>,
    /// The typedefs, tags, enum constants and macros that a public test may spell. A tag is as
    /// `Type::name` has it, such as `struct ring`.
    pub names: BTreeSet<String>,

    /// The headers of the interface that the `headers` are or include, as a `Location` names them.
    pub interface: BTreeSet<String>,
    /// The build or the settings say that other projects use the unit, so its callers are not all known.
    pub is_shipped: bool,
    /// The structs and unions that the project declares, and not a system header.
    pub own_records: BTreeSet<RecordId>,
    /// The functions that the unit has only for its tests to call. Their goals are not its own.
    pub borrowed: BTreeSet<String>,
    /// For each type whose fields a caller can see, and each exposed variable and each exposed function
    /// that the unit defines: the one of the `headers` that gives it, which another unit may borrow.
    pub origins: BTreeMap<String, String>,
    /// The structs and classes that the unit's functions take or give, and that it only declares.
    pub undefined_types: BTreeSet<String>,
    /// What the unit's stored public tests name, and the start-up functions that new ones will. Its
    /// program keeps these while the interface has them, whatever becomes of the calls between units.
    #[serde(skip)]
    pub named_by_tests: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum PublicHeader {
    /// A header of the system or of a library, as it stands between `<` and `>`.
    System(String),
    /// A header of the project's interface, as a `Location` names it.
    Project(String),
}

impl Exposure {
    /// Whether what `Types::spell` gives means the same type in a file of public tests.
    pub fn can_spell(&self, types: &Types, ty: TypeId) -> bool {
        let this = &types[ty];
        let is_declared =
            this.aliased.is_some() || matches!(this.kind, Kind::Record(_) | Kind::Enum(_));
        match (&this.name, &this.kind) {
            (Some(name), _) => !is_declared || self.names.contains(name),
            (None, Kind::Pointer(inner) | Kind::Array { element: inner, .. }) => {
                self.can_spell(types, *inner)
            }
            (None, Kind::Function(signature)) => {
                let mut parts = signature.parameters.iter().chain([&signature.result]);
                parts.all(|part| self.can_spell(types, *part))
            }
            (None, _) => false,
        }
    }

    /// Whether a public test can declare a variable of this type.
    pub fn can_declare(&self, types: &Types, ty: TypeId) -> bool {
        self.can_spell(types, ty) && self.knows_size(types, ty)
    }

    /// Whether the type has the size in a file of public tests that it has in the unit.
    pub fn knows_size(&self, types: &Types, ty: TypeId) -> bool {
        match types[ty].kind {
            Kind::Record(id) => self.complete_records.contains(&id),
            Kind::Array { element, .. } => self.knows_size(types, element),
            _ => true,
        }
    }

    /// The project's own among the `headers`.
    pub fn project_headers(&self) -> impl Iterator<Item = &str> {
        self.headers.iter().filter_map(|header| match header {
            PublicHeader::Project(name) => Some(name.as_str()),
            PublicHeader::System(_) => None,
        })
    }
}
