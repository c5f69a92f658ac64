//! C types, with the names that the project gives them and the layout that the compiler does.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TypeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct EnumId(pub u32);

/// A typedef is a type of its own, with the kind of what it stands for and a name of its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Type {
    pub kind: Kind,
    /// In bytes; 0 for void, functions and incomplete types.
    pub size: u64,
    /// How file-scope code spells it, without qualifiers. `None` for derived and anonymous types.
    pub name: Option<String>,
    pub is_const: bool,
    pub is_volatile: bool,
    /// The same type without qualifiers, under its closest name.
    pub plain: TypeId,
    /// What a typedef stands for.
    pub aliased: Option<TypeId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Void,
    Bool,
    /// `text` marks plain `char`.
    Int {
        signed: bool,
        text: bool,
    },
    Enum(EnumId),
    Float,
    Complex(TypeId),
    Pointer(TypeId),
    /// `len` is `None` for flexible, incomplete and variable-length arrays.
    Array {
        element: TypeId,
        len: Option<u64>,
    },
    Record(RecordId),
    Function(Signature),
    /// Not modelled, such as a vector type: it is passed as zero and never observed.
    Opaque,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    pub result: TypeId,
    /// Arrays and functions have decayed to pointers.
    pub parameters: Vec<TypeId>,
    pub variadic: bool,
    /// False for `int f()`, which says nothing of its parameters.
    pub prototyped: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    pub is_union: bool,
    /// What `va_list` is made of, which only `va_start` can fill.
    pub is_va_list: bool,
    /// Aligned less strictly than one of its fields.
    pub is_packed: bool,
    /// In C++: the class that it is the handle of, and whether its fields may start as other than zero.
    pub class: Option<usize>,
    pub has_defaults: bool,
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Field {
    /// `None` for anonymous members and padding bit-fields.
    pub name: Option<String>,
    pub ty: TypeId,
    pub bit_offset: u64,
    pub bit_width: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Enum {
    pub signed: bool,
    /// Empty for an enum declared inside a function, since a test could not name them.
    pub constants: Vec<(String, i128)>,
}

/// All the types of one unit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Types {
    /// In bytes.
    pub pointer_size: u64,
    pub types: Vec<Type>,
    pub records: Vec<Record>,
    pub enums: Vec<Enum>,
}

impl std::ops::Index<TypeId> for Types {
    type Output = Type;
    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.0 as usize]
    }
}

impl Types {
    /// Adds an unqualified type.
    pub fn add(&mut self, kind: Kind, size: u64, name: Option<String>) -> TypeId {
        let plain = TypeId(self.types.len() as u32);
        let (is_const, is_volatile, aliased) = Default::default();
        self.types.push(Type { kind, size, name, is_const, is_volatile, plain, aliased });
        plain
    }

    pub fn record(&self, id: RecordId) -> &Record {
        &self.records[id.0 as usize]
    }

    pub fn as_record(&self, ty: TypeId) -> Option<&Record> {
        match self[ty].kind {
            Kind::Record(id) => Some(self.record(id)),
            _ => None,
        }
    }

    /// The struct or union that a pointer leads to.
    pub fn record_behind(&self, pointer: TypeId) -> Option<RecordId> {
        match self[self.pointee(pointer)?].kind {
            Kind::Record(id) => Some(id),
            _ => None,
        }
    }

    pub fn constants(&self, ty: TypeId) -> &[(String, i128)] {
        match self[ty].kind {
            Kind::Enum(id) => &self.enums[id.0 as usize].constants,
            _ => &[],
        }
    }

    pub fn pointee(&self, ty: TypeId) -> Option<TypeId> {
        match self[ty].kind {
            Kind::Pointer(to) => Some(to),
            _ => None,
        }
    }

