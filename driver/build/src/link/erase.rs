//! Types without the project's names: all that a calling convention sees of them. One file of
//! stubs can then serve units whose headers could never be included together.

use evocov_analysis::names;
use evocov_model::types::{Field, Kind, Record, TypeId, Types};

#[derive(Default)]
pub struct Eraser {
    /// The definitions of the structs and unions that declarations have named.
    pub records: Vec<String>,
}

impl Eraser {
    pub fn declare(&mut self, types: &Types, ty: TypeId, name: &str) -> String {
        let size = types[ty].size;
        let base = match &types[ty].kind {
            Kind::Void => "void".to_owned(),
            Kind::Bool => "_Bool".to_owned(),
            Kind::Int { .. } | Kind::Enum(_) => integer(types, ty),
            Kind::Float => real(size).to_owned(),
            Kind::Complex(_) => format!("{} _Complex", real(size / 2)),
            Kind::Pointer(_) | Kind::Function(_) => return format!("void *{name}"),
            Kind::Array { element, len } => {
                return self.declare(types, *element, &format!("{name}[{}]", len.unwrap_or(0)));
            }
            Kind::Record(id) => self.record(types, types.record(*id), size),
            Kind::Opaque => {
                format!("__attribute__((vector_size({}))) char", size.next_power_of_two())
            }
        };
        format!("{base} {name}")
    }

    fn record(&mut self, types: &Types, record: &Record, size: u64) -> String {
        let mut members = String::new();
        for (number, field) in record.fields.iter().enumerate() {
            let is_padding = field.name.is_none() && field.bit_width.is_some();
            let name = if is_padding { String::new() } else { format!("m{number}") };
            let width = field.bit_width.map(|width| format!(" : {width}")).unwrap_or_default();
            members += &format!(" {}{width};", self.declare(types, field.ty, &name));
        }
        let keyword = if record.is_union { "union" } else { "struct" };
        let packed = if is_packed(types, record, size) { " __attribute__((packed))" } else { "" };
        let body = format!("{{{members} }}{packed}");
        let name = |number: usize| format!("{keyword} evocov_record_{number}");
        let known = self
            .records
            .iter()
            .enumerate()
            .position(|(number, known)| *known == format!("{} {body}", name(number)));
        name(known.unwrap_or_else(|| {
            self.records.push(format!("{} {body}", name(self.records.len())));
            self.records.len() - 1
        }))
    }
}

fn is_packed(types: &Types, record: &Record, size: u64) -> bool {
    let (mut is_packed, mut natural_size) = (false, 0u64);
    for field in &record.fields {
        let alignment = alignment(types, field.ty);
        is_packed |= field.bit_width.is_none() && !(field.bit_offset / 8).is_multiple_of(alignment);
        natural_size = natural_size.max(field.bit_offset / 8 + 1).next_multiple_of(alignment);
    }
    is_packed || natural_size > size
}

/// Whether the erased type has its members where the real one does, which attributes can prevent.
pub fn keeps_layout(types: &Types, ty: TypeId) -> bool {
    let record = match &types[ty].kind {
        Kind::Array { element, .. } => return keeps_layout(types, *element),
        Kind::Record(id) => types.record(*id),
        kind => return *kind != Kind::Opaque,
    };
    let (is_packed, mut end) = (is_packed(types, record, types[ty].size), 0u64);
    let unit = |ty: TypeId| if is_packed { 8 } else { 8 * alignment(types, ty) };
    let is_in_place = |field: &Field| {
        let width = field.bit_width.map_or(8 * types[field.ty].size, u64::from);
        let follows = field.bit_width.is_some_and(|bits| bits > 0)
            && (is_packed || end % unit(field.ty) + width <= unit(field.ty));
        let start = match follows {
            _ if record.is_union => 0,
            true => end,
            false => end.next_multiple_of(unit(field.ty)),
        };
        end = end.max(start + width);
        start == field.bit_offset && keeps_layout(types, field.ty)
    };
    record.fields.iter().all(is_in_place) && end.next_multiple_of(unit(ty)) == 8 * types[ty].size
}

/// What it would be if nothing in it were packed.
fn alignment(types: &Types, ty: TypeId) -> u64 {
    match &types[ty].kind {
        Kind::Array { element, .. } | Kind::Complex(element) => alignment(types, *element),
        Kind::Record(id) => types
            .record(*id)
            .fields
            .iter()
            .map(|field| alignment(types, field.ty))
            .max()
            .unwrap_or(1),
        _ => types[ty].size.max(1),
    }
}

fn integer(types: &Types, ty: TypeId) -> String {
    let is_fixed = |name: &String| names::has_64_bits_everywhere(name);
    let base = match types[ty].size {
        1 => "char",
        2 => "short",
        8 if types.pointer_size < 8 || types[ty].name.as_ref().is_some_and(is_fixed) => "long long",
        8 => "long",
        16 => "__int128",
        _ => "int",
    };
    format!("{} {base}", if types.is_signed(ty) { "signed" } else { "unsigned" })
}

fn real(size: u64) -> &'static str {
    match size {
        4 => "float",
        8 => "double",
        _ => "long double",
    }
}
