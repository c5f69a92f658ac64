//! The padding of a test's own objects. It is zero in the worker, but an initialiser need not set it.

use std::ops::Range;

use evocov_model::stable_hash;
use evocov_model::types::{Kind, TypeId, Types};

use crate::input::Input;
use crate::regions::Region;
use crate::target::Target;

/// So many bytes of each object are varied. Code that reads padding at all reads the first.
const MOST_BYTES: usize = 256;
const MOST_ELEMENTS: u64 = 16;
/// clang clears an object that is larger than this, if its initialiser sets at most a quarter of it.
const SMALL_OBJECT: usize = 16;

/// The address of each byte that the object's initialiser may leave unset.
pub fn of_objects(target: &Target, input: &Input, regions: &[Region]) -> Vec<u32> {
    let (types, mut all) = (target.types(), Vec::new());
    // The struct that an image stands for may have parts that are not among its fields.
    if input.tests_by_thunk(target) {
        return all;
    }
    for region in regions {
        let count = match types.flexible_member(region.ty) {
            Some(_) => 1,
            None => region.bytes.len() as u64 / types[region.ty].size.max(1),
        };
        let mut parts = MemberLayout::default();
        parts.add_elements(types, region.ty, count, region.bytes.start.into());
        if !parts.padding.is_empty() && is_set_by_member(target, input, &region.bytes, &parts) {
            all.extend(parts.padding.into_iter().take(MOST_BYTES).map(|address| address as u32));
        }
    }
    all
}

/// Whether a compiler may store its members one by one, instead of clearing all of it first. gcc does
/// so if none is left out, and clang if it is no constant and is small or has much that is set.
fn is_set_by_member(
    target: &Target,
    input: &Input,
    bytes: &Range<u32>,
    parts: &MemberLayout,
) -> bool {
    let is_set = |member: &Range<u64>| {
        input.bytes(target, member.start as u32..member.end as u32).iter().any(|byte| *byte != 0)
    };
    let holds_address = input.pointers().any(|(place, _)| bytes.contains(&place));
    let set_bytes = 8 * input.set_words(bytes.clone()).count();
    parts.members.iter().all(is_set)
        || (holds_address && (bytes.len() <= SMALL_OBJECT || 4 * set_bytes > bytes.len()))
}

/// The input with seeded noise at those addresses.
pub fn filled(target: &Target, input: &Input, padding: &[u32], seed: u32) -> Input {
    let mut input = input.clone();
    for address in padding {
        let noise = stable_hash(seed.into(), &u64::from(*address).to_le_bytes());
        input.set_bytes(target, *address, &[(noise >> 32) as u8]);
    }
    input
}

/// The start of an object, by address.
#[derive(Default)]
struct MemberLayout {
    padding: Vec<u64>,
    /// All that is neither a struct nor an array of them.
    members: Vec<Range<u64>>,
}

impl MemberLayout {
    fn add_elements(&mut self, types: &Types, ty: TypeId, count: u64, start: u64) {
        if !matches!(types[ty].kind, Kind::Record(_) | Kind::Array { .. }) {
            return self.members.push(start..start + count * types[ty].size);
        }
        for index in 0..count.min(MOST_ELEMENTS) {
            self.add(types, ty, start + index * types[ty].size);
        }
    }

    fn add(&mut self, types: &Types, ty: TypeId, start: u64) {
        let record = match types[ty].kind {
            _ if self.padding.len() >= MOST_BYTES || types[ty].size == 0 => return,
            Kind::Array { element, len: Some(len) } => {
                return self.add_elements(types, element, len, start);
            }
            Kind::Record(id) if !types.record(id).is_union => types.record(id),
            _ => return self.members.push(start..start + types[ty].size),
        };
        let mut end = 0;
        for field in &record.fields {
            let offset = field.bit_offset / 8;
            self.padding.extend(start + end..start + offset);
            if let Some(width) = field.bit_width {
                end = (field.bit_offset + u64::from(width)).div_ceil(8);
            } else {
                end = offset + types[field.ty].size;
                self.add(types, field.ty, start + offset);
            }
        }
        // The elements of a flexible array may start within the padding at the end.
        if end > 0 && types.flexible_member(ty).is_none() {
            self.padding.extend(start + end..start + types[ty].size);
        }
    }
}
