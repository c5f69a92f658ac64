//! The padding of a test's own objects. It is zero in the worker, but no initialiser need set it.

use evocov_model::stable_hash;
use evocov_model::types::{Kind, TypeId, Types};

use crate::input::Input;
use crate::regions::Region;
use crate::target::Target;

/// Of each object. Code that reads padding at all reads the first.
const MOST_BYTES: usize = 256;
const MOST_ELEMENTS: u64 = 16;

/// The address of each byte. A struct of C++ may have parts that are not among its fields.
pub fn of_objects(target: &Target, regions: &[Region]) -> Vec<u32> {
    let (types, mut all) = (target.types(), Vec::new());
    if target.scope.code.cxx.is_some() {
        return all;
    }
    for region in regions {
        let mut own = Vec::new();
        let count = match types.flexible_member(region.ty) {
            Some(_) => 1,
            None => region.bytes.len() as u64 / types[region.ty].size.max(1),
        };
        add_elements(types, region.ty, count, region.bytes.start.into(), &mut own);
        all.extend(own.into_iter().take(MOST_BYTES).map(|address| address as u32));
    }
    all
}

/// The input with seeded noise at those addresses.
pub fn filled(target: &Target, input: &Input, padding: &[u32], seed: u32) -> Input {
    let mut input = input.clone();
    for address in padding {
        let noise = stable_hash(seed.into(), &address.to_le_bytes());
        input.set_bytes(target, *address, &[(noise >> 32) as u8]);
    }
    input
}

fn add_elements(types: &Types, ty: TypeId, count: u64, start: u64, padding: &mut Vec<u64>) {
    for index in 0..count.min(MOST_ELEMENTS) {
        add(types, ty, start + index * types[ty].size, padding);
    }
}

fn add(types: &Types, ty: TypeId, start: u64, padding: &mut Vec<u64>) {
    let record = match types[ty].kind {
        _ if padding.len() >= MOST_BYTES => return,
        Kind::Array { element, len: Some(len) } => {
            return add_elements(types, element, len, start, padding);
        }
        Kind::Record(id) if !types.record(id).is_union => types.record(id),
        _ => return,
    };
    let mut end = 0;
    for field in &record.fields {
        let offset = field.bit_offset / 8;
        padding.extend(start + end..start + offset);
        end = match field.bit_width {
            Some(width) => (field.bit_offset + u64::from(width)).div_ceil(8),
            None => offset + types[field.ty].size,
        };
        add(types, field.ty, start + offset, padding);
    }
    // The elements of a flexible array may start within the padding at the end.
    if end > 0 && types.flexible_member(ty).is_none() {
        padding.extend(start + end..start + types[ty].size);
    }
}