    /// The signature of a function type, or of what a function pointer points to.
    pub fn signature(&self, ty: TypeId) -> Option<&Signature> {
        match &self[self.pointee(ty).unwrap_or(ty)].kind {
            Kind::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// Whether an object of this type is a pointer, or has one among its members or elements.
    pub fn holds_pointer(&self, ty: TypeId) -> bool {
        match self[ty].kind {
            Kind::Pointer(_) => true,
            Kind::Array { element, .. } => self.holds_pointer(element),
            Kind::Record(id) => {
                self.record(id).fields.iter().any(|field| self.holds_pointer(field.ty))
            }
            _ => false,
        }
    }

    pub fn is_void(&self, ty: TypeId) -> bool {
        self[ty].kind == Kind::Void
    }

    pub fn is_integer(&self, ty: TypeId) -> bool {
        matches!(self[ty].kind, Kind::Bool | Kind::Int { .. } | Kind::Enum(_))
    }

    pub fn is_signed(&self, ty: TypeId) -> bool {
        match self[ty].kind {
            Kind::Int { signed, .. } => signed,
            Kind::Enum(id) => self.enums[id.0 as usize].signed,
            _ => false,
        }
    }

    /// Const, or an array of const elements.
    pub fn is_read_only(&self, ty: TypeId) -> bool {
        self[ty].is_const
            || matches!(self[ty].kind, Kind::Array { element, .. } if self.is_read_only(element))
    }

    /// One of the three character types.
    pub fn is_byte(&self, ty: TypeId) -> bool {
        matches!(self[ty].kind, Kind::Int { .. }) && self[ty].size == 1
    }

    pub fn is_plain_char(&self, ty: TypeId) -> bool {
        matches!(self[ty].kind, Kind::Int { text: true, .. })
    }

    /// Whether two types are the same once typedefs and qualifiers are set aside.
    pub fn same(&self, a: TypeId, b: TypeId) -> bool {
        match (&self[a].kind, &self[b].kind) {
            (Kind::Pointer(a), Kind::Pointer(b)) => self.same(*a, *b),
            (Kind::Array { element: a, len: n }, Kind::Array { element: b, len: m }) => {
                n == m && self.same(*a, *b)
            }
            (Kind::Function(a), Kind::Function(b)) => {
                self.same(a.result, b.result)
                    && a.variadic == b.variadic
                    && a.parameters.len() == b.parameters.len()
                    && a.parameters.iter().zip(&b.parameters).all(|(a, b)| self.same(*a, *b))
            }
            (x, y) => x == y && self[a].size == self[b].size,
        }
    }

    /// The C declaration of `name` with this type; an empty name gives the type's spelling.
    /// `None` if the type has no spelling at file scope.
    pub fn declare(&self, ty: TypeId, name: &str) -> Option<String> {
        let this = &self[ty];
        let qualifiers = [(this.is_const, "const "), (this.is_volatile, "volatile ")]
            .iter()
            .filter_map(|(on, word)| on.then_some(*word))
            .collect::<String>();
        if let Some(base) = &this.name {
            let gap = if name.is_empty() || name.starts_with('[') { "" } else { " " };
            return Some(format!("{qualifiers}{base}{gap}{name}"));
        }
        let bound = if name.starts_with('*') { format!("({name})") } else { name.to_owned() };
        match &this.kind {
            Kind::Pointer(to) => self.declare(*to, format!("*{qualifiers}{name}").trim_end()),
            Kind::Array { element, len } => {
                let len = len.map(|len| len.to_string()).unwrap_or_default();
                self.declare(*element, &format!("{bound}[{len}]"))
            }
            Kind::Function(signature) => {
                let parameters = signature.parameters.iter().map(|ty| self.declare(*ty, ""));
                let list = signature.list(parameters.collect::<Option<_>>()?);
                self.declare(signature.result, &format!("{bound}({list})"))
            }
            _ => None,
        }
    }

    pub fn spell(&self, ty: TypeId) -> Option<String> {
        self.declare(ty, "")
    }

    /// A number's type in words that need no header, and mean the same in any data model.
    pub fn spell_plainly(&self, ty: TypeId) -> Option<&'static str> {
        let integers = match (&self[ty].kind, self[ty].size) {
            (Kind::Bool, _) => return Some("_Bool"),
            (Kind::Float, 4) => return Some("float"),
            (Kind::Float, 8) => return Some("double"),
            _ if !self.is_integer(ty) => return None,
            (_, 1) => ["unsigned char", "signed char"],
            (_, 2) => ["unsigned short", "short"],
            (_, 4) => ["unsigned", "int"],
            (_, 8) => ["unsigned long long", "long long"],
            _ => return None,
        };
        Some(integers[usize::from(self.is_signed(ty))])
    }

    /// The typedefs that lead to a type and its tag, without `struct` and the like.
    pub fn names(&self, ty: TypeId) -> Vec<String> {
        let chain = std::iter::successors(Some(ty), |ty| self[*ty].aliased);
        let is_declared = |ty: &TypeId| {
            self[*ty].aliased.is_some() || matches!(self[*ty].kind, Kind::Record(_) | Kind::Enum(_))
        };
        let names = chain.filter(is_declared).filter_map(|ty| self[ty].name.as_deref());
        let mut names =
            Vec::from_iter(names.filter_map(|name| Some(name.rsplit(' ').next()?.to_owned())));
        names.dedup();
        names
    }

    /// All the names of each struct and union.
    pub fn record_names(&self) -> BTreeMap<RecordId, Vec<String>> {
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for ty in (0..self.types.len() as u32).map(TypeId).filter(|ty| self[*ty].plain == *ty) {
            if let Kind::Record(id) = self[ty].kind {
                found.entry(id).or_default().extend(self.names(ty).into_iter().take(1));
            }
        }
        found
    }
}

impl Signature {
    /// What stands between the parentheses, given each parameter's declaration.
    pub fn list(&self, mut parameters: Vec<String>) -> String {
        if self.variadic {
            parameters.push("...".to_owned());
        }
        if parameters.is_empty() && self.prototyped {
            "void".to_owned()
        } else {
            parameters.join(", ")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarators_nest_as_in_c() {
        let mut types = Types::default();
        let int = types.add(Kind::Int { signed: true, text: false }, 4, Some("int".into()));
        let row = types.add(Kind::Array { element: int, len: Some(3) }, 12, None);
        let to_row = types.add(Kind::Pointer(row), 8, None);
        let signature =
            Signature { result: to_row, parameters: vec![int], variadic: true, prototyped: true };
        let function = types.add(Kind::Function(signature), 0, None);
        let callback = types.add(Kind::Pointer(function), 8, None);
        assert_eq!(types.spell(to_row).unwrap(), "int (*)[3]");
        assert_eq!(types.declare(callback, "f").unwrap(), "int (*(*f)(int, ...))[3]");
    }

    #[test]
    fn an_anonymous_record_has_no_spelling() {
        let mut types = Types::default();
        let record = types.add(Kind::Record(RecordId(0)), 4, None);
        let pointer = types.add(Kind::Pointer(record), 8, None);
        assert_eq!(types.spell(pointer), None);
    }
}
