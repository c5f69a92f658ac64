//! The types of which bindgen makes Rust that is wrong, or does not compile.

use std::collections::BTreeSet;

use evocov_model::types::{Kind, Record, Type, TypeId, Types};

use super::words::{identifier, primitive};

/// A method of the prelude would be called in place of the getter, or a parameter taken for a variant.
const TAKEN_FROM_BIT_FIELDS: [&str; 6] = ["into", "try_into", "Err", "None", "Ok", "Some"];

/// bindgen trusts a name such as `uint32_t`. Other typedefs hide their use of it, so none is safe.
pub fn has_misleading_typedef(types: &Types) -> bool {
    types.types.iter().any(|ty| {
        let known = ty.name.as_deref().filter(|name| name.ends_with("_t")).and_then(primitive);
        known.is_some_and(|known| !is_integer_like(ty, known))
    })
}

/// `known` is such as `u32` or `isize`.
fn is_integer_like(ty: &Type, known: &str) -> bool {
    let bits = known[1..].parse().unwrap_or(usize::BITS);
    ty.size * 8 == u64::from(bits)
        && matches!(ty.kind, Kind::Int { signed, .. } if signed == known.starts_with('i'))
}

/// The records whose names clash, and all types that lead to one, since bindgen follows pointers too.
pub fn clashing_types(types: &Types) -> BTreeSet<TypeId> {
    let all = || (0..types.types.len() as u32).map(TypeId);
    let mut found = BTreeSet::new();
    let mut more = Vec::from_iter(all().filter(|ty| types.as_record(*ty).is_some_and(has_clash)));
    while !more.is_empty() {
        found.extend(more);
        let leads_to_one = |ty: &TypeId| match &types[*ty].kind {
            Kind::Pointer(part) | Kind::Array { element: part, .. } => found.contains(part),
            Kind::Record(id) => {
                types.record(*id).fields.iter().any(|field| found.contains(&field.ty))
            }
            Kind::Function(signature) => signature
                .parameters
                .iter()
                .chain([&signature.result])
                .any(|part| found.contains(part)),
            _ => false,
        };
        more = all().filter(|ty| !found.contains(ty)).filter(leads_to_one).collect();
    }
    found
}

fn has_clash(record: &Record) -> bool {
    let mut fields = BTreeSet::new();
    let mut methods = BTreeSet::from(TAKEN_FROM_BIT_FIELDS.map(str::to_owned));
    record.fields.iter().any(|field| match (&field.name, field.bit_width) {
        (None, _) => false,
        (Some(name), None) => !fields.insert(identifier(name)),
        (Some(name), Some(_)) => [identifier(name), identifier(&format!("set_{name}"))]
            .into_iter()
            .any(|method| !methods.insert(format!("{method}_raw")) || !methods.insert(method)),
    })
}
